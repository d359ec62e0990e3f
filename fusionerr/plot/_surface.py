"""The error over two parameters, as surfaces in three dimensions or as heatmaps."""

import math
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.axes_size import Fixed, Scaled
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.plot._canvas import LOG_TEN, Ticks, canvas, divided, em_of, erase, is_stock
from fusionerr.plot._colors import background, check_looks, ink, paint, pale
from fusionerr.plot._series import Question, Series, chosen, evaluate, lay_out, spaced
from fusionerr.plot._text import Label, caption, drawn, label_axes, names, note, set_title, title
from fusionerr.rules.catalog import Rules
from fusionerr.rules.labels import Single
from fusionerr.verbs.evaluate import Stated

_POINTS = {"3d": (31, 21), "heatmap": (121, 31)}
_MOST_VALUES = 12
_SHEETS = "fusionerr-sheets"
# Below this many powers of ten under a heatmap's largest value, more colours would tell nothing.
_DECADES = 12
# The label of a tick that stands for a logarithm.
_POWER_OF_TEN = "$10^{{{x:g}}}$"


def surface(
    model: Model,
    rules: Rules | None = None,
    *,
    of: Stated = "error",
    given: int | None = None,
    ax: Axes | None = None,
    kind: Literal["3d", "heatmap"] = "3d",
    log: bool = False,
    ties: Ties = "split",
    trials: int | None = None,
    seed: Any = None,
    rare: bool = False,
    label: Label = None,
    color: Any = None,
    cmap: Any = None,
    **ranges: Any,
) -> Axes:
    """Draw each rule's error over the two parameters that the model leaves out.

    A keyword with such a parameter's name gives its two ends, or a longer list of its values.
    `kind="heatmap"` draws a flat panel for each rule, on one colour scale, and returns the first.
    A list in the model draws a sheet or a panel for each of its values.
    `log` makes the scale logarithmic. With `trials`, a 3-D plot gains simulated points with their
    95% intervals (`seed` and `rare` as in `simulate`). `of`, `given`, `label`, `color` and `cmap`
    are as in `curves`, but a heatmap takes no `color`.

    >>> import fusionerr as fe
    >>> ax = fe.plot.surface(fe.Uniform(L=5), b=(0.2, 0.8))
    >>> ax.get_xlabel(), ax.get_ylabel(), ax.get_zlabel()
    ('true posterior p', 'noise half-width b', 'probability of error')
    """
    if not (isinstance(kind, str) and kind in _POINTS):
        raise BadValue(f"kind must be '3d' or 'heatmap', got {kind!r}")
    if kind == "heatmap" and trials is not None:
        raise BadValue("trials needs kind='3d': a heatmap has no room for intervals")
    if kind == "heatmap" and color is not None:
        raise BadValue("color needs kind='3d': a heatmap takes its colours from cmap")
    model, rules = chosen(model, rules, given)
    grids = lay_out(model, rules, ranges, axes=2, points=_POINTS[kind], most=_MOST_VALUES)
    check_looks(label, color, cmap, len(rules), grids)
    series = evaluate(grids, rules, Question(of, ties), 4, trials=trials, seed=seed, rare=rare)
    if kind == "heatmap":
        return _heatmaps(series, ax, log, label, cmap)

    axes = canvas(ax, (7.2, 4.8), "3d")
    if not drawn(axes):
        _style_axes(axes, log)
        # Several sheets are seen from low down, so that each shows under the next.
        axes.view_init(*(13, 61) if len(series) > 1 else (20, 42))
    elif log != (axes.zaxis.get_major_formatter()(1) == _POWER_OF_TEN.format(x=1)):
        raise BadValue(f"ax holds a surface with log={not log}; give this one the same")
    lines = {_draw_rim(axes, one, log): one for one in series}
    paint(axes, lines, color, cmap)
    for line, one in lines.items():
        if one.points is not None:
            _draw_points(axes, one.points, line, log)
    caption(axes, lines, label, floor=-np.inf if log else None)
    _draw_sheets(axes, log)
    return axes


def _height(logs: np.ndarray, log: bool) -> np.ndarray:
    """In a logarithmic plot the height is the power of ten, which floats hold far below 1e-308."""
    return np.where(np.isfinite(logs), logs / LOG_TEN, np.nan) if log else np.exp(logs)


def _draw_sheets(ax: Any, log: bool) -> None:
    """Translucent tiles, all in one collection, since matplotlib sorts by depth only within one.

    One member's sheet would cover those of the rules that beat it, so beside them it is a net.
    """
    erase(ax, _SHEETS)
    sheets = drawn(ax)
    has_rivals = any(series.rule != Single() for series in sheets.values())
    tiles, fills, edges, heights = [], [], [], []
    seen: list[np.ndarray] = []
    for place, (line, series) in enumerate(sheets.items()):
        z, color = _height(series.logs, log), line.get_color()
        heights += list(z[np.isfinite(z)])
        # Where a sheet has gaps, the axes still run over the whole grid.
        ax.auto_scale_xyz(*series.grid.mesh(), had_data=True)
        v = np.stack([*series.grid.mesh(), z], axis=-1)
        if any(v.shape == other.shape and np.allclose(v, other, 1e-9, 0, True) for other in seen):
            continue
        seen.append(v.copy())
        if series.rule == Single() and has_rivals:
            net = [each[at] for each in (v, v.swapaxes(0, 1)) for at in spaced(len(each), 7)]
            wires = Line3DCollection(net, colors=color, alpha=0.75, lw=0.55, zorder=2.5)
            ax.add_collection(wires, autolim=False).set_gid(_SHEETS)
            continue
        # Slightly apart, or sheets that coincide in part would show through each other at random.
        v[..., 2] -= place * 1e-7 * np.nanmax(np.abs(z), initial=0)
        corners = np.stack([v[:-1, :-1], v[:-1, 1:], v[1:, 1:], v[1:, :-1]], axis=2)
        whole = corners[np.isfinite(corners).all(axis=(2, 3))]
        tiles += list(whole)
        fills += [(*pale(ax, color, 0.35), 0.7)] * len(whole)
        edges += [to_rgba(color, 0.35)] * len(whole)
    if tiles:
        surfaces = Poly3DCollection(tiles, facecolors=fills, edgecolors=edges, lw=0.3, zorder=2)
        ax.add_collection(surfaces, autolim=False).set_gid(_SHEETS)
    if ax.get_autoscalez_on():
        heights += [z for line in ax.lines for z in line.get_data_3d()[2] if np.isfinite(z)]
        high = max(heights, default=0)
        low = min(heights, default=0) if log else 0
        if low == high:
            low, high = (high - 3, high) if log else (0, 1)
        ax.set_zlim(low, high + 0.02 * (high - low), auto=None)


def _draw_rim(ax: Any, series: Series, log: bool) -> Line2D:
    """The two near edges of a sheet, which carry its markers and stand for it in the legend."""
    rows, columns = series.grid.shape
    marked = [*spaced(columns, 5)[1:], *(columns + spaced(rows, 5)[1:-1])]
    coordinates = *series.grid.mesh(), _height(series.logs, log)
    rim = (np.concatenate([v[-1, :], v[::-1, -1]]) for v in coordinates)
    size = 0.8 * rcParams["lines.markersize"]
    return ax.plot(*rim, ms=size, markevery=marked if series.points is None else [], zorder=3)[0]


def _draw_points(ax: Any, points: np.ndarray, line: Line2D, log: bool) -> None:
    with np.errstate(divide="ignore"):
        x, y, error, low, high = *points[:2], *_height(np.log(points[2:]), log)
    color = line.get_color()
    ax.plot(x, y, error, color=color, marker=line.get_marker(), ls="none", zorder=4)
    for at_x, at_y, *ends in zip(x, y, low, high, strict=True):
        ax.plot([at_x] * 2, [at_y] * 2, ends, "_-", color=color, lw=1, ms=4, zorder=4)


def _style_axes(ax: Any, log: bool) -> None:
    ax.computed_zorder = False
    ax.zaxis.set_major_locator(Ticks(steps=[1, 2, 5, 10], integer=log))
    if log:
        ax.zaxis.set_major_formatter(_POWER_OF_TEN)
    for name, axis in zip("xyz", (ax.xaxis, ax.yaxis, ax.zaxis), strict=True):
        # Styles seldom think of the panes, which would stay grey even on black.
        if is_stock(f"axes3d.{name}axis.panecolor"):
            axis.set_pane_color(tuple(background(ax)))
            axis.pane.set_edgecolor(rcParams["grid.color"])
    ax.patch.set_visible(False)
    ax.tick_params(pad=1)
    if is_stock("xtick.labelsize"):
        ax.tick_params(labelsize="small")
    ax.set_box_aspect((1.15, 1, 0.85), zoom=1)


def _heatmaps(series: list[Series], ax: Any, log: bool, label: Label, cmap: Any) -> Axes:
    """Draw the series side by side in the subplot of `ax`, and return the first panel."""
    count, question = len(series), series[0].question
    values = count // len({one.rule for one in series})
    # A family has a row for each rule.
    columns = values if 1 < values < count else math.ceil(count / math.ceil(count / 3))
    rows = math.ceil(count / columns)
    shown = np.array([one.logs / LOG_TEN if log else np.exp(one.logs) for one in series])
    zero, finite = np.isneginf(shown), shown[np.isfinite(shown)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    if log:
        low = max(low, high - _DECADES) if low < high else high - 1
    else:
        low, high = 0, high or 1

    ax = canvas(ax, (2 + 2.7 * columns + (columns == 1), 0.8 + 2.7 * rows))
    panels, bar_axes = _panels_and_bar(ax, count, columns)
    colors = colormaps.get_cmap(cmap)
    colors = colors.with_extremes(under=pale(ax, ink(ax), 0.2)) if zero.any() else colors
    look = {"cmap": colors, "norm": Normalize(low, high), "shading": "nearest", "rasterized": True}
    cells = np.where(zero, low - 1, np.maximum(shown, low))
    for place, (panel, name) in enumerate(zip(panels, names(series, label), strict=True)):
        panel.pcolormesh(*series[0].grid.axes.values(), cells[place], **look)
        panel.grid(False)
        note(panel, f"{question.noun} 0" if zero[place].all() else "")
        if count > 1:
            panel.set_title("")
        set_title(panel, name if count > 1 else f"{name}\n{title(series)}")
    # The panels share one tick locator, which measures the panel that was given it last.
    for panel in reversed(panels):
        label_axes(panel, series[0].grid)
    if count > 1:
        middle = panels[columns // 2]
        style = {"ha": "center", "font": ax.title.get_font(), "color": ax.title.get_color()}
        at, lift = (0.5 * (columns % 2), 1), (0, 1.9)
        middle.annotate(title(series), at, lift, "axes fraction", "offset fontsize", **style)

    extend = "min" if (shown < low).any() else "neither"
    bar = ax.figure.colorbar(ax.collections[-1], cax=bar_axes, extend=extend)
    bar.outline.set_visible(False)
    bar.ax.grid(False)
    if log:
        bar.locator = MaxNLocator("auto", integer=True)
        bar.ax.yaxis.set_major_formatter(_POWER_OF_TEN)
    bar.set_label(f"{question.label} (0 in grey)" if zero.any() else question.label)
    # This puts the panels in their places, where they would otherwise go only once drawn.
    for panel in panels:
        panel.get_tightbbox()
    return ax


def _panels_and_bar(ax: Any, count: int, columns: int) -> tuple[list[Any], Any]:
    """`count` panels with shared ticks, the first being `ax`, and an Axes for a colour bar."""
    figure, rows, own = ax.figure, math.ceil(count / columns), f"fusionerr-panel-{id(ax)}"
    erase(ax, own)
    current, spec = figure.gca(), ax.get_subplotspec()
    add = figure.add_subplot if spec else figure.add_axes
    shared = {"sharex": ax, "sharey": ax, "facecolor": ax.get_facecolor(), "gid": own}
    panels = [ax, *(add(spec or ax.get_position(), **shared) for _ in range(count - 1))]
    figure.sca(current)

    em = em_of(ax, across=2 * columns + 6, down=3 * rows)
    # After the panels come a gap, the bar and its labels. Over them stands a heading.
    across = [*([Fixed(2.4 * em), Scaled(1)] * columns)[1:], Fixed(em), Fixed(em), Fixed(5.5 * em)]
    divider = divided(ax, across, [*([Fixed(3 * em), Scaled(1)] * rows)[1:], Fixed(2 * em)])
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        panel.set_axes_locator(divider.new_locator(2 * column, 2 * (rows - 1 - row)))
        panel.tick_params(labelleft=column == 0, labelbottom=place + columns >= count)
        # One label stands under the middle of the last row.
        middle = 0.5 + 0.55 * ((count - 1) % columns)
        panel.xaxis.label.set(visible=place == (rows - 1) * columns, x=middle)
        panel.yaxis.label.set(visible=column == 0)
    # As an inset, the bar leaves the user free to change the layout engine.
    bar = ax.inset_axes((1, 0, 0.05, 1), gid=own)
    bar.set_axes_locator(divider.new_locator(2 * columns, 0, ny1=2 * rows - 1))
    return panels, bar
