"""What it takes to reach an error, by the vote and by every other rule that was tried."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from fusionerr.analysis.findings import Findings
from fusionerr.analysis.growth import LARGEST, ROUNDING, first_size, strides
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.phrases import Record
from fusionerr.analysis.selection import MOST_CHOSEN
from fusionerr.analysis.standings import BOUNDS


class _Curve(NamedTuple):
    """A rule's error at any size, and the sizes to look at first."""

    at: Callable[[int], Interval]
    sizes: list[int]

    def size(self, target: float) -> int | None:
        return first_size(lambda L: self.at(L).error, self.sizes, target)

    def range(self, target: float, items: int) -> Record:
        """The sizes at which the error's interval first touches the target, and first clears it.

        The interval joins the curve's own to that of a share of so many items.
        """
        share = Interval.of_share(target, items)

        def end(L: int, sign: int) -> float:
            error, low, high = self.at(L)
            if sign < 0:
                return error - math.hypot(error - low, share.high - target)
            return error + math.hypot(high - error, target - share.low)

        low, high = (first_size(partial(end, sign=sign), self.sizes, target) for sign in (-1, 1))
        return {"members_low": low, "members_high": high}


def by_vote(found: Findings, error: float) -> Record:
    """The members that the target takes, and the vote there; or, if none do, in the limit."""
    growth = found.growth
    curve = _Curve(growth.at, growth.sizes)
    members = curve.size(error)
    answer = {"error": error, "members": members, **curve.range(error, found.ensemble.N)}
    if members is None and growth.obstacle:
        return answer | {"method": None, "vote": None}
    L = members or LARGEST
    method = "forecast" if growth.is_forecast(L) else "measured"
    return answer | {"method": method, "vote": growth.at(L)._asdict()}


def by_other_rules(found: Findings, record: Record, target: float) -> Record:
    """The votes on an item with which each rule reaches it, and the best of those rules.

    That takes the fewest votes. A rule that only luck may have brought there comes last.
    """
    curves = _curves(found, record)
    ways = [
        way
        for way in _ways(found, record, curves, target)
        if way["error"] <= target * (1 + ROUNDING)
    ]
    doubtful = {row["rule"] for row in record["rules"] if not row["better"]} - {*found.errors}
    doubtful |= {row["rule"] for row in record["stopping"] or () if not row["safe"]}
    ways.sort(key=lambda way: (way["rule"] in doubtful, way["members"], way["error"]))
    best = next(iter(ways), None)
    if best:
        best = best | Interval.of_share(best["error"], found.ensemble.N)._asdict()
        best |= {"members_low": None, "members_high": None}
        if best["rule"] in curves:
            best |= curves[best["rule"]].range(target, found.ensemble.N)
    return {"rules": {way["rule"]: way["members"] for way in ways}, "best": best}


def _curves(found: Findings, record: Record) -> dict[str, _Curve]:
    """The rules whose error is known at fewer votes too."""
    subsets, in_hand = found.subsets, found.growth.usual
    curves = {
        name: _Curve(partial(subsets.error, rule=rule), strides(in_hand, 4))
        for name, rule in subsets.rules.items()
    }

    @cache
    def chosen(size: int) -> Interval:
        """At the size that the report chose, the error is the one in its table."""
        few = found.selector.few
        choice = few if size == len(few.members) else found.selector.of_size(size)
        return Interval.exact(choice.tried.error)

    if any(row["rule"] == "few_members" for row in record["rules"]):
        curves["few_members"] = _Curve(chosen, [*range(1, min(in_hand - 1, MOST_CHOSEN) + 1)])
    return curves


def _ways(
    found: Findings, record: Record, curves: dict[str, _Curve], target: float
) -> Iterator[Record]:
    """Each rule at the fewest votes that may reach the target."""
    for name, curve in curves.items():
        if size := curve.size(target):
            yield {"rule": name, "members": size, "error": curve.at(size).error}
    for row in record["rules"]:
        name, size = row["rule"], found.growth.usual
        if name == "best_member":
            size = 1
        elif name in ("single", "vote", *BOUNDS, *curves):
            continue
        elif name == "without_weak":
            size = found.tally.member_votes[found.choices[name].members].sum() / found.ensemble.N
        yield {
            "rule": name,
            "members": float(size) if size % 1 else int(size),
            "error": row["error"],
        }
    for row in record["stopping"] or ():
        yield {"rule": row["rule"], "members": row["size"], "error": row["error"]}
