"""Piecewise formulas, and replacements for `Piecewise`, `Max` and `Min` with right limits."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import And, Basic, Eq, Expr, Mod, Not, Or, Piecewise, S, Symbol, false, true
from sympy.functions.elementary.piecewise import ExprCondPair

from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.cancellation import CheckedSum
from fusionerr.symbolic.core.complement import complement, is_arithmetic
from fusionerr.symbolic.core.expansion import Expandable
from fusionerr.symbolic.core.integrands import Impulse
from fusionerr.symbolic.core.node import Node, Polynomial, domain


def cases(*branches: tuple[Callable[[], Expr], Any]) -> Expr:
    """A `Piecewise` that does not build the cases which cannot apply."""
    kept = []
    for build, when in branches:
        if when not in (false, False):
            kept.append((build(), when))
        if when in (true, True):
            break
    return Piecewise(*kept)


def by_parity(L: Expr, odd: Callable[[], Expr], even: Callable[[], Expr]) -> Expr:
    """One formula for odd L, and another for even L."""
    return cases((odd, Eq(Mod(L, 2), 1)), (even, True))


def for_algebra(expr: Basic, outermost: bool = True) -> Basic:
    """The expression as users get it, with `Cases`, on which sympy's calculus can be trusted.

    A sum that subtracts nothing is left unchecked, so that sympy can see into it.
    """
    if not expr.has(Piecewise, sympy.Max, sympy.Min, CheckedSum):
        return expr
    if isinstance(expr, CheckedSum) and all(x.as_coeff_Mul()[0] > 0 for x in expr.args[0].args):
        return for_algebra(expr.args[0], outermost)
    inside = outermost and not isinstance(expr, Node)
    args = [for_algebra(argument, inside) for argument in expr.args]
    if isinstance(expr, Piecewise):
        return Cases(*args)
    if outermost and isinstance(expr, sympy.Max | sympy.Min):
        return (Max if isinstance(expr, sympy.Max) else Min)(*args, evaluate=False)
    # Sympy's cache would hand back the sum with its own Max in it, which is equal.
    if (expr.is_Add or expr.is_Mul) and tuple(args) == expr.args:
        return expr._from_args(args)
    return expr.func(*args)


class Cases(Polynomial):
    """The same as `Piecewise`, but of another class, so that sympy's rule for limits is avoided.

    That rule takes the case that holds at the point instead of next to it, and skips any case that
    it cannot decide.
    """

    inline = True
    class_key = Piecewise.class_key

    def __new__(cls, *branches: Any, **options: Any) -> Expr:
        pairs = [ExprCondPair(*branch) for branch in branches]
        pairs = [pair for pair in pairs if pair.cond is not false]
        pairs = pairs[: next((i + 1 for i, pair in enumerate(pairs) if pair.cond is true), None)]
        if not pairs:
            return S.NaN
        while len(pairs) > 1 and pairs[-1].cond is true and pairs[-1].expr == pairs[-2].expr:
            del pairs[-2]
        if pairs[0].cond is true:
            return pairs[0].expr
        if pairs[-1].cond is true and isinstance(pairs[-1].expr, Cases):
            pairs[-1:] = pairs[-1].expr.args
        return super().__new__(cls, *pairs, **options)

    def plain(self) -> Expr:
        return Piecewise(*self.args, evaluate=False)

    def opposite(self) -> Expr:
        return Cases(*((complement(expr), when) for expr, when in self.args))

    def domain(self, symbols: set[Symbol]) -> Any:
        sizes = (part.args[0] for _, when in self.args for part in when.atoms(Mod))
        within, rest = [], true
        for expr, when in self.args:
            if not when.free_symbols <= symbols:
                return true
            within.append(And(rest, when, domain(expr, symbols)))
            rest = And(rest, Not(when))
        return And(Or(*within), *(Eq(Mod(L, 1), 0) & (L >= 1) for L in sizes))

    def under(self, known: Assumptions) -> Expr:
        return Cases(*known.surviving(self.args))

    def jumps(self, x: Symbol) -> bool:
        return any(when.has(x) for _, when in self.args)

    def may_vanish(self) -> bool:
        return any(expr == 0 or expr.has(Cases) for expr, _ in self.args)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        """Differentiate each case, except those that hold at a single value of the symbol."""
        kept = [(expr, when) for expr, when in self.args if not _is_point(when, symbol)]
        slopes = Cases(*((expr.diff(symbol), when) for expr, when in kept))
        # With a derivative of 0, sympy would integrate a staircase as a constant.
        return slopes if slopes != 0 else _impulses(kept, symbol)


def _is_point(condition: Any, symbol: Symbol) -> bool:
    if isinstance(condition, Or):
        return all(_is_point(part, symbol) for part in condition.args)
    return isinstance(condition, Eq) and condition.has(symbol) and is_arithmetic(condition.lhs)


def _impulses(branches: list[tuple[Expr, Any]], symbol: Symbol) -> Expr:
    """The derivative of cases that are constant in the symbol."""
    if len(branches) < 2:
        return S.Zero
    (first, when), *rest = branches
    total = Cases((0, when), (_impulses(rest, symbol), true))
    if when.is_Relational and when.rel_op not in ("==", "!="):
        lead = when.gts - when.lts
        total += (first - Cases(*rest)) * Impulse(lead) * lead.diff(symbol)
    return total


class _Extreme(Expandable):
    """Sympy's `Max` or `Min`, and equal to that, with the series that it lacks."""

    stock: Any

    def __new__(cls, *args: Any, **options: Any) -> Expr:
        if S.ComplexInfinity in args or S.NaN in args:
            return S.NaN  # As in a case that does not apply, where sympy's own would raise.
        found = cls.stock(*args, **options)
        return Expr.__new__(cls, *found.args) if type(found) is cls.stock else found

    @property
    def _argset(self) -> frozenset[Expr]:
        return frozenset(self.args)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, self.stock) and self.args == other.args

    def __hash__(self) -> int:
        return hash(self.stock(*self.args, evaluate=False))


class Max(_Extreme, sympy.Max):
    stock = sympy.Max


class Min(_Extreme, sympy.Min):
    stock = sympy.Min
