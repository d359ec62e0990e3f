"""The options that say how to read a file of votes, which `analyze` and `fuse` share."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fusionerr.cli.options import Command, option, sharing
from fusionerr.cli.values import number
from fusionerr.exceptions import BadValue

# Each option's value as the help shows it, or nothing for a switch, and its help.
_OPTIONS = {
    "truth": ("COLUMN_OR_FILE", "Where the true labels are."),
    "no_truth": ("", "There is none: report agreement, and no error."),
    "correct": ("PATH", "A grader's verdicts, in place of a truth."),
    "extract": ("HOW", "Find answers in text: boxed, number, choice, or a regex."),
    "missing": ("TEXT", "A label that abstains. Repeats."),
    "exact": ("", "Compare answers as text, and merge no spellings."),
    "normalize": ("", "Ignore case and punctuation, in the truths too."),
    "math": ("", "Compare the answers of every item as mathematics."),
    "layout": ("wide|long", "A column for each member, or a row a vote."),
    "item": ("NAME", "The items' ids."),
    "member": ("NAME", "A long file's members."),
    "label": ("NAME", "The votes of a long file, or of several files."),
    "answers": ("PATH", "The list in JSON, or the array in npz."),
    "ignore": ("NAME", "A column or member to leave out. Repeats."),
    "keep": ("NAME", "A member to keep. Repeats."),
    "scores": ("PATH", "Each vote's score, as from a reward model."),
    "costs": ("PATH", "Each vote's cost, in tokens or money."),
}
_REPEATED = ("missing", "ignore", "keep")


class Reading(NamedTuple):
    """The `keywords` for `fe.analyze`, and the `flags` that were typed for them."""

    keywords: dict[str, Any]
    flags: list[str]


def with_reading(command: Command) -> Command:
    """Give a command the `_OPTIONS`, in place of its parameter `reading`."""
    options = {name: _declared(name, *usage) for name, usage in _OPTIONS.items()}
    return sharing(command, "reading", options, lambda **t: Reading(_keywords(**t), [*_flags(t)]))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _declared(name: str, value: str, about: str) -> tuple[Any, Any]:
    kind = list[str] if name in _REPEATED else str if value else bool
    usage, panel = f"{_flag(name)} {value}", "Reading the file"
    return kind, option(usage, about, None if value else False, rich_help_panel=panel)


def _flags(typed: dict[str, Any]) -> Iterator[str]:
    for name, value in typed.items():
        for each in value if isinstance(value, list) else [value] * (value not in (None, False)):
            yield from [_flag(name)] if each is True else [_flag(name), each]


def _keywords(no_truth: bool, exact: bool, normalize: bool, math: bool, **given: Any) -> Any:
    if no_truth and given["truth"] is not None:
        raise BadValue("give --truth or --no-truth, not both")
    if exact and (normalize or math):
        raise BadValue("--exact merges no answers, so it cannot go with --normalize or --math")
    return given | {
        "truth": False if no_truth else given["truth"],
        "normalize": "math" if math else normalize or (not exact and "auto"),
        "keep": given["keep"] or None,
    }


def error_rate(name: str, text: str) -> float:
    """An error that is written as a share or as a percentage."""
    text = text.strip()
    value, whole = number(name, text.removesuffix("%")), 100 if text.endswith("%") else 1
    if not 0 <= value < whole:
        raise BadValue(f"{name} must be an error below 1, such as 0.02 or 2%, got {text!r}")
    return float(value / whole)


def check_output(flag: str, path: Path, inputs: Iterable[Any]) -> None:
    """Refuse before the work, and never write over what is being read."""
    if not path.parent.is_dir():
        raise BadValue(f"{flag} names a file in {path.parent}, which is not a folder")
    sources = [Path(os.path.expanduser(name)) for name in inputs if name]
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise BadValue(f"{flag} would overwrite the input {path}; name another file")
