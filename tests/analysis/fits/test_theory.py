from itertools import product

import numpy as np
import pytest
from scipy.stats import betabinom, binom

import fusionerr as fe


def exactly(value):
    return pytest.approx(value, rel=1e-10, abs=0)


def record(votes, truth, **options):
    return fe.analyze(votes, truth, **options).to_dict(L=[1], combiners=False)


@pytest.fixture(scope="module")
def right():
    rng = np.random.default_rng(0)
    return (rng.random((300, 7)) < rng.beta(3, 1, (300, 1))).astype(int)


def test_independent_members_of_0_6_are_predicted_to_err_on_0_352():
    report = fe.analyze([[1, 1, 1]] * 3 + [[0, 0, 0]] * 2, [1] * 5)
    expected = {"single": 0.4, "vote": 0.352, "majority": 0.352, "oracle": 0.064}
    assert report.independent == exactly(expected)
    assert report.dependent == exactly(dict.fromkeys(expected, 0.4))


def test_a_tiny_prediction_keeps_its_digits():
    found = fe.analyze([[1] * 99 + [0]] * 2, [1, 1], ties="error").independent
    assert found["oracle"] == exactly(1e-200)
    assert found["majority"] == exactly(binom.sf(49, 100, 0.01))


def test_the_vote_is_not_predicted_where_wrong_votes_can_scatter():
    found = record([[0, 1, 2], [0, 0, 1]], [0, 0])
    assert set(found["independent"]) == {"single", "majority", "oracle"}
    assert "two classes" in found["left_out"]["predicted_vote"]


def test_with_blanks_the_predicted_vote_counts_only_the_votes_cast():
    chances, expected = {1: 1 / 2, -1: 1 / 3, 0: 1 / 6}, 0
    for votes in product(chances, repeat=3):
        cost = 0.5 if sum(votes) == 0 and any(votes) else sum(votes) <= 0
        expected += np.prod([chances[vote] for vote in votes]) * cost
    assert fe.analyze([[1, 1, 0], [1, 0, None]], [1, 1]).independent["vote"] == exactly(expected)


def test_uneven_items_are_each_predicted_at_their_own_size():
    found = fe.analyze([[1], [1, 0], [1, 0]], [1] * 3).independent
    assert found["oracle"] == exactly((0.4 + 2 * 0.4**2) / 3)


def test_the_fitted_dependence_is_the_beta_binomial_with_the_same_two_moments(right):
    k, p = right.sum(axis=1), right.mean()
    size = p * (1 - p) / (np.mean(k * (k - 1)) / 42 - p**2) - 1
    found = fe.analyze(right, [1] * 300).dependent
    assert found["majority"] == exactly(betabinom.cdf(3, 7, p * size, (1 - p) * size))
    assert found["oracle"] == exactly(betabinom.pmf(0, 7, p * size, (1 - p) * size))


def test_unequal_members_are_predicted_from_their_own_accuracies():
    found = record([[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0]], [1] * 4)["independent_unequal"]
    assert found["oracle"] == exactly(1 / 4 * 1 / 2 * 3 / 4)
    assert found["majority"] == exactly(1 / 2)


@pytest.mark.parametrize("ties", ["split", "error", "correct"])
@pytest.mark.parametrize("L", [4, 7])
def test_the_observed_majority_lies_within_the_bounds(right, L, ties):
    found = record(right[:, :L], [1] * 300, ties=ties)
    for bounds in (found["matan_bounds"], found["moment_bounds"]):
        assert 0 <= bounds["low"] < found["errors"]["majority"] < bounds["high"] < 0.7


def test_the_pattern_of_success_sits_on_matans_bound_and_has_no_fitted_dependence():
    found = record([[1, 1, 0], [1, 0, 1], [0, 1, 1]] * 3 + [[0, 0, 0]], [1] * 10)
    assert found["matan_bounds"] == exactly({"low": 0.1, "high": 0.6})
    assert found["errors"]["majority"] == exactly(0.1)
    assert "negative correlation" in found["left_out"]["dependent"]


def test_the_histogram_stands_beside_the_binomial():
    found = record([[1, 1], [1, 1], [0, 0], [0, 1]], [1] * 4)["histogram"]
    assert [(step["share"], step["items"]) for step in found] == [(0, 1), (0.5, 1), (1, 2)]
    assert [step["independent"] for step in found] == exactly(4 * binom.pmf(range(3), 2, 5 / 8))
