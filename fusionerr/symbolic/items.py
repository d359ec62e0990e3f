"""The node for a mean over the rows of a table."""

from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Lambda, Rational, S, Sum, Symbol

from fusionerr.exceptions import OutOfReach
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.binder import Binder, i
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog, in_batches
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.expansion import Near
from fusionerr.symbolic.core.node import plain
from fusionerr.symbolic.core.precise import precise

_TERMS = 2**16
#: The most rows that are taken one by one, in fractions or in mpmath.
_MOST_EXACT = 2000


class TableMean(Binder):
    """The mean of a `Lambda` over rows. Arguments: it, the rows' values, and their weights."""

    def rows(self) -> list[tuple[Expr, Expr]]:
        """Each row's share of the weight, and the body at its values."""
        function, table, weights = self.args
        if len(table.payload) > _MOST_EXACT:
            raise OutOfReach(
                f"up to {_MOST_EXACT:,} different items can be written out or have digits, "
                f"got {len(table.payload):,}"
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
            for start in range(0, len(table), _TERMS):
                part = slice(start, start + _TERMS)
                at = bindings.take(np.arange(points).repeat(len(table[part])))
                at.update(zip(variables, np.tile(table[part].T, points), strict=True))
                for whole, values in zip((signs, found), body(at), strict=True):
                    whole[:, part] = np.broadcast_to(values, at.shape).reshape(points, -1)
            found += logs
            largest = np.maximum(found.max(axis=1), -1e308)
            total = (signs * np.exp(found - largest[:, None])).sum(axis=1)
            return np.copysign(1, total), largest + np.log(abs(total))

        return lambda bindings: in_batches(mean, bindings.only(symbols), 1 + _TERMS // len(table))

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
        if self.free_symbols or len(self.args[1].payload) > _MOST_EXACT:
            return None
        total = Add(*(share * value.doit() for share, value in self.rows()))
        return total if total.is_Rational else None

    def jumps(self, x: Symbol) -> bool:
        """Each row may have corners of its own."""
        return True

    def local(self, near: Near) -> Expr:
        return near.resolve(self.written())

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        slope = self.body.diff(symbol)
        if slope == 0:
            return S.Zero
        return self.func(Lambda(self.args[0].variables, slope), *self.args[1:])

    def as_sum(self) -> Expr:
        return Sum(Symbol("w_i") * self.body, (i, 1, len(self.args[1].payload)))

    def shown(self, printer: Any) -> str:
        return printer._print(self.as_sum())

    def drawn(self, printer: Any) -> Any:
        return printer._print(self.as_sum())

    def _sympystr(self, printer: Any) -> str:
        names = ", ".join(map(str, self.args[0].variables))
        return f"Mean({printer._print(self.body)} for {names} in {self.args[1]})"


def column(name: str) -> Symbol:
    """The variable for a parameter's value on an item. Being real, it is no symbol of a user's."""
    return Symbol(f"{name}_i", real=True)
