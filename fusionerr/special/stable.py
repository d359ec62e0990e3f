"""The pdf and the cdf of a stable distribution with alpha other than 1, by Nolan's integrals.

J. P. Nolan (1997), Numerical calculation of stable densities and distribution functions, theorem 1,
in the parameterization S1. Scipy's own functions round an alpha near 1, and lose the tails.
"""

from functools import partial

import numpy as np
from scipy.special import log_expit

from fusionerr.special.core.probability import in_batches, log1mexp
from fusionerr.special.core.quadrature import Integrals

_ROWS = 512


def log_stable(name: str, x: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    """The logarithm of the `pdf`, the `cdf` or the `sf`, or nan where it does not converge."""
    mirrored = {"pdf": "pdf", "cdf": "sf", "sf": "cdf"}[name]
    found, distance = np.full(x.shape, np.nan), abs(x).clip(1e-300, 1e308)
    for side, which, skew in ((x >= 0, name, beta), (x < 0, mirrored, -beta)):
        found[side] = in_batches(partial(_above_zero, which, alpha, skew), _ROWS, distance[side])
    return found


def _above_zero(name: str, alpha: float, beta: float, x: np.ndarray) -> np.ndarray:
    """The angle of integration lies u and v from the ends of its range, which is `width` wide."""
    turn, power = np.arctan(beta * np.tan(np.pi * alpha / 2)), alpha / (alpha - 1)
    width = np.pi / 2 + turn / alpha
    # With beta of 1 or -1, one of these is 0 but for its rounding.
    angles = np.array([width, np.pi - width, np.pi - alpha * width])
    log_width, spare, spare_alpha = np.log(np.where(angles < 4e-15, 0, angles))
    if log_width == -np.inf:
        return np.full(x.shape, 0.0 if name == "cdf" else -np.inf)
    start = power * np.log(x) + np.log(np.cos(turn)) / (alpha - 1)

    def integrand(rows: np.ndarray, s: np.ndarray) -> tuple[int, np.ndarray]:
        u, v, a = log_width + log_expit(s), log_width + log_expit(-s), np.log(alpha)
        first = _log_sine(v, np.logaddexp(spare, u))
        second = _log_sine(a + u, np.logaddexp(spare_alpha, a + v))
        gap, near = (spare, u) if alpha < 1 else (spare_alpha, v)
        third = _log_sine(np.logaddexp(a + u, v), np.logaddexp(gap, np.log(abs(alpha - 1)) + near))
        g = np.exp(log := start[rows] + power * (first - second) + third - first)
        if name == "pdf":
            log = log - g
        else:
            log = -g if (name == "sf") == (alpha > 1) else np.where(log < -40, log, log1mexp(-g))
        return 1, log + u + v - log_width

    # In a light tail the whole integrand is tiny, and its logarithm's rounding is magnified.
    rows, reach = np.arange(x.size), np.full(x.size, 2e3)
    ends = np.fmax(integrand(rows, -reach)[1], integrand(rows, reach)[1]) + reach
    light = np.fmax(-ends, 1) if min(spare, spare_alpha) == -np.inf else 1
    tolerance = np.clip(2e-15 * (abs(start) + abs(power)) * light, 1e-12, 1)
    log = Integrals(integrand, -reach, reach).adapt(tolerance, 400)[1] - np.log(np.pi)
    if name == "pdf":
        return log + np.log(abs(power)) - np.log(x)
    return np.minimum(log if name == "sf" else np.logaddexp(log, spare - np.log(np.pi)), 0)


def _log_sine(log_angle: np.ndarray, log_supplement: np.ndarray) -> np.ndarray:
    """The smaller of the two angles keeps the sine's digits."""
    log = np.minimum(log_angle, log_supplement)
    return log + np.log(np.sinc(np.exp(log) / np.pi))
