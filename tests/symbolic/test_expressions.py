"""A formula in the hands of a sympy user."""

import math
import pickle

import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe
from fusionerr.symbols import L, p


def by_differences(rule, model, at, order, step=2e-4):
    places = at + step * (np.arange(order + 1) - order / 2)
    return np.diff(fe.error(rule, model.replace(p=places)), order)[0] / step**order


@pytest.mark.parametrize(
    ("rule", "model", "at", "order"),
    [
        ("minimum", fe.Uniform(b=0.3, L=4), 0.5, 1),
        ("median", fe.Uniform(b=0.3, L=2), 0.4, 2),
        ("minimum", fe.Clipped(fe.Uniform(b=0.5, L=3)), 0.4, 2),
        ("minimum", fe.Laplace(scale=0.3, L=3), 0.4, 3),
        ("average", fe.Uniform(b=0.3, L=1), 0.43, 2),
        ("minimum", fe.Noise(stats.t(3), L=4), 0.6, 1),
    ],
    ids=["at one half", "moving corner", "clipped", "cusp", "one member", "scipy"],
)
def test_derivatives_are_right_across_corners(rule, model, at, order):
    found = fe.formula(rule, model).diff(p, order).subs(p, at).evalf()
    assert found == pytest.approx(by_differences(rule, model, at, order), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("rule", ["minimum", "median", "oracle"])
def test_the_slope_is_0_where_a_bounded_noise_cannot_err(rule):
    slope = sympy.lambdify((p, L), fe.formula(rule, fe.Uniform(b=0.3)).diff(p))
    assert slope(0.9, np.array([1, 2, 3, 4])).tolist() == [0, 0, 0, 0]


def test_a_convolution_refuses_a_derivative():
    with pytest.raises(ValueError, match="derivative is not available"):
        fe.formula("average", fe.Clipped(fe.Normal(sigma=0.3, L=4))).diff(p)


@pytest.mark.parametrize(
    ("rule", "model"),
    [
        ("median", fe.Laplace(scale=0.3, L=4)),
        ("vote", fe.Normal(sigma=0.3, L=5, rho=0.2)),
        ("average", fe.Clipped(fe.Uniform(b=0.7, L=4))),
    ],
)
def test_cse_and_pickling_leave_bound_variables_inside(rule, model):
    expression = pickle.loads(pickle.dumps(fe.formula(rule, model)))
    found = sympy.lambdify(p, expression, cse=True)(0.6)
    assert found == pytest.approx(fe.error(rule, model.replace(p=0.6)), rel=1e-12)


def test_simplify_leaves_bound_variables_inside():
    simpler = sympy.simplify(fe.formula("minimum", fe.Laplace(scale=0.25, L=2)))
    # The sum of two Laplace noises is below -t with chance (2 + t) exp(-t) / 4.
    assert float(simpler.subs(p, 0.75)) == pytest.approx(math.exp(-2), rel=1e-12)


def test_evalf_of_an_integral_over_a_scipy_noise_has_the_digits_of_a_float():
    expression = fe.formula("minimum", fe.Noise(stats.norm(0, 0.3), 0.6, 2))
    assert expression.evalf() == pytest.approx(stats.norm.cdf(-math.sqrt(2) / 3), rel=1e-12)
    with pytest.raises(ValueError, match="more digits are not available"):
        expression.evalf(50)


def test_an_integral_prints_as_mathematics():
    assert str(fe.formula("minimum", fe.Normal())) == (
        "(L*Integral(NormalPDF(x)*(NormalCDF(2*z - x) - NormalCDF(x))**(L - 1), (x, -oo, z))"
        " where z = (1/2 - p)/sigma)"
    )
    assert "⌠" in sympy.pretty(fe.formula("minimum", fe.Normal()), use_unicode=True)


def test_a_users_symbol_is_not_shown_as_a_bound_one():
    text = str(fe.formula("minimum", fe.Normal(sympy.Symbol("z"))))
    assert "where z' = (1/2 - z)/sigma" in text
    assert r"\sum_{j'=3}" in sympy.latex(fe.formula("vote", fe.Voters(sympy.Symbol("j"), 5)))


IN_P = {
    "correlated": ("vote", lambda p: fe.Voters(p, 4, rho=0.2)),
    "unequal": ("vote", lambda p: fe.UnequalNormal(p, [0.2, 0.3, 0.4])),
    "stopping": (fe.FirstToLead(2), lambda p: fe.Voters(p, 6)),
    "stopping, unequal": (fe.FirstToLead(2), lambda p: fe.UnequalNormal(p, [0.2, 0.3, 0.4, 0.5])),
    "ruin": (fe.FirstToLead(3), lambda p: fe.Voters(p, math.inf)),
    "plurality": ("vote", lambda p: fe.Multiclass([p, 0.1, 0.9 - p], 4)),
    "open answers": ("vote", lambda p: fe.OpenAnswers(p, 0.3, 4)),
    "weighted": (fe.WeightedVote([1, 2, 3, 2]), lambda p: fe.Voters(p, 4)),
    "items": ("vote", lambda p: fe.Population(fe.Normal(p, L=3), sigma=np.arange(1, 15) / 20)),
}


@pytest.mark.parametrize(("rule", "model"), IN_P.values(), ids=IN_P)
def test_the_slope_and_the_stock_form_agree_with_values_in_floats(rule, model):
    below, at, above = (fe.error(rule, model(0.6 + step)) for step in (-1e-5, 0, 1e-5))
    point = {p: sympy.Rational(3, 5)}
    slope = fe.formula(rule, model(p)).diff(p).subs(point)
    assert float(slope.evalf(10)) == pytest.approx((above - below) / 2e-5, rel=1e-7)
    stock = fe.formula(rule, model(p), plain=True).subs(point).doit()
    assert float(stock) == pytest.approx(at, rel=1e-12)


def test_a_power_has_a_slope_at_0_only_for_one_member():
    at_one = fe.extend.BinomialTail(L, L, 1 - p).diff(p).subs(p, 1)
    assert [at_one.subs(L, n) for n in (1, 2, 3)] == [-1, 0, 0]


def test_a_complement_prints_as_a_difference():
    accuracy = fe.formula("vote", fe.Multiclass([0.5, 0.3, 0.2]), of="accuracy")
    assert str(1 / accuracy) == "1/(1 - PluralityError([0.5, 0.3, 0.2], L, split))"
