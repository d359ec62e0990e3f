"""What the error does as L grows.

The limit is stated where a short argument gives it. The exponent is the limit of -log(P_e)/L with
ties split, and is infinite where a large ensemble never errs.
"""

from collections.abc import Callable
from functools import partial

from sympy import Eq, Expr, Heaviside, Lambda, Max, Piecewise, Rational, S, exp, log, oo, sqrt

from fusionerr._errors import Unstated
from fusionerr._parameters import exact
from fusionerr._ties import Ties
from fusionerr.formulas.clipped import NOISE, noise_of
from fusionerr.formulas.counting import counts
from fusionerr.formulas.table import TIE, VAST, Quantity, formula_of, register
from fusionerr.formulas.textbook import no_variance
from fusionerr.models.base import IID, Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.noises.normal import Normal
from fusionerr.models.patterns import Pattern
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.models.voters import Voters
from fusionerr.rules.labels import (
    CountingRule,
    Majority,
    NaiveBayes,
    Single,
    ThresholdVote,
    Vote,
    WeightedVote,
)
from fusionerr.rules.soft import Average, AverageCLT, Maximum, Median, Minimum, Product
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.chernoff import ChernoffRate
from fusionerr.symbolic.core.binder import s, x
from fusionerr.symbolic.core.complement import complement

_BOTH: tuple[Quantity, ...] = ("limit", "exponent")

limit = partial(register, of="limit")
exponent = partial(register, of="exponent")


def _has_share(rule: CountingRule, model: Model) -> bool:
    return rule.share is not None and counts(rule, model)


@limit(Single, under=Model, marginal=True)
def single_limit(model: Model) -> Expr:
    return formula_of("error", Single(), model)


@exponent(Single, under=Model)
def single_exponent(model: Model) -> Expr:
    return _unless_never(model, lambda: S.Zero)


@limit(CountingRule, under=IID, when=_has_share)
def condorcet(model: IID, rule: CountingRule) -> Expr:
    """The share of right votes tends to 1 - q, and wins if that is above the share needed."""
    q, share = model.wrong, S(rule.share)
    if share == 0:
        return Heaviside(-complement(q), 1)
    return Heaviside(q - (1 - share), 0 if share == 1 else HALF)


@exponent(CountingRule, under=IID, when=_has_share)
def chernoff(model: IID, rule: CountingRule) -> Expr:
    """The Kullback–Leibler divergence of the share needed from the members' accuracy."""
    q, p, share = model.wrong, complement(model.wrong), S(rule.share)
    if share == 0:
        return _unless_never(model, lambda: -log(q))
    if share in (HALF, 1):
        rate = -log(4 * q * p) / 2 if share == HALF else S.Zero
    else:
        rate = share * (log(share) - log(p)) + (1 - share) * (log(1 - share) - log(q))
    return _unless_never(model, lambda: Piecewise((rate, q < 1 - share), (0, True)))


@register(WeightedVote, NaiveBayes, under=Voters, of=_BOTH, when=lambda rule, _: rule.trained)
def optimal_vote(model: Voters, of: Quantity, ties: Ties) -> Expr:
    """It follows members above chance, and opposes those below. At chance every vote is a tie."""
    follows = formula_of(of, Vote(), model.substitute(p=Max(model.p, 1 - model.p)))
    return Piecewise((TIE[ties], Eq(model.p, HALF)), (follows, True)) if of == "limit" else follows


@register(CountingRule, under=Pattern, of=_BOTH, when=_has_share)
def pattern(model: Pattern, rule: CountingRule, of: Quantity) -> Expr:
    """The usual count is about L/2. The error is 0 from some L on, or falls no faster than 1/L."""
    q, vast = 1 - model.p, model.substitute(L=S(VAST + 1))
    if vast.usual < rule.needed(vast.L):
        found = Piecewise((2 * q, q < HALF), (1, True)), Eq(q, 0)
    else:
        never = q < HALF if 2 * vast.usual > vast.L else q <= HALF
        found = Piecewise((2 * q - 1, q > HALF), (0, True)), never
    return found[0] if of == "limit" else Piecewise((oo, found[1]), (0, True))


@register(Vote, ThresholdVote, under=Multiclass, of=_BOTH, when=lambda *pair: not counts(*pair))
def plurality(model: Multiclass, rule: CountingRule, of: Quantity) -> Expr:
    """Among many classes only the strongest rival counts, and a quorum if there is one."""
    right, *others = map(exact, model.shares.tolist())
    quorum = rule.ratio if isinstance(rule, ThresholdVote) else None
    if of == "exponent":
        if quorum is not None:
            raise Unstated("no formula for the exponent of a quorum up to half among many classes")
        return _unless_never(model, lambda: -log(1 - Max(0, sqrt(right) - sqrt(max(others))) ** 2))
    won = Rational(int(bool(right >= max(others))), 1 + others.count(right))
    if quorum is None or won == 0:
        return 1 - won
    if right == quorum and won != 1:
        raise Unstated(
            "no formula for the limit where class 0 is level with a rival and the quorum"
        )
    return 1 - won * Heaviside(right - quorum)


@register(Median, under=NoiseModel, of=_BOTH)
@register(Median, under=NOISE, of=_BOTH)
def median(model: Model, of: Quantity) -> Expr:
    return formula_of(of, Majority(), model)


@limit(Minimum, Maximum, under=Normal)
def midrange(model: Normal) -> Expr:
    """The midrange of normal outputs tends to p, though slowly."""
    return Heaviside(HALF - model.p)


@exponent(Minimum, Maximum, under=NoiseModel)
def minimum(model: NoiseModel) -> Expr:
    """The least output reaches its bound, and every other must stay below the mirror image."""
    if not model.ends[0].is_finite:
        return S.Zero
    return _unless_never(model, lambda: -log(model.cdf(1 - _least(model))))


@exponent(Minimum, Maximum, under=NOISE)
def clipped_minimum(model: Clipped) -> Expr:
    """Sooner or later an output is cut to 0, if it can be."""
    noise = noise_of(model)
    is_cut = noise.ends[0].is_finite and _least(noise) < 0
    return cases((lambda: S.Zero, is_cut), (lambda: minimum(noise), True))


@limit(Average, AverageCLT, under=NoiseModel, when=lambda _, model: model.mean is not None)
def large_numbers(model: NoiseModel) -> Expr:
    return Heaviside(HALF - (model.location + model.spread * model.mean))


@exponent(Average, under=NoiseModel)
def cramer(model: NoiseModel) -> Expr:
    z = model.position(HALF)

    def rate() -> Expr:
        if (closed := model.rate(z)) is not None:
            return Piecewise((closed, z < 0), (0, True))
        return ChernoffRate(Lambda(s, model.integral(exp(s * (z - x)), *model.ends)))

    return _unless_never(model, rate)


@exponent(Average, under=NOISE)
def clipped_cramer(model: Clipped) -> Expr:
    noise = noise_of(model)
    atoms = noise.cdf(S.Zero) * exp(s / 2) + complement(noise.cdf(S.One)) * exp(-s / 2)
    uncut = _uncut_mean(noise, lambda output: exp(s * (HALF - output)))
    return _unless_never(noise, lambda: ChernoffRate(Lambda(s, atoms + uncut)))


@exponent(AverageCLT, under=NoiseModel, obstacle=no_variance)
def average_clt(model: NoiseModel) -> Expr:
    lead = model.mean - model.position(HALF)
    return Piecewise((lead**2 / (2 * model.variance), lead > 0), (0, True))


@exponent(Product, under=NoiseModel)
@exponent(Product, under=NOISE)
def product(model: Model) -> Expr:
    """Sooner or later an output of 0 vetoes the right class, if there can be one."""
    noise = model.voters
    assert isinstance(noise, NoiseModel)

    def rate() -> Expr:
        return ChernoffRate(Lambda(s, _uncut_mean(noise, lambda output: (1 / output - 1) ** s)))

    no_veto = _never(noise, noise.cdf(S.Zero))
    return _unless_never(noise, lambda: cases((rate, no_veto), (lambda: S.Zero, True)))


def _unless_never(model: Model, rate: Callable[[], Expr]) -> Expr:
    never = _never(model, formula_of("error", Single(), model))
    return cases((lambda: oo, never), (rate, True))


def _never(model: Model, chance: Expr) -> Expr:
    """Whether a chance is 0. Under a noise without a lower end it may only underflow."""
    endless = isinstance(model, NoiseModel) and not model.ends[0].is_finite
    return S.false if endless else Eq(chance, 0)


def _least(noise: NoiseModel) -> Expr:
    return noise.location + noise.spread * noise.ends[0]


def _uncut_mean(noise: NoiseModel, weight: Callable[[Expr], Expr]) -> Expr:
    """The part of a weight's mean that comes from outputs between 0 and 1."""
    start, stop = noise.position(S.Zero), noise.position(S.One)
    return noise.integral(weight(noise.location + noise.spread * x), start, stop)
