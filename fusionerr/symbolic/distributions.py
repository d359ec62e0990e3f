"""Nodes for the cdfs of noises, which keep their digits in both tails, and for differences."""

import math
from functools import cache
from typing import Any, ClassVar

import numpy as np
import sympy
from mpmath import mp, mpf
from scipy.special import log_expit, log_ndtr, ndtr, ndtri, ndtri_exp
from sympy import Eq, Expr, Function, Max, Min, S, Symbol, exp, log, oo, pi, sqrt

from fusionerr.exceptions import Unsupported
from fusionerr.special.core.probability import Probability, log_difference
from fusionerr.special.normal import precise_cdf, precise_density
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.assumptions import Branches
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.cancellation import CheckedSum, Stabilized, without_cancellation
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.expansion import Expandable, tends
from fusionerr.symbolic.core.integrands import Step
from fusionerr.symbolic.core.node import Defined, Node, Polynomial


class Distribution(Defined):
    """The cdf of a noise at scale 1. A subclass gives its `definition` and its `density`.

    The upper tail is the mirror image of the lower one if the noise is found to be symmetric about
    0, and otherwise the complement of `definition`.

    >>> import fusionerr as fe
    >>> isinstance(fe.formula("single", fe.Cauchy()), fe.extend.Distribution)
    True
    """

    is_nonnegative = True
    #: Where the function or its density is not smooth.
    corners: ClassVar[Any] = ()
    #: Whether it is known to be symmetric about 0, and `definition` stable in the lower tail.
    vetted: ClassVar[bool] = False

    @staticmethod
    def definition(x: Expr) -> Expr:
        raise NotImplementedError

    @staticmethod
    def density(x: Expr) -> Expr:
        raise NotImplementedError

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return S.Half if x == 0 and cls.is_symmetric() else {-oo: S.Zero, oo: S.One}.get(x)

    @classmethod
    @cache
    def is_symmetric(cls) -> bool:
        """Whether F(x) + F(-x) = 1 and f(x) = f(-x), on a grid that reaches far into the tails."""
        if cls.vetted:
            return True
        x, grid = sympy.Dummy(), np.geomspace(1e-6, 1e6, 2001)
        points = Bindings({x: np.append(grid, -grid)})
        with np.errstate(all="ignore"):
            cdf = compiler.values(S(cls.definition(x)))(points)
            log_pdf = compiler.logs(S(cls.density(x)))(points)[1] + 0 * points[x]
            right, left = log_pdf.reshape(2, -1)
            mirrored = np.allclose(right, left, rtol=1e-14, atol=1e-13, equal_nan=True)
        return mirrored and not np.any(abs(cdf.reshape(2, -1).sum(axis=0) - 1) > 1e-14)

    @property
    def latex_name(self) -> str:
        return rf"F_\text{{{type(self).__name__.removesuffix('CDF')}}}"

    def plain(self) -> Expr:
        return self.definition(self.args[0])

    def evaluated_as(self) -> Expr:
        return self.plain() if self.vetted else without_cancellation(S(self.plain()))

    def opposite(self) -> Expr:
        return self.func(-self.args[0]) if self.is_symmetric() else Survival(self)

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.density(self.args[0])


class Survival(Stabilized):
    """The upper tail 1 - F(x) of a skewed noise. Its argument is the `Distribution` F(x)."""

    @classmethod
    def eval(cls, cdf: Expr) -> Expr | None:
        return None if isinstance(cdf, Distribution) else complement(cdf)

    def plain(self) -> Expr:
        return 1 - self.args[0]

    def opposite(self) -> Expr:
        return self.args[0]

    def evaluated_as(self) -> Expr:
        return complement(self.args[0].plain())


def never(probability: Expr) -> Any:
    """The condition under which a probability is 0, and not only too small for a float."""
    return probability.vanishes() if hasattr(probability, "vanishes") else Eq(probability, 0)


class NormalCDF(Distribution):
    """The standard normal distribution function, Φ."""

    latex_name = r"\Phi"
    sharp_near_one = vetted = True
    kernel = staticmethod(ndtr)
    log_kernel = staticmethod(log_ndtr)
    precise_kernel = staticmethod(precise_cdf)

    @staticmethod
    def definition(x: Expr) -> Expr:
        return sympy.erfc(-x / sqrt(2), evaluate=False) / 2

    @staticmethod
    def density(x: Expr) -> Expr:
        return NormalPDF(x)

    def inverse(self, argindex: int = 1) -> Any:
        return NormalQuantile

    def elementary(self, x: Symbol) -> Expr:
        """Through Mills's ratio, with which sympy is five times as fast as with erfc."""
        if not (end := tends(z := self.args[0], x)).is_infinite:
            return self.plain()
        return int(end is oo) - NormalPDF(z).plain() / z * _Mills(z**-2, 0)


class _Mills(Expandable, Function):
    """The kth derivative of z Φ(-z)/φ(z) in w = 1/z², which is smooth as w falls to 0."""

    @classmethod
    def eval(cls, w: Expr, k: Expr) -> Expr | None:
        return (-1) ** k * sympy.factorial(k) * sympy.factorial2(2 * k - 1) if w == 0 else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return _Mills(self.args[0], self.args[1] + 1)


class NormalQuantile(Node):
    """The inverse of Φ."""

    latex_name = r"\Phi^{-1}"
    probabilities = (0,)

    @classmethod
    def eval(cls, q: Expr) -> Expr | None:
        if isinstance(q, NormalCDF):
            return q.args[0]
        return {S.Zero: -oo, S.Half: S.Zero, S.One: oo}.get(q)

    def kernel(self, q: Probability) -> Any:
        return np.where(q.value < 0.5, ndtri_exp(q.log), -ndtri(q.complement))[()]

    def precise_kernel(self, q: Probability) -> mpf:
        tail = mp.log(min(q.value, q.complement))
        x = mp.findroot(lambda x: mp.log(mp.ncdf(x)) / tail - 1, ndtri_exp(float(tail)))
        return x if q.value < 0.5 else -x

    def plain(self) -> Expr:
        return -sqrt(2) * sympy.erfcinv(2 * self.args[0])

    def fdiff(self, argindex: int = 1) -> Expr:
        return 1 / NormalPDF(self)


class NormalPDF(Node):
    """The standard normal density, φ."""

    latex_name, leads = r"\varphi", True
    is_positive = True
    precise_kernel = staticmethod(precise_density)

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return 1 / sqrt(2 * pi) if x == 0 else S.Zero if x.is_infinite else None

    def log_kernel(self, x: Any) -> Any:
        return -0.5 * x * x - 0.5 * math.log(2 * math.pi)

    def plain(self) -> Expr:
        return exp(-(self.args[0] ** 2) / 2) / sqrt(2 * pi)

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self.args[0] * self


class LogisticCDF(Distribution):
    """The standard logistic distribution function."""

    sharp_near_one = vetted = True
    log_kernel = staticmethod(log_expit)

    def kernel(self, x: Any) -> Any:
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
    """The cdf of the uniform distribution on [0, 1], which is x clipped to that range."""

    corners = (0, 1)
    latex_name = r"\operatorname{clip}"

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return min(max(x, S.Zero), S.One) if x.is_Number else None

    def kernel(self, x: Any) -> Any:
        return np.minimum(np.maximum(x, 0.0), 1.0)

    def precise_kernel(self, x: mpf) -> mpf:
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

    def inverse(self, argindex: int = 1) -> Any:
        def inside(y: Expr) -> Expr:
            if y in (0, 1):
                raise Unsupported(f"a whole range of values gives {y}")
            return S.NaN if y.is_number and not (y.is_real and 0 < y < 1) else y

        return inside

    def opposite(self) -> Expr:
        # At an edge the argument cancels by nature, and checking it would slow an integral tenfold.
        return UniformCDF(complement(self.args[0]).replace(CheckedSum, lambda total: total))

    def exact(self) -> Expr | None:
        return self.plain() if self.args[0].is_comparable else None


class PositivePart(UniformCDF):
    """max(0, x) for an x that is at most 1. Unlike `UniformCDF`, it is smooth at x = 1."""

    latex_name = ""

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

    probabilities = (0, 1)
    inline = True
    log_kernel = staticmethod(log_difference)

    @classmethod
    def eval(cls, larger: Expr, smaller: Expr) -> Expr | None:
        if larger == 1:
            return complement(smaller)
        return larger - smaller if smaller in (0, larger) else None

    def precise_kernel(self, larger: Probability, smaller: Probability) -> mpf:
        if smaller.value > 0.5:
            return smaller.complement - larger.complement
        return larger.value - smaller.value

    def plain(self) -> Expr:
        return self.args[0] - self.args[1]

    def opposite(self) -> Expr:
        return complement(self.args[0]) + self.args[1]

    def exact(self) -> Expr | None:
        return None if self.plain().has(Node) else self.plain()
