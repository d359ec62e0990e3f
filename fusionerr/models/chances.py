"""Reading the lists and tables of probabilities that some models are made of."""

from collections.abc import Mapping, Set
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from fusionerr._parameters import Parameter, exact, is_symbolic, read, refuse_unless
from fusionerr.special.core.fractions import as_fraction, as_fractions

#: How far from 1 rounding may leave a sum of probabilities, in double and in single precision.
_ROUNDING, _SINGLE_ROUNDING = 1e-9, 1e-5
_LAYOUTS = {1: "a list of numbers", 3: "a list of square matrices, one for each member"}


def chances(name: str, values: Any, ndim: int = 1) -> np.ndarray:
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
    """Chances that sum to 1 along the last axis, as far as rounding lets them."""
    array = chances(name, values, ndim)
    single = np.asarray(values).dtype == np.float32
    for place in np.ndindex(array.shape[:-1]):
        total = array[place].sum()
        if is_symbolic(total):
            total = sympy.cancel(sum(map(exact, array[place])))
        if is_symbolic(total) or abs(total - 1) > (_SINGLE_ROUNDING if single else _ROUNDING):
            row = name + "".join(f"[{index}]" for index in place)
            shown = total if is_symbolic(total) else f"{float(total):.12g}"
            raise ValueError(f"{row} must sum to 1, got {shown}")
    return array


def one_number(name: str, value: Parameter) -> Fraction:
    """A checked parameter as typed, where neither an array nor a symbol is of use."""
    if value is None or np.ndim(value) or is_symbolic(value):
        raise TypeError(f"{name} must be one number, got {value!r}")
    return as_fraction(value)


def normalized(array: np.ndarray) -> np.ndarray:
    """Distributions as typed, and scaled to sum to exactly 1."""
    typed = as_fractions(array)
    return typed if has_symbols(typed) else typed / typed.sum(axis=-1, keepdims=True)


def has_symbols(array: np.ndarray) -> bool:
    return array.dtype == object and any(map(is_symbolic, array.flat))


def as_floats(name: str, array: np.ndarray) -> np.ndarray:
    """The entries as floats, where symbols are of no use."""
    if has_symbols(array):
        symbol = next(filter(is_symbolic, array.flat))
        raise ValueError(f"{name} must be numbers here, got {symbol}; fe.formula takes symbols")
    return array.astype(float, copy=False)


def _array(name: str, values: Any, ndim: int) -> np.ndarray:
    wrong_layout = f"{name} must be {_LAYOUTS[ndim]}, got"
    if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
        raise TypeError(f"{wrong_layout} {values!r}")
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
        raise ValueError(f"{wrong_layout} rows of different lengths") from None
    if not array.size:
        raise ValueError(f"{wrong_layout} an empty list")
    if array.ndim != ndim or (not plain and any(map(np.ndim, array.flat))):
        ragged = not plain and any(map(np.ndim, array.flat))
        found = "rows of different lengths" if ragged else f"an array of shape {array.shape}"
        raise ValueError(f"{wrong_layout} {found}")
    return array if plain else _entries(name, array)


def _entries(name: str, array: np.ndarray) -> np.ndarray:
    entries = [read(f"each of {name}", entry) for entry in array.flat]
    if any(entry is None for entry in entries):
        raise TypeError(f"each of {name} must be a real number, got None")
    if {*map(type, entries)} <= {int, float}:
        return np.array(entries, dtype=float).reshape(array.shape)
    entries = [Fraction(entry) if type(entry) is int else entry for entry in entries]
    return np.array(entries, dtype=object).reshape(array.shape)


def _numbers(array: np.ndarray) -> np.ndarray:
    """The array with 0 for each symbol, so that its range can be checked."""
    if array.dtype != object:
        return array
    return np.frompyfunc(lambda x: 0 if is_symbolic(x) else x if x == x else np.inf, 1, 1)(array)
