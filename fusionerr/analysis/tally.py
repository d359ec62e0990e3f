"""Counting an ensemble's votes, item by item, with no table over the classes.

An item is reduced to its pattern: how many votes each of its answers has, and how many of them are
right. A million items have a few thousand patterns, and a pattern names no row, member or label.
What is computed from patterns is therefore quick, and independent of their order.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.analysis.answers import Answers
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.labels import Majority
from fusionerr.special.core.splitmix import scramble

#: The rules whose error follows from an item's pattern.
COUNTING_RULES = ("single", "vote", "majority", "oracle")
#: So many of an item's commonest wrong answers order the patterns, and are followed in a forecast.
COMMONEST = 12


class Patterns:
    """An example item of each pattern, and the number of `items` that have that pattern.

    `weight` is `items`, except in a thinned set, where a pattern stands for others too.
    A pattern has so many `votes`, each `right`, `wrong` or `blank`. Its wrong votes go to so many
    `rivals`, of which the commonest has `top`. `groups` has the wrong votes of each of `answers`.
    """

    def __init__(self, examples: Ensemble, items: np.ndarray, weight: np.ndarray) -> None:
        self.items, self.weight, self.votes = items, weight, examples.sizes
        self.answers = answers = Answers(examples)
        is_cast = answers.label != ABSTAIN
        self.groups = groups = (answers.count - answers.right) * is_cast
        self.right, self.wrong, self.rivals = map(answers.sums, (answers.right, groups, groups > 0))
        self.blank, self.top = self.votes - self.right - self.wrong, answers.most(groups)
        self.widths = np.bincount(answers.item)
        self._order = np.lexsort((answers.count, -groups, is_cast, answers.item))

    def __getitem__(self, rows: np.ndarray) -> "Patterns":
        return Patterns(self.answers.ensemble.part(rows), self.items[rows], self.weight[rows])

    def table(self, values: np.ndarray, rows: Any = slice(None), most: int = 2**31) -> np.ndarray:
        """A value of each answer, with a row for each of these patterns, padded with zeros.

        The blank comes first, and then up to `most` answers, from the most wrong votes down.
        """
        columns = np.arange(np.clip(self.widths[rows].max(), 2, most + 1))
        places = self._order.take(self.answers.starts[rows, None] + columns, mode="clip")
        return values[places] * (columns < self.widths[rows, None])

    def wrong_counts(self, most: int = COMMONEST) -> np.ndarray:
        """The votes for each of the commonest wrong answers, up to so many, then zeros."""
        return self.table(self.groups, most=np.clip(self.rivals.max(), 1, most))[:, 1:]

    def mean(self, values: np.ndarray) -> float:
        """The mean over items of a value that each pattern has."""
        return float(self.weight @ values / self.weight.sum())

    def loss(self, rule: str, ties: Ties) -> np.ndarray:
        """Each pattern's expected error under one of `COUNTING_RULES`."""
        losses = {
            "single": lambda: (self.votes - self.right) / self.votes,
            "vote": lambda: self.answers.plurality().losses(ties),
            "majority": lambda: Majority.loss_of_lead(2 * self.right - self.votes, ties),
            "oracle": lambda: self.right == 0,
        }
        return 1.0 * losses[rule]()

    def thinned(self, limit: int) -> "Patterns":
        """About `limit` patterns that stand for all: the common ones, and a sample of the rest."""
        if len(self.items) <= limit:
            return self
        step = self.weight.sum() / limit
        for _ in range(30):
            step *= np.minimum(self.weight / step, 1).sum() / limit
        probability = np.minimum(self.weight / step, 1)
        taken = np.flatnonzero(np.diff(np.floor(np.cumsum(probability) + 0.5), prepend=0))
        kept = self[taken]
        kept.weight /= probability[taken]
        return kept


class Tally:
    """An ensemble with its `patterns`, each item's `place` among them, and the members' totals.

    Without a truth, every vote that was cast counts as wrong.
    """

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.ties, self.classes = ensemble, ties, len(ensemble.labels)
        self.member_right, self.member_votes = ensemble.member_totals()
        #: The votes for each label, and last the blanks.
        self.label_votes, keys = np.zeros(self.classes + 1, np.int64), []
        for _, block in ensemble.blocks():
            answers = Answers(block)
            keys.append(answers.sums(answers.hashes))
            np.add.at(self.label_votes, answers.label, answers.count)
        distinct, items = np.unique(hashes := np.concatenate(keys), return_counts=True)
        place = distinct.searchsorted(hashes)
        examples = np.empty(len(items), np.intp)
        examples[place] = np.arange(ensemble.N)
        found = Patterns(replace(ensemble, profiles=None).part(examples), items, 1.0 * items)
        # Similar patterns stand together, so that a systematic sample of them is a good one.
        order = np.lexsort((found.rivals, *found.wrong_counts().T[::-1], found.blank, found.right))
        self.patterns, self.place = found[order], np.argsort(order)[place]

        #: The numbers of votes that items have, ascending, and the share of the items with each.
        self.sizes, size = np.unique(found.votes, return_inverse=True)
        self.shares = np.bincount(size, items) / ensemble.N
        #: The commonest number of votes on an item (the larger of equals), and the greatest.
        self.usual = int(self.sizes[self.shares == self.shares.max()][-1])
        self.most = int(self.sizes[-1])
        #: The number of wrong labels that an item may be given.
        self.rivals = max(self.classes - 1, int(found.rivals.max()))
        #: Whether some item's right votes are not exactly those of one answer.
        worth = found.answers.worth
        self.has_split_truths = bool((worth % 1).any() or found.answers.sums(worth).max() > 1)
        #: Whether an item has one right label and one wrong one, besides any blanks.
        self.is_two_class = self.rivals == 1 and not self.has_split_truths
        #: Whether every vote is either right or for the one wrong label.
        self.is_two_way = self.rivals <= 1 and not found.blank.any()
        #: Shares of each member's votes and of all votes, in which items with more weigh more.
        self.accuracies = self.member_right / self.member_votes.clip(1)
        right, votes = int(self.member_right.sum()), len(ensemble.votes)
        self.accuracy, self.pooled_error = right / votes, (votes - right) / votes

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.ensemble)

    @cached_property
    def prices(self) -> np.ndarray:
        """For each answer of each pattern, the mean cost of the votes for answers like it."""
        own, every, costs = self.patterns.answers, self.answers, self.ensemble.costs
        assert costs is not None
        keys, alike = np.unique(
            scramble(~self.place)[every.item] + every.hashes, return_inverse=True
        )
        # They are added in sorted order, so that the rounding does not depend on the rows' order.
        cheapest = np.argsort(costs)
        totals = np.bincount(alike[every.of_vote[cheapest]], costs[cheapest], len(keys))
        means = totals / np.bincount(alike, every.count).clip(1)
        return means[keys.searchsorted(scramble(~own.item) + own.hashes)]

    def error(self, rule: str, ties: Ties | None = None) -> float:
        """The error of one of `COUNTING_RULES`, in which every item weighs the same."""
        return self.patterns.mean(self.patterns.loss(rule, ties or self.ties))

    def check_pairs(self, by_name: bool = False) -> None:
        """Refuse to compare votes if no two are on one item, or `by_name` if they have no names."""
        if by_name and not self.ensemble.named:
            raise DoesNotApply("repeated samples are all alike")
        if self.most < 2:
            raise DoesNotApply("no item has two votes")
