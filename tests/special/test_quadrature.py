"""An integrand may have several peaks, however narrow and however far apart."""

import math
from fractions import Fraction

import numpy as np
import pytest
from mpmath import mp
from scipy import stats

import fusionerr as fe
from fusionerr.special.core.quadrature import integrate, mean_over_beta


@pytest.mark.parametrize("far", [3.3, 40.0, 2e3, 7e4])
@np.errstate(all="ignore")
def test_a_second_narrow_peak_is_counted_without_a_hint(far):
    def integrand(_, x):
        return 1, np.logaddexp(stats.norm.logpdf(x, 0, 0.01), stats.norm.logpdf(x, far, far / 1e3))

    _, log = integrate(integrand, np.array([-np.inf]), np.array([np.inf]))
    assert log == pytest.approx(math.log(2), rel=1e-11)


# With g and G the pdf and the cdf of a median, and d the classes' distance in scales, the error is
# G(-d/2)**2 plus twice the integral from -d/2 of g(x) G(-x - d). It was taken in mpmath.
MEDIANS = [
    ([0.6, 0.4], 0.01, 101, 3.71458999321043e-63),
    ([0.7, 0.3], 1e-9, 21, 5.716716414146129e-95),
]


@pytest.mark.parametrize(("posteriors", "scale", "L", "expected"), MEDIANS)
def test_either_class_can_have_the_stray_median(posteriors, scale, L, expected):
    named = fe.SoftMulticlass(posteriors, fe.Cauchy(scale=scale, L=L))
    frozen = fe.SoftMulticlass(posteriors, fe.Noise(stats.cauchy(0, scale), L=L))
    found = [fe.error("median", named), fe.error("median", frozen)]
    assert found == pytest.approx([expected] * 2, rel=1e-9, abs=0)
    assert float(fe.error("median", named, digits=15)) == pytest.approx(expected, rel=1e-13, abs=0)


def test_any_of_three_classes_can_have_the_stray_median():
    # So far out, a median strays by d as often as six of its eleven draws do. Class 0 loses if it
    # strays below the nearest rival, or if either rival strays above it.
    def strays(distance):
        return math.comb(11, 6) * (1e-13 / math.pi / distance) ** 6

    model = fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Cauchy(scale=1e-13, L=11))
    expected = 2 * strays(0.2) + strays(0.3)
    assert fe.error("median", model) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (4, 2), (0.001, 0.5), (0.5, 2.5), (30, 0.25)])
@np.errstate(all="ignore")
def test_a_mean_over_a_beta_is_its_generating_function_or_else_nan(a, b):
    rates = np.array([-3, 0.5, 2, -4000])
    shapes = Fraction(str(a)), Fraction(str(b))
    _, log = mean_over_beta(lambda rows, x: (1, rates[rows] * x), 4, 0, 1, *shapes)
    expected = [float(mp.log(mp.hyp1f1(a, a + b, rate))) for rate in rates[:3]]
    assert log[:3] == pytest.approx(expected, abs=1e-13)
    assert np.isnan(log[3])
