"""The terms of a design question: the parameter left out, its range, and the target error."""

from typing import Any

import numpy as np

from fusionerr.arguments.parameters import is_endless, is_numeric, probability
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model, broadcast_shape, check_model


def unknown_of(model: Model) -> str:
    """The name of the one parameter left out. The others must be numbers."""
    check_model(model)
    if len(model.free) != 1:
        left_out = ", ".join(model.free) or "none"
        raise BadValue(f"leave exactly one parameter out of {model}; left out: {left_out}")
    model.require_numbers(name for name in model.parameters if name not in model.free)
    return model.free[0]


def ends_of(model: Model, name: str, between: Any) -> tuple[Any, Any]:
    """The two ends of the range, checked as values of that parameter."""
    if not isinstance(between, tuple | list | np.ndarray) or len(between) != 2:
        raise BadType(f"between must be a pair (low, high), got {between!r}")
    low, high = (model.checks[name](name, end) for end in between)
    if any(not is_numeric(end) or np.ndim(end) for end in (low, high)) or low >= high:
        raise BadValue(f"between must be two numbers, the lower first, got {between!r}")
    if is_endless(high):
        raise BadValue(f"between must be finite, got {between!r}")
    return (low, high) if name == "L" else (float(low), float(high))


def target_of(model: Model, error: Any) -> tuple[Any, tuple[int, ...]]:
    """The error that is asked for, and the shape to which it and the model broadcast."""
    target = probability("error", error)
    if not is_numeric(target):
        raise BadType(f"error must be a number between 0 and 1, got {error}")
    return target, broadcast_shape({"the model": model.shape, "error": np.shape(target)})
