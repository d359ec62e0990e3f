import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from fusionerr.special.poisson_binomial import log_tails, precise_tails

DRAWS = {
    "any": lambda rng, n: rng.random(n),
    "tiny": lambda rng, n: 10 ** -rng.uniform(0, 300, n),
    "nearly sure": lambda rng, n: 1 - 10 ** -rng.uniform(0, 16, n),
    "mixed": lambda rng, n: rng.choice([0, 1, 0.5, 1e-20, 1 - 1e-12, 0.7], n),
}


def log_masses(p):
    logs = np.zeros(1)
    with np.errstate(divide="ignore"):
        for hit, miss in zip(np.log(p), np.log1p(-p), strict=True):
            logs = np.logaddexp(np.append(logs + miss, -np.inf), np.append(-np.inf, logs + hit))
    return logs


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize("n", [1, 2, 7, 60, 1500])
def test_both_tails_are_those_of_a_convolution_in_logarithms(kind, n):
    p = DRAWS[kind](np.random.default_rng(n), n)
    logs = log_masses(p)
    for k in {0, 1, n // 3, n // 2 + 1, round(p.sum()), n, n + 1}:
        expected = np.logaddexp.reduce(logs[k:]), np.logaddexp.reduce(logs[:k])
        found = log_tails(k, p, 1 - p)
        assert min(found) == pytest.approx(min(expected), rel=1e-12, abs=0)
        assert max(found) == pytest.approx(math.log1p(-math.exp(min(expected))), rel=1e-10, abs=0)


def test_a_million_equal_chances_are_binomial():
    n, k = 10**6, 510_000
    with mpmath.workdps(30):
        term = total = mpmath.binomial(n, k) / mpmath.mpf(2) ** n
        for j in range(k, k + 1500):
            term *= mpmath.mpf(n - j) / (j + 1)
            total += term
    half = np.full(n, 0.5)
    assert math.exp(log_tails(k, half, half)[0]) == pytest.approx(float(total), rel=1e-11, abs=0)


@pytest.mark.parametrize("k", [1, 200, 330, 560, 601])
def test_fifty_digits_are_those_of_whole_numbers(k):
    hundredths = [1, 35, 99, 80] * 150 + [100, 0]
    counts = np.ones(1, object)
    for hit in hundredths:
        counts = np.append(counts * (100 - hit), 0) + np.append(0, counts * hit)
    with mpmath.workdps(50):
        found = precise_tails(k + 1, [Fraction(hit, 100) for hit in hundredths])
        for tail, count in zip(found, (counts[k + 1 :].sum(), counts[: k + 1].sum()), strict=True):
            assert abs(tail * counts.sum() - count) <= mpmath.mpf(count) * mpmath.mpf("1e-49")


@pytest.mark.parametrize("k", [250, 400])
def test_so_are_those_of_many_different_probabilities(k):
    """They are symmetric about 1/2, so that k = 250 needs no tilt."""
    counts = np.ones(1, object)
    for hit in range(1, 500):
        counts = np.append(counts * (500 - hit), 0) + np.append(0, counts * hit)
    with mpmath.workdps(20):
        upper, _ = precise_tails(k, [Fraction(hit, 500) for hit in range(1, 500)])
        assert abs(upper * counts.sum() / counts[k:].sum() - 1) < 1e-19
