"""The nodes for the cdf of a sum of independent copies, by numerical convolution to 1e-6."""

from functools import partial
from typing import Any

import numpy as np
from sympy import Expr

from fusionerr.exceptions import BadValue
from fusionerr.special.core.panels import by_pieces
from fusionerr.symbolic.core.bindings import Bindings, cached
from fusionerr.symbolic.core.compiler import columns, values
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Functional
from fusionerr.symbolic.core.node import Inexact


class Convolution(Inexact, Functional):
    """The probability that a sum of n copies is below a level, counting half of a tie.

    The arguments are one copy's distribution function as a `Lambda`, the level, n, the copy's
    least and greatest values, and the masses of the atoms at those two.
    """

    whole = {2: 0}
    resolution = 1e-6
    limitation = "a numerical convolution, right to 1e-6"
    latex_name = r"F_\text{sum}"

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        return 1, np.log(bindings.only(self.symbols).one_by_one(self._at_one_point))

    def _at_one_point(self, point: Bindings) -> float:
        from fusionerr.special.convolution import Summand, sum_cdf
        from fusionerr.symbolic.frozen import crossings

        def at(side: Expr, x: Any) -> np.ndarray:
            return columns([side], point.bind(self.variable, np.ravel(x)))[0].reshape(np.shape(x))

        level, n, low, *rest = (float(values(argument)(point)) for argument in self.args[1:])
        if level <= n * low or n == 0:
            return float(level > 0 and n == 0)
        below, above = partial(at, self.body), partial(at, complement(self.body))
        _check_resolved(below, level / n)
        jumps = crossings(self.body, self.variable, "jumps", point).ravel()
        # Only the range of the sum, and never its rounding, may say that the probability is 0.
        return max(sum_cdf(Summand._make([below, above, low, *rest, jumps]), level, int(n)), 1e-200)

    def listed(self) -> tuple[Expr, ...]:
        return *self.args[1:3], self.args[0]


class Tabulated(Inexact, Functional):
    """A convolution as a function of one parameter, by polynomials through a few of its values.

    The arguments are the function as a `Lambda`, a point, and the two ends of the points' range.
    """

    resolution, limitation = Convolution.resolution, Convolution.limitation
    inline = True

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        others = bindings.only(self.args[0].free_symbols)
        x = np.full(bindings.shape or 1, values(self.args[1])(bindings))
        for rows, fixed in others.groups():
            x[rows] = _table(self, frozenset(fixed.items()))(x[rows])
        return 1, np.log(x.clip(1e-200, 1)).reshape(bindings.shape)

    def displayed(self) -> Expr:
        return self.args[0](self.args[1])


@cached
def _table(node: Tabulated, point: frozenset[Any]) -> Any:
    body, fixed, (low, high) = values(node.body), Bindings(point), map(float, node.args[2:])
    return by_pieces(lambda x: body(fixed.bind(node.variable, x)), low, high, node.resolution / 4)


def _check_resolved(below: Any, centre: float) -> None:
    """Refuse a noise so narrow that rounding has made steps of its distribution function."""
    far_left, left, right, far_right = below(centre + np.array([-1e-15, -1e-19, 1e-19, 1e-15]))
    if left == right and far_right - far_left > Convolution.resolution:
        raise BadValue(
            "the noise is too narrow for a numerical convolution: floats cannot tell its outputs "
            "apart"
        )
