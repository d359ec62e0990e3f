"""How a command starts and ends. Each is a function, whose module loads only when it is run.

The exit status is 0, 1 where a verification disagrees, 2 for a refusal, and 70 for a bug.
"""

import ast
import io
import sys
import traceback
import warnings
from functools import cache
from importlib import import_module, resources
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from fusionerr.cli.output import say
from fusionerr.exceptions import Refusal, spellings

DISAGREES, _BAD_INPUT, _OUR_FAULT, _INTERRUPTED = 1, 2, 70, 130
_LONGEST = 1000
#: The module of each command, in the order of the help.
_MODULES = {
    **dict.fromkeys(("formula", "error", "size", "solve", "bounds"), "calculator"),
    **dict.fromkeys(("plot", "explore"), "pictures"),
    **{name: name for name in ("verify", "analyze", "fuse", "reproduce")},
}
#: How the names that the library's messages point to are typed on the command line.
_SPELLINGS = {
    "fe.simulate": "fusionerr verify",
    "fe.error": "fusionerr error",
    "fe.formula": "fusionerr formula",
    "fe.solve_for": "fusionerr solve",
    "fe.moment_bounds": "fusionerr bounds",
    "fe.Clipped(model)": "--clipped",
    "fe.fuse": "fusionerr fuse",
    "fe.analyze": "fusionerr analyze",
    "fe.ThresholdVote": "threshold_vote",
    "fe.ThresholdVote(1)": "threshold_vote:1",
    "fe.Scored(model, right=..., wrong=...)": 'a JSON model named "scored"',
    "fe.Normal": "normal",
    "fe.Voters": "voters",
    "fe.Detectors": "detectors",
    "given=": "--given",
    "fe.Multiclass": "multiclass",
    "report.predict(new)": "fusionerr fuse NEW --pilot FILE",
    "plain=True": "--plain",
    "rare=True": "--rare",
    "normalize=False": "--exact",
    "normalize=True": "--normalize",
    'normalize="math"': "--math",
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """The help shows nothing beside a flag, where typer would put `<bool>`."""
        for parameter in (parameters := TyperCommand.get_params(self, ctx)):
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class Commands(TyperGroup):
    """The group of them all. It holds empty stand-ins, so that it lists them and loads none."""

    get_params: Any = _Command.get_params

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = {name: TyperCommand(name) for name in _MODULES}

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

    def main(self, *args: Any, **options: Any) -> Any:
        """Turn every refusal, typer's own included, into one line."""
        options["standalone_mode"] = False
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A label that the terminal's encoding lacks is escaped, as it is on stderr.
            sys.stdout.reconfigure(errors="backslashreplace")
        as_before = spellings.set(_SPELLINGS)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
                status = super().main(*args, **options)
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except Exception as failure:
            cause = _cause(failure)
            if cause is None:
                # Python would exit with 1, which here means "disagrees".
                traceback.print_exc()
                sys.exit(_OUR_FAULT)
            if len(cause) > _LONGEST:
                # What was typed may be quoted in full, between the cause and the way out.
                cause = f"{cause[: _LONGEST // 2]} ... {cause[-_LONGEST // 2 :]}"
            say(f"error: {cause}")
            status = _BAD_INPUT
        finally:
            spellings.reset(as_before)
        sys.exit(status or 0)

    def invoke(self, ctx: Any) -> Any:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # `| head` has seen enough. Typer would exit with 1.
            return 0
        return status


def _cause(failure: Exception) -> str | None:
    """The line for a failure that the user can mend, or None for a fault of ours."""
    # Typer's usage errors have no base class that all of its versions make public.
    if hasattr(failure, "format_message"):
        return failure.format_message()
    if isinstance(failure, OSError) and failure.filename:
        return f"{failure.filename}: {failure.strerror}"
    if isinstance(failure, MemoryError):
        return "there is not enough memory for this input"
    return str(failure) if isinstance(failure, Refusal | OSError) else None


@cache
def loaded(name: str) -> Any:
    """The command of this name, with its options."""
    alone = typer.Typer(add_completion=False)
    alone.command(cls=_Command)(getattr(import_module(f"fusionerr.cli.{_MODULES[name]}"), name))
    return typer.main.get_command(alone)
