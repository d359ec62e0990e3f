"""Many integrals at once, in logarithms, by adaptive Clenshaw-Curtis quadrature.

The variable is x = anchor + sinh(t), with the anchor at the point of the range nearest to 0, so
that one set of panels serves light tails and heavy ones. The rule includes its panel's ends.
A peak of any narrowness therefore lies next to the highest point seen, whose panel is refined.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fusionerr.special.core.chebyshev import chebyshev

#: The sign and the log of the integrand of each of `rows` at the matching `x`.
Integrand = Callable[[np.ndarray, np.ndarray], tuple[Any, np.ndarray]]

_OUTWARD = (1, 2, 3, 4.5, 7, 12, 24, 48, 120, 300)
#: The first panels' edges in t.
EDGES = (*(-edge for edge in reversed(_OUTWARD)), 0, *_OUTWARD)

_FARTHEST = 700
_DEGREE = 32
_TOLERANCE = 1e-12
_MOST_PANELS = 3000


def integrate(
    integrand: Integrand, low: np.ndarray, high: np.ndarray, corners: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The sign and the log of each integral. The integrand need not be smooth at `corners`."""
    sign, log = attempt(integrand, low, high, corners)
    if np.isnan(sign).any():
        raise ValueError("an integral in this formula does not settle to the promised accuracy")
    return sign, log


def attempt(
    integrand: Integrand,
    low: np.ndarray,
    high: np.ndarray,
    corners: Any = (),
    tolerance: Any = _TOLERANCE,
    most_panels: int = _MOST_PANELS,
) -> tuple[np.ndarray, np.ndarray]:
    """`integrate` to a `tolerance` for each row, with nan for an integral that does not settle."""
    count = low.size
    tolerance = np.broadcast_to(tolerance, count)
    anchor = np.clip(0, low, high)

    def evaluate(rows: np.ndarray, t: np.ndarray) -> tuple[Any, np.ndarray]:
        each = np.repeat(rows, t.shape[1])
        x = np.clip(anchor[each] + np.sinh(t.ravel()), low[each], high[each])
        sign, log = integrand(each, x)
        # What is left undefined, such as 0 times infinity at an end, has no width.
        log = np.fmax(np.broadcast_to(log, x.shape), -np.inf).reshape(t.shape) + np.log(np.cosh(t))
        return (np.nan_to_num(sign).reshape(t.shape) if np.ndim(sign) else sign), log

    rows, left, right = _first_panels(evaluate, low - anchor, high - anchor, corners, anchor)
    points, weights, last_terms = _rule()
    # Each integral is exp(scale) times `total`, and `size` is that of the integrand's modulus.
    scale, total, size = np.full(count, -np.inf), np.zeros(count), np.zeros(count)
    panels = -np.bincount(rows, minlength=count)
    while rows.size:
        middle, radius = (left + right) / 2, (right - left) / 2
        sign, log = evaluate(rows, middle[:, None] + radius[:, None] * points)
        log += np.log(radius)[:, None]
        # A point seen earlier may have been nearer a narrow peak than any now, so it is forgotten.
        kept = np.where(size > 0, scale + np.log(size), -np.inf)
        scale = kept.copy()
        np.maximum.at(scale, rows, log.max(axis=1))
        shrink = np.exp(np.fmin(kept - scale, 0))
        total, size = (np.where(size > 0, part / size * shrink, 0) for part in (total, size))
        values = np.exp(np.fmin(log - np.maximum(scale, -1e308)[rows, None], 0))
        sizes = values @ weights
        values *= sign
        whole = (size + np.bincount(rows, sizes, count))[rows]
        # A large logarithm's own rounding is the limit of what can be known.
        rounding = 4e-15 * abs(scale[rows])
        allowed = np.maximum(np.minimum(rounding, 1e-3), tolerance[rows])
        done = abs(values @ last_terms).max(axis=1) <= whole * allowed
        done |= (np.ptp(log, axis=1) < 10 * rounding) | (radius < 4e-16 * abs(middle) + 1e-300)
        done |= scale[rows] == np.inf
        total += np.bincount(rows[done], (values @ weights)[done], count)
        size += np.bincount(rows[done], sizes[done], count)
        panels += np.bincount(rows, minlength=count)
        done |= panels[rows] > most_panels
        rows, left, middle, right = (array[~done] for array in (rows, left, middle, right))
        rows, left, right = np.tile(rows, 2), np.append(left, middle), np.append(middle, right)
    total[panels > most_panels] = np.nan
    return np.sign(total), scale + np.log(abs(total))


def _first_panels(
    evaluate: Integrand,
    low: np.ndarray,
    high: np.ndarray,
    corners: Sequence[np.ndarray],
    anchor: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and the two edges of each panel that may matter."""
    first, last = (np.clip(np.arcsinh(end), -_FARTHEST, _FARTHEST)[:, None] for end in (low, high))
    marks = np.arcsinh(np.reshape(corners, (len(corners), low.size)) - anchor).T
    edges = np.hstack([first, last, np.broadcast_to(EDGES, (low.size, len(EDGES))), marks])
    edges = np.sort(np.fmin(np.fmax(edges, first), last), axis=1)
    left, right = edges[:, :-1], edges[:, 1:]
    wide = right > left
    distinct = np.hstack([np.ones((low.size, 1), dtype=bool), wide])
    heights = evaluate(np.nonzero(distinct)[0], edges[distinct][:, None])[1][:, 0]
    heights = heights[np.cumsum(distinct).reshape(distinct.shape) - 1]
    visible = heights >= heights.max(axis=1, keepdims=True) - 48
    # Between corners the integrand may have further peaks.
    inner = (right > marks.min(axis=1, initial=np.inf, keepdims=True)) & (
        left < marks.max(axis=1, initial=-np.inf, keepdims=True)
    )
    keep = wide & (visible[:, :-1] | visible[:, 1:] | inner)
    return np.nonzero(keep)[0], left[keep], right[keep]


@cache
def _rule() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, weights, and the map to the last Chebyshev coefficients, which gauge the error."""
    points, matrix = chebyshev(_DEGREE)
    even = np.arange(0, _DEGREE + 1, 2)
    return points, matrix[:, even] @ (2 / (1 - even**2)), matrix[:, -4:]
