"""Where to look first: the items lost with most confidence, and the members one by one."""

import heapq
from typing import Any

import numpy as np

from fusionerr.analysis.ensemble import UNKNOWN, Ensemble
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.paired import DIFFERENCE, Tried
from fusionerr.analysis.selection import Selector
from fusionerr.analysis.tally import Tally
from fusionerr.rules.coding import ABSTAIN

#: The weak members that are looked into.
_SUSPECTS = 10


def lost_items(tally: Tally, count: int) -> list[dict[str, Any]]:
    """The items on which a wrong label is furthest ahead of the truth.

    The lead is divided by one more than the number of votes, which puts 11 of 12 before 2 of 2.
    Equals go by their pattern of votes, then by truth, then by id.
    """
    ensemble, patterns = tally.ensemble, tally.patterns
    lead = ((patterns.top - patterns.right) / (patterns.votes + 1))[tally.place]
    rows = np.flatnonzero(lead > 0)
    if len(rows) > count:
        rows = rows[lead[rows] >= np.partition(lead[rows], -count)[-count]]
    keys = (-lead[rows], tally.place[rows], ensemble.truth[rows], ensemble.items[rows], rows)
    first = heapq.nsmallest(count, zip(*(key.tolist() for key in keys), strict=True))
    return [_describe(ensemble, row, item) for *_, item, row in first]


def _describe(ensemble: Ensemble, row: int, item: Any) -> dict[str, Any]:
    """Under a grader, the truth is the commonest answer that passed, if any did."""
    places = slice(*ensemble.starts[row : row + 2])
    votes, right = ensemble.votes[places], ensemble.right[places]
    labels, counts = np.unique(votes[~right & (votes != ABSTAIN)], return_counts=True)
    passed = votes[right & (votes != ABSTAIN)]
    truth = np.bincount(passed).argmax() if len(passed) else ensemble.truth[row]
    return {
        "item": item,
        "truth": None if truth == UNKNOWN else ensemble.labels[truth],
        "winners": [ensemble.labels[label] for label in labels[counts == counts.max()]],
        "winner_votes": int(counts.max()),
        "truth_votes": int(right.sum()),
        "votes": len(votes),
    }


def ranked_members(tally: Tally) -> list[dict[str, Any]]:
    """Each member's accuracy, best first. Chance is a fair draw among the classes."""
    columns = (tally.ensemble.members, tally.member_right.tolist(), tally.member_votes.tolist())
    members = [
        {
            "member": name,
            "accuracy": right / votes,
            "votes": votes,
            "below_chance": tally.classes > 1 and right * tally.classes < votes,
        }
        for name, right, votes in zip(*columns, strict=True)
    ]
    return sorted(members, key=lambda row: (-row["accuracy"], row["votes"], row["member"]))


def harmful_members(selector: Selector, vote: np.ndarray) -> list[dict[str, Any]]:
    """Members that are clearly worse than their peers and raise the error, the most first.

    `difference` is the vote's error without that one member, less its error with all.
    """
    tally, rows = selector.tally, []
    for member in selector.weak()[:_SUSPECTS].tolist():
        votes = int(tally.member_votes[member])
        accuracy = Interval.of_share(tally.accuracies[member].item(), votes)
        difference = Tried(selector.losses_without(member, selector.ties)).against(vote)
        rows.append(
            {"member": tally.ensemble.members[member], "votes": votes}
            | dict(zip(("accuracy", "low", "high"), accuracy, strict=True))
            | dict(zip(DIFFERENCE, difference, strict=True))
        )
    harmful = (row for row in rows if row["difference"] < 0)
    return sorted(harmful, key=lambda row: round(row["difference"], 12))
