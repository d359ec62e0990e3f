"""A stopping rule on real votes, as a mean over random orders of each item's votes.

Orders are drawn for patterns and not for items, from a fixed seed, so nothing depends on the order
of rows, samples or labels. A pilot finds the patterns whose result varies, and those get the most.
"""

from typing import NamedTuple

import numpy as np

from fusionerr._ties import Ties
from fusionerr.analysis.patterns import plurality_loss
from fusionerr.analysis.tally import Tally, item_of_each_vote
from fusionerr.rules.coding import ABSTAIN, code_type
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.winners import count

#: The most that the standard error of the error may be.
SAMPLING_ERROR = 0.0005
#: The orders of the pilot, and the fewest after it, which the size needs where the error is sure.
_PILOT, _FEWEST = 2000, 20_000
# A variance that the pilot may have missed.
_UNSEEN = 0.01
# Votes held at a time.
_BLOCK = 2**23


class Replay(NamedTuple):
    """Means over the items and the orders of their votes. `cost` is None without costs.

    `disagreement` is the chance of an answer that does not lead among all of the item's votes.
    `sampling_error` is the standard error that the drawing of orders leaves in `error`.
    """

    error: float
    size: float
    cost: float | None
    disagreement: float
    sampling_error: float


class Replayer:
    """Without a `rule`, all L votes are taken. An item with fewer than L has no more to give."""

    def __init__(self, tally: Tally, rule: StoppingRule | None, L: int, ties: Ties) -> None:
        self.patterns, self.rule, self.L, self.ties = tally.patterns, rule, L, ties
        self._base = int(self.patterns.votes.max()) + 2
        self._prices = None if tally.ensemble.costs is None else _prices(tally, self._base)
        self._rng = np.random.default_rng(0)

    def replay(self) -> Replay:
        patterns = self.patterns
        share = patterns.weight / patterns.weight.sum()
        # The order is nothing where all votes are the same, or all are taken.
        mixed = np.max([patterns.right, patterns.blank, patterns.top], axis=0) < patterns.votes
        if self.rule is None:
            mixed &= patterns.votes > self.L
        variance = self._run(2 + mixed * min(_PILOT // len(patterns), 200))[1]
        # Neyman's allocation. The pilot counts towards no mean, which it would bias.
        need = mixed * share * np.sqrt(variance + _UNSEEN)
        total = max(_FEWEST, 1.1 * (need.sum() / SAMPLING_ERROR) ** 2)
        while True:
            orders = 2 + (total * need / (need.sum() or 1)).astype(int)
            means, variance = self._run(orders)
            if (spread := float(np.sqrt(share**2 @ (variance / orders)))) <= SAMPLING_ERROR:
                error, size, cost, disagreement = map(patterns.mean, means)
                return Replay(error, size, self._prices and cost, disagreement, spread)
            need = mixed * share * np.sqrt(variance + _UNSEEN)
            total *= 1.5

    def _run(self, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pattern's four means over so many orders, and the variance of its loss."""
        sums = np.zeros((5, len(orders)))
        for votes in np.unique(self.patterns.votes).tolist():
            rows = np.flatnonzero(self.patterns.votes == votes)
            polls = np.repeat(rows, orders[rows])
            for block in np.array_split(polls, 1 + len(polls) * min(votes, _BLOCK // 2) // _BLOCK):
                distinct, starts, times = np.unique(block, return_index=True, return_counts=True)
                found = self._poll(distinct, times)
                sums[:, distinct] += np.add.reduceat([*found, found[0] ** 2], starts, axis=1)
        means = sums / orders
        variance = (means[4] - means[0] ** 2) * orders / (orders - 1)
        return means[:4], np.where(variance > 1e-12, variance, 0)

    def _poll(self, rows: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """The loss, the size, the cost and the disagreement of each poll of these patterns."""
        patterns = self.patterns[rows]
        # The columns are the blanks, the truth, and then each wrong answer.
        counts = np.column_stack([patterns.blank, patterns.right, patterns.leaders(self._base)])
        taken = self._take(counts, times)
        cast, leaders = taken[1:], counts[:, 1:] == counts[:, 1:].max(axis=1, keepdims=True)
        first = cast == cast.max(axis=0)
        disagreement = np.where(
            cast.any(axis=0),
            count(first & ~leaders.T.repeat(times, axis=1), 0) / count(first, 0),
            counts[:, 1:].any(axis=1).repeat(times),
        )
        cost = np.zeros(len(disagreement))
        if self._prices is not None:
            kinds = np.column_stack([0 * rows, 0 * rows + 1, 1 + counts[:, 2:]])
            keys, means = self._prices
            prices = means.take(np.searchsorted(keys, rows * self._base + kinds.T), mode="clip")
            cost = (prices.repeat(times, axis=1) * taken).sum(axis=0)
        loss = plurality_loss(cast[0], cast[1:].T, self.ties)
        return [loss, taken.sum(axis=0), cost, disagreement]

    def _take(self, counts: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The votes that each poll takes from each column, (columns, polls).

        Most polls are short, so a vote is drawn only when it is wanted, by Fisher and Yates.
        """
        columns, votes, polls = counts.shape[1], int(counts[0].sum()), int(times.sum())
        codes = np.tile(np.arange(columns, dtype=code_type(columns)), len(counts))
        urns = codes.repeat(counts.ravel()).reshape(-1, votes).repeat(times, axis=0).ravel()
        taken, going = np.zeros(columns * polls, np.int32), np.arange(polls)
        a, b = np.zeros((2, polls), np.int32)
        for turn in range(last := min(self.L, votes)):
            end = going * votes + (votes - 1 - turn)
            drawn = end - self._rng.integers(votes - turn, size=len(going))
            column, urns[drawn] = urns[drawn], urns[end]
            cells = column.astype(np.intp) * polls + going
            taken[cells] = own = taken[cells] + 1
            own *= column > 0
            a, b = np.maximum(a, own), np.maximum(b, own * (own <= a))
            if self.rule is not None:
                on = np.flatnonzero(~self.rule.stops(a, b, last - 1 - turn))
                going, a, b = going[on], a[on], b[on]
                if not len(going):
                    break
        return taken.reshape(columns, polls)


def _prices(tally: Tally, base: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean cost of the votes that a rule cannot tell apart, under sorted keys.

    A key is the pattern times `base`, plus 0 for a blank, 1 for a right vote, and for a wrong one
    1 and its answer's count. Such votes are all as likely to be taken.
    """
    ensemble, item = tally.ensemble, item_of_each_vote(tally.ensemble)
    assert ensemble.costs is not None
    answers = item * (tally.classes + 1) + ensemble.votes
    _, answer, counts = np.unique(answers, return_inverse=True, return_counts=True)
    kinds = np.select([ensemble.votes == ABSTAIN, ensemble.right], [0, 1], 1 + counts[answer])
    keys = tally.place[item] * base + kinds
    order = np.lexsort((ensemble.costs, keys))
    keys, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    return keys, np.add.reduceat(ensemble.costs[order], starts) / sizes
