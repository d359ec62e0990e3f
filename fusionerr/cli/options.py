"""How an option is declared, and the options that several commands share."""

from typing import Any

import typer


def option(usage: str, about: str, default: Any = None, **settings: Any) -> Any:
    """An option from its usage, such as "--out FILE". With the default `...` it is required."""
    flag, _, value = usage.partition(" ")
    return typer.Option(default, flag, metavar=value or None, help=about, **settings)


def flag(name: str, about: str) -> Any:
    return typer.Option(False, name, help=about)


FORMAT = option("--format", "How to print the results.", "table")
TIES = option("--ties", "What a tie between classes counts as.", "split")
OF = option("--of", "The error, or another quantity.", "error")
SEED = option("--seed N", "The same seed gives the same draws.")
RARE = flag("--rare", "Use importance sampling, which reaches rare errors.")
