import json
import re

import numpy as np
import pytest
from scipy.stats import binom

import fusionerr as fe
from benchmarks.advice import GUESSING, is_clearly_better, members
from fusionerr.analysis.curves.sizes import by_other_rules
from fusionerr.analysis.summary import Summary
from fusionerr.analysis.text.advice import _action, to_reach
from fusionerr.combiners.stages import TRAINED


def analyzed(ps, N, seed=0, c=2, **options):
    return fe.analyze(*members(np.random.default_rng(seed), N, ps, c), **options)


def samples(votes, truth, **options):
    rows = zip(votes.tolist(), truth.tolist(), strict=True)
    return fe.analyze([{"answers": row, "gold": gold} for row, gold in rows], **options)


def test_many_items_from_equal_members_are_told_that_the_plain_vote_will_do():
    assert analyzed([0.7] * 5, 4000).advice.startswith("The plain vote will do")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("votes", [[None] * 3, ["b"] * 3])
def test_a_vote_that_is_never_right_is_not_said_to_do(votes):
    rows = [{"answers": votes, "gold": "a"}] * 20
    assert "worse than guessing" in fe.analyze(rows).advice


def test_among_members_that_guess_a_rule_is_seldom_called_clearly_better():
    study = GUESSING["5 members guess, 300 items"]
    assert sum(is_clearly_better(study(np.random.default_rng(s))) for s in range(12)) <= 1


def decision(votes, truth):
    return Summary(fe.analyze(votes, truth)._analysis)


def test_the_lowest_error_is_advised_and_the_test_chooses_only_the_words():
    for N, word in [(60, "probably"), (600, "clearly")]:
        found = decision(*members(np.random.default_rng(1), N, [0.9, 0.6, 0.6, 0.6, 0.6]))
        errors = {row["rule"]: row["error"] for row in found["rules"] if row["rule"] != "oracle"}
        assert errors[found["advised"]["rule"]] == min(errors.values()) < errors["vote"]
        assert f"it is {word} better" in found["advice"]


def test_a_tie_goes_to_the_vote():
    truth = np.arange(60) % 2
    assert decision(np.c_[truth, truth, truth], truth)["advised"]["rule"] == "vote"


def test_one_vote_is_compared_with_the_plurality_item_by_item():
    # Every item is unanimous, so both are wrong on 10 of 40. Of all 280 votes, 10 are wrong.
    report = fe.analyze([["a"] * 9] * 30 + [["b"]] * 10, ["a"] * 40)
    found = Summary(report._analysis)
    single = next(row for row in found["rules"] if row["rule"] == "single")
    assert (found["advised"]["rule"], single["error"], single["difference"]) == ("vote", 0.25, 0)
    assert found["verdict"]["average_member"]["error"] == report.curve(1, "single").error == 0.25
    assert report.errors["single"] == 10 / 280


def rare_class(accuracy, L):
    truth = 1 * (np.arange(1000) < 120)
    votes = truth[:, None] ^ (np.random.default_rng(0).random((1000, L)) > accuracy)
    return np.array(["benign", "tumour"])[votes], np.array(["benign", "tumour"])[truth]


def test_a_rule_that_drops_a_class_is_advised_only_with_that_said():
    # Three votes of 62% never outweigh odds of 88 to 12.
    votes, truth = rare_class(0.62, 3)
    found, recall = decision(votes, truth), np.mean((votes[:120] == "tumour").sum(axis=1) > 1)
    assert f"finds 0% of the class 'tumour' (the vote: {recall:.1%})" in found["advice"]
    assert "Always answering 'benign' is no worse" in found["advice"]
    assert found["baseline"] == {"class": "benign", "error": 0.12}
    assert found["recall"][1] == {"class": "tumour", "items": 120, "vote": recall, "advised": 0}


@pytest.mark.parametrize(("accuracy", "named"), [(0.8, True), (0.99, False)])
def test_a_class_is_named_where_its_recall_falls_far(accuracy, named):
    assert ("tumour" in decision(*rare_class(accuracy, 3))["advice"]) == named


def test_a_class_that_the_vote_itself_never_finds_is_named():
    rows = [{"answers": ["no"] * 3, "gold": gold} for gold in ["no"] * 45 + ["yes"] * 5]
    assert "finds 0% of the class 'yes'." in fe.analyze(rows).advice


def test_open_answers_have_no_recall_and_no_baseline():
    found = decision([[n, n, 0] for n in range(1, 41)], range(1, 41))
    assert found["recall"] is found["baseline"] is None


def test_votes_that_merely_guess_badly_are_not_called_misread():
    # 62 of 100 is outside the interval of a coin, but not by twice its reach.
    rows = [{"answers": [said] * 3, "gold": "a"} for said in "b" * 62 + "a" * 38]
    assert "guessing" not in fe.analyze(rows).advice


@pytest.mark.parametrize(("L", "forecast"), [(3, False), (5, True)])
def test_the_advice_forecasts_only_from_five_votes(L, forecast):
    report = samples(*members(np.random.default_rng(0), 300, [0.7] * L))
    assert ("forecast" in report.advice) == forecast


def test_without_a_truth_a_dissenter_is_not_taken_to_be_wrong():
    rng = np.random.default_rng(0)
    truth, shared = rng.integers(0, 2, 300), rng.random(300) < 0.3
    judges = {name: 1 * (truth ^ shared ^ (rng.random(300) < 0.05)) for name in "abc"}
    report = fe.analyze(judges | {"best": truth}, False)
    assert re.search("far from member best: .* share the same mistakes", report.advice)


def test_of_many_equal_members_none_is_called_a_dissenter_or_weak():
    votes, truth = members(np.random.default_rng(0), 100, [0.7] * 100)
    assert "far from" not in fe.analyze(votes, False).advice
    comparison = fe.analyze(votes, truth)._analysis.comparison
    assert not len(comparison.selector.weak(comparison.everything))


def test_a_target_prefers_a_clear_rule_to_a_cheaper_one_that_may_be_luck():
    report = analyzed([0.8, 0.8, 0.2, 0.2, 0.2], 600)
    summary, analysis = report.to_dict(target=0.3), report._analysis
    assert summary["target"]["best"]["members"] == 1
    for row in summary["rules"]:
        row["better"] = row["rule"] == "naive_bayes"
    found = by_other_rules(analysis.curves, analysis.comparison, summary, 0.3)
    assert found["best"]["rule"] == "naive_bayes"


def test_members_that_lie_are_turned_round_by_a_trained_rule():
    record = analyzed([0.8, 0.8, 0.2, 0.2, 0.2], 600).to_dict(target=0.1)
    assert record["advised"]["rule"] in ("weighted_vote", "naive_bayes", "dawid_skene", "bks")
    assert "Combiner) in place of the vote" in record["advice"]
    assert record["rules"][1]["error"] == pytest.approx(binom.cdf(2, 5, 0.8), abs=0.02)
    assert record["target"]["members"] is None
    assert record["target"]["rules"]["naive_bayes"] == 5


def test_a_target_that_another_rule_meets_is_not_called_out_of_reach(tmp_path):
    from tests.cli.test_analyze import run

    votes, truth = members(np.random.default_rng(0), 600, [0.8, 0.8, 0.2, 0.2, 0.2])
    np.savetxt(
        tmp_path / "v.csv", np.c_[votes, truth], "%d", ",", header="a,b,c,d,e,truth", comments=""
    )
    screen = run(tmp_path / "v.csv", "--target", "10%").stdout
    assert "An error of 10% is reached by" in screen
    assert "No number" not in screen


def test_a_size_comes_with_a_range_that_narrows_as_items_are_added():
    # Nine members of 0.7 have 9.9%, and eleven 7.8%.
    few, many = (
        analyzed([0.7] * 21, N).to_dict(target=0.088, combiners=False) for N in (200, 20_000)
    )
    assert many["target"]["members_low"] == many["target"]["members_high"] == 11
    assert few["target"]["members_low"] < 11 < few["target"]["members_high"]


def test_a_scorer_that_knows_is_advised_with_the_samples_that_a_target_takes():
    rng = np.random.default_rng(0)
    votes, truth = members(rng, 300, [0.4] * 8, 3)
    record = samples(votes, truth, scores=(votes == truth[:, None]) + 0.0).to_dict(target=0.15)
    assert record["advised"] == {"rule": "best_score", "stopping": None}
    # Best-of-n is then the oracle: 0.6 ** 4 is 0.13.
    assert record["target"]["rules"]["best_score"] == record["target"]["best"]["members"] == 4


def test_easy_items_are_told_to_stop_early_by_a_rule_that_is_as_good_as_is_said():
    model, held = fe.Voters(1 / 1.2, 41, rho=1 / 2.2), 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        right = rng.random((1000, 41)) < rng.beta(1, 0.2, (1000, 1))
        record = Summary(samples(1 * right, np.ones(1000, int))._analysis)
        row = next(row for row in record["stopping"] if row["safe"])
        assert f"Stop early with {row['rule']}, once" in record["advice"]
        rule = eval(f"fe.{row['rule']}")
        assert row["size"] == pytest.approx(fe.expected_size(rule, model), rel=0.1)
        held += fe.error(rule, model) - fe.error("vote", model) <= row["at_most"] < 0.015
    assert held >= 4


def test_independent_votes_near_a_toss_up_are_not_told_to_stop_at_a_lead_of_two():
    record = samples(*members(np.random.default_rng(0), 1000, [0.6] * 41)).to_dict()
    assert {row["rule"]: row["safe"] for row in record["stopping"]}["FirstToLead(2)"] is False


@pytest.mark.parametrize(
    "ps", [[0.7] * 9, [0.9, 0.5, 0.5], [0.5] * 3, [0.7], [0.8] * 3 + [0.5] * 6, [0.2] * 5]
)
def test_the_advice_is_at_most_three_sentences_and_opens_the_report(ps):
    report = analyzed(ps, 300)
    assert 1 <= len(re.findall(r"\.(?: |$)", report.advice)) <= 3
    assert " ".join(str(report).split()).startswith(report.advice)


def test_all_rules_stand_in_one_table_best_first_within_their_intervals():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=90)
    profiles = 0.7 * rng.dirichlet([1] * 3, (90, 4)) + 0.3 * np.eye(3)[truth][:, None]
    record = fe.analyze(profiles, truth).to_dict()
    rows = {row["rule"]: row for row in record["rules"]}
    for rule, error in (record["errors"] | record["combiners"]).items():
        assert rows[rule]["low"] <= rows[rule]["error"] == error <= rows[rule]["high"]
        assert rows[rule]["difference"] == pytest.approx(error - record["errors"]["vote"])
    errors = [round(row["error"], 9) for row in record["rules"]]
    assert errors == sorted(errors)
    json.dumps(record, allow_nan=False)


def test_the_interval_of_a_single_vote_counts_the_votes_that_are_independent():
    rows = analyzed([0.7] * 25, 400).to_dict(combiners=False)["rules"]
    row = next(row for row in rows if row["rule"] == "single")
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * (0.21 / 10_000) ** 0.5, rel=0.25)


def test_repeated_samples_get_no_figures_that_need_names():
    text = f"{samples(*members(np.random.default_rng(0), 100, [0.7] * 5)):details}"
    assert not any(word in text for word in ("unequal", "Matan", " Q ", "accuracies", "worth"))


KEYS = {
    "advised": "rule stopping",
    "rules": "rule error low high difference difference_low difference_high better",
    "baseline": "class error",
    "recall": "class items vote advised",
    "selection": "members error low high few_members weak",
    "harmful": "member votes accuracy low high difference difference_low difference_high",
    "stopping": "rule error size cost disagreement sampling_error at_most safe",
    "target": "error members members_low members_high method vote rules best",
    "best": "rule members members_low members_high error low high",
    "agreement": "pairs winner_share unanimous tied",
    "ranking": "member agreement votes",
}


def test_the_keys_of_the_decision_are_pinned():
    votes, truth = members(np.random.default_rng(0), 300, [0.9, 0.9, 0.9, 0.3, 0.3])
    judged, blind = fe.analyze(votes, truth).to_dict(target=0.1), fe.analyze(votes, False).to_dict()
    parts = (
        judged
        | {key: blind[key] for key in ("agreement", "ranking")}
        | {"best": judged["target"]["best"]}
    )
    for name, keys in KEYS.items():
        part = parts[name][0] if isinstance(parts[name], list) else parts[name]
        assert {*keys.split()} <= {*part}, name


@pytest.mark.parametrize("rule", TRAINED)
def test_a_trained_rule_is_advised_by_the_name_of_its_estimator(rule):
    summary = {"members": 3, "errors": {}}
    assert f"({TRAINED[rule].__name__})" in _action(summary, None, rule)


@pytest.mark.parametrize(
    ("votes", "target", "words"),
    [
        ([[0], [1]] * 9, 0.1, "do not reach an error of 10%, and there is no forecast"),
        (
            [[0, 0, 1]] * 9,
            0.0,
            "3 members to reach it with the plain vote, at a cost of 6 an item",
        ),
        ([[0, 0, 0], [1, 1, 1]] * 9, 0.1, "No number of members is forecast to reach"),
    ],
)
def test_what_a_target_takes_is_worded(votes, target, words):
    rows = [{"answers": row, "gold": 0} for row in votes]
    summary = fe.analyze(rows, costs=np.full(np.shape(votes), 2)).to_dict(target=target)
    assert words in to_reach(summary["target"], summary)
