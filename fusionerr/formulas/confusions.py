"""Independent members with confusion matrices."""

from functools import partial

import numpy as np
from sympy import Add, Expr, S

from fusionerr.arguments.parameters import number
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, NoFormula
from fusionerr.formulas import unequal
from fusionerr.formulas.counting import law
from fusionerr.formulas.table import ENDINGS, Quantity, register
from fusionerr.formulas.weighted import given_weights, has_weights
from fusionerr.models.confusions import Confusions
from fusionerr.models.evidence import evidence
from fusionerr.models.given import Given
from fusionerr.models.probabilities import has_symbols
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import KOutOfN, NaiveBayes, Single, ThresholdVote, Vote, WeightedVote
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.enumeration import check_size
from fusionerr.symbolic import enumerated
from fusionerr.symbolic.core.atoms import Numbers, Word
from fusionerr.symbolic.core.outcomes import polynomial
from fusionerr.symbolic.plurality import Ending

_MOST_SYMBOLIC_CELLS = 3**7


@law(under=Confusions)
def over_classes(model: Confusions, k: Expr) -> Expr:
    return _too_few(model, [k] * model.classes)


@register(KOutOfN, under=Confusions)
def k_out_of_n(model: Confusions, rule: KOutOfN) -> Expr:
    if has_symbols(model.matrices):
        number("k", rule.k)
    return _too_few(model, [rule.needed_on(truth, model.L) for truth in (0, 1)])


def _too_few(model: Confusions, needed: list[Expr]) -> Expr:
    """Given the true class, the members are unequal voters, of whom so many must be right."""
    priors, _, matrices = evidence(model)
    classes = zip(priors, np.diagonal(matrices, axis1=1, axis2=2).T, needed, strict=True)
    return Add(*(S(w) * unequal.poisson_binomial(own, k) for w, own, k in classes if w != 0))


@register(Single, under=Confusions)
def single(model: Confusions) -> Expr:
    return 1 - Add(*evidence(model).accuracies) / model.L


@register(Vote, under=Confusions, when=lambda _, model: model.classes > 2)
def vote(model: Confusions, ties: Ties) -> Expr:
    """Eq. 4.39."""
    return _enumerated(model, np.ones(model.L), 0, ties)


@register(ThresholdVote, under=Confusions, of=("error", *ENDINGS), when=lambda _, m: m.classes > 2)
def threshold_vote(model: Confusions, rule: ThresholdVote, of: Quantity) -> Expr:
    """Eq. 4.5. A refusal is an error, and a quorum above half leaves no room for a rival."""
    quorum = rule.quorum(model.L)
    if of == "error" and 2 * quorum > model.L:
        return over_classes(model, S(quorum))
    error = _enumerated(model, np.ones(model.L), quorum, "error")
    return error if of == "error" else Ending(error, Word(of))


@register(WeightedVote, under=Confusions, when=has_weights)
def weighted_vote(model: Confusions, rule: WeightedVote, ties: Ties) -> Expr:
    """Eq. 4.43."""
    return _enumerated(model, given_weights(rule), 0, ties)


@register(NaiveBayes, WeightedVote, under=Confusions)
@register(NaiveBayes, WeightedVote, under=(Given, Confusions))
def likeliest(model: Confusions | Given, rule: Rule, ties: Ties) -> Expr:
    """Eqs. 4.54 and 4.52. On the items of one class, the rule still goes by the priors of all."""
    priors, _, matrices = known = evidence(model)
    truth = model.truth if isinstance(model, Given) else None
    symbolic = has_symbols(matrices) or has_symbols(priors)
    if symbolic and isinstance(rule, WeightedVote):
        raise NoFormula("the optimal weights under Confusions need numbers, not symbols")
    check_size(model.L, model.classes)
    if symbolic:
        return unequal.bayes_error(matrices, priors, ties, truth)
    assumed = known.even_matrices() if isinstance(rule, WeightedVote) else matrices
    shares = priors if truth is None else as_fractions(1.0 * (np.arange(model.classes) == truth))
    data = map(Numbers, (assumed, priors, matrices, shares))
    return enumerated.NaiveBayesError(*data, Word(ties))


def weighted_error(
    weights: np.ndarray, quorum: int, matrices: np.ndarray, priors: np.ndarray, ties: Ties
) -> Expr:
    """The weighted plurality's error, summed over every pattern of votes."""
    weights = as_fractions(weights)
    if not (has_symbols(matrices) or has_symbols(priors)):
        data = Numbers(weights), quorum, Numbers(matrices), Numbers(priors)
        return enumerated.WeightedPluralityError(*data, Word(ties))
    if len(priors) ** (len(matrices) + 1) > _MOST_SYMBOLIC_CELLS:
        raise BadValue(
            f"with symbols, c ** (L + 1) must be at most {_MOST_SYMBOLIC_CELLS:,}, "
            f"got c = {len(priors)} and L = {len(matrices)}"
        )
    masses = partial(enumerated.weighted_plurality, weights, quorum, matrices, priors)
    entries = [*priors, *matrices.flat]
    return polynomial(lambda numbers: masses(numbers).lost_and_won(ties, numbers), entries)


def _enumerated(model: Confusions, weights: np.ndarray, quorum: int, ties: Ties) -> Expr:
    check_size(model.L, model.classes)
    priors, _, matrices = evidence(model)
    return weighted_error(weights, quorum, matrices, priors, ties)
