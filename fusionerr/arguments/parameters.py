"""Reading and checking the numbers that users pass."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Set, Sized
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath
import numpy as np
import sympy

from fusionerr.exceptions import BadType, BadValue, spelled

#: None (free), an int, a float, a Fraction, a sympy expression, or a read-only array of numbers.
Parameter: TypeAlias = Any
#: Takes a parameter's name and what was given for it, and returns the `Parameter` or refuses.
Check: TypeAlias = Callable[[str, Any], Parameter]

_WHOLE = "a whole number, 1 or more"


@dataclass(frozen=True)
class Interval:
    """The check of a parameter whose values must be finite, and lie in one interval.

    `holds` says whether a number, each number of an array, or a symbol lies in it. The `wording`
    of a refusal is a function where it depends on the caller.
    """

    holds: Callable[[Any], Any]
    wording: str | Callable[[], str]

    def __call__(self, name: str, value: Any) -> Parameter:
        if type(value) in (float, int) and -1e308 < value < 1e308 and self.holds(value):
            return value
        if not is_numeric(found := read(name, value)):
            return found
        # Sympy cannot always decide an exact comparison, as of 1 / (1 + exp(-300)) with 1.
        numbers = found.evalf(50) if isinstance(found, sympy.Expr) else found
        if not all(self.holds(end) and abs(end) < math.inf for end in extremes(numbers)):
            wording = self.wording() if callable(self.wording) else self.wording
            with np.errstate(invalid="ignore"):
                refuse_unless(self.holds(numbers), name, found, wording)
            refuse_unless(abs(numbers) < math.inf, name, found, "finite")
        return found


probability = Interval(lambda x: (x >= 0) & (x <= 1), "between 0 and 1")
positive = Interval(lambda x: x > 0, "positive")
correlation = Interval(lambda x: (x >= -1) & (x <= 1), "between -1 and 1")
finite = Interval(lambda x: True, "finite")
_from_one = Interval(lambda x: x >= 1, _WHOLE)


def members(name: str, value: object) -> Parameter:
    """A whole number from 1 up, or infinity for the limit. An array with infinity has floats."""
    if type(value) is int and 1 <= value < 2**63:
        return value
    found = read(name, value)
    if not np.any(infinite := is_infinite(found)):
        return _whole(name, found)
    _whole(name, np.where(infinite, 1, found))
    return np.broadcast_to(found.astype(float), found.shape) if np.ndim(found) else found


def count(name: str, value: object, most: float = math.inf) -> int:
    """One whole number from 1 to `most`: neither an array nor a symbol."""
    whole = _whole(name, value)
    if not isinstance(whole, int):
        raise BadType(f"{name} must be one whole number, got {value!r}")
    if whole > most:
        raise BadValue(f"{name} must be at most {most:,}, got {whole:,}")
    return whole


def _whole(name: str, value: object) -> Parameter:
    if type(value) is int and value >= 1:
        return value
    if not is_numeric(found := _from_one(name, value)):
        return found
    refuse_unless(found % 1 == 0, name, found, _WHOLE)
    if not isinstance(found, np.ndarray):
        return int(found)
    refuse_unless(found < 2**63, name, found, "below 2**63")
    return np.broadcast_to(_core(found).astype(np.int64, copy=False), found.shape)


def domain(check: Check, symbol: sympy.Expr) -> Any:
    """What a check allows, as a condition on a symbol."""
    if check is members:
        return (symbol >= 1) & sympy.Eq(symbol % 1, 0)
    return check.holds(symbol) if isinstance(check, Interval) else True


def is_infinite(L: Parameter) -> Any:
    """Whether L stands for the limit. For an array it is a mask."""
    return L is sympy.oo or L == math.inf  # noqa: SIM300


def number(name: str, value: Any) -> Any:
    """One real number, which may be infinite: neither an array nor a symbol."""
    # Through its text, so that a float32 typed as 0.1 stays 0.1.
    found = read(name, float(str(value)) if isinstance(value, np.floating) else value)
    if found is None or isinstance(found, np.ndarray) or is_symbolic(found):
        raise BadType(f"{name} must be a real number, got {value!r}")
    if found != found:
        raise BadValue(f"{name} must be a real number, got nan")
    return found


def vector(name: str, values: Any) -> tuple[Any, ...]:
    """A list of finite numbers or sympy symbols, as a tuple."""
    if not is_list(values):
        raise BadType(f"{name} must be a list of numbers, got {values!r}")
    entries = tuple(v if is_symbolic(v) else number(f"each of {name}", v) for v in values)
    if not entries:
        raise BadValue(f"{name} must hold at least one number, got an empty list")
    for entry in entries:
        if not is_symbolic(entry) and abs(entry) == math.inf:
            raise BadValue(f"{name} must be finite, got {entry}")
    return entries


def as_floats(name: str, values: Any) -> np.ndarray:
    """Entries that have been read, as floats, where symbols are of no use."""
    try:
        return np.asarray(values, dtype=float)
    except TypeError:
        symbol = next(filter(is_symbolic, np.ravel(values)))
        raise BadValue(
            f"{name} must be numbers here, got the symbol {symbol}; "
            f"{spelled('fe.formula')} takes symbols"
        ) from None


def extremes(value: Any) -> list[Any]:
    """The least and the greatest number of an array, or the one number."""
    if not isinstance(value, np.ndarray):
        return [value]
    core = _core(value)
    return [core.min(), core.max()] if value.size else []


def refuse_unless(fine: Any, name: str, value: Any, wording: str) -> None:
    """Raise for the first element of `value` that is not `fine`."""
    if fine is True or np.all(fine):
        return
    if np.ndim(fine) == 0:
        raise BadValue(f"{name} must be {wording}, got {value}")
    place = np.unravel_index(np.argmin(fine), np.shape(fine))
    culprit = np.broadcast_to(value, np.shape(fine))[place]
    raise BadValue(f"{name} must be {wording}, got {culprit} at index {', '.join(map(str, place))}")


def refuse_unless_each(name: str, values: Sized, n: int, things: str) -> None:
    """Raise unless a list has one value for each of n things."""
    if len(values) != n:
        wording = f"one number for each of the {n} {things}"
        raise BadValue(f"{name} must hold {wording}, got {len(values)}")


def read(name: str, value: Any) -> Parameter:
    """Bring any spelling of a number, or of an array of numbers, to a `Parameter`."""
    if value is None or type(value) is float:
        return value
    if isinstance(value, np.ndarray):
        return _read_array(name, value)
    if type(value) in (int, Fraction):
        if abs(value) > sys.float_info.max:
            raise BadValue(f"{name} must be within the range of floats, which ends near 1e308")
        return value
    if isinstance(value, bool | np.bool_ | str | bytes | complex):
        raise BadType(f"{name} must be a real number, got {value!r}")
    if isinstance(value, np.integer | sympy.Integer | int):
        return read(name, int(value))
    if isinstance(value, np.floating | float):
        return float(value)
    if isinstance(value, sympy.Rational):
        return read(name, Fraction(value.p, value.q))
    if isinstance(value, Decimal | sympy.Float | mpmath.mpf):
        if not math.isfinite(value) or (float(value) == value and len(str(value)) < 20):
            return float(value)
        return Fraction(str(value))
    if isinstance(value, sympy.Expr):
        if value in (sympy.oo, -sympy.oo):
            return float(value)
        is_real = value.free_symbols or (value.is_number and value.is_real and math.isfinite(value))
        if not is_real or value.has(sympy.nan, sympy.zoo, sympy.I):
            raise BadValue(f"{name} must be a finite real number, got {value}")
        return value
    return _read_array(name, value)


def as_array(name: str, value: Any) -> np.ndarray:
    """NumPy's array, but with objects for a list of anything but plain numbers, such as True."""
    if isinstance(value, list | tuple) and {*map(type, value)} <= {int, float, np.float64}:
        return np.array(value)
    refuse_masked(name, value)
    try:
        return np.asarray(value, object if isinstance(value, list | tuple) else None)
    except ValueError:
        raise BadValue(f"{name} must be a regular array, got rows of different lengths") from None


def refuse_masked(name: str, value: Any) -> None:
    """NumPy would read what lies under a mask. It may be in a list, or a list of lists."""
    if isinstance(value, list | tuple) and not {*map(type, value)} <= {int, float}:
        for entry in value:
            refuse_masked(name, entry)
    elif type(value) is not np.ndarray and isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise BadValue(f"{name} has a masked value; fill it in, or leave it out")


def _read_array(name: str, value: Any) -> Parameter:
    array = as_array(name, value)
    if array.dtype == object and array.ndim:
        numbers = [read(name, element) for element in array.flat]
        for entry in numbers:
            if type(entry) not in (int, float, Fraction):
                raise BadType(f"{name} must be a regular array of numbers, but holds {entry!r}")
        array = np.reshape(numbers, array.shape)
        # Among fractions, the least and the greatest number would not show it.
        refuse_unless(array.dtype != object or array == array, name, array, "a number")
    elif array.dtype.kind not in "iuf":
        raise BadType(f"{name} must be a number or an array of numbers, got {value!r}")
    if array.ndim == 0:
        return read(name, array.item())
    # A copy, so that the model does not change with the caller's array.
    own = np.array(_core(array), float if array.dtype.kind == "f" else None)
    own.setflags(write=False)
    return own if own.shape == array.shape else np.broadcast_to(own, array.shape)


def _core(array: np.ndarray) -> np.ndarray:
    """The array without the axes along which it only repeats itself, as a meshgrid's do."""
    for axis, length in enumerate(array.shape if array.size > 1000 else ()):
        if length > 1:
            first, second = (array[(slice(None),) * axis + (slice(i, i + 1),)] for i in (0, 1))
            if array.strides[axis] == 0 or ((first == second).all() and (array == first).all()):
                array = first
    return array


def is_list(values: object) -> bool:
    """Whether the value has entries in an order, and is not text."""
    unordered = isinstance(values, str | bytes | Mapping | Set)
    return not unordered and isinstance(values, Iterable) and np.iterable(values)


def is_symbolic(value: object) -> bool:
    """Whether the value is a sympy expression that still has symbols."""
    return isinstance(value, sympy.Expr) and bool(value.free_symbols)


def is_numeric(value: Parameter) -> bool:
    """Whether a parameter is a number or an array of them: neither left out nor symbolic."""
    return value is not None and not is_symbolic(value)


def exact(value: Any) -> sympy.Expr:
    """A number as sympy's, with a float read as its shortest decimal: 0.6 is 3/5."""
    if isinstance(value, float | np.floating) and math.isfinite(value):
        return sympy.Rational(*Decimal(repr(float(value))).as_integer_ratio())
    if is_symbolic(value):
        return value.xreplace({x: exact(float(x)) for x in value.atoms(sympy.Float)})
    return sympy.sympify(value, strict=True)


def evaluated(expr: sympy.Expr, values: Mapping[str, Parameter]) -> Parameter:
    """An expression with values for the symbols of these names. An infinite L stays a symbol.

    Single numbers enter exactly. Arrays enter only if every symbol has a value.
    """
    named = ((symbol, values.get(symbol.name)) for symbol in expr.free_symbols)
    known = {symbol: v for symbol, v in named if v is not None and not np.any(is_infinite(v))}
    is_complete = sum(map(is_numeric, known.values())) == len(expr.free_symbols)
    if is_complete and any(map(np.ndim, known.values())):
        with np.errstate(all="ignore"):
            return sympy.lambdify([*known], expr)(*(np.asarray(v, float) for v in known.values()))
    single = {symbol: exact(value) for symbol, value in known.items() if not np.ndim(value)}
    return read(str(expr), exact(expr).xreplace(single) if single else expr)
