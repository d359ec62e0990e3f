"""Chebyshev points on [-1, 1], and interpolation of a costly smooth function through them."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebvander

from fusionerr.special.core.probability import anywhere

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


class _Part(NamedTuple):
    """Some `rows` of x, whose range is mapped onto [-1, 1] by a ratio of two linear functions.

    The map takes the middle of the range on the axis to 0: `skew` is the length above that point
    over the length below it. A polynomial then fits about as well as on the axis itself, whose
    function costs ten times as much.
    """

    rows: np.ndarray
    low: float
    high: float
    skew: float

    def nodes(self) -> np.ndarray:
        above = 1 + chebyshev(_DEGREE)[0]
        return self.low + (self.high - self.low) * (above / (above + self.skew * above[::-1]))

    def fill(self, result: np.ndarray, x: np.ndarray, table: np.ndarray) -> None:
        """Sum each point's Taylor polynomial about the middle of the nearest cell."""
        rows, low, high, skew = self
        for some in (slice(start, start + _ROWS) for start in range(0, rows.size, _ROWS)):
            block = some if rows.size == x.size else rows[some]
            place = x[block] - low
            place /= (1 - 1 / skew) / _CELLS * place + (high - low) / (skew * _CELLS)
            place -= (cell := np.rint(place))
            result[block] = in_pieces(table, cell.astype(np.intp), place)


def interpolate(
    function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, axis: Axis = LEVELS
) -> np.ndarray:
    """`function(x)` for a logarithm, to within 3e-13 or its own rounding, from far fewer calls.

    The range on the axis is halved until a polynomial fits each part. Parts with few points, such
    as those around a kink, are evaluated directly.
    """
    result, (slopes, at_cells) = np.full(x.shape, np.nan), _to_cells()
    parts = _split(x, np.isfinite(x).nonzero()[0], axis, _WIDEST)
    while parts:
        values, unfit = function(np.concatenate([part.nodes() for part in parts])), []
        for part, known in zip(parts, values.reshape(len(parts), -1), strict=True):
            coefficients = (known - known[_DEGREE // 2]) @ chebyshev(_DEGREE)[1]
            # The rounding of the greatest value spreads over the whole part.
            error = abs(coefficients[-4:]).max() + 1e-16 * (sizes := abs(known)).max()
            if error <= max(3e-13, 4e-15 * sizes.min()) < np.inf:
                table = (coefficients @ slopes).reshape(_TERMS, -1) @ at_cells
                table[0] += known[_DEGREE // 2]
                part.fill(result, x, table)
                continue
            width = axis[0](part.high) - axis[0](part.low)
            if width > 2e-3 and np.isfinite(known).any():
                unfit += _split(x, part.rows, axis, 0.505 * width)
        parts = unfit
    if anywhere(left := np.isnan(result)):
        result[left] = function(x[left])
    return result


def _split(x: np.ndarray, rows: np.ndarray, axis: Axis, width: float) -> list[_Part]:
    """Equal parts up to `width` on the axis, but for those with few points."""
    if rows.size <= 2 * _DEGREE:
        return []
    own, (forth, back) = x if rows.size == x.size else x[rows], axis
    low, high = own.item(own.argmin()), own.item(own.argmax())
    first, last = forth(low), forth(high)
    if (count := int((last - first) / width) + 1) == 1:
        high = high if last > first + 2e-9 else back(last := first + 2e-9)
        middle = back((first + last) / 2)
        return [_Part(rows, low, high, (high - middle) / (middle - low))]
    group = back(np.linspace(first, last, count + 1)[1:-1]).searchsorted(own).astype(np.int16)
    groups = np.split(rows[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    return [part for each in groups for part in _split(x, each, axis, np.inf)]


@cache
def _to_cells() -> tuple[np.ndarray, np.ndarray]:
    """The maps from a Chebyshev series to those of its Taylor terms, and from one to each cell."""
    slopes = np.zeros((_DEGREE + 1, _TERMS, _DEGREE + 1))
    for k in range(_TERMS):
        each = chebder(np.eye(_DEGREE + 1), k, 2 / _CELLS).T
        slopes[:, k, : _DEGREE + 1 - k] = each / math.factorial(k)
    return slopes.reshape(_DEGREE + 1, -1), chebvander(np.linspace(-1, 1, _CELLS + 1), _DEGREE).T


def in_pieces(table: np.ndarray, piece: Any, offset: Any) -> Any:
    """Horner's rule for a piecewise polynomial, given as (ascending powers of `offset`, pieces)."""
    total = table[-1].take(piece, mode="clip")
    for terms in table[-2::-1]:
        total *= offset
        total += terms.take(piece, mode="clip")
    return total
