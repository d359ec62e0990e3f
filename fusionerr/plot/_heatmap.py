"""The error over two parameters as colour, a panel for each series."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.axes_size import Fixed, Scaled

from fusionerr.plot._canvas import LOG_TEN, canvas, divided, em_of, erase, power_of_ten
from fusionerr.plot._colors import ink, pale
from fusionerr.plot._series import Series
from fusionerr.plot._text import Label, label_axes, names, note, set_title, title

# Below this many powers of ten under the largest value, more colours would tell nothing.
_DECADES = 12


def heatmaps(series: list[Series], ax: Any, log: bool, label: Label, cmap: Any) -> Axes:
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
        bar.ax.yaxis.set_major_formatter(power_of_ten)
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
