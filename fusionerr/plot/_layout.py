"""Panels, a colour bar or a legend, kept within the subplot of the Axes that they belong to.

matplotlib's `AxesDivider` shares out that subplot. To a layout engine the parts look like one Axes.
"""

import math
from typing import Any

from mpl_toolkits.axes_grid1.axes_divider import AxesDivider
from mpl_toolkits.axes_grid1.axes_size import Fixed, Scaled

_BESIDE = "fusionerr-beside"


def panels_and_bar(ax: Any, count: int, columns: int) -> tuple[list[Any], Any]:
    """`count` panels with shared ticks, the first being `ax`, and an Axes for a colour bar."""
    figure, rows, own = ax.figure, math.ceil(count / columns), f"fusionerr-panel-{id(ax)}"
    for earlier in [part for part in (*figure.axes, *ax.child_axes) if part.get_gid() == own]:
        earlier.remove()
    current, spec = figure.gca(), ax.get_subplotspec()
    add = figure.add_subplot if spec else figure.add_axes
    shared = {"sharex": ax, "sharey": ax, "facecolor": ax.get_facecolor(), "gid": own}
    panels = [ax, *(add(spec or ax.get_position(), **shared) for _ in range(count - 1))]
    figure.sca(current)

    em = _em(ax, across=2 * columns + 6, down=3 * rows)
    # After the panels come a gap, the bar and its labels. Over them stands a heading.
    across = [*([Fixed(2.4 * em), Scaled(1)] * columns)[1:], Fixed(em), Fixed(em), Fixed(5.5 * em)]
    up = [*([Fixed(3 * em), Scaled(1)] * rows)[1:], Fixed(2 * em)]
    divider = _divider(ax, across, up)
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        panel.set_axes_locator(divider.new_locator(2 * column, 2 * (rows - 1 - row)))
        panel.tick_params(labelleft=column == 0, labelbottom=place + columns >= count)
        # One label stands under the middle of the last row.
        panel.xaxis.label.set(visible=place == (rows - 1) * columns)
        panel.xaxis.label.set_x(0.5 + 0.55 * ((count - 1) % columns))
        panel.yaxis.label.set(visible=column == 0)
    # As an inset, the bar leaves the user free to change the layout engine.
    bar = ax.inset_axes((1, 0, 0.05, 1), gid=own)
    bar.set_axes_locator(divider.new_locator(2 * columns, 0, ny1=2 * rows - 1))
    return panels, bar


def legend_beside(ax: Any, keys: list[Any], labels: list[str], **options: Any) -> None:
    """A legend to the right of the plot. Its type shrinks only if the plot would have no room."""
    options |= {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(keys, labels, **options)
    if (fit := min((0.4, 1.1) * _subplot_size(ax) / legend.get_window_extent().size)) < 1:
        size = max(fit, 0.5) * legend.prop.get_size()
        legend = ax.legend(keys, labels, fontsize=size, title_fontsize=size, **options)
    legend.set_gid(_BESIDE)
    # Layout engines leave no room for the labels of a 3-D plot, to its left and below it.
    margin = Fixed(3 * _em(ax, across=6, down=3) if ax.name == "3d" else 0)
    divider = _divider(ax, [margin, Scaled(1), _LegendWidth(ax)], [margin, Scaled(1)])
    ax.set_axes_locator(divider.new_locator(1, 1))


class _LegendWidth(Fixed):
    """The width of our legend in inches, or 0 once the user has removed or replaced it."""

    def __init__(self, ax: Any) -> None:
        self.ax = ax

    def get_size(self, renderer: Any) -> tuple[float, float]:
        legend = self.ax.get_legend()
        if legend is None or legend.get_gid() != _BESIDE:
            return 0, 0
        width = legend.get_window_extent(renderer).width / self.ax.figure.dpi
        return 0, width + 1.5 * legend.prop.get_size() / 72


def _divider(ax: Any, across: list[Any], up: list[Any]) -> Any:
    divider = AxesDivider(ax)
    divider.set_horizontal(across)
    divider.set_vertical(up)
    divider.set_aspect(False)
    return divider


def _subplot_size(ax: Any) -> Any:
    """Its width and height in pixels."""
    return ax.get_position(original=True).transformed(ax.figure.transSubfigure).size


def _em(ax: Any, *, across: int, down: int) -> float:
    """The height of the type in inches, or less where so many of it would fill the subplot."""
    most = min(0.6 * _subplot_size(ax) / ax.figure.dpi / (across, down))
    return float(min(ax.xaxis.label.get_size() / 72, most))
