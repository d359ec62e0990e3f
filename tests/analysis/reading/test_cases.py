"""Small files that were once misread, and real logs where FUSIONERR_DATA names their folder."""

import os
from pathlib import Path

import numpy as np
import pytest

import fusionerr as fe
from fusionerr.analysis.reading.source import read

CASES = Path(__file__).with_name("cases")
FOLDER = os.environ.get("FUSIONERR_DATA")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
real = pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files")


@pytest.mark.parametrize(
    ("name", "options", "shape", "errors"),
    [
        ("mturk.csv", {"truth": "Input.gold"}, (2, 3), {"vote": 1 / 2}),
        ("toloka.tsv", {"truth": "GOLDEN:result"}, (3, 3), {"vote": 1 / 3}),
        ("toloka.tsv", {}, (3, 3), {"vote": 1 / 3}),
        ("extra-columns.csv", {}, (4, 3), {"single": 1 / 3}),
        ("harness-repeats.jsonl", {}, (2, 3), {"vote": 1 / 2}),
        ("aliases.jsonl", {}, (3, 3), {"vote": 1 / 3, "single": 4 / 9}),
        ("spellings.jsonl", {"normalize": False}, (4, 5), {"vote": 3 / 4}),
        ("spellings.jsonl", {}, (4, 5), {"vote": 0}),
        ("spellings.jsonl", {"normalize": "math"}, (4, 5), {"vote": 0}),
    ],
)
def test_a_case_has_the_errors_counted_by_eye(name, options, shape, errors):
    report = fe.analyze(CASES / name, **options)
    assert (report.items, report.members) == shape
    assert {rule: report.errors[rule] for rule in errors} == pytest.approx(errors)


def test_the_report_says_how_many_spellings_were_merged():
    assert "merged 2 spellings" in read([["Cat", "cat", "cat", "(cat)"]], ["cat"]).notes.read[-1]


PAIRS = {"answers": "all_answers[*][0]", "costs": "all_answers[*][1]", "normalize": False}
GRADED = {"answers": "*.solution", "extract": "A: (.*)"}


@real
@pytest.mark.parametrize(
    ("pattern", "options", "errors", "cost"),
    [
        ("boinf_aime*", PAIRS, {"vote": 0.1, "single": 0.263333}, 11506.6),
        ("boinf_gpqa*", PAIRS, {"vote": 3 / 11, "single": 0.341761}, 8025.3),
        ("nemo_*", {}, {"single": 43 / 150, "oracle": 0.1}, None),
        ("sal_*", {}, {"single": 0.575, "oracle": 0.2, "best_score": 0.5}, None),
        ("inspect*.json", {}, {"single": 1 / 3}, None),
        ("inspect*.eval", {}, {"single": 0.2}, None),
        ("gsm8k*", {"answers": "*.solution", "correct": "*.is_correct"}, {"single": 0.65}, None),
        ("gsm8k*", GRADED, {"single": 0.65}, None),
    ],
)
def test_a_real_log_has_the_errors_stated_with_it(pattern, options, errors, cost):
    files = sorted(Path(FOLDER, "logs").glob(pattern))
    found = fe.analyze(files, **options).errors
    assert {rule: found[rule] for rule in errors} == pytest.approx(errors, abs=1e-6)
    if cost:
        assert np.mean(read(files, **options).costs) == pytest.approx(cost, abs=0.05)
