"""One integral at mpmath's working precision, by adaptive Clenshaw-Curtis quadrature.

The variable and the first panels are those of `quadrature`. An integrand with several peaks must
have a corner at each, and `Integrals.peaks` finds them in floats.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise, starmap
from operator import mul
from typing import NamedTuple

from mpmath import mp, mpf
from mpmath.libmp import mpf_cosh_sinh

from fusionerr.exceptions import BadValue
from fusionerr.special.core.quadrature import EDGES

_MOST_STEPS = 9000
#: How many times its lowest degree a panel may come to have.
_MOST_GROWTH = 16
_GUARD_BITS = 32
#: Out to this t, the integrand may rise again past a faint edge. Farther out it can be slow.
_ALWAYS_SCANNED = 7


class _Panel(NamedTuple):
    error: mpf
    size: mpf
    value: mpf
    left: mpf
    right: mpf
    #: The integrand times the radius at the rule's points, unless it is too steep for any rule.
    heights: list[mpf]


def integrate(
    integrand: Callable[[mpf], mpf], low: mpf, high: mpf, corners: Sequence[mpf] = ()
) -> mpf:
    """The integral from `low` to `high`. The integrand need not be smooth at `corners`.

    The worst panel has its degree doubled, which keeps the points that it has, or else is halved.
    """
    if high <= low:
        return mpf(0)
    anchor = min(max(mpf(0), low), high)
    tolerance = mp.ldexp(1, 20 - mp.prec)
    lowest = 2 * max(4, round(mp.dps / 9))

    def height(offset: mpf, slope: mpf) -> mpf:
        try:
            value = integrand(min(max(anchor + offset, low), high)) * slope
        except ZeroDivisionError:  # at an end, which has no width
            return mpf(0)
        return value if mp.isfinite(value) else mpf(0)

    def doubled(left: mpf, right: mpf, known: list[mpf]) -> _Panel:
        heights = known + known[1:]
        between = _nodes(left, right, len(heights) - 1, mp.prec, True)
        heights[::2], heights[1::2] = known, starmap(height, between)
        return _measured(left, right, heights)

    def panel(left: mpf, right: mpf) -> _Panel:
        coarse = [*starmap(height, _nodes(left, right, lowest, mp.prec, False))]
        peak = max(map(abs, coarse))
        if any(0 < abs(value) < peak * tolerance**3 for value in coarse):
            # Far too steep for the rule: it is either to be split or too faint to matter.
            return _Panel(2 * peak, mpf(0), mpf(0), left, right, [])
        return doubled(left, right, coarse)

    farthest = 700 + mp.prec
    first, last = (min(max(mp.asinh(end - anchor), -farthest), farthest) for end in (low, high))
    marks = [t for corner in corners if first < (t := mp.asinh(corner - anchor)) < last]
    edges = sorted({mpf(first), mpf(last), *marks, *(mpf(t) for t in EDGES if first < t < last)})
    reach = max([_ALWAYS_SCANNED, *map(abs, marks)])
    visible = _visible(lambda t: height(mp.sinh(t), mp.cosh(t)), edges, tolerance / 1e12, reach)
    panels = [*starmap(panel, visible)]
    for _ in range(_MOST_STEPS):
        worst, size = max(panels), mp.fsum(each.size for each in panels)
        # A value of exp(-a) is no better than a times the rounding.
        allowed = tolerance * size * (1 + abs(mp.mag(size or 1)))
        if worst.error <= allowed:
            return mp.fsum(each.value for each in panels)
        panels.remove(worst)
        left, right, degree = worst.left, worst.right, len(worst.heights) - 1
        # Where the integrand is smooth, each doubling squares the relative error.
        doublings = (_MOST_GROWTH * lowest // degree).bit_length() - 1 if worst.size else 0
        if doublings and worst.size * (worst.error / worst.size) ** (2**doublings * 2) < allowed:
            panels.append(doubled(left, right, worst.heights))
        else:
            panels += [panel(left, (left + right) / 2), panel((left + right) / 2, right)]
    raise BadValue(f"an integral in this formula does not converge to {mp.dps} digits")


def _measured(left: mpf, right: mpf, heights: list[mpf]) -> _Panel:
    """The rule's sums, in whole numbers."""
    _, weights, last_terms = _rule(len(heights) - 1, mp.prec)
    bits = mp.prec + _GUARD_BITS
    shift = bits - max((mp.mag(each) for each in heights if each), default=0)
    whole = [each.to_fixed(shift) if each else 0 for each in heights]
    sums = (
        max(abs(sum(map(mul, row, whole))) for row in last_terms),
        sum(map(mul, weights, map(abs, whole))),
        sum(map(mul, weights, whole)),
    )
    error, size, value = (mp.ldexp(total, -shift - bits) for total in sums)
    return _Panel(error, size, value, left, right, heights)


def _visible(
    height: Callable[[mpf], mpf], edges: list[mpf], faint: mpf, reach: mpf
) -> list[tuple[mpf, mpf]]:
    """The panels with an edge that is not `faint` beside the highest, found from 0 outward.

    Past `reach`, the scan ends at the first edge that is faint and falling.
    """
    heights = {mpf(0): abs(height(mpf(0)))}
    for side in ([t for t in edges if t > 0], [t for t in reversed(edges) if t < 0]):
        before = heights[0]
        for t in side:
            heights[t] = abs(height(t))
            if abs(t) >= reach and heights[t] < min(before, faint * max(heights.values())):
                break
            before = heights[t]
    least = faint * max(heights.values())
    # An integrand may be 0 at both edges of a panel, and not between them.
    return [
        (a, b)
        for a, b in pairwise(sorted(heights))
        if max(heights[a], heights[b]) >= least or abs(height((a + b) / 2)) >= least
    ]


@lru_cache(48)
def _nodes(left: mpf, right: mpf, degree: int, precision: int, odd: bool) -> list[tuple[mpf, mpf]]:
    """sinh(t) and its slope at a panel's points, or at the `odd` ones. Integrals share them."""
    middle, radius, points = (left + right) / 2, (right - left) / 2, _rule(degree, precision)[0]
    places = (middle + radius * point for point in (points[1::2] if odd else points))
    pairs = (map(mp.make_mpf, mpf_cosh_sinh(t._mpf_, precision)) for t in places)
    return [(sinh, radius * cosh) for cosh, sinh in pairs]


@lru_cache(32)
def _rule(degree: int, precision: int) -> tuple[list[mpf], list[int], list[list[int]]]:
    """Points; and in fixed point, weights and the map to the last Chebyshev coefficients."""
    bits, indices = precision + _GUARD_BITS, range(degree + 1)
    with mp.workprec(bits):
        points = [mp.cospi(mpf(index) / degree) for index in indices]
    cosines = [point.to_fixed(bits) for point in points + points[-2:0:-1]]

    def coefficient(order: int, index: int) -> int:
        halvings = (order % degree == 0) + (index % degree == 0)
        return 2 * cosines[order * index % (2 * degree)] // (degree << halvings)

    half = [
        sum(2 * coefficient(order, index) // (1 - order**2) for order in indices[::2])
        for index in range(degree // 2 + 1)
    ]
    last_terms = [[coefficient(order, index) for index in indices] for order in indices[-4:]]
    return points, half + half[-2::-1], last_terms
