"""Where to look first: the items lost with most confidence, and the members one by one."""

import heapq
from typing import Any

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.tally import Tally
from fusionerr.rules.coding import ABSTAIN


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
    votes = ensemble.votes[ensemble.starts[row] : ensemble.starts[row + 1]]
    labels, counts = np.unique(votes[votes != ABSTAIN], return_counts=True)
    return {
        "item": item,
        "truth": ensemble.labels[ensemble.truth[row]],
        "winners": [ensemble.labels[label] for label in labels[counts == counts.max()]],
        "winner_votes": int(counts.max()),
        "truth_votes": int(counts[labels == ensemble.truth[row]].sum()),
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
