"""What the error does as L grows.

The limit is stated where a short argument gives it. The exponent is the limit of -log(P_e)/L with
ties split, and is infinite where a large ensemble never errs.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cmp_to_key, partial

import sympy
from sympy import Eq, Expr, Heaviside, Lambda, Max, Min, Piecewise, Rational, S, exp, log, oo, sqrt

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, NoFormula
from fusionerr.formulas.build import formula_of, same_as
from fusionerr.formulas.clipped import CLIPPED_NOISE, atoms, noise_of
from fusionerr.formulas.counting import has_share
from fusionerr.formulas.table import ASYMPTOTIC, TIE, Quantity, register
from fusionerr.formulas.textbook import EXTREMES, no_variance
from fusionerr.models.base import IID, Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.noises.cauchy import Cauchy
from fusionerr.models.noises.laplace import Laplace
from fusionerr.models.noises.logistic import Logistic, LogisticCDF
from fusionerr.models.noises.normal import Normal
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.models.soft_multiclass import SoftMulticlass
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, Majority, NaiveBayes, Single, Vote, WeightedVote
from fusionerr.rules.soft import Average, AverageCLT, Median, Product
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.chernoff import ChernoffRate, Divergence
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Step, s, x
from fusionerr.symbolic.core.node import Inexact, plain
from fusionerr.symbolic.distributions import NormalCDF, UniformCDF, never
from fusionerr.symbolic.frozen import FrozenCDF

#: An integral cannot tell a smaller mean from 0.
LEAST_MEAN = Rational(1, 10**9)
# Below these rates, two moments or the series in `_langevin` are more accurate than a search.
_SMALL_RATE, _LANGEVIN_RATE = Rational(1, 10**9), Rational(1, 1000)
_ROUNDING = Rational(1, 10**14)
_LARGE = 10**12 + 1

limit = partial(register, of="limit")
exponent = partial(register, of="exponent")
joint_limit = partial(register, of="joint_limit")


@limit(Single, under=Model, marginal=True)
def single_limit(model: Model) -> Expr:
    return formula_of("error", Single(), model)


@exponent(Single, under=Model)
def single_exponent(model: Model) -> Expr:
    return _unless_never(model, lambda: S.Zero)


@limit(CountingRule, under=IID, when=has_share)
def condorcet(model: Model, rule: CountingRule) -> Expr:
    """The share of right votes tends to 1 - q, and wins if that is above the share needed."""
    q, share = formula_of("error", Single(), model), S(rule.share)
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
def chernoff(model: Model, rule: CountingRule) -> Expr:
    """The Kullback–Leibler divergence of the share needed from the members' accuracy."""
    q, share = formula_of("error", Single(), model), S(rule.share)
    rate = -log(q) if share == 0 else S.Zero if share == 1 else Divergence(1 - share, q)
    return _unless_never(model, lambda: rate)


@register(WeightedVote, NaiveBayes, under=Voters, of=ASYMPTOTIC, when=lambda rule, _: rule.trained)
def optimal_vote(model: Voters, of: Quantity, ties: Ties) -> Expr:
    """It follows members with p above 1/2, and opposes those below. At 1/2 every vote is a tie."""
    follows = formula_of(of, Vote(), model.substitute(p=Max(model.p, 1 - model.p)))
    return Piecewise((TIE[ties], Eq(model.p, HALF)), (follows, True)) if of == "limit" else follows


same_as(Majority(), Median, under=NoiseModel, of=(*ASYMPTOTIC, "joint_limit"))
same_as(Majority(), Median, under=CLIPPED_NOISE, of=ASYMPTOTIC)


@limit(*EXTREMES, under=Normal)
def midrange(model: NoiseModel) -> Expr:
    """The midrange of normal outputs tends to p, though slowly."""
    return Heaviside(HALF - model.parameters["p"])


@limit(*EXTREMES, under=Laplace | Logistic)
def exponential_midrange(model: NoiseModel, rule: Rule) -> Expr:
    """The kth lowest and kth highest add up to the log-odds of a Beta(k, k) variable."""
    k = rule.fewest
    return BinomialTail(k, 2 * k - 1, LogisticCDF(2 * model.position(HALF)))


@limit(*EXTREMES, under=Cauchy)
@limit(*EXTREMES, under=(SoftMulticlass, Cauchy))
def cauchy_extremes(model: Model) -> Expr:
    """The extremes outgrow any lead, so that every class wins equally often."""
    return 1 - S.One / model.classes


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
    no_zero, no_one = (_never(noise, atom, end) for end, atom in enumerate(atoms(noise)))
    return cases(
        (lambda: formula_of("limit", rule, noise), no_zero & no_one),
        (lambda: S.Zero, no_zero),
        (lambda: S.One, no_one),
        (lambda: TIE[ties], True),
    )


@limit(Product, under=NoiseModel)
@limit(Average, under=CLIPPED_NOISE)
def bounded_sum(model: Model, rule: Rule) -> Expr:
    """The rule sums a function of the outputs that is odd about 1/2, so its mean decides."""
    if (noise := noise_of(model)).symmetric:
        return midrange(noise)
    # It is 0/0, and refused, where an integral cannot tell the mean from 0. A `Piecewise` would
    # take the cases of a user's density out of the integral.
    lead = _mean_of_terms(noise, rule, lambda term: term)
    below, above = (Heaviside(side * lead - LEAST_MEAN, 0) for side in (-1, 1))
    return below / (below + above)


@exponent(*EXTREMES, under=NoiseModel)
@exponent(*EXTREMES, under=CLIPPED_NOISE)
def minimum(model: Model) -> Expr:
    """The lowest outputs reach their bound, and all but a few must stay below its mirror image.

    Under `Clipped`, sooner or later an output is cut to 0, if it can be.
    """
    if not (noise := noise_of(model)).ends[0].is_finite:
        return S.Zero
    least = noise.location + noise.spread * noise.ends[0]
    uncut = partial(_unless_never, noise, lambda: -log(noise.cdf(1 - least)))
    return cases((lambda: S.Zero, model is not noise and least < 0), (uncut, True))


@limit(Average, AverageCLT, under=NoiseModel, when=lambda _, model: model.mean is not None)
def large_numbers(model: NoiseModel) -> Expr:
    return Heaviside(HALF - (model.location + model.spread * model.mean))


same_as(Single(), Average, under=Cauchy, of="limit")


@exponent(Average, under=NoiseModel)
def cramer(model: NoiseModel) -> Expr:
    if (closed := model.rate(z := model.position(HALF))) is None:
        return _unless_never(model, lambda: ChernoffRate(_generating(model)))
    return _unless_never(model, lambda: Piecewise((closed, z < 0), (0, True)))


def _generating(model: NoiseModel) -> Lambda:
    """The moment generating function of how far the noise falls short of 1/2."""
    return Lambda(s, model.integral(exp(s * (model.position(HALF) - x)), *model.ends))


@exponent(Average, under=Uniform)
def uniform_cramer(model: Uniform) -> Expr:
    series = _langevin(((model.p - HALF) / model.b) ** 2)
    rate = ChernoffRate(_generating(model), series, _LANGEVIN_RATE)
    return _unless_never(model, lambda: Piecewise((rate, model.p > HALF), (0, True)))


@exponent(Average, under=Logistic)
def logistic_cramer(model: Logistic) -> Expr:
    z = model.position(HALF)
    generating = exp(s * z) / (sympy.sinc(sympy.pi * s) * Step(1 - s))
    rate = ChernoffRate(Lambda(s, generating), -_langevin(-((z / sympy.pi) ** 2)), _LANGEVIN_RATE)
    return Piecewise((rate, z < 0), (0, True))


def _langevin(square: Expr) -> Expr:
    """The greatest s y - log(sinh(s)/s), as a series in the square of y."""
    factors = (Rational(3, 2), Rational(9, 20), Rational(99, 350), Rational(1539, 7000))
    return sum(factor * square**power for power, factor in enumerate(factors, 1))


@exponent(AverageCLT, under=NoiseModel, obstacle=no_variance)
def average_clt(model: NoiseModel) -> Expr:
    lead = model.mean - model.position(HALF)
    return Piecewise((lead**2 / (2 * model.variance), lead > 0), (0, True))


@exponent(Product, under=NoiseModel)
@exponent(Product, Average, under=CLIPPED_NOISE)
def bounded_cramer(model: Model, rule: Rule) -> Expr:
    """Sooner or later an output of 0 vetoes the right class in a product, if there can be one."""
    noise = noise_of(model)
    mean = partial(_mean_of_terms, noise, rule)

    def rate() -> Expr:
        lead, square = mean(lambda term: term), mean(lambda term: term**2)
        small = Step(lead) * lead**2 / (2 * square)
        return ChernoffRate(Lambda(s, mean(lambda term: exp(-s * term))), small, _SMALL_RATE)

    no_veto = not isinstance(rule, Product) or _never(noise, noise.cdf(S.Zero))
    return _unless_never(noise, lambda: cases((rate, no_veto), (lambda: S.Zero, True)))


def _mean_of_terms(noise: NoiseModel, rule: Rule, weight: Callable[[Expr], Expr]) -> Expr:
    """A weight's mean over what the rule sums: uncut log-odds, or clipped outputs less 1/2."""
    output, uncut = noise.location + noise.spread * x, map(noise.position, (S.Zero, S.One))
    if isinstance(rule, Product):
        return noise.integral(weight(log(output / (1 - output))), *uncut)
    a, c = atoms(noise)
    return a * weight(-HALF) + c * weight(HALF) + noise.integral(weight(output - HALF), *uncut)


def _unless_never(model: Model, rate: Callable[[], Expr]) -> Expr:
    """The exponent: infinite where no member is ever wrong, and otherwise `rate`."""
    sure = _never(model, formula_of("error", Single(), model))
    return cases((lambda: oo, sure), (rate, True))


def _never(model: Model, tail: Expr, end: int = 0) -> Expr:
    """Whether a tail's probability is 0. Under a noise without that end it may only underflow."""
    ends = [model.voters.ends[end]] if isinstance(model.voters, NoiseModel) else []
    if isinstance(model, SoftMulticlass):
        ends = model.noise.ends
    return never(tail) if all(each.is_finite for each in ends) else S.false


# Where a parameter depends on L, the law of large numbers may not decide. The central limit theorem
# for triangular arrays does, or Poisson's limit for rare right votes.


@joint_limit(Single, under=IID, marginal=True)
def changing_single(model: IID) -> Expr:
    return at_infinity(model.wrong, model)


@joint_limit(Average, AverageCLT, under=Normal | Uniform | Laplace | Logistic, marginal=True)
def changing_average(model: NoiseModel) -> Expr:
    variance = model.variance * (1 + (model.L - 1) * model.parameters.get("rho", 0)) / model.L
    return NormalCDF(at_infinity((model.position(HALF) - model.mean) / sqrt(variance), model))


@joint_limit(CountingRule, under=IID, when=lambda r, m: is_ours(type(r)) and has_share(r, m))
def changing_count(model: IID, rule: CountingRule) -> Expr:
    """Our rules need their share of the votes to within a bounded number."""
    q, share, L = model.wrong, S(rule.share), model.L
    if 0 < share < 1:
        return NormalCDF(at_infinity(sqrt(L) * (q - 1 + share) / sqrt(q * (1 - q)), model))
    # The rule needs a fixed number of right votes, or allows a fixed number of wrong ones.
    mean = at_infinity(L * (q if share else complement(q)), model)
    number = S(L + 1 - rule.needed(L) if share else rule.needed(L)).subs(L, _LARGE)
    fewer = S.Zero if mean is oo else sympy.uppergamma(number, mean) / sympy.gamma(number)
    return complement(fewer) if share else fewer


def at_infinity(expr: Expr, model: Model) -> Expr:
    """Sympy's limit, unless it is in doubt. The model must be valid for large L."""
    try:
        model.replace(L=_LARGE)
    except BadValue as refusal:
        raise NoFormula(f"{model} has no limit, since for a large L {refusal}") from None
    size, found = sympy.Dummy(positive=True), S.NaN

    def compared(first: Expr, second: Expr) -> int:
        return int(sympy.limit(sympy.sign(first - second), size, oo))

    def in_the_end(extreme: Min | Max) -> Expr:
        return (min if isinstance(extreme, Min) else max)(extreme.args, key=cmp_to_key(compared))

    if not expr.has(Inexact):
        with suppress(NotImplementedError, sympy.PoleError, TypeError):
            stock = plain(expr).xreplace({s: size for s in expr.free_symbols if s.name == "L"})
            stock = stock.doit().replace(lambda part: isinstance(part, Min | Max), in_the_end)
            found = sympy.limit(stock, size, oo)
    unresolved = size, S.NaN, oo, -oo, sympy.zoo, sympy.AccumBounds, sympy.Limit
    if found in (oo, -oo) or not found.has(*unresolved):
        return found
    raise NoFormula(f"no formula for the limit under {model}; give a large L")
