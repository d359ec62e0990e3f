"""The look of each series: the caller's colours, else the style's, else the rule's own."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.colors import Colormap, is_color_like, to_hex, to_rgb, to_rgba
from matplotlib.lines import Line2D

from fusionerr.display.style import SERIES
from fusionerr.exceptions import BadValue
from fusionerr.plot._canvas import is_stock
from fusionerr.plot._series import Grid, Series

# What red, green and blue add to a colour's brightness.
_LUMA = np.array([0.299, 0.587, 0.114])
_DASHES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (8, 2)), (0, (5, 1, 1, 1, 1, 1)), (0, (1, 4)))
# A colour map with no more colours than this is a list of them, as "tab10" is.
_QUALITATIVE = 20
# In a family larger than this, markers would hide the lines.
_MOST_MARKED = 10


def check_looks(label: Any, color: Any, cmap: Any, rules: int, grids: Sequence[Grid] = ()) -> None:
    """Refuse labels that do not name each series, and colours that do not suit them."""
    family = len(grids) if grids and grids[0].listed else 0
    if np.ndim(label) and np.shape(label) != (lines := rules * (family or 1),):
        raise BadValue(f"label must be one text or a list of {lines}, got {label!r}")
    if color is not None and cmap is not None:
        raise BadValue("color and cmap both choose the colours; give one of them")
    if not isinstance(cmap, Colormap | None) and not (type(cmap) is str and cmap in colormaps):
        raise BadValue(f"cmap must be a colour map or its name, such as 'viridis', got {cmap!r}")
    if color is None or is_color_like(color):
        return
    given = list(color) if np.iterable(color) and not isinstance(color, str) else []
    if len(given) != (count := family or rules) or not all(map(is_color_like, given)):
        raise BadValue(f"color must be one matplotlib colour or a list of {count}, got {color!r}")


def background(ax: Any) -> np.ndarray:
    """The colour that shows behind what is drawn on the Axes."""
    seen = np.ones(3)
    for layer in (ax.figure.figure, ax.figure, ax):
        *color, opacity = to_rgba(layer.get_facecolor())
        seen += opacity * (color - seen)
    return seen


def ink(ax: Any) -> str:
    """Black or white, whichever stands out."""
    return "black" if background(ax) @ _LUMA > 0.5 else "white"


def pale(ax: Any, color: Any, strength: float) -> Any:
    """The colour thinned with the background."""
    return tuple(strength * np.array(to_rgb(color)) + (1 - strength) * background(ax))


def paint(ax: Any, drawn: dict[Line2D, Series], color: Any, cmap: Any) -> None:
    """Style the lines, which come fresh from the property cycle.

    Colours go by the listed values, or by the rules if there are none. Markers go by the rules.
    """
    lines, series = [*drawn], [*drawn.values()]
    rules = len({one.rule for one in series})
    count = len(lines) // rules if series[0].grid.listed else rules
    earlier = [line for line in ax.lines if line not in lines]
    if cmap is not None:
        colors = _sampled(ax, cmap, count, contrast=0.1)
    elif color is not None:
        colors = [color] * count if is_color_like(color) else list(color)
    else:
        colors = _unused(ax, lines[:count], series, {to_hex(line.get_color()) for line in earlier})

    cycled = rcParams["axes.prop_cycle"].keys - {"color"}
    alike = Counter(_color_and_marker(line) for line in earlier if line.get_linestyle() != "None")
    for place, (line, one) in enumerate(drawn.items()):
        look = one.rule.look._replace(color=colors[place % count])
        if rules == 1 and count > _MOST_MARKED and one.points is None:
            look = look._replace(marker="", linestyle="-")
        line.set(**{key: value for key, value in look._asdict().items() if key not in cycled})
        if (twins := alike[_color_and_marker(line)]) and not cycled:
            others = [dashes for dashes in _DASHES if dashes != look.linestyle]
            line.set_linestyle(others[(twins - 1) % len(others)])
        alike[_color_and_marker(line)] += 1
        if one.points is not None and np.isnan(one.logs).all():
            line.set_linestyle("none")


def _color_and_marker(line: Line2D) -> tuple[str, str]:
    return to_hex(line.get_color()), str(line.get_marker())


def _unused(ax: Any, lines: list[Line2D], series: list[Series], taken: set[str]) -> list[Any]:
    """A colour for each line that is not `taken`, nor that of another."""
    wanted: list[Any] = [line.get_color() for line in lines]
    cycle = rcParams["axes.prop_cycle"].by_key()
    if cycle.keys() != {"color"}:
        # Such a cycle has its own way to tell lines apart, and may be meant for black print.
        return wanted
    listed, palette = series[0].grid.listed, cycle["color"]
    if not all(color in palette for color in wanted):
        # The Axes has a cycle of its own.
        palette = wanted
    elif is_stock("axes.prop_cycle"):
        palette = [_legible(ax, look.color) for look in SERIES]
        own = [_legible(ax, one.rule.look.color) for one in series]
        wanted = (palette if listed else own)[: len(lines)]

    if listed and len(lines) > len({*map(to_hex, palette)} - taken):
        scales = [_sampled(ax, cmap, len(lines), contrast=0.25) for cmap in (None, "hot", "cool")]
        return min(scales, key=lambda colors: len(taken.intersection(map(to_hex, colors))))
    avoided = taken | {*map(to_hex, wanted)}
    tints = (pale(ax, color, strength) for strength in (0.55, 0.75, 0.4) for color in palette)
    spare = (color for color in chain(palette, tints) if to_hex(color) not in avoided)
    colors = []
    for color in wanted:
        colors.append(next(spare, color) if to_hex(color) in taken else color)
        taken = taken | {to_hex(colors[-1])}
    return colors


def _legible(ax: Any, color: str) -> str:
    """Our dark colours are meant for white paper. On a dark background they are lightened."""
    rgb = np.array(to_rgb(color))
    if ink(ax) == "black" or rgb @ _LUMA > 0.3:
        return color
    return to_hex(tuple(rgb + 1 - rgb.max() - rgb.min()))


def _sampled(ax: Any, cmap: Any, count: int, contrast: float) -> list[Any]:
    """Even steps along a colour map, without the parts that are lost against the background."""
    cmap = colormaps.get_cmap(cmap)
    colors = cmap(np.arange(cmap.N))
    if count <= cmap.N <= _QUALITATIVE:
        return [*map(tuple, colors[:count])]
    clear = abs((colors[:, :3] - background(ax)) @ _LUMA) > contrast
    colors = colors[clear] if clear.any() else colors
    return [*map(tuple, colors[np.linspace(0, len(colors) - 1, count).round().astype(int)])]
