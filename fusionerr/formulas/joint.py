"""Any dependence: an error is a sum over the table's patterns."""

from functools import partial
from typing import Any

import numpy as np
from sympy import Add, Expr, sympify

from fusionerr._errors import NoFormula
from fusionerr._ties import Ties
from fusionerr.formulas.counting import decisive, given_weights, outcounted
from fusionerr.formulas.pieces import TIE
from fusionerr.formulas.table import states
from fusionerr.models.chances import has_symbols
from fusionerr.models.evidence import evidence
from fusionerr.models.joint import Joint, exact_arrays
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.whole_scores import optimal_weights, whole_weights


@states("single", under=Joint)
def single(model: Joint) -> Expr:
    patterns, masses = exact_arrays(model)
    return sympify(masses @ (~patterns).sum(axis=1).astype(object)) / model.L


@states("vote", "majority", under=Joint)
def vote(model: Joint, ties: Ties) -> Expr:
    return outcounted(partial(_fewer_right, model), model.L, ties)


@states("oracle", under=Joint)
def oracle(model: Joint) -> Expr:
    return _fewer_right(model, 1)


@states("at_least", under=Joint)
def at_least(model: Joint, rule: Any) -> Expr:
    return _fewer_right(model, rule.k)


@states("threshold_vote", under=Joint)
def threshold_vote(model: Joint, rule: Any) -> Expr:
    return _fewer_right(model, decisive(rule, model.L))


@states("weighted_vote", under=Joint)
def weighted_vote(model: Joint, rule: Any, ties: Ties) -> Expr:
    if rule.weights is None:
        return naive_bayes(model, ties)
    return _outweighed(model, *whole_weights(given_weights(rule)), ties)


@states("naive_bayes", under=Joint)
def naive_bayes(model: Joint, ties: Ties) -> Expr:
    """The weights of Theorem 4.2, which would be optimal if the members were independent."""
    accuracies = evidence(model).accuracies
    if has_symbols(accuracies):
        raise NoFormula("the optimal weights under Joint need numbers, not symbols")
    return _outweighed(model, *optimal_weights(accuracies), ties)


def _outweighed(model: Joint, weights: list[int], slack: int, ties: Ties) -> Expr:
    patterns, masses = exact_arrays(model)
    margins = np.where(patterns, 1, -1) @ objects(weights)
    return _total(masses[margins < -slack]) + TIE[ties] * _total(masses[abs(margins) <= slack])


def _fewer_right(model: Joint, k: int) -> Expr:
    patterns, masses = exact_arrays(model)
    return _total(masses[patterns.sum(axis=1) < k])


def _total(masses: np.ndarray) -> Expr:
    return Add(*masses) if has_symbols(masses) else sympify(masses.sum())
