"""Nodes for constants that sympy must not rearrange: long fractions, and rounded results."""

from typing import Any

from sympy import Expr, Rational
from sympy.printing.precedence import PRECEDENCE

from fusionerr.arguments.parameters import exact
from fusionerr.symbolic.core.node import Inexact, Node

_MOST_BITS, _MOST_SHOWN = 200, 40


class IntactFraction(Node):
    """A fraction that is kept whole.

    Sympy would multiply it into a bracket, or split it under a root into two numbers that overflow.
    """

    inline, precedence = True, PRECEDENCE["Mul"]

    def evaluated_as(self) -> Expr:
        return self.args[0]

    plain = evaluated_as

    def displayed(self) -> Expr:
        return self.args[0] if _bits(self.args[0]) < _MOST_SHOWN else self.args[0].evalf(17)


class RoundedFraction(Inexact, IntactFraction):
    """A number that is known to a float's digits."""

    limitation = "the weights of many members, which are solved for in floats"

    def __new__(cls, number: Rational, **options: Any) -> Expr:
        return super().__new__(cls, exact(float(number)), **options) if number else number


def kept_intact(expr: Expr) -> Expr:
    long = {x: IntactFraction(x) for x in expr.atoms(Rational) if _bits(x) > _MOST_BITS}
    return expr.xreplace(long | {node: node for node in expr.atoms(IntactFraction)})


def _bits(number: Rational) -> int:
    return max(abs(number.p), number.q).bit_length()
