"""Any symbol in a model is an unknown or an axis, and a parameter may follow another."""

import math

import numpy as np
import pytest
import sympy
import sympy.stats
from scipy import optimize, stats
from sympy import S, sqrt

import fusionerr as fe
from fusionerr.symbols import L, p

a, b, w = sympy.symbols("a b w")
n = sympy.Symbol("n", integer=True, positive=True)


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


def drawn(model, rule="vote", **ranges):
    return fe.plot.curves(model, rule, **ranges).lines[0].get_xydata().T


@pytest.mark.parametrize(
    ("model", "error", "span"),
    [
        (fe.UnequalVoters([a, 0.7, 0.8]), lambda a: 0.44 - 0.38 * a, (0, 1)),
        (fe.UnequalVoters([0.8 + a, 0.7, 0.8]), lambda a: 0.136 - 0.38 * a, (-0.8, 0.2)),
        (
            fe.Mixture([fe.Voters(0.9), fe.Voters(0.4)], [w, 1 - w], L=3),
            lambda w: 0.028 * w + 0.648 * (1 - w),
            (0, 1),
        ),
        (fe.Multiclass([a, 0.8 - a, 0.2], L=1), lambda a: 1 - a, (0, 0.8)),
        (fe.Joint({"110": a, "100": 1 - a}), lambda a: 1 - a, (0, 1)),
        (fe.Confusions([[[a, 1 - a], [0.2, 0.8]]], [0.5, 0.5]), lambda a: 0.6 - a / 2, (0, 1)),
        (fe.Voters(a**2, L=1), lambda a: 1 - a**2, (-1, 1)),
        (fe.Normal(0.6, 2 * a, 1), lambda a: stats.norm.cdf(-0.05 / a), (0.1, 1)),
        (fe.Normal(p, p / 2, 1), lambda p: stats.norm.cdf((1 - 2 * p) / p), (0, 1)),
        (
            fe.Population(fe.Voters(L=1), p=sympy.stats.Beta("X", a, 2)),
            lambda a: 2 / (a + 2),
            (0.1, 1),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_symbol_is_an_axis_over_its_valid_range_and_an_unknown(model, error, span):
    x, y = drawn(model)
    assert (x[0], x[-1]) == pytest.approx(span, abs=1e-9)
    assert y == pytest.approx(error(x), rel=1e-9, abs=1e-15)
    at, between = x[-20], (0, 1) if span[0] == -1 else None
    assert fe.solve_for("vote", model, error=error(at), between=between) == near(at, 1e-7)


def test_a_formula_that_takes_only_numbers_is_evaluated_at_each_point():
    # The optimal weights follow the first member alone from odds of 9/4 on.
    x, y = drawn(fe.UnequalVoters([a, 0.6, 0.6]), fe.WeightedVote(), a=[0.6, 0.65, 0.8, 0.9])
    assert y == near(np.minimum(0.64 - 0.48 * x, 1 - x))
    many = fe.UnequalVoters([a, *[0.6] * 100])
    wins = stats.binom.sf(50, 100, 0.6) + 0.3 * stats.binom.pmf(50, 100, 0.6)
    assert fe.solve_for("vote", many, error=1 - wins) == near(0.3, 1e-7)


def test_two_rules_cross_at_a_value_of_a_symbol():
    # One member errs (1.8 - a)/3 on average, and the vote 0.64 - 0.48 a.
    found = fe.crossover("single", "vote", fe.UnequalVoters([a, 0.6, 0.6]), between=(0, 1))
    assert found == near(0.04 / (0.48 - 1 / 3))


def test_a_surface_leaves_out_the_points_at_which_the_model_is_not_valid():
    ax = fe.plot.surface(fe.Multiclass([a, b, 1 - a - b], L=1), "vote", kind="heatmap")
    errors = ax.collections[0].get_array()
    grid = np.linspace(0, 1, len(errors))
    excess = np.add.outer(grid, grid) - 1
    assert (errors.mask == (excess > 0))[abs(excess) > 1e-9].all()
    assert errors[0].data == pytest.approx(1 - grid)


def test_any_symbol_may_stand_for_the_size():
    assert fe.solve_for("vote", fe.Voters(0.6, L=n), error=0.01) == 133
    x, y = drawn(fe.Voters(0.6, L=2 * n + 1), n=[1, 2, 3])
    assert y == near(stats.binom.cdf(x, 2 * x + 1, 0.6))


def test_a_parameter_follows_the_one_that_it_depends_on():
    model = fe.Normal(0.6, L ** (S(1) / 4) / 5)
    sizes = np.arange(1, 3000)
    errors = stats.norm.cdf(-(sizes**0.25) / 2)
    assert fe.error("average", model.replace(L=sizes)) == near(errors)
    assert fe.error("average", model.replace(L=3).replace(L=16)) == near(errors[15])
    assert fe.error("average", model.replace(L=[16, math.inf])) == near([errors[15], 0])
    assert fe.formula("single", model.replace(L=16)).is_number
    assert fe.verify("average", model.replace(L=5), trials=20_000, seed=0).status == "agrees"
    assert fe.required_size("average", model, error=0.001) == np.argmax(errors <= 0.001) + 1
    x, y = drawn(model, "average")
    assert y == near(errors[x.astype(int) - 1])


def test_a_search_keeps_to_the_sizes_at_which_the_model_is_valid():
    sizes = np.arange(1, 40)
    errors = stats.binom.cdf(sizes // 2, sizes, 0.9 - sizes / 100)[::2]
    assert fe.best_size("vote", fe.Voters(0.9 - L / 100)) == 2 * np.argmin(errors) + 1
    assert fe.required_size("single", fe.Voters(S.Half + 1 / sqrt(L)), error=0.1) == 4
    # A pattern takes odd sizes only, and this p passes 1 after L = 89.
    assert fe.best_size("single", fe.PatternOfSuccess(0.1 + L / 99)) == 89


def test_a_parameter_follows_the_unknown():
    found = fe.solve_for("average", fe.Normal(sigma=(1 - p) / 2, L=4), error=0.01)
    assert found == near(
        optimize.brentq(lambda p: stats.norm.cdf((2 - 4 * p) / (1 - p)) - 0.01, 0, 0.9)
    )


@pytest.mark.parametrize(
    ("rule", "model", "limit"),
    [
        ("vote", fe.Voters(S.Half + 1 / sqrt(L)), stats.norm.cdf(-2)),
        ("vote", fe.Voters(S.Half + 1 / L), 0.5),
        ("vote", fe.Voters(0.4 + 1 / L), 1),
        ("single", fe.Voters(0.4 + 1 / L), 0.6),
        ("oracle", fe.Voters(2 / L), math.exp(-2)),
        (fe.AtLeast(3), fe.Voters(2 / L), stats.poisson.cdf(2, 2)),
        ("average", fe.Normal(0.6, sqrt(L) / 10), stats.norm.cdf(-1)),
        ("average", fe.Normal(0.6, 0.2, rho=1 / L), 0),
        ("median", fe.Normal(0.6, sqrt(L) / 10), stats.norm.cdf(-math.sqrt(2 / math.pi))),
        ("vote", fe.Uniform(0.6, sqrt(L) / 10), stats.norm.cdf(-1)),
        ("vote", fe.Mixture([fe.Voters(0.9), fe.Voters(S.Half + 1 / L)]), 0.25),
    ],
    ids=str,
)
def test_the_limit_follows_a_parameter_that_depends_on_the_size(rule, model, limit):
    assert fe.error(rule, model.replace(L=math.inf)) == near(limit)
    assert fe.accuracy(rule, model.replace(L=math.inf)) == near(1 - limit)
    assert fe.formula(rule, model.replace(L=sympy.oo)).is_number


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fe.error("minimum", fe.Normal(0.6, sqrt(L), math.inf)), "limit"),
        (lambda: fe.error("vote", fe.Voters(0.6, math.inf, rho=1 / L)), "limit"),
        (lambda: fe.error("vote", fe.Voters(L / 100, math.inf)), "between 0 and 1"),
        (lambda: fe.exponent("vote", fe.Voters(S.Half + 1 / L)), "depends on L"),
        (lambda: fe.plot.curves(fe.UnequalVoters([a, a + 2])), "no value of a"),
        (lambda: fe.plot.curves(fe.UnequalVoters([a, 0.7]), a=(0.5, 2)), "from 0 to 1"),
        (lambda: fe.solve_for("vote", fe.UnequalVoters([a, b]), error=0.1), "a, b"),
        (lambda: fe.Population(fe.Normal(sigma=p / 2), p=stats.beta(2, 2)), "varies"),
    ],
)
def test_what_cannot_be_answered_is_refused_by_its_cause(call, cause):
    with pytest.raises(fe.Refusal, match=cause):
        call()


@pytest.mark.parametrize(
    ("accuracy", "inverse"),
    [
        (1 / (1 + sympy.exp(-a)), lambda p: math.log(p / (1 - p))),
        (a - 17, lambda p: p + 17),
        (1 - a * 1e-12, lambda p: (1 - p) * 1e12),
    ],
)
def test_a_symbol_is_found_wherever_its_valid_range_lies(accuracy, inverse):
    root = optimize.brentq(lambda p: stats.binom.cdf(2, 5, p) - 0.01, 0.5, 1, xtol=1e-15)
    assert fe.solve_for("vote", fe.Voters(accuracy, 5), error=0.01) == near(inverse(root))


def test_decimals_beside_a_symbol_are_read_as_typed():
    assert fe.formula("vote", fe.Voters(0.6 + 1 / L, 5)).doit() == S(181) / 3125
    mixed = fe.Mixture([fe.Voters(0.9), fe.Voters(0.6)], [0.1 + w, 0.9 - w], L=1)
    assert not fe.formula("vote", mixed).has(sympy.Float)


def test_a_symbol_named_as_a_parameter_is_that_parameter_whatever_it_assumes():
    size = sympy.Symbol("L", positive=True, integer=True)
    assert float(fe.formula("average", fe.Normal(0.6, sqrt(size) / 10))) == near(stats.norm.cdf(-1))


def test_weights_and_shares_follow_the_size_in_every_verb():
    model = fe.Mixture([fe.Voters(0.6), fe.Voters(0.4)], [0.8 - 1 / L, 0.2 + 1 / L])
    at_five = 0.6 * stats.binom.cdf(2, 5, 0.6) + 0.4 * stats.binom.cdf(2, 5, 0.4)
    assert fe.error("vote", model.replace(L=[5, math.inf])) == near([at_five, 0.2])
    assert float(fe.error("vote", model.replace(L=5), digits=20)) == near(at_five)
    assert fe.verify(["vote"], model.replace(L=[3, 5]), trials=5000, seed=0).passed
    with pytest.raises(fe.Refusal, match="between 0 and 1"):
        fe.error("vote", fe.Multiclass([0.5 + 1 / L, 0.5 - 1 / L], L=1))


def test_no_limit_is_taken_item_by_item_where_the_items_change_with_the_size():
    narrowing = sympy.stats.Uniform("x", S.Half - 1 / (2 * L), S.Half + 1 / (4 * L))
    with pytest.raises(fe.NoFormula, match="depends on L"):
        fe.error("vote", fe.Population(fe.Voters(L=math.inf), p=narrowing))
    fading = fe.Mixture([fe.Voters(0.9), fe.Voters(0.6)], [1 - sympy.exp(-L), sympy.exp(-L)])
    with pytest.raises(fe.NoFormula, match="depends on L"):
        fe.exponent("vote", fading)


def test_limits_of_rare_alarms_and_of_a_widening_uniform_noise():
    model = fe.Detectors(2 / L, 1 - 1 / L, math.inf)
    assert fe.error(fe.KOutOfN(3), model, given=0) == near(stats.poisson.sf(2, 1))
    assert fe.error(fe.KOutOfN(3), model, given=1) == near(stats.poisson.cdf(2, 2))
    model, error = fe.Uniform(0.6 + 1 / L, sqrt(L) / 10, math.inf), stats.norm.cdf(-(3**0.5))
    assert fe.error("average", model) == near(error)
    assert fe.added_error("average", model) == near(0.2 * error)


def test_a_detection_plan_follows_a_parameter_that_depends_on_the_size():
    plan = fe.detection_plan(fe.Detectors(0.9, 0.9 - L / 100), miss=0.01, false_alarm=0.01)
    assert plan[:2] == next(
        (size, k)
        for size in range(1, 20)
        for k in range(1, size + 1)
        if max(stats.binom.cdf(k - 1, size, 0.9), stats.binom.sf(k - 1, size, 0.1 + size / 100))
        <= 0.01
    )


def test_a_crossover_in_the_size_starts_at_k():
    model = fe.Detectors(0.9, 0.6)
    found = (fe.crossover(fe.KOutOfN(4), "vote", model, between=(low, 30)) for low in (1, 4))
    assert len({*found}) == 1


def test_an_accuracy_that_rounds_to_1_keeps_its_error():
    a, L = sympy.Symbol("a"), fe.symbols.L
    logistic = 1 / (1 + sympy.exp(-a))
    assert fe.log_error("single", fe.Voters(logistic.subs(a, 51), 3)) == pytest.approx(-51, 1e-12)
    # The error is 1 / (1 + exp(L)), and log(1e30) is 69.08.
    assert fe.required_size("single", fe.Voters(logistic.subs(a, L)), error=1e-30) == 70
    even = fe.crossover("vote", "single", fe.Voters(logistic, 5), between=(-1000, 3000))
    assert even == pytest.approx(0, abs=1e-12)


def test_an_accuracy_that_follows_an_array_of_sizes_keeps_its_error():
    model = fe.Voters(1 - sympy.exp(-L), [3, 31, 51])
    assert fe.log_error("single", model) == near([-3, -31, -51])


def test_a_component_follows_an_array_of_sizes():
    mixture = fe.Mixture([fe.Voters(0.6 + 1 / (L + 3)), fe.Voters()])
    sizes = np.array([3, 5, 9])
    errors = [stats.binom.cdf(sizes // 2, sizes, each) for each in (0.6 + 1 / (sizes + 3), 0.9)]
    model = mixture.replace(p=0.9).replace(L=sizes)
    assert fe.error("vote", model) == near(np.mean(errors, axis=0))
    assert fe.error("vote", model.replace(L=5)) == near(np.mean(errors, axis=0)[1])
    assert fe.error("vote", fe.Mixture([mixture]).replace(p=0.9, L=sizes)) == near(sum(errors) / 2)


@pytest.mark.parametrize(
    "around",
    [
        lambda model: fe.Mixture([model, model]),
        lambda model: fe.Scored(model, right=stats.norm(1), wrong=stats.norm()),
    ],
)
def test_an_inner_accuracy_that_follows_an_array_keeps_its_error(around):
    voters, sizes = fe.Voters(1 - sympy.exp(-L)), [3, 31, 51]
    for model in around(voters).replace(L=sizes), around(voters.replace(L=sizes)):
        assert fe.log_error("single", model) == near([-3, -31, -51])


def test_the_arrays_of_nested_mixtures_stay_apart():
    first, second, third = np.array([[0.6, 0.7], [0.8, 0.9], [0.55, 0.95]])
    alone = fe.Voters(first, 3)
    inner = fe.Mixture([fe.Voters(second, 3), fe.Voters(L=3)])
    model = fe.Mixture([alone, inner]).replace(p=0.5)
    assert fe.accuracy("single", model) == near(first / 2 + second / 4 + 0.5 / 4)
    model = fe.Mixture([fe.Mixture([fe.Voters(third, 3), fe.Voters(second, 3)]), alone])
    assert fe.accuracy("single", model) == near(first / 2 + second / 4 + third / 4)
