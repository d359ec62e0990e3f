"""Imports of optional packages, with advice where one is missing."""

from importlib import import_module
from types import ModuleType

from fusionerr.exceptions import MissingExtra

# The top-level module, with the name it is installed under and the extra that brings it.
_PACKAGES = {
    "dask": ("dask", "cluster"),
    "distributed": ("dask[distributed]", "cluster"),
    "math_verify": ("math-verify", "data"),
    "openpyxl": ("openpyxl", "data"),
    "pandas": ("pandas", "data"),
    "plotly": ("plotly", "explore"),
    "pyarrow": ("pyarrow", "data"),
    "sklearn": ("scikit-learn", "data"),
    "ziamath": ("ziamath", "explore"),
}


def require(module: str, purpose: str) -> ModuleType:
    """Import an optional module, or say that `purpose` needs it and which extra brings it."""
    try:
        import_module(module.partition(".")[0])
    except ModuleNotFoundError as missing:
        raise missing_extra(module, purpose) from missing
    return import_module(module)


def missing_extra(module: str, purpose: str, alternative: str = "") -> MissingExtra:
    """The refusal of `require`, for a module that only another process imports."""
    top = module.partition(".")[0]
    package, extra = _PACKAGES[top]
    return MissingExtra(
        f"{purpose} needs {package}, which comes with the {extra} extra: "
        f'run pip install ".[{extra}]" in a clone of fusionerr{alternative}',
        name=top,
    )
