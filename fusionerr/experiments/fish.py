"""The fish data, the random lines that classify it, and how both are drawn."""

from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from fusionerr.display.style import BLUE, INK, SKY, VERMILION

SIDE = 50
_TICKS = np.arange(1, SIDE + 1) / SIDE
_REGION = ListedColormap(["white", SKY])


def fish() -> tuple[np.ndarray, np.ndarray]:
    """The points of the 50 × 50 grid, (2500, 2), and their labels: 1 for the fish, else 0."""
    x, y = (axis.ravel() for axis in np.meshgrid(_TICKS, _TICKS))
    first = x**3 - 2 * x * y + 1.6 * y**2 < 0.4
    second = -(x**3) + 2 * y * np.sin(x) + y < 0.7
    return np.column_stack([x, y]), (first ^ second).astype(int)


def with_noise(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The labels, with exactly this share of them flipped."""
    return labels ^ (rng.permutation(len(labels)) < round(share * len(labels)))


class Lines(NamedTuple):
    """Linear classifiers, each of which says "fish" where normal · point > offset."""

    normals: np.ndarray
    offsets: np.ndarray

    @classmethod
    def draw(cls, L: int, points: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Self:
        """Lines through random points of the unit square, turned to be no worse than chance."""
        through, normals = rng.random((L, 2)), rng.standard_normal((L, 2))
        lines = cls(normals, (through * normals).sum(axis=1))
        turn = np.where((lines.votes(points) == labels[:, None]).mean(axis=0) < 0.5, -1, 1)
        return cls(normals * turn[:, None], lines.offsets * turn)

    def scores(self, points: np.ndarray) -> np.ndarray:
        return points @ self.normals.T - self.offsets

    def votes(self, points: np.ndarray) -> np.ndarray:
        return (self.scores(points) > 0).astype(int)


def draw_fish(
    ax: Axes,
    title: str,
    labels: np.ndarray,
    *,
    lines: Lines | None = None,
    said: Any = None,
    dot: float = 2.5,
) -> None:
    """The labelled grid, over the region that is `said` to be fish and under the members' lines."""
    if said is not None:
        ax.pcolormesh(_TICKS, _TICKS, _square(said), cmap=_REGION, vmin=0, vmax=1)
    x, y = fish()[0][labels == 1].T
    ax.scatter(x, y, s=dot, color=INK, linewidths=0)
    for (a, b), offset in zip(*lines, strict=True) if lines else ():
        ax.plot([0, 1.02], [offset / b, (offset - 1.02 * a) / b], color=VERMILION, linewidth=0.5)
    _frame(ax, title)


def draw_belief(ax: Axes, title: str, probability: np.ndarray) -> Any:
    """The probability of "fish" as a heat map, with the contour at one half."""
    image = ax.pcolormesh(_TICKS, _TICKS, _square(probability), cmap="Greys", vmin=0, vmax=1)
    if probability.min() < 0.5 < probability.max():
        ax.contour(_TICKS, _TICKS, _square(probability), [0.5], colors=BLUE, linewidths=1.2)
    _frame(ax, title)
    return image


def _square(values: np.ndarray) -> np.ndarray:
    return np.reshape(values, (SIDE, SIDE))


def _frame(ax: Axes, title: str) -> None:
    ax.set(title=title, xlim=(0.01, 1.01), ylim=(0.01, 1.01), xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(True)
