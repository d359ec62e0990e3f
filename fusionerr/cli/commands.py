"""The subcommands. Each is a function in the module of its name, which loads when it is run."""

import ast
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cache
from importlib import import_module, resources
from typing import Any

import typer
from typer.core import TyperCommand

from fusionerr.cli.failure import Commands

_NAMES = (
    "formula",
    "error",
    "verify",
    "plot",
    "explore",
    "bounds",
    "size",
    "solve",
    "analyze",
    "fuse",
    "reproduce",
)


class _BareFlags:
    """Help that shows nothing beside a flag, where typer would put `<bool>`."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Command(_BareFlags, TyperCommand):
    pass


class _OnDemand(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if name not in _NAMES:
            raise KeyError(name)
        return _loaded(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


class Subcommands(_BareFlags, Commands):
    """The group of them all, which lists them without loading any."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _OnDemand()  # type: ignore[assignment]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        listing = copy(self)
        listing.commands = {name: TyperCommand(name, help=_docstring(name)) for name in _NAMES}
        Commands.format_help(listing, ctx, formatter)


@cache
def _loaded(name: str) -> Any:
    alone = typer.Typer(add_completion=False)
    alone.command(cls=_Command)(getattr(import_module(f"fusionerr.cli.{name}"), name))
    return typer.main.get_command(alone)


def _docstring(name: str) -> str | None:
    """A command's help, read from its source: to import it would load sympy and scipy."""
    module = ast.parse((resources.files("fusionerr.cli") / f"{name}.py").read_bytes())
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    return ast.get_docstring(functions[name])
