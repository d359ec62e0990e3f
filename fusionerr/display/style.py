"""The colours and the style of pictures. It is plain data, so that any layer can draw with it."""

from typing import Any, NamedTuple

# Okabe and Ito's colours, and three of Paul Tol's, which colour-blind readers can tell apart.
BLUE, SKY, GREEN, ORANGE, VERMILION = "#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00"
PINK, INDIGO, WINE, OLIVE = "#CC79A7", "#332288", "#882255", "#999933"
INK, GREY, FAINT = "#222222", "#888888", "#E6E6E6"


class Look(NamedTuple):
    """A line's colour, marker and dashes.

    No two rules share a marker, so print tells them too. Those that often coincide are dashed.
    """

    color: str
    marker: str
    linestyle: str = "-"


#: For lines that are not rules, in this order.
SERIES = (
    Look(BLUE, "o"),
    Look(VERMILION, "s"),
    Look(GREEN, "^"),
    Look(ORANGE, "D"),
    Look(PINK, "v"),
    Look(SKY, "P"),
    Look(INDIGO, "X"),
    Look(OLIVE, "<"),
    Look(WINE, ">"),
)

#: The style of the files that we write. A plot in the user's program follows the user's.
RC: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 10.5,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.7,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "legend.frameon": False,
    "figure.titlesize": 11.5,
    "figure.constrained_layout.use": True,
    "svg.hashsalt": "fusionerr",
}
