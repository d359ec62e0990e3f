"""What follows from a user's own noise where it is not declared: its ends and its mean.

The ends are sought among the breakpoints of the cdf, and the mean is an integral. The cdf, the
density and the quantile function are checked against one another on a grid.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from sympy import Add, Dummy, Expr, Piecewise, Rational, S, oo, solve

from fusionerr.exceptions import BadValue
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, cached
from fusionerr.symbolic.core.integrands import x
from fusionerr.symbolic.core.node import plain
from fusionerr.symbolic.quadrature import turning_points

# Stands for a shape parameter that is still a symbol. It is a probability, and is positive.
_ANY_SHAPE = Rational(3, 7)
_PROBABILITIES = np.array([0.003, 0.04, 0.21, 0.43, 0.62, 0.83, 0.97, 0.996])


@cached
def breakpoints(function: Expr) -> tuple[Expr, ...]:
    """The values of x at which one case of a function gives way to another."""
    leads = turning_points(plain(function))
    real = Dummy(real=True)
    try:
        roots = [solve(lead.xreplace({x: real}), real) for lead in leads if lead.has(x)]
    except NotImplementedError:
        raise BadValue(f"the ends of {function} cannot be found; declare them as `ends`") from None
    return tuple(sorted({root for each in roots for root in each}, key=_number))


@cached
def ends_of(cdf: Expr) -> tuple[Expr, Expr]:
    """The last breakpoint at which a cdf is 0 and the first at which it is 1, or infinities."""
    values = {point: _number(plain(cdf).subs(x, point)) for point in breakpoints(cdf)}
    lows = [point for point, value in values.items() if abs(value) < 1e-100]
    highs = [point for point, value in values.items() if abs(1 - value) < 1e-100]
    return lows[-1] if lows else -oo, highs[0] if highs else oo


def mean_of(noise: Any) -> Expr | None:
    """The mean of X, or None unless the tails are known to be light enough for one."""
    (low, high), density = noise.ends, S(noise.f(x))
    shapes = density.free_symbols - {x}
    far = [side for side, end in ((-1, low), (1, high)) if not end.is_finite]
    if far and noise.variance is None:
        if shapes:
            return None
        # The density must fall faster than 1/x², by a margin.
        points = np.outer([1e8, 1e16], far)
        logs = _at(lambda b: compiler.logs(density)(b)[1], points) + 2.01 * np.log(abs(points))
        if np.any(logs[1] > logs[0]):
            return None
    if noise.symmetric:
        return S.Zero
    above, below = noise.integral(x, S.Zero, high), noise.integral(-x, low, S.Zero)
    gap, size = (_at(compiler.values(_shaped(above + s * below)), 0.0) for s in (-1, 1))
    return S.Zero if abs(gap) <= 1e-13 * size else above - below


@cached
def median_gap_of(cdf: Expr) -> Expr:
    """The total width of the pieces on which a cdf is 1/2."""
    half = {point: abs(2 * plain(cdf).subs(x, point) - 1) < 1e-14 for point in breakpoints(cdf)}
    return Add(*(Piecewise((b - a, half[a] & half[b]), (0, True)) for a, b in pairwise(half)))


def check_functions(noise: Any) -> None:
    """Refuse a noise whose `F`, `f` and `quantile` are not those of one distribution."""
    cdf, density = (compiler.values(S(function(x))) for function in (noise.F, noise.f))
    points, name = np.asarray(noise.quantile(_PROBABILITIES.copy())), type(noise).__name__
    if not np.allclose(_at(cdf, points), _PROBABILITIES, rtol=0, atol=1e-3):
        raise BadValue(f"the quantile function of {name} is not the inverse of its F")
    steps = noise.quantile(_PROBABILITIES + 1e-6) - points
    slopes = (_at(cdf, points + steps) - _at(cdf, points - steps)) / (2 * steps)
    # One point may lie on a jump of the density.
    if np.sum(~np.isclose(_at(density, points), slopes, rtol=1e-3, atol=0)) > 1:
        raise BadValue(f"the density f of {name} is not the derivative of its F")
    reach = np.ptp(points) * np.array([0.3, 1, 3])
    below, above = _at(cdf, points[0] - reach), _at(cdf, points[-1] + reach)
    if not np.all((below >= 0) & (below < 0.005) & (above > 0.99) & (above <= 1)):
        raise BadValue(f"the F of {name} must hold for every x: 0 below its ends, and 1 above them")


@np.errstate(all="ignore")
def _at(compiled: Any, points: Any) -> np.ndarray:
    return np.resize(compiled(Bindings({x: np.ravel(points)})), np.shape(points))


def _shaped(expr: Expr) -> Expr:
    return expr.xreplace(dict.fromkeys(expr.free_symbols, _ANY_SHAPE))


def _number(expr: Expr) -> Expr:
    return _shaped(expr).evalf(120, chop=True)
