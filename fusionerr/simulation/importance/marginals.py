"""Piecewise constant densities on (0, 1), fitted to weighted draws by Grenander's estimator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

# A fitted density drops to 0 at the largest draw, a little before the true one does. So the fit is
# mixed with stretched copies: each share, and its stretch in units of one over the sample's size.
_STRETCHES = ((0.889, 2), (0.1, 20), (0.01, 200), (0.001, 2000))
# How far below the least draw the thin floor under a density reaches, in logarithms.
_REACH = 4.0
# The height of a step this narrow is still a float.
_LEAST = 1e-290


class Steps(NamedTuple):
    """A function that has each height up to its end, and is 0 past the last."""

    ends: np.ndarray
    heights: np.ndarray

    def up_to(self, points: np.ndarray) -> np.ndarray:
        """The heights just below the points."""
        return np.append(self.heights, 0)[np.searchsorted(self.ends, points)]

    def scaled(self, factor: float) -> "Steps":
        """The same steps, `factor` times as high."""
        return Steps(self.ends, factor * self.heights)


FLAT = Steps(np.ones(1), np.ones(1))


def fit(draws: np.ndarray, weights: np.ndarray, size: float, floor: float) -> Steps:
    """The decreasing density that best explains weighted draws, worth `size` unweighted ones.

    A lower output never helps a rule, so among its errors the density of a number decreases. That
    constraint is enough for a fit, with no bins to choose. A share `floor` is spread evenly over
    the logarithms, which keeps the density positive.
    """
    draws = np.maximum(draws, _LEAST)
    ends, heights = _grenander(draws, weights)
    parts = [Steps(ends * (1 + by / size), share * heights) for share, by in _STRETCHES]
    powers = np.exp(np.arange(math.floor(math.log(draws.min()) - _REACH), 1))
    parts.append(Steps(powers, floor / len(powers) / np.diff(powers, prepend=0)))
    return added(parts)


def added(parts: Sequence[Steps]) -> Steps:
    """The sum of step functions, on (0, 1)."""
    ends = _common_ends(parts)
    return Steps(ends, np.sum([part.up_to(ends) for part in parts], axis=0))


def _grenander(draws: np.ndarray, weights: np.ndarray) -> Steps:
    """The maximum-likelihood decreasing density: Grenander's estimator."""
    from scipy.optimize import isotonic_regression

    ends, places = np.unique(draws, return_inverse=True)
    gaps = np.diff(ends, prepend=0)
    heights = np.bincount(places, weights / weights.sum()) / gaps
    falling = isotonic_regression(heights, weights=gaps, increasing=False)
    last = falling.blocks[1:] - 1
    return Steps(ends[last], falling.x[last])


def _common_ends(parts: Sequence[Steps]) -> np.ndarray:
    return np.unique(np.minimum(np.concatenate([part.ends for part in parts]), 1))


@dataclass(frozen=True)
class Marginals:
    """Several densities on the same `edges`, so that one search finds a draw's step in them all."""

    edges: np.ndarray
    log_heights: np.ndarray
    below: np.ndarray

    @classmethod
    def of(cls, densities: Sequence[Steps]) -> Self:
        """Bring the densities to common edges, and scale each to a total of 1."""
        edges = np.append(0, _common_ends(densities))
        heights = np.array([density.up_to(edges[1:]) for density in densities])
        below = np.pad(np.cumsum(heights * np.diff(edges), axis=1), [(0, 0), (1, 0)])
        return cls(edges, np.log(heights / below[:, -1:]), below / below[:, -1:])

    def draw(self, which: int, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Draws from one of the densities."""
        return np.interp(rng.random(shape), self.below[which], self.edges)

    def log_densities(self, draws: np.ndarray) -> np.ndarray:
        """Under each density, the logarithm of each column's joint density."""
        steps = np.searchsorted(self.edges[1:], draws, "right")
        return np.array([logs.take(steps).sum(axis=0) for logs in self.log_heights])
