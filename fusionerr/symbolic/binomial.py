"""Nodes for the binomial distribution."""

import math
from typing import Any

from sympy import Expr, Pow, Rational, S, Sum, binomial, ceiling
from sympy.core.function import ArgumentIndexError

from fusionerr.special import binomial as kernels
from fusionerr.symbolic.core.binder import j
from fusionerr.symbolic.core.complement import complement, complement_by_type
from fusionerr.symbolic.core.node import Node, grouped
from fusionerr.symbolic.distributions import Power

#: `doit` leaves a node as it is where the exact value would run to more bits than this.
MOST_BITS = 10**6
_MOST_TERMS = 1000


class BinomialTail(Node):
    """The chance of k or more successes in n trials with chance q each.

    >>> import sympy
    >>> import fusionerr as fe
    >>> fe.extend.BinomialTail(2, 3, sympy.S.Half).doit()
    1/2
    """

    chances = (2,)
    kernel = staticmethod(kernels.tail)
    log_kernel = staticmethod(kernels.log_tail)
    precise_kernel = staticmethod(kernels.precise_tail)

    @classmethod
    def eval(cls, k: Expr, n: Expr, q: Expr) -> Expr | None:
        if k.is_Number and k <= 0:
            return S.One
        if ((k - n).is_Number and k - n > 0) or (k.is_Number and q == 0):
            return S.Zero
        if k.is_Number and n.is_Number and (q in (0, 1) or n == 1):
            return q
        return None

    def plain(self) -> Expr:
        k, n, q = self.args
        return Sum(binomial(n, j) * q**j * (1 - q) ** (n - j), (j, k, n))

    def shown(self, printer: Any) -> str:
        k, n, q = self.args
        first, last = printer._print(k), printer._print(n)
        hit, miss = grouped(printer, q), grouped(printer, 1 - q)
        if k == 1:
            return rf"\left[1 - {{{miss}}}^{{{last}}}\right]"
        index = "j'" if "j" in {symbol.name for symbol in self.free_symbols} else "j"
        term = rf"\binom{{{last}}}{{{index}}} {{{hit}}}^{{{index}}} {{{miss}}}^{{{last} - {index}}}"
        return rf"\sum_{{{index}={first}}}^{{{last}}} {term}"

    def opposite(self) -> Expr:
        k, n, q = self.args
        return BinomialTail(n - k + 1, n, complement(q))

    def exact(self) -> Expr | None:
        k, n, q = self.args
        if not (k.is_Number and n.is_Integer):
            return None
        if q.is_Rational:
            return _rational_tail(int(ceiling(k)), int(n), q) if fits(q, n) else None
        if n > _MOST_TERMS or (q.is_number and q.has(Node)):
            return None
        return sum(BinomialMass(count, n, q).plain() for count in range(ceiling(k), n + 1))

    def fdiff(self, argindex: int = 3) -> Expr:
        if argindex != 3:
            raise ArgumentIndexError(self, argindex)
        k, n, q = self.args
        return n * BinomialMass(k - 1, n - 1, q)


class BinomialMass(Node):
    """The chance of exactly k successes in n trials with chance q each."""

    chances = (2,)
    log_kernel = staticmethod(kernels.log_mass)
    precise_kernel = staticmethod(kernels.precise_mass)

    def plain(self) -> Expr:
        k, n, q = self.args
        return binomial(n, k) * q**k * (1 - q) ** (n - k)

    def exact(self) -> Expr | None:
        k, n, q = self.args
        if k.is_Integer and n.is_Integer and q.is_Rational and fits(q, n):
            return self.plain() if 0 <= k <= n else S.Zero
        return None

    def fdiff(self, argindex: int = 3) -> Expr:
        if argindex != 3:
            raise ArgumentIndexError(self, argindex)
        k, n, q = self.args
        return n * (BinomialMass(k - 1, n - 1, q) - BinomialMass(k, n - 1, q))


@complement_by_type.register(Pow)
def _not_every(power: Pow) -> Expr:
    if power.exp.is_number and not (power.exp.is_Integer and power.exp > 0):
        return 1 - power
    return BinomialTail(1, power.exp, complement(power.base))


def every(q: Expr, L: Expr) -> Expr:
    """q**L, but not as a fraction with thousands of digits."""
    if q.is_Rational and L.is_Integer and not fits(q, L, bits=4000):
        return BinomialTail(L, L, q)
    return Power(q, L)


def some(q: Expr, L: Expr) -> Expr:
    """1 - (1 - q)**L."""
    return BinomialTail(1, L, q)


def middle_binomial(L: Expr) -> Expr:
    """C(L, L/2), but not as a number with thousands of digits."""
    return binomial(L, L / 2, evaluate=not (L.is_Integer and L > 60))


def fits(q: Rational, n: Expr, bits: int = MOST_BITS) -> bool:
    """Whether the fraction q**n is short enough to write out."""
    return (q.q.bit_length() - 1) * n <= bits


def _rational_tail(k: int, n: int, q: Rational) -> Rational:
    """Horner's rule on whole numbers."""
    hit, miss = q.p, q.q - q.p
    total, term = 0, 1
    for count in range(n, k - 1, -1):
        total = total * hit + term
        term = term * miss * count // (n - count + 1)
    top, bottom = total * hit**k, q.q**n
    common = math.gcd(top, bottom)
    return Rational(top // common, bottom // common)
