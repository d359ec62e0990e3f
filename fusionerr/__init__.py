"""How often an ensemble is wrong, which fusion rule to use, and how many members it takes.

A model says how the members behave, a rule says how their outputs are fused, and every question
is a verb applied to the two.

>>> import fusionerr as fe
>>> round(fe.error("vote", fe.Voters(p=0.6, L=3)), 12)
0.352
"""

import ast as _ast
import gc as _gc
from importlib import import_module as _import_module
from pkgutil import get_data as _get_data
from typing import Any

from fusionerr import migrations as _migrations  # noqa: F401

__version__ = "0.1.0"

# Each name in the stub loads on first use, so that a program pays only for the parts that it calls.
_HOMES = {
    alias.name: line.module
    for line in _ast.parse(_get_data(__name__, "__init__.pyi")).body
    if isinstance(line, _ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("combiners", "extend", "plot", "symbols"):
        return _import_module(f"fusionerr.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fusionerr' has no attribute {name!r}")
    # A tenth of the import would go on searching sympy and scipy for garbage.
    collecting = _gc.isenabled()
    _gc.disable()
    try:
        globals()[name] = getattr(_import_module(f"fusionerr.{_HOMES[name]}"), name)
    finally:
        if collecting:
            if not _gc.get_freeze_count():
                # This moves what was imported to the oldest generation, without a search.
                _gc.freeze()
                _gc.unfreeze()
            _gc.enable()
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
