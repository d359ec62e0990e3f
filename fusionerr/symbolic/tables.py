"""Nodes over a table of members, classes or items: a mean, and how many of their events happen.

Each row has a term, which is an expression in its values. A few rows are written out. Many stay an
array, so that the expression is short whatever its data.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Lambda, Max, Min, Mul, Rational, S, Sum, Symbol, sympify

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.exceptions import BadValue, OutOfReach
from fusionerr.special.core.probability import log1mexp, log_sum
from fusionerr.special.poisson_binomial import log_at_least
from fusionerr.symbolic.binomial import BinomialTail, Power
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.bindings import Bindings, Compiled, cached
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Functional, Step, i
from fusionerr.symbolic.core.node import Inexact, Node, WrittenOut
from fusionerr.symbolic.distributions import Difference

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
        table = Numbers(np.array(self.rows, object))
        return [ForEachRow(Lambda(variables, term(*variables)), table)]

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
    latex_name = r"\operatorname{each}_j"
    is_number = False

    def opposite(self) -> Expr:
        return self.over(otherwise(self.body))

    def across(self, function: Compiled, bindings: Bindings) -> np.ndarray:
        """A function of a row's variables at every row, as (outputs, points, rows)."""
        (points,), table, blocks = bindings.shape or (1,), self.args[1].rounded, []
        for block in np.split(table, range(TERMS, len(table), TERMS)):
            rows = bindings.take(np.arange(points).repeat(len(block)))
            rows.update(zip(self.args[0].variables, np.tile(block.T, points), strict=True))
            found = [np.broadcast_to(output, rows.shape) for output in function(rows)]
            blocks.append(np.reshape(found, (len(found), points, -1)))
        return np.dstack(blocks)

    def _eval_evalf(self, prec: int) -> None:
        return None

    def listed(self) -> tuple[Expr, ...]:
        return (self.body,)


class TableMean(WrittenOut, Functional):
    """The mean of a `Lambda` over rows. Arguments: it, the rows' values, and their weights."""

    @cached
    def written(self) -> Expr:
        """The sum, with a term for each row."""
        function, table, weights = self.args
        if len(table.payload) > _MOST_EXACT_ROWS:
            raise OutOfReach(
                f"up to {_MOST_EXACT_ROWS:,} different items can be written out "
                f"or have digits, got {len(table.payload):,}"
            )
        rows = zip(weights.fractions / weights.fractions.sum(), table.fractions, strict=True)
        return Add(*(Rational(share) * function(*map(Rational, row)) for share, row in rows))

    @property
    def batch(self) -> int:
        return 1 + TERMS // len(self.args[1].payload)

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        signs, logs = ForEachRow(*self.args[:2]).across(compiler.logs(self.body), bindings)
        weights = self.args[2].rounded
        return log_sum(logs + np.log(weights / weights.sum()), signs)

    def opposite(self) -> Expr:
        return self.over(complement(self.body))

    def exact(self) -> Expr | None:
        if self.free_symbols or len(self.args[1].payload) > _MOST_EXACT_ROWS:
            return None
        return total if (total := self.written().doit()).is_Rational else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        slope = self.body.diff(symbol)
        return self.over(slope) if slope != 0 else S.Zero

    def displayed(self) -> Expr:
        return Sum(Symbol("w_i") * self.body, (i, 1, len(self.args[1].payload)))


def column(name: str, index: str = "i") -> Symbol:
    """The variable for a value in a row. It is real, unlike a user's symbol."""
    return Symbol(f"{name}_{index}", real=True)


class Events(Node):
    """A function of probabilities. Arguments: a subclass's own, their counts, and themselves."""

    @cached_property
    def counts(self) -> list[int]:
        return self.args[1].payload.astype(int).tolist()

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[2:]

    @property
    def tabled(self) -> bool:
        return any(isinstance(part, ForEachRow) for part in self.parts)

    def combined(self, logs: np.ndarray, bindings: Bindings) -> np.ndarray:
        """The logarithm at each point, from those of the probabilities as (points, events)."""
        raise NotImplementedError

    def log_at(self, bindings: Bindings) -> Any:
        def batch(points: Bindings) -> tuple[Any, Any]:
            log = self.combined(_logs(self.parts, points), points)
            return np.ones_like(log), log

        bindings, most = bindings.only(self.symbols), 1 + TERMS // len(self.counts)
        if not (self.tabled and bindings.shape):
            return bindings.in_batches(batch, most)
        # Integrals that have this factor in common ask for it at the same points.
        order, new = bindings.runs()
        found = np.empty((2, order.size))
        found[:, order] = bindings.take(order[new]).in_batches(batch, most)[:, np.cumsum(new) - 1]
        return found

    def repeated(self) -> list[Expr]:
        """Every probability, as often as it occurs."""
        if self.tabled:
            raise BadValue(f"this cannot be written out: it rests on {ForEachRow.limitation}")
        return [part for part, n in zip(self.parts, self.counts, strict=True) for _ in range(n)]

    def jumps(self, x: Symbol) -> bool:
        return self.tabled or not self.continuous

    def may_vanish(self) -> bool:
        return any(node.may_vanish() for part in self.parts for node in part.atoms(Node))


class _OfRank(Events):
    """The first argument is a number k of the events."""

    whole = {0: None}

    def opposite(self) -> Expr:
        rest = sum(self.counts) - self.args[0] + 1
        return self.func(rest, self.args[1], *map(complement, self.parts))

    def listed(self) -> tuple[Expr, ...]:
        return self.args[0], *(self.parts if self.tabled else self.repeated())


class PoissonBinomialTail(_OfRank):
    """The probability that k or more of the events happen."""

    @classmethod
    def eval(cls, k: Expr, counts: Numbers, *parts: Expr) -> Expr | None:
        total = int(counts.payload.sum())
        if k <= 0 or k > total:
            return S(int(bool(k <= 0)))
        if k == total and not any(isinstance(part, ForEachRow) for part in parts):
            return Mul(*(part ** int(n) for part, n in zip(parts, counts.payload, strict=True)))
        return None

    @property
    def latex_name(self) -> str:
        return "" if self.args[0] == 1 and not self.tabled else r"P_\text{at least}"

    def combined(self, logs: np.ndarray, bindings: Bindings) -> np.ndarray:
        k, counts = int(self.args[0]), self.args[1].payload.astype(int)
        if k == counts.sum():
            return logs @ counts
        if k > 1:
            sides = logs, _logs(map(complement, self.parts), bindings)
            return log_at_least(k, *(side.repeat(counts, axis=1) for side in sides))
        log = log1mexp(log1mexp(logs) @ counts)
        if (faint := log < -600).any():
            log[faint] = np.logaddexp.reduce(logs[faint] + np.log(counts), axis=1)
        return log

    def precise_at(self, bindings: Bindings) -> mpf:
        sides = ([compiler.precise(x)(bindings) for x in (q, complement(q))] for q in self.parts)
        return _at_least(int(self.args[0]), sides, self.counts, mp.fsum)

    def plain(self) -> Expr:
        k, probabilities = int(self.args[0]), self.repeated()
        if k == 1:
            return 1 - Mul(*map(otherwise, probabilities))
        if len(probabilities) > FEW:
            raise BadValue(f"the sum over {len(probabilities):,} members is too long to write out")
        return _at_least(k, [(q, complement(q)) for q in self.parts], self.counts, Add.fromiter)

    def exact(self) -> Expr | None:
        known = all(part.is_Rational for part in self.parts) and sum(self.counts) <= FEW
        return self.plain() if known else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        """An event counts where exactly k - 1 of the others happen."""
        slopes, k, total = [part.diff(symbol) for part in self.parts], self.args[0], S.Zero
        for place, (slope, n) in enumerate(zip(slopes, self.counts, strict=False)):
            if slope != 0:
                left = np.subtract(self.counts, np.arange(len(self.counts)) == place)
                kept = (part for part, m in zip(self.parts, left, strict=True) if m)
                others = (counted(left[left > 0].tolist()), *kept)
                at_most, fewer = (complement(PoissonBinomialTail(m, *others)) for m in (k, k - 1))
                total += n * slope * Difference(at_most, fewer)
        return total


class KthGreatest(_OfRank):
    """The kth greatest probability: that k events happen, where each implies the likelier ones."""

    latex_name = r"\operatorname{greatest}"
    continuous = False  # Its slope jumps where the order changes.

    def combined(self, logs: np.ndarray, bindings: Bindings) -> np.ndarray:
        return np.sort(logs.repeat(self.counts, 1))[:, -int(self.args[0])]

    def precise_at(self, bindings: Bindings) -> mpf:
        return sorted(compiler.precise(q)(bindings) for q in self.repeated())[-int(self.args[0])]

    def plain(self) -> Expr:
        if len(probabilities := self.repeated()) > FEW // 2:
            raise BadValue(f"the order of {len(probabilities):,} members is too long to write out")
        groups = combinations(probabilities, int(self.args[0]))
        return Max(*(Min(*group, evaluate=False) for group in groups), evaluate=False)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        """The slope of the one that is kth just above the point: level ones go by their slopes."""
        k, slopes = self.args[0], [part.diff(symbol) for part in self.parts]

        def leads(i: int, j: int) -> Expr:
            if i > j:
                return 1 - leads(j, i)
            first, second = self.parts[i], self.parts[j]
            gap = first * complement(second) - second * complement(first)
            return Step(gap) + (1 - Step(gap) - Step(-gap)) * Step(slopes[i] - slopes[j])

        total = S.Zero
        for j, (slope, own) in enumerate(zip(slopes, self.counts, strict=True)):
            ahead = Add(*(n * leads(i, j) for i, n in enumerate(self.counts) if i != j))
            total += slope * Step(k - ahead) * Step(ahead + own + 1 - k)
        return total


def all_of(rows: Rows, probability: OfRow) -> Expr:
    """The probability that the independent events of all the rows happen."""
    return PoissonBinomialTail(sum(rows.counts), counted(rows.counts), *rows.each(probability))


def _at_least(k: int, probabilities: Iterable[Any], counts: Sequence[int], add: Any) -> Any:
    """A sum of positive terms: over the event that is the kth to happen."""
    fewer, terms = [1] + [0] * (k - 1), []
    for (hit, miss), n in zip(probabilities, counts, strict=True):
        for _ in range(n):
            terms.append(fewer[-1] * hit)
            fewer = [a * miss + b * hit for a, b in zip(fewer, [0, *fewer], strict=False)]
    return add(terms)


def _logs(parts: Iterable[Expr], bindings: Bindings) -> np.ndarray:
    """The logs of the probabilities that the arguments stand for, as (points, events)."""
    columns = [
        part.across(compiler.logs(part.body), bindings)[1]
        if isinstance(part, ForEachRow)
        else np.full(bindings.shape or 1, compiler.logs(part)(bindings)[1])
        for part in parts
    ]
    return np.minimum(np.column_stack(columns), 0)
