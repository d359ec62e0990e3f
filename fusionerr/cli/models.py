"""Models on the command line. Their names and options come from the classes."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import numpy as np
import typer

from fusionerr.cli.model_files import from_json, nested_fields
from fusionerr.cli.output import as_given
from fusionerr.cli.values import (
    combinations,
    data,
    distribution,
    entry,
    numbers,
    unknown,
    with_entries,
)
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.catalog import named_models
from fusionerr.models.clipped import Clipped
from fusionerr.models.given import Given, on_class

_PANEL = "The model"
_HELP = {
    "p": "The true posterior, or each voter's accuracy",
    "sigma": "Standard deviation of the noise",
    "b": "Half-width of the noise",
    "scale": "Scale of the noise",
    "L": "Number of members",
    "rho": "Correlation between members; 'free' leaves it out",
    "sensitivity": "The probability that a member detects a positive item",
    "specificity": "The probability that a member clears a negative item",
    "prevalence": "The share of positive items",
    "agreement": "The probability that two wrong answers agree",
    "blank": "The probability that a vote is blank",
    "sigmas": "Each member's standard deviation",
    "biases": "Each member's bias",
    "distribution": "A continuous scipy.stats distribution, as in t:3,scale=0.2",
    "accuracies": "Each member's accuracy",
    "shares": "Each class's share of the votes, the right class first",
    "matrices": "JSON file of the members' confusion matrices",
    "priors": "Each class's prior probability",
    "table": 'JSON file of patterns, as in {"101": 0.3, ...}',
}


@dataclasses.dataclass(frozen=True)
class Family:
    """A model with its parameters free, and the values that were typed for each of them."""

    model: Model
    typed: dict[str, str]

    def values(self) -> dict[str, list[Any]]:
        """Each given parameter's list. "free" is None, as a parameter left out is."""
        return {
            name: [None] if text.strip().lower() == "free" else numbers(name, text, entry)
            for name, text in self.typed.items()
        }

    def models(self, *, free: tuple[str, ...] = ()) -> list[Model]:
        """A checked model for every combination of the lists. Only `free` may be left out."""
        models = [self.model.replace(**point) for point in combinations(self.values())]
        if arrays := [name for name, value in models[0].parameters.items() if np.ndim(value)]:
            raise BadValue(f"{arrays[0]} must be one number in JSON; --{arrays[0]} takes a list")
        if missing := [f"--{name}" for name in models[0].free if name not in free]:
            raise BadValue(f"a number is needed for {' and '.join(missing)}")
        return models


def takes_model(command: Callable[..., None]) -> Callable[..., None]:
    """Put the MODEL argument and all models' options in place of a command's first parameter.

    Where that parameter has the default None, MODEL may be left out.
    """
    first, *own = inspect.signature(command).parameters.values()
    argument, *others = _options(*named_models().items())
    options = [argument.replace(default=first.default), *others]

    def with_model(**given: Any) -> None:
        typed = {option.name: given.pop(option.name) for option in options}
        name, clipped, truth = map(typed.pop, ("model", "clipped", "given"))
        typed = {option: text for option, text in typed.items() if text is not None}
        if name is None and (typed or clipped or truth is not None):
            option = min(typed, default="clipped" if clipped else "given")
            raise BadValue(f"--{option} needs a MODEL, such as normal")
        command(None if name is None else _family(name, clipped, truth, typed), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*options, *own)]
    with_model.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_model.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    with_model.__name__, with_model.__doc__ = command.__name__, command.__doc__
    return with_model


def described(model: Model) -> dict[str, Any]:
    """The model's parameters, as the columns of a record."""
    truth = {"given": model.truth} if isinstance(model, Given) else {}
    return as_given(model.parameters | {"L": model.L} | truth)


@cache
def _options(*named: tuple[str, type[Model]]) -> list[inspect.Parameter]:
    def parameter(name: str, kind: Any, about: Any, **default: Any) -> inspect.Parameter:
        annotation = Annotated[kind, about]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, **default
        )

    users: dict[str, list[str]] = {name: [] for name in _HELP}
    # Options can describe only a model that holds no other.
    flat = {name: cls for name, cls in named if not nested_fields(cls)}
    for name, cls in flat.items():
        for field in dataclasses.fields(cls):
            users.setdefault(field.name, []).append(name)
    nested = ", ".join(name for name, _ in named if name not in flat)
    about = f"One of {', '.join(flat)}; or a JSON file, which {nested} need."
    options = [parameter("model", str, typer.Argument(metavar="MODEL", help=about))]
    for name, models in users.items():
        where = f" ({', '.join(models)})" if len(models) < 5 else ""
        about = f"{_HELP.get(name, f'The parameter {name}')}{where}."
        option = typer.Option(f"--{name}", metavar="VALUE", help=about, rich_help_panel=_PANEL)
        options.append(parameter(name, str | None, option, default=None))
    flag = typer.Option("--clipped", help="Cut soft outputs to [0, 1].", rich_help_panel=_PANEL)
    about = "Only the items of this true class: for detectors, 1 is a miss and 0 a false alarm."
    truth = typer.Option("--given", metavar="CLASS", help=about, rich_help_panel=_PANEL)
    options.append(parameter("given", int | None, truth, default=None))
    return [*options, parameter("clipped", bool, flag, default=False)]


def _family(name: str, clipped: bool, truth: int | None, typed: dict[str, str]) -> Family:
    is_json = name.lstrip().startswith("{") or name.lower().endswith(".json")
    model = from_json(data("MODEL", name)) if is_json else _from_options(name, typed)
    if is_json and (unexpected := [option for option in typed if option not in model.parameters]):
        known = ", ".join(f"--{name}" for name in model.parameters) or "none"
        raise BadValue(f"{model} has no --{unexpected[0]}; its options: {known}")
    parameters = {key: typed[key] for key in model.parameters if key in typed}
    if clipped and model.outputs != "supports":
        raise BadValue(f"--clipped needs a model with soft outputs, such as normal, got {name}")
    return Family(on_class(Clipped(model) if clipped else model, truth), parameters)


def _from_options(name: str, typed: dict[str, str]) -> Model:
    if name.lower() not in named_models():
        raise unknown("model", name, named_models())
    cls = named_models()[name.lower()]
    if inner := nested_fields(cls):
        raise BadValue(
            f"{name} holds another model, so give a JSON file in its place: "
            f'{{"name": "{name.lower()}", "{inner[0]}": ...}}'
        )
    fields = {field.name: field for field in dataclasses.fields(cls)}
    if unexpected := [option for option in typed if option not in fields]:
        raise BadValue(f"{name} has no --{unexpected[0]}; it takes --{', --'.join(fields)}")
    contents = {}
    for key, field in fields.items():
        if key in typed and key not in cls.checks:
            value = _READERS.get(key, _number_or_data)(key, typed[key])
            contents[key] = with_entries(key, value)
        elif key not in typed and field.default is dataclasses.MISSING:
            raise BadValue(f"{name} needs --{key}")
    return cls(**contents)


def _number_or_data(option: str, text: str) -> Any:
    value = data(option, text)
    return value[0] if isinstance(value, list) and len(value) == 1 and "[" not in text else value


_READERS = {"distribution": distribution} | dict.fromkeys(
    ("accuracies", "shares", "matrices", "priors", "table", "sigmas", "biases"), data
)
