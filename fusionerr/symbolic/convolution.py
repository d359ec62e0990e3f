"""The nodes for the cdf of a sum of independent copies, by numerical convolution to 1e-6."""

from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.special.core.panels import by_pieces
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, Compiled, CompiledLog
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import Functional
from fusionerr.symbolic.core.expansion import Whole
from fusionerr.symbolic.core.node import Inexact


class Convolution(Inexact, Functional):
    """The probability that a sum of n copies is below a level, counting half of a tie.

    The arguments are one copy's distribution function as a `Lambda`, the level, n, the copy's
    least and greatest values, and the masses of the atoms at those two.
    """

    whole: ClassVar[Whole] = {2: 0}
    resolution = 1e-6
    limitation = "a numerical convolution, right to 1e-6"

    def compile_logs(self) -> CompiledLog:
        from fusionerr.special.convolution import Summand, sum_cdf
        from fusionerr.symbolic.frozen import crossings

        variable, symbols = self.variable, self.free_symbols
        below, above = compiler.values(self.body), compiler.values(complement(self.body))
        breaks = crossings(self.body, variable, lambda checked: checked.jumps)
        arguments = [compiler.values(argument) for argument in self.args[1:]]

        def at_one_point(bindings: Bindings) -> float:
            def function(compiled: Compiled) -> Any:
                def at(x: Any) -> np.ndarray:
                    found = compiled(bindings.bind(variable, np.ravel(x)))
                    return np.broadcast_to(found, np.size(x)).reshape(np.shape(x))

                return at

            level, n, low, *rest = (float(each(bindings)) for each in arguments)
            if level <= n * low or n == 0:
                return float(level > 0 and n == 0)
            _check_resolved(function(below), level / n)
            jumps = breaks(bindings).ravel()
            summand = Summand._make([function(below), function(above), low, *rest, jumps])
            value = sum_cdf(summand, level, int(n))
            # Only the range of the sum, and never its rounding, may say that the probability is 0.
            return max(value, 1e-200)

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            bindings = bindings.only(symbols)
            if not bindings.shape:
                return 1, np.log(at_one_point(bindings))
            return 1, np.log([at_one_point(bindings.take(row)) for row in range(bindings.shape[0])])

        return compiled

    def shown(self, printer: Any) -> str:
        level, n, body, variable = map(printer._print, (*self.args[1:3], self.body, self.variable))
        return rf"\left[{variable} \mapsto {body}\right]^{{\ast {n}}}\left({level}\right)"


class Tabulated(Inexact, Functional):
    """A convolution as a function of one parameter, by polynomials through a few of its values.

    The arguments are the function as a `Lambda`, a point, and the two ends of the points' range.
    """

    resolution, limitation = Convolution.resolution, Convolution.limitation

    def compile_logs(self) -> CompiledLog:
        body, variable = compiler.values(self.body), self.variable
        others = list(self.args[0].free_symbols)
        point, (low, high) = compiler.values(self.args[1]), map(float, self.args[2:])

        @lru_cache(256)
        def table(*values: float) -> Any:
            fixed = Bindings(zip(others, map(np.float64, values), strict=True))
            return by_pieces(
                lambda x: body(fixed.bind(variable, x)), low, high, self.resolution / 4
            )

        def compiled(bindings: Bindings) -> tuple[Any, Any]:
            given = (bindings[symbol] for symbol in others)
            x, *columns = np.broadcast_arrays(np.ravel(point(bindings)), *given)
            rows, place = np.unique(np.column_stack([0 * x, *columns]), axis=0, return_inverse=True)
            found = np.empty(x.size)
            for index, (_, *values) in enumerate(rows.tolist()):
                here = place.ravel() == index
                found[here] = table(*values)(x[here])
            return 1, np.log(found.clip(1e-200, 1))

        return compiled

    def shown(self, printer: Any) -> str:
        return printer._print(self.args[0](self.args[1]))

    _sympystr = drawn = shown


def _check_resolved(below: Any, centre: float) -> None:
    """Refuse a noise so narrow that rounding has made steps of its distribution function."""
    far_left, left, right, far_right = below(centre + np.array([-1e-15, -1e-19, 1e-19, 1e-15]))
    if left == right and far_right - far_left > Convolution.resolution:
        raise BadValue(
            "the noise is too narrow for a numerical convolution: floats cannot tell its outputs "
            "apart"
        )
