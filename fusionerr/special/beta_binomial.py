"""The beta-binomial distribution: n trials of probability q, with correlation rho between any two.

The masses are written as deviances from their saddle point, so that nothing large cancels however
small rho is. A tail is their sum, in blocks that double in length from both its ends, where the
peaks and poles lie. Each block takes Gauss's rule for sums, so the cost grows as log n.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from mpmath import mp, mpf

from fusionerr.special import binomial
from fusionerr.special.binomial import deviance, log_factorial_rest as rest
from fusionerr.special.core import quadrature, quadrature_precise
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.probability import Probability, in_batches
from fusionerr.special.normal import precise_cdf

_NODES, _ROWS = 20, 256
#: Beyond this the beta's shapes act as infinite ones.
_HUGE = 1e300
#: Up to this many terms, adding them one by one is quicker than an integral.
_MOST_DIRECT_TERMS = 30_000
#: The largest n whose generating function is summed.
_MOST_SUMMED = 200


@np.errstate(divide="ignore", over="ignore")
def log_tail(k: Any, n: Any, q: Any, p: Any, rho: Any) -> Any:
    """log P(X >= k). `p` is 1 - q."""
    given = np.array(np.broadcast_arrays(np.ceil(k), n, q, p, rho), float)
    k, n, q, p, rho = given
    # It is q where all trials agree: at rho = 1, and at q = 0 or 1.
    log = np.select([k <= 0, k > n, q > 0.5], [0, -np.inf, np.log1p(-p)], np.log(q))
    inner = (k > 0) & (k <= n) & (q > 0) & (p > 0) & (rho < 1)
    # The components of a mixture often differ only in parameters that a tail does not have.
    (k, n, q, p, rho), place = np.unique(given[:, inner], axis=1, return_inverse=True)
    # The tail away from the mean is summed; and the other, where that is the small one after all.
    lower, upper = (n - k + 1, n, n, p, q, rho), (k, n, n, q, p, rho)
    flipped = k - 0.5 < n * q
    summed = in_batches(_log_run, _ROWS, *np.where(flipped, lower, upper))
    flipped ^= (large := summed > np.log(0.9))
    summed[large] = in_batches(_log_run, _ROWS, *np.where(flipped, lower, upper)[:, large])
    log[inner] = np.where(flipped, np.log1p(-np.exp(summed)), summed)[place.ravel()]
    return log[()]


def log_thin_band(first: Any, last: Any, n: Any, q: Any, p: Any, rho: Any = 0) -> Floats:
    """log P(first <= X <= last), inside 1..n - 1, where that is small beside each tail."""
    given = np.array(np.broadcast_arrays(np.atleast_1d(first), last, n, q, p, rho), float)
    some = (given[0] <= given[1]) & (given[3] > 0) & (given[4] > 0) & (given[5] < 1)
    logs = np.full(some.shape, -np.inf)
    logs[some] = in_batches(_log_run, _ROWS, *given[:, some])
    return logs


def precise_tail(k: int, n: int, q: mpf, p: mpf, rho: mpf) -> mpf:
    """P(X >= k) at mpmath's working precision. `p` is 1 - q."""
    if not (rho and 0 < k <= n and q and p):
        return binomial.precise_tail(k, n, Probability.known(q, p))
    if rho == 1:
        return q
    with mp.extraprec(24):
        if k - 0.5 < n * q and (lower := _precise_upper(n - k + 1, n, p, q, rho)) < 0.9:
            return 1 - lower
        return _precise_upper(k, n, q, p, rho)


def precise_slope(k: Any, n: Any, q: Any, rho: Any, in_q: Any, in_rho: Any) -> mpf:
    """A derivative of P(X >= k), by differences of the smaller tail, inward from the edges."""
    k, n, q, rho = int(mp.ceil(k)), int(n), mpf(q), mpf(rho)
    if not 0 < k <= n:
        return mpf(0)

    def tail(x: mpf, r: mpf) -> mpf:
        if k > n * q:
            return precise_tail(k, n, x, 1 - x, r)
        return -precise_tail(n - k + 1, n, 1 - x, x, r)

    def along(function: Any, at: mpf, order: Any) -> mpf:
        step = min(at, 1 - at) / n or mpf(1) / n**2
        step *= mp.eps if at < 0.5 else -mp.eps
        with mp.extraprec(int(order) * (20 - mp.mag(step))):
            values = [function(at + i * step) for i in range(int(order) + 1)]
            return mp.difference(values, int(order)) / step**order

    return along(lambda x: along(lambda r: tail(x, r), rho, in_rho), q, in_q)


def _log_run(k: Floats, last: Floats, n: Floats, q: Floats, p: Floats, rho: Floats) -> Floats:
    """log P(k <= X <= last)."""
    terms = (last - k + 1).astype(np.int64)
    stops = _NODES << np.arange(int(terms.max() // (2 * _NODES)).bit_length() + 1)
    starts, near = np.append(0, stops[:-1]), np.where(terms <= _NODES, terms, terms // 2)
    lengths = np.column_stack([near, terms - near])[..., None].clip(starts, stops) - starts
    run, end, block = np.nonzero(lengths)
    distinct, which = np.unique(lengths[run, end, block], return_inverse=True)
    rules = np.array([*map(_gauss_rule, distinct.tolist())])
    offsets, weights = starts[block, None] + rules[which, 0], rules[which, 1]

    k, last, n, q, p, rho = (x[run, None] for x in (k, last, n, q, p, rho))
    far = end[:, None] > 0
    past, left = np.where(far, (last - k - offsets, offsets), (offsets, last - k - offsets))
    excess = np.where(q < p, k - n * q, n * p - (n - k)) + past
    logs = log_mass(k + past, n - last + left, excess, n, q, p, rho / (1 - rho))

    firsts = np.flatnonzero(np.diff(run, prepend=-1))
    peaks = np.maximum.reduceat(logs.max(axis=1), firsts)
    sums = (weights * np.exp(logs - peaks[run, None])).sum(axis=1)
    return peaks + np.log(np.add.reduceat(sums, firsts))


@lru_cache(maxsize=4096)
def _gauss_rule(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for a sum over 0, ..., length - 1. A short sum is taken as it is."""
    m = np.arange(_NODES, dtype=float)
    if length <= _NODES:
        return np.minimum(m, length - 1), 1.0 * (m < length)
    # The three-term recurrence of the discrete Chebyshev polynomials.
    steps = m * m * (length - m) * (length + m) / (4 * (4 * m * m - 1))
    nodes, vectors = np.linalg.eigh(np.diag(np.sqrt(steps[1:]), -1))
    return nodes + (length - 1) / 2, length * vectors[0] ** 2


@np.errstate(divide="ignore", over="ignore")
def log_mass(
    hits: Floats, misses: Floats, excess: Floats, n: Floats, q: Floats, p: Floats, spread: Floats
) -> Floats:
    """log P(X = hits) for real `hits`; `excess` is hits - n q, and `spread` is 1 / (a + b)."""
    widening, total = 1 + n * spread, np.minimum(1 / spread, _HUGE)
    logs = rest(n) - rest(n + total) + rest(total) + np.log1p(n * spread)
    for count, probability, gap in ((hits, q, excess / widening), (misses, p, -excess / widening)):
        shape, pulled = np.minimum(probability / spread, _HUGE), count * spread + probability
        log_prior = _log_ratio(probability, pulled)
        log_seen = _log_ratio(np.where(count > 0, count, 1) * widening / n, pulled)
        logs = logs + (rest(count + shape) - rest(shape) - rest(count) + log_prior)
        logs -= deviance(count, gap, log_seen)
        logs -= deviance(shape, -gap, _log_ratio(probability * widening, pulled))
    return logs


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    (top, up), (bottom, down) = np.frexp(top), np.frexp(bottom)
    return np.log(top / bottom) + (up - down) * np.log(2)


def _precise_upper(k: int, n: int, q: mpf, p: mpf, rho: mpf) -> mpf:
    # The log-gammas are as large as n or 1 / rho, and cancel.
    guarded, log_gamma = mp.extraprec(max(n.bit_length(), -mp.mag(rho))), mp.loggamma
    with guarded:
        a, b = q * (1 - rho) / rho, p * (1 - rho) / rho
        scale = log_gamma(n + 1) - log_gamma(n + a + b) - mp.log(mp.beta(a, b))

    def mass(j: mpf) -> mpf:
        top = log_gamma(j + a) + log_gamma(n - j + b)
        return mp.exp(scale + top - log_gamma(j + 1) - log_gamma(n - j + 1))

    if n - k < _MOST_DIRECT_TERMS:
        total = term = guarded(mass)(k)
        for j in range(k, n):
            term *= (j + a) * (n - j) / ((n - j - 1 + b) * (j + 1))
            total += term
        return total

    # The terms fade out smoothly with their distance y from the ends. By Poisson's summation
    # formula, what that leaves out of the sum is equal to its integral.
    middle, width = math.ceil(mp.prec / 4), mp.sqrt(mp.prec) / 5

    @guarded
    def faded(side: int, y: mpf) -> mpf:
        return (mass(k + y) + mass(n - y)) * precise_cdf(side * (y - middle) / width)

    ends = mp.fsum(faded(-1, y) for y in range(2 * middle))
    return ends + quadrature_precise.integrate(lambda y: faded(1, y), mpf(0), mpf(n - k) / 2)


def log_mean_power(n: Any, log_x: Any, log_y: Any, a: Any, b: Any) -> Any:
    """The generating function: the log mean of (U x + (1 - U) y)^n, for U beta with shapes a and b.

    For a small n it is the mean of x^X y^(n - X), and for a large n an integral. The logarithms of
    the probabilities x and y must keep their digits near 0.
    """
    given = np.array(np.broadcast_arrays(n, log_x, log_y, a, b), float)
    table, result = given.reshape(len(given), -1), np.full(given[0].size, np.nan)
    for size in np.unique(np.asarray(n)[np.less_equal(n, _MOST_SUMMED)]):
        rows = table[0] == size if np.ndim(n) else slice(None)
        result[rows] = _summed_power(int(size), *table[1:, rows])
    left = np.isnan(result)
    result[left] = in_batches(_integrated_power, _ROWS, *table[:, left])
    return result.reshape(given[0].shape)[()]


def _summed_power(n: int, log_x: Floats, log_y: Floats, a: Floats, b: Floats) -> Floats:
    """By Horner's rule, scaled so that no factor is above 1. It is nan where that underflows."""
    top, scale = np.maximum(np.maximum(log_x, log_y), -1e300), a + b + n
    x, y = np.exp(log_x - top) / scale, np.exp(log_y - top) / scale
    total = of_y = norm = np.ones(top.shape)
    for k in reversed(range(n)):
        of_y = of_y * (b + (n - 1 - k)) * y
        total = of_y + total * (a + k) * x * ((n - k) / (k + 1))
        norm = norm * (a + b + k) / scale
    return np.where(total > 1e-200, np.log(total / norm) + n * top, np.nan)


def _integrated_power(n: Floats, log_x: Floats, log_y: Floats, a: Floats, b: Floats) -> Floats:
    """Over the log-odds of U, where the integrand has one peak and no pole."""
    total = a + b
    log_p, log_q, curvature = np.log(a / total), np.log(b / total), a * (b / total)
    unit = np.minimum(1, curvature**-0.5)
    not_x, not_y = -np.expm1(log_x), -np.expm1(log_y)

    def integrand(rows: np.ndarray, z: np.ndarray) -> tuple[int, np.ndarray]:
        t, p, q = z * unit[rows], log_p[rows], log_q[rows]
        # The logarithms of p / U and of q / (1 - U).
        under_p, under_q = np.logaddexp(p, q - t), np.logaddexp(q, p + t)
        u, v = np.exp(p - under_p), np.exp(q - under_q)
        gap = np.where(t > 0, u * b[rows], -v * a[rows]) * np.expm1(-abs(t))
        log = -deviance(a[rows], gap, under_p) - deviance(b[rows], -gap, under_q)
        short = u * not_x[rows] + v * not_y[rows]
        far = np.logaddexp(p - under_p + log_x[rows], q - under_q + log_y[rows])
        return 1, log + n[rows] * np.where(short < 0.5, np.log1p(-short), far)

    ends = np.full(n.size, np.inf)
    scale = np.log(curvature * unit) + rest(total) - rest(a) - rest(b)
    return np.where(n == 0, 0, quadrature.integrate(integrand, -ends, ends)[1] + scale)
