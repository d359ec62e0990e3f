"""The error over two parameters, as surfaces in three dimensions or as heatmaps."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from fusionerr._style import FAINT, GREY, Look
from fusionerr._ties import Ties
from fusionerr.models.base import Model
from fusionerr.plot._canvas import (
    ERROR,
    LOG_TEN,
    canvas,
    label_axes,
    legend_beside,
    legend_label,
    looks,
    pale,
    power_of_ten,
    title,
)
from fusionerr.plot._errors import Simulated, chosen, log_errors, simulated
from fusionerr.plot._grid import Grid, lay_out, spaced
from fusionerr.plot._heatmap import heatmaps
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules

_POINTS = {"3d": (31, 21), "heatmap": (121, 31)}


def surface(
    model: Model,
    rules: Rules | None = None,
    *,
    ax: Axes | None = None,
    kind: Literal["3d", "heatmap"] = "3d",
    log: bool = False,
    ties: Ties = "split",
    trials: int | None = None,
    seed: Any = None,
    rare: bool = False,
    **ranges: Any,
) -> Axes:
    """Draw each rule's error over the two parameters that the model leaves out.

    A keyword with such a parameter's name gives its two ends, or a longer list of its values.
    `kind="heatmap"` draws a flat panel for each rule, on one colour scale, and returns the first.
    `log` makes the scale logarithmic. With `trials`, a 3-D plot gains simulated points with their
    95% intervals (`seed` and `rare` as in `simulate`).

    >>> import fusionerr as fe
    >>> ax = fe.plot.surface(fe.Uniform(L=5), b=(0.2, 0.8))
    >>> ax.get_xlabel(), ax.get_ylabel(), ax.get_zlabel()
    ('true posterior p', 'noise half-width b', 'probability of error')
    """
    if not (isinstance(kind, str) and kind in _POINTS):
        raise ValueError(f"kind must be '3d' or 'heatmap', got {kind!r}")
    if kind == "heatmap" and trials is not None:
        raise ValueError("trials needs kind='3d': a heatmap has no room for intervals")
    rules = chosen(rules, model)
    grid = lay_out(model, rules, ranges, dimensions=2, points=_POINTS[kind])
    exact = log_errors(grid, rules, ties, optional=trials is not None)
    if kind == "heatmap":
        return heatmaps(grid, exact, ax, log)
    few = grid.thinned(4)
    points = simulated(few, rules, ties, trials=trials, seed=seed, rare=rare)

    with canvas(ax, (7.6, 5.2), "3d") as ax:
        style = looks(rules)
        heights = {rule: _height(logs, log) for rule, logs in exact.items()}
        _draw_sheets(ax, grid, heights, style)
        for rule, z in heights.items():
            _draw_rim(ax, grid, z, style[rule]._replace(marker="") if points else style[rule])
        for rule, estimates in points.items():
            _draw_points(ax, few, estimates, style[rule], log)
        _dress(ax, grid, log)
        keys = [Line2D([], [], **look._asdict()) for look in style.values()]
        legend_beside(ax, keys, [legend_label(rule) for rule in rules])
    return ax


def _height(logs: np.ndarray, log: bool) -> np.ndarray:
    """In a logarithmic plot the height is the power of ten, which floats hold far below 1e-308."""
    return np.where(np.isfinite(logs), logs / LOG_TEN, np.nan) if log else np.exp(logs)


def _draw_sheets(
    ax: Any, grid: Grid, heights: dict[Rule, np.ndarray], style: dict[Rule, Look]
) -> None:
    """All tiles go into one collection, since matplotlib sorts by depth only within one."""
    tiles, fills, edges = [], [], []
    for place, (rule, z) in enumerate(heights.items()):
        # A hair apart, or sheets that coincide would show through each other at random.
        hair = 1e-7 * np.nanmax(np.abs(z), initial=0)
        v = np.stack([*grid.mesh(), z - place * hair], axis=-1)
        corners = np.stack([v[:-1, :-1], v[:-1, 1:], v[1:, 1:], v[1:, :-1]], axis=2)
        whole = corners[np.isfinite(corners).all(axis=(2, 3))]
        tiles += list(whole)
        fills += [pale(style[rule].color, 0.25)] * len(whole)
        edges += [pale(style[rule].color, 0.6)] * len(whole)
    if tiles:
        sheets = Poly3DCollection(tiles, facecolors=fills, edgecolors=edges, lw=0.35, zorder=2)
        ax.add_collection3d(sheets)


def _draw_rim(ax: Any, grid: Grid, z: np.ndarray, look: Look) -> None:
    """The sheets hide each other in the middle, so their near edges carry the comparison."""
    x, y = grid.mesh()
    for near in (np.s_[-1, :], np.s_[:, -1]):
        marked = spaced(len(z[near]), 5)[1:].tolist()
        ax.plot(x[near], y[near], z[near], **look._asdict(), ms=4, markevery=marked, zorder=3)


def _draw_points(ax: Any, grid: Grid, points: Simulated, look: Look, log: bool) -> None:
    with np.errstate(divide="ignore"):
        error, low, high = (_height(np.log(values).ravel(), log) for values in points)
    x, y = (values.ravel() for values in grid.mesh())
    ax.plot(x, y, error, color=look.color, marker=look.marker, ls="none", zorder=4)
    for at_x, at_y, *ends in zip(x, y, low, high, strict=True):
        ax.plot([at_x] * 2, [at_y] * 2, ends, color=look.color, marker="_", lw=1, ms=4, zorder=4)


def _dress(ax: Any, grid: Grid, log: bool) -> None:
    ax.computed_zorder = False
    label_axes(ax, grid)
    ax.set(zlabel=ERROR, title=title(grid.model))
    ax.zaxis.set_major_locator(MaxNLocator(5, integer=log))
    if log:
        ax.zaxis.set_major_formatter(power_of_ten)
    else:
        ax.set_zlim(bottom=0)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color("white")
        axis.pane.set_edgecolor(FAINT)
        axis.line.set_color(GREY)
    ax.tick_params(pad=1, labelsize="small")
    # From the side where p is high and the sheets have parted.
    ax.view_init(elev=19, azim=42)
    ax.set_box_aspect((1, 1, 0.8), zoom=1)
