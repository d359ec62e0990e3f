"""A map of which rule errs least."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fusionerr._style import FAINT, GREY, Look
from fusionerr._ties import Ties
from fusionerr.models.base import Model
from fusionerr.plot._canvas import (
    canvas,
    label_axes,
    legend_beside,
    legend_label,
    looks,
    pale,
    title,
)
from fusionerr.plot._errors import chosen, log_errors
from fusionerr.plot._grid import Grid, lay_out, resolution
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules
from fusionerr.rules.labels import Oracle

_POINTS = (121, 31)
# Logarithms closer than this are equal as far as the formulas promise.
_EQUAL = 1e-9


def best_rule(
    model: Model,
    rules: Rules | None = None,
    *,
    ax: Axes | None = None,
    ties: Ties = "split",
    **ranges: Any,
) -> Axes:
    """Map the rule with the least error over the two parameters that the model leaves out.

    A keyword with such a parameter's name gives its two ends, or a longer list of its values.
    The oracle takes part only if it is named. Rules that are equal all over the map count as one.

    >>> import fusionerr as fe
    >>> ax = fe.plot.best_rule(fe.Normal(L=9), p=(0.55, 0.95))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['average']
    """
    rivals = [rule for rule in chosen(rules, model) if rules is not None or rule != Oracle()]
    grid = lay_out(model, rivals, ranges, dimensions=2, points=_POINTS)
    exact = log_errors(grid, rivals, ties)
    teams = _teams(exact)
    regions = _regions(model, {leader: exact[leader] for leader in teams})

    style = looks(rivals)
    fills = [*(pale(style[leader].color, 0.45) for leader in teams), to_rgb(FAINT), to_rgb("white")]
    names = [*(" = ".join(map(legend_label, team)) for team in teams.values()), "tie", "unknown"]
    with canvas(ax, (6.8, 4.6)) as ax:
        ax.pcolormesh(
            *grid.axes.values(),
            regions,
            cmap=ListedColormap(fills),
            vmin=-0.5,
            vmax=len(fills) - 0.5,
            shading="nearest",
            rasterized=True,
        )
        keys: list[tuple[Any, ...]] = [(Patch(fc=fill, ec=GREY, lw=0.5),) for fill in fills]
        for number, leader in enumerate(teams):
            keys[number] += (_stipple(ax, grid, regions == number, style[leader]),)
        present = np.unique(regions)
        legend_beside(
            ax, [keys[n] for n in present], [names[n] for n in present], title="least error"
        )
        ax.grid(False)
        label_axes(ax, grid)
        ax.set_title(title(model))
    return ax


def _equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=_EQUAL, atol=0, equal_nan=True)


def _teams(exact: dict[Rule, np.ndarray]) -> dict[Rule, list[Rule]]:
    """The rules that are equal throughout, such as median and vote at odd L, under the first."""
    teams: dict[Rule, list[Rule]] = {}
    for rule, logs in exact.items():
        leader = next((other for other in teams if _equal(logs, exact[other]).all()), rule)
        teams.setdefault(leader, []).append(rule)
    return teams


def _regions(model: Model, exact: dict[Rule, np.ndarray]) -> np.ndarray:
    """The winner's number at each point. One past the last is a tie, and two past it unknown."""
    logs = np.array([*exact.values()])
    missing = np.isnan(logs)
    # An error too small for its convolution is still known to lie under a ceiling.
    ceilings = np.log([2 * resolution(rule, model) or 1 for rule in exact])
    logs = np.where(missing, ceilings[:, None, None], logs)
    leading = _equal(logs, logs.min(axis=0))
    regions = np.where(leading.sum(axis=0) == 1, leading.argmax(axis=0), len(exact))
    regions[(missing & ~leading).any(axis=0) | (missing.sum(axis=0) > 1)] = len(exact) + 1
    return regions


def _stipple(ax: Axes, grid: Grid, region: np.ndarray, look: Look) -> Line2D:
    """The rule's marker, strewn over its region for those who cannot go by the colour."""
    steps = (math.ceil(length / 10) for length in region.shape)
    sparse = tuple(slice(step // 2, None, step) for step in steps)
    x, y = (values[sparse][region[sparse]] for values in grid.mesh())
    (markers,) = ax.plot(x, y, color=look.color, marker=look.marker, ms=3.5, ls="none")
    return markers
