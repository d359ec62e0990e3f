"""How items differ, fitted to their patterns of votes.

An item has a probability of a blank, and a probability θ that a cast vote is right. Its wrong votes
are shared among the rival labels by a symmetric Dirichlet of total concentration α: at α = 0 there
is a single rival, and with many labels this is the Chinese restaurant process. A component is a
beta distribution for each probability, with one α. Two fits are blended: the best single component,
and a mixture of many, fitted by EM.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import betaln, expit, gammaln, logit

from fusionerr.analysis.tally import Tally


def _bumps(number: int, strength: float) -> np.ndarray:
    """Betas for θ: always wrong, overlapping bumps that crowd towards 0 and 1, and always right."""
    means = np.sin(np.linspace(0, np.pi / 2, 2 * number + 1)[1::2]) ** 2
    return np.vstack([(1e-3, 1e3), strength * np.column_stack([means, 1 - means]), (1e3, 1e-3)])


#: The most patterns that a fit takes.
PATTERNS = 1000
#: The betas for θ in the fitted mixture, and the narrow ones of which `Profile` makes populations.
ACCURACIES, NARROW_ACCURACIES = _bumps(12, 24), _bumps(56, 3000)
#: The values of α, from a single rival to scattered errors.
CONCENTRATIONS = np.array([1e-6, 0.3, 1, 3, 10])
#: The betas for the probability of a blank: seldom, often, mostly.
BLANK_RATES = np.array([(0.2, 10), (2, 4), (4, 2)])
BOOTSTRAPS = 24
#: n votes fix only n moments of θ. Stopping early keeps the rest smooth.
EM_STEPS = 100
#: The gain in log likelihood at which the two fits count alike. The mixture is the noisier one.
CLEAR_GAIN = 4
#: The 95% quantile of chi-squared with three degrees of freedom. One would do for an inner point,
#: but a population of one or two levels of difficulty lies on an edge of the space of mixtures.
DEVIANCE = 7.81


class Components(NamedTuple):
    """For each component, its beta's shapes for θ, its α, and its beta's shapes for a blank."""

    accuracy: np.ndarray
    concentration: np.ndarray
    blank_rate: np.ndarray


class Difficulty:
    """Both fits, to at most `PATTERNS` patterns. The last of the `components` is the single one.

    `mixtures` has a row of weights for the data, then one for each bootstrap. `trust` is the single
    component's weight against the mixture.
    """

    def __init__(self, tally: Tally) -> None:
        self.patterns = patterns = tally.patterns.thinned(PATTERNS)
        self.rivals, weight = max(tally.rivals, 1), patterns.weight
        right, wrong, blank = patterns.right, patterns.wrong, patterns.blank
        # Seeded by the data, so that sampling noise does not lean the same way in every study.
        self.seed = int(patterns.items @ (31 * right + patterns.top**2))
        self.rng = np.random.default_rng(self.seed)

        accuracies = np.vstack([ACCURACIES, fit_beta(right, wrong, weight)])
        alphas = CONCENTRATIONS[:1]
        if self.rivals > 1:
            tried = np.geomspace(0.01, 1000, 61)
            # A faint pull towards 1 decides where no item has two wrong votes.
            fit = weight @ self._log_clustering(tried) - 0.02 * np.log(tried) ** 2
            alphas = np.append(CONCENTRATIONS, tried[fit.argmax()])
        blank_rates = np.array([fit_beta(blank, right + wrong, weight)])
        if patterns.mean(blank / patterns.votes) > 0.01:
            blank_rates = np.vstack([BLANK_RATES, blank_rates])
        self.components, self._likelihood = self.grid(accuracies, alphas, blank_rates)
        self.mixtures = self._by_em()

        # The trust falls once the mixture gains more than by overfitting. That is measured as in
        # WAIC, by how much the log likelihoods vary between the fits.
        gains = np.log(self._likelihood @ self.mixtures.T / self._likelihood[:, -1:])
        gain, freedom = weight @ gains[:, 0], weight @ gains[:, 1:].var(axis=1, ddof=1)
        self.trust = float(expit((CLEAR_GAIN + 2 * freedom - gain) / 3))

    def posterior(self) -> np.ndarray:
        """For each pattern, given its votes, the components' weights in the blend of both fits."""
        joint = self._likelihood * self.mixtures[0]
        blend = (1 - self.trust) * (joint / joint.sum(axis=1, keepdims=True))
        blend[:, -1] += self.trust
        return blend

    def grid(
        self, accuracies: np.ndarray, alphas: np.ndarray, blank_rates: np.ndarray
    ) -> tuple[Components, np.ndarray]:
        """A component for each combination, and each pattern's likelihood, up to a factor."""
        right, wrong, blank = self.patterns.right, self.patterns.wrong, self.patterns.blank
        i, j, k = np.indices((len(accuracies), len(alphas), len(blank_rates))).reshape(3, -1)
        logs = _log_beta_binomial(right, wrong, *accuracies.T)[:, i]
        logs += self._log_clustering(alphas)[:, j]
        logs += _log_beta_binomial(blank, right + wrong, *blank_rates.T)[:, k]
        likelihood = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -60))
        return Components(accuracies[i], alphas[j], blank_rates[k]), likelihood

    def _log_clustering(self, alphas: np.ndarray) -> np.ndarray:
        """The log probability that each pattern's wrong votes fall into its groups, for each α."""
        patterns, each = self.patterns, alphas[:, None] / self.rivals
        namings = gammaln(self.rivals + 1) - gammaln(self.rivals - patterns.rivals + 1)
        groups = patterns.answers.sums(gammaln(each + patterns.groups) - gammaln(each))
        return (namings + groups).T + gammaln(alphas) - gammaln(alphas + patterns.wrong[:, None])

    def _by_em(self) -> np.ndarray:
        """The components' weights, for the items as they are and under Bayesian bootstraps.

        Each bootstrap starts somewhere else, so that they also differ in what the votes leave open.
        The start stays in the fit with the weight of one item.
        """
        likelihood, items, weight = self._likelihood, self.patterns.items, self.patterns.weight
        size = likelihood.shape[1]
        counts = np.vstack([items, self.rng.gamma(items, size=(BOOTSTRAPS, len(items)))])
        starts = np.vstack([np.ones(size), self.rng.gamma(0.2, size=(BOOTSTRAPS, size)) + 1e-4])
        counts *= weight / items
        mixtures = starts = starts / starts.sum(axis=1, keepdims=True)
        for _ in range(EM_STEPS):
            mixtures = mixtures * ((counts / (mixtures @ likelihood.T)) @ likelihood) + starts
            mixtures /= mixtures.sum(axis=1, keepdims=True)
        return mixtures


class Profile:
    """The mixtures of narrow components that a likelihood-ratio test at 5% does not reject.

    The log likelihood is taken to second order about an EM fit. That makes each step of the search
    a non-negative least-squares problem, as in Wang's constrained Newton method.
    """

    def __init__(self, fit: Difficulty) -> None:
        patterns, (_, alphas, blank_rates) = fit.patterns, fit.components
        alphas = np.unique([*alphas, *[1e4] * (fit.rivals > 1)])
        self.components, likelihood = fit.grid(NARROW_ACCURACIES, alphas, blank_rates[-1:])
        N, weights = patterns.weight.sum(), np.ones(likelihood.shape[1])
        for _ in range(EM_STEPS):
            weights *= patterns.weight / (likelihood @ weights) @ likelihood / N
        self._likelihood = likelihood
        # A thinned pattern holds less evidence than its weight says.
        effective = N / patterns.mean(patterns.weight / patterns.items)
        ratios = likelihood / (likelihood @ weights)[:, None]
        # For weights w that sum to 1, the deviance is N |design w|² and a constant.
        design = np.sqrt(patterns.weight / N)[:, None] * (ratios - 2)
        # Its rank is low, and its principal axes make a far smaller problem.
        squares, axes = np.linalg.eigh(design.T @ design)
        self._design = (axes * np.sqrt(squares.clip(0))).T[squares > 0.01 / effective]
        self._allowed = self._solve(0 * weights)[1] + DEVIANCE / effective

    def extreme(self, values: np.ndarray) -> np.ndarray:
        """Each pattern's posterior under the mixture with the greatest mean of `values`."""
        gaps, low, high = (values.max() - values) / (np.ptp(values) + 1e-300), -3.5, 1.5
        # Bisection on the logarithm of a penalty, which ends just past the edge of rejection.
        rejected = None
        for _ in range(6):
            weights, misfit = self._solve(10 ** (middle := (low + high) / 2) * gaps)
            if misfit > self._allowed:
                high, rejected = middle, weights
            else:
                low = middle
        joint = self._likelihood * (weights if rejected is None else rejected)
        return joint / joint.sum(axis=1, keepdims=True)

    def _solve(self, penalty: np.ndarray) -> tuple[np.ndarray, float]:
        """The weights with the least misfit plus squared mean `penalty`, and that misfit."""
        rows = np.vstack([self._design, penalty, np.ones(len(penalty))])
        weights = nnls(rows, np.arange(len(rows)) == len(rows) - 1, maxiter=100 * len(penalty))[0]
        weights /= weights.sum()
        return weights, float(np.square(self._design @ weights).sum())


def fit_beta(hits: np.ndarray, misses: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The likeliest beta distribution for a probability that gave each item its hits and misses."""
    if not hits.any():
        return 1e-3, 1e6
    pairs, place = np.unique(np.stack([hits, misses]), axis=1, return_inverse=True)
    weight = np.bincount(place.ravel(), weight)

    # The surface has one broad peak and may level off towards an edge, so a shrinking grid is
    # safer than a gradient. The faint penalty keeps the answer finite there.
    share = (weight @ pairs[0] + 0.5) / (weight @ pairs.sum(axis=0) + 1)
    best, offsets = np.array([logit(share), 3.0]), np.indices((5, 5)).reshape(2, -1) / 2 - 1
    for reach in 0.65 ** np.arange(14):
        odds, size = tried = best[:, None] + reach * offsets * [[1.5], [3.5]]
        a, b = expit(odds) * np.exp(size), expit(-odds) * np.exp(size)
        fit = weight @ _log_beta_binomial(pairs[0], pairs[1], a, b)
        peak = np.argmax(fit - 0.005 * (odds**2 + size**2))
        best = tried[:, peak]
    return float(a[peak]), float(b[peak])


def _log_beta_binomial(hits: np.ndarray, misses: np.ndarray, a: Any, b: Any) -> np.ndarray:
    """The log probability of one sequence with so many hits and misses, under each beta."""
    return betaln(a + hits[:, None], b + misses[:, None]) - betaln(a, b)
