from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, strategies as st
from mpmath import mp, mpf
from scipy import stats

import fusionerr as fe
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import values
from fusionerr.symbols import L, b, p, sigma

HALF = sympy.Rational(1, 2)
RULES = ("single", "minimum", "maximum", "average", "median", "vote", "oracle")


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def test_the_plain_forms_are_the_rows_of_table_5_3():
    def Phi(z):
        return sympy.erfc(-z / sympy.sqrt(2)) / 2

    z = (HALF - p) / sigma
    rows = {"single": Phi(z), "average": Phi(sympy.sqrt(L) * z), "oracle": Phi(z) ** L}
    for rule, row in rows.items():
        assert sympy.simplify(fe.formula(rule, fe.Normal(), plain=True).doit() - row) == 0


def test_the_uniform_minimum_is_the_row_of_table_5_4():
    point = {p: sympy.Rational(7, 10), b: sympy.Rational(9, 10), L: 6}
    row = ((1 - 2 * p) / (2 * b) + 1) ** L / 2
    assert fe.formula("minimum", fe.Uniform()).subs(point).doit() == row.subs(point)


def test_the_central_limit_overstates_a_uniform_tail():
    model = fe.Uniform(p=0.8, b=0.35, L=9)
    assert fe.error("average_clt", model) == near(4.217e-6, 2e-4)
    assert fe.error("average", model) == near(5.167e-8, 2e-4)


@pytest.mark.parametrize("rule", RULES)
def test_rational_parameters_give_an_exact_fraction(rule):
    model = fe.Uniform(p=Fraction(1, 3), b=sympy.Rational(3, 4), L=4)
    exact = fe.formula(rule, model).doit()
    assert exact.is_Rational
    assert float(exact) == near(fe.error(rule, fe.Uniform(1 / 3, 0.75, 4)))


@pytest.mark.parametrize("rule", ["minimum", "average", "median"])
def test_two_members_have_one_midrange_mean_and_median(rule):
    assert fe.formula(rule, fe.Uniform(0.6, 0.4, 2)).doit() == sympy.Rational(9, 32)
    with mp.workdps(60):
        expected = mp.ncdf(-mp.sqrt(2) * 40)
        found = fe.error(rule, fe.Normal(0.9, 0.01, 2), digits=50)
        assert abs(found / expected - 1) < mpf(10) ** -50


@pytest.mark.parametrize("scale", [1e-3, 1e-7, 1e-20, 1e-100])
@pytest.mark.parametrize("rule", ["minimum", "median"])
def test_a_peak_of_any_narrowness_is_found(rule, scale):
    assert fe.log_error(rule, fe.Normal(1, scale, 2)) == near(
        stats.norm.logcdf(-(0.5**0.5) / scale)
    )
    # The sum of two Laplace noises has the tail (2 + t) exp(-t) / 4.
    assert fe.log_error(rule, fe.Laplace(1, scale, 2)) == near(
        np.log((2 + 1 / scale) / 4) - 1 / scale
    )
    assert fe.error(rule, fe.Cauchy(1, scale, 2)) == near(np.arctan(2 * scale) / np.pi)


def test_a_narrow_peak_among_many_members_is_found():
    model = fe.Normal(0.9, 0.001, 10_001)
    assert fe.log_error("minimum", model) == near(float(fe.log_error("minimum", model, digits=15)))


@pytest.mark.parametrize("L", [2, 30, 48, 49, 333])
@pytest.mark.parametrize("level", [0.013, 0.2, 0.499, 0.7])
def test_the_uniform_average_matches_the_alternating_sum_in_fractions(level, L):
    x = Fraction(str(level)) * L
    terms = ((-1) ** k * sympy.binomial(L, k) * (x - k) ** L for k in range(int(x) + 1))
    expected = sympy.log(sum(terms) / sympy.factorial(L), evaluate=False).evalf(20)
    model = fe.Uniform(round(1 - level, 3), 0.5, L)
    assert fe.log_error("average", model) == near(float(expected))
    errors = fe.error("average", model.replace(b=[0.5, 0.5])).tolist()
    assert [*errors, fe.error("average", model)] == near([float(sympy.exp(expected))] * 3)


@given(st.integers(51, 100), st.sampled_from(RULES), st.integers(1, 12))
def test_an_edge_typed_in_decimals_is_the_edge(percent, rule, L):
    above = fe.Uniform(percent / 100, (percent - 50) / 100, L)
    assert (fe.error(rule, above), fe.accuracy(rule, above)) == (0, 1)
    assert fe.log_error(rule, above) == -np.inf
    assert fe.accuracy(rule, fe.Uniform((100 - percent) / 100, (percent - 50) / 100, L)) == 0


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_a_sum_with_thirds_cancels_as_its_decimals_do(scale):
    tenth, three_tenths, above = (
        float(f"{x}e{np.log10(scale):.0f}") for x in (0.1, 0.3, 0.1000001)
    )
    found = values(b - p / 3)(Bindings({p: three_tenths, b: np.array([tenth, above])}))
    assert found.tolist() == [0, near(1e-7 * scale, 1e-15)]


def test_an_edge_given_in_fractions_is_the_edge():
    assert fe.error("vote", fe.Uniform(Fraction(2, 3), Fraction(1, 6), 5)) == 0
    assert fe.error("vote", fe.Uniform([Fraction(2, 3), 0.5], Fraction(1, 6), 5)).tolist() == [
        0,
        0.5,
    ]


def test_digits_survive_next_to_an_edge():
    b = 0.4 + 1e-9
    expected = (Fraction(b) + Fraction(0.1) - Fraction(1, 2)) / (2 * Fraction(b))
    assert fe.accuracy("single", fe.Uniform(0.1, b, 1)) == near(float(expected), 1e-14)


def test_a_users_own_symbols_and_expressions_are_parameters():
    x, n = sympy.Symbol("x", positive=True), sympy.Symbol("n", odd=True, positive=True)
    expr = fe.formula("minimum", fe.Normal(p=HALF + x, sigma=3 * x, L=n))
    assert float(expr.subs({x: 1, n: 5})) == near(fe.error("minimum", fe.Normal(0.6, 0.3, 5)))
    assert not fe.formula("vote", fe.Normal(L=n)).has(sympy.Piecewise)


def test_the_normal_midrange_beats_the_median_up_to_five_members():
    model = fe.Normal(0.6, 0.3, np.array([3, 5, 7, 9]))
    ahead = fe.error("minimum", model) < fe.error("median", model)
    assert ahead.tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("noise", "frozen"),
    [(fe.Normal, stats.norm), (fe.Laplace, stats.laplace), (fe.Cauchy, stats.cauchy)],
)
@pytest.mark.parametrize("rule", ["vote", "median", "minimum", "oracle"])
def test_a_scipy_distribution_gives_what_the_same_noise_of_ours_gives(noise, frozen, rule):
    p, L = np.array([0.1, 0.6, 1])[:, None], np.array([1, 8, 51])
    for verb in (fe.error, fe.accuracy):
        assert verb(rule, fe.Noise(frozen(scale=0.1), p, L)) == near(
            verb(rule, noise(p, 0.1, L)), 1e-9
        )


@pytest.mark.parametrize(
    "frozen",
    [
        stats.expon(-0.3, 0.3),
        stats.beta(0.5, 0.5, -0.5),
        stats.levy(-0.5, 0.1),
        stats.rv_histogram(([3, 0, 1], [-0.3, 0, 0.4, 0.5]), density=False),
    ],
    ids=["skewed", "poles", "heavy", "gap"],
)
def test_awkward_distributions_agree_with_simulation(frozen):
    checks = fe.verify(RULES, fe.Noise(frozen, 0.6, 4), trials=100_000, seed=1)
    assert {check.status for check in checks.values()} == {"agrees"}, checks


def test_the_average_of_exponential_noises_is_a_gamma():
    found = fe.error("average", fe.Noise(stats.expon(-0.3, 0.3), 0.6, 7))
    assert found == pytest.approx(stats.gamma.cdf(7 * 0.2, 7, scale=0.3), abs=1e-7)


def test_a_convolution_refuses_a_value_below_its_resolution():
    with pytest.raises(ValueError, match="too near 0 for a numerical convolution"):
        fe.error("average", fe.Noise(stats.norm(scale=0.1), 0.9, 11))
    assert fe.error("average", fe.Noise(stats.uniform(-0.1, 0.2), 0.9, 11)) == 0


def test_a_scipy_distribution_refuses_digits_and_the_plain_form():
    model = fe.Noise(stats.t(3), 0.6, 5)
    with pytest.raises(ValueError, match="digits are not available"):
        fe.error("vote", model, digits=30)
    with pytest.raises(ValueError, match="plain=True is not possible"):
        fe.formula("vote", model, plain=True)


@pytest.mark.parametrize("model", [fe.Cauchy(0.6, 1, 5), fe.Noise(stats.t(2), 0.6, 5)])
def test_the_central_limit_is_refused_without_a_variance(model):
    with pytest.raises(fe.NoFormula, match="variance"):
        fe.error("average_clt", model)
