"""`fusionerr verify`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

import fusionerr as fe
from fusionerr.cli.error import error_cell
from fusionerr.cli.failure import DISAGREES
from fusionerr.cli.formula import ERROR, OfOption
from fusionerr.cli.models import Family, described, takes_model
from fusionerr.cli.output import Format, FormatOption, say, show
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, answers
from fusionerr.cli.simulation import RareOption, SeedOption, cluster
from fusionerr.cli.values import number
from fusionerr.formulas.resolve import rules_of
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.verbs.simulate import any_stops

_FALSE_ALARM = 0.001


@takes_model
def verify(
    family: Family,
    rule: RuleOption = None,
    ties: TiesOption = Tie.split,
    of: OfOption = ERROR,
    trials: Annotated[str, typer.Option(metavar="N", help="How many ensembles to draw.")] = "1e6",
    seed: SeedOption = None,
    confidence: Annotated[
        float, typer.Option(metavar="LEVEL", help="Coverage of the intervals.")
    ] = 0.95,
    rare: RareOption = False,
    workers: Annotated[int, typer.Option(metavar="N", help="How many cores to use.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Check formulas against a simulation, and exit with 1 if one disagrees.

    Example: fusionerr verify uniform --p 0.6 --b 0.5 --L 9 --seed 0
    """
    unchecked: dict[Rule, str] = {}

    def exact(rule: Rule, model: Model) -> Any:
        try:
            if any_stops([rule]):
                fe.expected_size(rule, model)
            if of is not ERROR:
                return getattr(fe, of.value)(rule, model, ties=ties.value)
            return error_cell(rule, model, ties.value)
        except fe.Refusal as refusal:
            # The simulation makes its own checks, so bad input is still refused.
            unchecked.setdefault(rule, str(refusal).partition("; ")[0])
            return None

    tables: dict[Model, dict[Rule, Any]] = {}
    for model, each, value in answers(family.models(), rule, exact, rules_of):
        tables.setdefault(model, {})[each] = value
    options: dict[str, Any] = {
        "trials": number("trials", trials),
        "seed": seed,
        "ties": ties.value,
        "confidence": confidence,
        "workers": workers,
        "rare": rare,
        "of": of.value,
        "progress": sys.stderr.isatty(),
    }
    with cluster(scheduler) as executor:
        options["executor"] = executor
        records = [
            record
            for model, exacts in tables.items()
            for record in _records(model, exacts, _FALSE_ALARM / len(tables), options)
        ]

    show(list(map(_for_people, records)) if form is Format.table else records, form)
    for reason in unchecked.values():
        say(f"note: {reason}, so it is only simulated")
    if any(record["status"] == "inconclusive" and record["exact"] for record in records):
        way = "more --trials" if rare else "--rare or more --trials"
        say(f"note: inconclusive means too few errors were expected to tell; try {way}")
    # An approximation fails the run only where it is all that was checked.
    checked = [record for record in records if record["exact"] is not None]
    counted = [record for record in checked if not record["approximation"]] or checked
    if any(record["status"] == "disagrees" for record in counted):
        raise typer.Exit(DISAGREES)


def _records(
    model: Model, exacts: dict[Rule, Any], false_alarm: float, options: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    checked = [rule for rule, exact in exacts.items() if exact is not None]
    others = [rule for rule, exact in exacts.items() if exact is None]
    checks = fe.verify(checked, model, false_alarm=false_alarm, **options) if checked else {}
    estimates = fe.simulate(others, model, **options) if others else {}
    for rule, exact in exacts.items():
        if rule in checked:
            _, estimate, status = checks[rule.key]
        else:
            estimate, status = estimates[rule.key], "no formula"
        sizes = {}
        if any_stops([rule]):
            size = None if exact is None else fe.expected_size(rule, model)
            sizes = {"size": size, "simulated_size": estimate.size}
        yield {
            "rule": str(rule),
            **described(model),
            "exact": exact,
            "simulated": estimate.error,
            "low": estimate.low,
            "high": estimate.high,
            **sizes,
            "trials": estimate.trials,
            "status": status,
            "approximation": rule.approximate,
        }


def _for_people(record: dict[str, Any]) -> dict[str, Any]:
    shown = {key: value for key, value in record.items() if key not in ("trials", "approximation")}
    return shown | {"status": record["status"] + " (approximation)" * record["approximation"]}
