"""Piecewise constant densities on (0, 1), fitted to weighted draws by Grenander's estimator."""

import math
from collections.abc import Sequence

import numpy as np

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
