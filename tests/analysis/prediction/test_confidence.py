import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from fusionerr.analysis.prediction.confidence import Calibration, Thresholds


def thresholds(right):
    """Of answers that come surest first."""
    N = len(right)
    return Thresholds(np.linspace(1, 0.5, N), np.array(right, float), np.ones(N), N)


def test_the_confidence_is_the_logistic_regression_of_scikit_learn_on_many_answers():
    rng = np.random.default_rng(0)
    leads = rng.random((20_000, 2)) * [1, 5]
    right = rng.random(20_000) < expit(leads @ [-2, 1])
    expected = LogisticRegression().fit(leads, right).predict_proba(leads)[:, 1]
    found = Calibration(leads, 1.0 * right, np.ones(20_000))(leads)
    assert found == pytest.approx(expected, abs=0.02)


def test_the_confidence_follows_many_answers_that_no_logistic_curve_fits():
    leads, share = np.repeat([0.0, 1, 2, 3], 2000)[:, None], np.array([0.3, 0.85, 0.88, 0.9])
    right = np.tile(np.arange(2000), 4) < 2000 * share.repeat(2000)
    found = Calibration(leads, 1.0 * right, np.ones(8000))
    assert found(leads[::2000]) == pytest.approx(share, abs=0.025)


def test_a_lead_that_seems_to_count_against_an_answer_by_luck_is_ignored():
    leads, right = np.arange(40.0)[:, None], np.arange(40) % 5 < np.repeat([4, 2], 20)
    assert Calibration(leads, 1.0 * right, np.ones(40)).slopes.tolist() == [0]


def test_answers_that_were_all_unanimous_and_right_vouch_for_neither_certainty_nor_a_tie():
    confidence = Calibration(np.ones((50, 1)), np.ones(50), np.ones(50))
    unanimous, tied, beyond = confidence(np.array([[1], [0], [9]]))
    assert unanimous == beyond == pytest.approx(51 / 52, abs=0.005)
    assert tied < 0.65


@pytest.mark.parametrize(("items", "passes"), [(58, False), (59, True)])
def test_it_takes_59_right_answers_to_certify_5_percent(items, passes):
    assert (0.95**items < 0.05) == passes
    assert thresholds([1] * items).certified(0.05) == (0.5 if passes else None)


def test_the_threshold_is_the_last_whose_binomial_tail_passes():
    found = thresholds([1] * 800 + [0] * 200)
    passing = [n for n in range(800, 1001, 10) if binom.cdf(n - 800, n, 0.1) < 0.05]
    assert found.certified(0.1) == np.linspace(1, 0.5, 1000)[passing[-1] - 1]


def test_a_later_sequence_passes_where_the_surest_answers_fail():
    assert thresholds([0] * 20 + [1] * 980).certified(0.05) == 0.5


def test_answers_that_are_just_too_often_wrong_are_seldom_certified():
    draws = np.random.default_rng(0).random((600, 500)) > 0.101
    assert np.mean([thresholds(right).certified(0.1) is not None for right in draws]) < 0.05


def test_the_items_that_are_said_to_be_needed_are_enough_and_not_too_many():
    assert 20 * thresholds([1] * 20).copies_needed(0.01) == pytest.approx(299, rel=0.05)
    assert thresholds([1, 0] * 50).copies_needed(0.01) is None
