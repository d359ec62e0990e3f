import itertools
import math
import pickle
import tracemalloc
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe
from fusionerr.rules.catalog import as_rule
from fusionerr.rules.outputs import Profiles, TwoClasses

NORMAL = fe.Normal(p=0.6, sigma=0.3, L=9)
VOTERS = fe.Voters(p=0.6, L=4)
BLIND_SPOTS = fe.Confusions([[[1, 0], [0.2, 0.8]], [[0.7, 0.3], [0, 1]]], [0.5, 0.5])


def assert_covers(rule, model, error, **options):
    estimate = fe.simulate(rule, model, trials=100_000, seed=0, confidence=0.99999, **options)
    assert estimate.low <= error <= estimate.high
    assert estimate.high - estimate.low < 0.015


@pytest.mark.parametrize(
    ("rule", "model", "error"),
    [
        ("single", NORMAL, stats.norm.cdf(-1 / 3)),
        ("average", NORMAL, stats.norm.cdf(-1)),
        ("median", NORMAL, stats.binom.sf(4, 9, stats.norm.cdf(-1 / 3))),
        ("minimum", fe.Uniform(p=0.6, b=0.4, L=3), 27 / 128),
        ("maximum", fe.Uniform(p=0.6, b=0.4, L=3), 27 / 128),
        ("oracle", fe.Uniform(p=0.6, b=0.4, L=3), 0.375**3),
        ("average_clt", fe.Uniform(p=0.9, b=0.5, L=3), 0.0045),
        ("product", fe.Uniform(p=0.7, b=0.3, L=2), 1 / 18),
        (fe.WeightedAverage([3, 4]), fe.Normal(0.6, 0.3, 2), stats.norm.cdf(-1.4 / 3)),
        (fe.GeneralizedMean(1), NORMAL, stats.norm.cdf(-1)),
        (fe.TrimmedMean(0), NORMAL, stats.norm.cdf(-1)),
        (np.mean, NORMAL, stats.norm.cdf(-1)),
        (lambda x: x[:, :4].sum(axis=1), NORMAL, stats.norm.cdf(-2 / 3)),
        ("single", fe.UnequalVoters([0.9, 0.5, 0.4]), 0.4),
        ("vote", fe.Voters(p=0.6, L=301), stats.binom.cdf(150, 301, 0.6)),
        (fe.AtLeast(2), VOTERS, stats.binom.cdf(1, 4, 0.6)),
        (fe.ThresholdVote(1), VOTERS, 1 - 0.6**4),
        (fe.ThresholdVote(0.25), VOTERS, stats.binom.cdf(2, 4, 0.6)),
        ("vote", fe.PatternOfSuccess(p=0.6, L=3), 0.1),
        ("vote", fe.Joint({"110": 0.5, "100": 0.3, "111": 0.2}), 0.3),
        ("vote", fe.Multiclass([0.4, 0.3, 0.3], L=3), 1 - 0.352 - 0.216 / 3),
        ("majority", fe.Multiclass([0.4, 0.3, 0.3], L=3), 0.648),
        ("naive_bayes", BLIND_SPOTS, 0.1),
        ("naive_bayes", fe.Voters(p=0.4, L=3), 0.352),
        (fe.WeightedVote(), fe.UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6]), 0.07336),
        (fe.WeightedVote(), fe.UnequalVoters([0.5, 0.5]), 0.5),
        (fe.WeightedVote(), fe.UnequalVoters([0.2, 0.6]), 0.2),
        (fe.WeightedVote(), fe.Voters(p=0.5, L=3), 0.5),
    ],
)
def test_the_interval_covers_the_known_error(rule, model, error):
    assert_covers(rule, model, error)


@pytest.mark.parametrize("accuracies", [[1, 0, 0.5], [0.99, 0.99, 1], [0, 0.99]])
def test_a_certain_member_decides_the_optimal_vote(accuracies):
    assert fe.simulate(fe.WeightedVote(), fe.UnequalVoters(accuracies), trials=50_000).error == 0


def test_the_optimal_vote_on_three_classes_weighs_by_their_number():
    matrices = [np.where(np.eye(3), p, (1 - p) / 2) for p in (0.6, 0.6, 0.7)]
    assert_covers(fe.WeightedVote(), fe.Confusions(matrices, [Fraction(1, 3)] * 3), 1 - 0.752)


def test_naive_bayes_reaches_the_bayes_error():
    matrices, priors = np.random.default_rng(0).dirichlet([1] * 3, (3, 3)), [0.6, 0.3, 0.1]
    right = sum(
        (priors * matrices[range(3), :, said].prod(axis=0)).max()
        for said in itertools.product(range(3), repeat=3)
    )
    assert_covers("naive_bayes", fe.Confusions(matrices, priors), 1 - right)


@pytest.mark.parametrize(("ties", "cost"), [("correct", 0), ("split", 0.5), ("error", 1)])
@pytest.mark.parametrize(
    ("rule", "model", "lost", "tied"),
    [
        ("vote", VOTERS, 0.1792, 0.3456),
        ("majority", fe.Multiclass([0.6, 0.2, 0.2], L=4), 0.1792, 0.3456),
        (fe.WeightedVote([0.1, 0.2, 0.3]), fe.Voters(p=0.5, L=3), 3 / 8, 1 / 4),
        # Each output is 0, 1 or in between, with chances 1/4, 1/4 and 1/2.
        *(
            (rule, fe.Clipped(fe.Uniform(p=0.5, b=1, L=2)), 7 / 16, 1 / 8)
            for rule in ("minimum", "average", "median", "product", fe.GeneralizedMean(-1))
        ),
    ],
)
def test_ties_cost_what_was_asked(rule, model, lost, tied, ties, cost):
    assert_covers(rule, model, lost + cost * tied, ties=ties)


@pytest.mark.parametrize("L", [1, 4, 5])
@pytest.mark.parametrize(
    "rule", ["minimum", "maximum", "average", "median", "product", "vote", fe.TrimmedMean(0.5)]
)
def test_simulation_fuses_as_real_profiles_are_fused(rule, L):
    supports = np.random.default_rng(L).integers(11, size=(L, 2000)) / 10
    first = as_rule(rule).winners(Profiles(np.stack([supports, 1 - supports], axis=-1)))
    np.testing.assert_array_equal(as_rule(rule).winners(TwoClasses(supports)), first)


@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_the_interval_is_clopper_pearson(p):
    estimate = fe.simulate("single", fe.Voters(p, 1), trials=200, seed=0, confidence=0.9)
    expected = stats.binomtest(round(200 * estimate.error), 200).proportion_ci(0.9)
    assert (estimate.low, estimate.high) == pytest.approx(expected, rel=1e-9, abs=0)
    assert estimate.trials == 200


def test_rules_share_their_draws_and_do_not_disturb_each_other():
    rules = ["single", "median", "vote", fe.TrimmedMean(0.4), np.mean]
    together = fe.simulate(rules, NORMAL, trials=40_000, seed=1)
    assert list(together) == rules
    assert together["median"] == together["vote"]
    assert together == {rule: fe.simulate(rule, NORMAL, trials=40_000, seed=1) for rule in rules}


@pytest.mark.parametrize("make", [int, np.random.default_rng, np.random.SeedSequence])
def test_a_seed_fixes_the_result(make):
    first, again, other = (fe.simulate("vote", VOTERS, trials=1e5, seed=make(k)) for k in (1, 1, 2))
    assert first == again != other


def test_array_parameters_give_each_point_its_own_estimate():
    estimate = fe.simulate("vote", fe.Voters(p=[[0.6], [0.7]], L=[1, 3, 5]), trials=1000, seed=0)
    point = fe.simulate("vote", fe.Voters(p=0.7, L=3), trials=1000, seed=0)
    assert estimate.error.shape == (2, 3)
    assert [field[1, 1] for field in estimate[:3]] == list(point[:3])


def test_several_rules_print_as_a_table():
    estimates = fe.simulate(["vote", "oracle"], fe.Voters(p=1, L=[1, 3]), trials=10)
    lines = [line.split() for line in str(pickle.loads(pickle.dumps(estimates))).splitlines()]
    assert lines[0] == ["rule", "L", "error", "low", "high"]
    assert lines[4] == ["oracle", "3", "0", "0", "0.3085"]
    assert "<td>oracle</td>" in estimates._repr_html_()
    assert "median" not in estimates


@pytest.mark.parametrize(("L", "trials"), [(9, 2_000_000), (100_001, 200)])
def test_memory_does_not_follow_trials_or_members(L, trials):
    tracemalloc.start()
    try:
        fe.simulate("vote", fe.Voters(p=0.6, L=L), trials=trials)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * L * trials / 5


def test_progress_goes_to_standard_error(capsys):
    fe.simulate("vote", VOTERS, trials=1000, progress=True)
    shown = capsys.readouterr()
    assert not shown.out
    assert "100%" in shown.err


@pytest.mark.parametrize(
    ("rule", "model", "message"),
    [
        ("product", NORMAL, r"fe.Clipped\(model\)"),
        ("product", fe.Uniform(p=0.7, b=[0.3, 0.31], L=3), r"b=0.31.*fe.Clipped"),
        (fe.GeneralizedMean(2), NORMAL, "needs outputs between 0 and 1"),
        ("average", VOTERS, "give only labels"),
        (np.mean, VOTERS, "rule mean fuses degrees of support"),
        ("naive_bayes", NORMAL, "takes its weights from a model of labels"),
        (fe.AtLeast(5), VOTERS, "k must be at most the number of members, 4, got 5"),
        (fe.WeightedVote([1, 2]), VOTERS, "each of the 4 members, got 2"),
        ("vote", fe.Normal(p=0.6, L=3), "sigma was left out"),
        ("vote", fe.Voters(p=sympy.Symbol("x"), L=3), "p must be a number here"),
        ("vote", fe.Voters(p=0.6, L=10**9), "L must be at most 10,000,000"),
        ("vote", "voters", "model must be a model"),
        ([], VOTERS, "at least one"),
    ],
)
def test_a_pair_that_cannot_be_simulated_is_refused(rule, model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fe.simulate(rule, model)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("trials", [0, -5, 2.5, True, math.nan, 10**16, None, [1, 2]]),
        ("confidence", [0, 1, 95, math.nan, None, "0.9", [0.9]]),
        ("workers", [0, -1, 1.5, 10**6]),
        ("seed", [-1, 0.5]),
        ("ties", ["random", None]),
        ("executor", ["localhost", 4]),
        ("rare", ["no"]),
    ],
)
def test_a_bad_option_is_named(name, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=f"^{name} must be"):
            fe.simulate("vote", VOTERS, **{name: value})


@pytest.mark.parametrize(
    "model",
    [
        fe.Normal(p=0.5 + 1e-15, sigma=1e-15, L=5),
        fe.Clipped(fe.Uniform(p=0.5, b=1e-17, L=4)),
        fe.Noise(stats.norm(scale=1e-14), p=0.5, L=3),
        fe.Laplace(p=0.6, scale=1e308, L=4),
    ],
)
def test_outputs_that_floats_cannot_fuse_are_refused_and_raise_no_false_alarm(model):
    with pytest.raises(ValueError, match="from one half to be simulated"):
        fe.simulate("average", model, trials=100)


def test_tiny_noise_away_from_one_half_is_simulated():
    assert fe.simulate("average", fe.Normal(p=0.6, sigma=1e-15, L=5), trials=100).error == 0


def test_a_new_pool_sees_the_outputs_as_they_were_drawn():
    class Squares(fe.extend.Pool):
        def pool(self, supports):
            return fe.extend.Scores((supports**2).sum(0))

    model = fe.Normal(p=0.6, sigma=2, L=3)
    # The sum of x**2 - (1 - x)**2 is that of 2x - 1, so this pool decides as the average does.
    simulate = partial(fe.simulate, model=model, trials=5000, seed=0)
    assert simulate(Squares()) == simulate("average")
