"""The numbers behind a plot: the points along its axes, and each rule's values at them."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.parameters import refuse_unless
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadType, BadValue, NoFormula, Refusal
from fusionerr.formulas.compiled import compiled
from fusionerr.formulas.resolve import default_rules, has_formula
from fusionerr.models.base import Model, check_model
from fusionerr.models.given import on_class
from fusionerr.models.parametric import Parametric, parametric
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rules
from fusionerr.simulation.seeds import as_seed, stream
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.quadrature import DoubleQuadrature
from fusionerr.verbs.engine import resolution_of, where_known
from fusionerr.verbs.evaluate import Stated, check_quantity
from fusionerr.verbs.simulate import simulate

_SPANS = dict.fromkeys(("p", "sensitivity", "specificity"), (0.5, 1.0))
_SPANS |= dict.fromkeys(("rho", "agreement", "blank", "prevalence"), (0, 1))
_SPREAD, _SIZES = (0.1, 1), 25
_LABELS = {
    "error": "probability of error",
    "misclassification": "probability of misclassification",
    "expected_size": "mean votes taken",
}


class Question(NamedTuple):
    """What a plot asks about each rule: the arguments that it shares with `formula`."""

    of: Stated = "error"
    ties: Ties = "split"

    @property
    def noun(self) -> str:
        """The quantity in a sentence."""
        return self.of.replace("_", " ")

    @property
    def label(self) -> str:
        """The quantity along an axis."""
        return _LABELS.get(self.of, self.noun)


class Grid(NamedTuple):
    """A model, and the values of each of its free parameters. The first runs along x."""

    model: Model
    axes: dict[str, np.ndarray]
    #: The parameters of which the user's model holds a list, and this one a single value.
    listed: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes in reverse, as matplotlib takes them: y before x."""
        return tuple(len(values) for values in self.axes.values())[::-1]

    def mesh(self) -> list[np.ndarray]:
        """Each parameter's value at every point, where there are one or two."""
        return [*np.meshgrid(*self.axes.values())]

    def filled(self) -> Model:
        """The model at all points at once."""
        crossed = np.ix_(*reversed(self.axes.values()))[::-1]
        return self.model.replace(**dict(zip(self.axes, crossed, strict=True)))


class Series(NamedTuple):
    """One line, sheet or panel. Its `logs` are nan where the rule's formula gives no value."""

    rule: Rule
    grid: Grid
    question: Question = Question()
    logs: np.ndarray = np.zeros(())
    #: The error below which the formula's convolution tells nothing, or 0 if it needs none.
    resolution: float = 0
    #: Simulated points: a row for each axis, then the estimates and the ends of their intervals.
    points: np.ndarray | None = None


def chosen(model: Model, rules: Rules | None, given: int | None = None) -> tuple[Model, list[Rule]]:
    """The model on any `given` class, and the rules to draw: by default its usual ones."""
    check_model(model := on_class(model, given))
    return model, as_rules(default_rules(model) if rules is None else rules, "rules")


def spaced(length: int, count: int) -> np.ndarray:
    """At most `count` evenly spread positions among `length`, both ends among them."""
    return np.unique(np.linspace(0, length - 1, count).round().astype(int))


def lay_out(
    model: Model, rules: list[Rule], ranges: Mapping[str, Any], axes: int, points: Any, most: int
) -> list[Grid]:
    """The grid over a model's so many free parameters, for each of at `most` so many listed values.

    `points` says how many values go between two ends: usually, and where a formula is slow.
    """
    model = parametric(model)
    _check_axes(model, ranges, axes)
    listed = tuple(name for name, value in model.parameters.items() if np.ndim(value))
    if not 1 <= (size := math.prod(model.shape)) <= most:
        wanted = "one number" if most == 1 else f"one number or a list of 1 to {most}"
        raise BadValue(
            f"{' with '.join(listed)} must be {wanted} in this plot's model, got {size:,} values; "
            f"for an axis leave it out, and pass its values to the plot as {listed[0]}=..."
        )
    family = [model.at(index) for index in np.ndindex(model.shape)]
    # A rule with a k has no meaning for fewer than k members.
    first, fewest = family[0], max(rule.fewest for rule in rules)
    ends = {
        name: _usual_span(first, name, fewest) if ranges.get(name) is None else ranges[name]
        for name in sorted(model.free, key=lambda name: is_size(model, name))
    }
    is_slow = any(_is_slow(rule, one) for rule in rules for one in family)
    values = {name: _values(first, name, ends[name], points[is_slow], fewest) for name in ends}
    filled = Grid(first, values).filled()
    if axes > 1 and isinstance(filled, Parametric) and not filled.is_surely_valid():
        # Each point will be checked by itself.
        values = {name: _values(first, name, ends[name], points[True], fewest) for name in ends}
    return [Grid(one, values, listed if most > 1 else ()) for one in family]


def is_size(model: Model, name: str) -> bool:
    """Whether an axis counts members."""
    return model.is_size(name) if isinstance(model, Parametric) else name == "L"


def _check_axes(model: Model, ranges: Mapping[str, Any], axes: int) -> None:
    for name in ranges:
        if name not in model.parameters:
            known = ", ".join(model.parameters) or "none"
            raise BadType(f"{name} is neither an option nor a parameter of the model ({known})")
        if name not in model.free:
            raise BadValue(f"{name} cannot be an axis while the model fixes it; set {name}=None")
    if len(free := model.free) != axes:
        wanted = "one parameter" if axes == 1 else "two parameters"
        way = {1: "; plot.curves takes one", 2: "; plot.surface takes two"}.get(len(free), "")
        raise BadValue(f"this plot needs {wanted} left out, got {', '.join(free) or 'none'}{way}")


def _usual_span(model: Model, name: str, fewest: int) -> tuple[Any, Any]:
    """A parameter has a usual range. A symbol runs where the model is valid, or over one unit."""
    if not isinstance(model, Parametric):
        return (fewest, fewest + _SIZES - 1) if name == "L" else _SPANS.get(name, _SPREAD)
    (low, high), usual = model.span(name), _SPANS.get(name, _SPREAD)
    if model.is_size(name):
        start = max(int(low) | 1, fewest)
        return start, int(min(high, start + _SIZES - 1))
    if model.model.parameters.get(name, 0) is None and max(low, usual[0]) < min(high, usual[1]):
        return max(low, usual[0]), min(high, usual[1])
    if math.isinf(high):
        # Next to 0, where a scale is no longer valid, there is nothing to see.
        return (-1, 1) if math.isinf(low) else _SPREAD if 0 < low < 1e-9 else (low, low + 1)
    return high - 1 if math.isinf(low) else low, high


def _is_slow(rule: Rule, model: Model) -> bool:
    """Whether each point takes a convolution, an integral of an integral, or its own formula."""
    with suppress(Refusal):
        if has_formula(rule, model):
            return compiled("error", rule, model, "split").expr.has(Convolution, DoubleQuadrature)
    return isinstance(model, Parametric)


def _values(model: Model, name: str, given: Any, points: int, fewest: int) -> np.ndarray:
    """The user's list, or so many values between two ends."""
    if np.ndim(given) != 1 or len(given) < 2:
        raise BadValue(f"{name} must be two ends or a list of values, got {given!r}")
    # The model knows what each of its parameters may be.
    model.replace(**{name: given})
    values = np.asarray(given, dtype=float)
    if isinstance(model, Parametric):
        low, high = model.span(name)
        refuse_unless((values >= low) & (values <= high), name, values, f"from {low:g} to {high:g}")
    if np.isinf(values).any():
        raise BadValue(f"{name} must be finite on an axis, got {given!r}")
    if (np.diff(values) <= 0).any():
        raise BadValue(f"{name} must rise from each value to the next, got {given!r}")
    if len(values) > 2:
        return values.astype(int) if is_size(model, name) else values
    low, high = values
    if not is_size(model, name):
        # Short decimals, so that a point on the edge b = p - 1/2 is not 1e-17 beside it.
        return np.clip([float(f"{x:.14g}") for x in np.linspace(low, high, points)], low, high)
    low = fewest if name == "L" and low < fewest < high else low
    # Between odd ends only odd sizes, which have no ties and so give a smooth line.
    step = 2 if low % 2 and high % 2 else 1
    # However slow a formula is, the usual range has all its sizes.
    return int(low) + step * spaced(int(high - low) // step + 1, max(points, _SIZES // 2 + 1))


def evaluate(
    grids: list[Grid], rules: list[Rule], question: Question, points: int = 0, **simulation: Any
) -> list[Series]:
    """The first rule on every grid, then the second, and so on.

    With `trials`, so many `points` on each axis are simulated, and a rule needs no formula.
    """
    check_quantity(question.of, grids[0].model)
    simulates = simulation.get("trials") is not None
    series = [_exact(rule, grid, question, simulates) for rule in rules for grid in grids]
    if not simulates:
        return series
    drawn = {id(grid): _simulated(grid, points, rules, question, **simulation) for grid in grids}
    return [one._replace(points=drawn[id(one.grid)][one.rule]) for one in series]


def _exact(rule: Rule, grid: Grid, question: Question, optional: bool) -> Series:
    resolution = 0.0
    # Some pairs have no one formula for all points, and none of those takes a convolution.
    with suppress(Refusal):
        resolution = resolution_of(rule, grid.model) if has_formula(rule, grid.model) else 0
    try:
        # A convolution cannot give the logarithm next to 1, and a picture does not need it there.
        values = where_known(question.of, rule, grid.filled(), question.ties, log=not resolution)
    except NoFormula:
        if not optional:
            raise
        values = np.nan
    with np.errstate(divide="ignore"):
        logs = np.log(values) if resolution else values
    return Series(rule, grid, question, np.broadcast_to(logs, grid.shape), resolution)


def _simulated(
    grid: Grid, points: int, rules: list[Rule], question: Question, seed: Any, **options: Any
) -> dict[Rule, np.ndarray]:
    """Each rule's `Series.points`. Every point has draws of its own."""
    grid = grid._replace(axes={name: v[spaced(len(v), points)] for name, v in grid.axes.items()})
    model, root, options = grid.filled(), as_seed(seed), options | question._asdict()
    found = {rule: np.stack([*grid.mesh(), *np.full((3, *grid.shape), np.nan)]) for rule in rules}
    valid = model.valid() if isinstance(model, Parametric) else np.ones(grid.shape, bool)
    for index in filter(valid.__getitem__, np.ndindex(grid.shape)):
        estimates = simulate(rules, model.at(index), seed=stream(root, *index), **options)
        for rule in rules:
            estimate = estimates[rule.key]
            found[rule][-3:, *index] = estimate.error, estimate.low, estimate.high
    return {rule: rows.reshape(len(rows), -1) for rule, rows in found.items()}
