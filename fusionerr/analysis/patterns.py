"""Items reduced to what a vote sees: how many are right, how many blank, how the wrong ones fall.

A million items have a few thousand such patterns, and a pattern names no row, member or label.
What is computed from patterns is therefore quick, and blind to the order of all three.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.rules.labels import Majority


def vote_loss(right: np.ndarray, top: np.ndarray, level: np.ndarray, ties: Ties) -> np.ndarray:
    """The plurality's expected error, where `level` wrong labels have the `top` wrong count."""
    lost = (right < top) | (right == 0)
    return np.where(lost, 1.0, tie_loss(np.where(right == top, level + 1, 1), ties))


def plurality_loss(right: np.ndarray, wrong: np.ndarray, ties: Ties) -> np.ndarray:
    """The same from a row of wrong counts for each item."""
    top = wrong.max(axis=1)
    return vote_loss(right, top, (wrong == top[:, None]).sum(axis=1), ties)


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

    def leaders(self, most: int) -> np.ndarray:
        """The votes for each of the commonest wrong labels, up to so many, then zeros."""
        rank = np.arange(np.clip(self.rivals.max(), 1, most))
        column = (self.repeats.cumsum(axis=1)[:, :, None] <= rank).sum(axis=1)
        return np.take_along_axis(np.pad(self.sizes, [(0, 0), (0, 1)]), column, axis=1)

    def mean(self, values: np.ndarray) -> float:
        """The mean over items of a value that each pattern has."""
        return float(self.weight @ values / self.weight.sum())

    def loss(self, rule: str, ties: Ties) -> np.ndarray:
        """Each pattern's expected error under "vote", "majority" or "oracle"."""
        losses = {
            "vote": lambda: vote_loss(self.right, self.top, self.repeats[:, 0], ties),
            "majority": lambda: majority_loss(self.right, self.votes, ties),
            "oracle": lambda: (self.right == 0).astype(float),
        }
        return losses[rule]()

    def error(self, rule: str, ties: Ties) -> float:
        """The mean of that over the items."""
        return self.mean(self.loss(rule, ties))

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
        chance = np.minimum(self.weight / step, 1)
        taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
        return replace(self, weight=self.weight / chance)[taken]
