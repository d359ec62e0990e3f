import pickle
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import CategoricalNB

from fusionerr.combiners import BKSCombiner, NaiveBayesCombiner, WeightedVoteCombiner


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


MATRICES = np.array([[[6, 2, 0], [1, 8, 0], [1, 0, 2]], [[4, 3, 1], [3, 5, 1], [0, 0, 3]]])
VOTES = np.column_stack([np.tile([1, 2, 3], 3).repeat(cm.ravel()) for cm in MATRICES])
TRUTH = np.repeat([1, 2, 3], [8, 9, 3])


def test_example_4_5_divides_by_the_size_of_each_class():
    combiner = NaiveBayesCombiner(smoothing=0).fit(VOTES, TRUTH)
    assert_allclose(combiner.matrices_, MATRICES / [[8], [9], [3]])
    assert_allclose(combiner.support([[2, 1]]) * 20, [[1, 8 / 3, 0]])
    assert combiner.predict([[2, 1]]) == [2]


def test_example_4_6_leaves_the_third_class_a_little_support():
    expected = [8 / 20 * 7 * 13 / 27**2, 9 / 20 * 25 * 10 / 30**2, 3 / 20 / 12**2]
    assert_allclose(NaiveBayesCombiner().fit(VOTES, TRUTH).support([[2, 1]]), [expected])


def test_it_is_categorical_naive_bayes_with_1_over_c_in_each_cell():
    rng = np.random.default_rng(0)
    votes, y = rng.integers(4, size=(80, 5)), rng.integers(4, size=80)
    expected = CategoricalNB(alpha=1 / 4).fit(votes, y).predict_proba(votes)
    assert_allclose(NaiveBayesCombiner().fit(votes, y).predict_proba(votes), expected)


def test_2000_members_do_not_underflow():
    combiner = NaiveBayesCombiner().fit(np.repeat([[0], [1]], 2000, axis=1), [0, 1])
    # Each vote multiplies the odds by 3, and the second class leads by two votes.
    assert_allclose(combiner.predict_proba([[0] * 999 + [1] * 1001]), [[0.1, 0.9]])


def test_votes_that_veto_every_class_are_a_tie():
    combiner = NaiveBayesCombiner(smoothing=0).fit([[0, 0], [1, 1]], [0, 1])
    assert_allclose(combiner.predict_proba([[0, 1]]), [[0.5, 0.5]])


def test_negative_smoothing_is_refused():
    with pytest.raises(ValueError, match="smoothing must be finite and not negative, got -1"):
        NaiveBayesCombiner(smoothing=-1).fit(VOTES, TRUTH)


def test_example_4_7_overrules_the_majority():
    combiner = BKSCombiner().fit([[2, 1, 2]] * 100, [1] * 60 + [2] * 40)
    assert combiner.predict([[2, 1, 2]]) == [1]
    assert_allclose(combiner.predict_proba([[2, 1, 2]]), [[0.6, 0.4]])


def test_empty_and_tied_cells_fall_back_to_the_plurality_vote():
    votes = [list("aab"), list("aab"), list("bba"), list("bba"), list("ccc"), list("ccc")]
    combiner = BKSCombiner().fit(votes, list("ababbc"))
    asked = [list("aab"), list("bba"), list("cac"), list("abb")]
    assert combiner.predict(asked).tolist() == list("abcb")


def test_weights_that_are_equal_in_decimals_tie():
    combiner = BKSCombiner().fit([[1]] * 3, [0, 0, 1], sample_weight=[0.1, 0.2, 0.3])
    assert combiner.predict([[1]]) == [1]


@pytest.mark.parametrize("vote", [0, 1])
def test_a_long_sum_of_weights_ties_with_its_total(vote):
    combiner = BKSCombiner().fit([[vote]] * 1001, [0] * 1000 + [1], [0.1] * 1000 + [100])
    assert combiner.predict([[vote]]) == [vote]


@pytest.mark.parametrize("L", [3, 31, 32, 200])
def test_it_is_a_dictionary_of_patterns_at_any_size(L):
    rng = np.random.default_rng(L)
    votes = np.full((600, L), 2, dtype=object)
    votes[:, [0, 1, -1]] = rng.choice([0, 1, 2, None], (600, 3))
    y = rng.integers(3, size=600)
    cells = defaultdict(Counter)
    for row, label in zip(votes[:300], y, strict=False):
        cells[tuple(row)][label] += 1
    combiner = BKSCombiner().fit(votes[:300], y[:300])
    assert combiner.n_cells_ == len(cells)
    for row, support in zip(votes, combiner.support(votes), strict=True):
        seen = [cells[tuple(row)][label] for label in range(3)]
        if seen.count(max(seen)) > 1:
            seen = [row.tolist().count(label) for label in range(3)]
        assert_allclose(support, np.divide(seen, max(sum(seen), 1)))


def test_only_the_cells_seen_are_stored():
    votes = np.random.default_rng(0).integers(26, size=(100, 50))
    assert len(pickle.dumps(BKSCombiner(classes=range(26)).fit(votes, votes[:, 0]))) < 20_000


def test_probabilities_are_not_taken_for_votes_that_abstain():
    with pytest.raises(ValueError, match=r"continuous value 0\.1"):
        NaiveBayesCombiner().fit([[0.9, 0.8], [0.1, 0.2], [1, 1], [0, 0]], [1, 0, 1, 0])
