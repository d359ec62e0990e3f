"""How the plurality's error on these items would change, had each of them L votes.

The forecast is an empirical Bayes posterior mean. An item's probabilities for each label are drawn
from their posterior, given the votes that it has, and its missing votes from those probabilities.

A few votes cannot tell an item of accuracy 0.45 from one of 0.55, however many items there are, so
the range is not that of the fit. It spans the populations of items that the profile likelihood
does not reject, widened by the luck of the missing votes and, for named members, of the members.
"""

from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv, ndtr, ndtri, stdtrit

from fusionerr.analysis.answers import Answers, plurality_loss
from fusionerr.analysis.fits.difficulty import Components, Difficulty, Profile
from fusionerr.analysis.interval import Z
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties

#: The items that are drawn from the fitted population. An extreme one takes a quarter as many.
POSTERIOR_DRAWS = 20_000
#: Besides an item's commonest wrong labels, so many are followed that it has not had yet.
NEWCOMERS = 8
# The multiples of the votes in hand at which the best and the worst populations are sought.
_MULTIPLES = (4, 32)


class Population:
    """About `size` items, drawn from each pattern's `posterior` over the `components`.

    A draw has `counts` of votes so far and `shares` of the votes to come: for the truth, and then
    for the rivals that are followed.
    """

    def __init__(self, fit: Difficulty, components: Components, posterior: Any, size: int) -> None:
        self.fit, patterns, rng, rivals = fit, fit.patterns, fit.rng, fit.rivals
        right, wrong, blank, top = patterns.right, patterns.wrong, patterns.blank, patterns.top
        # Most of the draws go to common patterns that are close to a tie.
        upset = ndtr(-abs(right - top) / np.sqrt(right + top + 1))
        a, b = fit.components.accuracy[-1]
        minority = betainc(a + right, b + wrong, 0.5)
        effort = patterns.weight * (np.sqrt(np.minimum(upset, minority)) + 0.01)
        self.draws = 3 + np.round(size * effort / effort.sum()).astype(int)
        self.rows = rows = np.repeat(np.arange(len(right)), self.draws)
        self.starts = np.cumsum(self.draws) - self.draws

        # The components are drawn by systematic sampling.
        offsets = rng.uniform(0.001, 0.999, len(posterior)) - self.starts
        uniforms = (np.arange(len(rows)) + offsets[rows]) / self.draws[rows]
        drawn = np.searchsorted(np.cumsum(posterior), rows + uniforms) % posterior.shape[1]
        accuracy, concentration, blank_rate = (each[drawn] for each in components)

        known = np.vstack([right, patterns.wrong_counts().T])
        newcomers = min(rivals + 1 - len(known), NEWCOMERS)
        self.counts = np.pad(known, [(0, newcomers), (0, 0)]).take(rows, axis=1)
        self.shares = shares = np.zeros(self.counts.shape)
        left = 1 - rng.beta(*(blank_rate + np.column_stack([blank, right + wrong])[rows]).T)
        shares[0] = left * rng.beta(*(accuracy + np.column_stack([right, wrong])[rows]).T)
        # Stick-breaking. A label not yet seen is picked by size, which is worth one vote.
        each, wrong = concentration / rivals, wrong[rows]
        for rival, count in enumerate(self.counts[1:], 1):
            left, wrong = left - shares[rival - 1], wrong - count
            shares[rival] = left
            if rival < rivals:
                shares[rival] *= rng.beta(count.clip(1) + each, wrong + (rivals - rival) * each)

    def top_up(self, L: int, ties: Ties) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each pattern's loss, once its draws have L votes."""
        patterns, rng = self.fit.patterns, np.random.default_rng([self.fit.seed, 1])
        missing = np.maximum(L - patterns.votes, 0)[self.rows]
        # To save time, no votes are drawn for a label that is too far behind to catch up.
        gain = missing * self.shares
        mean, reach = self.counts + gain, 3 * np.sqrt(gain.clip(0)) + 1
        may_win = mean + reach >= (mean - reach).max(axis=0)
        shares = np.pad(self.shares * may_win, [(0, 1), (0, 0)])
        later = _loss(self.counts + rng.multinomial(missing, shares.T).T[:-1], ties)
        means, squares = np.add.reduceat([later, later**2], self.starts, axis=1) / self.draws
        return means, np.maximum(squares - means**2, 0)


class Forecaster:
    """Fitted once, then asked for any L. The same votes always give the same answer."""

    def __init__(self, tally: Tally, fit: Difficulty) -> None:
        self.fit, self.patterns, self.ties = fit, fit.patterns, tally.ties
        self.member_margin, patterns, profile = member_margin(tally), fit.patterns, Profile(fit)
        self.present = _loss(np.vstack([patterns.right, patterns.wrong_counts(1000).T]), self.ties)
        centred = self.present - patterns.mean(self.present)

        # The fitted population comes first, and then the extreme ones.
        self.populations = [Population(fit, fit.components, fit.posterior(), POSTERIOR_DRAWS)]
        for L in tally.usual * np.array(_MULTIPLES):
            # On these items the error at L is the population's, plus a multiple of the amount by
            # which their present error exceeds the population's. That multiple is a regression's.
            later = self.populations[0].top_up(L, self.ties)[0]
            slope = patterns.mean(centred * later) / (patterns.mean(centred**2) + 1e-9)
            now, then = self._rough_errors(profile.components, L)
            for sign in (-1, 1):
                posterior, size = profile.extreme(sign * (then - slope * now)), POSTERIOR_DRAWS // 4
                self.populations.append(Population(fit, profile.components, posterior, size))

    def change(self, L: int) -> tuple[float, float, float]:
        """The change in error from topping every item up to L votes, and its range's two ends."""
        patterns, weight, N = self.patterns, self.patterns.weight, self.patterns.weight.sum()
        later, variance = np.stack([each.top_up(L, self.ties) for each in self.populations], axis=1)
        moves = (later - self.present) * (patterns.votes < L)
        # The noise is that of the missing votes, of the draws, and of thinning the patterns.
        draws = np.array([each.draws for each in self.populations])
        noise = (variance * (1 + weight / draws) + moves**2 * (weight - patterns.items)) @ weight
        changes, unseen = moves @ weight / N, patterns.mean(np.maximum(1 - patterns.votes / L, 0))
        # Half an item is the correction for continuity.
        margins = np.sqrt(Z**2 * noise / N**2 + self.member_margin**2 * unseen) + 0.5 / N
        # A change that the bootstrapped fits cannot tell from none is drawn towards none.
        now, then = self._rough_errors(self.fit.components, L)
        if spread := np.var(self.fit.mixtures[1:] @ (then - now), ddof=1):
            changes[0] *= -np.expm1(-(changes[0] ** 2) / spread)
        return changes[0], min(changes - margins), max(changes + margins)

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


def _loss(counts: np.ndarray, ties: Ties) -> np.ndarray:
    """The plurality's loss on each column of counts, of which the first is the truth's."""
    first = counts == counts.max(axis=0).clip(1)
    return plurality_loss(first, np.arange(len(counts))[:, None] == 0, ties, axis=0)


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
    members = max(float(load.sum() ** 2 / (load @ load)), 2)
    excess = max(float(totals @ totals - alike), 0) * (members - 1) / members
    return float(stdtrit(members - 1, 0.975) * np.sqrt(excess) / ensemble.N)
