"""Step 3 of a verb: a formula as functions of its symbols, in floats, logarithms and mpmath."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Symbol

from fusionerr.arguments.parameters import positive
from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.table import Quantity
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.special.core.chebyshev import SCALES
from fusionerr.special.core.probability import LOG_HALF
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog, block_size
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.interpolation import MANY, At, interpolated
from fusionerr.symbolic.quadrature import Quadrature

# This near to 1, a value is rounded better from the other side: an error of 0 is an accuracy of 1.
_NEARLY_ONE = 1 - 1e-12
_OTHER_SIDE: dict[Quantity, Quantity] = {"error": "accuracy", "accuracy": "error"}


class CompiledFormula:
    """A formula's `value` and `log`. Both give nan below the resolution of a convolution."""

    def __init__(
        self, of: Quantity, rule: Rule, model: Model, ties: Ties, bound: Iterable[Symbol] = ()
    ) -> None:
        self.of, self._pair = of, (rule, model, ties)
        self.expr = formula_of(of, rule, model, ties)
        self.symbols = self.expr.free_symbols
        #: The symbols that are not among those `bound` to numbers.
        self.unbound = self.symbols.difference(bound)
        #: The L up to which the pair needs no further check, once it has passed one.
        self.sure_size: int | None = None
        self.block = block_size(self.expr)
        roughest = max(self.expr.atoms(Inexact), key=lambda node: node.resolution, default=None)
        #: What keeps the formula to floats, if anything does.
        self.limitation = "" if roughest is None else roughest.limitation
        self.resolution = 0.0 if roughest is None else roughest.resolution
        scales = (name for name in model.parameters if model.checks.get(name) is positive)
        costly = self.expr.has(Quadrature) and not (self.expr.has(At) or self.resolution)
        # In a scale an error has no narrow peak to be missed, as it may have in p.
        self._scale = next((s for s in map(Symbol, scales) if costly and s in self.symbols), None)

    @cached_property
    def _logs(self) -> CompiledLog:
        if self._scale is None:
            return compiler.logs(self.expr)
        return interpolated(self.expr, self._scale, self._scale, SCALES)

    @cached_property
    def _values(self) -> Compiled:
        values, scale = compiler.values(self.expr), self._scale
        if scale is None:
            return values
        of_many = compiler.from_logs(self._logs)
        return lambda bindings: (values if np.size(bindings[scale]) < MANY else of_many)(bindings)

    @cached_property
    def other_side(self) -> "CompiledFormula":
        """One minus the error or the accuracy."""
        return CompiledFormula(_OTHER_SIDE[self.of], *self._pair)

    @cached_property
    def value(self) -> Compiled:
        values = self._values

        def resolved(bindings: Bindings) -> Any:
            value = values(bindings)
            return np.where((value != 0) & (value < self.resolution), np.nan, value)

        known = resolved if self.resolution else values
        if self.of not in _OTHER_SIDE:
            return known

        def from_other_side(bindings: Bindings) -> Any:
            return 1 - self.other_side._values(bindings)

        def compiled(bindings: Bindings) -> Any:
            value = known(bindings)
            if (
                value if isinstance(value, float) else np.maximum.reduce(value, None)
            ) < _NEARLY_ONE:
                return value
            return _redo(value, (value >= _NEARLY_ONE) & (value != 1), bindings, from_other_side)

        return compiled

    @cached_property
    def log(self) -> Compiled:
        logs = self._logs

        def from_other_side(bindings: Bindings) -> Any:
            return np.log1p(-self.other_side.value(bindings)) + 0.0

        def compiled(bindings: Bindings) -> Any:
            log = logs(bindings)[1]
            if self.resolution:
                log = np.where((log > -np.inf) & (log < np.log(self.resolution)), np.nan, log)
            if self.of not in _OTHER_SIDE:
                return log
            return _redo(log, log > LOG_HALF, bindings, from_other_side)

        return compiled

    def precisely(self, log: bool = False) -> mpf:
        """The value or its logarithm at mpmath's working precision, where no symbol is left."""
        value = precise(self.expr)(Bindings())
        if not log:
            return value
        return mp.log(value) if value < 0.5 else mp.log1p(-self.other_side.precisely())


def _redo(found: Any, where: Any, bindings: Bindings, compiled: Compiled) -> Any:
    """`found`, with the values of another function at some points."""
    if not np.any(where):
        return found
    if np.ndim(found) == 0:
        return compiled(bindings)
    found = found.copy()
    found[where] = compiled(bindings.take(where))
    return found
