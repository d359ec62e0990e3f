import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fusionerr as fe

AWKWARD = ["=1+1", "@SUM(A1)", "-x", "-5", "+1.5E3", 'say "a, b"', "two\nlines", "é\x1b[31m"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A pilot, new items, and a file of both. The last new item has no vote."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=330)
    votes = truth[:, None] ^ (rng.random((330, 3)) > [0.95, 0.7, 0.7])
    table = pd.DataFrame(np.array(["no", "yes"])[votes], columns=[*"abc"])
    table.iloc[-1] = "?"
    table = table.assign(id=[f"q{n}" for n in range(330)], key=np.array(["no", "yes"])[truth])
    table[:300].to_csv("the pilot.csv", index=False)
    table[300:].drop(columns="key").to_csv("new.csv", index=False)
    table.assign(key=table["key"][:300]).to_csv("both.csv", index=False)


PILOT = "new.csv --pilot 'the pilot.csv' --truth key --missing ?"


def rows(text):
    return [*csv.reader(io.StringIO(text, newline=""))]


def test_the_command_gives_what_predict_does(run):
    result = run(f"fuse {PILOT} --max-error 8%")
    report = fe.analyze("the pilot.csv", "key", missing="?")
    found = report.predict("new.csv", max_error=0.08, seed=0)
    expected = zip(found.item, found.answer, found.confidence, strict=True)
    assert rows(result.stdout) == [
        ["item", "answer", "confidence"],
        *([item, answer or "", str(confidence)] for item, answer, confidence in expected),
    ]
    assert f"answered {sum(map(bool, found.answer))} of 30 items" in result.stderr


def test_one_file_teaches_by_the_items_with_a_truth_and_has_the_others_answered(run):
    alone = run("fuse both.csv --truth key --missing ? --rule naive_bayes").stdout
    assert alone == run(f"fuse {PILOT} --rule naive_bayes").stdout != ""


@pytest.mark.parametrize(
    "name", ["'the pilot.csv' --truth key", "both.csv --truth key", "new.csv --no-truth"]
)
def test_the_advice_ends_with_a_command_that_runs(run, name):
    advice = run(f"analyze {name} --missing ?").stdout.partition("\nRead ")[0]
    command = advice.partition("  fusionerr ")[2].replace("\\\n", "").replace("NEW", "new.csv")
    found = rows(run(command).stdout)
    assert (len(found), found[-1][:2]) == (31, ["q329", ""])


def test_the_three_formats_hold_the_same(run):
    for name in ("a.csv", "a.jsonl", "a.parquet"):
        assert run(f"fuse {PILOT} --rule vote --out {name}").stdout == ""
    lines = pd.DataFrame(map(json.loads, Path("a.jsonl").read_text().splitlines()))
    pd.testing.assert_frame_equal(lines, pd.read_csv("a.csv"))
    pd.testing.assert_frame_equal(lines, pd.read_parquet("a.parquet"))


def test_without_a_truth_the_confidence_is_null_and_numbers_stay_numbers(run):
    Path("n.jsonl").write_text('{"id": 7, "answers": [2, 2, 3]}\n')
    run("fuse n.jsonl --no-truth --out a.jsonl")
    assert Path("a.jsonl").read_text() == '{"item": 7, "answer": 2, "confidence": null}\n'


def test_a_spreadsheet_runs_no_answer_and_a_terminal_no_code(run):
    records = (json.dumps({"id": text, "answers": [text]}) for text in AWKWARD)
    Path("odd.jsonl").write_text("\n".join(records))
    run("fuse odd.jsonl --no-truth --exact --out a.csv")
    safe = ["'=1+1", "'@SUM(A1)", "'-x", *AWKWARD[3:]]
    assert rows(Path("a.csv").read_text("utf-8"))[1:] == [[text, text, ""] for text in safe]
    assert "\\x1b" in run("fuse odd.jsonl --no-truth --exact").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{PILOT} --out new.csv", "would overwrite the input"),
        (f"{PILOT} --out a.xlsx", "must end in one of .csv"),
        (f"{PILOT} --out old.csv --rule median", "needs decision profiles"),
        (f"{PILOT} --max-error 5", "such as 0.02 or 2%"),
        ("'the pilot.csv' --truth key", "fusionerr fuse NEW --pilot FILE"),
        ("new.csv --no-truth --max-error 1%", "truth"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_files_alone(run, line, cause):
    Path("old.csv").write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"fuse {line}")
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
