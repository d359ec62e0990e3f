"""The probability that class 0 wins a plurality vote on multinomial counts.

Given class 0's count, the others are independent Poisson counts conditioned on their total (Levin's
representation). Exponential tilting moves that total to the mean, where a discrete Fourier
transform gives its probability with a small relative error, however far out in the tail it is. A
fair draw among t + 1 tied classes is the integral of u**t over [0, 1], taken by Gauss's rule.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache, partial, reduce
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.special import gammaln, pdtr, pdtrc

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import OutOfReach
from fusionerr.special.binomial import log_factorial_rest
from fusionerr.special.core.arithmetic import Floats, decimal_precision, decimals, floats, power
from fusionerr.special.core.probability import log_sum, with_complement
from fusionerr.special.core.tilting import find_tilt
from fusionerr.special.plurality_sums import powers_over_factorials

MOST_VOTES = 100_001
#: The most that L times the number of classes may be.
MOST_CELLS = 2_000_020

_NEGLIGIBLE = -36.0
_gauss_legendre = cache(np.polynomial.legendre.leggauss)
#: Real parts, then imaginary ones, along the first axis.
Complex = Any


def most_votes(classes: int) -> int:
    """The largest L, for this many classes with a share."""
    return min(MOST_VOTES, MOST_CELLS // classes)


def log_plurality(shares: Floats, L: int, ties: Ties, quorum: int = 0) -> tuple[float, float]:
    """The log probabilities that class 0 loses, or misses the quorum, and that it wins."""
    classes = 1 + int(np.count_nonzero(shares[1:]))
    if (most := most_votes(classes)) < L:
        raise OutOfReach(
            f"L must be at most {most:,} for the exact plurality vote on {classes:,} classes, "
            f"got {L:,}"
        )
    if not shares[0] or classes == 1:
        return (-math.inf, 0.0) if shares[0] else (0.0, -math.inf)
    vote = Plurality(shares, L, ties, quorum)
    # Of the two probabilities the smaller is summed. A class without the largest share wins at most
    # half of the time.
    if shares[0] >= shares.max() and (lost := vote.total(vote.log_lose)) < math.log(0.99):
        return with_complement(lost)
    return with_complement(vote.total(vote.log_win))[::-1]


class Plurality:
    """The vote given class 0's count. Its rivals are sorted by their shares, the largest first."""

    def __init__(self, shares: Floats, L: int, ties: Ties, quorum: int = 0) -> None:
        rivals = np.sort(shares[1:][shares[1:] > 0])[::-1]
        self.L, self.ties, self.quorum, self.rivals = L, ties, quorum, rivals
        self.counts = np.arange(L + 1)
        # The probability of a set of counts is exp(rest(L)) times the product of its cells' terms.
        self.terms = self._terms(rivals)
        own = self._terms(shares[:1])[0] + log_factorial_rest(L)
        self.rest = self._terms(rivals.sum(keepdims=True))[0][::-1]
        #: The log probability of each of class 0's counts.
        self.log_masses, self.tilt = own + self.rest, 0.0

    def _terms(self, shares: Floats) -> Floats:
        log_means = np.log(self.L / np.maximum(self.counts, 1)) + np.log(shares)[:, None]
        return self.counts * log_means - log_factorial_rest(self.counts)

    @np.errstate(divide="ignore")
    def total(self, given: Callable[[int], float]) -> float:
        """The log of the mean of a probability that is monotone in class 0's count.

        Between two counts it lies between their values, so most counts are never visited.
        """
        log_masses, logs = self.log_masses, np.full(self.L + 1, -math.inf)
        logs[0], logs[-1] = given(0), given(self.L)
        gaps, largest = [(math.inf, 0, self.L)], np.max((log_masses + logs)[[0, -1]])
        while gaps:
            bound, start, stop = gaps.pop()
            if bound < largest + _NEGLIGIBLE or stop - start < 2:
                continue
            if logs[start] == logs[stop]:
                logs[start:stop] = logs[start]
                largest = max(largest, log_masses[start:stop].max() + logs[start])
                continue
            middle = (start + stop) // 2
            logs[middle] = given(middle)
            largest = max(largest, log_masses[middle] + logs[middle])
            for a, b in ((start, middle), (middle, stop)):
                gaps.append((log_sum(log_masses[a : b + 1])[1] + max(logs[a], logs[b]), a, b))
            gaps.sort()
        return float(log_sum(log_masses + logs)[1])

    def uncertain_counts(self, floor: float) -> range:
        """Class 0's counts at which both a win and a loss have a log probability above `floor`.

        At lower counts only a loss has, and at higher ones only a win.
        """
        below = np.maximum.accumulate(self.log_masses)
        above = np.maximum.accumulate(self.log_masses[::-1])[::-1]
        counts = range(self.L + 1)
        start = bisect_left(counts, True, key=lambda m: below[m] + self.log_win(m) > floor)
        stop = bisect_left(counts, True, start, key=lambda m: above[m] + self.log_lose(m) < floor)
        return counts[start:stop]

    def log_win(self, m: int) -> float:
        """The log of the probability that class 0 wins with m votes."""
        n, cap = self.L - m, m - (self.ties == "error")
        if (certain := self._certain(m)) is not None:
            return 0.0 if certain else -math.inf
        terms, counts = self.terms[:, : cap + 1], self.counts[: cap + 1]
        masses, scale = terms, 0.0

        def moments(tilt: float) -> tuple[float, float]:
            nonlocal masses, scale
            masses, scale = _normalized(terms + tilt * counts)
            means = masses @ counts
            return means.sum(), max((masses @ counts**2.0 - means**2).sum(), 0.0)

        self.tilt = find_tilt(moments, n - 0.4, self.tilt)
        roots = _RootsOfUnity(n)
        spectra = roots.spectra(masses)
        level = masses[:, -1:] * roots.power(cap)
        product = sum(w * (spectra - v * level).prod(axis=0) for v, w in self._tie_breaks(m))
        return roots.log_coefficient(product) + scale - self.tilt * n - self.rest[m]

    def log_lose(self, m: int) -> float:
        """The log probability that class 0 loses with m votes, summed over who beats it first."""
        n, first = self.L - m, m + (self.ties == "correct")
        if (certain := self._certain(m)) is not None:
            return -math.inf if certain else 0.0
        # The strongest rival has `first` votes or more, and the others share what is left.
        others = self.rivals[1:].sum()
        crowded = n * others > (n - first + 0.5) * self.rivals.sum()
        rate = (n - first + 0.5) / others if crowded else n / self.rivals.sum()
        tilt = math.log(rate / self.L) + 1

        # Further past both `first` and the largest mean, a count has under exp(-50) of the mass.
        likeliest = max(first, rate * self.rivals[0])
        stop = min(n + 1, math.ceil(likeliest + 15 * math.sqrt(likeliest)) + 100)
        logs = self.terms[:, :stop] + tilt * self.counts[:stop]
        peaks = logs.max(axis=1, keepdims=True)
        masses, scale = _normalized(logs)
        logs -= peaks - np.log(masses.max(axis=1, keepdims=True))
        height = logs[:, first:].max()
        beating = np.exp(logs[:, first:] - height)

        roots = _RootsOfUnity(n)
        spectra, beats = roots.spectra(masses), roots.spectra(beating) * roots.power(first)
        level = beating[:, :1] * roots.power(first)
        later = np.ones_like(spectra)
        later[:-1] = np.cumprod(spectra[:0:-1], axis=0)[::-1]
        product = np.zeros_like(spectra[0])
        for v, w in self._tie_breaks(m):
            wins = beats - (1 - v) * level if self.ties == "split" else beats
            earlier = np.cumprod(spectra[:-1] - math.exp(height) * wins[:-1], axis=0)
            wins = wins * later
            product += w * (wins[0] + (wins[1:] * earlier).sum(axis=0))
        return roots.log_coefficient(product) + scale + height - tilt * n - self.rest[m]

    def _certain(self, m: int) -> bool | None:
        """Whether m votes win for sure or lose for sure; None if neither."""
        if m < self.quorum:
            return False
        if self.L - m < m + (self.ties == "correct"):
            return True
        return False if self.L - m > (m - (self.ties == "error")) * len(self.rivals) else None

    def _tie_breaks(self, m: int) -> Iterable[tuple[float, float]]:
        """Gauss nodes and weights for the probability that a tied rival is drawn before class 0."""
        nodes, weights = _gauss_legendre(self.tie_nodes(m))
        return zip((nodes + 1) / 2 * (self.ties == "split"), weights / 2, strict=True)

    def tie_nodes(self, m: int) -> int:
        """How many nodes make Gauss's rule exact, for all the rivals that can have m votes."""
        return min(len(self.rivals), (self.L - m) // m) // 2 + 1 if self.ties == "split" else 1


class _RootsOfUnity:
    """A discrete Fourier transform with enough points that aliasing at a total of n is nil."""

    def __init__(self, n: int) -> None:
        self.n, self.points = n, 16 * math.ceil((13 * math.sqrt(n) + 40) / 16)

    def spectra(self, masses: Floats) -> np.ndarray:
        padded = np.hstack([masses, np.zeros((len(masses), -masses.shape[1] % self.points))])
        return np.fft.rfft(padded.reshape(len(masses), -1, self.points).sum(axis=1))

    def power(self, exponent: int) -> np.ndarray:
        turns = np.arange(self.points // 2 + 1) * exponent % self.points
        return np.exp(turns * (-2j * np.pi / self.points))

    def log_coefficient(self, spectrum: Any) -> float:
        return math.log(np.fft.irfft(spectrum, self.points)[self.n % self.points])


def _normalized(logs: Floats) -> tuple[Floats, float]:
    """Rows of masses that sum to 1, and the log of the product of what they summed to."""
    peaks = logs.max(axis=1, keepdims=True)
    # The floor keeps subnormal numbers, which are slow, out of the transforms.
    masses = np.exp(np.maximum(logs - peaks, -600))
    sums = masses.sum(axis=1, keepdims=True)
    return masses / sums, float((peaks + np.log(sums)).sum())


class PrecisePlurality:
    """The same sum to many digits. `steps` is about how many small multiplications it takes.

    Guard digits take the place of tilting. A first pass in floats finds how many are needed, and at
    which counts of class 0 both a win and a loss are likely enough to matter.
    """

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

        scale = Fraction(int(self.mean)) / sum(shares[1:])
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
            # The Poisson masses lack their factors exp(-mean), which cancel in the end.
            L, means = self.L, decimals(self.means)
            own, rest = powers_over_factorials(np.array([means[0], Decimal(self.mean)]), L)
            masses = own * rest[::-1]
            lost, won = masses[: self.uncertain.start].sum(), masses[self.uncertain.stop :].sum()
            for m, held in self._rivals_held(means[1:]).items():
                lost, won = lost + own[m] * (rest[L - m] - held), won + own[m] * held
            return mpf(str(lost / (lost + won))), mpf(str(won / (lost + won)))

    def _bands(self, depths: np.ndarray) -> Iterator[int]:
        """A Poisson count cut at m has a transform no larger than the whole one plus its tail."""
        means = floats(self.means[1:])[:, None]
        cosines = np.cos(np.arange(self.points // 2 + 1) * (2 * np.pi / self.points))
        for m, depth in zip(self.uncertain, depths, strict=False):
            sizes = np.minimum(np.exp(means * (cosines - 1)) + pdtrc(m - 1, means), pdtr(m, means))
            # The floor keeps this an upper bound where floats underflow.
            logs = [*self.rivals.values()] @ np.log(np.maximum(sizes, 1e-290))
            yield max(int(np.count_nonzero(logs > -depth)), 1)

    def _rivals_held(self, means: np.ndarray) -> dict[int, Decimal]:
        """For each uncertain count m, the mass with which the rivals share L - m votes and lose."""
        turns = [mp.expjpi(mpf(2 * turn) / self.points) for turn in range(self.points)]
        circle = np.array([[Decimal(str(part(w))) for w in turns] for part in (mp.re, mp.im)])
        frequencies = np.arange(self.widest)
        mirrored = np.where(2 * frequencies % self.points, 2, 1).astype(object)
        masses, held = powers_over_factorials(means, max(self.uncertain, default=0)), {}
        below = np.zeros((len(means), 2, self.widest), object)
        for m, column in enumerate(masses.T):
            level = column[:, None, None] * circle[:, frequencies * m % self.points]
            if band := self.bands.get(m):
                product: Complex = 0
                for u, w in _precise_tie_breaks(self.ties, self.vote.tie_nodes(m), mp.prec):
                    factors = below[..., :band] + level[..., :band] * u
                    powers = map(partial(power, times=_times), factors, self.rivals.values())
                    product += w * reduce(_times, powers)
                waves = circle[:, frequencies[:band] * (self.L - m) % self.points]
                held[m] = (product * waves).sum(axis=0) @ mirrored[:band] / self.points
            below += level
        return held


def _times(a: Complex, b: Complex) -> Complex:
    return np.array([a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]])


@lru_cache(256)
def _precise_tie_breaks(ties: Ties, size: int, bits: int) -> list[tuple[Decimal, Decimal]]:
    """Gauss nodes and weights for the probability that class 0 is drawn before a tied rival."""
    if ties != "split":
        return [(Decimal(ties == "correct"), Decimal(1))]
    with mp.workprec(bits):
        nodes, weights = mp.gauss_quadrature(size, "legendre01")
        return [(Decimal(str(x)), Decimal(str(w))) for x, w in zip(nodes, weights, strict=True)]
