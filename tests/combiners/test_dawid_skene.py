import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import CategoricalNB

from fusionerr.combiners import DawidSkeneCombiner
from fusionerr.rules import dawid_skene

FOLDER = os.environ.get("FUSIONERR_DATA")

PRIORS = [0.5, 0.3, 0.2]
SKILLED, GUESSING = 0.85 * np.eye(3) + 0.05, np.full((3, 3), 1 / 3)
MATRICES = np.array([SKILLED, SKILLED, SKILLED, SKILLED[[0, 0, 2]], GUESSING, GUESSING])
RNG = np.random.default_rng(0)
TRUTH = RNG.choice(3, 4000, p=PRIORS)
VOTES = (RNG.random((6, 4000, 1)) > MATRICES.cumsum(axis=2)[:, TRUTH]).sum(axis=2).T
SPARSE = np.where(RNG.random(VOTES.shape) < 0.3, np.nan, VOTES)
FEW = np.where(np.arange(4000) < 20, TRUTH, -1)


def core(votes, truth, **options):
    item, member = np.nonzero(~np.isnan(votes))
    label = votes[item, member].astype(np.int8)
    sizes = {"members": votes.shape[1], "classes": 3}
    return dawid_skene.fit(item, member, label, truth, **sizes, **options)


def test_sparse_votes_alone_give_back_the_matrices_that_they_were_drawn_from():
    combiner = DawidSkeneCombiner().fit(SPARSE)
    assert_allclose(combiner.matrices_, MATRICES, atol=0.06)
    assert_allclose(combiner.priors_, PRIORS, atol=0.02)


def test_with_every_truth_it_is_categorical_naive_bayes():
    expected = CategoricalNB(alpha=0.1).fit(VOTES, TRUTH).predict_proba(VOTES)
    assert_allclose(DawidSkeneCombiner().fit(VOTES, TRUTH).predict_proba(VOTES), expected)
    assert_allclose(core(VOTES, TRUTH).posteriors, expected)


def test_each_step_is_naive_bayes_on_the_last_posteriors_with_the_truths_held():
    votes, truth = VOTES[:60], FEW[:60]
    posteriors = np.eye(3)[votes].mean(axis=1)
    for steps in (1, 2, 3):
        posteriors[:20] = np.eye(3)[truth[:20]]
        each_class = votes.repeat(3, axis=0), np.tile(range(3), 60), posteriors.ravel()
        posteriors = CategoricalNB(alpha=0.1).fit(*each_class).predict_proba(votes)
        assert_allclose(core(votes, truth, steps=steps).posteriors, posteriors)


def test_the_order_of_items_members_and_labels_does_not_matter():
    names = np.array([2, 0, 1])
    votes = np.where(np.isnan(SPARSE), np.nan, names[VOTES])[::-1, ::-1]
    other = core(votes, np.where(FEW < 0, -7, names[FEW])[::-1])
    assert_allclose(other.posteriors[::-1, names], core(SPARSE, FEW).posteriors, atol=1e-9)


def test_items_without_votes_get_the_priors_and_move_nothing():
    padded = core(np.vstack([SPARSE, np.full((4000, 6), np.nan)]), np.append(FEW, [-1] * 4000))
    assert_allclose(padded.matrices, core(SPARSE, FEW).matrices, rtol=1e-9)
    assert_allclose(padded.posteriors[-1], padded.priors)


def test_without_smoothing_a_member_or_a_class_never_seen_gives_no_nan():
    found = core(np.array([[0, 0, np.nan], [1, 1, np.nan]]), np.array([-1, -1]), smoothing=0)
    assert_array_equal(found.posteriors, [[1, 0, 0], [0, 1, 0]])
    assert_allclose(found.matrices[2], 1 / 3)


def test_2000_members_do_not_underflow():
    votes = np.eye(3).repeat(700, axis=1)
    assert_allclose(core(votes, np.arange(3)).posteriors, np.eye(3), atol=1e-300)


def test_items_without_a_truth_are_learned_from():
    alone = DawidSkeneCombiner().fit(SPARSE[:20], TRUTH[:20]).score(SPARSE, TRUTH)
    assert DawidSkeneCombiner().fit(SPARSE, FEW).score(SPARSE, TRUTH) > alone + 0.02


def test_a_weight_counts_as_repeats_without_truths_too():
    times = np.arange(4000) % 3
    repeated = DawidSkeneCombiner().fit(SPARSE.repeat(times, axis=0))
    assert_allclose(DawidSkeneCombiner().fit(SPARSE, None, times).matrices_, repeated.matrices_)


@pytest.mark.parametrize(
    "y",
    [
        FEW,
        FEW[:, None],
        np.where(FEW < 0, None, FEW).tolist(),
        np.where(FEW < 0, np.nan, FEW),
        np.ma.masked_array(TRUTH, FEW < 0),
        pd.Series(FEW, dtype="Int64").mask(FEW < 0),
    ],
    ids=["-1", "column", "None", "nan", "masked", "NA"],
)
def test_an_unknown_truth_may_be_marked_in_any_way(y):
    combiner = DawidSkeneCombiner().fit(VOTES, y)
    assert combiner.classes_.tolist() == [0, 1, 2]
    assert_allclose(combiner.matrices_, core(VOTES, FEW).matrices)


def test_minus_one_is_a_class_only_where_it_is_voted_for_or_named():
    votes, y = [[-1, 1], [1, 1], [0, 0]], [-1, 1, 0]
    assert_allclose(DawidSkeneCombiner().fit(votes, y).priors_, [1 / 3] * 3)
    named = DawidSkeneCombiner(classes=[-1, 0, 1]).fit([[1, 1], [1, 1], [0, 0]], y)
    assert_allclose(named.priors_, [1 / 3] * 3)
    assert DawidSkeneCombiner(classes=[0, 1]).fit_predict(votes, y).tolist() == [1, 1, 0]


def test_the_classes_are_those_of_the_votes_and_of_the_few_truths():
    votes = [["a", "a"], ["b", "b"], ["b", "a"], ["a", None]]
    combiner = DawidSkeneCombiner().fit(votes, ["a", -1, "c", None])
    assert combiner.classes_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("y", [None, np.where(FEW == 1, 1, -1), FEW])
def test_profiles_number_their_classes_where_the_truths_do_not_name_them(y):
    fused = DawidSkeneCombiner().fit_predict(np.eye(3)[VOTES], y)
    assert_array_equal(fused, DawidSkeneCombiner().fit_predict(VOTES, y))


@pytest.mark.parametrize(
    ("options", "outputs", "y", "message"),
    [
        ({"alpha": -1}, [[0, 1]], None, "alpha must be finite and not negative"),
        ({"n_iter": 0}, [[0, 1]], None, "n_iter must"),
        ({}, [[None, None]], None, "at least one vote"),
        ({"classes": [0, 1]}, [[None, None]], None, "at least one vote"),
        ({}, [[0.2, 0.9]], None, "outputs must hold class labels"),
        ({}, [0, 1], None, r"shape \(items, members\)"),
        ({}, [[0, 1], [1, 1]], ["1", None], "such as '1', got only others, such as 0"),
        ({}, np.eye(2)[[[0], [1]]], [-1, 1], "or mark an unknown truth; name the columns"),
        ({}, np.arange(9000).reshape(-1, 3), None, "a few classes that all items share, got 9,000"),
    ],
)
def test_bad_input_is_named(options, outputs, y, message):
    with pytest.raises(ValueError, match=message):
        DawidSkeneCombiner(**options).fit(outputs, y)


@pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files")
@pytest.mark.parametrize(("name", "error"), [("rte", 0.072), ("web", 0.17), ("bluebirds", 0.102)])
def test_real_crowds_are_labelled_from_their_votes_alone(name, error):
    votes = pd.read_csv(Path(FOLDER, f"{name}_labels.csv"))
    table = votes.pivot(index="item", columns="worker", values="label")
    truth = pd.read_csv(Path(FOLDER, f"{name}_truth.csv"), index_col="item")["truth"]
    fused = pd.Series(DawidSkeneCombiner().fit_predict(table), table.index)
    assert (fused[truth.index] != truth).mean() == pytest.approx(error, abs=0.002)


def test_a_blank_is_no_vote_and_no_truth():
    votes = [["", "", "a"], ["b", "", ""], ["a", "a", ""], ["", "b", "b"]]
    assert DawidSkeneCombiner().fit_predict(votes, ["a", "", "", "b"]).tolist() == [*"abab"]


def test_a_long_table_is_refused():
    table = pd.DataFrame({"task": [*"ppqq"], "worker": [*"uvuv"], "label": [*"aabb"]})
    with pytest.raises(ValueError, match="long table"):
        DawidSkeneCombiner().fit(table)
