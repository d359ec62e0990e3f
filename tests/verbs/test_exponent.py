import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy import optimize, stats

import fusionerr as fe


@pytest.mark.parametrize(
    ("rule", "model"),
    [
        ("vote", fe.Voters(0.7)),
        ("oracle", fe.Normal(0.6, 0.3)),
        ("median", fe.Cauchy(0.7, 0.3)),
        ("minimum", fe.Uniform(0.6, 0.3)),
        ("average_clt", fe.Uniform(0.6, 0.3)),
        *(
            ("average", noise(0.7, 0.3))
            for noise in (fe.Normal, fe.Uniform, fe.Laplace, fe.Logistic)
        ),
        ("minimum", fe.Noise(stats.expon(-0.3, 0.3), 0.6)),
    ],
)
def test_the_exponent_is_the_slope_of_the_log_error(rule, model):
    far, farther = fe.log_error(rule, model.replace(L=[80_001, 90_001]))
    assert fe.exponent(rule, model) == pytest.approx((far - farther) / 10_000, abs=1e-5)


def test_the_plurality_has_the_exponent_of_its_strongest_rival():
    expected = -math.log(0.2 + 2 * math.sqrt(0.5 * 0.3))
    assert fe.exponent("vote", fe.Multiclass([0.5, 0.2, 0.3])) == pytest.approx(expected, rel=1e-13)


def test_cramers_rate_is_found_for_a_scipy_distribution():
    # The rate of exponential noise at the level a is a - 1 - log a.
    found = fe.exponent("average", fe.Noise(stats.expon(-0.3, 0.3), 0.6))
    assert found == pytest.approx(2 / 3 - 1 - math.log(2 / 3), rel=1e-9)


@pytest.mark.parametrize("rule", ["average", "product"])
def test_clipped_sums_have_the_exponent_that_their_errors_approach(rule):
    model = fe.Clipped(fe.Uniform(0.8, 0.7 if rule == "average" else 0.6))
    near, far = fe.log_error(rule, model.replace(L=[8, 12] if rule == "product" else [100, 200]))
    slope = (near - far) / (4 if rule == "product" else 100)
    assert fe.exponent(rule, model) == pytest.approx(slope, rel=0.1)


@pytest.mark.parametrize(
    ("rule", "model"),
    [
        ("single", fe.Voters(0.9)),
        ("single", fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Normal(sigma=0.001))),
        ("vote", fe.Voters(0.4)),
        ("vote", fe.Voters(0.9, rho=0.01)),
        ("vote", fe.PatternOfFailure(0.9)),
        ("minimum", fe.Normal(0.9, 0.001)),
        ("minimum", fe.Clipped(fe.Uniform(0.6, 0.8))),
        ("average", fe.Cauchy(0.9, 0.1)),
        ("average", fe.Noise(stats.t(5), 0.9)),
        ("average", fe.Noise(stats.gumbel_l(), 0.6)),
    ],
)
def test_it_is_0_where_the_error_does_not_fall_exponentially(rule, model):
    assert fe.exponent(rule, model) == 0


def test_it_is_infinite_where_the_error_is_0_and_exact_next_to_chance():
    assert fe.exponent("average", fe.Uniform(0.7, 0.2)) == np.inf
    assert fe.exponent("vote", fe.Voters(0.5 + 2**-30)) == pytest.approx(2**-59, rel=1e-6, abs=0)


def test_free_parameters_give_the_closed_form():
    expr = fe.exponent("average", fe.Normal(p=0.75))
    assert sympy.simplify(expr.subs("sigma", 2)) == sympy.Rational(1, 128)


@pytest.mark.parametrize(
    ("rule", "model", "expected"),
    [
        ("vote", fe.Normal(0.5000001, 1), 1e-14 / math.pi),
        ("median", fe.Normal(0.6, 1e8), 1e-18 / math.pi),
        ("vote", fe.Logistic(0.6, 1e30), 1e-62 / 8),
        ("average", fe.Uniform(0.6, 1e8), 1.5e-18),
        ("average", fe.Logistic(0.6, 1e8), 1.5e-18 / math.pi**2),
        (fe.ThresholdVote(0.7), fe.Voters(0.70000000000001), 1e-28 / 0.42),
        ("vote", fe.Multiclass([0.40000000000002, 0.39999999999998, 0.2]), 16e-28 / 1.6),
    ],
)
def test_next_to_chance_it_is_the_square_of_the_lead_over_twice_the_variance(rule, model, expected):
    assert fe.exponent(rule, model) == pytest.approx(expected, rel=1e-12, abs=0)


def test_the_series_for_a_small_rate_joins_the_search_for_a_large_one():
    for lead in (0.0255, 0.0262):
        s = optimize.brentq(lambda s, y=lead: 1 / math.tanh(s) - 1 / s - y, 1e-3, 1)
        expected = s * lead - math.log(math.sinh(s) / s)
        assert fe.exponent("average", fe.Uniform(0.5 + lead, 1)) == pytest.approx(
            expected, rel=1e-10
        )


def test_a_chance_that_underflows_is_not_taken_for_0():
    model = fe.Noise(stats.gamma(300, -0.2, 0.001), 0.699)
    expected = -(math.log(4) + float(mpmath.log(mpmath.gammainc(300, 0, 1, regularized=True)))) / 2
    assert fe.exponent("vote", model) == pytest.approx(expected, rel=1e-9)
    assert fe.exponent("single", fe.Clipped(fe.Normal(0.9, 1e-3))) == 0


def test_a_sum_of_log_odds_next_to_chance_has_the_rate_of_its_first_two_moments():
    square = stats.uniform(0.2, 0.6).expect(lambda x: math.log(x / (1 - x)) ** 2)
    expected = (1e-7 * math.log(16) / 0.6) ** 2 / (2 * square)
    assert fe.exponent("product", fe.Uniform(0.5000001, 0.3)) == pytest.approx(
        expected, rel=1e-6, abs=0
    )
