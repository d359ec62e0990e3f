import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from fusionerr.rules.coding import code_labels, shortlist
from fusionerr.rules.labels import WeightedVote
from fusionerr.rules.outputs import Labels, tally
from fusionerr.rules.soft import ranked
from fusionerr.rules.winners import loss, winners


@pytest.mark.parametrize("L", range(1, 17))
def test_order_statistics_are_those_of_a_sort(L):
    values = np.random.default_rng(L).random((L, 600))
    for cut in {0, L // 4, (L - 1) // 2}:
        expected = np.sort(values, axis=0)[cut : L - cut]
        np.testing.assert_array_equal(ranked(values, cut, L - 1 - cut), expected)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([[-128, 127, 0]], dtype=np.int8),
        np.array([[2**64 - 1, 2**64 - 3, 2**64 - 1]], dtype=np.uint64),
        np.array([[-(2**63), 2**63 - 1]]),
        np.arange(1000, 1300).reshape(3, 100),
        np.array([[True, False]]),
        np.array([["2024-01-02", "2024-01-01"]], dtype="datetime64[ns]"),
    ],
)
def test_codes_lead_back_to_the_labels(labels):
    codes, classes = code_labels(labels)
    np.testing.assert_array_equal(classes[codes], labels, strict=True)
    np.testing.assert_array_equal(classes, np.unique(labels))


def test_a_label_that_comes_late_is_still_a_class():
    labels = np.zeros(200_000, dtype=int)
    labels[-2:] = 1, 4
    assert code_labels(labels)[1].tolist() == [0, 1, 4]


@pytest.mark.parametrize(("L", "classes"), [(5, 3), (300, 2), (7, 40)])
def test_a_tally_counts_each_class_and_no_abstention(L, classes):
    codes = np.random.default_rng(0).integers(-1, classes, (20, L))
    codes[0] = 1
    expected = [[list(row).count(label) for label in range(classes)] for row in codes]
    assert tally(codes, classes).tolist() == expected


def test_a_shortlist_keeps_every_vote():
    codes = np.random.default_rng(0).integers(-1, 6, (50, 4))
    for slots, row in zip(shortlist(codes), codes, strict=True):
        answers = sorted({*row} - {-1})
        assert slots.tolist() == [answers.index(code) if code >= 0 else -1 for code in row]


@pytest.mark.parametrize(
    "typed",
    [
        ["0.1", "0.2", "0.3", "0.6"],
        ["1", "1e-20", "1", "2e-20"],
        ["1e300", "-1e300", "1e-300", "-3"],
        ["0", "0", "0", "0"],
        ["-0.7", "0.1", "0.6", "-0.1"],
    ],
)
def test_typed_weights_add_as_they_do_on_paper(typed):
    codes = np.array(list(itertools.product(range(-1, 3), repeat=4)))
    totals = (codes[:, None] == np.arange(3)[:, None]) @ np.array(list(map(Fraction, typed)))
    expected = totals == totals.max(axis=1, keepdims=True)
    found = WeightedVote(list(map(float, typed))).winners(Labels(codes, 3))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("weights", [(1 / 3, 2 / 3, 1), tuple(map(math.log, (2, 5, 10)))])
def test_computed_weights_tie_where_only_rounding_parts_them(weights):
    assert WeightedVote(weights).winners(Labels(np.array([[0, 0, 1]]), 2)).all()


def test_infinite_scores_tie_with_their_like():
    scores = np.array([[-np.inf, -np.inf], [np.inf, 1e308], [0, -np.inf]])
    assert winners(scores).tolist() == [[True, True], [True, False], [True, False]]


@pytest.mark.parametrize(
    ("ties", "expected"),
    [("split", [0, 0.75, 1, 1]), ("error", [0, 1, 1, 1]), ("correct", [0, 0, 1, 1])],
)
def test_what_a_tie_costs(ties, expected):
    right_wins, n_winners = np.array([True, True, False, False]), np.array([1, 4, 2, 0])
    assert loss(right_wins, n_winners, ties).tolist() == expected
