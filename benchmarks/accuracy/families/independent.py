"""What all independent soft models share: from a rule's name to its reference."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mpmath import mp, mpf

import fusionerr as fe
from benchmarks.accuracy import obvious
from benchmarks.accuracy.case import Obvious
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.references import order
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import binomial, decided
from benchmarks.accuracy.references.laws import NORMAL, Law
from benchmarks.accuracy.references.precision import Reading, real

COUNTING = ("single", "vote", "majority", "oracle", "at_least")
VAST, LARGE = 10**9, 10**5


@dataclass(frozen=True)
class Members:
    """L outputs p + shift + scale * X, where X follows `law`. `twin` is that law in scipy."""

    law: Law
    twin: Any
    p: float
    scale: float
    L: int
    shift: float = 0.0
    clipped: bool = False

    def z(self, read: Reading) -> Fraction:
        return (Fraction(1, 2) - read(self.p) - read(self.shift)) / read(self.scale)

    def truth(self, rule: Any, read: Reading) -> Chances:
        # A bounded noise may reach past an edge by as little as p itself.
        bounded = self.law.marks[0] > -mp.inf
        with mp.extradps(300 if bounded and 0 < self.p < 1e-20 else 15 if bounded else 0):
            reach = real(1 / (2 * read(self.scale))) if self.clipped else mp.inf
            return self._truth(rule, real(self.z(read)), reach)

    def _truth(self, rule: Any, z: mpf, reach: mpf) -> Chances:
        law, L = self.law, self.L
        if rule == "average_clt":
            assert law.moments is not None
            mean, variance = law.moments()
            distance = (z - mean) * mp.sqrt(L / mpf(variance))
            return Chances(NORMAL.below(distance), 0, NORMAL.above(distance))
        if isinstance(rule, fe.OrderStatistic):
            return order.ranked_pair(law, z, L, min(rule.k, L + 1 - rule.k), reach)
        if counts_votes(rule, L):
            L, k = quorum(rule, L)
            return decided(binomial(L, law.above(z), law.below(z)), L, k)
        if rule in ("minimum", "maximum"):
            return order.midrange(law, z, L, reach)
        # Of two outputs, the average and the product decide as the median does.
        if rule == "median" or L == 2:
            return order.middle_pair(law, z, L, reach)
        assert law.total is not None
        return law.total(L * z, L)

    def obvious(self, rule: Any) -> Obvious | None:
        z, L = (0.5 - self.p - self.shift) / self.scale, self.L
        if rule == "average_clt":
            return obvious.normal_sum(z - self.twin.mean(), L, self.twin.var())
        if rule == "average" or isinstance(rule, fe.OrderStatistic):
            return None
        if rule in ("minimum", "maximum"):
            return obvious.midrange(self.twin, z, L)
        if counts_votes(rule, L):
            return obvious.binomial(self.twin, z, *quorum(rule, L))
        return obvious.middle_pair(self.twin, z, L)


def counts_votes(rule: Any, L: int) -> bool:
    return L == 1 or rule in COUNTING or hasattr(rule, "k") or (rule == "median" and L % 2 == 1)


def quorum(rule: Any, L: int) -> tuple[int, int | None]:
    """How many members count, and how many of them must be right. None is a majority."""
    if rule == "single":
        return 1, 1
    return L, 1 if rule == "oracle" else getattr(rule, "k", None)


def sized(draws: Draws, name: str, most: int = LARGE) -> tuple[Any, int]:
    """A rule, and a size up to its limit. The median is mostly even, since odd it is the vote."""
    if name == "order_statistic":
        L = draws.size(1000) + 4
        return fe.OrderStatistic(draws.choice((2, L - 1, draws.randint(2, L - 1)))), L
    L = draws.size(VAST if name in (*COUNTING, "average_clt") else most)
    if name == "median" and L % 2 and draws.random() < 0.7:
        L += 1
    return (draws.at_least(L) if name == "at_least" else name), L
