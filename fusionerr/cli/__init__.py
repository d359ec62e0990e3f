"""The `fusionerr` command. A library loads only when a subcommand needs it."""

from typing import Annotated

import typer

from fusionerr import __version__
from fusionerr.cli.commands import Subcommands

app = typer.Typer(
    cls=Subcommands,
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


def main() -> None:
    """Run the command line."""
    # On Windows typer would put the names of files in place of a ? or a * in any argument.
    app(prog_name="fusionerr", windows_expand_args=False)
