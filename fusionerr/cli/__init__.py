"""The `fusionerr` command. matplotlib, pandas and Dask load only when a subcommand needs them."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fusionerr import __version__
from fusionerr.cli import analyze, bounds, error, formula, plot, reproduce, size, solve, verify
from fusionerr.cli.failure import Commands


def _bare_flags(command: type) -> Any:
    """The class with help that shows nothing beside a flag, where typer would put `<bool>`."""

    class BareFlags(command):
        def get_params(self, ctx: Any) -> list[Any]:
            parameters = super().get_params(ctx)
            for parameter in parameters:
                if getattr(parameter, "is_flag", False):
                    parameter.metavar = ""
            return parameters

    return BareFlags


app = typer.Typer(
    cls=_bare_flags(Commands),
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """How often an ensemble is wrong, which fusion rule to use, and how many members it takes.

    Try: fusionerr error normal --p 0.6 --sigma 0.3 --L 9
    """
    if version:
        typer.echo(f"fusionerr {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


for _command in (
    formula.formula,
    error.error,
    verify.verify,
    plot.plot,
    bounds.bounds,
    size.size,
    solve.solve,
    analyze.analyze,
    reproduce.reproduce,
):
    app.command(cls=_bare_flags(TyperCommand))(_command)


def main() -> None:
    """Run the command line."""
    # On Windows typer would put the names of files in place of a ? or a * in any argument.
    app(prog_name="fusionerr", windows_expand_args=False)
