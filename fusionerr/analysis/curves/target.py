"""What it takes to reach a target error, by the vote and by every other rule that was tried."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from fusionerr.analysis.comparison.members import MOST_CHOSEN
from fusionerr.analysis.comparison.table import BOUNDS, Comparison
from fusionerr.analysis.comparison.validation import Losses
from fusionerr.analysis.curves.sizes import (
    LARGEST,
    ROUNDING,
    Curves,
    first_size,
    size_range,
    strides,
)
from fusionerr.analysis.interval import Interval

#: A rule's error at any size, and the sizes to look at first.
_Curve = tuple[Callable[[int], Interval], list[int]]


def by_vote(curves: Curves, error: float) -> dict[str, Any]:
    """The members that the target takes, and the vote there; or, if none do, in the limit."""
    members = first_size(curves.at, curves.sizes, error)
    answer = {"error": error, "members": members}
    answer |= size_range(curves.at, curves.sizes, error, curves.tally.ensemble.N)
    if members is None and curves.obstacle:
        return answer | {"method": None, "vote": None}
    L = members or LARGEST
    method = "forecast" if curves.is_forecast(L) else "measured"
    return answer | {"method": method, "vote": curves.at(L)._asdict()}


def by_other_rules(
    curves: Curves, comparison: Comparison, summary: dict[str, Any], target: float
) -> dict[str, Any]:
    """The votes on an item with which each rule reaches it, and the best of those rules.

    The best takes the fewest votes. A rule that only luck may have brought there comes last.
    """
    sized = _rules_with_curves(curves, comparison, summary)
    ways = [
        way
        for way in _ways(comparison, summary, sized, target)
        if way["error"] <= target * (1 + ROUNDING)
    ]
    doubtful = {row["rule"] for row in summary["rules"] if not row["better"]} - {*summary["errors"]}
    doubtful |= {row["rule"] for row in summary["stopping"] or () if not row["safe"]}
    ways.sort(key=lambda way: (way["rule"] in doubtful, way["members"], way["error"]))
    best = next(iter(ways), None)
    if best:
        best = best | {"members_low": None, "members_high": None}
        if best["rule"] in sized:
            best |= size_range(*sized[best["rule"]], target, summary["items"])
    return {"rules": {way["rule"]: way["members"] for way in ways}, "best": best}


def _rules_with_curves(
    curves: Curves, comparison: Comparison, summary: dict[str, Any]
) -> dict[str, _Curve]:
    """The rules whose error is known at fewer votes too."""
    sized: dict[str, _Curve] = {
        name: (partial(curves.measured, rule=name), strides(curves.usual, 4))
        for name in curves.fusing_rules
    }

    @cache
    def chosen(size: int) -> Interval:
        return Interval.exact(_few_members(comparison, size).error)

    if any(row["rule"] == "few_members" for row in summary["rules"]):
        sized["few_members"] = chosen, [*range(1, min(curves.usual - 1, MOST_CHOSEN) + 1)]
    return sized


def _few_members(comparison: Comparison, size: int) -> Losses:
    """At the size that the report chose, the losses are those in its table."""
    in_table = size == len(comparison.kept["few_members"])
    return (comparison.choices["few_members"] if in_table else comparison.few_members(size)).losses


def _ways(
    comparison: Comparison, summary: dict[str, Any], sized: dict[str, _Curve], target: float
) -> Iterator[dict[str, Any]]:
    """Each rule at the fewest votes that may reach the target, with its error's 95% interval."""
    N = summary["items"]

    def way(rule: str, votes: float, error: Interval) -> dict[str, Any]:
        return {
            "rule": rule,
            "members": float(votes) if votes % 1 else int(votes),
            **error._asdict(),
        }

    for name, (curve, sizes) in sized.items():
        if size := first_size(curve, sizes, target):
            if name == "few_members":
                yield way(name, size, _few_members(comparison, size).interval)
            else:
                yield way(name, size, Interval.of_share(curve(size).error, N))
    for row in summary["rules"]:
        if (name := row["rule"]) not in ("single", "vote", *BOUNDS, *sized):
            asked = comparison.kept[name] if name == "without_weak" else slice(None)
            votes = 1 if name == "best_member" else comparison.tally.member_votes[asked].sum() / N
            yield way(name, votes, Interval(row["error"], row["low"], row["high"]))
    for row in summary["stopping"] or ():
        yield way(row["rule"], row["size"], Interval.of_share(row["error"], N))
