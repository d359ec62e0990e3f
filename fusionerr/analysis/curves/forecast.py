"""How the plurality's error on these items would change, had each of them L votes.

The forecast is an empirical Bayes posterior mean. An item's probabilities for each label are drawn
from their posterior, given the votes that it has, and its missing votes from those probabilities.

A few votes cannot tell an item of accuracy 0.45 from one of 0.55, however many items there are, so
the range is not that of the fit. It spans the populations of items that the profile likelihood
does not reject, widened by the luck of the missing votes and, for named members, of the members.
"""

import numpy as np
from scipy.special import betainc, betaincinv, ndtr, ndtri, stdtrit

from fusionerr.analysis.answers import Answers, plurality_loss
from fusionerr.analysis.fits.difficulty import Components, Difficulty, Profile
from fusionerr.analysis.interval import Z
from fusionerr.analysis.tally import Tally

POSTERIOR_DRAWS = 20_000
#: Besides an item's commonest wrong labels, so many are followed that it has not had yet.
NEWCOMERS = 8
# The multiples of the votes in hand at which the best and the worst populations are sought.
_MULTIPLES = (4, 32)


class Forecaster:
    """Fitted once, then asked for any L. The same votes always give the same answer."""

    def __init__(self, tally: Tally, fit: Difficulty) -> None:
        self.fit, self.patterns, self.ties = fit, fit.patterns, tally.ties
        self.member_margin, patterns = member_margin(tally), fit.patterns
        right, top = patterns.right, patterns.top
        self.present = self._loss(np.column_stack([right, patterns.wrong_counts(1000)]))

        # Most of the posterior draws go to common patterns that are close to a tie.
        upset = ndtr(-abs(right - top) / np.sqrt(right + top + 1))
        a, b = fit.components.accuracy[-1]
        minority = betainc(a + right, b + patterns.wrong, 0.5)
        effort = patterns.weight * (np.sqrt(np.minimum(upset, minority)) + 0.01)
        self.draws = 5 + np.round(POSTERIOR_DRAWS * effort / effort.sum()).astype(int)
        self.rows = np.repeat(np.arange(len(patterns)), self.draws)
        self.starts = np.cumsum(self.draws) - self.draws
        #: Each draw's votes so far: for the truth, and then for the rivals that are followed.
        known = np.column_stack([right, patterns.wrong_counts()])
        newcomers = min(fit.rivals + 1 - known.shape[1], NEWCOMERS)
        self.counts = np.pad(known, [(0, 0), (0, newcomers)])[self.rows]

        # The fitted population comes first, and then the extreme ones.
        self.populations, profile = [self._draw(fit.components, fit.posterior())], Profile(fit)
        centred = self.present - patterns.mean(self.present)
        for L in tally.usual * np.array(_MULTIPLES):
            # On these items the error at L is the population's, plus a multiple of the amount by
            # which their present error exceeds the population's. That multiple is a regression's.
            later = self._top_up(self.populations[0], L)[0]
            slope = patterns.mean(centred * later) / (patterns.mean(centred**2) + 1e-9)
            now, then = self._rough_errors(profile.components, L)
            for sign in (-1, 1):
                posterior = profile.extreme(sign * (then - slope * now))
                self.populations.append(self._draw(profile.components, posterior))

    def change(self, L: int) -> tuple[float, float, float]:
        """The change in error from topping every item up to L votes, and its range's two ends."""
        patterns, weight, N = self.patterns, self.patterns.weight, self.patterns.weight.sum()
        later, variance = np.stack([self._top_up(each, L) for each in self.populations], axis=1)
        changes = (later - self.present) @ weight / N
        # The noise is that of the missing votes, of the draws, and of thinning the patterns.
        noise = variance @ (weight + weight**2 / self.draws)
        noise += (later - self.present) ** 2 @ (weight * (weight - patterns.items))
        unseen = patterns.mean(np.maximum(1 - patterns.votes / L, 0))
        # Half an item is the correction for continuity.
        margins = np.sqrt(Z**2 * noise / N**2 + self.member_margin**2 * unseen) + 0.5 / N
        # A change that the bootstrapped fits cannot tell from none is drawn towards none.
        now, then = self._rough_errors(self.fit.components, L)
        if spread := np.var(self.fit.mixtures[1:] @ (then - now), ddof=1):
            changes[0] *= -np.expm1(-(changes[0] ** 2) / spread)
        return changes[0], min(changes - margins), max(changes + margins)

    def _draw(self, components: Components, posterior: np.ndarray) -> np.ndarray:
        """Each draw's probabilities of the truth, the rivals and all the rest, given its votes."""
        patterns, rows, rng, rivals = self.patterns, self.rows, self.fit.rng, self.fit.rivals
        # The components are drawn by systematic sampling.
        offsets = rng.uniform(0.001, 0.999, len(posterior)) - self.starts
        uniforms = (np.arange(len(rows)) + offsets[rows]) / self.draws[rows]
        drawn = np.searchsorted(np.cumsum(posterior), rows + uniforms) % posterior.shape[1]
        accuracy, concentration, blank_rate = (each[drawn] for each in components)

        right, wrong, blank = patterns.right[rows], patterns.wrong[rows], patterns.blank[rows]
        shares = np.zeros((len(rows), self.counts.shape[1] + 1))
        left = 1 - rng.beta(*(blank_rate.T + np.stack([blank, right + wrong])))
        shares[:, 0] = left * rng.beta(*(accuracy.T + np.stack([right, wrong])))
        # Stick-breaking. A label not yet seen is picked by size, which is worth one vote.
        each = concentration / rivals
        for rival, count in enumerate(self.counts.T[1:], 1):
            left, wrong = left - shares[:, rival - 1], wrong - count
            shares[:, rival] = left
            if rival < rivals:
                shares[:, rival] *= rng.beta(count.clip(1) + each, wrong + (rivals - rival) * each)
        return shares

    def _top_up(self, shares: np.ndarray, L: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each pattern's loss, once its drawn items have L votes."""
        missing = np.maximum(L - self.patterns.votes, 0)
        rng = np.random.default_rng([self.fit.seed, 1])
        loss = self._loss(self.counts + rng.multinomial(missing[self.rows], shares)[:, :-1])
        means, squares = np.add.reduceat([loss, loss**2], self.starts, axis=1) / self.draws
        return np.where(missing, means, self.present), np.maximum(squares - means**2, 0)

    def _loss(self, counts: np.ndarray) -> np.ndarray:
        """The plurality's loss on each row of counts, of which the first is the truth's."""
        counts = counts.T.copy()
        first = counts == counts.max(axis=0).clip(1)
        return plurality_loss(first, np.arange(len(counts))[:, None] == 0, self.ties, axis=0)

    def _rough_errors(self, components: Components, L: int) -> tuple[np.ndarray, np.ndarray]:
        """Each component's error now and at L votes, if the counts of its labels were normal."""
        patterns, quantiles = self.patterns, (np.arange(64) + 0.5) / 64
        shapes, shape = np.unique(components.accuracy, axis=0, return_inverse=True)
        alphas, alpha = np.unique(components.concentration, return_inverse=True)
        rng, width = np.random.default_rng(0), min(self.fit.rivals, 20)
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


def member_margin(tally: Tally) -> float:
    """Half the 95% range of the vote's error over other choices of such members.

    Its variance is the jackknife's over the members, less what that would be if they were alike.
    """
    ensemble, patterns = tally.ensemble, tally.patterns
    close = ensemble.part((abs(patterns.right - patterns.top) <= 1)[tally.place])
    if not ensemble.named or len(ensemble.members) < 2 or not close.N:
        return 0.0
    totals, alike = np.zeros(len(ensemble.members)), 0.0
    for _, block in close.blocks():
        answers = Answers(block)
        loss = answers.loss_without_a_vote(tally.ties)
        mean = answers.sums(loss * answers.count) / block.sizes
        shifts = (loss - mean[answers.item])[answers.of_vote]
        totals += np.bincount(block.casters, shifts, len(totals))
        alike += shifts @ shifts
    load = tally.member_votes.astype(float)
    members = max(load.sum() ** 2 / (load @ load), 2)
    excess = max(totals @ totals - alike, 0) * (members - 1) / members
    return float(stdtrit(members - 1, 0.975) * np.sqrt(excess) / ensemble.N)
