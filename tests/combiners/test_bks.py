import pickle
from collections import Counter, defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusionerr.combiners import BKSCombiner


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
