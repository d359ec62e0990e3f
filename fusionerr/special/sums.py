"""The lower tail of a sum of independent copies, from their moment generating function.

The inverse Laplace transform is taken along a contour through its saddle point. There the
integrand does not oscillate and has the size of the result, so the tail keeps all its digits.

A sum of uniform numbers has the Irwin–Hall distribution, whose textbook sum alternates in sign and
cancels beyond n of about 25. For small n it takes exact local polynomials instead.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp, mpf
from scipy.special import expit, gammaln

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Mpmath, objects
from fusionerr.special.core.chebyshev import in_pieces
from fusionerr.special.core.probability import in_batches

_ROWS, _SMALL = 2048, 48


class Transform(NamedTuple):
    """A moment generating function, given as `function(s, numpy or Mpmath)`.

    It has no singularity for -`reach` < Re s <= 0. Where the others lie on the real axis, the
    contour may `bend` to the left, which damps a slowly decaying integrand.
    """

    function: Callable[[Any, Any], Any]
    reach: float
    bend: float


def log_lower_tail(transform: Transform, x: Any, n: Any, order: int = 0) -> Any:
    """The sign and the log of P(sum of n < x), or of a derivative, for x at most the mean."""
    return in_batches(partial(_invert, transform, order, np, 53), _ROWS, x * 1.0, n * 1.0)


@np.errstate(all="ignore")
def precise_lower_tail(transform: Transform, x: mpf, n: int, order: int = 0) -> mpf:
    """The same at mpmath's working precision, as a plain number."""
    (sign,), (log,) = _invert(transform, order, Mpmath, mp.prec, objects([x]), objects([n]))
    return sign * mp.exp(log)


def _invert(transform: Transform, order: int, library: Any, bits: int, x: Any, n: Any) -> Any:
    """The trapezoidal rule along the contour. Each halving of its step doubles the right digits."""
    c, w = map(library.asarray, _saddle(transform, x.astype(float), n.astype(float)))
    function, _, bend = transform
    peak, eps = function(c, library), library.asarray(0.5) ** (bits - 1)
    bound = n * library.log(peak) - c * x

    def terms(rows: np.ndarray, t: np.ndarray) -> np.ndarray:
        c_, w_, peak_, x_, n_ = (array[rows, None] for array in (c, w, peak, x, n))
        sinh, cosh = library.sinh(t), library.cosh(t)
        offset, slope = w_ * (1j * sinh - bend * (cosh - 1)), w_ * (cosh + 1j * bend * sinh)
        exponent = n_ * library.log(function(c_ + offset, library) / peak_) - offset * x_
        return np.nan_to_num(library.exp(exponent) * (-c_ - offset) ** (order - 1) * slope)

    # Beyond this, the logarithm of Chernoff's bound has all the digits of a float.
    rows = np.flatnonzero((abs(bound) < 1e13 * n**0.5) | (library is Mpmath))
    first = library.real(terms(rows, np.zeros(1))[:, 0])
    step, count, total, size, going = 1 / 8, 0, x**0, abs(first), np.ones(rows.size, bool)
    total[rows] = -step * first / 2
    while going.any() and count < 8 * bits:
        block = terms(rows[going], step * np.arange(count, count + 8))
        total[rows[going]] += step * library.real(block).sum(axis=1)
        going[going.copy()] = abs(block[:, -1]) > size[going] * (eps / 20)
        count += 8
    for _ in range(10):
        middles = library.real(terms(rows, step * (np.arange(count) + 0.5))).sum(axis=1)
        change = (step * middles - total[rows]) / 2
        total[rows] += change
        rough = abs(change) > size * np.maximum(abs(bound[rows]) * (45 * eps), eps**0.65)
        rows, size, step, count = rows[rough], size[rough], step / 2, 2 * count
        if not rows.size:
            return np.sign(total), bound + library.log(abs(total) / library.pi)
    raise BadValue(f"the sum's distribution at {x[rows[0]]} cannot be computed to full accuracy")


def _saddle(transform: Transform, x: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the integrand is least along the real axis, and the width of its peak across it."""

    def cumulant(s: np.ndarray) -> np.ndarray:
        return n * np.log(transform.function(s, np))

    low, high = np.full(x.shape, -30.0), np.full(x.shape, 34.0)
    for _ in range(22):
        middle = (low + high) / 2
        c = -transform.reach * expit(middle)
        room = np.minimum(-c, transform.reach + c)
        # The pole at 0 counts twice, which keeps the contour clear of it.
        rising = cumulant(c + 1e-4j * room).imag / (1e-4 * room) - 2 / c > x
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    curvature = 2 * (cumulant(c) - cumulant(c + 0.1j * room).real) / (0.1 * room) ** 2
    return c, np.fmin(3 / np.sqrt(curvature), 2 * room)


def irwin_hall(x: Any, n: Any) -> Any:
    """P(sum of n numbers uniform on [0, 1] < x), for x at most n/2."""
    if isinstance(n, np.ndarray) or not 0 < n <= _SMALL:
        return np.exp(log_irwin_hall(x, n))
    piece = np.floor(x := np.maximum(x, 0.0))
    return in_pieces(_coefficients(int(n)), piece.astype(np.intp), x - piece)


def log_irwin_hall(x: Any, n: Any) -> np.ndarray:
    """The logarithm of `irwin_hall`."""
    result = np.array(np.where(x > 0, n * np.log(x) - gammaln(n + 1.0), -np.inf))
    sizes, (x, n) = np.unique(n), np.broadcast_arrays(x, n)
    for size in sizes[(sizes > 2) & (sizes <= _SMALL)]:
        rows = np.asarray((x > 1) & (n == size))
        result[rows] = np.log(irwin_hall(x[rows], size))
    if (rows := np.asarray((x > 1) & (n > _SMALL))).any():
        result[rows] = log_lower_tail(_uniform(n[rows].max()), x[rows], n[rows])[1]
    return result


def precise_irwin_hall(x: mpf, n: int) -> mpf:
    """The same at mpmath's working precision, as a plain number."""
    if x > 50 and n > max(300, 10 * mp.dps):
        return precise_lower_tail(_uniform(n), x, n)
    with mp.extraprec(min(2 * n, int(2 * max(x, 0) * n.bit_length()))):
        terms = ((-1) ** k * math.comb(n, k) * (x - k) ** n for k in range(int(mp.ceil(x))))
        return mp.fsum(terms) / mp.factorial(n)


def _uniform(n: float) -> Transform:
    # For x above 1 the saddle point lies above -n.
    return Transform(lambda s, library: library.expm1(s) / s, reach=4.0 * float(n), bend=0)


@lru_cache(_SMALL)
def _coefficients(n: int) -> np.ndarray:
    """Row r has, for each unit interval, the coefficient of the offset to the power r."""
    signed = [(-1) ** k * math.comb(n, k) for k in range(n // 2 + 1)]

    def coefficient(r: int, piece: int) -> float:
        total = sum(signed[k] * (piece - k) ** (n - r) for k in range(piece + 1))
        return math.comb(n, r) * total / math.factorial(n)

    return np.array([[coefficient(r, piece) for piece in range(len(signed))] for r in range(n + 1)])
