import pytest

import fusionerr as fe


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("model", "winner"),
    [
        (fe.Uniform(b=0.6), "minimum"),
        (fe.Normal(sigma=0.3), "average"),
        (fe.Cauchy(scale=0.2), "median = vote"),
    ],
)
def test_the_tails_of_the_noise_choose_the_rule(model, winner):
    assert legend(fe.plot.best_rule(model, p=[0.55, 0.7, 0.9], L=(3, 9))) == [winner]


def test_the_minimum_beats_the_median_under_normal_noise_up_to_five_members():
    rules = ["minimum", "median"]
    ax = fe.plot.best_rule(fe.Normal(sigma=0.9), rules, p=[0.52, 0.55, 0.58], L=(3, 9))
    winners = ax.collections[0].get_array()[:, 1]
    assert [rules[number] for number in winners] == ["minimum", "minimum", "median", "median"]


def test_rules_that_are_all_never_wrong_tie():
    ax = fe.plot.best_rule(fe.Uniform(L=5), p=[0.6, 0.7, 0.9], b=[0.2, 0.3, 0.5])
    assert legend(ax) == ["minimum", "tie"]


def test_the_oracle_takes_part_only_by_name():
    ranges = {"p": (0.6, 0.9), "L": (3, 5)}
    assert legend(fe.plot.best_rule(fe.Voters(), **ranges)) == ["vote"]
    assert legend(fe.plot.best_rule(fe.Voters(), ["vote", "oracle"], **ranges)) == ["oracle"]


def test_an_error_too_small_to_compute_wins_only_against_errors_that_are_larger():
    model, ranges = fe.Clipped(fe.Normal(sigma=0.15)), {"p": [0.52, 0.55, 0.99], "L": (7, 9)}
    assert legend(fe.plot.best_rule(model, ["average", "single"], **ranges)) == ["average"]
    ax = fe.plot.best_rule(model, ["average", "median"], **ranges)
    assert legend(ax) == ["average", "unknown"]


@pytest.mark.parametrize(
    ("of", "heading"),
    [("accuracy", "greatest accuracy"), ("misclassification", "least misclassification")],
)
def test_the_best_rule_is_found_where_floats_round_the_quantity_alike(of, heading):
    ax = fe.plot.best_rule(fe.Normal(sigma=0.05), of=of, p=[0.8, 0.85, 0.9], L=(3, 9))
    assert (ax.get_legend().get_title().get_text(), legend(ax)) == (heading, ["average"])


def test_the_rule_of_the_fewest_votes_is_mapped():
    rules = ["vote", fe.FirstTo(2)]
    ax = fe.plot.best_rule(fe.Voters(), rules, of="expected_size", L=(3, 9))
    assert legend(ax) == ["FirstTo(2)"]
