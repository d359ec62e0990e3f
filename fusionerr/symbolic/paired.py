"""The node for a probability whose complement has a formula of its own."""

from typing import Any

import numpy as np
from sympy import Expr, Symbol
from sympy.printing.precedence import PRECEDENCE

from fusionerr.special.core.chance import LOG_HALF, log1mexp
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.core.precise import precise


class Paired(Node):
    """The first of two integrals that add up to 1. Its value comes from the smaller."""

    chances = (0, 1)
    sharp_near_one = True

    @classmethod
    def eval(cls, chance: Expr, rest: Expr) -> Expr | None:
        return chance if chance.is_Rational else 1 - rest if rest.is_Rational else None

    def opposite(self) -> Expr:
        return Paired(*self.args[::-1])

    def compile_logs(self) -> CompiledLog:
        chance, rest = map(compiler.logs, self.args)

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            log = chance(bindings)[1]
            if np.any(large := log > LOG_HALF):
                log = np.where(large, log1mexp(rest(bindings)[1]), log)[()]
            return 1, log

        return compiled

    def compile_precise(self) -> Compiled:
        return precise(self.args[0])

    def plain(self) -> Expr:
        return self.args[0]

    def may_vanish(self) -> bool:
        return any(node.may_vanish() for node in self.args[0].atoms(Node))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self.args[0].diff(symbol)

    def shown(self, printer: Any) -> str:
        return rf"\left[{printer._print(self.args[0])}\right]"

    def _sympystr(self, printer: Any) -> str:
        return printer.parenthesize(self.args[0], PRECEDENCE["Mul"])
