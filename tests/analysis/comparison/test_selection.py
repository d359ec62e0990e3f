import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import fusionerr as fe
from benchmarks.advice import members
from fusionerr.analysis.answers import Answers
from fusionerr.analysis.reading.source import read


def crowd(N=600, seed=0):
    """Two busy workers who guess, and four of sixty good ones on each item."""
    rng = np.random.default_rng(seed)
    votes, truth = members(rng, N, [0.5, 0.5] + [0.8] * 4)
    good = rng.random((N, 60)).argsort(axis=1)[:, :4].astype(str)
    workers = np.column_stack([["spam"] * N, ["eggs"] * N, good])
    columns = {"item": np.repeat(range(N), 6), "truth": truth.repeat(6), "worker": workers.ravel()}
    return pd.DataFrame(columns | {"label": votes.ravel()})


def test_the_good_members_are_found_among_those_who_guess():
    report = fe.analyze(*members(np.random.default_rng(0), 3000, [0.5, 0.85] * 3 + [0.5] * 3))
    chosen = report.select()
    assert sorted(chosen.members) == ["1", "3", "5"]
    assert chosen.low < binom.cdf(1, 3, 0.85) < chosen.high
    assert report.select(3) == chosen
    assert report.select(1).error == pytest.approx(0.15, abs=0.02)
    assert report.select(9).error == pytest.approx(report.errors["vote"], rel=1e-12)


def test_members_that_err_apart_are_preferred_to_copies_of_the_best():
    right = np.random.default_rng(0).random((2000, 3)) < [0.84, 0.8, 0.8]
    assert (
        len({*fe.analyze(right[:, [0, 0, 0, 1, 2]], [True] * 2000).select(3).members} & {"3", "4"})
        == 2
    )


def test_members_chosen_among_many_who_guess_score_no_better_than_chance():
    reports = [fe.analyze(*members(np.random.default_rng(s), 100, [0.5] * 60)) for s in range(10)]
    # On the items that chose them, five of these would have about 0.3.
    assert np.mean([report.select(5).error for report in reports]) == pytest.approx(0.5, abs=0.05)


def test_a_report_that_has_chosen_members_is_pickled_and_goes_on():
    fresh, used = (fe.analyze(*members(np.random.default_rng(0), 200, [0.7] * 9)) for _ in "ab")
    used.select(1)
    assert pickle.loads(pickle.dumps(used)).select(6) == fresh.select(6)


def test_equal_members_are_all_kept():
    report = fe.analyze(*members(np.random.default_rng(0), 2000, [0.7] * 7))
    assert report.select()[:2] == ([*"0123456"], pytest.approx(report.errors["vote"]))


def test_busy_workers_who_guess_are_named_with_intervals_and_left_out():
    report = fe.analyze(crowd(2000))
    harmful = report.to_dict()["harmful"]
    assert sorted(row["member"] for row in harmful) == ["eggs", "spam"]
    assert all(row["low"] < 0.5 < row["high"] and row["difference_high"] < 0.01 for row in harmful)
    assert len(report.select().members) == 60
    assert report.select().error == pytest.approx(binom.cdf(1, 3, 0.8), abs=0.02)
    assert not {"eggs", "spam"} & {*report.select(50).members}
    assert "eggs" in report.advice


def test_nobody_is_named_on_the_strength_of_two_votes():
    rows = [(i, worker, 1) for i in range(50) for worker in "ab"]
    rows += [(i, "unlucky", 0) for i in (0, 1)]
    report = fe.analyze(pd.DataFrame(rows, columns=["item", "worker", "label"]).assign(truth=1))
    assert report.to_dict()["harmful"] == []
    assert "unlucky" not in f"{report:details}"


def test_one_more_vote_is_worth_what_a_fresh_count_says():
    rng = np.random.default_rng(0)
    votes = rng.choice([0, 1, 2, 3, np.nan], (200, 5))
    answers = Answers(read(votes, [0] * 200))
    table = answers.of_vote.reshape(200, 5)
    for taken in range(5):
        count = np.bincount(table[:, :taken].ravel(), minlength=len(answers.count))
        expected = []
        for row in votes[:, : taken + 1]:
            cast = Counter(row[~np.isnan(row)])
            leaders = [label for label in cast if cast[label] == max(cast.values())]
            expected.append((0 in leaders) / max(len(leaders), 1))
        assert answers.worth_after_a_vote(count)[table[:, taken]] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("votes", "size", "words"),
    [
        ([[0, 1, 1]] * 9, 4, "at most the 3 members"),
        ([[0, 1, 1]] * 9, 0, "size"),
        ([[0, 1, 1]] * 3, None, "takes 5 items"),
        ([[0, 1, 1], [1]] * 9, None, "repeated samples"),
    ],
)
def test_a_choice_that_cannot_be_made_is_refused(votes, size, words):
    with pytest.raises(ValueError, match=words):
        fe.analyze(votes, [1] * len(votes)).select(size)
