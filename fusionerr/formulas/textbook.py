"""The error of six fusion rules: Tables 5.3 and 5.4 of Kuncheva, for any noise and any L.

Each of L independent members reports p plus noise, as its support for the likelier of two classes.
X is the noise in its standard form, with density f and distribution function F. A member is wrong
where its support is below 1/2: that is, where X is below z, which has the probability q = F(z).
"""

from collections.abc import Callable

from sympy import Eq, Expr, Heaviside, Lambda, Min, Piecewise, S, sqrt

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.table import LARGE, TIE, register
from fusionerr.models.base import IID
from fusionerr.models.noises.normal import Normal
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Majority, Oracle, Single, Vote
from fusionerr.rules.soft import Average, AverageCLT, Maximum, Median, Minimum, OrderStatistic
from fusionerr.symbolic.binomial import BinomialTail, Power, TrinomialTail, choose, every
from fusionerr.symbolic.cases import by_parity, cases
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import x, z
from fusionerr.symbolic.distributions import Difference, NormalCDF, PositivePart
from fusionerr.symbolic.interpolation import At

#: The rules that take the kth support from an end, where k is their `fewest`, whatever L is.
EXTREMES = Minimum, Maximum, OrderStatistic

# One member


@register(Single, under=IID, marginal=True)
def single(model: IID) -> Expr:
    """One member is wrong: q."""
    return model.wrong


# Minimum, maximum, median and the other order statistics


@register(Minimum, Maximum, under=Uniform, most=LARGE, mirror=True)
def uniform_minimum(model: Uniform) -> Expr:
    """Eq. A.15: ½ ((1 - 2p)/(2b) + 1)^L."""
    p, b, L = model.p, model.b, model.L
    return Piecewise(
        (every(PositivePart((HALF - p + b) / b), L) / 2, p >= HALF),
        (1 - every(PositivePart((p - HALF + b) / b), L) / 2, True),
    )


@register(*EXTREMES, Median, under=NoiseModel, most=LARGE, mirror=True)
def order_statistic(model: NoiseModel, rule: Rule) -> Expr:
    """For the minimum and the maximum this is L ∫ f(x) (F(2z - x) - F(x))^(L - 1) dx, up to z."""
    return by_rank(model, rule, lambda j: pair_below(model, j, model.ends[0]))


def by_rank(model: NoiseModel, rule: Rule, pair: Callable[[Expr], Expr]) -> Expr:
    """With two classes, a rule decides by the midpoint of the jth lowest and jth highest outputs.

    `pair` gives the error for a j up to L/2. Where the two outputs are one, the rule is the vote.
    """
    L, k = model.L, rule.fewest

    def middle() -> Expr:
        return BinomialTail((L + 1) / 2, L, model.wrong)

    if isinstance(rule, Median):
        return by_parity(L, middle, lambda: pair(L / 2))
    if k == 1:
        return pair(S.One)
    return cases((middle, Eq(L, 2 * k - 1)), (lambda: pair(Min(k, L + 1 - k)), True))


def pair_below(model: NoiseModel, j: Expr, start: Expr) -> Expr:
    """The jth lowest X is some x above `start`, and the jth highest is below 2z - x."""
    F, L = model.F, model.L
    weight = Power(F(x), j - 1) * between(L + 1 - 2 * j, L - j, F(x), F(2 * z - x))
    integral = j * choose(L, j) * model.integral(weight, start, z)
    return At(Lambda(z, integral), model.position(HALF))


def between(k: Expr, n: Expr, low: Expr, high: Expr) -> Expr:
    """Of n draws, none is below the quantile `low`, and k or more are below the quantile `high`."""
    if k == 1 and n != 1:
        return Difference(every(complement(low), n), every(complement(high), n))
    return TrinomialTail(k, n, Difference(high, low), complement(high))


# Average


@register(Average, AverageCLT, under=Normal, mirror=True, marginal=True)
def normal_average(model: Normal, ties: Ties) -> Expr:
    """Φ(√L (½ - p)/σ). A correlation multiplies the variance by 1 + (L - 1) ρ."""
    return normal_mean(model, sqrt(model.L), 1 + (model.L - 1) * model.rho, ties)


def normal_mean(model: Normal, gain: Expr, inflation: Expr, ties: Ties) -> Expr:
    """A linear rule has the variance of one member, times `inflation`, over `gain` squared."""
    p, sigma = model.p, model.sigma
    return cases(
        (lambda: NormalCDF(gain * ((HALF - p) / sigma) / sqrt(inflation)), inflation > 0),
        # At rho = -1/(L - 1) the noises cancel.
        (lambda: Heaviside(HALF - p, TIE[ties]), True),
    )


@register(Average, under=NoiseModel, most=LARGE, mirror=True)
def average(model: NoiseModel) -> Expr:
    """The sum of the L noises is below L z. For uniform noise that is the Irwin–Hall cdf."""
    return model.sum_cdf(model.L * model.position(HALF), model.L)


def no_variance(model: NoiseModel) -> str:
    return "a noise that has no finite variance" if model.variance is None else ""


@register(AverageCLT, under=NoiseModel, mirror=True, obstacle=no_variance)
def average_clt(model: NoiseModel) -> Expr:
    """The average as if it were normal, as Table 5.4 has it."""
    distance = HALF - (model.location + model.spread * model.mean)
    return NormalCDF(sqrt(model.L) * distance / (model.spread * sqrt(model.variance)))


# Vote


@register(Vote, Majority, under=IID, when=lambda rule, model: rule.counts(model.classes))
def vote(model: IID, ties: Ties) -> Expr:
    """Eq. 4.7: (L + 1)/2 members or more are wrong.

    For even L, a fair draw on a tie is the same as leaving one member out.
    """
    q, L = model.wrong, model.L
    k, n = {"split": (L / 2, L - 1), "error": (L / 2, L), "correct": (L / 2 + 1, L)}[ties]
    return by_parity(L, lambda: BinomialTail((L + 1) / 2, L, q), lambda: BinomialTail(k, n, q))


# Oracle


@register(Oracle, under=IID)
def oracle(model: IID) -> Expr:
    """Every member is wrong: q^L."""
    return every(model.wrong, model.L)
