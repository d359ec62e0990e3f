"""The error of six fusion rules: Tables 5.3 and 5.4 of Kuncheva, for any noise and any L.

Each of L independent members reports p plus noise, as its support for the likelier of two classes.
X is the noise in its standard form, with density f and distribution function F. A member is wrong
where its support is below 1/2: that is, where X is below z, which has the probability q = F(z).
"""

from sympy import Eq, Expr, Lambda, Piecewise, S, sqrt

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.table import LARGE, TIE, register
from fusionerr.models.base import IID
from fusionerr.models.noises.normal import Normal
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.rules.labels import Majority, Oracle, Single, Vote
from fusionerr.rules.soft import Average, AverageCLT, Maximum, Median, Minimum
from fusionerr.symbolic.binomial import BinomialTail, Power, every, middle_binomial
from fusionerr.symbolic.cases import by_parity, cases
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import x, z
from fusionerr.symbolic.distributions import Difference, NormalCDF, PositivePart
from fusionerr.symbolic.interpolation import At

# One member


@register(Single, under=IID, marginal=True)
def single(model: IID) -> Expr:
    """One member is wrong: q."""
    return model.wrong


# Minimum and maximum


@register(Minimum, Maximum, under=Uniform, most=LARGE, mirror=True)
def uniform_minimum(model: Uniform) -> Expr:
    """Eq. A.15: ½ ((1 - 2p)/(2b) + 1)^L."""
    p, b, L = model.p, model.b, model.L
    return Piecewise(
        (every(PositivePart((HALF - p + b) / b), L) / 2, p >= HALF),
        (1 - every(PositivePart((p - HALF + b) / b), L) / 2, True),
    )


@register(Minimum, Maximum, under=NoiseModel, most=LARGE, mirror=True)
def minimum(model: NoiseModel) -> Expr:
    """With two classes, both rules err where the midrange is below 1/2."""
    return midrange_below(model, model.ends[0])


def midrange_below(model: NoiseModel, start: Expr) -> Expr:
    """The least X is some x above `start`, and the others lie between x and 2z - x."""
    F, L = model.F, model.L
    others_between = Power(Difference(F(2 * z - x), F(x)), L - 1)
    return At(Lambda(z, L * model.integral(others_between, start, z)), model.position(HALF))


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
        (lambda: S.Zero, p > HALF),
        (lambda: TIE[ties], Eq(p, HALF)),
        (lambda: S.One, True),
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


# Vote and median


@register(Vote, Majority, under=IID, when=lambda rule, model: rule.counts(model.classes))
def vote(model: IID, ties: Ties) -> Expr:
    """Eq. 4.7: (L + 1)/2 members or more are wrong.

    For even L, a fair draw on a tie is the same as leaving one member out.
    """
    q, L = model.wrong, model.L
    k, n = {"split": (L / 2, L - 1), "error": (L / 2, L), "correct": (L / 2 + 1, L)}[ties]
    return by_parity(L, lambda: BinomialTail((L + 1) / 2, L, q), lambda: BinomialTail(k, n, q))


@register(Median, under=NoiseModel, most=LARGE, mirror=True)
def median(model: NoiseModel) -> Expr:
    """For odd L this is the vote."""
    q, L = model.wrong, model.L
    return by_parity(
        L, lambda: BinomialTail((L + 1) / 2, L, q), lambda: middle_pair_below(model, model.ends[0])
    )


def middle_pair_below(model: NoiseModel, start: Expr) -> Expr:
    """Of L = 2m, the mth X is some x above `start`, and the next is below 2z - x."""
    F, m = model.F, model.L / 2
    next_is_near = Difference(Power(complement(F(x)), m), Power(complement(F(2 * z - x)), m))
    integral = model.integral(Power(F(x), m - 1) * next_is_near, start, z)
    return At(Lambda(z, m * middle_binomial(model.L) * integral), model.position(HALF))


# Oracle


@register(Oracle, under=IID)
def oracle(model: IID) -> Expr:
    """Every member is wrong: q^L."""
    return every(model.wrong, model.L)
