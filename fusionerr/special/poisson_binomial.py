"""The tails of the Poisson binomial distribution: successes in trials of unequal probability.

Exponential tilting moves the smaller tail to the mean, where rounding cannot swamp it. The tilted
characteristic function is negligible after a few dozen frequencies, and its logarithm there is a
short series in the power sums of the probabilities. So the cost is linear in the number of trials.
"""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import mpmath
import numpy as np
from numpy.typing import NDArray

from fusionerr.special.core.arithmetic import (
    Floats,
    decimal_precision,
    decimals,
    objects,
    with_complement,
)
from fusionerr.special.core.tilting import find_tilt

#: Terms below exp(-_DEPTH) of the largest are dropped.
_DEPTH = 40.0
#: log(1 + x) is expanded in a series up to this size of x, and multiplied out beyond it.
_RADIUS = 0.25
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
        return with_complement(_log_upper(k, p, q))
    return with_complement(_log_upper(len(p) - k + 1, q, p))[::-1]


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


def log_thin_band(first: int, last: int, p: Floats, q: Floats) -> float:
    """log P(first <= X <= last), where that is small beside each tail around it."""
    return _log_upper(first, p, q, last - first + 1)


def precise_tails(k: int, probabilities: Sequence[Fraction]) -> tuple[mpmath.mpf, mpmath.mpf]:
    """P(X >= k) and P(X < k) at mpmath's working precision."""
    counts = Counter(probabilities)
    k -= counts.pop(Fraction(1), 0)
    counts.pop(Fraction(0), 0)
    n = counts.total()
    if not 0 < k <= n:
        return mpmath.mpf(k <= 0), mpmath.mpf(k > 0)
    with mpmath.extradps(12), decimal_precision():
        if k - 0.5 >= sum(float(p) * count for p, count in counts.items()):
            upper = _precise_upper(k, counts)
            return upper, 1 - upper
        lower = _precise_upper(n - k + 1, {1 - p: count for p, count in counts.items()})
        return 1 - lower, lower


def _log_upper(k: int, p: Floats, q: Floats, terms: int | None = None) -> float:
    tilt, up, down, variance = _tilted(k, p, q)
    points, frequencies = _grid(variance, _DEPTH)
    angles = np.arange(frequencies) * (2 * np.pi / points)
    z = np.expm1(1j * angles)

    # Likely trials are counted by their failures, so that every probability in a series is below
    # 1/2.
    likely = up > down
    sure, unsure = np.flatnonzero(likely), np.flatnonzero(~likely)
    successes, failures = up[unsure], down[sure]
    k -= len(sure)
    spectrum = _product(successes, z) * _product(failures, z.conj()) * np.exp(-1j * k * angles)
    masses = np.fft.irfft(spectrum.conj(), points)[: points // 2][:terms]
    tail = masses @ np.exp(-tilt * np.arange(len(masses)))

    scale = _log_scale(tilt, p[unsure], q[unsure], successes)
    scale += _log_scale(-tilt, q[sure], p[sure], failures)
    return scale - tilt * k + math.log(tail)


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
    tilt = find_tilt(moments, k - 0.5, as_if_equal)
    return tilt, up, down, variance


def _grid(variance: float, depth: float) -> tuple[int, int]:
    """Points on the circle that leave no aliasing, and how many frequencies of them matter."""
    reach = math.sqrt(2 * depth * variance)
    # Bernstein's inequality bounds the mass further than this from the mean.
    points = 32 * math.ceil((reach + 2 * depth / 3 + math.sqrt(variance)) / 16)
    # The characteristic function is at most exp(-2 * variance * sin(angle / 2) ** 2).
    widest = 2 * math.asin(depth / max(reach, depth))
    return points, min(math.ceil(widest * points / (2 * math.pi)), points // 2) + 1


def _product(r: Floats, z: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The product of 1 + r z over the probabilities r, at each z."""
    product = np.ones_like(z)
    size = abs(z[-1])
    if r.max(initial=0) * size > _RADIUS:
        large = r * size > _RADIUS
        product, r = (1 + r[large, None] * z).prod(axis=0), r[~large]
    power, sums = r.copy(), []
    for _ in range(_series_length(r.max(initial=0) * size, len(r), _DEPTH)):
        sums.append(power.sum())
        power *= r
    orders = np.arange(1, len(sums) + 1)
    return product * np.exp(-((-z[:, None]) ** orders @ (sums / orders)))


def _series_length(largest: float, n: int, depth: float) -> int:
    """How many terms the series of log(1 + x) needs, when summed over n values of x."""
    return math.ceil((depth + math.log(n)) / -math.log(largest)) if largest else 0


def _log_scale(tilt: float, p: Floats, q: Floats, tilted: Floats) -> float:
    """The sum of log(q + p exp(tilt)), in the form that cancels least."""
    if abs(tilt) < 0.5:
        return float(np.log1p(p * math.expm1(tilt)).sum())
    log_q = np.where(p < 0.5, np.log1p(-np.minimum(p, 0.5)), np.log(q))
    return float((log_q - np.log1p(-tilted)).sum())


def _precise_upper(k: int, counts: dict[Fraction, int]) -> mpmath.mpf:
    """The route of `_log_upper`, with equal probabilities taken together."""
    repeats = list(counts.values())
    p, q = decimals(list(counts)), decimals([1 - probability for probability in counts])
    tilt, _, _, variance = _tilted(k, *(np.repeat(x.astype(float), repeats) for x in (p, q)))
    depth = mpmath.mp.prec * math.log(2)
    points, frequencies = _grid(variance, depth)
    circle = [mpmath.expjpi(mpmath.mpf(2 * m) / points) for m in range(frequencies)]

    factor = decimals([Fraction(tilt)])[0].exp()
    totals = q + p * factor
    up, down, times = p * factor / totals, q / totals, objects(repeats)
    likely = up > down
    successes = _precise_product(up[~likely], times[~likely], circle, depth)
    failures = _precise_product(down[likely], times[likely], circle, depth)

    shrink, shift = 1 / mpmath.mpf(str(factor)), k - times[likely].sum()
    tail = mpmath.mpf(0)
    for m, (w, ups, downs) in enumerate(zip(circle, successes, failures, strict=True)):
        ratio = shrink / w
        geometric = points // 2 if ratio == 1 else mpmath.powm1(ratio, points // 2) / (ratio - 1)
        mirrored = 1 if m in (0, points // 2) else 2
        tail += mirrored * (ups * downs.conjugate() * w**-shift * geometric).real
    return mpmath.mpf(str((totals**times).prod())) * shrink**k * tail / points


def _precise_product(
    r: NDArray[np.object_], times: NDArray[np.object_], circle: list[mpmath.mpc], depth: float
) -> list[mpmath.mpc]:
    sizes = r.astype(float) * float(abs(circle[-1] - 1))
    large = sizes > _RADIUS
    factors = [(mpmath.mpf(str(x)), n) for x, n in zip(r[large], times[large], strict=True)]
    r, power, series = r[~large], times[~large], [mpmath.mpf(0)]
    for order in range(1, _series_length(sizes[~large].max(initial=0), power.sum(), depth) + 1):
        power = power * r
        series.insert(0, mpmath.mpf(str(power.sum())) / order)
    return [
        mpmath.exp(-mpmath.polyval(series, -z)) * mpmath.fprod((1 + x * z) ** n for x, n in factors)
        for z in (w - 1 for w in circle)
    ]
