"""Nodes for an expression in the values of a row, over a table of members, classes or items.

A few rows are written out. Many stay an array, so that the expression is short whatever its data.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Add, Expr, Lambda, Rational, S, Sum, Symbol, sympify

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.probability import log_sum
from fusionerr.symbolic.binomial import BinomialTail, Power
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import Functional, i
from fusionerr.symbolic.core.expansion import Neighborhood
from fusionerr.symbolic.core.node import Inexact, plain
from fusionerr.symbolic.core.precise import precise

#: Up to this many different rows are written out.
FEW = 12
#: The most terms that are evaluated at a time.
TERMS = 2**16
#: The most rows that are taken one by one, in fractions or in mpmath.
_MOST_EXACT_ROWS = 2000

#: A probability, or any other term, given the values in a row.
OfRow = Callable[..., Expr]


class Rows:
    """The different rows of some columns, and how often each occurs."""

    def __init__(self, **columns: Sequence[Any]) -> None:
        found = Counter(zip(*columns.values(), strict=True))
        self.names, self.rows, self.counts = list(columns), list(found), list(found.values())
        self.few = len(found) <= FEW or any(is_symbolic(v) for row in found for v in row)

    def each(self, term: OfRow, index: str = "j") -> list[Expr]:
        """The term of each row, or one `ForEachRow` for all. A nested one needs its own index."""
        if self.few:
            return [term(*map(sympify, row)) for row in self.rows]
        variables = tuple(column(name, index) for name in self.names)
        return [
            ForEachRow(Lambda(variables, term(*variables)), Numbers(np.array(self.rows, object)))
        ]

    def total(self, term: OfRow) -> Expr:
        terms = self.each(term, "i")
        if self.few:
            return Add(*(n * each for n, each in zip(self.counts, terms, strict=True)))
        return sum(self.counts) * TableMean(*terms[0].args, counted(self.counts))


def counted(counts: Sequence[int]) -> Numbers:
    return Numbers(np.array(counts, float))


def otherwise(probability: Expr) -> Expr:
    """The complement, with a power for the tail of n in n: that is quicker, and reads better."""
    rest = complement(probability)
    every = isinstance(rest, BinomialTail) and rest.args[0] == rest.args[1]
    return Power(rest.args[2], rest.args[1]) if every else rest


class ForEachRow(Inexact, Functional):
    """A `Lambda` at each row of a table. It stands for that many arguments of an `Events` node."""

    limitation = f"more than {FEW} different members or classes, which are taken in floats"
    is_number = False

    def opposite(self) -> Expr:
        return self.over(otherwise(self.body))

    def across(self, function: Compiled) -> Compiled:
        """A function of a row's variables at every row, as (outputs, points, rows)."""
        table = self.args[1].payload.astype(float, copy=False)
        blocks = np.split(table, range(TERMS, len(table), TERMS))

        def at(bindings: Bindings, block: np.ndarray) -> np.ndarray:
            (points,) = bindings.shape or (1,)
            rows = bindings.take(np.arange(points).repeat(len(block)))
            rows.update(zip(self.args[0].variables, np.tile(block.T, points), strict=True))
            found = [np.broadcast_to(output, rows.shape) for output in function(rows)]
            return np.reshape(found, (len(found), points, -1))

        return lambda bindings: np.dstack([at(bindings, block) for block in blocks])

    def _eval_evalf(self, prec: int) -> None:
        return None

    def displayed(self) -> Expr:
        return self.body

    def _sympystr(self, printer: Any) -> str:
        names = ", ".join(map(str, self.args[0].variables))
        return f"({printer._print(self.body)} for {names} in {self.args[1]})"


class TableMean(Functional):
    """The mean of a `Lambda` over rows. Arguments: it, the rows' values, and their weights."""

    def rows(self) -> list[tuple[Expr, Expr]]:
        """Each row's share of the weight, and the body at its values."""
        function, table, weights = self.args
        if len(table.payload) > _MOST_EXACT_ROWS:
            raise OutOfReach(
                f"up to {_MOST_EXACT_ROWS:,} different items can be written out "
                f"or have digits, got {len(table.payload):,}"
            )
        shares = weights.fractions / weights.fractions.sum()
        return [
            (Rational(share), function(*map(Rational, row)))
            for share, row in zip(shares, table.fractions, strict=True)
        ]

    def written(self) -> Expr:
        """The sum, with a term for each row."""
        return Add(*(share * value for share, value in self.rows()))

    def compile_logs(self) -> CompiledLog:
        terms, symbols = (
            ForEachRow(*self.args[:2]).across(compiler.logs(self.body)),
            self.free_symbols,
        )
        weights = self.args[2].payload.astype(float, copy=False)
        log_shares, points = np.log(weights / weights.sum()), 1 + TERMS // len(weights)

        def mean(bindings: Bindings) -> tuple[Any, Any]:
            signs, logs = terms(bindings)
            return log_sum(logs + log_shares, signs)

        return lambda bindings: in_batches(mean, bindings.only(symbols), points)

    def compile_precise(self) -> Compiled:
        terms = [precise(share * value) for share, value in self.rows()]
        return lambda bindings: mp.fsum(term(bindings) for term in terms)

    def opposite(self) -> Expr:
        return self.over(complement(self.body))

    def plain(self) -> Expr:
        return plain(self.written())

    def exact(self) -> Expr | None:
        if self.free_symbols or len(self.args[1].payload) > _MOST_EXACT_ROWS:
            return None
        total = Add(*(share * value.doit() for share, value in self.rows()))
        return total if total.is_Rational else None

    def jumps(self, x: Symbol) -> bool:
        """Each row may have corners of its own."""
        return True

    def local(self, near: Neighborhood) -> Expr:
        return near.resolve(self.written())

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        slope = self.body.diff(symbol)
        return self.over(slope) if slope != 0 else S.Zero

    def displayed(self) -> Expr:
        return Sum(Symbol("w_i") * self.body, (i, 1, len(self.args[1].payload)))

    def _sympystr(self, printer: Any) -> str:
        names = ", ".join(map(str, self.args[0].variables))
        return f"Mean({printer._print(self.body)} for {names} in {self.args[1]})"


def column(name: str, index: str = "i") -> Symbol:
    """The variable for a value in a row. It is real, unlike a user's symbol."""
    return Symbol(f"{name}_{index}", real=True)
