"""The error over two parameters as colour, a panel for each series."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from fusionerr.plot._canvas import LOG_TEN, canvas, ink, pale, panels_and_bar, power_of_ten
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
    panels, bar_axes = panels_and_bar(ax, count, columns)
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
