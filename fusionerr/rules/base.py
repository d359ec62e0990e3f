"""What every rule has in common, and the checks of a rule's parameters."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fusionerr._parameters import is_symbolic
from fusionerr.special.core.fractions import as_fraction


@dataclass(frozen=True, repr=False)
class Rule:
    """A way of fusing members' outputs. It is immutable, and equal rules hash alike."""

    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

    @property
    def key(self) -> Any:
        """The rule as a user writes it, which is how mappings of results list it."""
        return self

    def check_size(self, L: int) -> None:
        """Refuse an ensemble whose size does not suit the parameters."""
        weights = getattr(self, "weights", None)
        if weights is not None and len(weights) != L:
            raise ValueError(
                f"weights must hold one number for each of the {L} members, got {len(weights)}"
            )

    def __repr__(self) -> str:
        first, *others = (field.name for field in fields(self))
        shown = [
            _show(value) if name == first else f"{name}={_show(value)}"
            for name in (first, *others)
            if (value := getattr(self, name)) is not None
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def _show(value: Any) -> str:
    return repr(list(value) if isinstance(value, tuple) else value)


def number(name: str, value: Any) -> Any:
    """A real parameter as it was given, except that NumPy's scalars become Python's."""
    if isinstance(value, np.floating):
        # Through its text, so that a float32 typed as 0.1 stays 0.1.
        value = float(str(value))
    elif isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    elif isinstance(value, Decimal):
        value = Fraction(value) if value.is_finite() else float(value)
    from_sympy = getattr(value, "is_extended_real", False)
    if isinstance(value, bool) or not (isinstance(value, Real) or from_sympy):
        raise TypeError(f"{name} must be a real number, got {value!r}")
    if value != value:
        raise ValueError(f"{name} must be a real number, got nan")
    return value


def vector(name: str, values: Any) -> tuple[Any, ...]:
    """A list of finite numbers or sympy symbols, as a tuple."""
    unordered = isinstance(values, str | bytes | Mapping | Set)
    if unordered or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise TypeError(f"{name} must be a list of numbers, got {values!r}")
    entries = tuple(v if is_symbolic(v) else number(f"each of {name}", v) for v in values)
    if not entries:
        raise ValueError(f"{name} must hold at least one number, got an empty list")
    for entry in known(entries):
        if abs(entry) == math.inf:
            raise ValueError(f"{name} must be finite, got {entry}")
    return entries


def known(values: tuple[Any, ...]) -> list[Any]:
    """The entries that are numbers rather than symbols."""
    return [value for value in values if not is_symbolic(value)]


def floats(name: str, values: tuple[Any, ...]) -> np.ndarray:
    """The entries as an array, where data is to be fused and symbols are of no use."""
    try:
        return np.array(values, dtype=float)
    except TypeError:
        symbol = next(filter(is_symbolic, values))
        raise ValueError(f"{name} must be numbers here, got the symbol {symbol}") from None


def times(share: Any, L: int) -> Fraction:
    """A share of L members. It is whole where only rounding says otherwise, as in 5/6 of 6."""
    product = as_fraction(share) * L
    whole = round(product)
    rounded = not isinstance(share, Rational) and abs(product - whole) <= whole * 2.0**-52
    return Fraction(whole) if rounded else product
