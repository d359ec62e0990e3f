"""The vote against the average member and the best one."""

from typing import Any

import numpy as np

from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.folds import FOLDS, Folds
from fusionerr.analysis.paired import Tried
from fusionerr.analysis.tally import Tally, column_sums

#: Small sets are dealt up to ten times, within this many votes in all.
REPEATED_VOTES = 1_000_000


def average_member(tally: Tally) -> Tried:
    """All votes pooled. That is a ratio of two totals, and an item has its part to first order."""
    patterns = tally.patterns
    excess = patterns.votes - patterns.right - tally.error * patterns.votes
    return Tried((tally.error + excess / patterns.mean(patterns.votes))[tally.place])


def check_rankable(tally: Tally) -> None:
    """Say why there is no best member to find, if there is none."""
    if not tally.ensemble.named:
        raise DoesNotApply("repeated samples are all alike")
    tally.check_pairs()
    if tally.ensemble.N < FOLDS:
        raise DoesNotApply(f"it takes {FOLDS} items to choose on some and score on others")


def best_member(tally: Tally, folds: Folds) -> Tried:
    """The best member, chosen on other items."""
    # Each fold helps choose the member for the others, which adds variance where many members
    # are close to the best. The factor comes from simulating equal members, the worst case.
    smoothed = (tally.member_right + 1) / (tally.member_votes + 2)
    noise = np.sqrt(smoothed * (1 - smoothed) / tally.member_votes)
    contenders = np.count_nonzero(smoothed + 2 * noise >= (smoothed - 2 * noise).max())
    return Tried(_best_member_losses(tally, folds), min(1 + 0.6 * np.log(contenders), 3))


def comparison(member: Tried, vote: np.ndarray) -> dict[str, Any]:
    """The member's error, and what the vote gains on it, with a 95% interval over the items."""
    gain, low, high = member.against(vote)
    outcome = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return {"error": member.error, "gain": gain, "low": low, "high": high, "vote_is": outcome}


def _best_member_losses(tally: Tally, folds: Folds) -> np.ndarray:
    """On each item, the error of the member, among its voters, that did best on the other folds.

    Members that did equally well share the item.
    """
    shuffles = int(np.clip(REPEATED_VOTES // len(tally.ensemble.votes), 1, 10))
    score = _best_of_all if tally.ensemble.complete else _best_of_voters
    return np.mean([score(tally, folds.deal(FOLDS, turn)) for turn in range(shuffles)], axis=0)


def _best_of_all(tally: Tally, fold: np.ndarray) -> np.ndarray:
    right = tally.ensemble.right.reshape(len(fold), -1)
    losses = np.empty(len(fold))
    for held_out in range(FOLDS):
        rows = np.flatnonzero(fold == held_out)
        tested = right.take(rows, axis=0)
        elsewhere = tally.member_right - column_sums(tested)
        losses[rows] = (~tested[:, elsewhere == elsewhere.max()]).mean(axis=1)
    return losses


def _best_of_voters(tally: Tally, fold: np.ndarray) -> np.ndarray:
    ensemble, members = tally.ensemble, len(tally.member_votes)
    cell = np.repeat(fold * members, ensemble.sizes) + ensemble.casters
    right = np.tile(tally.member_right, FOLDS) - np.bincount(cell, ensemble.right, FOLDS * members)
    votes = np.tile(tally.member_votes, FOLDS) - np.bincount(cell, minlength=FOLDS * members)
    # Laplace's rule, so that one lucky vote does not make a member the best.
    score = ((right + 1) / (votes + 2))[cell]
    starts = ensemble.starts[:-1]
    best = score == np.repeat(np.maximum.reduceat(score, starts), ensemble.sizes)
    wrong = np.add.reduceat(best & ~ensemble.right, starts, dtype=np.int64)
    return wrong / np.add.reduceat(best, starts, dtype=np.int64)
