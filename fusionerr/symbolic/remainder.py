"""The node for a difference of two probabilities that may be nearly equal."""

import math
from functools import partial
from typing import Any

import numpy as np
from mpmath import mp
from sympy import Expr

from fusionerr.arguments.parameters import exact
from fusionerr.special import beta_binomial, poisson_binomial
from fusionerr.symbolic.beta_binomial import BetaBinomialTail
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.precise import precise
from fusionerr.symbolic.distributions import Difference
from fusionerr.symbolic.votes import PoissonBinomialCDF

#: A difference that is a smaller share of its terms than this is not left to floats.
_LOG_THIN = math.log(0.05)
#: Each number of digits, and how small a difference it leaves good to a float's last places.
_PRECISIONS = ((40, 1e-24), (340, 0.0))


class Remainder(Difference):
    """Where the terms cancel, the masses between two tails are summed, or else mpmath is used."""

    sharp_near_one = False

    def compile_logs(self) -> CompiledLog:
        larger, smaller = self.args
        rough, symbols = super().compile_logs(), self.free_symbols
        terms = compiler.logs(larger), compiler.logs(complement(smaller))
        fine = self._between_tails() or partial(precise_log_gaps, larger, smaller)

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            bindings = bindings.only(symbols)
            log = np.array(np.broadcast_to(rough(bindings)[1], bindings.shape or 1))
            thin = log < _LOG_THIN + np.minimum(*(term(bindings)[1] for term in terms))
            if thin.any():
                log[thin] = fine(bindings.take(thin))
            return 1, log.reshape(bindings.shape)[()]

        return compiled

    def _between_tails(self) -> Compiled | None:
        larger, smaller = self.args
        if type(larger) is not type(smaller) or larger.args[1:] != smaller.args[1:]:
            return None
        if isinstance(larger, PoissonBinomialCDF) and (floats := larger.args[1].floats()):
            first, last = int(smaller.args[0]) + 1, int(larger.args[0])
            return lambda bindings: poisson_binomial.log_thin_band(first, last, *floats)
        if not isinstance(larger, BinomialTail | BetaBinomialTail):
            return None
        first, n, q, *rho = larger.args
        arguments = (first, smaller.args[0] - 1, n, q, complement(q), *rho)
        parts = [compiler.values(argument) for argument in arguments]
        return lambda bindings: beta_binomial.log_thin_band(*(part(bindings) for part in parts))


def precise_log_gaps(larger: Expr, smaller: Expr, bindings: Bindings) -> list[float]:
    """The log of the difference at each point, from as many digits as it takes; -inf for none."""
    points = map(bindings.take, range(bindings.shape[0])) if bindings.shape else [bindings]
    typed = ({symbol: exact(value) for symbol, value in point.items()} for point in points)
    return [_precise_log_gap(larger.xreplace(point), smaller.xreplace(point)) for point in typed]


def _precise_log_gap(larger: Expr, smaller: Expr) -> float:
    for digits, least in _PRECISIONS:
        with mp.workdps(digits):
            whole = precise(larger)(Bindings())
            gap = whole - precise(smaller)(Bindings())
            if gap > max(least, mp.eps * 1e10) * whole:
                return float(mp.log(gap))
    return -math.inf
