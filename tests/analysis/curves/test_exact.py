from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.stats import hypergeom

import fusionerr as fe
from fusionerr.analysis.curves import stopping, subsets


def plurality_loss(votes, truth, ties):
    counts = Counter(vote for vote in votes if vote is not None)
    leaders = [label for label in counts if counts[label] == max(counts.values())]
    if truth not in leaders:
        return 1
    t = len(leaders)
    return {"split": 1 - Fraction(1, t), "error": int(t > 1), "correct": 0}[ties]


def majority_loss(votes, truth, ties):
    lead = 2 * votes.count(truth) - len(votes)
    return {"split": Fraction(1, 2), "error": 1, "correct": 0}[ties] if lead == 0 else lead < 0


COSTS = {
    "vote": plurality_loss,
    "majority": majority_loss,
    "oracle": lambda votes, truth, ties: truth not in votes,
}


def test_maj_at_k_and_pass_at_k_of_one_item():
    report = fe.analyze([list("aaabbc")], ["a"])
    votes = [1 - report.curve(L).error for L in range(1, 7)]
    oracles = [1 - report.curve(L, "oracle").error for L in range(1, 7)]
    assert votes == pytest.approx([1 / 2, 1 / 2, 3 / 5, 7 / 10, 3 / 4, 1], rel=1e-14)
    assert oracles == pytest.approx([1 / 2, 4 / 5, 19 / 20, 1, 1, 1], rel=1e-14)


@pytest.mark.parametrize("ties", ["split", "error", "correct"])
@pytest.mark.parametrize("rule", COSTS)
def test_the_curve_is_the_mean_over_every_subset_of_uneven_items_with_blanks(rule, ties):
    rng = np.random.default_rng(0)
    labels = ["a", "a", "b", "b", "c", "d", "e", None]
    rows = [[labels[i] for i in rng.integers(8, size=n)] for n in rng.integers(1, 10, 30)]
    report = fe.analyze(rows, ["a"] * 30, ties=ties)
    for L in range(1, 10):
        subsets = [list(combinations(row, min(L, len(row)))) for row in rows]
        means = [sum(COSTS[rule](s, "a", ties) for s in each) / len(each) for each in subsets]
        expected = pytest.approx(float(sum(means) / 30), rel=1e-13, abs=0)
        assert report.curve(L, rule) == (expected, expected, expected)


def test_a_vote_that_cannot_be_lost_has_an_error_of_exactly_zero():
    report = fe.analyze([["a"] * 75 + ["b"] * 3 + ["c"] * 2], ["a"])
    assert report.curve(9).error == 0
    assert report.curve(5, "oracle").error == pytest.approx(1 / comb(80, 5), rel=1e-12, abs=0)


@pytest.mark.parametrize(("work", "width"), [(2_000_000, 0.004), (3000, 0.1)])
def test_a_sampled_point_states_an_error_that_holds_the_exact_one(monkeypatch, work, width):
    monkeypatch.setattr(stopping, "SAMPLED_WORK", work)
    rows = np.random.default_rng(1).choice(5, (60, 20), p=[0.4, 0.3, 0.1, 0.1, 0.1])
    counted = fe.analyze(rows, [0] * 60).curve(8)
    monkeypatch.setattr(subsets, "EXACT_WORK", 0)
    sampled = fe.analyze(rows, [0] * 60).curve(8)
    assert counted.low == counted.high
    assert sampled.low < counted.error < sampled.high < sampled.low + width


def test_a_sample_in_which_no_vote_was_lost_does_not_claim_that_none_can_be(monkeypatch):
    monkeypatch.setattr(subsets, "EXACT_WORK", -1)
    monkeypatch.setattr(stopping, "SAMPLED_WORK", 10_000)
    sampled = fe.analyze([["a"] * 200 + ["b"] * 5 + ["c"]], ["a"]).curve(9)
    assert sampled.error == 0
    assert sampled.high > hypergeom.pmf(5, 206, 5, 9)


def test_thousands_of_votes_on_an_item_follow_the_hypergeometric():
    report = fe.analyze([[0] * 1600 + [1] * 1400], [0])
    expected = pytest.approx(hypergeom.cdf(100, 3000, 1600, 201), rel=1e-9)
    assert report.curve(201) == (expected, expected, expected)


def test_one_item_with_thousands_of_stray_answers_widens_no_table():
    report = fe.analyze([range(5000), *[[0, 0, 1]] * 3], [0] * 4)
    assert len(report._analysis.tally.patterns.groups) < 5010
    assert report.errors["vote"] == pytest.approx(4999 / 5000 / 4, rel=1e-14)


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ((4,), ValueError, "at most the 3 votes in hand, got 4; forecast"),
        ((0,), ValueError, "L must be a whole number"),
        ((1.5,), ValueError, "L must be a whole number"),
        ((True,), TypeError, "L must be"),
        ((2, "median"), ValueError, "rule must be .* got 'median'"),
    ],
)
def test_the_curve_refuses(arguments, kind, words):
    with pytest.raises(kind, match=words):
        fe.analyze([[0, 1, 1]], [1]).curve(*arguments)
