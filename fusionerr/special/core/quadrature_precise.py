"""One integral at mpmath's working precision, by the method of `quadrature`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mpmath import mp, mpf

from fusionerr.special.core.quadrature import EDGES

_MOST_PANELS = 3000


class _Panel(NamedTuple):
    error: mpf
    size: mpf
    value: mpf
    left: mpf
    right: mpf


def integrate(
    integrand: Callable[[mpf], mpf], low: mpf, high: mpf, corners: Sequence[mpf] = ()
) -> mpf:
    """The integral from `low` to `high`. The integrand need not be smooth at `corners`."""
    if high <= low:
        return mpf(0)
    anchor = min(max(mpf(0), low), high)
    tolerance = mp.ldexp(1, 20 - mp.prec)
    points, weights, last_terms = _rule(2 * max(12, mp.dps * 5 // 8), mp.prec)

    def height(t: mpf) -> mpf:
        try:
            value = integrand(min(max(anchor + mp.sinh(t), low), high)) * mp.cosh(t)
        except ZeroDivisionError:  # at an end, which has no width
            return mpf(0)
        return value if mp.isfinite(value) else mpf(0)

    def panel(left: mpf, right: mpf) -> _Panel:
        middle, radius = (left + right) / 2, (right - left) / 2
        glimpse = [abs(height(middle + radius * step / 4)) for step in range(-4, 5)]
        if any(0 < value < max(glimpse) * tolerance**3 for value in glimpse):
            # Far too steep for the rule: it is either to be split or too faint to matter.
            return _Panel(2 * radius * max(glimpse), mpf(0), mpf(0), left, right)
        values = [radius * height(middle + radius * point) for point in points]
        error = max(abs(mp.fdot(row, values)) for row in last_terms)
        return _Panel(
            error, mp.fdot(weights, map(abs, values)), mp.fdot(weights, values), left, right
        )

    farthest = 700 + mp.prec
    first, last = (min(max(mp.asinh(end - anchor), -farthest), farthest) for end in (low, high))
    marks = [*EDGES, *(mp.asinh(corner - anchor) for corner in corners)]
    edges = sorted({mpf(first), mpf(last), *(mpf(mark) for mark in marks if first < mark < last)})
    panels = [panel(left, right) for left, right in _visible(height, edges, tolerance / 1e12)]
    for _ in range(_MOST_PANELS):
        worst, size = max(panels), mp.fsum(each.size for each in panels)
        # A value of exp(-a) is no better than a times the rounding.
        if worst.error <= tolerance * size * (1 + abs(mp.mag(size or 1))):
            return mp.fsum(each.value for each in panels)
        panels.remove(worst)
        middle = (worst.left + worst.right) / 2
        panels += [panel(worst.left, middle), panel(middle, worst.right)]
    raise ValueError(f"an integral in this formula does not settle to {mp.dps} digits")


def _visible(height: Callable[[mpf], mpf], edges: list[mpf], faint: mpf) -> list[tuple[mpf, mpf]]:
    """The panels with an edge that is not `faint` beside the highest, found from 0 outward."""
    heights = {mpf(0): abs(height(mpf(0)))}
    for side in ([t for t in edges if t > 0], [t for t in reversed(edges) if t < 0]):
        before = heights[0]
        for t in side:
            heights[t] = abs(height(t))
            if abs(t) >= 2 and heights[t] < min(before, faint * max(heights.values())):
                break
            before = heights[t]
    least = faint * max(heights.values())
    return [(a, b) for a, b in pairwise(sorted(heights)) if max(heights[a], heights[b]) >= least]


@lru_cache(8)
def _rule(degree: int, bits: int) -> tuple[list[mpf], list[mpf], list[list[mpf]]]:
    with mp.workprec(bits):
        cosines = [mp.cospi(mpf(index) / degree) for index in range(2 * degree)]
        indices = range(degree + 1)
        halved = [mpf(1) / (1 + (index % degree == 0)) for index in indices]

        def coefficient(order: int) -> list[mpf]:
            factor = 2 * halved[order] / degree
            return [factor * halved[i] * cosines[order * i % (2 * degree)] for i in indices]

        moments = [mpf(2) / (1 - order**2) for order in indices[::2]]
        columns = zip(*map(coefficient, indices[::2]), strict=True)
        weights = [mp.fdot(moments, column) for column in columns]
        return cosines[: degree + 1], weights, [coefficient(order) for order in indices[-4:]]
