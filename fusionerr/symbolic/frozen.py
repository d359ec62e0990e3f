"""Nodes for the pdf and the cdf of a scipy.stats distribution, and for integrals against it."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Dummy, Expr, S, Symbol, exp, oo

from fusionerr.arguments.parameters import exact
from fusionerr.migrations import moved_from
from fusionerr.special.checked import CheckedDistribution
from fusionerr.symbolic.core import integrands
from fusionerr.symbolic.core.atoms import Opaque
from fusionerr.symbolic.core.bindings import Bindings, cached
from fusionerr.symbolic.core.compiler import columns, logs, values
from fusionerr.symbolic.core.node import Inexact, Node
from fusionerr.symbolic.distributions import Distribution
from fusionerr.symbolic.quadrature import Quadrature

# An integral binds these for the nodes inside it: the log of a mass that is too small to matter,
# and the log of the cdf at its variable.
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


class FrozenPDF(Inexact):
    """The density at x. The second argument is a `Frozen`."""

    limitation = "a scipy.stats distribution, which works in floats"
    latex_name = "f"

    def log_kernel(self, x: Any, frozen: Frozen) -> Any:
        return frozen.checked.log_pdf(x)


class FrozenCDF(Inexact, Distribution):
    """The probability of a value below x."""

    limitation, latex_name = FrozenPDF.limitation, "F"
    # Unlike other distributions, it has no stock form to look into.
    local, simplified = Node.local, Node.simplified

    @classmethod
    def eval(cls, x: Expr, frozen: Frozen) -> Expr | None:  # type: ignore[override]
        if x.is_Number and not frozen.ends[0] < x < frozen.ends[1]:
            return S.Zero if x <= frozen.ends[0] else S.One
        return None

    def value_at(self, bindings: Bindings) -> Any:
        return self._value_and_log(bindings)[0]

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        return 1, self._value_and_log(bindings)[1]

    def _value_and_log(self, bindings: Bindings) -> tuple[Any, Any]:
        # Moving one value of an integral's variable would put a step into a smooth function.
        placed = np.asarray if integrands.x in self.symbols else self.args[1].placed
        x = placed(values(self.args[0])(bindings))
        return self.args[1].checked.cdf(x, bindings.get(_FLOOR, -np.inf))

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

    #: Further edges for the first panels.
    marks: Any = np.empty(0)

    @cached_property
    def _weights(self) -> tuple[Frozen, Expr, Expr]:
        """The distribution, the weight, and the weight in terms of the distribution's own cdf."""
        density = next(node for node in self.body.atoms(FrozenPDF) if node.args[0] == self.variable)
        weight, below = self.body.xreplace({density: S.One}), FrozenCDF(*density.args)
        # Next to a pole, x is too coarse to tell the cdf there.
        by_cdf = {below: exp(_LOG_BELOW), below.opposite(): 1 - exp(_LOG_BELOW)}
        return density.args[1], weight, weight.xreplace(by_cdf)

    @cached_property
    def batch(self) -> int:
        corners = self._weights[0].checked.corners
        return 1 + _PANELS // (30 + 2 * corners.size + 8 * self.marks.size)

    def log_at(self, bindings: Bindings, has_floor: bool = True, ulps: int = 0) -> tuple[Any, Any]:
        """With a floor, tails in the weight may be rough where they are far below the total mass.

        The weight is moved by `ulps` floats, to see whether their spacing matters.
        """
        frozen, weight, by_cdf = self._weights

        def weigh(rows: np.ndarray, x: np.ndarray, log_below: Any, floor: Any) -> Any:
            x = x + ulps * np.nan_to_num(np.spacing(abs(x))) if ulps else x
            point = bindings.bind(self.variable, x, rows)
            point.update({_FLOOR: floor if has_floor else -np.inf, _LOG_BELOW: log_below})
            return logs(weight if log_below is None else by_cdf)(point)

        low, high = map(frozen.placed, columns(self.ends, bindings))
        corners = crossings(by_cdf, self.variable, "corners", bindings)
        edges = np.vstack([corners, self.marks[:, None].repeat(low.size, axis=1)])
        return frozen.checked.integral(weigh, low, high, edges)


def crossings(expr: Expr, variable: Symbol, points: str, bindings: Bindings) -> np.ndarray:
    """Rows of the values of a variable at which a distribution reaches its corners or its jumps."""
    found = (
        (getattr(frozen.checked, points)[:, None] - columns([start], bindings)[0]) / slope
        for frozen, start, slope in _linear(expr, variable)
    )
    return np.vstack([np.empty((0, *(bindings.shape or [1]))), *found])


@cached
def _linear(expr: Expr, variable: Symbol) -> list[tuple[Frozen, Expr, float]]:
    """The distributions whose argument is linear in the variable, with its start and its slope."""
    return [
        (frozen, at.xreplace({variable: S.Zero}), float(slope))
        for at, frozen in {node.args for node in expr.atoms(FrozenPDF, FrozenCDF)}
        if at.free_symbols <= expr.free_symbols
        if (slope := at.diff(variable)).is_number and slope != 0
    ]
