"""Formulas that follow from others: on two classes, and under a model whose symbols have values.

The error is the probability of any label but the first class, whose posterior probability is p.
"""

from functools import partial
from typing import get_args

from sympy import Expr, Piecewise, S

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of, in_the_limit
from fusionerr.formulas.counting import MOST_OF_LAW, fewer_right
from fusionerr.formulas.resolve import largest_size, most_of
from fusionerr.formulas.table import ENDINGS, SIDES, Quantity, register
from fusionerr.models.base import IID, Model
from fusionerr.models.parametric import Parametric
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Single, ThresholdVote
from fusionerr.rules.stopping import StoppingRule
from fusionerr.symbolic.core.cancellation import without_cancellation
from fusionerr.symbolic.remainder import Remainder

any_pair = partial(register, Rule, under=Model, marginal=True)


def _has_posterior(rule: Rule, model: Model) -> bool:
    return model.outputs == "supports" and model.classes == 2 and "p" in model.parameters


@any_pair(of=("misclassification", "added_error"), most=most_of("error"), when=_has_posterior)
def wrong_class(model: Model, rule: Rule, of: Quantity, ties: Ties) -> Expr:
    """(1 - p) + (2p - 1) P_e, and its excess over the Bayes error (section 5.4.2).

    With the accuracy in place of 1 - P_e, nothing cancels.
    """
    wrong, right = (formula_of(side, rule, model, ties) for side in SIDES)
    p = model.parameters["p"]
    p = in_the_limit(p, model) if model.L is S.Infinity else p
    if of == "misclassification":
        return p * wrong + (1 - p) * right
    return Piecewise(((2 * p - 1) * wrong, p >= S.Half), ((1 - 2 * p) * right, True))


@any_pair(of="expected_size", when=lambda rule, _: not isinstance(rule, StoppingRule))
def every_vote(model: Model) -> Expr:
    return model.L


@register(
    ThresholdVote, under=Model, of=ENDINGS, most=MOST_OF_LAW, when=lambda _, m: m.classes == 2
)
def endings(model: Model, rule: ThresholdVote, of: Quantity) -> Expr:
    """Eq. 4.5. The class with enough votes is the right one, or the only other."""
    needed = rule.needed(S(model.L))
    wrong = fewer_right(model, model.L - needed + 1)
    return wrong if of == "wrong" else Remainder(fewer_right(model, needed), wrong)


@register(Single, under=IID, of=ENDINGS)
def unanimous(model: IID, of: Quantity) -> Expr:
    """Members that all say the same never fall short of a quorum."""
    return model.wrong if of == "wrong" else S.Zero


def _most_inside(of: Quantity, rule: Rule, model: Parametric) -> int:
    return largest_size(of, rule, model.model)


@register(Rule, under=Parametric, of=get_args(Quantity), most=_most_inside)
def with_values(model: Parametric, of: Quantity, rule: Rule, ties: Ties) -> Expr:
    """A user's expression may cancel in floats, as 1 - p does where p = 1 / (1 + exp(-a))."""
    return model.expression(lambda inner: without_cancellation(formula_of(of, rule, inner, ties)))
