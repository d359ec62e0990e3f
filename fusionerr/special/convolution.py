"""The distribution function of a sum of independent copies of any continuous variable."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.characteristic import Distribution, Function, fit_density, pair_cdf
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
    jumps. ValueError is raised where the accuracy cannot be reached.

    >>> round(sum_cdf(lambda x: x, lambda x: 1 - x, 0, 1, 1.5, 4), 8)  # 77/384
    0.20052083
    """
    if n < 1 or n != int(n):
        raise BadValue(f"n must be a positive whole number, got {n}")
    if not low < high or math.isnan(level):
        raise BadValue(f"need low < high and a level, got {low}, {high} and {level}")
    if not (at_low >= 0 and at_high >= 0 and at_low + at_high <= 1 + _NEGLIGIBLE):
        raise BadValue(f"at_low and at_high must be probabilities, got {at_low} and {at_high}")
    if (at_low or at_high) and math.isinf(high - low):
        raise BadValue(f"atoms need two finite ends, got {low} and {high}")
    law = Distribution(cdf, sf, float(low), float(high), float(at_low), float(at_high), breaks)
    level, n = float(level), int(n)
    if level <= n * low:
        return law.at_low**n / 2 if level == n * low else 0.0
    if level >= n * high:
        return 1 - law.at_high**n / 2 if level == n * high else 1.0
    if n == 1:
        return law.at_low + _at(law.below, level)
    try:
        chance = _with_atoms(law, level, n) if at_low or at_high else _continuous(law, level, n)
    except ValueError as cause:
        raise BadValue(
            f"the distribution of a sum of {n} cannot be computed within {ACCURACY:g}: {cause}"
        ) from None
    return min(max(float(chance), 0.0), 1.0)


def _at(function: Function, x: float) -> float:
    value = float(function(np.array([x]))[0])
    if math.isnan(value):
        raise BadValue(f"the distribution function is not finite at {x}")
    return value


def _continuous(law: Distribution, level: float, n: int) -> float:
    room_below, room_above = level - n * law.low, n * law.high - level
    # One copy beyond these settles the matter. The factor 2 keeps the cut's kink from the level.
    start, stop = law.low, law.high
    if 2 * room_below < law.high - law.low:
        stop = law.low + 2 * room_below
        if _at(law.below, stop) ** n < _NEGLIGIBLE:
            return 0.0
    elif 2 * room_above < law.high - law.low:
        start = law.high - 2 * room_above
        if _at(law.above, start) ** n < _NEGLIGIBLE:
            return 1.0
    if n == 2 and (chance := pair_cdf(law, level)) is not None:
        return chance
    settled = -math.expm1(n * math.log1p(-_at(law.below, start)))
    return settled + _by_inversion(law, level, n, start, stop)


def _with_atoms(law: Distribution, level: float, n: int) -> float:
    """The cases with at most one copy off the atoms make steps and corners, so they are summed."""
    width = law.high - law.low
    highs = (level - n * law.low) / width
    if abs(highs - round(highs)) <= 4 * math.ulp(n * max(-law.low, law.high) / width):
        highs = round(highs)
    none_off = _on_atoms(law, n) @ np.heaviside(highs - np.arange(n + 1), 0.5)
    room = highs - np.arange(n)
    fits = law.below(np.where(room < 1, law.low + room * width, np.inf))
    one_off = n * _on_atoms(law, n - 1) @ fits
    if n * law.continuous < math.sqrt(_NEGLIGIBLE):
        return none_off + one_off
    return none_off + one_off + _by_inversion(law, level, n, law.low, law.high)


def _on_atoms(law: Distribution, n: int) -> Floats:
    """The chances that n copies all sit on atoms, with 0, 1, ..., n of them on the high one."""
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.exp(ways + xlogy(k, law.at_high) + xlogy(n - k, law.at_low))


def _by_inversion(law: Distribution, level: float, n: int, start: float, stop: float) -> float:
    """The chance with all copies in [start, stop], and two or more of them off the atoms."""
    origin = level / n
    below, above = (
        tail(np.array([origin, end])) for tail, end in ((law.below, start), (law.above, stop))
    )
    if not (gap := abs(below[0] + above[0] - law.continuous)) < ACCURACY / 10:
        raise BadValue(f"cdf and sf miss a sum of 1 by {gap:.1g} at {origin}")
    density = fit_density(law, origin, start, stop, n)
    # An error in the mass would be multiplied by n.
    scale = (law.continuous - below[1] - above[1]) / density.mass
    atoms = [
        (mass, (end - origin) / density.unit)
        for mass, end in ((law.at_low, law.low), (law.at_high, law.high))
        if mass
    ]

    def transforms(t: Floats) -> tuple[Complexes, Complexes]:
        spread = scale * density.transform(t)
        if not atoms:
            return spread, spread**n
        steps = sum(mass * np.exp(1j * place * t) for mass, place in atoms)
        return steps + spread, (steps + spread) ** n - steps ** (n - 1) * (steps + n * spread)

    off, on = scale * density.mass, law.at_low + law.at_high
    total = Sum(
        transforms,
        n,
        mass=(on + off) ** n - on ** (n - 1) * (on + n * off),
        extent=max([density.extent, *(abs(place) for _, place in atoms)]),
        cost=density.cost + 1,
        noise=density.misfit(1),
    )
    rest = float(Fraction(level) - n * Fraction(origin))
    try:
        chance, frequency = invert(total, rest / density.unit)
    except ValueError:
        # Bins far narrower than their gaps need more frequencies than can be afforded.
        if atoms or (exact := density.sum_below(rest / density.unit, n)) is None:
            raise
        return scale**n * exact
    if not density.misfit(frequency) < ACCURACY / 5:
        raise BadValue("floats are too coarse for the distribution's detail at its location")
    return chance
