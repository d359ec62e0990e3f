"""The number of alike votes that makes one of two classes the likelier, in naive Bayes.

Floats find it, unless the two classes are nearly level at some count or a probability is near 0 or
1. Fixed-point logarithms of the exact arguments then decide, as they do in a simulation.
"""

from bisect import bisect_left
from typing import Any

import numpy as np
from sympy import Expr, Max, Min, S, Symbol, ceiling, floor, log

from fusionerr.exceptions import BadValue, spelled
from fusionerr.special.core.fractions import as_fraction
from fusionerr.special.whole_scores import whole_logs
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.node import Node


class BayesQuorum(Node):
    """The fewest of L votes with which a class is the likelier, or L + 1 if none will do.

    Arguments: L, a member's accuracy s on that class and t on the other with s + t > 1, the
    class's prior, and 1 if it is enough to be level or else 0.
    """

    latex_name = r"k_\text{Bayes}"

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        if not all(arg.is_number for arg in args):
            return None
        L, s, t, prior, level = map(as_fraction, args)
        L = int(L)
        pairs = np.array([[prior, 1 - prior], [s, 1 - t], [1 - s, t]])
        start, gain, loss = (own - other for own, other in whole_logs(pairs, L + 1))
        least = -2 * (L + 1) if level else 2 * (L + 1) + 1
        return S(bisect_left(range(L + 1), least, key=lambda n: start + n * gain + (L - n) * loss))

    def plain(self) -> Expr:
        L, s, t, prior, level = self.args
        if {s, t, prior} & {0, 1}:
            option = spelled("plain=True")
            raise BadValue(f"{option} needs a number for L where a probability is 0 or 1")
        x = (L * log(t / (1 - s)) + log((1 - prior) / prior)) / log(s * t / ((1 - s) * (1 - t)))
        return Min(L + 1, Max(0, ceiling(x) if level else floor(x) + 1))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return S.Zero

    def jumps(self, x: Symbol) -> bool:
        return True

    def value_at(self, bindings: Bindings) -> Any:
        bindings = bindings.only(self.symbols)
        L, s, t, prior = map(np.asarray, self.arguments(bindings)[:4])
        slope = np.log(s / (1 - s) * t / (1 - t))
        x = (L * np.log(t / (1 - s)) + np.log((1 - prior) / prior)) / slope
        # A bound on the rounding of x, which grows as a probability nears 0 or 1.
        roundings = sum(1 / (p * (1 - p)) for p in (s, t, prior))
        sure = abs(x - np.rint(x)) > 1e-15 * (L + abs(x)) * roundings / abs(slope)
        rounded = np.clip(np.ceil(x), 0, L + 1)
        return bindings.one_by_one(lambda point: point.put_into(self), ~sure, rounded)
