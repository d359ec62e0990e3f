"""The tails of the Poisson binomial distribution: successes in trials of unequal probability.

Exponential tilting moves the smaller tail to the mean, where rounding cannot swamp it. The tilted
characteristic function is negligible after a few dozen frequencies, and its logarithm there is a
short series in the power sums of the probabilities. So the cost is linear in the number of trials.
"""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from fusionerr.special.core.arithmetic import Floats, Mpmath, decimal_precision, decimals
from fusionerr.special.core.probability import with_complement
from fusionerr.special.core.tilting import find_tilt

#: Terms below exp(-_DEPTH) of the largest are dropped.
_DEPTH = 40.0
#: log(1 + x) is expanded in a series up to this size of x, and multiplied out beyond it. The
#: wide one is for mpmath, unless the factors are far fewer than the terms of a series.
_RADIUS, _WIDE_RADIUS = 0.25, 0.7
#: Up to this many trials, a recursion over all rows at once is quicker than a transform for each.
_FEW = 150


def log_tails(k: int, p: Floats, q: Floats) -> tuple[float, float]:
    """log P(X >= k) and log P(X < k), for probabilities of success `p` and of failure `q`."""
    if not (p.all() and q.all()):
        k -= int(np.count_nonzero(q == 0))
        unsure = (p > 0) & (q > 0)
        p, q = p[unsure], q[unsure]
    if not 0 < k <= len(p):
        return (0.0, -math.inf) if k <= 0 else (-math.inf, 0.0)
    if k - 0.5 >= p.sum():
        return with_complement(log_run(k, p, q))
    return with_complement(log_run(len(p) - k + 1, q, p))[::-1]


def log_at_least(k: int, log_p: Floats, log_q: Floats) -> Floats:
    """log P(X >= k) for each row of trials, whose probabilities may be too small for floats."""
    n = log_p.shape[1]
    if n <= _FEW:
        return _log_recursion(k, log_p, log_q)
    # Unless the kth likeliest trial is extreme, probabilities that round to 0 or 1 do no harm.
    odds = np.sort(log_p - log_q)
    plain = (abs(odds) < 600).all(axis=1) | (abs(odds[:, -k]) < 500)
    result = np.empty(len(odds))
    result[plain] = [log_tails(k, *np.exp(row))[0] for row in np.stack([log_p, log_q], 1)[plain]]
    result[~plain] = _log_recursion(k, log_p[~plain], log_q[~plain])
    return result


def _log_recursion(k: int, log_p: Floats, log_q: Floats) -> Floats:
    """Trial by trial. Only the counts that have not reached k, and still can, are followed."""
    rows, n = log_p.shape
    masses = np.full((k + 1, rows), -np.inf)
    masses[0] = 0
    for done, (p, q) in enumerate(zip(log_p.T, log_q.T, strict=True) if rows else ()):
        low, high = max(0, k - n + done), min(done + 1, k)
        moved = masses[low:high] + p
        masses[low:high] += q
        np.logaddexp(masses[low + 1 : high + 1], moved, out=masses[low + 1 : high + 1])
    return masses[k]


def precise_tails(k: int, probabilities: Sequence[Fraction]) -> tuple[mpmath.mpf, mpmath.mpf]:
    """P(X >= k) and P(X < k) at mpmath's working precision."""
    counts = Counter(probabilities)
    k -= counts.pop(Fraction(1), 0)
    counts.pop(Fraction(0), 0)
    n = counts.total()
    if not 0 < k <= n:
        return mpmath.mpf(k <= 0), mpmath.mpf(k > 0)
    if flipped := k - 0.5 < sum(float(p) * count for p, count in counts.items()):
        k, counts = n - k + 1, Counter({1 - p: count for p, count in counts.items()})
    with mpmath.extradps(12), decimal_precision():
        tail = _precise_upper(k, counts)
        return (1 - tail, tail) if flipped else (tail, 1 - tail)


def log_run(k: int, p: Floats, q: Floats, terms: int | None = None) -> float:
    """The log mass of so many counts from k up, or of all if k is above the mean."""
    tilt, up, down, variance = _tilted(k, p, q)
    sure, unsure = np.flatnonzero(likely := up > down), np.flatnonzero(~likely)
    successes, failures, k = up[unsure], down[sure], k - len(sure)
    tail = _fourier_sum(np, k, [(successes, 1), (failures, 1)], tilt, variance, terms)
    scale = _log_scale(tilt, p[unsure], q[unsure], successes)
    scale += _log_scale(-tilt, q[sure], p[sure], failures)
    return scale - tilt * k + math.log(tail)


def _precise_upper(k: int, counts: dict[Fraction, int]) -> mpmath.mpf:
    """The route of `log_run` in decimals, with equal probabilities taken together."""
    times = np.array(list(counts.values()))
    p, q = decimals(list(counts)), decimals([1 - probability for probability in counts])
    tilt, _, _, variance = _tilted(k, *(np.repeat(x.astype(float), times) for x in (p, q)))
    factor, times = Decimal(tilt).exp(), times.astype(object)
    totals = q + p * factor
    up, down = p * factor / totals, q / totals
    sure = up > down
    sides = [(up[~sure], times[~sure]), (down[sure], times[sure])]
    tail = _fourier_sum(Mpmath, k - times[sure].sum(), sides, tilt, variance)
    return tail * mpmath.mpf(str((totals**times).prod() / factor**k))


def _fourier_sum(
    library: Any, k: int, sides: list[Any], tilt: float, variance: float, terms: int | None = None
) -> Any:
    """The sum of P(successes - failures = k + j) exp(-tilt j), over so many `terms` from j = 0.

    Likely trials are counted by their failures, so that every probability is below 1/2. Each of
    the two `sides` gives its probabilities, and how many trials have each.
    """
    depth = _DEPTH if library is np else mpmath.mp.prec * math.log(2)
    reach = math.sqrt(2 * depth * variance)
    # Bernstein's inequality bounds the mass further than this from the mean, which is aliased.
    half = 16 * math.ceil((reach + 2 * depth / 3 + math.sqrt(variance)) / 16)
    # The characteristic function is at most exp(-2 * variance * sin(angle / 2) ** 2).
    widest = 2 * math.asin(depth / max(reach, depth))
    frequencies = np.arange(min(math.ceil(widest * half / math.pi), half) + 1)
    angles = frequencies * (1j * library.pi / half)
    z, rates = library.expm1(angles), -angles - tilt
    successes, failures = (_product(library, depth, z, *side) for side in sides)
    spectrum = successes * failures.conj() * library.exp(-k * angles)
    geometric = library.expm1(min(terms or half, half) * rates) / library.expm1(rates)
    return library.real(spectrum * geometric) @ np.where(frequencies % half, 2, 1) / (2 * half)


def _product(library: Any, depth: float, z: np.ndarray, r: np.ndarray, times: Any) -> Any:
    """The product of (1 + r z) ** times over the probabilities r, at each z."""
    size, product, power = abs(z[-1]), 1, r * times
    radius = _RADIUS if library is np else _WIDE_RADIUS if len(r) > depth / 16 else 0
    if (large := r > radius / float(size)).any():
        exponents = np.broadcast_to(times, r.shape)[large, None]
        product = ((1 + z * library.asarray(r[large, None])) ** exponents).prod(axis=0)
        r, power = r[~large], power[~large]
    # The other factors' logarithms are series, whose coefficients are power sums.
    sums, negligible = [power.sum()], library.exp(-depth)
    while (negligible := negligible / size) < library.asarray(sums[-1]):
        sums.append(power.dot(r) / (len(sums) + 1))
        power *= r
    return product * library.exp(z * (np.vander(-z, len(sums)) @ library.asarray(sums[::-1])))


def _tilted(k: int, p: Floats, q: Floats) -> tuple[float, Floats, Floats, float]:
    """The tilt that takes the mean to k - 1/2, both probabilities under it, and their variance."""
    up, down, variance = p, q, 0.0

    def moments(tilt: float) -> tuple[float, float]:
        nonlocal up, down, variance
        # Half of the tilt goes to each side, since the whole of it can overflow.
        half = math.exp(min(tilt, 1400) / 2)
        up, down = p * half, q / half
        total = up + down
        up /= total
        down /= total
        variance = float(up @ down)
        return float(up.sum()), variance

    n = len(p)
    as_if_equal = math.log((k - 0.5) / (n - k + 0.5)) + math.log(q.sum()) - math.log(p.sum())
    # A tilt of 0 would make 0/0 of a geometric sum.
    tilt = find_tilt(moments, k - 0.5, as_if_equal) or 1e-200
    return tilt, up, down, variance


def _log_scale(tilt: float, p: Floats, q: Floats, tilted: Floats) -> float:
    """The sum of log(q + p exp(tilt)), in the form that cancels least."""
    if abs(tilt) < 0.5:
        return float(np.log1p(p * math.expm1(tilt)).sum())
    log_q = np.where(p < 0.5, np.log1p(-np.minimum(p, 0.5)), np.log(q))
    return float((log_q - np.log1p(-tilted)).sum())
