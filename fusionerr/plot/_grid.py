"""The points of a plot: which parameters run along its axes, and over which values."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import refuse_unless
from fusionerr.exceptions import BadType, BadValue, Refusal
from fusionerr.formulas.compiled import CompiledFormula, compiled
from fusionerr.formulas.resolve import has_formula
from fusionerr.models.base import Model
from fusionerr.models.parametric import Parametric, parametric
from fusionerr.rules.base import Rule
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.quadrature import DoubleQuadrature

_SPANS = {"p": (0.5, 1), "rho": (0, 1), "agreement": (0, 1), "blank": (0, 1), "L": (1, 25)}
_SPANS |= {"sensitivity": (0.5, 1), "specificity": (0.5, 1), "prevalence": (0, 1)}
_SPREAD = (0.1, 1)
_WANTED = {1: "one parameter", 2: "two parameters"}


@dataclass(frozen=True)
class Grid:
    """A model, and the values of each of its free parameters. The first runs along x."""

    model: Model
    axes: dict[str, np.ndarray]
    #: The parameters of which the user's model holds a list, and this one a single value.
    listed: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes in reverse, as matplotlib takes them: y before x."""
        return tuple(len(values) for values in self.axes.values())[::-1]

    def mesh(self) -> list[np.ndarray]:
        """Each parameter's value at every point."""
        return [np.broadcast_to(values, self.shape) for values in self._sparse()]

    def filled(self) -> Model:
        """The model at all points at once."""
        return self.model.replace(**dict(zip(self.axes, self._sparse(), strict=True)))

    def _sparse(self) -> tuple[np.ndarray, ...]:
        return np.ix_(*reversed(self.axes.values()))[::-1]

    def thinned(self, count: int) -> "Grid":
        """At most `count` values on each axis, both ends among them."""
        return replace(self, axes={name: v[spaced(len(v), count)] for name, v in self.axes.items()})


def spaced(length: int, count: int) -> np.ndarray:
    """At most `count` evenly spread positions among `length`."""
    return np.unique(np.linspace(0, length - 1, count).round().astype(int))


def lay_out(
    model: Model,
    rules: list[Rule],
    ranges: Mapping[str, Any],
    *,
    dimensions: int,
    points: tuple[int, int],
    most: int,
) -> list[Grid]:
    """The grid over a model's free parameters, for each of at `most` so many listed values.

    `points` says how many values go between two ends: usually, and where a formula is slow.
    """
    model = parametric(model)
    _check_axes(model, ranges, dimensions)
    listed = tuple(name for name, value in model.parameters.items() if np.ndim(value))
    if not 1 <= (size := math.prod(model.shape)) <= most:
        wanted = "one number" if most == 1 else f"one number or a list of 1 to {most}"
        raise BadValue(
            f"{' with '.join(listed)} must be {wanted} in this plot's model, got {size:,} values; "
            f"for an axis leave it out, and pass its values to the plot as {listed[0]}=..."
        )
    family = [model.at(index) for index in np.ndindex(model.shape)]
    count = points[any(_is_slow(rule, one) for rule in rules for one in family)]
    # A rule with a k has no meaning for fewer than k members.
    fewest = max(rule.fewest for rule in rules)
    spans = _SPANS | {"L": tuple(end + fewest - 1 for end in _SPANS["L"])}
    ends = {
        name: _usual_span(family[0], name, spans) if ranges.get(name) is None else ranges[name]
        for name in sorted(model.free, key=lambda name: is_size(model, name))
    }
    axes = {name: _values(family[0], name, given, count) for name, given in ends.items()}
    if "L" in axes and axes["L"][0] < fewest < axes["L"][-1] and len(ends["L"]) == 2:
        ends["L"] = fewest, ends["L"][1]
        axes["L"] = _values(family[0], "L", ends["L"], count)
    filled = Grid(family[0], axes, listed).filled()
    if dimensions > 1 and isinstance(filled, Parametric) and not filled.is_surely_valid():
        # Each point will be checked by itself.
        axes = {name: _values(family[0], name, given, points[1]) for name, given in ends.items()}
    return [Grid(one, axes, listed) for one in family]


def is_size(model: Model, name: str) -> bool:
    """Whether an axis counts members."""
    return model.is_size(name) if isinstance(model, Parametric) else name == "L"


def _usual_span(model: Model, name: str, spans: Mapping[str, Any]) -> tuple[Any, Any]:
    """A parameter has a usual range. A symbol runs where the model is valid, or over one unit."""
    usual = spans["L"] if is_size(model, name) else spans.get(name, _SPREAD)
    if not isinstance(model, Parametric):
        return usual
    low, high = model.span(name)
    if is_size(model, name):
        start = max(int(low) | 1, usual[0])
        return start, int(min(high, start + usual[1] - usual[0]))
    if model.model.parameters.get(name, 0) is None and max(low, usual[0]) < min(high, usual[1]):
        return max(low, usual[0]), min(high, usual[1])
    if math.isinf(high):
        # Next to 0, where a scale is no longer valid, there is nothing to see.
        return (-1, 1) if math.isinf(low) else _SPREAD if 0 < low < 1e-9 else (low, low + 1)
    return high - 1 if math.isinf(low) else low, high


def _is_slow(rule: Rule, model: Model) -> bool:
    """Whether each point takes a convolution, or an integral of an integral."""
    formula = _formula(rule, model)
    if formula is None:
        # A formula that takes no symbols is built anew at each point.
        return isinstance(model, Parametric)
    return formula.expr.has(Convolution, DoubleQuadrature)


def resolution(rule: Rule, model: Model) -> float:
    """The error below which a rule's convolution tells nothing, or 0 if it needs none."""
    formula = _formula(rule, model)
    return formula.resolution if formula else 0


def _formula(rule: Rule, model: Model) -> CompiledFormula | None:
    with suppress(Refusal):
        return compiled("error", rule, model, "split") if has_formula(rule, model) else None
    return None


def _check_axes(model: Model, ranges: Mapping[str, Any], dimensions: int) -> None:
    for name in ranges:
        if name not in model.parameters:
            known = ", ".join(model.parameters) or "none"
            raise BadType(f"{name} is neither an option nor a parameter of the model ({known})")
        if name not in model.free:
            raise BadValue(f"{name} cannot be an axis while the model fixes it; set {name}=None")
    if len(model.free) != dimensions:
        free = ", ".join(model.free) or "none"
        way = {1: "; plot.curves takes one", 2: "; plot.surface takes two"}.get(len(model.free), "")
        raise BadValue(f"this plot needs {_WANTED[dimensions]} left out, got {free}{way}")


def _values(model: Model, name: str, given: Any, points: int) -> np.ndarray:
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
    if is_size(model, name):
        return values.astype(int) if len(values) > 2 else _sizes(*map(int, values), count=points)
    if len(values) > 2:
        return values
    # Short decimals, so that a point on the edge b = p - 1/2 is not 1e-17 beside it.
    inner = (float(f"{value:.14g}") for value in np.linspace(values[0], values[1], points))
    return np.clip([*inner], values[0], values[1])


def _sizes(low: int, high: int, *, count: int) -> np.ndarray:
    """Between odd ends only odd sizes, which have no ties and so give a smooth line."""
    step = 2 if low % 2 and high % 2 else 1
    # However slow a formula is, the usual range has all its 13 sizes.
    return low + step * spaced((high - low) // step + 1, max(count, 13))
