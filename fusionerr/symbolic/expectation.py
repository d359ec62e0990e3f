"""The nodes for an integral against a parameter's distribution.

A density may have a pole at an end of the range, and with many members all errors lie near an end.
An exponential or logistic change of variable therefore moves each finite end out to infinity.
"""

from typing import Any

import numpy as np
from sympy import Dummy, Expr, Lambda, Pow, S, Symbol, exp, oo

from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.node import Inexact, Node
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.distributions import LogisticCDF
from fusionerr.symbolic.frozen import FrozenPDF
from fusionerr.symbolic.quadrature import DoubleQuadrature, Quadrature

_ROWS = 32


class Stretched(Quadrature):
    """An integral that is taken with its finite ends moved out to infinity."""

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

    def jumps(self, x: Symbol) -> bool:
        """A limit may not be taken inside where x moves the density, or a scale comes near to 0."""
        nodes = self.body.atoms(Node)
        density = self.body.xreplace({node: Dummy() for node in nodes})
        divisors = (each.base for node in nodes for each in node.atoms(Pow) if each.exp.is_negative)
        return density.has(x) or any(divisor.has(self.variable) for divisor in divisors)

    def compile_logs(self) -> CompiledLog:
        return compiler.logs(self.stretched())

    def compile_precise(self) -> Compiled:
        return precise(self.stretched())


class DoubleStretched(DoubleQuadrature, Stretched):
    """The same over an integral."""

    jumps = Stretched.jumps


class FrozenMean(Inexact, Quadrature):
    """An integral whose integrand has for a factor the `FrozenPDF` of its variable."""

    limitation = FrozenPDF.limitation
    drawn = Quadrature.drawn
    _eval_derivative = Quadrature._eval_derivative

    def compile_logs(self) -> CompiledLog:
        variable, symbols = self.variable, self.free_symbols
        density = next(node for node in self.body.atoms(FrozenPDF) if node.args[0] == variable)
        weight = compiler.logs(self.body.xreplace({density: S.One}))
        low, high = map(float, self.ends)
        steps = (high - low) * 8.0 ** -np.arange(1, 17 if high - low < np.inf else 0)
        marks = np.append(low + steps, high - steps)[:, None]

        def integrate(bindings: Bindings) -> tuple[Any, Any]:
            rows = np.zeros(bindings.shape or 1)
            return density.args[1].checked.integral(
                lambda rows, x, *_: weight(bindings.bind(variable, x, rows)),
                low + rows,
                high + rows,
                marks + rows,
            )

        return lambda bindings: in_batches(integrate, bindings.only(symbols), _ROWS)


def stretched(integrand: Lambda, low: Expr, high: Expr) -> Expr:
    """The integral, by the node that suits it."""
    return (DoubleStretched if integrand.has(Quadrature) else Stretched)(integrand, low, high)
