"""The node for the rate in Chernoff's bound."""

from typing import Any

import numpy as np

from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.binder import Binder
from fusionerr.symbolic.core.compiled import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.node import Inexact

_GRID = np.linspace(-1, 1, 17)
# The integrals behind a generating function cannot tell a smaller rate from 0.
_LEAST = 1e-12


class ChernoffRate(Inexact, Binder):
    """The greatest -log M(s) over s >= 0, for a moment generating function given as a `Lambda`."""

    limitation = "a numerical search"

    def compile_values(self) -> Compiled:
        body, variable, symbols = compiler.logs(self.body), self.variable, self.free_symbols

        def compiled(bindings: Bindings) -> Any:
            bindings = bindings.only(symbols)
            # Off centre, since s = 1 is where an exponential tail's integral just diverges.
            centre, radius = np.full(bindings.shape or 1, 0.3), 32.0
            rows = np.repeat(np.arange(centre.size), _GRID.size)
            # log M is convex, so its least value lies next to the least on a grid of log s.
            for _ in range(9):
                grid = centre[:, None] + radius * _GRID
                logs = body(bindings.bind(variable, np.exp(grid.ravel()), rows))[1].reshape(
                    grid.shape
                )
                centre, radius = centre + radius * _GRID[logs.argmin(axis=1)], radius / 8
            rate = -logs.min(axis=1).reshape(bindings.shape)
            return np.where(rate > _LEAST, rate, 0.0)

        return compiled

    def compile_logs(self) -> CompiledLog:
        value = compiler.values(self)
        return lambda bindings: (1, np.log(value(bindings)))

    def shown(self, printer: Any) -> str:
        variable, body = printer._print(self.variable), printer._print(self.body)
        return rf"\sup_{{{variable} \ge 0}} -\log\left({body}\right)"
