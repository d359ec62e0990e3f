import itertools
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from scipy.special import betainc

import fusionerr as fe
from fusionerr.special import beta_binomial
from fusionerr.symbols import p, rho


def by_beta_functions(counts, n, q, correlation):
    with mpmath.workdps(90):
        a, b = (x * (1 / mpmath.mpf(correlation) - 1) for x in (mpmath.mpf(q), 1 - mpmath.mpf(q)))
        terms = (mpmath.binomial(n, j) * mpmath.beta(j + a, n - j + b) for j in counts)
        return float(mpmath.log(mpmath.fsum(terms) / mpmath.beta(a, b)))


@pytest.mark.parametrize(("k", "n"), [(1, 1), (2, 4), (1, 50), (51, 101), (101, 101)])
def test_both_tails_are_sums_of_beta_functions(k, n):
    for q, correlation in itertools.product([1e-40, 0.3, 1 - 1e-9], [1e-15, 0.02, 1 - 1e-12]):
        expected = [by_beta_functions(j, n, q, correlation) for j in (range(k, n + 1), range(k))]
        found = beta_binomial.log_tail([k, n - k + 1], n, [q, 1 - q], [1 - q, q], correlation)
        assert found.min() == pytest.approx(min(expected), rel=1e-12, abs=0)
        assert np.exp(found).sum() == pytest.approx(1, rel=1e-14)
        assert found.argmin() == np.argmin(expected)


def test_a_tiny_correlation_is_nearly_independence():
    errors = fe.error("vote", fe.Voters(p=0.7, L=11, rho=[0, 1e-300, 1e-15, 1]))
    expected = [0.07822479096, 0.07822479096, 0.078224790960001132, 0.3]
    assert errors == pytest.approx(expected, rel=1e-13, abs=0)


def test_sure_members_stay_sure_under_correlation():
    assert fe.error("vote", fe.Voters(p=[0, 1], L=4, rho=0.5)).tolist() == [1, 0]


def test_a_billion_members_err_at_the_floor():
    floor = betainc(0.7 * 9, 0.3 * 9, 0.5)
    assert fe.error("vote", fe.Voters(0.7, 10**9, 0.1)) == pytest.approx(floor, rel=1e-7)


def test_a_flat_beta_makes_every_count_as_likely_as_the_next():
    model = fe.Voters(p=0.5, L=10**6 - 1, rho=sympy.Rational(1, 3))
    assert fe.error(fe.AtLeast(123_456), model) == pytest.approx(0.123456, rel=1e-12)


@pytest.mark.parametrize(("q", "r"), [(0.375, 0.001), (2**-40, 1e-20), (1 - 2**-40, 0.999)])
def test_the_integral_for_a_long_sum_agrees_with_adding_every_term(monkeypatch, q, r):
    with mpmath.workdps(30):
        arguments = 1001, 2001, mpmath.mpf(q), mpmath.mpf(1 - q), mpmath.mpf(r)
        direct = beta_binomial.precise_tail(*arguments)
        monkeypatch.setattr(beta_binomial, "_MOST_DIRECT_TERMS", 0)
        assert abs(beta_binomial.precise_tail(*arguments) / direct - 1) < 1e-29


@pytest.mark.parametrize("by", [(), (p,), (rho,), (p, rho)], ids=str)
@pytest.mark.parametrize("point", [(0.7, 0.1), (0.2, 0), (1, 0.5)], ids=str)
def test_two_members_and_their_derivatives_follow_from_the_covariance(by, point):
    formula, expected = fe.formula("oracle", fe.Voters(L=2, rho=None)), (1 - p) * (1 - p + p * rho)
    if by:
        formula, expected = formula.diff(*by), expected.diff(*by)
    value = float(expected.subs(dict(zip((p, rho), point, strict=True))))
    assert sympy.simplify(formula.doit() - expected) == 0
    assert sympy.lambdify((p, rho), formula)(*point) == pytest.approx(value, rel=1e-12, abs=1e-18)
    assert pickle.loads(pickle.dumps(formula)) == formula


def test_a_compiled_derivative_takes_one_member():
    p, L = fe.symbols.p, fe.symbols.L
    slope = sympy.lambdify((p, L), fe.formula("vote", fe.Voters(rho=0.2)).diff(p))
    assert slope(0.42, np.array([1, 2])) == pytest.approx([-1, -1], rel=1e-12)


@pytest.mark.parametrize("zeros", [45, 60, 200])
def test_the_floor_keeps_its_digits_where_voters_all_but_act_as_one(zeros):
    """Both shapes are near 0, and the floor is within 1 - rho of one voter's error."""
    model = fe.Voters(0.6, np.inf, rho=1 - sympy.Rational(1, 10**zeros))
    with mpmath.workdps(50):
        assert abs(fe.error("vote", model, digits=40) - mpmath.mpf("0.4")) < 1e-40
