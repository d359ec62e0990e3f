import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fusionerr.combiners import (
    distance_weighted_estimate,
    laplace_estimate,
    m_estimate,
    softmax,
    ting_witten_estimate,
)

COUNTS = [4, 2, 1]


def test_table_5_1_by_counts():
    assert_allclose(m_estimate(COUNTS, 0), np.array([4, 2, 1]) / 7)
    assert_allclose(laplace_estimate(COUNTS), np.array([5, 3, 2]) / 10)
    assert_allclose(m_estimate(COUNTS, 12), np.array([8, 6, 5]) / 19)
    assert_allclose(ting_witten_estimate(COUNTS), [5 / 9, 8 / 27, 4 / 27])


def test_table_5_1_by_distance_is_not_as_printed():
    estimate = distance_weighted_estimate(np.sqrt([1, 1, 2, 4, 8, 8, 13]), [2, 1, 1, 3, 1, 1, 2])
    assert estimate.round(3).tolist() == [0.576, 0.305, 0.119]


def test_m_estimate_leans_to_the_priors_and_is_them_without_counts():
    assert_allclose(m_estimate([3, 1], 4, priors=[0.25, 0.75]), [0.5, 0.5])
    assert_allclose(m_estimate([[0, 0], [1, 0]], 0, priors=[0.25, 0.75]), [[0.25, 0.75], [1, 0]])


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([8, 0, 0], [0.9, 0.05, 0.05]),
        ([0, 0, 0], [1 / 3] * 3),
        ([2, 2, 0], [0.5, 0.5, 0]),
        # The mean of (4/9, 15/36, 5/36) and the same with the first two swapped.
        ([3, 3, 1], [31 / 72, 31 / 72, 10 / 72]),
        ([5], [1]),
    ],
)
def test_ting_witten_at_pure_empty_and_tied_leaves(counts, expected):
    assert_allclose(ting_witten_estimate(counts), expected)


@pytest.mark.parametrize("estimate", [laplace_estimate, ting_witten_estimate, softmax])
def test_estimates_go_row_by_row_and_sum_to_one(estimate):
    counts = np.random.default_rng(0).integers(4, size=(5, 6, 3))
    together = estimate(counts)
    assert_allclose(together.sum(axis=-1), 1)
    assert_allclose(together, [[estimate(row) for row in table] for table in counts])
    assert_allclose(estimate(counts[..., ::-1]), together[..., ::-1])


def test_neighbours_at_distance_zero_take_all_and_tiny_distances_do_not_overflow():
    estimate = distance_weighted_estimate(
        [[0, 0, 1], [1e-320, 1e-320, 1]], [list("abc"), list("aab")], classes=list("cbad")
    )
    assert_allclose(estimate, [[0, 0.5, 0.5, 0], [0, 0, 1, 0]], atol=1e-300)


def test_softmax_takes_the_limit_at_infinite_scores():
    scores = [[np.inf, 0, np.inf], [-np.inf, 0, 0], [-np.inf] * 3, [-800, -100, -100]]
    expected = [[0.5, 0, 0.5], [0, 0.5, 0.5], [1 / 3] * 3, [np.exp(-700) / 2, 0.5, 0.5]]
    assert_allclose(softmax(scores), expected)


def test_softmax_of_linear_discriminants_is_the_normal_posterior():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [30, 20, 10])
    X = rng.standard_normal((60, 2)) + y[:, None]
    ldc = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    joint = ldc.priors_ * np.transpose(
        [multivariate_normal(mean, ldc.covariance_).pdf(X) for mean in ldc.means_]
    )
    assert_allclose(softmax(ldc.decision_function(X)), joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: softmax([1, np.nan]), "scores must hold real numbers, got nan"),
        (lambda: softmax(3), "classes on the last axis"),
        (lambda: softmax(["1", "2"]), "scores must hold real numbers"),
        (lambda: laplace_estimate([1, -2]), "counts must be finite and not negative, got -2"),
        (lambda: laplace_estimate([[1, 2], [1]]), "same length"),
        (lambda: ting_witten_estimate([]), "classes on the last axis"),
        (lambda: m_estimate([1, 2], -1), "m must be finite and not negative, got -1"),
        (lambda: m_estimate([1, 2], 1, priors=[50, 50]), "not percentages"),
        (lambda: m_estimate([1, 2], 1, priors=[0.5, 0.6]), "priors must sum to 1"),
        (lambda: m_estimate([1, 2], 1, priors=[1]), "each of the 2 classes"),
        (lambda: distance_weighted_estimate([1, 2], ["a"]), "one shape"),
        (lambda: distance_weighted_estimate([1], ["a"], classes=["b"]), "in classes, got 'a'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_softmax_of_scores_whose_gap_overflows_gives_no_warning():
    assert softmax([1e308, -1e308]).tolist() == [1, 0]


def test_what_lies_under_a_mask_is_not_read():
    with pytest.raises(ValueError, match="masked"):
        softmax(np.ma.array([1.0, 5.0], mask=[False, True]))
