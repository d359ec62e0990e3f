"""Cauchy noise."""

from typing import Any

import numpy as np
from sympy import Expr, S, atan2, cot, oo, pi

from fusionerr.arguments.parameters import Parameter
from fusionerr.models.soft import NoiseModel
from fusionerr.symbolic.distributions import Distribution


class CauchyCDF(Distribution):
    vetted = True

    @staticmethod
    def definition(x: Expr) -> Expr:
        # The usual 1/2 + atan(x)/pi cancels in the lower tail.
        return atan2(1, -x, evaluate=False) / pi

    @staticmethod
    def density(x: Expr) -> Expr:
        return 1 / (pi * (1 + x**2))

    def inverse(self, argindex: int = 1) -> Any:
        return lambda q: S.NaN if q.is_number and not (q.is_real and 0 < q < 1) else -cot(pi * q)


class Cauchy(NoiseModel):
    """L independent members that report p plus Cauchy noise, with `scale` as in scipy.stats.

    Their average is no better than one of them:

    >>> import fusionerr as fe
    >>> fe.formula("average", fe.Cauchy()) == fe.formula("single", fe.Cauchy())
    True
    """

    p: Parameter = None
    scale: Parameter = None
    L: Parameter = None

    name = "cauchy"
    ends, mean = (-oo, oo), None
    f, F = staticmethod(CauchyCDF.density), CauchyCDF

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        return CauchyCDF(level / n)

    def rate(self, level: Expr) -> Expr:
        return S.Zero

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return -1 / np.tan(np.pi * u)
