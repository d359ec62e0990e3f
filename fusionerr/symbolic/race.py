"""Which of some classes has the most support, where each has its posterior plus independent noise.

The noise is in its standard form. A class's offset is how far its posterior lies behind the
greatest, in the noise's units. So it is below a level y where its noise is below y plus its offset.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sympy import Expr, Lambda, Max, S, sympify

from fusionerr._parameters import is_symbolic
from fusionerr.symbolic.core.binder import x, z
from fusionerr.symbolic.core.compiled import CompiledLog, in_batches
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.distributions import Distribution
from fusionerr.symbolic.frozen import FrozenCDF, FrozenPDF
from fusionerr.symbolic.independent import Each, Rows, Several, counted
from fusionerr.symbolic.interpolation import At
from fusionerr.symbolic.paired import Paired
from fusionerr.symbolic.quadrature import Quadrature

_PANELS = 2**16


class Fused(NamedTuple):
    """The law of a class's noise once the members' draws are fused.

    `mean` integrates a weight in x against it. It is told whether the upper end is what matters.
    """

    cdf: Callable[[Expr], Expr]
    mean: Callable[[Expr, bool], Expr]
    ends: tuple[Any, Any]
    spread: Expr


class Race:
    """Class 0 against its rivals. The strongest of them stand apart from the `rest`."""

    def __init__(
        self, posteriors: Sequence[Any], fused: Fused, *, interpolated: bool = False
    ) -> None:
        self.fused, self.ordered = fused, not any(map(is_symbolic, posteriors))
        top = max(posteriors) if self.ordered else posteriors[0]
        self.own, *gaps = (top - posterior for posterior in posteriors)
        self.nearest = min(gaps) if self.ordered else gaps[0]
        self.level, self.classes = gaps.count(self.nearest), len(posteriors)

        low, high = fused.ends
        unit, decisive = 1 / S(fused.spread), sympify(self.own or self.nearest)
        # Under a bounded noise all turns on how far the two deciding ranges overlap. That is then
        # z, which keeps its digits and is 0 at an edge typed in decimals. Otherwise z is the unit.
        overlaps = self.ordered and decisive != 0 and (high - low).is_finite
        self.point = ((high - low) * fused.spread - decisive) * unit if overlaps else unit
        self.named = is_symbolic(self.point) and (overlaps or interpolated)
        value = z if self.named else self.point
        self.origin = decisive if overlaps else S.Zero
        self.base, self.unit = (high - low - value, unit) if overlaps else (S.Zero, value)
        self.rest = Rows(d=[gap - self.origin for gap in gaps if gap != self.nearest])

    def error(self) -> Expr:
        """The chance that some rival has more support than class 0."""
        if self.own == 0 and self.level == self.classes - 1 and self.nearest == 0:
            return 1 - S.One / self.classes
        own, beaten = self._offset(self.own), self._beaten
        rivals = [beaten(x - own + self._offset(self.nearest))]
        rivals += self.rest.each(lambda d: beaten(x - own + self.base + d * self.unit))
        some = Several(1, counted([self.level, *self.rest.counts]), *rivals)
        reach = self._offset(self.nearest) if self.ordered and self.own == 0 else S.Zero
        return Paired(self._at(self._mean(some, S.Zero, reach)), self._wins(own))

    def shares(self) -> list[Expr]:
        """How many classes have each chance to win, and those chances, with class 0's first."""
        apart = (self._wins(self._offset(gap)) for gap in (self.own, self.nearest))
        rest = self.rest.each(lambda d: self._wins(self.base + d * self.unit), "i")
        return [counted([1, self.level, *self.rest.counts]), *apart, *rest]

    def regret(self) -> Expr:
        """The mean of how far the winner's posterior lies behind the greatest."""
        apart = ((1, self.own), (self.level, self.nearest))
        return sum(
            (n * sympify(gap) * self._wins(self._offset(gap)) for n, gap in apart if gap != 0),
            self.rest.total(lambda d: (d + self.origin) * self._wins(self.base + d * self.unit)),
        )

    def _offset(self, gap: Any) -> Expr:
        return S.Zero if gap == 0 else self.base + (gap - self.origin) * self.unit

    def _beaten(self, level: Expr) -> Expr:
        return complement(self.fused.cdf(level))

    def _wins(self, offset: Expr) -> Expr:
        """All classes but the one with this offset are below its level."""
        cdf, level = self.fused.cdf, x - offset
        below = cdf(level + self._offset(self.own))
        below *= cdf(level + self._offset(self.nearest)) ** self.level
        below *= self.rest.every(lambda d: cdf(level + self.base + d * self.unit))
        # Taken over the level, an integral has the overlap of bounded noises next to 0, and has
        # its product in common with the other classes' integrals.
        by_level = not self.rest.few or any(end.is_finite for end in self.fused.ends)
        shift = offset if by_level and self.ordered else S.Zero
        return self._at(self._mean(below / cdf(x), shift, shift))

    def _mean(self, weight: Expr, shift: Expr, reach: Expr) -> Expr:
        """The integral over the noise less `shift`. The weight is 0 within `reach` of the end."""
        integral = self.fused.mean(weight, shift != 0)
        if type(integral) is not Quadrature or integral.variable != x:
            return integral
        low, high = self.fused.ends
        if high.is_finite:
            high = Max(low, high - reach) if low.is_finite else high - reach
        return Jagged(Lambda(x, integral.body.xreplace({x: x + shift})), low, high)

    def _at(self, expr: Expr) -> Expr:
        return At(Lambda(z, expr), self.point) if self.named and expr.has(z) else expr


class Jagged(Quadrature):
    """An integral that also has the corners of every row of a table."""

    def corners(self) -> list[Expr]:
        nodes = [(FrozenCDF(*node.args), None) for node in self.body.atoms(FrozenPDF)]
        nodes += [
            (node, each) for each in self.body.atoms(Each) for node in each.atoms(Distribution)
        ]
        found = {*super().corners()}
        for node, each in nodes:
            # A scipy.stats distribution also marks where its mass lies, which is no kink.
            kinks = node.args[1].ends if each and isinstance(node, Inexact) else node.corners
            for kink in (kink for kink in map(S, kinks) if kink.is_finite):
                slope = node.args[0].diff(self.variable)
                place = (kink - node.args[0].xreplace({self.variable: S.Zero})) / slope
                rows = each.args[1].fractions if each else [()]
                names = each.args[0].variables if each else ()
                found |= {
                    place.xreplace(dict(zip(names, map(S, row), strict=True))) for row in rows
                }
        return list(found)

    def compile_logs(self) -> CompiledLog:
        integrate, symbols = super().compile_logs(), self.free_symbols
        rows = 1 + _PANELS // max([1, *(len(each.args[1].payload) for each in self.atoms(Each))])
        return lambda bindings: in_batches(integrate, bindings.only(symbols), rows)
