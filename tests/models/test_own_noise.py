"""Users' own noises, which declare neither symmetry nor ends, against scipy's distributions."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe
from fusionerr.extend import NoiseModel, Parameter
from fusionerr.formulas.table import built
from fusionerr.special.core import quadrature_precise
from tests.strangers import Gumbel, Triangle

TWINS = [(Gumbel, stats.gumbel_r(scale=0.2)), (Triangle, stats.triang(1 / 3, -0.2, 0.6))]


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


def noise(density, cdf, inverse):
    class Own(NoiseModel):
        p: Parameter = None
        scale: Parameter = None
        L: Parameter = None

        f, F, quantile = map(staticmethod, (density, cdf, inverse))

    return Own


@pytest.mark.parametrize(("own", "frozen"), TWINS, ids=["gumbel", "triangle"])
@pytest.mark.parametrize("rule", ["minimum", "median", "vote"])
@pytest.mark.parametrize(("p", "L"), [(0.55, 4), (0.15, 12)])
def test_error_and_accuracy_are_those_of_scipys_distribution(own, frozen, rule, p, L):
    for verb in (fe.error, fe.accuracy):
        assert verb(rule, own(p, 0.2, L)) == near(verb(rule, fe.Noise(frozen, p, L)))


def test_a_bounded_noise_has_the_exponent_of_its_edge():
    # The least output reaches 0.4, and all others must stay below 0.6, where F is 1/3.
    assert fe.exponent("minimum", Triangle(0.6, 0.2)) == near(math.log(3))
    assert fe.exponent("vote", Triangle(0.8, 0.2)) == math.inf


@pytest.mark.parametrize(("own", "mean"), [(Gumbel, np.euler_gamma), (Triangle, 1 / 3)])
def test_the_average_of_a_skewed_noise_tends_to_its_mean(own, mean):
    p = 0.5 - 0.2 * mean + np.array([-1e-6, 1e-6])
    assert fe.error("average", own(p, 0.2, math.inf)).tolist() == [1, 0]


def test_a_noise_without_a_mean_has_no_law_of_large_numbers():
    cauchy = noise(
        lambda x: 1 / (sympy.pi * (1 + x**2)),
        lambda x: sympy.S.Half + sympy.atan(x) / sympy.pi,
        stats.cauchy.ppf,
    )
    with pytest.raises(fe.NoFormula):
        fe.error("average", cauchy(0.6, 0.2, math.inf))


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        ((lambda x: sympy.exp(-x), lambda x: 1 - sympy.exp(-x), stats.expon.ppf), "every x"),
        ((Gumbel().f, Gumbel().F, stats.norm.ppf), "inverse"),
        ((lambda x: 2 * Gumbel().f(x), Gumbel().F, stats.gumbel_r.ppf), "derivative"),
    ],
)
def test_functions_that_are_not_those_of_one_distribution_are_refused(functions, cause):
    with pytest.raises(ValueError, match=cause):
        noise(*functions)(0.6, 0.2, 3)


def test_a_density_with_jumps_is_integrated_between_them():
    steps = stats.rv_histogram(([1, 3], [-1, 0, 1]))
    own = noise(
        lambda x: sympy.Piecewise((0, abs(x) > 1), (0.25, x < 0), (0.75, True)),
        lambda x: sympy.Max(0, sympy.Min(1, sympy.Max((1 + x) / 4, (1 + 3 * x) / 4))),
        steps.ppf,
    )
    for rule in ("minimum", "median"):
        assert fe.error(rule, own(0.37, 1, 4)) == near(fe.error(rule, fe.Noise(steps, 0.37, 4)))


def test_an_integral_of_a_noise_that_is_written_in_cases_refuses_a_derivative():
    with pytest.raises(fe.Refusal, match="no derivative"):
        fe.formula("minimum", Triangle(scale=0.2, L=4)).diff(fe.symbols.p)


class Weibull(fe.extend.NoiseModel):
    """Its density has a pole at 0 where c is below 1."""

    p: fe.extend.Parameter = None
    scale: fe.extend.Parameter = None
    L: fe.extend.Parameter = None
    c: fe.extend.Parameter = None
    checks = fe.Model.checks | {"c": fe.Model.checks["scale"]}

    def f(self, x):
        return self.c * x ** (self.c - 1) * sympy.exp(-(x**self.c))

    def F(self, x):
        return sympy.Piecewise((0, x < 0), (1 - sympy.exp(-(x**self.c)), True))

    def quantile(self, u):
        return (-np.log1p(-u)) ** (1 / self.c)


def test_a_density_with_a_pole_has_its_exponent_and_its_limits():
    # Cramér's rate by scipy's quad and minimize_scalar. The clipped outputs have a mean of 0.78.
    assert fe.exponent("average", Weibull(0.45, 0.2, c=0.7)) == pytest.approx(0.44753513375)
    assert fe.error("average", fe.Clipped(Weibull(0.4, 0.8, math.inf, 0.7))) == 0
    assert [fe.error("average", Weibull(p, 0.2, math.inf, 0.7)) for p in (0.24, 0.25)] == [1, 0]
    steep = stats.weibull_min.cdf(1, 0.1)
    assert fe.error("single", Weibull(0.3, 0.2, 1, 0.1)) == pytest.approx(steep)


def test_digits_keep_a_panel_at_both_of_whose_edges_the_integrand_is_zero():
    found = quadrature_precise.integrate(
        lambda x: x * (x - 1) ** 2, mpmath.mpf(0), mpmath.mpf(2), [mpmath.mpf(1)]
    )
    assert float(found) == pytest.approx(2 / 3)


def test_a_pole_that_floats_cannot_resolve_is_refused_though_a_case_hides_it():
    class Steep(NoiseModel):
        p: Parameter = None
        scale: Parameter = None
        L: Parameter = None

        def f(self, x):
            return sympy.Piecewise((0, x < 0), (1 / sympy.sqrt(4 - 4 * x), x < 1), (0, True))

        def F(self, x):
            return sympy.Piecewise((0, x < 0), (1 - sympy.sqrt(1 - x), x < 1), (1, True))

        def quantile(self, u):
            return 1 - (1 - u) ** 2

    twin = fe.Noise(stats.beta(1, 0.5, 0, 0.5), 0.1, 3)
    assert fe.error("median", Steep(0.1, 0.5, 3)) == near(fe.error("median", twin))
    with pytest.raises(fe.Refusal, match="promised accuracy"):
        fe.exponent("average", Steep(0.3, 0.5))


def test_the_limit_is_built_once_for_every_p_and_scale():
    built.clear()
    limits = [fe.error("vote", Gumbel(p, p / 10, math.inf)) for p in (0.1, 0.2, 0.8, 0.9)]
    assert limits == [1, 1, 0, 0]
    assert len(built) == 1
