"""Models on the command line. Their names and options come from the classes.

A model may also be JSON: an object with its `name`, and its arguments as Python names them.

    {"name": "population", "model": {"name": "normal", "sigma": 0.2}, "p": "beta:2,1"}
"""

import dataclasses
import inspect
import pkgutil
import re
from functools import cache
from importlib import import_module
from typing import Any

import typer

from fusionerr import models
from fusionerr.arguments.names import is_ours, named_subclasses
from fusionerr.cli.options import option
from fusionerr.cli.values import data, distribution, entry, unknown, with_entries
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.clipped import Clipped

PANEL = "The model"
_DEEPEST = 8
# A word that is no number, function or parameter; or t or f, which could be symbols, with values.
_DISTRIBUTION = re.compile(r"(?i)\s*(?!(inf(inity)?|sqrt|log|sigma|scale|rho)\b)[a-z]\w|[tf][:(]")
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
_LISTS = ("accuracies", "shares", "matrices", "priors", "table", "sigmas", "biases")
_READERS = {"distribution": distribution} | dict.fromkeys(_LISTS, data)


@cache
def named_models() -> dict[str, type[Model]]:
    """Our model classes by name, found by looking through their package."""
    for module in pkgutil.walk_packages(models.__path__, f"{models.__name__}."):
        import_module(module.name)
    return {name: cls for name, cls in sorted(named_subclasses(Model).items()) if is_ours(cls)}


def nested_fields(cls: type[Model]) -> list[str]:
    """The names of the fields that hold other models."""
    return [field.name for field in dataclasses.fields(cls) if "Model" in str(field.type)]


def model_options(default: Any) -> dict[str, Any]:
    """The argument MODEL, and an option for each field of the models that hold no other."""
    flat = {name: cls for name, cls in named_models().items() if not nested_fields(cls)}
    nested = ", ".join(name for name in named_models() if name not in flat)
    about = f"One of {', '.join(flat)}; or a JSON file, which {nested} need."
    options = {"name": typer.Argument(default, metavar="MODEL", help=about)}
    users: dict[str, list[str]] = {key: [] for key in _HELP}
    for name, cls in flat.items():
        for field in dataclasses.fields(cls):
            users.setdefault(field.name, []).append(name)
    for key, names in users.items():
        where = f" ({', '.join(names)})" if len(names) < 5 else ""
        about = f"{_HELP.get(key, f'The parameter {key}')}{where}."
        options[key] = option(f"--{key} VALUE", about, rich_help_panel=PANEL)
    return options


def read_model(name: str, typed: dict[str, str]) -> Model:
    """The model of a name or of JSON. Of the typed options it takes its data, but no parameter."""
    if name.lstrip().startswith("{") or name.lower().endswith(".json"):
        model = _from_json(data("MODEL", name))
        _check_options(model, typed, [*model.parameters])
        return model
    if (cls := named_models().get(name.lower())) is None:
        raise unknown("model", name, named_models())
    if inner := nested_fields(cls):
        raise BadValue(
            f"{name} holds another model, so give a JSON file in its place: "
            f'{{"name": "{name.lower()}", "{inner[0]}": ...}}'
        )
    defaults = {field.name: field.default for field in dataclasses.fields(cls)}
    _check_options(name, typed, [*defaults])
    if missing := [k for k, v in defaults.items() if v is dataclasses.MISSING and k not in typed]:
        raise BadValue(f"{name} needs --{missing[0]}")
    read = {k: _READERS.get(k, entry)(k, text) for k, text in typed.items() if k not in cls.checks}
    return cls(**{key: with_entries(key, value) for key, value in read.items()})


def _check_options(model: Model | str, typed: dict[str, str], known: list[str]) -> None:
    if unexpected := [key for key in typed if key not in known]:
        options = ", ".join(f"--{key}" for key in known) or "none"
        raise BadValue(f"{model} has no --{unexpected[0]}; it takes {options}")


def _from_json(described: Any, depth: int = 0) -> Model:
    if not (isinstance(described, dict) and isinstance(described.get("name"), str)):
        example = '{"name": "voters", "p": 0.6}'
        raise BadValue(f"a model must be an object such as {example}, got {str(described)[:60]}")
    if depth > _DEEPEST:
        raise BadValue(f"models may be nested up to {_DEEPEST} deep")
    name, classes = described.pop("name").lower(), named_models() | {"clipped": Clipped}
    by_class_name = {cls.__name__.lower(): cls for cls in classes.values()}
    if (cls := (classes | by_class_name).get(name)) is None:
        raise unknown("model", name, classes)

    def argument(key: str, value: Any) -> Any:
        """Text is a number (2/3, inf), an expression (1-w), or a distribution (beta:2,1)."""
        if key == "models" and isinstance(value, list):
            return [_from_json(inner, depth + 1) for inner in value]
        if key in nested_fields(cls):
            return _from_json(value, depth + 1)
        if not isinstance(value, str):
            return with_entries(key, value)
        return (distribution if _DISTRIBUTION.match(value) else entry)(key, value)

    try:
        (signature := inspect.signature(cls)).bind(**described)
    except TypeError as fault:
        raise BadValue(f"{name} takes {', '.join(signature.parameters)}: {fault}") from None
    return cls(**{key: argument(key, value) for key, value in described.items()})
