import math

import numpy as np
import pytest
from scipy import integrate, stats

import fusionerr as fe
from fusionerr.simulation.importance.sampler import Marginals, Proposal, fit


def normal_midrange(z, L):
    """The chance that the least and the greatest of L normal draws sum to less than 2z."""
    norm = stats.norm

    def density(x):
        return L * norm.pdf(x) * (norm.cdf(2 * z - x) - norm.cdf(x)) ** (L - 1)

    return integrate.quad(density, 3 * z, z, epsabs=0)[0]


@pytest.mark.parametrize(
    ("rule", "model", "error"),
    [
        ("single", fe.Laplace(p=0.8, scale=0.005, L=3), math.exp(-60) / 2),
        ("average", fe.Normal(p=0.8, sigma=0.15, L=25), stats.norm.cdf(-10)),
        ("minimum", fe.Normal(p=0.8, sigma=0.075, L=9), normal_midrange(-4, 9)),
        ("maximum", fe.Uniform(p=0.8, b=0.32, L=12), (1 - 0.3 / 0.32) ** 12 / 2),
        ("median", fe.Laplace(p=0.8, scale=0.02, L=2), 8.5 * math.exp(-30)),
        ("average", fe.Uniform(p=0.8, b=0.31, L=9), (9 / 62) ** 9 / math.factorial(9)),
        ("vote", fe.Uniform(p=0.8, b=0.3000000000000006, L=3), 3e-30),
        ("oracle", fe.Voters(p=0.9, L=25), 1e-25),
        (fe.AtLeast(4), fe.Voters(p=0.999, L=9), stats.binom.sf(5, 9, 0.001)),
        (fe.WeightedVote([3, 1, 1, 1]), fe.Voters(p=1 - 1e-9, L=4), 0.5e-9),
        (fe.WeightedVote(), fe.Voters(p=1e-6, L=3), 3e-12),
        ("vote", fe.UnequalVoters([0.999999, 0.99999, 0.9999]), 1.11e-9),
        ("average", fe.Normal(0.8, 0.04, 4, rho=0.5), stats.norm.cdf(-7.5 / math.sqrt(0.625))),
        ("average", fe.Normal(0.8, 0.04, 2, rho=-0.1), stats.norm.cdf(-7.5 / math.sqrt(0.45))),
        (
            "vote",
            fe.Voters(0.999, 15, rho=1 / 1001),
            stats.betabinom.pmf(range(8), 15, 999, 1).sum(),
        ),
        ("vote", fe.Voters(0.9999, 5, rho=1e-15), 1e-11),
        ("average", fe.Cauchy(p=0.8, scale=3e-12, L=3), 1e-11 / math.pi),
        (np.mean, fe.Normal(p=0.8, sigma=0.06, L=4), stats.norm.cdf(-10)),
        ("vote", fe.Voters(p=0.6, L=3), 0.352),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_rare_error_is_estimated_within_ten_percent(rule, model, error):
    estimate = fe.simulate(rule, model, trials=60_000, seed=0, rare=True, confidence=0.9999)
    assert estimate.error == pytest.approx(error, rel=0.1, abs=0)
    assert estimate.low <= error <= estimate.high < 1.3 * error


@pytest.mark.parametrize(
    ("ties", "error"), [("correct", 4e-18), ("split", 3e-12), ("error", 6e-12)]
)
def test_rare_ties_cost_what_was_asked(ties, error):
    model = fe.Voters(p=0.999999, L=4)
    estimate = fe.simulate("vote", model, trials=20_000, seed=0, ties=ties, rare=True)
    assert estimate.error == pytest.approx(error, rel=0.1, abs=0)


def test_the_estimate_is_unbiased_and_its_interval_honest():
    model, error = fe.Normal(p=0.8, sigma=0.1, L=4), stats.norm.cdf(-6)
    runs = [fe.simulate("average", model, trials=2000, seed=k, rare=True) for k in range(24)]
    assert sum(run.low <= error <= run.high for run in runs) >= 20
    assert stats.ttest_1samp([run.error / error for run in runs], 1).pvalue > 0.001


def test_weights_undo_even_an_ill_fitted_proposal():
    rng = np.random.default_rng(0)
    densities = [fit(rng.random(50) ** power, np.ones(50), 50, 0.3) for power in (1, 6)]
    proposal = Proposal((np.arange(2),), (Marginals(densities),), np.array([0.3, 0.7]), 0.2, 9)
    draws, log_weights = proposal.draw(rng, 100_000)
    for inside, area in [(draws.sum(axis=0) > 1, 0.5), (draws[0] < 1e-3, 1e-3)]:
        assert np.mean(inside * np.exp(log_weights)) == pytest.approx(area, rel=0.04, abs=0)


@pytest.mark.parametrize("model", [fe.Uniform(p=0.7, b=0.2, L=3), fe.Voters(p=1, L=3)])
def test_where_there_is_no_error_none_is_made_up(model):
    with pytest.warns(UserWarning, match="met no error of vote"):
        estimate = fe.simulate("vote", model, trials=1000, seed=0, rare=True)
    assert estimate == fe.simulate("vote", model, trials=1000, seed=0)
    assert estimate.error == 0


def test_a_search_that_stalls_gives_no_confident_number():
    def hard(supports):
        return supports.mean(axis=1) > 0.5

    model = fe.Normal(p=0.8, sigma=0.1, L=9)
    with pytest.warns(UserWarning, match="met no error of hard"):
        estimate = fe.simulate(hard, model, trials=1000, seed=0, rare=True)
    assert estimate.high > stats.norm.cdf(-9)


def test_an_estimate_from_few_errors_comes_with_a_warning():
    with pytest.warns(UserWarning, match="use more trials"):
        fe.simulate("vote", fe.Voters(p=0.999, L=3), trials=20, seed=0, rare=True)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fe.Multiclass([0.9, 0.1], L=3), "got Multiclass"),
        (fe.Voters(p=0.9, L=5001), "L must be at most 1,001"),
        (fe.UnequalVoters(np.linspace(0.6, 0.9, 200)), "at most 128 members that differ"),
    ],
)
def test_what_importance_sampling_does_not_cover_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        fe.simulate("vote", model, rare=True)


def distrusts_high_means(x):
    return np.where(x.mean(axis=1) > 0.9, 0, x.mean(axis=1))


def distrusts_the_highest(x):
    return np.where(x.max(axis=1) > 1.6, -9, x.mean(axis=1))


def distrusts_a_wide_spread(x):
    return np.where(x.std(axis=1) > 0.25, x.mean(axis=1) < 0.5, x.mean(axis=1))


def distrusts_unanimity(x):
    return np.where(x.min(axis=1) > 0.75, 0, x.mean(axis=1))


def fails_in_a_narrow_band(x):
    return np.where(abs(x.mean(axis=1) - 0.88) < 0.0005, 0, x.mean(axis=1))


def vetoed_by_two(x):
    """It is monotone, but its margin gives no sign that the veto is near."""
    return np.where(np.sort(x, axis=1)[:, 1] < 0.28, -9, x.mean(axis=1))


@pytest.mark.parametrize(
    ("rule", "L"),
    [
        (distrusts_high_means, 9),
        (distrusts_the_highest, 25),
        (distrusts_a_wide_spread, 9),
        (distrusts_unanimity, 25),
        (fails_in_a_narrow_band, 9),
        (vetoed_by_two, 9),
    ],
)
def test_a_second_way_to_err_is_never_missed_in_silence(rule, L):
    with pytest.raises(ValueError, match=f"would miss some errors of {rule.__name__}"):
        fe.simulate(rule, fe.Normal(0.7, 0.1, L), trials=1000, seed=0, rare=True)


def test_a_second_way_to_err_that_adds_nothing_is_no_obstacle():
    model = fe.Normal(0.6, 0.05, 9)
    estimate = fe.simulate(distrusts_high_means, model, trials=20_000, seed=0, rare=True)
    assert estimate.error == pytest.approx(stats.norm.cdf(-6), rel=0.1, abs=0)
