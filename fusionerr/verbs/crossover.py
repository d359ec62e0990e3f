"""Where one rule overtakes another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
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
    name, model = unknown_of(model)
    if model.shape:
        raise BadValue(f"the other parameters must be single numbers, got {model}")
    low, high = ends_of(model, name, between)
    if name == "L":
        low = min(max(low, as_rule(rule_a).fewest, as_rule(rule_b).fewest), high)
    ends = model.replace(**{name: [low, high]})
    rules = checked(rule_a, ends, ties), checked(rule_b, ends, ties)
    rivals = _Rivals(*rules, model, name, ties, high if name == "L" else (low + high) / 2)
    grid, order = rivals.scan_sizes(low, high) if name == "L" else rivals.scan(low, high)
    # Rules that are equal at an end, as all are at L = 1, take the order next to it.
    unequal, order = grid[order != 0], order[order != 0]
    where = f"from {name} = {low} to {high} under {model}"
    if not unequal.size:
        rivals.gap(grid)  # Raises where the errors are unknown rather than equal.
        raise BadValue(f"{rule_a} and {rule_b} have the same error {where}")
    if order[0] == order[-1]:
        better, worse = (rule_a, rule_b) if order[0] < 0 else (rule_b, rule_a)
        raise BadValue(
            f"{better} is ahead of {worse} at both ends {where}; "
            "between must have one rule ahead at one end and the other rule at the other"
        )
    turn = int(np.argmax(order != order[0]))
    before, after = unequal[turn - 1 : turn + 1].tolist()
    return rivals.first_turn(before, after) if name == "L" else rivals.root(before, after)


@dataclass
class _Rivals:
    """Two rules along the parameter `name`, which the model leaves out."""

    first: Rule
    second: Rule
    model: Model
    name: str
    ties: Ties
    #: Any valid value of the parameter, other than its default.
    middle: Any

    def gap(self, values: Any) -> Any:
        """Negative where the first rule is ahead, and positive where the second is."""
        at = self.model.replace(**{self.name: values})
        logs = (evaluate("error", rule, at, self.ties, log=True) for rule in self._rules)
        return _relative_gap(*logs)

    def order(self, values: Any) -> Any:
        """The sign of the gap, or 0 where the errors cannot be told apart."""
        at = self.model.replace(**{self.name: values})
        a, b = (rough_log_error(rule, at, self.ties) for rule in self._rules)
        gap = _relative_gap(a, b)
        return np.sign(gap) * (abs(gap) > _EQUAL) * (abs(np.exp(a) - np.exp(b)) >= self._resolution)

    def scan(self, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        """Even steps with their order, and finer ones where the rules part from an equal end."""
        grid = np.linspace(low, high, _POINTS)
        order = self.order(grid)
        for _ in range(2):
            unequal = np.flatnonzero(order)
            partings = {unequal[-1] + 1, unequal[0]} - {0, grid.size} if unequal.size else set()
            for place in sorted(partings, reverse=True):
                finer = np.linspace(grid[place - 1], grid[place], _POINTS)[1:-1]
                grid = np.insert(grid, place, finer)
                order = np.insert(order, place, self.order(finer))
        return grid, order

    def scan_sizes(self, low: int, high: int) -> tuple[np.ndarray, np.ndarray]:
        """The first sizes one by one, then neighbouring pairs ever further apart."""
        sizes = range(low, high + 1, self._step)
        ends = np.geomspace(2, len(sizes), 40).round().astype(int)
        grid = np.unique([*sizes[:_SIZES], *(L for end in ends for L in sizes[end - 2 : end])])
        return grid, self.order(grid)

    def root(self, before: float, after: float) -> float:
        from scipy.optimize import brentq

        return float(brentq(self.gap, before, after, xtol=1e-300, rtol=1e-13))

    def first_turn(self, before: int, after: int) -> int:
        """Ties may turn the odd sizes and the even ones at different places."""
        later = self.order(after)

        def turned(L: int) -> bool:
            return self.order(L) == later

        lasts = [L for L in (after, after - self._step) if before < L and turned(L)]
        return min(first_where(turned, range(last, before, -2)[::-1]) for last in lasts)

    @property
    def _rules(self) -> tuple[Rule, Rule]:
        return self.first, self.second

    @property
    def _step(self) -> int:
        return self.model.sizes.step

    @cached_property
    def _resolution(self) -> float:
        point = self.model.replace(**{self.name: self.middle})
        return max(resolution_of(rule, point) for rule in self._rules)


def _relative_gap(a: Any, b: Any) -> Any:
    """The difference of two logarithms, over their size."""
    a, b = np.maximum(a, -1e300), np.maximum(b, -1e300)
    return (a - b) / (abs(a) + abs(b) + 1e-300)
