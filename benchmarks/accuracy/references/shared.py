"""Normal noise of which a part, rho of the variance, is shared by all members."""

from collections.abc import Callable

import numpy as np
from mpmath import mp, mpf
from scipy.special import expit, log_expit, log_ndtr, logsumexp

from benchmarks.accuracy.references.chances import Chances, either_way
from benchmarks.accuracy.references.counts import Split, order_density
from benchmarks.accuracy.references.laws import NORMAL
from benchmarks.accuracy.references.order import both_ends, half_and_half
from benchmarks.accuracy.references.precision import Unsettled
from benchmarks.accuracy.references.quadrature import Function, integral

Logs = Callable[[np.ndarray], np.ndarray]

_WITHIN = 3e-11
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


def right_votes(z: mpf, L: int, shared: mpf, own: mpf) -> Split:
    """`shared` and `own` are the standard deviations of the two parts of the noise.

    j members are wrong where the jth least of their own noises, plus the shared one, is below z.
    """

    def at_least(j: int, z: mpf) -> mpf:
        density = order_density(j, L)

        def integrand(t: mpf) -> mpf:
            tail = mp.ncdf(-abs(t))
            order = density(tail, 1 - tail) if t < 0 else density(1 - tail, tail)
            return order * mp.npdf(t) * mp.ncdf((z - own * t) / shared)

        return integral(integrand, [-mp.inf, z / own, mp.inf])

    def split(k: int) -> tuple[mpf, mpf]:
        wrong, _, right, _ = either_way(
            lambda: at_least(L - k + 1, z), lambda: at_least(k, -z), z < 0
        )
        return wrong, right

    return split


def midrange(z: mpf, L: int, shared: mpf, own: mpf, reach: mpf) -> Chances:
    def below(z: float, reach: float) -> float:
        def outweighed(t: np.ndarray) -> np.ndarray:
            under = log_ndtr(z + t)
            ratio = np.minimum(log_ndtr(z - t) - under, 0)
            some = np.log(-np.expm1((L - 1) * np.log1p(-np.exp(ratio))))
            return (L - 1) * under + np.where(ratio < -600, np.log(L - 1) + ratio, some)

        return np.logaddexp(L * log_ndtr(z), np.log(L) + _above_z(outweighed, z, reach))

    return _mixed(below, both_ends, z, L, shared, own, reach)


def middle_pair(z: mpf, L: int, shared: mpf, own: mpf, reach: mpf) -> Chances:
    m = L // 2
    log_ways = float(mp.log(m * mp.binomial(L, m)))

    def below(z: float, reach: float) -> float:
        def split(t: np.ndarray) -> np.ndarray:
            return (m - 1) * log_ndtr(-z - t) + m * log_ndtr(z - t)

        return log_ways + _above_z(split, z, reach)

    def with_most(side: mpf, part: mpf) -> mpf:
        return right_votes(side, L, shared, own)(m)[0] + part

    return _mixed(below, half_and_half, z, L, shared, own, reach, with_most)


def _mixed(
    log_below: Callable[[float, float], float],
    tied: Callable[..., mpf],
    z: mpf,
    L: int,
    shared: mpf,
    own: mpf,
    reach: mpf,
    finish: Callable[[mpf, mpf], mpf] = lambda _, part: part,
) -> Chances:
    """The mean over the shared noise. The inner integral is in floats, as a logarithm."""
    span = reach / own

    def mean(given: Function, z: mpf, within: mpf | None = None) -> mpf:
        cliffs = [(z + shift) / shared for shift in (-reach, 0, reach)]
        return integral(
            lambda u: mp.npdf(u) * given((z - shared * u) / own) if abs(u) < 1e30 else mpf(0),
            [-mp.inf, *cliffs, mp.inf],
            within,
        )

    def below(z: mpf) -> mpf:
        def given(place: mpf) -> mpf:
            return mp.exp(log_below(float(place), float(span)))

        # A logarithm in floats is right only in proportion to its size.
        size = -mp.log(mean(given, z, mpf(1)) or 1)
        return finish(z, mean(given, z, _WITHIN * max(1, size / 700)))

    tie = 0 if mp.isinf(reach) else mean(lambda place: tied(NORMAL, place, L, span), z, _WITHIN)
    with np.errstate(all="ignore"):
        return either_way(lambda: below(z), lambda: below(-z), z < 0, tie)


def _above_z(log_weight: Logs, z: float, reach: float) -> float:
    """The log of the integral of the normal density at z + t, weighted, over 0 < t < reach."""

    def logs(s: np.ndarray) -> np.ndarray:
        if np.isinf(reach):
            t, slope = np.exp(s), s
        else:
            t, slope = reach * expit(s), np.log(reach) + log_expit(s) + log_expit(-s)
        return log_weight(t) - (z + t) ** 2 / 2 - _LOG_ROOT_TAU + slope

    low, high, nodes = -120.0, 120.0, 129
    while nodes < 20_000:
        s, step = np.linspace(low, high, nodes, retstep=True)
        values = logs(s)
        top = values.max()
        noise = 1e-14 * abs(top)
        first, last = np.flatnonzero(values >= top - 36 - noise)[[0, -1]]
        if last - first < nodes // 2 and step > 1e-12:
            low, high = s[first] - step, s[last] + step
            continue
        fine, coarse = logsumexp(values), logsumexp(values[::2]) + np.log(2)
        if abs(fine - coarse) < _WITHIN + noise:
            return fine + np.log(step)
        nodes = 2 * nodes - 1
    raise Unsettled(f"the inner integral did not settle at z = {z}")
