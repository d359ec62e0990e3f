"""Error against L: measured up to the votes in hand, forecast, and solved for L."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from fusionerr.analysis.comparison.candidates import fusing_rules
from fusionerr.analysis.curves.exact import ExactCurve
from fusionerr.analysis.curves.forecast import Forecaster
from fusionerr.analysis.curves.replay import sampled_vote
from fusionerr.analysis.curves.subsets import Subsets
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import Unreachable

#: The largest L that is forecast. The forecast has levelled off long before.
LARGEST = 10**6
#: A measured error meets a target that it misses by rounding alone.
ROUNDING = 1e-12


class Curves:
    """`measured(L, rule)` is the mean over sub-ensembles, and `forecast(L)` goes beyond it."""

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.tally, self.ties = tally, ties
        self.usual, self.most = tally.usual_size, tally.most_votes
        self.fusing_rules = fusing_rules(tally.ensemble)
        self.exact, self._subsets = ExactCurve(tally, ties), Subsets(tally.ensemble, ties)
        self._measured: dict[tuple[int, str], Interval] = {}
        self._forecasts: dict[int, Interval] = {}

    def measured(self, L: int, rule: str) -> Interval:
        """The mean error of all sub-ensembles of L votes."""
        L, rule = (1, "vote") if rule == "single" else (min(L, self.most), rule)
        if (L, rule) not in self._measured:
            if rule in self.fusing_rules:
                found = self._subsets.error(L, self.fusing_rules[rule])
            elif (error := self.exact.error(L, rule)) is None:
                found = sampled_vote(self.tally, L, self.ties)
            else:
                found = Interval.exact(error)
            self._measured[L, rule] = found
        return self._measured[L, rule]

    @property
    def obstacle(self) -> str | None:
        """Why there can be no forecast, if there cannot."""
        if self.tally.ensemble.N < 2:
            return "one item cannot show how items differ"
        if not self.tally.rivals:
            return "there is only one class"
        if self.most < 2:
            return "one vote on an item cannot show how members agree"
        return None

    @cached_property
    def _forecaster(self) -> Forecaster:
        if self.obstacle:
            raise DoesNotApply(f"there is no forecast: {self.obstacle}")
        return Forecaster(self.tally, self.ties)

    def forecast(self, L: int) -> Interval:
        """The vote's error with L votes on every item: measured where an item has that many."""
        measured = self.measured(L, "vote")
        if self.tally.patterns.votes.min() >= L:
            return measured
        if L not in self._forecasts:
            ends = zip(measured, self._forecaster.change(L), strict=True)
            self._forecasts[L] = Interval(*(min(max(a + b, 0.0), 1.0) for a, b in ends))
        return self._forecasts[L]

    def is_forecast(self, L: int) -> bool:
        """Whether L is more than the usual number of votes on an item."""
        return self.usual < L

    def at(self, L: int) -> Interval:
        """The vote's error as the report shows it."""
        return self.forecast(L) if self.is_forecast(L) else self.measured(L, "vote")

    def required_size(self, error: float) -> int:
        """The smallest L that meets the target."""
        if L := first_size(self.at, self.sizes, error):
            return L
        if self.obstacle:
            raise DoesNotApply(
                f"the votes in hand do not reach an error of {error:g}, "
                f"and there is no forecast: {self.obstacle}"
            )
        best = min(self.at(L).error for L in self.sizes)
        raise Unreachable(
            f"no number of members is forecast to reach an error of {error:g} by the plain vote; "
            f"the lowest is about {best:.3g}",
            best,
        )

    @cached_property
    def sizes(self) -> list[int]:
        """Where to look for a target, up to the votes in hand and then as far as is forecast."""
        sizes = strides(self.usual, 200 if self.exact.has_vote else 6)
        while sizes[-1] < LARGEST and not self.obstacle:
            sizes.append(min(LARGEST, sizes[-1] * (2 if sizes[-1] < 1000 else 10)))
        return sizes


def strides(last: int, each: int) -> list[int]:
    """Every size up to `each`, since an error need not fall steadily; then strides to the last."""
    sizes = [*range(1, min(last, each) + 1)]
    while sizes[-1] < last:
        sizes.append(min(last, sizes[-1] * 3 // 2))
    return sizes


def first_size(curve: Callable[[int], Interval], sizes: list[int], target: float) -> int | None:
    """The first of the sizes that meets the target, or a smaller one since the size before it."""

    def meets(L: int) -> bool:
        return curve(L).error <= target * (1 + ROUNDING)

    for before, L in pairwise([0, *sizes]):
        if meets(L):
            return before + 1 + bisect_left(range(before + 1, L), True, key=meets)
    return None


def size_range(
    curve: Callable[[int], Interval], sizes: list[int], target: float, items: int
) -> dict[str, Any]:
    """The sizes at which the error's interval first touches the target, and first clears it.

    The interval joins the curve's own to that of a share of so many items.
    """
    share = Interval.of_share(target, items)

    def end(L: int, sign: int) -> Interval:
        error, low, high = curve(L)
        if sign < 0:
            return Interval.exact(error - math.hypot(error - low, share.high - target))
        return Interval.exact(error + math.hypot(high - error, target - share.low))

    low, high = (first_size(partial(end, sign=sign), sizes, target) for sign in (-1, 1))
    return {"members_low": low, "members_high": high}
