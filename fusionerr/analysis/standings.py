"""Every rule that was tried, in one table, best first."""

from typing import Any

import numpy as np

from fusionerr.analysis.interval import Interval, steady_mean
from fusionerr.analysis.paired import DIFFERENCE, Tried, clearly_better

#: These are for comparison, and cannot be run: they read the truth.
BOUNDS = ("majority", "oracle")


def standings(tried: dict[str, Tried], errors: dict[str, float]) -> list[dict[str, Any]]:
    """`errors` has some of the rules' errors to the last digit, as the report gives them elsewhere.

    `better` marks the rules that clearly beat the vote. Of equals, the one tried first leads.
    """
    vote = tried["vote"].losses
    rivals = {name: each for name, each in tried.items() if name not in ("vote", *BOUNDS)}
    better = clearly_better(rivals, vote)
    rows = []
    for name, each in tried.items():
        error = errors.get(name, each.error)
        items = _independent_votes(each, error) if name == "single" else len(vote)
        difference = (0.0,) * 3 if name == "vote" else each.against(vote)
        rows.append(
            {"rule": name, **Interval.of_share(error, items)._asdict()}
            | dict(zip(DIFFERENCE, difference, strict=True))
            | {"better": name in better}
        )
    return sorted(rows, key=lambda row: (round(row["error"], 12), row["rule"] != "vote"))


def _independent_votes(single: Tried, error: float) -> float:
    """The independent votes whose share of errors would vary as much as that of all pooled."""
    N = len(single.losses)
    # One item's worth keeps the interval open where all items are alike.
    variance = steady_mean((single.losses - error) ** 2) + 1 / N
    return float(N * np.maximum(error * (1 - error) / variance, 1))
