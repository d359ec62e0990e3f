"""Sympy atoms that carry an array or a string as the argument of a node."""

import hashlib
from collections.abc import Hashable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from sympy.core.expr import AtomicExpr

from fusionerr.special.core.fractions import as_fraction, as_fractions


class Opaque(AtomicExpr):
    """An atom that carries a `payload`. Kernels get the atom itself.

    A subclass may say what makes two of them equal (`identity`) and how one prints (`label`).
    """

    is_commutative = True
    is_number = False

    def __new__(cls, payload: Any) -> "Opaque":
        atom = super().__new__(cls)
        atom.payload = payload
        atom._identity = atom.identity()
        return atom

    def identity(self) -> Hashable:
        # Sympy sorts terms by this, and can compare equal payloads only inside a tuple.
        return (self.payload,)

    def label(self) -> str:
        return str(self.payload)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), (self.payload,)

    def _hashable_content(self) -> tuple[Hashable]:
        return (self._identity,)

    def _sympystr(self, printer: Any) -> str:
        return self.label()

    _sympyrepr = _sympystr

    def _latex(self, printer: Any) -> str:
        return r"\text{" + self.label().replace("_", r"\_") + "}"


_MOST_SHOWN = 20


class Numbers(Opaque):
    """An array of floats, which stand for their shortest decimals, or of Fractions.

    It may have symbols only in a node that is at once written out as a polynomial.
    """

    def identity(self) -> Hashable:
        array = self.payload
        if array.dtype == object:
            return array.shape, "fractions", tuple(array.flat)
        return array.shape, "floats", hashlib.sha256(np.ascontiguousarray(array).data).digest()

    def label(self) -> str:
        if self.payload.size > _MOST_SHOWN:
            return f"[{' x '.join(map(str, self.payload.shape))} numbers]"
        return str(np.frompyfunc(_shown, 1, 1)(self.fractions).tolist()).replace("'", "")

    @cached_property
    def fractions(self) -> np.ndarray:
        return as_fractions(self.payload)

    @cached_property
    def rounded(self) -> np.ndarray:
        return self.payload.astype(float, copy=False)

    @property
    def bits(self) -> int:
        """The length of the longest denominator; for many floats, a guess."""
        if self.payload.dtype != object and self.payload.size > 5000:
            return 57
        return max(x.denominator.bit_length() for x in self.fractions.flat)

    def floats(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The probabilities and their complements as floats, or None if any would underflow."""
        array = self.payload
        if array.dtype == object and any(0 < min(x, 1 - x) < 1e-300 for x in array.flat):
            return None
        return self.rounded, (1 - array).astype(float, copy=False)


class Option(Opaque):
    """An option, such as the treatment of ties or a stopping rule."""


def _shown(number: Fraction) -> str:
    rounded = float(number)
    if number.denominator > 10**20 or (number.denominator > 1 and as_fraction(rounded) == number):
        return repr(rounded)
    return str(number)
