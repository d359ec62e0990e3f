"""Independent members with soft outputs: Tables 5.3 and 5.4, for any noise and any L.

X is the noise in its standard form, with density f and distribution function F. A member is
wrong where X is below z.
"""

from typing import Any

from sympy import Expr, Lambda, Max, Min, Piecewise, sqrt

from fusionerr._ties import Ties
from fusionerr.formulas.pieces import by_parity, every, middle_binomial, outvoted
from fusionerr.formulas.table import LARGE, states
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import HALF, NoiseModel, SoftModel
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.core.binder import x, z
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.distributions import Difference, NormalCDF, PositivePart, Power
from fusionerr.symbolic.interpolation import At


@states("single", under=SoftModel)
def single(model: SoftModel) -> Expr:
    return model.cdf(HALF)


@states("oracle", under=SoftModel)
def oracle(model: SoftModel) -> Expr:
    """Every member is wrong."""
    return every(model.cdf(HALF), model.L)


@states("vote", "majority", under=SoftModel)
def vote(model: SoftModel, ties: Ties) -> Expr:
    return outvoted(lambda k, n: BinomialTail(k, n, model.cdf(HALF)), model.L, ties)


@states("at_least", under=SoftModel)
def at_least(model: SoftModel, rule: Any) -> Expr:
    return BinomialTail(model.L - rule.k + 1, model.L, model.cdf(HALF))


@states("average", under=NoiseModel, most=LARGE)
def average(model: NoiseModel) -> Expr:
    return model.sum_cdf(model.L * model.position(HALF), model.L)


@states("average_clt", under=NoiseModel)
def average_clt(model: NoiseModel) -> Expr:
    """The average as if it were normal."""
    distance = HALF - (model.location + model.spread * model.mean)
    return NormalCDF(sqrt(model.L) * distance / (model.spread * sqrt(model.variance)))


@states("median", under=NoiseModel, most=LARGE)
def median(model: NoiseModel) -> Expr:
    """For odd L this is the vote."""
    return by_parity(
        model.L,
        lambda: BinomialTail((model.L + 1) / 2, model.L, model.cdf(HALF)),
        lambda: middle_pair_below(model, model.ends[0]),
    )


@states("minimum", "maximum", under=NoiseModel, most=LARGE)
def minimum(model: NoiseModel) -> Expr:
    """With two classes, both rules err where the midrange is below 1/2."""
    return midrange_below(model, model.ends[0])


@states("minimum", "maximum", under=Uniform, most=LARGE)
def uniform_minimum(model: Uniform) -> Expr:
    """Eq. A.15."""
    p, b, L = model.p, model.b, model.L
    return Piecewise(
        (every(PositivePart((HALF - p + b) / b), L) / 2, p >= HALF),
        (1 - every(PositivePart((p - HALF + b) / b), L) / 2, True),
    )


def midrange_below(model: NoiseModel, start: Expr) -> Expr:
    """The least X is some x above `start`, and the others lie between x and 2z - x."""
    F, L = model.F, model.L
    others_between = Power(Difference(F(2 * z - x), F(x)), L - 1)
    return _with_z(model, L * within_reach(model, others_between, start, z))


def middle_pair_below(model: NoiseModel, start: Expr) -> Expr:
    """Of L = 2m, the mth X is some x above `start`, and the next is below 2z - x."""
    F, m = model.F, model.L / 2
    next_is_near = Difference(Power(complement(F(x)), m), Power(complement(F(2 * z - x)), m))
    weight = Power(F(x), m - 1) * next_is_near
    return _with_z(model, m * middle_binomial(model.L) * within_reach(model, weight, start, z))


def within_reach(model: NoiseModel, weight: Expr, start: Expr, stop: Expr) -> Expr:
    """The integral against the density, over as much of the range as the noise reaches."""
    low, high = model.ends

    def reached(limit: Expr) -> Expr:
        limit = Max(low, limit) if low.is_finite else limit
        return Min(high, limit) if high.is_finite else limit

    return model.integral(weight, reached(start), reached(stop))


def _with_z(model: NoiseModel, chance: Expr) -> Expr:
    return At(Lambda(z, chance), model.position(HALF))
