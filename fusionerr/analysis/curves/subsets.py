"""Error against L for the rules that read scores or supports, as a mean over subsets of the votes.

Best-of-n is exact, from the ranks of the scores. Any other rule is applied to every subset, or to
a sample of them where they are too many. An item with fewer than L votes uses them all.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.answers import plurality_loss
from fusionerr.analysis.comparison.candidates import scored_labels
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.interval import Interval, Z
from fusionerr.arguments.ties import Ties
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Outputs, Profiles, blocks
from fusionerr.rules.scores import BestScore, ScoredLabels
from fusionerr.special.core.splitmix import scramble

#: The numbers that one point may fuse, whether it takes every subset or a sample of them.
WORK = 5_000_000


class _Table(NamedTuple):
    """Items with the same number of votes. `outputs` takes some rows, and each one's votes.

    `rows` orders the items, and each row of `order` an item's votes, by hashes of their contents.
    `worth` is by item and class, and `width` is how many numbers a vote has.
    """

    outputs: Callable[[np.ndarray, np.ndarray], Outputs]
    worth: np.ndarray
    rows: np.ndarray
    order: np.ndarray
    width: int


class Subsets:
    """The curves of one ensemble's soft rules and score rules."""

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.ties = ensemble, ties

    def error(self, L: int, rule: Rule) -> Interval:
        """Exact, or where the subsets are too many sampled, with the sample's 95% interval."""
        # On one vote, every score rule is the best score.
        by_rank = isinstance(rule, BestScore) or (rule.needs_scores and L == 1)
        return self._best(L) if by_rank else self._mean(L, rule)

    def _best(self, L: int) -> Interval:
        """Of n votes, that of rank j from 0 is the best of C(n - j - 1, L - 1) subsets."""
        total = 0.0
        for losses in self._losses_by_rank:
            n, j = len(losses), np.arange(len(losses) - 1)
            steps = np.maximum(n - L - j, 0) / (n - 1 - j)
            total += np.cumprod([min(L, n) / n, *steps]) @ losses
        return Interval.exact(min(float(total) / self.ensemble.N, 1.0))

    @cached_property
    def _losses_by_rank(self) -> list[np.ndarray]:
        """For each number of votes, the items' total loss where the vote of each rank is chosen."""
        ensemble, ties, totals = self.ensemble, self.ties, []
        assert ensemble.scores is not None
        scores = np.where(ensemble.votes == ABSTAIN, -np.inf, ensemble.scores)
        for _, places in ensemble.by_size():
            right = ensemble.right[places]
            # Among equal scores, the votes that a tie goes to come first.
            order = np.lexsort((right ^ (ties == "correct"), -scores[places]))
            ranked = np.take_along_axis(places, order, axis=1)
            losses = 1.0 - ensemble.right[ranked]
            if ties == "split":
                opens = np.ones(ranked.shape, bool)
                opens[:, 1:] = scores[ranked[:, 1:]] != scores[ranked[:, :-1]]
                tie = np.cumsum(opens) - 1
                losses = (np.bincount(tie, losses.ravel()) / np.bincount(tie))[tie]
            totals.append(np.sort(losses.reshape(ranked.shape), axis=0).sum(axis=0))
        return totals

    def _mean(self, L: int, rule: Rule) -> Interval:
        tables = self._scored if rule.needs_scores else self._soft
        each = max(2, WORK // sum(table.order.size * table.width for table in tables))
        rng = np.random.default_rng(L)
        total = variance = 0.0
        sampled = 0
        for table in tables:
            n = table.order.shape[1]
            size = min(L, n)
            # The first test spares computing a binomial coefficient of many digits.
            exact = min(size, n - size) < 30 and math.comb(n, size) <= max(each, n * (size == 1))
            subsets = np.array([*combinations(range(n), size)]) if exact else None
            draws = each if subsets is None else len(subsets)
            losses = np.concatenate([*self._losses(table, rule, size, subsets, draws, rng)])
            total += losses.sum() / draws
            if not exact:
                variance += losses.reshape(-1, draws).var(axis=1, ddof=1).sum() / draws
                sampled += len(losses)
        N = self.ensemble.N
        # The second term keeps the interval open where every draw came out alike.
        return Interval.around(total / N, sampled and Z * math.sqrt(variance) / N + 3 / sampled)

    @cached_property
    def _scored(self) -> list[_Table]:
        return [_scored_table(self.ensemble, places) for _, places in self.ensemble.by_size()]

    @cached_property
    def _soft(self) -> list[_Table]:
        return [_soft_table(self.ensemble)]

    def _losses(
        self, table: _Table, rule: Rule, size: int, subsets: Any, draws: int, rng: Any
    ) -> Iterator[np.ndarray]:
        """The losses of each item in turn, on the `subsets` or on so many random ones."""
        total, n = len(table.rows) * draws, table.order.shape[1]
        for block in blocks(total, n * table.width):
            item, draw = np.divmod(np.arange(*block.indices(total)), draws)
            rows = table.rows[item]
            if subsets is None:
                chosen = np.argpartition(rng.random((len(rows), n)), size - 1, axis=1)[:, :size]
            else:
                chosen = subsets[draw]
            outputs = table.outputs(rows[:, None], table.order[rows[:, None], chosen])
            yield plurality_loss(rule.winners(outputs), table.worth[rows], self.ties)


def _scored_table(ensemble: Ensemble, places: np.ndarray) -> _Table:
    whole = scored_labels(ensemble, places)
    codes, classes, scores = whole.codes, whole.classes, whole.scores
    # An answer is hashed by its scores and its being right, and not by its name.
    words = scramble(scramble(scores.view(np.uint64)) + ensemble.right[places])
    cells = np.arange(len(places))[:, None], codes
    answers = np.zeros((len(places), classes + 1), np.uint64)
    np.add.at(answers, cells, words)
    answers[:, ABSTAIN] = 0
    return _Table(
        partial(_some_scored, whole),
        whole.sums(ensemble.right[places]) / np.maximum(whole.totals, 1),
        np.argsort(scramble(answers[cells]).sum(axis=1)),
        np.lexsort((words, codes, answers[cells])),
        1,
    )


def _some_scored(whole: ScoredLabels, rows: np.ndarray, votes: np.ndarray) -> Outputs:
    return ScoredLabels(whole.codes[rows, votes], whole.classes, whole.scores[rows, votes])


def _some_profiles(profiles: np.ndarray, rows: np.ndarray, votes: np.ndarray) -> Outputs:
    return Profiles.by_item(profiles[rows, votes].astype(float, copy=False))


def _soft_table(ensemble: Ensemble) -> _Table:
    profiles = ensemble.profiles
    assert profiles is not None
    N, L, c = profiles.shape
    members, named = np.empty((2, N, L), np.uint64)
    for rows in blocks(N, L * c):
        # A class is hashed by its supports and its being right. Its place only breaks ties.
        words = scramble((profiles[rows].astype(float) + 0.0).view(np.uint64))
        is_truth = np.arange(c) == ensemble.truth[rows, None]
        classes = scramble(words.sum(axis=1) + is_truth)[:, None]
        members[rows] = scramble(words + classes).sum(axis=2)
        named[rows] = words @ scramble(np.arange(c))
    return _Table(
        partial(_some_profiles, profiles),
        np.arange(c) == ensemble.truth[:, None],
        np.argsort(members.sum(axis=1)),
        np.lexsort((named, members)),
        c,
    )
