"""The nodes for an integral against a parameter's distribution.

A density may have a pole at an end of the range, and with many members all errors lie near an end.
The modified Clenshaw-Curtis rule takes powers of the distances to the ends exactly, and one
polynomial for the rest. Where that does not converge, an exponential or logistic change of
variable moves each finite end out to infinity, and the quadrature is adaptive.
"""

from fractions import Fraction
from functools import cached_property, partialmethod
from typing import Any

import numpy as np
from sympy import Dummy, Expr, Lambda, Mul, Pow, S, Symbol, beta, exp, oo

from fusionerr.special.core.fractions import as_fraction
from fusionerr.special.core.quadrature import mean_over_beta
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import logs, precise
from fusionerr.symbolic.core.node import Inexact, Node
from fusionerr.symbolic.distributions import LogisticCDF
from fusionerr.symbolic.frozen import FrozenPDF, FrozenQuadrature
from fusionerr.symbolic.quadrature import DoubleQuadrature, Quadrature


class Expectation(Quadrature):
    """An integral against a density that may have poles at its ends."""

    @cached_property
    def stretched(self) -> Expr:
        """The same with its finite ends moved out to infinity."""
        x, (low, high) = self.variable, self.ends
        if low.is_infinite and high.is_infinite:
            return Quadrature(*self.args)
        if low.is_infinite or high.is_infinite:
            above = below = slope = exp(x)
        else:
            above, below = (high - low) * LogisticCDF(x), (high - low) * LogisticCDF(-x)
            slope = above * below / (high - low)
        # The distance to an end keeps its digits, where the variable would have lost them.
        gaps = [(x - end, gap) for end, gap in ((low, above), (high, -below)) if end.is_finite]
        known = {s * distance: s * gap for distance, gap in gaps for s in (1, -1, 2, -2)}
        known[x] = high - below if low.is_infinite else low + above
        return Quadrature(Lambda(x, self.body.xreplace(known) * slope), -oo, oo)

    def jumps(self, x: Symbol) -> bool:
        """A limit may not be taken inside where x moves the density, or a scale comes near to 0."""
        nodes = self.body.atoms(Node)
        density = self.body.xreplace({node: Dummy() for node in nodes})
        divisors = (each.base for node in nodes for each in node.atoms(Pow) if each.exp.is_negative)
        return density.has(x) or any(divisor.has(self.variable) for divisor in divisors)

    @cached_property
    def _against_beta(self) -> tuple[Expr, float, list[Fraction]] | None:
        """The body as a smooth weight times a beta density, with that one's log mass and shapes."""
        x, (low, high), powers = self.variable, self.ends, self.body.as_powers_dict()
        if not (low.is_Rational and high.is_Rational) or self.corners:
            return None
        a, b = (1 + S(powers[gap]) for gap in (x - low, high - x))
        if not all(shape.is_Rational and shape > 0 for shape in (a, b)):
            return None
        weight = self.body / ((x - low) ** (a - 1) * (high - x) ** (b - 1))
        mass = Mul((high - low) ** (a + b - 1), beta(a, b, evaluate=False), evaluate=False)
        return weight, logs(mass)(Bindings())[1], [as_fraction(a), as_fraction(b)]

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        if self._against_beta is None:
            return logs(self.stretched)(bindings)
        (weight, log_mass, shapes), (count,) = self._against_beta, bindings.shape or (1,)
        low, high = map(float, self.ends)
        sign, log = mean_over_beta(self.integrand(bindings, weight), count, low, high, *shapes)
        log += log_mass
        if (left := np.isnan(log)).any():
            sign[left], log[left] = logs(self.stretched)(bindings.take(left))
        return sign, log

    def precise_at(self, bindings: Bindings) -> Any:
        return precise(self.stretched)(bindings)


class DoubleExpectation(Expectation, DoubleQuadrature):
    """The same over an integral."""


class FrozenExpectation(FrozenQuadrature, Inexact):
    """The same against a scipy.stats distribution. Its panels shrink towards both ends."""

    limitation = FrozenPDF.limitation
    log_at: Any = partialmethod(FrozenQuadrature.log_at, has_floor=False)

    @property
    def marks(self) -> np.ndarray:
        low, high = map(float, self.ends)
        steps = (high - low) * 8.0 ** -np.arange(1, 17 if high - low < np.inf else 0)
        return np.append(low + steps, high - steps)


def expectation(integrand: Lambda, low: Expr, high: Expr) -> Expr:
    """The integral, by the node that suits it."""
    return (DoubleExpectation if integrand.has(Quadrature) else Expectation)(integrand, low, high)
