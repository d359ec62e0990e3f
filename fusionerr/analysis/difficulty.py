"""How items differ, fitted to their patterns of votes.

An item has a chance of a blank and a chance θ that a cast vote is right. Its wrong votes share
themselves out among the rival labels as a symmetric Dirichlet of total concentration α: at α = 0
there is a single rival, and with many labels this is the Chinese restaurant process. A *kind* of
item is a beta distribution for each chance, with one α. Two fits are made: the best single kind,
and a mixture of many.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit, gammaln, logit

from fusionerr.analysis.patterns import Patterns

# Evenly spaced angles crowd the bumps towards 0 and 1, where most real items are.
_MEANS = np.sin(np.linspace(0, np.pi / 2, 25)[1::2]) ** 2
#: The mixture's betas for θ: always wrong, twelve overlapping bumps, always right.
ACCURACIES = np.vstack([(1e-3, 1e3), 24 * np.column_stack([_MEANS, 1 - _MEANS]), (1e3, 1e-3)])
#: Its values of α, from a single rival to scattered errors.
CONCENTRATIONS = np.array([1e-6, 0.3, 1, 3, 10])
#: Its betas for the chance of a blank: seldom, often, mostly.
BLANK_RATES = np.array([(0.2, 10), (2, 4), (4, 2)])
BOOTSTRAPS = 24
#: n votes fix only n moments of θ. Stopping early keeps the rest smooth.
EM_STEPS = 100
#: The gain in log likelihood at which the two fits count alike. The mixture is the noisier one.
CLEAR_GAIN = 4


@dataclass(frozen=True)
class Difficulty:
    """The kinds, and what the fits say about them. The last kind is the best single one.

    `accuracy` and `blank_rate` have a row of beta shapes for each kind. `likelihood` is (patterns,
    kinds), up to a factor in each row. `mixtures` has a row of the kinds' weights for the data,
    then one for each bootstrap. `trust` is the single kind's weight against the mixture.
    """

    accuracy: np.ndarray
    concentration: np.ndarray
    blank_rate: np.ndarray
    likelihood: np.ndarray
    mixtures: np.ndarray
    trust: float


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

    i, j, k = np.indices((len(accuracies), len(alphas), len(blank_rates))).reshape(3, -1)
    logs = (
        _log_beta_binomial(right[:, None], wrong[:, None], *accuracies.T)[:, i]
        + _log_clustering(patterns, alphas, rivals)[:, j]
        + _log_beta_binomial(blank[:, None], (right + wrong)[:, None], *blank_rates.T)[:, k]
    )
    likelihood = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -60))
    mixtures = _mixtures(likelihood, patterns, rng)
    trust = _trust(likelihood, mixtures, weight)
    return Difficulty(accuracies[i], alphas[j], blank_rates[k], likelihood, mixtures, trust)


def fit_beta(hits: np.ndarray, misses: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The likeliest beta distribution for a chance that gave each item its hits and misses."""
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
    """The log chance of one sequence with so many hits and misses."""
    return betaln(a + hits, b + misses) - betaln(a, b)


def _log_clustering(patterns: Patterns, alphas: np.ndarray, rivals: int) -> np.ndarray:
    """The log chance that each pattern's wrong votes fall into its groups, for each α."""
    each = alphas / rivals
    namings = gammaln(rivals + 1) - gammaln(rivals - patterns.rivals + 1)
    logs = namings[:, None] + gammaln(alphas) - gammaln(alphas + patterns.wrong[:, None])
    for sizes, repeats in zip(patterns.sizes.T, patterns.repeats.T, strict=True):
        logs += repeats[:, None] * (gammaln(each + sizes[:, None]) - gammaln(each))
    return logs


def _mixtures(likelihood: np.ndarray, patterns: Patterns, rng: np.random.Generator) -> np.ndarray:
    """The kinds' weights by EM, for the items as they are and under Bayesian bootstraps.

    Each bootstrap starts somewhere else, so that they also differ in what the votes leave open.
    The start stays in the fit with the weight of one item.
    """
    kinds = likelihood.shape[1]
    bootstrapped = rng.gamma(patterns.items, size=(BOOTSTRAPS, len(patterns))) / patterns.items
    counts = np.vstack([patterns.weight, patterns.weight * bootstrapped])
    starts = np.vstack([np.ones(kinds), rng.gamma(0.2, size=(BOOTSTRAPS, kinds)) + 1e-4])
    mixtures = starts = starts / starts.sum(axis=1, keepdims=True)
    for _ in range(EM_STEPS):
        mixtures = mixtures * ((counts / (mixtures @ likelihood.T)) @ likelihood) + starts
        mixtures /= mixtures.sum(axis=1, keepdims=True)
    return mixtures


def _trust(likelihood: np.ndarray, mixtures: np.ndarray, weight: np.ndarray) -> float:
    """The single kind's weight. It yields once the mixture gains clearly more than its freedom.

    The freedom is measured as in WAIC, by how much the log likelihoods vary between fits.
    """
    gains = np.log(likelihood @ mixtures.T / likelihood[:, -1:])
    gain, freedom = weight @ gains[:, 0], weight @ gains[:, 1:].var(axis=1, ddof=1)
    return float(expit((CLEAR_GAIN + 2 * freedom - gain) / 3))
