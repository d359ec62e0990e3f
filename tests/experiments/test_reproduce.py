import csv
import json

import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

from fusionerr.cli import app
from fusionerr.experiments import gallery, program, theory
from fusionerr.experiments.tables import Beside, Listing


@pytest.fixture(scope="module")
def results():
    tables = (each for each in program.THEORY if each.__module__ == theory.__name__)
    return [listing for experiment in tables for listing in experiment()]


def reproduce(monkeypatch, experiments, *options):
    monkeypatch.setattr(program, "THEORY", [*experiments])
    return CliRunner().invoke(app, ["reproduce", *map(str, options)], catch_exceptions=False)


def test_every_number_rounds_to_the_books(results):
    cells = [cell for listing in results for row in listing.rows for cell in row]
    pairs = [str(cell).rstrip(")").split(" (") for cell in cells if isinstance(cell, Beside)]
    assert len(pairs) == 16 + 4 + 28 + 3 + 2 + 2
    assert [ours for ours, _ in pairs] == [book for _, book in pairs]


def test_every_formula_of_tables_5_3_and_5_4_agrees_with_its_simulation(results):
    checked = [listing for listing in results if "status" in listing.header]
    others = [(row[0], row[-1]) for table in checked for row in table.rows if row[-1] != "agrees"]
    assert (len(checked), others) == (2, [("average_clt", "approximation")])


def test_two_runs_print_and_write_the_same_bytes(monkeypatch, tmp_path):
    experiments = (theory.table_4_1, gallery.patterns)
    first, second = (reproduce(monkeypatch, experiments, "--out", tmp_path / n / n) for n in "ab")
    assert (first.exit_code, first.stdout) == (0, second.stdout)
    assert "0.6826 (0.6826)" in first.stdout
    one, other = tmp_path.rglob("patterns.png")
    assert one.read_bytes() == other.read_bytes()


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_come_as_vectors_on_request(monkeypatch, tmp_path, ending, start):
    experiments = (gallery.central_limit,)
    reproduce(monkeypatch, experiments, "--out", tmp_path, "--figure-format", ending)
    (path,) = tmp_path.iterdir()
    assert (path.name, path.read_bytes()[: len(start)]) == (f"central_limit.{ending}", start)


def test_tables_come_as_json_and_csv_with_the_books_numbers(monkeypatch, tmp_path):
    options = (theory.table_4_1,), "--out", tmp_path, "--format"
    (table,) = json.loads(reproduce(monkeypatch, *options, "json").stdout)
    assert table["rows"][0]["L = 3"] == {"ours": pytest.approx(0.648), "book": "0.6480"}
    cell = list(csv.DictReader(reproduce(monkeypatch, *options, "csv").stdout.splitlines()))[1]
    assert (cell["column"], float(cell["value"])) == ("L = 3", pytest.approx(0.648))
    assert cell["book"] == "0.6480"


def test_all_adds_the_trained_experiments_and_says_where_to_get_the_letters(monkeypatch, tmp_path):
    pytest.importorskip("sklearn")
    stand_in = iter([Listing("Trained", ["a"], [[1]])])
    monkeypatch.setattr(program, "trained", lambda: [lambda: stand_in])
    assert "Trained" not in reproduce(monkeypatch, (), "--out", tmp_path).stdout
    result = reproduce(monkeypatch, (), "--out", tmp_path, "--all")
    assert ("Trained" in result.stdout, "--letter FILE" in result.stderr) == (True, True)


def test_a_disagreement_fails_the_run_and_figures_go_to_figures(monkeypatch, tmp_path):
    def experiment():
        yield Listing("A table", ["rule", "status"], [["vote", "disagrees"]])
        pyplot.figure(figsize=(1, 1))

    monkeypatch.chdir(tmp_path)
    assert reproduce(monkeypatch, (experiment,)).exit_code == 1
    assert (tmp_path / "figures" / "experiment.png").exists()
