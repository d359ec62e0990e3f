"""Nodes for the highest of many scores, some from one distribution and some from another."""

from functools import cached_property
from typing import Any

import numpy as np
from sympy import Expr, Lambda, S, hyper

from fusionerr.exceptions import BadValue
from fusionerr.special.beta_binomial import log_mean_power
from fusionerr.special.checked import CheckedDistribution
from fusionerr.special.core.probability import Probability
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.frozen import Frozen, FrozenPDF, FrozenQuadrature

_PROMISE = 1e-9
#: A shift by so many floats is more than the rounding of a quadrature point.
_ULPS = 6


def blend(q: Expr, x: Expr, y: Expr) -> Expr:
    """The probability that is x with probability q, and otherwise y."""
    return q * x + complement(q) * y


class BetaBlendPower(Inexact):
    """The mean of `blend`(U, x, y)**n, where U is a beta variable. Arguments: n, x, y, a, b."""

    limitation = FrozenPDF.limitation
    whole = {0: 0}
    probabilities = (1, 2)

    @classmethod
    def eval(cls, n: Expr, x: Expr, y: Expr, a: Expr, b: Expr) -> Expr | None:
        return S.One if n == 0 else None

    def log_kernel(self, n: Any, x: Probability, y: Probability, a: Any, b: Any) -> Any:
        return log_mean_power(n, x.log, y.log, a, b)

    def displayed(self) -> Expr:
        n, x, y, a, b = self.args
        return y**n * hyper((-n, a), (a + b,), 1 - x / y)


class TopQuadrature(FrozenQuadrature):
    """An integral against a density, of a weight that may lie far out in the upper tail.

    It is taken over -x, since a distribution keeps its digits in the lower tail. Next to an end, or
    far from 0, floats may be too coarse for the weight. The integral is then taken again with the
    weight shifted by a few floats, and refused if the two values differ.
    """

    @cached_property
    def _reflected(self) -> FrozenQuadrature:
        x, (low, high) = self.variable, self.ends
        densities = {f: FrozenPDF(x, f.args[1].reflected()) for f in self.body.atoms(FrozenPDF)}
        return FrozenQuadrature(Lambda(x, self.body.xreplace(densities | {x: -x})), -high, -low)

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:  # type: ignore[override]
        # There is no floor, since a high power magnifies any tail's error.
        sign, log = self._reflected.log_at(bindings, has_floor=False)
        if any(_may_be_coarse(frozen.checked) for frozen in self.body.atoms(Frozen)):
            other = self._reflected.log_at(bindings, has_floor=False, ulps=_ULPS)[1]
            # Of a value that underflows, only the logarithm is promised.
            if np.any(abs(other - log) > _PROMISE * np.where(log < -700, -log, 1)):
                raise BadValue(
                    "the top scores lie too close together for floats to give the promised "
                    "accuracy; take fewer votes, or scores on a wider scale, such as their logits"
                )
        return sign, log


def _may_be_coarse(checked: CheckedDistribution) -> bool:
    return checked.ends[1] < np.inf or 100 * np.ptp(checked.corners) < abs(checked.corners).max()
