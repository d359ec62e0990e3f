"""How the plurality's error on these items would change, had each of them L votes.

An item's chances for each label are drawn from their posterior, given the votes that it has, and
its missing votes from those chances. All fits share one set of posterior draws, by reweighting.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtr, stdtrit

from fusionerr.analysis.difficulty import Difficulty, fit_difficulty
from fusionerr.analysis.ensemble import UNKNOWN, Ensemble
from fusionerr.analysis.interval import Z
from fusionerr.analysis.patterns import Patterns, plurality_loss, vote_loss
from fusionerr.analysis.tally import Tally, blocks, whose
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN

PATTERNS = 1000
POSTERIOR_DRAWS = 20_000
#: The wrong labels that are followed: an item's commonest, and some that it has not had yet.
LEADERS = 12
NEWCOMERS = 8


class MemberEffect(NamedTuple):
    """The variance of the vote's error from the choice of members, with its degrees of freedom."""

    variance: float = 0.0
    freedom: float = 1.0


def member_effect(tally: Tally, ties: Ties) -> MemberEffect:
    """The jackknife over members, less what it would be if they were all alike."""
    ensemble, patterns = tally.ensemble, tally.patterns
    if not ensemble.named or len(ensemble.members) < 2:
        return MemberEffect()
    close = (abs(patterns.right - patterns.top) <= 1)[tally.place]
    totals, alike = np.zeros(len(ensemble.members)), 0.0
    for rows, block in blocks(ensemble):
        votes = np.flatnonzero(np.repeat(close[rows], block.sizes))
        item, member = whose(block, votes)
        shifts = _shifts_without_each_vote(block, votes, item, ties)
        totals += np.bincount(member, shifts, len(totals))
        alike += shifts @ shifts
    load = tally.member_votes.astype(float)
    members = max(float(load.sum() ** 2 / (load @ load)), 2.0)
    excess = max(float(totals @ totals - alike), 0.0) * (members - 1) / members
    return MemberEffect(float(excess / ensemble.N**2), float(members - 1))


def _shifts_without_each_vote(
    ensemble: Ensemble, votes: np.ndarray, item: np.ndarray, ties: Ties
) -> np.ndarray:
    """An item's error without each of those votes, from its mean over the item's votes."""
    said = ensemble.votes[votes]
    is_right = ensemble.right[votes]
    _, group, sizes = np.unique(
        item * (len(ensemble.labels) + 2) + np.where(is_right, UNKNOWN, said),
        return_inverse=True,
        return_counts=True,
    )
    count = np.where(is_right | (said == ABSTAIN), 0, sizes[group])
    tops = np.zeros(ensemble.N, np.int64)
    np.maximum.at(tops, item, count)
    top = tops[item]

    def in_item(values: np.ndarray) -> np.ndarray:
        return np.bincount(item, values, ensemble.N)[item]

    leads = (count == top) & (top > 0)
    level = in_item(leads) / np.maximum(top, 1)
    runners_up = in_item((count == top - 1) & (count > 0)) / np.maximum(top - 1, 1)
    falls = leads & (level == 1)
    level = np.where(falls, 1 + runners_up, level - leads)
    loss = vote_loss(in_item(is_right) - is_right, top - falls, level, ties)
    return loss - in_item(loss) / ensemble.sizes[item]


class Forecaster:
    """Fitted once, then asked for any L. The same votes always give the same answer."""

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.patterns = patterns = tally.patterns.thinned(PATTERNS)
        self.ties, self.members = ties, member_effect(tally, ties)
        rivals = tally.rivals
        # Seeded by the data, so that sampling noise does not lean the same way in every study.
        self.seed = int(patterns.items @ (31 * patterns.right + patterns.top**2))
        rng = np.random.default_rng(self.seed)
        fit = fit_difficulty(patterns, rivals, rng)
        self.trust = fit.trust

        self.draws = _allocation(patterns, fit)
        self.rows = np.repeat(np.arange(len(patterns)), self.draws)
        self.starts = np.cumsum(self.draws) - self.draws
        kinds, self.weights = self._draw_kinds(fit, rng)
        self.counts, self.shares = _draw_shares(patterns, self.rows, fit, kinds, rivals, rng)
        self.present = self._loss(self.counts[self.starts])

    def change(self, L: int) -> tuple[float, float]:
        """The change in error from topping every item up to L votes, and its margin."""
        patterns, N = self.patterns, self.patterns.weight.sum()
        missing = np.maximum(L - patterns.votes, 0)
        rng = np.random.default_rng([self.seed, 1])
        loss = self._loss(self.counts + rng.multinomial(missing[self.rows], self.shares)[:, :-1])
        errors = np.add.reduceat(self.weights * loss, self.starts, axis=1)
        single, mixed, *bootstrapped = (errors - self.present) @ patterns.weight / N
        blend = np.array([self.trust, 1 - self.trust])
        fitted, refits = blend @ [single, mixed], np.var(bootstrapped, ddof=1)
        change = _shrunk(fitted, refits)

        expected = blend @ errors[:2]
        squares = np.add.reduceat((blend @ self.weights[:2]) * loss**2, self.starts)
        variance = np.maximum(squares - expected**2, 0)
        unseen = patterns.mean(missing / L)
        variances = [
            # How the missing votes fall; how the draws fell; which patterns were kept.
            patterns.weight @ variance / N**2,
            patterns.weight**2 @ (variance / self.draws) / N**2,
            patterns.thinning_variance(expected - self.present),
            # The mixture's fit, the choice between the two fits, and that of "no change".
            refits,
            blend.prod() * (single - mixed) ** 2,
            (fitted - change) ** 2,
            # What few votes cannot tell about θ, however many items there are.
            (1.2 * unseen * patterns.mean(variance / patterns.votes)) ** 2,
            (0.1 * unseen * change) ** 2,
        ]
        members = stdtrit(self.members.freedom, 0.975) ** 2 * self.members.variance * unseen
        return float(change), float(np.sqrt(Z**2 * sum(variances) + members))

    def _loss(self, counts: np.ndarray) -> np.ndarray:
        return plurality_loss(counts[:, 0], counts[:, 1:], self.ties)

    def _draw_kinds(
        self, fit: Difficulty, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's kind, and its weights under the single kind, the mixture and bootstraps."""
        rows = self.rows
        proposal = fit.likelihood * (fit.mixtures[0] + fit.mixtures.mean(axis=0))
        share = np.clip(fit.trust, 0.25, 0.6)
        proposal *= (1 - share) / proposal.sum(axis=1, keepdims=True)
        proposal[:, -1] += share

        # Evenly spaced draws: with five or more, each pattern has one of the single kind.
        rank = np.arange(len(rows)) - self.starts[rows]
        uniforms = (rank + rng.uniform(0.001, 0.999, len(proposal))[rows]) / self.draws[rows]
        kinds = np.searchsorted(np.cumsum(proposal), rows + uniforms) - rows * proposal.shape[1]

        mixed = fit.mixtures[:, kinds] * (fit.likelihood / proposal)[rows, kinds]
        weights = np.vstack([kinds == proposal.shape[1] - 1, mixed])
        return kinds, weights / np.add.reduceat(weights, self.starts, axis=1)[:, rows]


def _shrunk(change: float, variance: float) -> float:
    """A change that the fit cannot tell from none is drawn towards none; a clear one stays."""
    return -change * np.expm1(-(change**2) / variance) if variance > 0 else change


def _allocation(patterns: Patterns, fit: Difficulty) -> np.ndarray:
    """The posterior draws for each pattern: most go where many items hang in the balance."""
    right, top = patterns.right, patterns.top
    upset = ndtr(-abs(right - top) / np.sqrt(right + top + 1))
    a, b = fit.accuracy[-1]
    minority = betainc(a + right, b + patterns.wrong, 0.5)
    effort = patterns.weight * (np.sqrt(np.minimum(upset, minority)) + 0.01)
    return 5 + np.round(POSTERIOR_DRAWS * effort / effort.sum()).astype(int)


def _draw_shares(
    patterns: Patterns,
    rows: np.ndarray,
    fit: Difficulty,
    kinds: np.ndarray,
    rivals: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's votes so far and its chances: the truth, the rivals, then all the rest."""
    right, wrong = patterns.right[rows], patterns.wrong[rows]
    leaders = patterns.leaders(LEADERS)
    followed = min(rivals, leaders.shape[1] + NEWCOMERS)
    counts = np.zeros((len(rows), 1 + followed), np.int64)
    counts[:, 0], counts[:, 1 : 1 + leaders.shape[1]] = right, leaders[rows]

    shares = np.zeros((len(rows), 2 + followed))
    left = 1 - rng.beta(
        *(fit.blank_rate[kinds].T + np.stack([patterns.blank[rows], right + wrong]))
    )
    shares[:, 0] = left * rng.beta(*(fit.accuracy[kinds].T + np.stack([right, wrong])))
    # Stick-breaking. A label not yet seen is picked by size, which is worth one vote.
    each = fit.concentration[kinds] / rivals
    for rival in range(1, followed + 1):
        left, wrong = left - shares[:, rival - 1], wrong - counts[:, rival]
        shares[:, rival] = left
        if rival < rivals:
            own = np.maximum(counts[:, rival], 1) + each
            shares[:, rival] *= rng.beta(own, wrong + (rivals - rival) * each)
    return counts, shares
