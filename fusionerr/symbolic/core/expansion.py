"""One-sided Taylor series and limits of nodes. What is not certain to be right is refused.

Sympy assumes that an unknown function is smooth, and continuous at infinity. Here each kink is
first resolved for the side in question, and derivatives then give the Taylor coefficients. Where a
node has no Taylor series, Gruntz's algorithm takes the limit of its elementary form, if it has
one. Throughout, x is a positive symbol that tends to 0.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, ClassVar

import sympy
from sympy import Add, Basic, Dummy, Expr, Lambda, Mul, Order, Piecewise, PoleError, S, Symbol
from sympy.series.gruntz import limitinf

from fusionerr.exceptions import Unsupported
from fusionerr.symbolic.core import assumptions
from fusionerr.symbolic.core.assumptions import ANY_SIGN, NOT_FINITE, Assumptions, Resolvable
from fusionerr.symbolic.core.complement import is_arithmetic
from fusionerr.symbolic.core.zero_test import is_half, is_zero

_JUMPS = (sympy.DiracDelta, sympy.sign, sympy.Derivative, *assumptions.STEPS)
_ELEMENTARY = (sympy.exp, sympy.log, sympy.atan, sympy.atan2, sympy.erf, sympy.erfc, sympy.tanh)
_SMALL, _LARGE = Dummy("x", positive=True), Dummy("y", positive=True)
_UNKNOWN = "the result depends on a sign that is not known, or on a function that works in floats"


class Expandable(Resolvable):
    """The base that implements sympy's `series`, `limit` and `refine` for a function."""

    #: The arguments that count something, each with its least value, or None if it has none.
    whole: ClassVar[dict[int, int | None]] = {}
    #: The highest order of a series. Without a bound, sympy expands a zero difference for ever.
    most_terms: ClassVar[int] = 32
    #: False if it has steps, or if nothing is known about them.
    continuous: Any = True

    def plain(self) -> Expr:
        """The same in stock sympy. Nodes that are left in it are rewritten in their turn."""
        raise NotImplementedError

    def elementary(self, x: Symbol) -> Expr:
        """An equal expression whose limit sympy can take, where it has no Taylor series."""
        return self.plain()

    def jumps(self, x: Symbol) -> bool:
        """Whether it may be discontinuous in x."""
        return not self.continuous

    def may_vanish(self) -> bool:
        """Whether it is 0 for some ordinary values of its symbols, and not for others."""
        return any(value == 0 and when is not S.false for value, when in self.pieces())

    def local(self, near: "Neighborhood") -> Expr:
        """An expression that equals it near the point, and whose kinks are explicit."""
        return self

    def simplified(self) -> Expr:
        """A constant node as a short fraction if it equals one, and otherwise the node."""
        return self

    def _eval_expand_basic(self, **hints: Any) -> Expr:
        # Sympy must see that F(p) - F(1/2) is 0 at p = 1/2, or it would divide by that zero.
        return self if self.free_symbols else self.simplified()

    def _eval_refine(self, condition: Any) -> Expr:
        return Assumptions().given(condition).resolve(self)

    def _eval_is_meromorphic(self, x: Symbol, a: Expr) -> None:
        return None

    def _eval_as_leading_term(self, x: Symbol, logx: Any = None, cdir: Any = 0) -> Expr:
        return _from_one_side(self, x, cdir, lambda node, t: _leading_term(node, t, logx))

    def _eval_nseries(self, x: Symbol, n: Any, logx: Any = None, cdir: Any = 0) -> Expr:
        return _from_one_side(self, x, cdir, lambda node, t: _series(node, t, n, logx))

    def _rewrite(self, pattern: Any, rule: Any, method: str, **hints: Any) -> Expr:
        """Rewrite from the outside in, so that cases which do not hold are never expanded."""
        if rule != "tractable" or (large := hints.get("limitvar")) is None:
            return super()._rewrite(pattern, rule, method, **hints)
        if not self.has(large):
            return self
        with _refusing(self):
            form = _tractable(self.xreplace({large: 1 / _SMALL}), _SMALL)
        if form is None:
            return super()._rewrite(pattern, rule, method, **hints)
        return form.xreplace({_SMALL: 1 / large}).rewrite(rule, **hints)


@dataclass(frozen=True)
class Neighborhood(Assumptions):
    """The signs that hold for all small x > 0. Those of bound variables stay unknown."""

    x: Symbol
    symbols: set[Symbol]
    #: Whether nodes take their `local` forms.
    opened: bool = False

    def given(self, condition: Any) -> "Neighborhood":
        return self

    def signs(self, expr: Expr) -> Any:
        if not self.moves(expr):
            return ANY_SIGN
        if arithmetic := is_arithmetic(expr):
            expr = sympy.cancel(expr)
        try:
            lead = expr.leadterm(self.x)[0]
        except (NotImplementedError, PoleError, ValueError):
            return ANY_SIGN
        if lead.is_zero or lead.is_positive or lead.is_negative:
            return {int(sympy.sign(lead))}
        return {-1, 1} if arithmetic and expr.has(self.x) else ANY_SIGN

    def decide(self, condition: Any) -> Any:
        decided = super().decide(condition)
        # Resolving may have removed x from both sides, which leaves an ordinary comparison.
        return Assumptions().decide(decided) if decided.is_Relational else decided

    def resolve(self, expr: Basic) -> Basic:
        if not expr.has(self.x):
            return expr
        expr = super().resolve(expr)
        if isinstance(expr, sympy.DiracDelta) and 0 not in self.signs(expr.args[0]):
            return S.Zero
        opens = self.opened and isinstance(expr, Expandable) and self.moves(expr)
        return expr.local(self) if opens else expr

    def moves(self, expr: Basic) -> bool:
        return expr.has(self.x) and expr.free_symbols <= self.symbols


def near(expr: Expr, x: Symbol, opened: bool = False) -> Expr:
    """The expression for small x, without the cases that are known not to hold there."""
    return Neighborhood(x, expr.free_symbols, opened).resolve(expr)


def tends(expr: Expr, x: Symbol) -> Expr:
    """The limit as x falls to 0."""
    if not expr.has(x):
        return expr
    ours = all(isinstance(f, Expandable) and not f.jumps(x) for f in expr.atoms(sympy.Function))
    if ours and not (value := expr.xreplace({x: S.Zero})).has(*NOT_FINITE):
        return value
    found = limitinf(expr.xreplace({x: 1 / _LARGE}), _LARGE)
    if found.has(*NOT_FINITE) and found not in NOT_FINITE[2:]:
        raise Unsupported(f"the limit depends on a sign that is not known: {found}")
    found = found.factor() if found.has(Expandable) else found
    return found.rewrite("intractable")


@contextmanager
def _refusing(node: Any) -> Iterator[None]:
    """Raise `Unsupported`. After other errors, sympy guesses a limit from the arguments' limits."""
    try:
        yield
    except (PoleError, ValueError, TypeError) as cause:
        raise Unsupported(f"{type(node).__name__} cannot be expanded here") from cause


def _from_one_side(node: Any, x: Symbol, cdir: Any, expand: Callable[[Any, Symbol], Expr]) -> Expr:
    """Expand from the side `cdir`. Where sympy passes no side, the two sides must agree."""
    with _refusing(node):
        if x.is_positive:
            return expand(node, x)
        t = Dummy("t", positive=True)
        sides = [sympy.sign(cdir)] if cdir else [1, -1]
        first, *other = (expand(node.xreplace({x: s * t}), t).subs(t, s * x) for s in sides)
    if other and (first.removeO() - other[0].removeO()).expand() != 0:
        raise Unsupported(f"the two sides of {type(node).__name__} differ here")
    return first


def _is_node(form: Expr, node: Expr, x: Symbol) -> bool:
    """Whether resolving a node has left it as it was, and it still depends on x."""
    return form == node and isinstance(node, Expandable) and node.has(x)


def _elementary(node: Any, x: Symbol, functions: tuple[type, ...]) -> Expr:
    """The node's stock form for small x. It is refused if it needs any but these functions."""
    form = near(node.elementary(x), x)
    allowed = (Expandable, *functions, Add, Mul, sympy.Pow, Symbol)
    parts = sympy.preorder_traversal(form.xreplace(dict.fromkeys(form.atoms(Expandable), Dummy())))
    if form == node or not all(isinstance(part, allowed) or not part.has(x) for part in parts):
        _check_whole(node, x)
        raise Unsupported(f"{type(node).__name__} has no expansion at this point")
    # These two are built unevaluated, for the sake of their digits.
    return form.replace(sympy.atan2, sympy.atan2).replace(sympy.erfc, sympy.erfc)


def _for_series(node: Expr, x: Symbol) -> Expr:
    """The node for small x. Of the tails of a distribution, only an algebraic one has a series."""
    form = near(node, x)
    if _is_node(form, node, x) and len(node.args) == 1 and tends(node.args[0], x).is_infinite:
        return _elementary(node, x, (sympy.atan, sympy.atan2))
    return form


def _leading_term(node: Expr, x: Symbol, logx: Any) -> Expr:
    if not _is_node(form := _for_series(node, x), node, x):
        return form.as_leading_term(x, logx=logx)
    step, coefficients = _taylor(node, x)
    order, lead = next(term for term in enumerate(coefficients) if term[1] != 0)
    factors = Mul.make_args(sympy.factor_terms(lead))
    if any(isinstance(factor, Expandable) and factor.may_vanish() for factor in factors):
        raise Unsupported(f"the leading term depends on whether {lead} is 0")
    return lead * step.as_leading_term(x, logx=logx) ** order if order else lead


def _series(node: Expr, x: Symbol, n: Any, logx: Any) -> Expr:
    if not _is_node(form := _for_series(node, x), node, x):
        return form.nseries(x, n=n, logx=logx)
    step, coefficients = _taylor(node, x)
    lead, power = step.leadterm(x, logx=logx)
    if not (power.is_Rational and power > 0) or lead.has(x):
        raise Unsupported(f"{step} is no power series")
    terms = list(islice(coefficients, max(0, int(sympy.ceiling(n / power)))))
    step, total = step.nseries(x, n=n, logx=logx).removeO(), S.Zero
    for coefficient in reversed(terms):
        # Products are multiplied out, but not the arguments of functions.
        product = sympy.expand_mul(total * step, deep=False)
        total = (coefficient + product + Order(x**n, x)).removeO()
    return total + Order(x**n, x)


def _taylor(node: Any, x: Symbol) -> tuple[Expr, Iterator[Expr]]:
    """A step that falls to 0 with x, and the coefficient of each of its powers."""
    _check_whole(node, x)
    t = Dummy("t", positive=True)
    moving = [argument for argument in node.args if argument.has(x)]
    if len(moving) > 1 or not isinstance(moving[0], Expr) or isinstance(moving[0], Lambda):
        # The square root is that of rho, in the noise that members share.
        root = 2 if node.has(sympy.sqrt(x)) else 1
        return x ** (S.One / root), _coefficients(node.xreplace({x: t**root}), t, node.most_terms)
    (argument,) = moving
    if (start := tends(argument, x)).has(*NOT_FINITE):
        raise Unsupported(f"{type(node).__name__} has no Taylor series at {start}")

    def along(side: int) -> Iterator[Expr]:
        args = (start + side * t if each == argument else each for each in node.args)
        found = _coefficients(node.func(*args), t, node.most_terms)
        return (side**order * coefficient for order, coefficient in enumerate(found))

    signs = Neighborhood(x, node.free_symbols).signs(argument - start)
    sides = [along(side) for side in (1, -1) if side in signs or 0 in signs]
    return argument - start, _agreed(sides)


def _agreed(sides: list[Iterator[Expr]]) -> Iterator[Expr]:
    for first, *others in zip(*sides, strict=True):
        if others and others[0] != first and (others[0] - first).expand() != 0:
            raise Unsupported("the series depends on a sign that is not known")
        yield first


def _coefficients(expr: Expr, x: Symbol, most: int) -> Iterator[Expr]:
    """The Taylor coefficients at 0, from derivatives whose kinks are resolved for x > 0."""
    for order in count():
        if order > most:
            raise Unsupported(f"this series is available up to the power {most}")
        if order:
            expr = near(near(expr, x, opened=True).diff(x) / order, x, opened=True)
        elif not _is_continuous(expr := near(expr, x), x):
            expr = near(expr, x, opened=True)
        if not _is_continuous(expr, x):
            raise Unsupported(_UNKNOWN)
        value = expr.xreplace({x: S.Zero})
        roots = (part.base for part in expr.atoms(sympy.Pow) if not part.exp.is_Integer)
        if value.has(*NOT_FINITE[:2]) or any(b.has(x) and b.subs(x, 0) == 0 for b in roots):
            raise Unsupported("there is no Taylor series at this point")
        value = value.replace(lambda f: isinstance(f, Expandable), Expandable._eval_expand_basic)
        # At p = 1/2 symmetry makes the error 1/2, and every other coefficient 0. Sympy cannot see
        # that in an integral, and would divide by what it takes for a small number.
        if value.has(Expandable):
            value = S.Half if order == 0 and is_half(value) else S.Zero if is_zero(value) else value
        yield value


def _check_whole(expr: Expr, x: Symbol) -> None:
    for part in expr.atoms(Expandable):
        if any(part.args[index].has(x) for index in part.whole):
            raise Unsupported(
                f"{type(part).__name__} has no series in a number of members; "
                "for the limit, give the model L=sympy.oo"
            )


def _is_continuous(expr: Expr, x: Symbol) -> bool:
    """Whether no part jumps in x. Jumps in an integral's own variable do not matter."""

    def jumps(part: Basic) -> bool:
        if isinstance(part, Piecewise):
            return any(when.has(x) for _, when in part.args)
        return part.jumps(x) if isinstance(part, Expandable) else isinstance(part, _JUMPS)

    moving = filter(Neighborhood(x, expr.free_symbols).moves, sympy.preorder_traversal(expr))
    return not any(map(jumps, moving))


def _tractable(node: Expr, x: Symbol) -> Expr | None:
    """A form that Gruntz's algorithm can take, or None if the node is one."""
    if not _is_node(form := near(node, x), node, x):
        return form
    moving = [argument for argument in node.args if argument.has(x)]
    if len(moving) == 1 and isinstance(moving[0], Expr) and not node.has(Lambda):
        with suppress(Unsupported):
            next(_taylor(node, x)[1])
            return None
    return _elementary(node, x, _ELEMENTARY)
