"""Equal, independent voters on many classes."""

from fractions import Fraction
from functools import partial

import numpy as np
from sympy import Expr, S, Tuple, sympify

from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.exceptions import Unstated
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.confusions import weighted_error
from fusionerr.formulas.counting import more_than_counts
from fusionerr.formulas.table import VAST, register
from fusionerr.formulas.weighted import given_weights
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.probabilities import has_symbols, normalized
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import NaiveBayes, ThresholdVote, Vote, WeightedVote
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.enumeration import check_size
from fusionerr.special.plurality import most_votes
from fusionerr.symbolic.cases import by_parity
from fusionerr.symbolic.core.atoms import Numbers, Word
from fusionerr.symbolic.plurality import Multinomial, PluralityError, ThresholdVoteError


def rivals(model: Multiclass) -> int:
    """How many wrong classes can get a vote."""
    return int(np.count_nonzero(model.shares[1:] != 0))


def right_or_wrong(model: Multiclass) -> Voters:
    """The same members, with all the wrong classes taken as one."""
    return Voters().substitute(p=1 - model.wrong, L=model.L)


def _most_votes(rule: Rule, model: Multiclass) -> int:
    return VAST if rivals(model) <= 1 else most_votes(rivals(model) + 1)


@register(Vote, under=Multiclass, most=_most_votes, when=more_than_counts)
def vote(model: Multiclass, ties: Ties) -> Expr:
    """Eq. 4.4. Against one rival the plurality is the majority."""
    if rivals(model) <= 1:
        return formula_of("error", Vote(), right_or_wrong(model), ties)
    return _over_shares(PluralityError, model, Word(ties))


def _most_with_quorum(rule: ThresholdVote, model: Multiclass) -> int:
    odd = model.L is not None and np.all(model.L % 2 == 1)
    return VAST if odd and rule.ratio == S.Half else _most_votes(rule, model)


@register(ThresholdVote, under=Multiclass, most=_most_with_quorum, when=more_than_counts)
def threshold_vote(model: Multiclass, rule: ThresholdVote) -> Expr:
    """Eq. 4.5. A refusal is an error. Half of an odd number leaves no room for a rival."""
    counted = partial(formula_of, "error", rule, right_or_wrong(model))
    if rivals(model) <= 1:
        return counted()
    summed = partial(not_alone_ahead, model, rule)
    return by_parity(model.L, counted, summed) if rule.ratio == S.Half else summed()


def not_alone_ahead(model: Multiclass, rule: ThresholdVote) -> Expr:
    """The probability that the right class does not lead alone with a quorum."""
    return _over_shares(ThresholdVoteError, model, sympify(rule.quorum(model.L)))


@register(WeightedVote, under=Multiclass, when=lambda rule, _: not rule.trained)
def weighted_vote(model: Multiclass, rule: WeightedVote, ties: Ties) -> Expr:
    """Eq. 4.43."""
    weights, classes = given_weights(rule), model.classes
    check_size(len(weights), classes)
    matrices = np.broadcast_to(normalized(model.shares), (len(weights), classes, classes))
    priors = objects([Fraction(index == 0) for index in range(classes)])
    return weighted_error(weights, 0, matrices, priors, ties)


@register(WeightedVote, NaiveBayes, under=Multiclass, most=_most_votes)
def optimal_vote(model: Multiclass, rule: Rule, ties: Ties) -> Expr:
    """The optimal weights are all log(p (c - 1) / (1 - p)), and only their sign matters."""
    shares, classes = normalized(model.shares), model.classes
    if classes == 2:
        return formula_of("error", rule, right_or_wrong(model), ties)
    if has_symbols(shares) or shares[0] * classes < 1:
        raise Unstated(
            "no formula for the optimal weights under Multiclass unless class 0's share is a "
            f"number, 1/{classes} or more"
        )
    return sympify(tie_loss(classes, ties)) if shares[0] * classes == 1 else vote(model, ties)


def _over_shares(node: type[Multinomial], model: Multiclass, option: Expr) -> Expr:
    """The node; with symbols for shares and a small L, its polynomial."""
    shares = normalized(model.shares)
    if has_symbols(shares):
        return node(Tuple(*shares), model.L, option).doit()
    return node(Numbers(shares), model.L, option)
