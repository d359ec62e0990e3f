"""What all plots share: the Axes, and the labels and ticks along it."""

from typing import Any

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fusionerr.exceptions import BadType, BadValue
from fusionerr.plot._grid import Grid
from fusionerr.plot._text import axis_name

ERROR = "probability of error"
LOG_TEN = np.log(10)


def is_stock(setting: Any) -> bool:
    """Whether the user's style leaves one of the `rcParams` as matplotlib has it."""
    return bool(rcParams[setting] == rcParamsDefault[setting])


def canvas(ax: Any, size: tuple[float, float] | None = None, projection: str | None = None) -> Any:
    """The user's Axes, or a new one. `size` suits 10-point type; a style's own size wins."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise BadType(f"ax must be one matplotlib Axes, got {type(ax).__name__}")
        if (ax.name == "3d") != (projection == "3d"):
            wanted = "made with projection='3d'" if projection else "flat, not 3-D"
            raise BadValue(f"ax must be {wanted} for this plot")
        return ax
    # Through pyplot, so that plt.show() and notebooks find the figure.
    from matplotlib import pyplot

    zoom = max(1, rcParams["font.size"] / 10)
    figure = pyplot.figure(
        figsize=(zoom * size[0], zoom * size[1]) if size and is_stock("figure.figsize") else None,
        # After any other layout, a call of tight_layout would warn.
        layout=None if rcParams["figure.constrained_layout.use"] else "tight",
    )
    return figure.add_subplot(projection=projection)


def label_axes(ax: Any, *grids: Grid) -> None:
    """Name the parameters along each axis, and keep the ticks of L whole."""
    for place, axis in enumerate((ax.xaxis, ax.yaxis)[: len(grids[0].axes)]):
        along = [([*grid.axes][place], grid.model) for grid in grids]
        axis.set_label_text(" or ".join(dict.fromkeys(axis_name(*pair) for pair in along)))
        if axis.get_scale() == "linear":
            whole = all(name == "L" for name, _ in along)
            axis.set_major_locator(Ticks(steps=[1, 2, 5, 10], integer=whole))


class Ticks(MaxNLocator):
    """As many round ticks as have room, and fewer along the slanted edges of a 3-D plot."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        is_3d = axis.axes.name == "3d"
        share, most = (0.65 if is_3d and axis.axis_name != "z" else 1.2), (5 if is_3d else 8)
        self.set_params(nbins=int(np.clip(share * axis.get_tick_space(), 2, most)))
        return super().__call__()


def power_of_ten(exponent: float, _position: Any = None) -> str:
    """The label of a tick that stands for a logarithm."""
    return f"$10^{{{exponent:g}}}$"
