"""The manual's Python examples run as doctests. These check the rest of it."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from docs import lecture
from docs.generate import pages
from fusionerr.cli import app

ROOT = Path(__file__).parents[1]
# `explore` would open a browser, and has its own tests.
COMMAND = r"(?m)^fusionerr (?!explore)([a-z]+ .*)"


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in pages() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run `make docs`"


def shown(notebook):
    """Each output's texts. A picture differs between versions of matplotlib, so it only counts."""
    return [
        [
            output.get("text")
            or {kind: kind == "image/png" or text for kind, text in output["data"].items()}
            for output in cell["outputs"]
        ]
        for cell in lecture.code_cells(notebook)
    ]


def test_the_lecture_runs_and_shows_what_its_code_gives():
    assert shown(lecture.executed()) == shown(lecture.stored()), "run `make notebook`"


@pytest.mark.parametrize(
    "line",
    sorted(
        {
            line
            for name in ("README.md", "docs/analyze.md")
            for line in re.findall(COMMAND, (ROOT / name).read_text("utf-8"))
        }
    ),
)
def test_the_commands_of_the_readme_and_the_analysis_page_run(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("networks.csv").write_text("a,b,c,truth\n1,1,2,1\n2,1,1,2\n2,2,2,2\n")
    Path("labels.csv").write_text("item,worker,label\nx,a,1\nx,b,1\ny,a,2\ny,b,1\n")
    Path("truth.csv").write_text("item,truth\nx,1\ny,2\n")
    result = CliRunner().invoke(app, line.split())
    assert result.exit_code == 0, result.stderr
    assert "vote" in result.stdout


@pytest.mark.parametrize(
    "line",
    re.findall(r"(?m)^fusionerr (fuse .*)", (ROOT / "docs/command-line.md").read_text("utf-8")),
)
def test_the_examples_of_fuse_give_the_unanimous_answer(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = dict(enumerate(["cat", "dog"] * 150))
    votes = [
        f"{item},{who},{label}" for item, label in (known | {300: "dog"}).items() for who in "abc"
    ]
    files = {
        "labelled.csv": ["a,b,c,truth", *(",".join([label] * 4) for label in known.values())],
        "new.csv": ["id,a,b,c", "300,dog,dog,dog"],
        "labels.csv": ["item,worker,label", *votes],
        "some_truths.csv": ["item,truth", *(f"{item},{label}" for item, label in known.items())],
    }
    for name, rows in files.items():
        Path(name).write_text("\n".join(rows))
    result = CliRunner().invoke(app, line.split())
    assert result.exit_code == 0, result.stderr
    assert "300,dog," in (result.stdout or Path("answers.csv").read_text())
