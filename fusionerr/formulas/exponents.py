"""How fast the error falls as L grows: the limit of -log(P_e)/L, with ties split."""

from collections.abc import Callable

from sympy import Eq, Expr, Lambda, Max, Piecewise, S, exp, log, oo, sqrt

from fusionerr._errors import NoFormula
from fusionerr._parameters import exact
from fusionerr.formulas.lookup import chance_wrong
from fusionerr.formulas.pieces import cases
from fusionerr.formulas.soft import within_reach
from fusionerr.models.base import Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.patterns import Pattern, PatternOfSuccess
from fusionerr.models.soft import HALF, NoiseModel, SoftModel
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import as_rule
from fusionerr.symbolic.chernoff import ChernoffRate
from fusionerr.symbolic.core.binder import s, x
from fusionerr.symbolic.core.complement import complement


def exponent_of(rule: Rule, model: Model) -> Expr:
    """The exponent under a symbolic model. It is infinite where a large ensemble never errs."""
    q = chance_wrong(as_rule("single"), model, "split")
    if isinstance(model, Pattern) and rule.name in _INDEPENDENT:
        return _pattern(rule, model, q)
    if is_optimal(rule) and isinstance(model, Voters):
        return exponent_of(as_rule("vote"), model.substitute(p=Max(model.p, q)))
    if rule.name not in _INDEPENDENT:
        raise NoFormula(f"no formula for the exponent of {rule} under {type(model).__name__}")
    # Correlated members share a part that no number of them averages out.
    return cases(
        (lambda: oo, rule.name != "average_clt" and _never(model, q)),
        (lambda: _INDEPENDENT[rule.name](model, q), Eq(model.parameters.get("rho", 0), 0)),
        (lambda: S.Zero, True),
    )


def is_optimal(rule: Rule) -> bool:
    """Whether the rule follows members above chance, and opposes those below."""
    return rule.name in ("weighted_vote", "naive_bayes") and getattr(rule, "weights", None) is None


def _never(model: Model, chance: Expr) -> Expr:
    """Whether a chance is 0. Under a noise without a lower end it may only underflow."""
    endless = isinstance(model, SoftModel) and not _noise(model).ends[0].is_finite
    return S.false if endless else Eq(chance, 0)


def _pattern(rule: Rule, model: Pattern, q: Expr) -> Expr:
    """The error is 0, or falls no faster than 1/L."""
    if rule.name in ("oracle", "at_least"):
        return Piecewise(
            (oo, q < HALF if isinstance(model, PatternOfSuccess) else q <= HALF), (0, True)
        )
    succeeds = isinstance(model, PatternOfSuccess) and rule.name != "single"
    return Piecewise((oo, q < HALF if succeeds else Eq(q, 0)), (0, True))


def _majority(model: Model, q: Expr) -> Expr:
    return Piecewise((-log(4 * q * complement(q)) / 2, q < HALF), (0, True))


def _vote(model: Model, q: Expr) -> Expr:
    """Among many classes, only the strongest rival counts."""
    if not isinstance(model, Multiclass):
        return _majority(model, q)
    right, *others = map(exact, model.shares.tolist())
    lead = Max(0, sqrt(right) - sqrt(max(others, default=0)))
    return -log(1 - lead**2)


def _minimum(model: SoftModel, q: Expr) -> Expr:
    """The least output reaches its bound, and every other must stay below the mirror image."""
    noise = _noise(model)
    least = noise.location + noise.spread * noise.ends[0]
    if not noise.ends[0].is_finite:
        return S.Zero
    cut = isinstance(model, Clipped) and least < 0
    return cases((lambda: S.Zero, cut), (lambda: -log(noise.cdf(1 - least)), True))


def _average(model: SoftModel, q: Expr) -> Expr:
    """Cramér's theorem."""
    noise = _noise(model)
    z = noise.position(HALF)
    if isinstance(model, Clipped):
        atoms = noise.cdf(S.Zero) * exp(s / 2) + complement(noise.cdf(S.One)) * exp(-s / 2)
        uncut = _uncut_mean(noise, lambda output: exp(s * (HALF - output)))
        return ChernoffRate(Lambda(s, atoms + uncut))
    if (closed := noise.rate(z)) is not None:
        return Piecewise((closed, z < 0), (0, True))
    return ChernoffRate(Lambda(s, noise.integral(exp(s * (z - x)), *noise.ends)))


def _average_clt(model: NoiseModel, q: Expr) -> Expr:
    lead = model.mean - model.position(HALF)
    return Piecewise((lead**2 / (2 * model.variance), lead > 0), (0, True))


def _product(model: SoftModel, q: Expr) -> Expr:
    """Sooner or later an output of 0 vetoes the right class, if there can be one."""
    noise = _noise(model)

    def mean() -> Expr:
        return _uncut_mean(noise, lambda output: (1 / output - 1) ** s)

    return cases(
        (lambda: ChernoffRate(Lambda(s, mean())), _never(model, noise.cdf(S.Zero))),
        (lambda: S.Zero, True),
    )


def _uncut_mean(noise: NoiseModel, weight: Callable[[Expr], Expr]) -> Expr:
    """The part of a weight's mean that comes from outputs between 0 and 1."""
    start, stop = noise.position(S.Zero), noise.position(S.One)
    return within_reach(noise, weight(noise.location + noise.spread * x), start, stop)


def _noise(model: SoftModel) -> NoiseModel:
    return model.model if isinstance(model, Clipped) else model  # type: ignore[return-value]


_INDEPENDENT: dict[str, Callable[..., Expr]] = {
    "single": lambda model, q: S.Zero,
    "oracle": lambda model, q: -log(q),
    "at_least": lambda model, q: -log(q),
    "vote": _vote,
    "majority": _majority,
    "median": _majority,
    "minimum": _minimum,
    "maximum": _minimum,
    "average": _average,
    "average_clt": _average_clt,
    "product": _product,
}
