"""Counting an ensemble's votes, item by item, with no table over the classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fusionerr.analysis.answers import Answers, Urns
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.interval import steady_mean
from fusionerr.analysis.patterns import Patterns
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN, code_type

#: Votes handled at a time, which keeps the working arrays in the cache.
BLOCK = 2**18


@dataclass(frozen=True, eq=False)
class Tally:
    """An ensemble with its patterns, each item's `place` among them, and the members' totals.

    A pattern takes an item's right votes for one answer. Where a grader's verdicts say otherwise,
    the vote needs the `answers` themselves.
    """

    ensemble: Ensemble
    patterns: Patterns
    place: np.ndarray
    member_right: np.ndarray
    member_votes: np.ndarray
    label_votes: np.ndarray

    @property
    def classes(self) -> int:
        return len(self.ensemble.labels)

    @property
    def rivals(self) -> int:
        """The wrong labels that an item may be given."""
        return max(self.classes - 1, int(self.patterns.rivals.max()))

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.ensemble)

    @cached_property
    def has_split_truths(self) -> bool:
        """Whether some item's right votes are not exactly those of one answer."""
        if self.ensemble.verdicts is None:
            return False
        answers = self.answers
        right = self.patterns.right[self.place]
        whole = np.bincount(answers.item, answers.count * (answers.worth == 1), len(right))
        worthy = np.bincount(answers.item, answers.worth > 0, len(right))
        return bool((whole != right).any() or (worthy > 1).any())

    @cached_property
    def urns(self) -> Urns:
        """Unless votes have costs or split truths, one item of each pattern stands for all."""
        if self.has_split_truths or self.ensemble.costs is not None:
            return Urns(self.ensemble)
        examples = np.empty(len(self.patterns), np.intp)
        examples[self.place] = np.arange(self.ensemble.N)
        return Urns(self.ensemble.part(examples), self.patterns.items)

    def losses(self, rule: str, ties: Ties) -> np.ndarray:
        """Each item's expected error under "vote", "majority" or "oracle"."""
        if rule == "vote" and self.has_split_truths:
            return self.answers.losses(ties)
        return self.patterns.loss(rule, ties)[self.place]

    def error_of(self, rule: str, ties: Ties) -> float:
        """The mean of that."""
        if rule == "vote" and self.has_split_truths:
            return steady_mean(self.losses(rule, ties))
        return self.patterns.error(rule, ties)

    @property
    def accuracy(self) -> float:
        """The share of all votes that are right."""
        return float(self.member_right.sum() / self.member_votes.sum())

    @property
    def error(self) -> float:
        """The share that are not."""
        return float((self.member_votes - self.member_right).sum() / self.member_votes.sum())

    @property
    def accuracies(self) -> np.ndarray:
        """Each member's share of right votes."""
        return self.member_right / self.member_votes

    @property
    def usual_size(self) -> int:
        """The commonest number of votes on an item; the larger, if two are as common."""
        items = np.bincount(self.patterns.votes, self.patterns.items)
        return int(np.flatnonzero(items == items.max())[-1])

    def check_pairs(self) -> None:
        """Refuse to compare votes where no two are on the same item."""
        if self.patterns.votes.max() < 2:
            raise DoesNotApply("no item has two votes")


def count_votes(ensemble: Ensemble) -> Tally:
    """Go through the votes once."""
    members = len(ensemble.members)
    right, blank = np.empty((2, ensemble.N), np.int32)
    member_right, member_votes = np.zeros((2, members), np.int64)
    label_votes = np.zeros(len(ensemble.labels), np.int64)
    items, counts = [], []
    for rows, block in blocks(ensemble):
        right[rows] = np.add.reduceat(block.right, block.starts[:-1], dtype=np.int32)
        item, label, count = wrong_labels(block)
        blank[rows] = block.sizes - right[rows] - np.bincount(item, count, block.N)
        items.append((item + rows.start).astype(np.int32))
        counts.append(count.astype(np.int32))
        np.add.at(label_votes, label, count)
        if block.voters is None:
            member_right += column_sums(block.right.reshape(block.N, members))
            member_votes += block.N
        else:
            member_right += np.bincount(block.voters[block.right], minlength=members)
            member_votes += np.bincount(block.voters, minlength=members)
    if ensemble.verdicts is not None:
        np.add.at(label_votes, ensemble.votes[ensemble.right & (ensemble.votes != ABSTAIN)], 1)
    elif ensemble.has_truth:
        np.add.at(label_votes, ensemble.truth, right.astype(np.int64))
    patterns, place = Patterns.of(right, blank, np.concatenate(items), np.concatenate(counts))
    return Tally(ensemble, patterns, place, member_right, member_votes, label_votes)


def blocks(ensemble: Ensemble) -> Iterator[tuple[slice, Ensemble]]:
    """The ensemble in runs of items, each with its place in the whole."""
    starts = ensemble.starts
    edges = np.unique(np.searchsorted(starts, [*range(0, starts[-1], BLOCK), starts[-1]]))
    for rows in map(slice, edges[:-1].tolist(), edges[1:].tolist()):
        yield rows, ensemble.part(rows)


def column_sums(table: np.ndarray) -> np.ndarray:
    """The sums of a table of bools. NumPy is slow on short rows, so many are laid end to end."""
    whole = len(table) // 255 * 255
    folded = table[:whole].view(np.uint8).reshape(255, -1).sum(axis=0, dtype=np.uint8)
    rest = table[whole:].sum(axis=0)
    return folded.reshape(-1, table.shape[1]).sum(axis=0, dtype=np.int64) + rest


def whose(ensemble: Ensemble, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The item and the member of the votes at those places."""
    if ensemble.voters is None:
        item = votes // len(ensemble.members)
        return item, votes - item * len(ensemble.members)
    return ensemble.owners[votes], ensemble.voters[votes]


def wrong_labels(ensemble: Ensemble) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The item, label and count of each wrong label that an item was given."""
    wrong = np.flatnonzero(~ensemble.right & (ensemble.votes != ABSTAIN))
    classes = len(ensemble.labels)
    keys = whose(ensemble, wrong)[0] * classes + ensemble.votes[wrong]
    # Narrow integers sort faster. The type must hold `classes` too, where there is one item.
    keys = keys.astype(code_type(ensemble.N * classes + 1))
    keys, count = np.unique(keys, return_counts=True)
    item = keys // classes
    return item.astype(np.intp), (keys - item * classes).astype(np.intp), count
