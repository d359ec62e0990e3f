"""Error against L: measured up to the votes in hand, forecast, and solved for a target error."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, cached_property, partial
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np

from fusionerr.analysis.comparison.candidates import fusing_rules
from fusionerr.analysis.comparison.members import MOST_CHOSEN
from fusionerr.analysis.comparison.table import BOUNDS, Comparison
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
        #: Gives the fit behind the forecast and the model.
        self.difficulty = cache(partial(Difficulty, tally))
        #: Calls a function with some arguments, and keeps what it returns.
        self._once: Callable[..., Any] = cache(call)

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
        change = self._once(self._once(Forecaster, self.tally, self.difficulty()).change, L)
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


def by_vote(curves: Curves, target: float) -> dict[str, Any]:
    """The members that the target takes, and the vote there; or, if none do, in the limit."""
    members = first_size(curves.at, curves.sizes, target)
    found = {"error": target, "members": members}
    found |= _size_range(curves.at, curves.sizes, target, curves.ensemble.N)
    if members is None and curves.obstacle:
        return found | {"method": None, "vote": None}
    L = members or LARGEST
    method = "forecast" if curves.tally.usual < L else "measured"
    return found | {"method": method, "vote": curves.at(L)._asdict()}


def by_other_rules(
    curves: Curves, comparison: Comparison, summary: dict[str, Any], target: float
) -> dict[str, Any]:
    """The votes on an item with which each rule reaches it, and the best of those rules.

    The best takes the fewest votes. A rule that only luck may have brought there comes last.
    """
    tally, N, rows = curves.tally, summary["items"], {row["rule"]: row for row in summary["rules"]}

    @cache
    def chosen(size: int) -> Interval:
        """At the size that the report chose, the error is that in its table."""
        losses = comparison.choices["few_members"]
        return (losses if size == len(losses.members) else comparison.few_members(size)).interval

    # The rules whose error is known at fewer votes too, with the sizes to look at first.
    sized: dict[str, Any] = {
        name: (partial(curves.measured, rule=name), strides(tally.usual, 4))
        for name in curves.fusing_rules
    }
    if "few_members" in rows:
        sizes = [*range(1, min(tally.usual - 1, MOST_CHOSEN) + 1)]
        sized["few_members"] = lambda size: Interval.around(chosen(size).error, 0), sizes

    # Each rule's fewest votes that may reach the target, and its error there.
    ways: dict[str, tuple[float, Interval]] = {}
    for name, (curve, sizes) in sized.items():
        if L := first_size(curve, sizes, target):
            there = chosen(L) if name == "few_members" else Interval.of_share(curve(L).error, N)
            ways[name] = L, there
    for name, row in rows.items():
        if name not in ("single", "vote", *BOUNDS, *sized):
            asked = comparison.choices[name].members if name == "without_weak" else slice(None)
            votes = 1 if name == "best_member" else tally.member_votes[asked].sum().item() / N
            ways[name] = votes, Interval(row["error"], row["low"], row["high"])
    doubtful = {name for name, row in rows.items() if not row["better"]} - {*summary["errors"]}
    for row in summary["stopping"] or ():
        ways[row["rule"]] = row["size"], Interval.of_share(row["error"], N)
        doubtful |= set() if row["safe"] else {row["rule"]}

    reached = [
        {"rule": name, "members": votes if votes % 1 else int(votes), **there._asdict()}
        for name, (votes, there) in ways.items()
        if there.error <= target * (1 + ROUNDING)
    ]
    reached.sort(key=lambda way: (way["rule"] in doubtful, way["members"], way["error"]))
    if best := next(iter(reached), None):
        curve, sizes = sized.get(best["rule"], (None, []))
        best |= _size_range(curve, sizes, target, N)
    return {"rules": {way["rule"]: way["members"] for way in reached}, "best": best}


def _size_range(
    curve: Callable[[int], Interval], sizes: list[int], target: float, items: int
) -> dict[str, Any]:
    """The sizes at which the error's interval first touches the target, and first clears it.

    The interval joins the curve's own to that of a share of so many items.
    """
    share = Interval.of_share(target, items)

    def ends(L: int) -> tuple[float, float]:
        error, low, high = curve(L)
        below = math.hypot(error - low, share.high - target)
        return error - below, error + math.hypot(high - error, target - share.low)

    return {
        "members_low": first_size(lambda L: ends(L)[:1], sizes, target),
        "members_high": first_size(lambda L: ends(L)[1:], sizes, target),
    }
