"""Step 1 of a verb: the table's entry for a rule under a model, or the reason why there is none."""

import math
from collections.abc import Callable

import numpy as np

from fusionerr.arguments.parameters import is_infinite
from fusionerr.exceptions import BadValue, NoFormula, OutOfReach, Unstated
from fusionerr.formulas.table import ASYMPTOTIC, SIDES, Entry, Quantity, find
from fusionerr.models.base import Latent, Model
from fusionerr.models.parametric import depends_on_size, drifts
from fusionerr.pairs import advice, mismatch, needs_bounds
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import named_rules
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.stopping import StoppingRule

# Simulation estimates these, and no others. On two classes two more follow from the error.
_ALWAYS_SIMULATED = {"error", "accuracy", "expected_size"}
_SIMULATED = _ALWAYS_SIMULATED | {"misclassification", "added_error"}
_NOUNS = {"wrong": "wrong decisions", "rejected": "refusals"}


def resolve(of: Quantity, rule: Rule, model: Model) -> tuple[Rule, Model, Entry | Latent]:
    """The pair at its simplest, with its entry, or with the quantity that must first be given."""
    rule = rule.simplest().simplest_for(model.L, model.classes)
    if isinstance(rule, LabelRule):
        model = model.voters
    # A trained rule takes its weights from the whole model, so each part must give the same ones.
    by_parts = not rule.trained or (not isinstance(rule, LabelRule) and model.least_squares)
    latent = model.latent if by_parts and not (rule.trained and model.alike) else None
    by_items = latent and latent.over_items
    # The limit of a mean over items is the mean of their limits, if each item stays what it is.
    by_limits = of == "limit" and by_items and not drifts(model)
    if of in ASYMPTOTIC and not by_limits and depends_on_size(model):
        entry = find("joint_limit", rule, model) if of == "limit" else None
        if entry is None or (latent and not entry.marginal):
            raise Unstated("a parameter that depends on L")
        return rule, model, entry
    entry = None if by_items else find(of, rule, model)
    if latent and not (entry and entry.marginal):
        return rule, model, latent
    if entry is None:
        raise Unstated("")
    return rule, model, entry


def largest_size(of: Quantity, rule: Rule, model: Model) -> int:
    """The largest L of the formula. Without a formula it raises `Unstated`, with any obstacle."""
    if type(model.L) is not int and is_infinite(model.L) is True and of in SIDES:
        of, model = "limit", model.substitute(L=None)
    rule, model, found = resolve(of, rule, model)
    if not isinstance(found, Entry):
        if found.obstacle:
            raise Unstated(found.obstacle)
        return min(largest_size(of, rule, given) for given in found.models)
    if found.obstacle and (obstacle := found.obstacle(model)):
        raise Unstated(obstacle)
    return found.most if isinstance(found.most, int) else found.most(of, rule, model)


def most_of(quantity: Quantity | None = None, other: Rule | None = None) -> Callable[..., int]:
    """The `most` of an entry that is built on the formula of another quantity, or another rule."""
    return lambda of, rule, model: largest_size(quantity or of, other or rule, model)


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
        if is_infinite(model.L) is True:
            raise NoFormula(f"no formula for the limit of {pair}; give a large L") from None
        if of in (_SIMULATED if model.complementary else _ALWAYS_SIMULATED):
            raise NoFormula(f"no formula for {pair}{advice(model)}") from None
        raise NoFormula(f"no formula for the {_NOUNS.get(of, of)} of {pair}") from None


@np.errstate(invalid="ignore")  # An infinite L has no parity.
def check_pair(rule: Rule, model: Model, of: Quantity = "error") -> None:
    """Refuse a pair that has no formula, and an L that the rule or its formula cannot take."""
    L = model.L
    if type(L) is not int and np.any(infinite := is_infinite(L)):
        check_can_grow(rule)
        if of in _NOUNS:
            raise NoFormula(f"no formula for the limit of the {_NOUNS[of]}; give a large L")
        size_limit(rule, model.substitute(L=math.inf), of)
        L = L[~infinite].astype(int) if np.ndim(L) else None
    ends = [L] if type(L) is int else [L.min(), L.max()] if np.ndim(L) and L.size else []
    for size in ends:
        rule.check_size(int(size))
    rule.check_classes(model.classes)
    most = size_limit(rule, model, of)
    if ends and most < ends[-1]:
        limit = f"L must be at most {most:,} for {rule} under {model.family}, got {ends[-1]}"
        raise advised(OutOfReach(limit), model)


def check_can_grow(rule: Rule) -> None:
    """Refuse a rule that is for one number of members."""
    if rule.member_weights is not None:
        raise NoFormula(f"the weights of {rule} fix L; name a rule that takes any number")


def sure_size(rule: Rule, model: Model, of: Quantity) -> int:
    """For a checked pair, the L up to which any other floats pass `check_pair` too, or 0."""
    found = resolve(of, rule, model)[2]
    if needs_bounds(rule) or not isinstance(found, Entry) or found.obstacle:
        return 0
    return found.most if isinstance(found.most, int) else 0


def advised(refusal: OutOfReach, model: Model, of: Quantity = "error") -> BadValue:
    """A refusal as a user gets it, which says whether simulation would do."""
    kind = NoFormula if isinstance(refusal, NoFormula) else BadValue
    simulated = of in _SIMULATED and not np.any(is_infinite(model.L))
    return kind(f"{refusal}{advice(model) if simulated else ''}")
