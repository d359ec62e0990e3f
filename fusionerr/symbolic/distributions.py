"""Distribution functions, and differences and powers of probabilities."""

import math
from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from scipy.special import log_ndtr, ndtr
from sympy import Expr, Max, Min, Piecewise, S, erfc, exp, log, oo, pi, sqrt
from sympy.printing.precedence import PRECEDENCE

from fusionerr.special.core.chance import Chance, log_difference
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.node import Defined, Node, grouped


class Distribution(Defined):
    """The distribution function of a noise that is symmetric about 0.

    `definition` must keep its digits in the lower tail. The upper tail follows by symmetry.

    >>> import fusionerr as fe
    >>> isinstance(fe.formula("single", fe.Cauchy()), fe.extend.Distribution)
    True
    """

    #: Where the function or its density is not smooth.
    corners: ClassVar[Any] = ()

    @staticmethod
    def definition(x: Expr) -> Expr:
        raise NotImplementedError

    @staticmethod
    def density(x: Expr) -> Expr:
        raise NotImplementedError

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return {-oo: S.Zero, S.Zero: S.Half, oo: S.One}.get(x)

    @property
    def sign(self) -> str:  # type: ignore[override]
        return rf"F_\text{{{type(self).__name__.removesuffix('CDF')}}}"

    def meaning(self) -> Expr:
        return self.definition(self.args[0])

    def opposite(self) -> Expr:
        return self.func(-self.args[0])

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.density(self.args[0])


class NormalCDF(Distribution):
    """The standard normal distribution function, Φ."""

    sign = r"\Phi"
    sharp_near_one = True
    kernel = staticmethod(ndtr)
    log_kernel = staticmethod(log_ndtr)

    @staticmethod
    def precise_kernel(x: mpf) -> mpf:
        if abs(x) < 1e50:
            return mp.ncdf(x)
        return mpf(1) if x > 0 else mp.npdf(x) / -x * (1 - x**-2)

    @staticmethod
    def definition(x: Expr) -> Expr:
        return erfc(-x / sqrt(2), evaluate=False) / 2

    @staticmethod
    def density(x: Expr) -> Expr:
        return NormalPDF(x)


class NormalPDF(Defined):
    """The standard normal density, φ."""

    sign = r"\varphi"

    @staticmethod
    def log_kernel(x: Any) -> Any:
        return -0.5 * x * x - 0.5 * math.log(2 * math.pi)

    def meaning(self) -> Expr:
        return exp(-(self.args[0] ** 2) / 2) / sqrt(2 * pi)

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self.args[0] * self


class UniformCDF(Distribution):
    """x, cut to [0, 1]."""

    corners = (0, 1)
    sign = r"\operatorname{clip}"

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        if x.is_Number and not 0 < x < 1:
            return S.Zero if x <= 0 else S.One
        return None

    @staticmethod
    def kernel(x: Any) -> Any:
        return np.minimum(np.maximum(x, 0.0), 1.0)

    @staticmethod
    def log_kernel(x: Any) -> Any:
        return np.log(UniformCDF.kernel(x))

    @staticmethod
    def precise_kernel(x: mpf) -> mpf:
        return min(max(x, mpf(0)), mpf(1))

    @staticmethod
    def definition(x: Expr) -> Expr:
        return Max(0, Min(1, x))

    @staticmethod
    def density(x: Expr) -> Expr:
        return Step(x) * Step(1 - x)

    def opposite(self) -> Expr:
        return UniformCDF(complement(self.args[0]))

    def exact(self) -> Expr | None:
        return self.plain() if self.args[0].is_comparable else None


class PositivePart(UniformCDF):
    """x, cut at 0, for an x that is at most 1. It has no corner there to spoil a derivative."""

    sign = ""

    @staticmethod
    def definition(x: Expr) -> Expr:
        return Max(0, x)

    @staticmethod
    def density(x: Expr) -> Expr:
        return Step(x)


class Step(Defined):
    """1 above 0, and otherwise 0. Its derivative leaves the jump to the integral around it."""

    corners = (0,)
    sign = r"\theta"

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return (S.One if x > 0 else S.Zero) if x.is_Number and x.is_comparable else None

    def meaning(self) -> Expr:
        return Piecewise((1, self.args[0] > 0), (0, True))

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.Zero


class Difference(Node):
    """One probability less a smaller one, with its digits also where both are nearly 1."""

    chances = (0, 1)
    sharp_near_one = True
    log_kernel = staticmethod(log_difference)

    @classmethod
    def eval(cls, larger: Expr, smaller: Expr) -> Expr | None:
        if larger == 1:
            return complement(smaller)
        return larger - smaller if smaller in (0, larger) else None

    @staticmethod
    def precise_kernel(larger: Chance, smaller: Chance) -> mpf:
        if smaller.value > 0.5:
            return smaller.complement - larger.complement
        return larger.value - smaller.value

    def plain(self) -> Expr:
        return self.args[0] - self.args[1]

    def shown(self, printer: Any) -> str:
        larger, smaller = self.args
        return rf"\left[{printer._print(larger)} - {grouped(printer, smaller)}\right]"

    def _pretty(self, printer: Any) -> Any:
        return printer._print(self.plain())

    def _sympystr(self, printer: Any) -> str:
        larger, smaller = self.args
        return f"({printer._print(larger)} - {printer.parenthesize(smaller, PRECEDENCE['Add'])})"

    def opposite(self) -> Expr:
        return complement(self.args[0]) + self.args[1]

    def exact(self) -> Expr | None:
        return None if self.plain().has(Node) else self.plain()

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.One if argindex == 1 else S.NegativeOne


class Power(Defined):
    """q**n, for a whole number n that is still a symbol.

    Sympy's own derivative, n q**n q'/q, is nan wherever a bounded noise makes q zero.
    """

    precedence = PRECEDENCE["Pow"]
    sharp_near_one = True

    @classmethod
    def eval(cls, q: Expr, n: Expr) -> Expr | None:
        return q**n if n.is_number or not q.has(UniformCDF, Difference) else None

    def meaning(self) -> Expr:
        return self.args[0] ** self.args[1]

    def opposite(self) -> Expr:
        return complement(self.meaning())

    def fdiff(self, argindex: int = 1) -> Expr:
        q, n = self.args
        return n * Power(q, Max(0, n - 1)) if argindex == 1 else self * log(q)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.meaning())

    def _pretty(self, printer: Any) -> Any:
        return printer._print(self.meaning())

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = printer._print(self.meaning())
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"
