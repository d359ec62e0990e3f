"""Each item's distinct answers, with their votes and what they are worth.

An answer is worth the share of its votes that are right. That is 1 or 0 where there is a truth. A
grader may pass several answers on one item, or only some of the votes for one.
"""

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN
from fusionerr.special.core.splitmix import scramble


def leaders_loss(leaders: np.ndarray, worth: np.ndarray, ties: Ties, axis: int = 1) -> np.ndarray:
    """The error where a mask along `axis` marks the answers that share first place."""
    won = leaders * worth
    if ties == "split":
        return 1 - won.sum(axis) / np.maximum(leaders.sum(axis), 1)
    if ties == "correct":
        return 1.0 - won.max(axis)
    return 1.0 - np.where(leaders, worth, won.max(axis, keepdims=True)).min(axis)


class Answers:
    """The answers of all items, item after item, each with its `item`, `count` and `worth`.

    Item i has those from `starts[i]`, of which the first holds its blanks, be they none. `of_vote`
    is each vote's answer.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        base = len(ensemble.labels) + 1
        blanks = np.arange(ensemble.N) * base
        keys = np.concatenate([blanks, blanks[ensemble.owners] + ensemble.votes - ABSTAIN])
        keys, place = np.unique(keys, return_inverse=True)
        self.starts, self.of_vote = np.split(place, [ensemble.N])
        self.item = keys // base
        self.count = np.bincount(self.of_vote, minlength=len(keys))
        self.worth = np.bincount(self.of_vote, ensemble.right, len(keys)) / self.count.clip(1)
        self.worth[self.starts] = 0

    def losses(self, ties: Ties, taken: np.ndarray | None = None) -> np.ndarray:
        """Each item's error under the vote of all, or of the votes that a mask marks as `taken`."""
        size = len(self.count)
        count = self.count if taken is None else np.bincount(self.of_vote[taken], minlength=size)
        leaders = self._behind(count) == 0
        if ties == "split":
            won, level = self._first_place(leaders)
            return 1 - won / np.maximum(level, 1)
        best = np.maximum.reduceat(leaders * self.worth, self.starts)
        if ties == "error":
            best = np.minimum.reduceat(np.where(leaders, self.worth, best[self.item]), self.starts)
        return 1 - best

    def worth_after_a_vote(self, count: np.ndarray) -> np.ndarray:
        """What its item's vote would be worth, ties split, had each answer one vote more."""
        behind = self._behind(count)
        won, level = (each[self.item] for each in self._first_place(behind == 0))
        tied, unmoved = (won + self.worth) / (level + 1), won / np.maximum(level, 1)
        return np.select([behind == 0, behind == 1], [self.worth, tied], unmoved)

    def _behind(self, count: np.ndarray) -> np.ndarray:
        """The votes that each answer lacks to be in the lead."""
        count = count.copy()
        # Blanks never lead, and nor does an answer without a vote.
        count[self.starts] = -1
        return np.maximum.reduceat(count, self.starts).clip(1)[self.item] - count

    def _first_place(self, leaders: np.ndarray) -> np.ndarray:
        """For each item, the total worth of the answers that lead, and their number."""
        return np.add.reduceat([leaders * self.worth, leaders], self.starts, axis=1)


class Urns:
    """Items as urns to draw votes from. Items with the same counts and worths share one.

    The urns' order follows from their contents, so it is blind to that of rows, members and labels.
    `weight` has the items that each stands for. An item of `ensemble` may itself stand for so many
    `copies`.
    """

    def __init__(self, ensemble: Ensemble, copies: np.ndarray | None = None) -> None:
        answers = Answers(ensemble)
        is_blank = np.zeros(len(answers.count), bool)
        is_blank[answers.starts] = True
        words = scramble(scramble(2 * answers.count + is_blank) + answers.worth.view(np.uint64))
        keys = np.add.reduceat(words, answers.starts)
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        self.weight = np.bincount(place, copies).astype(float)
        self.votes = ensemble.sizes[first]
        self._widths = np.diff(answers.starts, append=len(words))[first]
        self._starts = np.cumsum(self._widths) - self._widths

        order = np.lexsort((words, ~is_blank, answers.item))
        cells = (self._starts[place] - answers.starts)[answers.item] + np.arange(len(order))
        self._cells = np.zeros((3, self._widths.sum()))
        self._cells[:2, cells] = answers.count[order], answers.worth[order]
        if ensemble.costs is not None:
            # Votes that a rule cannot tell apart are all as likely to be drawn.
            _, alike = np.unique(scramble(keys)[answers.item] + words, return_inverse=True)
            cheapest = np.argsort(ensemble.costs)
            totals = np.bincount(
                alike[answers.of_vote[cheapest]], ensemble.costs[cheapest], len(alike)
            )
            votes = np.bincount(alike, answers.count, len(alike))
            self._cells[2, cells] = (totals / votes.clip(1))[alike[order]]

    def __len__(self) -> int:
        return len(self.weight)

    def contents(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The counts, worths and mean costs in some urns. The first column is for the blanks."""
        columns = np.arange(max(self._widths[rows].max(), 2))
        cells = self._cells.take(self._starts[rows, None] + columns, axis=1, mode="clip")
        counts, worth, prices = cells * (columns < self._widths[rows, None])
        return counts.astype(np.int64), worth, prices

    @property
    def is_mixed(self) -> np.ndarray:
        """Whether an urn's votes are not all the same."""
        return np.maximum.reduceat(self._cells[0], self._starts) < self.votes

    def mean(self, values: np.ndarray) -> float:
        """The mean over items of a value that each urn has."""
        return float(self.weight @ values / self.weight.sum())
