"""A stopping rule on real votes, as a mean over random orders of each item's votes.

Orders are drawn for urns and not for items, from a fixed seed, so nothing depends on the order of
rows, samples or labels. If a first run is not precise enough, it shows which urns need more.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.answers import leaders_loss
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import code_type
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.winners import count_true

#: The most that the standard error of the error may be.
SAMPLING_ERROR = 0.0005
#: The fewest orders, were all items mixed. The size needs them where the error is sure.
_FEWEST = 20_000
# A variance that a run may have missed.
_UNSEEN = 0.01
# Votes held at a time.
_BLOCK = 2**23


class Replay(NamedTuple):
    """Means over the items and the orders of their votes.

    `disagreement` is the chance of an answer that does not lead among all of the item's votes.
    `sampling_error` is the standard error that the drawing of orders leaves in `error`. Without a
    truth, `error` is None and that is the disagreement's. `cost` is None without costs.
    """

    error: Any
    size: float
    cost: float | None
    disagreement: float
    sampling_error: float


class Replayer:
    """Without a `rule`, all L votes are taken. An item with fewer than L has no more to give.

    `replay` has the means, and `losses` each urn's error.
    """

    def __init__(
        self,
        tally: Tally,
        rule: StoppingRule | None,
        L: int,
        ties: Ties,
        precision: float = SAMPLING_ERROR,
    ) -> None:
        self.urns, self.rule, self.L, self.ties = tally.urns, rule, L, ties
        self._is_judged = tally.ensemble.is_judged
        self._rng = np.random.default_rng(0)
        means, spread = self._means(precision)
        error, size, cost, disagreement = map(self.urns.mean, means)
        self.losses = means[0]
        self.replay = Replay(
            error if self._is_judged else None,
            size,
            None if tally.ensemble.costs is None else cost,
            disagreement,
            spread,
        )

    def _means(self, precision: float) -> tuple[np.ndarray, float]:
        urns = self.urns
        share = urns.weight / urns.weight.sum()
        # The order is nothing where all votes are the same, or all are taken.
        mixed = urns.is_mixed & ((urns.votes > self.L) | (self.rule is not None))
        fewest = orders = 2 + (_FEWEST * mixed * share).astype(int)
        for attempt in itertools.count():
            means, variance = self._run(orders)
            if (spread := float(np.sqrt(share**2 @ (variance / orders)))) <= precision:
                break
            # Neyman's allocation. A run that guides it counts towards no mean, which it would bias.
            need = mixed * share * np.sqrt(variance + _UNSEEN)
            orders = np.maximum(
                fewest, 1.1 * 1.5**attempt * need * need.sum() / precision**2
            ).astype(int)
        return means, spread

    def _run(self, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each urn's four means over so many orders, and the variance of the one that is held."""
        sums, held = np.zeros((5, len(orders))), 0 if self._is_judged else 3
        for votes in np.unique(self.urns.votes).tolist():
            rows = np.flatnonzero(self.urns.votes == votes)
            polls = np.repeat(rows, orders[rows])
            for block in np.array_split(polls, 1 + len(polls) * min(votes, _BLOCK // 2) // _BLOCK):
                distinct, starts, times = np.unique(block, return_index=True, return_counts=True)
                found = self._poll(distinct, times)
                sums[:, distinct] += np.add.reduceat([*found, found[held] ** 2], starts, axis=1)
        means = sums / orders
        variance = (means[4] - means[held] ** 2) * orders / (orders - 1)
        return means[:4], np.where(variance > 1e-12, variance, 0)

    def _poll(self, rows: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """The loss, the size, the cost and the disagreement of each poll of these urns."""
        counts, worth, prices = self.urns.contents(rows)
        taken = self._take(counts, times)
        cast, leaders = taken[1:], counts[:, 1:] == counts[:, 1:].max(axis=1, keepdims=True)
        first = (cast == cast.max(axis=0)) & (cast > 0)
        disagreement = np.where(
            first.any(axis=0),
            count_true(first & ~leaders.T.repeat(times, axis=1), 0)
            / np.maximum(count_true(first, 0), 1),
            counts[:, 1:].any(axis=1).repeat(times),
        )
        cost = (prices.T.repeat(times, axis=1) * taken).sum(axis=0)
        loss = leaders_loss(first, worth.T[1:].repeat(times, axis=1), self.ties, axis=0)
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
