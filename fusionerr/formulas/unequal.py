"""Independent voters that differ: in their accuracy on two classes, or in confusion matrices."""

import itertools
from functools import partial

import numpy as np
from sympy import Add, Expr, Heaviside, Min, Mul, S, sympify

from fusionerr.arguments.parameters import number
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, NoFormula, spelled
from fusionerr.formulas.counting import law, too_few
from fusionerr.formulas.table import ENDINGS, TIE, Quantity, register
from fusionerr.formulas.weighted import given_weights, has_weights
from fusionerr.models.evidence import evidence
from fusionerr.models.given import Given
from fusionerr.models.probabilities import has_symbols
from fusionerr.models.unequal import Confusions, UnequalVoters
from fusionerr.rules import labels
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import KOutOfN, NaiveBayes, Single, ThresholdVote, Vote, WeightedVote
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.weighted import check_size
from fusionerr.symbolic import votes
from fusionerr.symbolic.core.atoms import Numbers, Option
from fusionerr.symbolic.core.outcomes import in_accuracies, polynomial, within_reach
from fusionerr.symbolic.plurality import Ending

#: A little over a million, so that the odd size just past it is in.
MOST_MEMBERS = 2**20
#: The most members of unlike weights. Whether they can be summed depends on the weights.
_check_weighable = partial(within_reach, most=20_001, what="an exact vote with unlike weights")
_MOST_SYMBOLIC_CELLS = 3**7


@law(under=UnequalVoters, most=MOST_MEMBERS)
def members(model: UnequalVoters, k: Expr) -> Expr:
    return poisson_binomial(model.accuracies, k)


def poisson_binomial(accuracies: np.ndarray, k: Expr) -> Expr:
    """The probability that fewer than k members with these accuracies are right."""
    return in_accuracies(votes.PoissonBinomialCDF(k - 1, numbers(accuracies)), accuracies)


@register(Single, under=UnequalVoters, most=MOST_MEMBERS)
@register(Single, under=Confusions)
def single(model: UnequalVoters | Confusions) -> Expr:
    if isinstance(model, Confusions) or has_symbols(model.accuracies):
        return 1 - Add(*evidence(model).accuracies) / model.L
    return votes.MeanError(numbers(model.accuracies))


@register(WeightedVote, under=UnequalVoters, most=MOST_MEMBERS, when=has_weights)
def weighted_vote(model: UnequalVoters, rule: WeightedVote, ties: Ties) -> Expr:
    """Eq. 4.43."""
    if len({*map(abs, rule.weights)} - {0}) > 1:
        _check_weighable(model.L)
    weights = given_weights(rule)
    if len({*map(abs, weights)} - {0}) <= 1:
        return _signed_majority(weights, model.accuracies, ties)
    accuracies = as_fractions(model.accuracies)
    error = votes.WeightedVoteError(Numbers(weights), Numbers(accuracies), Option(ties))
    return in_accuracies(error, accuracies)


@register(WeightedVote, NaiveBayes, under=UnequalVoters, most=MOST_MEMBERS)
def optimal_vote(model: UnequalVoters, ties: Ties) -> Expr:
    """Theorem 4.2. A member that is always right, or always wrong, tells the class by itself."""
    accuracies = model.accuracies
    if has_symbols(accuracies):
        known = evidence(model)
        return bayes_error(known.even_matrices(), known.priors, ties)
    if accuracies.min() == 0 or accuracies.max() == 1:
        return S.Zero
    distinct = np.unique(accuracies)
    if len(distinct) <= 3 and len({abs(2 * p - 1) for p in as_fractions(distinct)} - {0}) <= 1:
        return _signed_majority(2 * accuracies - 1, accuracies, ties)
    _check_weighable(model.L)
    return votes.OptimalVoteError(numbers(accuracies), Option(ties))


def bayes_error(
    matrices: np.ndarray, priors: np.ndarray, ties: Ties, truth: int | None = None
) -> Expr:
    """Theorem 4.3 with symbols: each pattern of votes goes to the class that makes it likeliest."""
    L, classes, _ = matrices.shape
    if ties != "split" or classes**L > 256:
        raise NoFormula(
            "with symbols for accuracies, the optimal rules have a formula only for ties='split' "
            f"and at most 256 patterns of votes; "
            f"with numbers, {spelled('fe.simulate')} estimates it too"
        )
    masses = [
        [sympify(priors[k]) * Mul(*matrices[range(L), k, said]) for k in range(classes)]
        for said in itertools.product(range(classes), repeat=L)
    ]
    if truth is None:
        # All but the greatest mass of a pattern is error, which is summed so that nothing cancels.
        rests = ([Add(*row[:k], *row[k + 1 :]) for k in range(classes)] for row in masses)
        return Add(*(Min(*row, evaluate=False) for row in rests))

    def lost(row: list[Expr]) -> Expr:
        leads = [row[truth] - mass for mass in row]
        level = Add(*(Heaviside(-lead, 1) for lead in leads))
        return 1 - Mul(*(Heaviside(lead, 1) for lead in leads)) / level

    patterns = itertools.product(*matrices[:, truth])
    return Add(*(Mul(*said) * lost(row) for said, row in zip(patterns, masses, strict=True)))


def numbers(array: np.ndarray) -> Numbers:
    """A model's array as a node's argument. Floats go as they are, since they may be many."""
    return Numbers(as_fractions(array) if array.dtype == object else array)


def _signed_majority(signs: np.ndarray, accuracies: np.ndarray, ties: Ties) -> Expr:
    """Weights of one size: a negative one reverses its member's vote, and 0 leaves it out."""
    if signs.min() < 0:
        accuracies = as_fractions(accuracies)
    counted = np.where(signs > 0, accuracies, 1 - accuracies)[signs != 0]
    if not len(counted):
        return TIE[ties]
    return too_few(partial(poisson_binomial, counted), labels.Majority(), S(len(counted)), ties)


# Confusion matrices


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
    return Add(*(S(w) * poisson_binomial(own, k) for w, own, k in classes if w != 0))


@register(ThresholdVote, under=Confusions, of=("error", *ENDINGS), when=lambda _, m: m.classes > 2)
def threshold_vote(model: Confusions, rule: ThresholdVote, of: Quantity) -> Expr:
    """Eq. 4.5. A refusal is an error, and a quorum above half leaves no room for a rival."""
    quorum = rule.quorum(model.L)
    if of == "error" and 2 * quorum > model.L:
        return over_classes(model, S(quorum))
    error = _enumerated(model, np.ones(model.L), quorum, "error")
    return error if of == "error" else Ending(error, Option(of))


@register(Vote, under=Confusions, when=lambda _, model: model.classes > 2)
@register(WeightedVote, under=Confusions, when=has_weights)
def plurality(model: Confusions, rule: Rule, ties: Ties) -> Expr:
    """Eqs. 4.39 and 4.43."""
    weights = np.ones(model.L) if isinstance(rule, Vote) else given_weights(rule)
    return _enumerated(model, weights, 0, ties)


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
        return bayes_error(matrices, priors, ties, truth)
    assumed = known.even_matrices() if isinstance(rule, WeightedVote) else matrices
    shares = priors if truth is None else as_fractions(1.0 * (np.arange(model.classes) == truth))
    data = map(Numbers, (assumed, priors, matrices, shares))
    return votes.NaiveBayesError(*data, Option(ties))


def weighted_error(
    weights: np.ndarray, quorum: int, matrices: np.ndarray, priors: np.ndarray, ties: Ties
) -> Expr:
    """The weighted plurality's error, summed over every pattern of votes."""
    data = Numbers(as_fractions(weights)), quorum, Numbers(matrices), Numbers(priors)
    error = votes.WeightedPluralityError(*data, Option(ties))
    if not (has_symbols(matrices) or has_symbols(priors)):
        return error
    if len(priors) ** (len(matrices) + 1) > _MOST_SYMBOLIC_CELLS:
        raise BadValue(
            f"with symbols, c ** (L + 1) must be at most {_MOST_SYMBOLIC_CELLS:,}, "
            f"got c = {len(priors)} and L = {len(matrices)}"
        )
    return polynomial(error, [*priors, *matrices.flat])


def _enumerated(model: Confusions, weights: np.ndarray, quorum: int, ties: Ties) -> Expr:
    check_size(model.L, model.classes)
    priors, _, matrices = evidence(model)
    return weighted_error(weights, quorum, matrices, priors, ties)
