"""Each item's distinct answers, what they are worth, and the loss of choosing among them.

An answer's worth is the share of its votes that are right. That is 1 or 0 where there is a truth. A
grader may pass several answers on one item, or only some of the votes for one.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN
from fusionerr.special.core.splitmix import scramble


def plurality_loss(
    first: np.ndarray, worth: np.ndarray, ties: Ties, *, axis: int = 1, starts: Any = None
) -> np.ndarray:
    """Each item's expected error, where `first` counts the answers that share first place.

    An item's answers lie along `axis`, or in a flat array from its entry in `starts`. An item on
    which no answer is first is lost.
    """

    def over_answers(ufunc: np.ufunc, values: np.ndarray) -> np.ndarray:
        return ufunc.reduce(values, axis) if starts is None else ufunc.reduceat(values, starts)

    if ties == "split":
        return 1 - over_answers(np.add, first * worth) / over_answers(np.add, first).clip(1)
    best = over_answers(np.maximum, (first > 0) * worth)
    if ties == "correct":
        return 1.0 - best
    return 1.0 - np.minimum(best, over_answers(np.minimum, np.where(first, worth, 1)))


class Decisions(NamedTuple):
    """What a rule answers. Item i has the options from `starts[i]`, of which some come `first`.

    Each option has a `label` and a `worth`. A tie is drawn evenly among the options that are first,
    and a label may stand among them several times. If none is first, the item gets no answer.
    """

    starts: np.ndarray
    label: np.ndarray
    first: np.ndarray
    worth: np.ndarray

    @classmethod
    def among_votes(cls, items: Ensemble, first: np.ndarray) -> Self:
        """From a mask of the votes that are followed."""
        return cls(items.starts[:-1], items.votes, first, items.right)

    @classmethod
    def among_classes(cls, items: Ensemble, first: np.ndarray) -> Self:
        """From a mask (items, classes)."""
        N, classes = first.shape
        label = np.tile(np.arange(classes, dtype=np.int32), N)
        right = label == np.repeat(items.truth, classes)
        return cls(np.arange(N) * classes, label, first.ravel(), right)

    def losses(self, ties: Ties) -> np.ndarray:
        """Each item's expected error."""
        return plurality_loss(self.first, self.worth, ties, starts=self.starts)


class Answers:
    """The answers of all items, in turn, each with its `item`, `label`, `count` and `worth`.

    Item i has those from `starts[i]`. The first of them counts its blanks, even if it has none.
    `of_vote` is each vote's answer.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        base = self._base = len(ensemble.labels) + 1
        blanks = np.arange(ensemble.N) * base
        keys = np.repeat(blanks - ABSTAIN, ensemble.sizes)
        keys += ensemble.votes
        if base * ensemble.N <= 2 * len(keys):
            # With few labels, counting every possible key is much faster than sorting.
            occurs = np.bincount(keys, minlength=base * ensemble.N) > 0
            occurs[blanks] = True
            self._keys, places = np.flatnonzero(occurs), np.empty(len(occurs), np.intp)
            places[self._keys] = np.arange(len(self._keys))
            self.starts, self.of_vote = places[blanks], places.take(keys)
        else:
            self._keys, places = np.unique(np.append(blanks, keys), return_inverse=True)
            self.starts, self.of_vote = np.split(places, [ensemble.N])
        self.item = self._keys // base
        self.label = self._keys - self.item * base + ABSTAIN
        self.count = np.bincount(self.of_vote, minlength=len(self._keys))
        self.worth = np.zeros(len(self._keys))
        if ensemble.is_judged:
            self.worth = self.totals(ensemble.right) / self.count.clip(1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each answer but the blank, the sum of a value that each vote has."""
        totals = np.bincount(self.of_vote, values, len(self._keys))
        totals[self.starts] = 0
        return totals

    def most(self, values: np.ndarray) -> np.ndarray:
        """For each item, the greatest of a value that each answer has, or 0 if that is more."""
        most = np.zeros(len(self.starts), values.dtype)
        np.maximum.at(most, self.item, values)
        return most

    def find(self, item: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The place of each item's answer with that label, and whether it has such an answer."""
        keys = item * self._base + label - ABSTAIN
        place = np.searchsorted(self._keys, keys, "right") - 1
        return place, self._keys[place] == keys

    def decide(self, first: np.ndarray) -> Decisions:
        """From a mask of the answers that come first."""
        return Decisions(self.starts, self.label, first, self.worth)

    def plurality(self, taken: np.ndarray | None = None) -> Decisions:
        """The vote of all, or of the votes that a mask marks as `taken`."""
        size = len(self.count)
        count = self.count if taken is None else np.bincount(self.of_vote[taken], minlength=size)
        return self.decide(self._behind(count) == 0)

    def worth_after_a_vote(self, count: np.ndarray) -> np.ndarray:
        """What its item's vote would be worth, ties split, had each answer one vote more."""
        behind = self._behind(count)
        first = behind == 0
        won, level = np.add.reduceat([first * self.worth, first], self.starts, axis=1)[:, self.item]
        tied, unmoved = (won + self.worth) / (level + 1), won / np.maximum(level, 1)
        return np.select([first, behind == 1], [self.worth, tied], unmoved)

    def _behind(self, count: np.ndarray) -> np.ndarray:
        """The votes that each answer lacks to be in the lead."""
        count = count.copy()
        # Blanks never lead, and nor does an answer without a vote.
        count[self.starts] = -1
        return self.most(count).clip(1)[self.item] - count


class Urns:
    """Items as urns to draw votes from. Items with the same counts and worths share one.

    The urns are sorted by a hash of their contents, so the order of rows, members and labels does
    not matter. `weight` has the number of items in each, where an item counts `copies` times.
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
