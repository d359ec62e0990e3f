"""Equally accurate voters."""

import math
from typing import Any, ClassVar

import numpy as np
from scipy import special
from sympy import Expr

from fusionerr.arguments.parameters import Interval, Parameter, probability
from fusionerr.exceptions import spelled
from fusionerr.models.base import IID, Latent, Sample, Source
from fusionerr.models.correlation import SharedAccuracy
from fusionerr.models.evidence import Evidence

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

    @property
    def wrong(self) -> Expr:
        return 1 - self.p

    @property
    def latent(self) -> Latent | None:
        return SharedAccuracy.of(self)

    def evidence(self) -> Evidence:
        return Evidence.even(2, np.full(self.L, self.p, dtype=object))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        return Sample(rng.random((self.L, trials)) >= self._accuracies(rng, trials))

    def _accuracies(self, rng: np.random.Generator, trials: int) -> np.ndarray | float:
        """The accuracy that the members share in each trial."""
        if not np.any(varies := (self.rho >= 1e-300) & (self.p > 0) & (self.p < 1)):
            return self.p
        if np.any(as_one := self.rho == 1):
            all_right = rng.random(trials) < self.p
            if np.all(as_one):
                return all_right
        p, rho = (np.where(varies & (self.rho < 1), value, 0.5) for value in (self.p, self.rho))
        drawn = rng.beta(p * ((1 - rho) / rho), (1 - p) * ((1 - rho) / rho), trials)
        drawn = np.where(varies, drawn, self.p)
        return np.where(as_one, all_right, drawn) if np.any(as_one) else drawn

    def source(self, stretchable: bool) -> Source:
        return Source(self._supports, [0] * self.L, self._varies)

    @property
    def _varies(self) -> bool:
        return bool(self.rho > 0 and 0 < self.p < 1)

    def _supports(self, u: np.ndarray) -> np.ndarray:
        wrong = float(1 - self.p)
        if not self._varies:
            return soft_votes(u, wrong)
        if self.rho == 1:
            return soft_votes(np.broadcast_to(u[-1], u[:-1].shape), wrong)
        return soft_votes(u[:-1], _shared_error(wrong, float(self.rho), u[-1]))


def soft_votes(u: np.ndarray, wrong: Any) -> np.ndarray:
    """Supports that harden to a wrong vote where u is below `wrong`, and say how near that was."""
    return 0.5 + special.logit(u) - np.clip(special.logit(wrong), -_CERTAIN, _CERTAIN)


def _shared_error(q: float, rho: float, u: np.ndarray) -> np.ndarray:
    """The probability of being wrong that voters share: the beta quantile with `u` above it."""
    if min(q, 1 - q) < _LARGE_SHAPE * rho:
        concentration = (1 - rho) / rho
        return special.betainccinv(q * concentration, (1 - q) * concentration, u)
    z = -special.ndtri(u)
    return q + math.sqrt(q * (1 - q) * rho) * z + (1 - 2 * q) * rho * (z**2 - 1) / 3
