"""Nodes for the highest of many scores, some from one distribution and some from another."""

from typing import Any, ClassVar

from sympy import Expr, Lambda, S, hyper
from sympy.printing.precedence import PRECEDENCE

from fusionerr.special.beta_power import log_mean_power
from fusionerr.special.core.chance import Chance
from fusionerr.symbolic.core.compiled import CompiledLog
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.expansion import Whole
from fusionerr.symbolic.core.node import Defined, Inexact
from fusionerr.symbolic.frozen import FrozenPDF, FrozenQuadrature


class Blend(Defined):
    """q x + (1 - q) y, for three chances. Its complement has the same form."""

    @classmethod
    def eval(cls, q: Expr, x: Expr, y: Expr) -> Expr | None:
        return y if q == 0 or x == y else x if q == 1 else None

    def meaning(self) -> Expr:
        q, x, y = self.args
        return q * x + complement(q) * y

    def opposite(self) -> Expr:
        q, x, y = self.args
        return Blend(q, complement(x), complement(y))

    def _eval_derivative(self, symbol: Any) -> Expr:
        return self.meaning().diff(symbol)

    def _sympystr(self, printer: Any) -> str:
        return printer.parenthesize(self.meaning(), PRECEDENCE["Pow"])


class BetaBlendPower(Inexact):
    """The mean of `Blend`(U, x, y)**n, where U is a beta variable. Arguments: n, x, y, a, b."""

    limitation = FrozenPDF.limitation
    whole: ClassVar[Whole] = {0: 0}
    chances = (1, 2)

    @classmethod
    def eval(cls, n: Expr, x: Expr, y: Expr, a: Expr, b: Expr) -> Expr | None:
        return S.One if n == 0 else None

    @staticmethod
    def log_kernel(n: Any, x: Chance, y: Chance, a: Any, b: Any) -> Any:
        return log_mean_power(n, x.log, y.log, a, b)

    def as_series(self) -> Expr:
        n, x, y, a, b = self.args
        return y**n * hyper((-n, a), (a + b,), 1 - x / y)

    def shown(self, printer: Any) -> str:
        return printer._print(self.as_series())

    def drawn(self, printer: Any) -> Any:
        return printer._print(self.as_series())


class TopQuadrature(FrozenQuadrature):
    """An integral against a density, of a weight that may lie far out in the upper tail.

    It is taken over -x, since a distribution keeps its digits in the lower tail.
    """

    floored = False

    def compile_logs(self) -> CompiledLog:
        x, (low, high) = self.variable, self.ends
        turned = {pdf: FrozenPDF(x, pdf.args[1].reflected()) for pdf in self.body.atoms(FrozenPDF)}
        integrand = Lambda(x, self.body.xreplace(turned | {x: -x}))
        return FrozenQuadrature.compile_logs(self.func(integrand, -high, -low))
