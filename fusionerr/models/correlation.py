"""The latent variables behind `rho`: a noise that members share, and an accuracy that they share.

Given either, the members are independent, so a formula for independent members is averaged over it.
"""

from typing import Any, Self

import numpy as np
from sympy import Add, Eq, Expr, Heaviside, Lambda, Piecewise, Pow, S, oo, sqrt

from fusionerr.arguments.parameters import Parameter, is_numeric
from fusionerr.exceptions import Unstated
from fusionerr.models.base import Formula, Latent, Model
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.integrands import u
from fusionerr.symbolic.distributions import Difference, NormalCDF, NormalQuantile
from fusionerr.symbolic.quadrature import DoubleQuadrature, Quadrature


class Correlation(Latent):
    """What gives any two members the correlation `rho`."""

    model: Any
    p = property(lambda self: self.model.p)
    rho = property(lambda self: self.model.rho)

    @classmethod
    def of(cls, model: Any) -> Self | None:
        """None where rho is 0."""
        correlated = model.rho.any() if isinstance(model.rho, np.ndarray) else model.rho != 0
        return cls(model) if correlated else None

    @property
    def models(self) -> list[Model]:
        return [self.given()]

    def given(self, **values: Expr) -> Model:
        """The model of independent members, with these values for its parameters."""
        return super().given(rho=S.Zero, **values)

    def least(self, formula: Formula) -> Expr:
        """No number of members averages out what they share, unless none of them ever errs."""
        return cases((lambda: formula(self.given()), self.constant), (lambda: S.Zero, True))

    @property
    def constant(self) -> Expr:
        """The condition under which the quantity does not vary, or varies to no effect."""
        return Eq(self.rho, 0)


class SharedNoise(Correlation):
    """A standard normal number u. Given it, members have p + σ √ρ u for p, and σ √(1 - ρ) for σ."""

    obstacle = property(lambda self: negative_rho(self.rho))

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        p, sigma, rho = self.p, self.model.sigma, self.rho

        def mixture() -> Expr:
            given = formula(self.given(p=p + sigma * sqrt(rho) * u, sigma=sigma * sqrt(1 - rho)))
            if not given.has(u):
                return given
            if isinstance(given, Heaviside):
                return _probability_positive(given.args[0])
            integral = DoubleQuadrature if given.has(Quadrature) else Quadrature
            return integral(Lambda(u, NormalCDF.density(u) * given), -oo, oo)

        return cases(
            (lambda: formula(self.given()), Eq(rho, 0)),
            (lambda: of_one(self.given()), Eq(rho, 1)),
            (mixture, rho > 0),
        )


def negative_rho(rho: Parameter) -> str:
    """The obstacle to a noise that members share, if there is one."""
    return "a negative rho" if is_numeric(rho) and np.any(rho < 0) else ""


def _probability_positive(lead: Expr) -> Expr:
    """P(lead > 0), for a lead that falls with u and is linear in it, or in one Φ of such a line."""
    for phi in lead.atoms(NormalCDF):
        slope = lead.coeff(phi)
        level = -lead.xreplace({phi: 0}) / slope
        if level in (0, 1):
            return S.One if (level == 0) == (slope > 0) else S.Zero
        lead = slope * (phi.args[0] - NormalQuantile(level))
    return NormalCDF(lead.xreplace({u: 0}) / -lead.diff(u))


class SharedAccuracy(Correlation):
    """An accuracy u with a beta distribution, of mean p. Given it, members have u for p."""

    @property
    def constant(self) -> Expr:
        return Eq(self.rho, 0) | Eq(self.p, 1)

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        return self._mean(formula(self.given(p=u)))

    def _mean(self, given: Expr) -> Expr:
        """Term by term, in closed form: a binomial tail becomes a beta-binomial one."""
        from fusionerr.symbolic.beta_binomial import BetaBinomialTail

        if not given.has(u) or given in (u, 1 - u):
            return given.xreplace({u: self.p})
        if isinstance(given, Add | Difference):
            return given.func(*map(self._mean, given.args))
        if given.is_Mul and (parts := given.as_independent(u))[0] != 1:
            return parts[0] * self._mean(parts[1])
        if isinstance(given, Piecewise) and not any(when.has(u) for _, when in given.args):
            return Piecewise(*((self._mean(part), when) for part, when in given.args))
        if isinstance(given, Piecewise) and given.args[0].cond in (Eq(u, 0), Eq(u, 1)):
            # The accuracy is exactly 0 or 1 only where it is never anything between.
            at_end = Eq(self.rho, 1) | given.args[0].cond.subs(u, self.p)
            ends = self.p * given.subs(u, 1) + (1 - self.p) * given.subs(u, 0)
            return Piecewise((ends, at_end), (self._mean(Piecewise(*given.args[1:])), True))
        if isinstance(given, Pow) and given.base in (u, 1 - u):
            return BetaBinomialTail(given.exp, given.exp, self._mean(given.base), self.rho)
        if isinstance(given, BinomialTail) and given.args[2] in (u, 1 - u):
            return BetaBinomialTail(*given.args[:2], self._mean(given.args[2]), self.rho)
        if isinstance(given, Heaviside) and given.args[0].diff(u) == -1:
            return self._step(given)
        raise Unstated(f"no formula for this rule under {self.model.family} with rho other than 0")

    def _step(self, step: Heaviside) -> Expr:
        """The mean of a step down at some accuracy: the probability of an accuracy below that."""
        from fusionerr.symbolic.beta_binomial import BetaCDF, beta_shapes

        p, rho, level = self.p, self.rho, step.args[0] + u
        return cases(
            (lambda: step.xreplace({u: p}), Eq(rho, 0)),
            (lambda: 1 - p, Eq(rho, 1) | Eq(p, 0) | Eq(p, 1)),
            (lambda: BetaCDF(level, *beta_shapes(p, rho)), True),
        )
