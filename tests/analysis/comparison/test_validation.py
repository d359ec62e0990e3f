import numpy as np
import pytest
from scipy.stats import binomtest

import fusionerr as fe
from benchmarks.advice import is_clearly_better, members
from fusionerr.analysis.comparison import validation
from fusionerr.analysis.comparison.validation import Losses, clearly_better
from fusionerr.analysis.summary import Summary


def wins(won, lost, N=200):
    """Losses that differ on so many items from those of a vote that loses the first half."""
    item = np.arange(N)
    return 1.0 * ((won <= item) & (item < N // 2 + lost))


VOTE = wins(0, 0)


def test_the_luckiest_of_twenty_equal_rules_is_called_better_in_under_5_of_100_studies():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        vote, *others = 1.0 * (rng.random((21, 300)) < 0.3)
        alarms += bool(clearly_better({str(j): Losses(x) for j, x in enumerate(others)}, vote))
    assert 2 <= alarms <= 13


def test_three_items_are_never_enough_to_be_clear_and_ten_may_be():
    assert not clearly_better({"perfect": Losses(np.zeros(3))}, np.ones(3))
    assert clearly_better({"perfect": Losses(np.zeros(10))}, np.ones(10)) == {"perfect"}


def test_a_cross_validated_rule_must_win_by_more():
    # 20 items won and 9 lost are 2.0 standard errors, and the one-sided bar is 1.75.
    assert clearly_better({"fixed": Losses(wins(20, 9))}, VOTE)
    assert not clearly_better({"trained": Losses(wins(20, 9), 1.5)}, VOTE)


def test_rules_that_clearly_lose_do_not_raise_the_bar():
    rng = np.random.default_rng(0)
    hopeless = {str(j): Losses(np.maximum(VOTE, rng.random(200) < 0.2)) for j in range(30)}
    assert clearly_better(hopeless | {"fair": Losses(wins(20, 9))}, VOTE) == {"fair"}


def test_a_trained_rules_intervals_are_those_of_half_the_items():
    report = fe.analyze(*members(np.random.default_rng(0), 600, [0.9, 0.6, 0.6]))
    comparison = report._analysis.comparison
    row = next(row for row in Summary(report._analysis)["rules"] if row["rule"] == "naive_bayes")
    expected = binomtest(round(300 * row["error"]), 300).proportion_ci()
    assert row["high"] - row["low"] == pytest.approx(expected.high - expected.low, rel=0.02)
    differences = comparison.trained(True)["naive_bayes"].each - comparison.vote
    margin = row["difference_high"] - row["difference"]
    assert margin == pytest.approx(1.96 * differences.std() / 300**0.5, rel=0.03)


def test_the_intervals_of_a_choice_span_those_of_the_members_that_are_finally_chosen():
    final = Losses(wins(60, 0))
    found = Losses(VOTE, 1.5, final)
    assert found.interval.low < 0.2 < found.interval.error == 0.5 < found.interval.high
    assert found.against(VOTE)["difference_low"] < -0.3 < 0 < found.against(VOTE)["difference_high"]


def test_a_rule_that_never_differs_from_the_vote_hides_no_other():
    rivals = {"same": Losses(VOTE), "perfect": Losses(0 * VOTE)}
    assert clearly_better(rivals, VOTE) == {"perfect"}


def test_no_rule_is_clearly_better_while_its_interval_reaches_zero(monkeypatch):
    monkeypatch.setattr(validation, "clearly_better", lambda rivals, _: set(rivals))
    report = fe.analyze(*members(np.random.default_rng(0), 100, [0.7] * 5))
    assert not is_clearly_better(report)
