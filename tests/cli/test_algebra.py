"""`formula` with its assumptions, `solve`, an infinite L, and models from JSON."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, strategies as st
from scipy import stats

from fusionerr.cli.conditions import condition


@pytest.mark.parametrize(
    "assume",
    [
        "book",
        "'p > 1/2 and b > p - 0.5'",
        "'(p > S.Half) & (b >= 1/2)'",
        "'1/2 < p <= 1' --assume b=1*b,b>1",
    ],
)
def test_assumptions_leave_the_books_form(run, assume):
    result = run(f"formula uniform --rule minimum --assume {assume}")
    assert result.stdout == "((b - p + 1/2)/b)**L/2\n"


def test_of_chooses_the_quantity(run):
    assert run("formula voters --rule single --of accuracy").stdout == "p\n"


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        ("q>1", "has 'q', but the parameters are p, L, rho"),
        ("p", "must be book"),
        ("p>2", "cannot hold"),
    ],
)
def test_a_bad_assumption_gets_one_line(run, assume, message):
    result = run(f"formula voters --rule vote --assume {assume}")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


WORDS = [
    "p",
    "L",
    "1",
    "0.5",
    "1e999",
    "9**9",
    ">",
    "<=",
    "=",
    "&",
    "(",
    ")",
    "odd(",
    "-",
    "/",
    "0",
    ",",
    "\0",
]


@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=20))
def test_any_text_is_a_condition_or_a_value_error(text):
    with suppress(ValueError):
        assert condition([text], ["p", "L"]).is_Boolean is not None


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_mathematics_in_two_dimensions():
    ours, theirs = os.openpty()
    command = [
        sys.executable,
        "-X",
        "utf8",
        "-m",
        "fusionerr",
        "formula",
        "normal",
        "--rule",
        "single",
    ]
    subprocess.run(command, stdout=theirs, check=True)
    assert "Φ⎜───────⎟" in os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)


def test_an_infinite_L_is_the_floor(records):
    (record,) = records("error voters --p 0.7 --rho 0.1 --L inf --rule vote")
    assert (record["L"], record["error"]) == ("inf", pytest.approx(stats.beta.cdf(0.5, 6.3, 2.7)))


def test_solve_prints_the_parameter_left_out(records, run):
    (record,) = records("solve normal --p 0.6 --L 9 --error 0.05 --rule average")
    assert record["sigma"] == pytest.approx(0.3 / stats.norm.isf(0.05))
    assert "left out: --p, --sigma" in run("solve normal --L 9 --error 0.05").stderr


def test_a_nested_model_comes_from_a_json_file(records, tmp_path):
    items = {"name": "population", "model": {"name": "voters"}, "p": "beta:2,1"}
    model = {
        "name": "mixture",
        "models": [items, {"name": "voters", "p": "3/4"}],
        "weights": [0.4, 0.6],
    }
    (tmp_path / "model.json").write_text(json.dumps(model), encoding="utf-8-sig")
    found = records(f"error '{tmp_path / 'model.json'}' --L 1,inf --rule vote")
    assert [record["error"] for record in found] == pytest.approx([0.4 / 3 + 0.15, 0.1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("mixture", "give a JSON file in its place"),
        ("""'{"name": "mixtur"}'""", "did you mean 'mixture'"),
        ("""'{"name": "mixture", "models": [0.6]}'""", "a model must be an object"),
        ("""'{"name": "voters", "q": 1}'""", "voters takes p, L, rho"),
        ("""'{"name": "voters"}' --sigma 1""", "has no --sigma"),
    ],
)
def test_a_bad_model_file_gets_one_line(run, model, message):
    result = run(f"error {model}")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "column", "expected"),
    [
        ("solve unequal --accuracies a,0.7,0.8 --error 0.25 --rule vote", "a", 0.5),
        ("error normal --p 0.6 --sigma 'sqrt(L)/10' --L 4 --rule average", "error", 0.158655254),
        ("size voters --p '1/2+1/sqrt(L)' --error 0.1 --rule single", "L", 4),
        (
            """solve '{"name": "mixture", "weights": ["w", "1-w"], "models": [{"name": "voters", """
            """"p": 0.9}, {"name": "voters", "p": 0.4}]}' --L 1 --error 0.2 --rule vote""",
            "w",
            0.8,
        ),
    ],
)
def test_a_model_on_the_command_line_may_hold_symbols(run, line, column, expected):
    (row,) = json.loads(run(f"{line} --format json").stdout)
    assert row[column] == pytest.approx(expected)


def test_a_symbol_is_an_axis_of_a_plot(run, tmp_path):
    line = f"plot unequal --accuracies a,0.7,0.8 --out {tmp_path / 'a.svg'} --range"
    assert run(f"{line} a=0.5:1").exit_code == 0
    assert "from 0 to 1, got 2" in run(f"{line} a=0.5:2").stderr
    assert "one of a, got 'c'" in run(f"{line} c=0:1").stderr
