"""The subcommands. Each is a function, whose module loads only when it is run."""

import ast
from functools import cache
from importlib import import_module, resources
from typing import Any

import typer
from typer.core import TyperCommand

from fusionerr.cli.failure import Commands

#: The module of each, in the order of the help.
_MODULES = {
    **dict.fromkeys(("formula", "error", "size", "solve", "bounds"), "calculator"),
    **dict.fromkeys(("plot", "explore"), "pictures"),
    **{name: name for name in ("verify", "analyze", "fuse", "reproduce")},
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """The help shows nothing beside a flag, where typer would put `<bool>`."""
        for parameter in (parameters := TyperCommand.get_params(self, ctx)):
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class Subcommands(Commands):
    """The group of them all. It holds empty stand-ins, so that it lists them and loads none."""

    get_params: Any = _Command.get_params

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"commands": {name: TyperCommand(name) for name in _MODULES}})

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, others = super().resolve_command(ctx, args)
        return name, loaded(name), others

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for name, module in _MODULES.items():
            # To import the module for its docstring would load sympy and scipy.
            source = ast.parse((resources.files("fusionerr.cli") / f"{module}.py").read_bytes())
            functions = {n.name: n for n in source.body if isinstance(n, ast.FunctionDef)}
            self.commands[name].help = ast.get_docstring(functions[name])
        super().format_help(ctx, formatter)


@cache
def loaded(name: str) -> Any:
    """The command of this name, with its options."""
    alone = typer.Typer(add_completion=False)
    alone.command(cls=_Command)(getattr(import_module(f"fusionerr.cli.{_MODULES[name]}"), name))
    return typer.main.get_command(alone)
