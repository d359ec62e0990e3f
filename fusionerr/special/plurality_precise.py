"""The plurality vote on multinomial counts to many digits, by the Fourier sum of `plurality`.

Guard digits take the place of tilting. A first pass in floats finds how many are needed, and at
which counts of class 0 both a win and a loss are likely enough to matter.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from mpmath import mp, mpf
from numpy.typing import NDArray
from scipy.special import gammaln, pdtr, pdtrc

from fusionerr.arguments.ties import Ties
from fusionerr.special.core.arithmetic import decimal_precision, decimals, floats, objects
from fusionerr.special.plurality import Plurality, log_plurality
from fusionerr.special.plurality_sums import powers_over_factorials

#: Real parts, then imaginary ones, along the first axis.
Complex = Any


class PrecisePlurality:
    """The plan of one evaluation. `steps` is about how many small multiplications it takes."""

    def __init__(self, shares: Sequence[Fraction], L: int, ties: Ties) -> None:
        self.L, self.ties = L, ties
        #: How many rivals have each share.
        self.rivals = Counter(filter(None, shares[1:]))
        rough = floats([shares[0], *self.rivals.elements()])
        smaller = min(log_plurality(rough, L, ties))
        floor = smaller - mp.prec * math.log(2) - math.log(L * len(rough))
        self.vote = Plurality(rough, L, ties)
        self.uncertain = self.vote.uncertain_counts(floor)

        # The rivals' mean total is free. The best is the one that costs the fewest digits.
        totals = L - np.array(self.uncertain or [0])
        needs = self.vote.log_masses[L - totals] - floor + gammaln(totals + 1)
        depth, self.mean = min(
            ((needs - totals * math.log(mean) + mean).max(), mean)
            for mean in np.linspace(totals[-1], totals[0], 20).round() + 1
        )
        depth = max(depth, mp.prec * math.log(2))
        self.digits = math.ceil(depth / math.log(10))
        reach = math.sqrt(2 * depth * self.mean) + 2 * depth / 3 + abs(totals - self.mean).max()
        self.points = 2 * math.ceil(reach / 2)

        scale = int(self.mean) / sum(shares[1:])
        #: The Poisson means of class 0, and of each different rival.
        self.means = [share * scale for share in (shares[0], *self.rivals)]
        depths = needs - totals * math.log(self.mean) + self.mean
        #: For each uncertain count, how many of the lowest frequencies add anything to the sum.
        self.bands = dict(zip(self.uncertain, self._bands(depths), strict=True))
        self.widest = max(self.bands.values(), default=0)
        factors = sum(2 * times.bit_length() - 1 for times in self.rivals.values())
        products = 4 * factors * sum(self.vote.tie_nodes(m) * n for m, n in self.bands.items())
        products += 2 * len(self.rivals) * self.uncertain.stop * self.widest
        self.steps = products * (2 + (self.digits / 70) ** 2)

    def lost_and_won(self) -> tuple[mpf, mpf]:
        """The probabilities that class 0 loses and that it wins."""
        with mp.workdps(self.digits), decimal_precision():
            L, means = self.L, decimals(self.means)
            (rest,) = _poisson(objects([Decimal(self.mean)]), L)
            own = powers_over_factorials(means[:1], L)[0]
            masses = own * rest[::-1]
            lost, won = masses[: self.uncertain.start].sum(), masses[self.uncertain.stop :].sum()
            for m, held in self._rivals_held(means[1:]).items():
                lost, won = lost + own[m] * (rest[L - m] - held), won + own[m] * held
            return mpf(str(lost / (lost + won))), mpf(str(won / (lost + won)))

    def _bands(self, depths: NDArray[Any]) -> Iterator[int]:
        """A Poisson count cut at m has a transform no larger than the whole one plus its tail."""
        means = floats(self.means[1:])[:, None]
        cosines = np.cos(np.arange(self.points // 2 + 1) * (2 * np.pi / self.points))
        for m, depth in zip(self.uncertain, depths, strict=False):
            sizes = np.minimum(np.exp(means * (cosines - 1)) + pdtrc(m - 1, means), pdtr(m, means))
            # The floor keeps this an upper bound where floats underflow.
            logs = [*self.rivals.values()] @ np.log(np.maximum(sizes, 1e-290))
            yield max(int(np.count_nonzero(logs > -depth)), 1)

    def _rivals_held(self, means: NDArray[Any]) -> dict[int, Decimal]:
        """For each uncertain count m, the mass with which the rivals share L - m votes and lose."""
        turns = [mp.expjpi(mpf(2 * turn) / self.points) for turn in range(self.points)]
        circle = np.array([[_decimal(w.real) for w in turns], [_decimal(w.imag) for w in turns]])
        frequencies = np.arange(self.widest)
        mirrored = np.where(2 * frequencies % self.points, 2, 1).astype(object)
        masses, held = _poisson(means, max(self.uncertain, default=0)), {}
        below = np.zeros((len(means), 2, self.widest), object)
        for m, column in enumerate(masses.T):
            level = column[:, None, None] * circle[:, frequencies * m % self.points]
            if band := self.bands.get(m):
                real, imaginary = sum(
                    w * self._over_rivals(below[..., :band] + level[..., :band] * u)
                    for u, w in _tie_breaks(self.ties, self.vote.tie_nodes(m), mp.prec)
                )
                cosines, sines = circle[:, frequencies[:band] * (self.L - m) % self.points]
                held[m] = (real * cosines + imaginary * sines) @ mirrored[:band] / self.points
            below += level
        return held

    def _over_rivals(self, factors: NDArray[Any]) -> Complex:
        """The product over the rivals, given one factor for each distinct share."""
        return reduce(_times, map(_power, factors, self.rivals.values()))


def _poisson(means: NDArray[Any], most: int) -> NDArray[Any]:
    """For each mean, the Poisson masses of 0 to `most`."""
    return powers_over_factorials(means, most) * np.exp(-means)[:, None]


def _times(a: Complex, b: Complex) -> Complex:
    return np.array([a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]])


def _power(base: Complex, exponent: int) -> Complex:
    if exponent == 1:
        return base
    half = _power(_times(base, base), exponent // 2)
    return _times(half, base) if exponent % 2 else half


@lru_cache(256)
def _tie_breaks(ties: Ties, size: int, bits: int) -> list[tuple[Decimal, Decimal]]:
    """Gauss nodes and weights for the probability that class 0 is drawn before a tied rival."""
    if ties != "split":
        return [(Decimal(ties == "correct"), Decimal(1))]
    with mp.workprec(bits):
        nodes, weights = mp.gauss_quadrature(size, "legendre01")
        return [(_decimal(x), _decimal(w)) for x, w in zip(nodes, weights, strict=True)]


def _decimal(x: mpf) -> Decimal:
    return Decimal(str(x))
