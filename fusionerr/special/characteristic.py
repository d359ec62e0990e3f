"""A characteristic function from a distribution function alone.

The distribution function is interpolated by polynomials on panels that double in width towards
the tails and halve towards a kink or an infinite density. Their derivatives are a density whose
Fourier transform is known exactly, at any frequency.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.panels import halve, wave_integrals
from fusionerr.special.core.probability import in_batches

Function = Callable[[Floats], Floats]

_TOLERANCE, _NOISY_TOLERANCE = 1e-10, 1e-8
_MOST_PANELS, _BLOCK = 6000, 2**13
# Terms of a panel's density that are this small are the rounding of the distribution function.
_FLAT = 1e-13

# The nodes include a panel's ends, so no step of a monotone function can hide from them.
_NODES = -np.cos(np.linspace(0, np.pi, 19))
_TO_SERIES = np.linalg.inv(legendre.legvander(_NODES, len(_NODES) - 1)).T
_TO_DENSITY = legendre.legder(_TO_SERIES, axis=1)
_TO_SLOPES = _TO_DENSITY @ legendre.legvander(_NODES, len(_NODES) - 2).T
# u @ _PAIRING @ v is the integral of u dv, for the polynomials through the values u and v.
_PAIRING = _TO_SERIES[:, :-1] / (np.arange(len(_NODES) - 1) + 0.5) @ _TO_DENSITY.T


class Summand(NamedTuple):
    """A variable with the vectorised functions `cdf` and `sf` on the open interval (low, high).

    It may have atoms at the ends if both are finite. It saves work to name the `breaks` at which
    its density jumps.
    """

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

    def below(self, x: Any) -> Floats:
        """The continuous mass below x."""
        return self._mass(self.cdf, x := np.asarray(x, float), self.at_low, x >= self.high)

    def above(self, x: Any) -> Floats:
        """The continuous mass above x."""
        return self._mass(self.sf, x := np.asarray(x, float), self.at_high, x <= self.low)

    @np.errstate(all="ignore")
    def _mass(self, tail: Function, x: Floats, atom: float, whole: np.ndarray) -> Floats:
        mass = np.where(whole, self.continuous, 0.0)
        if (inside := (self.low < x) & (x < self.high)).any():
            mass[inside] = tail(x[inside]) - atom
        return mass


class Characteristic:
    """The characteristic function of (X - origin) / `unit`, and that of a sum of n copies.

    X is cut to the range from `start` to `stop`. The sum is taken only where two or more copies are
    off the atoms, which has the probability `mass`. No copy lies beyond `extent`.
    """

    def __init__(self, summand: Summand, origin: float, start: float, stop: float, n: int) -> None:
        unit, edges = _first_edges(summand, origin, start, stop, n)

        def fit(left: Floats, right: Floats) -> tuple[Any, Floats, Floats]:
            radii, values = (right - left) / 2, _values(summand, origin, left, right)
            # A panel that holds m copies moves their sum by m errors, against a spread of √m.
            share = np.maximum(np.abs(values).max(axis=1), 1 / n)
            misfits = _misfits(values) * np.sqrt(n / share)
            felt = misfits * np.minimum(1, 1e5 * radii / unit)
            rough = (felt > _TOLERANCE) & (radii > 2048 * np.spacing(np.maximum(-left, right)))
            # Where halving helps nowhere, the error is the noise of the functions themselves.
            if rough.sum() > 64:
                rough &= felt > _NOISY_TOLERANCE
            series = (values - values[:, :1]) @ _TO_DENSITY
            series[:, 0] = (values[:, -1] - values[:, 0]) / 2
            return rough, series, misfits

        most = _MOST_PANELS + np.size(summand.breaks)
        left, right, series, self._misfits = halve(fit, edges, most, "the distribution function")
        self.n, self.unit, self._radii = n, unit, (right - left) / 2 / unit
        self._centres = (left - origin) / unit + self._radii
        curved = np.abs(series[:, 1:]).max(axis=1) > _FLAT
        flat = ~curved & (series[:, 0] != 0)
        #: The work at one frequency. A flat panel, as a histogram has, costs a tenth as much.
        self.cost = curved.sum() + flat.sum() / 10 + 1
        # An error in the mass would be multiplied by n, so the series are scaled to the right one.
        off = summand.continuous - summand.below(start) - summand.above(stop)
        series *= off / (2 * math.fsum(series[:, 0]))
        groups = (curved, series[curved]), (flat, series[flat, :1])
        self._panels = [group for group in groups if group[0].any()]
        ends = ((summand.at_low, summand.low), (summand.at_high, summand.high))
        self._atoms = [(mass, (end - origin) / unit) for mass, end in ends if mass]
        self.mass = self._of_sum(summand.at_low + summand.at_high, off)
        places = [left[0], right[-1], *(end for mass, end in ends if mass)]
        self.extent = max(abs(place - origin) for place in places) / unit

    def __call__(self, t: Floats) -> tuple[np.ndarray, np.ndarray]:
        off = in_batches(self._of_density, max(_BLOCK // self._radii.size, 32), t)
        on = sum(mass * np.exp(1j * place * t) for mass, place in self._atoms)
        return on + off, self._of_sum(on, off)

    def misfit(self, frequency: float) -> float:
        """The error up to this frequency. A panel far narrower than a wavelength adds little."""
        return float((self._misfits * np.minimum(1, self._radii * frequency)).max())

    def _of_density(self, t: Floats) -> Any:
        total = 0j * t
        for chosen, series in self._panels:
            waves = wave_integrals(series, np.outer(self._radii[chosen], t))
            total += (waves * np.exp(1j * np.outer(self._centres[chosen], t))).sum(axis=0)
        return total

    def _of_sum(self, on: Any, off: Any) -> Any:
        return (on + off) ** self.n - on ** (self.n - 1) * (on + self.n * off)


def pair_cdf(summand: Summand, level: float) -> float:
    """P(X + X' < level) by quadrature, where floats and the functions are fine enough for it.

    Two copies are too few to smooth an infinite density, so their transform decays too slowly.
    """

    def integrals(left: Floats, right: Floats) -> tuple[Any, ...]:
        own = _values(summand, np.inf, left, right)
        other = _values(summand, np.inf, level - right, level - left)[:, ::-1]
        errors = sum(_misfits(u) * abs(v[:, -1] - v[:, 0]) for u, v in ((own, other), (other, own)))
        reach = np.maximum(np.abs(left), np.abs(level - left))
        rough = (errors > _TOLERANCE / 100) & (right - left > 4096 * np.spacing(reach))
        return rough, (other @ _PAIRING * (own - own[:, :1])).sum(axis=1), errors

    origin = level / 2
    _, edges = _first_edges(summand, origin, summand.low, summand.high, 2)
    edges = np.union1d(edges, level - np.asarray(summand.breaks)).clip(edges[0], origin)
    most = 2 * (_MOST_PANELS + edges.size)
    _, _, masses, errors = halve(integrals, np.unique(edges), most, "the distribution function")
    if not errors.sum() < 10 * _TOLERANCE:
        raise BadValue("floats are too coarse for the distribution function")
    # The smaller of the two lies below the origin; where both do, the integral counts twice.
    return 2 * masses.sum() - summand.below(origin) ** 2


def _misfits(values: Floats) -> Floats:
    """The error estimate of each panel's polynomial, from its last coefficients."""
    return np.abs(values @ _TO_SERIES[:, -3:]).sum(axis=1)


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
    bounds = np.array([[summand.continuous / 2], *[[_TOLERANCE / n / 4]] * 2])

    def least(powers: np.ndarray) -> np.ndarray:
        """The first powers of 2 that leave out half the mass, and next to none on each side."""
        lower, upper = origin - 2.0**powers, origin + 2.0**powers
        below = summand.below(np.where(lower > start, lower, -np.inf))
        above = summand.above(np.where(upper < stop, upper, np.inf))
        small = ~(np.array([below + above, below, above]) > bounds)
        if not small.any(axis=1).all():
            raise BadValue("the tails are too heavy: they outlast the range of floats")
        return powers[small.argmax(axis=1)]

    first, *ends = least(np.unique(least(np.arange(-1000, 901, 20))[:, None] - np.arange(20)))
    lower, upper = (2.0 ** np.arange(first, max(first, end) + 1) for end in ends)
    edges = np.concatenate([origin - lower, [origin], origin + upper]).clip(start, stop)
    edges = np.append(edges, np.clip(summand.breaks, edges.min(), edges.max()))
    return 2.0 ** int(first), np.unique(edges)
