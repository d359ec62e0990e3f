"""The nodes for the rate in Chernoff's bound: by a grid search, or as a divergence."""

from typing import Any

import numpy as np
from sympy import Expr, Piecewise, S, log

from fusionerr.special.binomial import deviance
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, Compiled
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import Functional
from fusionerr.symbolic.core.node import Defined, Inexact
from fusionerr.symbolic.remainder import precise_log_gaps

_GRID = np.linspace(-1, 1, 17)
# The integrals behind a generating function cannot tell a smaller rate from 0.
_LEAST_RATE = 1e-12
# This near to the share, a probability's distance from it is taken in mpmath.
_CLOSE = 1e-3


class ChernoffRate(Inexact, Functional):
    """The greatest -log M(s) over s >= 0, for a moment generating function given as a `Lambda`.

    Two more arguments are a series for it, and the rate below which that takes over.
    """

    limitation = "a numerical search"

    def compile_values(self) -> Compiled:
        body, variable, symbols = compiler.logs(self.body), self.variable, self.free_symbols
        series = [compiler.values(argument) for argument in self.args[1:]]

        def compiled(bindings: Bindings) -> Any:
            bindings = bindings.only(symbols)
            # Off centre, since s = 1 is where an exponential tail's integral just diverges.
            centre, radius = np.full(bindings.shape or 1, 0.3), 32.0
            rows = np.repeat(np.arange(centre.size), _GRID.size)
            # log M is convex, so its least value lies next to the least on a grid of log s.
            for _ in range(9):
                grid = centre[:, None] + radius * _GRID
                points = bindings.bind(variable, np.exp(grid.ravel()), rows)
                logs = body(points)[1].reshape(grid.shape)
                centre, radius = centre + radius * _GRID[logs.argmin(axis=1)], radius / 8
            rate = -logs.min(axis=1).reshape(bindings.shape)
            if series and np.any(small := rate < series[1](bindings)):
                return np.where(small, series[0](bindings), rate)
            return np.where(rate > _LEAST_RATE, rate, 0.0)

        return compiled

    def shown(self, printer: Any) -> str:
        variable, body = printer._print(self.variable), printer._print(self.body)
        return rf"\sup_{{{variable} \ge 0}} -\log\left({body}\right)"


class Divergence(Defined):
    """Chernoff's rate for a share a or more of successes with probability q each. Arguments: a, q.

    It is Kullback and Leibler's divergence where q is below a, and otherwise 0.
    """

    probabilities = (1,)

    def meaning(self) -> Expr:
        a, q = self.args
        p = complement(q)
        rate = a * (log(a) - log(q)) + (1 - a) * (log(1 - a) - log(p))
        return Piecewise((-log(4 * q * p) / 2 if a is S.Half else rate, q < a), (0, True))

    def compile_values(self) -> Compiled:
        """Next to q = a the terms cancel, so they are taken from a - q, with all its digits."""
        a, q = self.args
        probability, share, symbols = compiler.probabilities(q), float(a), self.free_symbols

        def compiled(bindings: Bindings) -> Any:
            bindings = bindings.only(symbols)
            wrong = probability(bindings)
            gap = np.array(np.broadcast_to(share - wrong.value, bindings.shape or 1))
            if (close := abs(gap) < _CLOSE).any() and not q.has(Inexact):
                gap[close] = np.exp(precise_log_gaps(a, q, bindings.take(close)))
            rate = deviance(share, gap, np.log(share) - wrong.log)
            rate += deviance(1 - share, -gap, np.log1p(-share) - wrong.log_complement)
            return np.where(gap > 0, rate, 0.0).reshape(bindings.shape)

        return compiled
