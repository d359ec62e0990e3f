"""Weighted votes and weighted averages of members that are alike."""

import math
from fractions import Fraction

import numpy as np
from sympy import Add, Eq, Expr, Rational, S

from fusionerr.arguments.parameters import exact
from fusionerr.arguments.ties import OPPOSITE, Ties
from fusionerr.exceptions import NoFormula, Unstated
from fusionerr.formulas.build import formula_of, same_as
from fusionerr.formulas.counting import MOST_OF_LAW, fewer_right
from fusionerr.formulas.table import ASYMPTOTIC, SIDES, TIE, Quantity, register
from fusionerr.formulas.textbook import normal_mean
from fusionerr.models.base import Model
from fusionerr.models.noises.normal import Normal
from fusionerr.models.probabilities import has_symbols
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import NaiveBayes, Single, Vote, WeightedVote
from fusionerr.rules.soft import Average, WeightedAverage
from fusionerr.special.core.arithmetic import objects, whole_numbers
from fusionerr.special.core.fractions import as_ratio
from fusionerr.special.weighted import weighted_vote_masses
from fusionerr.special.whole_scores import whole_weights
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.atoms import Numbers, Option
from fusionerr.symbolic.votes import WeightedVoteError

#: The most members whose coalitions are counted by size. Independent ones can do without that.
_MOST_COUNTED, _FEW = 201, 24


def has_weights(rule: Rule, model: Model) -> bool:
    return not rule.trained


def _is_trained_alike(rule: Rule, model: Model) -> bool:
    return rule.trained and model.alike


@register(WeightedAverage, under=Normal, mirror=True, marginal=True, when=has_weights)
def weighted_average(model: Normal, rule: WeightedAverage, ties: Ties) -> Expr:
    return normal_mean(model, *gain_and_inflation(rule, model.rho), ties)


def gain_and_inflation(rule: WeightedAverage, rho: Expr) -> tuple[Expr, Expr]:
    """What `normal_mean` takes, for these weights. Equal ones give √L and 1 + (L - 1) ρ."""
    weights = [exact(weight) for weight in rule.weights]
    total, squares = Add(*weights), Add(*(weight**2 for weight in weights))
    return total / squares**S.Half, 1 + (total**2 / squares - 1) * rho


# The mean squared error is convex in the weights, and treats alike members alike.
same_as(Average(), WeightedAverage, under=Model, of=(*SIDES, *ASYMPTOTIC), when=_is_trained_alike)


def given_weights(rule: Rule) -> np.ndarray:
    """The weights as fractions, so that 0.1 + 0.2 ties with 0.3, and three of 1/3 with 1."""
    weights = objects([as_ratio(weight) for weight in rule.member_weights or ()])
    if has_symbols(weights):
        raise NoFormula(f"no formula for {rule}: who wins depends on the weights, so give numbers")
    return weights


def _follows_all(rule: Rule, model: Model) -> bool:
    return _is_trained_alike(rule, model) and model.classes == 2 and not model.has_priors


@register(WeightedVote, NaiveBayes, under=Model, most=MOST_OF_LAW, when=_follows_all)
def optimal_vote(model: Model, ties: Ties) -> Expr:
    """The weights are equal, and have the sign of p - 1/2."""
    p = formula_of("accuracy", Single(), model)
    # A mean over items may be exactly 1/2, which floats would miss.
    p = p.doit() if p.is_number else p
    return cases(
        (lambda: formula_of("error", Vote(), model, ties), p > S.Half),
        (lambda: TIE[ties], Eq(p, S.Half)),
        (lambda: formula_of("accuracy", Vote(), model, OPPOSITE[ties]), True),
    )


@register(WeightedVote, under=Voters, when=lambda rule, model: not (rule.trained or model.latent))
def independent(model: Voters, rule: WeightedVote, ties: Ties) -> Expr:
    """Independent members may be many, and may have negative weights."""
    weights = given_weights(rule)
    if len(weights) > _FEW or weights.min() < 0:
        return WeightedVoteError(Numbers(weights), model.p, Option(ties))
    return coalitions(model, rule, ties)


def _has_coalitions(rule: Rule, model: Model) -> bool:
    return not rule.trained and model.alike and model.classes == 2


def _countable(of: Quantity, rule: Rule, model: Model) -> int:
    weights = given_weights(rule)
    if len(weights) > _MOST_COUNTED or weights.min() < 0:
        raise Unstated(f"a negative weight, or more than {_MOST_COUNTED} weights")
    return MOST_OF_LAW(of, rule, model)


@register(WeightedVote, under=Model, most=_countable, when=_has_coalitions)
@register(WeightedVote, under=Voters, most=_countable, when=has_weights, marginal=True)
def coalitions(model: Model, rule: WeightedVote, ties: Ties) -> Expr:
    """Given how many members are right, every coalition of that size is as likely as the next."""
    _countable("error", rule, model)
    weights, L = given_weights(rule), len(rule.weights)
    lost = _losing_shares(*whole_weights(weights), ties)
    steps = ((k, lost[k - 1] - lost[k]) for k in range(1, L + 1))
    return lost[L] + Add(*(step * fewer_right(model, k) for k, step in steps if step))


def _losing_shares(weights: list[int], slack: int, ties: Ties) -> list[Expr]:
    """For each size, the share of the coalitions that lose."""
    # At odds of `base` to 1, a mass in whole numbers has the counts by size for its digits.
    heavy = [weight for weight in weights if weight]
    L, base = len(weights), 2 ** (len(weights) + 1)
    accuracies = [Fraction(base, base + 1)] * len(heavy)
    lost, won = weighted_vote_masses(heavy, slack, accuracies, ties, whole_numbers)
    halves = 2 * (base + 1) ** L * lost // (lost + won)
    return [Rational(halves // base**size % base, 2 * math.comb(L, size)) for size in range(L + 1)]
