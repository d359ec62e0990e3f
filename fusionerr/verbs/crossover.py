"""Where one rule overtakes another."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.verbs.curve import first_where
from fusionerr.verbs.engine import checked, evaluate, resolution_of, rough_log_error
from fusionerr.verbs.unknown import ends_of, unknown_of

# Logarithms closer than this, relatively, are equal as far as floats can tell.
_EQUAL = 1e-10
_POINTS, _SIZES = 17, 256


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
    if name == "L":
        low = min(max(low, as_rule(rule_a).fewest, as_rule(rule_b).fewest), high)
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
        apart = (abs(_relative_gap(a, b)) > _EQUAL) & (abs(np.exp(a) - np.exp(b)) >= resolution)
        return np.sign(_relative_gap(a, b)) * apart

    if name == "L":
        # The first sizes one by one, then neighbouring pairs ever further apart.
        sizes = range(low, high + 1, model.sizes.step)
        stops = np.geomspace(2, len(sizes), 40).round().astype(int)
        grid = np.unique([*sizes[:_SIZES], *(L for stop in stops for L in sizes[stop - 2 : stop])])
        order = order_at(grid)
    else:
        grid, order = _scan(order_at, low, high)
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


def _scan(order_at: Callable[[Any], Any], low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Even steps with their order, and finer ones where the rules part from an equal end."""
    order = order_at(grid := np.linspace(low, high, _POINTS))
    for _ in range(2 * order.any()):
        unequal = np.flatnonzero(order)
        for place in sorted({unequal[0], unequal[-1] + 1} - {0, grid.size}, reverse=True):
            finer = np.linspace(grid[place - 1], grid[place], _POINTS)[1:-1]
            grid, order = np.insert(grid, place, finer), np.insert(order, place, order_at(finer))
    return grid, order


def _relative_gap(a: Any, b: Any) -> Any:
    """The difference of two logarithms, over their size."""
    a, b = np.maximum(a, -1e300), np.maximum(b, -1e300)
    return (a - b) / (abs(a) + abs(b) + 1e-300)
