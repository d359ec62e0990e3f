"""An expression without the cases that are known not to arise.

`Facts` knows what is assumed, and `Near` what holds next to a point.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import sympy
from sympy import And, Basic, Eq, Expr, Heaviside, Max, Min, Ne, Not, Or, Piecewise, S, false, true

#: The signs of the left side less the right under which each relation holds.
SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
ANY_SIGN = frozenset({-1, 0, 1})
ROUNDINGS = (sympy.floor, sympy.ceiling, sympy.Mod)

Branches = list[tuple[Expr, Any]]


class Resolvable(Expr):
    """A function that may be simpler where something is known."""

    def pieces(self) -> Branches:
        """Simpler forms, each with a condition under which the function equals it."""
        return []

    def under(self, known: "Knowledge") -> Expr:
        """The same, with the cases gone from its arguments and from itself."""
        node = rebuilt(self, map(known.resolve, self.args))
        pieces = node.pieces() if isinstance(node, Resolvable) else []
        return next((piece for piece, when in pieces if known.decide(when) is true), node)


class Knowledge(ABC):
    """It tells the signs that an expression may have. All else follows from those."""

    @abstractmethod
    def signs(self, expr: Expr) -> Iterable[int]:
        """Which of -1, 0 and 1 cannot be ruled out."""

    def given(self, condition: Any) -> "Knowledge":
        """What is known where a condition holds too."""
        return self

    def where(self, variable: sympy.Symbol, value: Expr) -> "Knowledge":
        """What is known where a bound variable stands for a value."""
        return self

    def rounded(self, expr: Expr) -> Expr:
        """A floor, a ceiling or a remainder, worked out as far as is known."""
        return expr

    def resolve(self, expr: Basic) -> Basic:
        """The expression, with only the cases that may arise."""
        if isinstance(expr, Resolvable):
            return expr.under(self)
        if isinstance(expr, Piecewise):
            return Piecewise(*self.surviving(expr.args))
        if isinstance(expr, Heaviside):
            x, tie = expr.args
            return self.resolve(Piecewise((0, x < 0), (tie, Eq(x, 0)), (1, True)))
        if not expr.args or not expr.has(Resolvable, Piecewise, Heaviside, Max, Min, *ROUNDINGS):
            return expr
        expr = rebuilt(expr, map(self.resolve, expr.args))
        if isinstance(expr, Max | Min):
            return self.extreme(expr)
        return self.rounded(expr) if isinstance(expr, ROUNDINGS) else expr

    def decide(self, condition: Any) -> Any:
        """True or false, or what is left open of the condition."""
        if isinstance(condition, And | Or | Not):
            return condition.func(*map(self.decide, condition.args))
        condition = self.resolve(S(condition))
        if not condition.is_Relational:
            return condition
        possible = {*self.signs(condition.lhs - condition.rhs)}
        wanted = SIGNS[condition.rel_op] & possible
        if not wanted or wanted == possible:
            return true if wanted else false
        # All but one value: a limit can tell that, where it cannot tell a sign.
        return Ne(*condition.args) if possible - wanted == {0} else condition

    def surviving(self, branches: Iterable[Any]) -> Branches:
        """The cases that may arise, each resolved by its own condition."""
        kept: Branches = []
        known = self
        for expr, condition in branches:
            if (when := known.decide(condition)) is not false:
                kept.append((known.given(when).resolve(expr), when))
            if when is true:
                break
            known = known.given(Not(when))
        while len(kept) > 1 and kept[-1][1] is true and _covers(kept[-1][0], *kept[-2]):
            del kept[-2]
        return kept or [(S.NaN, true)]

    def extreme(self, extreme: Max | Min) -> Expr:
        """A maximum or a minimum without the arguments that cannot be it."""
        ahead = 1 if isinstance(extreme, Max) else -1
        kept = list(extreme.args)
        for one in extreme.args:
            if any(ahead not in self.signs(one - other) for other in kept if other != one):
                kept.remove(one)
        return rebuilt(extreme, kept)


def _covers(general: Expr, special: Expr, when: Any) -> bool:
    """Whether the case for one value of a symbol says no more than the general formula does."""
    if not (isinstance(when, Eq) and when.lhs.is_Symbol and when.rhs.is_Number):
        return False
    gap = (general - special).xreplace({when.lhs: when.rhs})
    return not gap.has(sympy.Lambda) and gap.expand() == 0


def rebuilt(expr: Any, args: Iterable[Basic]) -> Any:
    """The expression with other arguments. Where they are the same, nothing is evaluated anew."""
    args = tuple(args)
    return expr if args == expr.args else expr.func(*args)
