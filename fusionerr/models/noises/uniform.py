"""Uniform noise."""

from fractions import Fraction
from functools import partial

import numpy as np
from sympy import Expr, Rational, S

from fusionerr.arguments.parameters import Parameter
from fusionerr.models.base import Source
from fusionerr.models.soft import NoiseModel
from fusionerr.special.core.fractions import as_fraction
from fusionerr.symbolic.distributions import UniformCDF
from fusionerr.symbolic.sums import IrwinHallCDF


class Uniform(NoiseModel):
    """L independent members that report p plus noise uniform on [-b, b].

    >>> import fusionerr as fe
    >>> fe.formula("minimum", fe.Uniform(p=0.6, b=0.4, L=3)).doit()
    27/128
    """

    p: Parameter = None
    b: Parameter = None
    L: Parameter = None

    name = "uniform"
    # On [0, 1] rather than [-1, 1], a position near the lower edge keeps all its digits.
    ends, mean, variance = (S.Zero, S.One), S.Half, Rational(1, 12)
    location = property(lambda self: self.p - self.b)
    spread = property(lambda self: 2 * self.b)
    F, sum_cdf = UniformCDF, IrwinHallCDF

    def f(self, x: Expr) -> Expr:
        return S.One

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return u

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.random(shape)

    def source(self, stretchable: bool) -> Source:
        sliver = Fraction(1, 2) - as_fraction(self.p) + as_fraction(self.b)
        if not stretchable or sliver <= 0:
            return super().source(stretchable)
        # Rare errors lie in the sliver between the lower edge and one half. Stretched to a width
        # of one half, it keeps the digits that floats next to 0.5 would lose.
        return Source(partial(np.multiply, float(as_fraction(self.b) / sliver)), [0] * self.L)
