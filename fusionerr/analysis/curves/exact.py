"""The error of L of an item's votes, averaged over every way to choose them (maj@k and pass@k).

The majority and the oracle are hypergeometric. For the plurality, the subsets that lose are counted
with a generating polynomial, unless that would take too long.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from fusionerr.analysis.tally import Patterns, Tally, majority_loss
from fusionerr.arguments.ties import Ties, tie_loss

#: Counts of subsets overflow a float beyond about this many votes.
EXACT_VOTES = 1000
#: Multiplications that the exact plurality curve may take: a second or two.
EXACT_WORK = 5e8
#: Floats held at a time.
BLOCK = 2**20


class ExactCurve:
    """Error against L, up to the votes in hand. An item with fewer than L votes uses them all."""

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.tally, self.patterns, self.ties = tally, tally.patterns, ties
        two_answers = self.patterns.rivals.max() <= 1 and not self.patterns.blank.any()
        self._vote_is_majority = two_answers and not tally.has_split_truths

    def error(self, L: int, rule: str) -> float | None:
        """The error of a counting rule, or None for a plurality that is too costly."""
        if self.tally.most_votes <= L:
            return self.tally.error_of(rule, self.ties)
        if rule != "vote" or L == 1 or self._vote_is_majority:
            return self._from_right_votes(L, rule)
        return None if self._plurality is None else float(self._plurality[L])

    @property
    def has_vote(self) -> bool:
        """Whether `error` gives the plurality's at every size."""
        return self._vote_is_majority or self._plurality is not None

    def _from_right_votes(self, L: int, rule: str) -> float:
        """The rules that need only the number of right votes, which is hypergeometric."""
        base = self.patterns.votes.max() + 1
        pairs, place = np.unique(
            self.patterns.votes * base + self.patterns.right, return_inverse=True
        )
        log_factorial, hits, losses = gammaln(np.arange(base) + 1), np.arange(L + 1), []
        for block in np.array_split(pairs[:, None], 1 + len(pairs) * L // BLOCK):
            votes, right = np.divmod(block, base)
            drawn = np.minimum(L, votes)
            cells = np.stack(
                np.broadcast_arrays(hits, right - hits, drawn - hits, votes - right - drawn + hits)
            )
            ways = -log_factorial.take(cells, mode="clip").sum(axis=0)
            ways[cells.min(axis=0) < 0] = -np.inf
            mass = np.exp(ways - ways.max(axis=1, keepdims=True, initial=-np.inf))
            loss = hits == 0 if rule == "oracle" else majority_loss(hits, drawn, self.ties)
            losses.append((mass * loss).sum(axis=1) / mass.sum(axis=1))
        return self.patterns.mean(np.concatenate(losses)[place])

    @cached_property
    def _plurality(self) -> np.ndarray | None:
        """The plurality's error for L = 0, 1, ..., or None where that would take too long."""
        patterns, most, N = self.patterns, self.tally.most_votes, self.tally.ensemble.N
        if self.tally.has_split_truths:
            if self.ties != "split" or not self.tally.answers.worth.any():
                return None
            patterns = _answers_as_truths(self.tally)
        if most > EXACT_VOTES or _work(patterns) > EXACT_WORK:
            return None
        choose = _pascal(most)
        total = np.full(most + 1, N - patterns.weight.sum())
        for width in np.unique(patterns.rivals):
            rows = np.flatnonzero(patterns.rivals == width)
            for block in np.array_split(rows, 1 + len(rows) * (width + 1) * most // BLOCK):
                total += patterns.weight[block] @ _errors(patterns[block], choose, self.ties)
        return np.clip(total / N, 0, 1)


def _answers_as_truths(tally: Tally) -> Patterns:
    """A pattern for each answer that a grader passed, as if it were the truth, weighted by worth.

    With split ties, the vote's accuracy is the sum over answers of worth times probability to win.
    """
    urns = tally.urns
    counts, worth, _ = urns.contents(np.arange(len(urns)))
    urn, truth = np.nonzero(worth)
    others = counts[urn]
    others[:, 0] = others[np.arange(len(urn)), truth] = 0
    rivals = np.nonzero(others)[0], others[others > 0]
    patterns, place = Patterns.of(counts[urn, truth], counts[urn, 0], *rivals)
    return replace(patterns, weight=np.bincount(place, urns.weight[urn] * worth[urn, truth]))


def _pascal(n: int) -> np.ndarray:
    choose = np.zeros((n + 1, n + 1))
    choose[:, 0] = 1
    for row in range(1, n + 1):
        choose[row, 1:] = choose[row - 1, 1:] + choose[row - 1, :-1]
    return choose


def _work(patterns: Patterns) -> float:
    """A rough count of the multiplications in `_errors`."""
    total = 0.0
    for hits in range(1, np.minimum(patterns.right, patterns.top).max() + 1):
        able = (patterns.sizes >= hits) & (patterns.right >= hits)[:, None]
        rivals = (patterns.repeats * able).sum(axis=1, dtype=float)
        total += hits * (hits * rivals**3 + patterns.votes.max() * rivals).sum()
    return total


def _errors(patterns: Patterns, choose: np.ndarray, ties: Ties) -> np.ndarray:
    """Each pattern's error at each L: the subsets that lose, counted by their right votes."""
    right, wrong, votes = patterns.right, patterns.wrong_counts(EXACT_VOTES), patterns.votes
    sizes = len(choose)
    lost = choose[votes - right]
    contested = np.minimum(right, patterns.top)
    for hits in range(1, contested.max() + 1):
        rows = np.flatnonzero(contested >= hits)
        others = (votes - right)[rows]
        won = _subsets_won(wrong[rows], others, hits, choose, ties)
        beaten = np.maximum(choose[others] - won, 0)
        lost[rows, hits:] += choose[right[rows], hits, None] * beaten[:, : sizes - hits]
    drawn = np.minimum(np.arange(sizes), votes[:, None])
    return np.take_along_axis(lost, drawn, axis=1) / choose[votes[:, None], drawn]


def _subsets_won(
    wrong: np.ndarray, others: np.ndarray, hits: int, choose: np.ndarray, ties: Ties
) -> np.ndarray:
    """By size, the subsets of the other votes that `hits` right votes beat, ties by their worth.

    Each label that could reach `hits` is a factor of a generating polynomial, in the number of
    labels that are level with the truth and the number of votes drawn.
    """
    rivals = np.where(wrong >= hits, wrong, 0)
    ways = np.ones((len(wrong), 1, 1))
    for counts in rivals.T[rivals.any(axis=0)]:
        _, levels, sizes = ways.shape
        grown = np.zeros((len(wrong), levels + 1, sizes + hits))
        for drawn in range(hits + 1):
            level = int(drawn == hits)
            factor = choose[counts, drawn, None, None]
            grown[:, level : level + levels, drawn : drawn + sizes] += factor * ways
        ways = grown[:, :, : len(choose)]
    worth = (1 - tie_loss(1 + np.arange(ways.shape[1]), ties)) @ ways

    harmless = choose[others - rivals.sum(axis=1)]
    won = np.zeros_like(harmless)
    for drawn in range(worth.shape[1]):
        won[:, drawn:] += worth[:, drawn, None] * harmless[:, : len(choose) - drawn]
    return won
