"""The lists and tables of probabilities that some models are made of: reading, and drawing."""

from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from fusionerr.arguments.parameters import (
    as_array,
    exact,
    is_list,
    is_symbolic,
    refuse_unless,
    vector,
)
from fusionerr.exceptions import BadType, BadValue
from fusionerr.special.core.fractions import as_fractions

#: How far from 1 rounding may leave a sum of probabilities, in double and in single precision.
_ROUNDING, _SINGLE_ROUNDING = 1e-9, 1e-5
#: Up to this many classes, a comparison with each is quicker than a binary search.
_FEW_CLASSES = 32
_HINT = " (not percentages or counts)"
_LAYOUTS = {1: "a list of numbers", 3: "a list of square matrices, one for each member"}


def probabilities(name: str, values: Any, ndim: int = 1) -> np.ndarray:
    """A read-only array of floats, or of objects if any entry is a Fraction or from sympy."""
    numbers = array = _array(name, values, ndim)
    if array.dtype == object:
        # A symbol has no range to be checked.
        numbers = np.where(np.vectorize(is_symbolic)(array), 0, array)
    with np.errstate(invalid="ignore"):
        fine = (numbers >= 0) & (numbers <= 1)
        percentages = not fine.all() and np.all(numbers >= 0) and 2 <= numbers.max() <= 100
    refuse_unless(fine, name, numbers, "between 0 and 1" + _HINT * bool(percentages))
    array.flags.writeable = False
    return array


def distributions(name: str, values: Any, ndim: int = 1) -> np.ndarray:
    """Probabilities that sum to 1 along the last axis, as far as rounding lets them."""
    array = probabilities(name, values, ndim)
    single = np.asarray(values).dtype == np.float32
    for place in np.ndindex(array.shape[:-1]):
        total = array[place].sum()
        if is_symbolic(total):
            total = sympy.cancel(sum(map(exact, array[place])))
        if is_symbolic(total) or abs(total - 1) > (_SINGLE_ROUNDING if single else _ROUNDING):
            row = name + "".join(f"[{index}]" for index in place)
            shown = total if is_symbolic(total) else f"{float(total):.12g}"
            raise BadValue(f"{row} must sum to 1, got {shown}")
    return array


def normalized(array: np.ndarray) -> np.ndarray:
    """Distributions as typed, and scaled to sum to exactly 1."""
    typed = as_fractions(array)
    return typed if has_symbols(typed) else typed / typed.sum(axis=-1, keepdims=True)


def has_symbols(array: np.ndarray) -> bool:
    return array.dtype == object and any(map(is_symbolic, array.flat))


def in_title(array: np.ndarray) -> str:
    """A list as a plot's title shows it, or nothing unless it is a few numbers."""
    if len(array) > 6 or has_symbols(array):
        return ""
    return f"({', '.join(f'{float(entry):.3g}' for entry in array)})"


def draw(rng: np.random.Generator, shares: np.ndarray, shape: int | tuple[int, ...]) -> np.ndarray:
    """Indices drawn with these probabilities."""
    uniforms, edges = rng.random(shape), upper_edges(shares)
    if len(shares) > _FEW_CLASSES:
        return np.searchsorted(edges, uniforms, side="right")
    indices = np.zeros(shape, np.int8)
    for edge in edges:
        indices += uniforms >= edge
    return indices


def upper_edges(shares: np.ndarray) -> np.ndarray:
    """Where each class but the last ends on [0, 1], along the last axis."""
    running = shares.cumsum(axis=-1)
    return running[..., :-1] / running[..., -1:]


def _array(name: str, values: Any, ndim: int) -> np.ndarray:
    wrong_layout = f"{name} must be {_LAYOUTS[ndim]}, got"
    if not is_list(values):
        raise BadType(f"{wrong_layout} {values!r}")
    array = as_array(name, values if hasattr(values, "__array__") else list(values))
    if array.dtype == object and any(map(is_list, array.flat)):
        raise BadValue(f"{wrong_layout} rows of different lengths")
    if array.ndim != ndim or not array.size:
        found = f"an array of shape {array.shape}" if array.size else "an empty list"
        raise BadValue(f"{wrong_layout} {found}")
    if array.dtype.kind in "iuf":
        return array.astype(float)
    entries = [exact(v) if is_symbolic(v) else v for v in vector(name, array.astype(object).flat)]
    is_exact = not {*map(type, entries)} <= {int, float}
    entries = [Fraction(entry) if type(entry) is int else entry for entry in entries]
    return np.array(entries, object if is_exact else float).reshape(array.shape)
