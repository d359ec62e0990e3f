"""An infinite L."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy import special, stats

import fusionerr as fe

INF = math.inf


@pytest.mark.parametrize(
    ("rule", "model", "expected"),
    [
        ("vote", fe.Voters([0.4, 0.5, 0.6], INF), [1, 0.5, 0]),
        ("vote", fe.Voters(0.7, sympy.oo, 0.1), stats.beta.cdf(0.5, 6.3, 2.7)),
        ("vote", fe.Voters(0.7, [1, INF, 3]), [0.3, 0, 0.216]),
        ("vote", fe.Normal(0.6, 1e30, INF), 0),
        ("oracle", fe.Normal(0.1, 1e-3, INF), 0),
        ("oracle", fe.Uniform([0.3, 0.31], 0.2, INF), [1, 0]),
        ("median", fe.Normal(0.6, 0.3, INF, 0.2), stats.norm.cdf(-0.1 / 0.3 / 0.2**0.5)),
        ("minimum", fe.Laplace(0.6, 0.3, INF), special.expit(-2 / 3)),
        ("minimum", fe.Cauchy(0.9, 0.1, INF), 0.5),
        ("minimum", fe.Noise(stats.expon(-0.4), 0.6, INF), 0),
        ("minimum", fe.Noise(stats.beta(9, 1, -0.4, 0.5), 0.6, INF), 1),
        ("average", fe.Cauchy(0.6, 0.1, INF), 0.25),
        (
            "product",
            fe.Clipped(fe.Uniform([0.6, 0.6, 0.4, 0.6], [0.3, 0.5, 0.5, 0.7], INF)),
            [0, 0, 1, 0.5],
        ),
        ("average", fe.Clipped(fe.Noise(stats.expon(-0.9, 2), 0.6, INF)), 0),
        (fe.ThresholdVote(0.7), fe.Uniform(0.7, 0.5, INF), 0.5),
        ("average", fe.Noise(stats.gamma(3, -0.3, 0.1), 0.5, INF), 0.5),
        ("vote", fe.PatternOfFailure(0.8, INF), 0.4),
        ("vote", fe.Multiclass([0.4, 0.4, 0.2], INF), 0.5),
    ],
)
def test_the_error_is_the_limit(rule, model, expected):
    assert fe.error(rule, model) == pytest.approx(expected, rel=1e-12, abs=0)
    assert fe.accuracy(rule, model) == pytest.approx(1 - np.array(expected), rel=1e-12, abs=0)


def test_a_floor_keeps_its_digits_far_down():
    with mpmath.workdps(60):
        a, b = mpmath.mpf(7 * 9999) / 10, mpmath.mpf(3 * 9999) / 10
        below = mpmath.quad(
            lambda t: (1 - t) ** (a - 1) * (1 + t) ** (b - 1), [0, 0.001, 0.01, 0.1, 1]
        )
        expected = below / 2 ** (a + b - 1) / mpmath.beta(a, b)
        model = fe.Voters(0.7, INF, 1e-4)
        assert abs(fe.error("vote", model, digits=25) / expected - 1) < 1e-24
    assert fe.log_error("vote", model) == pytest.approx(float(mpmath.log(expected)), rel=1e-13)


def test_compare_ranks_the_limits():
    ranked = fe.compare(fe.Laplace(0.6, 0.3, INF))
    assert list(ranked)[-2:] == ["minimum", "single"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: fe.simulate("vote", fe.Voters(0.6, INF)), "L must be finite here"),
        (lambda: fe.verify("vote", fe.Voters(0.6, [3, INF])), "L must be finite here"),
        (lambda: fe.threshold_vote(fe.Voters(0.6, INF), 0.7), "no formula for the limit"),
        (lambda: fe.error(fe.WeightedVote([1, 2]), fe.Voters(0.6, INF)), "fix L"),
        (lambda: fe.error(fe.TrimmedMean(0.2), fe.Normal(0.6, 1, INF)), "give a large L"),
        (lambda: fe.Normal(0.6, 1, INF, -0.01), "rho must be at least"),
        (lambda: fe.plot.curves(fe.Voters(0.6), "vote", L=[1, INF]), "L must be finite"),
        (lambda: fe.Voters(0.6, -INF), "L must be a whole number"),
    ],
)
def test_what_needs_a_finite_L_says_so(ask, message):
    with pytest.raises(ValueError, match=message):
        ask()
