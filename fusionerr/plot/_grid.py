"""The points of a plot: which parameters run along its axes, and over which values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fusionerr.exceptions import BadType, BadValue
from fusionerr.formulas.lookup import has_formula
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.quadrature import DoubleQuadrature
from fusionerr.verbs.engine import compiled

_SPANS = {"p": (0.5, 1), "rho": (0, 1), "agreement": (0, 1), "blank": (0, 1), "L": (1, 25)}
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
        """As matplotlib takes it: y before x."""
        return tuple(len(values) for values in self.axes.values())[::-1]

    def mesh(self) -> list[np.ndarray]:
        """Each parameter's value at every point."""
        return list(np.meshgrid(*self.axes.values()))

    def filled(self) -> Model:
        """The model at all points at once."""
        sparse = np.meshgrid(*self.axes.values(), sparse=True)
        return self.model.replace(**dict(zip(self.axes, sparse, strict=True)))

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
    # AtLeast(k) has no meaning for fewer than k members.
    fewest = max(rule.fewest for rule in rules) | 1
    spans = _SPANS | {"L": tuple(end + fewest - 1 for end in _SPANS["L"])}
    axes = {}
    for name in sorted(model.free, key=lambda name: name == "L"):
        given = ranges.get(name)
        span = spans.get(name, _SPREAD) if given is None else given
        axes[name] = _values(family[0], name, span, count)
    return [Grid(one, axes, listed) for one in family]


def _is_slow(rule: Rule, model: Model) -> bool:
    """Whether each point takes a convolution, or an integral of an integral."""
    return has_formula(rule, model) and compiled("error", rule, model, "split").expr.has(
        Convolution, DoubleQuadrature
    )


def resolution(rule: Rule, model: Model) -> float:
    """The error below which a rule's convolution tells nothing, or 0 if it needs none."""
    return compiled("error", rule, model, "split").resolution if has_formula(rule, model) else 0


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
    if np.isinf(values).any():
        raise BadValue(f"{name} must be finite on an axis, got {given!r}")
    if (np.diff(values) <= 0).any():
        raise BadValue(f"{name} must rise from each value to the next, got {given!r}")
    if name == "L":
        return values.astype(int) if len(values) > 2 else _sizes(*map(int, values), count=points)
    if len(values) > 2:
        return values
    # Short decimals, so that a point on the edge b = p - 1/2 is not 1e-17 beside it.
    inner = (float(f"{value:.14g}") for value in np.linspace(values[0], values[1], points))
    return np.clip([*inner], values[0], values[1])


def _sizes(low: int, high: int, *, count: int) -> np.ndarray:
    """Between odd ends only odd sizes, which have no ties and so give a smooth line."""
    step = 2 if low % 2 and high % 2 else 1
    return low + step * spaced((high - low) // step + 1, count)
