"""The mean of (U x + (1 - U) y)^n over a beta variable U, for probabilities x and y.

It is y^n 2F1(-n, a; a + b; 1 - x/y), whose series alternates. For a small n it is the
beta-binomial mean of x^k y^(n - k), which has positive terms. For a large n it is integrated over
the log-odds of U, where it has one peak and no pole. The density is written as deviances from its
mean, so that nothing cancels however large the shapes are.
"""

from typing import Any

import numpy as np

from fusionerr.special.binomial import deviance
from fusionerr.special.binomial import log_factorial_rest as rest
from fusionerr.special.core.probability import in_batches
from fusionerr.special.core.quadrature import integrate

_ROWS, _MOST_SUMMED = 256, 200


def log_mean_power(n: Any, log_x: Any, log_y: Any, a: Any, b: Any) -> Any:
    """The log of that mean, for shapes a and b. The logs given must keep their digits near 0."""
    given = np.broadcast_arrays(*(np.asarray(each, float) for each in (n, log_x, log_y, a, b)))
    table = np.reshape(given, (len(given), -1))
    result = np.full(table.shape[1], np.nan)
    for size in np.unique(np.asarray(n)[np.less_equal(n, _MOST_SUMMED)]):
        rows = table[0] == size if np.ndim(n) else slice(None)
        result[rows] = _sum(int(size), *table[1:, rows])
    left = np.isnan(result)
    result[left] = in_batches(_integral, _ROWS, *table[:, left])
    return result.reshape(given[0].shape)[()]


def _sum(n: int, log_x: np.ndarray, log_y: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """By Horner's rule, scaled so that no factor is above 1. It is nan where that underflows."""
    top, scale = np.maximum(np.maximum(log_x, log_y), -1e300), a + b + n
    x, y = np.exp(log_x - top) / scale, np.exp(log_y - top) / scale
    total, of_y, norm = np.ones(top.shape), 1.0, 1.0
    for k in reversed(range(n)):
        of_y = of_y * (b + (n - 1 - k)) * y
        total = of_y + total * (a + k) * x * ((n - k) / (k + 1))
        norm = norm * (a + b + k) / scale
    return np.where(total > 1e-200, np.log(total / norm) + n * top, np.nan)


def _integral(
    n: np.ndarray, log_x: np.ndarray, log_y: np.ndarray, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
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
    return np.where(n == 0, 0, integrate(integrand, -ends, ends)[1] + scale)
