"""Nodes for numbers that come from the data of many members."""

from typing import Any

from sympy import Expr, Rational

from fusionerr._parameters import exact
from fusionerr.symbolic.core.node import Defined, Inexact

_MOST_BITS = 200


class Long(Defined):
    """A fraction that is kept whole. Under a root, sympy would part it into two that overflow."""

    def meaning(self) -> Expr:
        return self.args[0]

    def shown(self, printer: Any) -> str:
        return printer._print(self.args[0].evalf(17))

    _sympystr = drawn = shown


class Rounded(Inexact, Long):
    """A number that is known to a float's digits."""

    limitation = "the weights of many members, which are solved for in floats"

    def __new__(cls, number: Rational, **options: Any) -> Expr:
        return super().__new__(cls, exact(float(number)), **options) if number else number


def kept_whole(expr: Expr) -> Expr:
    long = (r for r in expr.atoms(Rational) if max(abs(r.p), r.q).bit_length() > _MOST_BITS)
    return expr if expr.has(Long) else expr.xreplace({number: Long(number) for number in long})
