"""What every trained combiner must do."""

import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from fusionerr import combiners

OF_LABELS = [
    combiners.WeightedVoteCombiner(),
    combiners.NaiveBayesCombiner(),
    combiners.DawidSkeneCombiner(),
    combiners.BKSCombiner(),
]
OF_PROFILES = [
    combiners.WeightedAverageCombiner(),
    combiners.DecisionTemplatesCombiner(),
    combiners.DecisionTemplatesCombiner(metric="symmetric_difference"),
    combiners.RegressionCombiner(),
    combiners.RegressionCombiner(weights="class", loss="logistic"),
]
NAMES = np.array(["ant", "bee", "cat"])

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=200)
PROFILES = combiners.softmax(RNG.normal(size=(200, 4, 3)) + 2 * np.eye(3)[TRUTH][:, None])
VOTES = PROFILES.argmax(axis=2)


def fresh(request):
    return clone(request.param).set_params(random_state=0)


combiner = pytest.fixture(fresh, params=OF_LABELS + OF_PROFILES, ids=str, name="combiner")
of_labels = pytest.fixture(fresh, params=OF_LABELS, ids=str, name="of_labels")
of_profiles = pytest.fixture(fresh, params=OF_PROFILES, ids=str, name="of_profiles")


def test_it_beats_its_members_in_cross_validation(combiner):
    best = (TRUTH[:, None] == VOTES).mean(axis=0).max()
    assert cross_val_score(combiner, PROFILES, NAMES[TRUTH], cv=3).mean() > best


def test_it_pickles_and_a_clone_is_unfitted(combiner):
    combiner.fit(PROFILES, TRUTH)
    assert_array_equal(
        pickle.loads(pickle.dumps(combiner)).support(PROFILES), combiner.support(PROFILES)
    )
    with pytest.raises(NotFittedError):
        clone(combiner).predict(PROFILES)


def test_a_weight_counts_as_repeats(combiner):
    times = np.arange(200) % 3
    weighted = clone(combiner).fit(PROFILES, TRUTH, sample_weight=times)
    repeated = combiner.fit(PROFILES.repeat(times, axis=0), TRUTH.repeat(times))
    assert_allclose(weighted.support(PROFILES), repeated.support(PROFILES), atol=1e-4)


def test_classes_name_the_columns_in_any_order(combiner):
    usual = clone(combiner).fit(PROFILES, NAMES[TRUTH]).support(PROFILES)
    combiner.set_params(classes=NAMES[::-1]).fit(PROFILES[..., ::-1], NAMES[TRUTH])
    assert_allclose(combiner.support(PROFILES[..., ::-1]), usual[:, ::-1], atol=1e-4)


def test_y_may_lack_a_class_that_is_named(combiner):
    kept = TRUTH != 1
    with pytest.raises(ValueError, match="classes="):
        combiner.fit(PROFILES[kept], TRUTH[kept])
    combiner.set_params(classes=[0, 1, 2]).fit(PROFILES[kept], TRUTH[kept])
    assert combiner.score(PROFILES[kept], TRUTH[kept]) > 0.95


def test_y_may_be_a_frame_of_one_column(combiner):
    expected = clone(combiner).fit(PROFILES, TRUTH).predict(PROFILES)
    assert_array_equal(combiner.fit(PROFILES, pd.DataFrame(TRUTH)).predict(PROFILES), expected)


def test_no_items_get_no_labels(combiner):
    assert combiner.fit(PROFILES, TRUTH).predict(PROFILES[:0]).shape == (0,)


def test_a_single_class_is_always_predicted(combiner):
    assert combiner.fit(np.ones((3, 2, 1)), ["a"] * 3).predict(np.ones((1, 2, 1))).tolist() == ["a"]


def test_many_items_are_scored_as_they_are_alone(combiner):
    many = np.tile(PROFILES, (120, 1, 1))
    combiner.fit(PROFILES, TRUTH)
    assert_array_equal(combiner.predict(many), np.tile(combiner.predict(PROFILES), 120))


@pytest.mark.parametrize(
    ("outputs", "y", "message"),
    [
        ([[[1, 0]], [[1]]], [0, 1], "ragged"),
        ([0, 1], [0, 1], "shape"),
        (np.ones((2, 0, 2)), [0, 1], "at least one member"),
        ([[[1, 0]], [[np.nan, 1]]], [0, 1], "got nan for item 1"),
        ([[[1, 0]], [[-0.1, 1]]], [0, 1], "not negative, got -0.1"),
        ([[[1, 0]], [[0, 1]]], [0, 1, 1], "one label for each item"),
        ([[[1, 0]], [[0, 1]]], [0.5, 1.5], "continuous"),
        (np.ones((0, 1, 2)), [], "at least one"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_fitted(combiner, outputs, y, message):
    combiner.fit(PROFILES, TRUTH)
    with pytest.raises(ValueError, match=message):
        combiner.fit(outputs, y)
    with pytest.raises(NotFittedError):
        combiner.predict(PROFILES)


def test_only_dawid_skene_does_without_a_truth(combiner):
    if isinstance(combiner, combiners.DawidSkeneCombiner):
        assert combiner.fit(PROFILES, [*TRUTH[:-1], None]).score(PROFILES, TRUTH) > 0.9
    else:
        with pytest.raises(ValueError, match="no missing label"):
            combiner.fit(PROFILES, [*TRUTH[:-1], None])


def test_other_members_or_bad_weights_are_refused(combiner):
    with pytest.raises(ValueError, match="from 4 members, as in fit, got 3"):
        combiner.fit(PROFILES, TRUTH).predict(PROFILES[:, :3])
    for weight in (np.zeros(200), -np.ones(200), np.ones(3)):
        with pytest.raises(ValueError, match="sample_weight must"):
            combiner.fit(PROFILES, TRUTH, sample_weight=weight)


def test_labels_are_no_profiles(of_profiles):
    with pytest.raises(ValueError, match=r"\(items, members, classes\)"):
        of_profiles.fit(VOTES, TRUTH)


@pytest.mark.parametrize(
    "spell",
    [
        NAMES.take,
        np.array([-1, 5, 10**12]).take,
        lambda codes: NAMES[codes].tolist(),
        lambda codes: codes.astype(float),
    ],
)
def test_labels_may_be_of_any_type(of_labels, spell):
    expected = clone(of_labels).fit(PROFILES, TRUTH).predict(PROFILES)
    assert_array_equal(
        of_labels.fit(spell(VOTES), spell(TRUTH)).predict(spell(VOTES)), spell(expected)
    )


def test_hundreds_of_classes_do_not_overflow_the_codes(of_labels):
    for c in (127, 128, 129, 300):
        y = np.arange(c).repeat(2)
        votes = np.column_stack([y] * 9)
        assert of_labels.fit(votes, y).score(votes[-4:], y[-4:]) == 1


def test_a_frame_must_keep_its_columns(of_labels):
    frame = pd.DataFrame(NAMES[VOTES], columns=list("abcd")).astype("category")
    assert of_labels.fit(frame, pd.Series(NAMES[TRUTH])).score(frame, NAMES[TRUTH]) > 0.9
    with pytest.raises(ValueError, match="same order"):
        of_labels.predict(frame[list("dcba")])


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_a_member_that_always_abstains_changes_nothing(of_labels, blank):
    votes = np.column_stack([NAMES[VOTES].astype(object), [blank] * 200])
    without = clone(of_labels).fit(votes[:, :4], NAMES[TRUTH]).support(votes[:, :4])
    assert_allclose(of_labels.fit(votes, NAMES[TRUTH]).support(votes), without)


def test_a_label_never_seen_abstains_with_a_warning(of_labels):
    of_labels.fit(NAMES[VOTES], NAMES[TRUTH])
    with pytest.warns(UserWarning, match="'dog'"):
        unseen = of_labels.predict_proba([["dog", "dog", "dog", "bee"]])
    assert_array_equal(unseen, of_labels.predict_proba([[None, None, None, "bee"]]))


def test_votes_that_are_never_a_class_are_refused(of_labels):
    with pytest.raises(ValueError, match="such as 'ant', got only others, such as 0"):
        of_labels.fit(VOTES, NAMES[TRUTH])


def test_without_scikit_learn_the_import_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import fusionerr.combiners"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[data]"' in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("estimator", [*OF_LABELS, *OF_PROFILES, combiners.FusionClassifier([])])
def test_code_that_takes_dataclasses_apart_leaves_an_estimator_whole(estimator):
    run = dataclasses.make_dataclass("Run", ["model"])(estimator)
    assert type(dataclasses.asdict(run)["model"]) is type(estimator)
