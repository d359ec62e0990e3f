"""The tails of the beta-binomial: n trials of probability q, with correlation rho between any two.

The masses are written as deviances from their saddle point, so that nothing large cancels however
small rho is. A tail is their sum, by the discrete Gauss rules of `long_sums`, at a cost that grows
as log n.
"""

from typing import Any

import numpy as np
from mpmath import mp, mpf
from numpy.typing import ArrayLike, NDArray

from fusionerr.special import binomial
from fusionerr.special.binomial import deviance
from fusionerr.special.binomial import log_factorial_rest as rest
from fusionerr.special.core import long_sums
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.core.probability import Probability

_NODES = 20
_CHUNK = 256
#: Beyond this the beta's shapes act as infinite ones.
_HUGE = 1e300
#: Up to this many terms, adding them one by one is quicker than finding a precise rule.
_MOST_DIRECT_TERMS = 30_000


def log_tails(
    k: ArrayLike, n: ArrayLike, q: ArrayLike, complement: ArrayLike, rho: ArrayLike
) -> tuple[Floats, Floats]:
    """log P(X >= k) and log P(X < k). `complement` is 1 - q."""
    k, n, q, p, rho = np.broadcast_arrays(*(np.array(x, float) for x in (k, n, q, complement, rho)))
    k = np.ceil(k)
    with np.errstate(divide="ignore"):
        # These stand where all trials agree: at rho = 1, and at q = 0 or 1.
        upper = np.where(q > 0.5, np.log1p(-p), np.log(q))
        lower = np.where(q > 0.5, np.log(p), np.log1p(-q))
    upper[k <= 0], lower[k <= 0] = 0, -np.inf
    upper[k > n], lower[k > n] = -np.inf, 0
    inner = (k > 0) & (k <= n) & (q > 0) & (p > 0) & (rho < 1)
    # The components of a mixture often differ only in parameters that a tail does not have.
    cases, place = np.unique([x[inner] for x in (k, n, q, p, rho)], axis=1, return_inverse=True)
    upper[inner], lower[inner] = (tail[place.ravel()] for tail in _inner_tails(*cases))
    return upper, lower


def log_thin_band(
    first: ArrayLike, last: ArrayLike, n: ArrayLike, q: ArrayLike, p: ArrayLike, rho: ArrayLike = 0
) -> Floats:
    """log P(first <= X <= last), inside 1..n - 1, where that is small beside each tail."""
    given = np.broadcast_arrays(*(np.array(x, float, ndmin=1) for x in (first, last, n, q, p, rho)))
    some = (given[0] <= given[1]) & (given[3] > 0) & (given[4] > 0) & (given[5] < 1)
    logs = np.full(some.shape, -np.inf)
    for rows in np.array_split(np.flatnonzero(some), some.sum() // _CHUNK + 1):
        logs[rows] = _log_run(*(x[rows] for x in given)) if rows.size else 0
    return logs


def precise_tail(k: int, n: int, q: mpf, p: mpf, rho: mpf) -> mpf:
    """P(X >= k) at mpmath's working precision. `p` is 1 - q."""
    if not 0 < k <= n:
        return mpf(k <= 0)
    if rho == 1 or not q or not p:
        return q
    if not rho:
        return binomial.precise_tail(k, n, Probability((lambda _: q, lambda _: p), None))
    size = 2 * (mp.dps * 2 // 5 + 5)
    # The log-gammas are as large as n or 1 / rho, and cancel.
    lost = max(n.bit_length(), -mp.mag(rho)) + 30
    with mp.extraprec(lost):
        if k - 0.5 < n * q and (lower := _precise_upper(n - k + 1, n, p, q, rho, size)) < 0.9:
            return 1 - lower
        return _precise_upper(k, n, q, p, rho, size)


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


def _inner_tails(k: Floats, n: Floats, q: Floats, p: Floats, rho: Floats) -> tuple[Floats, Floats]:
    """Sum the tail away from the mean; and the other, where that turns out to be the small one."""
    flipped = k - 0.5 < n * q
    direct = _log_side(flipped, k, n, q, p, rho)
    large = direct > np.log(0.9)
    flipped ^= large
    direct[large] = _log_side(*(x[large] for x in (flipped, k, n, q, p, rho)))
    other = np.log1p(-np.exp(direct))
    return np.where(flipped, other, direct), np.where(flipped, direct, other)


def _log_side(
    flipped: NDArray[np.bool_], k: Floats, n: Floats, q: Floats, p: Floats, rho: Floats
) -> Floats:
    k, q, p = np.where(flipped, (n - k + 1, p, q), (k, q, p))
    logs = np.empty_like(k)
    for start in range(0, len(k), _CHUNK):
        part = slice(start, start + _CHUNK)
        logs[part] = _log_run(k[part], n[part], n[part], q[part], p[part], rho[part])
    return logs


def _log_run(k: Floats, last: Floats, n: Floats, q: Floats, p: Floats, rho: Floats) -> Floats:
    """log P(k <= X <= last)."""
    starts, lengths = long_sums.blocks((last - k + 1).astype(np.int64), _NODES)
    run, end, block = np.nonzero(lengths)
    distinct, which = np.unique(lengths[run, end, block], return_inverse=True)
    rules = np.array([long_sums.rule(int(length), _NODES) for length in distinct])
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


def log_mass(
    hits: Floats, misses: Floats, excess: Floats, n: Floats, q: Floats, p: Floats, spread: Floats
) -> Floats:
    """log P(X = hits) for real `hits`; `excess` is hits - n q, and `spread` is 1 / (a + b)."""
    widening = 1 + n * spread
    total = _shape(1.0, spread)
    logs = rest(n) - rest(n + total) + rest(total) + np.log1p(n * spread)
    for count, probability, gap in ((hits, q, excess / widening), (misses, p, -excess / widening)):
        shape, pulled = _shape(probability, spread), count * spread + probability
        log_prior = _log_ratio(probability, pulled)
        log_seen = _log_ratio(np.where(count > 0, count, 1) * widening / n, pulled)
        logs = logs + (rest(count + shape) - rest(shape) - rest(count) + log_prior)
        logs -= deviance(count, gap, log_seen)
        logs -= deviance(shape, -gap, _log_ratio(probability * widening, pulled))
    return logs


def _shape(probability: Floats | float, spread: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return np.minimum(probability / spread, _HUGE)


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    (top, up), (bottom, down) = np.frexp(top), np.frexp(bottom)
    return np.log(top / bottom) + (up - down) * np.log(2)


def _precise_upper(k: int, n: int, q: mpf, p: mpf, rho: mpf, size: int) -> mpf:
    a, b, log_gamma = q * (1 - rho) / rho, p * (1 - rho) / rho, mp.loggamma
    scale = log_gamma(n + 1) - log_gamma(n + a + b) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)

    def mass(j: mpf) -> mpf:
        top = log_gamma(j + a) + log_gamma(n - j + b)
        return mp.exp(scale + top - log_gamma(j + 1) - log_gamma(n - j + 1))

    if n - k < _MOST_DIRECT_TERMS:
        total = term = mass(k)
        for j in range(k, n):
            term *= (j + a) * (n - j) / ((n - j - 1 + b) * (j + 1))
            total += term
        return total
    starts, lengths = long_sums.blocks(np.array([n - k + 1]), size)
    bits = mp.prec
    rules = {
        length: long_sums.precise_rule(length, size, bits) for length in {*lengths.ravel().tolist()}
    }
    return mp.fsum(
        weight * mass(end + direction * (start + node))
        for end, direction, side in zip((k, n), (1, -1), lengths[0].tolist(), strict=True)
        for start, length in zip(starts.tolist(), side, strict=True)
        for node, weight in rules[length]
    )
