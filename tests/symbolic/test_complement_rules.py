"""Error and accuracy each have their own digits, whatever formula a user registers."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from mpmath import mp
from scipy import integrate, stats
from sympy import Max, Piecewise, atan, exp, pi, sqrt, tanh

import fusionerr as fe
from docs.recipes.model import Herd
from fusionerr.extend import BinomialTail, Distribution, NoiseModel, Parameter, register
from fusionerr.rules.labels import Vote
from fusionerr.symbolic.distributions import NormalCDF


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize("herd", [0, 1e-30, 0.25])
def test_the_manuals_model_keeps_a_small_accuracy(herd):
    expected = herd * 0.1 + (1 - herd) * stats.binom.sf(50, 101, 0.1)
    assert fe.accuracy("vote", Herd(0.1, herd, 101)) == near(expected)
    assert fe.accuracy("vote", Herd([0.1, 0.1], herd, 101)) == near([expected] * 2)
    assert float(fe.accuracy("vote", Herd(0.1, herd, 101), digits=20)) == near(expected)
    assert fe.log_error("vote", Herd(0.1, herd, 101)) == near(math.log1p(-expected))


def tail(k, n, q):
    return sum(math.comb(n, j) * q**j * (1 - q) ** (n - j) for j in range(k, n + 1))


def model_with(formula):
    """A model whose vote has this error, as a function of p and L."""

    class Own(fe.Model):
        p: Parameter = None
        L: Parameter = None
        outputs, classes, alike = "labels", 2, True
        sample = None

    register(Vote, under=Own)(lambda model: formula(model.p, model.L))
    return Own


@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        (lambda p, L: 1 - BinomialTail(11, L, p), lambda p: 1 - tail(11, 21, p)),
        (lambda p, L: 1 - p**L, lambda p: 1 - p**21),
        (lambda p, L: (1 - (2 * p - 1) ** L) / 2, lambda p: (1 - (2 * p - 1) ** 21) / 2),
        (lambda p, L: exp(-L * p / (1 - p)), lambda p: mp.exp(-21 * p / (1 - p))),
        (lambda p, L: sqrt(1 - p**3), lambda p: mp.sqrt(1 - p**3)),
        (lambda p, L: 1 / (1 + (p / (1 - p)) ** L), lambda p: 1 / (1 + (p / (1 - p)) ** 21)),
        (lambda p, L: sympy.cos(pi * p / 2) ** 2, lambda p: mp.cos(mp.pi * p / 2) ** 2),
        (
            lambda p, L: NormalCDF(9 - 12 * p) / NormalCDF(10 - p),
            lambda p: mp.ncdf(9 - 12 * p) / mp.ncdf(10 - p),
        ),
        (lambda p, L: 1 - 3 * p**2 + 2 * p**3, lambda p: 1 - 3 * p**2 + 2 * p**3),
        (lambda p, L: Max((1 - p) ** L, 1 - p**2), lambda p: max((1 - p) ** 21, 1 - p**2)),
        (
            lambda p, L: (1 / 3) * BinomialTail(11, L, 1 - p) + (1 - 1 / 3) * (1 - p**L),
            lambda p: tail(11, 21, 1 - p) / 3 + 2 * (1 - p**21) / 3,
        ),
        (
            lambda p, L: BinomialTail(3, L, 1 - p**L) * Piecewise((1, p < 0.5), (1 - p, True)),
            lambda p: tail(3, 21, 1 - p**21) * (1 if p < 0.5 else 1 - p),
        ),
    ],
)
def test_both_sides_of_a_users_formula_keep_their_digits(formula, reference):
    Own, points = model_with(formula), [1e-9, 2**-10, 0.375, 1 - 2**-10]
    with mp.workdps(700):
        errors = [reference(mp.convert(Fraction(repr(p)))) for p in points]
        accuracies = [float(1 - error) for error in errors]
    assert fe.error("vote", Own(points, 21)) == near([*map(float, errors)])
    assert fe.accuracy("vote", Own(points, 21)) == near(accuracies)
    assert float(fe.accuracy("vote", Own(points[0], 21), digits=20)) == near(accuracies[0])


def test_a_logarithm_that_no_precision_reaches_is_refused():
    Own = model_with(lambda p, L: 1 - tanh(L * p))
    assert fe.log_error("vote", Own(0.5, 1000)) == near(math.log(2) - 1000)
    with pytest.raises(ValueError, match="cannot be computed"):
        fe.log_error("vote", Own(0.5, 10**6))


def noise_with(cdf, pdf, inverse, as_node):
    class CDF(Distribution):
        definition, density = staticmethod(cdf), staticmethod(pdf)

    class Own(NoiseModel):
        p: Parameter = None
        scale: Parameter = None
        L: Parameter = None
        f, F, quantile = map(staticmethod, (pdf, CDF if as_node else cdf, inverse))

    return Own


@pytest.mark.parametrize(
    ("cdf", "pdf", "reference"),
    [
        (lambda x: exp(-exp(-x)), lambda x: exp(-x - exp(-x)), stats.gumbel_r),
        (lambda x: 1 - exp(-exp(x)), lambda x: exp(x - exp(x)), stats.gumbel_l),
        (lambda x: atan(x) / pi + sympy.S.Half, lambda x: 1 / (1 + x**2) / pi, stats.cauchy),
    ],
)
@pytest.mark.parametrize("as_node", [True, False])
def test_a_users_distribution_has_both_of_its_tails(cdf, pdf, reference, as_node):
    Own = noise_with(cdf, pdf, reference.ppf, as_node)
    p = np.array([0.1, 0.49, 0.5, 0.51, 0.9])
    for scale in (0.01, 1e-9):
        with np.errstate(over="ignore"):
            wrong, right = reference.cdf((0.5 - p) / scale), reference.sf((0.5 - p) / scale)
        assert fe.error("single", Own(p, scale, 1)) == near(wrong)
        assert fe.accuracy("single", Own(p, scale, 1)) == near(right)
        assert fe.accuracy("vote", Own(p, scale, 5)) == near(stats.binom.sf(2, 5, right))

    def least_is_at(x):
        return 3 * reference.pdf(x) * (reference.cdf(-1 - x) - reference.cdf(x)) ** 2

    with np.errstate(over="ignore"):
        wrong = integrate.quad(least_is_at, -np.inf, -0.5, epsabs=0, epsrel=1e-11)[0]
    assert fe.error("minimum", Own(0.6, 0.2, 3)) == near(wrong, 1e-9)
    assert fe.accuracy("minimum", Own(0.6, 0.2, 3)) == near(1 - wrong, 1e-9)


def test_a_mixture_may_have_a_thousand_components():
    p = np.arange(1, 1001) / 1024
    model = fe.Mixture([fe.Voters(each, 5) for each in p.tolist()])
    assert fe.error("vote", model) == near(stats.binom.cdf(2, 5, p).mean())
    assert fe.accuracy("vote", model) == near(stats.binom.sf(2, 5, p).mean())
