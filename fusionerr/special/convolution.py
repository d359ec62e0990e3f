"""The cdf of a sum of independent copies of any continuous variable, to an absolute 1e-7.

The characteristic function is built from one copy's cdf (`characteristic`), and its power is
inverted by Gil-Pelaez's formula (`gil_pelaez`). A sum of two is one direct integral.
"""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np
from scipy.special import gammaln, xlogy

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.characteristic import Characteristic, Summand, pair_cdf
from fusionerr.special.core.gil_pelaez import invert

ACCURACY = 1e-7
_NEGLIGIBLE = 1e-12


def sum_cdf(summand: Summand, level: float, n: int) -> float:
    """P(S < level) + P(S = level) / 2 within 1e-7, for S the sum of n independent copies.

    >>> round(sum_cdf(Summand(lambda x: x, lambda x: 1 - x, 0, 1), 1.5, 4), 8)  # 77/384
    0.20052083
    """
    if level <= n * summand.low:
        return summand.at_low**n / 2 if level == n * summand.low else 0.0
    if level >= n * summand.high:
        return 1 - summand.at_high**n / 2 if level == n * summand.high else 1.0
    route = _with_atoms if summand.at_low or summand.at_high else _continuous
    try:
        value = summand.at_low + summand.below(level) if n == 1 else route(summand, level, n)
        if math.isnan(value):
            raise BadValue(f"the distribution function is not finite at {level / n}")
    except ValueError as cause:
        raise BadValue(
            f"the distribution of a sum of {n} cannot be computed within {ACCURACY:g}: {cause}"
        ) from None
    return min(max(float(value), 0.0), 1.0)


def _continuous(summand: Summand, level: float, n: int) -> float:
    room_below, room_above = level - n * summand.low, n * summand.high - level
    # One copy outside [start, stop] decides the sum. The factor 2 keeps that cut off the level.
    start, stop = summand.low, summand.high
    if 2 * room_below < summand.high - summand.low:
        if summand.below(stop := summand.low + 2 * room_below) ** n < _NEGLIGIBLE:
            return 0.0
    elif 2 * room_above < summand.high - summand.low:
        start = summand.high - 2 * room_above
        if summand.above(start) ** n < _NEGLIGIBLE:
            return 1.0
    if n == 2:
        with suppress(BadValue):
            return pair_cdf(summand, level)
    decided = -math.expm1(n * math.log1p(-summand.below(start)))
    return decided + _by_inversion(summand, level, n, start, stop)


def _with_atoms(summand: Summand, level: float, n: int) -> float:
    """The cases with at most one copy off the atoms make steps and corners, so they are summed."""
    width = summand.high - summand.low
    highs = (level - n * summand.low) / width
    if abs(highs - round(highs)) <= 4 * math.ulp(n * max(-summand.low, summand.high) / width):
        highs = round(highs)
    none_off = _on_atoms(summand, n) @ np.heaviside(highs - np.arange(n + 1), 0.5)
    room = highs - np.arange(n)
    fits = summand.below(np.where(room < 1, summand.low + room * width, np.inf))
    one_off = n * _on_atoms(summand, n - 1) @ fits
    if n * summand.continuous < math.sqrt(_NEGLIGIBLE):
        return none_off + one_off
    return none_off + one_off + _by_inversion(summand, level, n, summand.low, summand.high)


def _on_atoms(summand: Summand, n: int) -> Floats:
    """The probabilities that all n copies are on atoms, with 0, 1, ..., n on the high one."""
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.exp(ways + xlogy(k, summand.at_high) + xlogy(n - k, summand.at_low))


def _by_inversion(summand: Summand, level: float, n: int, start: float, stop: float) -> float:
    """The probability with all copies in [start, stop], and two or more of them off the atoms."""
    origin = level / n
    gap = abs(summand.below(origin) + summand.above(origin) - summand.continuous)
    if not gap < ACCURACY / 10:
        raise BadValue(f"cdf and sf miss a sum of 1 by {gap:.1g} at {origin}")
    phi = Characteristic(summand, origin, start, stop, n)
    value, frequency = invert(phi, float(Fraction(level) - n * Fraction(origin)) / phi.unit)
    if not phi.misfit(frequency) < ACCURACY / 5:
        raise BadValue("floats are too coarse for the distribution's detail at its location")
    return value
