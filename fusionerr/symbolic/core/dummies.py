"""The dummy variables of integrals and sums, and `Functional`, the base of the nodes for those."""

from typing import Any

from sympy import DiracDelta, Dummy, Expr, Lambda, S, Symbol, powsimp

from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.core.step_functions import Impulse

# Fixed indices keep them equal across processes, and distinct from every symbol of a user's.
i, j, r = (Dummy(name, dummy_index=index, integer=True) for index, name in enumerate("ijr"))
s, t, u, v, x, z = (Dummy(name, dummy_index=index) for index, name in enumerate("stuvxz", 3))


class Sealed(Lambda):
    """A `Lambda` that passes for an atom, so that `sympy.cse` takes nothing out of its body."""

    is_Atom = True


class Functional(Node):
    """A node whose first argument is a `Lambda` of one variable.

    The body must have no `Piecewise` in that variable, since `simplify` would move the condition
    outside. `Step` takes its place.
    """

    most_terms = 8

    def __new__(cls, function: Lambda, *rest: Any, **options: Any) -> Expr:
        sealed = Expr.__new__(Sealed, function.signature, function.expr)
        return super().__new__(cls, sealed, *rest, **options)

    @property
    def variable(self) -> Symbol:
        return self.args[0].variables[0]

    @property
    def body(self) -> Expr:
        return self.args[0].expr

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

    def doit(self, **hints: Any) -> Expr:
        # Written out, the body would lose the nodes that keep it accurate.
        node = self.func(self.args[0], *(part.doit(**hints) for part in self.args[1:]))
        closed = node.exact() if isinstance(node, type(self)) else None
        return node if closed is None else closed

    def as_text(self, *parts: str) -> str:
        """The node as text, given the text of its body, its variable and its other arguments."""
        body, variable, *rest = parts
        return f"{type(self).__name__}({', '.join([f'{variable} -> {body}', *rest])})"

    def _sympystr(self, printer: Any) -> str:
        # Sympy prefixes a dummy with an underscore, which is needed only if two names clash.
        clash = self.variable.name in {symbol.name for symbol in self.free_symbols}
        variable = self.variable if clash else Symbol(self.variable.name)
        body = self.body.xreplace({self.variable: variable})
        return self.as_text(*map(printer._print, (body, variable, *self.args[1:])))
