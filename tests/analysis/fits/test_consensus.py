"""A report without a truth, or with few."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import fusionerr as fe
from benchmarks.advice import members
from tests.cli.test_analyze import run

ACCURACIES = [0.95, 0.55, 0.85, 0.65, 0.75]
VOTES, TRUTH = members(np.random.default_rng(0), 1000, ACCURACIES)


def test_agreement_is_counted_over_pairs_and_items():
    rows = [["a", "a", "a"], ["a", "a", "b"], ["a", "b", None], ["b", "b", None]]
    pairs = [x == y is not None for row in rows for x, y in combinations(row, 2)]
    found = fe.analyze(rows, False).to_dict()["agreement"]
    expected = {"pairs": np.mean(pairs), "winner_share": 8 / 12, "unanimous": 0.25, "tied": 0.25}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "answers", [VOTES, VOTES + 2 * np.arange(1000)[:, None]], ids=["classes", "open"]
)
def test_members_are_ranked_by_their_true_accuracy(answers):
    ranking = fe.analyze(answers, False).to_dict()["ranking"]
    assert [int(row["member"]) for row in ranking] == [0, 2, 4, 3, 1]


def test_a_replay_gives_what_it_would_with_a_truth_but_the_error():
    blind, seeing = (fe.analyze(VOTES, t).replay(fe.FirstToLead(2)) for t in (False, TRUTH))
    assert blind.error is None
    assert blind.size == pytest.approx(seeing.size, rel=0.01)
    assert blind.disagreement == pytest.approx(seeing.disagreement, abs=0.003)
    assert fe.plot.tradeoff(fe.analyze(VOTES[:50], False)).lines[0].get_ydata()[-1] == 0


def test_no_error_is_given_anywhere_and_the_keys_stay(tmp_path):
    path = tmp_path / "votes.csv"
    pd.DataFrame(VOTES, columns=[*"vwxzu"]).to_csv(path, index=False)
    result = run(path, "--no-truth", "--details", "--html", tmp_path / "page.html")
    assert "Agreement" in result.stdout
    page = re.sub(
        r"<style>.*</style>|<img.*?>",
        "",
        (tmp_path / "page.html").read_text("utf-8"),
        flags=re.DOTALL,
    )
    assert not re.search(
        r"\b(error|accuracy|wrong)", result.stdout.replace(str(tmp_path), "") + page
    )
    record = json.loads(run(path, "--no-truth", "--format", "json").stdout)
    assert record.keys() == fe.analyze(VOTES[:40], TRUTH[:40]).to_dict(combiners=False).keys()
    assert record["errors"] is record["curve"] is record["stopping"][0]["error"] is None


@pytest.mark.parametrize(
    "ask",
    [
        lambda report: report.curve(1),
        lambda report: report.forecast(9),
        lambda report: report.model,
        lambda report: report.verdict,
        lambda report: report.select(),
        lambda report: report.required_size(error=0.1),
        lambda report: report.to_dict(target=0.1),
    ],
)
def test_what_needs_a_truth_says_so(ask):
    report = fe.analyze(VOTES[:20], False)
    assert report.errors == report.combiners == report.diversity == {}
    with pytest.raises(ValueError, match="truth"):
        ask(report)


def test_dawid_skene_learns_from_the_items_that_have_no_truth():
    # Nine truths are too few for any other combiner. Two members who lie outvote the expert.
    votes, truth = members(
        np.random.default_rng(0), 2000, [0.99, 0.99, 0.99, 0.3, 0.3, 0.3, 0.5, 0.5]
    )
    lost = np.flatnonzero((votes == truth[:, None]).sum(axis=1) < 4)[:9]
    known = np.where(np.isin(range(2000), lost), truth, np.nan)
    report = fe.analyze(votes, known)
    assert (report.items, report.errors["vote"]) == (9, 1)
    assert report.combiners == {"dawid_skene": 0}
