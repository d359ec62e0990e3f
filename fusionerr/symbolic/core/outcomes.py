"""The base of the nodes that sum a probability over the outcomes of a vote.

One routine of each node does the sum in any arithmetic: logarithms, mpmath, exact fractions or,
where the members' accuracies have symbols, polynomials.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mpf
from sympy import QQ, Dummy, Expr, Rational, S, default_sort_key, nsimplify
from sympy.polys.rings import PolyRing

from fusionerr.arguments.parameters import exact, is_symbolic
from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import (
    Arithmetic,
    Count,
    exactly,
    in_digits,
    in_logs,
    objects,
)
from fusionerr.special.core.fractions import from_mpf
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.node import Node, WrittenOut

#: The most work, in small multiplications, for `doit`, and for a float to be rounded from it.
_MOST_EXACT_WORK, QUICK_WORK = 2 * 10**8, 2000


class OutcomeSum(WrittenOut):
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
        """It and its complement at many points from one sum, with nan at any point left out."""
        return None

    def opposite(self) -> Expr:
        return OtherOutcomes(self)

    def exact(self) -> Expr | None:
        if self.free_symbols or self.work() > _MOST_EXACT_WORK:
            return None
        return Rational(exactly(self.count)[0])

    def simplified(self) -> Expr:
        return super().simplified() if self.work() < 100 * QUICK_WORK else self

    def compile_values(self, side: int = 0) -> Compiled:
        return self._at_each(lambda node: node._values[side], lambda both: both[side])

    def compile_logs(self, side: int = 0) -> CompiledLog:
        def sharp(both: np.ndarray) -> np.ndarray:
            own, other = both[side], both[1 - side]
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
        self, read: Callable[["OutcomeSum"], float], read_many: Callable[..., Any]
    ) -> Compiled:
        symbols = list(self.free_symbols)
        if not symbols:
            return lambda bindings: np.float64(read(self))

        def at(*numbers: float) -> float:
            return read(self.xreplace(dict(zip(symbols, map(exact, numbers), strict=True))))

        def one_by_one(bindings: Bindings) -> Any:
            return np.vectorize(at, "d")(*(bindings[symbol] for symbol in symbols))[()]

        def compiled(bindings: Bindings) -> Any:
            if (both := self.together(bindings)) is None:
                return one_by_one(bindings)
            found = read_many(both)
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
            return [float(probability) for probability in exactly(self.count)]
        return self.values()


class OtherOutcomes(Node):
    """One minus a `OutcomeSum` node, from the complement's own sum."""

    sharp_near_one = True

    @classmethod
    def eval(cls, probability: Expr) -> Expr | None:
        return None if isinstance(probability, OutcomeSum) else 1 - probability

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


_MOST_MONOMIALS, _MOST_DEGREE = 2**14, 101


def polynomial(count: Count, entries: Iterable[Any]) -> Expr:
    """The probability of the event that `count` sums, as a function of the entries' symbols."""
    entries = [nsimplify(entry, rational=True) for entry in entries if is_symbolic(entry)]
    stand_ins = {
        entry: Dummy() for entry in entries if entry.as_poly(*entry.free_symbols, domain=QQ) is None
    }
    symbols = {symbol for entry in entries for symbol in entry.xreplace(stand_ins).free_symbols}
    polynomials = PolyRing(sorted(symbols, key=default_sort_key), QQ)

    def convert(value: Any) -> Any:
        if isinstance(value, Fraction):
            return polynomials(QQ(value.numerator, value.denominator))
        value = nsimplify(value, rational=True)
        if 1 - value in stand_ins:
            return 1 - polynomials(stand_ins[1 - value])
        return polynomials(stand_ins.get(value, value))

    masses = [polynomials(mass) for mass in count(lambda values: objects([*map(convert, values)]))]
    total = sum(masses, polynomials.zero)
    if total.is_ground:
        ratio = (masses[0] / total).as_expr()
    else:
        ratio = masses[0].as_expr() / total.as_expr()
    return ratio.xreplace({dummy: entry for entry, dummy in stand_ins.items()})


def is_short(entries: np.ndarray, degree: int) -> bool:
    """Whether a polynomial of this degree in the entries' symbols has few enough terms."""
    repeats = Counter(symbol for x in entries.flat if is_symbolic(x) for symbol in x.free_symbols)
    terms = min(
        math.prod(n + 1 for n in repeats.values()), math.comb(degree + len(repeats), degree)
    )
    return terms <= _MOST_MONOMIALS and degree <= _MOST_DEGREE


def check_length(accuracies: np.ndarray) -> None:
    """Refuse members whose polynomial may be too long."""
    if not is_short(accuracies, len(accuracies)):
        raise BadValue(
            f"with symbols, a formula may have {_MOST_DEGREE} members and {_MOST_MONOMIALS:,} "
            f"terms (14 members with a symbol each), got {len(accuracies)} members, "
            f"{sum(map(is_symbolic, accuracies))} of them with symbols"
        )
