"""How an option is declared, and the options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer

Command = Callable[..., None]


def option(usage: str, about: str, default: Any = None, **settings: Any) -> Any:
    """An option from its usage, such as "--out FILE". With the default `...` it is required."""
    flag, _, value = usage.partition(" ")
    return typer.Option(default, flag, metavar=value or None, help=about, **settings)


def flag(name: str, about: str) -> Any:
    return typer.Option(False, name, help=about)


def sharing(command: Command, name: str, options: dict[str, Any], gather: Any) -> Command:
    """Put `options`, each a type and a declaration, in place of a parameter that gathers them."""

    @wraps(command)
    def run(**given: Any) -> None:
        typed = {key: given.pop(key) for key in options}
        command(**given, **{name: gather(**typed)})

    own = {key: (p.annotation, p.default) for key, p in signature(command).parameters.items()}
    pairs = (pair for key in own for pair in (options if key == name else {key: own[key]}).items())
    listed = [Parameter(k, Parameter.KEYWORD_ONLY, annotation=t, default=d) for k, (t, d) in pairs]
    run.__signature__ = Signature(listed)  # type: ignore[attr-defined]
    return run


FORMAT = option("--format", "How to print the results.", "table")
TIES = option("--ties", "What a tie between classes counts as.", "split")
OF = option("--of", "The error, or another quantity.", "error")
SEED = option("--seed N", "The same seed gives the same draws.")
RARE = flag("--rare", "Use importance sampling, which reaches rare errors.")
