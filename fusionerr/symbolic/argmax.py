"""Which of some classes has the most support, where each has its posterior plus independent noise.

The noise is in its standard form. A class's offset is how far its posterior lies behind the
greatest, in the noise's units. So it is below a level y where its noise is below y plus its offset.
Each probability is one integral, over one class's noise, of the product of the others' cdfs.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, Lambda, Max, S, Tuple, sympify

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.exceptions import OutOfReach
from fusionerr.special.core import quadrature
from fusionerr.symbolic import tables
from fusionerr.symbolic.complement_rules import WithComplement
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import columns, values
from fusionerr.symbolic.core.integrands import x, z
from fusionerr.symbolic.distributions import Distribution
from fusionerr.symbolic.frozen import Frozen, FrozenCDF, FrozenPDF, FrozenQuadrature
from fusionerr.symbolic.interpolation import At
from fusionerr.symbolic.quadrature import Quadrature
from fusionerr.symbolic.sums import IrwinHallCDF, IrwinHallSlope
from fusionerr.symbolic.tables import FEW, ForEachRow, Rows, all_of, column, counted, otherwise

#: How many panels the integrals that are taken together may start with, and one that is smooth.
_PANELS, _FIRST_PANELS = 2**17, 256
#: The most different posteriors whose integrals are taken separately, as a pole requires.
_MOST_SEPARATE = 40
#: The share of an integral that the rounding of its variable may change.
_MOST_ROUNDING = 2e-10


class FusedNoise(NamedTuple):
    """The distribution of a class's noise once the members' draws are fused.

    `mean` integrates a weight in x against it. It is told whether the upper end is what matters.
    """

    cdf: Callable[[Expr], Expr]
    mean: Callable[[Expr, bool], Expr]
    ends: tuple[Any, Any]
    spread: Expr


class Argmax:
    """Class 0 against its rivals. The strongest of them stand apart from the `rest`."""

    def __init__(
        self, posteriors: Sequence[Any], fused: FusedNoise, *, interpolated: bool = False
    ) -> None:
        self.fused, self.ordered = fused, not any(map(is_symbolic, posteriors))
        top = max(posteriors) if self.ordered else posteriors[0]
        self.own, *gaps = (top - posterior for posterior in posteriors)
        self.nearest = min(gaps) if self.ordered else gaps[0]
        self.n_nearest, self.classes = gaps.count(self.nearest), len(posteriors)

        low, high = fused.ends
        unit, decisive = 1 / S(fused.spread), sympify(self.own or self.nearest)
        # Under a bounded noise what matters is how far the two leading ranges overlap. That is
        # z, which keeps its digits and is 0 at an edge typed in decimals. Otherwise z is the unit.
        overlaps = self.ordered and decisive != 0 and (high - low).is_finite
        self.point = ((high - low) * fused.spread - decisive) * unit if overlaps else unit
        self.named = is_symbolic(self.point) and (overlaps or interpolated)
        value = z if self.named else self.point
        self.origin = decisive if overlaps else S.Zero
        self.base, self.unit = (high - low - value, unit) if overlaps else (S.Zero, value)
        self.rest = Rows(d=[gap - self.origin for gap in gaps if gap != self.nearest])

    def error(self) -> Expr:
        """The probability that some rival has more support than class 0."""
        if self.own == 0 and self.n_nearest == self.classes - 1 and self.nearest == 0:
            return 1 - S.One / self.classes
        own, cdf = self._offset(self.own), self.fused.cdf
        rivals = [otherwise(cdf(x - own + self._offset(self.nearest)))]
        rivals += self.rest.each(lambda d: otherwise(cdf(x - own + self.base + d * self.unit)))
        some = tables.PoissonBinomialTail(1, counted([self.n_nearest, *self.rest.counts]), *rivals)
        reach = self._offset(self.nearest) if self.ordered and self.own == 0 else S.Zero
        return WithComplement(self._at(self._mean(some, S.Zero, reach)), self._wins(own))

    def shares(self) -> list[Expr]:
        """How many classes have each probability to win, then those, with class 0's first."""
        apart = (self._wins(self._offset(gap)) for gap in (self.own, self.nearest))
        rest = self.rest.each(self._one_of_rest_wins, "i")
        return [counted([1, self.n_nearest, *self.rest.counts]), *apart, *rest]

    def added_error(self) -> Expr:
        """The mean of how far the winner's posterior lies behind the greatest."""
        apart = ((1, self.own), (self.n_nearest, self.nearest))
        return sum(
            (n * sympify(gap) * self._wins(self._offset(gap)) for n, gap in apart if gap != 0),
            self.rest.total(lambda d: (d + self.origin) * self._one_of_rest_wins(d)),
        )

    def _one_of_rest_wins(self, d: Expr) -> Expr:
        wins = self._wins(self.base + d * self.unit)
        if len(self.rest.rows) + 2 > _MOST_SEPARATE and wins.has(FrozenQuadrature):
            raise OutOfReach(
                "under a density with a pole, every class's probability to win is computed for up "
                f"to {_MOST_SEPARATE} different posteriors"
            )
        return wins

    def _offset(self, gap: Any) -> Expr:
        return S.Zero if gap == 0 else self.base + (gap - self.origin) * self.unit

    def _wins(self, offset: Expr) -> Expr:
        """All classes but the one with this offset are below its level."""
        cdf, level = self.fused.cdf, x - offset
        below = cdf(level + self._offset(self.own))
        below *= cdf(level + self._offset(self.nearest)) ** self.n_nearest
        below *= all_of(self.rest, lambda d: cdf(level + self.base + d * self.unit))
        # Taken over the level, an integral has the overlap of bounded noises next to 0, and has
        # its product in common with the other classes' integrals.
        by_level = offset.has(column("d")) or any(end.is_finite for end in self.fused.ends)
        shift = offset if by_level and self.ordered else S.Zero
        return self._at(self._mean(below / cdf(x), shift, shift))

    def _mean(self, weight: Expr, shift: Expr, reach: Expr) -> Expr:
        """The integral over the noise less `shift`. The weight is 0 within `reach` of the end."""
        integral = self.fused.mean(weight, shift != 0)
        # The integrator of a scipy.stats distribution can take a pole, but not a table of rows.
        tails = (tail for f in integral.atoms(Frozen) for tail in (f.checked, f.checked.mirror))
        plain = all(not self.rest.few and tail.is_plain for tail in tails)
        if not (isinstance(integral, Quadrature) and plain):
            return integral
        low, high = self.fused.ends
        if high.is_finite:
            high = Max(low, high - reach) if low.is_finite else high - reach
        return TableQuadrature(Lambda(x, integral.body.xreplace({x: x + shift})), low, high)

    def _at(self, expr: Expr) -> Expr:
        return At(Lambda(z, expr), self.point) if self.named and expr.has(z) else expr


class TableQuadrature(Quadrature):
    """An integral that also has corners for every row of a table."""

    @cached_property
    def corners(self) -> list[Expr]:
        """The corners but for those of one row, which `_kinks` gives for all rows alike."""
        found = Quadrature(Lambda(x, self.body.replace(FrozenPDF, FrozenCDF)), *self.ends).corners
        if self.has(ForEachRow):
            return [corner for corner in found if not corner.has(column("d"))]
        sums = (node.args[:2] for node in self.body.atoms(IrwinHallCDF, IrwinHallSlope))
        return found + [_place(at, k) for at, n in sums if n in range(FEW) for k in range(n + 1)]

    @cached_property
    def _kinks(self) -> list[tuple[ForEachRow, Expr]]:
        """Corners in terms of a row of a table. A scipy.stats distribution gives only its ends."""
        return [
            (table, _place(node.args[0], kink))
            for table in self.body.atoms(ForEachRow)
            for node in table.atoms(Distribution)
            for kink in (node.args[1].ends if isinstance(node, FrozenCDF) else node.corners)
            if S(kink).is_finite
        ]

    @cached_property
    def _modes(self) -> list[Expr]:
        """Where the winner's own noise is 0."""
        levels = {node.args[0] for node in self.body.atoms(Distribution)}
        own = (at for at in levels if at.has(column("d")) and at.free_symbols <= {x, *self.symbols})
        return [_place(at, 0) for at in own]

    @cached_property
    def batch(self) -> int:
        rows = sum(len(table.args[1].payload) for table in self.atoms(ForEachRow))
        return 1 + _PANELS // (_FIRST_PANELS + len(self._kinks) * rows)

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        low, high, *corners = columns([*self.ends, *self.corners], bindings)
        for table, kink in self._kinks:
            corners += [*table.across(values(Tuple(kink)), bindings)[0].T]
        body, centres = self.integrand(bindings), [*columns(self.centres, bindings)]
        sign, log = quadrature.integrate(body, low, high, corners, centres=centres)
        # Under a heavy tail, mass lies where a far class's own noise is 0, and x is coarse.
        for at in columns(self._modes, bindings):
            rounding = body(slice(None), at)[1] + np.log(4e-16 * abs(at)) - log
            log = np.where(rounding > np.log(_MOST_ROUNDING), np.nan, log)
        return sign, log


def _place(level: Expr, value: Any) -> Expr:
    """The x at which a level that is linear in x has this value."""
    return (value - level.xreplace({x: S.Zero})) / level.diff(x)
