"""Nodes for independent events, whose probabilities are expressions in the rows of a table.

A few rows are written out. Many stay an array, so that the expression is short whatever its data.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Lambda, Max, Min, Mul, Product, S, Symbol, sympify

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.exceptions import BadValue
from fusionerr.special.core.probability import log1mexp
from fusionerr.special.poisson_binomial import log_at_least
from fusionerr.symbolic.binomial import BinomialTail, Power
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import Functional
from fusionerr.symbolic.core.expansion import Whole
from fusionerr.symbolic.core.node import Inexact, Node, through_floats
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.core.step_functions import Step
from fusionerr.symbolic.distributions import Difference
from fusionerr.symbolic.finite_sums import TableMean

#: Up to this many different rows are written out.
FEW = 12
_TERMS = 2**16

#: A probability, or any other term, given the values in a row.
OfRow = Callable[..., Expr]


class Rows:
    """The different rows of some columns, and how often each occurs."""

    def __init__(self, **columns: Sequence[Any]) -> None:
        found = Counter(zip(*columns.values(), strict=True))
        self.names, self.rows, self.counts = list(columns), list(found), list(found.values())
        self.few = len(found) <= FEW or any(is_symbolic(v) for row in found for v in row)

    def each(self, term: OfRow, index: str = "j") -> list[Expr]:
        """The term of each row, or one `Each` for all. One inside another needs its own index."""
        if self.few:
            return [term(*map(sympify, row)) for row in self.rows]
        variables = tuple(Symbol(f"{name}_{index}", real=True) for name in self.names)
        return [Each(Lambda(variables, term(*variables)), Numbers(np.array(self.rows, object)))]

    def total(self, term: OfRow) -> Expr:
        terms = self.each(term, "i")
        if self.few:
            return Add(*(n * each for n, each in zip(self.counts, terms, strict=True)))
        return sum(self.counts) * TableMean(*terms[0].args, counted(self.counts))

    def every(self, probability: OfRow) -> Expr:
        return Several(sum(self.counts), counted(self.counts), *self.each(probability))


def counted(counts: Sequence[int]) -> Numbers:
    return Numbers(np.array(counts, float))


def otherwise(probability: Expr) -> Expr:
    """The complement, with a power for the tail of n in n: that is quicker, and reads better."""
    rest = complement(probability)
    every = isinstance(rest, BinomialTail) and rest.args[0] == rest.args[1]
    return Power(rest.args[2], rest.args[1]) if every else rest


class Each(Inexact, Functional):
    """A `Lambda` at each row of a table. It stands for that many arguments of an `Events` node."""

    limitation = f"more than {FEW} different members or classes, which are taken in floats"
    is_number = False

    def opposite(self) -> Expr:
        return Each(Lambda(self.args[0].variables, otherwise(self.body)), self.args[1])

    def across(self, function: Compiled) -> Compiled:
        """A function of a row's variables at every row, as (points, rows)."""
        table = self.args[1].payload.astype(float)

        def compiled(bindings: Bindings) -> np.ndarray:
            (points,) = bindings.shape or (1,)
            rows = bindings.take(np.arange(points).repeat(len(table)))
            rows.update(zip(self.args[0].variables, np.tile(table.T, points), strict=True))
            return np.broadcast_to(function(rows), rows.shape).reshape(points, -1)

        return compiled

    def _eval_evalf(self, prec: int) -> None:
        return None

    def displayed(self) -> Expr:
        return self.body

    def _sympystr(self, printer: Any) -> str:
        names = ", ".join(map(str, self.args[0].variables))
        return f"({printer._print(self.body)} for {names} in {self.args[1]})"


class Events(Node):
    """A function of probabilities. Arguments: a subclass's own, their counts, and themselves."""

    @property
    def counts(self) -> list[int]:
        return self.args[1].payload.astype(int).tolist()

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[2:]

    @property
    def tabled(self) -> bool:
        return any(isinstance(part, Each) for part in self.parts)

    def over_points(self, kernel: Callable[..., Any], *sides: Sequence[Expr]) -> CompiledLog:
        """The log, by a kernel that takes the bindings and each side's logs (points, events)."""
        symbols, columns = self.free_symbols, [[*map(_columns, parts)] for parts in sides]
        rows, tabled = 1 + _TERMS // len(self.counts), self.tabled

        def batch(bindings: Bindings) -> tuple[Any, Any]:
            logs = (np.hstack([part(bindings) for part in side]) for side in columns)
            log = kernel(bindings, *(np.minimum(each, 0) for each in logs))
            return np.ones_like(log), log

        def compiled(bindings: Bindings) -> Any:
            bindings = bindings.only(symbols)
            if not (tabled and bindings.shape):
                return in_batches(batch, bindings, rows)
            # Integrals that have this factor in common ask for it at the same points.
            first, places = _distinct(bindings)
            return in_batches(batch, bindings.take(first), rows)[:, places]

        return compiled

    def compile_precise(self) -> Compiled:
        return through_floats(self, Each.limitation) if self.tabled else self.compile_few()

    def compile_few(self) -> Compiled:
        """`compile_precise`, where the probabilities are written out."""
        raise NotImplementedError

    def repeated(self) -> list[Expr]:
        """Every probability, as often as it occurs."""
        if self.tabled:
            raise BadValue(f"this cannot be written out: the formula rests on {Each.limitation}")
        return [part for part, n in zip(self.parts, self.counts, strict=True) for _ in range(n)]

    def jumps(self, x: Symbol) -> bool:
        return self.tabled

    def may_vanish(self) -> bool:
        return any(node.may_vanish() for part in self.parts for node in part.atoms(Node))


class _OfRank(Events):
    """The first argument is a number k of the events."""

    whole: ClassVar[Whole] = {0: None}

    def opposite(self) -> Expr:
        rest = sum(self.counts) - self.args[0] + 1
        return self.func(rest, self.args[1], *map(complement, self.parts))

    @property
    def listed(self) -> tuple[Expr, ...]:
        return self.args[0], *(self.parts if self.tabled else self.repeated())


class Several(_OfRank):
    """The probability that k or more of the events happen."""

    @classmethod
    def eval(cls, k: Expr, counts: Numbers, *parts: Expr) -> Expr | None:
        total = int(counts.payload.sum())
        if k <= 0 or k > total:
            return S(int(bool(k <= 0)))
        if k == total and not any(isinstance(part, Each) for part in parts):
            return Mul(*(part ** int(n) for part, n in zip(parts, counts.payload, strict=True)))
        return None

    @property
    def sign(self) -> str:  # type: ignore[override]
        return "" if self.args[0] in (1, sum(self.counts)) else r"P_\text{at least}"

    def compile_logs(self) -> CompiledLog:
        k, counts = int(self.args[0]), np.array(self.counts)

        def some(_: Bindings, logs: np.ndarray) -> np.ndarray:
            log = log1mexp(log1mexp(logs) @ counts)
            if (faint := log < -600).any():
                log[faint] = np.logaddexp.reduce(logs[faint] + np.log(counts), axis=1)
            return log

        def enough(_: Bindings, *sides: np.ndarray) -> np.ndarray:
            return log_at_least(k, *(logs.repeat(counts, axis=1) for logs in sides))

        if k == counts.sum():
            return self.over_points(lambda _, logs: logs @ counts, self.parts)
        if k == 1:
            return self.over_points(some, self.parts)
        return self.over_points(enough, self.parts, [*map(complement, self.parts)])

    def compile_few(self) -> Compiled:
        k, counts = int(self.args[0]), self.counts
        sides = [(precise(part), precise(complement(part))) for part in self.parts]

        def compiled(bindings: Bindings) -> mpf:
            probabilities = [(hit(bindings), miss(bindings)) for hit, miss in sides]
            return _at_least(k, probabilities, counts, mp.fsum)

        return compiled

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

    def displayed(self) -> Expr:
        """That every event happens, or some event, as a product."""
        every = self.args[0] == sum(self.counts)
        factors, row = [], 0
        for part in self.parts if every else map(otherwise, self.parts):
            if isinstance(part, Each):
                counts = self.counts[row : row + len(part.args[1].payload)]
                factor = part.body ** (1 if max(counts) == 1 else Symbol("n_j"))
                factors.append(Product(factor, (Symbol("j"), 1, len(counts))))
            else:
                counts = self.counts[row : row + 1]
                factors.append(part ** counts[0])
            row += len(counts)
        return Mul(*factors) if every else 1 - Mul(*factors)

    def shown(self, printer: Any) -> str:
        return rf"\left[{printer._print(self.displayed())}\right]"

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        """An event counts where exactly k - 1 of the others happen."""
        slopes, k, total = [part.diff(symbol) for part in self.parts], self.args[0], S.Zero
        for place, (slope, n) in enumerate(zip(slopes, self.counts, strict=False)):
            if slope != 0:
                left = np.subtract(self.counts, np.arange(len(self.counts)) == place)
                kept = (part for part, m in zip(self.parts, left, strict=True) if m)
                others = (counted(left[left > 0].tolist()), *kept)
                at_most, fewer = (complement(Several(m, *others)) for m in (k, k - 1))
                total += n * slope * Difference(at_most, fewer)
        return total


class Ranked(_OfRank):
    """The kth greatest probability: that k events happen, where each implies the likelier ones."""

    sign = r"\operatorname{greatest}"

    def compile_logs(self) -> CompiledLog:
        k, counts = int(self.args[0]), self.counts
        return self.over_points(lambda _, logs: np.sort(logs.repeat(counts, 1))[:, -k], self.parts)

    def compile_few(self) -> Compiled:
        k, parts = int(self.args[0]), [*map(precise, self.repeated())]
        return lambda bindings: sorted(part(bindings) for part in parts)[-k]

    def plain(self) -> Expr:
        if len(probabilities := self.repeated()) > FEW // 2:
            raise BadValue(f"the order of {len(probabilities):,} members is too long to write out")
        groups = combinations(probabilities, int(self.args[0]))
        return Max(*(Min(*group, evaluate=False) for group in groups), evaluate=False)

    def jumps(self, x: Symbol) -> bool:
        """Its slope does, where the order changes."""
        return True

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        """The slope of the one that is kth just above the point: level ones go by their slopes."""
        if self.tabled:
            raise BadValue(f"this derivative is not available: it rests on {Each.limitation}")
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


def _at_least(k: int, probabilities: Sequence[Any], counts: Sequence[int], add: Any) -> Any:
    """A sum of positive terms: over the event that is the kth to happen."""
    fewer, terms = [1] + [0] * (k - 1), []
    for (hit, miss), n in zip(probabilities, counts, strict=True):
        for _ in range(n):
            terms.append(fewer[-1] * hit)
            fewer = [a * miss + b * hit for a, b in zip(fewer, [0, *fewer], strict=False)]
    return add(terms)


def _columns(part: Expr) -> Compiled:
    """Compile the logs of the probabilities that an argument stands for, as (points, events)."""
    if isinstance(part, Each):
        body = compiler.logs(part.body)
        return part.across(lambda rows: body(rows)[1])
    log = compiler.logs(part)
    return lambda bindings: np.broadcast_to(log(bindings)[1], bindings.shape or 1)[:, None]


def _distinct(bindings: Bindings) -> tuple[np.ndarray, np.ndarray]:
    """A row for each different point, and the place of every row among those."""
    order, new = bindings.runs()
    places = np.empty_like(order)
    places[order] = np.cumsum(new) - 1
    return order[new], places
