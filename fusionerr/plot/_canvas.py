"""The Axes that a plot draws on: its ticks, and the parts that stand beside it.

matplotlib's `AxesDivider` shares out the subplot of an Axes among a plot's panels, its colour bar
and its legend. To a layout engine they look like one Axes.
"""

from typing import Any

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from mpl_toolkits.axes_grid1.axes_divider import AxesDivider
from mpl_toolkits.axes_grid1.axes_size import Fixed, Scaled

from fusionerr.exceptions import BadType, BadValue

LOG_TEN = np.log(10)
_BESIDE = "fusionerr-beside"


def is_stock(setting: Any) -> bool:
    """Whether the user's style leaves one of the `rcParams` as matplotlib has it."""
    return bool(rcParams[setting] == rcParamsDefault[setting])


def canvas(ax: Any, size: tuple[float, float] | None = None, projection: str | None = None) -> Any:
    """The user's Axes, or a new one. `size` suits 10-point type; a style's own size wins."""
    if ax is None:
        # Through pyplot, so that plt.show() and notebooks find the figure.
        from matplotlib import pyplot

        zoom = max(1, rcParams["font.size"] / 10)
        size = (zoom * size[0], zoom * size[1]) if size and is_stock("figure.figsize") else None
        # After any other layout, a call of tight_layout would warn.
        layout = None if rcParams["figure.constrained_layout.use"] else "tight"
        return pyplot.figure(figsize=size, layout=layout).add_subplot(projection=projection)
    if not isinstance(ax, Axes):
        raise BadType(f"ax must be one matplotlib Axes, got {type(ax).__name__}")
    if (ax.name == "3d") != (projection == "3d"):
        wanted = "made with projection='3d'" if projection else "flat, not 3-D"
        raise BadValue(f"ax must be {wanted} for this plot")
    return ax


def erase(ax: Any, gid: str) -> None:
    """Remove what an earlier call drew under this id, on the Axes or as another Axes."""
    for artist in (*ax.get_children(), *ax.figure.axes):
        if artist.get_gid() == gid:
            artist.remove()


class Ticks(MaxNLocator):
    """As many round ticks as have room, and fewer along the slanted edges of a 3-D plot."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        is_3d = axis.axes.name == "3d"
        share, most = (0.65 if is_3d and axis.axis_name != "z" else 1.2), (5 if is_3d else 8)
        self.set_params(nbins=int(np.clip(share * axis.get_tick_space(), 2, most)))
        return super().__call__()


def against_votes(ax: Axes, xlabel: str, ylabel: str) -> None:
    """Give x a logarithmic scale, with ticks at 1, 2, 5, 10 and so on."""
    ax.set(xscale="log", xlabel=xlabel, ylabel=ylabel)
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
    ax.xaxis.set_major_formatter("{x:,.10g}")


def legend_beside(ax: Any, keys: list[Any], labels: list[str], **options: Any) -> None:
    """A legend to the right of the plot. Its type shrinks only if the plot would have no room."""
    options |= {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(keys, labels, **options)
    if (fit := min((0.4, 1.1) * _subplot_size(ax) / legend.get_window_extent().size)) < 1:
        size = max(fit, 0.5) * legend.prop.get_size()
        legend = ax.legend(keys, labels, fontsize=size, title_fontsize=size, **options)
    legend.set_gid(_BESIDE)
    # Layout engines leave no room for the labels of a 3-D plot, to its left and below it.
    margin = Fixed(3 * em_of(ax, across=6, down=3) if ax.name == "3d" else 0)
    divider = divided(ax, [margin, Scaled(1), _LegendWidth(ax)], [margin, Scaled(1)])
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


def divided(ax: Any, across: list[Any], up: list[Any]) -> Any:
    """The subplot of the Axes, as columns and rows of these sizes."""
    divider = AxesDivider(ax)
    divider.set_horizontal(across)
    divider.set_vertical(up)
    divider.set_aspect(False)
    return divider


def _subplot_size(ax: Any) -> Any:
    """Its width and height in pixels."""
    return ax.get_position(original=True).transformed(ax.figure.transSubfigure).size


def em_of(ax: Any, *, across: int, down: int) -> float:
    """The height of the type in inches, or less where so many of it would fill the subplot."""
    most = min(0.6 * _subplot_size(ax) / ax.figure.dpi / (across, down))
    return float(min(ax.xaxis.label.get_size() / 72, most))
