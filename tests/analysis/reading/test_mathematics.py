import json
import os
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from fusionerr.analysis.reading import math_worker, mathematics
from fusionerr.analysis.reading.mathematics import equal_answers, plain_spelling
from fusionerr.analysis.reading.notes import Notes

FOLDER = os.environ.get("FUSIONERR_DATA")

SPELLINGS = [
    [r"\frac{1}{2}", r"\dfrac12", "1/2", "0.5", ".50", r"$\boxed{\tfrac{2}{4}}$.", "5e-1"],
    [r"-\frac{1}{2}", r"\frac{-1}{2}", "−0.5"],
    ["1234", "1,234", r"1,\!234", r"1{,}234", r"1\,234", r"\$1234.00", r"1.234 \times 10^{3}"],
    ["1, 234"],
    ["21/2"],
    ["2 1/2"],
    ["B", "(B)", "B.", "B)", "**B**", r"\text{(B)}", r"\boxed{\textbf{B.}}"],
    [r"(3,\pi)", r"\left( 3, \pi \right)", r"\(\displaystyle (3,\;\pi)\)"],
    [r"[3,\pi)"],
    [r"x^2\le\sqrt{2}", r"x^{2} \leq \sqrt2"],
    ["x^{23}"],
    ["x^{2}3"],
    [r"\boxed{1},\boxed{2}", r"\boxed{1}, \boxed{2}"],
    ["2", r"\boxed{2}"],
    ["0.0000001"],
    ["0.0000002"],
    ["1/0"],
    ["1e999999999"],
    ["9" * 5000],
    ["$"],
    ["."],
]
EQUAL = [
    (r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt2}."),
    ("(x+1)^2", "$x^2 + 2x + 1$"),
    (r"1\pm\sqrt{19}", r"1-\sqrt{19}, 1+\sqrt{19}"),
    ("145", r"\alpha = 145"),
    ("0.25", "2^{-2}"),
    ("0", r"\sqrt{2}\sqrt{3} - \sqrt{6}"),
    (r"\sqrt{2}", "1.414214"),
    ("25", r"25\%"),
    (r"\text{East}", "east"),
    ("8", "First $2^3$, so it is\n$\\boxed{2^3}$."),
    (r"\begin{pmatrix} 1 \\ 0.5 \end{pmatrix}", r"\begin{pmatrix}1\\(1/2)\end{pmatrix}"),
]
UNEQUAL = [
    ("0.0000001", "0.0000002"),
    ("0.0000001", r"2\times10^{-7}"),
    ("0.333333", "1/3"),
    ("0.0", "2^{-30}"),
    ("x = 2", "y = 2"),
    ("east", "seat"),
    ("(1,2)", "(2,1)"),
    ("x+1", "x-1"),
    ("2", "$1$ is less than $2$"),
    ("2", "{" * 4 + "3"),
    ("2", "(" * 5000 + "3" + ")" * 5000),
]


class Scripted:
    """In place of the process: the pairs that are equal, and the questions that end it."""

    def __init__(self, monkeypatch, equal=(), fatal=lambda *question: False):
        self.equal, self.fatal, self.asked = equal, fatal, []
        monkeypatch.setattr(mathematics, "Worker", lambda seconds: self)

    def ask(self, *question):
        self.asked.append(question)
        return None if self.fatal(*question) else question[1:] in self.equal

    def close(self):
        pass


def test_spellings_share_a_key_and_different_answers_do_not():
    keys = [set(map(plain_spelling, group)) for group in SPELLINGS]
    assert [group for group in keys if len(group) > 1] == []
    assert len(set.union(*keys)) == len(SPELLINGS)


def test_answers_are_compared_quietly_in_a_thread_even_after_a_tower(monkeypatch, capfd, tmp_path):
    class PatientAfterTheTower(math_worker.Worker):
        def _start(self):
            super()._start()
            self._seconds = 600

    monkeypatch.setattr(mathematics, "Worker", PatientAfterTheTower)
    trace = tmp_path / "ran"
    code = f"__import__('pathlib').Path({str(trace)!r}).touch()"
    hostile = [("9^{9^{9^9}}", "1"), ("x", code), ("x=1", rf"\text{{{code}}}=1")]
    pairs, notes = [*hostile, *EQUAL, *UNEQUAL], Notes()
    items = [([truth], [answer]) for truth, answer in pairs]
    with ThreadPoolExecutor(1) as thread:
        groups = thread.submit(equal_answers, items, notes, seconds=0.1).result()
    assert [
        pair for pair, group in zip(pairs, groups, strict=True) if pair[0] in group.values()
    ] == EQUAL
    assert re.fullmatch(r"1 pair of .* such as '9\^.*' and '1'", *notes.warnings)
    assert not trace.exists()
    assert capfd.readouterr() == ("", "")


def test_in_the_process_sympy_evaluates_numerals_and_no_call(monkeypatch):
    import sympy
    from sympy.parsing import sympy_parser

    # So that the guard is taken off again.
    monkeypatch.setattr(sympy_parser, "stringify_expr", sympy_parser.stringify_expr)
    math_worker._forbid_code()
    assert sympy.Number("2.5e1") == 25.0
    with pytest.raises(ValueError, match="only numerals"):
        sympy.sympify("len('abc')")


def test_truths_come_first_then_each_groups_first_and_nothing_chains(monkeypatch):
    Scripted(monkeypatch, [("a+1", "a+2"), ("a+2", "a+3"), ("t+2", "a+4"), ("a+1", "a+4")])
    answers = ["a+4", "a+3", "t+2", "a+2", "a+1"]
    with_truths, without = equal_answers(iter([(["t+1", "t+2"], answers), ([], answers)]))
    common = {"a+1": "a+1", "a+2": "a+1", "a+3": "a+3"}
    assert with_truths == common | {"a+4": "t+1", "t+2": "t+1"}
    assert without == common | {"a+4": "a+1", "t+2": "t+2"}


def test_nothing_is_asked_twice_and_numbers_and_letters_not_at_all(monkeypatch):
    worker = Scripted(monkeypatch)
    plain = equal_answers([(["B"], ["(B)", "B.", "C"]), (["42"], [r"\boxed{42}", "7"]), ([], [])])
    assert plain == [{"(B)": "B", "B.": "B", "C": "C"}, {r"\boxed{42}": "42", "7": "7"}, {}]
    assert worker.asked == []
    equal_answers([(["x+1"], ["x+2", "x+3"])] * 3)
    assert Counter(question[0] for question in worker.asked) == {"evaluate": 3, "equal": 3}


@pytest.mark.parametrize(("harmless", "deaths"), [("", 1), ("evaluate", 2)])
def test_a_hopeless_answer_does_not_use_up_the_time_of_every_pair(monkeypatch, harmless, deaths):
    def fatal(question, *texts):
        return "a!" in texts and question != harmless

    worker, notes = Scripted(monkeypatch, [("t+1", "x+3")], fatal), Notes()
    [groups] = equal_answers([(["t+1"], ["a!", "x+1", "x+2", "x+3"])], notes)
    assert groups == {"a!": "a!", "x+1": "x+1", "x+2": "x+2", "x+3": "t+1"}
    assert sum(fatal(*question) for question in worker.asked) == deaths
    assert notes.warnings[0].startswith("3 pairs of answers took too long")


def test_a_process_that_cannot_start_says_why(monkeypatch, tmp_path):
    (tmp_path / "sympy.py").write_text("raise ImportError('a broken install')")
    equal_answers([])
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match="could not start: ImportError: a broken install"):
        equal_answers([(["x+1"], ["x+2"])])


def test_without_math_verify_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    assert plain_spelling("$0.5$") == "1/2"
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[math\]"'):
        equal_answers([])


@pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files")
def test_notation_is_more_than_half_of_the_errors_on_math_500():
    lines = Path(FOLDER, "math500_gpt-oss-20b.jsonl").read_text("utf-8").splitlines()
    items = [
        ([each["gold"]], list(filter(None, each["answers"]))) for each in map(json.loads, lines)
    ]
    single, vote = [], []
    for ([truth], answers), groups in zip(items, equal_answers(items), strict=True):
        counts = Counter(map(groups.get, answers))
        leaders = [answer for answer in counts if counts[answer] == max(counts.values())]
        single.append(1 - counts[truth] / 80)
        vote.append(1 - (truth in leaders) / max(len(leaders), 1))
    assert (np.mean(single), np.mean(vote)) == pytest.approx((0.04, 0.02), abs=0.002)
