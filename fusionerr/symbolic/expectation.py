"""The nodes for an integral against a parameter's distribution.

A density may have a pole at an end of the range, and with many members all errors lie near an end.
The modified Clenshaw-Curtis rule takes powers of the distances to the ends exactly, and one
polynomial for the rest. Where that does not converge, an exponential or logistic change of
variable moves each finite end out to infinity, and the quadrature is adaptive.
"""

from typing import Any

import numpy as np
from sympy import Dummy, Expr, Lambda, Mul, Pow, S, Symbol, beta, exp, oo

from fusionerr.special.core.fractions import as_fraction
from fusionerr.special.core.quadrature import mean_over_beta
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.node import Inexact, Node
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.distributions import LogisticCDF
from fusionerr.symbolic.frozen import FrozenPDF, FrozenQuadrature
from fusionerr.symbolic.quadrature import DoubleQuadrature, Quadrature

_ROWS = 256


class Expectation(Quadrature):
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
        adaptive, x, (low, high) = compiler.logs(self.stretched()), self.variable, self.ends
        if not (low.is_Rational and high.is_Rational) or self.corners():
            return adaptive
        powers = self.body.as_powers_dict()
        a, b = (1 + S(powers[gap]) for gap in (x - low, high - x))
        if not all(shape.is_Rational and shape > 0 for shape in (a, b)):
            return adaptive
        density = (x - low) ** (a - 1) * (high - x) ** (b - 1)
        weight, symbols = compiler.logs(self.body / density), self.free_symbols
        mass = Mul((high - low) ** (a + b - 1), beta(a, b, evaluate=False), evaluate=False)
        log_mass, shapes = compiler.logs(mass)(Bindings())[1], [*map(as_fraction, (a, b))]
        ends = float(low), float(high)

        def integrate(bindings: Bindings) -> tuple[Any, Any]:
            (count,) = bindings.shape or (1,)
            sign, log = mean_over_beta(
                lambda rows, at: weight(bindings.bind(x, at, rows)), count, *ends, *shapes
            )
            log += log_mass
            if (left := np.isnan(log)).any():
                sign[left], log[left] = adaptive(bindings.take(left))
            return sign, log

        return lambda bindings: in_batches(integrate, bindings.only(symbols), _ROWS)

    def compile_precise(self) -> Compiled:
        return precise(self.stretched())


class DoubleExpectation(DoubleQuadrature, Expectation):
    """The same over an integral."""

    jumps = Expectation.jumps


class FrozenExpectation(Inexact, FrozenQuadrature):
    """The same against a scipy.stats distribution. Its panels shrink towards both ends."""

    limitation = FrozenPDF.limitation
    drawn = Quadrature.drawn
    _eval_derivative = Quadrature._eval_derivative
    has_floor = False

    def marks(self) -> np.ndarray:
        low, high = map(float, self.ends)
        steps = (high - low) * 8.0 ** -np.arange(1, 17 if high - low < np.inf else 0)
        return np.append(low + steps, high - steps)


def expectation(integrand: Lambda, low: Expr, high: Expr) -> Expr:
    """The integral, by the node that suits it."""
    return (DoubleExpectation if integrand.has(Quadrature) else Expectation)(integrand, low, high)
