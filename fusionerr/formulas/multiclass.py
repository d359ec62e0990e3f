"""Equal, independent voters on many classes."""

from collections import Counter
from fractions import Fraction
from functools import partial

import numpy as np
from sympy import Add, Expr, Heaviside, S, Tuple, log, oo, sqrt, sympify

from fusionerr.arguments.parameters import exact
from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.exceptions import Unstated
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.counting import more_than_counts
from fusionerr.formulas.table import ASYMPTOTIC, ENDINGS, VAST, Quantity, register
from fusionerr.formulas.unequal import weighted_error
from fusionerr.formulas.weighted import given_weights, has_weights
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.probabilities import has_symbols, normalized
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import NaiveBayes, ThresholdVote, Vote, WeightedVote
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.plurality import most_votes
from fusionerr.special.weighted import check_size
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.cases import by_parity, cases
from fusionerr.symbolic.core.atoms import Numbers, Option
from fusionerr.symbolic.plurality import Ending, Multinomial, PluralityError, ThresholdVoteError
from fusionerr.symbolic.remainder import Remainder


def rivals(model: Multiclass) -> int:
    """How many wrong classes can get a vote."""
    return int(np.count_nonzero(model.shares[1:] != 0))


def right_or_wrong(model: Multiclass) -> Voters:
    """The same members, with all the wrong classes taken as one."""
    return Voters().substitute(p=1 - model.wrong, L=model.L)


def _most_votes(of: Quantity, rule: Rule, model: Multiclass) -> int:
    return VAST if rivals(model) <= 1 else most_votes(rivals(model) + 1)


@register(Vote, under=Multiclass, most=_most_votes, when=more_than_counts)
def vote(model: Multiclass, ties: Ties) -> Expr:
    """Eq. 4.4. Against one rival the plurality is the majority."""
    if rivals(model) <= 1:
        return formula_of("error", Vote(), right_or_wrong(model), ties)
    return _over_shares(PluralityError, model, Option(ties))


def _most_with_quorum(of: Quantity, rule: ThresholdVote, model: Multiclass) -> int:
    odd = model.L is not None and np.all(model.L % 2 == 1)
    return VAST if odd and rule.ratio == S.Half else _most_votes(of, rule, model)


@register(ThresholdVote, under=Multiclass, most=_most_with_quorum, when=more_than_counts)
def threshold_vote(model: Multiclass, rule: ThresholdVote) -> Expr:
    """Eq. 4.5. A refusal is an error. Half of an odd number leaves no room for a rival."""
    counted = partial(formula_of, "error", rule, right_or_wrong(model))
    if rivals(model) <= 1:
        return counted()
    summed = partial(_over_shares, ThresholdVoteError, model, S(rule.quorum(model.L)))
    return by_parity(model.L, counted, summed) if rule.ratio == S.Half else summed()


@register(ThresholdVote, under=Multiclass, of=ENDINGS)
def endings(model: Multiclass, rule: ThresholdVote, of: Quantity) -> Expr:
    if rivals(model) <= 1:
        return formula_of(of, rule, right_or_wrong(model))
    shares, L, quorum = normalized(model.shares), model.L, S(rule.quorum(model.L))

    def any_carries(some: np.ndarray) -> Expr:
        """No two classes can both have more than half of the votes."""
        return Add(*(n * BinomialTail(quorum, L, sympify(s)) for s, n in Counter(some).items()))

    def by_counts() -> Expr:
        if of == "wrong":
            return any_carries(shares[1:])
        ranked = np.sort(shares)
        top_fails = BinomialTail(L - quorum + 1, L, sympify(1 - ranked[-1]))
        return Remainder(top_fails, any_carries(ranked[:-1]))

    return cases(
        (by_counts, rule.counts(model.classes) or 2 * quorum > L),
        (lambda: Ending(_over_shares(ThresholdVoteError, model, quorum), Option(of)), True),
    )


@register(WeightedVote, under=Multiclass, when=has_weights)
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


@register(Vote, ThresholdVote, under=Multiclass, of=ASYMPTOTIC, when=more_than_counts)
def as_size_grows(model: Multiclass, rule: Rule, of: Quantity) -> Expr:
    """Among many classes only the strongest rival counts, and a quorum if there is one."""
    if has_symbols(model.shares):
        raise Unstated(f"no formula for the {of} of {rule} where the shares have symbols")
    right, *others = map(exact, model.shares.tolist())
    quorum = rule.ratio if isinstance(rule, ThresholdVote) else None
    if of == "exponent":
        if quorum is not None:
            raise Unstated("no formula for the exponent of a quorum up to half among many classes")
        # The difference of the two square roots, in a form that does not cancel.
        lead = max(0, right - max(others)) / (sqrt(right) + sqrt(max(others)))
        return oo if model.wrong == 0 else -log(1 - lead**2)
    won = S(int(bool(right >= max(others)))) / (1 + others.count(right))
    if quorum is None or won == 0:
        return 1 - won
    if right == quorum and won != 1:
        raise Unstated("no formula for the limit where class 0 ties with a rival and the quorum")
    return 1 - won * Heaviside(right - quorum)


def _over_shares(node: type[Multinomial], model: Multiclass, option: Expr) -> Expr:
    """The node; with symbols for shares and a small L, its polynomial."""
    if has_symbols(shares := normalized(model.shares)):
        return node(Tuple(*shares), model.L, option).doit()
    return node(Numbers(shares), model.L, option)
