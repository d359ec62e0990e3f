"""Figures of several panels."""

from typing import Any

from matplotlib.figure import Figure


def row_of(count: int, title: str, **shared: Any) -> tuple[Figure, Any]:
    """A figure with `count` panels side by side."""
    figure = Figure(figsize=(9, 3.9))
    figure.suptitle(title)
    return figure, figure.subplots(1, count, **shared)


def one_legend(figure: Figure) -> None:
    """Replace the panels' legends by a single one below them."""
    keys: dict[str, Any] = {}
    for ax in figure.axes:
        if (legend := ax.get_legend()) is not None:
            labels = (text.get_text() for text in legend.get_texts())
            keys |= dict(zip(labels, legend.legend_handles, strict=True))
            legend.remove()
    figure.legend(
        keys.values(), keys, loc="outside lower center", ncols=len(keys), columnspacing=1.4
    )
