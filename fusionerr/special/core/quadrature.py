"""Many integrals at once, in logarithms, by adaptive Clenshaw-Curtis quadrature.

The variable is x = anchor + sinh(t), with the anchor at the point of the range nearest to 0, so
that one set of panels serves light tails and heavy ones. The rule includes its panel's ends.
A peak of any narrowness therefore lies next to the highest point seen, whose panel is refined.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.special.core.chebyshev import chebyshev

#: The sign and the log of the integrand of each of `rows` at the matching `x`.
Integrand = Callable[[np.ndarray, np.ndarray], tuple[Any, np.ndarray]]
#: The same of a factor that all the integrands have. They must have one range, and no corners.
Common = Callable[[np.ndarray], tuple[Any, np.ndarray]]

# A normal density ends within the third panel, and an exponential one within the fourth.
_OUTWARD = (1.2, 2, 2.6, 4.7, 7, 12, 24, 48, 120, 300)
#: The first panels' edges in t.
EDGES = (*(-edge for edge in reversed(_OUTWARD)), 0, *_OUTWARD)

_FARTHEST = 700
# A panel whose logarithm is this far below the highest at both edges adds nothing.
_NEGLIGIBLE = 48
_DEGREE = 32
_TOLERANCE = 1e-12
_MOST_PANELS = 3000


def integrate(
    integrand: Integrand,
    low: np.ndarray,
    high: np.ndarray,
    corners: Sequence[np.ndarray] = (),
    common: Common | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The sign and the log of each integral. The integrand need not be smooth at `corners`."""
    sign, log = attempt(integrand, low, high, corners, common=common)
    if np.isnan(sign).any():
        raise BadValue("an integral in this formula does not settle to the promised accuracy")
    return sign, log


def attempt(
    integrand: Integrand,
    low: np.ndarray,
    high: np.ndarray,
    corners: Any = (),
    tolerance: Any = _TOLERANCE,
    most_panels: int = _MOST_PANELS,
    common: Common | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """`integrate` to a `tolerance` for each row, with nan for an integral that does not settle."""
    count = low.size
    tolerance = np.zeros(count) + tolerance
    anchor = np.minimum(np.maximum(0, low), high)
    reach = np.array([low, high]) - anchor
    # Then all panels are halves of halves of the same first ones, and a middle names one.
    alike = count > 1 and not len(corners) and (reach == reach[:, :1]).all()

    def evaluate(rows: np.ndarray, middle: np.ndarray, radius: Any = None) -> tuple[Any, Any]:
        """The integrand in t, in a column for each panel. Without a radius, only at its middle."""
        which, spread = _distinct(middle) if alike else (slice(None), lambda columns: columns)
        t = middle[None, which] if radius is None else middle[which] + radius[which] * points
        offset, logs = np.sinh(t), np.log(np.cosh(t))
        if radius is not None:
            logs += np.log(radius[which])
        signs: Any = 1
        if common is None:
            x = np.minimum(np.maximum(anchor[rows] + spread(offset), low[rows]), high[rows])
        else:
            x = np.minimum(np.maximum(anchor[0] + offset, low[0]), high[0])
            signs, log = _shaped(common(x.ravel()), x.shape)
            x, logs, signs = spread(x), logs + log, spread(signs) if np.ndim(signs) else signs
        logs = spread(logs)
        sign, log = _shaped(integrand(np.tile(rows, len(x)), x.ravel()), x.shape)
        logs += log
        # What is left undefined, such as 0 times infinity at an end, has no width.
        return signs * sign, np.fmax(logs, -np.inf, out=logs)

    points, weights, last_terms = _rule()
    rows, left, right = _first_panels(evaluate, reach, corners, anchor)
    # Each integral is exp(scale) times `total`, and `size` is that of the integrand's modulus.
    scale, total, size = np.full(count, -np.inf), np.zeros(count), np.zeros(count)
    panels = -np.bincount(rows, minlength=count)
    while rows.size:
        middle, radius = (left + right) / 2, (right - left) / 2
        sign, log = evaluate(rows, middle, radius)
        highest = log.max(axis=0)
        # A point seen earlier may have been nearer a narrow peak than any now, so it is forgotten.
        kept = np.where(size > 0, scale + np.log(size), -np.inf)
        scale = kept.copy()
        np.maximum.at(scale, rows, highest)
        shrink = np.exp(np.fmin(kept - scale, 0))
        total, size = (np.where(size > 0, part / size * shrink, 0) for part in (total, size))
        values = log - np.maximum(scale, -1e308)[rows]
        np.exp(np.fmin(values, 0, out=values), out=values)
        sizes = areas = weights @ values
        if type(sign) is not int or sign != 1:
            values *= np.where(sign == sign, sign, 0)
            areas = weights @ values
        whole = (size + np.bincount(rows, sizes, count))[rows]
        # A large logarithm's own rounding is the limit of what can be known.
        rounding = 4e-15 * abs(scale[rows])
        allowed = np.maximum(np.minimum(rounding, 1e-3), tolerance[rows])
        done = abs(last_terms @ values).max(axis=0) <= whole * allowed
        if not done.all():
            flat = highest - log.min(axis=0) < 10 * rounding
            done |= flat | (radius < 4e-16 * abs(middle) + 1e-300) | (scale[rows] == np.inf)
        total += np.bincount(rows[done], areas[done], count)
        size += np.bincount(rows[done], sizes[done], count)
        panels += np.bincount(rows, minlength=count)
        going = ~done & (panels[rows] <= most_panels)
        rows, left, middle, right = (array[going] for array in (rows, left, middle, right))
        rows, left, right = map(np.concatenate, [(rows, rows), (left, middle), (middle, right)])
    total[panels > most_panels] = np.nan
    return np.sign(total), scale + np.log(abs(total))


def _distinct(middle: np.ndarray) -> tuple[Any, Callable[[np.ndarray], np.ndarray]]:
    """A panel for each different middle, and the way from their columns to those of all."""
    ordered = np.sort(middle)
    middles = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    places, which = middles.searchsorted(middle), np.empty(middles.size, dtype=int)
    which[places] = np.arange(middle.size)
    return which, lambda columns: columns.take(places, axis=1)


def _shaped(parts: Any, shape: tuple[int, ...]) -> list[Any]:
    """Flat arrays in that shape. One number stands for all."""
    return [
        part.reshape(shape if part.size > 1 else ()) if isinstance(part, np.ndarray) else part
        for part in parts
    ]


def _first_panels(
    evaluate: Callable[..., Any],
    reach: np.ndarray,
    corners: Sequence[np.ndarray],
    anchor: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and the two edges of each panel that may matter."""
    edges = np.empty((anchor.size, 2 + len(EDGES) + len(corners)))
    edges[:, :2] = np.arcsinh(reach).T.clip(-_FARTHEST, _FARTHEST)
    edges[:, 2 : 2 + len(EDGES)] = EDGES
    marks = np.arcsinh(np.reshape(corners, (len(corners), anchor.size)) - anchor).T
    edges[:, 2 + len(EDGES) :] = marks
    edges = np.fmin(np.fmax(edges, edges[:, :1]), edges[:, 1:2])
    edges.sort(axis=1)
    left, right = edges[:, :-1], edges[:, 1:]
    distinct = np.ones(edges.shape, dtype=bool)
    wide = distinct[:, 1:] = right > left
    heights = evaluate(distinct.nonzero()[0], edges[distinct])[1][0]
    heights = heights[distinct.cumsum().reshape(distinct.shape) - 1]
    visible = heights >= heights.max(axis=1, keepdims=True) - _NEGLIGIBLE
    keep = visible[:, :-1] | visible[:, 1:]
    if len(corners):
        # Between corners the integrand may have further peaks.
        keep |= (right > marks.min(axis=1)[:, None]) & (left < marks.max(axis=1)[:, None])
    keep &= wide
    return keep.nonzero()[0], left[keep], right[keep]


@cache
def _rule() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, weights, and the map to the last Chebyshev coefficients, which gauge the error."""
    points, matrix = chebyshev(_DEGREE)
    even = np.arange(0, _DEGREE + 1, 2)
    return points[:, None], matrix[:, even] @ (2 / (1 - even**2)), matrix[:, -4:].T
