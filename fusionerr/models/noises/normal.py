"""Normal noise, which alone may be correlated between members."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri
from sympy import Expr, S, oo, sqrt

from fusionerr.arguments.parameters import Parameter, is_infinite, is_numeric, refuse_unless
from fusionerr.models.base import Source
from fusionerr.models.correlation import SharedNoise
from fusionerr.models.soft import NoiseModel
from fusionerr.symbolic.distributions import NormalCDF


class Normal(NoiseModel):
    """L members that report p plus normal noise with standard deviation `sigma`.

    `rho` is the correlation between any two members' noise, from -1/(L - 1) to 1.

    >>> import fusionerr as fe
    >>> round(fe.error("average", fe.Normal(p=0.6, sigma=0.3, L=9)), 6)
    0.158655
    """

    p: Parameter = None
    sigma: Parameter = None
    L: Parameter = None
    rho: Parameter = 0

    name = "normal"
    ends, mean, variance = (-oo, oo), S.Zero, S.One
    f, F, quantile = staticmethod(NormalCDF.density), NormalCDF, ndtri
    spread = property(lambda self: self.sigma)
    latent = property(SharedNoise.of)

    def check(self) -> None:
        if not (is_numeric(self.L) and is_numeric(self.rho)) or (self.rho >= 0) is True:
            return
        # The float nearest to -1/(L - 1) may lie just below it.
        with np.errstate(invalid="ignore"):
            possible = (self.rho >= 0) | ((self.L - 1) * self.rho >= -1 - 4e-16)
        refuse_unless(possible, "rho", self.rho, "at least -1/(L - 1)")

    @property
    def domain(self) -> Any:
        possible = self.rho >= 0 if is_infinite(self.L) else (self.L - 1) * self.rho >= -1
        return super().domain & (possible if possible.free_symbols else True)

    @property
    def sizes(self) -> range:
        if self.rho >= 0:
            return super().sizes
        return super().sizes[: math.floor(1 - 1 / float(self.rho) + 1e-9)]

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        return NormalCDF(level / sqrt(n))

    def rate(self, level: Expr) -> Expr:
        return level**2 / 2

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self._correlate(rng.standard_normal(shape))

    def source(self, stretchable: bool) -> Source:
        return super().source(stretchable)._replace(shared=bool(self.rho > 0))

    def _noises(self, u: np.ndarray) -> np.ndarray:
        draws = self.quantile(u)
        if self.rho > 0:
            return math.sqrt(1 - self.rho) * draws[:-1] + math.sqrt(self.rho) * draws[-1]
        return self._correlate(draws)

    def _correlate(self, noise: np.ndarray) -> np.ndarray:
        """Give independent draws (L, trials) the correlation rho, in place."""
        if np.any(self.rho):
            # The mean and the deviations from it are independent, and each takes its own scale.
            mean = noise.mean(axis=0)
            noise -= mean
            noise *= np.sqrt(1 - self.rho)
            noise += np.sqrt(np.maximum(0, 1 + (self.L - 1) * self.rho)) * mean
        return noise
