"""Nodes for the pdf and the cdf of a scipy.stats distribution, and for integrals against it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sympy import Dummy, Expr, S, Symbol, exp, oo

from fusionerr.arguments.parameters import exact
from fusionerr.migrations import moved_from
from fusionerr.special.checked import CheckedDistribution
from fusionerr.symbolic.core import compiler, dummies
from fusionerr.symbolic.core.atoms import Opaque
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.distributions import Distribution
from fusionerr.symbolic.quadrature import Quadrature

# An integral binds these for the nodes inside it: see `Weight`.
_FLOOR, _LOG_BELOW = Dummy("floor"), Dummy("log_below")
# How many panels the integrals that are taken together may start with.
_PANELS = 2**13

__getattr__ = moved_from(__name__)


class Frozen(Opaque):
    """A `CheckedDistribution` as a node's argument."""

    @property
    def checked(self) -> CheckedDistribution:
        return self.payload

    def identity(self) -> Hashable:
        # Formulas are shared by equal distributions, and they print the name.
        return f"{self.label()} {self.checked.sign} {self.checked.adapter.identity}"

    def label(self) -> str:
        return "-" * (self.checked.sign < 0) + self.checked.description

    def reflected(self) -> "Frozen":
        return Frozen(self.checked.mirror)

    @property
    def is_plain(self) -> bool:
        """Whether an integral over x finds all of the mass, in both tails."""
        return self.checked.is_plain and self.checked.mirror.is_plain

    @cached_property
    def ends(self) -> tuple[Expr, Expr]:
        low, high = self.checked.ends
        return (-oo if np.isinf(low) else exact(low), oo if np.isinf(high) else exact(high))

    def placed(self, x: Any) -> Any:
        """x, with a value such as 0.5 - 0.7 moved onto the break at -0.2 that it stands for.

        In floats the two differ, and a density with a pole at the break has mass between them.
        """
        aliases, breaks = self._aliases
        if not aliases.size:
            return x
        nearest = np.minimum(np.searchsorted(aliases, x), aliases.size - 1)
        return np.where(aliases[nearest] == x, breaks[nearest], x)

    @cached_property
    def _aliases(self) -> tuple[np.ndarray, np.ndarray]:
        breaks = self.checked.breaks
        breaks = breaks[abs(breaks) <= 1]
        breaks = breaks[abs(breaks - breaks.round(13)) <= 4 * np.spacing(abs(breaks))]
        outputs = np.array([-1, -0.5, 0, 0.5, 1])[:, None]
        p = (outputs - breaks).round(13)
        aliases, breaks = np.broadcast_arrays(outputs - p, breaks)
        moved = (abs(p) <= 1) & (aliases != breaks)
        order = np.argsort(aliases[moved])
        return aliases[moved][order], breaks[moved][order]


class _OfFrozen(Inexact):
    """A function of x and a `Frozen`."""

    limitation = "a scipy.stats distribution, which works in floats"


class FrozenPDF(_OfFrozen):
    """The density at x."""

    sign = "f"

    @staticmethod
    def log_kernel(x: Any, frozen: Frozen) -> Any:
        return frozen.checked.log_pdf(x)


class FrozenCDF(_OfFrozen, Distribution):
    """The probability of a value below x."""

    sign = "F"

    @classmethod
    def eval(cls, x: Expr, frozen: Frozen) -> Expr | None:  # type: ignore[override]
        if x.is_Number and not frozen.ends[0] < x < frozen.ends[1]:
            return S.Zero if x <= frozen.ends[0] else S.One
        return None

    def compile_values(self) -> Compiled:
        return self._through(self.args[1].checked.cdf)

    def compile_logs(self) -> CompiledLog:
        log = self._through(self.args[1].checked.log_cdf)
        return lambda bindings: (1, log(bindings))

    def _through(self, function: Any) -> Compiled:
        x, frozen = compiler.values(self.args[0]), self.args[1]
        # Moving one value of an integral's variable would put a step into a smooth function.
        placed = np.asarray if self.args[0].has(dummies.x) else frozen.placed
        return lambda bindings: function(placed(x(bindings)), bindings.get(_FLOOR, -np.inf))

    @property
    def corners(self) -> list[Expr]:
        return [exact(mark) for mark in self.args[1].checked.corners]

    def vanishes(self) -> Any:
        return self.args[0] - self.args[1].ends[0] <= 0

    def opposite(self) -> Expr:
        return FrozenCDF(-self.args[0], self.args[1].reflected())

    def _eval_derivative(self, symbol: Any) -> Expr:
        return FrozenPDF(*self.args) * self.args[0].diff(symbol)


class FrozenQuadrature(Quadrature):
    """An integral whose integrand has for a factor the `FrozenPDF` of its variable."""

    #: Whether tails in the weight may be rough where they are far below the integral's own mass.
    has_floor: ClassVar[bool] = True
    #: By how many floats the weight is moved, to see whether their spacing matters.
    ulps: ClassVar[int] = 0

    def marks(self) -> np.ndarray:
        """Further edges for the first panels."""
        return np.empty(0)

    def compile_logs(self) -> CompiledLog:
        variable, symbols = self.variable, self.free_symbols
        density = next(node for node in self.body.atoms(FrozenPDF) if node.args[0] == variable)
        frozen, weight = density.args[1], self.body.xreplace({density: S.One})
        # Next to a pole, x is too coarse to tell the cdf there.
        below = FrozenCDF(variable, frozen)
        by_cdf = {below: exp(_LOG_BELOW), below.opposite(): 1 - exp(_LOG_BELOW)}
        weights = compiler.logs(weight), compiler.logs(weight.xreplace(by_cdf))
        limits = [compiler.values(limit) for limit in self.ends]
        corners = crossings(weight.xreplace(by_cdf), variable, lambda checked: checked.corners)

        def integrate(bindings: Bindings) -> tuple[Any, Any]:
            def weigh(rows: np.ndarray, x: np.ndarray, log_below: Any, floor: Any) -> Any:
                x = x + self.ulps * np.nan_to_num(np.spacing(abs(x))) if self.ulps else x
                point = bindings.bind(variable, x, rows)
                point.update({_FLOOR: floor if self.has_floor else -np.inf, _LOG_BELOW: log_below})
                return weights[log_below is not None](point)

            low, high = (
                np.broadcast_to(frozen.placed(at(bindings)), bindings.shape or 1) for at in limits
            )
            edges = np.vstack([corners(bindings), marks.repeat(low.size, axis=1)])
            return frozen.checked.integral(weigh, low, high, edges)

        marks = self.marks()[:, None]
        rows = 1 + _PANELS // (30 + 2 * frozen.checked.corners.size + 8 * marks.size)
        return lambda bindings: in_batches(integrate, bindings.only(symbols), rows)


def crossings(
    expr: Expr, variable: Symbol, points: Callable[[CheckedDistribution], np.ndarray]
) -> Compiled:
    """The values of a variable at which a distribution's argument reaches its `points`, as rows.

    Only arguments that are linear in the variable are followed.
    """
    lines = [
        (
            float(slope),
            compiler.values(at.xreplace({variable: S.Zero})),
            points(frozen.checked)[:, None],
        )
        for at, frozen in {node.args for node in expr.atoms(_OfFrozen)}
        if at.free_symbols <= expr.free_symbols
        if (slope := at.diff(variable)).is_number and slope != 0
    ]

    def compiled(bindings: Bindings) -> np.ndarray:
        zeros = np.zeros(bindings.shape or 1)
        found = ((marks - (start(bindings) + zeros)) / slope for slope, start, marks in lines)
        return np.vstack([np.empty((0, zeros.size)), *found])

    return compiled
