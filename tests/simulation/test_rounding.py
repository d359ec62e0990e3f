"""Rounding never decides a simulated error, and formulas and simulation find the same ties."""

import numpy as np
import pytest
from scipy import stats

import fusionerr as fe

AT_A_HALF = fe.Noise(stats.gamma(0.05), p=0.5, L=1)
AT_BOTH_ENDS = fe.Noise(stats.beta(0.03, 0.02), p=0, L=3)
NEAR_ONE = {"right": stats.beta(1, 0.02), "wrong": stats.beta(1, 0.1)}
NEAR_ZERO = {"right": stats.gamma(0.002), "wrong": stats.gamma(0.001)}


@pytest.mark.filterwarnings("ignore:rare=True", "ignore:invalid value")
@pytest.mark.parametrize(
    ("rule", "model", "options"),
    [
        ("vote", fe.Noise(stats.gamma(0.05, loc=-0.1), p=0.6, L=3), {}),
        ("average", AT_A_HALF, {"ties": "correct"}),
        ("average", AT_A_HALF, {"rare": True}),
        ("median", fe.Clipped(fe.Noise(stats.gamma(0.05, loc=-0.2), p=0.7, L=3)), {}),
        ("vote", fe.Mixture([AT_A_HALF, fe.Normal(0.9, 0.1, 1)]), {}),
        (
            "average",
            fe.Mixture([fe.Normal(0.5 + 2e-16, 1e-17), fe.Normal(0.9, 0.1)], [0.3, 0.7], L=3),
            {},
        ),
        ("average", fe.Noise(stats.t(0.005), p=0.6, L=5), {}),
        ("minimum", AT_BOTH_ENDS, {}),
        ("product", AT_BOTH_ENDS, {}),
        ("minimum", fe.SoftMulticlass([0.5, 0.5], fe.Noise(stats.gamma(0.05), L=3)), {}),
        ("score_vote", fe.Scored(fe.Voters(0.6, 2), **NEAR_ONE), {}),
        ("best_score", fe.Scored(fe.Voters(0.6, 2), **NEAR_ZERO), {}),
    ],
)
def test_trials_that_rounding_decides_are_refused(rule, model, options):
    with pytest.raises(ValueError, match="rounding decides"):
        fe.simulate(rule, model, trials=5000, seed=0, **options)


@pytest.mark.parametrize(
    ("rule", "model", "error"),
    [
        ("single", fe.Noise(stats.gamma(0.05), p=0.4, L=1), stats.gamma.cdf(0.1, 0.05)),
        ("vote", fe.Scored(fe.Voters(0.6, 3), **NEAR_ONE), 0.352),
        ("single", AT_A_HALF, 0),
        (fe.FirstTo(2), fe.Noise(stats.dgamma(0.1), p=0.5, L=3), 0.5),
        # -log(1 - score) is exponential, so a right vote beats a wrong one 5 times in 6.
        ("best_score", fe.Scored(fe.Voters(0.6, 2), **NEAR_ONE), 0.16 + 0.48 / 6),
        # One right score and one wrong one: P(U > B) = 1 - E[B] = 1/51.
        (
            "best_score",
            fe.Scored(fe.Joint({"10": 1}), right=stats.beta(1, 0.02), wrong=stats.uniform()),
            1 / 51,
        ),
    ],
)
def test_a_pole_that_decides_nothing_is_simulated(rule, model, error):
    estimate = fe.simulate(rule, model, trials=20_000, seed=0, confidence=0.9999)
    assert estimate.low <= error <= estimate.high


def on_two_classes(accuracies):
    return fe.Confusions([[[p, 1 - p], [1 - p, p]] for p in accuracies], [0.5, 0.5])


@pytest.mark.parametrize("model", [fe.UnequalVoters, on_two_classes])
@pytest.mark.parametrize(
    ("weights", "error"),
    [
        # The third member ties with the other two, at a probability of 0.042 + 0.108.
        (np.log([2, 3, 6]), 0.133),
        ([0.1 + 0.2, 0.4, 0.7], 0.133),
        ([1 / 3, 1 / 7, 10 / 21], 0.133),
        # However light it is, the third member decides where the others differ.
        ([1, 1, np.pi * 1e-20], 0.12 + 0.46 * 0.1),
    ],
)
def test_formula_and_simulation_find_the_same_ties(model, weights, error):
    check = fe.verify(fe.WeightedVote(weights), model([0.6, 0.7, 0.9]), trials=50_000, seed=0)
    assert check.exact == pytest.approx(error, rel=1e-12)
    assert check.status == "agrees"


@pytest.mark.parametrize("model", [fe.UnequalVoters, on_two_classes])
@pytest.mark.parametrize("accuracies", [[2 / 3, 3 / 4, 6 / 7], [0.7, 1 - 0.7], [0.8, 0.2]])
@pytest.mark.parametrize("ties", ["error", "correct"])
def test_they_find_the_same_ties_among_optimal_weights(model, accuracies, ties):
    assert fe.verify(["naive_bayes"], model(accuracies), ties=ties, trials=20_000, seed=0).passed
