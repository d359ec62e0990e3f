"""Order statistics, and the rules that take the formulas of another at some sizes or classes."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
import sympy
from mpmath import mp
from scipy import special, stats

import fusionerr as fe
from benchmarks.accuracy.references import laws, order
from benchmarks.accuracy.references.precision import right_to
from fusionerr.symbols import L, p

ROWS = Path(__file__).with_name("order_statistics.csv").read_text(encoding="utf-8").splitlines()
THIRD = fe.OrderStatistic(3)


def near(value, rel=1e-10):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize(("call", "value"), list(csv.reader(ROWS))[1:])
def test_reference_values(call, value):
    assert eval(call, {name: getattr(fe, name) for name in fe.__all__ if name in call}) == near(
        float(value)
    )


def by_spacings(j, size, lead):
    """Under uniform noise the two outer gaps are Dirichlet, which gives a sum of beta tails."""
    return sum(
        sympy.binomial(2 * j - i - 1, j - 1)
        / 2 ** (2 * j - i)
        * sum(sympy.binomial(size, n) * lead**n * (1 - lead) ** (size - n) for n in range(i))
        for i in range(1, j + 1)
    )


@pytest.mark.parametrize(("k", "size"), [(2, 5), (3, 9), (7, 9), (3, 6), (3, 5), (4, 4), (6, 20)])
def test_uniform_noise_gives_a_fraction(k, size):
    expected = by_spacings(min(k, size + 1 - k), size, sympy.Rational(1, 5))
    rule, model = fe.OrderStatistic(k), fe.Uniform(0.6, 0.5)
    assert fe.formula(rule, model.replace(L=size)).doit() == expected
    assert fe.formula(rule, model).subs(L, size).doit() == expected
    assert fe.error(rule, model.replace(L=[size])) == near([float(expected)])


def test_digits_and_tails_under_uniform_noise():
    expected = by_spacings(3, 2000, sympy.Rational(4, 5))
    model = fe.Uniform(0.9, 0.5, 2000)
    assert fe.log_error(THIRD, model) == near(float(sympy.log(expected.evalf(30))))
    with mp.workdps(40):
        assert abs(fe.error(THIRD, model, digits=30) * expected.q / expected.p - 1) < 1e-29


@pytest.mark.parametrize(("k", "size"), [(2, 7), (6, 8), (3, 6), (3, 5)])
def test_clipped_and_skewed_noise_with_its_ties(k, size):
    model = fe.Clipped(fe.Noise(stats.gumbel_r(scale=0.5), 0.375, [size]))
    with right_to(15):
        found = order.ranked_pair(laws.GUMBEL, 0.25, size, min(k, size + 1 - k), 1)
    wrong, tie, right = map(float, found[:3])
    rule = fe.OrderStatistic(k)
    assert fe.error(rule, model, ties="correct") == near([wrong], 1e-9)
    assert fe.error(rule, model, ties="error") == near([wrong + tie], 1e-9)
    assert fe.accuracy(rule, model, ties="error") == near([right], 1e-9)


def test_a_slope_in_p_agrees_with_a_difference():
    slope = fe.formula(THIRD, fe.Normal(sigma=0.3)).diff(p).subs({p: 0.6, L: 9})
    below, above = fe.error(THIRD, fe.Normal([0.59999, 0.60001], 0.3, 9))
    assert float(slope) == near((above - below) / 2e-5, 1e-7)


def test_the_limit_under_exponential_tails_is_a_beta_probability():
    expected = stats.beta(3, 3).cdf(special.expit(-2 / 3))
    assert fe.error(THIRD, fe.Laplace(0.6, 0.3, [1000, math.inf])) == near([expected] * 2)


def test_the_exponent_is_the_rate_at_which_the_error_falls():
    fall = -np.diff(fe.log_error(THIRD, fe.Uniform(0.6, 0.3, [99_999, 100_000])))
    assert fall == near([fe.exponent(THIRD, fe.Uniform(0.6, 0.3))], 1e-4)


@pytest.mark.parametrize("k", [2, 5])
def test_many_classes_agree_with_a_plain_integral(k):
    x, rank = np.linspace(-9, 9, 2001), stats.beta(k, 7 - k)
    wins = rank.pdf(special.ndtr(x)) * stats.norm.pdf(x)
    for lead in (0.2, 0.3):
        wins *= rank.cdf(special.ndtr(x + lead / 0.3))
    model = fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Normal(sigma=0.3, L=6))
    assert fe.accuracy(fe.OrderStatistic(k), model) == near(wins.sum() * 0.009)


def test_a_search_starts_at_k():
    rule, model = fe.OrderStatistic(40), fe.Cauchy(0.6, 0.3)
    assert fe.required_size(rule, model, error=0.5) == 40
    errors = fe.error(rule, model.replace(L=np.arange(40, 200)))
    assert fe.best_size(rule, model) == 40 + errors.argmin()


@pytest.mark.parametrize(
    "ask",
    [
        lambda: fe.error(THIRD, fe.Normal(0.6, 0.3, [2, 9])),
        lambda: fe.simulate(THIRD, fe.Normal(0.6, 0.3, 2)),
        lambda: fe.fuse(THIRD, np.ones((1, 2, 2))),
    ],
)
def test_k_may_not_exceed_the_members(ask):
    with pytest.raises(fe.Refusal, match="k must be at most the number of members, 2, got 3"):
        ask()


def test_rare_errors_along_the_ridge_of_laplace_noise():
    rule, model = fe.OrderStatistic(2), fe.Laplace(0.8, 0.03, 20)
    estimate = fe.simulate(rule, model, rare=True, trials=20_000, seed=0)
    assert estimate.low < fe.error(rule, model) < estimate.high < 1.2 * estimate.low


def test_a_trimmed_mean_has_a_formula_only_at_the_sizes_where_it_is_another_rule():
    rule, model = fe.TrimmedMean(0.6), fe.Normal(0.6, 0.3)
    assert fe.error(rule, model.replace(L=3)) == near(stats.norm.cdf(-math.sqrt(3) / 3))
    assert fe.error(rule, model.replace(L=4)) == near(fe.error("median", model.replace(L=4)))
    assert fe.error(fe.TrimmedMean(2 / 3), model.replace(L=3)) == near(
        stats.binom.sf(1, 3, stats.norm.cdf(-1 / 3))
    )
    with pytest.raises(fe.NoFormula, match=r"TrimmedMean\(0.6\) under Normal"):
        fe.error(rule, model.replace(L=5))


def test_borda_sums_ranks_that_tied_classes_share():
    profile = [[0.1, 0.5, 0.4], [0, 0, 1], [0.2, 0.2, 0.2]]
    assert fe.support("borda", [profile]).tolist() == [[1.5, 3.5, 4]]


def test_borda_has_a_formula_on_two_classes_only():
    expected = stats.binom.sf(1, 4, stats.norm.cdf(-1 / 3))
    assert fe.error("borda", fe.Normal(0.6, 0.3, 4), ties="error") == near(expected)
    with pytest.raises(fe.NoFormula, match="simulate estimates it"):
        fe.error("borda", fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Normal(sigma=0.3, L=4)))
