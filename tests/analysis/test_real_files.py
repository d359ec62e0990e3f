"""Set FUSIONERR_DATA to a folder of real ensembles with an `expected.csv` to run this."""

import csv
import os
from pathlib import Path

import pytest

import fusionerr as fe

FOLDER = os.environ.get("FUSIONERR_DATA")

pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def report_on(path):
    truth = (
        path.with_name(path.name.replace("_labels", "_truth")) if "_labels" in path.name else None
    )
    return fe.analyze(path, truth, normalize=False)


def quantities(path):
    record = report_on(path).to_dict(L=[1], combiners=False)
    same = ("items_without_truth", "members", "L", "L_min", "L_max", "classes", "blank_votes")
    return {
        **{key: record[key] for key in same},
        **{f"accuracy_{key}": value for key, value in record["accuracy"].items()},
        "N": record["items"],
        "vote_error_ties_split": record["errors"]["vote"],
        "vote_error_ties_error": record["tie_ranges"]["vote"]["high"],
        "vote_error_ties_correct": record["tie_ranges"]["vote"]["low"],
        "majority_error": record["errors"]["majority"],
        "oracle_error": record["errors"]["oracle"],
        "correlation_mean_pairwise": record["diversity"]["correlation"],
        "correlation_pooled": record["diversity"]["correlation_pooled"],
        "independent_majority_error": record["independent"]["majority"],
        "independent_majority_error_unequal": (record["independent_unequal"] or {}).get("majority"),
        "independent_oracle_error": record["independent"]["oracle"],
    }


def test_real_files_give_their_expected_values():
    with Path(FOLDER, "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "blank_as_label" not in row["quantity"]]
    found = {name: quantities(Path(FOLDER, name)) for name in {row["file"] for row in rows}}
    assert rows
    for row in rows:
        expected = pytest.approx(float(row["value"]), rel=1e-9, abs=0)
        assert found[row["file"]][row["quantity"]] == expected, row


def test_the_model_is_within_one_and_a_half_standard_errors_of_each_real_curve():
    with Path(FOLDER, "expected.csv").open() as file:
        names = {row["file"] for row in csv.DictReader(file)}
    for name in names:
        report = report_on(Path(FOLDER, name))
        sizes, error = range(1, report.model.L + 1), report.errors["vote"]
        observed = [report.curve(L).error for L in sizes]
        gaps = fe.error("vote", report.model.replace(L=sizes)) - observed
        assert abs(gaps).max() < 1.5 * (error * (1 - error) / report.items) ** 0.5, name


def test_five_of_the_networks_beat_all_thirty():
    report = report_on(Path(FOLDER, "cifar10_networks.csv"))
    assert report.select(5).error == pytest.approx(0.0242, abs=0.001)
    assert report.advice.startswith("Keep only")


def test_the_five_workers_who_guess_are_named_as_the_readme_says():
    report = report_on(Path(FOLDER, "rte_labels.csv"))
    harmful = report.to_dict()["harmful"]
    assert (len(harmful), sum(row["votes"] for row in harmful) / 8000) == (
        5,
        pytest.approx(0.37, abs=0.005),
    )
    readme = Path(__file__).parents[2].joinpath("README.md").read_text(encoding="utf-8")
    assert report.advice.partition(" To get the answers")[0] in readme.replace("\n> ", " ")


def test_naive_bayes_takes_the_bluebirds_to_a_target_that_no_vote_reaches():
    target = report_on(Path(FOLDER, "bluebirds_labels.csv")).to_dict(target=0.15)["target"]
    assert (target["members"], target["best"]["rule"]) == (None, "naive_bayes")
