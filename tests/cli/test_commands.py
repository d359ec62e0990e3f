import re
import subprocess
import sys
from pathlib import Path

import pytest
import sympy
from PIL import Image

MANUAL = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")


def test_a_formula_keeps_what_was_left_out_as_a_symbol(run):
    p = sympy.Symbol("p")
    printed = run("formula voters --L 3 --rule vote --plain").stdout
    assert sympy.expand(sympy.sympify(printed).doit()) == sympy.expand(1 - 3 * p**2 + 2 * p**3)


def test_a_formula_comes_in_latex(run):
    assert run("formula voters --rule oracle --latex").stdout == "\\left(1 - p\\right)^{L}\n"


def test_rho_can_be_freed(run):
    assert "rho" in run("formula normal --rule average --rho free").stdout


def test_example_4_2_has_the_books_bounds(records):
    (record,) = records("bounds --accuracies 0.56,0.58,0.6,0.6,0.62")
    assert record == pytest.approx({"L": 5, "k": 3, "lower": 0.32, "upper": 2.96 / 3})


def test_bounds_take_any_k(records):
    found = records("bounds --p 0.6 --L 4 --k 3,4")
    assert [(r["lower"], r["upper"]) for r in found] == [pytest.approx((0.2, 0.8)), (0, 0.6)]


def test_members_with_a_correlation_of_one_vote_as_one(records):
    (record,) = records("bounds --p 0.6 --L 5 --rho 1")
    assert (record["lower"], record["upper"]) == pytest.approx((0.6, 0.6))


def test_size_meets_each_target(records):
    found = records("size voters --p 0.6 --error 0.352,0.01")
    assert [(r["rule"], r["L"]) for r in found] == [("vote", 3), ("vote", 133)]


def test_a_target_below_the_floor_has_no_size(records):
    met, missed = records("size voters --p 0.6 --rho 0,1 --error 0.01")
    assert (met["L"], missed["L"], missed["floor"]) == (133, None, pytest.approx(0.4))


@pytest.mark.parametrize(
    "line",
    [
        "voters --p 0.6 --L 1:9 --log --trials 100 --seed 0",
        "voters --p 0.6 --L 9 --rho free",
        "voters --kind heatmap --rule vote --L 3,5,7",
        "voters --kind best_rule",
        "normal --L 3 --rule average --of added_error",
    ],
)
def test_a_plot_is_saved_and_stdout_stays_empty(run, tmp_path, line):
    result = run(f"plot {line} --out {tmp_path}/a.png")
    assert (result.exit_code, result.stdout) == (0, "")
    with Image.open(tmp_path / "a.png") as image:
        assert len(image.getcolors()) > 20


# The examples of `fuse` need files, and run in tests/test_manual.py.
@pytest.mark.parametrize("line", re.findall(r"(?m)(?:^|\| `)fusionerr (?!fuse)([^`\n]+)", MANUAL))
def test_the_manuals_examples_run(run, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(line)
    assert result.exit_code == 0, result.stderr
    assert result.stdout or list(tmp_path.iterdir())


def test_the_manual_shows_what_is_printed(run):
    ((line, printed),) = re.findall(r"(?s)\$ fusionerr (.*?)\n(.*?)```", MANUAL)
    assert run(line).stdout == printed


@pytest.mark.parametrize(
    ("line", "shown"), [("error voters --p 0.6 --L 3", "0.352"), ("plot --help", "--kind")]
)
def test_the_module_runs_and_loads_no_heavy_package(line, shown):
    words = [sys.executable, "-X", "importtime", "-m", "fusionerr", *line.split()]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    assert (done.returncode, shown in done.stdout) == (0, True)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "sympy" in loaded
    assert not loaded & {"matplotlib", "pandas", "sklearn", "scipy.stats", "distributed"}


@pytest.mark.parametrize("command", ["", "verify", "analyze"])
def test_help_shows_no_value_beside_a_flag(run, command):
    shown = run(f"{command} --help").stdout
    assert "Show this message" in shown
    assert "<bool>" not in shown


@pytest.mark.parametrize(
    ("line", "shown"),
    [("--help", "Print the fewest members"), ("--version", "fusionerr"), ("analyze -h", "--truth")],
)
def test_help_and_the_version_load_neither_sympy_nor_scipy(line, shown):
    words = [sys.executable, "-X", "importtime", "-m", "fusionerr", *line.split()]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    assert (done.returncode, shown in done.stdout) == (0, True)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "sympy", "scipy"}


def test_several_formulas_are_each_named(run):
    printed = run("formula voters --L 1,3 --rule oracle").stdout
    assert printed == "oracle, L = 1: 1 - p\noracle, L = 3: (1 - p)**3\n"
