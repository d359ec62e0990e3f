"""Whether a rule has a formula under a model, and the reason where it has none."""

import math

import numpy as np

from fusionerr.arguments.parameters import is_endless, is_numeric, refuse_unless
from fusionerr.exceptions import BadValue, NoFormula, OutOfReach, Unstated
from fusionerr.formulas.table import Quantity, largest_size, steady_size
from fusionerr.models.base import Model
from fusionerr.pairs import advice, mismatch, needs_bounds
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import named_rules
from fusionerr.rules.stopping import StoppingRule

# Simulation estimates these, and no others. On two classes two more follow from the error.
_ALWAYS_SIMULATED = {"error", "accuracy", "expected_size"}
_SIMULATED = _ALWAYS_SIMULATED | {"misclassification", "added_error"}
_NOUNS = {"wrong": "wrong decisions", "rejected": "refusals"}


def rules_of(model: Model) -> list[Rule]:
    """The named rules that take every vote, and have a formula under the model."""
    named = (rule for rule in named_rules().values() if not isinstance(rule, StoppingRule))
    return [rule for rule in named if has_formula(rule, model)]


def default_rules(model: Model) -> list[Rule]:
    """What `rules=None` means: the usual rules, as far as the model has them."""
    return [rule for rule in named_rules().values() if rule.usual and has_formula(rule, model)]


def has_formula(rule: Rule, model: Model, of: Quantity = "error") -> bool:
    try:
        size_limit(rule, model, of)
    except NoFormula:
        return False
    return True


def size_limit(rule: Rule, model: Model, of: Quantity = "error") -> int:
    """The largest L of the rule's formula under the model."""
    if reason := mismatch(rule, model):
        raise NoFormula(reason)
    try:
        return largest_size(of, rule, model)
    except Unstated as refusal:
        pair = f"{rule} under {model.family}{f' with {refusal}' if str(refusal) else ''}"
        if is_endless(model.L) is True:
            raise NoFormula(f"no formula for the limit of {pair}; give a large L") from None
        if of in (_SIMULATED if model.complementary else _ALWAYS_SIMULATED):
            raise NoFormula(f"no formula for {pair}{advice(model)}") from None
        raise NoFormula(f"no formula for the {_NOUNS.get(of, of)} of {pair}") from None


def check_pair(rule: Rule, model: Model, of: Quantity = "error") -> None:
    """Refuse a pair that has no formula, and an L that the rule or its formula cannot take."""
    L = model.L
    if type(L) is not int and np.any(endless := is_endless(L)):
        check_can_grow(rule)
        if of in _NOUNS:
            raise NoFormula(f"no formula for the limit of the {_NOUNS[of]}; give a large L")
        size_limit(rule, model.substitute(L=math.inf), of)
        L = L[~endless].astype(int) if np.ndim(L) else None
    known = type(L) is int or is_numeric(L)
    for size in (L,) if type(L) is int else np.unique(L).tolist() if known else ():
        rule.check_size(size)
    rule.check_classes(model.classes)
    most = size_limit(rule, model, of)
    if known and (type(L) is not int or most < L):
        try:
            refuse_unless(most >= L, "L", L, f"at most {most:,} for {rule} under {model.family}")
        except BadValue as refusal:
            raise advised(OutOfReach(refusal), model) from None


def check_can_grow(rule: Rule) -> None:
    """Refuse a rule that is for one number of members."""
    if rule.member_weights is not None:
        raise NoFormula(f"the weights of {rule} fix L; name a rule that takes any number")


def sure_size(rule: Rule, model: Model, of: Quantity) -> int:
    """For a checked pair, the L up to which any other floats pass `check_pair` too, or 0."""
    return 0 if needs_bounds(rule) else steady_size(of, rule, model)


def advised(refusal: OutOfReach, model: Model, of: Quantity = "error") -> BadValue:
    """A refusal as a user gets it, which says whether simulation would do."""
    kind = NoFormula if isinstance(refusal, NoFormula) else BadValue
    simulated = of in _SIMULATED and not np.any(is_endless(model.L))
    return kind(f"{refusal}{advice(model) if simulated else ''}")
