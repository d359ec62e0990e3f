"""Errors under any of scipy's distributions, by QUADPACK."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.integrate import quad

# Where a tail is cut, in the logarithm of the distance along it.
_CUTS = (0, 1e-6, 1e-4, 1e-2, 0.3, 1.5, 4, 10, 30, 100)


def log_tail(
    log_pdf: Callable[[float], float], x: float, end: float, unit: float, within: float
) -> float:
    """The logarithm of the mass from x out to an end, from the density alone.

    It is nan where the density underflows, or falls too steeply for floats to follow.
    """
    height = log_pdf(x)
    if not height > -1e5 or -746 < height < -680:
        return math.nan

    def density(at: float) -> float:
        return float(np.nan_to_num(np.exp(log_pdf(at) - height), posinf=0))

    if math.isfinite(end):
        cuts = sorted(x + (end - x) * share for share in (0, 1e-4, 1e-2, 0.1, 0.5, 1))
        return height + math.log(_summed(density, cuts, within))
    step = math.copysign(unit, end)
    total = 0.0
    for ends in pairwise(_CUTS):
        part = _summed(lambda t: density(x + step * math.expm1(t)) * math.exp(t), ends, within)
        total += part
        if part < 1e-6 * within * total:
            break
    return height + math.log(unit * total)


def order_error(rule: str, twin: Any, z: float, L: int, cuts: Sequence[float]) -> float:
    """The error of the minimum or the even median, to an absolute 1e-10.

    It is an integral over the upper order statistic, where the formulas take the lower. `cuts`
    are where the density may be rough, and include the ends.
    """
    m = L // 2

    def right(x: float) -> float:
        own, mirror = (twin.cdf(min(max(at, cuts[0]), cuts[-1])) for at in (x, 2 * z - x))
        if rule == "minimum":
            return L * (own - mirror) ** (L - 1)
        return m * math.comb(L, m) * (1 - own) ** (m - 1) * (own**m - mirror**m)

    # The weight at the end is taken out, so that a pole or a heavy tail there does no harm.
    last = right(cuts[-1])
    marks = sorted({z, *(x for cut in cuts for x in (cut, 2 * z - cut) if z < x <= cuts[-1])})
    rest = _summed(lambda x: (right(x) - last) * twin.pdf(x), marks, 1e-11, 1e-12)
    return 1 - rest - last * (1 - twin.cdf(z))


def _summed(function: Any, cuts: Sequence[float], relative: float, absolute: float = 0) -> float:
    options = {"epsabs": absolute, "epsrel": relative, "limit": 60, "full_output": True}
    return sum(quad(function, *ends, **options)[0] for ends in pairwise(cuts))
