"""Independent voters of unequal accuracy, on two classes."""

import itertools
from functools import partial

import numpy as np
from sympy import Add, Expr, Heaviside, Max, Mul, S, sympify

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import NoFormula, OutOfReach, spelled
from fusionerr.formulas.counting import law, too_few
from fusionerr.formulas.table import TIE, register
from fusionerr.formulas.weighted import given_weights, has_weights
from fusionerr.models.evidence import evidence
from fusionerr.models.probabilities import has_symbols
from fusionerr.models.unequal import UnequalVoters
from fusionerr.rules.labels import Majority, NaiveBayes, Single, WeightedVote
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.whole_scores import whole_weights
from fusionerr.symbolic.core.atoms import Numbers, Word
from fusionerr.symbolic.core.outcomes import check_length, polynomial
from fusionerr.symbolic.votes import (
    MeanError,
    OptimalVoteError,
    PoissonBinomialCDF,
    WeightedVoteError,
    at_most,
    weighted_vote_masses,
)

#: A little over a million, so that the odd size just past it is in.
MOST_MEMBERS = 2**20
#: The most members of unlike weights. Whether they can be summed depends on the weights.
_MOST_WEIGHED = 20_001


@law(under=UnequalVoters, most=MOST_MEMBERS)
def members(model: UnequalVoters, k: Expr) -> Expr:
    return poisson_binomial(model.accuracies, k)


def poisson_binomial(accuracies: np.ndarray, k: Expr) -> Expr:
    """The probability that fewer than k members with these accuracies are right."""
    if has_symbols(accuracies):
        check_length(accuracies)
        return polynomial(partial(at_most, int(k) - 1, as_fractions(accuracies)), accuracies)
    return PoissonBinomialCDF(k - 1, numbers(accuracies))


@register(Single, under=UnequalVoters, most=MOST_MEMBERS)
def single(model: UnequalVoters) -> Expr:
    if has_symbols(model.accuracies):
        return 1 - Add(*as_fractions(model.accuracies)) / model.L
    return MeanError(numbers(model.accuracies))


@register(WeightedVote, under=UnequalVoters, most=MOST_MEMBERS, when=has_weights)
def weighted_vote(model: UnequalVoters, rule: WeightedVote, ties: Ties) -> Expr:
    """Eq. 4.43."""
    if len({*map(abs, rule.weights)} - {0}) > 1:
        _check_weighable(model.L)
    weights = given_weights(rule)
    if len({*map(abs, weights)} - {0}) <= 1:
        return _signed_majority(weights, model.accuracies, ties)
    accuracies = as_fractions(model.accuracies)
    if has_symbols(accuracies):
        check_length(accuracies)
        return polynomial(
            partial(weighted_vote_masses, *whole_weights(weights), accuracies, ties), accuracies
        )
    return WeightedVoteError(Numbers(weights), Numbers(accuracies), Word(ties))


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
    return OptimalVoteError(numbers(accuracies), Word(ties))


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
        return 1 - Add(*(Max(*row, evaluate=False) for row in masses))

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
    return too_few(partial(poisson_binomial, counted), Majority(), S(len(counted)), ties)


def _check_weighable(L: int) -> None:
    if L > _MOST_WEIGHED:
        raise OutOfReach(
            f"L must be at most {_MOST_WEIGHED:,} for an exact vote with unlike weights, got {L:,}"
        )
