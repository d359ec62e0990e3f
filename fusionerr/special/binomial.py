"""The binomial distribution for n up to 10**9, and the incomplete beta function that is its tail.

Both have full relative accuracy. Floats come from scipy, or from a polynomial by Horner's rule for
small n on long arrays. Below 1e-250 they are a first term over a continued fraction, in logarithms.
The mass is Loader's saddle-point form.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.special import betainc, betaincc, gammaln, xlogy

from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.arithmetic import Floats, power
from fusionerr.special.core.probability import Probability, anywhere, pick

# Below this, the incomplete beta function loses digits to underflow on its way.
_DEEP = 1e-250
# Past this n, `betainc` loses digits that the slower `betaincc` keeps.
_VAST = 10**5
# Horner's rule pays where a polynomial this short serves this many points.
_SHORT, _MANY = 400, 500
_MOST_STEPS = 10**5


def tail(k: Any, n: Any, q: Probability) -> Any:
    """The probability of k or more successes in n trials."""
    value = _shallow_tail(k, n, q)
    if anywhere(deep := value < _DEEP):
        return np.where(deep, np.exp(_deep_log_tail(deep, k, n, q)), value)
    return value


def log_tail(k: Any, n: Any, q: Probability) -> Any:
    """The logarithm of `tail`."""
    value = _shallow_tail(k, n, q)
    if anywhere(deep := value < _DEEP):
        return np.where(deep, _deep_log_tail(deep, k, n, q), np.log(value))
    return np.log(value)


def log_trinomial_tail(k: Any, n: Any, hit: Probability, miss: Probability) -> Any:
    """The log probability that each of n trials is a hit or a miss, and k or more are hits."""
    either = np.maximum(np.logaddexp(hit.log, miss.log), -1e300)
    logs = hit.log - either, miss.log - either
    return np.maximum(n, 0) * either + log_tail(k, n, Probability.known(*map(np.exp, logs), *logs))


def log_mass(k: Any, n: Any, q: Probability) -> Any:
    """The logarithm of the probability of exactly k successes in n trials."""
    k, n = np.asarray(k, dtype=float), np.asarray(n, dtype=float)
    inner = _log_peak(k, n)
    for count, probability, log in ((k, q.value, q.log), (n - k, q.complement, q.log_complement)):
        inner = inner - deviance(count, count - n * probability, np.log(count / n) - log)
    edges = [(k < 0) | (k > n), n == 0, k == 0, k == n]
    return np.select(edges, [-np.inf, 0, n * q.log_complement, n * q.log], inner)


def log_beta_cdf(x: Any, complement: Any, a: Any, b: Any) -> Any:
    """log I_x(a, b), for shapes that need not be whole. `complement` is 1 - x."""
    # At the very end of an integral over the mean, a shape underflows to 0.
    given = np.broadcast_arrays(x, complement, np.maximum(a, 1e-307), np.maximum(b, 1e-307))
    x, complement, a, b = given
    log = np.array(np.log(np.where(x <= 0.5, betainc(a, b, x), betaincc(b, a, complement))))
    for index in map(tuple, np.argwhere((log < math.log(_DEEP)) & (x > 0))):
        with mp.workdps(20):
            log[index] = mp.log(precise_beta_cdf(*(mpf(float(each[index])) for each in given)))
    return log[()]


def log_choose(n: Any, k: Any) -> Any:
    """log C(n, k), without the cancellation of three log-gammas."""
    few = np.minimum(k, n - k) * 1.0
    entropy = -few * np.log(few / n) - (n - few) * np.log1p(-few / n)
    return np.where(few > 0, entropy + _log_peak(few, n), np.where(few == 0, 0, -np.inf))


@np.errstate(all="ignore")
def log_factorial_rest(x: Any) -> Floats:
    """log(x!) - x log(x) + x for real x >= 0, to an absolute error of 1e-14."""
    r = 1 / np.square(x * 1.0)
    stirling = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / x
    return np.where(x > 15, np.log(2 * np.pi * x) / 2 + stirling, gammaln(x + 1) - xlogy(x, x) + x)


def _log_peak(k: Any, n: Any) -> Any:
    """The log mass at k where the probability is k/n."""
    return log_factorial_rest(n) - log_factorial_rest(k) - log_factorial_rest(n - k)


def deviance(y: Any, gap: Any, log_ratio: Any) -> Any:
    """y log(y / mean) - (y - mean), given `gap` = y - mean and `log_ratio` = log(y / mean)."""
    total = 2 * y - gap
    near = np.abs(gap) < 0.25 * total
    v = np.divide(gap, total, out=np.zeros_like(total), where=near)
    series = gap * v + 2 * y * v * v * v * np.polyval(1 / np.arange(27, 2, -2), v * v)
    return np.where(near, series, y * log_ratio - gap)


def _shallow_tail(k: Any, n: Any, q: Probability) -> Any:
    p = q.value
    if not isinstance(k, np.ndarray) and not isinstance(n, np.ndarray) and 1 <= k <= n:
        k = math.ceil(k)
        if n <= _SHORT and isinstance(p, np.ndarray) and p.size >= _MANY:
            return _horner(k, int(n), p)
        if k <= 0.9 * n and n <= _VAST:
            return betainc(k, n - k + 1, p)
    k = np.ceil(k)
    value = np.array(betainc(k, n - k + 1, p))
    # With k near n the tail is a high power of q, which magnifies the rounding of a q near 1.
    steep = np.asarray(((k > 0.9 * n) & (p > 0.9)) | ((n > _VAST) & (p > 0.25)))
    if steep.any():
        value[steep] = betaincc(*pick(steep, n - k + 1, k, q.complement))
    return np.where(k <= 0, 1, np.where(k > n, 0, value))


def _horner(k: int, n: int, p: np.ndarray) -> np.ndarray:
    """Sum over the number of failures before the kth success: every term is positive."""
    total = _polynomial(_waiting_coefficients(k, n), 1 - p)
    # In two halves, since p**k may underflow where the product does not.
    half = power(p, k // 2)
    total *= half
    total *= half
    return np.multiply(total, p, out=total) if k % 2 else total


def _polynomial(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Horner's rule in x**w, on groups of w terms that one matrix product sums.

    A pass over an array costs far more than its arithmetic, and this makes about 4 sqrt(degree).
    """
    groups, step, width = coefficients, x, coefficients.shape[1]
    if width > 1:
        powers = np.empty((width + 1, x.size))
        powers[0], powers[1] = 1, x
        for row in range(2, width + 1):
            np.multiply(powers[row - 1], x, out=powers[row])
        groups, step = coefficients @ powers[:-1], powers[-1]
    if len(groups) == 1:
        return np.full_like(x, groups[0])
    total = groups[-1] * step
    for group in groups[-2:0:-1]:
        total += group
        total *= step
    total += groups[0]
    return total


@lru_cache
def _waiting_coefficients(k: int, n: int) -> np.ndarray:
    """In ascending order, as rows of the width that `_polynomial` is fastest with."""
    count = n - k + 1
    width = 1 if count < 12 else math.isqrt(count)
    found = [float(math.comb(k - 1 + j, j)) for j in range(count)]
    return np.pad(found, (0, -count % width)).reshape(-1, width)


def _deep_log_tail(deep: Any, k: Any, n: Any, q: Probability) -> np.ndarray:
    """The log tail where it is `deep`: its first term, over a continued fraction."""
    if np.all(k == 1):
        return np.log(n * 1.0) + q.log
    deep = np.asarray(deep)
    k, n, *parts = pick(deep, np.ceil(k), n * 1.0, q.value, q.complement, q.log, q.log_complement)
    first, result = log_mass(k, n, q := Probability.known(*parts)), np.zeros(deep.shape)
    # This far out, it converges in a few steps.
    fraction, _ = _fraction(q.value, k, n - k + 1, 1e-14, 400)
    result[deep] = np.where(k < n, first + q.log_complement - np.log(fraction), first)
    return result


def _fraction(x: Any, a: Any, b: Any, tolerance: Any, most: int) -> tuple[Any, bool]:
    """The continued fraction of I_x(a, b), by Lentz's method, and whether it converged."""
    above, below, fraction = 1, 0, 1
    for step in range(1, most):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + (step - 1)) * (a + step))
        above, below = 1 + term / above, 1 / (1 + term * below)
        fraction = fraction * above * below
        if step % 2 and not anywhere(abs(above * below - 1) > tolerance):
            return fraction, True
    return fraction, False


def precise_mass(k: mpf, n: mpf, q: Probability) -> mpf:
    """The probability of exactly k successes in n trials, at mpmath's working precision."""
    k, n = int(k), int(n)
    return mp.binomial(n, k) * q.value**k * q.complement ** (n - k) if 0 <= k <= n else mpf(0)


def precise_tail(k: mpf, n: mpf, q: Probability) -> mpf:
    """`tail` at mpmath's working precision."""
    k, n = int(mp.ceil(k)), int(n)
    if not 1 <= k <= n:
        return mpf(k < 1)
    p, rest = q.value, q.complement
    if k == 1 and p < 0.5:
        return -mp.expm1(n * mp.log1p(-p))
    if k <= n * p:
        return 1 - precise_tail(n - k + 1, n, Probability.known(rest, p))
    # Beyond the mean the terms only fall. They are a hypergeometric series in the odds.
    series = mp.hypsum(2, 1, "ZZZ", [k - n, 1, k + 1], -p / rest, maxterms=n + 1) if k < n else 1
    return precise_mass(k, n, Probability.known(p, rest)) * series


def precise_trinomial_tail(k: mpf, n: mpf, hit: Probability, miss: Probability) -> mpf:
    """The exponential of `log_trinomial_tail`, at mpmath's working precision."""
    hits, misses = max(hit.value, 0), miss.value
    if not (either := hits + misses):
        return mpf(k <= n <= 0)
    return either**n * precise_tail(k, n, Probability.known(hits / either, misses / either))


def precise_beta_cdf(x: mpf, complement: mpf, a: mpf, b: mpf) -> mpf:
    """I_x(a, b) at mpmath's working precision, by the continued fraction of the nearer tail."""
    if x * (a + b + 2) > a + 1:
        # Shapes near 0 leave this tail small although it is the farther one.
        with mp.extraprec(max(0, -mp.mag(min(a, b)))):
            return 1 - precise_beta_cdf(complement, x, b, a)
    tolerance = mp.eps / _MOST_STEPS
    with mp.extraprec(2 * max(0, mp.mag(a + b)) + 30):
        fraction, converged = _fraction(x, a, b, tolerance, _MOST_STEPS)
        if not converged:
            raise OutOfReach("the beta distribution is too narrow here to give this many digits")
        log = a * mp.log(x) + b * mp.log(complement)
        return mp.exp(log + mp.loggamma(a + b) - mp.loggamma(a + 1) - mp.loggamma(b)) / fraction
