"""Nodes for the binomial distribution."""

import math
from typing import Any

from sympy import Add, Expr, Max, Pow, Rational, S, Sum, Symbol, binomial, log
from sympy.printing.precedence import PRECEDENCE

from fusionerr.special import binomial as kernels
from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Step, j, r
from fusionerr.symbolic.core.node import Node, Polynomial
from fusionerr.symbolic.distributions import Difference, UniformCDF

#: `doit` leaves a node as it is where the exact value would run to more bits than this.
MOST_BITS = 10**6
_MOST_TERMS, _MOST_INTEGRATED = 1000, 32


class OfTrials(Node):
    """A function of k successes in n trials with probability q each."""

    whole = {0: None, 1: 0}
    probabilities = (2,)

    def may_vanish(self) -> bool:
        return self.args[2] in (0, 1)


def is_known(condition: Any, n: Expr) -> bool:
    """Whether a condition follows from n being a number of trials."""
    return Assumptions().given(n >= 0).decide(condition) is S.true


class BinomialTail(Polynomial, OfTrials):
    """P(X ≥ k) for a binomial X of n trials with probability q each. Arguments: k, n, q.

    >>> import sympy
    >>> import fusionerr as fe
    >>> fe.extend.BinomialTail(2, 3, sympy.S.Half).doit()
    1/2
    """

    kernel = staticmethod(kernels.tail)
    log_kernel = staticmethod(kernels.log_tail)
    precise_kernel = staticmethod(kernels.precise_tail)

    @classmethod
    def eval(cls, k: Expr, n: Expr, q: Expr) -> Expr | None:
        if k.is_Number and k <= 0:
            return S.One
        if (k - n).is_Number and k - n > 0:
            return S.Zero
        if k.is_Number and n == 1:
            return q
        if q in (0, 1) and is_known(k < n + 1 if q else k > 0, n):
            return q
        return q if q is S.Half and 2 * k == n + 1 else None

    def plain(self) -> Expr:
        k, n, q = self.args
        return Sum(binomial(n, j) * q**j * (1 - q) ** (n - j), (j, k, n))

    def displayed(self) -> Expr:
        k, n, q = self.args
        return 1 - Pow(1 - q, n, evaluate=False) if k == 1 else self.plain()

    def typeset(self, printer: Any) -> str:
        """The factors are in the order of books."""
        if self.args[0] == 1:
            return super().typeset(printer)
        k, n, i = map(printer._print, (*self.args[:2], j))
        hit, miss = map(printer.grouped, (self.args[2], 1 - self.args[2]))
        term = rf"\binom{{{n}}}{{{i}}} {{{hit}}}^{{{i}}} {{{miss}}}^{{{n} - {i}}}"
        return rf"\sum_{{{i}={k}}}^{{{n}}} {term}"

    def polynomials(self) -> Expr:
        return self.doit(deep=False) if self.args[1] in range(_MOST_INTEGRATED) else self

    def opposite(self) -> Expr:
        k, n, q = self.args
        return BinomialTail(n - k + 1, n, complement(q))

    def exact(self) -> Expr | None:
        k, n, q = self.args
        if not (k.is_Number and n.is_Integer):
            return None
        if q.is_Rational:
            return rational_tail(int(k), int(n), q) if fits(q, n) else None
        if n > _MOST_TERMS or (q.is_number and q.has(Node)):
            return None
        return sum(BinomialMass(count, n, q).plain() for count in range(int(k), n + 1))

    def fdiff(self, argindex: int = 3) -> Expr:
        k, n, q = self.args
        return n * BinomialMass(k - 1, n - 1, q)


class BinomialMass(OfTrials):
    """The probability of exactly k successes in n trials with probability q each."""

    # A high derivative of a tail has masses with a negative n, each multiplied by 0.
    whole = {0: None, 1: None}
    leads = True
    log_kernel = staticmethod(kernels.log_mass)
    precise_kernel = staticmethod(kernels.precise_mass)

    @classmethod
    def eval(cls, k: Expr, n: Expr, q: Expr) -> Expr | None:
        if k.is_negative or (n - k).is_negative:
            return S.Zero
        return Step(1 + k - q * n) * Step(1 - k + q * n) if q in (0, 1) else None

    def plain(self) -> Expr:
        k, n, q = self.args
        return binomial(n, k) * q**k * (1 - q) ** (n - k)

    def exact(self) -> Expr | None:
        k, n, q = self.args
        short = k.is_Integer and n.is_Integer and q.is_Rational and fits(q, n)
        return self.plain() if short else None

    def fdiff(self, argindex: int = 3) -> Expr:
        k, n, q = self.args
        return n * (BinomialMass(k - 1, n - 1, q) - BinomialMass(k, n - 1, q))


class Power(Polynomial):
    """q**n, for a whole number n that is still a symbol.

    Sympy's own derivative, n q**n q'/q, is nan wherever a bounded noise makes q zero. Ours is
    n q**(n - 1) q'. A negative n arises only with a factor of 0, so its power is taken as 1.
    """

    whole = {1: None}
    precedence = PRECEDENCE["Pow"]
    inline = True

    @classmethod
    def eval(cls, q: Expr, n: Expr) -> Expr | None:
        if n.is_number:
            # Sympy has no series for a power of a function that is identically 0 near the point.
            return None if n > 1 and isinstance(q, UniformCDF) else q ** max(n, 0)
        if q == 0:
            return Step(1 - n)
        return None if q.has(UniformCDF, Difference) else q**n

    def plain(self) -> Expr:
        return self.args[0] ** self.args[1]

    def evaluated_as(self) -> Expr:
        q, n = self.args
        return q ** (n if n.is_number else Max(0, n, evaluate=False))

    def opposite(self) -> Expr:
        return BinomialTail(1, self.args[1], complement(self.args[0]))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        q, n = self.args
        in_n = self * log(q) * n.diff(symbol) if n.has(symbol) else S.Zero
        return n * Power(q, n - 1) * q.diff(symbol) + in_n


class TrinomialTail(Polynomial):
    """The probability that each of n trials is a hit or a miss, and that k or more are hits.

    Arguments: k, n, and the probabilities of a hit and of a miss, which may add up to less than 1.
    """

    # A high derivative has tails with a negative n, each multiplied by 0.
    whole = {0: None, 1: None}
    probabilities = (2, 3)
    log_kernel = staticmethod(kernels.log_trinomial_tail)
    precise_kernel = staticmethod(kernels.precise_trinomial_tail)

    @classmethod
    def eval(cls, k: Expr, n: Expr, hit: Expr, miss: Expr) -> Expr | None:
        return every(hit, n) if k == n else S.Zero if (n - k).is_negative else None

    def _term(self, misses: Any) -> Expr:
        _, n, hit, miss = self.args
        return binomial(n, misses) * hit ** (n - misses) * miss**misses

    def displayed(self) -> Expr:
        k, n = self.args[:2]
        return Sum(self._term(r), (r, 0, n - k))

    def plain(self) -> Expr:
        most = self.args[1] - self.args[0]
        is_short = most.is_Integer and most < _MOST_TERMS
        return Add(*map(self._term, range(most + 1))) if is_short else self.displayed()

    def exact(self) -> Expr | None:
        return self.plain() if all(part.is_Rational for part in self.args) else None

    def fdiff(self, argindex: int = 3) -> Expr:
        k, n, hit, miss = self.args
        return n * TrinomialTail(k - 1 if argindex == 3 else k, n - 1, hit, miss)


def every(q: Expr, L: Expr) -> Expr:
    """q**L, but not as a fraction with thousands of digits."""
    if q.is_Rational and L.is_Integer and not fits(q, L, bits=4000):
        return BinomialTail(L, L, q)
    return Power(q, L)


def some(q: Expr, L: Expr) -> Expr:
    """1 - (1 - q)**L."""
    return BinomialTail(1, L, q)


def choose(L: Expr, k: Expr) -> Expr:
    """C(L, k), but not as a number with thousands of digits."""
    return binomial(L, k, evaluate=not (k.is_Integer and k > 30))


def fits(q: Rational, n: Expr, bits: int = MOST_BITS) -> bool:
    """Whether the fraction q**n is short enough to write out."""
    return (q.q.bit_length() - 1) * n <= bits


def rational_tail(k: int, n: int, q: Rational, rho: Rational = S.Zero) -> Rational:
    """Horner's rule on Pólya's urn, which has `hits` and `misses` and gains `step` with a draw."""
    hits, misses, step = q.p * (rho.q - rho.p), (q.q - q.p) * (rho.q - rho.p), q.q * rho.p

    def rising(start: int, draws: int) -> int:
        return math.prod(range(start, start + draws * step, step)) if step else start**draws

    total, term = 0, 1
    for count in range(n, k - 1, -1):
        total = total * (hits + count * step) + term
        term = term * (misses + (n - count) * step) * count // (n - count + 1)
    top, bottom = total * rising(hits, k), rising(hits + misses, n)
    common = math.gcd(top, bottom)
    return Rational(top // common, bottom // common)
