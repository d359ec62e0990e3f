import json

import pandas as pd
import pytest

from fusionerr.analysis.reading.source import read

VOTES = [(1, "w1", "cat", "cat"), (1, "w2", "dog", "cat"), (2, "w1", "dog", "dog")]
ITEMS = [("cat", ["cat", "dog"]), ("dog", ["dog"])]


def toloka(item, who, vote, gold):
    inputs = {"INPUT:left": "same.png", "INPUT:right": f"{item}.png", "OUTPUT:note": f"by {who}"}
    return inputs | {"OUTPUT:pet": vote, "GOLDEN:pet": gold, "ASSIGNMENT:worker_id": who}


def turk(answers):
    return lambda i, who, vote, gold: {"HITId": i, "WorkerId": who, "Input.g": gold} | answers(vote)


def studio(item, who, vote, gold):
    times = {"annotation_id": f"{item}{who}", "created_at": "2026-01-02", "lead_time": 2.5}
    return {"text": f"a {gold}", "g": gold, "id": item, "pet": vote, "annotator": who, **times}


def ticks(vote):
    return {pet: pet == vote for pet in ("cat", "dog")}


EXPORTS = {
    "Toloka": (toloka, None),
    "Mechanical Turk": (turk(lambda v: {"Answer.pet": v, "Answer.why": "fur"}), "Input.g"),
    "Mechanical Turk, JSON": (
        turk(lambda v: {"Answer.taskAnswers": json.dumps([{"pet": ticks(v)}])}),
        "Input.g",
    ),
    "Mechanical Turk, buttons": (
        turk(lambda v: {f"Answer.pet.{pet}": on for pet, on in ticks(v).items()}),
        "Input.g",
    ),
    "Label Studio": (studio, "g"),
}


@pytest.mark.parametrize("form", ["csv", "json", "frame"])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_at_most_its_truth_named(name, form, save, decoded):
    row, truth = EXPORTS[name]
    rows = [row(*vote) for vote in VOTES]
    frame = pd.DataFrame(rows)
    texts = {"csv": frame.to_csv(index=False), "json": json.dumps(rows)}
    ensemble = read(frame if form == "frame" else save(texts[form], f"export.{form}"), truth)
    assert (decoded(ensemble), ensemble.members) == (ITEMS, ("w1", "w2"))
    assert f"written by {name.partition(',')[0]}" in ensemble.notes.read


def annotation(who, vote, **more):
    result = [{"from_name": "pet", "type": "choices", "value": {"choices": [vote]}}]
    return {"completed_by": who, "result": result, "was_cancelled": False} | more


@pytest.mark.parametrize("truth", ["g", "data.g", {1: "cat", 2: "dog"}])
def test_the_full_export_of_label_studio_has_a_list_for_each_task(truth, save, decoded):
    first = [annotation(1, "cat"), annotation(2, "dog"), annotation(3, "cat", was_cancelled=True)]
    second = [annotation({"id": 1}, "dog")]
    tasks = [
        {"id": j, "data": {"g": gold, "image": "a.png"}, "annotations": found, "predictions": []}
        for j, gold, found in ((3, "cat", []), (1, "cat", first), (2, "dog", second))
    ]
    assert decoded(read(save(json.dumps(tasks), "export.json"), truth)) == ITEMS


def test_an_annotation_that_is_marked_as_the_truth_is_no_vote(decoded):
    found = [annotation(1, "cat", ground_truth=True), annotation(2, "dog")]
    assert decoded(read([{"id": 1, "data": {"t": "?"}, "annotations": found}])) == [
        ("cat", ["dog"])
    ]


def test_rejected_work_counts_only_if_its_status_is_ignored(save):
    path = save("HITId,WorkerId,AssignmentStatus,Answer.a\nH,u,Approved,x\nH,v,Rejected,y\n")
    assert read(path, False).members == ("u",)
    assert read(path, False, ignore="AssignmentStatus").members == ("u", "v")


def test_two_questions_in_one_export_are_refused_until_one_is_named(save):
    path = save("HITId,WorkerId,Input.g,Answer.a,Answer.b\nH,u,x,x,y\nH,v,x,y,x\n")
    with pytest.raises(ValueError, match=r"'Answer.a', 'Answer.b'.*--label"):
        read(path, "Input.g")
    assert read(path, "Input.g", label="Answer.b").right.tolist() == [False, True]


def test_the_names_of_an_export_may_have_been_spaced_out(save):
    assert read(save("HIT Id,Worker ID,Answer.a\nH,u,x\nH,v,y\n"), False).members == ("u", "v")


def test_radio_buttons_that_end_in_on_are_one_answer(save, decoded):
    header = "HITId,WorkerId,Input.gold,Answer.cat.on,Answer.dog.on\n"
    path = save(header + "H,u,cat,true,false\nH,v,cat,false,true")
    assert decoded(read(path, "gold")) == [("cat", ["cat", "dog"])]


@pytest.mark.parametrize(
    "answers",
    [
        lambda v: (
            {f"Answer.pet.{p}": on for p, on in ticks(v).items()} | {"Answer.comments": v * 2}
        ),
        lambda v: {"Answer.taskAnswers": json.dumps([{"pet": {"label": v}, "comments": v * 2}])},
    ],
)
def test_a_comment_is_no_part_of_the_vote(answers, decoded):
    assert decoded(read([turk(answers)(*vote) for vote in VOTES], "Input.g")) == ITEMS


def test_the_marked_truth_is_that_of_the_control_that_was_voted_on(decoded):
    marked = annotation(1, "cat", ground_truth=True)
    marked["result"].insert(0, {"from_name": "size", "value": {"choices": ["big"]}})
    task = {"id": 1, "data": {}, "annotations": [marked, annotation(2, "dog")]}
    assert decoded(read([task])) == [("cat", ["dog"])]
