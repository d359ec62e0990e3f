"""Removing the cases of an expression that cannot arise.

`Assumptions` finds the signs that an expression may have by Fourier–Motzkin elimination, since
sympy's `ask` cannot tell that b > p - 1/2 makes (b - p + 1/2)/b positive. It decides what is
linear, or a product of two linear terms, and leaves any other case in place.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import combinations, product
from typing import Any, NamedTuple

import sympy
from sympy import And, Basic, Dummy, Eq, Expr, Max, Min, Not, Or, Piecewise, S, Symbol, false, true
from sympy.assumptions import AppliedPredicate
from sympy.logic.boolalg import to_nnf

#: The signs of the left side less the right under which each relation holds.
SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
ANY_SIGN = frozenset({-1, 0, 1})
ROUNDINGS = (sympy.floor, sympy.ceiling, sympy.Mod)
STEPS = (sympy.Heaviside, *ROUNDINGS)

Branches = list[tuple[Expr, Any]]


class Resolvable(Expr):
    """A function that may be simpler where something is known."""

    def pieces(self) -> Branches:
        """Simpler forms, each with a condition under which the function equals it."""
        return []

    def under(self, known: "Assumptions") -> Expr:
        """The same, with the cases gone from its arguments and from itself."""
        node = rebuilt(self, map(known.resolve, self.args))
        pieces = node.pieces() if isinstance(node, Resolvable) else []
        return next((piece for piece, when in pieces if known.decide(when) is true), node)


def rebuilt(expr: Any, args: Iterable[Basic]) -> Any:
    """The expression with other arguments. Where they are the same, nothing is evaluated anew."""
    args = tuple(args)
    return expr if args == expr.args else expr.func(*args)


# Sympy's predicates go by their names here, since the first use of `Q` is slow.
_COMPARISONS = {
    "positive": ">", "nonnegative": ">=", "negative": "<", "nonpositive": "<=",
    "zero": "==", "nonzero": "!=",
    "gt": ">", "ge": ">=", "lt": "<", "le": "<=", "eq": "==", "ne": "!=",
}  # fmt: skip
#: A whole number is a m + b for a whole m. These are a and b.
_STRIDES = {"integer": (1, 0), "even": (2, 0), "odd": (2, 1)}
NOT_FINITE = (S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity)
_MOST_CONJUNCTIONS, _MOST_BOUNDS, _MOST_TERMS = 64, 400, 12


class _Bound(NamedTuple):
    """`expr` is above 0, or with `strict` false it is at least 0."""

    expr: Expr
    strict: bool


@dataclass(frozen=True)
class _Conjunction:
    """Inequalities that all hold, and the integer symbols, each with its form a m + b."""

    bounds: tuple[_Bound, ...] = ()
    strides: tuple[tuple[Symbol, tuple[int, int]], ...] = ()

    def bounded(self, expr: Expr, strict: bool) -> "_Conjunction":
        return replace(self, bounds=(*self.bounds, _Bound(expr, strict)))

    def steps(self, expr: Expr) -> dict[Symbol, Expr]:
        """Each whole symbol in terms of a whole number m of its own."""
        strides = [(s, (1, 0)) for s in expr.free_symbols if s.is_integer]
        strides += [(s, (2, int(s.is_odd))) for s in expr.free_symbols if s.is_odd is not None]
        strides = sorted([*strides, *self.strides], key=lambda pair: pair[1])
        return {s: a * Dummy("m", dummy_index=hash(s), integer=True) + b for s, (a, b) in strides}

    @lru_cache(1024)  # noqa: B019
    def is_possible(self, about: Expr = S.One) -> bool:
        """Whether the bounds that bear on an expression, or else all, may hold together."""
        if any({(s, (2, 0)), (s, (2, 1))} <= {*self.strides} for s, _ in self.strides):
            return False
        bounds = _linked(about, self.bounds) if about.free_symbols else list(self.bounds)
        whole = sympy.Tuple(*(bound.expr for bound in bounds))
        bounds += _self_evident(whole)
        steps = self.steps(whole)
        rows = [_row(_Bound(expr.xreplace(steps), strict)) for expr, strict in bounds]
        return _is_feasible([*rows, *_products(rows)])

    def signs(self, expr: Expr) -> set[int]:
        if expr.is_Mul:
            return {math.prod(each) for each in product(*map(self.signs, expr.args))}
        if expr.is_Pow and expr.exp.is_Integer:
            return {s ** abs(int(expr.exp)) for s in self.signs(expr.base) if s or expr.exp > 0}
        if expr.is_Pow and self.signs(expr.base) == {1}:
            return {1}
        if expr.is_number:
            told = {-1: expr.is_negative, 0: expr.is_zero, 1: expr.is_positive}
            return {sign for sign in told if told[sign] is not False}
        conjunctions = {
            -1: self.bounded(-expr, True),
            0: self.bounded(expr, False).bounded(-expr, False),
            1: self.bounded(expr, True),
        }
        return {sign for sign, branch in conjunctions.items() if branch.is_possible(expr)}

    def given(self, condition: Any) -> list["_Conjunction"]:
        """The ways in which a condition may hold. One that is not understood adds nothing."""
        if isinstance(condition, Or):
            return [branch for part in condition.args for branch in self.given(part)]
        if isinstance(condition, And):
            return list(reduce(_narrowed, condition.args, (self,)))
        if stride := _stride(condition):
            return [replace(self, strides=(*self.strides, stride))]
        if not condition.is_Relational or condition.has(*NOT_FINITE):
            return [] if condition is false else [self]
        top, bottom = _exactly(condition.lhs - condition.rhs).as_numer_denom()
        if len(below := self.signs(bottom) - {0}) != 1:
            return [self]
        top, signs = top * below.pop(), SIGNS[condition.rel_op]
        if signs == {0}:
            return [self.bounded(top, False).bounded(-top, False)]
        return [self.bounded(sign * top, 0 not in signs) for sign in signs - {0}]


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """A disjunction of `conjunctions`. `values` says what bound variables stand for."""

    conjunctions: tuple[_Conjunction, ...] = (_Conjunction(),)
    values: tuple[tuple[Symbol, Expr], ...] = ()

    @property
    def are_possible(self) -> bool:
        return any(branch.is_possible() for branch in self.conjunctions)

    def given(self, condition: Any) -> "Assumptions":
        """What is known where a condition holds too."""
        relations = {each: _as_relation(each) for each in S(condition).atoms(AppliedPredicate)}
        condition = to_nnf(S(condition).xreplace(relations).xreplace(dict(self.values)), False)
        return replace(self, conjunctions=_narrowed(self.conjunctions, condition))

    def where(self, variable: Symbol, value: Expr) -> "Assumptions":
        return replace(self, values=(*self.values, (variable, value)))

    def signs(self, expr: Expr) -> set[int]:
        """Which of -1, 0 and 1 cannot be ruled out."""
        expr = _exactly(expr.xreplace(dict(self.values)))
        if expr.has(*NOT_FINITE) or len(expr.args) > _MOST_TERMS:
            return {*ANY_SIGN}
        factored = sympy.factor_terms(sympy.Mul(*map(sympy.expand_mul, expr.as_numer_denom())))
        possible = (branch for branch in self.conjunctions if branch.is_possible())
        return {sign for branch in possible for sign in branch.signs(factored)} or {*ANY_SIGN}

    def rounded(self, expr: Expr) -> Expr:
        """A floor, a ceiling or a remainder, worked out as far as is known."""

        def in_one(branch: _Conjunction) -> Expr:
            steps = branch.steps(expr)
            back = {
                m: (symbol - step.xreplace({m: 0})) / step.coeff(m)
                for symbol, step in steps.items()
                for m in step.free_symbols
            }
            worked = expr.xreplace(steps)
            return expr if worked.has(expr.func) else worked.xreplace(back)

        found = {in_one(branch) for branch in self.conjunctions if branch.is_possible()}
        return found.pop() if len(found) == 1 else expr

    def resolve(self, expr: Basic) -> Basic:
        """The expression, with only the cases that may arise."""
        if isinstance(expr, Resolvable) and not isinstance(expr, Max | Min):
            return expr.under(self)
        if isinstance(expr, Piecewise):
            return Piecewise(*self.surviving(expr.args))
        if isinstance(expr, sympy.Heaviside):
            x, tie = expr.args
            return self.resolve(Piecewise((0, x < 0), (tie, Eq(x, 0)), (1, True)))
        if not expr.args or not expr.has(Resolvable, Piecewise, Max, Min, *STEPS):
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
        possible = self.signs(condition.lhs - condition.rhs)
        wanted = SIGNS[condition.rel_op] & possible
        if not wanted or wanted == possible:
            return true if wanted else false
        # Only equality would falsify it. A limit can decide `Ne` where it cannot decide a sign.
        return sympy.Ne(*condition.args) if possible - wanted == {0} else condition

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


def _narrowed(conjunctions: Any, condition: Any) -> Any:
    """The ways in which a condition may hold too. If they are too many, it is left unused."""
    narrowed = tuple(each for branch in conjunctions for each in branch.given(condition))
    return narrowed if len(narrowed) <= _MOST_CONJUNCTIONS else conjunctions


def _exactly(expr: Expr) -> Expr:
    return expr.xreplace({x: sympy.Rational(str(x)) for x in expr.atoms(sympy.Float)})


def _as_relation(predicate: AppliedPredicate) -> Any:
    """One of sympy's `Q` as a comparison, as far as it is one."""
    name, (left, right) = str(predicate.function.name), [*predicate.arguments, S.Zero][:2]
    if not predicate.free_symbols:
        return predicate if (holds := sympy.ask(predicate)) is None else S(holds)
    if name in _STRIDES:
        return Eq(sympy.Mod(left, _STRIDES[name][0]), _STRIDES[name][1])
    return sympy.Rel(left, right, _COMPARISONS[name]) if name in _COMPARISONS else predicate


def _stride(condition: Any) -> tuple[Symbol, tuple[int, int]] | None:
    """The symbol that a condition calls whole, odd or even."""
    if isinstance(condition, Eq | sympy.Ne) and isinstance(condition.lhs, sympy.Mod):
        symbol, divisor = condition.lhs.args
        if symbol.is_Symbol and divisor == 1 and condition == Eq(condition.lhs, 0):
            return symbol, (1, 0)
        if symbol.is_Symbol and divisor == 2 and condition.rhs in (0, 1):
            # Formulas ask the parity of L alone, which is odd if it is not even.
            return symbol, (2, int(isinstance(condition, Eq) == (condition.rhs == 1)))
    return None


def _linked(expr: Expr, bounds: tuple[_Bound, ...]) -> list[_Bound]:
    """The bounds that share a symbol with the expression, or with another that does."""
    symbols, found = expr.free_symbols, []
    while more := [b for b in bounds if b not in found and b.expr.free_symbols & symbols]:
        found += more
        symbols = symbols.union(*(bound.expr.free_symbols for bound in more))
    return found


def _self_evident(expr: Expr) -> Iterator[_Bound]:
    """The signs that symbols and functions declare, and the bounds on a floor or a ceiling."""
    for part in expr.atoms(Symbol, sympy.Function):
        if part.is_nonnegative or part.is_nonpositive:
            yield _Bound(part if part.is_nonnegative else -part, part.is_zero is False)
        if isinstance(part, sympy.floor | sympy.ceiling):
            lost = (part.args[0] - part) * (1 if isinstance(part, sympy.floor) else -1)
            yield from (_Bound(lost, False), _Bound(1 - lost, True))


#: A bound as the coefficient of each monomial, 1 among them, and whether it is strict.
_Row = tuple[dict[Expr, Fraction], bool]


def _row(bound: _Bound) -> _Row:
    terms = sympy.expand_mul(bound.expr).as_coefficients_dict()
    row = {term: Fraction(factor.p, factor.q) for term, factor in terms.items() if factor}
    unknowns = [term for term in row if term != 1]
    if len(unknowns) != 1 or not unknowns[0].is_integer:
        return row, bound.strict
    # A whole number that is above 1/2 is at least 1.
    (term,) = unknowns
    least = -row.get(S.One, Fraction(0)) / abs(row[term])
    least = Fraction(math.floor(least) + 1 if bound.strict else math.ceil(least))
    return {term: row[term] / abs(row[term]), S.One: -least}, False


def _products(rows: list[_Row]) -> Iterator[_Row]:
    """The products of two bounds that have no monomial but those in the rows."""
    monomials = {S.One}.union(*(row for row, _ in rows))
    monomials |= {factor for term in monomials for factor in sympy.Mul.make_args(term)}
    if all(not (term.is_Mul or term.is_Pow) for term in monomials):
        return
    for (first, strict), (second, also) in combinations(rows, 2):
        row: dict[Expr, Fraction] = {}
        for a, b in product(first, second):
            row[a * b] = row.get(a * b, Fraction(0)) + first[a] * second[b]
        if row.keys() <= monomials:
            yield row, strict and also


def _is_feasible(rows: list[_Row]) -> bool:
    """Fourier–Motzkin elimination, with each monomial taken as an independent unknown."""
    while len(rows) <= _MOST_BOUNDS:
        unknowns = [term for row, _ in rows for term in row if term != 1 and row[term]]
        if not unknowns:
            return all((row.get(S.One, 0), not strict) > (0, False) for row, strict in rows)
        term = min(dict.fromkeys(unknowns), key=unknowns.count)
        lower, upper = ([r for r in rows if side * r[0].get(term, 0) > 0] for side in (1, -1))
        rows = [r for r in rows if not r[0].get(term)] + [
            ({t: a.get(t, 0) / a[term] - b.get(t, 0) / b[term] for t in a | b}, strict or also)
            for (a, strict), (b, also) in product(lower, upper)
        ]
    return True
