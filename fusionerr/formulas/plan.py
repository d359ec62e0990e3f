"""A formula with the parts to its error, its accuracy and its log error."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Expr

from fusionerr._ties import Ties
from fusionerr.formulas.lookup import chance_right, chance_wrong
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.special.core.chance import LOG_HALF
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Bindings, Compiled, block_size
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.core.precise import precise

# This near to 1, a value is rounded better from the other side: an error of 0 is an accuracy of 1.
_NEARLY_ONE = 1 - 1e-12


class Plan:
    """The parts give nan for a value that is below the resolution of a convolution."""

    def __init__(self, rule: Rule, model: Model, ties: Ties) -> None:
        self.rule, self.model, self.ties = rule, model, ties
        self.wrong = chance_wrong(rule, model, ties)
        self.block = block_size(self.wrong)
        roughest = max(self.wrong.atoms(Inexact), key=lambda node: node.resolution, default=None)
        #: What keeps the formula to floats, if anything does.
        self.limitation = "" if roughest is None else roughest.limitation
        self.resolution = 0.0 if roughest is None else roughest.resolution

    @cached_property
    def right(self) -> Expr:
        return chance_right(self.rule, self.model, self.ties)

    @cached_property
    def error(self) -> Compiled:
        return self._side(self.wrong, lambda: self.right)

    @cached_property
    def accuracy(self) -> Compiled:
        return self._side(self.right, lambda: self.wrong)

    @cached_property
    def log_error(self) -> Compiled:
        logs = compiler.logs(self.wrong)

        def compiled(bindings: Bindings) -> Any:
            log = logs(bindings)[1]
            if self.resolution:
                log = np.where((log > -np.inf) & (log < np.log(self.resolution)), np.nan, log)
            return _redo(
                log, log > LOG_HALF, bindings, lambda at: np.log1p(-self.accuracy(at)) + 0.0
            )

        return compiled

    def _side(self, chance: Expr, other: Callable[[], Expr]) -> Compiled:
        values = compiler.values(chance)

        def compiled(bindings: Bindings) -> Any:
            value = values(bindings)
            if self.resolution:
                value = np.where((value != 0) & (value < self.resolution), np.nan, value)
            if (value if isinstance(value, float) else np.max(value)) < _NEARLY_ONE:
                return value
            near = (value >= _NEARLY_ONE) & (value != 1)
            return _redo(value, near, bindings, lambda at: 1 - compiler.values(other())(at))

        return compiled

    def precisely(self, quantity: str) -> mpf:
        """The quantity at mpmath's working precision, for a formula without symbols."""
        if quantity == "accuracy":
            return precise(self.right)(Bindings())
        wrong = precise(self.wrong)(Bindings())
        if quantity == "error":
            return wrong
        return mp.log(wrong) if wrong < 0.5 else mp.log1p(-self.precisely("accuracy"))


def _redo(found: Any, where: Any, bindings: Bindings, compiled: Compiled) -> Any:
    """`found`, with the values of another compiled at some points."""
    if not np.any(where):
        return found
    if np.ndim(found) == 0:
        return compiled(bindings)
    found = found.copy()
    found[where] = compiled(bindings.take(where))
    return found
