"""The lists and tables of probabilities that some models are made of: reading, and drawing."""

from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from fusionerr.arguments.parameters import (
    exact,
    is_list,
    is_symbolic,
    read,
    refuse_masked,
    refuse_unless,
)
from fusionerr.exceptions import BadType, BadValue
from fusionerr.special.core.fractions import as_fractions

#: How far from 1 rounding may leave a sum of probabilities, in double and in single precision.
_ROUNDING, _SINGLE_ROUNDING = 1e-9, 1e-5
#: Up to this many classes, a comparison with each is quicker than a binary search.
_FEW_CLASSES = 32
_LAYOUTS = {1: "a list of numbers", 3: "a list of square matrices, one for each member"}


def probabilities(name: str, values: Any, ndim: int = 1) -> np.ndarray:
    """A read-only array of floats, or of objects if any entry is a Fraction or from sympy."""
    array = _array(name, values, ndim)
    numbers = _numbers(array)
    if not (numbers.min() >= 0 and numbers.max() <= 1):
        percentages = numbers.min() >= 0 and 2 <= numbers.max() <= 100
        hint = " (not percentages or counts)" if percentages else ""
        refuse_unless((numbers >= 0) & (numbers <= 1), name, numbers, f"between 0 and 1{hint}")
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
    refuse_masked(name, values)
    if not hasattr(values, "__array__"):
        values = values if type(values) is list else list(values)
        if {*map(type, values)} <= {float, np.float64}:
            values = np.fromiter(values, float, len(values))
    elif np.asarray(values).dtype != object:
        values = np.asarray(values)
    plain = isinstance(values, np.ndarray) and values.dtype.kind in "iuf"
    try:
        array = np.array(values, dtype=float if plain else object)
    except ValueError:
        raise BadValue(f"{wrong_layout} rows of different lengths") from None
    if not array.size:
        raise BadValue(f"{wrong_layout} an empty list")
    ragged = not plain and any(map(is_list, array.flat))
    if array.ndim != ndim or ragged:
        found = "rows of different lengths" if ragged else f"an array of shape {array.shape}"
        raise BadValue(f"{wrong_layout} {found}")
    return array if plain else _entries(name, array)


def _entries(name: str, array: np.ndarray) -> np.ndarray:
    entries = [read(f"each of {name}", entry) for entry in array.flat]
    if any(entry is None for entry in entries):
        raise BadType(f"each of {name} must be a real number, got None")
    if {*map(type, entries)} <= {int, float}:
        return np.array(entries, dtype=float).reshape(array.shape)
    entries = [Fraction(entry) if type(entry) is int else entry for entry in entries]
    entries = [exact(entry) if is_symbolic(entry) else entry for entry in entries]
    return np.array(entries, dtype=object).reshape(array.shape)


def _numbers(array: np.ndarray) -> np.ndarray:
    """The array with 0 for each symbol, so that its range can be checked."""
    if array.dtype != object:
        return array
    return np.frompyfunc(lambda x: 0 if is_symbolic(x) else x if x == x else np.inf, 1, 1)(array)
