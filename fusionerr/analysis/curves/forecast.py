"""How the plurality's error on these items would change, had each of them L votes.

The forecast is an empirical Bayes posterior mean. An item's probabilities for each label are drawn
from their posterior, given the votes that it has, and its missing votes from those probabilities.

A few votes cannot tell an item of accuracy 0.45 from one of 0.55, however many items there are, so
the range is not that of the fit. It spans the populations of items that the profile likelihood
does not reject, widened by the luck of the missing votes and, for named members, of the members.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv, ndtr, ndtri, stdtrit

from fusionerr.analysis.answers import plurality_loss
from fusionerr.analysis.ensemble import UNKNOWN, Ensemble
from fusionerr.analysis.fits.difficulty import PATTERNS, Components, Profile, fit_difficulty
from fusionerr.analysis.interval import Z
from fusionerr.analysis.tally import Patterns, Tally, blocks, vote_loss, whose
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN

POSTERIOR_DRAWS = 20_000
#: The wrong labels that are followed: an item's commonest, and some that it has not had yet.
COMMONEST, NEWCOMERS = 12, 8
# The multiples of the votes in hand at which the best and the worst populations are sought.
_MULTIPLES = (4, 32)


class Forecaster:
    """Fitted once, then asked for any L. The same votes always give the same answer."""

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.patterns = patterns = tally.patterns.thinned(PATTERNS)
        self.ties, self.members, self.rivals = ties, member_effect(tally, ties), tally.rivals
        # Seeded by the data, so that sampling noise does not lean the same way in every study.
        self.seed = int(patterns.items @ (31 * patterns.right + patterns.top**2))
        rng = np.random.default_rng(self.seed)
        self.fit = fit = fit_difficulty(patterns, self.rivals, rng)
        self.draws = _allocation(patterns, fit.components)
        self.rows = np.repeat(np.arange(len(patterns)), self.draws)
        self.starts = np.cumsum(self.draws) - self.draws

        # The fitted population comes first, and then the extreme ones.
        self.populations = [self._draw(fit.components, fit.posterior(), rng)]
        profile = Profile(patterns, fit.components, self.rivals)
        self.present = patterns.loss("vote", ties)
        centred = self.present - patterns.mean(self.present)
        for L in tally.usual_size * np.array(_MULTIPLES):
            # On these items the error at L is the population's, plus a multiple of the amount by
            # which their present error exceeds the population's. That multiple is a regression's.
            later = self._top_up(*self.populations[0], L)[0]
            slope = patterns.mean(centred * later) / (patterns.mean(centred**2) + 1e-9)
            now, then = self._rough_errors(profile.components, L)
            for sign in (-1, 1):
                posterior = profile.extreme(sign * (then - slope * now))
                self.populations.append(self._draw(profile.components, posterior, rng))

    def change(self, L: int) -> tuple[float, float, float]:
        """The change in error from topping every item up to L votes, and its range's two ends."""
        changes, noise = np.transpose([self._change(*each, L) for each in self.populations])
        now, then = self._rough_errors(self.fit.components, L)
        changes[0] = _shrunk(changes[0], np.var(self.fit.mixtures[1:] @ (then - now), ddof=1))
        unseen = self.patterns.mean(np.maximum(1 - self.patterns.votes / L, 0))
        members = stdtrit(self.members.freedom, 0.975) ** 2 * self.members.variance * unseen
        # Half an item is the correction for continuity.
        margins = np.sqrt(Z**2 * noise + members) + 0.5 / self.patterns.weight.sum()
        return changes[0].item(), min(changes - margins).item(), max(changes + margins).item()

    def _draw(
        self, components: Components, posterior: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Items of each pattern, with components from its posterior by systematic sampling."""
        rows = self.rows
        offsets = rng.uniform(0.001, 0.999, len(posterior)) - self.starts
        uniforms = (np.arange(len(rows)) + offsets[rows]) / self.draws[rows]
        drawn = np.searchsorted(np.cumsum(posterior), rows + uniforms) % posterior.shape[1]
        components = Components(*(each[drawn] for each in components))
        return _draw_shares(self.patterns, rows, components, self.rivals, rng)

    def _top_up(
        self, counts: np.ndarray, shares: np.ndarray, L: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each pattern's loss, once its drawn items have L votes."""
        missing, rng = np.maximum(L - self.patterns.votes, 0), np.random.default_rng([self.seed, 1])
        counts = counts + rng.multinomial(missing[self.rows], shares)[:, :-1]
        first = (counts == counts.max(axis=1, keepdims=True)) & (counts > 0)
        loss = plurality_loss(first, np.arange(counts.shape[1]) == 0, self.ties)
        means, squares = np.add.reduceat([loss, loss**2], self.starts, axis=1) / self.draws
        return np.where(missing, means, self.present), np.maximum(squares - means**2, 0)

    def _change(self, counts: np.ndarray, shares: np.ndarray, L: int) -> tuple[float, float]:
        """The mean change in error under one population, and its variance."""
        patterns, (later, variance) = self.patterns, self._top_up(counts, shares, L)
        changes = later - self.present
        # How the missing votes fall, how the draws fell, and which patterns were kept.
        weights = (patterns.weight + patterns.weight**2 / self.draws) / patterns.weight.sum() ** 2
        return patterns.mean(changes), weights @ variance + patterns.thinning_variance(changes)

    def _rough_errors(self, components: Components, L: int) -> tuple[np.ndarray, np.ndarray]:
        """Each component's error now and at L votes, if the counts of its labels were normal."""
        patterns, quantiles = self.patterns, (np.arange(64) + 0.5) / 64
        shapes, shape = np.unique(components.accuracy, axis=0, return_inverse=True)
        alphas, alpha = np.unique(components.concentration, return_inverse=True)
        rng, width = np.random.default_rng(0), min(self.rivals, 20)
        shares = np.stack([rng.dirichlet([a / width] * width, 64).T for a in alphas], axis=1)
        # By rival, accuracy, concentration and quantile.
        right = betaincinv(shapes[:, :1], shapes[:, 1:], quantiles)[:, None].clip(1e-9)
        wrong = (1 - right) * shares[:, None]
        noise = np.sqrt(wrong) * ndtri(rng.permuted([quantiles] * width, axis=1))[:, None, None]

        def errors(votes: float) -> np.ndarray:
            root = np.sqrt(votes * patterns.mean(1 - patterns.blank / patterns.votes))
            behind = (root * wrong + noise).max(axis=0) - root * right
            return ndtr(behind / np.sqrt(right)).mean(axis=2)[shape.ravel(), alpha]

        return errors(patterns.mean(np.minimum(patterns.votes, L))), errors(L)


def _shrunk(change: float, variance: float) -> float:
    """A change that the fit cannot tell from none is drawn towards none; a clear one stays."""
    return -change * np.expm1(-(change**2) / variance) if variance > 0 else change


def _allocation(patterns: Patterns, components: Components) -> np.ndarray:
    """The posterior draws for each pattern: most go to common patterns that are close to a tie."""
    right, top = patterns.right, patterns.top
    upset = ndtr(-abs(right - top) / np.sqrt(right + top + 1))
    a, b = components.accuracy[-1]
    minority = betainc(a + right, b + patterns.wrong, 0.5)
    effort = patterns.weight * (np.sqrt(np.minimum(upset, minority)) + 0.01)
    return 5 + np.round(POSTERIOR_DRAWS * effort / effort.sum()).astype(int)


def _draw_shares(
    patterns: Patterns,
    rows: np.ndarray,
    components: Components,
    rivals: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's votes so far and its probabilities: the truth, the rivals, then all the rest."""
    right, wrong = patterns.right[rows], patterns.wrong[rows]
    commonest = patterns.wrong_counts(COMMONEST)
    followed = min(rivals, commonest.shape[1] + NEWCOMERS)
    counts = np.zeros((len(rows), 1 + followed), np.int64)
    counts[:, 0], counts[:, 1 : 1 + commonest.shape[1]] = right, commonest[rows]

    shares = np.zeros((len(rows), 2 + followed))
    left = 1 - rng.beta(
        *(components.blank_rate.T + np.stack([patterns.blank[rows], right + wrong]))
    )
    shares[:, 0] = left * rng.beta(*(components.accuracy.T + np.stack([right, wrong])))
    # Stick-breaking. A label not yet seen is picked by size, which is worth one vote.
    each = components.concentration / rivals
    for rival in range(1, followed + 1):
        left, wrong = left - shares[:, rival - 1], wrong - counts[:, rival]
        shares[:, rival] = left
        if rival < rivals:
            own = np.maximum(counts[:, rival], 1) + each
            shares[:, rival] *= rng.beta(own, wrong + (rivals - rival) * each)
    return counts, shares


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
