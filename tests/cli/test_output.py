import csv
import io
import json
import sys

import numpy as np
import pytest

from fusionerr.cli.output import say, show_csv, show_json, show_table
from fusionerr.display import progress


def test_markup_and_escape_codes_stay_text_in_a_table(capsys):
    show_table(["[red]name"], [["\x1b[2J\n[/b]"]])
    assert capsys.readouterr().out.splitlines()[::2] == ["[red]name", r"\x1b[2J\n[/b]"]


def test_wide_characters_keep_columns_aligned(capsys):
    show_table(["label", "n"], [["猫", 1], ["horse", 20]])
    assert capsys.readouterr().out.splitlines()[2:] == ["猫      1", "horse  20"]


def test_a_message_is_one_line_without_escape_codes(capsys):
    say("first\n  second \x1b[31m")
    assert capsys.readouterr().err == "first second \\x1b[31m\n"


def test_no_csv_cell_starts_a_formula(capsys):
    show_csv(["=a"], [["=1+1"], [" @x"], ["-1+2"], ["-1"], [-0.5], ['a,"b'], ["+"], ["--"]])
    cells = [cell for (cell,) in csv.reader(capsys.readouterr().out.splitlines())]
    assert cells == ["'=a", "'=1+1", "' @x", "'-1+2", "-1", "-0.5", 'a,"b', "+", "--"]


def test_json_is_strict(capsys):
    show_json({"a": [np.inf, np.nan, np.float32(0.5)], "b": np.arange(2), "c": {}, 1: np.True_})
    value = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert value == {"a": [None, None, 0.5], "b": [0, 1], "c": {}, "1": True}


def test_nested_bars_show_in_a_terminal_and_nowhere_else(monkeypatch, capsys):
    def work():
        return [b for _ in progress.track("ab", "outer") for b in progress.track("cd", "[/inner]")]

    assert (work(), capsys.readouterr().err) == ([*"cdcd"], "")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert work() == [*"cdcd"]
    assert "[/inner]" in terminal.getvalue()
