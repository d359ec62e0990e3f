"""The experiments that `fusionerr reproduce` runs."""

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

    defined = [*_defined_in(worked_examples), *_defined_in(fish), *_defined_in(svms)]
    return [each for each in defined if each.__name__.startswith(("example", "table", "figure"))]
