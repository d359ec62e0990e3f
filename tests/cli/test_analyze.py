import csv
import io
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from fusionerr.cli import app

AWKWARD = ["<script>alert(1)</script>", "=SUM(A1:A9)", "\x1b[31m[bold]red", "$x$ & y"]


def run(*arguments, **options):
    return CliRunner(**options).invoke(app, ["analyze", *map(str, arguments)])


@pytest.fixture
def votes(tmp_path):
    """Forty items. All three members lose the first four, and the third loses ten more."""
    rows = [[f"q{i}", label, label, label, "ok"] for i, label in enumerate(AWKWARD)]
    rows += [[f"r{i}", "ok", "ok", "no" if i < 10 else "ok", "ok"] for i in range(36)]
    path = tmp_path / "votes.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", "<i>a", "@b", "c", "truth"], *rows])
    return path


def test_the_screen_starts_with_the_advice_and_fits(votes):
    result = run(votes)
    lines = result.stdout.splitlines()
    assert result.exit_code == 0
    assert lines[0].startswith("The plain vote will do: it is wrong on 10.0% of items")
    assert "\nRead votes.csv" in result.stdout
    assert "\x1b" not in result.stdout
    assert len([line for line in lines if line]) <= 25
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("part", ["Beside the theory", "Why theory differs", "Items lost"])
def test_the_details_have_the_rest(votes, part):
    assert part not in run(votes, "--no-combiners").stdout
    assert part in run(votes, "--no-combiners", "--details").stdout


def test_a_long_curve_is_folded_to_the_terminal(votes, monkeypatch):
    # A long path in the advised command cannot be folded.
    monkeypatch.chdir(Path(votes).parent)
    screen = run(Path(votes).name, "--L", "1:30", "--no-combiners", env={"COLUMNS": "80"}).stdout
    assert max(map(len, screen.splitlines())) <= 80
    assert all(f" {L}*" in screen for L in range(4, 31))


def test_a_terminal_without_unicode_gets_plain_bars(votes):
    result = run(votes, "--details", charset="cp1252")
    assert result.exit_code == 0
    assert "right: _.-#" in result.stdout


def test_json_has_the_counts_and_the_errors(votes):
    record = json.loads(run(votes, "--format", "json", "--L", "1:3,9").stdout)
    assert (record["items"], record["members"]) == (40, 3)
    assert record["errors"] == {"single": 22 / 120, "vote": 0.1, "majority": 0.1, "oracle": 0.1}
    assert record["independent"]["oracle"] == pytest.approx((22 / 120) ** 3, rel=1e-12)
    assert [point["method"] for point in record["curve"]] == ["exact"] * 3 + ["forecast"]
    assert sorted(item["winners"][0] for item in record["lost"]) == sorted(AWKWARD)


def test_no_csv_cell_starts_a_formula(votes):
    rows = list(csv.reader(io.StringIO(run(votes, "--format", "csv").stdout)))
    assert ["errors", "vote", "", "0.1"] in rows
    assert ["lost", "q1", "winners", "'=SUM(A1:A9)"] in rows
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("target", "answer"),
    [
        ("0.15", "It takes 3 members"),
        ("20%", "It takes 1 member "),
        ("0.01", "No number of members"),
    ],
)
def test_a_target_is_answered(votes, target, answer):
    assert answer in run(votes, "--target", target, "--no-combiners").stdout


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_holds_its_plots_and_keeps_labels_as_text(votes, tmp_path):
    assert run(votes, "--html", tmp_path / "report.html").exit_code == 0
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "i", "link"}
    assert AWKWARD[0] in page.texts
    assert [link[:18] for link in page.links] == ["data:image/svg+xml"] * 4


def test_the_page_never_replaces_the_input(votes):
    before = votes.read_bytes()
    result = run(votes, "--html", votes)
    assert (result.exit_code, votes.read_bytes()) == (2, before)
    assert "would overwrite" in result.stderr


def test_the_reading_options_reach_the_reader(votes):
    options = ["--truth", "c", "--ignore", "truth", "--missing", AWKWARD[1], "--format", "json"]
    record = json.loads(run(votes, *options, "--no-combiners").stdout)
    assert (record["items"], record["members"], record["items_without_truth"]) == (39, 2, 1)


def test_the_example_needs_no_file():
    record = json.loads(run("--example", "--format", "json", "--L", "9", "--no-combiners").stdout)
    assert record["members"] == 9
    assert record["errors"]["average"] < 0.08 < record["errors"]["single"]
    assert np.isclose(record["curve"][0]["vote"], record["errors"]["vote"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a FILE"),
        (["absent.csv"], "absent.csv"),
        (["--example", "x.csv"], "takes no FILE"),
        (["--example", "--target", "5"], "such as 0.02 or 2%"),
        (["--example", "--html", "absent/report.html"], "not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, words):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr
