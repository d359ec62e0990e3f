import io
import os
import subprocess
import sys

import pytest
import typer
from typer.core import TyperGroup
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.__main__ import main
from fusionerr.cli.commands import Commands
from fusionerr.cli.output import show_csv

VOTERS = "voters --p 0.6 --L 3"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eror", "No such command"),
        ("error", "MODEL"),
        (f"error {VOTERS} --colour", "--colour"),
        (f"error {VOTERS} --format xml", "'xml'"),
        (f"error {VOTERS} --ties", "--ties"),
        (f"error {VOTERS} --digits 0", "digits"),
        ("error normel", "did you mean 'normal'"),
        ("error voters --p 0.6", "--L"),
        (f"error {VOTERS} --rho 0,free", "rho"),
        (f"error {VOTERS} --sigma 1", "voters has no --sigma"),
        (f"error {VOTERS} --clipped", "soft outputs"),
        ("error voters --p 1.5 --L 3", "p must"),
        ("error voters --p nan --L 3", "p must be a number"),
        ("error voters --p 60% --L 3", "p must be a number"),
        ("error voters --p 1/0 --L 3", "p must be a number"),
        ("error voters --p 1e999 --L 3", "p must"),
        ("error voters --p 0.6, --L 3", "p must be a number"),
        ("error voters --p 0.6 --L 2.5", "L must"),
        ("error voters --p 0.6 --L -inf", "L must"),
        ("error voters --p 0.5:1 --L 3", "LOW:HIGH:STEP"),
        ("error voters --p 0.6 --L 1:1e12", "100,000"),
        ("error voters --p 0:1:0.001 --L 1:1000", "combinations"),
        ("error normal --p 0.6 --sigma -0.3 --L 3", "sigma must be positive"),
        ("error success --p 0.6 --L 4", "odd"),
        (f"error {VOTERS} --rule voet", "did you mean 'vote'"),
        (f"error {VOTERS} --rule mean", "did you mean 'average'"),
        (f"error {VOTERS} --rule at_lest:2", "at_least"),
        (f"error {VOTERS} --rule vote:2", "takes no parameters"),
        (f"error {VOTERS} --rule at_least", "at_least:K"),
        (f"error {VOTERS} --rule at_least:1,2", "at_least:K"),
        (f"error {VOTERS} --rule 'AtLeast(print(1))'", "must be a number"),
        (f"error {VOTERS} --rule weighted_vote:1,2", "3 members"),
        ("error normal --p 0.6 --sigma 1 --L 5 --rule trimmed_mean:0.4", "fusionerr verify"),
        ("error normal --p 0.6 --sigma 1 --L 5 --rule product", "--clipped"),
        ("error unequal", "needs --accuracies"),
        ("error unequal --accuracies 60,70,80", "accuracies"),
        ("error joint --table missing.json", "missing.json: No such file"),
        ("error joint --table '{\"1\": 1'", "as JSON"),
        ('error joint --table \'{"1": 0.5, "1": 0.5}\'', "2 times"),
        pytest.param(f"error joint --table {'[' * 150_000}", "nested too deeply", id="nested"),
        ("error noise --distribution laplce --p 0.6 --L 3", "did you mean 'laplace'"),
        ("error noise --distribution poisson:3 --p 0.6 --L 3", "no continuous distribution"),
        ("error noise --distribution t --p 0.6 --L 3", "t:DF,"),
        ("error noise --distribution t:1e999 --p 0.6 --L 3", "too large"),
        (f"verify {VOTERS} --trials 0", "trials"),
        (f"verify {VOTERS} --scheduler ''", "--scheduler"),
        (f"size {VOTERS} --error 0.1", "leave --L out"),
        ("size voters --p 0.5 --error 0.1", "0.5"),
        ("bounds", "--accuracies"),
        ("bounds --p 0.6 --L 4", "k"),
        ("bounds --p 0.6 --L 1e9 --k 1", "at most"),
        ("bounds --p 0.6 --L 3 --rho -0.9", "rho"),
        ("bounds --accuracies 0.6 --rho 0.1", "--k alone"),
        ("plot voters --out a.bmp", ".png, .svg or .pdf"),
        ("plot voters --out missing/a.png", "not a folder"),
        ("plot normal --out a.png", "--p, --sigma, --L"),
        ("plot unequal --accuracies 0.6 --out a.png", "no parameter"),
        ("reproduce --letter missing.data", "missing.data"),
    ],
    ids=lambda text: text[:60],
)
def test_bad_input_gets_one_line_exit_2_and_no_output(run, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    result = run(line)
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    (message,) = result.stderr.splitlines()
    assert message.startswith("error: ")
    assert cause in message


def test_a_long_quotation_is_cut_and_leaves_the_cause_and_the_way_out(run):
    line = run(f"error {VOTERS} --rule at_least:{'1,' * 5000}1").stderr
    assert line.startswith("error: write this rule as at_least:K")
    assert len(line) < 1100


def test_wildcards_reach_the_command_as_they_were_typed(monkeypatch):
    # Typer expands them only on Windows, so this reads the option that it goes by.
    options = {}
    monkeypatch.setattr(TyperGroup, "main", lambda self, **given: options.update(given))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    monkeypatch.setattr("gc.set_threshold", lambda count: None)
    with pytest.raises(SystemExit):
        main()
    assert options["windows_expand_args"] is False


def test_a_missing_extra_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    result = run("reproduce --all")
    assert (result.exit_code, "[data]" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt, 130), (TypeError, 70), (ValueError, 70)]
)
def test_an_interrupt_or_a_fault_is_not_taken_for_a_disagreement(run, monkeypatch, failure, status):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(fe, "error", fail)
    result = run(f"error {VOTERS}")
    assert (result.exit_code, result.stdout) == (status, "")


def test_text_that_the_terminal_cannot_encode_is_escaped():
    app = typer.Typer(cls=Commands)
    app.callback(invoke_without_command=True)(lambda: show_csv(["σ"], []))
    result = CliRunner(charset="cp1252").invoke(app)
    assert (result.exit_code, result.stdout) == (0, "\\u03c3\n")


def test_no_command_prints_the_help(run):
    result = run("")
    assert (result.exit_code, "reproduce" in result.stdout) == (0, True)
    assert run("--version").stdout == f"fusionerr {fe.__version__}\n"


def test_a_users_text_is_quoted_as_it_was_typed(run):
    assert "cafe.errors.json:" in run("error joint --table cafe.errors.json").stderr
    assert "rare=True" in run("error voters --p rare=True --L 3").stderr


def test_output_that_is_cut_short_is_a_failure_without_a_buffer_too(tmp_path):
    resource = pytest.importorskip("resource")
    with (tmp_path / "out.json").open("w") as out:
        done = subprocess.run(
            [sys.executable, "-uBm", "fusionerr", *f"error {VOTERS}:50 --format json".split()],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("""error '{"name": "voters", "p": [0.6, 0.7], "L": 3}'""", "--p takes a list"),
        ("""error '{"name": "multiclass", "shares": [[[1], [1, 1]], 0], "L": 3}'""", "rows of"),
        ("bounds --p 0.6 --L 5 --rho -inf", "finite"),
        ("error unequal_normal --p 0.6 --sigmas 1e-400,0.2,0.3", "positive"),
        ("formula normal --L a/0", "finite real"),
        ("formula voters --L 5 --assume 'p > 1/(L-5)'", "real numbers"),
        ("verify voters --p 0.6 --L 3 --rho -0.1", "fusionerr bounds"),
        ("verify multiclass --shares 0.5,0.3,0.2 --L 3 --rare", "--rare needs"),
        ("formula noise --distribution t:3 --rule single --plain", "--plain is not"),
    ],
)
def test_odd_input_is_refused_in_the_commands_own_terms(run, line, cause):
    result = run(line)
    assert result.exit_code == 2
    assert cause in result.stderr
