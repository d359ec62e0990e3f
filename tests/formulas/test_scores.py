import itertools
import json
import math

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.cli import app

NORMAL = stats.norm()
# The top one of k right and m wrong votes is then wrong with chance m / (m + 3 k).
THREEFOLD = {"right": stats.gumbel_r(math.log(3)), "wrong": stats.gumbel_r()}


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


def normal(model, mean=1, deviation=1):
    return fe.Scored(model, right=stats.norm(mean, deviation), wrong=NORMAL)


def lost(k, m):
    return np.where(k == 0, 1, m / np.maximum(m + 3 * k, 1))


def mean_loss(masses):
    k = np.arange(len(masses))
    return masses @ lost(k, k[::-1])


@pytest.mark.parametrize(
    ("p", "L", "mean", "expected"),
    [
        (0.49, 1, 1.2, 0.51),
        (0.59, 4, 2.4, 0.0541620266026441),
        (0.18, 64, 2.0, 0.0411044949177644),
        (0.46, 1000, 1.4, 0.0072580736272223),
    ],
)
def test_the_best_score_has_its_reference_values(p, L, mean, expected):
    assert fe.error("best_score", normal(fe.Voters(p, L), mean)) == near(expected)


@pytest.mark.parametrize(
    ("model", "masses"),
    [
        (fe.Voters(0.3, 10**5), stats.binom.pmf(range(10**5 + 1), 10**5, 0.3)),
        (fe.Voters(0.25, 300, 0.5), stats.betabinom.pmf(range(301), 300, 0.25, 0.75)),
        (fe.Voters(0.3, 5, 1e-14), stats.binom.pmf(range(6), 5, 0.3)),
        (fe.Voters(0.3, 2, 1), [0.7, 0, 0.3]),
        (fe.Multiclass([0.3, 0.4, 0.3], 6), stats.binom.pmf(range(7), 6, 0.3)),
        (
            fe.UnequalVoters([0.9, 0.2, 0.5]),
            np.convolve(np.convolve([0.1, 0.9], [0.8, 0.2]), [0.5, 0.5]),
        ),
        (fe.PatternOfSuccess(0.4, 3), [0.4, 0, 0.6, 0]),
        (fe.Population(fe.Voters(L=3), p=stats.uniform()), [0.25] * 4),
    ],
    ids=lambda each: repr(each) if isinstance(each, fe.Model) else "",
)
def test_the_best_score_is_a_sum_over_the_number_of_right_votes(model, masses):
    scored, expected = fe.Scored(model, **THREEFOLD), mean_loss(np.array(masses))
    assert fe.error("best_score", scored) == near(expected)
    assert fe.accuracy("best_score", scored) == near(1 - expected)


@pytest.mark.parametrize(("rho", "right"), [(0, stats.binom), (0.2, stats.betabinom)])
def test_a_blank_has_no_score(rho, right):
    expected = 0
    for k, m in (pair for pair in itertools.product(range(5), repeat=2) if sum(pair) <= 4):
        mass = right.pmf(k, k + m, *((2, 2) if rho else (0.5,))) if k + m else 1
        expected += stats.binom.pmf(k + m, 4, 0.6) * mass * lost(k, m)
    model = fe.Scored(fe.OpenAnswers(0.5, 0.3, 4, rho, 0.4), **THREEFOLD)
    assert fe.error("best_score", model) == near(expected)
    assert abs(fe.simulate("best_score", model, trials=30_000, seed=0).error - expected) < 0.012


def test_both_tails_keep_their_digits():
    # Of two votes, one right and one wrong, the wrong one is ahead with chance Φ(-mean / √2).
    pair, tail = fe.UnequalVoters([1, 0]), stats.norm.cdf(-30 / math.sqrt(2))
    assert fe.error("best_score", normal(pair, 30)) == near(tail)
    assert fe.accuracy("best_score", normal(pair, -30)) == near(tail)
    apart = fe.Scored(fe.Voters(0.5, 10**5), right=stats.uniform(2), wrong=stats.uniform())
    assert fe.log_error("best_score", apart) == near(-(10**5) * math.log(2))


def test_scores_that_crowd_into_one_float_are_refused():
    model = fe.Scored(fe.Voters(0.9, 10**5), right=stats.powerlaw(50), wrong=stats.uniform())
    with pytest.raises(ValueError, match="too close together"):
        fe.accuracy("best_score", model)


def test_kinds_of_item_may_have_scorers_of_their_own_or_share_one():
    easy, hard = (mean_loss(stats.binom.pmf(range(5), 4, p)) for p in (0.9, 0.2))
    kinds = [fe.Voters(0.9), fe.Multiclass([0.2, 0.5, 0.3])]
    blind = fe.Scored(fe.Voters(0.2), right=NORMAL, wrong=NORMAL)
    for model, expected in [
        (fe.Scored(fe.Mixture(kinds, L=4), **THREEFOLD), (easy + hard) / 2),
        (fe.Mixture([fe.Scored(kinds[0], **THREEFOLD), blind], L=4), (easy + 0.8) / 2),
        (fe.Population(fe.Scored(fe.Voters(L=4), **THREEFOLD), p=[0.9, 0.2]), (easy + hard) / 2),
    ]:
        assert fe.error("best_score", model) == near(expected)
        assert abs(fe.simulate("best_score", model, trials=30_000, seed=0).error - expected) < 0.012


def test_the_score_vote_of_a_weak_scorer_follows_a_normal_sum():
    # With k of 3 right, the right sum less the wrong one is normal, if both answers have a vote.
    k = np.arange(4)
    losses = np.where(k % 3 == 0, k == 0, stats.norm.cdf(-k / math.sqrt(3)))
    estimate = fe.simulate("score_vote", normal(fe.Voters(0.4, 3)), trials=50_000, seed=0)
    assert abs(estimate.error - stats.binom.pmf(k, 3, 0.4) @ losses) < 0.009


@pytest.mark.parametrize(
    ("right", "wrong", "limit"),
    [
        (stats.norm(1), NORMAL, 0),
        (stats.norm(5), stats.norm(0, 1.1), 1),
        (stats.uniform(), NORMAL, 1),
        (stats.beta(4, 2), stats.beta(2, 3), 0),
        (NORMAL, NORMAL, 0.75),
    ],
)
def test_in_the_limit_the_heavier_tail_wins(right, wrong, limit):
    model = fe.Scored(fe.Voters([0, 0.25, 1], math.inf), right=right, wrong=wrong)
    assert fe.error("best_score", model).tolist() == [1, limit, 0]


def test_sizes_are_found_or_truly_refused():
    errors = [mean_loss(stats.binom.pmf(range(L + 1), L, 0.5)) for L in range(1, 30)]
    model = fe.Scored(fe.Voters(0.5), **THREEFOLD)
    first = 1 + np.argmax(np.array(errors) <= 0.28)
    assert fe.required_size("best_score", model, error=0.28) == first
    with pytest.raises(fe.NoFormula, match="tails cannot be ranked; give a large L"):
        fe.error("best_score", model.replace(L=math.inf))
    assert fe.best_size("best_score", normal(fe.Voters(0.5))) == math.inf
    # Its error still falls at the largest L, and tends to 1.
    late = normal(fe.Voters(0.5), 1, 0.99)
    with pytest.raises(ValueError, match="may be least past 100,000"):
        fe.best_size("best_score", late)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: normal(fe.Normal()), "model must give labels"),
        (lambda: normal(normal(fe.Voters())), "no scores of its own"),
        (lambda: fe.Scored(fe.Voters(), right=NORMAL, wrong=0), "wrong must be a frozen"),
        (lambda: fe.error("best_score", fe.Voters(0.5, 3)), r"fe\.Scored"),
        (
            lambda: fe.simulate(
                "score_vote", fe.Mixture([normal(fe.Voters(1)), fe.Voters(1)], L=3)
            ),
            "needs a score for every vote",
        ),
        (lambda: fe.error("best_score", normal(fe.Voters(0.5, 10**5 + 1))), "at most 100,000"),
        (lambda: fe.error("best_score", normal(fe.UnequalVoters([0.5] * 201))), "at most 200"),
    ],
)
def test_what_has_no_meaning_or_is_out_of_reach_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_the_command_line_takes_it_from_json():
    model = {"name": "scored", "model": {"name": "voters"}, "right": "norm:2", "wrong": "norm"}
    options = ["--p", "0.18", "--L", "64", "--rule", "best_score"]
    assert "0.0411" in CliRunner().invoke(app, ["error", json.dumps(model), *options]).stdout
