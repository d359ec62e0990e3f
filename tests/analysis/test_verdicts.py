"""A grader's verdicts in place of a truth, against plain loops over subsets and orders."""

import json
from collections import Counter
from itertools import combinations, permutations
from statistics import mean

import numpy as np
import pytest

import fusionerr as fe

RNG = np.random.default_rng(0)
VOTES = RNG.choice(np.array(["a", "a", "b", "c", None]), (12, 5))
# Most answers are passed or failed throughout, and a few votes are judged otherwise.
CORRECT = np.isin(VOTES, ["a", "c"]) ^ (RNG.random((12, 5)) < 0.15) & (VOTES != None)  # noqa: E711
SCORES = RNG.random((12, 5))
SETTLE = {"split": mean, "error": min, "correct": max}


def loss(item, taken, ties="split", weights=np.ones((12, 5))):  # noqa: B008
    totals = Counter()
    for j in taken:
        if VOTES[item, j]:
            totals[VOTES[item, j]] += weights[item, j]
    leaders = [answer for answer in totals if totals[answer] == max(totals.values())]
    worths = [CORRECT[item][VOTES[item] == answer].mean() for answer in leaders]
    return 1 - SETTLE[ties](worths or [0])


def over_subsets(L, **options):
    return mean(loss(i, s, **options) for i in range(12) for s in combinations(range(5), L))


def test_right_answers_that_differ_do_not_pool_their_votes():
    report = fe.analyze([["1/2", "50%", "half", "3", "3"]], correct=[[1, 1, 1, 0, 0]])
    assert report.errors == {"single": 0.4, "vote": 1, "majority": 0, "oracle": 0}


def test_a_winner_counts_by_the_mean_of_its_verdicts():
    report = fe.analyze([["a", "a", "a", "a", "b"]], correct=[[1, 1, 1, 0, 0]])
    assert report.errors["vote"] == 0.25


@pytest.mark.parametrize("ties", SETTLE)
def test_the_curve_is_the_mean_over_all_subsets(ties):
    report = fe.analyze(VOTES, correct=CORRECT, ties=ties)
    assert report.errors["vote"] == pytest.approx(over_subsets(5, ties=ties), rel=1e-12)
    for L in (1, 2, 4):
        expected = over_subsets(L, ties=ties)
        assert report.curve(L).error == pytest.approx(
            expected, abs=1e-12 if ties == "split" else 2e-3
        )


def test_the_score_vote_counts_its_winner_in_the_same_way():
    report = fe.analyze(VOTES, correct=CORRECT, scores=SCORES)
    assert report.errors["score_vote"] == pytest.approx(over_subsets(5, weights=SCORES))
    assert report.curve(3, "score_vote").error == pytest.approx(over_subsets(3, weights=SCORES))


def test_a_replay_is_the_mean_over_all_orders():
    rule = fe.FirstTo(2)

    def taken(item, order):
        return order[: next(n for n in range(6) if not rule.needs(VOTES[item, order[:n]], L=5))]

    orders = [*map(list, permutations(range(5)))]
    expected = mean(loss(i, taken(i, order)) for i in range(12) for order in orders)
    assert fe.analyze(VOTES, correct=CORRECT).replay(rule).error == pytest.approx(
        expected, abs=2e-3
    )


def test_verdicts_that_follow_a_truth_give_that_truths_errors():
    by_truth, by_verdicts = fe.analyze(VOTES, ["a"] * 12), fe.analyze(VOTES, correct=VOTES == "a")
    assert by_verdicts.errors == by_truth.errors
    assert by_verdicts.curve(3) == by_truth.curve(3)
    assert by_verdicts.replay(fe.FirstToLead(2)) == by_truth.replay(fe.FirstToLead(2))


@pytest.mark.filterwarnings("ignore:.*no vote")
@pytest.mark.parametrize("correct", [CORRECT, CORRECT & False, VOTES != None])  # noqa: E711
def test_the_whole_report_is_made(correct):
    report = fe.analyze(VOTES, correct=correct)
    record = report.to_dict(target=0.2)
    json.dumps(record, allow_nan=False)
    assert record["errors"]["single"] == pytest.approx(1 - correct.mean())
    assert report.select(5).error == pytest.approx(report.errors["vote"], rel=1e-12)
    assert report.advice in " ".join(f"{report:details}".split())
