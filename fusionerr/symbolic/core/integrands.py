"""What integrals and sums are made of: their variables, steps, and the base of their nodes."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from sympy import DiracDelta, Dummy, Expr, Lambda, Ne, Piecewise, S, Symbol, powsimp

from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.assumptions import Branches
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.node import Node, Polynomial

# Fixed indices keep them equal across processes, and distinct from every symbol of a user's.
i, j, r = (Dummy(name, dummy_index=index, integer=True) for index, name in enumerate("ijr"))
s, t, u, v, x, z = (Dummy(name, dummy_index=index) for index, name in enumerate("stuvxz", 3))


class Step(Polynomial):
    """1 above 0, and otherwise 0."""

    corners, continuous = (0,), False
    latex_name = r"\theta"

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return S(int(bool(x > 0))) if x.is_number and x.is_comparable else None

    def pieces(self) -> Branches:
        return [(S.One, self.args[0] > 0), (S.Zero, self.args[0] <= 0)]

    def plain(self) -> Expr:
        return Piecewise((1, self.args[0] > 0), (0, True))

    def fdiff(self, argindex: int = 1) -> Expr:
        return Impulse(self.args[0])


class Impulse(Polynomial):
    """Dirac's δ, or with a second argument a derivative of it. As a number it is 0.

    Were a step's derivative 0, sympy would integrate the step as a constant.
    """

    continuous = False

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


class Sealed(Lambda):
    """A `Lambda` that passes for an atom, so that `sympy.cse` takes nothing out of its body."""

    is_Atom = True

    def doit(self, **hints: Any) -> Expr:
        # Written out, the body would lose the nodes that keep it accurate.
        return self


class Functional(Node):
    """A node whose first argument is a `Lambda` of one variable.

    The body must have no `Piecewise` in that variable, since `simplify` would move the condition
    outside. `Step` takes its place.
    """

    most_terms = 8

    def __new__(cls, function: Lambda, *rest: Any, **options: Any) -> Expr:
        sealed = Expr.__new__(Sealed, function.signature, function.expr)
        return super().__new__(cls, sealed, *rest, **options)

    @cached_property
    def variable(self) -> Symbol:
        return self.args[0].variables[0]

    @property
    def body(self) -> Expr:
        return self.args[0].expr

    def integrand(self, bindings: Bindings, body: Expr | None = None) -> Callable[..., Any]:
        """The sign and the log of a body, given rows of the bindings and the variable in each."""
        logs = compiler.logs(self.body if body is None else body)
        return lambda rows, at: logs(bindings.bind(self.variable, at, rows))

    def over(self, body: Expr) -> Expr:
        """The same node with another body."""
        return self.func(Lambda(self.args[0].variables, body), *self.args[1:])

    def over_slope(self, body: Expr) -> Expr:
        """The same node over a derivative of its body, for a node that is linear in it."""
        # A Dirac delta in the parameters is 0 wherever the derivative exists. The caller must add
        # the contribution of a delta in the variable.
        body = body.replace(lambda part: isinstance(part, DiracDelta | Impulse), lambda _: S.Zero)
        if body == 0:
            return S.Zero
        # Joining x**n / x keeps a derivative finite where x is 0.
        return self.over(powsimp(body, combine="exp"))
