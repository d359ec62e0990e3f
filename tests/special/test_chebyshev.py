"""Interpolation of a costly logarithm over many points."""

import numpy as np
import pytest
from scipy import special

from fusionerr.special.core.chebyshev import LEVELS, SCALES, interpolate


def counted(function):
    def calling(x):
        calling.points += x.size
        assert calling.low <= x.min() <= x.max() <= calling.high
        return function(x)

    calling.points = 0
    return calling


@pytest.mark.parametrize(
    ("function", "x", "axis"),
    [
        (special.log_ndtr, np.linspace(-5, 0, 5000), LEVELS),
        (special.log_ndtr, np.linspace(-2, 2, 50_000), LEVELS),
        (special.log_ndtr, -np.geomspace(1e-9, 1e4, 20_000), LEVELS),
        (lambda x: np.log(special.stdtr(1, x)), np.sinh(np.linspace(-20, 5, 20_000)), LEVELS),
        (lambda x: -abs(x - 0.3), np.linspace(-3, 3, 20_000), LEVELS),
        (lambda x: special.log_ndtr(-0.1 / x), np.geomspace(1e-3, 1e3, 20_000), SCALES),
    ],
)
def test_a_logarithm_keeps_its_digits_with_few_calls_inside_the_range(function, x, axis):
    x, calling = np.random.default_rng(0).permutation(x), counted(function)
    calling.low, calling.high = x.min(), x.max()
    assert interpolate(calling, x, axis) == pytest.approx(function(x), rel=2e-14, abs=1e-12)
    assert calling.points < x.size / 5


@pytest.mark.parametrize("x", [np.full(300, -0.7), np.zeros(300), np.arange(300) * 1e-17])
def test_a_range_of_no_width_and_infinite_points_are_taken_too(x):
    x = np.append(x, [-np.inf, np.inf])
    assert interpolate(special.log_ndtr, x) == pytest.approx(special.log_ndtr(x), abs=1e-14)


def test_the_rounding_of_a_deep_tail_does_not_spread_to_probabilities_that_floats_hold():
    rng = np.random.default_rng(0)
    for _ in range(400):
        members, start = 10 ** rng.uniform(0, 3), rng.uniform(-5, 0)
        x = np.sinh(rng.uniform(start, start + rng.uniform(1, 6), 1000))
        expected = members * special.log_ndtr(x)
        found = interpolate(lambda z, n=members: n * special.log_ndtr(z), x)
        assert abs(found - expected)[expected > -700].max(initial=0) < 4e-12
