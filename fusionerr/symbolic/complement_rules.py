"""The rules by which `complement` writes 1 - P without losing digits, for any expression P.

The subtraction is pushed down to parts that know their own complement:

    a node      its `opposite`
    b**e        -expm1(e log b), or a binomial tail where b is a probability and e a count
    a b         (1 - a) + a (1 - b)
    Σ w a       (1 - Σ w) + Σ w (1 - a)

These are identities, so they are right whatever the parts are. They are stable where no term is
negative. Unless that is certain, the sum becomes a `CheckedSum`, which looks for cancellation as
it is evaluated. So does a plain 1 - P, where no rule applies.
"""

from typing import Any

import numpy as np
import sympy
from mpmath import mp, mpf
from sympy import Add, Expr, Float, Heaviside, Max, Min, Mul, Piecewise, Pow, S, Symbol, exp

from fusionerr.special.core.probability import LOG_HALF, anywhere, log1mexp
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.core.bindings import Bindings, Compilable
from fusionerr.symbolic.core.cancellation import CheckedSum, Stabilized
from fusionerr.symbolic.core.compiler import logs, precise, sharp_logs
from fusionerr.symbolic.core.complement import complement, complement_by_type, is_arithmetic
from fusionerr.symbolic.core.integrands import Step, u
from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.distributions import Difference, Distribution, Survival


class OneMinusPower(Stabilized):
    """1 - b**e for any real b and e, as -expm1(e log b)."""

    @classmethod
    def eval(cls, base: Expr, exponent: Expr) -> Expr | None:
        is_known = base in (0, 1) or exponent == 0 or exponent.is_infinite
        return 1 - base**exponent if is_known else None

    def plain(self) -> Expr:
        return 1 - self.opposite()

    def opposite(self) -> Expr:
        return self.args[0] ** self.args[1]

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        base, exponent = self.args
        power = exp(exponent, evaluate=False) if base is S.Exp1 else Pow(*self.args, evaluate=False)
        y, sign = sharp_logs(power)(bindings), logs(power)(bindings)[0]
        size = np.maximum(y, 0) + np.log(-np.expm1(-abs(y)))
        if anywhere(underflows := abs(y) < 1e-290):
            first_order = -exponent if base is S.Exp1 else exponent * complement(base)
            size = np.where(underflows, logs(first_order)(bindings)[1], size)
        size = np.where(sign > 0, size, np.logaddexp(0, y) + 0 * sign)  # A nan sign stays nan.
        return np.where((sign > 0) & (y > 0), -1, 1)[()], size[()]

    def precise_at(self, bindings: Bindings) -> mpf:
        base, y = self.args[0], precise(self.args[1])(bindings)
        if base is S.Exp1:
            return -mp.expm1(y) if y > -1e50 else 1
        b, rest = (precise(side)(bindings) for side in (base, complement(base)))
        return -mp.expm1(y * mp.log1p(-rest)) if abs(rest) < 0.5 else -mp.powm1(b, y)


@complement_by_type.register(Expr)
def _by_rule(expr: Expr) -> Expr:
    match expr:
        case sympy.Number() | Heaviside() | Step():
            return 1 - expr  # Its values are exact, so nothing is lost.
        case Compilable():
            rest = expr.opposite()
            return CheckedSum(rest) if rest.is_Add and -expr in rest.args else rest
        case Pow() | exp() if _is_probability(expr.base) and _is_count(expr.exp):
            return BinomialTail(1, expr.exp, complement(expr.base))
        case Pow() | exp():
            base, power = expr.base, expr.exp
            return _of_ratio(S.One, base) if power == -1 else OneMinusPower(base, power)
        case Add() | Mul():
            return _of_mixture(expr)
        case Min() | Max():
            other = Max if isinstance(expr, Min) else Min
            return other(*map(complement, expr.args), evaluate=False)
        case Piecewise():
            return Piecewise(*((complement(part), when) for part, when in expr.args))
    return CheckedSum(1 - expr)


def _of_ratio(top: Expr, bottom: Expr) -> Expr:
    """Conditional probabilities are ratios of differences, which often have a term in common."""
    opened = {d: d.plain() for d in (top, bottom) if isinstance(d, Difference)}
    if not (gap := (bottom - top).xreplace(opened)).is_Add:
        return gap / bottom
    if type(top) is type(bottom) is Difference and top.args[1] == bottom.args[1]:
        return Difference(bottom.args[0], top.args[0]) / bottom
    factors = (*Mul.make_args(top), *Mul.make_args(bottom))
    if not all(isinstance(factor, Distribution | Survival) for factor in factors):
        return CheckedSum(bottom - top) / bottom
    # Cdfs are often exactly equal, which a checked sum would take long to confirm.
    near_one = complement(top) - complement(bottom), top > S.Half
    return Piecewise(near_one, (bottom - top, True)) / bottom


def _of_mixture(total: Add | Mul) -> Expr:
    """Each term is a weight times factors that have a rule of their own."""
    if floats := total.atoms(Float):
        # Weights that were typed as floats, such as 1/3 and 1 - 1/3, must add up to exactly 1.
        return complement(total.xreplace({x: sympy.nsimplify(x, rational=True) for x in floats}))
    top, bottom = sympy.fraction(total)
    if total.is_Mul and not is_arithmetic(bottom):
        return _of_ratio(top, bottom)
    if total.as_coeff_Add()[0] == 1:
        return CheckedSum(1 - total)
    weights, rests, certain = [], [], True
    for term in Add.make_args(total):
        factors = [] if term.as_coeff_Mul()[0] < 0 else [*filter(_has_rule, Mul.make_args(term))]
        weight = Mul(*(factor for factor in Mul.make_args(term) if factor not in factors))
        weights.append(weight)
        rests.append(weight * _of_product(factors))
        certain = certain and all(map(_is_probability, (weight, *factors)))
    weight = Add(*weights)
    rest = complement(weight) if is_arithmetic(weight) else 1 - weight
    if rest.is_Number and rest < 0:
        return CheckedSum(1 - total)
    # An arithmetic sum is evaluated without cancellation, but its sign is open.
    certain = certain and (rest.is_Number or _is_probability(rest))
    return Add(rest, *rests) if certain else CheckedSum(Add(rest, *rests))


def _of_product(factors: list[Expr]) -> Expr:
    """The first factor fails, or it holds and one of the others fails."""
    if len(factors) < 2:
        return complement(Mul(*factors))
    # In halves, so that a long product does not nest as deep as it is long.
    first, others = factors[: len(factors) // 2], factors[len(factors) // 2 :]
    return _of_product(first) + Mul(*first) * _of_product(others)


def _has_rule(factor: Expr) -> bool:
    has_parts = isinstance(factor, Add | Pow | exp | Piecewise | Node)
    return not is_arithmetic(factor) and (has_parts or _is_probability(factor))


def _is_count(exponent: Expr) -> bool:
    """Whether it is certain to be a whole number, and not negative."""
    offset, rest = exponent.as_coeff_Add()
    if rest == 0:
        return offset.is_Integer and offset > 0
    return rest == Symbol("L") and offset.is_Integer and offset >= -1


def _is_probability(expr: Expr) -> bool:
    """Whether it is certain to lie between 0 and 1, as a node with its own complement does."""
    if isinstance(expr, Compilable):
        has_own = type(expr).opposite is not Compilable.opposite
        return isinstance(expr, Step) or (has_own and not isinstance(expr, Stabilized))
    if expr.is_Add:
        constant, rest = expr.as_coeff_Add()
        weights, parts = zip(*(term.as_coeff_Mul() for term in Add.make_args(rest)), strict=True)
        least, greatest = (constant + sum(end(w, 0) for w in weights) for end in (min, max))
        return bool(least >= 0 and greatest <= 1) and all(map(_is_probability, parts))
    if expr.is_Pow:
        return _is_probability(expr.base) and _is_count(expr.exp)
    if expr.is_Mul or expr.is_Piecewise:
        return all(_is_probability(part.expr if expr.is_Piecewise else part) for part in expr.args)
    if expr.is_Symbol:
        return expr == u or expr.name in ("p", "p_i")
    return isinstance(expr, Heaviside) or bool(expr.is_Number and 0 <= expr <= 1)


class WithComplement(Node):
    """The first of two integrals that add up to 1. Its value comes from the smaller."""

    probabilities = (0, 1)
    sharp_near_one = inline = True

    @classmethod
    def eval(cls, probability: Expr, rest: Expr) -> Expr | None:
        return probability if probability.is_Rational else 1 - rest if rest.is_Rational else None

    def opposite(self) -> Expr:
        return WithComplement(*self.args[::-1])

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        log = logs(self.args[0])(bindings)[1]
        if np.any(large := log > LOG_HALF):
            log = np.where(large, log1mexp(logs(self.args[1])(bindings)[1]), log)[()]
        return 1, log

    def plain(self) -> Expr:
        return self.args[0]

    def may_vanish(self) -> bool:
        return any(node.may_vanish() for node in self.args[0].atoms(Node))
