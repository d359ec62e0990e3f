"""Noise from any continuous distribution of scipy.stats."""

import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from sympy import Expr, Lambda, S

from fusionerr.arguments.parameters import Parameter, exact
from fusionerr.models.soft import NoiseModel
from fusionerr.special.foreign.door import Foreign
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.dummies import x
from fusionerr.symbolic.frozen import FrozenCDF, FrozenPDF, FrozenQuadrature, Law


class Noise(NoiseModel):
    """L independent members that report p plus a draw from a frozen scipy.stats distribution.

    The distribution is taken as it is, not centred. It may be of scipy's newer kind, such as a
    `Mixture`. Its functions are checked against one another, and work in floats, so `digits` and
    `plain=True` are refused.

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
        vars(self)["law"] = Law(Foreign(self.distribution))

    @classmethod
    def examples(cls, L: int) -> list[Self]:
        from scipy import stats

        return [cls(stats.t(3, scale=0.3), 0.6, L), cls(stats.beta(2, 3, -0.3, 0.6), 0.6, L)]

    @property
    def title(self) -> str:
        return f"Noise({self._law.door.description})"

    @property
    def _law(self) -> Law:
        return vars(self)["law"]

    @property
    def kind(self) -> Hashable:
        return Noise, self._law

    @property
    def ends(self) -> tuple[Expr, Expr]:  # type: ignore[override]
        return self._law.ends

    @property
    def mean(self) -> Expr | None:
        """Without its last digits, so that a mean that was typed to be 0 is 0."""
        mean, variance = self._law.door.mean, self._law.door.variance
        if mean and variance:
            mean = round(mean, 14 - math.ceil(math.log10(math.hypot(mean, variance**0.5))))
        return _exact(mean)

    @property
    def variance(self) -> Expr | None:
        return _exact(self._law.door.variance)

    @property
    def spread(self) -> Parameter:
        return 1

    def mirrored(self) -> Self:
        return self.substitute(p=1 - self.p, law=self._law.reflected())

    def f(self, x: Expr) -> Expr:
        return FrozenPDF(x, self._law)

    def F(self, x: Expr) -> Expr:
        return FrozenCDF(x, self._law)

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        # The level in floats may miss an edge that p was typed to meet.
        (low, high), each = self.ends, level / n
        total = super().sum_cdf(level, n)
        return cases(
            (lambda: S.Zero, low.is_finite and each - low <= 0),
            (lambda: S.One, high.is_finite and each - high >= 0),
            (lambda: total, True),
        )

    def _integral(self, weight: Expr, low: Expr, high: Expr) -> Expr:
        return FrozenQuadrature(Lambda(x, self.f(x) * weight), low, high)

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return np.clip(self._law.door.quantile(u), -1e300, 1e300)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self._law.door.draw(rng, shape)

    def __repr__(self) -> str:
        given = (
            f", {name}={value}" for name, value in self.parameters.items() if value is not None
        )
        return f"Noise({self._law.door.description}{''.join(given)})"


def _exact(moment: float | None) -> Expr | None:
    return None if moment is None else exact(moment)
