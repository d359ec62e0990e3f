"""The words on a plot. What its series share goes into the title, and the rest into the legend.

Both are written anew at each call, for all that has been drawn on the Axes.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from fusionerr.models.base import Model
from fusionerr.models.parametric import Parametric
from fusionerr.plot._canvas import Ticks, erase, legend_beside
from fusionerr.plot._colors import ink
from fusionerr.plot._series import Grid, Series, spaced
from fusionerr.rules.base import Rule

Label = str | Sequence[str] | None

SYMBOLS = {"sigma": "σ", "rho": "ρ"}
_AXES = {
    "sigma": "noise sigma (σ)",
    "b": "noise half-width b",
    "scale": "noise scale",
    "rho": "correlation rho (ρ)",
    "L": "members L",
}
_TEX = str.maketrans(
    {sign: rf"\symbol{{{ord(sign)}}}" for sign in "\\^~"}
    | {sign: "\\" + sign for sign in "$%&#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {sign: f"$\\{name}$" for name, sign in SYMBOLS.items()}
)
# The most entries that a legend has upon the plot, for lines one by one, and in one column.
_INSIDE, _ONE_BY_ONE, _COLUMN = 8, 12, 16
_NOTE = "fusionerr-note"
_SERIES: WeakKeyDictionary[Line2D, Series] = WeakKeyDictionary()
#: The last title or label that we gave each Axes or line. Any other is the user's, and stays.
_WRITTEN: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def plain(text: str, longest: int = 60) -> str:
    """Text that matplotlib shows as it is, cut where it would fill the picture."""
    text = " ".join(text.split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    if rcParams["text.usetex"]:
        return text.translate(_TEX)
    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def _rule_name(rule: Rule) -> str:
    """The rule's name without leading underscores, for which a legend would leave it out."""
    return plain(str(rule).lstrip("_") or "rule", 40)


def axis_name(parameter: str, model: Model) -> str:
    if isinstance(model, Parametric) and parameter not in model.model.parameters:
        return plain(parameter)
    if parameter == "p":
        return "true posterior p" if model.outputs == "supports" else "members' accuracy p"
    return plain(_AXES.get(parameter, parameter))


def label_axes(ax: Any, *grids: Grid) -> None:
    """Name the parameters along each axis, and keep the ticks of L whole."""
    for place, axis in enumerate((ax.xaxis, ax.yaxis)[: len(grids[0].axes)]):
        along = [([*grid.axes][place], grid.model) for grid in grids]
        axis.set_label_text(_either(axis_name(*pair) for pair in along))
        if axis.get_scale() == "linear":
            whole = all(name == "L" for name, _ in along)
            axis.set_major_locator(Ticks(steps=[1, 2, 5, 10], integer=whole))


def _either(texts: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(texts))


def facts(model: Model, defaults: bool = False, digits: int = 10) -> dict[str, str]:
    """The model's name, and each parameter that has one value, as in "p = 0.6"."""
    found = {"model": plain(model.title)}
    for name, value in model.parameters.items():
        if value is not None and not np.ndim(value):
            in_full, rounded = (f"{float(value):.{n}g}" for n in (10, digits))
            # A short decimal is not rounded, nor is a number that would then read as 1.
            shown = in_full if in_full == f"{float(value):.14g}" or rounded == "1" else rounded
            if defaults or value != model.defaults.get(name):
                found[name] = plain(f"{SYMBOLS.get(name, name)} = {shown}")
    return found


def _described(series: Series, *options: Any) -> dict[str, str]:
    asked = {"of": series.question.noun, "ties": f"ties = {series.question.ties}"}
    return {"rule": _rule_name(series.rule)} | facts(series.grid.model, *options) | asked


def _differences(series: list[Series]) -> set[str]:
    first, *others = map(_described, series)
    differing = {key for own in others for key, _ in own.items() ^ first.items()}
    return differing.union(*(one.grid.listed for one in series))


def heading(model: Model, without: Collection[str] = (), **more: str) -> str:
    """The model and the parameters that it fixes, as in "Normal: p = 0.6, L = 9"."""
    shown = {key: text for key, text in (facts(model) | more).items() if key not in without}
    return ": ".join(filter(None, [shown.pop("model", ""), ", ".join(shown.values())]))


def title(series: list[Series]) -> str:
    """What the models of all the series have in common."""
    return heading(series[0].grid.model, _differences(series))


def set_title(ax: Any, text: str) -> None:
    """Give the Axes this title, unless the user has given it one."""
    if ax.get_title(rcParams["axes.titlelocation"]) in ("", _WRITTEN.get(ax)):
        _WRITTEN[ax] = ax.set_title(text, wrap=True).get_text()


def names(series: list[Series], label: Any = None) -> list[str]:
    """Each series' rule and what sets it apart, as in "vote, ρ = 0.1", or the user's `label`."""
    if np.ndim(label):
        return [str(text) for text in label]
    if label is not None and (len(series) == 1 or label == ""):
        return [str(label)] * len(series)
    apart = _differences(series) | ({"rule"} if label is None else set())

    def name_of(one: Series, digits: int) -> str:
        own = [text for key, text in _described(one, True, digits).items() if key in apart]
        return ", ".join(own if label is None else [str(label), *own])

    in_full, short = ([name_of(one, digits) for one in series] for digits in (10, 4))
    found, seen = [], Counter[str]()
    for name in short if len({*short}) == len({*in_full}) else in_full:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def drawn(ax: Any) -> dict[Line2D, Series]:
    """The series on the Axes, under the lines that stand for them."""
    return {line: _SERIES[line] for line in ax.lines if line in _SERIES}


def caption(ax: Any, new: dict[Line2D, Series], label: Label, floor: float | None) -> None:
    """Name the new lines, and write all that describes them and the earlier ones together.

    On a logarithmic scale, `floor` is the logarithm at or below which nothing can be drawn.
    """
    _SERIES.update(new)
    series = [*drawn(ax).values()]
    for line, name in zip(drawn(ax), names(series), strict=True):
        if (line in new and label is None) or line.get_label() == _WRITTEN.get(line):
            line.set_label(name)
            _WRITTEN[line] = name
    if label is not None:
        for line, name in zip(new, names([*new.values()], label), strict=True):
            line.set_label(name)
    label_axes(ax, *(one.grid for one in series))
    height = ax.zaxis if ax.name == "3d" else ax.yaxis
    height.set_label_text(_either(one.question.label for one in series))
    set_title(ax, title(series))
    _legend(ax, _either(one.question.noun for one in series), floor)


def note(ax: Any, text: str) -> None:
    """Say in the middle of the Axes why it is empty, in place of what was said before."""
    erase(ax, _NOTE)
    if text:
        write = ax.text2D if ax.name == "3d" else ax.text
        write(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", gid=_NOTE)


def _legend(ax: Any, noun: str, floor: float | None) -> None:
    """The legend, which also says what a logarithmic scale leaves out."""
    entries, every = dict(zip(*ax.get_legend_handles_labels(), strict=True)), drawn(ax)
    gaps = {} if floor is None else {line: _gaps(one, floor) for line, one in every.items()}
    unseen = {line: max(reasons) for line, (reasons, everywhere) in gaps.items() if everywhere}
    reasons = " or ".join(sorted({reason for some, _ in gaps.values() for reason in some}))
    is_empty = len(unseen) == len(every)
    note(ax, f"the {noun} is {reasons} throughout" if is_empty else "")
    for line in () if is_empty else entries.keys() & unseen:
        entries[line] += f" ({noun} {unseen[line]})"
    above = f"not drawn: {noun} {reasons}" if reasons and not is_empty else None
    family = [line for line in entries if line in every and every[line].grid.listed]
    if len(family) > _ONE_BY_ONE:
        entries |= _key(ax, {line: entries.pop(line) for line in family})
    if len(entries) > _INSIDE or (entries and ax.name == "3d"):
        columns = math.ceil(len(entries) / (_COLUMN + 2))
        legend_beside(ax, [*entries], [*entries.values()], title=above, ncols=columns)
    elif entries:
        ax.legend([*entries], [*entries.values()], title=above)


def _gaps(series: Series, floor: float) -> tuple[set[str], bool]:
    """The values that a logarithmic scale leaves out, in words, and whether it leaves out all."""
    lost = series.logs <= floor
    reasons = {"under 1e-323" if tiny else "0" for tiny in {*np.isfinite(series.logs[lost])}}
    if series.points is None or lost.all():
        return reasons, bool(lost.all())
    unseen = series.points[-3] == 0
    reasons |= {"unseen in trials"} if unseen.any() else set()
    return reasons, bool(unseen.all() and np.isnan(series.logs).all())


def _key(ax: Any, family: dict[Line2D, str]) -> dict[Line2D, str]:
    """In place of an entry for each line of a large family, some of its colours, and its rules."""
    rules = {line: _rule_name(_SERIES[line].rule) for line in family}
    colors, markers = [*family.items()], {}
    if len(examples := {rule: line for line, rule in rules.items()}) > 1:
        values = dict.fromkeys(
            (to_hex(line.get_color()), name.replace(f"{rules[line]}, ", "", 1))
            for line, name in colors
        )
        colors = [(Line2D([], [], color=color), name) for color, name in values]
        for rule, line in examples.items():
            key = Line2D([], [], color=ink(ax), marker=line.get_marker(), ls=line.get_linestyle())
            markers[key] = rule
    shown = spaced(len(colors), _INSIDE + 1) if len(colors) > _COLUMN else range(len(colors))
    return dict(colors[place] for place in shown) | markers
