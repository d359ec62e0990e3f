"""`fusionerr solve`."""

from typing import Annotated, Any

import typer

import fusionerr as fe
from fusionerr.cli.models import Family, described, takes_model
from fusionerr.cli.output import Format, FormatOption, as_given, show
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, answers
from fusionerr.cli.values import numbers
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.parametric import parametric
from fusionerr.rules.base import Rule


@takes_model
def solve(
    family: Family,
    error: Annotated[str, typer.Option("--error", metavar="VALUE", help="The error to be met.")],
    rule: RuleOption = None,
    between: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="The range in which to look.")
    ] = None,
    ties: TiesOption = Tie.split,
    form: FormatOption = Format.table,
) -> None:
    """Print the value of the one parameter left out, or symbol, at which a rule has this error.

    Example: fusionerr solve normal --p 0.6 --L 9 --error 0.05
    """
    models = family.models(free=tuple(family.model.parameters))
    if len(free := parametric(models[0]).free) != 1:
        left_out = ", ".join("--" * (name in models[0].free) + name for name in free) or "none"
        raise BadValue(f"leave exactly one parameter out; left out: {left_out}")
    targets = numbers("error", error)
    ends: Any = None if between is None else numbers("between", between)

    def values(rule: Rule, model: Model) -> list[Any]:
        return [fe.solve_for(rule, model, error=e, between=ends, ties=ties.value) for e in targets]

    records = [
        {"rule": str(each), **described(model), **as_given({"target": target}), free[0]: value}
        for model, each, found in answers(models, rule, values)
        for target, value in zip(targets, found, strict=True)
    ]
    show(records, form)
