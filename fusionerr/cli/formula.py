"""`fusionerr formula`."""

import shutil
import sys
from enum import StrEnum
from typing import Annotated, get_args

import sympy
import typer

import fusionerr as fe
from fusionerr.cli.conditions import condition
from fusionerr.cli.models import Family, described, takes_model
from fusionerr.cli.output import Format, FormatOption, show
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, answers
from fusionerr.symbolic.core.printing import drawing
from fusionerr.verbs.evaluate import Stated

Quantity = StrEnum("Quantity", get_args(Stated))  # type: ignore[misc]
ERROR = Quantity("error")
OfOption = Annotated[Quantity, typer.Option(help="The error, or another quantity.")]


@takes_model
def formula(
    family: Family,
    rule: RuleOption = None,
    ties: TiesOption = Tie.split,
    of: OfOption = ERROR,
    assume: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONDITION",
            help="Leave out the cases that this rules out: book, or as in 'p > 1/2 and odd(L)'.",
        ),
    ] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX.")] = False,
    plain: Annotated[
        bool, typer.Option("--plain", help="Use only sums, integrals and stock functions.")
    ] = False,
    form: FormatOption = Format.table,
) -> None:
    """Print the formula of the error. Parameters that are left out stay symbols.

    Example: fusionerr formula uniform --rule minimum --assume book
    """
    models = family.models(free=tuple(family.model.parameters))
    options = {"of": of.value, "assume": condition(assume, family.model.parameters)}
    found = answers(
        models,
        rule,
        lambda rule, model: fe.formula(rule, model, ties=ties.value, plain=plain, **options),
    )
    drawn = form is Format.table and not latex and sys.stdout.isatty()
    render = _drawn if drawn else sympy.latex if latex else str
    records = [
        {"rule": str(rule), **described(model), "formula": render(expression)}
        for model, rule, expression in found
    ]
    if form is not Format.table:
        show(records, form)
    elif len(records) == 1:
        typer.echo(records[0]["formula"])
    else:
        listed = [name for name, values in family.values().items() if len(values) > 1]
        for record in records:
            place = "".join(f", {name} = {record.get(name, name)}" for name in listed)
            text = f"\n{record['formula']}\n" if drawn else f" {record['formula']}"
            typer.echo(f"{record['rule']}{place}:{text}")


def _drawn(expression: sympy.Expr) -> str:
    """Mathematics in two dimensions, or one line of text where the terminal is too narrow."""
    unicode = "utf" in (sys.stdout.encoding or "").lower()
    picture = drawing(expression, unicode)
    fits = max(map(len, picture.splitlines())) <= shutil.get_terminal_size().columns
    return picture if fits else str(expression)
