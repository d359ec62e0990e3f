"""Nodes for a distribution of scipy.stats, whose answers `Foreign` checks."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Dummy, Expr, S, Symbol, exp, oo

from fusionerr.arguments.parameters import exact
from fusionerr.special.foreign.door import Foreign
from fusionerr.symbolic.core import compiler, dummies
from fusionerr.symbolic.core.atoms import Opaque
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.distributions import Distribution
from fusionerr.symbolic.quadrature import Quadrature

# An integral binds these for the nodes inside it: see `Weight`.
_FLOOR, _LOG_BELOW = Dummy("floor"), Dummy("log_below")
# How many panels the integrals that are taken together may start with.
_PANELS = 2**13


class Law(Opaque):
    """A `Foreign` distribution. A pickle may hold a frozen distribution and a side in its place."""

    def __new__(cls, payload: Any) -> "Law":
        return super().__new__(cls, Foreign(*payload) if isinstance(payload, tuple) else payload)

    @property
    def door(self) -> Foreign:
        return self.payload

    def identity(self) -> Hashable:
        # Formulas are shared by equal laws, and they print the name.
        return f"{self.label()} {self.door.identity}"

    def label(self) -> str:
        return "-" * (self.door.sign < 0) + self.door.description

    def reflected(self) -> "Law":
        return Law(self.door.mirrored())

    @cached_property
    def ends(self) -> tuple[Expr, Expr]:
        low, high = self.door.low, self.door.high
        return (-oo if np.isinf(low) else exact(low), oo if np.isinf(high) else exact(high))

    def placed(self, x: Any) -> Any:
        """x, moved onto a break where it is an output less a p that was typed to meet the break.

        In floats 0.5 - 0.7 is above -0.2, and a density that is infinite there has mass between.
        """
        aliases, breaks = self._aliases
        if not aliases.size:
            return x
        nearest = np.minimum(np.searchsorted(aliases, x), aliases.size - 1)
        return np.where(aliases[nearest] == x, breaks[nearest], x)

    @cached_property
    def _aliases(self) -> tuple[np.ndarray, np.ndarray]:
        breaks = self.door.breaks
        breaks = breaks[abs(breaks) <= 1]
        breaks = breaks[abs(breaks - breaks.round(13)) <= 4 * np.spacing(abs(breaks))]
        outputs = np.array([-1, -0.5, 0, 0.5, 1])[:, None]
        p = (outputs - breaks).round(13)
        aliases, breaks = np.broadcast_arrays(outputs - p, breaks)
        moved = (abs(p) <= 1) & (aliases != breaks)
        order = np.argsort(aliases[moved])
        return aliases[moved][order], breaks[moved][order]


class _OfLaw(Inexact):
    """A function of x and a `Law`."""

    limitation = "a scipy.stats distribution, which works in floats"

    @classmethod
    def eval(cls, x: Expr, law: Law) -> Expr | None:
        return None


class FrozenPDF(_OfLaw):
    """The density at x."""

    sign = "f"

    @staticmethod
    def log_kernel(x: Any, law: Law) -> Any:
        return law.door.log_pdf(x)


class FrozenCDF(_OfLaw, Distribution):
    """The chance of a value below x."""

    sign = "F"

    @classmethod
    def eval(cls, x: Expr, law: Law) -> Expr | None:  # type: ignore[override]
        if x.is_Number and not law.ends[0] < x < law.ends[1]:
            return S.Zero if x <= law.ends[0] else S.One
        return None

    def compile_values(self) -> Compiled:
        return self._through(self.args[1].door.cdf)

    def compile_logs(self) -> CompiledLog:
        log = self._through(self.args[1].door.log_cdf)
        return lambda bindings: (1, log(bindings))

    def _through(self, function: Any) -> Compiled:
        x, law = compiler.values(self.args[0]), self.args[1]
        # Moving one value of an integral's variable would put a step into a smooth function.
        placed = np.asarray if self.args[0].has(dummies.x) else law.placed
        return lambda bindings: function(placed(x(bindings)), bindings.get(_FLOOR, -np.inf))

    @property
    def corners(self) -> list[Expr]:
        return [exact(mark) for mark in self.args[1].door.marks]

    def vanishes(self) -> Any:
        return self.args[0] - self.args[1].ends[0] <= 0

    def opposite(self) -> Expr:
        return FrozenCDF(-self.args[0], self.args[1].reflected())

    def _eval_derivative(self, symbol: Any) -> Expr:
        return FrozenPDF(*self.args) * self.args[0].diff(symbol)


class FrozenQuadrature(Quadrature):
    """An integral whose integrand has for a factor the `FrozenPDF` of its variable."""

    def seen(self, x: np.ndarray, floor: Any) -> tuple[np.ndarray, Any]:
        """Where the weight is taken, and the floor below which its tails may be rough."""
        return x, floor

    def compile_logs(self) -> CompiledLog:
        variable, symbols = self.variable, self.free_symbols
        density = next(node for node in self.body.atoms(FrozenPDF) if node.args[0] == variable)
        law, weight = density.args[1], self.body.xreplace({density: S.One})
        # Next to a pole, x is too coarse to tell the chance below it.
        below = FrozenCDF(variable, law)
        by_chance = {below: exp(_LOG_BELOW), below.opposite(): 1 - exp(_LOG_BELOW)}
        weights = compiler.logs(weight), compiler.logs(weight.xreplace(by_chance))
        limits = [compiler.values(limit) for limit in self.ends]
        corners = crossings(weight.xreplace(by_chance), variable, lambda law: law.marks)

        def integrate(bindings: Bindings) -> tuple[Any, Any]:
            def weigh(rows: np.ndarray, x: np.ndarray, log_below: Any, floor: Any) -> Any:
                x, floor = self.seen(x, floor)
                point = bindings.bind(variable, x, rows)
                point.update({_FLOOR: floor, _LOG_BELOW: log_below})
                return weights[log_below is not None](point)

            low, high = (
                np.broadcast_to(law.placed(at(bindings)), bindings.shape or 1) for at in limits
            )
            return law.door.integral(weigh, low, high, corners(bindings))

        rows = 1 + _PANELS // (30 + 2 * law.door.marks.size)
        return lambda bindings: in_batches(integrate, bindings.only(symbols), rows)


def crossings(expr: Expr, variable: Symbol, points: Callable[[Foreign], np.ndarray]) -> Compiled:
    """Where a variable takes each law in an expression to some of its points: a row for each.

    Only a law's arguments that are linear in the variable are followed.
    """
    lines = [
        (float(slope), compiler.values(at.xreplace({variable: S.Zero})), points(law.door)[:, None])
        for at, law in {node.args for node in expr.atoms(_OfLaw)}
        if at.free_symbols <= expr.free_symbols
        if (slope := at.diff(variable)).is_number and slope != 0
    ]

    def compiled(bindings: Bindings) -> np.ndarray:
        zeros = np.zeros(bindings.shape or 1)
        found = ((marks - (start(bindings) + zeros)) / slope for slope, start, marks in lines)
        return np.vstack([np.empty((0, zeros.size)), *found])

    return compiled
