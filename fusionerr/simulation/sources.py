"""Members' outputs as rising functions of uniform numbers, for importance sampling.

Only the distribution of one member is used here: nothing about the ensemble's error.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special

from fusionerr.models.clipped import Clipped
from fusionerr.models.soft import NoiseModel
from fusionerr.special.core.fractions import as_fraction

# Past the log-odds of any uniform number that is drawn.
_CERTAIN = 800.0
# Past this shape scipy takes ever longer over a beta quantile, and the normal one corrected for
# skew is right to a relative 1e-8.
_LARGE_SHAPE = 1e6


@dataclass(frozen=True)
class SoftSource:
    """A row for each member, and a last one for the part that correlated members share."""

    noise: Any
    location: float
    spread: float
    clipped: bool

    @property
    def parts(self) -> list[Any]:
        """For each row, a mark that is equal between rows that the model treats alike."""
        return ["member"] * self.noise.L + ["shared"] * (getattr(self.noise, "rho", 0) > 0)

    def supports(self, u: np.ndarray) -> np.ndarray:
        """The supports for the right class, (L, trials)."""
        with np.errstate(over="ignore"):
            outputs = self.location + self.spread * self._draws(u)
        return np.clip(outputs, 0, 1, out=outputs) if self.clipped else outputs

    def _draws(self, u: np.ndarray) -> np.ndarray:
        draws, rho = self.noise.quantile(u), getattr(self.noise, "rho", 0)
        if rho > 0:
            return math.sqrt(1 - rho) * draws[:-1] + math.sqrt(rho) * draws[-1]
        return self.noise.correlate(draws) if rho else draws


@dataclass(frozen=True)
class VoterSource:
    """Voters, each wrong where its number lies below its chance of being wrong."""

    wrong: np.ndarray
    rho: float = 0.0

    @property
    def parts(self) -> list[Any]:
        """For each row, a mark that is equal between rows that the model treats alike."""
        return self.wrong.tolist() + ["shared"] * (self.rho > 0)

    def supports(self, u: np.ndarray) -> np.ndarray:
        """Numbers that harden to the votes, and say how near each vote came to turning."""
        wrong = self.wrong[:, None]
        if self.rho == 1:
            u = np.broadcast_to(u[-1], u[:-1].shape)
        elif self.rho:
            u, wrong = u[:-1], _shared_chance(self.wrong[0], self.rho, u[-1])
        return 0.5 + special.logit(u) - np.clip(special.logit(wrong), -_CERTAIN, _CERTAIN)


def _shared_chance(q: float, rho: float, u: np.ndarray) -> np.ndarray:
    """The chance of being wrong that voters share: the beta quantile with `u` above it."""
    if min(q, 1 - q) < _LARGE_SHAPE * rho:
        strength = (1 - rho) / rho
        return special.betainccinv(q * strength, (1 - q) * strength, u)
    z = -special.ndtri(u)
    return q + math.sqrt(q * (1 - q) * rho) * z + (1 - 2 * q) * rho * (z**2 - 1) / 3


def source_of(model: Any, stretchable: bool) -> SoftSource | VoterSource:
    """The source of a model's outputs.

    `stretchable` says that the rule decides the same when outputs are stretched about one half.
    """
    noise = model.model if isinstance(model, Clipped) else model
    if isinstance(noise, NoiseModel) and type(noise).quantile is not NoiseModel.quantile:
        return _soft(noise, noise is not model, stretchable)
    # Next to 1, a float and its shortest decimal leave different chances of being wrong. Each
    # model's accuracies are read here as `error` reads them.
    if model.name == "voters":
        rho = float(model.rho) if 0 < model.p < 1 else 0.0
        return VoterSource(np.full(model.L, float(1 - model.p)), rho)
    if hasattr(model, "accuracies"):
        return VoterSource(np.array([float(1 - as_fraction(p)) for p in model.accuracies]))
    raise ValueError(
        "rare=True takes a noise with a quantile function, Voters and UnequalVoters, "
        f"got {type(noise).__name__}; use more trials in its place"
    )


def _soft(noise: Any, clipped: bool, stretchable: bool) -> SoftSource:
    floats = noise.floats()
    if noise.name == "uniform" and stretchable and not clipped:
        # Rare errors lie in the sliver between the lower edge and one half. Stretched to a width
        # of one half, it keeps the digits that floats next to 0.5 would lose.
        sliver = Fraction(1, 2) - as_fraction(noise.p) + as_fraction(noise.b)
        if sliver > 0:
            return SoftSource(floats, 0.0, float(as_fraction(noise.b) / sliver), clipped)
    return SoftSource(floats, floats.location, floats.spread, clipped)
