"""Tables and logs in which a column, a label or a metric is easily taken for something else."""

import json

import numpy as np
import pandas as pd
import pytest

from fusionerr.analysis.reading.source import read

ROWS = np.arange(120)
TRUTH = ROWS // 30
# Each member errs on one row in five, so 192 of the 240 votes are right.
WIDE = pd.DataFrame(
    {"svm": (TRUTH + (ROWS % 5 == 0)) % 4, "tree": (TRUTH + (ROWS % 5 == 1)) % 4, "truth": TRUTH}
)
SAMPLES = WIDE.assign(id=ROWS).melt(["id", "truth"], value_name="answer").drop(columns="variable")


@pytest.mark.parametrize("name", ["site", "CV", "gender", "Replicate"])
def test_what_describes_an_item_is_no_member(name):
    assert read(WIDE.assign(**{name: ROWS % 2})).members == ("svm", "tree")


@pytest.mark.parametrize(("name", "cells"), [("arm", ROWS % 2), ("grade", 1 + ROWS % 6)])
def test_a_column_with_other_values_that_follows_nothing_is_refused(name, cells):
    with pytest.raises(ValueError, match=f"'{name}' could be a member or a remark"):
        read(WIDE.assign(**{name: cells}))


@pytest.mark.parametrize("truth", [None, False])
@pytest.mark.parametrize(
    "flags",
    [{"arm": ROWS % 4}, {"checked": 0 * ROWS + 1}, {"arm1": ROWS % 4, "arm2": ROWS // 2 % 4}],
)
def test_a_flag_that_holds_the_classes_and_follows_nothing_is_refused(flags, truth):
    table = WIDE.assign(**flags)
    with pytest.raises(ValueError, match=f"'{min(flags)}' could be a member or a remark"):
        read(table, truth)
    assert read(table, truth, ignore=[*flags]).members == ("svm", "tree")
    assert read(table, truth, keep=["svm", *flags]).members == ("svm", *flags)


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_a_flag_is_refused_beside_two_classes_and_weak_members_are_not(share):
    rng = np.random.default_rng(0)
    truth, flag = rng.random((2, 300)) < share
    table = pd.DataFrame({n: truth ^ (rng.random(300) < 0.12) for n in ("m1", "m2", "svm")})
    with pytest.raises(ValueError, match="'urgent' could be a member"):
        read(table.assign(urgent=flag), truth)
    people = table.set_axis(["ann", "bo", "cy"], axis=1).assign(dee=flag)
    assert read(people, truth).members == ("ann", "bo", "cy", "dee")
    for _ in range(20):
        weak = {name: truth[:30] ^ (rng.random(30) < 0.3) for name in table}
        assert read(weak, truth[:30]).members == (*table,)


@pytest.mark.parametrize("cells", [ROWS % 4, 0 * ROWS])
def test_a_member_may_guess(cells):
    found = read(WIDE.assign(dummy=cells))
    assert found.members == ("svm", "tree", "dummy")
    assert "only by accident: 'dummy'" in found.notes.warnings[0]


@pytest.mark.parametrize("blank", ["-999", "99", "-1.0", "NA", "?", "abstain"])
def test_a_placeholder_that_could_win_is_refused(blank):
    table = WIDE.astype(str)
    table.loc[2:3, ["svm", "tree"]] = blank
    with pytest.raises(ValueError, match=r"may stand for no vote.*--missing"):
        read(table)
    assert (read(table, missing=blank).blanks, read(table, normalize=False).blanks) == (4, 0)


def test_the_last_class_and_a_wrong_number_are_no_placeholders():
    votes, truth = [[99, 99], *[[97, 98]] * 19], [97, 98] * 10
    assert read(votes, truth).notes.warnings == []
    assert read([[99, 99], [5, 5]], [70, 5]).notes.warnings == []


@pytest.mark.parametrize("unknown", [-1, "NA"])
def test_a_placeholder_among_the_truths_is_refused(unknown):
    table = WIDE.assign(truth=[unknown] * 20 + [*TRUTH[20:]])
    with pytest.raises(ValueError, match=r"no member gives the truth.*--missing"):
        read(table)
    assert read(table, missing=unknown).N == 100


@pytest.mark.parametrize("gap", ["|", ", ", "; "])
def test_a_set_of_labels_in_two_orders_is_refused(gap):
    both = [f"red wine{gap}tea", f"tea{gap}red wine"]
    with pytest.raises(ValueError, match="one set of labels"):
        read([both, ["tea", "tea"]], [both[0], "tea"])


def test_booleans_beside_numbers_read_alike_in_a_frame_and_its_csv(save):
    frame = pd.DataFrame({"svm": [True, False, True], "tree": [1, 0, 0], "truth": [1, 0, 0]})
    assert read(frame).right.sum() == read(save(frame.to_csv(index=False))).right.sum() == 5


@pytest.mark.parametrize("column", ["id", "truth"])
def test_a_float_column_in_one_file_joins_the_whole_numbers_of_another(column, save):
    table = WIDE.assign(id=ROWS)
    tables = {"svm": table, "tree": table.astype({column: float})}
    texts = {name: each[["id", name, "truth"]].to_csv(index=False) for name, each in tables.items()}
    found = read([save(text, f"{name}.csv") for name, text in texts.items()])
    assert (found.N, found.right.sum()) == (120, 192)


def test_the_json_that_pandas_writes_may_have_words_for_ids(save):
    found = read(save(WIDE.rename("q{}".format).to_json(), "votes.json"))
    assert (found.items[7], found.right.sum()) == ("q7", 192)


@pytest.mark.parametrize(
    "remark", [{"lang": "en"}, {"sample_idx": np.repeat([0, 1], 120)}, {"n_tokens": 9}]
)
@pytest.mark.parametrize("rows", [130, 240])
def test_a_remark_leaves_repeated_samples_as_they_are(remark, rows):
    found = read(SAMPLES.assign(**remark)[:rows])
    assert (found.N, len(found.votes), found.named) == (120, rows, False)


def document(number, task="a", **metrics):
    pairs = [["-2", "False"], ["-3", "False"]]
    arguments = [["Q", " no"], ["Q", " a long yes"]]
    fields = {"target": "1", "arguments": arguments, "filtered_resps": pairs}
    return {"doc_id": number, "doc": {"q": f"{task}{number}"}, **fields, **metrics}


def test_the_harness_chooses_by_the_metric_that_is_named(lines):
    found = read(lines([document(0, acc=0, acc_norm=1)]), correct="acc_norm")
    assert (found.labels[found.votes[0]], found.right.all()) == ("1", True)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ([document(0, acc=0.7)], "share of probability"),
        ([document(0, acc=0), document(0, "b", acc=0)], "line 2 has another document"),
        ([document(0, metrics=["bleu"]) | {"filtered_resps": ["le chat"]}], "bleu.*--truth"),
    ],
)
def test_a_log_of_the_harness_that_cannot_be_judged_is_refused(log, message, lines):
    with pytest.raises(ValueError, match=message):
        read(lines(log))


def test_different_questions_under_one_id_are_never_joined(lines):
    def logs(name):
        return [lines([document(0, task, acc=0)], name.format(task)) for task in "ab"]

    assert read(logs("samples_{}_2026-01-02T10-00-00.jsonl")).N == 2
    with pytest.raises(ValueError, match="different questions under the same ids"):
        read(logs("{}.jsonl"))


@pytest.mark.parametrize(
    "judgements",
    [
        (r"So \boxed{Correct}", r"\boxed{Incorrect}"),
        ("<points>7 out of 7</points>", "<points>1 out of 7</points>"),
        ("A: CORRECT", "B."),
    ],
)
def test_the_other_judges_of_nemo_skills(judgements, lines):
    shared = {"id": None, "predicted_answer": "one", "expected_answer": "1"}
    log = [shared | {"problem": f"p{j}", "judgement": text} for j, text in enumerate(judgements)]
    assert read(lines(log)).right.tolist() == [True, False]


def test_the_chunks_of_a_seed_are_no_members(lines):
    def line(chunk):
        return [{"problem": f"p{chunk}", "predicted_answer": "1", "expected_answer": "1"}]

    files = [lines(line(c), f"output-rs{s}_chunk_{c}.jsonl") for s in (0, 1) for c in (0, 1)]
    assert (read(files).sizes.tolist(), read(files).named) == ([2, 2], False)


def test_an_empty_box_of_mechanical_turk_is_a_blank(save):
    path = save("HITId,WorkerId,Answer.pet,Answer.notes\nH,u,cat,fur\nH,v,{},\nH,w,dog,{}")
    assert read(path, False).blanks == 1


def test_a_second_question_is_not_chosen_because_it_is_disputed(save):
    rows = "H,u,cat,big\nH,v,cat,small\nG,u,dog,big"
    with pytest.raises(ValueError, match="could hold the votes"):
        read(save("HITId,WorkerId,Answer.pet,Answer.size\n" + rows), False)


@pytest.mark.parametrize(
    "table",
    [
        {"n_10": [0, 1], "n_50": [0, 0], "truth": [0, 1]},
        {"first_run": [0, 1], "last_run": [0, 0], "truth": [0, 1]},
        {"a": ["2026-01-02"] * 4, "b": ["2025-01-02"] * 4, "truth": ["2026-01-02"] * 4},
        {"big": [1, 2, 3] * 2, "tiny": [rf"\sqrt{n}" for n in range(6)], "truth": [1, 2, 3] * 2},
    ],
)
def test_members_may_look_like_remarks(table):
    assert read(table, normalize=False).members == (*table,)[:2]


def test_the_members_columns_may_be_grouped_in_an_object(save):
    columns = {"truth": TRUTH.tolist(), "predictions": WIDE[["svm", "tree"]].to_dict("list")}
    found = read(save(json.dumps(columns), "votes.json"))
    assert (found.members, found.right.sum()) == (("svm", "tree"), 192)


def test_a_file_of_truths_may_have_decimal_commas_beside_a_frame(save):
    truths = save("id;truth\n1;0,5\n2;2")
    assert read({"id": [1, 2], "svm": [0.5, 2]}, truths).right.all()
