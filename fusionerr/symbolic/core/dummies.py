"""The dummy variables of integrals and sums, and `Functional`, the base of the nodes for those."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from sympy import DiracDelta, Dummy, Expr, Lambda, S, Symbol, powsimp

from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.core.step_functions import Impulse

# Fixed indices keep them equal across processes, and distinct from every symbol of a user's.
i, j, r = (Dummy(name, dummy_index=index, integer=True) for index, name in enumerate("ijr"))
s, t, u, v, x, z = (Dummy(name, dummy_index=index) for index, name in enumerate("stuvxz", 3))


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
