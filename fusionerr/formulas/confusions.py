"""Independent members with confusion matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sympy import Add, Expr, sympify

from fusionerr._errors import NoFormula
from fusionerr._ties import Ties
from fusionerr.formulas import unequal
from fusionerr.formulas.counting import decisive, given_weights
from fusionerr.formulas.table import states
from fusionerr.models.chances import has_symbols
from fusionerr.models.confusions import Confusions
from fusionerr.models.evidence import evidence
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.enumeration import check_size
from fusionerr.symbolic.core.data import Numbers, Word
from fusionerr.symbolic.core.polynomial import polynomial
from fusionerr.symbolic.enumerated import (
    NaiveBayesError,
    WeightedPluralityError,
    weighted_plurality,
)

_MOST_SYMBOLIC_CELLS = 3**7


@states("single", under=Confusions)
def single(model: Confusions) -> Expr:
    return 1 - Add(*evidence(model).accuracies) / model.L


@states("majority", under=Confusions)
def majority(model: Confusions, ties: Ties) -> Expr:
    return _over_classes(model, partial(unequal.majority, ties=ties))


@states("oracle", under=Confusions)
def oracle(model: Confusions) -> Expr:
    return _over_classes(model, partial(unequal.fewer_right, k=1))


@states("at_least", under=Confusions)
def at_least(model: Confusions, rule: Any) -> Expr:
    return _over_classes(model, partial(unequal.fewer_right, k=rule.k))


@states("vote", under=Confusions)
def vote(model: Confusions, ties: Ties) -> Expr:
    """Eq. 4.39."""
    if len(model.priors) == 2:
        return majority(model, ties)
    return _enumerated(model, np.ones(model.L), 0, ties)


@states("threshold_vote", under=Confusions)
def threshold_vote(model: Confusions, rule: Any) -> Expr:
    """Eq. 4.5. A refusal is an error."""
    if len(model.priors) == 2 or 2 * rule.quorum(model.L) > model.L:
        return _over_classes(model, partial(unequal.fewer_right, k=decisive(rule, model.L)))
    return _enumerated(model, np.ones(model.L), rule.quorum(model.L), "error")


@states("weighted_vote", under=Confusions)
def weighted_vote(model: Confusions, rule: Any, ties: Ties) -> Expr:
    """Eq. 4.43; with the optimal weights, eq. 4.52."""
    if rule.weights is not None:
        return _enumerated(model, given_weights(rule), 0, ties)
    if has_symbols(model.matrices) or has_symbols(model.priors):
        raise NoFormula("the optimal weights under Confusions need numbers, not symbols")
    check_size(model.L, len(model.priors))
    priors, _, matrices = known = evidence(model)
    assumed = known.even_matrices()
    return NaiveBayesError(Numbers(assumed), Numbers(matrices), Numbers(priors), Word(ties))


@states("naive_bayes", under=Confusions)
def naive_bayes(model: Confusions, ties: Ties) -> Expr:
    """Eq. 4.54."""
    check_size(model.L, len(model.priors))
    priors, _, matrices = evidence(model)
    if has_symbols(matrices) or has_symbols(priors):
        return unequal.bayes_error(matrices, priors, ties)
    return NaiveBayesError(Numbers(matrices), Numbers(matrices), Numbers(priors), Word(ties))


def weighted_error(
    weights: np.ndarray, quorum: int, matrices: np.ndarray, priors: np.ndarray, ties: Ties
) -> Expr:
    """The weighted plurality's error, summed over every pattern of votes."""
    weights = as_fractions(weights)
    if not (has_symbols(matrices) or has_symbols(priors)):
        data = Numbers(weights), quorum, Numbers(matrices), Numbers(priors)
        return WeightedPluralityError(*data, Word(ties))
    if len(priors) ** (len(matrices) + 1) > _MOST_SYMBOLIC_CELLS:
        raise ValueError(
            f"with symbols, c ** (L + 1) must be at most {_MOST_SYMBOLIC_CELLS:,}, "
            f"got c = {len(priors)} and L = {len(matrices)}"
        )
    leaders = partial(weighted_plurality, weights, quorum, matrices, priors)
    entries = [*priors, *matrices.flat]
    return polynomial(lambda numbers: leaders(numbers).lost_and_won(ties, numbers), entries)


def _enumerated(model: Confusions, weights: np.ndarray, quorum: int, ties: Ties) -> Expr:
    check_size(model.L, len(model.priors))
    priors, _, matrices = evidence(model)
    return weighted_error(weights, quorum, matrices, priors, ties)


def _over_classes(model: Confusions, error: Callable[[np.ndarray], Expr]) -> Expr:
    """Given the true class, the members are unequal voters."""
    priors, _, matrices = evidence(model)
    recalls = np.diagonal(matrices, axis1=1, axis2=2).T
    pairs = zip(priors, recalls, strict=True)
    return Add(*(sympify(prior) * error(accuracies) for prior, accuracies in pairs if prior != 0))
