"""Step 2 of a verb: the sympy expression of a quantity, from the entry that `resolve` finds.

An entry for a simpler model is averaged over the latent variable that leads to that model.
"""

from functools import partial
from typing import Any

from sympy import Expr, S, Symbol, oo

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.resolve import most_of, resolve
from fusionerr.formulas.table import SIDES, Entry, Quantity, register
from fusionerr.models.base import Model
from fusionerr.models.parametric import depends_on_size, names_in
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Single
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Functional


def formula_of(of: Quantity, rule: Rule, model: Model, ties: Ties = "split") -> Expr:
    """The quantity under a symbolic model."""
    if model.L is oo and of in SIDES:
        return _limit_of(of, rule, model.substitute(L=Symbol("L")), ties)
    if (weights := rule.member_weights) is not None and "L" in model.parameters:
        model = model.substitute(L=S(len(weights)))
    rule, model, found = resolve(of, rule, model)
    if isinstance(found, Entry):
        return found(of, rule, model, ties)
    if of == "exponent":
        return found.least(lambda given: formula_of(of, rule, given, ties))
    mean = found.mean(*(partial(formula_of, of, each, ties=ties) for each in (rule, Single())))
    return in_the_limit(mean, model) if of == "limit" else mean


def same_as(other: Rule, *rules: type[Rule], **terms: Any) -> None:
    """Enter the formula of another rule as that of these, on the `terms` of `register`."""
    enter = register(*rules, most=most_of(other=other), **terms)
    enter(lambda model, of, ties: formula_of(of, other, model, ties))


def in_the_limit(expr: Expr, model: Model) -> Expr:
    """An expression as L grows, where it holds a weight or a parameter that depends on L."""
    if "L" not in names_in(expr) or not depends_on_size(model):
        return expr
    from fusionerr.formulas.asymptotics import at_infinity

    return at_infinity(expr, model)


def _limit_of(of: Quantity, rule: Rule, model: Model, ties: Ties) -> Expr:
    limit = formula_of("limit", rule, model, ties)
    if of == "error":
        return limit
    found = resolve("limit", rule, model)[2]
    if isinstance(found, Entry) or not limit.has(Functional):
        return complement(limit)
    # One minus an integral would cancel, so the accuracy is a mean of its own.
    mean = found.mean(*(partial(_limit_of, of, each, ties=ties) for each in (rule, Single())))
    return in_the_limit(mean, model)
