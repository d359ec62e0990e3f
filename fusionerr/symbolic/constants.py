"""Nodes for constants that sympy must not rearrange: long fractions, and rounded results."""

from typing import Any

from sympy import Expr, Rational

from fusionerr.arguments.parameters import exact
from fusionerr.symbolic.core.node import Defined, Inexact

_MOST_BITS, _MOST_SHOWN = 200, 40


class IntactFraction(Defined):
    """A fraction that is kept whole.

    Sympy would multiply it into a bracket, or split it under a root into two numbers that overflow.
    """

    def meaning(self) -> Expr:
        return self.args[0]

    def shown(self, printer: Any) -> str:
        (number,) = self.args
        return printer._print(number if _bits(number) < _MOST_SHOWN else number.evalf(17))

    drawn = shown

    def _sympystr(self, printer: Any) -> str:
        return f"({self.shown(printer)})"


class RoundedFraction(Inexact, IntactFraction):
    """A number that is known to a float's digits."""

    limitation = "the weights of many members, which are solved for in floats"

    def __new__(cls, number: Rational, **options: Any) -> Expr:
        return super().__new__(cls, exact(float(number)), **options) if number else number


def kept_intact(expr: Expr) -> Expr:
    long = {
        number: IntactFraction(number)
        for number in expr.atoms(Rational)
        if _bits(number) > _MOST_BITS
    }
    return expr.xreplace(long | {node: node for node in expr.atoms(IntactFraction)})


def _bits(number: Rational) -> int:
    return max(abs(number.p), number.q).bit_length()
