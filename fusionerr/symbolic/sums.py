"""Nodes for the cdf of a sum of independent noises.

Uniform noises give the Irwin–Hall distribution. For others, the moment generating function is
inverted along a contour through its saddle point.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mpf
from sympy import Add, Expr, Max, Piecewise, S, Sum, Symbol, binomial, factorial, oo

from fusionerr.special import sums
from fusionerr.special.core.probability import log1mexp
from fusionerr.symbolic.binomial import fits
from fusionerr.symbolic.core.assumptions import Branches
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.expansion import tends
from fusionerr.symbolic.core.integrands import Step, r, z
from fusionerr.symbolic.core.node import Node, Polynomial

#: The most uniform numbers whose sum's pieces are written out for sympy to integrate.
_MOST_WRITTEN = 12


class IrwinHallCDF(Polynomial):
    """The probability that a sum of n numbers, each uniform on [0, 1], is below x."""

    latex_name, leads = r"F_\text{Irwin--Hall}", True
    whole = {1: 0}

    @classmethod
    def eval(cls, x: Expr, n: Expr) -> Expr | None:
        if n == 0:
            return Step(x)
        if x.is_nonpositive or (x - n).is_nonnegative:
            return S.Zero if x.is_nonpositive else S.One
        return S.Half if 2 * x == n else None

    def kernel(self, x: Any, n: Any) -> Any:
        lower = sums.irwin_hall(np.minimum(x, n - x), n)
        return np.where(x > n / 2, 1 - lower, lower)[()]

    def log_kernel(self, x: Any, n: Any) -> Any:
        upper = x > n / 2
        log = sums.log_irwin_hall(np.where(upper, n - x, x), n)
        return np.where(upper, log1mexp(log), log) if np.any(upper) else log

    def precise_kernel(self, x: mpf, n: mpf) -> mpf:
        lower = sums.precise_irwin_hall(min(x, n - x), int(n))
        return 1 - lower if x > n / 2 else lower

    def plain(self) -> Expr:
        x, n = self.args
        return Sum((-1) ** r * binomial(n, r) * Max(0, x - r) ** n, (r, 0, n)) / factorial(n)

    def opposite(self) -> Expr:
        x, n = self.args
        return IrwinHallCDF(n * complement(x / n), n)

    def exact(self) -> Expr | None:
        x, n = self.args
        if not (x.is_Rational and n.is_Integer and n <= 2000 and fits(x, n)):
            return None
        n = int(n)
        terms = ((-1) ** k * math.comb(n, k) * (x.p - k * x.q) ** n for k in range(int(x) + 1))
        return S(sum(terms)) / (x.q**n * math.factorial(n))

    def polynomials(self) -> Expr:
        x, n = self.args
        if n not in range(_MOST_WRITTEN):
            return self
        terms = [(-1) ** k * binomial(n, k) * (x - k) ** n / factorial(n) for k in range(n)]
        return Piecewise(*((Add(*terms[:k]), x <= k) for k in range(n + 1)), (1, True))

    def pieces(self) -> Branches:
        x, n = self.args
        return [(S.Zero, x / n <= 0), (S.One, x / n >= 1)]

    def fdiff(self, argindex: int = 1) -> Expr:
        return IrwinHallSlope(*self.args, 1)


class IrwinHallSlope(Polynomial):
    """A derivative of `IrwinHallCDF` in x. The third argument is its order."""

    whole = {1: 0}

    @classmethod
    def eval(cls, x: Expr, n: Expr, order: Expr) -> Expr | None:
        if n == order:
            return _differences(x, n, order)
        known = x.is_Number and n.is_Number
        return cls(x, n, order, evaluate=False).evaluated_as() if known else None

    @property
    def latex_name(self) -> str:
        primes = "'" * (self.args[2] - 1)
        return rf"f{primes}_\text{{Irwin--Hall}}"

    def listed(self) -> tuple[Expr, ...]:
        return self.args[:2]

    def evaluated_as(self) -> Expr:
        """It is even or odd about n/2, and in the lower half the differences cancel least."""
        x, n, order = self.args
        upper = Step(2 * x - n)
        lower_half = _differences(x + upper * (n - 2 * x), Max(n, order), order)
        return Step(n - order + 1) * (1 if order % 2 else 1 - 2 * upper) * lower_half

    def plain(self) -> Expr:
        x, n, order = self.args
        return _differences(x, n, order) if (n - order).is_nonnegative else self.evaluated_as()

    def pieces(self) -> Branches:
        x, n, _ = self.args
        return [(S.Zero, (x / n < 0) | (x / n > 1))]

    def jumps(self, x: Symbol) -> bool:
        """Where n may be as small as the order, it jumps at the whole numbers."""
        level, n, order = self.args
        if (n - order).is_positive:
            return False
        return (n.is_number or tends(level, x).is_integer) is not False

    def fdiff(self, argindex: int = 1) -> Expr:
        return IrwinHallSlope(*self.args[:2], self.args[2] + 1)


def _differences(x: Expr, n: Expr, order: Expr) -> Expr:
    """The derivative for n numbers is a finite difference of the cdf for n - 1."""
    terms = (binomial(order, k) * IrwinHallCDF(x - k, n - order) for k in range(order + 1))
    return Add(*((-1) ** k * term for k, term in enumerate(terms)))


class SumCDF(Node):
    """The probability that a sum of n copies of a symmetric noise is below x.

    A third argument is the order of a derivative in x. A subclass gives the stock `definition`,
    and the moment generating function as a `transform`.
    """

    whole = {1: 1}
    definition: Callable[[Expr, Expr], Expr]
    transform: sums.Transform

    @classmethod
    def eval(cls, x: Expr, n: Expr, order: Expr = S.Zero) -> Expr | None:
        if x.is_infinite:
            return S.One if x is oo and order == 0 else S.Zero
        return (S.Zero if order else S.Half) if x == 0 and order.is_even else None

    @property
    def order(self) -> int:
        return int(self.args[2]) if len(self.args) > 2 else 0

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        x, n, *_ = self.arguments(bindings)
        sign, log = sums.log_lower_tail(self.transform, -abs(x), n, self.order)
        if self.order:
            return np.where(x > 0, sign * (-1) ** (self.order - 1), sign), log
        return 1, np.where(x > 0, log1mexp(log), log)

    def precise_kernel(self, x: mpf, n: mpf, *_: Any) -> mpf:
        lower = sums.precise_lower_tail(self.transform, -abs(x), int(n), self.order)
        return lower if x <= 0 else (self.order == 0) - (-1) ** self.order * lower

    def plain(self) -> Expr:
        (x, n, *_), order = self.args, self.order
        return self.definition(z, n).diff(z, order).subs(z, x) if order else self.definition(x, n)

    def opposite(self) -> Expr:
        return 1 - self if self.order else self.func(-self.args[0], self.args[1])

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.func(*self.args[:2], self.order + 1)
