"""A model's sympy symbols as parameters of their own, so that each can be an axis or an unknown.

A symbol has no check of its own. A value is valid where the model can be made with it.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary

import numpy as np
from sympy import Expr, Symbol

from fusionerr.arguments import parameters as allowed
from fusionerr.arguments.parameters import Check, Parameter, evaluated, is_numeric, is_symbolic
from fusionerr.exceptions import BadValue, Refusal
from fusionerr.models.base import Model, check_model, shown
from fusionerr.models.wrapper import Wrapper, inner

# Where a valid range is sought, for a real symbol and for a number of members.
_MAGNITUDES = [float(f"{digit}e{power}") for power in range(-4, 10) for digit in (1, 3)]
_REALS = sorted({*(step / 20 for step in range(21)), *_MAGNITUDES, *(-x for x in _MAGNITUDES)})
_SIZES = sorted({*range(1, 9), *(2**power + 1 for power in range(3, 31))})
# The values that other symbols take meanwhile, and the most combinations of those.
_OTHERS, _MOST_COMBINED = (0.5, 0, 1, 0.1, 3), 25
# The models that have been searched for symbols in vain, which may take as long as a formula.
_without_symbols: WeakValueDictionary[int, Model] = WeakValueDictionary()


class Parametric(Wrapper):
    """A model with symbols, and `values` for those and for its parameters that have no symbol.

    Once each has a single number, `replace` and `at` give the plain model.
    """

    values: Mapping[str, Parameter]

    checks: ClassVar[dict[str, Any]] = {}
    latent, domain = None, Model.domain
    evidence, least_squares = inner("evidence"), inner("least_squares")
    family, sample = inner("family"), inner("sample")
    parameters = property(lambda self: dict(self.values))
    structure = property(lambda self: (Parametric, self.model))

    def check_of(self, name: str) -> Check:
        return self.model.check_of(name) if name in self._own else allowed.finite

    @property
    def L(self) -> Parameter:
        if "L" in self._own:
            return self.values["L"]
        L = evaluated(self.model.L, self.values) if is_symbolic(self.model.L) else self.model.L
        return L.astype(int) if np.ndim(L) else L

    @property
    def title(self) -> str:
        followers = [f"{n} = {v}" for n, v in self.model.parameters.items() if is_symbolic(v)]
        return self.model.title + (f" ({', '.join(followers)})" if followers else "")

    @property
    def sizes(self) -> range:
        low, high = self.span("L")
        sizes = self.substitute(L=int(low)).plain().sizes
        return range(int(low), int(min(high + 1, sizes.stop)), sizes.step)

    @property
    def _own(self) -> dict[str, Parameter]:
        """The values of the names that are parameters of the model too."""
        return {n: self.values[n] for n, v in self.model.parameters.items() if not is_symbolic(v)}

    def is_size(self, name: str) -> bool:
        """Whether the name is L, or a symbol that L is made of."""
        return name == "L" or name in names_in(self.model.L)

    def substitute(self, **values: Parameter) -> Self:
        return Model.substitute(self, values={**self.values, **values})

    def replace(self, **values: Parameter) -> Any:
        self.require_parameters(values)
        other = self.substitute(**{n: self.check_of(n)(n, value) for n, value in values.items()})
        return other if other.shape or other.free else other.plain()

    def at(self, index: tuple[int, ...]) -> Any:
        return super().at(index).replace()

    def plain(self) -> Model:
        """The model at these values, which are single numbers. It is refused if it is not valid."""
        return bound(self.model, self.values).replace(**self._own)

    def expression(self, formula: Callable[[Model], Expr]) -> Expr:
        """A formula of the model, with these values for its symbols. They come from `symbolic`."""
        expr = formula(self.model.substitute(**self._own).symbolic())
        return expr.xreplace({symbol: self.values[symbol.name] for symbol in _symbols(self.model)})

    def valid(self) -> np.ndarray:
        """A mask, in the model's shape, of the points at which it is valid."""
        if self.is_surely_valid():
            return np.ones(self.shape, bool)
        points = (Model.at(self, index)._is_valid() for index in np.ndindex(self.shape))
        return np.fromiter(points, bool).reshape(self.shape)

    def is_surely_valid(self) -> bool:
        """Whether valid corners vouch for all points: each axis rises, and each entry is linear."""
        entries, lines = _entries(self.model), map(np.ravel, self.arrays.values())
        corners = itertools.product(*({0, length - 1} for length in self.shape))
        return (
            all(entry.is_polynomial() and entry.as_poly().is_linear for entry in entries)
            and all(len(line) in self.shape and np.all(np.diff(line) > 0) for line in lines)
            and not is_symbolic(self.model.L)
            and all(Model.at(self, index)._is_valid() for index in corners)
        )

    def _is_valid(self, **values: Parameter) -> bool:
        try:
            self.substitute(**values).plain()
        except Refusal:
            return False
        return True

    def span(self, name: str) -> tuple[float, float]:
        """The least and the greatest valid value of one name. Either may be infinite."""
        point = Model.at(self, (0,) * len(self.shape))
        others = [other for other in point.free if other != name and other not in self._own]
        # Combinations of equal values come first.
        equal = [(value,) * len(others) for value in _OTHERS]
        mixed = itertools.product(_OTHERS, repeat=len(others))
        tried = dict.fromkeys([*equal, *itertools.islice(mixed, _MOST_COMBINED - len(equal))])

        def is_valid(value: float) -> bool:
            points = (dict(zip(others, each, strict=True)) | {name: value} for each in tried)
            return any(point._is_valid(**values) for values in points)

        reals = sorted({*_REALS, *_landmarks(self.model, name)})
        grid, digits = (_SIZES, ".0f") if self.is_size(name) else (reals, ".12g")
        if not (places := [place for place, value in enumerate(grid) if is_valid(value)]):
            raise BadValue(f"no value of {name} makes {self} a valid model")

        def edge(inside: float, outside: float) -> float:
            for _ in range(48):
                if (middle := float(format((inside + outside) / 2, digits))) in (inside, outside):
                    break
                inside, outside = (middle, outside) if is_valid(middle) else (inside, middle)
            return inside

        first, last = places[0], places[-1]
        return (
            edge(grid[first], grid[first - 1]) if first else 1 if grid is _SIZES else -math.inf,
            edge(grid[last], grid[last + 1]) if last + 1 < len(grid) else math.inf,
        )

    def __repr__(self) -> str:
        given = self.model.parameters
        new = (f"{n}={shown(v)}" for n, v in self.values.items() if v is not given.get(n))
        return " at ".join(filter(None, [repr(self.model), ", ".join(new)]))


def parametric(model: Model) -> Model:
    """The model with each of its symbols among its parameters. One without any stays as it is."""
    check_model(model)
    if isinstance(model, Parametric) or not (names := names_in(model)):
        return model
    own = {name: value for name, value in model.parameters.items() if not is_symbolic(value)}
    # The axes come in the order of the parameters that hold them.
    held = {n: None for name, v in model.parameters.items() for n in sorted(names_in(v)) or [name]}
    return Parametric(model, dict.fromkeys(sorted(names - held.keys())) | held | own).replace()


def following(model: Model) -> Model:
    """The model with its own numbers in any list or distribution that is a function of them."""
    check_model(model)
    may_follow = model._data_names or "_expressions" in model.__dict__
    if not may_follow or id(model) in _without_symbols or isinstance(model, Parametric):
        return model
    followed = names_in(_near_one(model)) if model.arrays else ()
    if leading := {name: values for name, values in model.arrays.items() if name in followed}:
        return parametric(model.replace(**dict.fromkeys(leading))).replace(**leading)
    if not model._data_names:
        return model
    if not (values := {name: model.parameters.get(name) for name in names_in(model)}):
        _without_symbols[id(model)] = model
    elif all(map(is_numeric, values.values())) and model.shape:
        return parametric(model)
    single = {n: v for n, v in values.items() if is_numeric(v) and not isinstance(v, np.ndarray)}
    return bound(model, single) if single else model


def _near_one(model: Any) -> list[Expr]:
    """The probabilities that follow arrays, where floats have lost their distance from 1."""
    own = vars(model).get("_expressions", {})
    shares = (name for name in own if model.checks[name] is allowed.probability)
    lost = [own[n] for n in shares if n in model.arrays and model.arrays[n].max(initial=0) > 0.9999]
    parts = [model.model] if isinstance(model, Wrapper) else getattr(model, "models", ())
    return [*lost, *itertools.chain(*map(_near_one, parts))]


def names_in(value: Any) -> set[str]:
    """The names of the symbols that stand anywhere in a model, or in one of its fields."""
    return {symbol.name for symbol in _symbols(value)}


def depends_on_size(model: Model) -> bool:
    """Whether anything in the model but L itself is a function of L."""
    return "L" in model.parameters and "L" in names_in(model.substitute(L=None))


def drifts(model: Model) -> bool:
    """Whether the distribution of a parameter over the items is a function of L."""
    return isinstance(model, Wrapper) and (
        "L" in names_in(model.arguments | {"model": None}) or drifts(model.model)
    )


def _landmarks(model: Model, name: str) -> Iterator[float]:
    """The values of a symbol at which entries that are linear in it are near 0 and 1."""
    alone = (entry for entry in _entries(model) if names_in(entry) == {name})
    for entry in itertools.islice(alone, _MOST_COMBINED):
        if (line := entry.as_poly(*entry.free_symbols)) and line.degree() == 1:
            values = (float((level - line.TC()) / line.LC()) for level in (-2, 0, 0.5, 1, 2))
            yield from (float(f"{value:.12g}") for value in values if math.isfinite(value))


def _symbols(value: Any) -> set[Symbol]:
    return {symbol for entry in _entries(value) for symbol in entry.free_symbols}


def _entries(value: Any) -> Iterator[Expr]:
    """Every expression with symbols in a model or a field."""
    if isinstance(value, Model):
        value = [*value.arguments.values()]
    elif isinstance(value, Mapping):
        value = [*value.values()]
    elif isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    elif hasattr(value, "pspace"):  # A random variable of sympy.stats.
        value = value.pspace.distribution.args
    if isinstance(value, list | tuple):
        for part in value:
            yield from _entries(part)
    elif is_symbolic(value):
        yield value


def bound(value: Any, values: Mapping[str, Parameter]) -> Any:
    """A model or a field, made anew with values for the symbols of these names."""
    each = partial(bound, values=values)
    if not (symbols := _symbols(value)):
        return value
    if hasattr(value, "pspace"):
        value = value.xreplace({s: allowed.exact(evaluated(s, values)) for s in symbols})
        try:
            value.pspace.distribution.check(*value.pspace.distribution.args)
        except ValueError as fault:
            raise BadValue(f"{value.pspace.distribution} is not valid: {fault}") from None
        return value
    if isinstance(value, Model):
        return type(value)(**each(value.arguments))
    if isinstance(value, Mapping):
        return {key: each(part) for key, part in value.items()}
    if not isinstance(value, Expr):
        return [*map(each, value)]
    found = evaluated(value, values)
    # Where a value such as 1 / (1 + exp(1000)) underflows, its parts overflow.
    return 0.0 if isinstance(found, Expr) and found.is_number and not float(found) else found
