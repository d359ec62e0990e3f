"""The nodes for a mean over a distribution whose density is an expression."""

from sympy import Expr, Lambda, exp, oo

from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Compiled, CompiledLog
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.distributions import LogisticCDF
from fusionerr.symbolic.quadrature import DoubleQuadrature, Quadrature


class Stretched(Quadrature):
    """An integral that is taken with its finite ends moved out to infinity.

    A density may have a pole at an end, and with many members all errors lie next to one.
    """

    def stretched(self) -> Expr:
        x, (low, high) = self.variable, self.ends
        if low.is_infinite and high.is_infinite:
            return Quadrature(*self.args)
        if low.is_infinite or high.is_infinite:
            above = below = slope = exp(x)
        else:
            above, below = (high - low) * LogisticCDF(x), (high - low) * LogisticCDF(-x)
            slope = above * below / (high - low)
        # The distance to an end keeps its digits, where the variable would have lost them.
        gaps = [(low, above), (high, -below)]
        known = {
            s * (x - end): s * gap for end, gap in gaps if end.is_finite for s in (1, -1, 2, -2)
        }
        known[x] = high - below if low.is_infinite else low + above
        return Quadrature(Lambda(x, self.body.xreplace(known) * slope), -oo, oo)

    def compile_logs(self) -> CompiledLog:
        return compiler.logs(self.stretched())

    def compile_precise(self) -> Compiled:
        return precise(self.stretched())


class DoubleStretched(DoubleQuadrature, Stretched):
    """The same over an integral."""


def stretched(integrand: Lambda, low: Expr, high: Expr) -> Expr:
    """The integral, by the node that suits it."""
    return (DoubleStretched if integrand.has(Quadrature) else Stretched)(integrand, low, high)
