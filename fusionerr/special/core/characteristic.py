"""A characteristic function from a distribution function alone.

The distribution function is interpolated by polynomials on panels that double in width towards
the tails and halve towards a kink or an infinite density. Their derivatives are a density whose
Fourier transform is known exactly, at any frequency.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.filon import flat_integrals, wave_integrals

Function = Callable[[Floats], Floats]

_TOLERANCE = 1e-10
_NOISY_TOLERANCE = 1e-8
_MOST_PANELS = 6000
_BLOCK = 2**13
# Terms of a panel's density that are this small are the rounding of the distribution function.
_FLAT = 1e-13

# The nodes include a panel's ends, so no step of a monotone function can hide from them.
_NODES = -np.cos(np.linspace(0, np.pi, 19))
_TO_SERIES = np.linalg.inv(legendre.legvander(_NODES, len(_NODES) - 1)).T
_TO_DENSITY = legendre.legder(_TO_SERIES, axis=1)
_TO_SLOPES = _TO_DENSITY @ legendre.legvander(_NODES, len(_NODES) - 2).T
# u @ _PAIRING @ v is the integral of u dv, for the polynomials through the values u and v.
_PAIRING = _TO_SERIES[:, :-1] / (np.arange(len(_NODES) - 1) + 0.5) @ _TO_DENSITY.T


@dataclass(frozen=True)
class Summand:
    """Continuous on (low, high), with atoms at its ends. Its density may jump at `breaks`."""

    cdf: Function
    sf: Function
    low: float
    high: float
    at_low: float = 0.0
    at_high: float = 0.0
    breaks: ArrayLike = ()

    @property
    def continuous(self) -> float:
        return max(1 - self.at_low - self.at_high, 0.0)

    def below(self, x: Floats) -> Floats:
        """The continuous mass below x."""
        return self._inside(self.cdf, x, self.at_low, x >= self.high)

    def above(self, x: Floats) -> Floats:
        """The continuous mass above x."""
        return self._inside(self.sf, x, self.at_high, x <= self.low)

    def _inside(self, tail: Function, x: Floats, atom: float, whole: NDArray[np.bool_]) -> Floats:
        mass = np.where(whole, self.continuous, 0.0)
        inside = (self.low < x) & (x < self.high)
        if inside.any():
            with np.errstate(all="ignore"):
                mass[inside] = tail(x[inside]) - atom
        return mass


@dataclass(frozen=True)
class Density:
    """A piecewise polynomial density of (X - origin) / unit; half its mass is within ±1.

    `misfits` are the errors that the panels could cause in the distribution of the sum.
    """

    unit: float
    centres: Floats
    radii: Floats
    series: Floats
    misfits: Floats

    @property
    def mass(self) -> float:
        return 2 * math.fsum(self.series[:, 0])

    @property
    def extent(self) -> float:
        return float((np.abs(self.centres) + self.radii).max())

    @cached_property
    def _shapes(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The panels on which the density is curved, and those on which it is flat and not 0."""
        curved = np.abs(self.series[:, 1:]).max(axis=1) > _FLAT
        return curved, ~curved & (self.series[:, 0] != 0)

    @property
    def cost(self) -> float:
        """The work of `transform` at one frequency, in curved panels."""
        curved, flat = self._shapes
        return curved.sum() + flat.sum() / 10

    def transform(self, t: Floats) -> NDArray[np.complex128]:
        """E exp(itY), over the mass that the panels hold."""
        total = np.zeros(len(t), dtype=complex)
        for chosen, integrals in zip(self._shapes, (wave_integrals, flat_integrals), strict=True):
            series, radii, centres = self.series[chosen], self.radii[chosen], self.centres[chosen]
            step = max(_BLOCK // max(len(radii), 1), 32)
            for start in range(0, len(t) if len(radii) else 0, step):
                block = t[start : start + step]
                waves = integrals(series, np.outer(radii, block))
                waves = waves * np.exp(1j * np.outer(centres, block))
                total[start : start + step] += waves.sum(axis=0)
        return total

    def misfit(self, frequency: float) -> float:
        """The error up to this frequency. A panel far narrower than a wavelength adds little."""
        return float((self.misfits * np.minimum(1, self.radii * frequency)).max())


def fit_density(summand: Summand, origin: float, start: float, stop: float, n: int) -> Density:
    """The continuous part of `summand` between `start` and `stop`, fine enough for a sum of n."""
    unit, edges = _first_edges(summand, origin, start, stop, n)
    left, right = edges[:-1], edges[1:]
    done = []
    while len(left):
        radii = (right - left) / 2
        values = _values(summand, origin, left, right)
        # A panel that holds m copies moves their sum by m errors, against a spread of √m.
        share = np.maximum(np.abs(values).max(axis=1), 1 / n)
        misfits = np.abs(values @ _TO_SERIES[:, -3:]).sum(axis=1) * np.sqrt(n / share)
        felt = misfits * np.minimum(1, 1e5 * radii / unit)
        rough = (felt > _TOLERANCE) & (radii > 2048 * np.spacing(np.maximum(-left, right)))
        # Where halving helps nowhere, the error is the noise of the functions themselves.
        if rough.sum() > 64:
            rough &= felt > _NOISY_TOLERANCE
        series = (values - values[:, :1]) @ _TO_DENSITY
        series[:, 0] = (values[:, -1] - values[:, 0]) / 2
        panels = ((left - origin + radii) / unit, radii / unit, series, misfits)
        done.append([part[~rough] for part in panels])
        middle = (left + radii)[rough]
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
        if len(left) + sum(len(batch[0]) for batch in done) > _MOST_PANELS + np.size(
            summand.breaks
        ):
            raise BadValue("the distribution function is too rough or too noisy")
    return Density(unit, *map(np.concatenate, zip(*done, strict=True)))


def pair_cdf(summand: Summand, level: float) -> float | None:
    """P(X + X' < level) by quadrature, or None if floats or the functions are too coarse for it.

    Two copies are too few to smooth an infinite density, so their transform decays too slowly.
    """
    origin = level / 2
    _, edges = _first_edges(summand, origin, summand.low, summand.high, 2)
    images = np.clip(level - np.asarray(summand.breaks), edges[0], origin)
    edges = np.union1d(edges, images)
    left, right = edges[edges <= origin][:-1], edges[edges <= origin][1:]
    # The smaller of the two lies below the origin; where both do, the integral counts twice.
    total, error = -(summand.below(np.array([origin]))[0] ** 2), 0.0
    while 0 < len(left) < _MOST_PANELS + 2 * len(images):
        own = _values(summand, np.inf, left, right)
        other = _values(summand, np.inf, level - right, level - left)[:, ::-1]
        misfits = sum(
            np.abs(u @ _TO_SERIES[:, -3:]).sum(axis=1) * np.abs(v[:, -1] - v[:, 0])
            for u, v in ((own, other), (other, own))
        )
        reach = np.maximum(np.abs(left), np.abs(level - left))
        rough = (misfits > _TOLERANCE / 100) & (right - left > 4096 * np.spacing(reach))
        total += 2 * (other @ _PAIRING * (own - own[:, :1]))[~rough].sum()
        error += np.sum(misfits, where=~rough)
        middle = (left + right)[rough] / 2
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
    return float(total) if not len(left) and error < 10 * _TOLERANCE else None


def _values(summand: Summand, origin: float, left: Floats, right: Floats) -> Floats:
    """The distribution function at each panel's nodes, less a constant right of the origin."""
    radii = (right - left)[:, None] / 2
    x = left[:, None] + radii * (1 + _NODES)
    x[:, -1] = right
    values = np.empty_like(x)
    lower = left < origin
    values[lower], values[~lower] = summand.below(x[lower]), -summand.above(x[~lower])
    if not np.isfinite(values).all():
        raise BadValue(f"the distribution function is not finite at {x[~np.isfinite(values)][0]}")
    # Far from zero, floats miss the nodes by enough to matter.
    missed = (x - left[:, None]) / radii - (1 + _NODES)
    missed[:, -1] = 0
    return values - (values - values[:, :1]) @ _TO_SLOPES * missed


def _first_edges(
    summand: Summand, origin: float, start: float, stop: float, n: int
) -> tuple[float, Floats]:
    """The radius about the origin that holds half the mass, and edges at its doublings."""
    negligible = _TOLERANCE / n / 4

    def outside(powers: NDArray[np.int_]) -> Floats:
        lower, upper = origin - 2.0**powers, origin + 2.0**powers
        below = summand.below(np.where(lower > start, lower, -np.inf))
        return np.stack([below, summand.above(np.where(upper < stop, upper, np.inf))])

    guess = math.frexp(min(stop - start, max(1, abs(origin) * 2**-30)))[1]
    powers = np.arange(guess - 10, guess + 4)
    tails = outside(powers)
    while not tails[:, 0].sum() > summand.continuous / 2 and powers[0] > -1000:
        more = np.arange(max(powers[0] - len(powers), -1000), powers[0])
        powers, tails = np.append(more, powers), np.hstack([outside(more), tails])
        if origin + 2.0 ** powers[0] == origin:
            break
    while not (tails <= negligible).any(axis=1).all():
        if powers[-1] >= 900:
            raise BadValue("the tails are too heavy: they outlast the range of floats")
        more = np.arange(powers[-1] + 1, min(powers[-1] + len(powers), 901))
        powers, tails = np.append(powers, more), np.hstack([tails, outside(more)])
    ends = (tails <= negligible).argmax(axis=1)
    # Far out, some distributions' functions give nan or noise.
    tails[np.arange(len(powers)) > ends[:, None]] = 0
    first = int((tails.sum(axis=0) <= summand.continuous / 2).argmax())
    lower, upper = (2.0 ** powers[first : max(first, end) + 1] for end in ends)
    edges = np.concatenate([origin - lower, [origin], origin + upper]).clip(start, stop)
    edges = np.append(edges, np.clip(summand.breaks, edges.min(), edges.max()))
    return 2.0 ** int(powers[first]), np.unique(edges)
