"""The error of a stopping rule, and the mean number of votes that it takes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sympy import Eq, Expr, Lambda, Min, S, Tuple, beta, oo, sqrt

from fusionerr.arguments.parameters import exact, is_infinite, is_numeric
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import Unstated
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.multiclass import right_or_wrong, rivals
from fusionerr.formulas.resolve import largest_size
from fusionerr.formulas.table import VAST, Builder, Quantity, register
from fusionerr.formulas.unequal import numbers
from fusionerr.models.base import IID, Model
from fusionerr.models.correlation import SharedNoise
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.noises.normal import Normal
from fusionerr.models.probabilities import has_symbols, normalized
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.models.unequal import UnequalVoters
from fusionerr.models.unequal_normal import UnequalNormal, dependence
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Single, Vote
from fusionerr.rules.stopping import FirstTo, FirstToLead, StoppingRule, UntilSettled
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.stopping import MOST_VOTES, Measure, in_turn, most_among
from fusionerr.symbolic.beta_binomial import beta_shapes
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.atoms import Numbers, Word
from fusionerr.symbolic.core.dummies import v
from fusionerr.symbolic.core.outcomes import check_length, polynomial
from fusionerr.symbolic.distributions import LogisticCDF, NormalCDF
from fusionerr.symbolic.quadrature import Quadrature
from fusionerr.symbolic.stopping import (
    GamblersRuin,
    RuinDuration,
    Stop,
    StoppingAmongClasses,
    StoppingInTurn,
    StoppingMean,
    StoppingOfEach,
)

_SIZE: Quantity = "expected_size"
_TWO_CLASSES: tuple[Any, ...] = (Voters, NoiseModel)
_ALIKE: tuple[Any, ...] = (*_TWO_CLASSES, Multiclass)
_MOST_CLASSES, _MOST_EACH = 1000, 201
# Below this, the logarithm of the beta density loses too many digits to be integrated.
_LEAST_RHO = 1e-4


def _enter(
    rule: type[Rule], models: tuple[type[Model], ...], **terms: Any
) -> Callable[[Builder], Builder]:
    """`register` under each model. The entries allow for the `rho` of voters, and of no noise."""

    def enter(builder: Builder) -> Builder:
        for model in models:
            register(rule, under=model, marginal=model is Voters, **terms)(builder)
        return builder

    return enter


def _classes(model: Model) -> int:
    """How many classes can get a vote, with the right one."""
    return 1 + max(rivals(model), 1) if isinstance(model, Multiclass) else 2


def _most(rule: StoppingRule, model: Model) -> int:
    classes = _classes(model)
    most = MOST_VOTES if classes == 2 else most_among(classes)
    return VAST if rule.longest(classes) <= most else most


def _reached(rule: StoppingRule, model: Model) -> Expr:
    """The last vote that may be taken."""
    longest = rule.longest(_classes(model))
    return model.L if longest == math.inf else Min(model.L, longest)


def _measure(of: Quantity, ties: Ties) -> Measure:
    return "size" if of == _SIZE else ties


def _has_last_vote(rule: StoppingRule, model: Model) -> bool:
    """Whether L is finite, or the rule stops within the limit on L whatever the votes are."""
    return is_infinite(model.L) is not True or _most(rule, model) == VAST


_by_paths = partial(_enter, StoppingRule, of=("error", _SIZE), most=_most, when=_has_last_vote)


@_by_paths(_TWO_CLASSES)
def alike(model: IID, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    """Each ending's probability, times the number of paths to it."""
    rho = model.parameters.get("rho", S.Zero)
    measure = Word(_measure(of, ties))
    return StoppingMean(Stop(rule), _reached(rule, model), model.wrong, rho, measure)


def _too_many(model: Multiclass) -> str:
    return f"more than {_MOST_CLASSES:,} classes" if _classes(model) > _MOST_CLASSES else ""


@_by_paths((Multiclass,), obstacle=_too_many)
def many_classes(model: Multiclass, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    if _classes(model) == 2:
        return formula_of(of, rule, right_or_wrong(model), ties)
    shares, L = normalized(model.shares), _reached(rule, model)
    if of != _SIZE and shares[0] == 0:
        return S.One
    shares = shares[np.append(True, shares[1:] != 0)]
    others = L, Stop(rule), Word(_measure(of, ties))
    found = (
        StoppingAmongClasses(Tuple(*shares), *others).doit()
        if has_symbols(shares)
        else StoppingAmongClasses(Numbers(shares), *others)
    )
    return L * found if of == _SIZE else found


@_by_paths((UnequalVoters,))
def unequal(model: UnequalVoters, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    accuracies, measure = model.accuracies[: _reached(rule, model)], _measure(of, ties)
    if has_symbols(accuracies):
        check_length(accuracies)
        found = polynomial(partial(in_turn, rule, as_fractions(accuracies), measure), accuracies)
    else:
        found = StoppingInTurn(numbers(accuracies), Stop(rule), Word(measure))
    return len(accuracies) * found if of == _SIZE else found


@register(
    StoppingRule, under=UnequalNormal, of=("error", _SIZE), most=_MOST_EACH, obstacle=dependence
)
def unequal_normal(model: UnequalNormal, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    members = zip(as_fractions(model.sigmas), as_fractions(model.biases), strict=True)
    wrong = (NormalCDF((HALF - model.p - bias) / sigma) for sigma, bias in members)
    return StoppingOfEach(Stop(rule), Word(_measure(of, ties)), *wrong)


@register(
    StoppingRule,
    under=Normal,
    of=_SIZE,
    most=lambda rule, model: largest_size(_SIZE, rule, model.latent.given()),
    marginal=True,
    when=lambda _, model: model.latent is not None,
    obstacle=lambda model: model.latent.obstacle,
)
def shared_noise(model: Normal, rule: StoppingRule) -> Expr:
    """Most votes are taken where the shared noise moves p to 1/2, so the integral is cut there."""
    unanimous = Voters().substitute(p=S.One, L=model.L, rho=S.Zero)
    size = partial(formula_of, _SIZE, rule)
    peak = (HALF - model.p) / (model.sigma * sqrt(model.rho))

    def cut(whole: Quadrature) -> Expr:
        return Quadrature(whole.args[0], -oo, peak) + Quadrature(whole.args[0], peak, oo)

    mean = SharedNoise(model).mean(size, lambda _: size(unanimous))
    return mean.xreplace({whole: cut(whole) for whole in mean.atoms(Quadrature)})


# The rules that decide as a vote does


def _most_voting(rule: Rule, model: Model) -> int:
    return largest_size("error", Vote(), model)


@_enter(UntilSettled, (*_ALIKE, UnequalVoters), most=_most_voting)
@_enter(UntilSettled, _ALIKE, of=("limit", "exponent"))
def until_settled(model: Model, of: Quantity, ties: Ties) -> Expr:
    return formula_of(of, Vote(), model, ties)


@_enter(FirstTo, _TWO_CLASSES)
def best_of(model: IID, rule: FirstTo, ties: Ties) -> Expr:
    """Of two classes, the first to k votes has the majority of 2k - 1."""
    return formula_of("error", Vote(), model.substitute(L=_reached(rule, model)), ties)


# As L grows


def _infinite(rule: Rule, model: Model) -> bool:
    return is_infinite(model.L) is True


def _two_classes(rule: Rule, model: Model) -> bool:
    return _classes(model) == 2


@_enter(FirstTo, _ALIKE, of="limit", when=lambda *pair: _two_classes(*pair) or _most(*pair) == VAST)
def first_to_limit(model: IID, rule: FirstTo) -> Expr:
    return formula_of("error", rule, model.substitute(L=S(rule.longest(_classes(model)))))


def _tiny_rho(model: Model) -> str:
    rho = model.rho if isinstance(model, Voters) else 0
    tiny = is_numeric(rho) and np.any((rho > 0) & (rho < _LEAST_RHO))
    return f"a rho between 0 and {_LEAST_RHO}" if tiny else ""


_by_ruin = partial(_enter, FirstToLead, _ALIKE)


@_by_ruin(of="limit", when=_two_classes, obstacle=_tiny_rho)
@_by_ruin(of=_SIZE, when=lambda *pair: _two_classes(*pair) and _infinite(*pair), obstacle=_tiny_rho)
def gamblers_ruin(model: IID, rule: FirstToLead, of: Quantity) -> Expr:
    """The lead is a random walk between two barriers."""
    d, q, rho = rule.lead, model.wrong, model.parameters.get("rho", S.Zero)
    if tiny := _tiny_rho(model):
        raise Unstated(f"no formula for the limit of {rule} with {tiny}; give a large L")
    return cases(
        (lambda: (RuinDuration if of == _SIZE else GamblersRuin)(d, q), Eq(rho, 0) | (d == 1)),
        (lambda: S(d) if of == _SIZE else q, Eq(rho, 1) | Eq(q, 0) | Eq(q, 1)),
        (
            lambda: (_mean_duration if of == _SIZE else _mean_ruin)(d, q, rho),
            rho >= exact(_LEAST_RHO),
        ),
    )


def _over_odds(weight: Expr, q: Expr, rho: Expr) -> Expr:
    """The mean of a weight over a beta error probability, as an integral over its log odds v.

    A shape near 0 makes a tail longer than the range of floats, so the weight must vanish there.
    """
    a, b = beta_shapes(q, rho)
    density = LogisticCDF(v) ** a * LogisticCDF(-v) ** b * q / beta(a + 1, b, evaluate=False)
    return Quadrature(Lambda(v, density * weight), -oo, oo)


def _mean_ruin(d: int, q: Expr, rho: Expr) -> Expr:
    ruin = partial(_over_odds, LogisticCDF(d * v), rho=rho)
    return cases((lambda: ruin(q), q <= HALF), (lambda: 1 - ruin(1 - q), True))


def _mean_duration(d: int, q: Expr, rho: Expr) -> Expr:
    """The votes beyond the first d, as a product that follows from the duration for d - 1."""
    wrong, right = LogisticCDF(v), LogisticCDF(-v)
    ratio = (right ** (d - 1) + wrong ** (d - 1)) / (right**d + wrong**d)
    beyond = 2 * right * wrong * ratio * RuinDuration(d - 1, wrong) * d / (d - 1)
    return d + _over_odds(beyond, q, rho)


@register(UntilSettled, under=Model, of=_SIZE, marginal=True, when=_infinite)
def never_settled(model: Model) -> Expr:
    """It takes more than half of the votes."""
    return oo


@_enter(StoppingRule, _ALIKE, of="exponent")
def bad_start(model: IID) -> Expr:
    """A run of wrong votes stops the rule, however many might have followed."""
    return formula_of("exponent", Single(), model)
