"""Weights and log-likelihoods as integers, so that a tie can be told from a near miss.

Formulas, simulation and `fuse` all read weights here, so they agree on which votes tie.
"""

import math
from collections.abc import Iterable
from decimal import Context
from fractions import Fraction
from typing import Any

import numpy as np
from mpmath import mp
from numpy.typing import NDArray

from fusionerr.special.core.arithmetic import whole_numbers
from fusionerr.special.core.lock import lock

#: A weight with a denominator this long is an irrational number, rounded.
_ROUNDED = 10**1000
#: The most significant digits of a decimal that was typed, and of a float.
_TYPED, _FLOAT = Context(prec=12), Context(prec=17)


def whole_weights(weights: Iterable[Fraction]) -> tuple[list[int], int]:
    """The weights in whole units, and the greatest margin that is a tie.

    Whole numbers, ratios and short decimals are exact. A decimal of 13 to 17 digits is a float that
    was computed, such as a logarithm, and the margin allows for its rounding.
    """
    weights = list(weights)
    one, *whole = whole_numbers([Fraction(1), *weights])
    unit = 1 if one >= _ROUNDED else math.gcd(*whole) or 1
    whole = [weight // unit for weight in whole]
    computed = sum(abs(n) for n, weight in zip(whole, weights, strict=True) if _is_computed(weight))
    irrational = sum(map(abs, whole)) // _ROUNDED if one >= _ROUNDED else 0
    return whole, (computed * (len(whole) + 3) >> 51) + irrational


def _is_computed(weight: Fraction) -> bool:
    top, bottom = weight.as_integer_ratio()
    return bottom > 1 and _TYPED.divide(top, bottom) != weight == _FLOAT.divide(top, bottom)


def optimal_weights(accuracies: NDArray[Any], classes: int = 2) -> tuple[list[int], int]:
    """log(p (c - 1) / (1 - p)) in whole units, and the greatest margin that is a tie."""
    each_wrong = (1 - accuracies) / (classes - 1)
    right, wrong = whole_logs(np.array([accuracies, each_wrong]), len(accuracies))
    return (right - wrong).tolist(), 2 * len(accuracies)


def whole_logs(probabilities: NDArray[Any], terms: int) -> NDArray[Any]:
    """Logarithms in fixed point, each within 1 of the truth. That of 0 outweighs all others.

    Sums of `terms` of them that are equal stay within 2 * `terms` of each other. Others are
    further apart, unless they agree in many more bits than mpmath's working precision has.
    """
    distinct = set(probabilities.flat) - {0}
    longest = max(probability.denominator.bit_length() for probability in distinct)
    with lock:
        bits = min(2 * terms * longest, 2 * longest + mp.prec + 64) + terms.bit_length() + 3
    with lock, mp.workprec(bits + longest.bit_length() + 10):
        logs = {
            x: int(mp.nint(mp.ldexp(mp.log(mp.mpf(x.numerator) / x.denominator), bits)))
            for x in distinct
        }
    logs[Fraction(0)] = terms * (min(logs.values()) - 4)
    return np.vectorize(logs.__getitem__, otypes=[object])(probabilities)
