"""The probability that class 0 wins a plurality vote on multinomial counts, in floats.

Given class 0's count, the others are independent Poisson counts conditioned on their total (Levin's
representation). Exponential tilting moves that total to the mean, where a discrete Fourier
transform gives its probability with a small relative error, however far out in the tail it is. A
fair draw among t + 1 tied classes is the integral of u**t over [0, 1], taken by Gauss's rule.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import OutOfReach
from fusionerr.special.binomial import log_factorial_rest
from fusionerr.special.core.arithmetic import Floats, with_complement
from fusionerr.special.core.probability import log_sum
from fusionerr.special.core.tilting import find_tilt

MOST_VOTES = 100_001
#: The most that L times the number of classes may be.
MOST_CELLS = 2_000_020

_NEGLIGIBLE = -36.0
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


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
        folded = np.zeros((len(masses), self.points))
        for start in range(0, masses.shape[1], self.points):
            part = masses[:, start : start + self.points]
            folded[:, : part.shape[1]] += part
        return np.fft.rfft(folded)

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
