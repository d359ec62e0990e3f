"""Run one sum of positive terms in floats, to many digits, or exactly.

A `Count` splits all outcomes into parts and returns their masses. It takes the numbers that it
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
            return _logs(masses, np.log, np.log1p)
    with mpmath.workprec(64):
        return _logs(in_digits(count), mpmath.log, mpmath.log1p)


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
    return decimal.localcontext(
        decimal.Context(prec=precision, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    )


def with_complement(log_probability: float) -> tuple[float, float]:
    """log P and log(1 - P), for a P that is not close to 1."""
    return log_probability, math.log1p(-math.exp(log_probability)) + 0.0


def _logs(masses: Any, log: Callable[[Any], Any], log1p: Callable[[Any], Any]) -> list[float]:
    total = sum(masses)
    rests = [sum(masses[:i]) + sum(masses[i + 1 :]) for i in range(len(masses))]
    return [
        float(log(mass / total) if mass < rest else log1p(-rest / total)) + 0.0
        for mass, rest in zip(masses, rests, strict=True)
    ]
