"""The base of the sympy functions that stand for the unstable parts of formulas."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import sympy
from mpmath import mp, mpf
from sympy import And, Basic, Eq, Expr, Float, Integral, Lambda, Mod, Piecewise, S, Symbol
from sympy.concrete.expr_with_limits import AddWithLimits
from sympy.printing.precedence import PRECEDENCE

from fusionerr.exceptions import BadValue, spelled
from fusionerr.symbolic.core import compiler, lambdified
from fusionerr.symbolic.core.bindings import Bindings, Compilable, Compiled, cached
from fusionerr.symbolic.core.compiler import guarded, precise, probabilities
from fusionerr.symbolic.core.expansion import Expandable, Neighborhood
from fusionerr.symbolic.core.printing import Latex, Pretty, Text
from fusionerr.symbolic.core.zero_test import is_half

# Sympy calls `evalf` at a low precision to find signs. Up to this many bits, floats answer it.
_FLOAT_BITS = 42
# The working precision that a plain `evalf()` of 15 digits reaches, with our guard bits.
_MOST_BITS = 135
_SHORT_DENOMINATOR = 10**60


class Node(Expandable, Compilable):
    """A function that knows its stock form, its derivative, and how to get its value right.

    A subclass gives `plain`, and a probability gives `opposite` too. Without an `fdiff`, the
    derivative is that of `plain`. Outside the domain that `whole`, `probabilities` and
    `correlations` declare, the node is nan.

    A node is evaluated by kernels, which take one number or a flat array for each argument, or by
    methods, which take the `Bindings`. Both run with NumPy's warnings off. Of the value and the
    logarithm, either follows from the other, and a node with neither is `evaluated_as` an
    expression.
    """

    is_commutative = is_real = True
    #: The arguments that kernels get as a `Probability`.
    probabilities: ClassVar[tuple[int, ...]] = ()
    #: The places of the arguments that are correlations, from 0 to 1.
    correlations: ClassVar[tuple[int, ...]] = ()
    #: The kernel, or the method, for the value.
    kernel: Any = None
    value_at: Any = None
    #: The kernel for the logarithm, with an absolute error near 1e-13 or its own rounding, or the
    #: method for the sign and the logarithm.
    log_kernel: Any = None
    log_at: Any = None
    #: The kernel, or the method, for the value at mpmath's working precision.
    precise_kernel: Any = None
    precise_at: Any = None
    #: If it is not 0, `log_at` gets at most so many points at a time, and always gives arrays.
    batch: Any = 0
    #: The function's name in LaTeX. Without one, it is shown as what is `displayed`.
    latex_name: Any = ""
    #: Whether `str` too shows what is `displayed`, and not the name of the class.
    inline: ClassVar[bool] = False
    #: Whether it is printed first in a product, as a density is.
    leads: ClassVar[bool] = False

    def __new__(cls, *args: Any, **options: Any) -> Expr:
        args = tuple(map(sympy.sympify, args))
        conditions = cls._conditions(args, lambda each: each.is_Number)
        if any(map(_is_undefined, args)) or not all(conditions):
            return S.NaN
        return super().__new__(cls, *args, **options)

    @classmethod
    def _conditions(cls, args: tuple[Expr, ...], wanted: Any) -> Iterator[Any]:
        """The conditions of the node's domain on those arguments that are `wanted`."""
        for index, least in cls.whole.items():
            if wanted(n := args[index]):
                yield S.false if n.is_infinite else Eq(Mod(n, 1), 0)
                yield least is None or n >= least
        for q in filter(wanted, (args[index] for index in cls.probabilities + cls.correlations)):
            yield And(q >= 0, q <= 1)

    def domain(self, symbols: set[Symbol]) -> Any:
        """The condition on these symbols under which the node and those in it have a value."""

        def can_fail(argument: Expr) -> bool:
            return argument.free_symbols <= symbols and not argument.has(Node)

        own = self._conditions(self.args, can_fail)
        return And(*own, *(domain(argument, symbols) for argument in self.args))

    def exact(self) -> Expr | None:
        """What `doit` gives, where the arguments allow a closed form."""
        return None

    def evaluated_as(self) -> Expr:
        return self.plain()

    def compile_values(self) -> Compiled:
        if self.kernel or self.value_at:
            return self.value_at or self.calling(self.kernel)
        if self.log_kernel or self.log_at:
            return compiler.from_logs(compiler.logs(self))
        return compiler.values(self.evaluated_as())

    def compile_logs(self) -> Compiled:
        if self.log_kernel:
            return compiler.positive(self.calling(self.log_kernel))
        if batch := self.batch:
            return lambda bindings: bindings.only(self.symbols).in_batches(self.log_at, batch)
        if self.kernel or self.value_at or self.log_at:
            return self.log_at or compiler.log_of_value(self)
        return compiler.logs(self.evaluated_as())

    def compile_precise(self) -> Compiled:
        if self.precise_kernel:
            return self.calling(self.precise_kernel, precise)
        if not (self.precise_at or isinstance(self, Inexact)):
            return precise(self.evaluated_as())
        return self._through_floats if self._inexact else self.precise_at

    def calling(self, kernel: Any, compile_: Any = compiler.values) -> Compiled:
        """Compile a call of a kernel with the node's arguments."""
        parts = [
            probabilities(part, compile_) if place in self.probabilities else compile_(part)
            for place, part in enumerate(self.args)
        ]
        return compiler.apply(kernel, parts)

    def arguments(self, bindings: Bindings, compile_: Any = compiler.values) -> Any:
        """What a kernel would get."""
        return self.calling(lambda *arguments: arguments, compile_)(bindings)

    def _through_floats(self, bindings: Bindings) -> mpf:
        """The float value as an mpf, which serves `evalf` for as many digits as a float has."""
        if mp.prec > _MOST_BITS:
            limitation = self._inexact.limitation
            raise BadValue(f"more digits are not available: the formula rests on {limitation}")
        return self._from_log(Bindings((s, float(bindings[s])) for s in self.symbols))

    @np.errstate(all="ignore")
    def _from_log(self, point: Bindings) -> mpf:
        sign, log = compiler.logs(self)(point)
        return float(sign) * mp.exp(float(log))

    @cached_property
    def _inexact(self) -> Any:
        """The first part that has no more digits than a float, if there is one."""
        return next((x for x in sympy.preorder_traversal(self) if isinstance(x, Inexact)), None)

    @cached_property
    def symbols(self) -> set[Symbol]:
        """The free symbols, which sympy would search for each time."""
        return self.free_symbols

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return (4, 0, cls.__name__) if cls.leads else super().class_key()

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    @classmethod
    def _should_evalf(cls, arg: Basic) -> int:
        # Sympy would turn a node of floats into a float, and lose its complement.
        return -1

    @cached
    def _eval_evalf(self, prec: int) -> Expr | None:
        """Cached, since sympy evaluates a node repeatedly, for example to sort terms."""
        if self.symbols:
            return None
        value = self._from_log(Bindings()) if prec <= _FLOAT_BITS else guarded(self, {}, prec)
        return Float(value, precision=prec)

    @cached
    def simplified(self) -> Expr:
        if (value := self.doit()).is_Rational:
            return value if value.q < _SHORT_DENOMINATOR else self
        # At p = 1/2 symmetry makes an integral 1/2.
        return S.Half if self.has(Lambda) and not self._inexact and is_half(self) else self

    def doit(self, **hints: Any) -> Expr:
        node = super().doit(**hints)
        closed = node.exact() if isinstance(node, type(self)) else None
        return node if closed is None else closed

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        """A derivative in a whole number stays unevaluated."""
        if any(self.args[index].diff(symbol) != 0 for index in self.whole):
            return None
        has_own = type(self).fdiff is not Node.fdiff
        return super()._eval_derivative(symbol) if has_own else self.plain().diff(symbol)

    def listed(self) -> tuple[Expr, ...]:
        """The arguments that are shown after the `latex_name`."""
        return self.args

    def displayed(self) -> Expr:
        return self.plain()

    def typeset(self, printer: Latex) -> str:
        """The node in LaTeX."""
        if name := self.latex_name:
            return rf"{name}\left({', '.join(map(printer._print, self.listed()))}\right)"
        text = printer._print(form := self.displayed())
        is_open = form.is_Add or form.has(sympy.Derivative)
        return rf"\left[{text}\right]" if is_open else text

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = self.typeset(Latex.like(printer, self))
        if exp is None:
            return text
        closed = self.latex_name or (text.startswith(r"\left[") and text.endswith(r"\right]"))
        return rf"{{{text}}}^{{{exp}}}" if closed else rf"\left({text}\right)^{{{exp}}}"

    def _pretty(self, printer: Any) -> Any:
        printer = Pretty.like(printer, self)
        return printer.called(self) if self.latex_name else printer._print(self.displayed())

    def _sympystr(self, printer: Any) -> str:
        printer = Text.like(printer, self)
        if not self.inline:
            return printer._print_Function(self)
        return printer.parenthesize(self.displayed(), PRECEDENCE["Mul"], strict=True)

    def _numpycode(self, printer: Any) -> str:
        return lambdified.code(self, printer, "node_in_floats")

    _pythoncode = _numpycode

    def _mpmathcode(self, printer: Any) -> str:
        return lambdified.code(self, printer, "node_in_mpmath")


class Defined(Node):
    """A node whose stock form is short, and may be in cases."""

    def simplified(self) -> Expr:
        return S.Zero if self.plain() == 0 else super().simplified()

    def local(self, near: Neighborhood) -> Expr:
        """The case that holds near the point, where that is decided."""
        in_cases = (Piecewise, sympy.Max, sympy.Min)
        if not self.plain().has(*in_cases):
            return self
        return self if (chosen := near.resolve(self.plain())).has(*in_cases) else chosen


class WrittenOut(Node):
    """A node whose algebra is that of its stock form, which exists only while it is short."""

    #: The refusal of a node that is too long.
    too_long: ClassVar[str] = "{node} is too long to write out in stock sympy; leave out {option}"
    continuous = False

    def written(self) -> Expr | None:
        """The stock form, or None if it would be too long."""
        return self.exact()

    def plain(self) -> Expr:
        if (written := self.written()) is None:
            option = spelled("plain=True")
            raise BadValue(self.too_long.format(*self.args, node=self, option=option))
        return written

    def local(self, near: Neighborhood) -> Expr:
        return self if (written := self.written()) is None else near.resolve(written)

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        """It stays unevaluated until the number of members is given."""
        given = all(self.args[index].is_Integer for index in self.whole)
        return self.plain().diff(symbol) if given else None


class Polynomial(Node):
    """A node that is a polynomial between its corners, so that sympy can integrate it."""

    def _eval_Integral(self, *limits: Any, **options: Any) -> Expr:
        if (cases := self.rewrite(Piecewise)).has(Node):
            return AddWithLimits.__new__(Integral, self, *limits, **options)
        return Integral(cases, *limits, **options)

    def _eval_rewrite_as_Piecewise(self, *args: Any, **hints: Any) -> Expr:
        return self if (written := self.polynomials()) == self else written.rewrite(Piecewise)

    def polynomials(self) -> Expr:
        """The stock form, or the node itself where that would be too long."""
        return self.plain()


class Inexact(Node):
    """A node that has neither a stock form nor more digits than a float."""

    #: What the node is, for the message that refuses more.
    limitation: ClassVar[str]
    #: The absolute error, below which a value is refused. It is 0 where the error is relative.
    resolution: ClassVar[float] = 0.0
    continuous = False

    def plain(self) -> Expr:
        option = spelled("plain=True")
        raise BadValue(f"{option} is not possible: the formula rests on {self.limitation}")

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        raise BadValue(f"this derivative is not available: the formula rests on {self.limitation}")


def _is_undefined(argument: Basic) -> bool:
    argument = argument.expr if isinstance(argument, Lambda) else argument
    imaginary = isinstance(argument, Expr) and argument.is_number and argument.has(S.ImaginaryUnit)
    return argument in (S.NaN, S.ComplexInfinity) or (imaginary and not argument.is_real)


def domain(expr: Basic, symbols: set[Symbol]) -> Any:
    """The condition on these symbols under which every node in the expression has a value."""
    if isinstance(expr, Node):
        return expr.domain(symbols)
    return And(*(domain(argument, symbols) for argument in expr.args))


def plain(expr: Basic) -> Basic:
    """The expression in stock sympy alone."""
    if isinstance(expr, Node):
        return plain(expr.plain())
    return expr.func(*map(plain, expr.args)) if expr.has(Node) else expr
