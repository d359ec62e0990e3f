"""`fusionerr error`."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Annotated, Any

import mpmath
import typer

import fusionerr as fe
from fusionerr.arguments.ties import Ties
from fusionerr.cli.formula import ERROR, OfOption
from fusionerr.cli.models import Family, described, takes_model
from fusionerr.cli.output import Format, FormatOption, Formatted, say, show
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, answers
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.stopping import StoppingRule

_SMALLEST_FLOAT = 1e-300


@takes_model
def error(
    family: Family,
    rule: RuleOption = None,
    ties: TiesOption = Tie.split,
    of: OfOption = ERROR,
    digits: Annotated[
        int | None, typer.Option(help="Give this many digits, all of them right.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Print the exact probability of error of each rule, and the mean votes of one that stops.

    Example: fusionerr error normal --p 0.6 --sigma 0.3 --L 3,5,9
    """
    found = answers(
        family.models(),
        rule,
        lambda rule, model: _columns(rule, model, ties.value, digits, of.value),
    )
    records = [{"rule": str(rule), **described(model), **values} for model, rule, values in found]
    if form is Format.table:
        for record in records:
            record.pop("log_error", None)
    show(records, form)


def _columns(rule: Rule, model: Model, ties: Ties, digits: int | None, of: str) -> dict[str, Any]:
    if of != "error":
        return {of: _cell(getattr(fe, of)(rule, model, ties=ties, digits=digits), digits)}
    if digits is not None:
        value = fe.error(rule, model, ties=ties, digits=digits)
        columns = {"error": _cell(value, digits), "log_error": float(mpmath.log(value))}
        return columns | size_cell(rule, model, digits)
    value = error_cell(rule, model, ties)
    # Next to 0 and 1, the logarithm holds what the float has lost.
    lossless = _SMALLEST_FLOAT < value < 0.5
    logarithm = math.log(value) if lossless else fe.log_error(rule, model, ties=ties)
    columns = {"error": value, "log_error": logarithm} | size_cell(rule, model)
    if isinstance(rule, fe.ThresholdVote):
        outcome = fe.threshold_vote(model, rule.alpha)
        columns |= {"wrong": outcome.wrong, "rejected": outcome.rejected}
    return columns


def size_cell(rule: Rule, model: Model, digits: int | None = None) -> dict[str, Any]:
    """The mean number of votes that a stopping rule takes, as a column. Others have none."""
    if not isinstance(rule, StoppingRule):
        return {}
    try:
        size = fe.expected_size(rule, model, digits=digits)
    except fe.Refusal as refusal:
        say(f"note: the size of {rule} is left out: {refusal}")
        return {"size": None}
    return {"size": _cell(size, digits)}


def _cell(value: Any, digits: int | None) -> Any:
    """With digits it is text, because whoever reads JSON would round a number to a float."""
    if digits is None:
        return value
    return mpmath.nstr(value, digits, strip_zeros=False) if value else "0"


def error_cell(rule: Rule, model: Model, ties: Ties) -> float | Decimal:
    """The error as a float, or where that underflows with the digits that its logarithm gives."""
    value = fe.error(rule, model, ties=ties)
    if value > _SMALLEST_FLOAT or (logarithm := fe.log_error(rule, model, ties=ties)) == -math.inf:
        return value
    digits = 11 - math.ceil(math.log10(-logarithm))
    if digits < 1:
        return Formatted(value, f"exp({logarithm:.6g})")
    return Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(logarithm))
