"""The distribution of a sum of n numbers uniform on [0, 1], in its lower half.

The textbook sum alternates in sign and cancels beyond n of about 25. Small n take exact local
polynomials, and large n a saddle-point inversion of the moment generating function.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.special import gammaln

from fusionerr.special.core.saddle import Transform, log_lower_tail, precise_lower_tail

_SMALL = 48


def log_lower_half(x: Any, n: Any) -> np.ndarray:
    """log P(sum < x), for x at most n/2."""
    shared = np.ndim(n) == 0
    result = np.array(np.where(x > 0, n * np.log(x) - gammaln(n + 1.0), -np.inf))
    x, n = np.broadcast_arrays(x, n)
    pieces = np.asarray((x > 1) & (n <= _SMALL))
    for size in np.unique(n[pieces][: 1 if shared else None]):
        rows = pieces if shared else pieces & (n == size)
        result[rows] = np.log(_by_polynomials(x[rows], int(size)))
    if (rows := np.asarray((x > 1) & (n > _SMALL))).any():
        result[rows] = log_lower_tail(_transform(n[rows].max()), x[rows], n[rows])[1]
    return result


def precise_lower_half(x: mpf, n: int) -> mpf:
    """P(sum < x) at mpmath's working precision, for x at most n/2."""
    if x > 50 and n > max(300, 10 * mp.dps):
        return precise_lower_tail(_transform(n), x, n)
    with mp.extraprec(min(2 * n, int(2 * max(x, 0) * n.bit_length()))):
        terms = ((-1) ** k * math.comb(n, k) * (x - k) ** n for k in range(int(mp.ceil(x))))
        return mp.fsum(terms) / mp.factorial(n)


def _transform(n: float) -> Transform:
    # For x above 1 the saddle point lies above -n.
    return Transform(lambda s, library: library.expm1(s) / s, reach=4.0 * float(n), bend=0)


def _by_polynomials(x: np.ndarray, n: int) -> np.ndarray:
    piece = x.astype(np.intp)
    offset = x - piece
    first, *others = _coefficients(n)
    total = first[piece]
    for coefficients in others:
        total *= offset
        total += coefficients[piece]
    return total


@lru_cache(_SMALL)
def _coefficients(n: int) -> np.ndarray:
    """Row r has, for each unit interval, the coefficient of the offset to the power n - r."""
    signed = [(-1) ** k * math.comb(n, k) for k in range(n // 2 + 1)]

    def coefficient(r: int, piece: int) -> float:
        total = sum(signed[k] * (piece - k) ** r for k in range(piece + 1))
        return math.comb(n, r) * total / math.factorial(n)

    return np.array([[coefficient(r, piece) for piece in range(len(signed))] for r in range(n + 1)])
