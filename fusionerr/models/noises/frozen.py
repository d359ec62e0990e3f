"""Noise from any continuous distribution of scipy.stats."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from sympy import Expr, Lambda

from fusionerr._parameters import Parameter
from fusionerr.models.soft import NoiseModel
from fusionerr.symbolic.core.binder import v, x
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.frozen import FrozenCDF, FrozenPDF, FrozenQuantile, Law
from fusionerr.symbolic.quadrature import Quadrature


class Noise(NoiseModel):
    """L independent members that report p plus a draw from a frozen scipy.stats distribution.

    The distribution is taken as it is, not centred. Results are as accurate as its own functions,
    so `digits` and `plain=True` are refused.

    >>> import fusionerr as fe
    >>> from scipy import stats
    >>> round(fe.error("vote", fe.Noise(stats.t(3, scale=0.2), p=0.7, L=5)), 6)
    0.054523
    """

    distribution: Any
    p: Parameter = None
    L: Parameter = None

    name = "noise"

    def check(self) -> None:
        self.__dict__["law"] = Law(_frozen(self.distribution))

    @classmethod
    def examples(cls, L: int) -> list[Self]:
        from scipy import stats

        return [cls(stats.t(3, scale=0.3), 0.6, L), cls(stats.beta(2, 3, -0.3, 0.6), 0.6, L)]

    @property
    def title(self) -> str:
        return f"Noise({self._law.description})"

    @property
    def _law(self) -> Law:
        return self.__dict__["law"]

    @property
    def kind(self) -> Hashable:
        return Noise, self._law

    @property
    def ends(self) -> tuple[Expr, Expr]:  # type: ignore[override]
        return self._law.ends

    @property
    def mean(self) -> Expr | None:
        return self._law.mean

    @property
    def variance(self) -> Expr | None:
        return self._law.variance

    @property
    def spread(self) -> Parameter:
        return 1

    def mirrored(self) -> Self:
        return self.substitute(p=1 - self.p, law=self._law.reflected())

    def f(self, x: Expr) -> Expr:
        return FrozenPDF(x, self._law)

    def F(self, x: Expr) -> Expr:
        return FrozenCDF(x, self._law)

    def _integral(self, weight: Expr, low: Expr, high: Expr) -> Expr:
        if not self._law.has_pole:
            return super()._integral(weight, low, high)
        # Floats cannot come close enough to a pole of the density to collect its mass.
        below = self.F(x)
        weight = weight.xreplace(
            {below: v, complement(below): 1 - v, x: FrozenQuantile(v, self._law)}
        )
        return Quadrature(Lambda(v, weight), self.F(low), self.F(high))

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return np.clip(self._law.frozen.ppf(u), -1e300, 1e300)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return np.asarray(self._law.frozen.rvs(size=shape, random_state=rng), dtype=float)

    def __repr__(self) -> str:
        given = (
            f", {name}={value}" for name, value in self.parameters.items() if value is not None
        )
        return f"Noise({self._law.description}{''.join(given)})"


def _frozen(distribution: Any) -> Any:
    from scipy.stats import rv_continuous

    if isinstance(distribution, rv_continuous) and not distribution.numargs:
        distribution = distribution.freeze()
    if not isinstance(getattr(distribution, "dist", None), rv_continuous):
        raise TypeError(
            "distribution must be a frozen continuous scipy.stats distribution, such as "
            f"scipy.stats.t(3, scale=0.2), got {type(distribution).__name__}"
        )
    with np.errstate(all="ignore"):
        low, _ = distribution.support()
    given = f"{distribution.dist.name} with {distribution.args} and {distribution.kwds}"
    if np.ndim(low):
        raise ValueError(f"distribution must have one value for each parameter, got {given}")
    if np.isnan(low):
        raise ValueError(f"distribution has parameters that scipy.stats does not allow: {given}")
    return distribution
