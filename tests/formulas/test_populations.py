"""Mixtures and populations."""

import csv
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
import sympy
import sympy.stats
from scipy import integrate, special, stats

import fusionerr as fe
from fusionerr.symbols import L, p, sigma

with Path(__file__).with_name("populations.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.reader(file))[1:]
NAMES = {
    name: getattr(fe, name) for name in fe.__all__ if name not in ("Report", "analyze", "plot")
}


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize(("call", "value"), ROWS, ids=[call for call, _ in ROWS])
def test_the_reference_values(call, value):
    assert eval(call, NAMES | {"stats": stats, "inf": math.inf}) == near(float(value), 1e-12)


@pytest.mark.parametrize(
    ("rule", "rho", "factor"),
    [
        ("single", 0, 1),
        ("average", 0, 1 / 5),
        ("average", 0.3, 2.2 / 5),
        ("median", 0, 0.2868336616),
    ],
)
def test_tumer_and_ghoshs_added_errors_are_multiples_of_the_variance(rule, rho, factor):
    model = fe.Population(fe.Normal(sigma=1e-4, L=5, rho=rho), p=stats.uniform())
    assert fe.added_error(rule, model) == near(factor * 1e-8)


@pytest.mark.parametrize(
    "law", [stats.uniform(), stats.trapezoid(0, 1), sympy.stats.Uniform("x", 0, 1)]
)
def test_errors_in_a_sliver_of_the_range_are_found(law):
    assert fe.added_error("single", fe.Population(fe.Uniform(b=1e-5), p=law)) == near(1e-10 / 3)


@pytest.mark.parametrize("shapes", [(0.05, 0.02), (3, 0.5), (7e4, 3e4)])
def test_poles_and_narrow_peaks_keep_their_mass(shapes):
    # Under this noise a member is wrong with chance 1 - p, as a voter is.
    model = fe.Population(fe.Uniform(b=0.5, L=501), p=stats.beta(*shapes))
    expected = special.logsumexp(stats.betabinom.logpmf(np.arange(251), 501, *shapes))
    assert fe.log_error("vote", model) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "law", [stats.lognorm(0.5, scale=0.2), sympy.stats.LogNormal("s", -sympy.log(5), 0.5)]
)
def test_a_scale_may_vary_and_leaves_a_heavy_tail(law):
    def weighed(t):
        return stats.norm.pdf(t) * stats.norm.cdf(-100 / math.exp(t / 2))

    expected = integrate.quad(weighed, 0, 30, points=[8], epsabs=0, epsrel=1e-12)[0]
    assert fe.error("average", fe.Population(fe.Normal(0.7, L=10_000), sigma=law)) == near(expected)


def test_beta_voters_are_beta_binomial_and_may_have_symbols_for_shapes():
    a, b = sympy.symbols("a b", positive=True)
    expr = fe.formula("vote", fe.Population(fe.Voters(), p=sympy.stats.Beta("x", a, b)))
    assert "Integral" not in str(expr)
    assert float(expr.subs({a: 2, b: 3, L: 7})) == near(stats.betabinom.cdf(3, 7, 2, 3))


def test_arrays_give_each_item_its_values_and_edges_in_decimals_hold():
    rng = np.random.default_rng(0)
    means, spreads = rng.random(500), 0.1 + rng.random(500)
    model = fe.Population(fe.Normal(L=[[4], [9]]), p=means, sigma=spreads)
    expected = [[stats.norm.cdf(n * (0.5 - means) / spreads).mean()] for n in (2, 3)]
    assert fe.error("average", model) == near(np.array(expected))
    assert fe.error("single", fe.Population(fe.Uniform(b=0.2), p=np.arange(70, 99) / 100)) == 0


def test_many_kinds_are_one_table_and_print_briefly():
    accuracies, weights = np.linspace(0.1, 0.95, 300), np.arange(300) / 44850
    model = fe.Mixture([fe.Voters(x) for x in accuracies], weights, L=9)
    assert fe.error("vote", model) == near(weights @ stats.binom.cdf(4, 9, accuracies))
    assert repr(model) == "Mixture(<300 components of Voters>, L=9)"
    assert len(str(fe.formula("vote", model))) < 100
    assert pickle.loads(pickle.dumps(model)).replace(L=3) == model.replace(L=3)


def test_what_kinds_leave_out_is_the_mixtures_own():
    w = sympy.Symbol("w")
    model = fe.Mixture([fe.Normal(0.8), fe.Normal()], [w, 1 - w], L=1)
    assert fe.formula("single", model).free_symbols == {w, p, sigma}
    shared = fe.Mixture([fe.Normal(0.8), fe.Normal()], L=1).replace(p=0.3, sigma=[0.1, 0.2])
    wrong, right = stats.norm.cdf([-3, -1.5]), stats.norm.cdf([-2, -1])
    assert fe.added_error("single", shared) == near((0.6 * wrong + 0.4 * right) / 2)


def test_they_nest_and_are_simulated_item_by_item():
    hard = fe.Population(fe.Normal(rho=0.2), p=stats.beta(2, 2), sigma=[0.2, 0.5])
    model = fe.Clipped(
        fe.Mixture([hard, fe.Mixture([fe.Uniform(0.8, 0.6), fe.Cauchy(0.7, 0.1)])], L=3)
    )
    checks = fe.verify(["vote", "oracle"], model, trials=100_000, seed=0)
    assert {check.status for check in checks.values()} == {"agrees"}


@pytest.mark.parametrize("seed", range(6))
def test_sizes_are_those_of_a_scan_where_the_error_turns(seed):
    rng = np.random.default_rng(seed)
    accuracies = 0.5 + np.array([0.4, -0.1, 0.03, -0.01]) * rng.uniform(0.7, 1.2, 4)
    weights, sizes = rng.dirichlet([3, 1, 2, 2]), np.arange(1, 20_000, 2)
    errors = weights @ stats.binom.cdf(sizes // 2, sizes, accuracies[:, None])
    model = fe.Mixture([fe.Voters(x) for x in accuracies], weights)
    assert fe.best_size("vote", model) == sizes[errors.argmin()]
    assert fe.best_size("vote", model, up_to=40) == sizes[errors[:20].argmin()]
    target = errors.min() * 1.0001
    assert fe.required_size("vote", model, error=target) == sizes[np.argmax(errors <= target)]
    with pytest.raises(fe.Unreachable) as refusal:
        fe.required_size("vote", model, error=errors.min() * 0.99)
    assert refusal.value.floor == near(errors.min())


@pytest.mark.parametrize(
    ("rule", "model", "up_to", "expected"),
    [
        ("vote", fe.Voters(0.7), None, math.inf),
        ("vote", fe.Voters(0.7, rho=0.1), None, math.inf),
        ("vote", fe.Mixture([fe.Voters(0.99), fe.Voters(0.5)]), None, math.inf),
        ("vote", fe.Mixture([fe.Voters(0.99), fe.Voters(0.5)]), 1000, 999),
        ("vote", fe.Voters(0.4), None, 1),
        ("single", fe.Voters(0.7), None, 1),
        ("vote", fe.PatternOfSuccess(0.55), None, 11),
        ("average", fe.Normal(0.7, 0.3, rho=-0.1), None, 11),
    ],
)
def test_the_best_size_tells_falling_from_resting(rule, model, up_to, expected):
    assert fe.best_size(rule, model, up_to=up_to) == expected


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fe.Mixture([fe.Voters(0.6)] * 2, [0.5, 0.6]), "weights must sum to 1, got 1.1"),
        (lambda: fe.Mixture([fe.Voters(0.6)] * 2, [1]), "one number for each of the 2 models"),
        (lambda: fe.Mixture([]), "from 1 to 10,000 models"),
        (lambda: fe.Mixture([fe.Voters(0.6), fe.Normal()]), "Voters gives labels and Normal gives"),
        (lambda: fe.Mixture([fe.UnequalVoters([0.6] * 3)], L=5), "there are 5 and 3"),
        (lambda: fe.Mixture([fe.Voters(0.6, 3), fe.Voters(0.6, 5)]), "there are 3 and 5"),
        (lambda: fe.Population(fe.Voters(), p=stats.norm(0.7, 0.1)), "runs from -inf to inf"),
        (lambda: fe.Population(fe.Normal(), sigma=stats.uniform(-1, 2)), "sigma must be positive"),
        (lambda: fe.Population(fe.Voters(), p=[0.3, 1.2]), "got 1.2 at index 1"),
        (lambda: fe.Population(fe.Voters(0.6), p=[0.3]), "leave it out"),
        (lambda: fe.Population(fe.Voters(0.6), L=[3, 5]), "L cannot vary"),
        (lambda: fe.Population(fe.Normal(), p=[0.3], sigma=[1, 2]), "p has 1, sigma has 2"),
    ],
)
def test_a_bad_model_gets_one_clear_line(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_derivative_follows_a_kink_that_moves_through_the_range_or_is_refused():
    b = sympy.Symbol("b")
    model = fe.Population(fe.Uniform(L=1), p=stats.uniform(0.6, 0.3))
    # The error is (b - 0.1)**2 / (1.2 b), from b = 0.1 to 0.4.
    assert sympy.lambdify(b, fe.formula("single", model).diff(b, 2))(0.2) == near(
        0.02 / 1.2 / 0.2**3
    )
    with pytest.raises(ValueError, match="b moves a jump in an integral"):
        fe.formula("oracle", fe.Population(fe.Uniform(L=math.inf), p=stats.uniform())).diff(b)


def test_a_limit_is_not_taken_inside_an_integral_over_a_scale():
    rate = sympy.Symbol("a", positive=True)
    model = fe.Population(fe.Normal(0.6, L=1), sigma=sympy.stats.Exponential("x", rate))
    with pytest.raises(NotImplementedError):
        sympy.limit(fe.formula("single", model), rate, 0)


def test_a_density_of_sympys_is_checked_and_drawn_from():
    narrow = fe.Population(fe.Normal(0.7), sigma=sympy.stats.Gamma("x", 400, 0.001))
    expected = stats.gamma(400, scale=0.001).expect(
        lambda s: stats.norm.cdf(-0.2 / s), lb=0.2, ub=0.7
    )
    assert fe.error("single", narrow) == near(expected, 1e-8)
    peaked = fe.Population(fe.Voters(L=3), p=sympy.stats.Triangular("x", 0.2, 1, 0.9))
    assert fe.simulate("single", peaked, trials=10**5, seed=0).error == near(0.3, 0.02)
    with pytest.raises(ValueError, match="must integrate to 1"):
        fe.Population(fe.Normal(), sigma=sympy.stats.Frechet("x", 3, 0.2, 0.1))


def test_a_convolution_is_integrated_over_a_distribution():
    # Two clipped outputs are averaged as their median is.
    model = fe.Clipped(fe.Population(fe.Normal(sigma=0.4, L=2), p=stats.beta(3, 1)))
    assert fe.error("average", model) == pytest.approx(fe.error("median", model), abs=1e-6)


def test_nesting_past_the_limits_is_refused_at_once():
    inner = fe.Population(fe.Normal(L=5, rho=0.2), p=stats.beta(4, 2))
    with pytest.raises(fe.NoFormula, match="nested integrals"):
        fe.error("minimum", fe.Population(inner, sigma=stats.uniform(0.1, 0.2)))
    deep = wide = fe.Voters(0.6, 3)
    with pytest.raises(fe.Refusal, match="64 deep"):  # noqa: PT012
        for _ in range(400):
            deep = fe.Mixture([deep, fe.Voters(0.6)])
    with pytest.raises(fe.Refusal, match="10,000"):  # noqa: PT012
        for _ in range(5):
            wide = fe.Mixture([wide] * 11)


def test_the_floor_of_correlated_voters_is_averaged_over_their_accuracy():
    model = fe.Population(fe.Voters(L=math.inf, rho=0.2), p=stats.beta(4, 2))
    expected = stats.beta(4, 2).expect(lambda p: stats.beta.cdf(0.5, 4 * p, 4 * (1 - p)))
    assert fe.error("vote", model) == near(expected, 1e-8)


def test_components_on_different_numbers_of_classes_are_simulated_side_by_side():
    soft = [fe.SoftMulticlass(each, fe.Normal()) for each in ([0.5, 0.3, 0.2], [0.6, 0.4])]
    model = fe.Population(fe.Mixture([*soft, fe.Normal(0.6)], L=3), sigma=[0.1, 0.4])
    for of in ("error", "misclassification"):
        assert fe.verify("average", model, of=of, trials=50_000, seed=0).status == "agrees"


def test_naive_bayes_sees_the_mean_of_the_components_confusion_matrices():
    # Over all items the one member is right 65% of the time on class 0, and 45% on class 1.
    components = [[0.9, 0.1], [0.3, 0.7]], [[0.4, 0.6], [0.8, 0.2]]
    model = fe.Mixture([fe.Confusions([each], [0.5, 0.5]) for each in components])
    assert fe.simulate("naive_bayes", model, trials=10**5, seed=0).error == near(0.45, 0.02)


def test_components_that_differ_only_in_p_have_the_same_weights():
    model = fe.Mixture([fe.UnequalNormal(p, [0.3, 0.4]) for p in (0.6, 0.7)])
    expected = stats.norm.cdf([-0.1 / 0.24, -0.2 / 0.24]).mean()
    assert fe.error(fe.WeightedAverage(), model) == near(expected)


def test_a_population_does_not_change_with_its_distribution():
    distribution = stats.beta(3, 1)
    first = fe.Population(fe.Voters(L=1), p=distribution)
    distribution.args = (1, 3)
    second = fe.Population(fe.Voters(L=1), p=distribution)
    assert [fe.error("vote", model) for model in (first, second)] == near([0.25, 0.75])
