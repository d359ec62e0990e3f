"""Gil-Pelaez's inversion formula, for the characteristic function of a sum.

    P(S < x) + P(S = x) / 2 = Φ(0) / 2 - (1 / π) ∫ Im[Φ(t) exp(-itx)] / t dt   over t > 0

The integral is taken an octave at a time, and faded out over the last. That blurs the distribution
a little, by a kernel whose moments vanish, so that only a kink next to x delays convergence.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy.special import betainc, sici

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.filon import wave_integrals

Complexes = NDArray[np.complex128]

_NODES, _WEIGHTS = legendre.leggauss(32)
_TO_SERIES = legendre.legvander(_NODES, 31) * _WEIGHTS[:, None] * (np.arange(32) + 0.5)
_EPSILON = float(np.finfo(float).eps)

# The Φ of a nearly discrete summand dies away and then rises again, so no earlier stop is safe.
_LEAST_FREQUENCY = 64
_TOLERANCE = 1e-9
_COSTLY_TOLERANCE = 1e-8
_COSTLY = 20_000
_MOST_WORK = 5_000_000


@dataclass(frozen=True)
class Sum:
    """A sum of n summands of order 1, none beyond `extent`.

    `transforms(t)` gives the characteristic functions of one summand and of the sum, at the price
    of `cost` for each t. The latter may be that of a part of the sum's distribution, of `mass`.
    """

    transforms: Callable[[Floats], tuple[Complexes, Complexes]]
    n: int
    mass: float
    extent: float
    cost: float
    noise: float


def invert(total: Sum, x: float) -> tuple[float, float]:
    """The mass below x with half of that at x, and the highest frequency that was needed."""
    estimates: list[float] = []
    for estimate, frequency, work in _estimates(total, x):
        estimates.append(estimate)
        if frequency >= _LEAST_FREQUENCY:
            limit = _limit(estimates, _TOLERANCE if work < _COSTLY else _COSTLY_TOLERANCE, total.n)
            if limit is not None:
                return limit, frequency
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
    ratios = steps[1:] / steps[:-1]
    if not ((ratios[-3:] > 0) & (ratios[-3:] < 0.6)).all():
        return None
    limits = estimates[-3:] + steps[-3:] * ratios[-3:] / (1 - ratios[-3:])
    earlier, last = np.abs(np.diff(limits))
    return float(limits[-1]) if earlier < 8 * _TOLERANCE and last < _TOLERANCE else None


def _estimates(total: Sum, x: float) -> Iterator[tuple[float, float, float]]:
    """The value with each further octave as the last, that octave's end, and the work so far."""
    # Below this, no part of the sum turns by more than a few radians.
    start = 2.0 ** math.floor(math.log2(min(8 / (total.n * total.extent), 2)))
    t = start * (1 + _NODES) / 2
    smooth = (total.transforms(t)[1] - total.mass) * np.exp(-1j * t * x) / t
    integral = start / 2 * (smooth.imag @ _WEIGHTS) - total.mass * sici(start * x)[0]
    octaves, pieces, work = round(math.log2(_LEAST_FREQUENCY / start)), 1, 0.0
    while work < _MOST_WORK and start < 1e12:
        starts = start * 2.0 ** np.arange(octaves)
        whole, faded, pieces, work = _octaves(total, x, starts, pieces, work)
        for full, fading, begin in zip(whole, faded, starts, strict=True):
            yield total.mass / 2 - (integral + fading) / np.pi, 2 * begin, work
            integral += full
        start, octaves = 2 * starts[-1], 2 if pieces * total.cost < 200 else 1


def _octaves(
    total: Sum, x: float, starts: Floats, pieces: int, work: float
) -> tuple[Floats, Floats, int, float]:
    """The integrals over octaves, whole and faded; the pieces that the last took; and the work."""
    sums = np.zeros((2, len(starts)))
    octave = np.repeat(np.arange(len(starts)), pieces)
    radii = starts[octave] / (2 * pieces)
    centres = starts[octave] + radii * np.tile(2 * np.arange(pieces) + 1, len(starts))
    pieces = 0
    while len(octave):
        work += len(octave) * len(_NODES) * total.cost
        if work > 2 * _MOST_WORK:
            raise BadValue("the sum's distribution has too much fine detail")
        integrals, rough = _panels(total, x, centres, radii, starts[octave])
        for row, values in zip(sums, integrals, strict=True):
            row += np.bincount(octave[~rough], values[~rough], len(starts))
        pieces += int(np.count_nonzero(octave[~rough] == len(starts) - 1))
        octave, radii = np.tile(octave[rough], 2), np.tile(radii[rough] / 2, 2)
        centres = np.tile(centres[rough], 2) + radii * np.repeat([-1, 1], rough.sum())
    return sums[0], sums[1], pieces, work


def _panels(
    total: Sum, x: float, centres: Floats, radii: Floats, starts: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each panel's integral, whole and faded, and whether the panel must be halved."""
    offsets = np.outer(radii, _NODES)
    t = centres[:, None] + offsets
    one, whole = (values.reshape(t.shape) for values in total.transforms(t.ravel()))
    # A sum far from x makes Φ oscillate. That linear phase is taken out and integrated exactly.
    turns = np.angle(one[:, 1:] * one[:, :-1].conj()) / np.diff(offsets)
    spin = total.n * np.sort(turns)[:, len(_NODES) // 2]
    slow = whole * np.exp(-1j * spin[:, None] * offsets) * radii[:, None] / t
    fade = betainc(6, 6, 2 - t / starts[:, None])
    series = np.concatenate([slow, slow * fade]) @ _TO_SERIES
    waves = wave_integrals(series, np.tile((spin - x) * radii, 2)[:, None]).reshape(2, -1)

    misfit = np.abs(series[:, -3:]).max(axis=1).reshape(2, -1).max(axis=0)
    rounding = total.n * _EPSILON * (20 + 4 * centres * np.abs(whole).max(axis=1))
    sizes = np.abs(one)
    seen = sizes.max(axis=1)
    possible = np.minimum(seen + np.abs(np.diff(sizes)).max(axis=1), 1)
    # The n-th power can make a peak so narrow that it stands between two nodes.
    hidden = possible**total.n > np.maximum(1e-11, 1e4 * seen**total.n)
    rough = hidden | (misfit > _TOLERANCE / 2 + total.noise + rounding)
    return (waves * np.exp(-1j * centres * x)).imag, rough
