"""Evaluation in mpmath, with guard digits added until two precisions agree."""

import operator
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Basic, Expr

from fusionerr.exceptions import BadValue
from fusionerr.special.core.lock import lock
from fusionerr.special.core.probability import Probability
from fusionerr.symbolic.core.atoms import Opaque
from fusionerr.symbolic.core.bindings import Bindings, Compilable, Compiled, cached, shared
from fusionerr.symbolic.core.complement import complement

_FUNCTIONS: dict[type, Callable[..., Any]] = {
    sympy.Add: lambda *terms: mp.fsum(terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Pow: operator.pow,
    # Far out in a doubly exponential tail, mpmath would take minutes over the exponent alone.
    sympy.exp: lambda x: mpf(0) if mp.re(x) < -1e300 else mp.exp(x),
    sympy.log: mp.log,
    sympy.atan2: mp.atan2,
    sympy.binomial: mp.binomial,
    sympy.Min: min,
    sympy.Max: max,
    sympy.And: lambda *conditions: all(conditions),
    sympy.Or: lambda *conditions: any(conditions),
    sympy.Tuple: lambda *values: values,
}
_GUARD_BITS = 48


@cached
def precise(expr: Basic) -> Compiled:
    """Compile the expression's value, under bindings to mpmath numbers."""
    if isinstance(expr, Compilable):
        return shared(expr.compile_precise())
    if isinstance(expr, Opaque):
        return lambda bindings: expr
    if expr.is_Symbol:
        return operator.itemgetter(expr)
    if expr.is_Atom:
        return lambda bindings: bool(expr) if expr.is_Boolean else _constant(expr, mp.prec)
    if isinstance(expr, sympy.Piecewise):
        cases = [(precise(part), precise(when)) for part, when in expr.args]
        return lambda bindings: next(
            (part(bindings) for part, when in cases if when(bindings)), mp.nan
        )
    if isinstance(expr, sympy.floor | sympy.ceiling):
        top, bottom = map(precise, expr.args[0].as_numer_denom())
        rounded = mp.floor if isinstance(expr, sympy.floor) else mp.ceil
        return lambda bindings: rounded(top(bindings) / bottom(bindings))
    function = _FUNCTIONS.get(type(expr))
    if function is None:
        symbols = list(expr.free_symbols)
        stock = sympy.lambdify(symbols, expr, "mpmath")
        return lambda bindings: stock(*(bindings[symbol] for symbol in symbols))
    parts = [precise(part) for part in expr.args]
    return lambda bindings: function(*[part(bindings) for part in parts])


def precise_probabilities(expr: Expr) -> Compiled:
    """Compile a probability that is carried with its complement."""
    parts = (precise(expr), lambda bindings: precise(complement(expr))(bindings))
    return lambda bindings: Probability(parts, bindings)


def guarded(expr: Expr, point: dict[Any, Any], bits: int) -> mpf:
    """The value, found with enough guard bits for a power of 10**9 and rounded to `bits`."""
    with lock, mp.workprec(bits + _GUARD_BITS):
        value = precise(expr)(Bindings({symbol: mp.convert(point[symbol]) for symbol in point}))
    with lock, mp.workprec(bits):
        return +value


def converged(compute: Callable[[], mpf], digits: int) -> mpf:
    """Add guard digits until two precisions agree. The caller's precision is left as it was."""

    def at(guard: int) -> mpf:
        with mp.workdps(digits + guard):
            return mp.convert(compute())

    # The higher of the first two goes first, so that a method past its limit refuses at once.
    guard, value, before = 24, at(24), at(12)
    while guard < 1000:
        with mp.workdps(digits + guard):
            if value == before or abs(value - before) <= mpf(10) ** -(digits + 3) * abs(value):
                # Five more digits keep the last one right when the result is printed.
                with mp.workdps(digits + 5):
                    return +value
        guard *= 2
        value, before = at(guard), value
    raise BadValue(f"the value does not converge to {digits} digits")


@lru_cache(256)
def _constant(number: Expr, bits: int) -> mpf:
    return mp.convert(number._to_mpmath(bits, allow_ints=False))
