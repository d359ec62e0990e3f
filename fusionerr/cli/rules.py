"""Rules on the command line: `vote`, `at_least:3`, or as Python writes them, `AtLeast(3)`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from fusionerr.cli.output import say
from fusionerr.cli.values import call, unknown
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue, Refusal

# `analyze --help` needs only the options here, so what brings sympy is imported on use.
if TYPE_CHECKING:
    from fusionerr.models.base import Model
    from fusionerr.rules.base import Rule

T = TypeVar("T")

_LISTS = ("weights", "priors")


class Tie(StrEnum):
    split = "split"  # type: ignore[assignment]
    error = "error"
    correct = "correct"


RuleOption = Annotated[
    list[str] | None,
    typer.Option(
        "--rule",
        metavar="RULE",
        help="A name (vote, average, median, minimum, ...), or one with parameters "
        "(k_out_of_n:3, weighted_vote:3,1,1, order_statistic:3, first_to_lead:4). "
        "Repeat it for several.",
    ),
]
TiesOption = Annotated[Tie, typer.Option("--ties", help="What a tie between classes counts as.")]


def read_rules(texts: list[str] | None, otherwise: Iterable[Any] = ()) -> list[Rule]:
    """The rules that were named, each once, or `otherwise` if none was."""
    from fusionerr.rules.catalog import as_rule

    if not texts:
        return [as_rule(rule) for rule in otherwise]
    # Commas part plain names, but belong to a rule that has parameters.
    parts = (part for text in texts for part in ([text] if {*":("} & {*text} else text.split(",")))
    return list(dict.fromkeys(map(read_rule, parts)))


def read_rule(text: str) -> Rule:
    from fusionerr.rules.catalog import as_rule, rule_classes

    classes: dict[str, Any] = {
        n: cls for n, cls in rule_classes().items() if dataclasses.fields(cls)
    }
    if not text.strip():
        raise BadValue("rule must be a name such as vote, got nothing")
    given, positional, keywords = call(text)
    name = re.sub(
        r"-|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", given.removeprefix("fe.")
    ).lower()
    if name not in classes:
        if set(get_close_matches(name, rule_classes(), n=1)) & {*classes}:
            raise unknown("rule", name, classes)
        rule = as_rule(name)
        if positional or keywords:
            raise BadValue(f"the rule {name} takes no parameters, got {text!r}")
        return rule
    fields = [field for field in dataclasses.fields(classes[name]) if field.name != "reject"]
    if fields[0].name in _LISTS and positional and not isinstance(positional[0], list):
        positional = [positional]
    values = dict(zip((field.name for field in fields), positional, strict=False))
    needed = {field.name for field in fields if field.default is dataclasses.MISSING}
    others = {field.name for field in fields} - {*values}
    if len(positional) > len(fields) or not needed - {*values} <= {*keywords} <= others:
        usage = ",".join(f.name.upper() if f is fields[0] else f"{f.name}=..." for f in fields)
        raise BadValue(f"write this rule as {name}:{usage}, got {text!r}")
    return classes[name](**values, **keywords)


def answers(
    models: list[Model],
    texts: list[str] | None,
    ask: Callable[[Rule, Model], T],
    usual: Callable[[Model], Iterable[Any]] | None = None,
) -> list[tuple[Model, Rule, T]]:
    """Ask about every model under every rule that was named, or else under its usual ones.

    A named rule's refusal ends the command. A usual rule that refuses is left out, with a note.
    """
    from fusionerr.formulas.resolve import default_rules

    usual = usual or default_rules
    pairs = [(model, rule) for model in models for rule in read_rules(texts, usual(model))]
    found: list[tuple[Model, Rule, T]] = []
    refusals: dict[Rule, Refusal] = {}
    for model, rule in track(pairs, "Computing"):
        try:
            found.append((model, rule, ask(rule, model)))
        except Refusal as refusal:
            if texts:
                raise
            refusals.setdefault(rule, refusal)
    if refusals and not found:
        raise next(iter(refusals.values()))
    for rule, reason in refusals.items():
        say(f"note: {rule} is left out: {reason}")
    return found
