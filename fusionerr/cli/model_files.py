"""A model from JSON: an object with its `name`, and its arguments as Python names them.

{"name": "population", "model": {"name": "normal", "sigma": 0.2}, "p": "beta:2,1"}
"""

import dataclasses
import inspect
import re
from typing import Any

from fusionerr.cli.values import distribution, entry, unknown, with_entries
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.catalog import named_models
from fusionerr.models.clipped import Clipped

_DEEPEST = 8
# The distributions whose names could be symbols.
_SHORT = ("t:", "t(", "f:", "f(")


def nested_fields(cls: type[Model]) -> list[str]:
    """The names of the fields that hold other models."""
    return [field.name for field in dataclasses.fields(cls) if "Model" in str(field.type)]


def from_json(described: Any, depth: int = 0) -> Model:
    """The model that an object describes."""
    if not (isinstance(described, dict) and isinstance(described.get("name"), str)):
        raise BadValue(
            f'a model must be an object such as {{"name": "voters", "p": 0.6}}, '
            f"got {str(described)[:60]}"
        )
    if depth > _DEEPEST:
        raise BadValue(f"models may be nested up to {_DEEPEST} deep")
    classes = named_models() | {"clipped": Clipped}
    spellings = classes | {cls.__name__.lower(): cls for cls in classes.values()}
    name = described["name"].lower()
    if name not in spellings:
        raise unknown("model", name, classes)
    cls, arguments = spellings[name], {}
    for key, value in described.items():
        if key == "name":
            continue
        if key not in nested_fields(cls):
            arguments[key] = _value(key, value)
        elif isinstance(value, list) and key == "models":
            arguments[key] = [from_json(inner, depth + 1) for inner in value]
        else:
            arguments[key] = from_json(value, depth + 1)
    try:
        inspect.signature(cls).bind(**arguments)
    except TypeError as fault:
        raise BadValue(
            f"{name} takes {', '.join(inspect.signature(cls).parameters)}: {fault}"
        ) from None
    return cls(**arguments)


def _value(key: str, value: Any) -> Any:
    """Text is a number (2/3, inf), an expression (1-w), or else a distribution (beta:2,1)."""
    if not isinstance(value, str):
        return with_entries(key, value)
    is_name = re.match(r"\s*(?!(inf|infinity|sqrt|log|sigma|scale|rho)\b)[a-z]\w", value, re.I)
    return distribution(key, value) if is_name or value.startswith(_SHORT) else entry(key, value)
