"""Distribution functions, and differences and powers of probabilities."""

import math
from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from scipy.special import log_expit, log_ndtr, ndtr, ndtri, ndtri_exp
from sympy import Eq, Expr, Max, Min, S, Symbol, erfc, erfcinv, exp, log, oo, pi, sqrt
from sympy.printing.precedence import PRECEDENCE

from fusionerr.exceptions import Unsupported
from fusionerr.special.core.chance import Chance, log_difference
from fusionerr.special.normal import precise_cdf, precise_density
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import CompiledLog
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.expansion import Near, Whole, about_one, tends
from fusionerr.symbolic.core.knowledge import Branches
from fusionerr.symbolic.core.node import Defined, Node, Polynomial
from fusionerr.symbolic.core.printing import grouped
from fusionerr.symbolic.core.steps import Kronecker, Step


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

    def vanishes(self) -> Any:
        """The condition under which it is 0, and not only too small for a float."""
        return Eq(self, 0)

    def jumps(self, x: Symbol) -> bool:
        return False

    def asymptote(self, x: Symbol) -> Expr | None:
        end = tends(self.args[0], x)
        return {-oo: self.meaning().doit(), oo: 1 - self.opposite()}.get(end)

    def _eval_is_nonnegative(self) -> bool:
        return True


def never(chance: Expr) -> Any:
    """The condition under which a chance is 0."""
    return chance.vanishes() if isinstance(chance, Distribution) else Eq(chance, 0)


class NormalCDF(Distribution):
    """The standard normal distribution function, Φ."""

    sign = r"\Phi"
    sharp_near_one = True
    kernel = staticmethod(ndtr)
    log_kernel = staticmethod(log_ndtr)
    precise_kernel = staticmethod(precise_cdf)

    @staticmethod
    def definition(x: Expr) -> Expr:
        return erfc(-x / sqrt(2), evaluate=False) / 2

    @staticmethod
    def density(x: Expr) -> Expr:
        return NormalPDF(x)

    def inverse(self, argindex: int = 1) -> Any:
        return NormalQuantile

    def asymptote(self, x: Symbol) -> Expr | None:
        """Mills's ratio. Sympy takes seconds over the same from erfc."""
        if tends(z := self.args[0], x) is not -oo:
            return super().asymptote(x)
        return NormalPDF(z).meaning() / -z * (1 - z**-2 + 3 * z**-4 * about_one(self, z**-2))


class NormalQuantile(Node):
    """The inverse of Φ."""

    sign = r"\Phi^{-1}"
    chances = (0,)

    @classmethod
    def eval(cls, q: Expr) -> Expr | None:
        if isinstance(q, NormalCDF):
            return q.args[0]
        return {S.Zero: -oo, S.Half: S.Zero, S.One: oo}.get(q)

    @staticmethod
    def kernel(q: Chance) -> Any:
        return np.where(q.value < 0.5, ndtri_exp(q.log), -ndtri(q.complement))[()]

    def compile_logs(self) -> CompiledLog:
        return compiler.log_of_value(self)

    @staticmethod
    def precise_kernel(q: Chance) -> mpf:
        tail = mp.log(min(q.value, q.complement))
        x = mp.findroot(lambda x: mp.log(mp.ncdf(x)) / tail - 1, ndtri_exp(float(tail)))
        return x if q.value < 0.5 else -x

    def plain(self) -> Expr:
        return -sqrt(2) * erfcinv(2 * self.args[0])

    def fdiff(self, argindex: int = 1) -> Expr:
        return 1 / NormalPDF(self)


class NormalPDF(Defined):
    """The standard normal density, φ."""

    sign, leads = r"\varphi", True
    precise_kernel = staticmethod(precise_density)

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        if x.is_infinite or x == 0:
            return 1 / sqrt(2 * pi) if x == 0 else S.Zero
        return None

    @staticmethod
    def log_kernel(x: Any) -> Any:
        return -0.5 * x * x - 0.5 * math.log(2 * math.pi)

    def meaning(self) -> Expr:
        return exp(-(self.args[0] ** 2) / 2) / sqrt(2 * pi)

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self.args[0] * self

    def asymptote(self, x: Symbol) -> Expr | None:
        return self.meaning() if tends(self.args[0], x).is_infinite else None

    def _eval_is_positive(self) -> bool:
        return True


class LogisticCDF(Distribution):
    """The standard logistic distribution function."""

    sharp_near_one = True
    log_kernel = staticmethod(log_expit)

    @staticmethod
    def kernel(x: Any) -> Any:
        return 1 / (1 + np.exp(-x))

    @staticmethod
    def definition(x: Expr) -> Expr:
        return 1 / (1 + exp(-x))

    @staticmethod
    def density(x: Expr) -> Expr:
        return LogisticCDF(x) * LogisticCDF(-x)

    def inverse(self, argindex: int = 1) -> Any:
        return lambda q: log(q / (1 - q))


class UniformCDF(Polynomial, Distribution):
    """x, cut to [0, 1]."""

    corners = (0, 1)
    sign = r"\operatorname{clip}"

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return min(max(x, S.Zero), S.One) if x.is_Number else None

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

    def pieces(self) -> Branches:
        x = self.args[0]
        return [(S.Zero, x <= 0), (S.One, x >= 1), (x, (x >= 0) & (x <= 1))]

    def vanishes(self) -> Any:
        return self.args[0] <= 0

    def may_vanish(self) -> bool:
        return True

    def inverse(self, argindex: int = 1) -> Any:
        def inside(y: Expr) -> Expr:
            if y in (0, 1):
                raise Unsupported(f"a whole range of values gives {y}")
            return S.NaN if y.is_number and not (y.is_real and 0 < y < 1) else y

        return inside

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

    def pieces(self) -> Branches:
        return [(S.Zero, self.args[0] <= 0), (self.args[0], self.args[0] >= 0)]


class Difference(Polynomial):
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

    def asymptote(self, x: Symbol) -> Expr:
        return self.plain()

    def _sympystr(self, printer: Any) -> str:
        larger, smaller = self.args
        return f"({printer._print(larger)} - {printer.parenthesize(smaller, PRECEDENCE['Add'])})"

    def opposite(self) -> Expr:
        return complement(self.args[0]) + self.args[1]

    def exact(self) -> Expr | None:
        return None if self.plain().has(Node) else self.plain()

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.One if argindex == 1 else S.NegativeOne


class Power(Polynomial, Defined):
    """q**n, for a whole number n that is still a symbol.

    Sympy's own derivative, n q**n q'/q, is nan wherever a bounded noise makes q zero. In ours an n
    below 0 has a factor of 0 beside it, so the power is then taken as 1.
    """

    whole: ClassVar[Whole] = {1: None}
    precedence = PRECEDENCE["Pow"]
    sharp_near_one = True

    @classmethod
    def eval(cls, q: Expr, n: Expr) -> Expr | None:
        if n.is_number:
            # Sympy has no series for a power of something that is 0 all about the point.
            return None if n > 1 and isinstance(q, UniformCDF) else q ** max(n, 0)
        if q == 0:
            return Kronecker(n)
        return None if q.has(UniformCDF, Difference) else q**n

    def plain(self) -> Expr:
        return self.args[0] ** self.args[1]

    def meaning(self) -> Expr:
        q, n = self.args
        return q ** (n if n.is_number else Max(0, n, evaluate=False))

    def opposite(self) -> Expr:
        return complement(self.plain())

    def local(self, near: Near) -> Expr:
        return self

    def asymptote(self, x: Symbol) -> Expr:
        return self.plain()

    def fdiff(self, argindex: int = 1) -> Expr:
        q, n = self.args
        return n * Power(q, n - 1) if argindex == 1 else self * log(q)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.plain())
