"""Weights and log-likelihoods as whole numbers, in which a tie can be told from a near miss."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from mpmath import mp
from numpy.typing import NDArray

from fusionerr.special.core.arithmetic import whole_numbers
from fusionerr.special.core.lock import lock

#: A weight with a denominator this long is an irrational number, rounded.
_ROUNDED = 10**1000


def whole_weights(weights: Iterable[Fraction]) -> tuple[list[int], int]:
    """The weights in whole units, and the greatest margin that is a tie."""
    one, *whole = whole_numbers([Fraction(1), *weights])
    if one >= _ROUNDED:
        return whole, sum(map(abs, whole)) // _ROUNDED
    unit = math.gcd(*whole) or 1
    return [weight // unit for weight in whole], 0


def optimal_weights(accuracies: NDArray[Any]) -> tuple[list[int], int]:
    """The log odds in whole units, and the greatest margin that is a tie."""
    right, wrong = whole_logs(np.array([accuracies, 1 - accuracies]), len(accuracies))
    return (right - wrong).tolist(), 2 * len(accuracies)


def whole_logs(chances: NDArray[Any], terms: int) -> NDArray[Any]:
    """Logarithms in fixed point, each within 1 of the truth. A chance of 0 outweighs all others.

    Sums of `terms` of them that are equal stay within 2 * `terms` of each other. Others are
    further apart, unless they agree in many more bits than mpmath's working precision has.
    """
    distinct = set(chances.flat) - {0}
    longest = max(chance.denominator.bit_length() for chance in distinct)
    with lock:
        bits = min(2 * terms * longest, 2 * longest + mp.prec + 64) + terms.bit_length() + 3
    with lock, mp.workprec(bits + longest.bit_length() + 10):
        logs = {
            x: int(mp.nint(mp.ldexp(mp.log(mp.mpf(x.numerator) / x.denominator), bits)))
            for x in distinct
        }
    logs[Fraction(0)] = terms * (min(logs.values()) - 4)
    return np.vectorize(logs.__getitem__, otypes=[object])(chances)
