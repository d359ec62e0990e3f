"""Plots that need more than an Axes, kept within the room of the one that they were given."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

# In heights of the type: the gap beside a panel, and the width of a colour bar.
_GAP, _BAR = 1.0, 1.2
# How far the labels of a 3-D plot reach to the left, down and to the right. No layout sees them.
_LABELS_3D = np.array([3.2, 2.7, 2.0])
# In pixels.
_CLEARANCE = 4
_BESIDE, _BELOW = "fusionerr-beside", "fusionerr-below"


class Room:
    """Shares an Axes' position among its panels, its colour bar and its legend.

    From outside they look like one plain Axes, so they suit any layout engine. In a figure that
    has none, they also draw back until their labels are clear of the neighbours.
    """

    def __init__(self, ax: Any, count: int = 1, columns: int = 1) -> None:
        self.given = ax.get_axes_locator()
        if isinstance(self.given, _Locator):
            self.given.room._vacate()
            self.given = self.given.room.given
        self.ax, self.columns, self.rows = ax, columns, math.ceil(count / columns)
        self.bar: Any = None
        self.heading: Any = None
        self.places: dict[Any, Bbox] = {}
        current, place = ax.figure.gca(), ax.get_subplotspec()
        add = ax.figure.add_subplot if place else ax.figure.add_axes
        self.panels = [ax] + [
            add(place or ax.get_position(), sharex=ax, sharey=ax, facecolor=ax.get_facecolor())
            for _ in range(count - 1)
        ]
        ax.figure.sca(current)
        for place, panel in enumerate(self.panels):
            panel.set_axes_locator(_Locator(self, panel))
            if count > 1:
                panel.tick_params(
                    labelleft=not place % columns, labelbottom=place + columns >= count
                )
                panel.xaxis.label.set_visible(place == (self.rows - 1) * columns)
                panel.yaxis.label.set_visible(place == 0)

    def add_bar(self) -> Any:
        """The Axes for a colour bar. As an inset, it leaves the user free to change the layout."""
        self.bar = self.ax.inset_axes((1, 0, 0.05, 1))
        self.bar.set_axes_locator(_Locator(self, self.bar))
        return self.bar

    def add_heading(self, text: str) -> None:
        """One title over those of the panels."""
        self.heading = self.ax.annotate(
            text, (0.5, 1), (0, 0), "axes fraction", "offset points", ha="center", va="bottom"
        )
        self.heading.set(fontproperties=self.ax.title.get_font(), color=self.ax.title.get_color())

    def place(self, part: Any, renderer: Any) -> Bbox:
        """Where a panel or the bar goes. All is measured anew when the first panel asks."""
        if part is self.ax or part not in self.places:
            self._share(renderer)
        return self.places[part]

    def _vacate(self) -> None:
        """Give the Axes back as it was."""
        ax = self.ax
        for part in (*self.panels[1:], self.bar, self.heading, _own_legend(ax)):
            if part in (*ax.figure.axes, *ax.get_children()):
                part.remove()
        if len(self.panels) > 1:
            ax.tick_params(labelbottom=True)
            ax.xaxis.label.set(visible=True, x=0.5)
            ax.yaxis.label.set(y=0.5)

    def _share(self, renderer: Any) -> None:
        ax, em = self.ax, self._em()
        titles = max(_title_height(panel, renderer) for panel in self.panels)
        x0, y0, x1, y1 = self._frame(renderer, titles)
        # Two tick labels meet in each gap.
        across = min(2 * _GAP * em, (x1 - x0) / self.columns / 2)
        down = min(titles + _GAP * em, (y1 - y0) / self.rows)
        width = (x1 - x0 + across) / self.columns - across
        height = (y1 - y0 + down) / self.rows - down
        boxes = {self.bar: (x1 + _GAP * em, y0, _BAR * em, y1 - y0)}
        for place, panel in enumerate(self.panels):
            row, column = divmod(place, self.columns)
            top = y1 - row * (height + down)
            boxes[panel] = x0 + column * (width + across), top - height, width, height
        back = ax.figure.transSubfigure.inverted()
        self.places = {
            part: Bbox.from_bounds(*box).transformed(back) for part, box in boxes.items()
        }
        if self.heading:
            middle = (x1 - x0) / width / 2
            self.heading.xy, self.heading.xyann = (middle, 1), (0, 72 * titles / ax.figure.dpi + 3)
            self._corner().xaxis.label.set_x(middle)
            ax.yaxis.label.set_y(1 - (y1 - y0) / height / 2)

    def _frame(self, renderer: Any, titles: float) -> tuple[float, ...]:
        """The corners of the space that is left for the panels, in pixels."""
        ax, figure, em = self.ax, self.ax.figure, self._em()
        position = self.given(ax, renderer) if self.given else ax.get_position(original=True)
        whole = position.transformed(figure.transSubfigure)
        x0, y0, x1, y1 = whole.extents
        if ax.name == "3d":
            left, below, right = em * _LABELS_3D
        else:
            left, right = _reach(ax.yaxis, renderer)[0], 0
            below = _reach(self._corner().xaxis, renderer)[1]
        if legend := _own_legend(ax):
            size = legend.get_window_extent(renderer).padded(_GAP * em / 4)
            if legend.get_gid() == _BELOW:
                below += size.height
            else:
                right = size.width
        if not (figure.get_layout_engine() or self.given):
            above = titles + (self.heading.get_size() * figure.dpi / 50 if self.heading else 0)
            free = _clear_of_neighbours(ax, whole, self.panels)
            x0, y0, y1 = max(x0, free.x0 + left), max(y0, free.y0 + below), min(y1, free.y1 - above)
            # The labels of a plain neighbour are often wider than the gap.
            x1 -= _GAP * em
        elif ax.name == "3d":
            x0, y0, y1 = x0 + left, y0 + below, y1 - titles
        if self.bar in ax.child_axes:
            right = (_GAP + _BAR) * em + _reach(self.bar.yaxis, renderer)[2]
        return x0, y0, max(x1 - right, x0 + whole.width / 4), max(y1, y0 + whole.height / 4)

    def _corner(self) -> Any:
        return self.panels[(self.rows - 1) * self.columns]

    def _em(self) -> float:
        return float(self.ax.xaxis.label.get_size() * self.ax.figure.dpi / 72)


class _Locator(NamedTuple):
    """It knows its own Axes, since matplotlib may pass that Axes' parent instead."""

    room: Room
    part: Any

    def __call__(self, _ax: Any, renderer: Any) -> Bbox:
        return self.room.place(self.part, renderer)

    def get_subplotspec(self) -> Any:
        """What `tight_layout` asks of a locator."""
        return self.room.ax.get_subplotspec()


def legend_beside(ax: Any, keys: list[Any], labels: list[str], **options: Any) -> None:
    """A legend to the right of the plot. Its type shrinks only if the plot would have no room."""
    Room(ax)
    room = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    options |= {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    # A 3-D plot is square, so in an upright subplot the spare room is under it.
    if below := ax.name == "3d" and room.height > 0.9 * room.width:
        drop = ScaledTranslation(
            0, -_LABELS_3D[1] * ax.xaxis.label.get_size() / 72, ax.figure.dpi_scale_trans
        )
        options |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 2}
        options["bbox_transform"] = ax.transAxes + drop
    legend = ax.legend(keys, labels, **options)
    share = (0.9, 0.4) if below else (0.4 if ax.name == "3d" else 0.5, 1.1)
    if (fit := min(share * room.size / legend.get_window_extent().size)) < 1:
        size = max(fit, 0.5) * legend.prop.get_size()
        legend = ax.legend(keys, labels, fontsize=size, title_fontsize=size, **options)
    legend.set_gid(_BELOW if below else _BESIDE)


def _own_legend(ax: Any) -> Any:
    """The legend that we keep room for, unless the user has removed or replaced it."""
    legend = ax.get_legend()
    return legend if legend is not None and legend.get_gid() in (_BESIDE, _BELOW) else None


def _reach(axis: Any, renderer: Any) -> np.ndarray:
    """How far an axis' ticks and label stand out of their Axes: left, down, right and up."""
    inner = axis.axes.bbox
    outer = axis.get_tightbbox(renderer) or inner
    return np.maximum((outer.extents - inner.extents) * (-1, -1, 1, 1), 0)


def _title_height(ax: Any, renderer: Any) -> float:
    # An Axes has three titles, of which only the middle one is public.
    titles = (text for text in ax.get_children() if type(text) is Text and text not in ax.texts)
    tops = [text.get_window_extent(renderer).y1 for text in titles if text.get_text()]
    return float(max([ax.bbox.y1, *tops]) - ax.bbox.y1)


def _clear_of_neighbours(ax: Any, own: Bbox, panels: list[Any]) -> Bbox:
    """The space for labels: all of the gap on the left, and a share of those below and above."""
    x0, y0, x1, y1 = ax.figure.bbox.padded(-_CLEARANCE).extents
    for other in set(ax.figure.axes).difference(panels):
        box = other.get_position(original=True).transformed(other.figure.transSubfigure)
        if box.x1 <= own.x0 and box.y0 < own.y1 and own.y0 < box.y1:
            x0 = max(x0, box.x1 + _CLEARANCE)
        elif box.x0 < own.x1 and own.x0 < box.x1 and box.y1 <= own.y0:
            y0 = max(y0, own.y0 - 0.3 * (own.y0 - box.y1) + _CLEARANCE)
        elif box.x0 < own.x1 and own.x0 < box.x1 and own.y1 <= box.y0:
            y1 = min(y1, own.y1 + 0.7 * (box.y0 - own.y1))
    return Bbox.from_extents(x0, y0, x1, y1)
