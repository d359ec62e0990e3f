"""Nodes for a finite sum over an index, and for a weighted mean over the rows of a table.

Both are summed in logarithms, scaled by their largest term. A long sum must have terms with one
peak, of which only those near the peak are evaluated.
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Integer, Lambda, Rational, S, Sum, Symbol

from fusionerr.exceptions import BadValue, OutOfReach, spelled
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import Functional, i
from fusionerr.symbolic.core.expansion import Neighborhood, Whole
from fusionerr.symbolic.core.node import plain
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.core.step_functions import Step
from fusionerr.symbolic.sums import IrwinHallSlope

#: The sign and the log of the term of each of `rows` at the matching index.
Terms = Callable[[np.ndarray, np.ndarray], tuple[Any, np.ndarray]]

_FEW, _TERMS = 64, 2**17
# Term by term in mpmath, or in fractions, a longer double sum would take minutes.
_MOST_PRECISE, _MOST_EXACT = 200, 60


class FiniteSum(Functional):
    """The sum of a `Lambda` over the whole numbers from 0 to n. The terms have one peak."""

    whole: ClassVar[Whole] = {1: -1}

    def compile_logs(self) -> CompiledLog:
        body, variable, symbols = compiler.logs(self.body), self.variable, self.free_symbols
        last = compiler.values(self.args[1])

        def add(bindings: Bindings) -> tuple[Any, Any]:
            top = np.broadcast_to(last(bindings), bindings.shape or 1).astype(int)

            def terms(rows: np.ndarray, index: np.ndarray) -> tuple[Any, np.ndarray]:
                sign, log = body(bindings.bind(variable, 1.0 * index, rows))
                return sign, np.broadcast_to(log, index.shape)

            return _add(terms, top)

        def compiled(bindings: Bindings) -> Any:
            rows = max(1, _TERMS // int(np.max(last(bindings)) + 1))
            return in_batches(add, bindings.only(symbols), rows)

        return compiled

    def compile_precise(self) -> Compiled:
        body, variable, last = precise(self.body), self.variable, precise(self.args[1])
        double = self.body.has(FiniteSum)

        def compiled(bindings: Bindings) -> mpf:
            top = int(last(bindings))
            if double and top > _MOST_PRECISE:
                raise BadValue(
                    f"digits are available for a double sum of up to {_MOST_PRECISE + 1} members, "
                    f"got {top + 1}; {spelled('fe.error')} without digits has no such limit"
                )
            return mp.fsum(body(bindings.bind(variable, mpf(index))) for index in range(top + 1))

        return compiled

    def plain(self) -> Expr:
        return plain(self.displayed())

    def displayed(self) -> Expr:
        return Sum(self.body, (self.variable, 0, self.args[1]))

    def as_text(self, *parts: str) -> str:
        return "Sum({}, ({}, 0, {}))".format(*parts)

    def local(self, near: Neighborhood) -> Expr:
        """A short sum is written out, since each term has its own kinks."""
        if self.args[1] not in range(-1, self.most_terms):
            return self
        return near.resolve(Add(*map(self.args[0], range(self.args[1] + 1))))

    def jumps(self, x: Symbol) -> bool:
        """It is also true of a short sum, so that `local` writes the sum out."""
        return self.has(Step, IrwinHallSlope) or self.args[1] in range(-1, self.most_terms)

    def exact(self) -> Expr | None:
        if self.free_symbols or (self.body.has(FiniteSum) and self.args[1] > _MOST_EXACT):
            return None
        return Add(*(self.args[0](Integer(index)).doit() for index in range(self.args[1] + 1)))

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        return None if self.args[1].has(symbol) else self.with_body(self.body.diff(symbol))


def _add(terms: Terms, top: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sign and the log of each row's sum.

    Under a wide and smooth peak, every hth term times h has the same sum. The stride h is halved
    until every other one of those terms agrees.
    """
    first, last = _window(terms, top)
    stride = np.maximum(1, (last - first) // _FEW)
    sign, log = np.ones(top.size), np.zeros(top.size)
    left = np.arange(top.size)
    while left.size:
        counts = (last - first)[left] // stride[left] + 1
        rows, starts = np.repeat(left, counts), np.cumsum(counts) - counts
        place = np.arange(rows.size) - np.repeat(starts, counts)
        signs, logs = terms(rows, first[rows] + place * stride[rows])
        largest = np.maximum(np.maximum.reduceat(logs, starts), -1e308)
        scaled = signs * np.exp(logs - np.repeat(largest, counts))
        total, odd = (np.add.reduceat(part, starts) for part in (scaled, scaled * (place % 2)))
        sign[left], log[left] = np.copysign(1, total), largest + np.log(abs(total) * stride[left])
        left = left[(stride[left] > 1) & (abs(total - 2 * odd) > 1e-10 * abs(total))]
        stride //= 2
    return sign, log


def _window(terms: Terms, top: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last index whose term matters, from a sample of the terms."""
    if top.max() < _FEW:
        return np.zeros_like(top), top
    shares = np.linspace(0, 1, math.isqrt(top.max()))
    marks = np.rint(top[:, None] * shares).astype(int)
    log = terms(np.repeat(np.arange(top.size), shares.size), marks.ravel())[1].reshape(marks.shape)
    visible = log >= log.max(axis=1, keepdims=True) - 40
    visible[:, 1:] |= visible[:, :-1].copy()
    visible[:, :-1] |= visible[:, 1:].copy()
    return np.where(visible, marks, top[:, None]).min(axis=1), (visible * marks).max(axis=1)


_ROWS_AT_ONCE = 2**16
#: The most rows that are taken one by one, in fractions or in mpmath.
_MOST_EXACT_ROWS = 2000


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
        body = compiler.logs(self.body)
        variables, symbols = self.args[0].variables, self.free_symbols
        table, weights = (each.payload.astype(float, copy=False) for each in self.args[1:])
        logs = np.log(weights / weights.sum())

        def mean(bindings: Bindings) -> tuple[Any, Any]:
            (points,) = bindings.shape or (1,)
            signs, found = np.empty((2, points, len(table)))
            for start in range(0, len(table), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                at = bindings.take(np.arange(points).repeat(len(table[part])))
                at.update(zip(variables, np.tile(table[part].T, points), strict=True))
                for whole, values in zip((signs, found), body(at), strict=True):
                    whole[:, part] = np.broadcast_to(values, at.shape).reshape(points, -1)
            found += logs
            largest = np.maximum(found.max(axis=1), -1e308)
            total = (signs * np.exp(found - largest[:, None])).sum(axis=1)
            return np.copysign(1, total), largest + np.log(abs(total))

        return lambda bindings: in_batches(
            mean, bindings.only(symbols), 1 + _ROWS_AT_ONCE // len(table)
        )

    def compile_precise(self) -> Compiled:
        terms = [precise(share * value) for share, value in self.rows()]

        def compiled(bindings: Bindings) -> mpf:
            return mp.fsum(term(bindings) for term in terms)

        return compiled

    def opposite(self) -> Expr:
        return self.func(Lambda(self.args[0].variables, complement(self.body)), *self.args[1:])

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
        if slope == 0:
            return S.Zero
        return self.func(Lambda(self.args[0].variables, slope), *self.args[1:])

    def displayed(self) -> Expr:
        return Sum(Symbol("w_i") * self.body, (i, 1, len(self.args[1].payload)))

    def _sympystr(self, printer: Any) -> str:
        names = ", ".join(map(str, self.args[0].variables))
        return f"Mean({printer._print(self.body)} for {names} in {self.args[1]})"


def column(name: str) -> Symbol:
    """The variable for a parameter's value on an item. It is real, unlike a user's symbol."""
    return Symbol(f"{name}_i", real=True)
