"""Sympy's calculus on our formulas is right, or it refuses."""

import inspect
import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy
from mpmath import mp
from scipy import integrate, stats
from sympy import Q, Rational, S, limit, log, oo, series

import fusionerr as fe
from fusionerr.symbolic.distributions import NormalCDF, NormalPDF, UniformCDF
from fusionerr.symbols import L, b, p, rho, scale, sigma

F, HALF = fe.formula, S.Half


def near(value, rel=1e-12):
    return pytest.approx(value, rel=rel, abs=0)


def coefficients(expr, x, at, terms, side="+"):
    polynomial = series(expr, x, at, terms, side).removeO()
    return [polynomial.diff(x, n).subs(x, at) / math.factorial(n) for n in range(terms)]


@pytest.mark.parametrize(
    ("rule", "model", "function"),
    [
        ("single", fe.Normal(sigma=1), lambda d: mp.ncdf(-d)),
        ("single", fe.Logistic(scale=1), lambda d: 1 / (1 + mp.exp(d))),
        ("single", fe.Cauchy(scale=1), lambda d: 0.5 - mp.atan(d) / mp.pi),
        ("oracle", fe.Normal(sigma=1, L=3), lambda d: mp.ncdf(-d) ** 3),
        ("vote", fe.Normal(sigma=1, L=3), lambda d: 3 * mp.ncdf(-d) ** 2 - 2 * mp.ncdf(-d) ** 3),
        # The midrange of two is their average.
        ("minimum", fe.Normal(sigma=1, L=2), lambda d: mp.ncdf(-d * mp.sqrt(2))),
    ],
)
def test_six_terms_at_one_half_are_taylors(rule, model, function):
    with mpmath.workdps(40):
        expected = [*map(float, mpmath.taylor(function, 0, 5))]
    found = sympy.lambdify((), coefficients(F(rule, model), p, HALF, 6))()
    assert found == pytest.approx(expected, rel=1e-10, abs=1e-20)


@pytest.mark.parametrize(
    ("rule", "model", "at", "side", "expected"),
    [
        ("average", fe.Uniform(b=0.5, L=2), HALF, "+", [HALF, -2, 2]),
        ("average", fe.Uniform(b=0.5, L=2), HALF, "-", [HALF, -2, -2]),
        ("median", fe.Uniform(b=0.5, L=2), HALF, "-", [HALF, -2, -2]),
        ("single", fe.Laplace(scale=1), HALF, "-", [HALF, -HALF, -HALF / 2]),
        ("average", fe.Laplace(scale=1, L=2), HALF, "+", [HALF, -HALF, 0, Rational(1, 3)]),
        ("oracle", fe.Uniform(b=0.25, L=2), Rational(3, 4), "-", [0, 0, 4]),
        ("oracle", fe.Uniform(b=0.25, L=2), Rational(3, 4), "+", [0, 0, 0]),
        ("vote", fe.PatternOfSuccess(L=3), Rational(2, 3), "-", [0, -Rational(3, 2)]),
        ("vote", fe.PatternOfSuccess(L=3), Rational(2, 3), "+", [0, 0]),
        ("vote", fe.Voters(L=5), 1, "-", [0, 0, 0, -10, -15]),
    ],
)
def test_a_series_at_a_kink_is_that_of_its_side(rule, model, at, side, expected):
    assert coefficients(F(rule, model), p, at, len(expected), side) == expected


def test_a_series_keeps_the_cases_of_an_L_that_is_not_given():
    slope = coefficients(F("vote", fe.Voters()), p, HALF, 2)[1]
    assert [slope.subs(L, size).doit() for size in (2, 3, 4)] == [-1, -S(3) / 2, -S(3) / 2]


def test_the_first_effect_of_correlation_on_three_votes_is_that_of_the_heat_equation():
    z = -1 / 3
    expected = 3 * stats.norm.pdf(z) ** 2 * (1 - 2 * stats.norm.cdf(z))
    assert float(coefficients(F("vote", fe.Normal(0.6, 0.3, 3, None)), rho, 0, 2)[1]) == near(
        expected
    )


EDGE = Rational(3, 4)


@pytest.mark.parametrize(
    ("expr", "x", "at", "side", "expected"),
    [
        (lambda: F("single", fe.Uniform(b=0.25)) / (EDGE - p), p, EDGE, "-", 2),
        (lambda: F("single", fe.Uniform(b=0.25)) / (EDGE - p), p, EDGE, "+", 0),
        (lambda: F("single", fe.Uniform(b=0.25)).diff(p), p, EDGE, "-", -2),
        (
            lambda: F("average", fe.Normal(0.6, 0.3, rho=0.2)),
            L,
            oo,
            "-",
            stats.norm.cdf(-(5**0.5) / 3),
        ),
        (lambda: F("vote", fe.Normal(0.7, L=5)), sigma, 0, "+", 0),
        (lambda: F("minimum", fe.Normal(0.7, L=5)), sigma, oo, "-", 0.5),
        (lambda: sigma**2 * log(F("vote", fe.Normal(0.7, L=5))), sigma, 0, "+", -3 * 0.2**2 / 2),
        (
            lambda: (NormalCDF(-L) / NormalPDF(L) * L - 1) * L**2,
            L,
            oo,
            "-",
            -1,
        ),
        (lambda: F("vote", fe.Cauchy(0.7, L=3)) / scale**2, scale, 0, "+", 3 * (5 / math.pi) ** 2),
        (
            lambda: (F("minimum", fe.Normal(sigma=1, L=2)) - HALF) / (p - HALF),
            p,
            HALF,
            "+",
            -(math.pi**-0.5),
        ),
    ],
)
def test_a_limit_is_right(expr, x, at, side, expected):
    assert float(limit(expr(), x, at, side)) == near(expected)


def test_the_floor_under_correlation_is_a_limit_in_rho_too():
    floor = limit(F("average", fe.Normal(0.6, 0.3, rho=None)), L, oo)
    assert floor == NormalCDF(-1 / (3 * sympy.sqrt(rho)))


@pytest.mark.parametrize(
    "model", [fe.Voters(L=5), fe.Laplace(scale=0.4, L=4), fe.Uniform(b=0.4, L=4)]
)
@pytest.mark.parametrize("at", [HALF, Rational(3, 5)])
def test_a_difference_quotient_tends_to_the_slope(model, at):
    rule = "vote" if model.outputs == "labels" else "median"
    expr, step = F(rule, model), 1e-7
    slope = np.diff(fe.error(rule, model.replace(p=[float(at), float(at) + step])))[0] / step
    assert float(limit((expr - expr.subs(p, at)) / (p - at), p, at).evalf(8)) == near(slope, 1e-5)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: limit(F("vote", fe.Normal(L=5)), sigma, 0),
        lambda: limit(F("vote", fe.Voters()), L, oo),
        lambda: limit(F("vote", fe.Voters(0.7, rho=0.1)), L, oo),
        lambda: limit(F("average", fe.Uniform(0.6, 0.4)), L, oo),
        lambda: limit(F("median", fe.Normal(0.7)), sigma, 0),
        lambda: series(F("single", fe.Laplace()), p, HALF, 3),
        lambda: series(F("single", fe.Uniform()), p, Rational(3, 5), 2),
        lambda: series(F("vote", fe.Voters(0.7)), L, 5, 2),
        lambda: limit(sigma**2 * log(F("minimum", fe.Normal(0.7, L=5))), sigma, 0),
        lambda: limit(
            F("vote", fe.Voters(0.7)) / F("oracle", fe.Voters(0.16)) ** HALF * L**HALF, L, oo
        ),
    ],
)
def test_what_depends_on_a_sign_or_a_rate_that_is_not_known_is_refused(ask):
    with pytest.raises(NotImplementedError):
        ask()


@pytest.mark.parametrize(
    ("rule", "model"),
    [
        ("average", fe.Normal(sigma=0.3, L=9)),
        ("oracle", fe.Normal(sigma=0.3, L=3)),
        *(
            ("single", noise(None, 0.3))
            for noise in (fe.Uniform, fe.Laplace, fe.Logistic, fe.Cauchy)
        ),
    ],
)
def test_solve_inverts_a_distribution_function(rule, model):
    (root,) = sympy.solve(F(rule, model) - Rational(1, 4), p)
    assert fe.error(rule, model.replace(p=float(root))) == near(0.25)
    assert sympy.solve(F("single", model) - 2, p) == []


@pytest.mark.parametrize("rule", ["single", "minimum", "average", "vote", "oracle"])
def test_an_integral_across_a_kink_is_exact(rule):
    model = fe.Uniform(b=0.25, L=3)
    expected = integrate.quad(
        lambda x: fe.error(rule, model.replace(p=x)), 0.4, 1, points=[0.5, 0.75]
    )
    found = sympy.integrate(F(rule, model), (p, Rational(2, 5), 1))
    assert found.is_Rational
    assert float(found) == near(expected[0], 1e-7)


def test_sympy_does_not_integrate_a_step_as_a_constant():
    weighted = sympy.integrate(p * F("vote", fe.Voters(L=oo)), (p, 0, 1))
    assert weighted.has(sympy.Integral)
    assert weighted.rewrite(sympy.Piecewise).doit() == Rational(1, 8)


def test_refine_takes_the_case_that_holds():
    assert sympy.refine(F("single", fe.Uniform()), (b > 0) & (p > b + HALF)) == 0
    assert sympy.refine(F("vote", fe.Voters()), Q.odd(L)) == F("vote", fe.Voters(), assume="book")


def test_refine_takes_negated_predicates():
    vote, single = F("vote", fe.Voters()), F("single", fe.Uniform())
    assert sympy.refine(vote, ~Q.even(L)) == F("vote", fe.Voters(), assume="book")
    assert sympy.refine(single, Q.positive(b) & ~Q.negative(p - b - HALF)) == 0


def test_a_node_is_nan_outside_its_domain():
    vote = F("vote", fe.Voters())
    found = sympy.lambdify((p, L), vote)(np.array([0.6, 0.6, 1.2, 0.6]), np.array([3, 1.5, 3, -1]))
    assert found == pytest.approx([0.352, math.nan, math.nan, math.nan], nan_ok=True)
    assert mpmath.isnan(sympy.lambdify((p, L), vote, "mpmath")(0.6, 1.5))
    for expr in (vote, F("minimum", fe.Normal()), F("average", fe.Uniform())):
        assert expr.subs(L, Rational(3, 2)) is S.NaN


def test_nodes_know_their_special_values():
    assert [NormalPDF(0), NormalPDF(-oo), UniformCDF(HALF)] == [
        1 / sympy.sqrt(2 * sympy.pi),
        0,
        HALF,
    ]
    assert F("vote", fe.Voters()).subs(p, 1) == 0
    assert F("minimum", fe.Normal(L=4)).subs(p, HALF) == HALF


def test_lambdify_takes_indexed_symbols_and_plot_takes_a_formula():
    A = sympy.IndexedBase("A")
    expr = F("minimum", fe.Normal(L=2)).subs({p: A[0], sigma: A[1]})
    assert sympy.lambdify(A, expr)([0.6, 0.3]) == near(stats.norm.cdf(-(2**0.5) / 3))
    x, y = sympy.plot(F("vote", fe.Voters(L=5)), (p, 0.5, 1), show=False, n=9, adaptive=False)[
        0
    ].get_points()
    assert y == pytest.approx(stats.binom.cdf(2, 5, x))


@pytest.mark.parametrize("wide", [100, 10**12])
@pytest.mark.parametrize(("rule", "size", "rho"), [("vote", 3, 0.3), ("minimum", 2, 0)])
def test_a_series_keeps_its_small_coefficients(rule, size, rho, wide):
    def error(d):
        """The midrange of two is their average. Votes are integrated over the shared noise."""
        if rule == "minimum":
            return mp.ncdf(-d * mp.sqrt(2))
        nodes, weights = np.polynomial.hermite_e.hermegauss(60)
        wrong = (mp.ncdf((-d - rho**0.5 * u) / (1 - rho) ** 0.5) for u in nodes)
        return mp.fdot(weights, (3 * q**2 - 2 * q**3 for q in wrong)) / weights.sum()

    expected = mpmath.taylor(error, 0, 3)
    found = coefficients(F(rule, fe.Normal(None, wide, size, rho)), p, HALF, 4)
    assert found[::2] == [HALF, 0]
    for order in (1, 3):
        assert float(found[order].evalf(10)) * wide**order == near(float(expected[order]), 1e-8)


def test_an_error_next_to_one_half_is_not_taken_for_it():
    at, model = HALF + Rational(1, 10**15), fe.Normal(sigma=1, L=2)
    (value,) = coefficients(F("minimum", model), p, at, 1)
    assert float((value - HALF).evalf(8)) == near(-1e-15 / math.pi**0.5, 1e-6)


def test_a_coefficient_that_vanishes_by_symmetry_does_not_make_a_limit_infinite():
    slope = F("minimum", fe.Normal(sigma=1, L=2)).diff(p)
    found = limit((slope - slope.subs(p, HALF)) / (p - HALF) ** 2, p, HALF)
    assert float(found.evalf(10)) == near(math.pi**-0.5, 1e-8)


def test_an_algebraic_tail_has_a_series():
    expected = [0, 5 / sympy.pi, 0, -(5**3) / (3 * sympy.pi)]
    assert coefficients(F("single", fe.Cauchy(0.7)), scale, 0, 4) == expected
    assert coefficients(F("single", fe.Cauchy(0.3)), scale, 0, 2) == [1, -expected[1]]
    with pytest.raises(NotImplementedError):
        series(F("single", fe.Normal(0.7)), sigma, 0, 2)


@pytest.mark.parametrize(
    ("model", "expected"), [(fe.Normal(sigma=1), 2 / sympy.pi), (fe.Laplace(scale=1), 2)]
)
def test_the_ratio_of_exponents_tends_to_the_sign_tests_efficiency(model, expected):
    assert limit(fe.exponent("vote", model) / fe.exponent("average", model), p, HALF) == expected


@pytest.mark.parametrize("solver", ["secant", "newton", "muller"])
def test_nsolve_finds_the_root_or_raises(solver):
    gap = F("vote", fe.Voters(L=9)) - 0.01
    assert float(sympy.nsolve(gap, p, (0.8, 0.85))) == near(1 - stats.beta.ppf(0.01, 5, 5))
    with pytest.raises(ValueError, match="nsolve"):
        sympy.nsolve(gap, p, 0.999, solver=solver)


def test_a_lambdified_function_is_refused_in_another_process():
    source = inspect.getsource(sympy.lambdify(p, F("vote", fe.Voters(L=5))))
    code = (
        "import sympy, fusionerr as fe; from fusionerr.symbolic.core.lambdified import *\n"
        "sympy.lambdify(fe.symbols.p, fe.formula('oracle', fe.Normal(sigma=1, L=5)))\n"
        f"{source}\n_lambdifygenerated(0.6)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "made in another process" in run.stderr


@pytest.mark.parametrize("at", [0.1, 0.5, 0.6, 0.9])
def test_the_vote_of_members_with_one_noise_has_the_slope_of_the_middle_one(at):
    vote = F("vote", fe.UnequalNormal(None, [0.02, 0.03, 0.1], rho=1))
    slope = -math.exp(-(((0.5 - at) / 0.03) ** 2) / 2) / (0.03 * math.sqrt(2 * math.pi))
    assert sympy.lambdify(p, vote.diff(p))(at) == pytest.approx(slope, rel=1e-11, abs=0)


def test_doit_leaves_an_integral_whose_integrand_is_too_long_to_write_out():
    items = fe.Population(fe.Voters(L=1501), p=stats.uniform(0.5, 0.4))
    formula = fe.formula(fe.FirstToLead(3), items)
    assert formula.doit() == formula


@pytest.mark.parametrize("simultaneous", [False, True])
def test_a_case_that_does_not_apply_may_divide_by_zero(simultaneous):
    alone = fe.formula(fe.ThresholdVote(0.6), fe.PatternOfSuccess(0.6))
    assert alone.subs({fe.symbols.L: 1}, simultaneous=simultaneous) == S(2) / 5
    limit = fe.formula("majority", fe.OpenAnswers(0.6, 0.5, sympy.oo, rho=0.25, blank=None))
    assert limit.subs({sympy.Symbol("blank"): 1}, simultaneous=simultaneous) == 1
