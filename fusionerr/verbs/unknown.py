"""The terms of a design question: the parameter left out, its range, and the target error."""

from typing import Any

import numpy as np
from sympy import Symbol

from fusionerr.arguments.parameters import is_infinite, is_numeric, is_symbolic, probability
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model, broadcast_shape, check_model
from fusionerr.models.parametric import bound, parametric


def unknown_of(model: Model) -> tuple[str, Model]:
    """The name of the one parameter left out, or of the one symbol, and the model that takes it."""
    model = parametric(with_size_named(model))
    if len(model.free) != 1:
        left_out = ", ".join(model.free) or "none"
        raise BadValue(f"leave exactly one parameter out of {model}; left out: {left_out}")
    return model.free[0], model


def with_size_named(model: Model) -> Model:
    """The model with L left out, where any one symbol stands for it."""
    check_model(model)
    size = model.parameters.get("L")
    if not is_symbolic(size):
        return model
    if not isinstance(size, Symbol):
        raise BadValue(f"L must be a number, one symbol or left out in a search, got {size}")
    return bound(model, {size.name: Symbol("L")}).replace(L=None)


def ends_of(model: Model, name: str, between: Any) -> tuple[Any, Any]:
    """The two ends of the range, checked as values of that parameter."""
    if not isinstance(between, tuple | list | np.ndarray) or len(between) != 2:
        raise BadType(f"between must be a pair (low, high), got {between!r}")
    low, high = (model.check_of(name)(name, end) for end in between)
    if any(not is_numeric(end) or np.ndim(end) for end in (low, high)) or low >= high:
        raise BadValue(f"between must be two numbers, the lower first, got {between!r}")
    model.replace(**{name: low}), model.replace(**{name: high})
    if is_infinite(high):
        raise BadValue(f"between must be finite, got {between!r}")
    return (low, high) if name == "L" else (float(low), float(high))


def target_of(model: Model, error: Any) -> tuple[Any, tuple[int, ...]]:
    """The error that is asked for, and the shape to which it and the model broadcast."""
    target = probability("error", error)
    if not is_numeric(target):
        raise BadType(f"error must be a number between 0 and 1, got {error}")
    return target, broadcast_shape({"the model": model.shape, "error": np.shape(target)})
