"""The rules that choose by a score on each vote, such as a reward model's."""

from typing import Any

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.display.style import BLUE, WINE, Look
from fusionerr.exceptions import BadValue
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN, as_array
from fusionerr.rules.outputs import LARGEST, Labels, Truth, as_reals, tally
from fusionerr.rules.winners import pick, slack


class ScoredLabels(Labels):
    """Votes with their `scores` (items, L). The score of a blank is never read."""

    def __init__(self, codes: np.ndarray, classes: int, scores: np.ndarray) -> None:
        super().__init__(codes, classes)
        self.scores = scores

    def tops(self) -> np.ndarray:
        """A mask (items, L) of the votes that share their item's highest score."""
        cast = self.codes != ABSTAIN
        scores = np.where(cast, self.scores, -np.inf)
        return cast & (scores == scores.max(axis=1, keepdims=True))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each class, the sum of a value that each vote has, (items, classes)."""
        return tally(self.codes, self.classes, values)


class ScoreRule(Rule):
    """A rule whose outputs are `ScoredLabels`. An answer that has no vote cannot win."""

    needs_scores = sparse = True
    may_refuse = False
    #: Whether it adds scores up, so that their rounding accumulates.
    adds = False


class BestScore(ScoreRule):
    """The answer with the top score: best-of-n. Of votes with equal scores, each is as likely."""

    name = "best_score"
    look = Look(BLUE, ".")
    usual = smooth = True

    def winners(self, outputs: Any) -> np.ndarray:
        return outputs.sums(outputs.tops()) > 0

    def decide(self, outputs: Any, uniforms: np.ndarray) -> np.ndarray:
        return outputs.codes[np.arange(len(uniforms)), pick(outputs.tops(), uniforms)]

    def loss(self, outputs: Any, truth: Truth, ties: Ties) -> np.ndarray:
        tops = outputs.tops()
        is_right = outputs.codes == np.reshape(truth, (-1, 1))
        right, top = (tops & is_right).sum(axis=1), tops.sum(axis=1)
        tied = (top - right) / np.maximum(top, 1) if ties == "split" else (right < top)
        return np.where(right == 0, 1.0, tied * (ties != "correct"))


class ScoreVote(ScoreRule):
    """The answer whose scores sum highest. Sums that differ by rounding alone tie."""

    name = "score_vote"
    look = Look(WINE, "_", "-.")
    adds = True

    def winners(self, outputs: Any) -> np.ndarray:
        voted, sums = outputs.totals > 0, outputs.sums(outputs.scores)
        rounding = slack(outputs.sums(abs(outputs.scores)) / 2, outputs.L)
        best = np.where(voted, sums - rounding, -np.inf).max(axis=1, keepdims=True)
        return voted & (sums + rounding >= best)


def as_scores(scores: Any, codes: np.ndarray) -> np.ndarray:
    """A finite float for each of the votes (N, L). A blank may go without."""
    array = as_reals("scores", as_array(scores, "scores"))
    if array.shape != codes.shape:
        raise BadValue(
            f"scores must have one number for each vote, the shape {codes.shape}, got {array.shape}"
        )
    if (unfit := ~(abs(array) <= LARGEST) & (codes != ABSTAIN)).any():
        item, member = np.argwhere(unfit)[0]
        raise BadValue(
            f"scores must be finite, and at most {LARGEST} in size, got {array[item, member]} "
            f"for item {item}, member {member}"
        )
    return array
