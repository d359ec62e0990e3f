"""The node for a constant that has only a float's digits."""

from typing import Any

import numpy as np
from sympy import Expr, Rational

from fusionerr._parameters import exact
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import CompiledLog
from fusionerr.symbolic.core.node import Inexact

# Sympy looks for the factors of a number under a root, and Python will not print a longer one.
_MOST_BITS = 12_000


class Rounded(Inexact):
    """Its argument, which stands for a number that is no further from it than a rounding."""

    limitation = "the weights of many members, which are taken in floats"
    kernel = staticmethod(np.float64)

    @classmethod
    def of(cls, number: Rational) -> Expr:
        return cls(exact(float(number))) if number else number

    def compile_logs(self) -> CompiledLog:
        return compiler.logs(self.args[0])

    def shown(self, printer: Any) -> str:
        return printer._print(self.args[0].evalf(17))

    _sympystr = drawn = shown


def shortened(expr: Expr) -> Expr:
    """The expression with its longest fractions rounded."""
    long = (r for r in expr.atoms(Rational) if max(abs(r.p), r.q).bit_length() > _MOST_BITS)
    return expr.xreplace({number: Rounded.of(number) for number in long})
