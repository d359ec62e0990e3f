"""The experiments that `fusionerr reproduce` runs, in the book's order."""

from collections.abc import Callable
from inspect import isfunction
from types import ModuleType
from typing import Any

from matplotlib import pyplot

import fusionerr as fe
from fusionerr.experiments import gallery, theory


def surface() -> None:
    """The README's picture. Its code sets no style, so it is drawn and saved in matplotlib's."""
    pyplot.style.use("default")
    fe.plot.surface(fe.Uniform(L=5))


def _defined_in(module: ModuleType) -> list[Any]:
    """Its public functions, in the order in which they stand there."""
    return [value for name, value in vars(module).items() if isfunction(value) and name[0] != "_"]


FIGURES = _defined_in(gallery)
THEORY = [*_defined_in(theory), surface, *FIGURES]


def trained() -> list[Callable[[], Any]]:
    """What `reproduce --all` adds, but for the table that needs a file."""
    from fusionerr.experiments import fish, svms, worked_examples

    return [
        worked_examples.examples_4_5_and_4_6,
        fish.figure_4_5,
        worked_examples.table_4_8,
        fish.table_4_9,
        fish.figure_4_6,
        svms.figure_5_2,
        worked_examples.table_5_1,
        worked_examples.example_5_3,
        svms.figure_5_7,
        svms.figure_5_8,
        worked_examples.example_5_6,
        fish.figure_5_16,
        fish.figure_5_a1,
    ]
