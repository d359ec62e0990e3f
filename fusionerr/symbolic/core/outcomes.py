"""The base of the nodes that sum a probability over the outcomes of a vote.

One routine of each node does the sum in any arithmetic: logarithms, mpmath, exact fractions or,
where the members' accuracies have symbols, polynomials.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from mpmath import mpf
from sympy import QQ, Dummy, Expr, Rational, default_sort_key, nsimplify
from sympy.polys.rings import PolyRing

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.exceptions import BadValue, OutOfReach
from fusionerr.special.core.arithmetic import Arithmetic, exactly, in_digits, in_logs, objects
from fusionerr.special.core.fractions import from_mpf
from fusionerr.special.plurality_sums import PluralityMasses
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.node import Node, WrittenOut

#: The most work, in small multiplications, for `doit`, and for a float to be rounded from it.
_MOST_EXACT_WORK, QUICK_WORK = 2 * 10**8, 2000


class OutcomeSum(WrittenOut):
    """A probability that is a sum of positive terms, as is its complement.

    A subclass gives the `masses` of a vote's outcomes, or its own `count`. It may give faster ways
    to `values`, `logs` and `digits`. Those are asked only once every argument is a number.
    """

    sharp_near_one = True
    masses: Callable[[Arithmetic], PluralityMasses]

    @property
    def ties(self) -> Any:
        return self.args[-1].payload

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        """The masses of the event and of its complement."""
        return self.masses(arithmetic).lost_and_won(self.ties, arithmetic)

    def work(self) -> float:
        """About how many small multiplications `count` takes: by default, for a convolution."""
        (members,) = self.atoms(Numbers)
        return members.payload.size**2 * (1 + members.payload.size * members.bits / 2000)

    def logs(self) -> Sequence[float]:
        return in_logs(self.count)

    def values(self) -> Sequence[float]:
        return [math.exp(log) for log in self._logs]

    def digits(self) -> Sequence[mpf]:
        return in_digits(self.count)

    def together(self, bindings: Bindings) -> Any:
        """It and its complement at many points from one sum, with nan at any point left out."""
        return np.nan, np.nan

    def opposite(self) -> Expr:
        return OtherOutcomes(self)

    def exact(self) -> Expr | None:
        if self.free_symbols or self.work() > _MOST_EXACT_WORK:
            return None
        return Rational(exactly(self.count)[0])

    def simplified(self) -> Expr:
        return super().simplified() if self.work() < 100 * QUICK_WORK else self

    def value_at(self, bindings: Bindings, side: int = 0) -> Any:
        """Side 1 is the complement."""
        found = self.together(bindings)[side]
        return self._completed(found, lambda node: node._values[side], bindings)

    def log_at(self, bindings: Bindings, side: int = 0) -> tuple[Any, Any]:
        both = self.together(bindings)
        found = np.where(both[side] < 0.5, np.log(both[side]), np.log1p(-both[1 - side]))
        return 1, self._completed(found, lambda node: node._logs[side], bindings)

    def precise_at(self, bindings: Bindings, side: int = 0) -> mpf:
        point = {symbol: Rational(from_mpf(bindings[symbol])) for symbol in self.symbols}
        return self.xreplace(point).digits()[side]

    def _completed(self, found: Any, read: Callable[[Any], float], bindings: Bindings) -> Any:
        """What is nan is read from the node with that point's numbers in it."""
        points = bindings.only(self.symbols)
        return points.one_by_one(lambda point: read(point.put_into(self)), np.isnan(found), found)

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
    """One minus an `OutcomeSum`, from the complement's own sum."""

    sharp_near_one = inline = True
    value_at = property(lambda self: partial(self.args[0].value_at, side=1))
    log_at = property(lambda self: partial(self.args[0].log_at, side=1))
    precise_at = property(lambda self: partial(self.args[0].precise_at, side=1))

    @classmethod
    def eval(cls, probability: Expr) -> Expr | None:
        return None if isinstance(probability, OutcomeSum) else 1 - probability

    def plain(self) -> Expr:
        return 1 - self.args[0]

    def opposite(self) -> Expr:
        return self.args[0]


_MOST_MONOMIALS, _MOST_DEGREE = 2**14, 101


def polynomial(node: OutcomeSum, entries: Iterable[Any]) -> Expr:
    """The probability that a node sums, as a function of the symbols in its entries."""
    entries = [nsimplify(entry, rational=True) for entry in entries if is_symbolic(entry)]
    stand_ins = {x: Dummy() for x in entries if x.as_poly(*x.free_symbols, domain=QQ) is None}
    symbols = {symbol for entry in entries for symbol in entry.xreplace(stand_ins).free_symbols}
    polynomials = PolyRing(sorted(symbols, key=default_sort_key), QQ)

    def convert(value: Any) -> Any:
        if isinstance(value, Fraction):
            return polynomials(QQ(value.numerator, value.denominator))
        value = nsimplify(value, rational=True)
        if 1 - value in stand_ins:
            return 1 - polynomials(stand_ins[1 - value])
        return polynomials(stand_ins.get(value, value))

    own, other = map(polynomials, node.count(lambda values: objects([*map(convert, values)])))
    total = own + other
    ratio = (own / total).as_expr() if total.is_ground else own.as_expr() / total.as_expr()
    return ratio.xreplace({dummy: entry for entry, dummy in stand_ins.items()})


def is_short(entries: np.ndarray, degree: int) -> bool:
    """Whether a polynomial of this degree in the entries' symbols has few enough terms."""
    repeats = Counter(symbol for x in entries.flat if is_symbolic(x) for symbol in x.free_symbols)
    bounds = math.prod(n + 1 for n in repeats.values()), math.comb(degree + len(repeats), degree)
    return min(bounds) <= _MOST_MONOMIALS and degree <= _MOST_DEGREE


def in_accuracies(node: OutcomeSum, accuracies: np.ndarray) -> Expr:
    """The node, or its `polynomial` where its members' accuracies have symbols."""
    if accuracies.dtype != object or not any(map(is_symbolic, accuracies)):
        return node
    if not is_short(accuracies, len(accuracies)):
        raise BadValue(
            f"with symbols, a formula may have {_MOST_DEGREE} members and {_MOST_MONOMIALS:,} "
            f"terms (14 members with a symbol each), got {len(accuracies)} members, "
            f"{sum(map(is_symbolic, accuracies))} of them with symbols"
        )
    return polynomial(node, accuracies)


def within_reach(L: Any, most: int, what: str) -> Any:
    """L, unless it is too large. A formula's L may have been set after the verbs' checks."""
    if np.any(most < L):
        raise OutOfReach(f"L must be at most {most:,} for {what}, got {int(np.max(L)):,}")
    return L
