import numpy as np
import pytest
from scipy.stats import binom, t

import fusionerr as fe
from fusionerr.analysis.answers import Answers
from fusionerr.analysis.curves.forecast import member_margin
from fusionerr.analysis.reading.source import read
from fusionerr.analysis.summary import Summary
from fusionerr.analysis.tally import Tally


def verdict(*arguments):
    return fe.analyze(*arguments).to_dict(L=[1], combiners=False)["verdict"]


def quick(*arguments):
    return Summary(fe.analyze(*arguments)._analysis)["verdict"]


def voters(accuracies, N, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=N)
    return truth[:, None] ^ (rng.random((N, len(accuracies))) > accuracies), truth


def test_the_luckiest_of_many_guessers_is_no_better_on_other_items():
    votes, truth = voters([0.5] * 300, 200)
    assert (votes != truth[:, None]).mean(axis=0).min() < 0.42
    assert verdict(votes, truth)["best_member"]["error"] > 0.45


def test_the_vote_of_weak_members_loses_to_one_expert():
    votes, truth = voters([0.97, 0.6, 0.6, 0.6, 0.6], 500)
    found = verdict(votes, truth)
    assert found["best_member"]["error"] == pytest.approx(np.mean(votes[:, 0] != truth))
    assert "better than the average member" in found["text"]
    assert "worse than the best one" in found["text"]


def test_among_sparse_members_the_best_is_the_best_who_voted_on_the_item():
    rows = [
        {"item": item, "worker": worker, "label": label, "truth": "yes"}
        for item in range(40)
        for worker, label in [(f"good{item % 2}", "yes"), ("bad", "no"), (f"poor{item % 3}", "no")]
    ]
    found = verdict(rows)
    assert (found["vote"]["error"], found["best_member"]["error"]) == (1, 0)


def test_copies_of_one_member_are_not_called_better_than_it():
    votes, truth = voters([0.8], 100)
    found = verdict(np.tile(votes, 3), truth)["average_member"]
    assert found["vote_is"] == "unclear"
    assert found["low"] < 0 < found["high"]


def test_the_intervals_hold_the_true_gain_in_about_95_of_100_studies():
    gain, held = 0.3 - 0.16308, 0
    for seed in range(150):
        found = quick(*voters([0.7] * 5, 80, seed))["average_member"]
        held += found["low"] <= gain <= found["high"]
    assert 136 <= held <= 149


def test_the_interval_against_the_best_allows_for_choosing_among_equal_members():
    gain, held = 0.3 - binom.cdf(4, 9, 0.7), 0
    for seed in range(100):
        found = quick(*voters([0.7] * 9, 60, seed))["best_member"]
        held += found["low"] <= gain <= found["high"]
    assert held >= 93


def test_one_lucky_vote_does_not_make_a_member_the_best():
    rows = [
        {"item": item, "worker": worker, "label": int(right), "truth": 1}
        for item in range(40)
        for worker, right in [
            ("expert", item >= 4),
            (f"novice{item // 2}", item % 2),
            # These make the items differ, so that they are dealt into different folds.
            *((f"bad{j}", 0) for j in range(item % 7)),
        ]
    ]
    assert verdict(rows)["best_member"]["error"] == pytest.approx(4 / 40)


def test_the_interval_of_a_vote_that_was_never_wrong_is_clopper_and_pearsons():
    found = verdict([[0, 0, 1]] * 10, [0] * 10)["vote"]
    assert found == {"error": 0, "low": 0, "high": pytest.approx(1 - 0.025**0.1)}


def test_cross_validation_finds_no_skill_in_coins_whose_tosses_repeat():
    # 300 items have only 64 patterns. Dealt in turn, their copies gave BKS an error of 0.4.
    reports = [fe.analyze(*voters([0.5] * 5, 300, seed)) for seed in range(20)]
    bks = np.mean([report.combiners["bks"] for report in reports])
    best = np.mean([report._analysis.comparison.best_member.error for report in reports])
    assert bks == pytest.approx(0.5, abs=0.03)
    assert best == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("ties", ["split", "error", "correct"])
def test_the_jackknife_equals_leaving_each_member_out_in_turn(ties):
    rng = np.random.default_rng(1)
    votes = rng.choice([0, 0, 1, 2, 3, np.nan], (12, 5))
    votes[0] = [0, np.nan, np.nan, np.nan, np.nan]
    with_anchor = [[np.vstack([np.delete(row, j), [0] * 4]) for j in range(5)] for row in votes]
    costs = np.array(
        [[2 * fe.analyze(v, [0, 0], ties=ties).errors["vote"] for v in row] for row in with_anchor]
    )
    answers = Answers(read(votes, [0] * 12))
    assert answers.loss_without_a_vote(ties)[answers.of_vote] == pytest.approx(costs.ravel())


def test_the_members_margin_is_from_the_jackknifes_variance_less_one_items_share():
    variance = 2 * np.var([0.5, 0.5, 0]) * (1 - 1 / 50)
    found = member_margin(Tally(read([[0, 0, 1]] * 50, [0] * 50), "split"))
    assert found == pytest.approx(t.ppf(0.975, 2) * variance**0.5)
