"""The base of the nodes that sum over the outcomes of a vote."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mpf
from sympy import Expr, Rational, S, Symbol

from fusionerr.arguments.parameters import exact
from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Arithmetic, exactly, in_digits, in_logs
from fusionerr.special.core.fractions import from_mpf
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.expansion import Near
from fusionerr.symbolic.core.node import Node

#: The most work, in small multiplications, for `doit`, and for a float to be rounded from it.
_MOST_EXACT_WORK, QUICK_WORK = 2 * 10**8, 2000


class Counted(Node):
    """A probability that is a sum of positive terms, as is its complement.

    A subclass gives `count` and `work`, and may give faster ways to `values`, `logs` and `digits`.
    Those are asked only once every argument is a number.
    """

    sharp_near_one = True

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        """The masses of the event and of its complement."""
        raise NotImplementedError

    def work(self) -> float:
        """About how many small multiplications `count` takes in whole numbers."""
        raise NotImplementedError

    def logs(self) -> Sequence[float]:
        return in_logs(self.count)

    def values(self) -> Sequence[float]:
        return [math.exp(log) for log in self._logs]

    def digits(self) -> Sequence[mpf]:
        return in_digits(self.count)

    def together(self, bindings: Bindings) -> np.ndarray | None:
        """Both chances at many points, where one sum serves them all, with nan for any left out."""
        return None

    def opposite(self) -> Expr:
        return Otherwise(self)

    def exact(self) -> Expr | None:
        if self.free_symbols or self.work() > _MOST_EXACT_WORK:
            return None
        return Rational(exactly(self.count)[0])

    def plain(self) -> Expr:
        if (written := self.exact()) is None:
            raise BadValue(f"{self} is too long to write out in stock sympy; leave out plain=True")
        return written

    def settled(self) -> Expr:
        return super().settled() if self.work() < 100 * QUICK_WORK else self

    def local(self, near: Near) -> Expr:
        return self if (written := self.exact()) is None else written

    def jumps(self, x: Symbol) -> bool:
        """Where it cannot be written out, nothing is known."""
        return True

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self.plain().diff(symbol)

    def compile_values(self, side: int = 0) -> Compiled:
        return self._at_each(lambda node: node._values[side], lambda chances: chances[side])

    def compile_logs(self, side: int = 0) -> CompiledLog:
        def sharp(chances: np.ndarray) -> np.ndarray:
            own, other = chances[side], chances[1 - side]
            return np.where(own < other, np.log(own), np.log1p(-other))

        log = self._at_each(lambda node: node._logs[side], sharp)
        return lambda bindings: (1, log(bindings))

    def compile_precise(self, side: int = 0) -> Compiled:
        symbols = self.free_symbols

        def compiled(bindings: Bindings) -> mpf:
            point = {symbol: Rational(from_mpf(bindings[symbol])) for symbol in symbols}
            return self.xreplace(point).digits()[side]

        return compiled

    def _at_each(
        self, read: Callable[["Counted"], float], read_many: Callable[..., Any]
    ) -> Compiled:
        symbols = list(self.free_symbols)
        if not symbols:
            return lambda bindings: np.float64(read(self))

        def at(*numbers: float) -> float:
            return read(self.xreplace(dict(zip(symbols, map(exact, numbers), strict=True))))

        def one_by_one(bindings: Bindings) -> Any:
            return np.vectorize(at, "d")(*(bindings[symbol] for symbol in symbols))[()]

        def compiled(bindings: Bindings) -> Any:
            if (chances := self.together(bindings)) is None:
                return one_by_one(bindings)
            found = read_many(chances)
            left = np.isnan(found)
            found[left] = one_by_one(bindings.take(left))
            return found

        return compiled

    @cached_property
    def _logs(self) -> Sequence[float]:
        return self.logs()

    @cached_property
    def _values(self) -> Sequence[float]:
        # A small case is rounded from its fraction, so that a worked example prints as it reads.
        if self.work() <= QUICK_WORK:
            return [float(chance) for chance in exactly(self.count)]
        return self.values()


class Otherwise(Node):
    """One minus a `Counted` node, from the complement's own sum."""

    sharp_near_one = True

    @classmethod
    def eval(cls, chance: Expr) -> Expr | None:
        return None if isinstance(chance, Counted) else 1 - chance

    def plain(self) -> Expr:
        return 1 - self.args[0]

    def opposite(self) -> Expr:
        return self.args[0]

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.NegativeOne

    def compile_values(self) -> Compiled:
        return self.args[0].compile_values(side=1)

    def compile_logs(self) -> CompiledLog:
        return self.args[0].compile_logs(side=1)

    def compile_precise(self) -> Compiled:
        return self.args[0].compile_precise(side=1)
