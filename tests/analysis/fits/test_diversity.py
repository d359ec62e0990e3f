from itertools import combinations

import numpy as np
import pytest

import fusionerr as fe


def test_the_measures_are_means_over_pairs_of_members():
    rng = np.random.default_rng(0)
    right = rng.random((200, 5)) < rng.beta(2, 1, (200, 1)) * [1, 0.9, 0.8, 0.7, 0.6]
    rows = []
    for x, y in combinations(right.T, 2):
        a, b, c, d = (np.mean(cell) for cell in (x & y, x & ~y, ~x & y, ~x & ~y))
        rows.append([np.corrcoef(x, y)[0, 1], (a * d - b * c) / (a * d + b * c), b + c, d])
    found = fe.analyze(right.astype(int), [1] * 200).diversity
    measures = [found[name] for name in ("correlation", "Q", "disagreement", "double_fault")]
    assert measures == pytest.approx(np.mean(rows, axis=0), rel=1e-12)


def test_uneven_items_pool_their_pairs_of_votes():
    # Of the five pairs, one is right twice, one wrong twice, and three are split.
    found = fe.analyze([[1, 1, 0], [0, 0], [1, 0], [1]], [1] * 4).diversity
    assert found == {
        "pairwise": False,
        "correlation": pytest.approx((1 / 5 - 1 / 4) / (1 / 4)),
        "correlation_pooled": pytest.approx(-0.2),
        "Q": pytest.approx((1 - 1.5**2) / (1 + 1.5**2)),
        "disagreement": pytest.approx(3 / 5),
        "double_fault": pytest.approx(1 / 5),
    }


def test_a_member_that_is_always_right_has_no_correlation_to_average():
    found = fe.analyze([[1, 1, 1], [1, 0, 0], [1, 1, 1]], [1] * 3).diversity
    assert (found["correlation"], found["Q"]) == (1, 1)
