"""Sums that are checked for cancellation as they are evaluated.

Where a sum is far smaller than its largest term, it is evaluated again in mpmath with more bits.
This keeps the digits of a user's formula, about whose terms nothing is known in advance.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Dummy, Expr, Max, Min, Mul, Piecewise, Rational, Symbol, exp

from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.fractions import from_mpf
from fusionerr.special.core.probability import anywhere
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.assumptions import rebuilt
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.complement import complement, is_arithmetic
from fusionerr.symbolic.core.node import Defined, Inexact, Node, Polynomial
from fusionerr.symbolic.core.precise import precise

#: A sum that is a smaller share of its terms than this is not left to floats.
_CANCELLED = 1e-3
#: The same for terms that exist only in floats. Below it, nine digits are no longer certain.
_CANCELLED_INEXACT = 1e-6
#: The extra bits that are tried in turn. After the third, a sum that is still lost underflows.
_EXTRA_BITS = (64, 256, 1152, 8192)


class Stabilized(Polynomial, Defined):
    """A node that only evaluates its `meaning` more carefully. In algebra it is that expression."""

    inline = True

    def exact(self) -> Expr:
        return self.meaning()

    def local(self, near: Any) -> Expr:
        return near.resolve(self.meaning())


class CheckedSum(Stabilized):
    """A sum that is evaluated again in mpmath, at the points where its terms cancel in floats.

    Where no precision is enough, or a term exists only in floats, it is nan, and is refused.
    """

    @classmethod
    def eval(cls, total: Expr) -> Expr | None:
        if not total.is_Add or is_arithmetic(total):
            return total
        # A convolution promises only an absolute error, which a subtraction keeps.
        return total if any(node.resolution for node in total.atoms(Inexact)) else None

    def meaning(self) -> Expr:
        return self.args[0]

    def opposite(self) -> Expr:
        return complement(self.args[0])

    @property
    def _in_integrand(self) -> bool:
        """An integral visits far tails, where a value below every float can stand as 0."""
        return any(isinstance(symbol, Dummy) for symbol in self.free_symbols)

    def compile_values(self) -> Compiled:
        total = compiler.values(self.args[0])
        terms = [*map(compiler.values, self.args[0].args)]
        checked = compiler.from_logs(self._checked_logs(may_underflow=True))

        def compiled(bindings: Bindings) -> Any:
            value: Any = total(bindings)
            size: Any = sum(abs(term(bindings)) for term in terms)
            safe: Any = (abs(value) >= _CANCELLED * size) & (size < np.inf)
            if not np.all(safe):
                value = np.where(safe, value, checked(bindings))
            return np.asarray(value)[()]

        return compiled

    def compile_logs(self) -> CompiledLog:
        return self._checked_logs(may_underflow=self._in_integrand)

    def _checked_logs(self, may_underflow: bool) -> CompiledLog:
        terms, symbols = [*map(compiler.logs, self.args[0].args)], self.free_symbols
        inexact = self.has(Inexact)
        least = np.log(_CANCELLED_INEXACT if inexact else _CANCELLED)

        def again(point: Bindings) -> tuple[float, float]:
            typed = {symbol: Fraction(repr(float(point[symbol]))) for symbol in symbols}
            with mp.workprec(53):
                total = mp.nan if inexact else self._total(typed.get, may_underflow)
                total = total if isinstance(total, mpf) else mp.nan
                return -1.0 if total < 0 else 1.0, float(mp.log(abs(total)))

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            parts = [term(bindings) for term in terms]
            sign, log, largest = compiler.signed_log_sum(parts)
            lost = (log < largest + least) & (largest > -1e308)
            for symbol in symbols:
                lost = lost & np.isfinite(bindings[symbol])
            if not anywhere(lost) or (inexact and self._in_integrand):
                return sign, log
            sign, log = (np.array(np.broadcast_to(x, lost.shape), float) for x in (sign, log))
            point = bindings.only(symbols)
            for row in np.flatnonzero(lost):
                sign.flat[row], log.flat[row] = again(point.take(row))
            return sign[()], log[()]

        return compiled

    def compile_precise(self) -> Compiled:
        if self.has(Inexact):
            return super().compile_precise()

        def compiled(bindings: Bindings) -> mpf:
            total = self._total(bindings.get, self._in_integrand)
            if mp.isnan(total):
                raise OutOfReach(
                    f"the terms of {self.args[0]} cancel to more than {_EXTRA_BITS[-1]:,} bits; "
                    "register a formula for this quantity in which they do not"
                )
            return total

        return compiled

    def _total(self, value: Callable[[Symbol], Any], may_underflow: bool) -> mpf:
        """The sum at the working precision, or nan if no precision that is tried is enough."""
        symbols, terms = self.free_symbols, self.args[0].args
        for extra in _EXTRA_BITS[: 3 if may_underflow else None]:
            with mp.extraprec(extra + 32):
                point = Bindings((symbol, mp.convert(value(symbol))) for symbol in symbols)
                parts = [precise(term)(point) for term in terms]
                total = mp.fsum(parts)
            if abs(total) >= mp.ldexp(max(map(abs, parts)), -extra):
                return +total
        if may_underflow:
            return mpf(0)
        numbers = {s: from_mpf(x) if isinstance(x := value(s), mpf) else x for s in symbols}
        exactly = self.args[0].xreplace({s: Rational(x) for s, x in numbers.items()}).doit()
        return mp.convert(exactly) if exactly.is_Rational else mp.nan


def without_cancellation(expr: Expr) -> Expr:
    """A user's formula for a probability, in which each sum keeps its digits."""
    if expr.is_Piecewise:
        return Piecewise(*((without_cancellation(part), when) for part, when in expr.args))
    if is_arithmetic(expr):
        return expr
    # Exponents and counts are left alone: only the size of a probability matters relatively.
    places: Any = expr.probabilities if isinstance(expr, Node) else (0,) if expr.is_Pow else ()
    places = range(len(expr.args)) if isinstance(expr, Add | Mul | Min | Max) else places
    parts = (without_cancellation(x) if i in places else x for i, x in enumerate(expr.args))
    expr = rebuilt(expr, parts)
    terms = (term.as_coeff_Mul() for term in Add.make_args(expr))
    if not expr.is_Add or all(w > 0 and (x == 1 or isinstance(x, exp)) for w, x in terms):
        return expr
    return complement(1 - expr) if expr.as_coeff_Add()[0] == 1 else CheckedSum(expr)
