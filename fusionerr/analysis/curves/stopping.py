"""Stopping rules on real votes: what they would save, and which do as well as the vote of all.

A replay is a mean over random orders of each item's votes. Orders are drawn for patterns and not
for items, from a fixed seed, so nothing depends on the order of rows, samples or labels. If a first
run is not precise enough, it shows which patterns need more.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.answers import plurality_loss
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.interval import Interval, Z
from fusionerr.analysis.tally import Tally
from fusionerr.rules.coding import code_type
from fusionerr.rules.stopping import FirstToLead, StoppingRule, UntilConfident, UntilSettled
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
#: The rules that a report tries, and when each stops. The last gives what the vote of all does.
STOPS: dict[str, tuple[StoppingRule, str]] = {
    **{f"FirstToLead({n})": (FirstToLead(n), f"one answer leads by {n}") for n in (2, 3, 4, 6, 10)},
    "UntilConfident(0.95)": (UntilConfident(0.95), "the leader is 95% sure"),
    "UntilSettled()": (UntilSettled(), "the votes that remain cannot change the result"),
}
#: A report replays items of up to so many votes, and so many votes in all its distinct items.
_LONGEST, _MOST_VOTES = 1000, 5_000_000
#: Without a truth, a rule is safe if it differs from the vote of all on at most this share.
DISAGREEMENT = 0.01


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


def sampled_vote(tally: Tally, L: int) -> Interval:
    """The vote's mean error over random subsets of L votes, with the sample's 95% interval."""
    answers = tally.patterns.mean(tally.patterns.rivals) + 2
    precision = max(SAMPLING_ERROR, np.sqrt(answers / SAMPLED_WORK) / 2)
    found = Replayer(tally, None, L, precision)
    # The second term keeps the interval open where every draw came out alike.
    margin = Z * found.replay.sampling_error + (found.orders and 3 / found.orders)
    return Interval.around(found.replay.error, margin)


class Replayer:
    """Without a `rule`, all L votes are taken. An item with fewer than L has no more to give.

    `replay` has the means, `losses` each pattern's error, and `orders` the number that were drawn.
    """

    def __init__(
        self, tally: Tally, rule: StoppingRule | None, L: int, precision: float = SAMPLING_ERROR
    ) -> None:
        self.tally, self.rule, self.L, self._rng = tally, rule, L, np.random.default_rng(0)
        patterns, share = tally.patterns, tally.patterns.weight / tally.ensemble.N
        # The order does not matter where all votes are the same, or all are taken.
        mixed = patterns.answers.most(patterns.answers.count) < patterns.votes
        mixed &= (patterns.votes > L) | (rule is not None)
        fewest = _FEWEST if rule else min(_FEWEST, 0.25 / precision**2)
        least = orders = 2 + (fewest * mixed * share).astype(int)
        for attempt in itertools.count():
            means, variance = self._run(orders)
            if (spread := float(np.sqrt(share**2 @ (variance / orders)))) <= precision:
                break
            # Neyman's allocation. The run that guides it is discarded, since it would bias a mean.
            need = mixed * share * np.sqrt(variance + _UNSEEN)
            orders = np.maximum(least, 1.1 * 1.5**attempt * need * need.sum() // precision**2)
            orders = orders.astype(int)
        self.losses, self.orders = means[0], int(orders[mixed].sum())
        error, size, cost, disagreement = map(patterns.mean, means)
        paid = None if tally.ensemble.costs is None else cost
        judged = error if tally.ensemble.is_judged else None
        self.replay = Replay(judged, size, paid, disagreement, spread)

    def _run(self, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pattern's four means over so many orders, and the variance of the precise one."""
        sums, held = np.zeros((5, len(orders))), 0 if self.tally.ensemble.is_judged else 3
        for votes in self.tally.sizes.tolist():
            rows = np.flatnonzero(self.tally.patterns.votes == votes)
            runs = np.repeat(rows, orders[rows])
            for block in np.array_split(runs, 1 + len(runs) * min(votes, _BLOCK // 2) // _BLOCK):
                distinct, starts, times = np.unique(block, return_index=True, return_counts=True)
                found = self._outcomes(distinct, times)
                sums[:, distinct] += np.add.reduceat([*found, found[held] ** 2], starts, axis=1)
        means = sums / orders
        variance = (means[4] - means[held] ** 2) * orders / (orders - 1)
        return means[:4], np.where(variance > 1e-12, variance, 0)

    def _outcomes(self, rows: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """The loss, the size, the cost and the disagreement of each order of these patterns."""
        tally, patterns, answers = self.tally, self.tally.patterns, self.tally.patterns.answers

        def by_order(table: np.ndarray) -> np.ndarray:
            return table.T.repeat(times, axis=1)

        counts, worth = patterns.table(answers.count, rows), patterns.table(answers.worth, rows)
        taken = self._take(counts, times) if self.rule else self._take_at_once(by_order(counts))
        first = (taken[1:] == taken[1:].max(axis=0)) & (taken[1:] > 0)
        loss = plurality_loss(first, by_order(worth[:, 1:]), tally.ties, axis=0)
        top = counts[:, 1:].max(axis=1, keepdims=True)
        strays, level = count_true(first & by_order(counts[:, 1:] < top), 0), count_true(first, 0)
        disagreement = np.where(level, strays / level.clip(1), by_order(top)[0] > 0)
        size = cost = taken.sum(axis=0)
        if tally.ensemble.costs is not None:
            cost = (by_order(patterns.table(tally.prices, rows)) * taken).sum(axis=0)
        return [loss, size, cost, disagreement]

    def _take_at_once(self, counts: np.ndarray) -> np.ndarray:
        """What `_take` gives without a rule: a multivariate hypergeometric draw."""
        rest = counts[:, 0].sum()
        wanted = min(self.L, rest)
        for answer in counts:
            rest = rest - answer
            answer[:] = self._rng.hypergeometric(answer, rest, wanted)
            wanted = wanted - answer
        return counts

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


def stopping_rules(tally: Tally) -> list[dict[str, Any]]:
    """A few rules, cheapest first. Those that are `safe` do as well as the vote of all.

    With a truth that takes a paired test over the items. The rules are tested from the most
    cautious down, until one fails, so that trying several adds no false passes.
    """
    most, is_judged = tally.most, tally.ensemble.is_judged
    if most < 3:
        raise DoesNotApply("it takes three votes on an item")
    if most > _LONGEST or tally.patterns.votes.sum() > _MOST_VOTES:
        raise DoesNotApply("slow at this size; see Report.replay")
    error = tally.error("vote") if is_judged else DISAGREEMENT
    noise = (Interval.of_share(error, tally.ensemble.N).high - error) / 2
    # What may be given up: the vote's standard error, but not half of its gain on a single vote.
    margin = min(max(noise, error / 50), (tally.error("single") - error) / 2)
    # Orders need be drawn only until their noise is lost in that of the items.
    precision = max(noise / 20, SAMPLING_ERROR)
    *tried, (name, settled) = [
        (name, Replayer(tally, rule, most, precision))
        for name, (rule, _) in STOPS.items()
        if rule == UntilSettled() or 2 * rule.needs((), L=most) <= most
    ]
    exact = {"error": error, "at_most": 0.0} if is_judged else {"at_most": None}
    rows, safe = [{"rule": name, **settled.replay._asdict(), **exact, "safe": True}], True
    for name, each in sorted(tried, key=lambda pair: -pair[1].replay.size):
        if each.replay.size >= settled.replay.size:
            continue
        if is_judged:
            loss, at_most = _added_error(each)
            safe &= loss <= min(margin / 4, 0.01) and at_most <= margin
        else:
            at_most, safe = None, safe and each.replay.disagreement <= DISAGREEMENT
        rows.append({"rule": name, **each.replay._asdict(), "at_most": at_most, "safe": safe})
    return rows[::-1]


def advised_rule(rules: list[dict[str, Any]], votes: float, vote_gains: bool) -> Any:
    """The cheapest of `stopping_rules` that is safe and worth its trouble, or None.

    `votes` is the mean in hand. Unless the vote clearly gains on one vote, the items are too few to
    test a rule that may change an answer. The last rule never does, so it needs no test.
    """
    *tested, settled = rules
    cheap = (row for row in tested if vote_gains and row["safe"] and row["size"] <= 0.75 * votes)
    return next(cheap, settled if settled["size"] <= 0.9 * votes else None)


def _added_error(rule: Replayer) -> tuple[float, float]:
    """The error that a rule adds to the vote's, and its upper 95% bound for other such items."""
    patterns, N = rule.tally.patterns, rule.tally.ensemble.N
    loss = patterns.mean(added := rule.losses - patterns.loss("vote", rule.tally.ties))
    # One item that is wholly lost stands for the sorts of item that have not been seen.
    variance = (patterns.weight @ (added - loss) ** 2 + 1) / N**2 + rule.replay.sampling_error**2
    return loss, loss + float(ndtri(0.95) * np.sqrt(variance))
