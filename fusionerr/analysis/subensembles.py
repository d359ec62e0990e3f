"""The error of L of an item's votes, averaged over every way to choose them (maj@k and pass@k)."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from fusionerr.analysis.interval import Interval, Z
from fusionerr.analysis.patterns import Patterns, majority_loss, plurality_loss
from fusionerr.analysis.replay import Replayer
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties, tie_loss

#: Counts of subsets overflow a float beyond about this many votes.
EXACT_VOTES = 1000
#: Multiplications that the exact plurality curve may take: a second or two.
EXACT_WORK = 5e8
#: The random counts that one sampled point may draw, and the patterns that it draws from.
SAMPLED_WORK, SAMPLED_PATTERNS = 2_000_000, 3000
#: Floats held at a time.
BLOCK = 2**20


class SubEnsembles:
    """Error against L, up to the votes in hand. An item with fewer than L votes uses them all."""

    def __init__(self, patterns: Patterns, ties: Ties) -> None:
        self.patterns = patterns
        self.ties = ties
        self._vote_is_majority = patterns.rivals.max() <= 1 and not patterns.blank.any()

    def error(self, L: int, rule: str) -> Interval:
        """Exact, or for a costly plurality sampled, with the sample's 95% interval."""
        patterns = self.patterns
        if patterns.votes.max() <= L:
            return Interval.exact(patterns.error(rule, self.ties))
        if rule != "vote" or L == 1 or self._vote_is_majority:
            return Interval.exact(self._from_right_votes(L, rule))
        if self._exact_plurality is None:
            return _sampled_plurality(patterns, L, self.ties)
        return Interval.exact(float(self._exact_plurality[L]))

    @property
    def is_exact(self) -> bool:
        return self._vote_is_majority or self._exact_plurality is not None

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
            chance = np.exp(ways - ways.max(axis=1, keepdims=True, initial=-np.inf))
            loss = hits == 0 if rule == "oracle" else majority_loss(hits, drawn, self.ties)
            losses.append((chance * loss).sum(axis=1) / chance.sum(axis=1))
        return self.patterns.mean(np.concatenate(losses)[place])

    @cached_property
    def _exact_plurality(self) -> np.ndarray | None:
        """The plurality's error for L = 0, 1, ..., or None where that would take too long."""
        patterns = self.patterns
        most = int(patterns.votes.max())
        if most > EXACT_VOTES or _work(patterns) > EXACT_WORK:
            return None
        choose = _pascal(most)
        total = np.zeros(most + 1)
        for width in np.unique(patterns.rivals):
            rows = np.flatnonzero(patterns.rivals == width)
            for block in np.array_split(rows, 1 + len(rows) * (width + 1) * most // BLOCK):
                total += patterns.weight[block] @ _plurality(patterns[block], choose, self.ties)
        return np.clip(total / patterns.weight.sum(), 0, 1)


class GradedSubEnsembles:
    """The vote's error against L, where a grader passed several answers on an item.

    The vote is worth the sum, over the answers, of each one's worth times its chance of winning.
    That chance is the vote's accuracy on an item that has the answer for its truth.
    """

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.tally, self.ties = tally, ties
        urns = tally.urns
        counts, worth, _ = urns.contents(np.arange(len(urns)))
        urn, truth = np.nonzero(worth)
        others = counts[urn]
        others[:, 0] = others[np.arange(len(urn)), truth] = 0
        self._weight = urns.weight[urn] * worth[urn, truth]
        self._wins = None
        if len(urn):
            rivals = np.nonzero(others)[0], others[others > 0]
            patterns, place = Patterns.of(counts[urn, truth], counts[urn, 0], *rivals)
            patterns = replace(patterns, weight=np.bincount(place, self._weight))
            self._wins = SubEnsembles(patterns, "split")

    def error(self, L: int) -> Interval:
        """The sum does not hold where a tie goes to its best or worst answer: that is sampled."""
        tally = self.tally
        if self._wins is None or tally.urns.votes.max() <= L:
            return Interval.exact(tally.error_of("vote", self.ties))
        if self.ties != "split" and L > 1:
            sampled = Replayer(tally, None, L, self.ties).replay
            return Interval.around(sampled.error, Z * sampled.sampling_error)
        share = self._weight.sum() / tally.ensemble.N
        return Interval(
            *np.clip(1 - share * np.subtract(1, self._wins.error(L, "vote")), 0, 1).tolist()
        )

    @property
    def is_exact(self) -> bool:
        return self._wins is None or (self.ties == "split" and self._wins.is_exact)


def _pascal(n: int) -> np.ndarray:
    choose = np.zeros((n + 1, n + 1))
    choose[:, 0] = 1
    for row in range(1, n + 1):
        choose[row, 1:] = choose[row - 1, 1:] + choose[row - 1, :-1]
    return choose


def _work(patterns: Patterns) -> float:
    """A rough count of the multiplications in `_plurality`."""
    total = 0.0
    for hits in range(1, np.minimum(patterns.right, patterns.top).max() + 1):
        able = (patterns.sizes >= hits) & (patterns.right >= hits)[:, None]
        rivals = (patterns.repeats * able).sum(axis=1, dtype=float)
        total += hits * (hits * rivals**3 + patterns.votes.max() * rivals).sum()
    return total


def _plurality(patterns: Patterns, choose: np.ndarray, ties: Ties) -> np.ndarray:
    """Each pattern's error at each L: the subsets that lose, counted by their right votes."""
    right, wrong, votes = patterns.right, patterns.leaders(EXACT_VOTES), patterns.votes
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


def _sampled_plurality(patterns: Patterns, L: int, ties: Ties) -> Interval:
    """Draw sub-ensembles, pattern by pattern, and see how far they move from the whole vote."""
    whole = patterns.error("vote", ties)
    mixed = (patterns.votes > L) & (patterns.right > 0) & (patterns.right < patterns.votes)
    if not mixed.any():
        return Interval.exact(whole)
    share, patterns = patterns.mean(mixed), patterns[mixed].thinned(SAMPLED_PATTERNS)
    weight = patterns.weight / patterns.weight.sum()
    draws = 8 + (SAMPLED_WORK * weight / (patterns.rivals + 4)).astype(int)

    rng = np.random.default_rng(L)
    means, variances = np.empty((2, len(patterns)))
    for row in range(len(patterns)):
        wrong = np.repeat(patterns.sizes[row], patterns.repeats[row])
        urn = np.concatenate([[patterns.blank[row], patterns.right[row], 0], wrong])
        drawn = rng.multivariate_hypergeometric(urn, L, draws[row])
        losses = plurality_loss(drawn[:, 1], drawn[:, 2:], ties)
        means[row], variances[row] = losses.mean(), losses.var(ddof=1)
    shifts = means - patterns.loss("vote", ties)
    variance = weight**2 @ (variances / draws) + patterns.thinning_variance(shifts)
    # The second term keeps the interval open where every draw came out alike.
    margin = Z * np.sqrt(variance) + 3 / draws.sum()
    return Interval.around(whole + share * (weight @ shifts), share * margin)
