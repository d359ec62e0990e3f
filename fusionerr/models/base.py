"""The base of all models, and their parameters: each may be free, an array or a symbol."""

import dataclasses
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, dataclass_transform

import numpy as np
import sympy

from fusionerr.arguments import parameters as allowed
from fusionerr.arguments.parameters import Check, Parameter, exact, is_symbolic
from fusionerr.exceptions import BadType, BadValue, spelled

OutputKind = Literal["labels", "supports"]


class Sample(NamedTuple):
    """The members' drawn `outputs`, and the `truth`: a class for each trial, or one for all.

    Labels are (L, trials): codes from 0, or on two classes bools; -1 is a blank. Supports are
    (L, trials, classes); on two classes (L, trials) will do, for class 0, which is then right.

    >>> import numpy as np
    >>> import fusionerr as fe
    >>> fe.Voters(p=1, L=2).sample(np.random.default_rng(0), 1)
    Sample(outputs=array([[False], [False]]), truth=0, scores=None)
    """

    outputs: np.ndarray
    truth: np.ndarray | int = 0
    #: A score for each label, where the model is `scored`.
    scores: np.ndarray | None = None


class Source(NamedTuple):
    """Supports for the right one of two classes, as rising functions of uniform numbers.

    `supports` takes a row of numbers for each member, and with `shared` a last one for what they
    have in common. Members that the model treats alike have equal `marks`.
    """

    supports: Callable[[np.ndarray], np.ndarray]
    marks: list[Any]
    shared: bool = False


@dataclass_transform(frozen_default=True)
class Model(ABC):
    """How members behave. It says what they output, on how many classes, and if they are alike.

    A subclass is a frozen dataclass, and needs no decorator. One with a `name` joins the catalog.
    Fields that are named in `checks` are its parameters: they broadcast, and may be left free.
    Those named in `lists` hold an array as one value. Any other is its own to check, in `check`.

    >>> import fusionerr as fe
    >>> model = fe.Multiclass([0.5, 0.3, 0.2], L=5)
    >>> isinstance(model, fe.Model), model.outputs, model.classes, model.alike
    (True, 'labels', 3, True)
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _parameter_names: ClassVar[tuple[str, ...]]
    _data_names: ClassVar[tuple[str, ...]]
    #: The parameters that have a number for their default, with that number.
    defaults: ClassVar[dict[str, Any]] = {}
    #: The model's name on the command line.
    name: ClassVar[str] = ""
    #: Whether `sample` takes, for any parameter but L, an array with a value for each trial.
    per_trial: ClassVar[bool] = False
    #: Whether items are of several true classes, rather than all of class 0. Two methods then take
    #: a class: `prior` gives its share of the items, and `of_class` the members on those items.
    has_priors: ClassVar[bool] = False
    prior: ClassVar[Any]
    of_class: ClassVar[Any]
    #: On two classes, a method that gives the same members as the other class sees them.
    mirrored: ClassVar[Any]
    #: The `Latent` variable that an item's members share, given which they follow a simpler model.
    latent: ClassVar[Any] = None
    #: The values that L may take, where it is a parameter and the others are single numbers.
    sizes: ClassVar[Any] = range(1, sys.maxsize)
    #: Whether every vote carries a score.
    scored: ClassVar[bool] = False
    #: Whether it is known that no support can leave [0, 1].
    bounded: ClassVar[Any] = False
    #: A method that gives the `Evidence` for the optimal combiners, or None where there is none.
    evidence: ClassVar[Any] = None
    #: For members that are not alike, a method that gives the weights of least mean squared error.
    least_squares: ClassVar[Any] = None
    lists: ClassVar[dict[str, Check]] = {}
    checks: ClassVar[dict[str, Check]] = {
        "p": allowed.probability,
        "sigma": allowed.positive,
        "b": allowed.positive,
        "scale": allowed.positive,
        "L": allowed.members,
        "rho": allowed.correlation,
    }

    if TYPE_CHECKING:

        @property
        def L(self) -> Parameter:
            """The number of members: a parameter, or a property where the data fix it."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        fields = {field.name: field.default for field in dataclasses.fields(cls)}
        cls._parameter_names = names = tuple(name for name in fields if name in cls.checks)
        cls._data_names = tuple(name for name in fields if name not in cls.checks)
        if names:
            cls.defaults = {n: fields[n] for n in names if isinstance(fields[n], int | float)}

    def __post_init__(self) -> None:
        shapes = {}
        fields, checks = self.__dict__, self.checks
        for name in self._parameter_names:
            if name in self.defaults and fields[name] is self.defaults[name]:
                continue
            value = fields[name] = checks[name](name, fields[name])
            if type(value) is np.ndarray:
                shapes[name] = value.shape
            elif isinstance(value, sympy.Expr) and value.free_symbols:
                fields.setdefault("_expressions", {})[name] = value
        for name in self.lists:
            fields[name] = self.lists[name](name, fields[name])
        if len(shapes) > 1:
            broadcast_shape(shapes)
        if "_expressions" in fields:
            self._follow(fields["_expressions"])
        self.check()

    def _follow(self, expressions: dict[str, sympy.Expr]) -> None:
        """Work out the parameters that are functions of others. `replace` does so anew."""
        # One may follow another that follows a third.
        for name in [*expressions] * len(expressions):
            others = {n: v for n, v in self.parameters.items() if n != name and not is_symbolic(v)}
            value = allowed.evaluated(expressions[name], others)
            vars(self)[name] = self.checks[name](name, value)

    def check(self) -> None:  # noqa: B027
        """Refuse what the checks of single parameters cannot see."""

    @property
    @abstractmethod
    def outputs(self) -> OutputKind:
        """What a member gives."""

    @property
    @abstractmethod
    def classes(self) -> int:
        """How many classes there are."""

    @property
    @abstractmethod
    def alike(self) -> bool:
        """Whether the members are exchangeable: nothing changes when they are renumbered."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        """Draw every member's output in each trial. The model comes from `floats`."""

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple["Model", int]]:
        """Models with their numbers of trials, once all that varies over items has been drawn."""
        return [(self, trials)]

    def source(self, stretchable: bool) -> Source | None:
        """What importance sampling draws from, or None where it cannot.

        `stretchable` says that the rule decides the same when outputs are stretched about one half.
        """
        return None

    @property
    def complementary(self) -> bool:
        """Whether there are two classes, and a member's support for one is 1 minus the other's."""
        return self.classes == 2

    @property
    def domain(self) -> Any:
        """The condition that the parameters meet in any case. The model comes from `symbolic`."""
        symbols = {name: value for name, value in self.parameters.items() if is_symbolic(value)}
        return sympy.And(*map(allowed.domain, map(self.check_of, symbols), symbols.values()))

    @property
    def voters(self) -> "Model":
        """The model as a rule on labels sees it."""
        return self

    @property
    def lineage(self) -> tuple[type["Model"], ...]:
        """Its class, and those of the models that it wraps."""
        return (type(self),)

    @property
    def family(self) -> str:
        """Its name in a message."""
        return "(".join(cls.__name__ for cls in self.lineage) + ")" * (len(self.lineage) - 1)

    @property
    def title(self) -> str:
        """Its name over a plot."""
        return type(self).__name__

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters by name, with None for a free one."""
        fields = self.__dict__
        return {name: fields[name] for name in self._parameter_names}

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords with which the class makes this model."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def check_of(self, name: str) -> Check:
        """The function that reads and checks a value of one of the `parameters`."""
        return self.checks[name]

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the parameters that were left out."""
        return tuple(name for name, value in self.parameters.items() if value is None)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The parameters that have several values."""
        return {name: v for name, v in self.parameters.items() if isinstance(v, np.ndarray)}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the parameters broadcast to."""
        return broadcast_shape({name: values.shape for name, values in self.arrays.items()})

    @property
    def structure(self) -> Hashable:
        """Everything but the parameters. Models of one structure share their formulas."""
        cls: Any = type(self)
        data = self._data_names
        return (cls, *(as_key(self.__dict__[name]) for name in data)) if data else cls

    def replace(self, **values: Parameter) -> Self:
        """The same model with other values for some parameters."""
        self.require_parameters(values.keys() - self.__dataclass_fields__.keys())
        return dataclasses.replace(self, **vars(self).get("_expressions", {}) | values)

    def substitute(self, **values: Parameter) -> Self:
        """`replace` without the checks, for values that follow from checked ones."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, **values)
        if old := other.__dict__.get("_expressions"):
            other.__dict__["_expressions"] = {name: old[name] for name in old if name not in values}
        return other

    def symbolic(self) -> Self:
        """The model in sympy's terms: exact numbers, and symbols for free parameters."""
        values, free = {}, {name: sympy.Symbol(name) for name in self.free}
        for name, value in self.parameters.items():
            if isinstance(value, np.ndarray):
                raise BadType(f"{name} must be one number or a symbol here, got an array")
            expr = free[name] if value is None else exact(value)
            # A symbol with the name of a free parameter is that parameter, whatever it assumes.
            values[name] = expr.xreplace({s: free.get(s.name, s) for s in expr.free_symbols})
        return self.substitute(**values)

    def require_parameters(self, names: Iterable[str]) -> None:
        """Refuse a name that is not one of the `parameters`."""
        for name in names:
            if name not in self.parameters:
                known = ", ".join(self.parameters) or "none"
                raise BadType(f"{self.family} has no {name}; its parameters: {known}")

    def require_numbers(self, names: Iterable[str] | None = None) -> None:
        """Refuse a model in which these parameters (by default all) are free or symbolic."""
        parameters = self.parameters
        for name in parameters if names is None else names:
            if parameters[name] is None:
                raise BadValue(f"{name} was left out of {self}, and a number is needed")
            if is_symbolic(parameters[name]):
                raise BadValue(
                    f"{name} must be a number here, got {parameters[name]}; "
                    f"{spelled('fe.formula')} takes symbols"
                )

    def floats(self) -> Self:
        """The model with floats, or arrays of them, for its parameters and lists, but for L."""
        self.require_numbers()
        if np.any(allowed.is_infinite(self.L)):
            raise BadValue(f"L must be finite here, got inf; {spelled('fe.error')} gives the limit")
        numbers = {
            name: value.astype(float, copy=False) if np.ndim(value) else float(value)
            for name, value in self.parameters.items()
            if name != "L"
        }
        lists = {name: allowed.as_floats(name, vars(self)[name]) for name in self.lists}
        return Model.substitute(self.substitute(**numbers), **lists)

    def at(self, index: tuple[int, ...]) -> Self:
        """The model at one place in the shape that its parameters broadcast to."""
        shape = self.shape
        values = {name: np.broadcast_to(v, shape).item(index) for name, v in self.arrays.items()}
        if "L" in values:
            values["L"] = allowed.members("L", values["L"])
        return self.substitute(**values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> Hashable:
        return self.structure, *map(as_key, self.parameters.values())

    def __repr__(self) -> str:
        parts, by_name, arguments = [], False, self.arguments
        for field in dataclasses.fields(self):
            by_name = by_name or field.name in self.checks
            value, default = arguments[field.name], field.default
            if not (value is default or (type(value) in (int, float) and value == default)):
                parts.append(f"{field.name}=" * by_name + shown(value))
        return f"{type(self).__name__}({', '.join(parts)})"


class IID(Model):
    """Members that are alike, and independent once any latent variable is given."""

    alike = True

    @property
    @abstractmethod
    def wrong(self) -> sympy.Expr:
        """The probability that a member is wrong. The model comes from `symbolic`."""


#: States some quantity under any of the models that the members may follow.
Formula = Callable[[Model], sympy.Expr]


@dataclasses.dataclass(frozen=True)
class Latent(ABC):
    """A latent variable of `model`, given which the members follow a simpler model.

    A formula need then be stated only for that model: its mean over the variable is the answer.
    `wrap` puts back the wrappers that stood round `model`.
    """

    model: Model
    wrap: Callable[[Model], Model] = lambda model: model

    #: Whether it tells one item from another. No formula then allows for it by itself, and the
    #: error may turn more than once as L grows.
    over_items: ClassVar[bool] = False
    #: What keeps the model from being a mixture of its `models`, if anything does.
    obstacle: ClassVar[Any] = ""

    def inside(self, wrapper: Callable[[Model], Model]) -> Self:
        """The same variable, as it acts through one more wrapper."""
        return dataclasses.replace(self, wrap=lambda model: wrapper(self.wrap(model)))

    def given(self, **values: Parameter) -> Model:
        """The simpler model, with these values for its parameters."""
        return self.wrap(self.model.substitute(**values))

    @property
    @abstractmethod
    def models(self) -> list[Model]:
        """One of each class of model that the members may follow."""

    @abstractmethod
    def mean(self, formula: Formula, of_one: Formula) -> sympy.Expr:
        """The formula's mean. Where all members report the same, `of_one` takes its place."""

    @abstractmethod
    def least(self, formula: Formula) -> sympy.Expr:
        """The least value of an exponent, which is that of the mean error."""


def check_model(model: object) -> None:
    """Refuse anything but a model."""
    # `isinstance` is slow for an abstract class, and every call of a verb comes here.
    if Model not in type(model).__mro__:
        if isinstance(model, type) and issubclass(model, Model):
            name = model.__name__
            raise BadType(f"model must be a model such as fe.{name}(...), got the class itself")
        raise BadType(f"model must be a model such as fe.Voters(p=0.6, L=5), got {model!r}")


_broadcast_shapes = lru_cache(np.broadcast_shapes)


def broadcast_shape(shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The shape that named shapes broadcast to."""
    try:
        return _broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise BadValue(f"the parameters' shapes do not broadcast: {listed}") from None


def as_key(value: Any) -> Hashable:
    """A field's value in a form that can be hashed."""
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return value.shape, *value.flat
        return value.shape, value.dtype.str, value.tobytes()
    return tuple(value.items()) if isinstance(value, Mapping) else value


def shown(value: Any) -> str:
    """A field's value as a model prints it."""
    if isinstance(value, np.ndarray):
        return repr(value.tolist()) if value.size <= 20 else f"<array of shape {value.shape}>"
    return repr(value)
