import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import NearestCentroid

from fusionerr.combiners import DecisionTemplatesCombiner, WeightedAverageCombiner


def with_errors(*counts):
    """Ten items of each of two classes, on which each member makes this many errors."""
    y = np.arange(20) % 2
    return np.eye(2)[y[:, None] ^ (np.arange(20)[:, None] < counts)], y


def test_weights_are_inversely_proportional_to_the_errors():
    combiner = WeightedAverageCombiner().fit(*with_errors(2, 4, 8))
    assert_allclose(combiner.weights_, np.array([4, 2, 1]) / 7)
    assert_allclose(combiner.support([[[0.7, 0], [0, 0.7], [0.7, 0.7]]]), [[0.5, 0.3]])
    assert_allclose(combiner.predict_proba([[[0.7, 0], [0, 0.7], [0.7, 0.7]]]), [[5 / 8, 3 / 8]])


def test_perfect_members_share_all_the_weight():
    assert WeightedAverageCombiner().fit(*with_errors(0, 3, 0)).weights_.tolist() == [0.5, 0, 0.5]


def test_a_member_that_always_ties_is_wrong_half_the_time():
    profiles, y = with_errors(5, 0)
    profiles[:, 1] = 0.5
    assert_allclose(WeightedAverageCombiner().fit(profiles, y).weights_, [2 / 3, 1 / 3])


TEMPLATES = [[[0.6, 0.4], [0.8, 0.2], [0.5, 0.5]], [[0.3, 0.7], [0.4, 0.6], [0.1, 0.9]]]
PROFILE = [[[0.3, 0.7], [0.6, 0.4], [0.5, 0.5]]]


@pytest.mark.parametrize(
    ("metric", "supports", "label"),
    [("euclidean", [0.9567, 0.9333], 1), ("symmetric_difference", [0.5, 0.5333], 2)],
)
def test_example_5_6(metric, supports, label):
    combiner = DecisionTemplatesCombiner(metric=metric).fit(TEMPLATES, [1, 2])
    assert combiner.support(PROFILE).round(4).tolist() == [supports]
    assert_allclose(combiner.decision_function(PROFILE), np.diff(supports), atol=1e-4)
    assert combiner.predict(PROFILE) == [label]


def test_euclidean_templates_are_the_nearest_mean_classifier():
    rng = np.random.default_rng(0)
    profiles, y = rng.random((90, 4, 3)), rng.integers(3, size=90)
    nearest = NearestCentroid().fit(profiles.reshape(90, -1), y)
    combiner = DecisionTemplatesCombiner().fit(profiles, y)
    assert_allclose(combiner.templates_.reshape(3, -1), nearest.centroids_)
    assert_array_equal(combiner.predict(profiles), nearest.predict(profiles.reshape(90, -1)))


def test_an_unknown_metric_and_fuzzy_supports_above_1_are_refused():
    with pytest.raises(ValueError, match="'euclidean' or 'symmetric_difference', got 'cosine'"):
        DecisionTemplatesCombiner(metric="cosine").fit(TEMPLATES, [1, 2])
    combiner = DecisionTemplatesCombiner(metric="symmetric_difference").fit(TEMPLATES, [1, 2])
    with pytest.raises(ValueError, match="from 0 to 1, got 70"):
        combiner.predict(np.multiply(PROFILE, 100))
