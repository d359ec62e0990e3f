"""Chebyshev interpolation of a costly expression's logarithm in one variable, over many points."""

from functools import partial
from typing import Any

import numpy as np
from sympy import Expr, Lambda, Max, Min, S, Subs, Symbol

from fusionerr.special.core.chebyshev import LEVELS, Axis, interpolate
from fusionerr.special.core.probability import anywhere
from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.bindings import Bindings, Compiled, cached
from fusionerr.symbolic.core.compiler import logs, precise, values
from fusionerr.symbolic.core.expansion import Neighborhood, tends
from fusionerr.symbolic.core.integrands import Functional, Step
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.core.zero_test import is_half
from fusionerr.symbolic.distributions import Distribution, UniformCDF

#: The fewest points that are interpolated.
MANY = 200


class At(Functional):
    """The value of a `Lambda` at a point. Over many points, its logarithm is interpolated."""

    block = 2**18
    inline = True

    @classmethod
    def eval(cls, function: Lambda, point: Expr) -> Expr | None:
        """At p = 1/2 symmetry makes the error 1/2, which sympy would take minutes to find."""
        if point != 0 or function.free_symbols or function.has(Inexact):
            return None
        return S.Half if is_half(function(point)) else None

    def log_at(self, bindings: Bindings) -> Any:
        return interpolated(self.body, self.variable, self.args[1])(bindings)

    def precise_at(self, bindings: Bindings) -> Any:
        return precise(self.body)(bindings.bind(self.variable, precise(self.args[1])(bindings)))

    def plain(self) -> Expr:
        return self.args[0](self.args[1])

    def displayed(self) -> Expr:
        return Subs(self.body, self.variable, self.args[1])

    def under(self, known: Assumptions) -> Expr:
        point = known.resolve(self.args[1])
        body = known.where(self.variable, point).resolve(self.body)
        return At(Lambda(self.variable, body), point) if body.has(self.variable) else body

    def local(self, near: Neighborhood) -> Expr:
        """Substitute the point if the body has kinks, which can only be located then."""
        cornered = self.has(Min, Max, Step) or any(f.corners for f in self.atoms(Distribution))
        far = tends(self.args[1], near.x).is_infinite
        return near.resolve(self.plain()) if cornered and not far else self

    def may_vanish(self) -> bool:
        return self.has(UniformCDF) and bool(self.free_symbols)

    def exact(self) -> Expr | None:
        return value if self.is_number and (value := self.plain().doit()).is_Rational else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        total = self.over_slope(self.body.diff(symbol))
        if self.args[1].has(symbol):
            total += self.over_slope(self.body.diff(self.variable)) * self.args[1].diff(symbol)
        return total


@cached
def interpolated(expr: Expr, variable: Symbol, at: Expr, axis: Axis = LEVELS) -> Compiled:
    """Compile the logarithm where the variable is `at`, for many points at the cost of a few."""
    body, point, others = logs(expr), values(at), expr.free_symbols - {variable}

    def log_if_positive(rest: Bindings, z: np.ndarray) -> np.ndarray:
        sign, log = body(rest.bind(variable, z))
        return np.zeros(z.shape) + (np.where(sign < 0, np.nan, log) if anywhere(sign < 0) else log)

    def compiled(bindings: Bindings) -> Any:
        z, rest = point(bindings), bindings.only(others)
        if np.size(z) < MANY:
            return body(rest.bind(variable, z if np.ndim(z) else np.float64(z)))
        log = np.full(z.size, np.nan)
        for rows, fixed in rest.groups(MANY):
            log[rows] = interpolate(partial(log_if_positive, fixed), z[rows], axis)
        if not anywhere(left := np.isnan(log)):
            return 1, log
        sign = np.ones(z.size)
        sign[left], log[left] = body(rest.bind(variable, z[left], left))
        return sign, log

    return compiled
