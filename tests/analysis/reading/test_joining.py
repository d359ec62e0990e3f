import numpy as np
import pandas as pd
import pytest

from fusionerr.analysis.reading.source import read

ITEMS = [("x", ["x", "y"]), ("y", ["y", "y"])]


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("id,prediction,truth\n1,x,x\n2,y,y", "id,prediction\n2,y\n1,y", {}),
        ("id,task,pred,label\n1,t,x,x\n2,t,y,y", "id,task,pred,label\n2,t,y,y\n1,t,y,x", {}),
        ("id,label\n1,x\n2,y", "id,label\n2,y\n1,y", {"truth": {2: "y", 1: "x"}}),
        ("id,label\n2,y\n1,x", "id,label\n1,y\n2,y", {"truth": ["y", "x"]}),
        ("q,s,k\n1,x,x\n2,y,y", "q,s\n2,y\n1,y", {"truth": "k", "item": "q", "label": "s"}),
        ("pred,truth\nx,x\ny,y", "pred,truth\ny,x\ny,y", {}),
        ("id,svm,truth\n1,x,x\n2,y,y", "id,tree\n2,y\n1,y", {}),
    ],
)
def test_each_file_is_a_member(first, second, options, save, decoded):
    ensemble = read([save(first, "a.csv"), str(save(second, "b.csv"))], **options)
    assert (decoded(ensemble), ensemble.members, ensemble.named) == (ITEMS, ("a", "b"), True)


def test_files_that_differ_in_their_seed_are_samples(lines):
    files = [lines([{"id": 1, "answer": "x", "gold": "x"}], f"m-seed{j}.jsonl") for j in (1, 2)]
    assert not read(files).named


def test_files_of_one_name_go_by_their_folders(save, tmp_path):
    for folder in ("big", "small"):
        (tmp_path / folder).mkdir()
        save("id,answer,gold\n1,x,x", f"{folder}/out.csv")
    assert {*read(tmp_path.glob("*/out.csv")).members} == {"big", "small"}
    assert read(tmp_path.glob("*/out.csv"), ignore="big").members == ("small",)


def test_batches_keep_their_workers_and_lists_are_pooled(save, lines, decoded):
    header = "item,worker,label,truth\n"
    batches = save(header + "1,u,x,x\n1,v,y,x", "1.csv"), save(header + "2,u,y,y\n2,v,y,y", "2.csv")
    assert (decoded(read(batches)), read(batches).members) == (ITEMS, ("u", "v"))
    files = [lines([{"id": 1, "gold": "x", "answers": [v, v]}], f"{v}.jsonl") for v in "xy"]
    assert decoded(read(files)) == [("x", ["x", "x", "y", "y"])]


def test_files_of_probabilities_are_profiles(tmp_path):
    for name, first in (("a", 0.9), ("b", 0.2)):
        np.save(tmp_path / name, [[first, 1 - first]] * 3)
    ensemble = read(sorted(tmp_path.iterdir()), [0, 0, 1])
    assert (ensemble.members, ensemble.profiles[2, :, 0].tolist()) == (("a", "b"), [0.9, 0.2])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("id,pred,truth\n1,x,y", r"conflicting truths: 'x' \(in 'a'\) and 'y' \(in 'b'\)"),
        ("pred,truth\nx,x", "'b' cannot be joined"),
        ("", "^b.csv: the file is empty"),
    ],
)
def test_files_that_do_not_fit_are_refused(second, message, save):
    with pytest.raises(ValueError, match=message):
        read([save("id,pred,truth\n1,x,x", "a.csv"), save(second, "b.csv")])


def test_a_file_given_twice_is_refused(save):
    with pytest.raises(ValueError, match="given twice"):
        read([save("id,pred,truth\n1,x,x")] * 2)


def test_positions_to_keep_count_the_files_as_they_were_given(save):
    files = [save("id,pred,truth\n1,x,x", f"{name}.csv") for name in "cab"]
    assert read(files, keep=[0, 2]).members == ("c", "b")


@pytest.fixture
def task_logs(lines, tmp_path):
    """A log for each of two models on each task, given as its name and its targets."""

    def write(**tasks):
        for model in "xy":
            (tmp_path / model).mkdir()
            for task, targets in tasks.items():
                log = [
                    {"doc_id": j, "target": t, "filtered_resps": [model]}
                    for j, t in enumerate(targets)
                ]
                yield lines(log, f"{model}/samples_{task}_2025-01-02T10-00-00.123.jsonl")

    return write


def test_logs_of_different_tasks_hold_different_items(task_logs, decoded):
    files = list(task_logs(art="xy", law="yy"))
    assert decoded(read(files)) == [(truth, ["x", "y"]) for truth in "xyyy"]
    assert (read(files).members, read(files, False).N) == (("x", "y"), 4)


def test_tasks_with_the_same_truths_are_prompts_for_the_same_items(task_logs):
    ensemble = read(task_logs(plain="xy", cot="xy"))
    assert (ensemble.N, len(ensemble.members)) == (2, 4)


@pytest.mark.parametrize("ids", [("", ""), ("0,", "1,")])
def test_a_series_from_a_split_is_in_the_order_of_the_first_file(ids, save):
    text = f"{'id,' * bool(ids[0])}pred\n{ids[0]}x\n{ids[1]}y"
    found = read([save(text, "a.csv"), save(text, "b.csv")], pd.Series(["x", "y"], [7, 0]))
    assert found.right.tolist() == [True] * 4


def test_the_rows_of_files_without_ids_are_not_the_truths_ids(save):
    files = [save("pred\nx\ny\nz", f"{name}.csv") for name in "ab"]
    assert read(files, {1: "x", 2: "y", 3: "z"}).right.tolist() == [True] * 6


@pytest.mark.parametrize("index", [[2, 1], ["2", "1"], ["2", "q"]])
def test_a_series_goes_by_id_where_another_file_has_more_items(index, save):
    files = [save("id,pred\n1,x\n2,y", "a.csv"), save("id,pred\n1,x\n2,y\n3,z", "b.csv")]
    assert read(files, pd.Series(["y", "x"], index)).right.all()
