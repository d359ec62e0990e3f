"""The base of the sympy functions that stand for the unstable parts of formulas."""

from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from sympy import Basic, Expr, Float, Integral, S, Sum, Symbol, erf, erfc

from fusionerr.symbolic.core import compiler, lambdified
from fusionerr.symbolic.core.compiled import Bindings, Compilable, Compiled, CompiledLog
from fusionerr.symbolic.core.precise import guarded, precise, precise_chances

# Sympy asks for a few bits whenever it wants a sign. Floats answer that at once.
_GLANCE = 30
# What sympy asks for on its way to the 15 digits of a plain `evalf()`, with our guard bits.
_MOST_BITS = 135


class Node(Compilable):
    """A function that knows its stock form, its derivative, and how to get its value right.

    A subclass gives `plain`, `fdiff`, `log_kernel` and `precise_kernel`; a probability gives
    `opposite` too. The rest has defaults. Kernels get one number or a flat array for each
    argument, and run with NumPy's warnings off.
    """

    #: The arguments that kernels get as a `Chance`.
    chances: ClassVar[tuple[int, ...]] = ()
    #: The function's name in LaTeX. Without one, it is shown as its stock form.
    sign: ClassVar[str] = ""
    #: The value on arrays, where there is a faster way to it than through its logarithm.
    kernel: ClassVar[Any] = None
    #: The logarithm on arrays, with an absolute error near 1e-13 or its own rounding.
    log_kernel: ClassVar[Any] = None
    #: The value at mpmath's working precision.
    precise_kernel: ClassVar[Any] = None

    def plain(self) -> Expr:
        """The same in stock sympy. Nodes that are left in it are rewritten in their turn."""
        raise NotImplementedError

    def exact(self) -> Expr | None:
        """What `doit` gives, where the arguments allow a closed form."""
        return None

    def compile_values(self) -> Compiled:
        if self.kernel is None:
            return compiler.from_logs(compiler.logs(self))
        return self._calling(self.kernel, compiler.values, compiler.chances)

    def compile_logs(self) -> CompiledLog:
        log = self._calling(self.log_kernel, compiler.values, compiler.chances)
        return lambda bindings: (1, log(bindings))

    def compile_precise(self) -> Compiled:
        return self._calling(self.precise_kernel, precise, precise_chances)

    def _calling(self, kernel: Any, number: Any, chance: Any) -> Compiled:
        parts = [
            (chance if index in self.chances else number)(argument)
            for index, argument in enumerate(self.args)
        ]
        return lambda bindings: kernel(*[part(bindings) for part in parts])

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
        if self.free_symbols or self.has(S.NaN, S.ComplexInfinity):
            return None
        if prec <= _GLANCE:
            with np.errstate(all="ignore"):
                sign, log = compiler.logs(self)(Bindings())
            return Float(float(sign) * mp.exp(float(log)), precision=prec)
        return Float(guarded(self, {}, prec), precision=prec)

    def doit(self, **hints: Any) -> Expr:
        node = super().doit(**hints)
        closed = node.exact() if isinstance(node, type(self)) else None
        return node if closed is None else closed

    def _eval_rewrite(self, rule: Any, args: tuple[Basic, ...], **hints: Any) -> Basic | None:
        return plain(self) if rule in (Sum, Integral, erf, erfc) else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        if self.sign:
            text = rf"{self.sign}\left({', '.join(map(printer._print, self.args))}\right)"
        else:
            text = self.shown(printer)
        if exp is None:
            return text
        closed = self.sign or (text.startswith(r"\left[") and text.endswith(r"\right]"))
        return rf"{{{text}}}^{{{exp}}}" if closed else rf"\left({text}\right)^{{{exp}}}"

    def shown(self, printer: Any) -> str:
        """The LaTeX of a node that has no `sign`."""
        return rf"\left[{printer._print(self.plain())}\right]"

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

    def compile_values(self) -> Compiled:
        return super().compile_values() if self.kernel else compiler.values(self.meaning())

    def compile_logs(self) -> CompiledLog:
        return super().compile_logs() if self.log_kernel else compiler.logs(self.meaning())

    def compile_precise(self) -> Compiled:
        return super().compile_precise() if self.precise_kernel else precise(self.meaning())


def grouped(printer: Any, expr: Expr) -> str:
    """The LaTeX of an expression, in brackets if it is a sum or a fraction."""
    text = printer._print(expr)
    loose = expr.is_Add or expr.is_Mul or (expr.is_Rational and not expr.is_Integer)
    return rf"\left({text}\right)" if loose else text


def plain(expr: Basic) -> Basic:
    """The expression in stock sympy alone."""
    if isinstance(expr, Node):
        return plain(expr.plain())
    return expr.func(*map(plain, expr.args)) if expr.has(Node) else expr


class Inexact(Node):
    """A node that has neither a stock form nor more digits than a float."""

    #: What the node is, for the message that refuses more.
    limitation: ClassVar[str]
    #: The absolute error, below which a value means nothing. 0 where the error is relative.
    resolution: ClassVar[float] = 0.0

    def plain(self) -> Expr:
        raise ValueError(f"plain=True is not possible: the formula rests on {self.limitation}")

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        if symbol not in self.free_symbols:
            return S.Zero
        raise ValueError(f"this derivative cannot be had: the formula rests on {self.limitation}")

    def compile_precise(self) -> Compiled:
        return through_floats(self, self.limitation)


def through_floats(node: Node, limitation: str) -> Compiled:
    """The node's float value as an mpf, which serves `evalf` for as many digits as a float has."""
    log, symbols = compiler.logs(node), node.free_symbols

    def compiled(bindings: Bindings) -> Any:
        if mp.prec > _MOST_BITS:
            raise ValueError(f"more digits cannot be had: the formula rests on {limitation}")
        with np.errstate(all="ignore"):
            sign, found = log(Bindings((symbol, float(bindings[symbol])) for symbol in symbols))
        return float(sign) * mp.exp(mpf(float(found)))

    return compiled
