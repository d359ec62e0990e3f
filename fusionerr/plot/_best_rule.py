"""A map of which rule errs least."""

import math
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fusionerr.arguments.parameters import is_list
from fusionerr.arguments.ties import Ties
from fusionerr.display.style import GREY
from fusionerr.models.base import Model
from fusionerr.plot._canvas import canvas, legend_beside
from fusionerr.plot._colors import check_looks, ink, paint, pale
from fusionerr.plot._series import Grid, Question, Series, chosen, evaluate, lay_out
from fusionerr.plot._text import Label, label_axes, names, set_title, title
from fusionerr.rules.catalog import Rules
from fusionerr.rules.labels import Oracle
from fusionerr.verbs.evaluate import Stated, check_quantity

_POINTS = (121, 31)
# Logarithms closer than this are equal as far as the formulas promise.
_EQUAL = 1e-9
# These order the rules alike, and keep their digits where the rules are all but perfect.
_RANKED_BY: dict[Stated, Stated] = {"accuracy": "error", "misclassification": "added_error"}


def best_rule(
    model: Model,
    rules: Rules | None = None,
    *,
    of: Stated = "error",
    given: int | None = None,
    ax: Axes | None = None,
    ties: Ties = "split",
    label: Label = None,
    color: Any = None,
    cmap: Any = None,
    **ranges: Any,
) -> Axes:
    """Map the rule with the least error over the two parameters that the model leaves out.

    A keyword with such a parameter's name gives its two ends, or a longer list of its values.
    With `of`, as in `formula`, the best has the least of that quantity, or the greatest accuracy.
    `given` is as in `error`.
    The oracle takes part only if it is named. Rules that are equal all over the map count as one.
    `color` and `cmap` colour the rules. `label` heads the legend, or as a list names the rules.

    >>> import fusionerr as fe
    >>> ax = fe.plot.best_rule(fe.Normal(L=9), p=(0.55, 0.95))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['average']
    """
    model, rivals = chosen(model, rules, given)
    rivals = [rule for rule in rivals if rules is not None or rule != Oracle()]
    (grid,) = lay_out(model, rivals, ranges, axes=2, points=_POINTS, most=1)
    check_looks(label, color, cmap, len(rivals))
    check_quantity(of, model)
    series = evaluate([grid], rivals, Question(_RANKED_BY.get(of, of), ties))
    heading, labels = (None, label) if is_list(label) else (label, None)
    if heading is None:
        heading = f"{'greatest' if of == 'accuracy' else 'least'} {Question(of).noun}"
    # Rules that are equal throughout, such as median and vote at odd L, go under the first.
    groups: dict[int, list[str]] = {}
    for place, name in enumerate(names(series, labels)):
        equal = (at for at in groups if _equal(series[at].logs, series[place].logs).all())
        groups.setdefault(next(equal, place), []).append(name)
    regions = _regions([series[first] for first in groups])

    ax = canvas(ax, (6.8, 4.6))
    # Empty lines find the colour and the marker that each rule would have as a curve.
    lines = [ax.plot([], [])[0] for _ in series]
    paint(ax, dict(zip(lines, series, strict=True)), color, cmap)
    for line in lines:
        line.remove()
    fills = [pale(ax, lines[first].get_color(), 0.45) for first in groups]
    fills += [pale(ax, ink(ax), 0.1), pale(ax, ink(ax), 0)]
    scale: Any = {"cmap": ListedColormap(fills), "vmin": -0.5, "vmax": len(fills) - 0.5}
    ax.pcolormesh(*grid.axes.values(), regions, **scale, shading="nearest", rasterized=True)
    keys: list[tuple[Any, ...]] = [(Patch(fc=fill, ec=GREY, lw=0.5),) for fill in fills]
    for number, first in enumerate(groups):
        keys[number] += (_stipple(ax, grid, regions == number, lines[first]),)
    texts, present = [*map(" = ".join, groups.values()), "tie", "unknown"], np.unique(regions)
    legend_beside(ax, [keys[n] for n in present], [texts[n] for n in present], title=heading)
    ax.grid(False)
    label_axes(ax, grid)
    set_title(ax, title(series))
    return ax


def _equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=_EQUAL, atol=0, equal_nan=True)


def _regions(series: list[Series]) -> np.ndarray:
    """The winner's number at each point. One past the last is a tie, and two past it unknown."""
    missing = np.isnan([one.logs for one in series])
    # An error too small for its convolution is still known to lie under a ceiling.
    ceilings = np.log([2 * one.resolution or 1 for one in series])
    logs = np.where(missing, ceilings[:, None, None], [one.logs for one in series])
    leading = _equal(logs, logs.min(axis=0))
    regions = np.where(leading.sum(axis=0) == 1, leading.argmax(axis=0), len(series))
    regions[(missing & ~leading).any(axis=0) | (missing.sum(axis=0) > 1)] = len(series) + 1
    return regions


def _stipple(ax: Axes, grid: Grid, region: np.ndarray, line: Line2D) -> Line2D:
    """The rule's marker, repeated over its region for readers who cannot tell the colours apart."""
    steps = (math.ceil(length / 10) for length in region.shape)
    sparse = tuple(slice(step // 2, None, step) for step in steps)
    x, y = (values[sparse][region[sparse]] for values in grid.mesh())
    look: Any = {"color": line.get_color(), "marker": line.get_marker(), "ls": "none"}
    # At the map's own level, so that a later map covers them too.
    return ax.add_line(Line2D(x, y, ms=0.7 * rcParams["lines.markersize"], zorder=1, **look))
