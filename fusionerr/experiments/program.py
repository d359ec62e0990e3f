"""The experiments that `fusionerr reproduce` runs, in the book's order."""

from collections.abc import Callable
from functools import partial
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any

from matplotlib import pyplot

import fusionerr as fe
from fusionerr.experiments import gallery, theory
from fusionerr.experiments.results import Picture, Results
from fusionerr.extras import require


def picture(draw: Callable[[], None]) -> Results:
    """A figure of the gallery, under its function's name."""
    draw()
    yield Picture(draw.__name__, pyplot.gcf())
    pyplot.close()


def surface() -> Results:
    """The README's picture. Its code sets no style, so it is drawn and saved in matplotlib's."""
    with pyplot.style.context("default"):
        fe.plot.surface(fe.Uniform(L=5))
        yield Picture("surface", pyplot.gcf())
    pyplot.close()


def _defined_in(module: ModuleType) -> list[Any]:
    """Its public functions, in the order in which they stand there."""
    return [value for name, value in vars(module).items() if isfunction(value) and name[0] != "_"]


FIGURES = _defined_in(gallery)
THEORY = [*_defined_in(theory), surface, *(partial(picture, draw) for draw in FIGURES)]


def trained() -> list[Callable[[], Results]]:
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


def program(everything: bool, letter: Path | None) -> list[Results]:
    """The experiments, of which none has started: each runs as its results are asked for."""
    if not everything and letter is None:
        return [experiment() for experiment in THEORY]
    # These load scikit-learn, which the theory does without.
    require("sklearn", "an experiment with trained classifiers")
    from fusionerr.experiments.letter import table_5_5

    return [*(run() for run in THEORY + (trained() if everything else [])), table_5_5(letter)]
