"""The error against one parameter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, MaxNLocator

from fusionerr._style import Look
from fusionerr._ties import Ties
from fusionerr.models.base import Model
from fusionerr.plot._canvas import ERROR, canvas, label_axes, legend_label, looks, title
from fusionerr.plot._errors import Simulated, chosen, log_errors, simulated
from fusionerr.plot._grid import lay_out
from fusionerr.rules.catalog import Rules

_POINTS = (181, 61)
_MARKERS = 10


def curves(
    model: Model,
    rules: Rules | None = None,
    *,
    ax: Axes | None = None,
    log: bool = False,
    ties: Ties = "split",
    trials: int | None = None,
    seed: Any = None,
    rare: bool = False,
    **ranges: Any,
) -> Axes:
    """Draw each rule's error against the one parameter that the model leaves out.

    A keyword with that parameter's name gives its two ends, or a longer list of its values.
    `log` makes the scale logarithmic. With `trials`, the markers are simulated points with their
    95% intervals (`seed` and `rare` as in `simulate`), and a rule needs no formula.

    >>> import fusionerr as fe
    >>> ax = fe.plot.curves(fe.Normal(p=0.6, sigma=0.3), ["average", "vote"], L=(1, 51))
    >>> ax.get_xlabel(), [line.get_label() for line in ax.lines]
    ('members L', ['average', 'vote'])
    """
    rules = chosen(rules, model)
    grid = lay_out(model, rules, ranges, dimensions=1, points=_POINTS)
    exact = log_errors(grid, rules, ties, optional=trials is not None)
    few = grid.thinned(_MARKERS + 3 if "L" in grid.axes else _MARKERS)
    points = simulated(few, rules, ties, trials=trials, seed=seed, rare=rare)
    (x,), (few_x,) = grid.mesh(), few.mesh()

    with canvas(ax, (6.4, 4.2)) as ax:
        for turn, (rule, look) in enumerate(looks(rules).items()):
            parts = []
            if rule in exact:
                marked = [] if points else _staggered(len(x), turn / len(rules))
                error = _visible(np.exp(exact[rule]), log)
                parts += ax.plot(
                    x, error, **look._asdict(), markevery=marked, label=legend_label(rule)
                )
            if points:
                parts.append(_draw_points(ax, few_x, points[rule], look, log))
                parts[0].set_label(legend_label(rule))
        if log:
            _log_scale(ax)
        else:
            ax.set_ylim(bottom=-0.02 * ax.dataLim.y1 or None, auto=None)
        label_axes(ax, grid)
        ax.set(ylabel=ERROR, title=title(model))
        ax.legend()
    return ax


def _log_scale(ax: Axes) -> None:
    """Over many powers of ten, the usual margin would carry the axis far past an error of 1."""
    ax.set_yscale("log")
    bottom, top = ax.get_ylim()
    if top > 10 > ax.dataLim.y1 and ax.get_autoscaley_on():
        ax.set_ylim(top=max(ax.dataLim.y1, 1) * bottom**-0.01, auto=None)
        ax.yaxis.set_major_locator(_DownFromOne())


class _DownFromOne(Locator):
    """Ticks at round powers of ten, none of them above 1."""

    def __call__(self) -> list[float]:
        low, high = np.log10(sorted(self.axis.get_view_interval()))  # type: ignore[union-attr]
        powers = MaxNLocator(8, steps=[1, 2, 5, 10], integer=True).tick_values(low, min(high, 0))
        return [10.0**power for power in powers if low <= power <= 0]


def _staggered(length: int, shift: float) -> list[int]:
    """Each line starts its markers elsewhere, so that lines which coincide show them all."""
    step = max(1, length // _MARKERS)
    return list(range(int(shift * step), length, step))


def _visible(error: np.ndarray, log: bool) -> np.ndarray:
    return np.where(error > 0, error, np.nan) if log else error


def _draw_points(ax: Axes, x: np.ndarray, points: Simulated, look: Look, log: bool) -> Any:
    bars = np.abs([points.error - points.low, points.high - points.error])
    error = _visible(points.error, log)
    return ax.errorbar(
        x, error, bars, color=look.color, marker=look.marker, ls="none", elinewidth=1, capsize=2
    )
