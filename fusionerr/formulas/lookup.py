"""From a rule and a model to their formula, or to the reason that there is none."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from sympy import Expr

from fusionerr._errors import NoFormula
from fusionerr._parameters import is_symbolic, refuse_unless
from fusionerr._ties import OPPOSITE, Ties

# Importing a module enters its formulas in the table.
from fusionerr.formulas import clipped, correlated, soft, voters  # noqa: F401
from fusionerr.formulas.table import Statement, find
from fusionerr.models.base import Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import NoiseModel, SoftModel
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import NAMES, as_rule
from fusionerr.symbolic.core.complement import complement

_DEFAULT_RULES = ("single", "minimum", "average", "median", "vote", "oracle")
# Under a soft model these count right votes. The other rules treat the two classes alike.
_COUNTING = ("single", "vote", "majority", "oracle", "at_least")


def rules_of(model: Model) -> list[str]:
    """The named rules that have a formula under the model."""
    return [name for name in NAMES if _has_formula(as_rule(name), model)]


def default_rules(model: Model) -> list[str]:
    """What `rules=None` means: a fixed list, as far as the model has it."""
    return [name for name in _DEFAULT_RULES if _has_formula(as_rule(name), model)]


def check_pair(rule: Rule, model: Model) -> None:
    """Refuse a pair that has no formula, and an L that the rule or its formula cannot take."""
    most, L = size_limit(rule, model), model.L
    if L is None or is_symbolic(L):
        return
    if type(L) is not int or most < L:
        refuse_unless(most >= L, "L", L, f"at most {most:,} for {rule} under {_name(model)}")
    for size in (L,) if type(L) is int else np.unique(L).tolist():
        rule.check_size(size)


def size_limit(rule: Rule, model: Model) -> int:
    """The largest L of the rule's formula under the model."""
    if isinstance(model, SoftModel):
        _check_soft(rule, model)
        if rule.name == "average" and model.kind == (Clipped, Uniform):
            return clipped.MOST_UNIFORM
    return _statement(rule, model).most


def chance_wrong(rule: Rule, model: Model, ties: Ties) -> Expr:
    """P_e under a symbolic model."""
    return _stated(rule, model, ties, lambda wrong: wrong)


def chance_right(rule: Rule, model: Model, ties: Ties) -> Expr:
    """1 - P_e, in a form that keeps its digits where it is small."""
    if isinstance(model, SoftModel) and rule.name not in _COUNTING:
        return chance_wrong(rule, model.mirrored(), OPPOSITE[ties])
    return _stated(rule, model, ties, complement)


def _stated(rule: Rule, model: Model, ties: Ties, side: Callable[[Expr], Expr]) -> Expr:
    statement = _statement(rule, model)

    def independent(members: Model) -> Expr:
        return side(statement(rule, members, ties))

    if not isinstance(model, SoftModel):
        return independent(model)
    if rule.name == "product":
        return independent(Clipped(model))  # type: ignore[arg-type]
    if model.parameters.get("rho", 0) == 0 or rule.name in correlated.LINEAR:
        return independent(model)
    return correlated.given_shared_part(model, independent, side(soft.single(model)))


def _statement(rule: Rule, model: Model) -> Statement:
    kind: Any = type(model)
    statement = _find(rule.name, kind)
    if statement is None:
        raise _no_formula(rule, model)
    return statement


@lru_cache(1024)
def _find(name: str, kind: type[Model]) -> Statement | None:
    if not issubclass(kind, SoftModel) and find(name, kind) is None:
        # These bring many kernels, which a first call on the calculator should not wait for.
        from fusionerr.formulas import alike, confusions, joint, multiclass, unequal  # noqa: F401
    # Outputs that cannot leave [0, 1] are their own clipping.
    return find(name, Clipped if name == "product" and issubclass(kind, NoiseModel) else kind)


def _check_soft(rule: Rule, model: SoftModel) -> None:
    if rule.name == "product" and not model.bounded:
        raise NoFormula(
            f"product needs outputs in [0, 1], and those of {model} can leave it; "
            "fe.Clipped(model) cuts them, and fe.simulate takes that too"
        )
    if rule.name == "average_clt" and isinstance(model, NoiseModel) and model.variance is None:
        raise NoFormula(
            f"average_clt needs a finite variance, and the noise of {model} has none; "
            "'average' has a formula, and fe.simulate estimates it"
        )
    rho = model.parameters.get("rho", 0)
    known = rho is not None and not is_symbolic(rho)
    if isinstance(model, Clipped) and rule.name in ("average", "product") and np.any(rho != 0):
        raise _no_formula(rule, model, " with rho other than 0")
    if rule.name not in correlated.LINEAR and known and np.any(rho < 0):
        raise _no_formula(rule, model, " with a negative rho")


def _has_formula(rule: Rule, model: Model) -> bool:
    try:
        size_limit(rule, model)
    except NoFormula:
        return False
    return True


def _no_formula(rule: Rule, model: Model, case: str = "") -> NoFormula:
    return NoFormula(f"no formula for {rule} under {_name(model)}{case}; fe.simulate estimates it")


def _name(model: Model) -> str:
    return f"Clipped({_name(model.model)})" if isinstance(model, Clipped) else type(model).__name__
