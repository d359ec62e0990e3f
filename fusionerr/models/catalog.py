"""Every model by name, found by looking through this package."""

import importlib
import pkgutil
from functools import cache

from fusionerr import models
from fusionerr.arguments.names import is_ours, named_subclasses
from fusionerr.models.base import Model


@cache
def named_models() -> dict[str, type[Model]]:
    """Our model classes by their names on the command line."""
    for module in pkgutil.walk_packages(models.__path__, f"{models.__name__}."):
        importlib.import_module(module.name)
    return {name: cls for name, cls in sorted(named_subclasses(Model).items()) if is_ours(cls)}
