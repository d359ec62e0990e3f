"""Limits as L grows, under a noise whose support has a gap or is not what it declares."""

import math
from itertools import product

import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe

SPLIT = stats.rv_histogram(([1, 0, 1], [-0.5, -0.3, 0.3, 0.5]), density=False)


class Split(fe.extend.NoiseModel):
    """Uniform on [-2, -1] and [1, 2]."""

    p: fe.extend.Parameter = None
    scale: fe.extend.Parameter = None
    L: fe.extend.Parameter = None

    def f(self, x):
        return sympy.Piecewise((sympy.S.Half, abs(x) > 1), (0, True))

    def F(self, x):
        ramps = (sympy.Min(1, sympy.Max(0, x - start)) for start in (-2, 1))
        return sum(ramps) / 2

    def quantile(self, u):
        return 2 * u + np.where(u < 0.5, -2, 0)


def by_coins(posteriors, gap):
    """Each class's median is just below the gap or just above it."""
    won = 0
    for sides in product((0, 1), repeat=len(posteriors)):
        medians = np.round(np.add(posteriors, np.multiply(sides, gap + 1e-6)), 9)
        won += (medians[0] == medians.max()) / np.sum(medians == medians.max())
    return 1 - won / 2 ** len(posteriors)


@pytest.mark.parametrize(
    "posteriors",
    [[0.7, 0.3], [0.8, 0.2], [0.2, 0.8], [0.9, 0.1], [0.4, 0.4, 0.2], [0.1, 0.75, 0.1, 0.05]],
)
def test_medians_that_fall_in_a_gap_are_decided_by_coins(posteriors):
    expected = by_coins(posteriors, 0.6)
    for noise in (fe.Noise(SPLIT, L=math.inf), Split(scale=0.3, L=math.inf)):
        assert fe.error("median", fe.SoftMulticlass(posteriors, noise)) == pytest.approx(expected)


def test_a_large_ensemble_agrees_with_the_coins():
    model = fe.SoftMulticlass([0.8, 0.2], fe.Noise(SPLIT, L=2001))
    assert fe.error("median", model) == pytest.approx(by_coins([0.8, 0.2], 0.6), abs=1e-6)


@pytest.mark.parametrize(
    "noise",
    [
        stats.dweibull(5, scale=0.3),
        stats.rv_histogram(([2, 0, 1], [-0.5, -0.3, 0.3, 0.5]), density=False),
    ],
)
def test_a_zero_of_the_density_or_a_gap_elsewhere_does_not_split_the_median(noise):
    assert fe.error("median", fe.SoftMulticlass([0.7, 0.3], fe.Noise(noise, L=math.inf))) == 0


@pytest.mark.parametrize("rule", ["median", "vote"])
def test_on_two_classes_a_half_in_the_gap_errs_half_the_time(rule):
    edges = [-0.5, -0.47, -0.41, -0.3, 0.3, 0.5]
    rounded = stats.rv_histogram(([1, 2, 4, 0, 7], edges), density=False)
    p = [0.1, 0.3, 0.7, 0.9]
    for model in (fe.Noise(rounded, p, math.inf), Split(p, 0.3, math.inf)):
        assert fe.error(rule, model).tolist() == [1, 0.5, 0.5, 0]


def test_a_component_of_no_weight_changes_nothing():
    def padded(part, unused):
        return stats.Mixture([part, unused], weights=[1.0, 0.0])

    # The error is (2/3)**L / 2.
    model = fe.Noise(padded(stats.Uniform(a=-0.3, b=0.3), stats.Uniform(a=-2, b=0)), 0.6)
    assert fe.error("minimum", model.replace(L=math.inf)) == 0
    assert fe.exponent("minimum", model) == pytest.approx(math.log(1.5))
    right, wrong = stats.Uniform(a=0, b=2), padded(stats.Uniform(a=0, b=1), stats.Normal())
    scored = fe.Scored(fe.Voters(0.3, math.inf), right=right, wrong=wrong)
    assert fe.error("best_score", scored) == 0


@pytest.mark.parametrize("declared", [{}, {"a": -2, "b": 0.5}])
def test_a_range_that_is_declared_too_wide_changes_nothing(declared):
    class Box(stats.rv_continuous):
        def _pdf(self, x):
            return (abs(x) < 0.3) / 0.6

        def _cdf(self, x):
            return np.clip(x / 0.6 + 0.5, 0, 1)

    model = fe.Noise(Box(**declared), 0.6)
    assert fe.error("minimum", model.replace(L=math.inf)) == 0
    assert fe.exponent("minimum", model) == pytest.approx(math.log(1.5))
