"""What it takes to reach a target error, by the vote and by every other rule that was tried."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from fusionerr.analysis.comparison.members import MOST_CHOSEN
from fusionerr.analysis.comparison.table import BOUNDS, Comparison
from fusionerr.analysis.curves.sizes import LARGEST, ROUNDING, Curves, first_size, strides
from fusionerr.analysis.interval import Interval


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
            ways[name] = (
                L,
                chosen(L) if name == "few_members" else Interval.of_share(curve(L)[0], N),
            )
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
