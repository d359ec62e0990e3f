"""Run one sum of positive terms in floats, to many digits, or exactly.

A `Count` returns the masses of an event and of its complement. It takes the numbers that it
works in from an `Arithmetic`, and uses only addition and multiplication, so nothing cancels.
Masses matter only in proportion to each other, which lets exact counts run in whole numbers.
"""

import decimal
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Arithmetic = Callable[[Sequence[Any]], NDArray[Any]]
Count = Callable[[Arithmetic], Sequence[Any]]


class Mpmath:
    """It takes the place of `numpy` in a routine that is run on arrays of mpmath's numbers."""

    pi = np.array([mpmath.pi], dtype=object)
    asarray, real, exp, expm1, log, sin, sinh, cosh = (
        np.frompyfunc(getattr(mpmath, name), 1, 1)
        for name in ("mpmathify", "re", "exp", "expm1", "log", "sin", "sinh", "cosh")
    )


def in_logs(count: Count) -> list[float]:
    """The natural logarithm of each part's probability, at any depth."""
    for arithmetic, kind in ((floats, np.float64), (long_floats, np.longdouble)):
        masses = np.array(count(arithmetic), dtype=kind)
        # Terms lost to underflow cannot add up to a visible share of a mass this large.
        if masses.min() > np.finfo(kind).tiny * 1e30:
            return log_shares(masses)
    with mpmath.workprec(64):
        return log_shares(in_digits(count), mpmath)


@np.errstate(divide="ignore")
def log_shares(masses: Any, library: Any = np) -> list[float]:
    """The log of each of two masses' share of their sum. The larger's comes from the smaller."""
    p, q = (mass / sum(masses) for mass in masses)
    logs = (library.log(a) if a < b else library.log1p(-b) for a, b in ((p, q), (q, p)))
    return [float(log) + 0.0 for log in logs]


def in_digits(count: Count) -> list[mpmath.mpf]:
    """Each part's probability at mpmath's working precision."""
    with decimal_precision():
        masses = count(decimals)
        return [mpmath.mpf(str(Decimal(mass) / sum(masses))) for mass in masses]


def exactly(count: Count) -> list[Fraction]:
    """Each part's probability as a fraction."""
    masses = count(whole_numbers)
    return [Fraction(mass, sum(masses)) for mass in masses]


def floats(values: Sequence[Fraction]) -> Floats:
    return np.array([float(value) for value in values])


def long_floats(values: Sequence[Fraction]) -> NDArray[np.longdouble]:
    """On x86 these reach down to 1e-4932, at a small part of the cost of decimals."""
    with decimal_precision(20):
        return np.array([str(value) for value in decimals(values)], dtype=np.longdouble)


def decimals(values: Sequence[Fraction]) -> NDArray[np.object_]:
    """The standard library's decimals are ten times as fast as mpmath's numbers."""
    return objects([Decimal(value.numerator) / value.denominator for value in values])


def whole_numbers(values: Sequence[Fraction]) -> NDArray[np.object_]:
    """The numerators over one common denominator."""
    common = math.lcm(*(value.denominator for value in values))
    return objects([value.numerator * (common // value.denominator) for value in values])


def objects(values: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, dtype=object, count=len(values))


def decimal_precision(digits: int | None = None) -> AbstractContextManager[decimal.Context]:
    """Decimals with guard digits beyond `digits` or mpmath's, and an exponent without bounds."""
    precision = (digits or mpmath.mp.dps) + 10
    context = decimal.Context(prec=precision, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    return decimal.localcontext(context)


def power(base: Any, exponent: int, times: Any = np.multiply) -> Any:
    """Repeated squaring, which is many times faster than `np.power`."""
    if exponent < 2:
        return base if exponent else 1.0
    even = power(times(base, base), exponent // 2, times)
    return times(even, base) if exponent % 2 else even
