"""The colours and markers of pictures. They are plain data, so that any layer can use them."""

from typing import NamedTuple

# Okabe and Ito's colours, and three of Paul Tol's, which colour-blind readers can tell apart.
BLUE, SKY, GREEN, ORANGE, VERMILION = "#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00"
PINK, INDIGO, WINE, OLIVE = "#CC79A7", "#332288", "#882255", "#999933"
INK, GREY = "#222222", "#888888"


class Look(NamedTuple):
    """A line's colour, marker and dashes.

    No two rules share a marker, so they differ in black and white too. Those that often coincide
    with another are dashed.
    """

    color: str
    marker: str
    linestyle: str = "-"


_COLORS = BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, INDIGO, OLIVE, WINE
#: For lines that are not rules, in this order.
SERIES = tuple(map(Look, _COLORS, "os^DvPX<>"))
