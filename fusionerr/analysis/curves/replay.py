"""A stopping rule, or the vote of L, on real votes: a mean over random orders of each item's.

Orders are drawn for urns and not for items, from a fixed seed, so nothing depends on the order of
rows, samples or labels. If a first run is not precise enough, it shows which urns need more.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.answers import plurality_loss
from fusionerr.analysis.interval import Interval, Z
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import code_type
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.winners import count_true

#: The most that the standard error of the error may be.
SAMPLING_ERROR = 0.0005
#: The draws of counts that one sampled point of a curve may take.
SAMPLED_WORK = 2_000_000
# The fewest orders over all items. The mean size needs them even where the error does not vary.
_FEWEST = 20_000
# A variance that a run may have missed.
_UNSEEN = 0.01
# Votes held at a time.
_BLOCK = 2**23


class Replay(NamedTuple):
    """Means over the items and the orders of their votes.

    `disagreement` is the probability of an answer that does not lead among all of the item's votes.
    `sampling_error` is the standard error that the drawing of orders leaves in `error`. Without a
    truth, `error` is None and that is the disagreement's. `cost` is None without costs.
    """

    error: Any
    size: float
    cost: float | None
    disagreement: float
    sampling_error: float


def sampled_vote(tally: Tally, L: int, ties: Ties) -> Interval:
    """The vote's mean error over random subsets of L votes, with the sample's 95% interval."""
    answers = tally.patterns.mean(tally.patterns.rivals) + 2
    precision = max(SAMPLING_ERROR, np.sqrt(answers / SAMPLED_WORK) / 2)
    found = Replayer(tally, None, L, ties, precision, min(_FEWEST, 0.25 / precision**2))
    # The second term keeps the interval open where every draw came out alike.
    margin = Z * found.replay.sampling_error + (found.orders and 3 / found.orders)
    return Interval.around(found.replay.error, margin)


class Replayer:
    """Without a `rule`, all L votes are taken. An item with fewer than L has no more to give.

    `replay` has the means, `losses` each urn's error, and `orders` the number that were drawn.
    """

    def __init__(
        self,
        tally: Tally,
        rule: StoppingRule | None,
        L: int,
        ties: Ties,
        precision: float = SAMPLING_ERROR,
        fewest: float = _FEWEST,
    ) -> None:
        self.urns, self.rule, self.L, self.ties = tally.urns, rule, L, ties
        self._is_judged = tally.ensemble.is_judged
        self._rng = np.random.default_rng(0)
        means, spread = self._means(precision, fewest)
        error, size, cost, disagreement = map(self.urns.mean, means)
        self.losses = means[0]
        self.replay = Replay(
            error if self._is_judged else None,
            size,
            None if tally.ensemble.costs is None else cost,
            disagreement,
            spread,
        )

    def _means(self, precision: float, least: float) -> tuple[np.ndarray, float]:
        urns = self.urns
        share = urns.weight / urns.weight.sum()
        # The order does not matter where all votes are the same, or all are taken.
        mixed = urns.is_mixed & ((urns.votes > self.L) | (self.rule is not None))
        fewest = orders = 2 + (least * mixed * share).astype(int)
        for attempt in itertools.count():
            means, variance = self._run(orders)
            if (spread := float(np.sqrt(share**2 @ (variance / orders)))) <= precision:
                break
            # Neyman's allocation. The run that guides it is discarded, since it would bias a mean.
            need = mixed * share * np.sqrt(variance + _UNSEEN)
            orders = np.maximum(
                fewest, 1.1 * 1.5**attempt * need * need.sum() / precision**2
            ).astype(int)
        self.orders = int(orders[mixed].sum())
        return means, spread

    def _run(self, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each urn's four means over so many orders, and the variance of the one to be precise."""
        sums, held = np.zeros((5, len(orders))), 0 if self._is_judged else 3
        for votes in np.unique(self.urns.votes).tolist():
            rows = np.flatnonzero(self.urns.votes == votes)
            runs = np.repeat(rows, orders[rows])
            for block in np.array_split(runs, 1 + len(runs) * min(votes, _BLOCK // 2) // _BLOCK):
                distinct, starts, times = np.unique(block, return_index=True, return_counts=True)
                found = self._outcomes(distinct, times)
                sums[:, distinct] += np.add.reduceat([*found, found[held] ** 2], starts, axis=1)
        means = sums / orders
        variance = (means[4] - means[held] ** 2) * orders / (orders - 1)
        return means[:4], np.where(variance > 1e-12, variance, 0)

    def _outcomes(self, rows: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """The loss, the size, the cost and the disagreement of each order of these urns."""
        counts, worth, prices = self.urns.contents(rows)
        taken = self._take(counts, times) if self.rule else self._take_at_once(counts, times)
        cast, overall = taken[1:], counts[:, 1:] == counts[:, 1:].max(axis=1, keepdims=True)
        first = (cast == cast.max(axis=0)) & (cast > 0)
        disagreement = np.where(
            first.any(axis=0),
            count_true(first & ~overall.T.repeat(times, axis=1), 0)
            / np.maximum(count_true(first, 0), 1),
            counts[:, 1:].any(axis=1).repeat(times),
        )
        cost = (prices.T.repeat(times, axis=1) * taken).sum(axis=0)
        loss = plurality_loss(first, worth.T[1:].repeat(times, axis=1), self.ties, axis=0)
        return [loss, taken.sum(axis=0), cost, disagreement]

    def _take_at_once(self, counts: np.ndarray, times: np.ndarray) -> np.ndarray:
        """What `_take` gives without a rule: a multivariate hypergeometric draw."""
        taken, rest = counts.T.repeat(times, axis=1), counts[0].sum()
        wanted = min(self.L, rest)
        for column in taken:
            rest = rest - column
            column[:] = self._rng.hypergeometric(column, rest, wanted)
            wanted = wanted - column
        return taken

    def _take(self, counts: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The votes that each order takes from each column, (columns, runs).

        Most orders stop early, so a vote is drawn only when it is wanted, by Fisher and Yates.
        """
        assert self.rule is not None
        columns, votes, runs = counts.shape[1], int(counts[0].sum()), int(times.sum())
        codes = np.tile(np.arange(columns, dtype=code_type(columns)), len(counts))
        urns = codes.repeat(counts.ravel()).reshape(-1, votes).repeat(times, axis=0).ravel()
        taken, going = np.zeros(columns * runs, np.int32), np.arange(runs)
        a, b = np.zeros((2, runs), np.int32)
        for turn in range(last := min(self.L, votes)):
            end = going * votes + (votes - 1 - turn)
            drawn = end - self._rng.integers(votes - turn, size=len(going))
            column, urns[drawn] = urns[drawn], urns[end]
            cells = column.astype(np.intp) * runs + going
            taken[cells] = own = taken[cells] + 1
            own *= column > 0
            a, b = np.maximum(a, own), np.maximum(b, own * (own <= a))
            on = np.flatnonzero(~self.rule.stops(a, b, last - 1 - turn))
            going, a, b = going[on], a[on], b[on]
            if not len(going):
                break
        return taken.reshape(columns, runs)
