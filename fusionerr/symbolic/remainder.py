"""The node for a difference of two probabilities that may be nearly equal."""

import math
from typing import Any

import numpy as np

from fusionerr.special import beta_binomial, poisson_binomial
from fusionerr.special.core.probability import log_difference
from fusionerr.symbolic.beta_binomial import BetaBinomialTail
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.cancellation import log_of_sum
from fusionerr.symbolic.core.compiler import logs, values
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.distributions import Difference
from fusionerr.symbolic.votes import PoissonBinomialCDF

#: A difference that is a smaller share of its terms than this is not left to floats.
_LOG_THIN = math.log(0.05)


class Remainder(Difference):
    """Where the terms cancel, the masses between two tails are summed, or else mpmath is used."""

    log_kernel: Any = None

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        (larger, smaller), bindings = self.args, bindings.only(self.symbols)
        log = np.full(bindings.shape or 1, log_difference(*self.arguments(bindings)))
        sides = (logs(side)(bindings)[1] for side in (larger, complement(smaller)))
        if (thin := log < _LOG_THIN + np.minimum(*sides)).any():
            log[thin] = self._thin(bindings.take(thin))
        return 1, log.reshape(bindings.shape)[()]

    def _thin(self, bindings: Bindings) -> Any:
        larger, smaller = self.args
        alike = type(larger) is type(smaller) and larger.args[1:] == smaller.args[1:]
        if alike and isinstance(larger, PoissonBinomialCDF) and (both := larger.args[1].floats()):
            (p, q), before, last = both, int(smaller.args[0]), int(larger.args[0])
            return poisson_binomial.log_run(before + 1, p, q, terms=last - before)
        if alike and isinstance(larger, BinomialTail | BetaBinomialTail):
            first, n, q, *rho = larger.args
            arguments = (first, smaller.args[0] - 1, n, q, complement(q), *rho)
            return beta_binomial.log_thin_band(*(values(each)(bindings) for each in arguments))
        return bindings.one_by_one(lambda point: log_of_sum([larger, -smaller], point)[1])
