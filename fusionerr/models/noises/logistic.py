"""Logistic noise."""

import numpy as np
from sympy import Expr, Integral, S, oo, pi, sin, sinh

from fusionerr.arguments.parameters import Parameter
from fusionerr.models.soft import NoiseModel
from fusionerr.special.sums import Transform
from fusionerr.symbolic.core.integrands import t
from fusionerr.symbolic.distributions import LogisticCDF
from fusionerr.symbolic.sums import SumCDF


class LogisticSumCDF(SumCDF):
    transform = Transform(lambda s, lib: lib.pi * s / lib.sin(lib.pi * s), reach=1, bend=0.5)

    @staticmethod
    def definition(x: Expr, n: Expr) -> Expr:
        return S.Half + Integral(sin(t * x) / t * (pi * t / sinh(pi * t)) ** n, (t, 0, oo)) / pi


class Logistic(NoiseModel):
    """L independent members that report p plus logistic noise, with `scale` as in scipy.stats.

    >>> import fusionerr as fe
    >>> round(fe.error("median", fe.Logistic(p=0.57, scale=0.16, L=8)), 6)
    0.253372
    """

    p: Parameter = None
    scale: Parameter = None
    L: Parameter = None

    name = "logistic"
    ends, mean, variance = (-oo, oo), S.Zero, pi**2 / 3
    f, F, sum_cdf = staticmethod(LogisticCDF.density), LogisticCDF, LogisticSumCDF

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return np.log(u / (1 - u))
