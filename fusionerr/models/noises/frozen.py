"""Noise from any continuous distribution of scipy.stats."""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

import numpy as np
from sympy import Expr, S

from fusionerr.arguments.parameters import Parameter, exact
from fusionerr.models.soft import NoiseModel
from fusionerr.special.checked import CheckedDistribution
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.frozen import Frozen, FrozenCDF, FrozenPDF, FrozenQuadrature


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
    spread = 1
    _quadrature = FrozenQuadrature

    def check(self) -> None:
        _ = self.frozen

    @property
    def title(self) -> str:
        return f"Noise({self.frozen.checked.description})"

    @cached_property
    def frozen(self) -> Frozen:
        return Frozen(CheckedDistribution(self.distribution))

    @property
    def structure(self) -> Hashable:
        return Noise, self.frozen

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.frozen.ends

    @property
    def mean(self) -> Expr | None:
        """Without its last digits, so that a mean that was typed to be 0 is 0."""
        mean, variance = map(self.frozen.checked.moment, (1, 2))
        if mean and variance:
            mean = round(mean, 14 - math.ceil(math.log10(math.hypot(mean, variance**0.5))))
        return _exact(mean)

    @property
    def variance(self) -> Expr | None:
        return _exact(self.frozen.checked.moment(2))

    @property
    def median_gap(self) -> Expr:
        from scipy.optimize import brentq

        def sign(x: float) -> int:
            return 1 if self.frozen.checked.log_pdf(x) > -np.inf else -1

        # Rounding may leave the cdf in a gap a little off 1/2.
        ends = self.quantile(0.5 + np.array([-1e-13, 1e-13]))
        if sign(middle := ends.mean()) > 0 or np.ptp(ends) <= 1e-12 * abs(middle):
            return S.Zero
        edges = [brentq(sign, middle, end, xtol=1e-17) if sign(end) > 0 else end for end in ends]
        return exact(float(f"{np.ptp(edges):.12g}"))

    def mirrored(self) -> Self:
        return self.substitute(p=1 - self.p, frozen=self.frozen.reflected())

    def f(self, x: Expr) -> Expr:
        return FrozenPDF(x, self.frozen)

    def F(self, x: Expr) -> Expr:
        return FrozenCDF(x, self.frozen)

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        # The level in floats may miss an edge that p was typed to meet.
        (low, high), each = self.ends, level / n
        total = super().sum_cdf(level, n)
        return cases(
            (lambda: S.Zero, low.is_finite and each - low <= 0),
            (lambda: S.One, high.is_finite and each - high >= 0),
            (lambda: total, True),
        )

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return np.clip(self.frozen.checked.quantile(u), -1e300, 1e300)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.frozen.checked.draw(rng, shape)

    def __repr__(self) -> str:
        given = (
            f", {name}={value}" for name, value in self.parameters.items() if value is not None
        )
        return f"Noise({self.frozen.checked.description}{''.join(given)})"


def _exact(moment: float | None) -> Expr | None:
    return None if moment is None else exact(moment)
