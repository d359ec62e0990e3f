"""Error against L for the rules that read more than counts: scores, or supports."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.answers import leaders_loss
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.fusers import SOFT_RULES, Losses
from fusionerr.analysis.interval import Interval, Z
from fusionerr.arguments.ties import OPPOSITE, Ties
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Outputs, Profiles, blocks
from fusionerr.rules.scores import BestScore, ScoredLabels, ScoreVote
from fusionerr.rules.voting import shortlist
from fusionerr.special.core.splitmix import scramble

SCORE_RULES = (BestScore(), ScoreVote())
#: The numbers that one point may fuse, whether it takes every subset or a sample of them.
WORK = 5_000_000


class _Table(NamedTuple):
    """Items with the same number of votes. `outputs` takes some rows, and each one's votes.

    `order` has a row for each item, with its votes in an order that follows from their contents.
    `rows` does the same for the items. `worth` is by item and class, and `items` has their places
    in the ensemble.
    """

    outputs: Callable[[np.ndarray, np.ndarray], Outputs]
    items: np.ndarray
    worth: np.ndarray
    rows: np.ndarray
    order: np.ndarray
    width: int


class Subsets:
    """The mean over all subsets of L of an item's votes. An item with fewer uses them all."""

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.ties = ensemble, ties
        self._found: dict[tuple[int, Rule], Interval] = {}

    @property
    def rules(self) -> dict[str, Rule]:
        """Those that the ensemble has the numbers for."""
        scored = SCORE_RULES * (self.ensemble.scores is not None)
        soft = SOFT_RULES * (self.ensemble.profiles is not None and self.ensemble.has_truth)
        return {rule.name: rule for rule in (*soft, *scored)}

    @cached_property
    def score_losses(self) -> dict[Ties, Losses]:
        """The score rules on all the votes of each item, by treatment of ties."""
        losses: dict[Ties, Losses] = {ties: {} for ties in OPPOSITE}
        if self.ensemble.scores is None:
            return losses
        for ties, by_rule in losses.items():
            best, summed = by_rule["best_score"], by_rule["score_vote"] = np.empty(
                (2, self.ensemble.N)
            )
            for items, ranked in self._ranked_losses(ties):
                best[items] = ranked[:, 0]
            for table in self._scored:
                whole = np.arange(table.order.shape[1])[None]
                found = _losses(table, ScoreVote(), ties, whole.size, whole, 1, None)
                summed[table.items[table.rows]] = np.concatenate([*found])
        return losses

    def error(self, L: int, rule: Rule) -> Interval:
        """Exact, or where the subsets are too many sampled, with the sample's 95% interval."""
        if (L, rule) not in self._found:
            # On one vote, every score rule is the best score.
            by_rank = isinstance(rule, BestScore) or (rule.needs_scores and L == 1)
            self._found[L, rule] = self._best(L) if by_rank else self._mean(L, rule, self.ties)
        return self._found[L, rule]

    def point(self, L: int | None) -> dict[str, float | None]:
        """The score rules in a point of a report's curve, which has no L past the votes in hand."""
        if self.ensemble.scores is None:
            return {}
        keys = [*(rule.name for rule in SCORE_RULES), "score_vote_low", "score_vote_high"]
        if L is None:
            return dict.fromkeys(keys)
        best, summed = (self.error(L, rule) for rule in SCORE_RULES)
        return dict(zip(keys, (best.error, *summed), strict=True))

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
        return [np.sort(losses, axis=0).sum(axis=0) for _, losses in self._ranked_losses(self.ties)]

    def _ranked_losses(self, ties: Ties) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each number of votes, the items that have it and their votes' losses, best first."""
        ensemble = self.ensemble
        assert ensemble.scores is not None
        scores = np.where(ensemble.votes == ABSTAIN, -np.inf, ensemble.scores)
        for items, places in ensemble.by_size():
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
            yield items, losses.reshape(ranked.shape)

    def _mean(self, L: int, rule: Rule, ties: Ties) -> Interval:
        tables = self._scored if rule.needs_scores else self._soft
        each = max(2, WORK // sum(table.order.size * table.width for table in tables))
        rng = np.random.default_rng(L)
        total = variance = 0.0
        sampled = 0
        for table in tables:
            n = table.order.shape[1]
            size = min(L, n)
            # Few subsets are long ones or short ones, which spares a binomial of many digits.
            exact = min(size, n - size) < 30 and math.comb(n, size) <= max(each, n * (size == 1))
            subsets = np.array([*combinations(range(n), size)]) if exact else None
            draws = each if subsets is None else len(subsets)
            losses = np.concatenate([*_losses(table, rule, ties, size, subsets, draws, rng)])
            total += losses.sum() / draws
            if not exact:
                variance += losses.reshape(-1, draws).var(axis=1, ddof=1).sum() / draws
                sampled += len(losses)
        N = self.ensemble.N
        # The second term keeps the interval open where every draw came out alike.
        return Interval.around(total / N, sampled and Z * math.sqrt(variance) / N + 3 / sampled)

    @cached_property
    def _scored(self) -> list[_Table]:
        return [_scored_table(self.ensemble, *group) for group in self.ensemble.by_size()]

    @cached_property
    def _soft(self) -> list[_Table]:
        return [_soft_table(self.ensemble)]


def _losses(
    table: _Table,
    rule: Rule,
    ties: Ties,
    size: int,
    subsets: np.ndarray | None,
    draws: int,
    rng: Any,
) -> Iterator[np.ndarray]:
    """The losses of each item in turn, on the `subsets` or on so many random ones."""
    polls, n = len(table.rows) * draws, table.order.shape[1]
    for block in blocks(polls, n * table.width):
        item, draw = np.divmod(np.arange(*block.indices(polls)), draws)
        rows = table.rows[item]
        if subsets is None:
            chosen = np.argpartition(rng.random((len(rows), n)), size - 1, axis=1)[:, :size]
        else:
            chosen = subsets[draw]
        outputs = table.outputs(rows[:, None], table.order[rows[:, None], chosen])
        yield leaders_loss(rule.winners(outputs), table.worth[rows], ties)


def _scored_table(ensemble: Ensemble, items: np.ndarray, places: np.ndarray) -> _Table:
    assert ensemble.scores is not None
    codes, scores = shortlist(ensemble.votes[places])[0], ensemble.scores[places]
    classes = max(int(codes.max()) + 1, 1)
    whole = ScoredLabels(codes, classes, scores)
    # An answer goes by its scores and its being right, and not by its name.
    words = scramble(scramble(scores.view(np.uint64)) + ensemble.right[places])
    cells = np.arange(len(items))[:, None], codes
    answers = np.zeros((len(items), classes + 1), np.uint64)
    np.add.at(answers, cells, words)
    answers[:, ABSTAIN] = 0
    return _Table(
        partial(_some_scored, whole),
        items,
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
        # A class goes by its supports and its being right. Its place parts those that are alike.
        words = scramble((profiles[rows].astype(float) + 0.0).view(np.uint64))
        is_truth = np.arange(c) == ensemble.truth[rows, None]
        classes = scramble(words.sum(axis=1) + is_truth)[:, None]
        members[rows] = scramble(words + classes).sum(axis=2)
        named[rows] = words @ scramble(np.arange(c))
    return _Table(
        partial(_some_profiles, profiles),
        np.arange(N),
        np.arange(c) == ensemble.truth[:, None],
        np.argsort(members.sum(axis=1)),
        np.lexsort((named, members)),
        c,
    )
