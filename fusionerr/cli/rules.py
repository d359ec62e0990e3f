"""Rules on the command line: `vote`, `at_least:3`, or as Python writes them, `AtLeast(3)`."""

import dataclasses
import re
from collections.abc import Iterable
from difflib import get_close_matches

from fusionerr.cli.values import call, unknown
from fusionerr.exceptions import BadValue
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import as_rule, rule_classes

_LISTS = ("weights", "priors")
_BETWEEN_WORDS = r"-|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"


def read_rules(texts: Iterable[str]) -> list[Rule]:
    """The rules that were named, each once."""
    # Commas part plain names, but belong to a rule that has parameters.
    parts = (part for text in texts for part in ([text] if {*":("} & {*text} else text.split(",")))
    return list(dict.fromkeys(map(read_rule, parts)))


def read_rule(text: str) -> Rule:
    if not text.strip():
        raise BadValue("rule must be a name such as vote, got nothing")
    given, positional, keywords = call(text)
    name = re.sub(_BETWEEN_WORDS, "_", given.removeprefix("fe.")).lower()
    classes = {key: cls for key, cls in rule_classes().items() if dataclasses.fields(cls)}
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
