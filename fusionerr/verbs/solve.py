"""The value of a parameter at which a rule has a given error, or at which two rules cross.

Both scan a grid for a change of sign, and then close in on it by Brent's method.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import is_infinite, positive
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.models.parametric import Parametric
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.special.core.fractions import as_fraction, log_of
from fusionerr.symbolic.convolution import Convolution
from fusionerr.verbs.curve import first_where, sizes_between
from fusionerr.verbs.engine import checked, evaluate, resolution_of, rough_log_error, where_known
from fusionerr.verbs.size import required_size, smallest_between
from fusionerr.verbs.unknown import at_each_point, ends_of, unknown_of

#: How many values `solve_for` scans, and how many values or first sizes `crossover` does.
_POINTS, _STEPS, _SIZES = 33, 17, 256
#: Where a scale is sought: closely among the usual ones, and ever more widely beyond.
_SCALES = 10.0 ** np.unique(
    [*np.linspace(-3, 3, 25), *(s * e for s in (-1, 1) for e in (5, 9, 17, 60))]
)
#: Logarithms are equal within this distance of a target's, or within this share of each other.
_EQUAL, _LEVEL = 1e-11, 1e-10


def solve_for(
    rule: RuleLike,
    model: Model,
    *,
    error: Any,
    between: tuple[Any, Any] | None = None,
    ties: Ties = "split",
    given: int | None = None,
) -> Any:
    """The value of the one parameter left out, or the one symbol, at which the error is `error`.

    It is a float, or an array for array arguments. For L it is the smallest size whose error is at
    most that. Where several values far apart have this error, `between` must choose one.
    `given` is as in `error`.

    >>> import fusionerr as fe
    >>> round(fe.solve_for("vote", fe.Voters(L=9), error=0.01), 6)
    0.829035
    >>> round(fe.solve_for("average", fe.Normal(p=0.6, L=9), error=0.05), 6)
    0.182387
    >>> import sympy
    >>> model = fe.UnequalVoters([sympy.Symbol("a"), 0.7, 0.8])
    >>> round(fe.solve_for("vote", model, error=0.25), 6)
    0.5
    """
    (name, model), rule = unknown_of(on_class(model, given)), as_rule(rule)
    ends = None if between is None else ends_of(model, name, _closed(model, name, between))
    if name != "L":
        return at_each_point(partial(_solved, rule, ties, name, ends), model, float, error=error)
    if ends is None:
        return required_size(rule, model, error=error, ties=ties)
    return at_each_point(partial(smallest_between, rule, ties, ends), model, int, error=error)


def _closed(model: Model, name: str, between: Any) -> Any:
    """The range, with the farthest values that are tried for a scale's 0 and for infinity."""
    if not isinstance(between, tuple | list) or len(between) != 2:
        return between
    low, high = between
    if model.check_of(name) is positive and np.ndim(low) == 0 and low == 0:
        low = _SCALES[0]
    return low, _SCALES[-1] if is_infinite(high) is True and name != "L" else high


def _solved(rule: Rule, ties: Ties, name: str, ends: Any, model: Model, target: Any) -> float:
    """The one value at which the error meets the target."""
    from scipy.optimize import brentq

    # The error or the accuracy, whichever is small at the target, keeps the digits.
    of: Any = "error" if target <= 0.5 else "accuracy"
    level = log_of(min(as_fraction(target), 1 - as_fraction(target)))
    span = _span(rule, model, name)
    is_scale, is_edge = math.isinf(span[1] - span[0]), level == -math.inf

    def at(values: Any) -> Model:
        return model.replace(**{name: values})

    def gap(values: Any) -> Any:
        log = where_known(of, rule, at(values), ties, log=True)
        # Of a value below a convolution's resolution, nothing more is known.
        log = np.where(np.isnan(log), math.log(Convolution.resolution / 2), log)
        return 1.0 * np.isfinite(log) if is_edge else np.maximum(log, -1e6) - level

    def scan(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[tuple[float, float]]]:
        gaps = gap(grid)
        gaps[abs(gaps) <= _EQUAL] = 0
        # What the error only tends to, as a scale grows or shrinks, is not a value of it.
        reached = (gaps != 0) | is_edge | (not is_scale)
        return grid, gaps, [*_brackets(grid[reached], gaps[reached], is_edge)]

    whole = _grid(model, name, ends or span, is_scale)
    # The usual scales come first: far from them a formula is slow, or is refused.
    is_usual = (abs(whole) >= 1e-3) & (abs(whole) <= 1e3) | bool(ends or not is_scale)
    grid, gaps, brackets = scan(whole[is_usual])
    if not brackets and not is_usual.all():
        with suppress(BadValue):
            grid, gaps, brackets = scan(whole)
    if not gaps.any():
        raise BadValue(f"every {name} gives this error for {rule} under {model}")
    if not brackets and not is_edge:
        grid, gaps, brackets = scan(np.union1d(grid, _nearest(gap, grid, gaps)))

    none = f"no {name} gives an error of {float(target):g} for {rule} under {model}"
    if not brackets:
        errors = np.nan_to_num(where_known("error", rule, at(grid), ties))
        raise BadValue(
            f"{none}: from {name} = {grid[0]:g} to {grid[-1]:g} "
            f"the error stays between {errors.min():.6g} and {errors.max():.6g}"
        )
    if len(brackets) > 1:
        listed = ", ".join("({:.3g}, {:.3g})".format(*sorted(pair)) for pair in brackets[:4])
        raise BadValue(
            f"several values of {name} give this error under {model}; "
            f"choose one with between, such as {listed}"
        )
    ((low, high),) = brackets
    if is_edge or low == high:
        return _edge(gap, low, high)
    root = brentq(gap, low, high, xtol=1e-320, rtol=1e-15, maxiter=5000)
    beside = gap(np.clip(root * (1 + np.array([-1e-9, -1e-13, 1e-13, 1e-9])), low, high))
    if abs(gap(root)) > 1e-5 and np.ptp(beside[1:3]) >= 0.9 * np.ptp(beside):
        evaluate("error", rule, at(root), ties)  # Raises where it is unknown.
        raise BadValue(f"{none}: the error jumps past that at {name} = {round(root, 300):g}")
    return float(root)


def _span(rule: Rule, model: Model, name: str) -> tuple[float, float]:
    """The range in which the parameter is valid, and the rule has a formula."""
    if isinstance(model, Parametric):
        return model.span(name)
    with suppress(BadValue):
        model.replace(**{name: 2.0})
        return _SCALES[0], math.inf
    with suppress(BadValue):
        least = -1 / max(1, (model.L or 1) - 1)
        checked(rule, model.replace(**{name: least}), "split")
        return least, 1
    return 0, 1


def _grid(model: Model, name: str, ends: tuple[float, float], is_scale: bool) -> np.ndarray:
    """The values that are scanned: even steps, or else the scales."""
    (low, high), finite = ends, [end for end in ends if math.isfinite(end)]
    if isinstance(model, Parametric) and len(finite) < 2:
        steps = np.outer([-1, 1], _SCALES[(_SCALES > 1e-10) & (_SCALES < 1e10)])
        grid = np.unique(((finite or [0])[0] + steps).clip(low, high))
    elif is_scale and high > 100 * low:
        grid = np.union1d(finite, _SCALES.clip(low, high))
    else:
        grid = np.linspace(low, high, _POINTS)
    return grid[model.replace(**{name: grid}).valid()] if isinstance(model, Parametric) else grid


def _brackets(grid: np.ndarray, gaps: np.ndarray, is_edge: bool) -> Iterator[tuple[float, float]]:
    """The values on either side of each change of sign, and one where the gap only touches 0.

    For `_edge`, that one comes with a neighbour at which the gap is not 0.
    """
    signs = np.sign(np.append(gaps, 0))
    for a, b in pairwise([-1, *np.flatnonzero(gaps), len(gaps)]):
        if signs[a] * signs[b] < 0:
            yield grid[a], grid[b]
        elif b > a + 1 and gaps.any():
            inside = grid[-1 if b == len(gaps) else a + 1]
            yield inside, grid[b if a < 0 else a] if is_edge else inside


def _nearest(gap: Callable[[Any], Any], grid: np.ndarray, gaps: np.ndarray) -> float:
    """Where the error comes nearest to the target: it may dip past that between two values."""
    from scipy.optimize import minimize_scalar

    if (place := int(np.argmin(abs(gaps)))) in (0, len(grid) - 1):
        return grid[place]
    side, bounds = np.sign(gaps[place]), grid[[place - 1, place + 1]]
    options = {"xatol": 1e-9 * np.ptp(bounds)}
    return minimize_scalar(lambda x: side * gap(x), bounds=bounds, options=options).x


def _edge(gap: Callable[[Any], Any], inside: float, outside: float) -> float:
    """Where the error first leaves 0 or 1, at which it may rest for a whole range."""
    while (middle := (inside + outside) / 2) not in (inside, outside):
        inside, outside = (middle, outside) if gap(middle) == 0 else (inside, middle)
    return float(inside)


def crossover(
    rule_a: RuleLike,
    rule_b: RuleLike,
    model: Model,
    *,
    between: tuple[Any, Any],
    ties: Ties = "split",
) -> Any:
    """The value of the one parameter left out, or the one symbol, at which two rules err alike.

    For L it is the first size at which their order turns. It is refused where the order is the
    same at both ends of `between`, or the rules are equal throughout.

    >>> import fusionerr as fe
    >>> model = fe.Clipped(fe.Uniform(p=0.7, L=8))
    >>> round(fe.crossover("minimum", "average", model, between=(0.4, 1)), 5)
    0.747
    """
    from scipy.optimize import brentq

    name, model = unknown_of(model)
    if model.shape:
        raise BadValue(f"the other parameters must be single numbers, got {model}")
    low, high = ends_of(model, name, between)
    if high == math.inf:
        raise BadValue(f"between must be finite, got {between!r}")
    if name == "L":
        fewest = max(as_rule(rule).fewest for rule in (rule_a, rule_b))
        # Where there is no such size, the check of the last one says why.
        sizes = sizes_between(model.sizes, max(low, fewest), high) or range(high, high + 1)
        low, high = sizes[0], sizes[-1]
    ends = model.replace(**{name: [low, high]})
    rules = checked(rule_a, ends, ties), checked(rule_b, ends, ties)
    middle = model.replace(**{name: high if name == "L" else (low + high) / 2})
    resolution = max(resolution_of(rule, middle) for rule in rules)

    def gap(values: Any) -> Any:
        """Negative where the first rule is ahead, and positive where the second is."""
        at = model.replace(**{name: values})
        return _relative_gap(*(evaluate("error", rule, at, ties, log=True) for rule in rules))

    def order_at(values: Any) -> Any:
        """The sign of the gap, or 0 where the errors cannot be told apart."""
        a, b = (rough_log_error(rule, model.replace(**{name: values}), ties) for rule in rules)
        apart = (abs(_relative_gap(a, b)) > _LEVEL) & (abs(np.exp(a) - np.exp(b)) >= resolution)
        return np.sign(_relative_gap(a, b)) * apart

    if name == "L":
        # The first sizes one by one, then neighbouring pairs ever further apart.
        stops = np.geomspace(2, len(sizes), 40).round().astype(int)
        grid = np.unique([*sizes[:_SIZES], *(L for stop in stops for L in sizes[stop - 2 : stop])])
        order = order_at(grid)
    else:
        grid, order = _orders(order_at, low, high)
    where = f"from {name} = {low} to {high} under {model}"
    if not order.any():
        gap(grid)  # Raises where the errors are unknown rather than equal.
        raise BadValue(f"{rule_a} and {rule_b} have the same error {where}")
    # Rules that are equal at an end, as all are at L = 1, take the order next to it.
    grid, order = grid[order != 0], order[order != 0]
    if order[0] == order[-1]:
        better, worse = (rule_a, rule_b) if order[0] < 0 else (rule_b, rule_a)
        raise BadValue(
            f"{better} is ahead of {worse} at both ends {where}; "
            "between must have one rule ahead at one end and the other rule at the other"
        )
    turn = int(np.argmax(order != order[0]))
    before, after = grid[turn - 1 : turn + 1].tolist()
    if name != "L":
        return float(brentq(gap, before, after, xtol=1e-300, rtol=1e-13, maxiter=5000))

    def turned(L: int) -> bool:
        return order_at(L) == order[turn]

    # Ties may turn the odd sizes and the even ones at different places.
    lasts = [L for L in (after, after - sizes.step) if before < L and turned(L)]
    return min(first_where(turned, range(last, before, -2)[::-1]) for last in lasts)


def _orders(
    order_at: Callable[[Any], Any], low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Even steps and scales with their order, and finer steps next to an end where it is 0."""
    grid = np.linspace(low, high, _STEPS)
    if high > 100 * (low if low > 0 else 1):
        grid = np.union1d(grid, _SCALES.clip(low, high))
    order = order_at(grid)
    for _ in range(2 * order.any()):
        unequal = np.flatnonzero(order)
        for place in sorted({unequal[0], unequal[-1] + 1} - {0, grid.size}, reverse=True):
            finer = np.linspace(grid[place - 1], grid[place], _STEPS)[1:-1]
            grid, order = np.insert(grid, place, finer), np.insert(order, place, order_at(finer))
    return grid, order


def _relative_gap(a: Any, b: Any) -> Any:
    """The difference of two logarithms, over their size."""
    a, b = np.maximum(a, -1e300), np.maximum(b, -1e300)
    return (a - b) / (abs(a) + abs(b) + 1e-300)
