"""The node for an integral, by adaptive Clenshaw-Curtis quadrature in floats or in mpmath.

Its integrand is an expression like any other, from which its corners and centres are read.
"""

from functools import cached_property, partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import sympy
from mpmath import mpf
from sympy import Abs, Add, Basic, Dummy, Expr, Lambda, Max, Min, Mul, Poly, Pow, S, Symbol, oo
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from fusionerr.exceptions import BadValue, Refusal
from fusionerr.special.core import quadrature, quadrature_precise
from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.atoms import Option
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import columns, precise
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Functional, Step
from fusionerr.symbolic.core.node import Inexact, Node, plain
from fusionerr.symbolic.distributions import Distribution, NormalPDF
from fusionerr.symbolic.sums import IrwinHallSlope

_HIGHEST_DEGREE = 500
_INFINITIES = {Option(str(end)): end for end in (-oo, oo)}


class Quadrature(Functional):
    """The integral of a `Lambda` between two limits, of which the first is not the greater."""

    batch: Any = 256
    inline = True

    def __new__(cls, function: Lambda, *ends: Any, **options: Any) -> Expr:
        # Sympy takes no limit of an expression that has an infinity anywhere in it.
        words = (Option(str(end)) if end in (-oo, oo) else end for end in ends)
        return super().__new__(cls, function, *words, **options)

    @cached_property
    def ends(self) -> list[Expr]:
        return [_INFINITIES.get(end, end) for end in self.args[1:]]

    @classmethod
    def eval(cls, integrand: Lambda, low: Expr, high: Expr) -> Expr | None:
        if low == high or integrand.expr == 0:
            return S.Zero
        everywhere = low in _INFINITIES and high in _INFINITIES
        return _normal_mean(integrand.expr, integrand.variables[0]) if everywhere else None

    @cached_property
    def corners(self) -> list[Expr]:
        """The values of the variable at which the integrand may not be smooth."""
        nodes = self.body.atoms(Distribution, Step)
        found = {self._where(node.args[0], corner) for node in nodes for corner in node.corners}
        # A user's own noise may be written in cases.
        found |= {self._where(lead, S.Zero) for lead in turning_points(self.body)}
        return sorted(found - {None}, key=str)

    @cached_property
    def centres(self) -> list[Expr]:
        """The zeros of the integrand's linear parts. A peak far out lies near one of them."""
        x, known, found = self.variable, self.free_symbols, set()
        for total in self.body.atoms(Add):
            start, rest = total.as_independent(x, as_Add=True)
            slope = Add(*(term / x for term in Add.make_args(rest)))
            if rest != 0 and (start.free_symbols | slope.free_symbols) <= known:
                found.add(-start / slope)
        return sorted({S.Zero, *found}, key=str) if found else []

    def _where(self, argument: Expr, value: Expr) -> Expr | None:
        """The value of the variable at which an argument that is linear in it has this value."""
        if argument.has(Inexact):
            return None
        slope = argument.diff(self.variable)
        linear = slope != 0 and not slope.has(self.variable, Node)
        if linear and argument.free_symbols <= {self.variable, *self.free_symbols}:
            return (value - argument.xreplace({self.variable: S.Zero})) / slope
        return None

    @cached_property
    def _in_cases(self) -> bool:
        return self.body.has(sympy.Piecewise)

    @cached_property
    def _factors(self) -> tuple[Expr | None, Expr]:
        """Where all the integrals have one range, the factor that they share; and the rest."""
        if not self.symbols or self.corners or any(end.free_symbols for end in self.ends):
            return None, self.body
        factors = Mul.make_args(self.body)
        alike, rest = sympy.sift(factors, lambda f: f.free_symbols <= {self.variable}, binary=True)
        return Mul(*alike), Mul(*rest)

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        alike, rest = self._factors
        common = None if alike is None else partial(self.integrand(Bindings(), alike), None)
        low, high, *marks = columns([*self.ends, *self.corners, *self.centres], bindings)
        corners, centres = marks[: len(self.corners)], marks[len(self.corners) :]
        body = self.integrand(bindings, rest)
        return quadrature.integrate(body, low, high, corners, common, centres, self._in_cases)

    def precise_at(self, bindings: Bindings) -> mpf:
        low, high, *corners = (precise(at)(bindings) for at in (*self.ends, *self.corners))
        centres = [precise(at)(bindings) for at in self.centres]
        floats = Bindings({symbol: np.float64(bindings[symbol]) for symbol in self.symbols})
        start, stop, *places = np.array([low, high, *corners, *centres], float)[:, None]
        with np.errstate(all="ignore"):
            peaks = quadrature.Integrals(self.integrand(floats), start, stop, places).peaks()
        if peaks.size:
            corners += [*centres, *map(mpf, peaks.ravel())]
        body = precise(self.body)
        return quadrature_precise.integrate(
            lambda x: body(bindings.bind(self.variable, x)), low, high, corners
        )

    def plain(self) -> Expr:
        # Sympy's own quadrature is slow and rough across a corner.
        known = self.is_number and all(end.is_Number for end in self.ends)
        ranges = self.ranges() if known else [self.ends]
        return Add(*(sympy.Integral(plain(self.body), (self.variable, *ends)) for ends in ranges))

    def ranges(self) -> list[Any]:
        """The ranges between corners, where the limits are numbers."""
        low, high = self.ends
        return list(pairwise(sorted({low, high, *(c for c in self.corners if low < c < high)})))

    def displayed(self) -> Expr:
        return sympy.Integral(self.body, (self.variable, *self.ends))

    def exact(self) -> Expr | None:
        """An integrand that is a rational polynomial between its corners is integrated."""
        low, high = self.ends
        if self.free_symbols or not (low.is_Rational and high.is_Rational):
            return None
        x, total = self.variable, S.Zero
        for left, right in self.ranges():
            try:
                piece = plain(Assumptions().given((x > left) & (x < right)).resolve(self.body))
            except Refusal:  # A part has no stock form, or one that is too long.
                return None
            if not piece.is_polynomial(x) or any(f.exp > _HIGHEST_DEGREE for f in piece.atoms(Pow)):
                return None
            if not (area := sympy.poly(piece.doit(), x).integrate()).domain.is_QQ:
                return None
            total += area.eval(right) - area.eval(left)
        return total

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        if self._hides_jump(self.body, symbol):
            raise BadValue(f"there is no derivative: {symbol} moves a jump in an integral")
        total = self.over_slope(self.body.diff(symbol))
        for limit, side in zip(self.ends, (-1, 1), strict=True):
            if limit.has(symbol):
                total += side * self.args[0](limit) * limit.diff(symbol)
        return total + Add(*(self._jump(step, symbol) for step in self.body.atoms(Step)))

    def _hides_jump(self, part: Basic, symbol: Symbol) -> bool:
        """Whether the symbol moves a jump of the integrand, other than a step that is followed."""
        if not (part.has(symbol) and part.has(self.variable)):
            return False
        if isinstance(part, Step):
            return self._where(part.args[0], 0) is None
        if isinstance(part, Functional):
            return part.has(Step, sympy.Heaviside)
        if isinstance(part, ExprCondPair):
            moved = part.cond.has(symbol) and part.cond.has(self.variable)
            return moved or self._hides_jump(part.expr, symbol)
        if isinstance(part, IrwinHallSlope) and part.jumps(symbol):
            return True
        inside = (self._hides_jump(each, symbol) for each in part.args)
        return isinstance(part, sympy.Heaviside) or any(inside)

    def _jump(self, step: Step, symbol: Symbol) -> Expr:
        """What the integral gains as the symbol moves a step of the integrand along."""
        if (place := self._where(step.args[0], 0)) is None:
            return S.Zero
        height = self.body.xreplace({step: S.One}) - self.body.xreplace({step: S.Zero})
        slope = step.args[0].diff(self.variable)
        speed = step.args[0].diff(symbol) / slope * (2 * Step(slope) - 1)
        low, high = self.ends
        inside = Step(place - low) * Step(high - place)
        return (height * speed).xreplace({self.variable: place}) * inside


class DoubleQuadrature(Quadrature, Inexact):
    """An integral of an integral. In mpmath it would take hours."""

    limitation = "a double integral, which is taken in floats"
    continuous = True


def turning_points(expr: Expr) -> set[Expr]:
    """The expressions that are 0 where one case of a function gives way to another."""
    leads = {case.lhs - case.rhs for case in expr.atoms(Relational)}
    leads |= {step.args[0] for step in expr.atoms(Abs, sympy.Heaviside, sympy.sign)}
    leads |= {a - b for each in expr.atoms(Max, Min) for a, b in combinations(each.args, 2)}
    return {branch for lead in leads for branch in _branches(lead)}


def _branches(expr: Expr) -> set[Expr]:
    """The expression with each extreme and each modulus in it taken in every way."""
    for part in expr.atoms(Abs, Max, Min):
        ways = (part.args[0], -part.args[0]) if isinstance(part, Abs) else part.args
        return {branch for way in ways for branch in _branches(expr.xreplace({part: way}))}
    return {expr}


def _normal_mean(body: Expr, variable: Symbol) -> Expr | None:
    """The integral against the normal density of a polynomial, or of a symmetric step."""
    weight = body / NormalPDF(variable)
    is_step = isinstance(weight, Node) and not weight.has(Functional)
    if is_step and complement(weight) == weight.xreplace({variable: -variable}):
        return S.Half
    density = Dummy()
    weight = body.xreplace({NormalPDF(variable): density})
    if not weight.is_polynomial(variable, density):
        return None
    terms = Poly(weight, variable, density).terms()
    if any(times != 1 for (_, times), _ in terms):
        return None
    return Add(*(factor * sympy.factorial2(n - 1) for (n, _), factor in terms if n % 2 == 0))
