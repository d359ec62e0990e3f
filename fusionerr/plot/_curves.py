"""The error against one parameter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import Locator, MaxNLocator

from fusionerr.arguments.ties import Ties
from fusionerr.models.base import Model
from fusionerr.plot._canvas import canvas
from fusionerr.plot._colors import check_looks, paint
from fusionerr.plot._series import Question, chosen, evaluate, lay_out
from fusionerr.plot._text import Label, caption
from fusionerr.rules.catalog import Rules
from fusionerr.verbs.evaluate import Stated

_POINTS, _MARKERS, _MOST_VALUES = (181, 61), 10, 200
# The logarithm of the largest error that a float rounds to 0.
_UNDERFLOW = -1075 * np.log(2)


def curves(
    model: Model,
    rules: Rules | None = None,
    *,
    of: Stated = "error",
    given: int | None = None,
    ax: Axes | None = None,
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
    """Draw each rule's error against the one parameter that the model leaves out.

    A keyword with that parameter's name gives its two ends, or a longer list of its values.
    `of` names another quantity to draw, and `given` one true class, as in `formula`.
    A list in the model draws a family, with a colour for each of its values.
    `log` makes the scale logarithmic. With `trials`, the markers are simulated points with their
    95% intervals (`seed` and `rare` as in `simulate`), and a rule needs no formula.
    `label`, `color` and `cmap` are matplotlib's; the first two may be lists.

    >>> import fusionerr as fe
    >>> ax = fe.plot.curves(fe.Normal(p=0.6, sigma=0.3), ["average", "vote"], L=(1, 51))
    >>> ax.get_xlabel(), [line.get_label() for line in ax.lines]
    ('members L', ['average', 'vote'])
    >>> ax = fe.plot.curves(fe.Voters(p=0.7, rho=[0, 0.1]), "vote")
    >>> ax.get_title(), [line.get_label() for line in ax.lines]
    ('Voters: p = 0.7', ['vote, ρ = 0', 'vote, ρ = 0.1'])
    """
    model, rules = chosen(model, rules, given)
    grids = lay_out(model, rules, ranges, axes=1, points=_POINTS, most=_MOST_VALUES)
    check_looks(label, color, cmap, len(rules), grids)
    points = _MARKERS + 3 if "L" in grids[0].axes else _MARKERS
    series = evaluate(grids, rules, Question(of, ties), points, trials=trials, seed=seed, rare=rare)
    (x,) = grids[0].axes.values()

    ax = canvas(ax)
    log = log or ax.get_yscale() == "log"
    lines = {ax.plot(x, _visible(np.exp(one.logs), log))[0]: one for one in series}
    paint(ax, lines, color, cmap)
    for turn, (line, one) in enumerate(lines.items()):
        line.set_markevery(_staggered(line, turn / len(series)) if one.points is None else [])
        if one.points is not None:
            at, error, *ends = one.points
            look: Any = {"color": line.get_color(), "marker": line.get_marker(), "ls": "none"}
            bars = abs(ends - error)
            ax.errorbar(at, _visible(error, log), bars, **look, elinewidth=1, capsize=2)
    # A line of gaps alone tells matplotlib nothing of where it runs.
    ax.update_datalim([(x[0], 1), (x[-1], 1)], updatey=False)
    ax.autoscale_view()
    if log:
        _log_scale(ax)
    elif ax.get_autoscaley_on():
        _linear_scale(ax)
    caption(ax, lines, label, floor=_UNDERFLOW if log else None)
    return ax


def _linear_scale(ax: Axes) -> None:
    """Start at 0, and leave room over the highest marker even where the lines are nearly flat."""
    if ax.dataLim.y1 > 0:
        highest = max(each.dataLim.y1 for each in ax.get_shared_y_axes().get_siblings(ax))
        top = max(ax.get_ylim()[1], (1 + ax.get_ymargin()) * highest)
        ax.set_ylim(-0.02 * ax.dataLim.y1, top, auto=None)
    else:
        ax.set_ylim(-0.02, 1, auto=None)


def _log_scale(ax: Axes) -> None:
    """Over many powers of ten, the usual margin would carry the axis far past an error of 1."""
    if not ax.dataLim.y1 > 0 and ax.get_autoscaley_on():
        # With nothing to show, matplotlib would warn and then pick a range above 1.
        ax.set(ylim=(1e-3, 1), yscale="log")
        ax.set_autoscaley_on(True)
        return
    ax.set_yscale("log")
    bottom, top = ax.get_ylim()
    if top > 10 and ax.dataLim.y1 < 1.5 and ax.get_autoscaley_on():
        ax.set_ylim(top=max(ax.dataLim.y1, 1) * bottom**-0.01, auto=None)
        ax.yaxis.set_major_locator(_DownFromOne())


class _DownFromOne(Locator):
    """Ticks at round powers of ten, none of them above 1."""

    def __call__(self) -> list[float]:
        low, high = np.log10(sorted(self.axis.get_view_interval()))  # type: ignore[union-attr]
        powers = MaxNLocator(8, steps=[1, 2, 5, 10], integer=True).tick_values(low, min(high, 0))
        return [10.0**power for power in powers if low <= power <= 0]


def _staggered(line: Line2D, shift: float) -> list[int]:
    """Each line starts its markers elsewhere, so that lines which coincide show them all."""
    shown = np.isfinite(line.get_ydata())
    step = max(1, len(shown) // _MARKERS)
    # A point between two gaps has nothing but its marker.
    alone = np.flatnonzero(shown & (np.convolve(shown, [1, 2, 1])[1:-1] == 2))
    return sorted({*range(int(shift * step), len(shown), step), *alone.tolist()})


def _visible(error: np.ndarray, log: bool) -> np.ndarray:
    return np.where(error > 0, error, np.nan) if log else error
