"""`fusionerr size`."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any

import typer

import fusionerr as fe
from fusionerr.cli.models import Family, described, takes_model
from fusionerr.cli.output import Format, FormatOption, as_given, say, show
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, answers
from fusionerr.cli.values import numbers
from fusionerr.exceptions import BadValue
from fusionerr.formulas.resolve import default_rules
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Oracle, Single


@takes_model
def size(
    family: Family,
    error: Annotated[
        str | None, typer.Option("--error", metavar="VALUE", help="The largest error that will do.")
    ] = None,
    miss: Annotated[
        str | None, typer.Option(metavar="VALUE", help="For detectors, the largest rate of misses.")
    ] = None,
    false_alarm: Annotated[
        str | None, typer.Option(metavar="VALUE", help="With --miss, that of false alarms.")
    ] = None,
    rule: RuleOption = None,
    ties: TiesOption = Tie.split,
    form: FormatOption = Format.table,
) -> None:
    """Print the fewest members that meet a target error, or the plan for k out of L detectors.

    Example: fusionerr size voters --p 0.6 --error 0.01
    """
    if "L" in family.typed:
        raise BadValue("size finds the number of members; leave --L out")
    if error is None and not rule and miss is not None and false_alarm is not None:
        show(list(_plans(family, miss, false_alarm)), form)
        return
    if error is None or miss is not None or false_alarm is not None:
        raise BadValue("give --error, or else --miss and --false-alarm without a --rule")
    targets = numbers("error", error)

    def sizes(rule: Rule, model: Model) -> list[Any]:
        found: list[Any] = []
        for target in targets:
            try:
                found.append(fe.required_size(rule, model, error=target, ties=ties.value))
            except fe.Unreachable as refusal:
                found.append(refusal)
        return found

    records, unreachable = [], []
    for model, each, found in answers(family.models(free=("L",)), rule, sizes, _fusing):
        for target, answer in zip(targets, found, strict=True):
            record = {"rule": str(each), **described(model), **as_given({"target": target})}
            record["L"] = answer
            if isinstance(answer, fe.Unreachable):
                record |= {"L": None, "floor": answer.floor}
                unreachable.append(answer)
            records.append(record)
    if len(unreachable) == len(records):
        raise min(unreachable, key=lambda refusal: refusal.floor)
    show(records, form)
    if unreachable and form is Format.table:
        say("note: where L is blank no size meets the target, and no error is below the floor")


def _plans(family: Family, miss: str, false_alarm: str) -> Iterator[dict[str, Any]]:
    bounds = numbers("miss", miss), numbers("false-alarm", false_alarm)
    for model, misses, alarms in product(family.models(free=("L",)), *bounds):
        plan = fe.detection_plan(model, miss=misses, false_alarm=alarms)
        targets = as_given({"target_miss": misses, "target_false_alarm": alarms})
        yield described(model) | targets | plan._asdict()


def _fusing(model: Model) -> list[Rule]:
    """More members do nothing for a single one, and the oracle is no rule that can be run."""
    return [rule for rule in default_rules(model) if rule not in (Single(), Oracle())]
