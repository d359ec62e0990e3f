"""The cdf of a sum of independent copies of any continuous variable, to an absolute 1e-7.

The characteristic function is built from one copy's cdf (`characteristic`), and its power is
inverted by Gil-Pelaez's formula (`gil_pelaez`). A sum of two is one direct integral.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.characteristic import Function, Summand, fit_density, pair_cdf
from fusionerr.special.core.gil_pelaez import Complexes, Sum, invert

ACCURACY = 1e-7
_NEGLIGIBLE = 1e-12


def sum_cdf(
    cdf: Function,
    sf: Function,
    low: float,
    high: float,
    level: float,
    n: int,
    *,
    at_low: float = 0.0,
    at_high: float = 0.0,
    breaks: ArrayLike = (),
) -> float:
    """P(S < level) + P(S = level) / 2 within 1e-7, for S the sum of n independent copies of X.

    X has the vectorised functions `cdf` and `sf` on the open interval (low, high), and may have
    atoms at the ends if both are finite. It saves work to name the `breaks` at which its density
    jumps. Where the accuracy cannot be reached, the call is refused.

    >>> round(sum_cdf(lambda x: x, lambda x: 1 - x, 0, 1, 1.5, 4), 8)  # 77/384
    0.20052083
    """
    summand = Summand(cdf, sf, float(low), float(high), float(at_low), float(at_high), breaks)
    if level <= n * low:
        return summand.at_low**n / 2 if level == n * low else 0.0
    if level >= n * high:
        return 1 - summand.at_high**n / 2 if level == n * high else 1.0
    if n == 1:
        return summand.at_low + _at(summand.below, level)
    try:
        value = (
            _with_atoms(summand, level, n) if at_low or at_high else _continuous(summand, level, n)
        )
    except ValueError as cause:
        raise BadValue(
            f"the distribution of a sum of {n} cannot be computed within {ACCURACY:g}: {cause}"
        ) from None
    return min(max(float(value), 0.0), 1.0)


def _at(function: Function, x: float) -> float:
    value = float(function(np.array([x]))[0])
    if math.isnan(value):
        raise BadValue(f"the distribution function is not finite at {x}")
    return value


def _continuous(summand: Summand, level: float, n: int) -> float:
    room_below, room_above = level - n * summand.low, n * summand.high - level
    # One copy outside [start, stop] decides the sum. The factor 2 keeps that cut off the level.
    start, stop = summand.low, summand.high
    if 2 * room_below < summand.high - summand.low:
        stop = summand.low + 2 * room_below
        if _at(summand.below, stop) ** n < _NEGLIGIBLE:
            return 0.0
    elif 2 * room_above < summand.high - summand.low:
        start = summand.high - 2 * room_above
        if _at(summand.above, start) ** n < _NEGLIGIBLE:
            return 1.0
    if n == 2 and (value := pair_cdf(summand, level)) is not None:
        return value
    decided = -math.expm1(n * math.log1p(-_at(summand.below, start)))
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
    below, above = (
        tail(np.array([origin, end]))
        for tail, end in ((summand.below, start), (summand.above, stop))
    )
    if not (gap := abs(below[0] + above[0] - summand.continuous)) < ACCURACY / 10:
        raise BadValue(f"cdf and sf miss a sum of 1 by {gap:.1g} at {origin}")
    density = fit_density(summand, origin, start, stop, n)
    # An error in the mass would be multiplied by n.
    scale = (summand.continuous - below[1] - above[1]) / density.mass
    atoms = [
        (mass, (end - origin) / density.unit)
        for mass, end in ((summand.at_low, summand.low), (summand.at_high, summand.high))
        if mass
    ]

    def transforms(t: Floats) -> tuple[Complexes, Complexes]:
        spread = scale * density.transform(t)
        if not atoms:
            return spread, spread**n
        steps = sum(mass * np.exp(1j * place * t) for mass, place in atoms)
        return steps + spread, (steps + spread) ** n - steps ** (n - 1) * (steps + n * spread)

    off, on = scale * density.mass, summand.at_low + summand.at_high
    total = Sum(
        transforms,
        n,
        mass=(on + off) ** n - on ** (n - 1) * (on + n * off),
        extent=max([density.extent, *(abs(place) for _, place in atoms)]),
        cost=density.cost + 1,
        noise=density.misfit(1),
    )
    rest = float(Fraction(level) - n * Fraction(origin))
    value, frequency = invert(total, rest / density.unit)
    if not density.misfit(frequency) < ACCURACY / 5:
        raise BadValue("floats are too coarse for the distribution's detail at its location")
    return value
