"""What follows from a rule's error: the misclassification, and the votes that are taken.

The error is the probability of any label but the first class, whose posterior probability is p.
"""

from sympy import Expr, Piecewise, S

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of, in_the_limit
from fusionerr.formulas.resolve import largest_size
from fusionerr.formulas.table import SIDES, register
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.stopping import StoppingRule


def _has_posterior(rule: Rule, model: Model) -> bool:
    return model.outputs == "supports" and model.classes == 2 and "p" in model.parameters


def _as_error(rule: Rule, model: Model) -> int:
    return largest_size("error", rule, model)


def _sides(rule: Rule, model: Model, ties: Ties) -> tuple[Expr, Expr, Expr]:
    wrong, right = (formula_of(of, rule, model, ties) for of in SIDES)
    p = model.parameters["p"]
    return in_the_limit(p, model) if model.L is S.Infinity else p, wrong, right


@register(
    Rule, under=Model, of="misclassification", most=_as_error, marginal=True, when=_has_posterior
)
def misclassification(model: Model, rule: Rule, ties: Ties) -> Expr:
    """(1 - p) + (2p - 1) P_e. As a mean of the two classes' probabilities, nothing cancels."""
    p, wrong, right = _sides(rule, model, ties)
    return p * wrong + (1 - p) * right


@register(Rule, under=Model, of="added_error", most=_as_error, marginal=True, when=_has_posterior)
def added_error(model: Model, rule: Rule, ties: Ties) -> Expr:
    """Section 5.4.2: the gap between the posteriors, times P(the less likely class is chosen)."""
    p, wrong, right = _sides(rule, model, ties)
    return Piecewise(((2 * p - 1) * wrong, p >= S.Half), ((1 - 2 * p) * right, True))


def _takes_all(rule: Rule, model: Model) -> bool:
    return not isinstance(rule, StoppingRule)


@register(Rule, under=Model, of="expected_size", marginal=True, when=_takes_all)
def every_vote(model: Model) -> Expr:
    return model.L
