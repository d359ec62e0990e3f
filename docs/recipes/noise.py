"""Hyperbolic secant noise.

>>> import fusionerr as fe
>>> checks = fe.verify(["minimum", "average", "median"], Secant(0.6, 0.2, 4), seed=0)
>>> {check.status for check in checks.values()}
{'agrees'}
"""

import numpy as np
from sympy import atan, exp, pi

from fusionerr.extend import Distribution, NoiseModel, Parameter


class SecantCDF(Distribution):
    @staticmethod
    def definition(x):
        return 2 * atan(exp(x)) / pi

    @staticmethod
    def density(x):
        return 2 / (exp(x) + exp(-x)) / pi


class Secant(NoiseModel):
    p: Parameter = None
    scale: Parameter = None
    L: Parameter = None

    name = "secant"
    variance = pi**2 / 4

    def f(self, x):
        return SecantCDF.density(x)

    def F(self, x):
        return SecantCDF(x)

    def quantile(self, u):
        return np.log(np.tan(np.pi / 2 * u))
