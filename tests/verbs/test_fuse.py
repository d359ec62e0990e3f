import math
import statistics
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy
from scipy import stats

import fusionerr as fe

EXAMPLE_5_3 = [
    [[0.1, 0.5, 0.4], [0.0, 0.0, 1.0], [0.4, 0.3, 0.4], [0.2, 0.7, 0.1], [0.1, 0.8, 0.2]]
]


def random_profiles(L, classes, n=600):
    return np.random.default_rng(L).dirichlet(np.ones(classes), (n, L))


def assert_fair(rule, item, outcomes):
    """The item gets each outcome equally often, to within 4.5 standard deviations."""
    n, share = 3000, 1 / len(outcomes)
    seen = Counter(fe.fuse(rule, [item] * n, seed=0).tolist())
    assert set(seen) == set(outcomes)
    assert max(abs(k - n * share) for k in seen.values()) < 4.5 * math.sqrt(n * share * (1 - share))


@pytest.mark.parametrize(
    ("rule", "supports", "label"),
    [
        ("average", [0.16, 0.46, 0.42], 1),
        ("minimum", [0, 0, 0.1], 2),
        ("maximum", [0.4, 0.8, 1], 2),
        ("median", [0.1, 0.5, 0.4], 1),
        (fe.TrimmedMean(0.4), [0.4 / 3, 0.5, 1 / 3], 1),
        ("product", [0, 0, 0.0032], 2),
    ],
)
def test_example_5_3(rule, supports, label):
    np.testing.assert_allclose(fe.support(rule, EXAMPLE_5_3), [supports], rtol=1e-14)
    assert fe.fuse(rule, EXAMPLE_5_3).tolist() == [label]


@pytest.mark.parametrize("L", [1, 2, 5, 8, 31])
def test_minimum_and_maximum_agree_on_two_classes(L):
    profiles = random_profiles(L, 2)
    np.testing.assert_array_equal(fe.fuse("minimum", profiles), fe.fuse("maximum", profiles))


@pytest.mark.parametrize("L", [1, 3, 9, 31])
def test_vote_and_median_agree_on_two_classes_at_odd_sizes(L):
    profiles = random_profiles(L, 2)
    np.testing.assert_array_equal(fe.fuse("vote", profiles), fe.fuse("median", profiles))


@pytest.mark.parametrize(
    ("alpha", "mean"),
    [
        (-math.inf, np.min),
        (-1e300, np.min),
        (-1, stats.hmean),
        (-1e-17, stats.gmean),
        (0, stats.gmean),
        (5e-324, stats.gmean),
        (1, np.mean),
        (3, lambda x, axis: stats.pmean(x, 3, axis=axis)),
        (1e300, np.max),
        (math.inf, np.max),
    ],
)
def test_the_generalized_mean_reaches_the_limits_of_table_5_2(alpha, mean):
    profiles = random_profiles(5, 3, n=20)
    supports = fe.support(fe.GeneralizedMean(alpha), profiles)
    np.testing.assert_allclose(supports, mean(profiles, axis=1), rtol=1e-13)


def test_a_zero_vetoes_only_the_pessimistic_means():
    profile = [[[0, 0, 0.5], [0.5, 0, 0.5]]]
    assert fe.support(fe.GeneralizedMean(-2), profile).tolist() == [[0, 0, 0.5]]
    np.testing.assert_allclose(fe.support(fe.GeneralizedMean(2), profile), [[0.125**0.5, 0, 0.5]])


def test_the_opinion_pools_are_the_weighted_sum_and_product():
    profiles, weights, priors = random_profiles(3, 2), np.array([2, 0.5, 1]), np.array([0.3, 0.7])
    product = (profiles ** weights[:, None]).prod(axis=1)
    for rule, expected in [
        (fe.WeightedAverage(weights), np.average(profiles, axis=1, weights=weights)),
        (fe.WeightedProduct(weights), product),
        (fe.WeightedProduct(priors=priors), profiles.prod(axis=1) / priors**2),
        (fe.WeightedProduct(weights, priors), product / priors**2.5),
    ]:
        np.testing.assert_allclose(fe.support(rule, profiles), expected, rtol=1e-13)


def test_a_member_without_weight_has_no_veto():
    assert fe.fuse(fe.WeightedProduct([0, 1]), [[[1, 0], [0.4, 0.6]]]).tolist() == [1]


@pytest.mark.parametrize("rule", ["product", fe.GeneralizedMean(0), fe.WeightedProduct()])
@pytest.mark.parametrize("half", [400, 1000])
def test_long_products_do_not_underflow(rule, half):
    profile = [[0.1, 0.9]] * half + [[0.88, 0.12]] * half
    assert fe.fuse(rule, [profile] * 20).tolist() == [1] * 20


def test_supports_that_floats_cannot_hold_keep_their_ratio():
    profile = [[[0.1, 0.1]] * 2000 + [[0.2, 0.6]]]
    logs = 2000 * math.log(0.1) + np.log([[0.2, 0.6]])
    np.testing.assert_allclose(fe.support("product", profile, log=True), logs, rtol=1e-13)
    with pytest.warns(UserWarning, match="scaled to sum to 1"):
        np.testing.assert_allclose(fe.support("product", profile), [[0.25, 0.75]], rtol=1e-10)


@pytest.mark.parametrize(
    ("rule", "item", "outcomes"),
    [
        ("vote", ["a", "b", "c", "c", "a"], "ac"),
        ("vote", [3, 1, 2], [1, 2, 3]),
        ("vote", [[0.5, 0.5]], [0, 1]),
        ("single", ["a", None, "b", "c"], "abc"),
        ("single", [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]], [0, 1, 2, 3]),
        ("majority", ["a", "a", "b", "b", None], "ab"),
        ("majority", ["a", "a", "b", "c"], ["a", None]),
        (fe.WeightedVote([0.1, 0.2, 0.3]), ["a", "a", "b"], "ab"),
        (fe.WeightedVote([0.1, 0.2, 0.3]), [[1, 0], [1, 0], [0, 1]], [0, 1]),
        ("average", [[0.1, 0.3], [0.2, 0.0]], [0, 1]),
        ("median", [[0.1, 0.3], [0.2, 0.0]], [0, 1]),
        ("product", [[0.2, 0.1], [0.3, 0.6]], [0, 1]),
        ("product", [[0, 0.3, 0.7], [0.6, 0, 0.4], [0.5, 0.5, 0]], [0, 1, 2]),
    ],
)
def test_ties_are_drawn_fairly(rule, item, outcomes):
    assert_fair(rule, item, outcomes)


def test_a_seed_repeats_the_draws():
    labels = [["a", "b"]] * 100
    first, again, other = (fe.fuse("vote", labels, seed=seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("rule", ["average", "product", fe.GeneralizedMean(2), fe.TrimmedMean(0.2)])
def test_the_order_of_members_breaks_no_tie(rule):
    rng = np.random.default_rng(0)
    column = rng.random(101)
    assert_fair(rule, np.column_stack([np.sort(column), rng.permutation(column)]), [0, 1])


@pytest.mark.parametrize(
    ("labels", "fused"),
    [
        ([[-1, 10**12, 10**12], [-1, -1, 5]], [10**12, -1]),
        ([[10**30, 10**30, 1]], [10**30]),
        ([[10**18 + 1, 10**18 + 1, 10**18, math.nan]], [10**18 + 1]),
        ([[1, 1, "1"], ["1", "1", 1]], [1, "1"]),
        ([["a", math.nan, math.nan], [None, None, "nan"]], ["a", "nan"]),
        (np.array([[np.nan, np.nan, 2.5]]), [2.5]),
        (np.ma.masked_equal([[9, 9, 1]], 9), [1]),
        ([[True, True, False]], [True]),
        ([[None, None], ["a", None]], [None, "a"]),
        ([[None, None]], [None]),
        (np.empty((0, 3), dtype=int), []),
    ],
)
def test_labels_keep_their_type_and_a_missing_one_abstains(labels, fused):
    result = fe.fuse("vote", labels).tolist()
    assert result == fused
    assert list(map(type, result)) == list(map(type, fused))


def test_a_data_frame_is_read_as_labels():
    pd = pytest.importorskip("pandas")
    big = 10**18 + 1
    frame = pd.DataFrame({"a": pd.array([None, 2], dtype="Int64"), "b": [big, 2], "c": [None, 3.0]})
    assert fe.fuse("vote", frame).tolist() == [big, 2]


@pytest.mark.parametrize("classes", [3, 20, 100_000])
def test_the_vote_picks_a_most_common_label(classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=(30_000, 1)) + rng.integers(3, size=(30_000, 5))
    fused = fe.fuse("vote", labels)
    most = (labels[:, :, None] == labels[:, None, :]).sum(axis=2).max(axis=1)
    np.testing.assert_array_equal((labels == fused[:, None]).sum(axis=1), most)


def test_a_negative_weight_can_elect_a_class_without_votes():
    assert fe.fuse(fe.WeightedVote([-1]), [["a"], ["b"]]).tolist() == ["b", "a"]


def test_a_threshold_vote_refuses_ties_and_thin_wins():
    labels = [[1, 1, 1, 2], [1, 1, 2, 2], [1, 1, 2, 3], [1, None, None, None]]
    assert fe.fuse(fe.ThresholdVote(0.5), labels).tolist() == [1, None, 1, None]
    assert fe.fuse(fe.ThresholdVote(0.75, reject="?"), labels).tolist() == [1, "?", "?", "?"]
    np.testing.assert_array_equal(
        fe.fuse(fe.ThresholdVote(1, reject=-1), [[[0, 1], [0, 1]], [[0, 1], [1, 0]]]),
        np.array([1, -1]),
        strict=True,
    )


def test_a_long_reject_label_is_not_cut_short():
    assert fe.fuse(fe.ThresholdVote(1, "unsure"), np.array([["a", "b"]])).tolist() == ["unsure"]


def test_the_support_of_a_vote_is_its_total():
    assert fe.support("vote", EXAMPLE_5_3).tolist() == [[0.5, 3, 1.5]]
    assert fe.support(fe.WeightedVote([4, 2, 1]), [["b", "a", "b"]]).tolist() == [[2, 5]]


def in_place(supports):
    supports.sort(axis=1)
    return supports[:, 1]


@pytest.mark.parametrize("n", [1, 3, 10])
@pytest.mark.parametrize(
    "median",
    [np.median, statistics.median, in_place, lambda x: sorted(x)[1], lambda x: np.median(x, 0)],
)
def test_a_function_may_take_an_axis_a_table_or_one_row(median, n):
    profiles = random_profiles(3, 2, n)
    before = profiles.copy()
    np.testing.assert_array_equal(fe.support(median, profiles), np.median(before, axis=1))
    np.testing.assert_array_equal(profiles, before)


@pytest.mark.parametrize(
    ("rule", "outputs", "message"),
    [
        ("vote", [[1, 2], [1]], "ragged rows"),
        ("average", [[[1, 0], [1]]], "ragged rows"),
        ("vote", [1, 2], r"got shape \(2,\)"),
        ("vote", [[], []], "at least one member"),
        ("vote", [[{}, {}]], "labels must be numbers, text or the like"),
        ("average", [[0.2, 0.8]], "needs decision profiles"),
        ("average", np.empty((2, 0, 3)), "at least one member"),
        ("average", [[["a", "b"]]], "must hold real numbers"),
        ("average", [[[0.5, 0.5], [1, math.nan]]], "got nan for item 0, member 1, class 1"),
        ("product", [[[-0.1, 1.1]]], "not negative, got -0.1"),
        ("maximum", [[[math.inf, 0]]], "must be finite"),
        ("oracle", [[1, 2]], "needs the true labels"),
        (fe.AtLeast(1), [[1, 2]], "needs the true labels"),
        ("naive_bayes", [[1, 2]], "must be trained"),
        (fe.WeightedVote(), [[1, 2]], "give it weights"),
        (fe.WeightedVote([1, 2, 3]), [[1, 2]], "each of the 2 members, got 3"),
        (fe.WeightedVote([sympy.Symbol("w"), 1]), [[1, 2]], "got the symbol w"),
        (fe.WeightedProduct(priors=[0.5, 0.5]), EXAMPLE_5_3, "each of the 3 classes, got 2"),
        (lambda x: x, EXAMPLE_5_3, "must return one real number for each row"),
        (lambda x: math.nan, EXAMPLE_5_3, "got nan for the supports"),
    ],
)
@pytest.mark.parametrize("verb", [fe.fuse, fe.support])
def test_bad_outputs_are_refused_with_their_cause(verb, rule, outputs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        verb(rule, outputs)


@pytest.mark.parametrize("seed", [-1, 0.5, "1", True])
def test_a_bad_seed_is_named(seed):
    with pytest.raises(fe.Refusal, match="seed must be a whole number"):
        fe.fuse("vote", [[1]], seed=seed)


def test_supports_whose_sum_would_overflow_are_refused():
    with pytest.raises(ValueError, match=r"at most 1e\+300, got 1e\+308 for item 0"):
        fe.fuse("average", [[[1e308, 1.1e308], [1e308, 1.1e308]]])


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame, lambda rows: np.array(rows, "T")])
def test_a_blank_abstains(form):
    votes = form([["", "", "a"], ["b", " ", " "], ["", "", ""]])
    assert fe.fuse("vote", votes).tolist() == ["a", "b", None]
    assert fe.support("vote", votes).tolist() == [[1, 0], [0, 1], [0, 0]]


def test_labels_are_equal_as_in_python():
    assert fe.support("vote", [[1, 1.0, True, "1", "a", "A", "a "]]).tolist() == [[3, 1, 1, 1, 1]]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "columns",
    ["item worker label", "Question model Answer", "image judge rating", "id a b", "a b y_true"],
)
def test_a_table_that_holds_more_than_members_is_refused(form, columns):
    with pytest.raises(ValueError, match="long table"):
        fe.fuse("vote", form({name: ["x", "y"] for name in columns.split()}))
    assert fe.fuse("vote", form({"model": ["x"], "judge": ["x"], "svm": ["y"]})).tolist() == ["x"]


@pytest.mark.parametrize("verb", [fe.fuse, fe.support])
@pytest.mark.parametrize("form", [list, np.float32, pd.DataFrame])
def test_probabilities_are_not_taken_for_labels(verb, form):
    with pytest.raises(ValueError, match="look like probabilities"):
        verb("vote", form([[0.9, 1, math.nan], [0.2, 0, 0.6]]))


def test_other_floats_are_labels():
    assert fe.fuse("vote", [[0.0, 1.0, 1.0]]).tolist() == [1]
    assert fe.fuse("vote", [[0.5, 0.5, 2.5]]).tolist() == [0.5]
    assert fe.fuse("best_score", [[0.5, 0.25]], scores=[[1, 2]]).tolist() == [0.25]


def test_a_list_of_masked_rows_keeps_its_masks():
    rows = [np.ma.array([1, 1, 2], mask=[True, True, False]), np.ma.array([1, 1, 2])]
    assert fe.fuse("vote", rows).tolist() == [2, 1]


@pytest.mark.parametrize(("vote", "wanted"), [(0, [0, 0]), (1, [0, 1]), (True, [False, True])])
def test_k_out_of_n_knows_both_classes_where_the_votes_hold_one(vote, wanted):
    votes = [[vote, None, None], [vote, vote, None], [None] * 3]
    assert fe.fuse(fe.KOutOfN(2), votes).tolist() == [*wanted, None]


@pytest.mark.parametrize("items", [1, 3, 50])
@pytest.mark.parametrize("total", [len, np.sum, np.max])
def test_a_function_of_one_item_is_not_run_over_all_although_it_could_be(items, total):
    profiles = np.random.default_rng(0).random((items, 2, 3))
    wanted = [[(d[0] + 2 * d[1]) / total(d) for d in profile.T] for profile in profiles]
    np.testing.assert_allclose(fe.support(lambda d: d @ [1, 2] / total(d), profiles), wanted)


def test_a_frame_of_scores_in_another_order_is_refused():
    votes = pd.DataFrame({"m1": ["a", "a"], "m2": ["b", "b"]})
    scores = pd.DataFrame({"m1": [9, 1], "m2": [1, 9]})
    for shuffled in scores[::-1], scores[["m2", "m1"]]:
        with pytest.raises(fe.Refusal, match="another order"):
            fe.fuse("best_score", votes, scores=shuffled)
    assert fe.fuse("best_score", votes, scores=scores.add_prefix("of ")).tolist() == ["a", "b"]
