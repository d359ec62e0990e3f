"""Each item's distinct answers, what they are worth, and the loss of choosing among them.

An answer's worth is the share of its votes that are right. That is 1 or 0 where there is a truth. A
grader may pass several answers on one item, or only some of the votes for one.
"""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.winners import winners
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

    @classmethod
    def by_scores(cls, items: Ensemble, scores: np.ndarray) -> Self:
        """From sums of logarithms (items, classes), which tie if they differ by rounding alone."""
        return cls.among_classes(items, winners(scores, terms=10**6, scale=1))

    def losses(self, ties: Ties) -> np.ndarray:
        """Each item's expected error."""
        return plurality_loss(self.first, self.worth, ties, starts=self.starts)


class Answers:
    """The answers of all items, in turn, each with its `item`, `label` and `count` of votes.

    Item i has those from `starts[i]`. The first of them counts its blanks, even if it has none.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, base = ensemble, len(ensemble.labels) + 1
        # A key is one number for an item and a label.
        blanks, self._size = np.arange(ensemble.N) * base, ensemble.N * base
        keys = self._vote_keys = np.repeat(blanks - ABSTAIN, ensemble.sizes)
        keys += ensemble.votes
        # With few labels, a table of every possible key is much faster than sorting and searching.
        self._are_few = self._size <= 2 * len(keys)
        if self._are_few:
            counts = np.bincount(keys, minlength=self._size)
            counts[blanks] += 1
            self._keys = np.flatnonzero(counts > 0)
            self.count = counts[self._keys]
        else:
            self._keys, self.count = np.unique(np.append(blanks, keys), return_counts=True)
        self.item = self._keys // base
        self.label = self._keys - self.item * base + ABSTAIN
        self.starts = np.flatnonzero(self.label == ABSTAIN)
        self.count[self.starts] -= 1

    @cached_property
    def of_vote(self) -> np.ndarray:
        """Each vote's answer."""
        if not self._are_few:
            return self._keys.searchsorted(self._vote_keys)
        places = np.empty(self._size, np.intp)
        places[self._keys] = np.arange(len(self._keys))
        return places.take(self._vote_keys)

    @cached_property
    def right(self) -> np.ndarray:
        """The number of each answer's votes that are right."""
        if self.ensemble.verdicts is not None:
            return self.totals(self.ensemble.verdicts).astype(np.int64)
        return self.count * (self.label == self.ensemble.truth[self.item])

    @cached_property
    def worth(self) -> np.ndarray:
        return self.right / self.count.clip(1)

    @property
    def hashes(self) -> np.ndarray:
        """A hash of each answer's votes, right votes and being blank, but not of its label."""
        return scramble((self.right << 32) + 2 * self.count + (self.label == ABSTAIN))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each answer but the blank, the sum of a value that each vote has."""
        if self._are_few:
            totals = np.bincount(self._vote_keys, values, self._size)[self._keys]
        else:
            totals = np.bincount(self.of_vote, values, len(self._keys))
        totals[self.starts] = 0
        return totals

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each item, the sum of a value that each answer has, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def most(self, values: np.ndarray) -> np.ndarray:
        """For each item, the greatest of a value that each answer has, or 0 if that is more."""
        most = np.zeros(len(self.starts), values.dtype)
        np.maximum.at(most, self.item, values)
        return most

    def find(self, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given a label for each item, the place of that answer, and whether there is one."""
        place, found = self.starts.copy(), np.flatnonzero(self.label == label[self.item])
        place[self.item[found]] = found
        return place, place > self.starts

    def decide(self, first: np.ndarray) -> Decisions:
        """From a mask of the answers that come first."""
        return Decisions(self.starts, self.label, first, self.worth)

    def plurality(self, taken: np.ndarray | None = None) -> Decisions:
        """The vote of all, or of the votes that a mask marks as `taken`."""
        return self.decide(self._behind(self.count if taken is None else self.totals(taken)) == 0)

    def worth_after_a_vote(self, count: np.ndarray) -> np.ndarray:
        """What its item's vote would be worth, ties split, had each answer one vote more."""
        behind = self._behind(count)
        won, level = self._worth_and_number(behind == 0)
        tied, unmoved = (won + self.worth) / (level + 1), won / np.maximum(level, 1)
        return np.select([behind == 0, behind == 1], [self.worth, tied], unmoved)

    def loss_without_a_vote(self, ties: Ties) -> np.ndarray:
        """The loss of its item's vote, had each answer one vote less."""
        behind = self._behind(self.count)
        first, second = (self._worth_and_number(behind == lack) for lack in (0, 1))
        # The answer drops out of a tie, or else it falls level with those that came second.
        others = first - [self.worth, np.ones(len(behind))]
        without = np.where(others[1], others, (first + second) * (self.count > 1))
        won, level = np.where(behind == 0, without, first)
        return plurality_loss(np.array([won, level - won]), np.array([[1], [0]]), ties, axis=0)

    def _worth_and_number(self, marked: np.ndarray) -> np.ndarray:
        """For each answer, the total worth and the number of its item's `marked` answers."""
        return self.sums(np.array([marked * self.worth, marked]))[:, self.item]

    def _behind(self, count: np.ndarray) -> np.ndarray:
        """The votes that each answer lacks to be in the lead."""
        count = count.copy()
        # Blanks never lead, and nor does an answer without a vote.
        count[self.starts] = -1
        return self.most(count).clip(1)[self.item] - count
