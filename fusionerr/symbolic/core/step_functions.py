"""The unit step, Dirac's δ and Kronecker's δ, as nodes that may stand inside an integral."""

from sympy import DiracDelta, Eq, Expr, KroneckerDelta, Ne, Piecewise, S, Symbol

from fusionerr.symbolic.core.assumptions import Branches
from fusionerr.symbolic.core.node import Defined, Polynomial


class _Jump(Polynomial, Defined):
    """A function that is constant on each of its `pieces`."""

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        if not (x.is_number and x.is_comparable):
            return None
        return next((value for value, when in cls(x, evaluate=False).pieces() if when), None)

    def meaning(self) -> Expr:
        *others, (last, _) = self.pieces()
        return Piecewise(*others, (last, True))

    def jumps(self, x: Symbol) -> bool:
        return True

    def may_vanish(self) -> bool:
        return True


class Step(_Jump):
    """1 above 0, and otherwise 0."""

    corners = (0,)
    sign = r"\theta"

    def pieces(self) -> Branches:
        return [(S.One, self.args[0] > 0), (S.Zero, self.args[0] <= 0)]

    def fdiff(self, argindex: int = 1) -> Expr:
        return Impulse(self.args[0])


class Impulse(_Jump):
    """Dirac's δ, or with a second argument a derivative of it. As a number it is 0.

    Were a step's derivative 0, sympy would integrate the step as a constant.
    """

    @classmethod
    def eval(cls, x: Expr, order: Expr = S.Zero) -> Expr | None:
        return S.Zero if x.is_number else None

    def pieces(self) -> Branches:
        return [(S.Zero, Ne(self.args[0], 0))]

    def plain(self) -> Expr:
        return DiracDelta(*self.args)

    def fdiff(self, argindex: int = 1) -> Expr:
        return Impulse(self.args[0], sum(self.args[1:]) + 1)


class Kronecker(_Jump):
    """1 at the whole number 0, and 0 at the others."""

    def pieces(self) -> Branches:
        return [(S.One, Eq(self.args[0], 0)), (S.Zero, Ne(self.args[0], 0))]

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.Zero

    def plain(self) -> Expr:
        offset, rest = self.args[0].as_coeff_Add()
        sign = -1 if rest.could_extract_minus_sign() else 1
        return KroneckerDelta(sign * rest, -sign * offset)
