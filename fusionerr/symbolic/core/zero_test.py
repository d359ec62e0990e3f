"""A numerical test of whether an expression is 0, for the identities that sympy cannot prove.

The value must be no larger than the rounding error of its own terms, so a value that is merely
small is not taken for 0. Symbols are given a few values each. Where floats could miss a small
remainder, mpmath confirms the result.
"""

import math
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Basic, Expr, Lambda, Pow, Rational, S, Symbol, Tuple, ordered
from sympy.functions.elementary.piecewise import ExprCondPair

from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, Compilable, cached
from fusionerr.symbolic.core.compiler import guarded

#: Four points, each with a value for the symbols that count something and one for the others.
_POINTS = ((3, 0.31), (4, 0.47), (5, 0.59), (6, 0.73))
_LOG_ROUNDING = math.log(1e-12)


@cached
def is_half(probability: Expr) -> bool:
    return _is_negligible(probability - S.Half, S.One)


@cached
def is_zero(expr: Expr) -> bool:
    # The squares are costly, and are needed only where the value is small beside its factors.
    largest = max([S.One, *map(abs, expr.atoms(Rational))])
    small = all(not _log(expr, point) > _log(largest / 10**6, point) for point in _points(expr))
    return small and (_is_rounding_error(expr) or _is_negligible(expr, _squares(expr)))


def _is_rounding_error(expr: Expr) -> bool:
    """Whether its float value vanishes in mpmath, as where terms cancel inside a node's kernel."""
    if expr.has(Lambda) or not np.isfinite(log := _log(expr, point := _points(expr)[0])):
        return False
    return _is_below(expr, point, log, 200)


def _is_negligible(expr: Expr, squares: Expr) -> bool:
    """Whether it is within the rounding error of terms whose squares have this sum."""
    logs = [(_log(expr, point), _log(squares, point) / 2, point) for point in _points(expr)]
    logs = [(log, size, point) for log, size, point in logs if log < np.inf and np.isfinite(size)]
    if not logs or any(log > size + _LOG_ROUNDING for log, size, _ in logs):
        return False
    # A remainder below a float's rounding comes from a long number, or from a far tail.
    bits = max(max(abs(x.p), x.q).bit_length() for x in Tuple(expr, 1).atoms(Rational))
    if expr.has(Lambda) and (bits < 20 or _has_double_integral(expr)):
        return True
    bits, (_, size, point) = min(2 * bits, 250) if expr.has(Lambda) else 1000, logs[0]
    return _is_below(expr, point, size, bits)


def _is_below(expr: Expr, point: dict[Symbol, Any], log_size: float, bits: int) -> bool:
    """Whether it is less than 2**-bits of a size, in mpmath."""
    return mp.log(abs(guarded(expr, point, bits + 53))) < log_size - bits * math.log(2)


def _has_double_integral(expr: Expr) -> bool:
    """Such an integral would take minutes in mpmath. Only an integral has three arguments."""
    integrals = [f for f in expr.atoms(Compilable) if f.args[2:] and isinstance(f.args[0], Lambda)]
    return any(outer.args[0].has(inner) for outer in integrals for inner in integrals)


def _squares(expr: Basic) -> Basic:
    """The same sums and integrals, of the squares of their terms."""
    if expr.is_Add or expr.is_Mul:
        return expr.func(*map(_squares, expr.args))
    first = expr.args[0] if expr.args else None
    if isinstance(first, Lambda):
        return expr.func(Lambda(first.signature, _squares(first.expr)), *expr.args[1:])
    if isinstance(first, ExprCondPair):
        return expr.func(*((_squares(part), when) for part, when in expr.args))
    return expr**2


def _points(expr: Expr) -> list[dict[Symbol, Any]]:
    counts = [node.args[i] for node in expr.atoms(Compilable) for i in getattr(node, "whole", ())]
    whole = Tuple(*counts, *(power.exp for power in expr.atoms(Pow))).free_symbols
    symbols = list(enumerate(ordered(expr.free_symbols)))
    return [
        {s: np.float64(count + i if s in whole else share * 0.9**i) for i, s in symbols}
        for count, share in (_POINTS if symbols else _POINTS[:1])
    ]


@np.errstate(all="ignore")
def _log(expr: Expr, point: dict[Symbol, Any]) -> float:
    return float(compiler.logs(expr)(Bindings(point))[1])
