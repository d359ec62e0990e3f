"""The lists and tables that the label models are made of."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import fusionerr as fe

FAIR = [[0.6, 0.4], [0.3, 0.7]]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fe.UnequalVoters([60, 70]), r"not percentages.* got 60.0 at index 0"),
        (lambda: fe.UnequalVoters([]), "an empty list"),
        (lambda: fe.UnequalVoters([0.5, np.nan]), "got nan at index 1"),
        (lambda: fe.UnequalVoters([Fraction(1, 2), -0.1]), "got -0.1 at index 1"),
        (lambda: fe.UnequalVoters([[0.5], [0.5]]), r"shape \(2, 1\)"),
        (lambda: fe.Multiclass([0.33, 0.33, 0.33], 3), "shares must sum to 1, got 0.99"),
        (lambda: fe.Multiclass([1], 3), "2 classes or more"),
        (lambda: fe.Multiclass([0.5, 0.5], 0), "L must be a whole number"),
        (lambda: fe.Confusions([FAIR, [[1, 0], [0.5, 0.4]]], [0.5, 0.5]), r"matrices\[1\]\[1\]"),
        (lambda: fe.Confusions([FAIR], [0.5, 0.6]), "priors must sum to 1, got 1.1"),
        (lambda: fe.Confusions([FAIR], [0.5, 0.25, 0.25]), "each of the 2 classes, got 3"),
        (lambda: fe.Confusions(FAIR, [0.5, 0.5]), "one for each member"),
        (lambda: fe.Confusions([FAIR, [[1, 0], [1]]], [0.5, 0.5]), "different lengths"),
        (lambda: fe.Confusions([[[1, 0, 0], [0, 1, 0]]], [0.5, 0.5]), "square"),
        (lambda: fe.Confusions([[[6, 4], [3, 7]]], [0.5, 0.5]), "counts"),
        (lambda: fe.Joint({}), "at least one pattern"),
        (lambda: fe.Joint({"10": 0.5, "01": 0.4}), "must sum to 1, got 0.9"),
        (lambda: fe.Joint({"10": 0.5, "1": 0.5}), "one length"),
        (lambda: fe.Joint({"1a1": 1}), "made of 0 and 1"),
    ],
)
def test_bad_values_are_refused_with_their_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("accuracies", [0.6, None, "0.6", {0.6, 0.7}, [True], ["0.6"], [None]])
def test_what_is_no_list_of_numbers_is_a_type_error(accuracies):
    with pytest.raises(TypeError, match="accuracies"):
        fe.UnequalVoters(accuracies)


@pytest.mark.parametrize("table", [[0.5, 0.5], {101: 1}, {(1, 0): 1}])
def test_a_table_needs_strings_for_patterns(table):
    with pytest.raises(TypeError, match="'101'"):
        fe.Joint(table)


@pytest.mark.parametrize(
    "shares", [[1 / 3] * 3, np.full(3, 1 / 3, np.float32), [np.float32(1 / 3)] * 3]
)
def test_shares_that_miss_1_by_rounding_are_scaled_to_it(shares):
    assert fe.formula("single", fe.Multiclass(shares, 5)) == Fraction(2, 3)


def test_a_model_does_not_change_with_what_it_was_made_from():
    accuracies, table = np.array([0.6, 0.7]), {"1": 0.25, "0": 0.75}
    unequal, joint = fe.UnequalVoters(accuracies), fe.Joint(table)
    accuracies[0] = table["1"] = 0
    assert (unequal, joint) == (fe.UnequalVoters((0.6, 0.7)), fe.Joint({"0": 0.75, "1": 0.25}))
    assert pickle.loads(pickle.dumps((unequal, joint))) == (unequal, joint)
    with pytest.raises(ValueError, match="read-only"):
        unequal.accuracies[0] = 1


@pytest.mark.parametrize("classes", [3, 40])
def test_votes_are_drawn_with_their_shares_and_never_for_an_empty_class(classes):
    shares = np.zeros(classes)
    shares[[0, -1]] = 0.25, 0.75
    votes = fe.Multiclass(shares, 10).floats().sample(np.random.default_rng(0), 2000)
    assert np.unique(votes.outputs).tolist() == [0, classes - 1]
    assert (votes.outputs == 0).mean() == pytest.approx(0.25, abs=0.015)
