import json
import re

import numpy as np
import pytest
from scipy.stats import binom

import fusionerr as fe
from benchmarks.advice import GUESSING, is_clearly_better, members
from fusionerr.analysis.comparison.validation import Losses, clearly_better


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


def test_the_luckiest_of_twenty_equal_rules_is_called_better_in_under_5_of_100_studies():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        vote, *others = 1.0 * (rng.random((21, 300)) < 0.3)
        alarms += bool(clearly_better({str(j): Losses(x) for j, x in enumerate(others)}, vote))
    assert 2 <= alarms <= 13


def test_three_items_are_never_enough_to_change_and_ten_may_be():
    assert not clearly_better({"perfect": Losses(np.zeros(3))}, np.ones(3))
    assert clearly_better({"perfect": Losses(np.zeros(10))}, np.ones(10)) == {"perfect"}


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
        record = samples(1 * right, np.ones(1000, int))._analysis.decision()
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
