"""Nodes for the distribution of a sum of independent noises."""

import math
from typing import Any

import numpy as np
from mpmath import mpf
from sympy import Expr, Max, Piecewise, S, Sum, binomial, factorial
from sympy.core.function import ArgumentIndexError

from fusionerr.special import irwin_hall
from fusionerr.special.core.chance import log1mexp
from fusionerr.special.core.saddle import Transform, log_lower_tail, lower_tail_precisely
from fusionerr.symbolic.binomial import fits
from fusionerr.symbolic.core import binder, compiler
from fusionerr.symbolic.core.binder import r
from fusionerr.symbolic.core.compiled import Bindings, CompiledLog
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.distributions import Difference, Step


class IrwinHallCDF(Node):
    """The chance that a sum of n numbers, each uniform on [0, 1], is below x."""

    sign = r"F_\text{Irwin--Hall}"

    @staticmethod
    def log_kernel(x: Any, n: Any) -> Any:
        upper = x > n / 2
        log = irwin_hall.log_lower_half(np.where(upper, n - x, x), n)
        return np.where(upper, log1mexp(log), log) if np.any(upper) else log

    @staticmethod
    def precise_kernel(x: mpf, n: mpf) -> mpf:
        if x > n / 2:
            return 1 - irwin_hall.lower_half_precisely(n - x, int(n))
        return irwin_hall.lower_half_precisely(x, int(n))

    def plain(self) -> Expr:
        x, n = self.args
        if n == 0:
            return Piecewise((0, x <= 0), (1, True))
        return Sum((-1) ** r * binomial(n, r) * Max(0, x - r) ** n, (r, 0, n)) / factorial(n)

    def opposite(self) -> Expr:
        x, n = self.args
        return IrwinHallCDF(n * complement(x / n), n) if n != 0 else 1 - self

    def exact(self) -> Expr | None:
        x, n = self.args
        if not (x.is_Rational and n.is_Integer):
            return None
        if not 0 < x < n:
            return S.Zero if x <= 0 else S.One
        if n > 2000 or not fits(x, n):
            return None
        n = int(n)
        terms = ((-1) ** k * math.comb(n, k) * (x.p - k * x.q) ** n for k in range(int(x) + 1))
        return S(sum(terms)) / (x.q**n * math.factorial(n))

    def fdiff(self, argindex: int = 1) -> Expr:
        if argindex != 1:
            raise ArgumentIndexError(self, argindex)
        x, n = self.args
        # The density is symmetric, and in its lower half the difference does not cancel.
        nearer = x + Step(2 * x - n) * (n - 2 * x)
        # A second derivative at L = 1 asks for the density of a sum of none.
        fewer = Max(0, n - 1)
        return Step(n) * Difference(IrwinHallCDF(nearer, fewer), IrwinHallCDF(nearer - 1, fewer))


class SumCDF(Node):
    """The chance that a sum of n copies of a symmetric noise is below x.

    A third argument is the order of a derivative in x. A subclass gives the stock `definition`,
    and the moment `generating` function, whose poles must be real and no nearer to 0 than 1.
    """

    @staticmethod
    def generating(s: Any, library: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def definition(x: Expr, n: Expr) -> Expr:
        raise NotImplementedError

    @classmethod
    def eval(cls, x: Expr, n: Expr, order: Expr = S.Zero) -> Expr | None:
        return S.Half if x == 0 and order == 0 else None

    @property
    def order(self) -> int:
        return int(self.args[2]) if len(self.args) > 2 else 0

    @classmethod
    def transform(cls) -> Transform:
        return Transform(cls.generating, reach=1, bend=0.5)

    def compile_logs(self) -> CompiledLog:
        level, size = map(compiler.values, self.args[:2])
        transform, order = self.transform(), self.order

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            x = level(bindings)
            sign, log = log_lower_tail(transform, -abs(x), size(bindings), order)
            if order:
                return np.where(x > 0, sign * (-1) ** (order - 1), sign), log
            return 1, np.where(x > 0, log1mexp(log), log)

        return compiled

    @classmethod
    def precise_kernel(cls, x: mpf, n: mpf, order: Any = 0) -> mpf:
        lower = lower_tail_precisely(cls.transform(), -abs(x), int(n), int(order))
        return lower if x <= 0 else (order == 0) - (-1) ** int(order) * lower

    def plain(self) -> Expr:
        x, n = self.args[:2]
        if not self.order:
            return self.definition(x, n)
        return self.definition(binder.z, n).diff(binder.z, self.order).subs(binder.z, x)

    def opposite(self) -> Expr:
        return 1 - self if self.order else self.func(-self.args[0], self.args[1])

    def fdiff(self, argindex: int = 1) -> Expr:
        if argindex != 1:
            raise ArgumentIndexError(self, argindex)
        return self.func(*self.args[:2], self.order + 1)
