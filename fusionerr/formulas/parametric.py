"""Formulas under models with symbols, and the limit as L grows where parameters depend on L.

In that limit the members change as their number grows, so the law of large numbers may not decide.
The central limit theorem for triangular arrays does, or Poisson's limit for rare right votes.
"""

from contextlib import suppress
from functools import cmp_to_key, partial
from typing import get_args

import sympy
from sympy import Dummy, Expr, Max, Min, S, factorial, oo, sign, sqrt, uppergamma

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, NoFormula
from fusionerr.formulas.build import formula_of, same_as
from fusionerr.formulas.counting import has_share
from fusionerr.formulas.resolve import largest_size
from fusionerr.formulas.table import Quantity, register
from fusionerr.models.base import IID, Model
from fusionerr.models.noises.laplace import Laplace
from fusionerr.models.noises.logistic import Logistic
from fusionerr.models.noises.normal import Normal
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.parametric import Parametric
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, Majority, Single
from fusionerr.rules.soft import Average, AverageCLT, Median
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.node import Inexact, plain
from fusionerr.symbolic.distributions import NormalCDF

joint_limit = partial(register, of="joint_limit")
_LARGE = 10**12 + 1


def _most_inside(of: Quantity, rule: Rule, model: Parametric) -> int:
    return largest_size(of, rule, model.model)


@register(Rule, under=Parametric, of=get_args(Quantity), most=_most_inside)
def with_values(model: Parametric, of: Quantity, rule: Rule, ties: Ties) -> Expr:
    return model.expression(lambda inner: formula_of(of, rule, inner, ties))


@joint_limit(Single, under=IID, marginal=True)
def single(model: IID) -> Expr:
    return at_infinity(model.wrong, model)


@joint_limit(Average, AverageCLT, under=Normal, marginal=True)
def normal_average(model: Normal) -> Expr:
    variance = (1 + (model.L - 1) * model.rho) / model.L
    return NormalCDF(at_infinity(model.position(HALF) / sqrt(variance), model))


@joint_limit(Average, AverageCLT, under=Uniform | Laplace | Logistic)
def average(model: NoiseModel) -> Expr:
    gap = model.position(HALF) - model.mean
    return NormalCDF(at_infinity(gap * sqrt(model.L / model.variance), model))


same_as(Majority(), Median, under=NoiseModel, of="joint_limit")


@joint_limit(
    CountingRule, under=IID, when=lambda rule, m: is_ours(type(rule)) and has_share(rule, m)
)
def counted(model: IID, rule: CountingRule) -> Expr:
    """Our rules need their share of the votes to within a bounded number."""
    q, share, L = model.wrong, S(rule.share), model.L
    if 0 < share < 1:
        return NormalCDF(at_infinity(sqrt(L) * (q - 1 + share) / sqrt(q * (1 - q)), model))
    # The rule needs a fixed number of right votes, or allows a fixed number of wrong ones.
    mean = at_infinity(L * (q if share else complement(q)), model)
    number = S(L + 1 - rule.needed(L) if share else rule.needed(L)).subs(L, _LARGE)
    fewer = S.Zero if mean is oo else uppergamma(number, mean) / factorial(number - 1)
    return complement(fewer) if share else fewer


def at_infinity(expr: Expr, model: Model) -> Expr:
    """Sympy's limit, unless it is in doubt. The model must be valid for large L."""
    try:
        model.replace(L=_LARGE)
    except BadValue as refusal:
        raise NoFormula(f"{model} has no limit, since for a large L {refusal}") from None
    size, found = Dummy(positive=True), S.NaN

    def compared(first: Expr, second: Expr) -> int:
        return int(sympy.limit(sign(first - second), size, oo))

    def in_the_end(extreme: Min | Max) -> Expr:
        return (min if isinstance(extreme, Min) else max)(extreme.args, key=cmp_to_key(compared))

    if not expr.has(Inexact):
        with suppress(NotImplementedError, sympy.PoleError, TypeError):
            stock = plain(expr).xreplace({s: size for s in expr.free_symbols if s.name == "L"})
            stock = stock.doit().replace(lambda part: isinstance(part, Min | Max), in_the_end)
            found = sympy.limit(stock, size, oo)
    unresolved = size, S.NaN, oo, -oo, sympy.zoo, sympy.AccumBounds, sympy.Limit
    if found in (oo, -oo) or not found.has(*unresolved):
        return found
    raise NoFormula(f"no formula for the limit under {model}; give a large L")
