"""The role of each column, and new items read by the same plan."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fusionerr.analysis.reading.source import read, read_new
from fusionerr.cli import app

ROWS = np.arange(60)
WIDE = pd.DataFrame({"svm": ROWS // 6, "tree": (ROWS // 6 + ROWS % 2) % 10, "truth": ROWS // 6})
SCORED = "item,answer,score,truth\nq1,A,0.9,A\nq1,B,{},A\nq2,C,0.8,C\nq2,D,0.1,C\n"


def test_the_plan_is_printed(save):
    notes = read(save("id,a,b,split,truth\n1,x,y,dev,x\n2,y,y,dev,y")).notes
    assert "truth from column 'truth', ids from column 'id', members from 'a', 'b'" in notes.read
    assert notes.dropped == ["the other columns: 'split'"]


@pytest.mark.parametrize("name", ["fold", "Split", "seed", "difficulty", "epoch", "is_correct"])
def test_bookkeeping_is_no_member_even_where_it_looks_like_labels(name):
    table = WIDE.assign(**{name: ROWS % 5})
    assert read(table).members == ("svm", "tree")
    assert read(table, keep=["svm", name]).members == ("svm", name)


@pytest.mark.parametrize(
    ("name", "cells"), [("cv_fold", ROWS % 5), ("batchId", ROWS % 5), ("words", ROWS // 2 + 5)]
)
def test_a_column_whose_role_is_in_doubt_is_refused(name, cells):
    table = WIDE.assign(**{name: cells})
    with pytest.raises(ValueError, match=f"'{name}' could be a member or a remark.*--ignore"):
        read(table)
    assert read(table, ignore=name).members == ("svm", "tree")


def test_runs_that_are_named_for_their_seeds_are_members():
    assert len(read(WIDE.rename(columns={"svm": "seed_1", "tree": "seed_2"})).members) == 2


@pytest.mark.parametrize("normalize", ["auto", False, True, "math", str.lower])
def test_a_remark_is_none_the_less_one_under_any_normalize(normalize):
    table = WIDE.assign(colour=np.array(["red", "blue", "green"])[ROWS % 3], age=20 + ROWS % 7)
    assert read(table, normalize=normalize).members == ("svm", "tree")


@pytest.mark.parametrize("cell", ["", "NA", "#DIV/0!"])
def test_a_score_that_does_not_fit_is_refused_by_place(cell, save):
    with pytest.raises(ValueError, match=r"scores must be.*line 3 has"):
        read(save(SCORED.format(cell)))
    assert read(save(SCORED.format(cell)), ignore="score").N == 2


def test_a_probability_that_does_not_fit_is_refused_by_place(save):
    path = save("a,b,truth\n0.9,0.8,1\n0.2,NA,0\n0.3,0.4,0")
    with pytest.raises(ValueError, match="vote 2 of line 3 is 'NA'"):
        read(path)
    assert read(path, missing="NA").table.tolist() == [[1, 1], [0, -1], [0, 0]]


def test_a_row_of_units_is_refused(save):
    with pytest.raises(ValueError, match="line 2 looks like a row of units"):
        read(save("a,b,truth\nkg,kg,kg\n" + "1,2,1\n" * 6))


@pytest.mark.parametrize("name", ["votes.json", "votes.jsonl"])
@pytest.mark.parametrize("orient", ["list", "dict"])
def test_a_json_object_of_columns_is_a_table(orient, name, save):
    found = read(save(json.dumps(WIDE.to_dict(orient)), name))
    assert (found.N, found.members, found.right.sum()) == (60, ("svm", "tree"), 90)


@pytest.mark.parametrize(
    ("fields", "name"), [({"run": 1}, "votes.json"), ({"run": 1}, "votes.jsonl"), ({}, "a.jsonl")]
)
def test_an_object_that_may_be_columns_or_one_item_is_refused(fields, name, save):
    text = json.dumps(fields | {"truth": ["x", "y"], "predictions": ["x", "x"]})
    with pytest.raises(ValueError, match="or columns"):
        read(save(text, name))
    assert read(save(f"[{text}]", name)).N == 1


@pytest.mark.parametrize(("ids", "items"), [(7, ["7"]), ([7, 8], ["7", "8"])])
def test_the_ids_tell_a_line_of_columns_from_one_item(ids, items, lines):
    found = read(lines([{"id": ids, "truth": ["x", "y"], "predictions": ["x", "x"]}]))
    assert found.items.tolist() == items


@pytest.mark.parametrize("batches", [1, 3])
def test_batches_of_items_are_not_items_with_aliases(batches, lines):
    log = [{"id": j, "labels": [0, 1, 1], "predictions": [0, 1, 0]} for j in range(batches)]
    for source in (log, lines(log)):
        with pytest.raises(ValueError, match="holds columns and not one item"):
            read(source)


def test_minus_one_is_refused_where_it_may_be_no_vote(save):
    path = save("a,b,c,truth\n1,-1,-1,1\n0,-1.0,0,0")
    with pytest.raises(ValueError, match=r"'-1'.*--missing"):
        read(path)
    assert read(path, missing=-1).blanks == 3
    assert read([[1, -1], [-1, -1]], [1, -1]).blanks == 0
    assert read([[1, -1], [7, 2]], [1, 2]).blanks == 0


def test_one_set_of_labels_in_two_orders_is_refused():
    votes, truth = [["art#law", "law#art"], ["law", "law"]], ["art#law", "law"]
    with pytest.raises(ValueError, match="one set of labels"):
        read(votes, truth)
    assert read(votes, truth, normalize=lambda text: set(text.split("#"))).right.all()


def test_a_member_in_two_spellings_is_refused(save):
    path = save("item,worker,label,truth\n1,ann,x,x\n1,bo,x,x\n2,Ann,x,x\n2,bo,x,x")
    with pytest.raises(ValueError, match="'Ann', 'ann' may be one"):
        read(path)
    assert len(read(path, normalize=False).members) == 3


def test_a_frame_and_its_csv_agree(save):
    frame = pd.DataFrame({"a": [1, None, 0], "b": [1, 0, 0], "truth": [1, 0, 0]})
    assert read(save(frame.to_csv(index=False))).right.tolist() == read(frame).right.tolist()


def test_each_file_has_a_decimal_mark_of_its_own(save):
    files = [save("id;pred\n1;0,5\n2;1,5", "a.csv"), save("id,pred\n1,0.5\n2,1.5", "b.csv")]
    assert read(files, {1: 0.5, 2: 1.5}).right.all()


def test_a_list_of_labels_is_a_set(lines):
    files = [
        lines([{"id": 1, "label": labels}, {"id": 2, "label": []}], f"{name}.jsonl")
        for name, labels in (("ann", ["x", "y"]), ("bo", ["y", "x"]))
    ]
    assert read(files, False).table.tolist() == [[0, 0], [-1, -1]]


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(59, -1, -1), pd.Index(ROWS[::-1]), pd.Index(ROWS[::-1], name="n")]
)
def test_the_index_in_a_parquet_file_holds_the_ids(index, tmp_path):
    WIDE[["svm"]].set_index(index).to_parquet(tmp_path / "votes.parquet")
    assert read(tmp_path / "votes.parquet", {59 - j: j // 6 for j in range(60)}).right.all()


def test_an_index_of_two_levels_is_no_member(tmp_path):
    WIDE.set_index([ROWS % 2, ROWS // 2]).to_parquet(tmp_path / "votes.parquet")
    assert read(tmp_path / "votes.parquet").members == ("svm", "tree")


def test_new_items_have_the_pilots_members_whatever_their_cells(save):
    plan = pickle.loads(pickle.dumps(read(WIDE.assign(note="fine"), ignore="note").plan))
    new = read_new(save("id,tree,text,svm\n7,odd,a cat,3\n8,even,a dog,4.0\n9,other,a cow,4"), plan)
    assert (new.members, new.items.tolist(), new.has_truth) == (("tree", "svm"), [*"789"], False)
    assert new.labels == (*"0123456789", "even", "odd", "other")
    assert (new.table[:, 1].tolist(), new.spellings[new.spelled[3]]) == ([3, 4, 4], "4.0")


def test_new_items_keep_the_pilots_distinctions_and_options():
    pilot = [{"q": gold, "out": [f"A: {gold}", "A: ?"], "key": gold} for gold in ("1.1", "1.10")]
    plan = read(pilot, "key", item="q", answers="out", extract="A: (.*)", missing="?").plan
    new = read_new([{"q": "n", "out": ["A: 1.10", "A: 1.1", "A: ?"]}], plan)
    assert (new.labels, new.votes.tolist()) == (("1.1", "1.10"), [1, 0, -1])


def test_new_items_may_be_one_row_of_a_long_table(save):
    plan = read(save(SCORED.format(0.5))).plan
    new = read_new(save("item,answer,score\nq9,b,0.25"), plan)
    assert (new.items.tolist(), new.labels[new.votes[0]], new.scores[0]) == (["q9"], "B", 0.25)


def test_new_supports_have_the_pilots_classes():
    plan = read([[[0.9, 0.1]], [[0.2, 0.8]]], ["no", "yes"], classes=["no", "yes"]).plan
    assert read_new([[[0.3, 0.7]]], plan).labels == ("no", "yes")
    plan = read({"a": [0.9, 0.2], "truth": [True, False]}).plan
    assert read_new({"a": [1.0, 0.0]}, plan).profiles.tolist() == [[[0, 1]], [[1, 0]]]


def test_a_plan_with_a_lambda_can_be_pickled_but_reads_no_more():
    plan = read([["a"]], ["a"], normalize=lambda text: text).plan
    with pytest.raises(ValueError, match="could not be pickled"):
        read_new([["a"]], pickle.loads(pickle.dumps(plan)))


def test_a_column_named_like_bookkeeping_is_a_member_if_it_follows_the_truth():
    assert read(WIDE.rename(columns={"tree": "word_level"})).members == ("svm", "word_level")


def test_an_index_that_repeats_holds_no_ids():
    found = read(pd.concat([WIDE, WIDE[::-1].reset_index(drop=True)]))
    assert (found.N, found.notes.warnings) == (120, [])


def test_a_list_of_one_record_is_one_item(save):
    assert read(save('[{"gold": ["x", "z"], "answers": ["x", "y"]}]', "votes.json")).N == 1


def test_label_names_a_field_of_each_answer_before_one_of_the_record():
    record = {"label": "x", "samples": [{"label": "x"}, {"label": "y"}]}
    assert read([record], label="label").right.tolist() == [True, False]


def test_among_open_answers_a_count_is_in_doubt_and_a_weak_member_is_not():
    table = pd.DataFrame({"big": 7 * ROWS, "small": 7 * ROWS + (ROWS % 6 > 0), "gold": 7 * ROWS})
    assert read(table).members == ("big", "small")
    with pytest.raises(ValueError, match="'words' could be a member or a remark"):
        read(table.assign(words=100 + ROWS * 11 % 37))


def test_probabilities_need_no_truth_to_be_members():
    table = pd.DataFrame({"svm": (ROWS + 1) / 100, "tree": (ROWS + 60) / 1000 + 0.54})
    assert read(table, False).profiles.shape == (60, 2, 2)


def test_the_truths_of_new_items_are_not_read():
    plan = read({"a": ["x"], "b": ["y"], "key": ["x"]}, "key").plan
    assert read_new({"a": ["x"], "b": ["y"], "key": [["x", "y"]]}, plan).table.tolist() == [[0, 1]]
    assert read_new([["y", "x"]], plan).members == ("a", "b")


def test_the_command_merges_spellings_unless_it_is_exact(save):
    def error(*flags):
        arguments = ["analyze", str(save("a,truth\nCat,cat")), "--format", "json", *flags]
        return json.loads(CliRunner().invoke(app, arguments).stdout)["errors"]["vote"]

    assert (error(), error("--exact")) == (0, 1)


def test_a_truth_named_label_holds_no_new_votes(save):
    plan = read({"id": [1, 2], "model": [*"xy"], "svm": [*"xx"], "label": [*"xy"]}).plan
    new = read_new({"id": [3, 4], "model": [*"xy"], "svm": [*"yy"], "label": ["", ""]}, plan)
    assert (new.members, new.table.tolist()) == (("model", "svm"), [[0, 1], [1, 1]])
    files = [save(f"id,{name},label\n1,x,y", f"{name}.csv") for name in "ab"]
    new = read_new(files, read(files).plan)
    assert [new.labels[vote] for vote in new.votes] == ["x", "x"]


def test_one_new_record_is_an_item_as_the_pilots_were(save):
    plan = read([{"gold": "x", "answers": ["x"], "r": [1]}], scores="r").plan
    new = read_new(save('{"answers": ["x", "y"], "r": [1, 2]}', "new.json"), plan)
    assert (new.N, new.scores.tolist()) == (1, [1, 2])
