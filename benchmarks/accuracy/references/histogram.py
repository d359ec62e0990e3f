"""Errors under a histogram's noise, in fractions."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

# Boole's rule, which is exact up to the fifth degree.
_BOOLE = (7, 32, 12, 32, 7)


class Histogram:
    """Counts between edges. The rules on order statistics take up to six members."""

    def __init__(self, counts: Sequence[int], edges: Sequence[Fraction]) -> None:
        self.edges = list(edges)
        self.masses = [Fraction(count, sum(counts)) for count in counts]
        self._totals = [0, *accumulate(self.masses)]

    def below(self, x: Fraction) -> Fraction:
        place = bisect_right(self.edges, x) - 1
        if not 0 <= place < len(self.masses):
            return Fraction(place >= 0)
        left, right = self.edges[place : place + 2]
        return self._totals[place] + self.masses[place] * (x - left) / (right - left)

    def single(self, z: Fraction, L: int) -> Fraction:
        return self.below(z)

    def minimum(self, z: Fraction, L: int) -> Fraction:
        """It is right where the greatest draw is above z, and the rest above its mirror image."""
        return 1 - L * self._above(z, lambda own, mirror: (own - mirror) ** (L - 1))

    def median(self, z: Fraction, L: int) -> Fraction:
        """For even L: the upper of the middle pair is above z, and the lower above its image."""
        m = L // 2
        right = self._above(z, lambda own, mirror: (1 - own) ** (m - 1) * (own**m - mirror**m))
        return 1 - m * math.comb(L, m) * right

    def average(self, z: Fraction, L: int) -> Fraction:
        """The density is a sum of steps, and a convolution of steps is a truncated power."""
        widths = (right - left for left, right in pairwise(self.edges))
        heights = [0, *(mass / width for mass, width in zip(self.masses, widths, strict=True)), 0]
        steps = [(edge, b - a) for edge, (a, b) in zip(self.edges, pairwise(heights), strict=True)]
        terms = Counter({Fraction(0): Fraction(1)})
        for _ in range(L):
            before, terms = terms, Counter()
            for start, size in before.items():
                for edge, step in steps:
                    terms[start + edge] += size * step
        total = sum(size * max(L * z - start, 0) ** L for start, size in terms.items())
        return total / math.factorial(L)

    def _above(self, z: Fraction, weight: Callable[[Fraction, Fraction], Fraction]) -> Fraction:
        """The integral over x > z of a polynomial in F(x) and F(2z - x), against the density."""
        cuts = sorted({z, *self.edges, *(2 * z - edge for edge in self.edges)})
        total = Fraction(0)
        for left, right in pairwise(cut for cut in cuts if cut >= z):
            if mass := self.below(right) - self.below(left):
                points = (left + (right - left) * k / 4 for k in range(5))
                values = (weight(self.below(x), self.below(2 * z - x)) for x in points)
                total += mass * sum(k * value for k, value in zip(_BOOLE, values, strict=True)) / 90
        return total
