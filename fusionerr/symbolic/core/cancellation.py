"""Sums that are checked for cancellation as they are evaluated.

Where a sum is far smaller than its largest term, it is evaluated again in mpmath with more bits.
This keeps the digits of a user's formula, about whose terms nothing is known in advance.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Dummy, Expr, Max, Min, Mul, Piecewise, Rational, Symbol, Tuple, exp

from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.fractions import as_fraction, from_mpf
from fusionerr.special.core.probability import anywhere
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.assumptions import rebuilt
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.complement import complement, is_arithmetic
from fusionerr.symbolic.core.node import Inexact, Node, Polynomial

#: A sum that is a smaller share of its terms than this is not left to floats.
_CANCELLED = 1e-3
#: The same for terms that exist only in floats. Below it, nine digits are no longer certain.
_CANCELLED_INEXACT = 1e-6
#: The extra bits that are tried in turn. After the third, a sum that is still lost underflows.
_EXTRA_BITS = (64, 256, 1152, 8192)


class Stabilized(Polynomial):
    """A node that only evaluates its stock form more carefully. In algebra it is that form."""

    inline = True

    def exact(self) -> Expr:
        return self.plain()

    def local(self, near: Any) -> Expr:
        return near.resolve(self.plain())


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

    def plain(self) -> Expr:
        return self.args[0]

    def opposite(self) -> Expr:
        return complement(self.args[0])

    @property
    def _in_integrand(self) -> bool:
        """An integral visits far tails, where a value below every float can stand as 0."""
        return any(isinstance(symbol, Dummy) for symbol in self.symbols)

    def value_at(self, bindings: Bindings) -> Any:
        value = compiler.values(self.args[0])(bindings)
        size = sum(abs(compiler.values(term)(bindings)) for term in self.args[0].args)
        if not np.all(safe := (abs(value) >= _CANCELLED * size) & (size < np.inf)):
            sign, log = self.log_at(bindings, may_underflow=True)
            value = np.where(safe, value, sign * np.exp(log))
        return np.asarray(value)[()]

    def log_at(self, bindings: Bindings, may_underflow: bool = False) -> tuple[Any, Any]:
        terms = [compiler.logs(term)(bindings) for term in self.args[0].args]
        sign, log, largest = compiler.signed_log_sum(terms)
        least = np.log(_CANCELLED_INEXACT if self._inexact else _CANCELLED)
        lost = (log < largest + least) & (largest > -1e308)
        for symbol in self.symbols:
            lost = lost & np.isfinite(bindings[symbol])
        if not anywhere(lost) or (self._inexact and self._in_integrand):
            return sign, log
        if self._inexact:
            return sign, np.where(lost, np.nan, log)[()]
        sign, log = (np.full(lost.shape, each, float) for each in (sign, log))
        terms, may_underflow = self.args[0].args, may_underflow or self._in_integrand
        for row in np.flatnonzero(lost):
            sign.flat[row], log.flat[row] = log_of_sum(terms, bindings.take(row), may_underflow)
        return sign[()], log[()]

    def precise_at(self, bindings: Bindings) -> mpf:
        if mp.isnan(total := _total(self.args[0].args, bindings, self._in_integrand)):
            raise OutOfReach(
                f"the terms of {self.args[0]} cancel to more than {_EXTRA_BITS[-1]:,} bits; "
                "register a formula for this quantity in which they do not"
            )
        return total


def log_of_sum(terms: Sequence[Expr], point: Bindings, may_underflow: bool = True) -> Any:
    """The sign and the log of a sum at one point, with each float taken as its decimal."""
    typed = {symbol: as_fraction(float(point[symbol])) for symbol in Tuple(*terms).free_symbols}
    with mp.workprec(53):
        total = _total(terms, typed, may_underflow)
        total = total if isinstance(total, mpf) else mp.nan
        return -1.0 if total < 0 else 1.0, float(mp.log(abs(total)))


def _total(terms: Sequence[Expr], values: dict[Symbol, Any], may_underflow: bool) -> mpf:
    """The sum at the working precision, or nan if no precision that is tried is enough."""
    symbols = Tuple(*terms).free_symbols
    for extra in _EXTRA_BITS[: 3 if may_underflow else None]:
        with mp.extraprec(extra + 32):
            point = Bindings((symbol, mp.convert(values[symbol])) for symbol in symbols)
            parts = [compiler.precise(term)(point) for term in terms]
            total = mp.fsum(parts)
        if abs(total) >= mp.ldexp(max(map(abs, parts)), -extra):
            return +total
    if may_underflow:
        return mpf(0)
    numbers = {s: from_mpf(x) if isinstance(x := values[s], mpf) else x for s in symbols}
    exactly = Add(*terms).xreplace({s: Rational(x) for s, x in numbers.items()}).doit()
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
