"""Equally accurate voters."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import special
from sympy import Expr

from fusionerr.arguments.parameters import Interval, Parameter, probability
from fusionerr.exceptions import spelled
from fusionerr.models.base import IID, Sample, Source
from fusionerr.models.correlation import SharedAccuracy
from fusionerr.models.evidence import Evidence
from fusionerr.symbolic.core.cancellation import CheckedSum

# Past the log-odds of any uniform number that is drawn.
_CERTAIN = 800.0
# Past this shape scipy takes ever longer over a beta quantile, and the normal one corrected for
# skew is right to a relative 1e-8.
_LARGE_SHAPE = 1e6


def _range_of_rho() -> str:
    return f"between 0 and 1 ({spelled('fe.moment_bounds')} takes a negative one)"


class Voters(IID):
    """L members, each right with probability p, on two classes.

    `rho`, from 0 to 1, is the correlation between any two members' being right. Above 0 the
    number of right votes is beta-binomial, and the error has a floor as L grows.

    >>> import fusionerr as fe
    >>> round(fe.accuracy("vote", fe.Voters(p=0.7, L=9)), 4)
    0.9012
    """

    p: Parameter = None
    L: Parameter = None
    rho: Parameter = 0

    name = "voters"
    outputs = "labels"
    classes = 2
    per_trial = True
    checks: ClassVar = IID.checks | {"rho": Interval(probability.holds, _range_of_rho)}
    latent = property(SharedAccuracy.of)

    @property
    def wrong(self) -> Expr:
        # A number such as 1 / (1 + exp(-40)) is 1 in floats.
        return CheckedSum(1 - self.p) if self.p.is_number else 1 - self.p

    def evidence(self) -> Evidence:
        return Evidence.even(2, np.full(self.L, self.p, dtype=object))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        uniforms, p, rho = rng.random((self.L, trials)), self.p, self.rho
        if np.any(rho):
            # Shapes this large or this small give the limits at the ends of rho's range and p's.
            concentration = np.maximum((1 - rho) / np.maximum(rho, 1e-300), 1e-100)
            a, b = (np.maximum(share * concentration, 1e-300) for share in (p, 1 - p))
            p = rng.beta(a, b, trials)
        return Sample(uniforms >= p)

    def source(self, stretchable: bool) -> Source:
        wrong, shared = float(1 - self.p), bool(self.rho > 0 and 0 < self.p < 1)
        supports = partial(_shared_votes, rho=float(self.rho)) if shared else soft_votes
        return Source(partial(supports, wrong=wrong), [0] * self.L, shared)


def soft_votes(u: np.ndarray, wrong: Any) -> np.ndarray:
    """Supports that harden to a wrong vote where u is below `wrong`, and say how near that was."""
    return 0.5 + special.logit(u) - np.clip(special.logit(wrong), -_CERTAIN, _CERTAIN)


def _shared_votes(u: np.ndarray, wrong: float, rho: float) -> np.ndarray:
    """The voters share a probability of being wrong: the beta quantile with `u[-1]` above it."""
    if rho == 1:
        return soft_votes(np.broadcast_to(u[-1], u[:-1].shape), wrong)
    if min(wrong, right := 1 - wrong) < _LARGE_SHAPE * rho:
        concentration = (1 - rho) / rho
        shared = special.betainccinv(wrong * concentration, right * concentration, u[-1])
    else:
        z = -special.ndtri(u[-1])
        shared = wrong + math.sqrt(wrong * right * rho) * z + (1 - 2 * wrong) * rho * (z**2 - 1) / 3
    return soft_votes(u[:-1], shared)
