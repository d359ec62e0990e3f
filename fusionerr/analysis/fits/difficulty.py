"""How items differ, fitted to their patterns of votes.

An item has a probability of a blank, and a probability θ that a cast vote is right. Its wrong votes
are shared among the rival labels by a symmetric Dirichlet of total concentration α: at α = 0 there
is a single rival, and with many labels this is the Chinese restaurant process. A component is a
beta distribution for each probability, with one α. Two fits are blended: the best single component,
and a mixture of many, fitted by EM.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit, gammaln, logit

from fusionerr.analysis.tally import Patterns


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


@dataclass(frozen=True)
class Difficulty:
    """The components, of which the last is the best single one, and what the fits say about them.

    `likelihood` is (patterns, components), up to a factor in each row. `mixtures` has a row of
    weights for the data, then one for each bootstrap. `trust` is the single component's weight
    against the mixture.
    """

    components: Components
    likelihood: np.ndarray
    mixtures: np.ndarray
    trust: float

    @property
    def weights(self) -> np.ndarray:
        """The components' weights in the blend of both fits."""
        return self._blend(self.mixtures[0])

    def posterior(self) -> np.ndarray:
        """The same for each pattern, given its votes."""
        joint = self.likelihood * self.mixtures[0]
        return self._blend(joint / joint.sum(axis=1, keepdims=True))

    def _blend(self, mixture: np.ndarray) -> np.ndarray:
        blend = (1 - self.trust) * mixture
        blend[..., -1] += self.trust
        return blend


def fit_difficulty(patterns: Patterns, rivals: int, rng: np.random.Generator) -> Difficulty:
    """Both fits, where an item has so many wrong labels to choose from."""
    right, wrong, blank, weight = patterns.right, patterns.wrong, patterns.blank, patterns.weight
    accuracies = np.vstack([ACCURACIES, fit_beta(right, wrong, weight)])
    alphas = CONCENTRATIONS[:1]
    if rivals > 1:
        alphas = np.append(CONCENTRATIONS, _fit_concentration(patterns, rivals))
    blank_rates = np.array([fit_beta(blank, right + wrong, weight)])
    if patterns.mean(blank / patterns.votes) > 0.01:
        blank_rates = np.vstack([BLANK_RATES, blank_rates])

    components, likelihood = _grid(patterns, accuracies, alphas, blank_rates, rivals)
    mixtures = _mixtures(likelihood, patterns, rng)
    return Difficulty(components, likelihood, mixtures, _trust(likelihood, mixtures, weight))


class Profile:
    """The mixtures of narrow components that a likelihood-ratio test at 5% does not reject.

    The log likelihood is taken to second order about an EM fit. That makes each step of the search
    a non-negative least-squares problem, as in Wang's constrained Newton method.
    """

    def __init__(self, patterns: Patterns, fitted: Components, rivals: int) -> None:
        alphas = np.unique([*fitted.concentration, *[1e4] * (rivals > 1)])
        blank_rate = fitted.blank_rate[-1:]
        self.components, likelihood = _grid(patterns, NARROW_ACCURACIES, alphas, blank_rate, rivals)
        N, weights = patterns.weight.sum(), np.ones(likelihood.shape[1])
        for _ in range(EM_STEPS):
            weights *= patterns.weight / (likelihood @ weights) @ likelihood / N
        self._likelihood = likelihood
        ratios = likelihood / (likelihood @ weights)[:, None]
        # For weights w that sum to 1, the deviance is N |design w|² and a constant.
        self._design = np.linalg.qr(np.sqrt(patterns.weight / N)[:, None] * (ratios - 2), mode="r")
        # A thinned pattern holds less evidence than its weight says.
        effective = N / patterns.mean(patterns.weight / patterns.items)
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
        from scipy.optimize import nnls

        rows = np.vstack([self._design, penalty, np.ones(len(penalty))])
        weights = nnls(rows, np.arange(len(rows)) == len(rows) - 1, maxiter=100 * len(penalty))[0]
        weights /= weights.sum()
        return weights, float(np.square(self._design @ weights).sum())


def _grid(
    patterns: Patterns,
    accuracies: np.ndarray,
    alphas: np.ndarray,
    blank_rates: np.ndarray,
    rivals: int,
) -> tuple[Components, np.ndarray]:
    """A component for each combination, and each pattern's likelihood under it."""
    right, wrong, blank = patterns.right, patterns.wrong, patterns.blank
    i, j, k = np.indices((len(accuracies), len(alphas), len(blank_rates))).reshape(3, -1)
    logs = (
        _log_beta_binomial(right[:, None], wrong[:, None], *accuracies.T)[:, i]
        + _log_clustering(patterns, alphas, rivals)[:, j]
        + _log_beta_binomial(blank[:, None], (right + wrong)[:, None], *blank_rates.T)[:, k]
    )
    likelihood = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -60))
    return Components(accuracies[i], alphas[j], blank_rates[k]), likelihood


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
        fit = weight @ _log_beta_binomial(pairs[0, :, None], pairs[1, :, None], a, b)
        peak = np.argmax(fit - 0.005 * (odds**2 + size**2))
        best = tried[:, peak]
    return float(a[peak]), float(b[peak])


def _fit_concentration(patterns: Patterns, rivals: int) -> float:
    tried = np.geomspace(0.01, 1000, 61)
    fit = patterns.weight @ _log_clustering(patterns, tried, rivals)
    # A faint pull towards 1 decides where no item has two wrong votes.
    return float(tried[np.argmax(fit - 0.02 * np.log(tried) ** 2)])


def _log_beta_binomial(
    hits: np.ndarray, misses: np.ndarray, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """The log probability of one sequence with so many hits and misses."""
    return betaln(a + hits, b + misses) - betaln(a, b)


def _log_clustering(patterns: Patterns, alphas: np.ndarray, rivals: int) -> np.ndarray:
    """The log probability that each pattern's wrong votes fall into its groups, for each α."""
    each = alphas / rivals
    namings = gammaln(rivals + 1) - gammaln(rivals - patterns.rivals + 1)
    logs = namings[:, None] + gammaln(alphas) - gammaln(alphas + patterns.wrong[:, None])
    for sizes, repeats in zip(patterns.sizes.T, patterns.repeats.T, strict=True):
        logs += repeats[:, None] * (gammaln(each + sizes[:, None]) - gammaln(each))
    return logs


def _mixtures(likelihood: np.ndarray, patterns: Patterns, rng: np.random.Generator) -> np.ndarray:
    """The components' weights by EM, for the items as they are and under Bayesian bootstraps.

    Each bootstrap starts somewhere else, so that they also differ in what the votes leave open.
    The start stays in the fit with the weight of one item.
    """
    size = likelihood.shape[1]
    bootstrapped = rng.gamma(patterns.items, size=(BOOTSTRAPS, len(patterns))) / patterns.items
    counts = np.vstack([patterns.weight, patterns.weight * bootstrapped])
    starts = np.vstack([np.ones(size), rng.gamma(0.2, size=(BOOTSTRAPS, size)) + 1e-4])
    mixtures = starts = starts / starts.sum(axis=1, keepdims=True)
    for _ in range(EM_STEPS):
        mixtures = mixtures * ((counts / (mixtures @ likelihood.T)) @ likelihood) + starts
        mixtures /= mixtures.sum(axis=1, keepdims=True)
    return mixtures


def _trust(likelihood: np.ndarray, mixtures: np.ndarray, weight: np.ndarray) -> float:
    """The single component's weight. It falls once the mixture gains more than by overfitting.

    Overfitting is measured as in WAIC, by how much the log likelihoods vary between fits.
    """
    gains = np.log(likelihood @ mixtures.T / likelihood[:, -1:])
    gain, freedom = weight @ gains[:, 0], weight @ gains[:, 1:].var(axis=1, ddof=1)
    return float(expit((CLEAR_GAIN + 2 * freedom - gain) / 3))
