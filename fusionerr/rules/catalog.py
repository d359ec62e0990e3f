"""Every rule by name, and the reading of whatever a user gives as a rule."""

import dataclasses
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, TypeAlias

from fusionerr.arguments.names import is_ours, named_subclasses
from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.migrations import moved_from
from fusionerr.rules import labels, scores, soft, stopping
from fusionerr.rules.base import Rule
from fusionerr.rules.function import Function

#: What a user may give as a rule: a name, a rule, or a function of the supports.
RuleLike: TypeAlias = str | Rule | Callable[..., Any]
Rules: TypeAlias = RuleLike | Iterable[RuleLike]

# What other texts call our rules. These are only suggested.
_SYNONYMS = {
    "min": "'minimum'",
    "max": "'maximum'",
    **dict.fromkeys(("mean", "avg", "sum", "soft"), "'average'"),
    **dict.fromkeys(("hard", "plurality"), "'vote'"),
    "unanimity": "fe.ThresholdVote(1)",
}


__getattr__ = moved_from(__name__)


def rule_classes() -> dict[str, type[Rule]]:
    """Our rules' classes by name, in the order of the book's tables."""
    found = {name: cls for name, cls in named_subclasses(Rule).items() if is_ours(cls)}
    defined = (each for part in (soft, labels, stopping, scores) for each in vars(part).values())
    return {cls.name: cls for cls in (labels.Single, *defined) if cls in found.values()} | found


def named_rules() -> dict[str, Rule]:
    """Our rules that have no parameters, and so go by their names."""
    return {name: cls() for name, cls in rule_classes().items() if not dataclasses.fields(cls)}


_OURS = named_rules()


def as_rule(rule: object) -> Rule:
    """The rule that a string, a rule object or a user's function stands for."""
    if isinstance(rule, str):
        if rule in _OURS:
            return _OURS[rule]
        added = named_subclasses(Rule).get(rule)
        if added is None or dataclasses.fields(added):
            raise BadValue(_unknown(rule))
        return added()
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, type) and issubclass(rule, Rule):
        raise BadType(f"rule must be made first: write {rule.__name__}(...), not the class")
    if callable(rule) and not isinstance(rule, type):
        return Function(rule)
    raise BadType(f"rule must be a name such as 'vote', a rule object or a function, got {rule!r}")


def is_several(rules: object) -> bool:
    """Whether a user gave a list of rules rather than one."""
    return isinstance(rules, Iterable) and not isinstance(rules, str | bytes)


def as_rules(rules: Rules, name: str = "rule") -> list[Rule]:
    """The one rule, or the distinct rules of a list in their order."""
    listed: Any = rules if is_several(rules) else [rules]
    found = list(dict.fromkeys(map(as_rule, listed)))
    if not found:
        raise BadValue(f"{name} must hold at least one rule, got an empty list")
    return found


def _unknown(name: str) -> str:
    written = {
        key: f"fe.{cls.__name__}({fields[0].name})"
        if (fields := dataclasses.fields(cls))
        else repr(key)
        for key, cls in rule_classes().items()
    } | _SYNONYMS
    if nearest := get_close_matches(name.strip().lower(), written, n=1):
        return f"unknown rule {name!r}; did you mean {spelled(written[nearest[0]])}?"
    return f"unknown rule {name!r}; the names are {', '.join(named_rules())}"
