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
from fusionerr.formulas.build import formula_of, same_as
from fusionerr.formulas.multiclass import right_or_wrong, rivals
from fusionerr.formulas.resolve import largest_size
from fusionerr.formulas.table import ASYMPTOTIC, VAST, Builder, Quantity, register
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
from fusionerr.special.stopping import MOST_VOTES, Measure, most_among
from fusionerr.symbolic import stopping as nodes
from fusionerr.symbolic.beta_binomial import beta_shapes
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.atoms import Numbers, Option
from fusionerr.symbolic.core.integrands import v
from fusionerr.symbolic.core.outcomes import in_accuracies
from fusionerr.symbolic.distributions import LogisticCDF, NormalCDF
from fusionerr.symbolic.quadrature import Quadrature

_SIZE: Quantity = "expected_size"
_MOST_CLASSES, _MOST_EACH = 1000, 201
# Below this, the logarithm of the beta density loses too many digits to be integrated.
_LEAST_RHO = 1e-4


def _two_classes(rule: type[Rule], **terms: Any) -> Callable[[Builder], Builder]:
    """`register` under voters, whose `rho` the entry allows for, and under independent noise."""
    voters = register(rule, under=Voters, marginal=True, **terms)
    return lambda builder: register(rule, under=NoiseModel, **terms)(voters(builder))


def _classes(model: Model) -> int:
    """How many classes can get a vote, with the right one."""
    return 1 + max(rivals(model), 1) if isinstance(model, Multiclass) else 2


def _most(of: Quantity, rule: StoppingRule, model: Model) -> int:
    classes = _classes(model)
    most = MOST_VOTES if classes == 2 else most_among(classes)
    return VAST if rule.longest(classes) <= most else most


def _reached(rule: StoppingRule, model: Model) -> Expr:
    """The last vote that may be taken."""
    longest = rule.longest(_classes(model))
    return model.L if longest == math.inf else Min(model.L, longest)


def _measure(of: Quantity, ties: Ties) -> Measure:
    return "size" if of == _SIZE else ties


def _ends_early(rule: StoppingRule, model: Model) -> bool:
    """Whether the rule stops within the limit on L, whatever the votes are."""
    return _most("error", rule, model) == VAST


def _has_last_vote(rule: StoppingRule, model: Model) -> bool:
    return not _infinite(rule, model) or _ends_early(rule, model)


def _infinite(rule: Rule, model: Model) -> bool:
    return is_infinite(model.L) is True


_BY_PATHS: dict[str, Any] = {"of": ("error", _SIZE), "most": _most, "when": _has_last_vote}


@_two_classes(StoppingRule, **_BY_PATHS)
def alike(model: IID, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    """Each ending's probability, times the number of paths to it."""
    rho, measure = model.parameters.get("rho", S.Zero), Option(_measure(of, ties))
    return nodes.StoppingMean(Option(rule), _reached(rule, model), model.wrong, rho, measure)


@register(
    StoppingRule,
    under=Multiclass,
    of=("error", _SIZE, "limit"),
    most=lambda of, rule, model: largest_size(of, rule, right_or_wrong(model)),
    when=lambda _, model: _classes(model) == 2,
)
def one_rival(model: Multiclass, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    return formula_of(of, rule, right_or_wrong(model), ties)


def _too_many(model: Multiclass) -> str:
    return f"more than {_MOST_CLASSES:,} classes" if _classes(model) > _MOST_CLASSES else ""


@register(StoppingRule, under=Multiclass, obstacle=_too_many, **_BY_PATHS)
def many_classes(model: Multiclass, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    shares, L = normalized(model.shares), _reached(rule, model)
    if of != _SIZE and shares[0] == 0:
        return S.One
    shares, symbolic = shares[np.append(True, shares[1:] != 0)], has_symbols(shares)
    held = Tuple(*shares) if symbolic else Numbers(shares)
    found = nodes.StoppingAmongClasses(held, L, Option(rule), Option(_measure(of, ties)))
    return (L if of == _SIZE else 1) * (found.doit() if symbolic else found)


@register(StoppingRule, under=UnequalVoters, **_BY_PATHS)
def unequal(model: UnequalVoters, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    accuracies, measure = model.accuracies[: _reached(rule, model)], _measure(of, ties)
    mean = nodes.StoppingInTurn(numbers(accuracies), Option(rule), Option(measure))
    return (len(accuracies) if of == _SIZE else 1) * in_accuracies(mean, accuracies)


@register(
    StoppingRule, under=UnequalNormal, of=("error", _SIZE), most=_MOST_EACH, obstacle=dependence
)
def unequal_normal(model: UnequalNormal, rule: StoppingRule, of: Quantity, ties: Ties) -> Expr:
    members = zip(as_fractions(model.sigmas), as_fractions(model.biases), strict=True)
    wrong = (NormalCDF((HALF - model.p - bias) / sigma) for sigma, bias in members)
    return nodes.StoppingOfEach(Option(rule), Option(_measure(of, ties)), *wrong)


@register(
    StoppingRule,
    under=Normal,
    of=_SIZE,
    most=lambda of, rule, model: largest_size(of, rule, model.latent.given()),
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


_ALIKE = Voters | NoiseModel | Multiclass
same_as(Vote(), UntilSettled, under=_ALIKE | UnequalVoters, marginal=True)
same_as(Vote(), UntilSettled, under=_ALIKE, of=ASYMPTOTIC, marginal=True)


@_two_classes(FirstTo)
def best_of(model: IID, rule: FirstTo, ties: Ties) -> Expr:
    """Of two classes, the first to k votes has the majority of 2k - 1."""
    return formula_of("error", Vote(), model.substitute(L=_reached(rule, model)), ties)


# As L grows

# A run of wrong votes stops the rule, however many might have followed.
same_as(Single(), StoppingRule, under=_ALIKE, of="exponent", marginal=True)


@_two_classes(FirstTo, of="limit")
@register(FirstTo, under=Multiclass, of="limit", when=_ends_early)
def first_to_limit(model: IID, rule: FirstTo) -> Expr:
    return formula_of("error", rule, model.substitute(L=S(rule.longest(_classes(model)))))


def _tiny_rho(model: Model) -> str:
    rho = model.rho if isinstance(model, Voters) else 0
    tiny = is_numeric(rho) and np.any((rho > 0) & (rho < _LEAST_RHO))
    return f"a rho between 0 and {_LEAST_RHO}" if tiny else ""


@_two_classes(FirstToLead, of="limit", obstacle=_tiny_rho)
@_two_classes(FirstToLead, of=_SIZE, when=_infinite, obstacle=_tiny_rho)
def gamblers_ruin(model: IID, rule: FirstToLead, of: Quantity) -> Expr:
    """The lead is a random walk between two barriers."""
    d, q, rho = rule.lead, model.wrong, model.parameters.get("rho", S.Zero)
    if tiny := _tiny_rho(model):
        raise Unstated(f"no formula for the limit of {rule} with {tiny}; give a large L")
    walk, mean = (nodes.RuinDuration, _duration) if of == _SIZE else (nodes.GamblersRuin, _ruin)
    return cases(
        (lambda: walk(d, q), Eq(rho, 0) | (d == 1)),
        (lambda: S(d) if of == _SIZE else q, Eq(rho, 1) | Eq(q, 0) | Eq(q, 1)),
        (lambda: mean(d, q, rho), rho >= exact(_LEAST_RHO)),
    )


def _over_odds(weight: Expr, q: Expr, rho: Expr) -> Expr:
    """The mean of a weight over a beta error probability, as an integral over its log odds v.

    A shape near 0 makes a tail longer than the range of floats, so the weight must vanish there.
    """
    a, b = beta_shapes(q, rho)
    density = LogisticCDF(v) ** a * LogisticCDF(-v) ** b * q / beta(a + 1, b, evaluate=False)
    return Quadrature(Lambda(v, density * weight), -oo, oo)


def _ruin(d: int, q: Expr, rho: Expr) -> Expr:
    ruin = partial(_over_odds, LogisticCDF(d * v), rho=rho)
    return cases((lambda: ruin(q), q <= HALF), (lambda: 1 - ruin(1 - q), True))


def _duration(d: int, q: Expr, rho: Expr) -> Expr:
    """The votes beyond the first d, as a product that follows from the duration for d - 1."""
    wrong, right = LogisticCDF(v), LogisticCDF(-v)
    ratio = (right ** (d - 1) + wrong ** (d - 1)) / (right**d + wrong**d)
    beyond = 2 * right * wrong * ratio * nodes.RuinDuration(d - 1, wrong) * d / (d - 1)
    return d + _over_odds(beyond, q, rho)


@register(UntilSettled, under=Model, of=_SIZE, marginal=True, when=_infinite)
def never_settled(model: Model) -> Expr:
    """It takes more than half of the votes."""
    return oo
