"""Mathematics that would take for ever, run code, or find no parser."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fusionerr.analysis.reading.matching import mathematics, worker
from fusionerr.analysis.reading.matching.mathematics import Mathematics

# The parser works out a binomial coefficient as it reads it.
ENDLESS = r"\binom{999999999}{499999999}"


@pytest.mark.usefixtures("shared_parser")
def test_towers_are_compared_by_spelling_without_waiting():
    towers = ["9^9^9", "9^{9^9}", "9^(9^(9^9))", "(99!)!", "e^{e^{e^{e^9}}}", "x^{x^{x^x}}"]
    judge = Mathematics(lenient=False)
    groups = judge.group(["1"], [*towers, "$9^{ 9^{9} }$"])
    assert groups == {tower: tower for tower in towers} | {"$9^{ 9^{9} }$": "9^{9^9}"}
    assert judge.warnings() == []


def test_comparisons_go_on_quietly_in_a_thread_after_one_that_took_too_long(monkeypatch, capfd):
    class PatientAfterwards(worker.Worker):
        def _start(self):
            super()._start()
            self._seconds = 600

    monkeypatch.setattr(mathematics, "Worker", PatientAfterwards)
    with closing(Mathematics(lenient=False, seconds=0.1)) as judge, ThreadPoolExecutor(1) as thread:
        groups = thread.submit(judge.group, ["2"], [ENDLESS, r"\sqrt{4}"]).result()
    assert groups == {ENDLESS: ENDLESS, r"\sqrt{4}": "2"}
    assert judge.warnings()[0].startswith("1 expression took too long")
    assert capfd.readouterr() == ("", "")


def test_a_file_of_endless_expressions_is_refused(monkeypatch):
    def endless(*question):
        raise TimeoutError

    monkeypatch.setattr(worker.Worker, "fingerprint", endless)
    with pytest.raises(ValueError, match=r"8 answers took too long.*normalize=False"):
        Mathematics(lenient=False).group(["2"], [f"{ENDLESS}+{i}" for i in range(1, 99)])


@pytest.mark.usefixtures("shared_parser")
def test_an_answer_is_never_run_as_code(tmp_path):
    code = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    answers = [code, rf"\text{{{code}}}=1", f"x_{{{code}}}"]
    assert [*Mathematics(lenient=True).group(["x+1"], answers).values()].count("x+1") == 0
    assert not (tmp_path / "ran").exists()


def test_in_the_process_sympy_evaluates_numerals_and_no_call(monkeypatch):
    import sympy
    from sympy.parsing import sympy_parser

    # So that the guard is taken off again.
    monkeypatch.setattr(sympy_parser, "stringify_expr", sympy_parser.stringify_expr)
    worker._forbid_code()
    assert sympy.Number("2.5e1") == 25.0
    with pytest.raises((SyntaxError, ValueError), match="only numerals"):
        sympy.sympify("len('abc')")


def test_a_process_that_cannot_start_says_why(monkeypatch, tmp_path):
    (tmp_path / "sympy.py").write_text("raise ImportError('a broken install')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="could not start: ImportError: a broken install"):
        Mathematics(lenient=False).group(["x+1"], ["x+2"])
