"""The terms of a design question: the parameter left out, its range, and the target error."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sympy import Symbol

from fusionerr.arguments.parameters import is_numeric, is_symbolic, probability
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model, broadcast_shape, check_model
from fusionerr.models.parametric import bound, parametric


def unknown_of(model: Model) -> tuple[str, Model]:
    """The name of the one parameter left out, or of the one symbol, and the model that takes it."""
    model = parametric(_with_size_named(model))
    if len(model.free) != 1:
        left_out = ", ".join(model.free) or "none"
        raise BadValue(f"leave exactly one parameter out of {model}; left out: {left_out}")
    return model.free[0], model


def without_size(model: Model) -> Model:
    """The model of a question about L, which must leave L out."""
    model = parametric(_with_size_named(model))
    if model.parameters.get("L") is not None:
        raise BadValue(f"L is the unknown here, so leave it out of {model}")
    model.require_numbers(name for name in model.parameters if name != "L")
    return model


def _with_size_named(model: Model) -> Model:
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
    if name == "L":
        return low, high  # A search takes the sizes between them that the model can have.
    model.replace(**{name: low}), model.replace(**{name: high})
    return float(low), float(high)


def at_each_point(search: Callable[..., Any], model: Model, dtype: Any, **targets: Any) -> Any:
    """What a search finds for each point of the model and each target, as they broadcast."""
    for name, target in targets.items():
        targets[name] = probability(name, target)
        if not is_numeric(targets[name]):
            raise BadType(f"{name} must be a number between 0 and 1, got {target}")
    shapes = {name: np.shape(target) for name, target in targets.items()}
    shape = broadcast_shape({"the model": model.shape} | shapes)
    points = np.fromiter(map(model.at, np.ndindex(model.shape)), object).reshape(model.shape)
    questions = np.broadcast(points, *(np.asarray(target, object) for target in targets.values()))
    found = [search(*question) for question in questions]
    return np.array(found, dtype).reshape(shape) if shape else found[0]
