"""Many integrals at once, in logarithms, by adaptive Clenshaw-Curtis quadrature.

The variable is x = anchor + sinh(t), with the anchor at the point of the range nearest to 0, so
that one set of panels serves light tails and heavy ones. The rule includes its panel's ends, so a
single peak of any narrowness lies next to the highest point seen, whose panel is refined.

A further peak can stand between the nodes and look negligible, but it is still a local maximum of
the logarithm. An integrand that shows one has each of its maxima located by `peaks`, and is
integrated again with panel edges at them. The caller can name `centres`, the points about which
the integrand's factors change, so that a peak is found however far out it lies.

`mean_over_beta` is the modified rule, which takes a beta density exactly and is not adaptive.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.special.core.chebyshev import beta_weights, chebyshev
from fusionerr.special.core.probability import anywhere

#: The sign and the log of the integrand of each of `rows` at the matching `x`.
Integrand = Callable[[np.ndarray, np.ndarray], tuple[Any, np.ndarray]]
#: The same of a factor that all the integrands have. They must have one range, and no corners.
Common = Callable[[np.ndarray], tuple[Any, np.ndarray]]

# A normal density ends within the third panel, and an exponential one within the fourth.
_OUTWARD = (1.3, 2.2, 3.05, 4.7, 7, 12, 24, 48, 120, 300)
#: The first panels' edges in t.
EDGES = (*(-edge for edge in reversed(_OUTWARD)), 0, *_OUTWARD)
_PROBES = np.outer([-1, 1], [1.75, 2.6, 3.8]).reshape(1, -1)
# An infinite range ends where sinh(t) nearly overflows.
_ALL_EDGES = np.array([-700, *EDGES, 700])

# A panel whose logarithm is this far below the highest at both edges adds nothing.
_NEGLIGIBLE = 48
# A maximum is not resolved while the logarithm falls by more than this to the next point.
_STEEP = 3
_DEGREE, _BETA_DEGREE = 36, 64
_TOLERANCE, _MOST_PANELS = 1e-12, 3000


def integrate(
    integrand: Integrand,
    low: np.ndarray,
    high: np.ndarray,
    corners: Sequence[np.ndarray] = (),
    common: Common | None = None,
    centres: Sequence[np.ndarray] = (),
    hidden_poles: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The sign and the log of each integral. The integrand need not be smooth at `corners`.

    A pole at an end is left out, and the mass next to it must be negligible, or must diverge.
    With `hidden_poles`, the integrand may have one although it is finite at the end itself.
    """

    def inside(rows: np.ndarray, x: np.ndarray) -> tuple[Any, np.ndarray]:
        sign, log = integrand(rows, x)
        return sign, np.where((x == low[rows]) | (x == high[rows]), -np.inf, log)

    sign, log = Integrals(integrand, low, high, corners, centres, common).attempt()
    if has_poles := bool(anywhere(log == np.inf)):
        sign, log = Integrals(inside, low, high, corners, centres, common).attempt()
    for end, side in ((low, 1), (high, -1)) if has_poles or hidden_poles else ():
        if not (finite := np.isfinite(end) & (low < high)).any():
            continue
        end = np.where(finite, end, 0)
        gap = 2 * np.spacing(abs(end)) + 1e-290
        near, far = (
            integrand(np.arange(x.size), x)[1] + (common(x)[1] if common else 0)
            for x in (end + side * gap, end + 16 * side * gap)
        )
        sign[finite & (near > far + 0.05) & (near + np.log(gap) > log - 25)] = np.nan
        diverges = has_poles & finite & ((near > far + np.log(15)) | (near == np.inf))
        sign[diverges], log[diverges] = 1, np.inf
    if anywhere(np.isnan(sign)):
        raise BadValue("an integral in this formula does not converge to the promised accuracy")
    return sign, log


def mean_over_beta(
    weight: Integrand, count: int, low: float, high: float, a: Fraction, b: Fraction
) -> tuple[np.ndarray, np.ndarray]:
    """The sign and the log of the means of smooth weights, over a beta from `low` to `high`.

    Each weight is interpolated by one polynomial. The log is nan where that is not close enough.
    """
    points, matrix = chebyshev(_BETA_DEGREE)
    x = (low * (1 - points) + high * (1 + points)) / 2
    rows, shape = np.arange(count).repeat(x.size), (count, x.size)
    sign, log = _shaped(weight(rows, x[None].repeat(count, 0).ravel()), shape)
    scale = (log := log + np.zeros(shape)).max(axis=1)
    values = sign * np.exp(log - scale[:, None])
    mean = values @ beta_weights(_BETA_DEGREE, a, b)
    error = abs(values @ matrix[:, -4:]).max(axis=1) + 1e-16
    mean[~(error < _TOLERANCE * abs(mean))] = np.nan
    return np.sign(mean), scale + np.log(abs(mean))


class Integrals:
    """An integral for each element of `low` and `high`. One that does not converge is nan."""

    def __init__(
        self,
        integrand: Integrand,
        low: np.ndarray,
        high: np.ndarray,
        corners: Any = (),
        centres: Any = (),
        common: Common | None = None,
    ) -> None:
        self.integrand, self.common, self.low, self.high = integrand, common, low, high
        self.anchor, self.corners = np.minimum(np.maximum(0, low), high), len(corners)
        places = np.array([low, high, *corners, *centres])
        #: A row for each corner, and then for each centre.
        self.marks, t = places[2:], np.arcsinh(places - self.anchor).T
        self.marks_in_t, first, last = t[:, 2:], t[:, :1], t[:, 1:2]
        # Then all panels are halves of halves of the same first ones, and a middle names one.
        self.alike = low.size > 1 and not self.corners and not anywhere(t[:, :2] != t[0, :2])
        #: The first panels' edges in t, in a row for each integral. Some coincide.
        self.edges = np.fmin(np.fmax(_ALL_EDGES, first), last)
        if self.corners:
            inner = np.fmin(
                np.fmax(t[:, 2 : 2 + self.corners], self.edges[:, :1]), self.edges[:, -1:]
            )
            self.edges = np.sort(np.hstack([self.edges, inner]))

    def attempt(self, tolerance: Any = _TOLERANCE) -> tuple[np.ndarray, np.ndarray]:
        """The sign and the log of each, to its `tolerance`, with a search for further peaks."""
        most_panels = _MOST_PANELS + 100 * self.corners
        sign, log, multimodal = self.adapt(tolerance, most_panels)
        if (again := multimodal.nonzero()[0]).size:
            marks, tolerance = self.marks[:, again], np.broadcast_to(tolerance, log.shape)
            ends = self.low[again], self.high[again]
            some = (lambda rows, x: self.integrand(again[rows], x)), *ends
            marks = np.vstack([marks, Integrals(*some, marks, common=self.common).peaks()])
            cut = Integrals(*some, marks, common=self.common)
            sign[again], log[again], _ = cut.adapt(tolerance[again], most_panels)
        return sign, log

    def adapt(self, tolerance: Any, most_panels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Halve panels until they converge. The third array marks rows that may have more peaks."""
        count, (_, weights, last_terms) = self.low.size, _rule()
        tolerance, halvings = np.zeros(count) + tolerance, np.zeros(count, int)
        rows, left, right, multimodal = self._first_panels()
        # Each converged panel adds `area` times exp(`scale`) to its row. `size` is the logarithm of
        # the integral of the modulus so far, to which the tolerance is relative.
        converged, size = [(rows[:0], left[:0], left[:0])], np.full(count, -np.inf)
        while rows.size:
            middle, radius = (left + right) / 2, (right - left) / 2
            sign, log = self._evaluate(rows, middle, radius)
            scale = np.maximum(log.max(axis=0), -1e308)
            if len(converged) == 1:
                multimodal[_with_lesser_peak(rows, log, scale, radius)] = True
            log -= scale
            values = np.exp(np.fmin(log, 0, out=log))
            area = weights @ values
            sizes, whole = scale + np.log(area), size.copy()
            np.logaddexp.at(whole, rows, sizes)
            if type(sign) is not int or sign != 1:
                values *= np.where(sign == sign, sign, 0)
                area = weights @ values
            # A large logarithm's own rounding is the limit of what can be known.
            rounding = 4e-15 * abs(whole := whole[rows])
            allowed = np.maximum(np.minimum(rounding, 1e-3), tolerance[rows])
            rough = abs(last_terms @ values).max(axis=0) * np.exp(scale - whole) > allowed
            if not anywhere(rough):
                converged.append((rows, scale, area))
                break
            is_flat = -log.min(axis=0) < 10 * rounding
            done = ~rough | is_flat | (radius < 4e-16 * abs(middle) + 1e-300)
            converged.append((rows[done], scale[done], area[done]))
            np.logaddexp.at(size, rows[done], sizes[done])
            halvings += np.bincount(rows[~done], minlength=count)
            going = ~done & (halvings[rows] <= most_panels // 2)
            rows, left, middle, right = (array[going] for array in (rows, left, middle, right))
            rows, left, right = map(np.concatenate, [(rows, rows), (left, middle), (middle, right)])
        rows, scale, area = map(np.concatenate, zip(*converged, strict=True))
        largest = _row_maxima(rows, scale, count)
        total = np.bincount(rows, area * np.exp(np.fmin(scale - largest[rows], 0)), count)
        total = np.where(halvings > most_panels // 2, np.nan, total)
        return np.sign(total), largest + np.log(abs(total)), multimodal

    def peaks(self) -> np.ndarray:
        """Further corners at and around each maximum that matters, in a column for each integral.

        Maxima are looked for at the nodes of every first panel. Columns are padded with nan, and an
        integrand with one maximum needs no corners.
        """
        edges, count = self.edges, self.low.size
        inner = edges[:, :-1, None] + np.diff(edges)[:, :, None] * (1 + _rule()[0][:-1, 0]) / 2
        grid = np.hstack([inner.reshape(count, -1), edges[:, -1:]])
        distinct = np.diff(grid, prepend=-np.inf) > 0
        rows, t = distinct.nonzero()[0], grid[distinct]
        log, index = self._evaluate(rows, t)[1][0], np.arange(t.size)
        # The end of a range is its own neighbour.
        before = index - (np.diff(rows, prepend=-1) == 0)
        after = index + (np.diff(rows, append=-1) == 0)
        top = ((log > log[before]) | (before == index)) & (log >= log[after]) & (log > -np.inf)
        top &= np.bincount(rows[top], minlength=count)[rows] > 1
        rows, brackets = rows[top], t[np.array([before, index, after])[:, top]].T
        log, narrow = self._zoom(rows, brackets)

        # The margin is doubled, since a faint peak may be far wider than the highest.
        kept = log >= _row_maxima(rows, log, count)[rows] - 2 * _NEGLIGIBLE
        # Panels widen by steps from a narrow peak, or it would loosen the others' tolerance.
        steps = np.append(0, np.outer([-1, 1], 16.0 ** np.arange(1, 9)))
        offsets = np.outer(narrow * np.ptp(brackets, axis=1), steps)
        wanted = kept[:, None] & ((steps == 0) | ((offsets != 0) & (abs(offsets) < 0.1)))
        rows, t = rows[wanted.nonzero()[0]], (brackets[:, 1:2] + offsets)[wanted]
        place = np.arange(rows.size) - rows.searchsorted(rows)
        found = np.full((place.max(initial=-1) + 1, count), np.nan)
        found[place, rows] = self.anchor[rows] + np.sinh(t)
        return found

    def _evaluate(
        self, rows: np.ndarray, middle: np.ndarray, radius: Any = None
    ) -> tuple[Any, Any]:
        """The integrand in t, in a column for each panel. Without a radius, only at its middle."""
        shares = self.alike and (radius is not None or self.common is not None)
        which, spread = _distinct(middle) if shares else (slice(None), lambda columns: columns)
        t = middle[None, which] if radius is None else middle[which] + radius[which] * _rule()[0]
        offset, logs = np.sinh(t), np.log(np.cosh(t))
        signs: Any = 1
        if radius is not None:
            logs += np.log(radius[which])
        if self.common is None:
            x = self._inside(rows, spread(offset))
        else:
            signs, log = _shaped(self.common((x := self._inside(0, offset)).ravel()), x.shape)
            x, logs, signs = spread(x), logs + log, spread(signs) if np.ndim(signs) else signs
        logs, every = spread(logs), rows[None].repeat(len(x), 0).ravel()
        sign, log = _shaped(self.integrand(every, x.ravel()), x.shape)
        logs += log
        # What is left undefined, such as 0 times infinity at an end, has no width.
        return signs * sign, np.fmax(logs, -np.inf, out=logs)

    def _inside(self, rows: Any, offset: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(self.anchor[rows] + offset, self.low[rows]), self.high[rows])

    def _first_panels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The row and the two edges of each panel that may matter, and the rows with a valley."""
        edges, marks, hints = self.edges, self.marks_in_t, self.marks_in_t[:, self.corners :]
        left, right, count = edges[:, :-1], edges[:, 1:], edges.shape[1]
        # Heights are also taken where a valley may show: in panels, and on the way to each centre.
        t = np.concatenate([edges, hints, hints / 2, _PROBES.repeat(len(edges), axis=0)], axis=1)
        t = np.fmin(np.fmax(t, edges[:, :1]), edges[:, -1:])
        is_edge = t.argsort(axis=1, kind="stable") < count
        t.sort(axis=1)
        distinct = np.ones(t.shape, dtype=bool)
        distinct[:, 1:] = t[:, 1:] > t[:, :-1]
        heights = self._evaluate(distinct.nonzero()[0], t[distinct])[1][0]
        heights = heights[distinct.cumsum().reshape(distinct.shape) - 1]
        at_edges = heights[is_edge].reshape(edges.shape)
        visible = at_edges >= at_edges.max(axis=1, keepdims=True) - _NEGLIGIBLE
        keep = visible[:, :-1] | visible[:, 1:]
        before, after = (np.maximum.accumulate(each, 1) for each in (heights, heights[:, ::-1]))
        valley = _is_steep(np.minimum(before, after[:, ::-1]), heights) & (heights > -np.inf)
        if marks.size:
            # Between corners and centres the integrand may have further peaks.
            first, last = (end.reduce(marks, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
            keep |= (right > first) & (left < last)
            if not hints.size:
                # Between corners every panel is kept, and its nodes tell more than its edges do.
                valley &= (t < first) | (t > last)
        keep &= right > left
        return keep.nonzero()[0], left[keep], right[keep], valley.any(axis=1)

    def _zoom(self, rows: np.ndarray, brackets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shrink each bracket (left, highest, right) in place until its maximum is resolved.

        Returns the logarithm at each maximum, and whether it needed more than one step.
        """
        log, narrow, going = np.empty(rows.size), np.zeros(rows.size, bool), np.arange(rows.size)
        # Each step shrinks a bracket about fourfold, so these reach the spacing of floats.
        for _ in range(30):
            if not going.size:
                break
            left, middle, right = brackets[going].T
            grid = np.vstack([np.linspace(left, middle, 5), np.linspace(middle, right, 5)[1:]]).T
            logs = self._evaluate(rows[going].repeat(9), grid.ravel())[1].reshape(grid.shape)
            best = np.where(logs[:, 4] >= logs.max(axis=1), 4, logs.argmax(axis=1))
            around = (best[:, None] + [-1, 0, 1]).clip(0, 8)
            brackets[going], logs = (np.take_along_axis(part, around, 1) for part in (grid, logs))
            log[going] = logs[:, 1]
            going = going[_is_steep(logs[:, 1], logs.min(axis=1))]
            narrow[going] = True
        return log, narrow


def _row_maxima(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    np.maximum.at(largest := np.full(count, -np.inf), rows, values)
    return largest


def _is_steep(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """Whether one logarithm is well above another, and not by its own rounding."""
    return upper - lower > _STEEP + 1e-12 * abs(upper)


def _with_lesser_peak(
    rows: np.ndarray, log: np.ndarray, highest: np.ndarray, radius: np.ndarray
) -> np.ndarray:
    """The rows in which a panel's nodes show an unresolved maximum that is not the highest."""
    rises, flat, panels = log[1:] > log[:-1], log.ravel(), rows.size
    before = (rises[:-1] > rises[1:]).ravel().nonzero()[0]
    top, beside = flat[panels:][before], np.minimum(flat[before], flat[2 * panels :][before])
    if not anywhere(steep := _is_steep(top, beside)):
        return rows[:0]
    panel, best = before % panels, _row_maxima(rows, highest - np.log(radius), rows[-1] + 1)
    return rows[
        panel[steep & (beside > -np.inf) & (top - np.log(radius[panel]) < best[rows[panel]])]
    ]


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


@cache
def _rule() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, weights, and the map to the last Chebyshev coefficients, which gauge the error."""
    points, matrix = chebyshev(_DEGREE)
    even = np.arange(0, _DEGREE + 1, 2)
    return points[:, None], matrix[:, even] @ (2 / (1 - even**2)), matrix[:, -4:].T
