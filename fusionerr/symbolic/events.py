"""Nodes for how many of some events happen, where each probability is an expression."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Max, Min, Mul, Product, S, Symbol

from fusionerr.exceptions import BadValue
from fusionerr.special.core.probability import log1mexp
from fusionerr.special.poisson_binomial import log_at_least
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.expansion import Whole
from fusionerr.symbolic.core.node import Node, through_floats
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.core.step_functions import Step
from fusionerr.symbolic.distributions import Difference
from fusionerr.symbolic.tables import FEW, TERMS, ForEachRow, OfRow, Rows, counted, otherwise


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
        return any(isinstance(part, ForEachRow) for part in self.parts)

    def over_points(self, kernel: Callable[..., Any], *sides: Sequence[Expr]) -> CompiledLog:
        """The log, by a kernel that takes the bindings and each side's logs (points, events)."""
        symbols, columns = self.free_symbols, [[*map(_columns, parts)] for parts in sides]
        rows, tabled = 1 + TERMS // len(self.counts), self.tabled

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
        return through_floats(self, ForEachRow.limitation) if self.tabled else self.compile_few()

    def compile_few(self) -> Compiled:
        """`compile_precise`, where the probabilities are written out."""
        raise NotImplementedError

    def repeated(self) -> list[Expr]:
        """Every probability, as often as it occurs."""
        if self.tabled:
            raise BadValue(f"this cannot be written out: it rests on {ForEachRow.limitation}")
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
            if isinstance(part, ForEachRow):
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
                at_most, fewer = (complement(PoissonBinomialTail(m, *others)) for m in (k, k - 1))
                total += n * slope * Difference(at_most, fewer)
        return total


class KthGreatest(_OfRank):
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
            raise BadValue(f"this derivative is not available: it rests on {ForEachRow.limitation}")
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
    if isinstance(part, ForEachRow):
        logs = part.across(compiler.logs(part.body))
        return lambda bindings: logs(bindings)[1]
    log = compiler.logs(part)
    return lambda bindings: np.broadcast_to(log(bindings)[1], bindings.shape or 1)[:, None]


def _distinct(bindings: Bindings) -> tuple[np.ndarray, np.ndarray]:
    """A row for each different point, and the place of every row among those."""
    order, new = bindings.runs()
    places = np.empty_like(order)
    places[order] = np.cumsum(new) - 1
    return order[new], places
