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
from mpmath import mp, mpf
from sympy import (
    Add,
    Expr,
    Float,
    Heaviside,
    Max,
    Min,
    Mul,
    Piecewise,
    Pow,
    S,
    Symbol,
    exp,
    fraction,
    nsimplify,
)

from fusionerr.special.core.probability import LOG_HALF, anywhere, log1mexp
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.core import compiler, dummies
from fusionerr.symbolic.core.bindings import Bindings, Compilable, Compiled, CompiledLog
from fusionerr.symbolic.core.cancellation import CheckedSum, Stabilized
from fusionerr.symbolic.core.complement import complement, complement_by_type, is_arithmetic
from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.core.step_functions import Kronecker, Step
from fusionerr.symbolic.distributions import Difference, Distribution, Survival


class OneMinusPower(Stabilized):
    """1 - b**e for any real b and e, as -expm1(e log b)."""

    @classmethod
    def eval(cls, base: Expr, exponent: Expr) -> Expr | None:
        if base in (0, 1) or exponent == 0 or exponent.is_infinite:
            return 1 - base**exponent
        return None

    def meaning(self) -> Expr:
        return 1 - self.opposite()

    def opposite(self) -> Expr:
        return self.args[0] ** self.args[1]

    def compile_values(self) -> Compiled:
        return compiler.from_logs(compiler.logs(self))

    def compile_logs(self) -> CompiledLog:
        base, exponent = self.args
        power = exp(exponent, evaluate=False) if base is S.Exp1 else Pow(*self.args, evaluate=False)
        signs, logs = compiler.logs(power), compiler.sharp_logs(power)
        first_order = -exponent if base is S.Exp1 else exponent * complement(base)

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            y, sign = logs(bindings), signs(bindings)[0]
            size = np.maximum(y, 0) + np.log(-np.expm1(-abs(y)))
            if anywhere(underflows := abs(y) < 1e-290):
                size = np.where(underflows, compiler.logs(first_order)(bindings)[1], size)
            size = np.where(sign > 0, size, np.logaddexp(0, y) + 0 * sign)  # A nan sign stays nan.
            return np.where((sign > 0) & (y > 0), -1, 1)[()], size[()]

        return compiled

    def compile_precise(self) -> Compiled:
        base, exponent = self.args
        if base is S.Exp1:
            return compiler.apply(lambda y: -mp.expm1(y) if y > -1e50 else 1, [precise(exponent)])

        def kernel(b: mpf, rest: mpf, e: mpf) -> mpf:
            return -mp.expm1(e * mp.log1p(-rest)) if abs(rest) < 0.5 else -mp.powm1(b, e)

        return compiler.apply(kernel, [*map(precise, (base, complement(base), exponent))])


@complement_by_type.register(object)
def _of_anything(expr: Expr) -> Expr:
    return 1 - expr if expr.is_Number else CheckedSum(1 - expr)


@complement_by_type.register(Compilable)
def _of_node(node: Compilable) -> Expr:
    opposite = node.opposite()
    return CheckedSum(opposite) if opposite.is_Add and -node in opposite.args else opposite


@complement_by_type.register(Pow)
@complement_by_type.register(exp)
def _of_power(power: Pow | exp) -> Expr:
    base, exponent = power.base, power.exp
    if _is_probability(base) and _is_count(exponent):
        return BinomialTail(1, exponent, complement(base))
    return _of_ratio(S.One, base) if exponent == -1 else OneMinusPower(base, exponent)


def _of_ratio(top: Expr, bottom: Expr) -> Expr:
    """Conditional probabilities are ratios of differences, which often have a term in common."""
    gap = (bottom - top).xreplace(
        {d: d.plain() for d in (top, bottom) if isinstance(d, Difference)}
    )
    if not gap.is_Add:
        return gap / bottom
    if type(top) is type(bottom) is Difference and top.args[1] == bottom.args[1]:
        return Difference(bottom.args[0], top.args[0]) / bottom
    factors = (*Mul.make_args(top), *Mul.make_args(bottom))
    if not all(isinstance(factor, Distribution | Survival) for factor in factors):
        return CheckedSum(bottom - top) / bottom
    # Cdfs are often exactly equal, which a checked sum would take long to confirm.
    near_one = complement(top) - complement(bottom), top > S.Half
    return Piecewise(near_one, (bottom - top, True)) / bottom


@complement_by_type.register(Add)
@complement_by_type.register(Mul)
def _of_mixture(total: Add | Mul) -> Expr:
    """Each term is a weight times factors that have a rule of their own."""
    if floats := total.atoms(Float):
        # Weights that were typed as floats, such as 1/3 and 1 - 1/3, must add up to exactly 1.
        return complement(total.xreplace({x: nsimplify(x, rational=True) for x in floats}))
    top, bottom = fraction(total)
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


@complement_by_type.register(Min)
@complement_by_type.register(Max)
def _of_extreme(extreme: Min | Max) -> Expr:
    other = Max if isinstance(extreme, Min) else Min
    return other(*map(complement, extreme.args), evaluate=False)


@complement_by_type.register(Piecewise)
def _of_cases(cases: Piecewise) -> Expr:
    return Piecewise(*((complement(part), when) for part, when in cases.args))


@complement_by_type.register(Heaviside)
@complement_by_type.register(Step)
@complement_by_type.register(Kronecker)
def _of_step(step: Expr) -> Expr:
    """Its values are exact, so nothing is lost."""
    return 1 - step


def _has_rule(factor: Expr) -> bool:
    if is_arithmetic(factor):
        return False
    return _is_probability(factor) or isinstance(factor, Add | Pow | exp | Piecewise | Node)


def _is_count(exponent: Expr) -> bool:
    """Whether it is certain to be a whole number, and not negative."""
    offset, rest = exponent.as_coeff_Add()
    if rest == 0:
        return offset.is_Integer and offset > 0
    return rest == Symbol("L") and offset.is_Integer and offset >= -1


def _is_probability(expr: Expr) -> bool:
    """Whether it is certain to lie between 0 and 1, as a node with its own complement does."""
    if isinstance(expr, Compilable | Heaviside):
        has_own = getattr(type(expr), "opposite", None) is not Compilable.opposite
        return isinstance(expr, Step | Kronecker) or (has_own and not isinstance(expr, Stabilized))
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
        return expr == dummies.u or expr.name in ("p", "p_i")
    return bool(expr.is_Number and 0 <= expr <= 1)


class WithComplement(Node):
    """The first of two integrals that add up to 1. Its value comes from the smaller."""

    probabilities = (0, 1)
    sharp_near_one = inline = True

    @classmethod
    def eval(cls, probability: Expr, rest: Expr) -> Expr | None:
        return probability if probability.is_Rational else 1 - rest if rest.is_Rational else None

    def opposite(self) -> Expr:
        return WithComplement(*self.args[::-1])

    def compile_logs(self) -> CompiledLog:
        probability, rest = map(compiler.logs, self.args)

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            log = probability(bindings)[1]
            if np.any(large := log > LOG_HALF):
                log = np.where(large, log1mexp(rest(bindings)[1]), log)[()]
            return 1, log

        return compiled

    def compile_precise(self) -> Compiled:
        return precise(self.args[0])

    def plain(self) -> Expr:
        return self.args[0]

    def may_vanish(self) -> bool:
        return any(node.may_vanish() for node in self.args[0].atoms(Node))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self.args[0].diff(symbol)

    def shown(self, printer: Any) -> str:
        return rf"\left[{printer._print(self.args[0])}\right]"
