"""The nodes for the rate in Chernoff's bound: by a grid search, or as a divergence."""

from functools import partial
from typing import Any

import numpy as np
from sympy import Expr, Piecewise, S, Symbol, log

from fusionerr.special.binomial import deviance
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.cancellation import log_of_sum
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Functional
from fusionerr.symbolic.core.node import Defined, Inexact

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
    latex_name = r"\sup_{s>0}"

    def value_at(self, bindings: Bindings) -> Any:
        bindings = bindings.only(self.symbols)
        # Off centre, since s = 1 is where an exponential tail's integral just diverges.
        centre, radius = np.full(bindings.shape or 1, 0.3), 32.0
        rows = np.repeat(np.arange(centre.size), _GRID.size)
        # log M is convex, so its least value lies next to the least on a grid of log s.
        for _ in range(9):
            grid = centre[:, None] + radius * _GRID
            logs = self.integrand(bindings)(rows, np.exp(grid.ravel()))[1].reshape(grid.shape)
            centre, radius = centre + radius * _GRID[logs.argmin(axis=1)], radius / 8
        rate = -logs.min(axis=1).reshape(bindings.shape)
        series = [compiler.values(argument) for argument in self.args[1:]]
        if series and np.any(small := rate < series[1](bindings)):
            return np.where(small, series[0](bindings), rate)
        return np.where(rate > _LEAST_RATE, rate, 0.0)

    def listed(self) -> tuple[Expr, ...]:
        return (-log(self.body),)


class Divergence(Defined):
    """Chernoff's rate for a share a or more of successes with probability q each. Arguments: a, q.

    It is Kullback and Leibler's divergence where q is below a, and otherwise 0.
    """

    probabilities = (1,)

    def plain(self) -> Expr:
        a, q = self.args
        p = complement(q)
        rate = a * (log(a) - log(q)) + (1 - a) * (log(1 - a) - log(p))
        return Piecewise((-log(4 * q * p) / 2 if a is S.Half else rate, q < a), (0, True))

    def jumps(self, x: Symbol) -> bool:
        return self.plain().has(Piecewise)

    def value_at(self, bindings: Bindings) -> Any:
        """Next to q = a the terms cancel, so they are taken from a - q, with all its digits."""
        (a, q), bindings = self.args, bindings.only(self.symbols)
        share, wrong = self.arguments(bindings)
        close = (abs(gap := share - wrong.value) < _CLOSE) & (not self._inexact)
        precisely = compiler.from_logs(partial(log_of_sum, [a, -q]))
        gap = np.atleast_1d(bindings.one_by_one(precisely, close, gap))
        rate = deviance(share, gap, np.log(share) - wrong.log)
        rate += deviance(1 - share, -gap, np.log1p(-share) - wrong.log_complement)
        return np.where(gap > 0, rate, 0.0).reshape(bindings.shape)
