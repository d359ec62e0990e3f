"""Outputs cut to [0, 1]. Rules on labels do not notice.

A member reports exactly 0 with probability a, and exactly 1 with probability c.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sympy import Eq, Expr, Lambda, Min, S, binomial, exp, floor, oo

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.table import LARGE, TIE, register
from fusionerr.formulas.textbook import EXTREMES, between, by_rank, pair_below
from fusionerr.models.base import Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.noises.uniform import Uniform
from fusionerr.models.soft import HALF, NoiseModel
from fusionerr.rules.base import Rule
from fusionerr.rules.soft import Average, Median, Product
from fusionerr.symbolic.binomial import (
    BinomialMass,
    BinomialTail,
    Power,
    TrinomialTail,
    choose,
    every,
    some,
)
from fusionerr.symbolic.cases import by_parity, cases
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import i, j, x
from fusionerr.symbolic.distributions import Difference, never
from fusionerr.symbolic.finite_sums import FiniteSum
from fusionerr.symbolic.sums import IrwinHallCDF

#: The exact average under uniform noise is a double sum, whose cost limits L.
MOST_UNIFORM = 10_001
#: What an entry for any clipped noise is `under`.
CLIPPED_NOISE = (Clipped, NoiseModel)


def noise_of(model: Any) -> NoiseModel:
    """The noise inside `Clipped` or `SoftMulticlass`, or a noise itself."""
    return model if isinstance(model, NoiseModel) else model.model


def correlation(model: Model) -> str:
    """The obstacle to a formula that would take too long to integrate over the shared noise."""
    return "rho other than 0" if noise_of(model).latent else ""


@register(*EXTREMES, Median, under=CLIPPED_NOISE, most=LARGE, mirror=True)
def order_statistic(model: Clipped, rule: Rule, ties: Ties) -> Expr:
    """Of the jth lowest and the jth highest output, a 0 without a 1 is an error, and both a tie."""
    (a, c), L, noise = atoms(model), model.L, noise_of(model)

    def with_zeros(j: Expr, others: Callable[[Expr], Expr]) -> Expr:
        """From j to L - j outputs are 0. `others` is a probability for the n that are not."""

        def term(zeros: Expr) -> Expr:
            return choose(L, zeros) * every(a, zeros) * others(L - zeros)

        return term(j) if 2 * j == L else FiniteSum(Lambda(i, term(j + i)), L - 2 * j)

    def pair(j: Expr) -> Expr:
        uncut = pair_below(noise, j, noise.position(S.Zero))
        if j == 1:
            return _unless_unanimous(model, lambda: _by_vetoes(model, ties) + uncut)
        few_ones = with_zeros(j, lambda n: between(n + 1 - j, n, a, complement(c)))
        tie = with_zeros(j, lambda n: TrinomialTail(j, n, c, Difference(complement(c), a)))
        return BinomialTail(L + 1 - j, L, a) + few_ones + TIE[ties] * tie + uncut

    return by_rank(noise, rule, pair)


by_convolution = partial(register, most=LARGE, mirror=True, marginal=True, obstacle=correlation)


@by_convolution(Product, under=CLIPPED_NOISE)
@by_convolution(Product, under=NoiseModel)
def product(model: Clipped, ties: Ties) -> Expr:
    """A 0 or a 1 vetoes a class. Without either, the log-odds are summed."""

    def mixed() -> Expr:
        a, c = atoms(model)
        inside = Difference(complement(c), a)
        log_odds = Lambda(x, Difference(noise_of(model).cdf(1 / (1 + exp(-x))), a) / inside)
        uncut = every(inside, model.L) * Convolution(log_odds, 0, model.L, -oo, oo, 0, 0)
        return _by_vetoes(model, ties) + uncut

    return _unless_unanimous(model, mixed)


@by_convolution(Average, under=CLIPPED_NOISE)
def average(model: Clipped, ties: Ties) -> Expr:
    """The only tie is between L/2 zeros and L/2 ones."""
    L, tie = model.L, _tied_average(model)

    def convolved() -> Expr:
        total = Convolution(Lambda(x, noise_of(model).cdf(x)), L / 2, L, 0, 1, *atoms(model))
        return total + (TIE[ties] - HALF) * tie

    return _unless_unanimous(model, convolved)


@register(Average, under=(Clipped, Uniform), most=MOST_UNIFORM, mirror=True)
def uniform_average(model: Clipped, ties: Ties) -> Expr:
    """Given i zeros and j ones, the other outputs are uniform around 1/2."""
    (a, c), L = atoms(model), model.L
    p, b = model.parameters["p"], model.parameters["b"]
    below, above = Min(HALF, HALF - p + b), Min(HALF, p + b - HALF)
    rest = L - i - j
    rest_falls_short = IrwinHallCDF(((i - j) / 2 + rest * below) / (below + above), rest)
    ones = Lambda(j, BinomialMass(j, L - i, c / complement(a)) * rest_falls_short)
    some_uncut = FiniteSum(Lambda(i, BinomialMass(i, L, a) * FiniteSum(ones, L - i - 1)), L - 1)
    all_cut = FiniteSum(
        Lambda(j, binomial(L, j) * Power(c, j) * Power(a, L - j)), floor((L - 1) / 2)
    )
    return some_uncut + all_cut + TIE[ties] * _tied_average(model)


def _tied_average(model: Clipped) -> Expr:
    """Half of the members report 0, and the others 1."""
    (a, c), m = atoms(model), model.L / 2
    return by_parity(model.L, lambda: S.Zero, lambda: choose(2 * m, m) * every(a, m) * every(c, m))


def atoms(model: Clipped | NoiseModel) -> tuple[Expr, Expr]:
    """a and c: the probabilities that a member reports exactly 0, and exactly 1."""
    return noise_of(model).cdf(S.Zero), complement(noise_of(model).cdf(S.One))


def _by_vetoes(model: Clipped, ties: Ties) -> Expr:
    """The error where some member reports 0. It is a tie if another reports 1."""
    (a, c), L = atoms(model), model.L
    no_one = every(complement(c), L) * some(a / complement(c), L)
    # Inclusion and exclusion, arranged not to cancel.
    neither = complement(a) * complement(c)
    both = some(a, L) * some(c, L) - every(neither, L) * some(a * c / neither, L)
    return no_one + TIE[ties] * cases((lambda: S.Zero, Eq(L, 1)), (lambda: both, True))


def _unless_unanimous(model: Clipped, mixed: Callable[[], Expr]) -> Expr:
    """Where a bounded noise keeps all outputs on one side of 1/2, every rule agrees."""
    (low, high), q = noise_of(model).ends, noise_of(model).cdf(HALF)
    return cases(
        (lambda: S.Zero, low.is_finite and never(q)),
        (lambda: S.One, high.is_finite and never(complement(q))),
        (mixed, True),
    )
