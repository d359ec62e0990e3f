"""Chebyshev points on [-1, 1], and interpolation of a costly smooth function through them."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebval

from fusionerr.exceptions import BadValue

_DEGREE, _WIDEST = 48, 3.2
_ROWS = 2**14
# A long series is summed as its Taylor polynomial of this many terms, in each of so many cells.
_TERMS, _CELLS = 9, 256
_PIECE_DEGREE, _MOST_PIECES = 14, 60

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


def interpolate(
    function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, axis: Axis = LEVELS
) -> np.ndarray:
    """`function(x)` for a logarithm, to within 3e-13 or its own rounding, from far fewer calls.

    The range on the axis is halved until a polynomial fits each part. Parts with few points, such
    as those around a kink, are evaluated directly.
    """
    points, matrix = chebyshev(_DEGREE)
    t = axis[0](x)
    result = np.empty(x.shape)
    finite = np.isfinite(t)
    parts, direct = _split(t, np.flatnonzero(finite), _WIDEST), [np.flatnonzero(~finite)]
    while parts:
        direct += [rows for rows in parts if rows.size <= 2 * _DEGREE]
        parts = [rows for rows in parts if rows.size > 2 * _DEGREE]
        if not parts:
            break
        low, high = np.array([(t[rows].min(), t[rows].max()) for rows in parts]).T
        middle, radius = (low + high) / 2, np.maximum((high - low) / 2, 1e-9)
        values = function(axis[1](middle[:, None] + radius[:, None] * points).ravel())
        values = values.reshape(len(parts), -1)
        unfit = []
        for rows, centre, half, known in zip(parts, middle, radius, values, strict=True):
            coefficients = (known - known[_DEGREE // 2]) @ matrix
            tolerance = max(3e-13, 4e-15 * abs(known).min())
            if abs(coefficients[-4:]).max() <= tolerance < np.inf:
                table = _to_cells() @ coefficients
                table[0] += known[_DEGREE // 2]
                for block in np.array_split(rows, 1 + rows.size // _ROWS):
                    result[block] = _by_cells(table, (t[block] - centre) / half)
            elif half > 1e-3 and np.isfinite(known).any():
                unfit += _split(t, rows, 1.01 * half)
            else:
                direct.append(rows)
        parts = unfit
    rows = np.concatenate(direct)
    if rows.size:
        result[rows] = function(x[rows])
    return result


@cache
def _to_cells() -> np.ndarray:
    """The map from Chebyshev coefficients to Taylor's, as (terms, cells, coefficients)."""
    middles = np.arange(_CELLS + 1) * (2 / _CELLS) - 1
    slopes = (chebder(np.eye(_DEGREE + 1), order, 2 / _CELLS) for order in range(_TERMS))
    return np.array([chebval(middles, each).T / math.factorial(k) for k, each in enumerate(slopes)])


def _by_cells(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Horner's rule about the middle of the nearest cell, for x from -1 to 1."""
    x = x * (_CELLS / 2)
    middle = np.rint(x)
    offset, cell = x - middle, middle.astype(np.intp) + _CELLS // 2
    total = table[-1].take(cell, mode="clip")
    for terms in table[-2::-1]:
        total *= offset
        total += terms.take(cell, mode="clip")
    return total


def _split(t: np.ndarray, rows: np.ndarray, width: float) -> list[np.ndarray]:
    """The rows, in groups of equal span no wider than `width`."""
    if not rows.size:
        return []
    offset = t[rows] - t[rows].min()
    if (count := int(offset.max() / width) + 1) == 1:
        return [rows]
    group = (offset * (count / (offset.max() + 1e-9))).astype(np.int16)
    return np.split(rows[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])


def by_pieces(function: Callable[[np.ndarray], Any], low: float, high: float, within: float) -> Any:
    """A piecewise polynomial that differs from a costly function by less than `within`.

    The function is never called at `low` or at `high`, which may be infinite.
    """

    def share(x: np.ndarray) -> np.ndarray:
        return (x - low) / (high - low if high < np.inf else 1 + x - low)

    def at(share: np.ndarray) -> Any:
        return function(low + share * (high - low if high < np.inf else 1 / (1 - share)))

    ranges = [(0.0, 1.0)]
    pieces: list[Any] = []
    while ranges:
        if len(pieces) + len(ranges) > _MOST_PIECES:
            raise BadValue("a convolution in this formula is too rough to be integrated")
        left, right = ranges.pop()
        piece = np.polynomial.Chebyshev.interpolate(at, _PIECE_DEGREE, [left, right])
        if np.abs(piece.coef[-3:]).max() < within / 3:
            pieces.append(piece)
        else:
            middle = (left + right) / 2
            ranges += [(middle, right), (left, middle)]
    edges = np.array([piece.domain[1] for piece in pieces[:-1]])

    def interpolant(x: np.ndarray) -> np.ndarray:
        shares = np.nan_to_num(share(x), nan=1.0)
        places = np.searchsorted(edges, shares)
        return np.piecewise(shares, [places == index for index in range(len(pieces))], pieces)

    return interpolant
