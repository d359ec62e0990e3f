"""What holds for every noise, beyond the battery. A new noise joins it by existing."""

import pickle

import numpy as np
import pytest
import sympy
from scipy import integrate, stats

import fusionerr as fe
from fusionerr.extend import NoiseModel
from fusionerr.formulas.resolve import rules_of
from tests.catalog import models
from tests.strangers import Gumbel, Triangle

# The skewed noises of a user's own are slow here, and have `tests/models/test_own_noise.py`.
NOISES = [
    noise
    for noise in dict.fromkeys(map(type, models(4)))
    if issubclass(noise, NoiseModel) and noise not in (fe.Noise, Gumbel, Triangle)
]


def has_closed_form(rule, noise):
    return "Convolution" not in str(fe.formula(rule, noise()))


PAIRS = [
    pytest.param(noise, rule, id=f"{noise.name} {rule}")
    for noise in NOISES
    for rule in rules_of(noise(0.6, 0.7, 4))
    if rule.name not in ("maximum", "majority") and has_closed_form(rule, noise)
]
pairs = pytest.mark.parametrize(("noise", "rule"), PAIRS)


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def by_scipy(integrand, limits):
    function = sympy.lambdify(limits[0], integrand, "mpmath")
    return sympy.Float(integrate.quad(lambda x: float(function(x)), *map(float, limits[1:]))[0])


def symbols_of(noise):
    return sympy.symbols(noise().free)


@pytest.mark.parametrize("noise", NOISES)
def test_the_density_integrates_to_the_distribution_function(noise):
    x, model = sympy.Symbol("x"), noise()
    density, distribution = (sympy.lambdify(x, part(x), "numpy") for part in (model.f, model.F))
    area = integrate.quad(lambda at: float(density(at)), 0.1, 0.9)[0]
    assert distribution(0.9) - distribution(0.1) == near(area, 1e-9)


@pytest.mark.parametrize(
    ("model", "twin"),
    [
        (fe.Normal(0.6, 0.3, 1), stats.norm(0.6, 0.3)),
        (fe.Uniform(0.6, 0.3, 1), stats.uniform(0.3, 0.6)),
        (fe.Laplace(0.6, 0.3, 1), stats.laplace(0.6, 0.3)),
        (fe.Logistic(0.6, 0.3, 1), stats.logistic(0.6, 0.3)),
        (fe.Cauchy(0.6, 0.3, 1), stats.cauchy(0.6, 0.3)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_place_and_scale_that_formulas_and_draws_share_are_scipys(model, twin):
    drawn = model.sample(np.random.default_rng(0), 20_000).outputs[0]
    assert stats.kstest(drawn, twin.cdf).pvalue > 1e-4


@pairs
def test_error_and_accuracy_add_up_to_one(noise, rule):
    model = noise(np.array([0, 0.3, 0.5, 0.8, 1])[:, None], 0.6, np.array([1, 2, 7, 60]))
    assert fe.error(rule, model) + fe.accuracy(rule, model) == near(np.ones((5, 4)))


@pairs
def test_an_array_gives_what_its_elements_give(noise, rule):
    p, scale = np.meshgrid(np.linspace(0, 1, 25), np.geomspace(0.02, 5, 25))
    for L in (6, 7):
        logs = fe.log_error(rule, noise(p, scale, L))
        for place in [(0, 0), (3, 20), (11, 12), (24, 24), (0, 24), (20, 5)]:
            assert logs[place] == near(fe.log_error(rule, noise(p[place], scale[place], L)))


@pairs
def test_the_expression_gives_the_same_by_every_sympy_route(noise, rule):
    expr, symbols = fe.formula(rule, noise()), symbols_of(noise)
    expected = near(fe.error(rule, noise(0.6, 0.7, 4)))
    point = dict(zip(symbols, (0.6, 0.7, 4), strict=True))
    assert pickle.loads(pickle.dumps(expr)) == expr
    assert float(expr.subs(point)) == expected
    assert float(sympy.lambdify(symbols, expr, "mpmath")(0.6, 0.7, 4)) == expected
    assert sympy.lambdify(symbols, expr, "numpy")(np.array([0.6, 0.9]), 0.7, 4)[0] == expected
    assert sympy.latex(expr).count("{") == sympy.latex(expr).count("}") > 0


@pairs
@pytest.mark.parametrize("L", [1, 4, 5])
def test_derivatives_match_finite_differences(noise, rule, L):
    expr, symbols, step = fe.formula(rule, noise()), symbols_of(noise), 1e-5
    for symbol, (dp, ds) in zip(symbols, ((step, 0), (0, step)), strict=False):
        above, below = (fe.error(rule, noise(0.6 + k * dp, 0.7 + k * ds, L)) for k in (1, -1))
        slope = sympy.lambdify(symbols, expr.diff(symbol), "numpy")(0.6, 0.7, L)
        assert slope == near((above - below) / (2 * step), 1e-6)


@pairs
def test_the_plain_form_is_stock_sympy_with_the_same_value(noise, rule):
    for model in (noise(), noise(0.6, 0.7, 4)):
        plain = fe.formula(rule, model, plain=True)
        parts = sympy.preorder_traversal(plain)
        assert all(type(part).__module__.startswith("sympy.") for part in parts)
    # Sympy's own quadrature takes seconds, so the stock integrands go to scipy's.
    value = plain.replace(sympy.Integral, by_scipy)
    assert float(value) == near(fe.error(rule, model), 1e-7)
