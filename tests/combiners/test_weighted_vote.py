from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusionerr.combiners import WeightedVoteCombiner


def exact_data(accuracies, priors):
    """Every pattern of votes with every class, and the chance of the two together."""
    c = len(priors)
    rows = np.array(list(product(range(c), repeat=len(accuracies) + 1)))
    votes, y, p = rows[:, :-1], rows[:, -1], np.array(accuracies)
    return (
        votes,
        y,
        np.where(votes == y[:, None], p, (1 - p) / (c - 1)).prod(1) * np.take(priors, y),
    )


def test_three_classes_need_the_factor_c_minus_1_to_reach_0_752():
    votes, y, chance = exact_data([0.6, 0.6, 0.7], [1 / 3] * 3)
    combiner = WeightedVoteCombiner().fit(votes, y, chance)
    assert_allclose(combiner.weights_, np.log([3, 3, 14 / 3]))
    assert combiner.score(votes, y, chance) == pytest.approx(0.752)


def test_probabilities_are_the_posterior_under_the_theorems_assumptions():
    votes, y, chance = exact_data([0.2, 0.6, 0.9], [0.7, 0.2, 0.1])
    joint = chance.reshape(-1, 3)
    combiner = WeightedVoteCombiner().fit(votes, y, chance)
    assert_allclose(combiner.predict_proba(votes[::3]), joint / joint.sum(axis=1, keepdims=True))


def test_support_is_the_log_prior_plus_the_weights_and_priors_may_be_given():
    votes, y, chance = exact_data([0.8, 0.6], [0.5, 0.5])
    combiner = WeightedVoteCombiner(priors=[0.9, 0.1]).fit(votes, y, chance)
    assert_allclose(combiner.support([[1, 0]]), np.log([[0.9 * 1.5, 0.1 * 4]]))
    assert_allclose(combiner.predict_proba([[None, None]]), [[0.9, 0.1]])


@pytest.mark.parametrize("weight", [1, 1e-6, 50])
def test_a_perfect_member_has_the_greatest_weight_and_a_finite_one(weight):
    y = np.arange(10) % 2
    votes = np.column_stack([y, y ^ (np.arange(10) == 0), 1 - y])
    perfect, good, perverse = WeightedVoteCombiner().fit(votes, y, weight).weights_
    assert np.inf > perfect > good == pytest.approx(np.log(9))
    assert perverse == pytest.approx(-perfect)


def test_accuracy_is_taken_over_the_votes_cast():
    votes = [[0], [1], [1], [1], [None], [None]]
    assert_allclose(WeightedVoteCombiner().fit(votes, [0, 1, 1, 0, 0, 1]).weights_, np.log([3]))


def test_a_member_that_was_never_wrong_or_never_right_gets_half_an_item():
    combiner = WeightedVoteCombiner().fit([[0, 1], [1, 0]] * 2, [0, 1] * 2)
    assert np.exp(combiner.weights_) == pytest.approx([4 / 0.5, 0.5 / 4])
