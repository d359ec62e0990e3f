"""Figures of several panels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter


def row_of(count: int, title: str, **shared: Any) -> tuple[Figure, Any]:
    """A figure with `count` panels side by side."""
    figure = Figure(figsize=(9, 3.9))
    figure.suptitle(title)
    return figure, figure.subplots(1, count, **shared)


def one_legend(figure: Figure, renamed: Mapping[str, str] | None = None) -> None:
    """Replace the panels' legends by a single one below them, with some labels `renamed`."""
    keys: dict[str, Any] = {}
    for ax in figure.axes:
        if (legend := ax.get_legend()) is not None:
            labels = (text.get_text() for text in legend.get_texts())
            keys |= dict(zip(labels, legend.legend_handles, strict=True))
            legend.remove()
    names = [(renamed or {}).get(label, label) for label in keys]
    figure.legend(
        keys.values(), names, loc="outside lower center", ncols=len(keys), columnspacing=1.4
    )


def logarithmic_sizes(ax: Any) -> None:
    """Put L on a logarithmic axis, in plain numbers."""
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda L, _: f"{L:,.0f}"))


def sizes_up_to(largest: int) -> np.ndarray:
    """Odd sizes that are evenly spread on a logarithmic axis."""
    return np.unique(np.geomspace(1, largest, 41).astype(int) | 1)
