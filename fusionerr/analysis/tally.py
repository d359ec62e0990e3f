"""Counting an ensemble's votes, item by item, with no table over the classes.

An item is reduced to its pattern: how many votes are right, how many are blank, and how the wrong
ones are grouped. A million items have a few thousand patterns, and a pattern names no row, member
or label. What is computed from patterns is therefore quick, and independent of their order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from fusionerr.analysis.answers import Answers, Urns, plurality_loss
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.interval import steady_mean
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN, code_type
from fusionerr.rules.labels import Majority

#: Votes handled at a time, which keeps the working arrays in the cache.
BLOCK = 2**18
#: The rules whose error follows from an item's pattern.
COUNTING_RULES = ("single", "vote", "majority", "oracle")


def vote_loss(right: np.ndarray, top: np.ndarray, level: np.ndarray, ties: Ties) -> np.ndarray:
    """The plurality's loss from counts, where `level` wrong labels have the `top` wrong count."""
    first = np.stack([(right >= top) & (right > 0), level * (top >= right)])
    return plurality_loss(first, np.array([[1], [0]]), ties, axis=0)


def majority_loss(right: np.ndarray, votes: np.ndarray | int, ties: Ties) -> np.ndarray:
    """The expected error when more than half must be right, and exactly half is a tie."""
    return 1.0 * Majority.loss_of_lead(2 * right - votes, ties)


@dataclass(frozen=True, eq=False)
class Patterns:
    """The distinct patterns, in a fixed order, and the number of `items` that each stands for.

    `sizes` has a row for each pattern: the distinct counts of its wrong labels, largest first, then
    zeros. `repeats` says how many labels have each, so a thousand stray answers take one column.
    `weight` is `items`, except in a thinned set, where a pattern stands for others too.
    """

    right: np.ndarray
    blank: np.ndarray
    sizes: np.ndarray
    repeats: np.ndarray
    items: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(
        cls, right: np.ndarray, blank: np.ndarray, item: np.ndarray, count: np.ndarray
    ) -> tuple["Patterns", np.ndarray]:
        """The patterns, and each item's place among them.

        `right` and `blank` have an entry for each item; `item` and `count` one for each wrong
        label of each item.
        """
        # A sum of random 64-bit words names a multiset without a table of items by labels.
        size = int(max(right.max(), blank.max(), count.max(initial=0))) + 1
        words = np.random.default_rng(0).integers(2**64, size=(3, size), dtype=np.uint64)
        key = words[0, right] + words[1, blank]
        np.add.at(key, item, words[2, count])
        distinct, items = np.unique(key, return_counts=True)
        place = np.searchsorted(distinct, key)
        example = np.empty(len(distinct), np.intp)
        example[place] = np.arange(len(key))

        chosen = np.zeros(len(key), bool)
        chosen[example] = True
        kept = chosen[item]
        cells, times = np.unique((place[item[kept]] + 1) * size - count[kept], return_counts=True)
        row = cells // size
        column = np.arange(len(row)) - np.searchsorted(row, row)
        sizes, repeats = np.zeros((2, len(example), column.max(initial=0) + 1), np.int64)
        sizes[row, column], repeats[row, column] = -cells % size, times
        right, blank = right[example].astype(np.int64), blank[example].astype(np.int64)

        interleaved = np.stack([sizes, repeats], axis=2).reshape(len(sizes), -1)
        order = np.lexsort((*interleaved.T[::-1], blank, right))
        found = cls(right, blank, sizes, repeats, items, items.astype(float))
        return found[order], np.argsort(order)[place]

    def __len__(self) -> int:
        return len(self.right)

    def __getitem__(self, rows: np.ndarray) -> "Patterns":
        return Patterns(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def wrong(self) -> np.ndarray:
        """The number of wrong votes in each pattern."""
        return (self.sizes * self.repeats).sum(axis=1)

    @cached_property
    def votes(self) -> np.ndarray:
        """The number of all votes, blanks included."""
        return self.right + self.blank + self.wrong

    @cached_property
    def rivals(self) -> np.ndarray:
        """The number of distinct wrong labels."""
        return self.repeats.sum(axis=1)

    @property
    def top(self) -> np.ndarray:
        """The votes for the commonest wrong label."""
        return self.sizes[:, 0]

    def wrong_counts(self, most: int) -> np.ndarray:
        """The votes for each of the commonest wrong labels, up to so many, then zeros."""
        rank = np.arange(np.clip(self.rivals.max(), 1, most))
        column = (self.repeats.cumsum(axis=1)[:, :, None] <= rank).sum(axis=1)
        return np.take_along_axis(np.pad(self.sizes, [(0, 0), (0, 1)]), column, axis=1)

    def mean(self, values: np.ndarray) -> float:
        """The mean over items of a value that each pattern has."""
        return float(self.weight @ values / self.weight.sum())

    def loss(self, rule: str, ties: Ties) -> np.ndarray:
        """Each pattern's expected error under one of `COUNTING_RULES`."""
        losses = {
            "single": lambda: (self.votes - self.right) / self.votes,
            "vote": lambda: vote_loss(self.right, self.top, self.repeats[:, 0], ties),
            "majority": lambda: majority_loss(self.right, self.votes, ties),
            "oracle": lambda: (self.right == 0).astype(float),
        }
        return losses[rule]()

    def thinning_variance(self, values: np.ndarray) -> float:
        """What thinning adds to the variance of `mean(values)`."""
        return float(
            (self.weight * (self.weight - self.items)) @ values**2 / self.weight.sum() ** 2
        )

    def thinned(self, limit: int) -> "Patterns":
        """About `limit` patterns that stand for all: the common ones, and a sample of the rest."""
        if len(self) <= limit:
            return self
        step = self.weight.sum() / limit
        for _ in range(30):
            step *= np.minimum(self.weight / step, 1).sum() / limit
        probability = np.minimum(self.weight / step, 1)
        taken = np.diff(np.floor(np.cumsum(probability) + 0.5), prepend=0) > 0
        return replace(self, weight=self.weight / probability)[taken]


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
        """Each item's expected error under one of `COUNTING_RULES`."""
        if rule == "vote" and self.has_split_truths:
            return self.answers.plurality().losses(ties)
        return self.patterns.loss(rule, ties)[self.place]

    def error_of(self, rule: str, ties: Ties) -> float:
        """The mean of `losses`, in which every item weighs the same."""
        if rule == "vote" and self.has_split_truths:
            return steady_mean(self.losses(rule, ties))
        return self.patterns.mean(self.patterns.loss(rule, ties))

    @property
    def accuracy(self) -> float:
        """The share of all votes that are right."""
        return float(self.member_right.sum() / self.member_votes.sum())

    @property
    def pooled_error(self) -> float:
        """The share of all votes that are not right. Items with more votes weigh more in it."""
        return float((self.member_votes - self.member_right).sum() / self.member_votes.sum())

    @property
    def accuracies(self) -> np.ndarray:
        """Each member's share of right votes."""
        return self.member_right / self.member_votes.clip(1)

    @cached_property
    def item_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of votes that items have, ascending, and the share of items with each."""
        items = np.bincount(self.patterns.votes, self.patterns.items)
        sizes = np.flatnonzero(items)
        return sizes, items[sizes] / items.sum()

    @property
    def usual_size(self) -> int:
        """The commonest number of votes on an item; the larger, if two are as common."""
        sizes, shares = self.item_sizes
        return int(sizes[shares == shares.max()][-1])

    @property
    def most_votes(self) -> int:
        """The most votes on an item."""
        return int(self.patterns.votes.max())

    def check_pairs(self) -> None:
        """Refuse to compare votes where no two are on the same item."""
        if self.most_votes < 2:
            raise DoesNotApply("no item has two votes")


def count_votes(ensemble: Ensemble) -> Tally:
    """The tally, from one pass over the votes. Without a truth, every cast vote counts as wrong."""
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
