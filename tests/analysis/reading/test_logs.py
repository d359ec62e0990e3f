import json
import sys
from importlib import import_module
from types import SimpleNamespace

import pandas as pd
import pytest

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.source import read

zipfile = import_module("zipfile" if sys.version_info >= (3, 14) else "backports.zstd.zipfile")


def said(ensemble):
    return [[*ensemble.labels, None][vote] for vote in ensemble.votes]


def choices(doc, target, likelihoods, **metrics):
    pairs = [[str(number), "False"] for number in likelihoods]
    arguments = {f"gen_args_{j}": {"arg_0": "Q", "arg_1": f" {c}"} for j, c in enumerate("ABC")}
    fields = {"resps": [[pair] for pair in pairs], "filtered_resps": pairs, "arguments": arguments}
    return {"doc_id": doc, "doc": {"q": "?"}, "target": target, **fields, **metrics}


@pytest.mark.parametrize("targets", ["12", "BC"])
@pytest.mark.parametrize("graded", [True, False])
def test_the_harness_chooses_the_likeliest_option(targets, graded, lines, decoded):
    first, second = ({"acc": acc} if graded else {} for acc in (1.0, 0.0))
    log = [choices(0, targets[0], [-10, -9, -11], **first)]
    ensemble = read(lines([*log, choices(1, targets[1], [-0.5, -2, -3], **second)]))
    assert decoded(ensemble) == [("1", ["1"]), ("2", ["0"])]
    assert "written by lm-evaluation-harness" in ensemble.notes.read


def generated(doc, name, answer, match):
    fields = {"resps": [["It is 1,200 in all."]], "filtered_resps": [answer], "filter": name}
    return {"doc_id": doc, "target": "Add them.\n#### 1200", **fields, "exact_match": match}


def test_the_harness_is_read_under_one_filter_with_its_own_verdicts(lines, decoded):
    strict = [generated(doc, "strict-match", "[invalid]", 0.0) for doc in (0, 1)]
    path = lines([*strict, *(generated(doc, "flexible", "1,200", 1.0) for doc in (0, 1))])
    assert said(read(path)) == [None, None]
    assert "--keep" in read(path).notes.dropped[0]
    assert read(path, keep="flexible").verdicts.tolist() == [True, True]
    assert decoded(read(path, extract="number")) == [("1200", ["1200"])] * 2


@pytest.mark.parametrize(
    ("raw", "filtered"),
    [
        (["The answer is 9.", "So 3 + 9 = 12. The answer is 12."], "9"),
        (["nine", "twelve"], ["9", "12"]),
    ],
)
def test_the_harness_repeats_are_the_votes(raw, filtered, lines, decoded):
    record = {"doc_id": 0, "target": "12", "resps": [raw], "filtered_resps": [filtered]}
    assert decoded(read(lines([record | {"exact_match": 0.0}] * 2))) == [("12", ["9", "12"])]


def test_the_harness_writes_a_list_of_targets_as_text(lines):
    record = {"doc_id": 0, "target": "['Bern', 'Berne']", "resps": [["Berne", "Bern", "Basel"]]}
    assert read(lines([record])).right.tolist() == [True, True, False]


def sample(number, epoch, answer, value, model="m"):
    output = {"model": model, "choices": [{"message": {"content": f"ANSWER: {answer}"}}]}
    scores = {"model-graded": {"value": value, "answer": answer}} if value else None
    return {"id": number, "epoch": epoch, "target": ["x", "y"], "output": output, "scores": scores}


SAMPLES = [
    sample("b", 2, "p", "I"),
    sample("a", 1, "z", "C"),
    sample("b", 1, "q", "P"),
    sample("a", 2, "x", "C"),
    sample("c", 1, "", None),
]
LOG = {"version": 2, "status": "success", "eval": {"task": "t"}, "samples": SAMPLES}


def archive(path, zstd):
    entries = {"header.json": {}, **{f"samples/{j}.json": s for j, s in enumerate(SAMPLES)}}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD if zstd else zipfile.ZIP_STORED) as file:
        for name, entry in entries.items():
            file.writestr(name, json.dumps(entry))
    return path


@pytest.mark.parametrize("form", ["json", "dict", "eval", "zstd"])
def test_the_epochs_of_inspect_are_repeated_samples(form, save, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD", limits.Limit(100, "characters"))
    sources = {"json": save(json.dumps(LOG, indent=2), "log.json"), "dict": LOG}
    ensemble = read(sources.get(form) or archive(tmp_path / "log.eval", form == "zstd"))
    assert (said(ensemble), ensemble.named) == (["z", "x", "q", "p"], False)
    assert ensemble.right.tolist() == [True, True, False, False]
    assert "1 sample that no scorer graded" in ensemble.notes.dropped


def test_an_entry_may_be_several_frames_of_zstd(tmp_path, monkeypatch):
    def in_two_frames(data):
        return zipfile.zstd.compress(data[:9]) + zipfile.zstd.compress(data[9:])

    packer = SimpleNamespace(compress=in_two_frames, flush=bytes)
    monkeypatch.setattr(zipfile, "_get_compressor", lambda *_: packer)
    assert said(read(archive(tmp_path / "log.eval", zstd=True))) == ["z", "x", "q", "p"]


def test_a_damaged_entry_of_zstd_is_refused(tmp_path):
    path = archive(tmp_path / "log.eval", zstd=True)
    path.write_bytes(path.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"junk"))
    with pytest.raises(ValueError, match="damaged"):
        read(path)


def test_logs_of_inspect_are_members_where_their_models_differ(save):
    def logs(*models):
        texts = [json.dumps(LOG | {"samples": [sample(1, 1, "x", "C", m)]}) for m in models]
        return read([save(text, f"{name}.json") for name, text in zip("ab", texts, strict=True)])

    assert (logs("big", "small").members, logs("big", "big").named) == (("big", "small"), False)


def nemo(answer, verdict, **more):
    fields = {"generation": f"\\boxed{{{answer}}}", "metadata": {"a": [1]}, **more}
    return [
        {"problem": "Half?", "expected_answer": "1/2", "predicted_answer": answer}
        | fields
        | verdict
    ]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("symbolic_correct", (True, False)),
        ("is_correct", (True, False)),
        ("judgement", ("No doubt.\n**Judgement**: Yes", "Judgement: No")),
    ],
)
def test_the_seeds_of_nemo_skills_are_samples(field, values, lines):
    seeds = zip(("half", "2"), values, strict=True)
    files = [
        lines(nemo(answer, {field: value}, num_generated_tokens=10 + j), f"output-rs{j}.jsonl")
        for j, (answer, value) in enumerate(seeds)
    ]
    ensemble = read(files)
    assert (said(ensemble), ensemble.verdicts.tolist()) == (["half", "2"], [True, False])
    assert (ensemble.named, ensemble.costs.tolist()) == (False, [10, 11])
    assert read(files[0]).verdicts.tolist() == [True]


def test_the_users_options_override_a_tools(lines):
    log = nemo("half", {"is_correct": True}, other="1/2")
    assert read(lines(log), "expected_answer").right.tolist() == [False]
    assert read(pd.DataFrame(log), label="other").labels == ("1/2",)
    assert not read(lines(log), False).is_judged


def test_search_and_learn_has_scores_and_may_lack_costs(lines, decoded):
    texts = ["So \\boxed{2}.", "It ran out of", "\\boxed{3}"]
    record = {"answer": "2", "completions": texts, "agg_scores": [0.1, 0.5, 0.9]}
    ensemble = read(lines([record | {"scores": [[0.3, 0.1]] * 3, "completion_tokens": -1}]))
    assert decoded(ensemble) == [("2", ["2", None, "3"])]
    assert (ensemble.scores.tolist(), ensemble.costs) == ([0.1, 0, 0.9], None)


@pytest.mark.parametrize(
    "fields",
    [
        {"eval": {"name": "sums"}, "status": "done", "samples": ["x", "y"]},
        {"id": 1, "epoch": 3, "answers": ["x", "y"], "scores": [1, 2]},
        {"completions": ["x", "y"], "agg_scores": [1, 2]},
    ],
)
def test_plain_samples_may_share_names_with_a_tools(fields, decoded):
    assert decoded(read([{"gold": "x", **fields}])) == [("x", ["x", "y"])]


def test_a_letter_as_the_harness_target_counts_the_options(lines, decoded):
    record = choices(0, "C", [-3, -2, -1])
    del record["arguments"]
    assert decoded(read(lines([record]))) == [("2", ["2"])]


@pytest.mark.parametrize(
    "graded",
    [
        lambda value: {"scores": {"match": {"value": value, "answer": "z"}}},
        lambda value: {"scores": {"match": {"value": {"exact": value}, "answer": "z"}}},
        lambda value: {"score": {"value": value, "answer": "z"}, "target": "x", "output": {}},
    ],
)
def test_the_verdicts_of_inspect_are_read_in_every_form(graded, save):
    samples = [{"id": 1, "epoch": j, **graded(value)} for j, value in enumerate("CI")]
    log = {"samples": samples} | ({} if "scores" in samples[0] else {"eval": {}})
    assert read(save(json.dumps(log), "log.json")).verdicts.tolist() == [True, False]


def test_the_harness_weighs_options_by_length_under_acc_norm_alone(lines, decoded):
    record = choices(0, "1", [-2, -4], acc_norm=1.0)
    record["arguments"]["gen_args_1"]["arg_1"] = " a longer answer"
    assert decoded(read(lines([record]))) == [("1", ["1"])]
    assert decoded(read(lines([record | {"acc": 0.0, "exact_match": 1}]))) == [("1", ["0"])]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (choices(0, " door", [-1], acc=1), "loglikelihood"),
        (choices(0, "1", [-1, -2], acc_bytes=1), "acc_bytes"),
        (generated(0, "none", "", 1.0), "counts line 1 as right, but .* has no answer"),
    ],
)
def test_a_metric_that_cannot_be_reproduced_is_refused(record, message, lines):
    with pytest.raises(ValueError, match=message):
        read(lines([record]))


def test_tasks_with_a_constant_target_are_told_apart_by_their_documents(lines):
    names = {task: f"samples_{task}_2025-01-02T10-00-00.jsonl" for task in ("art", "law")}
    files = [lines([choices(0, "0", [-1, -2], doc_hash=task)], n) for task, n in names.items()]
    assert read(files).N == 2


def test_inspect_leaves_out_what_its_scorer_did_not_grade():
    other = sample(3, 1, "x", "C") | {"scores": {"other": {"value": "C"}}}
    samples = [sample(1, 1, "x", "C"), sample(2, 1, "x", float("nan")), other]
    assert read(LOG | {"samples": samples}).items.tolist() == ["1"]


def test_inspect_is_held_to_the_accuracy_that_it_states():
    def log(accuracy):
        score = {"name": "model-graded", "metrics": {"accuracy": {"value": accuracy}}}
        return LOG | {"results": {"scores": [score]}}

    # Sample a has C and C, and sample b has I and P, which Inspect counts as a half.
    assert read(log((1 + 1 / 4) / 2)).N == 2
    with pytest.raises(ValueError, match=r"accuracy of 0.9 .* give 0.625"):
        read(log(0.9))


def test_a_sample_of_inspect_costs_all_the_turns_of_its_model():
    usage = {"grader": {"output_tokens": 7}, "m": {"output_tokens": 501}}
    assert read([sample(1, 1, "x", "C") | {"model_usage": usage}]).costs.tolist() == [501]


@pytest.mark.parametrize(
    ("judgements", "right"),
    [
        (["Judgement: Yes\nMy judgement no doubt holds.", "I cannot tell.", ""], [1, 0, 0]),
        (["A", "B", "C"], [1, 0, 0]),
    ],
)
def test_the_judges_of_nemo_skills_are_read_as_it_reads_them(judgements, right, lines):
    log = [nemo("half", {"judgement": text}, id=j)[0] for j, text in enumerate(judgements)]
    assert read(lines(log)).right.tolist() == right


def test_nemo_skills_may_ask_one_problem_twice(lines):
    log = nemo("1/2", {"is_correct": True}) * 2
    assert read([lines(log, f"output-rs{j}.jsonl") for j in range(3)]).sizes.tolist() == [3, 3]
