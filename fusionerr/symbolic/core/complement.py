"""1 - P as an expression in which nothing cancels."""

from functools import singledispatch

from sympy import Add, Expr, Max, Min, Mul, Piecewise, Pow, S, Symbol, expand_mul

from fusionerr.symbolic.core.compiled import Compilable, cached


@cached
def complement(chance: Expr) -> Expr:
    """One minus `chance`. It is right for any expression, and stable for these forms:

    a node; a ratio of polynomials; a power or a product of probabilities; a mixture with numbers
    for weights; and `Piecewise`, `Min` and `Max` of any of them.
    """
    if is_arithmetic(chance):
        top, bottom = chance.as_numer_denom()
        return expand_mul(bottom - top) / bottom
    return complement_by_type(chance)


def is_arithmetic(expr: Expr) -> bool:
    """Whether the expression has only the four operations, on symbols and rational numbers."""
    if isinstance(expr, Pow):
        return expr.exp.is_Integer and abs(expr.exp) <= 2 and is_arithmetic(expr.base)
    if isinstance(expr, Add | Mul):
        return all(map(is_arithmetic, expr.args))
    return isinstance(expr, Symbol) or expr.is_Rational


@singledispatch
def complement_by_type(chance: Expr) -> Expr:
    return 1 - chance


@complement_by_type.register(Compilable)
def _of_node(node: Compilable) -> Expr:
    return node.opposite()


@complement_by_type.register(Mul)
def _of_product(product: Mul) -> Expr:
    """The first factor fails, or it holds and one of the rest fails."""
    first, rest = product.as_two_terms()
    divides = any(factor.is_Pow and factor.exp.is_negative for factor in product.args)
    if divides or (first.is_Number and not 0 <= first <= 1):
        return 1 - product
    return complement(first) + first * complement(rest)


@complement_by_type.register(Add)
def _of_sum(total: Add) -> Expr:
    weights, parts = zip(*(term.as_coeff_Mul() for term in total.args), strict=True)
    if min(weights) < 0 or sum(weights) > 1:
        return 1 - total
    mixed = (weight * complement(part) for weight, part in zip(weights, parts, strict=True))
    return Add(S.One - sum(weights), *mixed)


@complement_by_type.register(Min)
@complement_by_type.register(Max)
def _of_extreme(extreme: Min | Max) -> Expr:
    other = Max if isinstance(extreme, Min) else Min
    return other(*map(complement, extreme.args), evaluate=False)


@complement_by_type.register(Piecewise)
def _of_cases(cases: Piecewise) -> Expr:
    return Piecewise(*((complement(part), when) for part, when in cases.args))
