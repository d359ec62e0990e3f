"""The base of the sympy functions that stand for the unstable parts of formulas."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from sympy import (
    And,
    Basic,
    Eq,
    Expr,
    Float,
    Function,
    I,
    Integral,
    Lambda,
    Max,
    Min,
    Mod,
    Piecewise,
    S,
    Symbol,
    sympify,
)
from sympy.concrete.expr_with_limits import AddWithLimits
from sympy.printing.precedence import PRECEDENCE

from fusionerr.exceptions import BadValue, spelled
from fusionerr.symbolic.core import compiler, lambdified
from fusionerr.symbolic.core.bindings import Bindings, Compilable, Compiled, CompiledLog, cached
from fusionerr.symbolic.core.expansion import Expandable, Neighborhood
from fusionerr.symbolic.core.precise import guarded, precise, precise_probabilities
from fusionerr.symbolic.core.printing import Latex, Pretty, like
from fusionerr.symbolic.core.zero_test import is_half

# Sympy calls `evalf` at a low precision to find signs. Up to this many bits, floats answer it.
_FLOAT_BITS = 42
# The working precision that a plain `evalf()` of 15 digits reaches, with our guard bits.
_MOST_BITS = 135
_SHORT_DENOMINATOR = 10**60


class Node(Expandable, Compilable):
    """A function that knows its stock form, its derivative, and how to get its value right.

    A subclass gives `plain`, `fdiff`, `log_kernel` and `precise_kernel`; a probability gives
    `opposite` too. The rest has defaults. Kernels get one number or a flat array for each
    argument, and run with NumPy's warnings off. Outside the domain that `whole`, `probabilities`
    and `correlations` declare, the node is nan.
    """

    #: The arguments that kernels get as a `Probability`.
    probabilities: ClassVar[tuple[int, ...]] = ()
    #: The places of the arguments that are correlations, from 0 to 1.
    correlations: ClassVar[tuple[int, ...]] = ()
    #: The function's name in LaTeX. Without one, it is shown as its stock form.
    sign: ClassVar[str] = ""
    #: Whether `str` too shows the expression that it is `displayed` as, and not its own name.
    inline: ClassVar[bool] = False
    #: Whether it is printed first in a product, as a density is.
    leads: ClassVar[bool] = False
    #: The value on arrays, where there is a faster way to it than through its logarithm.
    kernel: ClassVar[Any] = None
    #: The logarithm on arrays, with an absolute error near 1e-13 or its own rounding. A node
    #: that cannot underflow may leave it out.
    log_kernel: ClassVar[Any] = None
    #: The value at mpmath's working precision.
    precise_kernel: ClassVar[Any] = None

    def __new__(cls, *args: Any, **options: Any) -> Expr:
        args = tuple(map(sympify, args))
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

    def compile_values(self) -> Compiled:
        if self.kernel is None:
            return compiler.from_logs(compiler.logs(self))
        return self._calling(self.kernel, compiler.values, compiler.probabilities)

    def compile_logs(self) -> CompiledLog:
        if self.log_kernel is None:
            return compiler.log_of_value(self)
        log = self._calling(self.log_kernel, compiler.values, compiler.probabilities)
        return lambda bindings: (1, log(bindings))

    def compile_precise(self) -> Compiled:
        return self._calling(self.precise_kernel, precise, precise_probabilities)

    def _calling(self, kernel: Any, number: Any, probability: Any) -> Compiled:
        parts = [
            (probability if index in self.probabilities else number)(argument)
            for index, argument in enumerate(self.args)
        ]
        return compiler.apply(kernel, parts)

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

    def _eval_is_commutative(self) -> bool:
        return True

    def _eval_is_real(self) -> bool:
        return True

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        if prec <= _FLOAT_BITS:
            with np.errstate(all="ignore"):
                sign, log = compiler.logs(self)(Bindings())
            return Float(float(sign) * mp.exp(float(log)), precision=prec)
        return Float(_in_bits(self, prec), precision=prec)

    def simplified(self) -> Expr:
        return _simplified(self)

    def doit(self, **hints: Any) -> Expr:
        node = super().doit(**hints)
        closed = node.exact() if isinstance(node, type(self)) else None
        return node if closed is None else closed

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        """The chain rule, with `fdiff`. A derivative in a whole number stays unevaluated."""
        if any(self.args[index].diff(symbol) != 0 for index in self.whole):
            return None
        return super()._eval_derivative(symbol)

    @property
    def listed(self) -> tuple[Expr, ...]:
        """The arguments that are shown after the `sign`."""
        return self.args

    def _pretty(self, printer: Any) -> Any:
        printer = like(Pretty, printer)
        return printer.called(self.sign, self, self.listed) if self.sign else self.drawn(printer)

    def displayed(self) -> Expr:
        """The expression that is printed for a node that has no `sign`."""
        return self.plain()

    def drawn(self, printer: Pretty) -> Any:
        """How a terminal shows a node that has no `sign`."""
        return printer._print(self.displayed())

    def _sympystr(self, printer: Any) -> str:
        if not self.inline:
            return printer._print_Function(self)
        return printer.parenthesize(self.displayed(), PRECEDENCE["Mul"], strict=True)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        printer = like(Latex, printer)
        if self.sign:
            text = rf"{self.sign}\left({', '.join(map(printer._print, self.listed))}\right)"
        else:
            text = self.shown(printer)
        if exp is None:
            return text
        closed = self.sign or (text.startswith(r"\left[") and text.endswith(r"\right]"))
        return rf"{{{text}}}^{{{exp}}}" if closed else rf"\left({text}\right)^{{{exp}}}"

    def shown(self, printer: Any) -> str:
        """The LaTeX of a node that has no `sign`."""
        text = printer._print(form := self.displayed())
        return rf"\left[{text}\right]" if form.is_Add else text

    def _numpycode(self, printer: Any) -> str:
        return lambdified.code(self, printer, "node_in_floats")

    _pythoncode = _numpycode

    def _mpmathcode(self, printer: Any) -> str:
        return lambdified.code(self, printer, "node_in_mpmath")


class Defined(Node):
    """A node that is evaluated through a stable expression of other things."""

    def meaning(self) -> Expr:
        """The expression that the node stands for."""
        raise NotImplementedError

    def plain(self) -> Expr:
        return self.meaning()

    def simplified(self) -> Expr:
        return S.Zero if self.meaning() == 0 else super().simplified()

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        has_own = type(self).fdiff is not Node.fdiff
        return super()._eval_derivative(symbol) if has_own else self.meaning().diff(symbol)

    def local(self, near: Neighborhood) -> Expr:
        """If it is defined by cases, the case that holds near the point, where that is decided."""
        if not self.meaning().has(Piecewise, Max, Min):
            return self
        chosen = near.resolve(self.meaning())
        return self if chosen.has(Piecewise, Max, Min) else chosen

    def jumps(self, x: Symbol) -> bool:
        return self.meaning().has(Piecewise)

    def evaluated_as(self) -> Expr:
        """An equal expression, which is compiled where the node has no kernel."""
        return self.meaning()

    def compile_values(self) -> Compiled:
        return super().compile_values() if self.kernel else compiler.values(self.evaluated_as())

    def compile_logs(self) -> CompiledLog:
        return super().compile_logs() if self.log_kernel else compiler.logs(self.evaluated_as())

    def compile_precise(self) -> Compiled:
        return super().compile_precise() if self.precise_kernel else precise(self.evaluated_as())


class WrittenOut(Node):
    """A node whose algebra is that of its stock form, which exists only while it is short."""

    #: The refusal of a node that is too long.
    too_long: ClassVar[str] = "{node} is too long to write out in stock sympy; leave out {option}"

    def written(self) -> Expr | None:
        """The stock form, or None if it would be too long."""
        return self.exact()

    def plain(self) -> Expr:
        if (written := self.written()) is None:
            raise BadValue(
                self.too_long.format(*self.args, node=self, option=spelled("plain=True"))
            )
        return written

    def local(self, near: Neighborhood) -> Expr:
        return self if (written := self.written()) is None else written

    def jumps(self, x: Symbol) -> bool:
        """Its discontinuities are unknown until it is written out."""
        return True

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
        return self if (written := self.written()) == self else written.rewrite(Piecewise)

    def written(self) -> Expr:
        """The polynomials, or the node itself where they would be too long."""
        return self.plain()


@cached
def _in_bits(node: Node, bits: int) -> mpf:
    """Cached, since sympy evaluates a node repeatedly, for example to sort terms for printing."""
    return guarded(node, {}, bits)


@cached
def _simplified(node: Node) -> Expr:
    value = node.doit()
    if value.is_Rational:
        return value if value.q < _SHORT_DENOMINATOR else node
    # At p = 1/2 symmetry makes an integral 1/2.
    return S.Half if node.has(Lambda) and not node.has(Inexact) and is_half(node) else node


def _is_undefined(argument: Basic) -> bool:
    argument = argument.expr if isinstance(argument, Lambda) else argument
    imaginary = isinstance(argument, Expr) and argument.is_number and argument.has(I)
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


class Inexact(Node):
    """A node that has neither a stock form nor more digits than a float."""

    #: What the node is, for the message that refuses more.
    limitation: ClassVar[str]
    #: The absolute error, below which a value is refused. It is 0 where the error is relative.
    resolution: ClassVar[float] = 0.0

    def plain(self) -> Expr:
        raise BadValue(
            f"{spelled('plain=True')} is not possible: the formula rests on {self.limitation}"
        )

    def displayed(self) -> Expr:
        return Function(type(self).__name__)(*self.args)

    def jumps(self, x: Symbol) -> bool:
        """Its discontinuities are unknown, so it is assumed to have some."""
        return True

    def local(self, near: Neighborhood) -> Expr:
        return self

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        if symbol not in self.free_symbols:
            return S.Zero
        raise BadValue(f"this derivative is not available: the formula rests on {self.limitation}")

    def compile_precise(self) -> Compiled:
        return through_floats(self, self.limitation)


def through_floats(node: Node, limitation: str) -> Compiled:
    """The node's float value as an mpf, which serves `evalf` for as many digits as a float has."""
    log, symbols = compiler.logs(node), node.free_symbols

    def compiled(bindings: Bindings) -> Any:
        if mp.prec > _MOST_BITS:
            raise BadValue(f"more digits are not available: the formula rests on {limitation}")
        with np.errstate(all="ignore"):
            sign, found = log(Bindings((symbol, float(bindings[symbol])) for symbol in symbols))
        return float(sign) * mp.exp(mpf(float(found)))

    return compiled
