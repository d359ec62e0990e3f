"""Figures as small files that hold the same bytes each time."""

import io
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure
from PIL import Image

from fusionerr.display.files import write_whole
from fusionerr.exceptions import BadValue

DPI = 120
_STYLE = "fusionerr.plot.gallery"

# Dates and version numbers would make two runs differ.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def house_style() -> AbstractContextManager[None]:
    """Our settings on top of matplotlib's own, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(["default", _STYLE])


def user_style() -> AbstractContextManager[None]:
    """The style that the user's matplotlibrc sets, or ours if it sets none."""
    own = matplotlib.rcParams.copy()
    with matplotlib.style.context("default"):
        # Asking for the backend would make matplotlib choose one.
        styled = any(own[key] != matplotlib.rcParams[key] for key in own if key != "backend")
    return matplotlib.style.context([] if styled else _STYLE)


def file_format(path: Path) -> str:
    """The format that a file's name asks for."""
    suffix = path.suffix.lower().lstrip(".")
    if suffix not in _METADATA:
        raise BadValue(f"a figure's file must end in .png, .svg or .pdf, got {str(path)!r}")
    return suffix


def rendered(figure: Figure, kind: str) -> bytes:
    """The content of the figure's file."""
    drawn = io.BytesIO()
    # Without a salt, the names within an SVG would be random.
    with matplotlib.rc_context({"svg.hashsalt": "fusionerr"}):
        figure.savefig(drawn, format=kind, dpi=DPI, metadata=_METADATA[kind])
    if kind == "png":
        # A chart needs no more than 256 colours, and with a palette it takes a third of the room.
        image = Image.open(drawn).convert("RGB")
        palette = image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2000)
        palette.save(drawn := io.BytesIO(), format="png", optimize=True)
    return drawn.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Draw the figure in memory, then write it whole."""
    write_whole(path, rendered(figure, file_format(path)))
