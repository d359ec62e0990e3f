import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

from fusionerr.special.characteristic import Summand
from fusionerr.special.convolution import sum_cdf
from fusionerr.special.core.panels import spherical_bessel


def chance(law, level, n):
    return sum_cdf(Summand(law.cdf, law.sf, *law.support()), level, n)


def clipped(law, n):
    return sum_cdf(Summand(law.cdf, law.sf, 0, 1, law.cdf(0), law.sf(1)), n / 2, n)


def irwin_hall(x, n):
    terms = ((-1) ** k * math.comb(n, k) * (x - k) ** n for k in range(n + 1) if k < x)
    return sum(terms, Fraction(0)) / math.factorial(n)


CLOSED = {
    "normal": lambda n: stats.norm(0.2 * n, 0.3 * n**0.5),
    "normal far from zero": lambda n: stats.norm(1e6 * n, 0.01 * n**0.5),
    "tiny normal": lambda n: stats.norm(0, 1e-30 * n**0.5),
    "huge normal": lambda n: stats.norm(0, 1e30 * n**0.5),
    "exponential": lambda n: stats.gamma(n),
    "gamma with an infinite density": lambda n: stats.gamma(0.3 * n, -0.25 * n, 0.3),
    "cauchy": lambda n: stats.cauchy(n, 2 * n),
    "levy": lambda n: stats.levy(0, n * n),
    "mirrored levy": lambda n: stats.levy_l(0, n * n),
}


@pytest.mark.parametrize("n", [1, 2, 3, 25, 100_000])
@pytest.mark.parametrize("family", CLOSED.values(), ids=CLOSED)
def test_sums_within_a_closed_family(family, n):
    for level in family(n).ppf([0.01, 0.6]):
        assert chance(family(1), level, n) == pytest.approx(family(n).cdf(level), abs=1e-9)


@pytest.mark.parametrize("n", [2, 3, 4, 9, 60])
def test_uniform_sums_at_and_beside_their_kinks(n):
    for level in (0.01, 1, 1.001, 0.43 * n, n - 0.5):
        exact = float(irwin_hall(Fraction(level), n))
        assert chance(stats.uniform(), level, n) == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize(
    ("law", "level"),
    [
        (stats.beta(0.5, 0.5), 1.001),
        (stats.beta(0.3, 0.6), 1),
        (stats.lognorm(1), 3),
        (stats.gumbel_r(), 0.4),
        (stats.t(3), -1),
        (stats.pareto(1.1), 7),
    ],
)
def test_a_pair_agrees_with_quadrature(law, level):
    cuts = np.unique([0, 1, *law.cdf(level - np.array(law.support()))])
    nodes, weights = special.roots_legendre(1000)
    exact = sum(
        (b - a) / 2 * weights @ law.cdf(level - law.ppf(a + (b - a) * (1 + nodes) / 2))
        for a, b in pairwise(cuts)
    )
    assert chance(law, level, 2) == pytest.approx(exact, abs=1e-7)


def test_three_arcsines_agree_with_the_series_of_their_bessel_transform():
    # On a period that holds the whole sum, its distribution function is a sine series.
    t = np.arange(1, 400_000) * np.pi / 1.5
    exact = 0.5 + 0.25 / 3 + np.sum(special.j0(t / 2) ** 3 * np.sin(0.25 * t) / t) / 1.5
    assert chance(stats.beta(0.5, 0.5), 1.75, 3) == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize(
    ("p", "b", "n"),
    [
        ("0.61", "0.72", 2),
        ("0.66", "0.64", 5),
        ("0.6", "1", 8),
        ("0.76", "0.56", 8),
        ("0.9", "20", 30),
    ],
)
def test_clipped_uniform_outputs_keep_their_ties(p, b, n):
    p, b = Fraction(p), Fraction(b)
    start = max(p - b, Fraction(0))
    low, high = (start - p + b) / (2 * b), (p + b - 1) / (2 * b)
    exact = Fraction(0)
    for off in range(n + 1):
        for ones in range(n - off + 1):
            room = Fraction(n, 2) - ones - off * start
            below = (
                irwin_hall(room / (1 - start), off)
                if off
                else Fraction((room > 0) + (room >= 0), 2)
            )
            ways = math.comb(n, off) * math.comb(n - off, ones)
            exact += ways * (1 - low - high) ** off * high**ones * low ** (n - off - ones) * below
    law = stats.uniform(float(p - b), float(2 * b))
    assert clipped(law, n) == pytest.approx(float(exact), abs=1e-8)


@pytest.mark.parametrize("family", [stats.norm, stats.laplace, stats.cauchy])
@pytest.mark.parametrize("scale", [0.01, 0.4, 10])
def test_two_clipped_outputs_agree_with_quadrature(family, scale):
    law = family(0.51, scale)
    low, high = law.cdf(0), law.sf(1)
    inside = integrate.quad(lambda x: law.pdf(x) * law.cdf(1 - x), 0, 1, points=[0.49, 0.51])[0]
    assert clipped(law, 2) == pytest.approx(low * (1 - high) + low * high + inside, abs=1e-8)


def test_nearly_discrete_outputs_are_not_smeared():
    # Counting the copies at each atom and between them leaves short Irwin-Hall sums.
    n, off, high = 100_000, 2e-5, 0.501
    ones = np.arange(n // 2 - 20, n // 2 + 1)
    exact = 0.0
    for k in range(20):
        atoms = stats.binom(n - k, high / (1 - off))
        below = [float(irwin_hall(Fraction(n // 2 - int(j)), k)) for j in ones]
        below[-1] = 0.5 * (k == 0)
        exact += stats.binom.pmf(k, n, off) * (atoms.cdf(ones[0] - 1) + atoms.pmf(ones) @ below)
    low = 1 - off - high
    summand = Summand(lambda x: low + off * x, lambda x: high + off * (1 - x), 0, 1, low, high)
    found = sum_cdf(summand, n / 2, n)
    assert found == pytest.approx(exact, abs=1e-8)


@pytest.mark.parametrize("scale", [0.2, 10])
def test_three_log_odds_agree_with_quadrature(scale):
    law = stats.norm(0.7, scale)
    low, high, mass = law.cdf(0), law.sf(1), law.cdf(1) - law.cdf(0)

    def cdf(y):
        return (law.cdf(special.expit(y)) - low) / mass

    y, step = np.linspace(-30, 30, 401, retstep=True)
    weights = step * law.pdf(special.expit(y)) * special.expit(y) * special.expit(-y) / mass
    exact = weights @ cdf(-np.add.outer(y, y)) @ weights
    odds = Summand(cdf, lambda y: (law.sf(special.expit(y)) - high) / mass, -np.inf, np.inf)
    found = sum_cdf(odds, 0, 3)
    assert found == pytest.approx(exact, abs=1e-9)


def test_the_support_settles_a_level_outside_it_exactly():
    law = stats.uniform(1, 2)
    assert [chance(law, level, 5) for level in (-np.inf, 4, 5, 15, 16)] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("n", [3, 100_000])
def test_a_level_far_from_a_narrow_sum(n):
    assert chance(stats.norm(0.1, 1e-6), 0, n) == pytest.approx(0, abs=1e-9)
    assert chance(stats.cauchy(0.1, 1e-6), 0, n) == pytest.approx(1e-5 / np.pi, abs=1e-9)


def test_what_cannot_be_had_to_the_accuracy_is_refused():
    law, rng = stats.norm(), np.random.default_rng(0)

    def noise(x):
        return 1e-5 * rng.standard_normal(x.shape) * x * law.pdf(x)

    for cdf, sf in [
        (lambda x: law.cdf(x) + noise(x), lambda x: law.sf(x) - noise(x)),
        (lambda x: np.where(np.abs(x + 1) < 0.5, np.nan, law.cdf(x)), law.sf),
        (law.cdf, stats.norm(1).sf),
        (stats.t(0.01).cdf, stats.t(0.01).sf),
    ]:
        with pytest.raises(ValueError, match="cannot be computed within 1e-07"):
            sum_cdf(Summand(cdf, sf, -np.inf, np.inf), 0, 3)


def test_spherical_bessel_functions_agree_with_scipy():
    x = np.concatenate([[0, 1e-200, 1e-9, np.pi, 1e12], np.linspace(0.1, 70, 300)])
    expected = special.spherical_jn(np.arange(32)[:, None], x)
    np.testing.assert_allclose(spherical_bessel(32, x), expected, rtol=0, atol=5e-15)
