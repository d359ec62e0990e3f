"""From an expression to functions of its symbols: its value, its logarithm, or its value in mpmath.

Each subexpression is compiled once, so a node that a formula has twice is evaluated once.
"""

import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
import sympy
from mpmath import mp, mpf
from scipy.special import betaln, gammaln
from sympy import Add, Basic, Dummy, Expr, Mul, Piecewise, Pow

from fusionerr.exceptions import BadValue
from fusionerr.special.binomial import log_choose
from fusionerr.special.core.arithmetic import decimal_precision
from fusionerr.special.core.lock import lock
from fusionerr.special.core.probability import Probability, anywhere
from fusionerr.symbolic.core.atoms import Opaque
from fusionerr.symbolic.core.bindings import Bindings, Compilable, Compiled, cached, shared
from fusionerr.symbolic.core.complement import complement, is_arithmetic

_IN_NUMPY: dict[type, Callable[..., Any]] = {
    sympy.exp: np.exp,
    sympy.atan2: np.arctan2,
    sympy.Heaviside: np.heaviside,
    sympy.Mod: operator.mod,
    sympy.Min: lambda *values: reduce(np.minimum, values),
    sympy.Max: lambda *values: reduce(np.maximum, values),
    sympy.Eq: operator.eq,
    sympy.Ne: operator.ne,
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
    sympy.And: lambda *values: reduce(np.logical_and, values),
    sympy.Or: lambda *values: reduce(np.logical_or, values),
    sympy.Tuple: lambda *values: values,
}
_IN_MPMATH: dict[type, Callable[..., Any]] = {
    Add: lambda *terms: mp.fsum(terms),
    Mul: lambda *factors: reduce(operator.mul, factors),
    Pow: operator.pow,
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
# With so many digits, the rounding of the greatest float is less than the least one.
_PAST_FLOATS = 700
# A greater exponent magnifies the rounding of its base too much.
_MILD = 8


class _Constant:
    """A compiled atom, which an operation can take as it is."""

    def __init__(self, atom: Basic) -> None:
        self.value: Any = atom
        if atom.is_Boolean:
            self.value = bool(atom)
        elif not isinstance(atom, Opaque):
            self.value = float(atom) if atom.is_extended_real else np.nan

    def __call__(self, bindings: Bindings) -> Any:
        return self.value


@cached
def values(expr: Basic) -> Compiled:
    """Compile the expression's value."""
    if isinstance(expr, Compilable):
        return shared(expr.compile_values())
    if expr.is_Symbol:
        return operator.itemgetter(expr)
    if expr.is_Atom:
        return _Constant(expr)
    if type(expr) in _VALUES:
        return _VALUES[type(expr)](expr)
    return _call(expr, _IN_NUMPY, values, "scipy", "numpy")


@cached
def logs(expr: Expr) -> Compiled:
    """Compile the expression's sign and the log of its modulus, which cannot underflow."""
    if isinstance(expr, Compilable):
        return shared(expr.compile_logs())
    if expr.is_Rational and expr != 0:
        known = (1 if expr > 0 else -1, float(sympy.log(abs(expr), evaluate=False)))
        return lambda bindings: known
    return _LOGS.get(type(expr), log_of_value)(expr)


@cached
def sharp_logs(expr: Expr, one_minus: Expr | None = None) -> Compiled:
    """Compile the log of the modulus, through log1p of the complement where the value is near 1."""
    rough = logs(expr)
    if isinstance(expr, Compilable) and expr.sharp_near_one:
        return lambda bindings: rough(bindings)[1]
    if isinstance(expr, Pow):
        return apply(_log_of_power, [values(expr.exp), sharp_logs(expr.base)])
    if isinstance(expr, sympy.exp):
        return values(expr.exp)
    rest = values(complement(expr) if one_minus is None else one_minus)

    def compiled(bindings: Bindings) -> Any:
        sign, log = rough(bindings)
        near = (abs(log) < 0.5) & (sign > 0)
        return np.where(near, np.log1p(-rest(bindings)), log) if anywhere(near) else log

    return shared(compiled)


@cached
def precise(expr: Basic) -> Compiled:
    """Compile the expression's value, under bindings to mpmath numbers."""
    if isinstance(expr, Compilable):
        return shared(expr.compile_precise())
    if expr.is_Atom:
        return (lambda _: _in_mpmath(expr, mp.prec)) if expr.is_number else values(expr)
    if isinstance(expr, Piecewise):
        cases = [(precise(part), precise(when)) for part, when in expr.args]
        return lambda point: next((part(point) for part, when in cases if when(point)), mp.nan)
    if isinstance(expr, sympy.floor | sympy.ceiling):
        return _rounded(mp.floor if isinstance(expr, sympy.floor) else mp.ceil, expr, precise)
    return _call(expr, _IN_MPMATH, precise, "mpmath")


def probabilities(expr: Expr, compile_: Any = values) -> Compiled:
    """Compile a probability that is carried with its complement. Its logs are always floats."""
    parts = (
        compile_(expr),
        lambda bindings: compile_(complement(expr))(bindings),
        lambda bindings: sharp_logs(expr)(bindings),
        lambda bindings: sharp_logs(complement(expr), expr)(bindings),
    )
    return partial(Probability, parts)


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


def columns(exprs: Sequence[Expr], bindings: Bindings) -> np.ndarray:
    """A row for each expression, with its value at each point."""
    found = np.empty((len(exprs), *(bindings.shape or [1])))
    for row, expr in enumerate(exprs):
        found[row] = values(expr)(bindings)
    return found


def from_logs(compiled: Compiled) -> Compiled:
    """The value, for an expression whose parts may overflow or underflow where it does not."""
    return apply(lambda both: both[0] * np.exp(both[1]), [compiled])


@lru_cache(256)
def _in_mpmath(number: Expr, bits: int) -> mpf:
    return mp.convert(number._to_mpmath(bits, allow_ints=False))


def _call(expr: Basic, functions: dict[type, Any], compile_: Any, *modules: str) -> Compiled:
    if type(expr) in functions:
        return apply(functions[type(expr)], [*map(compile_, expr.args)])
    # Whatever else a user's own expression brings in is left to sympy.
    symbols = list(expr.free_symbols)
    return apply(sympy.lambdify(symbols, expr, modules), [*map(values, symbols)])


def apply(function: Callable[..., Any], parts: list[Compiled]) -> Compiled:
    """The function of what the parts give. Writing out the short cases halves a call's cost."""
    if len(parts) == 1:
        (first,) = parts
        return lambda bindings: function(first(bindings))
    if len(parts) == 3:
        first, second, third = parts
        return lambda bindings: function(first(bindings), second(bindings), third(bindings))
    if len(parts) == 2:
        first, second = parts
        if type(first) is _Constant:
            left = first.value
            return lambda bindings: function(left, second(bindings))
        if type(second) is _Constant:
            right = second.value
            return lambda bindings: function(first(bindings), right)
        return lambda bindings: function(first(bindings), second(bindings))
    return lambda bindings: function(*[part(bindings) for part in parts])


def _fold(operation: Callable[[Any, Any], Any], parts: list[Compiled]) -> Compiled:
    """The operation from left to right. Nested calls are fastest, but only a few may nest."""
    if len(parts) > 16:
        return lambda bindings: reduce(operation, (part(bindings) for part in parts))
    return reduce(lambda left, right: apply(operation, [left, right]), parts)


def _sum(total: Add) -> Compiled:
    if _may_cancel(total):
        return shared(_compensated_sum(total))
    added = [term for term in total.args if term.as_coeff_Mul()[0] != -1] or [total.args[0]]
    kept = set(added)
    taken = [values(-term) for term in total.args if term not in kept]
    return _fold(operator.sub, [_fold(operator.add, [values(term) for term in added]), *taken])


def _may_cancel(total: Add) -> bool:
    """Whether a plain sum of the terms can lose digits that the parameters have."""
    if not is_arithmetic(total) or total.has(Dummy):
        return False
    return len(total.args) > 2 or not all(map(_is_exact, total.args))


def _compensated_sum(total: Add) -> Compiled:
    """Knuth's compensated sum, redone in exact decimals where the terms nearly cancel.

    1/2 - p + b is the distance to the edge of uniform noise. A plain sum of floats loses its digits
    near 0, and misses 0 itself where the user typed p = 0.7 and b = 0.2.
    """
    terms, exact_terms = [*map(values, total.args)], all(map(_is_exact, total.args))
    tolerance = 1e-13 if exact_terms else 1e-3

    def compiled(bindings: Bindings) -> Any:
        result, *others = (term(bindings) for term in terms)
        lost, size = 0.0, abs(result)
        for term in others:
            before, result = result, result + term
            part = result - before
            lost = lost + ((before - (result - part)) + (term - part))
            size = size + abs(term)
        result = np.array(result + lost)
        cancelled = abs(result) < tolerance * size
        if exact_terms:
            cancelled &= result != 0
        for row in np.flatnonzero(cancelled):
            with decimal_precision(_PAST_FLOATS):
                result.flat[row] = float(_in_decimals(total, bindings.take(row))) + 0.0
        return result[()]

    return compiled


def _is_exact(term: Expr) -> bool:
    """Whether floats hold the term without rounding."""
    factor, rest = term.as_coeff_Mul()
    if factor.q.bit_count() != 1:
        return False
    return abs(factor.p) < 2**53 if rest == 1 else rest.is_Symbol and factor.p.bit_count() == 1


def _in_decimals(expr: Expr, point: Bindings) -> Decimal:
    if expr.is_Atom:
        return Decimal(repr(float(point[expr]))) if expr.is_Symbol else Decimal(expr.p) / expr.q
    operation = operator.add if expr.is_Add else operator.mul if expr.is_Mul else operator.pow
    return reduce(operation, [_in_decimals(part, point) for part in expr.args])


def _product(product: Mul) -> Compiled:
    below = [factor for factor in product.args if factor.is_Pow and factor.exp == -1]
    huge = any(isinstance(factor, sympy.binomial) for factor in product.args)
    if huge or any(isinstance(factor.base, Compilable) for factor in below):
        return from_logs(logs(product))
    above = [values(factor) for factor in product.args if factor not in below]
    top = _fold(operator.mul, above or [values(sympy.S.One)])
    return _fold(np.divide, [top, *(values(factor.base) for factor in below)])


def _power(power: Pow) -> Compiled:
    if power.exp.is_Rational and abs(power.exp) <= _MILD:
        return apply(np.float_power, [values(power.base), values(power.exp)])
    return from_logs(logs(power))


def _rounded(rounding: Callable[[Any], Any], expr: Expr, compile_: Any = values) -> Compiled:
    """Floor or ceiling, with the division done last so that a whole number stays exact."""
    parts = [compile_(part) for part in expr.args[0].as_numer_denom()]
    return apply(lambda top, bottom: rounding(top / bottom), parts)


def _cases(cases: Piecewise, compile_: Callable[[Expr], Compiled], outputs: int) -> Compiled:
    """Evaluate each case only at the points where it holds."""
    conditions = [values(when) for _, when in cases.args]
    done: dict[int, Compiled] = {}

    def compiled(bindings: Bindings) -> Any:
        result = left = None
        for index, when in enumerate(conditions):
            holds = when(bindings) if left is None else left & when(bindings)
            array = type(holds) is np.ndarray
            if not (holds.any() if array else holds):
                continue
            if index not in done:
                done[index] = compile_(cases.args[index].expr)
            if not array or holds.all():
                return done[index](bindings)
            if result is None:
                result, left = np.full((outputs, holds.size), np.nan), np.ones_like(holds)
            found = done[index](bindings.take(holds))
            for row, part in zip(result, found if outputs > 1 else [found], strict=True):
                row[holds] = part
            left = left & ~holds
        if result is None:
            result = np.full(outputs, np.nan)
        return result if outputs > 1 else result[0]

    return compiled


def log_of_value(expr: Expr) -> Compiled:
    """The sign and the logarithm, for an expression whose value cannot underflow."""
    return apply(lambda value: (_sign(value), np.log(abs(value))), [values(expr)])


def _sign(value: Any) -> Any:
    """The signs, or the scalar 1 if none is negative, which saves products a pass over an array."""
    return np.copysign(1, value) if anywhere(np.signbit(value)) else 1


def _signed_sum(total: Add) -> Compiled:
    if is_arithmetic(total) and not any(term.is_Pow for term in total.args):
        return log_of_value(total)
    terms = [logs(term) for term in total.args]
    return lambda bindings: signed_log_sum([term(bindings) for term in terms])[:2]


def signed_log_sum(parts: list[tuple[Any, Any]]) -> tuple[Any, Any, Any]:
    """From each term's sign and log, those of the sum, and the log of the largest term."""
    largest = reduce(np.maximum, (log for _, log in parts), -1e308)
    scaled = sum(sign * np.exp(log - largest) for sign, log in parts)
    return _sign(scaled), largest + np.log(abs(scaled)), largest


def _signed_product(product: Mul) -> Compiled:
    return _fold(lambda a, b: (a[0] * b[0], a[1] + b[1]), [*map(logs, product.args)])


def _signed_power(power: Pow) -> Compiled:
    base, exponent = logs(power.base), values(power.exp)

    def compiled(bindings: Bindings) -> tuple[Any, Any]:
        (sign, log), times = base(bindings), exponent(bindings)
        sign = np.float_power(sign, times) if anywhere(sign < 0) else 1
        log = sharp_logs(power.base)(bindings) if anywhere(abs(times) > _MILD) else log
        return sign, _log_of_power(times, log)

    return compiled


def _log_of_power(exponent: Any, log: Any) -> Any:
    """A power of 0 is 1, whatever the base is."""
    log = exponent * log
    return np.where(exponent == 0, 0.0, log) if anywhere(exponent == 0) else log


def positive(log: Compiled) -> Compiled:
    """The sign and the logarithm, given the logarithm of what cannot be negative."""
    return lambda bindings: (1, log(bindings))


_VALUES: dict[type, Callable[[Any], Compiled]] = {
    Add: _sum,
    Mul: _product,
    Pow: _power,
    Piecewise: lambda cases: _cases(cases, values, 1),
    sympy.floor: partial(_rounded, np.floor),
    sympy.ceiling: partial(_rounded, np.ceil),
    sympy.log: lambda log: sharp_logs(log.args[0]),
    sympy.binomial: lambda choose: from_logs(logs(choose)),
}
_LOGS: dict[type, Callable[[Any], Compiled]] = {
    Add: _signed_sum,
    Mul: _signed_product,
    Pow: _signed_power,
    Piecewise: lambda cases: _cases(cases, logs, 2),
    sympy.gamma: lambda gamma: positive(apply(gammaln, [values(gamma.args[0])])),
    sympy.beta: lambda beta: positive(apply(betaln, [*map(values, beta.args)])),
    sympy.exp: lambda power: positive(values(power.args[0])),
    sympy.binomial: lambda choose: positive(apply(log_choose, [*map(values, choose.args)])),
}
