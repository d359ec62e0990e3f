"""Error against L: measured up to the votes in hand, forecast beyond, and solved for L."""

from collections.abc import Callable
from functools import cached_property

from fusionerr._errors import Unreachable
from fusionerr._ties import Ties
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.forecast import Forecaster
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.subensembles import SubEnsembles
from fusionerr.analysis.tally import Tally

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
        self.measured = self._subensembles.error
        self._forecasts: dict[int, Interval] = {}

    @property
    def is_exact(self) -> bool:
        """Whether `measured` does without sampling."""
        return self._subensembles.is_exact

    @property
    def obstacle(self) -> str | None:
        """Why there can be no forecast, if there cannot."""
        if self.tally.ensemble.N < 2:
            return "one item cannot show how items differ"
        if self.tally.classes < 2:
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
        best, last = 1.0, 0
        for L in self._sizes():
            found = self.at(L).error
            if found <= error * (1 + ROUNDING):
                return _bisect(lambda L: self.at(L).error <= error * (1 + ROUNDING), last, L)
            best, last = min(best, found), L
        if self.obstacle:
            raise DoesNotApply(
                f"the votes in hand do not reach an error of {error:g}, "
                f"and there is no forecast: {self.obstacle}"
            )
        raise Unreachable(
            f"no number of members is forecast to reach an error of {error:g}; "
            f"the lowest is about {best:.3g}",
            best,
        )

    def _sizes(self) -> list[int]:
        """Every size while that is cheap, since the error need not fall steadily; then strides."""
        sizes = [*range(1, min(self.usual, 200 if self.is_exact else 6) + 1)]
        while sizes[-1] < self.usual:
            sizes.append(min(self.usual, sizes[-1] * 3 // 2))
        while sizes[-1] < LARGEST and not self.obstacle:
            sizes.append(min(LARGEST, sizes[-1] * (2 if sizes[-1] < 1000 else 10)))
        return sizes


def _bisect(meets: Callable[[int], bool], fails: int, passes: int) -> int:
    while passes - fails > 1:
        middle = (fails + passes) // 2
        fails, passes = (fails, middle) if meets(middle) else (middle, passes)
    return passes
