"""The unit step and Dirac's δ, as nodes that may stand inside an integral."""

from sympy import DiracDelta, Expr, Ne, Piecewise, S, Symbol

from fusionerr.symbolic.core.assumptions import Branches
from fusionerr.symbolic.core.node import Polynomial


class Step(Polynomial):
    """1 above 0, and otherwise 0."""

    corners = (0,)
    latex_name = r"\theta"

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return S(int(bool(x > 0))) if x.is_number and x.is_comparable else None

    def pieces(self) -> Branches:
        return [(S.One, self.args[0] > 0), (S.Zero, self.args[0] <= 0)]

    def plain(self) -> Expr:
        return Piecewise((1, self.args[0] > 0), (0, True))

    def jumps(self, x: Symbol) -> bool:
        return True

    def fdiff(self, argindex: int = 1) -> Expr:
        return Impulse(self.args[0])


class Impulse(Polynomial):
    """Dirac's δ, or with a second argument a derivative of it. As a number it is 0.

    Were a step's derivative 0, sympy would integrate the step as a constant.
    """

    jumps = Step.jumps

    @classmethod
    def eval(cls, x: Expr, order: Expr = S.Zero) -> Expr | None:
        return S.Zero if x.is_number else None

    def pieces(self) -> Branches:
        return [(S.Zero, Ne(self.args[0], 0))]

    def plain(self) -> Expr:
        return DiracDelta(*self.args)

    def evaluated_as(self) -> Expr:
        return S.Zero

    def fdiff(self, argindex: int = 1) -> Expr:
        return Impulse(self.args[0], sum(self.args[1:]) + 1)
