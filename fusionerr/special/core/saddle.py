"""The lower tail of a sum of independent copies, from their moment generating function.

The inverse Laplace transform is taken along a contour through its saddle point. There the
integrand does not oscillate and has the size of the result, so the tail keeps all its digits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.special import expit

from fusionerr.exceptions import BadValue

_ROWS = 2048


@dataclass(frozen=True)
class Transform:
    """A moment generating function, given as `function(s, numpy or mpmath)`.

    It has no singularity for -`reach` < Re s <= 0. Where the others lie on the real axis, the
    contour may `bend` to the left, which damps a slowly decaying integrand.
    """

    function: Callable[[Any, Any], Any]
    reach: float
    bend: float


def log_lower_tail(transform: Transform, x: Any, n: Any, order: int = 0) -> tuple[Any, Any]:
    """The sign and the log of P(sum of n < x), or of a derivative, for x at most the mean."""
    x, n = np.broadcast_arrays(x, n * 1.0)
    sign, log = np.ones(x.size), np.zeros(x.size)
    for start in range(0, x.size, _ROWS):
        rows = slice(start, start + _ROWS)
        sign[rows], log[rows] = _invert(transform, x.ravel()[rows], n.ravel()[rows], order)
    return sign.reshape(x.shape), log.reshape(x.shape)


def precise_lower_tail(transform: Transform, x: mpf, n: int, order: int = 0) -> mpf:
    """The same at mpmath's working precision, as a plain number."""
    with np.errstate(all="ignore"):
        saddle, width = _saddle(transform, np.array([float(x)]), np.array([float(n)]))
    c, w = mpf(saddle[0]), mpf(width[0])
    peak = transform.function(c, mp)

    def term(t: mpf) -> Any:
        offset = w * mp.mpc(-transform.bend * (mp.cosh(t) - 1), mp.sinh(t))
        slope = w * mp.mpc(mp.cosh(t), transform.bend * mp.sinh(t))
        ratio = transform.function(c + offset, mp) / peak
        return ratio**n * mp.exp(-offset * x) * (-c - offset) ** (order - 1) * slope

    step = mpf(1) / 8
    terms = [term(mpf(0)) / 2]
    while abs(terms[-1]) > mp.eps * abs(terms[0]) and len(terms) < 8 * mp.prec:
        terms.append(term(len(terms) * step))
    count, total = len(terms), step * mp.fsum(terms).real
    for _ in range(10):
        middles = mp.fsum(term((index + 0.5) * step) for index in range(count)).real
        count, step, before, total = 2 * count, step / 2, total, (total + step * middles) / 2
        # Each halving doubles the right digits.
        if abs(total - before) < mp.eps**0.7 * abs(terms[0]):
            return peak**n * mp.exp(-c * x) * total / mp.pi
    raise BadValue(f"the sum's distribution at {x} cannot be computed to {mp.dps} digits")


def _invert(transform: Transform, x: np.ndarray, n: np.ndarray, order: int) -> tuple[Any, Any]:
    c, w = _saddle(transform, x, n)
    peak = transform.function(c, np)
    bound = n * np.log(peak) - c * x

    def terms(rows: np.ndarray, t: np.ndarray) -> np.ndarray:
        c_, w_, peak_, x_, n_ = (array[rows, None] for array in (c, w, peak, x, n))
        offset = w_ * (1j * np.sinh(t) - transform.bend * (np.cosh(t) - 1))
        slope = w_ * (np.cosh(t) + 1j * transform.bend * np.sinh(t))
        exponent = n_ * np.log(transform.function(c_ + offset, np) / peak_) - offset * x_
        return np.nan_to_num(np.exp(exponent) * (-c_ - offset) ** (order - 1) * slope)

    # Beyond this, the logarithm of Chernoff's bound has all the digits that are promised.
    rows = np.flatnonzero(abs(bound) < 1e13 * np.sqrt(n))
    step, count = 1 / 8, 0
    first = terms(rows, np.zeros(1))[:, 0].real
    total, size, going = np.ones(x.size), abs(first), np.ones(rows.size, dtype=bool)
    total[rows] = -step * first / 2
    while going.any() and count < 400:
        block = terms(rows[going], step * np.arange(count, count + 8))
        total[rows[going]] += step * block.real.sum(axis=1)
        going[going.copy()] = abs(block[:, -1]) > 1e-17 * size[going]
        count += 8
    for _ in range(8):
        middles = terms(rows, step * (np.arange(count) + 0.5)).real.sum(axis=1)
        change = (step * middles - total[rows]) / 2
        total[rows] += change
        rough = abs(change) > size * np.maximum(1e-10, 1e-14 * abs(bound[rows]))
        rows, size, step, count = rows[rough], size[rough], step / 2, 2 * count
        if not rows.size:
            return np.sign(total), bound + np.log(abs(total) / np.pi)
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
