"""Which stopping rule is called safe, and which is advised."""

import numpy as np

import fusionerr as fe
from fusionerr.analysis.curves import stopping
from fusionerr.analysis.summary import Summary


def decision(rows):
    return Summary(fe.analyze([{"answers": list(row), "gold": "a"} for row in rows])._analysis)


def lead_of_two(rows):
    return next(row for row in decision(rows)["stopping"] if row["rule"] == "FirstToLead(2)")


def test_a_small_pilot_is_told_of_the_rule_that_cannot_change_an_answer():
    found = decision(["a" * 14 + "bc"] * 8 + ["b" * 14 + "ac"] * 2)
    assert found["advised"] == {"rule": "vote", "stopping": "UntilSettled()"}
    assert "always gives the same answer" in found["advice"]


def test_only_that_rule_is_advised_unless_the_vote_clearly_gains_and_a_quarter_is_saved():
    rules = [{"safe": False, "size": 3}, {"safe": True, "size": 7}, {"safe": True, "size": 8}]
    assert stopping.advised_rule(rules, 10, vote_gains=True) is rules[1]
    assert stopping.advised_rule(rules, 10, vote_gains=False) is rules[2]
    assert stopping.advised_rule(rules, 9, vote_gains=True) is rules[2]
    assert stopping.advised_rule(rules, 8.5, vote_gains=True) is None


def test_a_rule_that_never_erred_on_twenty_items_may_yet_lose_one_in_twenty():
    row = lead_of_two(["a" * 9] * 10 + ["a" * 8 + "b"] * 10)
    assert (row["error"], row["safe"]) == (0, False)
    assert row["at_most"] > 1 / 20


def test_a_rule_may_not_risk_half_of_what_the_vote_gains():
    # The vote's standard error is 5 points, and the rule's bound 1.6. One vote is 1.1 points worse.
    assert not lead_of_two(["a" * 9] * 40 + ["a" * 8 + "b"] * 10 + ["b" * 9] * 50)["safe"]
    assert lead_of_two(["a" * 8 + "b"] * 50 + ["b" * 9] * 50)["safe"]


def test_a_rule_that_is_seen_to_lose_over_a_point_is_not_safe_however_few_the_items():
    # Two votes of nine lead by two only if they come first, in 1 order of 36.
    row = lead_of_two(["a" * 7 + "bb"] * 40 + ["b" * 9] * 40)
    assert 0.01 < row["error"] - 0.5 < row["at_most"] < 0.05
    assert not row["safe"]


def test_no_rule_is_safe_once_a_more_cautious_one_has_failed(monkeypatch):
    monkeypatch.setattr(
        stopping, "_added_error", lambda rule: (0, 1.0 * (rule.rule == fe.FirstToLead(4)))
    )
    right = np.random.default_rng(0).random((50, 21)) < 0.8
    safe = {
        row["rule"]: row["safe"] for row in decision(np.where(right, "a", "b").tolist())["stopping"]
    }
    assert [safe[f"FirstToLead({lead})"] for lead in (2, 3, 4, 6)] == [False, False, False, True]
