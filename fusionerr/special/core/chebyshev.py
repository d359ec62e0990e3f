"""Chebyshev points on [-1, 1], and interpolation of a costly smooth function through them."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebval

_DEGREE, _WIDEST = 44, 2.9
_ROWS = 2**14
# A long series is summed as its Taylor polynomial of this many terms, in each of so many cells.
_TERMS, _CELLS = 8, 256

#: The variable in which a function is near to a polynomial, and the way back from it.
Axis = tuple[np.ufunc, np.ufunc]
LEVELS: Axis = np.arcsinh, np.sinh
SCALES: Axis = np.log, np.exp


@cache
def chebyshev(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """The points, ascending, and the matrix that takes values there to coefficients."""
    steps = np.arange(degree, -1, -1)
    # Whole turns are taken out first, since the rounding of a large angle would show.
    turned = np.outer(steps, np.arange(degree + 1)) % (2 * degree)
    cosines = np.sin(np.pi * (abs(turned - degree) - degree / 2) / degree)
    matrix = 2 / degree * cosines
    matrix[[0, -1], :] /= 2
    matrix[:, [0, -1]] /= 2
    return cosines[:, 1], matrix


@lru_cache(64)
def beta_weights(degree: int, a: Fraction, b: Fraction) -> np.ndarray:
    """Weights at the points that give a polynomial's mean over a beta distribution on [-1, 1].

    The means of the Chebyshev polynomials follow Piessens and Branders's recurrence, in fractions.
    """
    means = [Fraction(1), (a - b) / (a + b)]
    for k in range(1, degree):
        means.append((2 * (a - b) * means[k] - (a + b - k) * means[k - 1]) / (a + b + k))
    return chebyshev(degree)[1] @ np.array(means, float)


def interpolate(
    function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, axis: Axis = LEVELS
) -> np.ndarray:
    """`function(x)` for a logarithm, to within 3e-13 or its own rounding, from far fewer calls.

    The range on the axis is halved until a polynomial fits each part. Parts with few points, such
    as those around a kink, are evaluated directly.
    """
    points, matrix = chebyshev(_DEGREE)
    t, result = axis[0](x), np.full(x.shape, np.nan)
    parts = _split(t, np.isfinite(t).nonzero()[0], _WIDEST)
    while parts:
        nodes = np.concatenate([middle + radius * points for _, middle, radius in parts])
        values, unfit = function(axis[1](nodes)).reshape(len(parts), -1), []
        for (rows, middle, radius), known in zip(parts, values, strict=True):
            coefficients = (known - known[_DEGREE // 2]) @ matrix
            if abs(coefficients[-4:]).max() <= max(3e-13, 4e-15 * abs(known).min()) < np.inf:
                table = (coefficients @ _to_cells()).reshape(_TERMS, -1)
                table[0] += known[_DEGREE // 2]
                for some in (slice(start, start + _ROWS) for start in range(0, rows.size, _ROWS)):
                    block = some if rows.size == t.size else rows[some]
                    result[block] = _by_cells(table, (t[block] - middle) * (_CELLS / 2 / radius))
            elif radius > 1e-3 and np.isfinite(known).any():
                unfit += _split(t, rows, 1.01 * radius)
        parts = unfit
    if (left := np.isnan(result)).any():
        result[left] = function(x[left])
    return result


def _split(t: np.ndarray, rows: np.ndarray, width: float) -> list[tuple[np.ndarray, float, float]]:
    """The rows, middle and radius of equal parts up to `width`, but for those with few points."""
    if rows.size <= 2 * _DEGREE:
        return []
    own = t if rows.size == t.size else t[rows]
    low, high = float(own.min()), float(own.max())
    if (count := int((high - low) / width) + 1) == 1:
        return [(rows, (low + high) / 2, max((high - low) / 2, 1e-9))]
    group = ((own - low) * (count / (high - low + 1e-9))).astype(np.int16)
    groups = np.split(rows[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    return [part for each in groups for part in _split(t, each, np.inf)]


@cache
def _to_cells() -> np.ndarray:
    """The map from Chebyshev coefficients to Taylor's, as (coefficients, terms × cells)."""
    middles = np.linspace(-1, 1, _CELLS + 1)
    slopes = (chebder(np.eye(_DEGREE + 1), order, 2 / _CELLS) for order in range(_TERMS))
    return np.hstack([chebval(middles, each) / math.factorial(k) for k, each in enumerate(slopes)])


def _by_cells(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Horner's rule about the middle of the nearest cell. x counts cells from the central one."""
    middle = np.rint(x)
    offset, cell = x - middle, middle.astype(np.intp) + _CELLS // 2
    total = table[-1].take(cell, mode="clip")
    for terms in table[-2::-1]:
        total *= offset
        total += terms.take(cell, mode="clip")
    return total
