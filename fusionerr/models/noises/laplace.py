"""Laplace noise."""

from typing import Any

import numpy as np
from sympy import Expr, Piecewise, S, Sum, Symbol, binomial, exp, gamma, log, oo, sqrt, uppergamma

from fusionerr.arguments.parameters import Parameter
from fusionerr.models.soft import NoiseModel
from fusionerr.special.sums import Transform
from fusionerr.symbolic.cases import Cases
from fusionerr.symbolic.core.expansion import Neighborhood, tends
from fusionerr.symbolic.core.integrands import Step, j
from fusionerr.symbolic.core.node import Defined
from fusionerr.symbolic.distributions import Distribution
from fusionerr.symbolic.sums import SumCDF


class LaplaceCDF(Distribution):
    corners, vetted = (0,), True

    @staticmethod
    def definition(x: Expr) -> Expr:
        return Piecewise((exp(x) / 2, x < 0), (1 - exp(-x) / 2, True))

    @staticmethod
    def density(x: Expr) -> Expr:
        return LaplacePDF(x)

    def inverse(self, argindex: int = 1) -> Any:
        return lambda q: Cases((log(2 * q), q <= S.Half), (-log(2 - 2 * q), True))


class LaplacePDF(Defined):
    latex_name, leads = r"f_\text{Laplace}", True

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return exp(-abs(x)) / 2 if x == 0 or x.is_infinite else None

    def plain(self) -> Expr:
        x = self.args[0]
        return exp(Piecewise((x, x < 0), (-x, True))) / 2

    def fdiff(self, argindex: int = 1) -> Expr:
        return (1 - 2 * Step(self.args[0])) * self


class LaplaceSumCDF(SumCDF):
    transform = Transform(lambda s, library: 1 / ((1 - s) * (1 + s)), reach=1, bend=0.5)

    @staticmethod
    def definition(x: Expr, n: Expr) -> Expr:
        def beyond(t: Expr) -> Expr:
            """A mixture of gamma distributions: what is left of one sum of exponentials."""
            weight = binomial(n - 1 + j, j) / 2 ** (n + j)
            return Sum(weight * uppergamma(n - j, t) / gamma(n - j), (j, 0, n - 1))

        return Piecewise((beyond(-x), x < 0), (1 - beyond(x), True))

    def local(self, near: Neighborhood) -> Expr:
        if self.args[1] not in range(self.most_terms) or tends(self.args[0], near.x) != 0:
            return self
        chosen = near.resolve(self.plain())
        return self if chosen.has(Piecewise) else chosen.doit()

    def jumps(self, x: Symbol) -> bool:
        """At 0 it has 2n - 1 derivatives."""
        level, n = self.args[:2]
        smooth = self.order < 2 or (2 * n - self.order).is_positive
        return not (smooth or tends(level, x).is_nonzero)


class Laplace(NoiseModel):
    """L independent members that report p plus Laplace noise, with `scale` as in scipy.stats.

    >>> import fusionerr as fe
    >>> round(fe.error("average", fe.Laplace(p=0.74, scale=0.26, L=8)), 6)
    0.033347
    """

    p: Parameter = None
    scale: Parameter = None
    L: Parameter = None

    name = "laplace"
    ends, mean, variance = (-oo, oo), S.Zero, S(2)
    f, F, sum_cdf = LaplacePDF, LaplaceCDF, LaplaceSumCDF

    def rate(self, level: Expr) -> Expr:
        excess = level**2 / (sqrt(1 + level**2) + 1)
        return excess - log(1 + excess / 2)

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return np.copysign(np.log(2 * np.minimum(u, 1 - u)), u - 0.5)
