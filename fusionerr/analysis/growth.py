"""Error against L: measured up to the votes in hand, forecast beyond, and solved for L."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.forecast import Forecaster
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.subensembles import GradedSubEnsembles, SubEnsembles
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import Unreachable

#: The largest L that is forecast. The forecast has levelled off long before.
LARGEST = 10**6
#: A measured error meets a target that it misses by rounding alone.
ROUNDING = 1e-12


class Growth:
    """`measured(L, rule)` is the mean over sub-ensembles, and `forecast(L)` goes beyond it."""

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.tally, self.ties = tally, ties
        self.fewest, self.most = int(tally.patterns.votes.min()), int(tally.patterns.votes.max())
        self.usual = tally.usual_size
        self._subensembles = SubEnsembles(tally.patterns, ties)
        self._graded = GradedSubEnsembles(tally, ties) if tally.has_split_truths else None
        self._measured: dict[tuple[int, str], Interval] = {}
        self._forecasts: dict[int, Interval] = {}

    @property
    def is_exact(self) -> bool:
        """Whether `measured` does without sampling."""
        return (self._graded or self._subensembles).is_exact

    def measured(self, L: int, rule: str) -> Interval:
        """The mean error of all sub-ensembles of L votes."""
        key = min(L, self.most), rule
        if key not in self._measured:
            graded = self._graded if rule == "vote" else None
            self._measured[key] = graded.error(L) if graded else self._subensembles.error(L, rule)
        return self._measured[key]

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
        if self.fewest >= L:
            return measured
        if L not in self._forecasts:
            change, margin = self._forecaster.change(L)
            sampling = measured.high - measured.error
            self._forecasts[L] = Interval.around(measured.error + change, margin + sampling)
        return self._forecasts[L]

    def is_forecast(self, L: int) -> bool:
        """Whether L is more than the usual number of votes on an item."""
        return self.usual < L

    def at(self, L: int) -> Interval:
        """The vote's error as the report shows it."""
        return self.forecast(L) if self.is_forecast(L) else self.measured(L, "vote")

    def required_size(self, error: float) -> int:
        """The smallest L that meets the target."""
        if L := first_size(lambda L: self.at(L).error, self.sizes, error):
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
        sizes = strides(self.usual, 200 if self.is_exact else 6)
        while sizes[-1] < LARGEST and not self.obstacle:
            sizes.append(min(LARGEST, sizes[-1] * (2 if sizes[-1] < 1000 else 10)))
        return sizes


def strides(last: int, each: int) -> list[int]:
    """Every size up to `each`, since an error need not fall steadily; then strides to the last."""
    sizes = [*range(1, min(last, each) + 1)]
    while sizes[-1] < last:
        sizes.append(min(last, sizes[-1] * 3 // 2))
    return sizes


def first_size(error_at: Callable[[int], float], sizes: list[int], target: float) -> int | None:
    """The first of the sizes that meets the target, or a smaller one since the size before it."""

    def meets(L: int) -> bool:
        return error_at(L) <= target * (1 + ROUNDING)

    for before, L in pairwise([0, *sizes]):
        if meets(L):
            return before + 1 + bisect_left(range(before + 1, L), True, key=meets)
    return None
