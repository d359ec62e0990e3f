"""The vote against the average member and the best one, with 95% intervals over the items."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from fusionerr._ties import Ties
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.folds import Folds
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.members import FOLDS, best_member_costs
from fusionerr.analysis.tally import Tally


def vote_interval(tally: Tally, ties: Ties) -> Interval:
    patterns = tally.patterns
    return Interval.of_share(patterns.mean(patterns.cost("vote", ties)), tally.ensemble.N)


def against_average(tally: Tally, ties: Ties) -> dict[str, Any]:
    """The error of all votes pooled, and what the vote gains on it."""
    patterns = tally.patterns
    if patterns.votes.max() < 2:
        raise DoesNotApply("no item has two votes")
    # A ratio of two totals: this is each item's part in it, to first order.
    excess = patterns.votes - patterns.right - tally.error * patterns.votes
    costs = tally.error + excess / patterns.mean(patterns.votes)
    return _comparison(tally, tally.error, costs[tally.place], ties)


def check_rankable(tally: Tally) -> None:
    """Say why there is no best member to find, if there is none."""
    if not tally.ensemble.named:
        raise DoesNotApply("repeated samples are all alike")
    if tally.patterns.votes.max() < 2:
        raise DoesNotApply("no item has two votes")
    if tally.ensemble.N < FOLDS:
        raise DoesNotApply(f"it takes {FOLDS} items to choose on some and score on others")


def against_best(tally: Tally, folds: Folds, ties: Ties) -> dict[str, Any]:
    """The error of the best member, chosen on other items, and what the vote gains on it."""
    costs = best_member_costs(tally, folds)
    # Each fold helps choose the member for the others, which adds variance where many members
    # are close to the best. The factor comes from simulating equal members, the worst case.
    smoothed = (tally.member_right + 1) / (tally.member_votes + 2)
    noise = np.sqrt(smoothed * (1 - smoothed) / tally.member_votes)
    contenders = np.count_nonzero(smoothed + 2 * noise >= (smoothed - 2 * noise).max())
    inflation = min(1 + 0.6 * np.log(contenders), 3)
    found = _comparison(tally, float(np.sort(costs).mean()), costs, ties, inflation)
    return found | {"per_item": not tally.ensemble.complete}


def _comparison(
    tally: Tally, error: float, costs: np.ndarray, ties: Ties, inflation: float = 1
) -> dict[str, Any]:
    N = tally.ensemble.N
    vote = tally.patterns.cost("vote", ties)
    gain = error - tally.patterns.mean(vote)
    # Half an item won and half an item lost (Agresti and Min) keep the interval open where the
    # two never differ.
    squares = np.sort((costs - vote[tally.place] - gain) ** 2).sum() + 1
    margin = float(stdtrit(max(N - 1, 1), 0.975) * np.sqrt(inflation * squares) / N)
    low, high = max(gain - margin, -1.0), min(gain + margin, 1.0)
    outcome = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return {"error": error, "gain": gain, "low": low, "high": high, "vote_is": outcome}
