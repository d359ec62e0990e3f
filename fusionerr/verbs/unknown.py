"""The one parameter that a design question leaves out, and the range in which it is sought."""

from typing import Any

import numpy as np

from fusionerr._parameters import is_endless, is_symbolic
from fusionerr.models.base import Model, check_model


def unknown_of(model: Model) -> str:
    """Its name. The other parameters must be numbers."""
    check_model(model)
    if len(model.free) != 1:
        left_out = ", ".join(model.free) or "none"
        raise ValueError(f"leave exactly one parameter out of {model}; left out: {left_out}")
    model.require_numbers(name for name in model.parameters if name not in model.free)
    return model.free[0]


def ends_of(model: Model, name: str, between: Any) -> tuple[Any, Any]:
    """The two ends of the range, checked as values of that parameter."""
    if not isinstance(between, tuple | list | np.ndarray) or len(between) != 2:
        raise TypeError(f"between must be a pair (low, high), got {between!r}")
    low, high = (model.checks[name](name, end) for end in between)
    if any(end is None or is_symbolic(end) or np.ndim(end) for end in (low, high)) or low >= high:
        raise ValueError(f"between must be two numbers, the lower first, got {between!r}")
    if is_endless(high):
        raise ValueError(f"between must be finite, got {between!r}")
    return (low, high) if name == "L" else (float(low), float(high))
