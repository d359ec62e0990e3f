"""The cdf of a sum of independent copies of any continuous variable, to an absolute 1e-7.

A sum of two is one direct integral. For more, the characteristic function Φ of the sum is built
from one copy's cdf (`characteristic`), and inverted by Gil-Pelaez's formula:

    P(S < x) + P(S = x) / 2 = Φ(0) / 2 - (1 / π) ∫ Im[Φ(t) exp(-itx)] / t dt   over t > 0

The integral is taken an octave at a time, and faded out over the last. That blurs the distribution
a little, by a kernel whose moments vanish, so that only a kink next to x delays convergence.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.special import betainc, gammaln, sici, xlogy

from fusionerr.exceptions import BadValue
from fusionerr.special.characteristic import Characteristic, Summand, pair_cdf
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.panels import halve, wave_integrals

ACCURACY = 1e-7
_NEGLIGIBLE = 1e-12

_NODES, _WEIGHTS = legendre.leggauss(32)
_TO_SERIES = legendre.legvander(_NODES, 31) * _WEIGHTS[:, None] * (np.arange(32) + 0.5)

# The Φ of a nearly discrete summand dies away and then rises again, so no earlier stop is safe.
_LEAST_FREQUENCY = 64
_TOLERANCE, _COSTLY_TOLERANCE = 1e-9, 1e-8
_COSTLY, _MOST_WORK = 20_000, 5_000_000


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
    x, estimates = float(Fraction(level) - n * Fraction(origin)) / phi.unit, []
    for estimate, frequency, work in _estimates(phi, x):
        estimates.append(estimate)
        tolerance = _TOLERANCE if work < _COSTLY else _COSTLY_TOLERANCE
        if frequency >= _LEAST_FREQUENCY and (limit := _limit(estimates, tolerance, n)) is not None:
            if not phi.misfit(frequency) < ACCURACY / 5:
                raise BadValue(
                    "floats are too coarse for the distribution's detail at its location"
                )
            return limit
    raise BadValue("the level is too near a point where the sum's density is infinite")


def _limit(estimates: list[float], tolerance: float, n: int) -> float | None:
    """The limit of the estimates, if they have converged or fall towards it geometrically."""
    steps = np.diff(estimates[-6:])
    earlier, last = np.abs(steps[-2:])
    # Steps that are small but grow mean an infinite density just beside x.
    if earlier < 8 * tolerance and last < tolerance and last <= max(earlier * 0.75, n * 2e-14):
        return estimates[-1]
    if len(steps) < 4 or not steps.all():
        return None
    ratios = steps[-3:] / steps[-4:-1]
    if not ((ratios > 0) & (ratios < 0.6)).all():
        return None
    limits = estimates[-3:] + steps[-3:] * ratios / (1 - ratios)
    earlier, last = np.abs(np.diff(limits))
    return float(limits[-1]) if earlier < 8 * _TOLERANCE and last < _TOLERANCE else None


def _estimates(phi: Characteristic, x: float) -> Iterator[tuple[float, float, float]]:
    """The value with each further octave as the last, that octave's end, and the work so far."""
    # Below this, no part of the sum turns by more than a few radians.
    start = 2.0 ** math.floor(math.log2(min(8 / (phi.n * phi.extent), 2)))
    t = start * (1 + _NODES) / 2
    smooth = (phi(t)[1] - phi.mass) * np.exp(-1j * t * x) / t
    integral = start / 2 * (smooth.imag @ _WEIGHTS) - phi.mass * sici(start * x)[0]
    octaves, pieces, work = round(math.log2(_LEAST_FREQUENCY / start)), 1, 0.0
    measure, cost = partial(_panels, phi, x), _NODES.size * phi.cost
    while work < _MOST_WORK and start < 1e12:
        starts = start * 2.0 ** np.arange(octaves)
        edges = np.append(np.outer(starts, 1 + np.arange(pieces) / pieces), 2 * starts[-1])
        most = ((2 * _MOST_WORK - work) / cost + edges.size) / 2
        left, _, whole, faded = halve(measure, edges, most, "the sum's distribution")
        work += (2 * left.size - octaves * pieces) * cost
        for start in starts:
            octave = (start <= left) & (left < 2 * start)
            yield phi.mass / 2 - (integral + faded[octave].sum()) / np.pi, 2 * start, work
            integral += whole[octave].sum()
        start, pieces = 2 * start, octave.sum()
        octaves = 2 if pieces * phi.cost < 200 else 1


def _panels(phi: Characteristic, x: float, left: Floats, right: Floats) -> tuple[Any, ...]:
    """Whether each panel must be halved, and its integral, whole and faded."""
    centres, radii = (left + right) / 2, (right - left) / 2
    offsets = np.outer(radii, _NODES)
    t = centres[:, None] + offsets
    one, whole = (values.reshape(t.shape) for values in phi(t.ravel()))
    # A sum far from x makes Φ oscillate. That linear phase is taken out and integrated exactly.
    turns = np.angle(one[:, 1:] * one[:, :-1].conj()) / np.diff(offsets)
    spin = phi.n * np.sort(turns)[:, len(_NODES) // 2]
    slow = whole * np.exp(-1j * spin[:, None] * offsets) * radii[:, None] / t
    fade = betainc(6, 6, 2 - 2 * np.frexp(t)[0])
    series = np.concatenate([slow, slow * fade]) @ _TO_SERIES
    waves = wave_integrals(series, np.tile((spin - x) * radii, 2)[:, None]).reshape(2, -1)

    misfit = np.abs(series[:, -3:]).max(axis=1).reshape(2, -1).max(axis=0)
    rounding = phi.n * math.ulp(1) * (20 + 4 * centres * np.abs(whole).max(axis=1))
    sizes = np.abs(one)
    seen = sizes.max(axis=1)
    possible = np.minimum(seen + np.abs(np.diff(sizes)).max(axis=1), 1)
    # The n-th power can make a peak so narrow that it stands between two nodes.
    hidden = possible**phi.n > np.maximum(1e-11, 1e4 * seen**phi.n)
    rough = hidden | (misfit > _TOLERANCE / 2 + phi.misfit(1) + rounding)
    return rough, *(waves * np.exp(-1j * centres * x)).imag
