"""The fractions that a user's numbers stand for."""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from mpmath import mpf
from mpmath.libmp import to_rational

#: An irrational number is read to more digits than a result can be asked for.
_IRRATIONAL_DIGITS = 1050
_SIMPLE_DENOMINATOR = 10**5


def as_fraction(value: Any) -> Any:
    """A float is its shortest decimal. An expression with symbols stays as it is."""
    if isinstance(value, float):
        return Fraction(Decimal(repr(float(value))))
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if getattr(value, "free_symbols", None):
        return value
    digits = value.evalf(_IRRATIONAL_DIGITS) if hasattr(value, "evalf") else value
    return Fraction(Decimal(str(digits)))


def as_fractions(array: np.ndarray) -> np.ndarray:
    """`as_fraction` of each entry."""
    convert = np.frompyfunc(as_fraction, 1, 1)
    if array.dtype == object:
        return convert(array)
    distinct, places = np.unique(array, return_inverse=True)
    return convert(distinct)[places.reshape(array.shape)]


def from_mpf(value: mpf) -> Fraction:
    """The exact value of a binary number, where `as_fraction` reads its decimals."""
    return Fraction(*to_rational(value._mpf_))


def as_ratio(value: Any) -> Any:
    """`as_fraction`, but the float nearest to a simple ratio, such as 1/3, is that ratio."""
    typed = as_fraction(value)
    if isinstance(value, float) and typed.denominator > 10**12:
        simple = typed.limit_denominator(_SIMPLE_DENOMINATOR)
        return simple if float(simple) == value else typed
    return typed


def log_of(value: Any) -> float:
    """The logarithm of a number that may be too near to 1, or too small, for a float."""
    exact = value if type(value) is Fraction else as_fraction(value)
    if 0.5 < exact < 2:
        return math.log1p(exact - 1)
    if 1e-300 < exact < 1e300:
        return math.log(exact)
    return math.log(exact.numerator) - math.log(exact.denominator) if exact else -math.inf
