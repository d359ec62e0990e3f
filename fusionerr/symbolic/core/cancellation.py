"""Sums of parameters that keep their digits where the terms cancel.

1/2 - p + b is the distance to the edge of uniform noise. Floats get it wrong near 0, and miss 0
itself where the user typed p = 0.7 and b = 0.2.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sympy import Add, Dummy, Expr

from fusionerr.special.core.fractions import as_fraction
from fusionerr.symbolic.core.compiled import Bindings, Compiled
from fusionerr.symbolic.core.complement import is_arithmetic


def may_cancel(total: Add) -> bool:
    """Whether a plain sum of the terms can lose digits that the parameters have."""
    if not is_arithmetic(total) or total.has(Dummy):
        return False
    return len(total.args) > 2 or not all(map(_is_exact, total.args))


def compensated_sum(total: Add, terms: Sequence[Compiled]) -> Compiled:
    """A compensated sum, redone in decimals where it is no larger than the terms' rounding."""
    exact_terms = all(map(_is_exact, total.args))
    doubt = 1e-13 if exact_terms else 1e-3
    symbols = total.free_symbols

    def compiled(bindings: Bindings) -> Any:
        result, *others = (term(bindings) for term in terms)
        lost, size = 0.0, abs(result)
        for term in others:
            before, result = result, result + term
            part = result - before
            lost = lost + ((before - (result - part)) + (term - part))
            size = size + abs(term)
        result = np.array(result + lost)
        doubtful = abs(result) < doubt * size
        if exact_terms:
            doubtful &= result != 0
        for row in np.flatnonzero(doubtful):
            point = bindings.only(symbols).take(row)
            result.flat[row] = _in_decimals(total, point)
        return result[()]

    return compiled


def _is_exact(term: Expr) -> bool:
    """Whether floats hold the term without rounding."""
    factor, rest = term.as_coeff_Mul()
    if factor.q.bit_count() != 1:
        return False
    return abs(factor.p) < 2**53 if rest == 1 else rest.is_Symbol and factor.p.bit_count() == 1


def _in_decimals(expr: Expr, point: Bindings) -> Any:
    if expr.is_Atom:
        return as_fraction(float(point[expr]) if expr.is_Symbol else expr)
    parts = [_in_decimals(part, point) for part in expr.args]
    if expr.is_Pow:
        return parts[0] ** parts[1]
    return sum(parts) if expr.is_Add else math.prod(parts)
