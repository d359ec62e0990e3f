"""The complement 1 - P, as an expression that keeps its digits where P is nearly 1.

The compiler needs complements, and most of them are nodes, which need the compiler. So this module
has only the entry point, and `symbolic/complement_rules.py` registers the rules.
"""

from functools import singledispatch

from sympy import Add, Expr, Mul, Pow, Symbol, expand_mul

from fusionerr.symbolic.core.bindings import cached


@cached
def complement(probability: Expr) -> Expr:
    """One minus an expression, which need not lie between 0 and 1."""
    if is_arithmetic(probability):
        top, bottom = probability.as_numer_denom()
        return expand_mul(bottom - top) / bottom
    return complement_by_type(probability)


@singledispatch
def complement_by_type(probability: Expr) -> Expr:
    """The complement of an expression that is not arithmetic."""
    raise NotImplementedError


def is_arithmetic(expr: Expr) -> bool:
    """Whether the expression has only the four operations, on symbols and rational numbers."""
    if isinstance(expr, Pow):
        return expr.exp.is_Integer and abs(expr.exp) <= 2 and is_arithmetic(expr.base)
    if isinstance(expr, Add | Mul):
        return all(map(is_arithmetic, expr.args))
    return isinstance(expr, Symbol) or expr.is_Rational
