"""What the error does as L grows.

The limit is stated where a short argument gives it. The exponent is the limit of -log(P_e)/L with
ties split, and is infinite where a large ensemble never errs.
"""

from collections.abc import Callable
from functools import partial

from sympy import (
    Eq,
    Expr,
    Heaviside,
    Lambda,
    Max,
    Piecewise,
    Rational,
    S,
    exp,
    log,
    oo,
    pi,
    sinc,
    sqrt,
)

from fusionerr.arguments.parameters import exact
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import Unstated
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.clipped import CLIPPED_NOISE, noise_of
from fusionerr.formulas.counting import has_share, more_than_counts
from fusionerr.formulas.table import TIE, VAST, Quantity, register
from fusionerr.formulas.textbook import EXTREMES, no_variance
from fusionerr.models.base import IID, Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.noises.cauchy import Cauchy
from fusionerr.models.noises.laplace import Laplace
from fusionerr.models.noises.logistic import Logistic, LogisticCDF
from fusionerr.models.noises.normal import Normal
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.patterns import Pattern
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import (
    CountingRule,
    Majority,
    NaiveBayes,
    Single,
    ThresholdVote,
    Vote,
    WeightedVote,
)
from fusionerr.rules.soft import Average, AverageCLT, Median, Product
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.chernoff import ChernoffRate, Divergence
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import s, x
from fusionerr.symbolic.core.step_functions import Step
from fusionerr.symbolic.distributions import UniformCDF, never
from fusionerr.symbolic.frozen import FrozenCDF

_BOTH: tuple[Quantity, ...] = ("limit", "exponent")

_LEAST_MEAN = _SMALL_RATE = Rational(1, 10**9)

_LANGEVIN_RATE = Rational(1, 1000)
_ROUNDING = Rational(1, 10**14)

limit = partial(register, of="limit")
exponent = partial(register, of="exponent")


@limit(Single, under=Model, marginal=True)
def single_limit(model: Model) -> Expr:
    return formula_of("error", Single(), model)


@exponent(Single, under=Model)
def single_exponent(model: Model) -> Expr:
    return _unless_never(model, lambda: S.Zero)


@limit(CountingRule, under=IID, when=has_share)
def condorcet(model: IID, rule: CountingRule) -> Expr:
    """The share of right votes tends to 1 - q, and wins if that is above the share needed."""
    q, share = model.wrong, S(rule.share)
    if share in (0, 1):
        sure = _never(model, q) if share else _never(model, complement(q), end=1)
        return Piecewise((1 - share, sure), (share, True))
    if q.has(FrozenCDF) and isinstance(noise := model.voters, NoiseModel):
        # Throughout a gap in the support, a cdf that meets the share misses it by its rounding.
        level = (abs(q - 1 + share) < _ROUNDING) & Eq(noise.f(noise.position(HALF)), 0)
        return Piecewise((HALF, level), (Heaviside(q - 1 + share), True))
    symmetric = isinstance(model, NoiseModel) and model.symmetric and model.median_gap == 0
    if share == HALF and symmetric:
        # Next to p = 1/2, q rounds to 1/2.
        return Heaviside(HALF - model.parameters["p"])
    if isinstance(q, UniformCDF):
        # As one sum of the parameters, it is 0 where they were typed to meet.
        return Heaviside((q.args[0] - 1 + share).as_numer_denom()[0].expand())
    return Heaviside(q - 1 + share)


@exponent(CountingRule, under=IID, when=has_share)
def chernoff(model: IID, rule: CountingRule) -> Expr:
    """The Kullback–Leibler divergence of the share needed from the members' accuracy."""
    q, share = model.wrong, S(rule.share)
    if share == 0:
        return _unless_never(model, lambda: -log(q))
    if share == 1:
        return _unless_never(model, lambda: S.Zero)
    return _unless_never(model, lambda: Divergence(1 - share, q))


@register(WeightedVote, NaiveBayes, under=Voters, of=_BOTH, when=lambda rule, _: rule.trained)
def optimal_vote(model: Voters, of: Quantity, ties: Ties) -> Expr:
    """It follows members with p above 1/2, and opposes those below. At 1/2 every vote is a tie."""
    follows = formula_of(of, Vote(), model.substitute(p=Max(model.p, 1 - model.p)))
    return Piecewise((TIE[ties], Eq(model.p, HALF)), (follows, True)) if of == "limit" else follows


@register(CountingRule, under=Pattern, of=_BOTH, when=has_share)
def pattern(model: Pattern, rule: CountingRule, of: Quantity) -> Expr:
    """The usual count is about L/2. The error is 0 from some L on, or falls no faster than 1/L."""
    q, vast = 1 - model.p, model.substitute(L=S(VAST + 1))
    if vast.usual < rule.needed(vast.L):
        found = Piecewise((2 * q, q < HALF), (1, True)), Eq(q, 0)
    else:
        sure = q < HALF if 2 * vast.usual > vast.L else q <= HALF
        found = Piecewise((2 * q - 1, q > HALF), (0, True)), sure
    return found[0] if of == "limit" else Piecewise((oo, found[1]), (0, True))


@register(Vote, ThresholdVote, under=Multiclass, of=_BOTH, when=more_than_counts)
def plurality(model: Multiclass, rule: CountingRule, of: Quantity) -> Expr:
    """Among many classes only the strongest rival counts, and a quorum if there is one."""
    right, *others = map(exact, model.shares.tolist())
    quorum = rule.ratio if isinstance(rule, ThresholdVote) else None
    if of == "exponent":
        if quorum is not None:
            raise Unstated("no formula for the exponent of a quorum up to half among many classes")
        # The difference of the two square roots, in a form that does not cancel.
        lead = max(0, right - max(others)) / (sqrt(right) + sqrt(max(others)))
        return _unless_never(model, lambda: -log(1 - lead**2))
    won = Rational(int(bool(right >= max(others))), 1 + others.count(right))
    if quorum is None or won == 0:
        return 1 - won
    if right == quorum and won != 1:
        raise Unstated(
            "no formula for the limit where class 0 is level with a rival and the quorum"
        )
    return 1 - won * Heaviside(right - quorum)


@register(Median, under=NoiseModel, of=_BOTH)
@register(Median, under=CLIPPED_NOISE, of=_BOTH)
def median(model: Model, of: Quantity) -> Expr:
    return formula_of(of, Majority(), model)


@limit(*EXTREMES, under=Normal)
def midrange(model: NoiseModel) -> Expr:
    """The midrange of normal outputs tends to p, though slowly."""
    return Heaviside(HALF - model.parameters["p"])


@limit(*EXTREMES, under=Laplace)
@limit(*EXTREMES, under=Logistic)
def exponential_midrange(model: NoiseModel, rule: Rule) -> Expr:
    """The kth lowest and kth highest add up to the log-odds of a Beta(k, k) variable."""
    k = rule.fewest
    return BinomialTail(k, 2 * k - 1, LogisticCDF(2 * model.position(HALF)))


@limit(*EXTREMES, under=Cauchy)
def cauchy_midrange(model: Cauchy) -> Expr:
    return HALF


@limit(*EXTREMES, under=NoiseModel, when=lambda _, model: model.ends != (-oo, oo))
def bounded_midrange(model: NoiseModel) -> Expr:
    """The extremes tend to the ends. If those lie evenly about 1/2, only symmetry gives a limit."""
    if model.symmetric:
        return midrange(model)
    lead = sum(model.ends) / 2 - model.position(HALF)
    return S(int(lead is -oo)) if lead.is_infinite else Piecewise((1, lead < 0), (0, lead > 0))


@limit(*EXTREMES, Product, under=CLIPPED_NOISE)
def vetoes(model: Clipped, rule: Rule, ties: Ties) -> Expr:
    """Sooner or later an output is cut to 0, and another to 1, if they can be."""
    noise = noise_of(model)
    no_zero, no_one = (
        _never(noise, noise.cdf(S.Zero)),
        _never(noise, complement(noise.cdf(S.One)), 1),
    )
    uncut = uncut_product if isinstance(rule, Product) else bounded_midrange
    return cases(
        (lambda: uncut(noise), no_zero & no_one),
        (lambda: S.Zero, no_zero),
        (lambda: S.One, no_one),
        (lambda: TIE[ties], True),
    )


@limit(Product, under=NoiseModel)
def uncut_product(model: NoiseModel) -> Expr:
    return _by_mean(model, lambda: _uncut_mean(model, lambda output: log(output / (1 - output))))


@limit(Average, under=CLIPPED_NOISE)
def clipped_large_numbers(model: Clipped) -> Expr:
    noise = noise_of(model)
    atoms = (complement(noise.cdf(S.One)) - noise.cdf(S.Zero)) / 2
    return _by_mean(noise, lambda: atoms + _uncut_mean(noise, lambda output: output - HALF))


def _by_mean(noise: NoiseModel, lead: Callable[[], Expr]) -> Expr:
    """The limit of a sum of some function of the outputs that is odd about 1/2, by its mean."""
    if noise.symmetric:
        return Heaviside(HALF - noise.parameters["p"])
    # It is 0/0, and refused, where an integral cannot tell the mean from 0. A `Piecewise` would
    # take the cases of a user's density out of the integral.
    below, above = (Heaviside(side * lead() - _LEAST_MEAN, 0) for side in (-1, 1))
    return below / (below + above)


@exponent(*EXTREMES, under=NoiseModel)
def minimum(model: NoiseModel) -> Expr:
    """The lowest outputs reach their bound, and all but a few must stay below its mirror image."""
    if not model.ends[0].is_finite:
        return S.Zero
    return _unless_never(model, lambda: -log(model.cdf(1 - _least(model))))


@exponent(*EXTREMES, under=CLIPPED_NOISE)
def clipped_minimum(model: Clipped) -> Expr:
    """Sooner or later an output is cut to 0, if it can be."""
    noise = noise_of(model)
    is_cut = noise.ends[0].is_finite and _least(noise) < 0
    return cases((lambda: S.Zero, is_cut), (lambda: minimum(noise), True))


@limit(Average, AverageCLT, under=NoiseModel, when=lambda _, model: model.mean is not None)
def large_numbers(model: NoiseModel) -> Expr:
    return Heaviside(HALF - (model.location + model.spread * model.mean))


@limit(Average, under=Cauchy)
def cauchy_average(model: Cauchy) -> Expr:
    return model.wrong


@exponent(Average, under=NoiseModel)
def cramer(model: NoiseModel) -> Expr:
    z = model.position(HALF)

    def rate() -> Expr:
        if (closed := model.rate(z)) is not None:
            return Piecewise((closed, z < 0), (0, True))
        return ChernoffRate(Lambda(s, model.integral(exp(s * (z - x)), *model.ends)))

    return _unless_never(model, rate)


@exponent(Average, under=Uniform)
def uniform_cramer(model: Uniform) -> Expr:
    z, lead = model.position(HALF), (model.p - HALF) / model.b
    rate = ChernoffRate(
        Lambda(s, model.integral(exp(s * (z - x)), *model.ends)), _langevin(lead**2), _LANGEVIN_RATE
    )
    return _unless_never(model, lambda: Piecewise((rate, model.p > HALF), (0, True)))


@exponent(Average, under=Logistic)
def logistic_cramer(model: Logistic) -> Expr:
    z = model.position(HALF)
    generating = exp(s * z) / (sinc(pi * s) * Step(1 - s))
    rate = ChernoffRate(Lambda(s, generating), -_langevin(-((z / pi) ** 2)), _LANGEVIN_RATE)
    return Piecewise((rate, z < 0), (0, True))


def _langevin(square: Expr) -> Expr:
    """The greatest s y - log(sinh(s)/s), as a series in the square of y."""
    factors = (Rational(3, 2), Rational(9, 20), Rational(99, 350), Rational(1539, 7000))
    return sum(factor * square**power for power, factor in enumerate(factors, 1))


@exponent(Average, under=CLIPPED_NOISE)
def clipped_cramer(model: Clipped) -> Expr:
    noise = noise_of(model)
    atoms = noise.cdf(S.Zero) * exp(s / 2) + complement(noise.cdf(S.One)) * exp(-s / 2)
    uncut = _uncut_mean(noise, lambda output: exp(s * (HALF - output)))
    ends = noise.cdf(S.Zero), complement(noise.cdf(S.One))
    lead = (ends[1] - ends[0]) / 2 + _uncut_mean(noise, lambda output: output - HALF)
    square = sum(ends) / 4 + _uncut_mean(noise, lambda output: (output - HALF) ** 2)
    return _unless_never(noise, lambda: _searched(atoms + uncut, lead, square))


@exponent(AverageCLT, under=NoiseModel, obstacle=no_variance)
def average_clt(model: NoiseModel) -> Expr:
    lead = model.mean - model.position(HALF)
    return Piecewise((lead**2 / (2 * model.variance), lead > 0), (0, True))


@exponent(Product, under=NoiseModel)
@exponent(Product, under=CLIPPED_NOISE)
def product(model: Model) -> Expr:
    """Sooner or later an output of 0 vetoes the right class, if there can be one."""
    noise = model.voters
    assert isinstance(noise, NoiseModel)

    def rate() -> Expr:
        lead, square = (_uncut_mean(noise, lambda x, n=n: log(x / (1 - x)) ** n) for n in (1, 2))  # type: ignore[misc]
        return _searched(_uncut_mean(noise, lambda output: (1 / output - 1) ** s), lead, square)

    no_veto = _never(noise, noise.cdf(S.Zero))
    return _unless_never(noise, lambda: cases((rate, no_veto), (lambda: S.Zero, True)))


def _searched(generating: Expr, lead: Expr, square: Expr) -> Expr:
    """Cramér's rate of a bounded variable. Next to a mean of 0, two moments give it."""
    return ChernoffRate(Lambda(s, generating), Step(lead) * lead**2 / (2 * square), _SMALL_RATE)


def _unless_never(model: Model, rate: Callable[[], Expr]) -> Expr:
    """The exponent: infinite where no member is ever wrong, and otherwise `rate`."""
    sure = _never(model, formula_of("error", Single(), model))
    return cases((lambda: oo, sure), (rate, True))


def _never(model: Model, tail: Expr, end: int = 0) -> Expr:
    """Whether a tail's probability is 0. Under a noise without that end it may only underflow."""
    infinite = isinstance(noise := model.voters, NoiseModel) and not noise.ends[end].is_finite
    return S.false if infinite else never(tail)


def _least(noise: NoiseModel) -> Expr:
    return noise.location + noise.spread * noise.ends[0]


def _uncut_mean(noise: NoiseModel, weight: Callable[[Expr], Expr]) -> Expr:
    """The part of a weight's mean that comes from outputs between 0 and 1."""
    start, stop = noise.position(S.Zero), noise.position(S.One)
    return noise.integral(weight(noise.location + noise.spread * x), start, stop)
