"""The node for a finite sum over an index, which is taken in logarithms.

A long sum must have terms with one peak, of which only those near the peak are evaluated.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Integer, Sum, Symbol

from fusionerr.exceptions import BadValue, spelled
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import columns, precise, values
from fusionerr.symbolic.core.expansion import Neighborhood
from fusionerr.symbolic.core.integrands import Functional, Step
from fusionerr.symbolic.core.node import plain
from fusionerr.symbolic.sums import IrwinHallSlope

#: The sign and the log of the term of each of `rows` at the matching index.
Terms = Callable[[np.ndarray, np.ndarray], tuple[Any, np.ndarray]]

_FEW, _TERMS = 64, 2**17
# Term by term in mpmath, or in fractions, a longer double sum would take minutes.
_MOST_PRECISE, _MOST_EXACT = 200, 60


class FiniteSum(Functional):
    """The sum of a `Lambda` over the whole numbers from 0 to n. The terms have one peak."""

    whole = {1: -1}
    inline = True

    def log_at(self, bindings: Bindings) -> Any:
        def add(points: Bindings) -> tuple[Any, Any]:
            return _add(self.integrand(points), columns(self.args[1:], points)[0].astype(int))

        most = _TERMS // int(np.max(values(self.args[1])(bindings)) + 1)
        return bindings.only(self.symbols).in_batches(add, max(1, most))

    def precise_at(self, bindings: Bindings) -> mpf:
        body, top = precise(self.body), int(precise(self.args[1])(bindings))
        if top > _MOST_PRECISE and self.body.has(FiniteSum):
            raise BadValue(
                f"digits are available for a double sum of up to {_MOST_PRECISE + 1} members, "
                f"got {top + 1}; {spelled('fe.error')} without digits has no such limit"
            )
        return mp.fsum(body(bindings.bind(self.variable, mpf(index))) for index in range(top + 1))

    def plain(self) -> Expr:
        return plain(self.displayed())

    def displayed(self) -> Expr:
        return Sum(self.body, (self.variable, 0, self.args[1]))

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
        return None if self.args[1].has(symbol) else self.over_slope(self.body.diff(symbol))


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
        signs, logs = terms(rows, 1.0 * first[rows] + place * stride[rows])
        logs = np.broadcast_to(logs, rows.shape)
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
    log = terms(np.repeat(np.arange(top.size), shares.size), 1.0 * marks.ravel())[1]
    log = np.broadcast_to(log, marks.size).reshape(marks.shape)
    visible = log >= log.max(axis=1, keepdims=True) - 40
    visible[:, 1:] |= visible[:, :-1].copy()
    visible[:, :-1] |= visible[:, 1:].copy()
    return np.where(visible, marks, top[:, None]).min(axis=1), (visible * marks).max(axis=1)
