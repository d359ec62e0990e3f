"""Outputs cut to [0, 1]. Rules that only count votes do not notice, and are in `soft`.

A member reports exactly 0 with chance a, and exactly 1 with chance c.
"""

from collections.abc import Callable

from sympy import Eq, Expr, Lambda, Min, S, binomial, exp, floor, oo

from fusionerr._ties import Ties
from fusionerr.formulas.pieces import TIE, by_parity, cases, every, middle_binomial, some
from fusionerr.formulas.soft import middle_pair_below, midrange_below
from fusionerr.formulas.table import LARGE, states
from fusionerr.models.clipped import Clipped
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import HALF
from fusionerr.symbolic.binomial import BinomialMass, BinomialTail
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core.binder import i, j, x
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.distributions import Difference, Power
from fusionerr.symbolic.series import Series
from fusionerr.symbolic.sums import IrwinHallCDF

#: The exact average under uniform noise is a double sum, whose cost limits L.
MOST_UNIFORM = 10_001


@states("minimum", "maximum", under=Clipped, most=LARGE)
def minimum(model: Clipped, ties: Ties) -> Expr:
    """A 0 without a 1 is an error, both together a tie, and otherwise nothing was cut."""

    def unsettled() -> Expr:
        uncut = midrange_below(model.model, model.model.position(S.Zero))
        return _vetoed(model) + TIE[ties] * _both_ends(model) + uncut

    return _unless_settled(model, unsettled)


@states("product", under=Clipped, most=LARGE)
def product(model: Clipped, ties: Ties) -> Expr:
    """A 0 or a 1 vetoes a class. Without either, the log-odds are summed."""

    def unsettled() -> Expr:
        a, c = _atoms(model)
        inside = Difference(complement(c), a)
        log_odds = Lambda(x, Difference(model.cdf(1 / (1 + exp(-x))), a) / inside)
        uncut = every(inside, model.L) * Convolution(log_odds, 0, model.L, -oo, oo, 0, 0)
        return _vetoed(model) + TIE[ties] * _both_ends(model) + uncut

    return _unless_settled(model, unsettled)


@states("median", under=Clipped, most=LARGE)
def median(model: Clipped, ties: Ties) -> Expr:
    """For even L, the middle pair is two 0s, a 0 and an uncut output, a 0 and a 1, or above 0."""
    (a, c), L = _atoms(model), model.L

    def even() -> Expr:
        m = L / 2
        one_zero = (
            middle_binomial(L) * every(a, m) * Difference(Power(complement(a), m), every(c, m))
        )
        no_zero = middle_pair_below(model.model, model.model.position(S.Zero))
        return BinomialTail(m + 1, L, a) + one_zero + TIE[ties] * _half_and_half(model) + no_zero

    return by_parity(L, lambda: BinomialTail((L + 1) / 2, L, model.cdf(HALF)), even)


@states("average", under=Clipped, most=LARGE)
def average(model: Clipped, ties: Ties) -> Expr:
    """The only tie is between L/2 zeros and L/2 ones."""
    L = model.L
    tie = by_parity(L, lambda: S.Zero, lambda: _half_and_half(model))

    def convolved() -> Expr:
        total = Convolution(Lambda(x, model.cdf(x)), L / 2, L, 0, 1, *_atoms(model))
        return total + (TIE[ties] - HALF) * tie

    if isinstance(model.model, Uniform):
        return _uniform_sum_below_half(model) + TIE[ties] * tie
    return _unless_settled(model, convolved)


def _uniform_sum_below_half(model: Clipped) -> Expr:
    """Given i zeros and j ones, the other outputs are uniform around 1/2."""
    (a, c), L = _atoms(model), model.L
    p, b = model.parameters["p"], model.parameters["b"]
    below, above = Min(HALF, HALF - p + b), Min(HALF, p + b - HALF)
    rest = L - i - j
    rest_falls_short = IrwinHallCDF(((i - j) / 2 + rest * below) / (below + above), rest)
    ones = Lambda(j, BinomialMass(j, L - i, c / complement(a)) * rest_falls_short)
    some_uncut = Series(Lambda(i, BinomialMass(i, L, a) * Series(ones, L - i - 1)), L - 1)
    all_cut = Series(Lambda(j, binomial(L, j) * Power(c, j) * Power(a, L - j)), floor((L - 1) / 2))
    return some_uncut + all_cut


def _atoms(model: Clipped) -> tuple[Expr, Expr]:
    return model.cdf(S.Zero), complement(model.cdf(S.One))


def _vetoed(model: Clipped) -> Expr:
    """No member reports 1, and some member reports 0."""
    a, c = _atoms(model)
    return every(complement(c), model.L) * some(a / complement(c), model.L)


def _both_ends(model: Clipped) -> Expr:
    """Some member reports 0 and another 1. Inclusion and exclusion, arranged not to cancel."""
    (a, c), L = _atoms(model), model.L
    neither = complement(a) * complement(c)
    both = some(a, L) * some(c, L) - every(neither, L) * some(a * c / neither, L)
    return cases((lambda: S.Zero, Eq(L, 1)), (lambda: both, True))


def _half_and_half(model: Clipped) -> Expr:
    a, c = _atoms(model)
    return middle_binomial(model.L) * every(a, model.L / 2) * every(c, model.L / 2)


def _unless_settled(model: Clipped, unsettled: Callable[[], Expr]) -> Expr:
    """Where a bounded noise keeps all outputs on one side of 1/2, every rule agrees."""
    (low, high), q = model.model.ends, model.cdf(HALF)
    return cases(
        (lambda: S.Zero, low.is_finite and Eq(q, 0)),
        (lambda: S.One, high.is_finite and Eq(complement(q), 0)),
        (unsettled, True),
    )
