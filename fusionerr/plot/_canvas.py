"""What all plots share: the Axes, its labels and its title."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from fusionerr._style import RC, SERIES, Look
from fusionerr.models.base import Model
from fusionerr.plot._grid import Grid
from fusionerr.rules.base import Rule

ERROR = "probability of error"
LOG_TEN = np.log(10)

_SYMBOLS = {"sigma": "σ", "rho": "ρ"}
_LABELS = {
    "sigma": "noise sigma (σ)",
    "b": "noise half-width b",
    "scale": "noise scale",
    "rho": "correlation rho (ρ)",
    "L": "members L",
}


@contextmanager
def canvas(ax: Any, size: tuple[float, float], projection: str | None = None) -> Iterator[Any]:
    """The user's Axes as they styled it, or a new one in our style."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}")
        if (ax.name == "3d") != (projection == "3d"):
            wanted = "made with projection='3d'" if projection else "flat, not 3-D"
            raise ValueError(f"ax must be {wanted} for this plot")
        yield ax
        return
    # Through pyplot, so that plt.show() and notebooks find the figure.
    from matplotlib import pyplot

    with matplotlib.rc_context(RC):
        yield pyplot.figure(figsize=size).add_subplot(projection=projection)


def label_axes(ax: Any, grid: Grid) -> None:
    """Name the parameter along each axis, and keep the ticks of L whole."""
    for axis, name in zip((ax.xaxis, ax.yaxis), grid.axes, strict=False):
        axis.set_label_text(_p_label(grid.model) if name == "p" else _LABELS.get(name, name))
        ticks = 5 if ax.name == "3d" else 8
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=name == "L"))


def _p_label(model: Model) -> str:
    return "true posterior p" if model.outputs == "supports" else "members' accuracy p"


def title(model: Model) -> str:
    """The model's name and the parameters that it fixes, as in "Normal: p = 0.6, L = 9"."""
    fixed = [
        f"{_SYMBOLS.get(name, name)} = {float(value):.10g}"
        for name, value in model.parameters.items()
        if value is not None and value != model.defaults.get(name)
    ]
    return ": ".join(filter(None, [model.title, ", ".join(fixed)]))


def looks(rules: list[Rule]) -> dict[Rule, Look]:
    """Each rule's own look. A second rule of one kind, such as AtLeast(4), takes a spare one."""
    taken = {rule.look.color for rule in rules}
    spare = sorted(SERIES, key=lambda series: series.color in taken)
    found: dict[Rule, Look] = {}
    for rule in rules:
        found[rule] = rule.look
        if list(found.values()).count(found[rule]) > 1:
            spare.append(spare.pop(0))
            found[rule] = found[rule]._replace(color=spare[-1].color)
    return found


def pale(color: str, strength: float) -> tuple[float, ...]:
    """The colour thinned with white."""
    return tuple(1 - strength * (1 - part) for part in to_rgb(color))


def legend_beside(ax: Any, keys: list[Any], labels: list[str], **options: Any) -> None:
    """A legend for a full picture: next to it where the figure will make room, else upon it."""
    if ax.figure.get_layout_engine():
        ax.legend(keys, labels, loc="center left", bbox_to_anchor=(1, 0.5), **options)
    else:
        ax.legend(keys, labels, loc="upper right", frameon=True, **options)


def legend_label(rule: Rule) -> str:
    """The rule's name, cut where a long list of weights would fill the picture."""
    text = str(rule).replace("$", r"\$").lstrip("_")
    return text if len(text) <= 40 else text[:39] + "…"


def power_of_ten(exponent: float, _position: Any = None) -> str:
    """The label of a tick that stands for a logarithm."""
    return f"$10^{{{exponent:g}}}$"
