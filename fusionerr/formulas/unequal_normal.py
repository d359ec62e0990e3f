"""Normal noise of unequal deviations and biases.

A member is wrong where its bias plus its noise is below z = 1/2 - p.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from sympy import Add, Dummy, Eq, Expr, Heaviside, Lambda, Matrix, Poly, S, expand, oo, sqrt
from sympy.polys.matrices import DomainMatrix

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import OutOfReach
from fusionerr.formulas.build import same_as
from fusionerr.formulas.counting import counts, too_few
from fusionerr.formulas.table import LARGE, TIE, register
from fusionerr.formulas.weighted import has_weights
from fusionerr.models.correlation import negative_rho
from fusionerr.models.probabilities import has_symbols
from fusionerr.models.soft import HALF
from fusionerr.models.unequal_normal import MOST_MEMBERS, UnequalNormal, dependence
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, Majority, Single
from fusionerr.rules.soft import Average, AverageCLT, Maximum, Median, Minimum, WeightedAverage
from fusionerr.special.core.arithmetic import objects, whole_numbers
from fusionerr.special.core.fractions import as_fractions
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.complement_rules import WithComplement
from fusionerr.symbolic.constants import IntactFraction, RoundedFraction, kept_intact
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import u, x, z
from fusionerr.symbolic.distributions import Difference, NormalCDF, NormalPDF
from fusionerr.symbolic.interpolation import At
from fusionerr.symbolic.quadrature import Quadrature
from fusionerr.symbolic.tables import KthGreatest, PoissonBinomialTail, Rows, all_of, counted

#: The most members for the minimum, which has an integral for each, and for exact weights.
MOST_EXTREME, _MOST_EXACT = 201, 20
#: The most different sigmas whose reciprocals are exact, and the bits that they have past that.
_MOST_RECIPROCALS, _BITS = 50, 3500

enter = partial(register, under=UnequalNormal, most=LARGE, mirror=True)


def _members(model: UnequalNormal) -> Rows:
    return Rows(sigma=as_fractions(model.sigmas).tolist(), b=as_fractions(model.biases).tolist())


@enter(Single)
def single(model: UnequalNormal) -> Expr:
    return _members(model).total(lambda sigma, b: NormalCDF((HALF - model.p - b) / sigma)) / model.L


# Averages


@enter(Average, AverageCLT)
@enter(WeightedAverage, when=has_weights)
def average(model: UnequalNormal, rule: Rule, ties: Ties) -> Expr:
    weights = as_fractions(objects(rule.member_weights or [1] * model.L))
    return _linear(model, *_moments(model, weights), ties)


def _moments(model: UnequalNormal, weights: np.ndarray) -> tuple[Expr, Expr, Expr]:
    """The sum of the weights, and the mean and the variance of the weighted sum of the errors."""
    scaled = weights * as_fractions(model.sigmas)
    if model.correlations is None:
        along = scaled.sum() ** 2 / model.L
        variance = _in_eigenvalues(model, {(1, 0): scaled @ scaled - along, (0, 1): along})
    else:
        variance = scaled @ _times(model.correlations)(scaled)
    return S(weights.sum()), S(weights @ as_fractions(model.biases)), S(variance)


def _in_eigenvalues(model: UnequalNormal, terms: dict[tuple[int, int], Any]) -> Expr:
    """A polynomial in 1 - ρ and 1 + (L - 1) ρ, the eigenvalues of the matrix of correlations.

    With no negative factor nothing cancels, unless sympy multiplies a number into a bracket.
    """
    across, along = 1 - model.rho, 1 + (model.L - 1) * model.rho
    kept = IntactFraction if is_symbolic(model.rho) else S
    factors = {powers: S(factor) for powers, factor in terms.items() if factor != 0}
    return Add(
        *((kept(f) if f.is_Rational else f) * across**i * along**j for (i, j), f in factors.items())
    )


def _linear(model: UnequalNormal, total: Expr, bias: Expr, variance: Expr, ties: Ties) -> Expr:
    """A weighted sum is normal. Where the noises cancel, it is a number."""
    shortfall = HALF - model.p - kept_intact(bias / total)
    variance = kept_intact(variance / total**2)
    return cases(
        (lambda: NormalCDF(shortfall / sqrt(variance)), not dependence(model) or variance > 0),
        (lambda: Heaviside(shortfall, TIE[ties]), True),
    )


@enter(WeightedAverage, most=MOST_MEMBERS)
def least_squares(model: UnequalNormal, ties: Ties) -> Expr:
    """Eq. 5.49, for any covariance Σ and biases b: the weights are as (Σ + b bᵀ)⁻¹ 1."""
    if model.correlations is None:
        return _linear(model, *_under_one_correlation(model), ties)
    if model.L <= _MOST_EXACT or has_symbols(model.sigmas) or has_symbols(model.biases):
        return _linear(model, *_moments(model, _solved(model)), ties)
    total, bias, variance = _moments(model, _refined(model))
    return _linear(
        model, S.One, RoundedFraction(bias / total), RoundedFraction(variance / total**2), ties
    )


def _under_one_correlation(model: UnequalNormal) -> tuple[Expr, Expr, Expr]:
    """The moments of those weights, from A = 1ᵀΣ⁻¹1, B = 1ᵀΣ⁻¹b and C = bᵀΣ⁻¹b.

    Each is linear in the inverses of the eigenvalues. Cleared of those, the moments hold where an
    eigenvalue is 0 too.
    """
    ones, scale = 1 / as_fractions(model.sigmas), 1
    if not (has_symbols(model.sigmas) or any(model.biases)) and len({*ones}) > _MOST_RECIPROCALS:
        # Their common denominator would grow with L. These have more digits than can be asked for.
        # Biases need exact ones, since their terms may cancel.
        scale = 2**_BITS * math.ceil(1 / min(ones))
        ones = objects([scale * one.numerator // one.denominator for one in ones])
    biases, inverses = as_fractions(model.biases) * ones, (Dummy(), Dummy())

    def form(left: np.ndarray, right: np.ndarray) -> Expr:
        along = 0 if model.rho == 0 else S(left.sum() * right.sum()) / model.L
        return ((S(left @ right) - along) * inverses[0] + along * inverses[1]) / S(scale**2)

    A, B, C = form(ones, ones), form(ones, biases), form(biases, biases)
    excess = expand(A * C - B**2)
    total, bias, variance = (Poly(m, *inverses) for m in (A + excess, B, A + (2 + C) * excess))
    (m, n), unit = total.degree_list(), total.LC() if total.LC().is_Rational else 1

    def cleared(moment: Poly, power: int) -> Expr:
        terms = {(power * m - i, power * n - j): f / unit**power for (i, j), f in moment.terms()}
        return _in_eigenvalues(model, terms)

    return cleared(total, 1), cleared(bias, 1), cleared(variance, 2)


def _solved(model: UnequalNormal) -> np.ndarray:
    """The exact weights, from Lagrange's equations. Where many solve them, all err alike."""
    sigmas, biases = as_fractions(model.sigmas), as_fractions(model.biases)
    squares = as_fractions(model.correlations) * np.outer(sigmas, sigmas) + np.outer(biases, biases)
    system = Matrix([*([*row, 1, 0] for row in squares), [1] * model.L + [0, 1]])
    reduced, pivots = DomainMatrix.from_Matrix(system).to_field().rref()
    solution = dict(zip(pivots, reduced.to_Matrix()[:, -1], strict=False))
    return as_fractions(objects([solution.get(member, 0) for member in range(model.L)]))


def _refined(model: UnequalNormal) -> np.ndarray:
    """The weights by iterative refinement: solved in floats, and corrected by exact residuals."""
    sigmas, biases = as_fractions(model.sigmas), as_fractions(model.biases)
    system, scale = model.normal_equations()
    inverse, correlate = np.linalg.pinv(system, 1e-14), _times(model.correlations)
    scale, solution = as_fractions(scale), np.full(model.L + 1, Fraction(0))
    for _ in range(8):
        weights, multiplier = solution[:-1], solution[-1]
        slopes = sigmas * correlate(sigmas * weights) + biases * (biases @ weights)
        residual = (scale * np.append(-slopes - multiplier, 1 - weights.sum())).astype(float)
        if abs(residual).max() < 1e-32 * float(scale[-1]):
            return weights
        solution = solution + as_fractions(scale.astype(float) * (inverse @ residual))
    raise OutOfReach(
        f"rho is too nearly singular to solve for the weights of more than {_MOST_EXACT} members"
    )


def _times(matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
    """The exact product with a vector. Whole numbers are far quicker than fractions."""
    whole = whole_numbers([Fraction(1), *as_fractions(matrix).flat])

    def product(vector: np.ndarray) -> np.ndarray:
        scaled = (objects if has_symbols(vector) else whole_numbers)([Fraction(1), *vector])
        return whole[1:].reshape(matrix.shape) @ scaled[1:] * Fraction(1, whole[0] * scaled[0])

    return product


# Counts of votes


def _not_shared(model: UnequalNormal) -> str:
    return negative_rho(model.rho) if model.correlations is None else "a matrix for rho"


@register(CountingRule, under=UnequalNormal, most=MOST_MEMBERS, when=counts, obstacle=_not_shared)
def counting(model: UnequalNormal, rule: CountingRule, ties: Ties) -> Expr:
    """Given the part u of the noise that they share, the members are independent."""
    members, rho = _members(model), model.rho

    def wrong(
        node: type[PoissonBinomialTail | KthGreatest], k: Expr, level: Expr, rho: Expr = S.Zero
    ) -> Expr:
        probabilities = members.each(
            lambda sigma, b: NormalCDF(((level - b) / sigma - sqrt(rho) * u) / sqrt(1 - rho))
        )
        return node(model.L - k + 1, counted(members.counts), *probabilities)

    def mean(given: Expr) -> Expr:
        return At(Lambda(z, Quadrature(Lambda(u, NormalPDF(u) * given), -oo, oo)), HALF - model.p)

    def shared(k: Expr) -> Expr:
        given = wrong(PoissonBinomialTail, k, z, rho)
        return WithComplement(mean(given), mean(complement(given)))

    def by(law: Callable[[Expr], Expr]) -> Callable[[], Expr]:
        return lambda: too_few(law, rule, S(model.L), ties)

    return cases(
        (by(lambda k: wrong(PoissonBinomialTail, k, HALF - model.p)), Eq(rho, 0)),
        (by(lambda k: wrong(KthGreatest, k, HALF - model.p)), Eq(rho, 1)),
        (by(shared), rho > 0),
    )


same_as(Majority(), Median, under=UnequalNormal, obstacle=lambda m: "" if m.L % 2 else "an even L")


# Minimum and maximum


@enter(Minimum, Maximum, most=MOST_EXTREME, obstacle=dependence)
def minimum(model: UnequalNormal) -> Expr:
    """Some member has the least error y, and the others' lie between y and 2z - y."""
    members = _members(model)

    def is_least(own_sigma: Expr, own_b: Expr) -> Expr:
        def between(sigma: Expr, b: Expr) -> Expr:
            least = own_b + own_sigma * x
            return Difference(*(NormalCDF((y - b) / sigma) for y in (2 * z - least, least)))

        others = all_of(members, between) / between(own_sigma, own_b)
        return Quadrature(Lambda(x, NormalPDF(x) * others), -oo, (z - own_b) / own_sigma)

    return At(Lambda(z, members.total(is_least)), HALF - model.p)
