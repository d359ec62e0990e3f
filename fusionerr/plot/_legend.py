"""The legend and the title of lines and sheets, over all the calls that drew on one Axes."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from fusionerr.plot._canvas import label_axes
from fusionerr.plot._colors import ink
from fusionerr.plot._grid import spaced
from fusionerr.plot._layout import legend_beside
from fusionerr.plot._series import Series
from fusionerr.plot._text import Label, names, rule_name, set_title, title

# The most entries that a legend has upon the plot, for lines one by one, and in one column.
_INSIDE, _ONE_BY_ONE, _COLUMN = 8, 12, 16
_NOTE = "fusionerr-note"


class _Entry(NamedTuple):
    series: Series
    #: The label that we gave the line, and may change. None where the user chose it.
    name: str | None


_ENTRIES: WeakKeyDictionary[Line2D, _Entry] = WeakKeyDictionary()


def drawn(ax: Any) -> dict[Line2D, Series]:
    """The series on the Axes, under the lines that stand for them."""
    return {line: _ENTRIES[line].series for line in ax.lines if line in _ENTRIES}


def caption(
    ax: Any, lines: list[Line2D], series: list[Series], label: Label, *, floor: float | None
) -> None:
    """Name the new lines, and write anew all that describes them and the earlier ones together.

    On a logarithmic scale, `floor` is the logarithm at or below which nothing can be drawn.
    """
    for line, one, name in zip(lines, series, names(series, label), strict=True):
        line.set_label(name)
        _ENTRIES[line] = _Entry(one, name if label is None else None)
    every = drawn(ax)
    series = [*every.values()]
    for (line, one), name in zip(every.items(), names(series), strict=True):
        if line.get_label() == _ENTRIES[line].name:
            line.set_label(name)
            _ENTRIES[line] = _Entry(one, name)
    label_axes(ax, *(one.grid for one in series))
    height = ax.zaxis if ax.name == "3d" else ax.yaxis
    height.set_label_text(" or ".join(dict.fromkeys(one.question.label for one in series)))
    set_title(ax, title(series))
    noun = " or ".join(dict.fromkeys(one.question.noun for one in series))

    entries = dict(zip(*ax.get_legend_handles_labels(), strict=True))
    gaps = {} if floor is None else {line: _gaps(one, floor) for line, one in every.items()}
    whole = {line: max(reasons) for line, (reasons, everywhere) in gaps.items() if everywhere}
    reasons = " or ".join(sorted({reason for some, _ in gaps.values() for reason in some}))
    empty = len(whole) == len(every)
    note(ax, f"the {noun} is {reasons} throughout" if empty else "")
    if not empty:
        entries |= {
            line: f"{entries[line]} ({noun} {whole[line]})" for line in entries.keys() & whole
        }
    heading = f"not drawn: {noun} {reasons}" if reasons and not empty else None
    entries = _shortened(ax, entries, every)
    if len(entries) > _INSIDE or (entries and ax.name == "3d"):
        columns = math.ceil(len(entries) / (_COLUMN + 2))
        legend_beside(ax, [*entries], [*entries.values()], title=heading, ncols=columns)
    elif entries:
        ax.legend([*entries], [*entries.values()], title=heading)


def note(ax: Any, text: str) -> None:
    """Say in the middle of the Axes why it is empty, in place of what was said before."""
    for earlier in [old for old in ax.texts if old.get_gid() == _NOTE]:
        earlier.remove()
    if text:
        write = ax.text2D if ax.name == "3d" else ax.text
        write(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", gid=_NOTE)


def _gaps(series: Series, floor: float) -> tuple[set[str], bool]:
    """The values that a logarithmic scale leaves out, in words, and whether it leaves out all."""
    lost = series.logs <= floor
    reasons = {"under 1e-323" if tiny else "0" for tiny in {*np.isfinite(series.logs[lost])}}
    if series.points is None or lost.all():
        return reasons, bool(lost.all())
    unseen = series.points.error == 0
    reasons |= {"unseen in trials"} if unseen.any() else set()
    return reasons, bool(unseen.all() and np.isnan(series.logs).all())


def _shortened(ax: Any, entries: dict[Any, str], every: dict[Line2D, Series]) -> dict[Any, str]:
    """A large family gets a key to its colours, and another to its rules."""
    family = [line for line in entries if line in every and every[line].grid.listed]
    if len(family) <= _ONE_BY_ONE:
        return entries
    rules = {every[line].rule: line for line in family}
    colors, markers = [(line, entries[line]) for line in family], {}
    if len(rules) > 1:
        values = dict.fromkeys(
            (to_hex(line.get_color()), name.replace(f"{rule_name(every[line].rule)}, ", "", 1))
            for line, name in colors
        )
        colors = [(Line2D([], [], color=color), name) for color, name in values]
        for rule, line in rules.items():
            key = Line2D([], [], color=ink(ax), marker=line.get_marker(), ls=line.get_linestyle())
            markers[key] = rule_name(rule)
    if len(colors) > _COLUMN:
        colors = [colors[place] for place in spaced(len(colors), _INSIDE + 1)]
    return (
        {key: name for key, name in entries.items() if key not in family} | dict(colors) | markers
    )
