"""Soft outputs on many classes.

The classes' noises are independent, and so are their fused supports. A soft rule thus takes the
argmax of shifted draws from one distribution. So does a member's vote, and the votes are then
multinomial.
"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from sympy import Add, Dummy, Eq, Expr, Heaviside, Lambda, Max, Mul, Piecewise, S, exp, sqrt

from fusionerr.arguments.parameters import is_infinite, is_numeric
from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.exceptions import NoFormula
from fusionerr.formulas.asymptotics import LEAST_MEAN, chernoff, condorcet
from fusionerr.formulas.build import formula_of, same_as
from fusionerr.formulas.clipped import correlation
from fusionerr.formulas.counting import counts, has_share, more_than_counts, too_few
from fusionerr.formulas.resolve import most_of
from fusionerr.formulas.table import ENDINGS, LARGE, Quantity, register
from fusionerr.formulas.textbook import EXTREMES, no_variance
from fusionerr.formulas.weighted import gain_and_inflation, has_weights
from fusionerr.models.base import Model
from fusionerr.models.noises.cauchy import Cauchy
from fusionerr.models.noises.laplace import Laplace
from fusionerr.models.noises.logistic import Logistic
from fusionerr.models.noises.normal import Normal
from fusionerr.models.probabilities import has_symbols
from fusionerr.models.soft import NoiseModel
from fusionerr.models.soft_multiclass import SoftMulticlass
from fusionerr.rules import soft
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, Single, ThresholdVote, Vote, WeightedVote
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.plurality import most_votes
from fusionerr.symbolic.argmax import Argmax, FusedNoise
from fusionerr.symbolic.binomial import BinomialMass, BinomialTail, Power
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.complement_rules import WithComplement
from fusionerr.symbolic.core.atoms import Option
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import x
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.plurality import Ending, PluralityError, ThresholdVoteError, VoteAtShares
from fusionerr.symbolic.quadrature import Quadrature
from fusionerr.symbolic.tables import FEW, Rows

_NORMAL = (SoftMulticlass, Normal)

w = Dummy("w", dummy_index=20)


def _posteriors(model: SoftMulticlass) -> list[Any]:
    return as_fractions(model.posteriors).tolist()


def _argmax(model: SoftMulticlass, fused: FusedNoise, of: Quantity) -> Expr:
    posteriors = _posteriors(model)
    if of != "added_error":
        return Argmax(posteriors, fused, interpolated=True).error()
    # With symbols the added error is measured from class 0, which need not be the likeliest.
    behind = _greatest_posterior(model) - posteriors[0] if has_symbols(model.posteriors) else 0
    return behind + Argmax(posteriors, fused).added_error()


def _greatest_posterior(model: SoftMulticlass) -> Expr:
    return Max(*_posteriors(model)) if has_symbols(model.posteriors) else S(max(_posteriors(model)))


def _ranked(noise: NoiseModel, k: Any = 1, L: Any = 1) -> FusedNoise:
    """The kth smallest of L draws of the noise. By default it is one member's noise."""
    F = noise.F(x)
    # At either end the binomial probabilities are plain powers, which are quicker.
    if k in (1, L):
        others = Power(complement(F) if k == 1 else F, S(L) - 1)
    else:
        others = BinomialMass(k - 1, L - 1, F)

    def cdf(level: Expr) -> Expr:
        return Power(noise.F(level), L) if k == L else BinomialTail(k, L, noise.F(level))

    def mean(weight: Expr, upper: bool) -> Expr:
        return noise.integral(L * others * weight, *noise.ends)

    return FusedNoise(cdf, mean, noise.ends, noise.spread)


# Soft rules


def _finite(rule: Rule, model: Model) -> bool:
    return is_infinite(model.L) is not True


soft_rule = partial(register, under=SoftMulticlass, of=("error", "added_error"), when=_finite)


@soft_rule(Single)
def single(model: SoftMulticlass, of: Quantity) -> Expr:
    return _argmax(model, _ranked(model.noise), of)


@soft_rule(*EXTREMES, most=LARGE, obstacle=correlation)
def order_statistic(model: SoftMulticlass, rule: Rule, of: Quantity) -> Expr:
    k = model.L if isinstance(rule, soft.Maximum) else rule.fewest
    return _argmax(model, _ranked(model.noise, k, model.L), of)


@np.errstate(invalid="ignore")
def _even_or_correlated(model: SoftMulticlass) -> str:
    return "an even L" if is_numeric(model.L) and np.any(model.L % 2 == 0) else correlation(model)


@soft_rule(soft.Median, most=LARGE, obstacle=_even_or_correlated)
def median(model: SoftMulticlass, of: Quantity) -> Expr:
    middle = _ranked(model.noise, (model.L + 1) / 2, model.L)
    return cases((lambda: _argmax(model, middle, of), Eq(model.L % 2, 1)))


def _no_closed_sum(model: SoftMulticlass) -> str:
    convolved = model.noise.sum_cdf(x, Dummy()).has(Inexact)
    return "a noise whose sum has no closed form" if convolved else ""


@soft_rule(soft.Average, most=LARGE, obstacle=_no_closed_sum)
def average(model: SoftMulticlass, of: Quantity) -> Expr:
    noise, L = model.noise, model.L

    def cdf(level: Expr) -> Expr:
        return noise.sum_cdf(L * level, L)

    def mean(weight: Expr, upper: bool) -> Expr:
        density = (-complement(cdf(x)) if upper else cdf(x)).diff(x)
        return Quadrature(Lambda(x, density * weight), *noise.ends)

    return _argmax(model, FusedNoise(cdf, mean, noise.ends, noise.spread), of)


@soft_rule(soft.Average, soft.AverageCLT, under=_NORMAL)
@soft_rule(soft.WeightedAverage, under=_NORMAL, when=has_weights)
@register(soft.Average, soft.AverageCLT, under=_NORMAL, of="limit")
def normal_average(model: SoftMulticlass, rule: Rule, of: Quantity, ties: Ties) -> Expr:
    """A linear rule is one member with less noise. At rho = -1/(L - 1) none is left.

    As L grows, the members' own noise averages out, and the part that they share remains.
    """
    sigma, rho, L = (model.parameters[name] for name in ("sigma", "rho", "L"))
    gain, inflation = (1, rho) if of == "limit" else (sqrt(L), 1 + (L - 1) * rho)
    ties = "split" if of == "limit" else ties
    if isinstance(rule, soft.WeightedAverage):
        gain, inflation = gain_and_inflation(rule, rho)
    return cases(
        (lambda: _normal(model, sigma * sqrt(inflation) / gain, of), inflation > 0),
        (lambda: S.Zero if of == "added_error" else _noiseless(model, ties), True),
    )


@soft_rule(soft.AverageCLT, obstacle=lambda m: no_variance(m.noise))
def average_clt(model: SoftMulticlass, of: Quantity) -> Expr:
    return _normal(model, model.noise.spread * sqrt(model.noise.variance / model.L), of)


def _normal(model: SoftMulticlass, sigma: Expr, of: Quantity) -> Expr:
    return _argmax(model, _ranked(Normal().substitute(sigma=sigma)), of)


def _noiseless(model: SoftMulticlass, ties: Ties = "split") -> Expr:
    """The error of a rule that sees the posteriors themselves."""
    own, *rivals = posteriors = _posteriors(model)
    if has_symbols(model.posteriors):
        return Piecewise((0, own > Max(*rivals)), (1, own < Max(*rivals)))
    return S(tie_loss(posteriors.count(own), ties)) if own >= max(rivals) else S.One


# Rules on labels


def _votes(model: SoftMulticlass) -> Argmax:
    return Argmax(_posteriors(model), _ranked(model.noise))


@register(CountingRule, under=SoftMulticlass, most=LARGE, when=counts, obstacle=correlation)
def counting(model: SoftMulticlass, rule: CountingRule, ties: Ties) -> Expr:
    q, L = _votes(model).error(), model.L
    return too_few(lambda k: BinomialTail(L - k + 1, L, q), rule, L, ties)


def _most_votes(of: Quantity, rule: Rule, model: SoftMulticlass) -> int:
    return most_votes(model.classes)


tallied = partial(register, under=SoftMulticlass, most=_most_votes, obstacle=correlation)


@tallied(Vote, when=more_than_counts)
def vote(model: SoftMulticlass, ties: Ties) -> Expr:
    return VoteAtShares(
        Lambda(w, PluralityError(w, model.L, Option(ties))), *_votes(model).shares()
    )


@tallied(ThresholdVote, when=more_than_counts)
@tallied(ThresholdVote, of=ENDINGS, when=lambda _, model: model.classes > 2)
def threshold_vote(model: SoftMulticlass, rule: ThresholdVote, of: Quantity) -> Expr:
    error = ThresholdVoteError(w, model.L, rule.quorum(model.L))
    body = error if of == "error" else Ending(error, Option(of))
    return VoteAtShares(Lambda(w, body), *_votes(model).shares())


# The probability of the wrong class


def _too_varied(model: SoftMulticlass) -> str:
    return f"over {FEW} different posteriors" if len({*model.posteriors.tolist()}) > FEW else ""


any_rule = partial(register, Rule, under=SoftMulticlass, when=lambda rule, _: not rule.may_refuse)


@any_rule(of="added_error", most=most_of("error"), obstacle=_too_varied)
def added_error(model: SoftMulticlass, rule: Rule, ties: Ties) -> Expr:
    """A class is chosen as often as it would be right in the place of class 0."""
    if ties != "split" and isinstance(rule, Vote | WeightedVote):
        raise NoFormula(f"ties={ties!r} does not say which class a tie goes to; use ties='split'")
    top, posteriors, terms = _greatest_posterior(model), _posteriors(model), []
    for posterior, n in Counter(posteriors).items():
        if top != posterior:
            first = np.roll(model.posteriors, -posteriors.index(posterior))
            chosen = formula_of("accuracy", rule, Model.substitute(model, posteriors=first))
            terms.append(n * (top - posterior) * chosen)
    return Add(*terms)


@register(Rule, under=SoftMulticlass, of="misclassification", most=most_of("added_error"))
def misclassification(model: SoftMulticlass, rule: Rule, ties: Ties) -> Expr:
    """The Bayes error, and what the rule adds to it."""
    return 1 - _greatest_posterior(model) + formula_of("added_error", rule, model, ties)


# As L grows


limit = partial(register, under=SoftMulticlass, of="limit", obstacle=correlation)


@limit(Vote)
@limit(soft.Average, soft.AverageCLT, when=lambda _, model: model.noise.mean is not None)
@limit(*EXTREMES, under=_NORMAL)
@limit(soft.Minimum, soft.OrderStatistic, when=lambda _, model: model.noise.ends[0].is_finite)
@limit(soft.Maximum, when=lambda _, model: model.noise.ends[1].is_finite)
def consistent(model: SoftMulticlass) -> Expr:
    """The fused noise tends to a point, and the most votes go to the greatest posterior."""
    return _noiseless(model)


@limit(soft.Median)
def median_limit(model: SoftMulticlass) -> Expr:
    """Where the noise's median falls in a gap, each class's tends to either edge by a fair coin.

    A median nears the upper edge from above and the lower from below, so the upper wins a tie.
    """
    if (gap := model.noise.median_gap * model.noise.spread) == 0:
        return _noiseless(model)
    own, *_ = posteriors = _posteriors(model)
    rivals = Counter(p for p in posteriors if p != own)
    n = len(posteriors) - rivals.total()

    def beaten(edge: int) -> Expr:
        """That all classes with another posterior lose to class 0's median at this edge."""

        def below(p: Any) -> Expr:
            level, across = Heaviside(own - p), Heaviside(own - p + (2 * edge - 1) * gap, edge)
            return (level + across) / 2

        return Mul(*(below(p) ** times for p, times in rivals.items()))

    # The best of the n classes with class 0's posterior is at the lower edge only if all are.
    return 1 - (beaten(1) + (beaten(0) - beaten(1)) / 2**n) / n


same_as(Single(), soft.Average, under=(SoftMulticlass, Cauchy), of="limit")


@limit(soft.Maximum, under=(SoftMulticlass, Laplace | Logistic))
def gumbel(model: SoftMulticlass) -> Expr:
    """The maxima have Gumbel's distribution, and the probabilities to win are a softmax."""
    own, *rivals = _posteriors(model)
    odds = Rows(d=[own - p for p in rivals]).total(lambda d: exp(-d / model.noise.spread))
    return WithComplement(odds / (1 + odds), 1 / (1 + odds))


@limit(CountingRule, when=has_share)
def counted_limit(model: SoftMulticlass, rule: CountingRule) -> Expr:
    """Condorcet's theorem, unless an integral cannot tell the accuracy from the share needed."""
    if model.classes == 2 and rule.share == S.Half:
        return _noiseless(model)
    if rule.share in (0, 1):
        return condorcet(model, rule)
    if (lead := _votes(model).error() - 1 + rule.share).is_Rational:
        return Heaviside(lead)
    return Piecewise((1, lead > LEAST_MEAN), (0, lead < -LEAST_MEAN))


limit(CountingRule, of="exponent", when=has_share)(chernoff)
