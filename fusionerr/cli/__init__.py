"""The `fusionerr` command. A library loads only when a subcommand needs it."""

import typer

from fusionerr import __version__
from fusionerr.cli.commands import Commands
from fusionerr.cli.options import flag

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _start(ctx: typer.Context, version: bool = flag("--version", "Print the version.")) -> None:
    """How often an ensemble is wrong, which fusion rule to use, and how many members it takes.

    Try: fusionerr error normal --p 0.6 --sigma 0.3 --L 9
    """
    if version:
        typer.echo(f"fusionerr {__version__}")
        raise typer.Exit
    if ctx.invoked_subcommand is None:
        typer.echo(ctx.get_help())
