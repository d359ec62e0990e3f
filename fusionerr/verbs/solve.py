"""The value of a parameter at which a rule has a given error."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import is_infinite, positive
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.formulas.resolve import has_formula
from fusionerr.formulas.table import VAST
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.models.parametric import Parametric
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.special.core.fractions import as_fraction
from fusionerr.symbolic.convolution import Convolution
from fusionerr.verbs.engine import checked, evaluate, where_known
from fusionerr.verbs.size import required_size, size_between
from fusionerr.verbs.unknown import ends_of, target_of, unknown_of

_POINTS = 33
#: Where a scale is sought: closely among the usual ones, and ever more widely beyond.
_SCALES = 10.0 ** np.unique(
    [*np.linspace(-3, 3, 25), *(s * e for s in (-1, 1) for e in (5, 9, 17, 60))]
)
#: Logarithms closer than this are equal as far as floats can tell.
_EQUAL = 1e-11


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
    if name == "L" and ends is None:
        return required_size(rule, model, error=error, ties=ties)
    target, shape = target_of(model, error)
    places = np.broadcast_to(np.arange(math.prod(model.shape)).reshape(model.shape), shape)

    def solved(place: Any, goal: Any) -> Any:
        point = model.at(np.unravel_index(place, model.shape))
        if name == "L" and ends:
            return size_between(rule, point, goal, ends, ties)
        return _Equation(rule, point, name, goal, ties).root(ends)

    found = [*map(solved, places.flat, np.broadcast_to(target, shape).ravel().tolist())]
    return np.reshape(found, shape) if shape else found[0]


def _closed(model: Model, name: str, between: Any) -> Any:
    """The range, with the farthest values that are tried for a scale's 0 and for infinity."""
    if not isinstance(between, tuple | list) or len(between) != 2:
        return between
    low, high = between
    if model.check_of(name) is positive and np.ndim(low) == 0 and low == 0:
        low = _SCALES[0]
    return low, (VAST if name == "L" else _SCALES[-1]) if is_infinite(high) is True else high


@dataclass
class _Equation:
    """The error along the parameter `name`, against a target."""

    rule: Rule
    model: Model
    name: str
    target: Any
    ties: Ties

    def root(self, ends: tuple[float, float] | None) -> float:
        from scipy.optimize import brentq

        grid = self.grid(ends)
        # The usual scales come first: far from them a formula is slow, or is refused.
        is_usual = (abs(grid) >= 1e-3) & (abs(grid) <= 1e3)
        usual = grid[is_usual] if self.is_scale and ends is None else grid
        signs, brackets = self.scan(usual)
        if not brackets and len(usual) < len(grid):
            with suppress(BadValue):
                usual, (signs, brackets) = grid, self.scan(grid)
        grid = usual
        if not brackets and signs.any() and self.target not in (0, 1):
            grid = np.union1d(grid, self.nearest(grid))
            signs, brackets = self.scan(grid)
        if len(brackets) != 1:
            raise self.refusal(grid, signs, brackets)
        ((low, high),) = brackets
        if low == high:
            return float(low)
        if self.target in (0, 1):
            return self.edge(low, high)
        root = brentq(self.gap, low, high, xtol=5e-324, rtol=1e-15, maxiter=5000)
        beside = self.gap(np.clip(root * (1 + np.array([-1e-9, -1e-13, 1e-13, 1e-9])), low, high))
        if abs(self.gap(root)) > 1e-5 and np.ptp(beside[1:3]) >= 0.9 * np.ptp(beside):
            evaluate("error", self.rule, self.at(root), self.ties)  # Raises where it is unknown.
            raise BadValue(f"{self.asked}: the error jumps past that at {self.name} = {root:g}")
        return float(root)

    def scan(self, grid: np.ndarray) -> tuple[np.ndarray, list[tuple[float, float]]]:
        """On which side of the target the error is at each value, and where it changes sides."""
        gaps = self.gap(grid)
        signs = np.sign(gaps) * (abs(gaps) > _EQUAL)
        # What the error only tends to, as a scale grows or shrinks, is not a value of it.
        reached = (signs != 0) | (self.target in (0, 1) or not self.is_scale)
        return signs, self.brackets(grid[reached], signs[reached])

    def nearest(self, grid: np.ndarray) -> float:
        """Where the error comes nearest to the target: it may dip past that between two values."""
        from scipy.optimize import minimize_scalar

        gaps = self.gap(grid)
        place = int(np.argmin(abs(gaps)))
        if place in (0, len(grid) - 1):
            return grid[place]
        side, bounds = np.sign(gaps[place]), grid[[place - 1, place + 1]]
        options = {"xatol": 1e-9 * np.ptp(bounds)}
        return minimize_scalar(lambda x: side * self.gap(x), bounds=bounds, options=options).x

    @cached_property
    def is_scale(self) -> bool:
        """Whether its range is unbounded."""
        return bool(np.isinf(self.span).any()) if self.span else self.allows(2.0)

    @cached_property
    def span(self) -> tuple[float, float] | None:
        """The range in which a model with symbols is valid."""
        return self.model.span(self.name) if isinstance(self.model, Parametric) else None

    def grid(self, ends: tuple[float, float] | None) -> np.ndarray:
        """The values that are scanned: all that the parameter and the formula can take."""
        if ends is None and self.span:
            finite = [end for end in self.span if math.isfinite(end)]
            steps = np.outer([-1, 1], _SCALES[(_SCALES > 1e-10) & (_SCALES < 1e10)])
            around = np.unique(((finite or [0])[0] + steps).clip(*self.span))
            grid = around if self.is_scale else np.linspace(*self.span, _POINTS)
        elif ends is None and self.is_scale:
            grid = _SCALES
        elif ends is None:
            least = -1 / max(1, (self.model.L or 1) - 1)
            grid = np.linspace(least if self.allows(least) else 0, 1, _POINTS)
        else:
            grid = np.linspace(*ends, _POINTS)
            if self.is_scale and ends[1] > 100 * ends[0]:
                grid = np.union1d(ends, _SCALES.clip(*ends))
        model = self.at(grid)
        if isinstance(model, Parametric):
            return grid[model.valid()]
        checked(self.rule, model, self.ties)
        return grid

    def allows(self, value: float) -> bool:
        try:
            model = self.at(value)
        except BadValue:
            return False
        return value > 0 or has_formula(self.rule, model)

    def brackets(self, grid: np.ndarray, signs: np.ndarray) -> list[tuple[float, float]]:
        """A pair of values round each place where the error meets the target."""
        nonzero = np.flatnonzero(signs)
        found = [
            (grid[a], grid[b]) for a, b in pairwise(nonzero) if signs[a] != signs[b] or b > a + 1
        ]
        for end, inner in ((0, nonzero[0]), (-1, nonzero[-1])) if nonzero.size else ():
            if not signs[end]:
                flat = self.target in (0, 1)
                found.append(tuple(sorted((grid[end], grid[inner if flat else end]))))
        return sorted(found)

    def edge(self, low: float, high: float) -> float:
        """Where the error first leaves 0 or 1, at which it may rest for a whole range."""
        inside, outside = (low, high) if self.gap(low) == 0 else (high, low)
        while (middle := (inside + outside) / 2) not in (inside, outside):
            inside, outside = (middle, outside) if self.gap(middle) == 0 else (inside, middle)
        return float(inside)

    def at(self, values: Any) -> Model:
        return self.model.replace(**{self.name: values})

    def log(self, values: Any) -> Any:
        """The logarithm of the error or of the accuracy, whichever is small at the target."""
        of: Any = "error" if self.target <= 0.5 else "accuracy"
        log = where_known(of, self.rule, self.at(values), self.ties, log=True)
        # Of a value below a convolution's resolution, nothing more is known.
        return np.where(np.isnan(log), math.log(Convolution.resolution / 2), log)

    def gap(self, values: Any) -> Any:
        small = min(as_fraction(self.target), 1 - as_fraction(self.target))
        if not small:
            return 1.0 * np.isfinite(self.log(values))
        return np.maximum(self.log(values), -1e6) - (
            math.log(small.numerator) - math.log(small.denominator)
        )

    @property
    def asked(self) -> str:
        goal = f"an error of {float(self.target):g} for {self.rule} under {self.model}"
        return f"no {self.name} gives {goal}"

    def refusal(self, grid: np.ndarray, signs: np.ndarray, brackets: list[Any]) -> BadValue:
        name = self.name
        if brackets:
            listed = ", ".join(f"({low:.3g}, {high:.3g})" for low, high in brackets[:4])
            return BadValue(
                f"several values of {name} give this error under {self.model}; "
                f"choose one with between, such as {listed}"
            )
        if not signs.any():
            return BadValue(f"every {name} gives this error for {self.rule} under {self.model}")
        errors = np.nan_to_num(where_known("error", self.rule, self.at(grid), self.ties))
        return BadValue(
            f"{self.asked}: from {name} = {grid[0]:g} to {grid[-1]:g} "
            f"the error stays between {errors.min():.6g} and {errors.max():.6g}"
        )
