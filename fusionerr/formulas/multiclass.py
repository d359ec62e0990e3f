"""Equal, independent voters on many classes."""

from fractions import Fraction
from typing import Any

import numpy as np
from sympy import Expr, Tuple, sympify

from fusionerr._errors import NoFormula
from fusionerr._ties import Ties
from fusionerr.formulas import alike, voters
from fusionerr.formulas.confusions import weighted_error
from fusionerr.formulas.counting import given_weights
from fusionerr.formulas.table import states
from fusionerr.models.chances import has_symbols, normalized
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.voters import Voters
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.enumeration import check_size
from fusionerr.special.leaders import share_of_win
from fusionerr.symbolic.core.data import Numbers, Word
from fusionerr.symbolic.plurality import Multinomial, PluralityError, ThresholdVoteError


@states("single", under=Multiclass)
def single(model: Multiclass) -> Expr:
    return voters.single(_right_or_wrong(model))


@states("majority", under=Multiclass)
def majority(model: Multiclass, ties: Ties) -> Expr:
    return voters.vote(_right_or_wrong(model), ties)


@states("oracle", under=Multiclass)
def oracle(model: Multiclass) -> Expr:
    return voters.oracle(_right_or_wrong(model))


@states("at_least", under=Multiclass)
def at_least(model: Multiclass, rule: Any) -> Expr:
    return voters.at_least(_right_or_wrong(model), rule)


@states("vote", under=Multiclass)
def vote(model: Multiclass, ties: Ties) -> Expr:
    """Eq. 4.4. Against one rival the plurality is the majority."""
    if _rivals(model) <= 1:
        return majority(model, ties)
    return _over_shares(PluralityError, model, Word(ties))


@states("threshold_vote", under=Multiclass)
def threshold_vote(model: Multiclass, rule: Any) -> Expr:
    """Eq. 4.5. A refusal is an error, and a quorum above half leaves no room for a rival."""
    # An alpha within rounding of 1/2 is read as 1/2, and that quorum can be shared.
    if _rivals(model) <= 1 or rule.quorum(2) == 2:
        return alike.threshold_vote(_right_or_wrong(model), rule)
    return _over_shares(ThresholdVoteError, model, alike.quorum(rule, model.L))


@states("weighted_vote", under=Multiclass)
def weighted_vote(model: Multiclass, rule: Any, ties: Ties) -> Expr:
    """Eq. 4.43."""
    if rule.weights is None:
        return optimal_vote(model, ties)
    shares, classes = normalized(model.shares), len(model.shares)
    weights = given_weights(rule)
    if weights.min() == weights.max() > 0:
        return vote(model.substitute(L=sympify(len(weights))), ties)
    check_size(len(weights), classes)
    matrices = np.broadcast_to(shares, (len(weights), classes, classes))
    priors = objects([Fraction(index == 0) for index in range(classes)])
    return weighted_error(weights, 0, matrices, priors, ties)


@states("naive_bayes", under=Multiclass)
def optimal_vote(model: Multiclass, ties: Ties) -> Expr:
    """The optimal weights are all log(p (c - 1) / (1 - p)), and only their sign matters."""
    shares, classes = normalized(model.shares), len(model.shares)
    if classes == 2:
        return alike.optimal_vote(_right_or_wrong(model), ties)
    if has_symbols(shares) or shares[0] * classes < 1:
        raise NoFormula(
            "no formula for the optimal weights under Multiclass unless class 0's share is a "
            f"number, 1/{classes} or more; fe.simulate estimates it"
        )
    if shares[0] * classes == 1:
        return sympify(1 - share_of_win(classes, ties))
    return vote(model, ties)


def _over_shares(node: type[Multinomial], model: Multiclass, option: Expr) -> Expr:
    """The node; with symbols for shares and a small L, its polynomial."""
    shares = normalized(model.shares)
    if has_symbols(shares):
        return node(Tuple(*shares), model.L, option).doit()
    return node(Numbers(shares), model.L, option)


def _rivals(model: Multiclass) -> int:
    return int(np.count_nonzero(model.shares[1:] != 0))


def _right_or_wrong(model: Multiclass) -> Voters:
    return Voters().substitute(p=sympify(normalized(model.shares)[0]), L=model.L)
