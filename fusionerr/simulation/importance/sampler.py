"""Trials that are drawn from a proposal in place of the uniform distribution, and their weights.

Every member's output is an increasing function of a uniform number, so errors are made common by
drawing those numbers from somewhere else. A trial's weight is 1 over its density there. The
proposal's marginals are piecewise constant, and are fitted by Grenander's estimator.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.models.base import Source
from fusionerr.rules.base import Rule
from fusionerr.rules.outputs import TwoClasses
from fusionerr.simulation.estimate import WeightedCount

# A fitted density drops to 0 at the largest draw, a little before the true one does. So the fit is
# mixed with stretched copies: each share, and its stretch in units of one over the sample's size.
_STRETCHES = ((0.889, 2), (0.1, 20), (0.01, 200), (0.001, 2000))
# How far below the least draw the thin floor under a density reaches, in logarithms.
_REACH = 4.0
# The height of a step this narrow is still a float.
_LEAST = 1e-290

#: A function that has each height up to its end, and is 0 past the last: the ends, and the heights.
Steps = tuple[np.ndarray, np.ndarray]

FLAT = [(np.ones(1), np.ones(1))]
# Both ends of the range would be infinite outputs.
TINY, BELOW_ONE = 1e-300, 1 - 2**-53


def fit(draws: np.ndarray, weights: np.ndarray, size: float, floor: float) -> list[Steps]:
    """The decreasing density that best explains weighted draws, worth `size` unweighted ones.

    A lower output never helps a rule, so among its errors the density of a number decreases. That
    constraint is enough for a fit, with no bins to choose. A share `floor` is spread evenly over
    the logarithms, which keeps the density positive. It is the sum of the parts returned.
    """
    from scipy.optimize import isotonic_regression

    ends, places = np.unique(np.maximum(draws, _LEAST), return_inverse=True)
    gaps = np.diff(ends, prepend=0)
    heights = np.bincount(places, weights / weights.sum()) / gaps
    falling = isotonic_regression(heights, weights=gaps, increasing=False)
    last = falling.blocks[1:] - 1
    parts = [(ends[last] * (1 + by / size), share * falling.x[last]) for share, by in _STRETCHES]
    powers = np.exp(np.arange(math.floor(math.log(ends[0]) - _REACH), 1))
    return [*parts, (powers, floor / len(powers) / np.diff(powers, prepend=0))]


class Marginals:
    """Several densities on the same `edges`, so that one search finds a draw's step in them all."""

    def __init__(self, densities: Sequence[list[Steps]]) -> None:
        """Add up each density's parts, and scale it to a total of 1."""
        all_ends = np.concatenate([ends for parts in densities for ends, _ in parts])
        self.edges = np.append(0, np.unique(np.minimum(all_ends, 1)))
        heights = np.zeros((len(densities), len(self.edges) - 1))
        for total, parts in zip(heights, densities, strict=True):
            for ends, steps in parts:
                total += np.append(steps, 0)[np.searchsorted(ends, self.edges[1:])]
        below = np.pad(np.cumsum(heights * np.diff(self.edges), axis=1), [(0, 0), (1, 0)])
        self.log_heights, self.below = np.log(heights / below[:, -1:]), below / below[:, -1:]

    def draw(self, which: int, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Draws from one of the densities."""
        return np.interp(rng.random(shape), self.below[which], self.edges)

    def log_densities(self, draws: np.ndarray) -> np.ndarray:
        """Under each density, the logarithm of each column's joint density."""
        steps = np.searchsorted(self.edges[1:], draws, "right")
        return np.array([logs.take(steps).sum(axis=0) for logs in self.log_heights])


@dataclass(frozen=True)
class Proposal:
    """A mixture of components, in each of which the rows are independent.

    Rows that play the same part form a group, and share a marginal in each component. In a
    `defensive` share of the trials the rows are uniform instead, but for one at random, whose
    logarithm is uniform down to -`depth`. That covers the errors that one member causes alone.
    """

    groups: tuple[np.ndarray, ...]
    marginals: tuple[Marginals, ...]
    shares: np.ndarray
    defensive: float = 0.0
    depth: float = 1.0

    @property
    def rows(self) -> int:
        """How many uniform numbers make one trial."""
        return sum(map(len, self.groups))

    def draw(self, rng: np.random.Generator, trials: int) -> tuple[np.ndarray, np.ndarray]:
        """Draws (rows, trials), and the logarithm of each trial's weight."""
        shares = np.append(self.shares * (1 - self.defensive), self.defensive)
        draws = np.empty((self.rows, trials))
        cuts = np.cumsum(rng.multinomial(trials, shares))[:-1]
        *fitted, defensive = np.split(draws, cuts, axis=1)
        for which, part in enumerate(fitted):
            for group, marginals in zip(self.groups, self.marginals, strict=True):
                part[group] = marginals.draw(which, rng, (len(group), part.shape[1]))
        n = defensive.shape[1]
        defensive[:] = rng.random(defensive.shape)
        far = np.exp(-self.depth * rng.random(n))
        defensive[rng.integers(self.rows, size=n), np.arange(n)] = far
        np.clip(draws, TINY, BELOW_ONE, out=draws)
        return draws, -self.log_density(draws)

    def log_density(self, draws: np.ndarray) -> np.ndarray:
        """The logarithm of the proposal's density at each trial."""
        logs = np.log(self.shares * (1 - self.defensive))[:, None]
        for group, marginals in zip(self.groups, self.marginals, strict=True):
            logs = logs + marginals.log_densities(draws[group])
        if self.defensive:
            density = ((draws >= np.exp(-self.depth)) / draws).mean(axis=0) / self.depth
            with np.errstate(divide="ignore"):
                logs = np.vstack([logs, np.log(self.defensive * density)])
        return np.logaddexp.reduce(logs, axis=0)


@dataclass(frozen=True)
class ImportanceSampler:
    """One rule's trials, drawn from a proposal. `log_unit` is near the logarithm of the error.

    The proposal is fixed before these trials and is positive everywhere, so the mean weight of
    the errors is unbiased however well or badly it was chosen.
    """

    rule: Rule
    source: Source
    ties: Ties
    proposal: Proposal
    log_unit: float = 0.0

    @property
    def width(self) -> int:
        """How many numbers one trial takes up."""
        return self.proposal.rows

    def fuse(self, uniforms: np.ndarray) -> tuple[TwoClasses, np.ndarray]:
        """The outputs that the numbers stand for, and each trial's probability of being an error.

        The probability stands in for the draw that would break a tie or choose the single member.
        """
        against = np.flatnonzero(np.less(self.rule.member_weights or (), 0))
        if len(against):
            # A member of negative weight does harm by being right, so its number is read backwards.
            uniforms = uniforms.copy()
            uniforms[against] = 1 - np.maximum(uniforms[against], 2**-53)
        outputs = TwoClasses(self.source.supports(uniforms))
        return outputs, 1.0 * self.rule.loss(outputs, 0, self.ties)

    def run(self, rng: np.random.Generator, trials: int) -> list[WeightedCount]:
        """The weights of the errors in one block of trials."""
        uniforms, log_weights = self.proposal.draw(rng, trials)
        _, wrong = self.fuse(uniforms)
        weights = wrong[wrong > 0] * np.exp(log_weights[wrong > 0] - self.log_unit)
        sums = float(weights.sum()), float(np.square(weights).sum()), float(weights.max(initial=0))
        return [WeightedCount(trials, *sums, math.exp(self.log_unit))]
