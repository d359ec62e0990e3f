"""Error against L: measured up to the votes in hand, forecast, and solved for L."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fusionerr.analysis.comparison.candidates import fusing_rules
from fusionerr.analysis.curves import subsets
from fusionerr.analysis.curves.forecast import Forecaster
from fusionerr.analysis.curves.stopping import sampled_vote
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.fits.difficulty import Difficulty
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.tally import Tally
from fusionerr.exceptions import Unreachable

#: The largest L that is forecast. The forecast has levelled off long before.
LARGEST = 10**6
#: A measured error meets a target that it misses by rounding alone.
ROUNDING = 1e-12


class Curves:
    """`measured(L, rule)` is the mean over sub-ensembles, and `forecast(L)` goes beyond it."""

    def __init__(self, tally: Tally) -> None:
        self.tally, self.ensemble, patterns = tally, tally.ensemble, tally.patterns
        self.fusing_rules = fusing_rules(tally.ensemble)
        self._vote_is_majority = (patterns.right + patterns.top == patterns.votes).all()
        self._vote_is_majority &= not tally.has_split_truths
        self._known: dict[Any, Any] = {}

    def _once(self, find: Callable[..., Any], *arguments: Any) -> Any:
        """What `find` returns, which is kept."""
        if (key := (find.__name__, *arguments)) not in self._known:
            self._known[key] = find(*arguments)
        return self._known[key]

    def measured(self, L: int, rule: str = "vote") -> Interval:
        """The mean error of all sub-ensembles of L votes."""
        L, rule = (1, "vote") if rule == "single" else (min(L, self.tally.most), rule)
        found = self._once(self._measure, L, rule)
        return found if isinstance(found, Interval) else Interval.around(found, 0)

    def _measure(self, L: int, rule: str) -> Interval | float:
        tally, ensemble, ties, once = self.tally, self.ensemble, self.tally.ties, self._once
        # On one vote, every score rule is the best score.
        if rule == "best_score" or (rule == "score_vote" and L == 1):
            return subsets.best_of_n(once(subsets.losses_by_rank, ensemble, ties), L) / ensemble.N
        if rule in self.fusing_rules:
            groups = subsets.scored_groups if rule == "score_vote" else subsets.soft_groups
            return subsets.over_subsets(once(groups, ensemble), L, self.fusing_rules[rule], ties)
        if tally.most == L:
            return tally.error(rule)
        if rule != "vote" or L == 1 or self._vote_is_majority:
            return subsets.hypergeometric(tally.patterns, L, rule, ties)
        return once(subsets.plurality_curve, tally)[L] if self.is_exact else sampled_vote(tally, L)

    @property
    def is_exact(self) -> bool:
        """Whether the vote's error is counted at every size, and never sampled."""
        return self._vote_is_majority or self._once(subsets.plurality_curve, self.tally) is not None

    @cached_property
    def difficulty(self) -> Difficulty:
        """The fit behind the forecast and the model."""
        return Difficulty(self.tally)

    @property
    def obstacle(self) -> str | None:
        """Why there can be no forecast, if there cannot."""
        if self.ensemble.N < 2:
            return "one item cannot show how items differ"
        if not self.tally.rivals:
            return "there is only one class"
        return "one vote on an item cannot show how members agree" if self.tally.most < 2 else None

    def forecast(self, L: int) -> Interval:
        """The vote's error with L votes on every item: measured where an item has that many."""
        if self.tally.sizes[0] >= L:
            return self.measured(L)
        if self.obstacle:
            raise DoesNotApply(f"there is no forecast: {self.obstacle}")
        change = self._once(self._once(Forecaster, self.tally, self.difficulty).change, L)
        return Interval(*np.add(self.measured(L), change).clip(0, 1).tolist())

    def at(self, L: int) -> Interval:
        """The vote's error as the report shows it: a forecast past the usual number of votes."""
        return self.forecast(L) if self.tally.usual < L else self.measured(L)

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
        sizes = strides(self.tally.usual, 200 if self.is_exact else 6)
        while sizes[-1] < LARGEST and not self.obstacle:
            sizes.append(min(LARGEST, sizes[-1] * (2 if sizes[-1] < 1000 else 10)))
        return sizes


def strides(last: int, each: int) -> list[int]:
    """Every size up to `each`, since an error need not fall steadily; then strides to the last."""
    sizes = [*range(1, min(last, each) + 1)]
    while sizes[-1] < last:
        sizes.append(min(last, sizes[-1] * 3 // 2))
    return sizes


def first_size(curve: Callable[[int], Any], sizes: list[int], target: float) -> int | None:
    """The first of the sizes that meets the target, or a smaller one since the size before it.

    The curve gives a tuple that starts with the error.
    """

    def meets(L: int) -> bool:
        return L > 0 and curve(L)[0] <= target * (1 + ROUNDING)

    for before, L in pairwise([0, *sizes]):
        if meets(L):
            # An even size may do worse than the odd one before it, so they are tried in pairs.
            return bisect_left(range(L), True, before + 1, key=lambda n: meets(n) or meets(n - 1))
    return None
