import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fusionerr as fe
from fusionerr.analysis.reading.source import read

ITEMS = [("1", ["1", "2"]), ("2", [None, "2"])]
PROFILES = np.array([[[0.7, 0.2, 0.1], [0.4, 0.4, 0.2]], [[0.1, 0.1, 0.8], [0.2, 0.5, 0.3]]])


@pytest.mark.parametrize(
    "votes",
    [
        [[1, "2"], [None, 2.0]],
        ((1, 2), ("", 2)),
        np.array([[1, 2], [np.nan, 2]]),
        np.array([[1, 2], [np.nan, 2]], dtype=np.float32, order="F"),
        np.array([["1", "2"], ["", "2"]]),
        np.array([[b"1", b"2"], [b"", b"2"]]),
        np.array([[1.0, "2"], [pd.NA, 2]], dtype=object),
        np.ma.masked_equal([[1, 2], [9, 2]], 9),
        {"a": [1, None], "b": np.array([2, 2])},
        [{"a": 1, "b": 2}, {"b": 2}],
        pd.Series([[1, 2], [None, 2]]),
        pd.DataFrame([[1, 2], [None, 2]]),
        pd.DataFrame({"a": pd.array([1, None], dtype="Int64"), "b": pd.Categorical(["2", "2"])}),
        pd.DataFrame({"a": pd.Categorical([1, None]), "b": pd.array(["2", "2"], dtype="string")}),
        pd.DataFrame({"answers": [[1, 2], [None, 2]]}),
    ],
)
def test_1_and_1_point_0_and_its_text_are_one_label_and_a_gap_abstains(votes, decoded):
    assert decoded(read(votes, np.array([1.0, 2.0]))) == ITEMS


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint8, np.uint64])
def test_labels_are_not_used_as_indices(dtype, decoded):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for pair in ([low, high], [high - 1, high], [low, low + 1]):
        votes = np.array([pair], dtype=dtype)
        assert decoded(read(votes, votes[:, 1])) == [(str(pair[1]), [*map(str, pair)])]


def test_ragged_lists_are_repeated_samples(decoded):
    ensemble = read([["a"], ["b", "a", "a"], []], ["a", "b", "a"])
    assert decoded(ensemble) == [("a", ["a"]), ("b", ["b", "a", "a"])]
    assert (ensemble.named, ensemble.complete) == (False, False)
    assert ensemble.sizes.tolist() == [1, 3]


def test_a_frame_may_hold_its_truth(decoded):
    frame = pd.DataFrame({"a": [1, None], "b": [2, 2], "y": [1, 2]}, index=["p", "q"])
    for truth in (None, "y", frame["y"], frame["y"][::-1], frame[["y"]]):
        ensemble = read(frame, truth)
        assert decoded(ensemble) == ITEMS
        assert ensemble.items.tolist() == ["p", "q"]


def test_a_shuffled_frame_finds_its_truths_by_the_index(decoded):
    frame = pd.DataFrame({"a": [1, None], "b": [2, 2]})
    for truth in pd.Series([1, 2]), pd.DataFrame({"truth": [1, 2]}):
        assert decoded(read(frame[::-1], truth)) == ITEMS[::-1]


@pytest.mark.parametrize("index", [[1, 0], [17, 4]])
def test_outputs_without_an_index_take_a_series_in_order(index, decoded):
    votes, truth = [[1, 2], [None, 2]], pd.Series([1, 2], index=index)
    assert decoded(read(votes, truth)) == decoded(read(pd.DataFrame(votes), truth)) == ITEMS


def test_a_long_frame_takes_truths_by_item_or_by_row(decoded):
    frame = pd.DataFrame({"task": list("ppqq"), "worker": list("abab"), "label": [1, 2, None, 2]})
    for truth in ({"q": 2, "p": 1}, pd.Series({"q": 2, "p": 1}), [1, 1, 2, 2]):
        assert decoded(read(frame, truth)) == ITEMS


@pytest.mark.parametrize("truth", [[0, 2], ["0", 2.0], np.eye(3)[[0, 2]]])
def test_profiles_vote_for_their_largest_support_unless_it_is_shared(truth, decoded):
    for profiles in (PROFILES, PROFILES.tolist()):
        ensemble = read(profiles, truth)
        assert decoded(ensemble) == [("0", ["0", None]), ("2", ["2", "1"])]
        assert np.array_equal(ensemble.profiles, PROFILES)


def test_classes_name_the_columns_of_profiles(decoded):
    ensemble = read(PROFILES, [None, "ant"], classes=["cat", "bee", "ant"])
    assert decoded(ensemble) == [("ant", ["ant", "bee"])]
    assert np.array_equal(ensemble.profiles, PROFILES[1:])


@pytest.mark.parametrize("classes", [["a", "b"], [-1, 1], [2, 10]])
def test_other_truths_name_the_columns_in_sorted_order(classes):
    assert read([[[0.1, 0.9]], [[0.8, 0.2]]], classes[::-1]).right.all()


def test_a_missing_profile_abstains_and_the_callers_array_is_left_alone():
    profiles = np.array([[[np.nan, np.nan], [0.2, 0.8]]])
    ensemble = read(profiles, [1])
    assert ensemble.table.tolist() == [[-1, 1]]
    assert np.isnan(profiles[0, 0]).all()


@pytest.mark.parametrize(
    ("votes", "truth", "message"),
    [
        ([[1, 2]], None, "no truth found"),
        ([[1, 2]], [1, 2], "2 truths for 1 item"),
        (np.zeros((3, 5)), np.zeros(5), "swap the first two axes"),
        ([1, 2], [1, 2], "row 0 is '1'"),
        (["ab", "cd"], [1, 2], "row 0 is 'ab'"),
        ([], [], "no votes"),
        ([[]], [1], "no votes"),
        ([[1, 2], [1, [2]]], [1, 2], "row 1 has nested answers"),
        ([[1, (2, 3)]], [1], "row 0 has nested answers"),
        ([[["a"], ["b"]]], [1], "nested answers"),
        ([[1], [2]], [[1], [2, [3]]], "row 1 has nested values in 'truth'"),
        (np.zeros((1, 1, 1, 1)), [1], r"got shape \(1, 1, 1, 1\)"),
        (PROFILES - 0.15, [0, 1], r"at profiles\[0, 0, 2\].*softmax"),
        (PROFILES, [0, 3], "'3' are not among the profiles' classes"),
        ({"a": [1, 2], "b": [1]}, [1, 2], "equally long"),
    ],
)
def test_bad_arrays_are_refused(votes, truth, message):
    with pytest.raises(ValueError, match=message):
        read(votes, truth)


@pytest.mark.parametrize(("votes", "truth"), [(None, [1]), (3, [1]), ([[1]], 1), ([[1]], {1})])
def test_what_is_no_array_is_a_type_error(votes, truth):
    with pytest.raises(TypeError, match="must be"):
        read(votes, truth)


SUPPORTS = [[0.9, 0.8, 1.0], [0.2, 0.1, 0.3]]


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("truth", [[1, 0], [True, False]])
def test_probabilities_of_class_1_are_supports(form, truth):
    ensemble = read(form(np.array(SUPPORTS)) if form is pl.DataFrame else form(SUPPORTS), truth)
    assert ensemble.right.all()
    assert ensemble.profiles[:, :, 1].tolist() == SUPPORTS
    assert any("probability of class 1" in note for note in ensemble.notes.read)


def test_a_file_of_probabilities_keeps_its_members(save):
    rows = "".join(f"{i / 50},{i / 60},{int(i > 25)}\n" for i in range(50))
    assert read(save("a,b,truth\n" + rows)).profiles.shape == (50, 2, 2)


@pytest.mark.parametrize(
    ("votes", "truth"), [([[0.5, 2.0]], 1), ([[0.0, 1.0]], 1), ([[0.5]], 0.5), ([["0.5"]], 1)]
)
def test_other_numbers_are_labels(votes, truth):
    assert read(votes, [truth]).profiles is None


def test_each_member_may_bring_an_array_of_its_own():
    outputs = np.random.default_rng(0).dirichlet([1, 1], (3, 4))
    by_name = read(dict(zip("abc", outputs, strict=True)), [0, 1, 0, 1])
    assert by_name.members == ("a", "b", "c")
    for ensemble in (by_name, read(list(outputs), [0, 1, 0, 1]), read(list(outputs), False)):
        assert np.array_equal(ensemble.profiles, outputs.swapaxes(0, 1))
    assert np.array_equal(read(list(outputs[:, :3]), [0, 1, 0]).profiles, outputs[:, :3])


def parquet(columns, folder):
    pq.write_table(pa.table(columns), folder / "votes")
    return folder / "votes"


TABLES = {
    "pandas": lambda columns, _: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda columns, _: pl.DataFrame(columns),
    "pyarrow": lambda columns, _: pa.table(columns),
    "parquet": parquet,
}
BIG = 1234567890123456789


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize(
    "votes", [{"a": [BIG, None], "b": [BIG + 2, BIG]}, {"answers": [[BIG, BIG + 2], [None, BIG]]}]
)
def test_any_table_keeps_long_whole_numbers_beside_a_gap(table, votes, tmp_path, decoded):
    found = decoded(read(table(votes | {"truth": [BIG, BIG]}, tmp_path)))
    assert found == [(str(BIG), [str(BIG), str(BIG + 2)]), (str(BIG), [None, str(BIG)])]


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, partial(pd.DataFrame, dtype="Int64")])
def test_fuse_and_analyze_tell_long_whole_numbers_apart(table):
    votes = table({"a": [BIG, None], "b": [BIG + 2, BIG], "c": [BIG + 2, BIG]})
    assert fe.fuse("vote", votes).tolist() == [BIG + 2, BIG]
    assert read(votes, [BIG, BIG]).labels == (str(BIG), str(BIG + 2))


def test_frames_of_probabilities_go_by_their_columns_names(decoded):
    first = pd.DataFrame({"dog": [0.9, 0.2, 0.3], "cat": [0.1, 0.8, 0.7]})
    ensemble = read({"a": first, "b": first[["cat", "dog"]]}, ["dog", "cat", "dog"])
    assert decoded(ensemble) == [("dog", ["dog"] * 2), ("cat", ["cat"] * 2), ("dog", ["cat"] * 2)]
    with pytest.raises(ValueError, match="must have the index"):
        read({"a": first, "b": first[::-1]}, ["dog", "cat", "dog"])


def test_a_map_of_pyarrow_names_the_members(decoded):
    answers = pa.array([[("b", "y"), ("a", "x")]], pa.map_(pa.string(), pa.string()))
    ensemble = read(pa.table({"gold": ["x"], "answers": answers}))
    assert (ensemble.members, decoded(ensemble)) == (("a", "b"), [("x", ["x", "y"])])


def test_single_precision_in_pyarrow_is_spelled_as_it_was_typed():
    table = pa.table({"a": pa.array([1.1, None], pa.float32()), "gold": [1.1, 1.1]})
    assert read(table).labels == ("1.1",)


def test_tuples_among_the_answers_are_refused_with_a_path_into_them():
    with pytest.raises(ValueError, match=r"answers\[\*\]\[0\]"):
        read([{"gold": "x", "answers": [("x", 0.9), ("y", 0.1)]}])


@pytest.mark.parametrize("ids", [["q", "p"], [30, 20]])
def test_truths_whose_ids_the_votes_lack_keep_their_order(ids):
    assert read([["x"], ["y"]], pd.DataFrame({"id": ids, "truth": ["x", "y"]})).right.all()


@pytest.mark.parametrize("orient", ["list", "dict"])
@pytest.mark.parametrize("columns", [{"id": [2, 1], "truth": ["y", "x"]}, {"truth": ["x", "y"]}])
def test_a_json_file_of_truths_may_hold_columns(columns, orient, save):
    truth = save(json.dumps(pd.DataFrame(columns).to_dict(orient)), "truth.json")
    assert read({"id": [1, 2], "svm": ["x", "y"]}, truth).right.all()


@pytest.mark.parametrize("truth", [{1: "x", "1": "y"}, pd.Series(["x", "y"], [1, 1])])
def test_two_truths_for_one_id_are_refused(truth):
    with pytest.raises(ValueError, match="item '1' has conflicting truths"):
        read({"id": [1], "svm": ["x"]}, truth)


@pytest.mark.parametrize(
    ("other", "label"),
    [(np.array(["7", "7", "2"]), "7"), (np.array([BIG, BIG, 2]), str(BIG)), (np.ones(3, int), "1")],
)
@pytest.mark.parametrize("gapped", [np.array([1, np.nan, 2]), np.ma.masked_equal([1, 9, 2], 9)])
def test_the_members_arrays_keep_their_gaps_and_their_labels(gapped, other, label, decoded):
    assert decoded(read([gapped, other], [1, 1, 2]))[:2] == [
        ("1", ["1", label]),
        ("1", [None, label]),
    ]


def test_a_members_masked_profile_abstains():
    masked = np.ma.masked_array([[0.9, 0.1]] * 3, [[1, 1], [0, 0], [0, 0]])
    assert read({"a": masked, "b": masked.data}, [0, 0, 0]).blanks == 1


@pytest.mark.parametrize("classes", [3, [["a"], ["b"], ["c"]]])
def test_classes_that_are_no_list_of_labels_are_refused(classes):
    with pytest.raises((TypeError, ValueError), match="classes must be"):
        read(PROFILES, [0, 1], classes=classes)


def test_classes_may_not_contradict_the_columns_names():
    frame = pd.DataFrame({"dog": [0.9], "cat": [0.1]})
    with pytest.raises(
        ValueError, match="another order than the profiles' own names, 'dog', 'cat'"
    ):
        read({"a": frame}, ["dog"], classes=["cat", "dog"])
    assert read({"a": frame.set_axis([0, 1], axis=1)}, [1], classes=[1, 0]).right.all()


@pytest.mark.parametrize("rows", [[2, 1, 0], [2, 0]])
@pytest.mark.parametrize("column", ["truth", ["truth"]])
@pytest.mark.parametrize("name", ["id", "task"])
def test_truths_indexed_by_id_go_by_the_ids_and_not_by_the_rows_numbers(name, column, rows):
    frame = pd.DataFrame({"id": [1, 2, 0], "svm": [*"xyz"], "truth": [*"xyz"]})
    truth = frame.set_index("id")[column].rename_axis(name)
    assert read(frame[["id", "svm"]].iloc[rows], truth).right.tolist() == [True] * len(rows)


def test_a_long_frames_own_column_of_truths_goes_by_its_named_index():
    columns = {"item": [0, 0, 1, 1], "worker": [*"abab"], "label": [*"xxyy"]}
    frame = pd.DataFrame(columns, pd.Index([3, 2, 1, 0], name="n"))
    assert read(frame, frame["label"].rename("truth")[::-1]).right.all()


@pytest.mark.parametrize("name", [None, "batch"])
def test_a_frame_whose_index_repeats_takes_its_own_truths_in_order(name):
    frame = pd.DataFrame({"svm": [*"wxyz"], "y": [*"wxyz"]}, pd.Index([0, 1, 0, 1], name=name))
    assert read(frame[["svm"]], frame["y"]).right.tolist() == [True] * 4


def test_an_index_of_ids_comes_before_a_column_that_only_looks_like_ids():
    frame = pd.DataFrame({"text": [f"t{j}" for j in range(4)], "svm": [*"xyzz"]}, [*"pqrs"])
    truth = pd.Series([*"zzyx"], pd.Index([*"srqp"], name="key"))
    assert read(frame, truth).right.all()


def test_series_and_frames_in_a_dict_go_by_their_indices():
    truth = pd.Series([0, 1, 1, 0], index=[*"wxyz"])
    assert fe.analyze({"a": truth[::-1], "b": truth.sort_values()}, truth).errors["single"] == 0
    frame = pd.DataFrame({0: 1.0 - truth, 1: 1.0 * truth}).iloc[[1, 0, 2, 3]]
    assert fe.analyze({"a": frame, "b": frame}, truth).errors["single"] == 0
    fresh = pd.Series(truth.to_numpy())
    assert fe.analyze({"a": fresh, "b": fresh, "truth": truth}).errors["single"] == 0


def test_indices_and_classes_that_agree_only_in_part_are_refused():
    truth = pd.Series([0, 1, 1, 0, 1, 0])
    frame = pd.DataFrame({"a": truth, "b": truth})
    for votes, truths, message in [
        (frame.set_axis([0, 1, 2] * 2), truth, "agree only in part"),
        (frame[1:5], truth[2:], "agree only in part"),
        ({"a": truth, "b": truth[::-1]}, truth, "must have the index"),
        ({"a": frame, "b": frame.rename(columns=str.upper)}, truth, "same classes"),
    ]:
        with pytest.raises(fe.Refusal, match=message):
            fe.analyze(votes, truths)


def test_scores_that_may_be_in_another_order_are_refused():
    votes = pd.DataFrame({"svm": [0, 1], "tree": [1, 1]})
    scores = pd.DataFrame({"svm_score": [0.9, 0.5], "tree_score": [0.1, 0.5]})
    assert fe.analyze(votes, [0, 1], scores=scores).errors["best_score"] == 0
    with pytest.raises(fe.Refusal, match="the members' names, or their order"):
        fe.analyze(votes, [0, 1], scores=scores.iloc[:, ::-1])
    with pytest.raises(fe.Refusal, match="must have the index"):
        fe.analyze(dict(votes[::-1].items()), [1, 0], scores=scores)
