"""The options that say how to read a file of votes, which `analyze` and `fuse` share."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from fusionerr.cli.values import number
from fusionerr.exceptions import BadValue

# Each option's value as the help shows it, or None for a switch, and its help.
_OPTIONS = {
    "truth": ("COLUMN_OR_FILE", "Where the true labels are."),
    "no_truth": (None, "There is none: report agreement, and no error."),
    "correct": ("PATH", "A grader's verdicts, in place of a truth."),
    "extract": ("HOW", "Find answers in text: boxed, number, choice, or a regex."),
    "missing": ("TEXT", "A label that abstains. Repeats."),
    "exact": (None, "Compare answers as text, and merge no spellings."),
    "normalize": (None, "Ignore case and punctuation, in the truths too."),
    "math": (None, "Compare the answers of every item as mathematics."),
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


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the `_OPTIONS`, in place of its last parameter, `reading`."""

    @wraps(command)
    def run(**given: Any) -> None:
        typed = {name: given.pop(name) for name in _OPTIONS}
        command(**given, reading=Reading(_keywords(**typed), [*_flags(typed)]))

    *own, _ = inspect.signature(command).parameters.values()
    run.__signature__ = inspect.Signature([*own, *map(_parameter, _OPTIONS)])  # type: ignore[attr-defined]
    return run


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parameter(name: str) -> inspect.Parameter:
    (metavar, text), panel = _OPTIONS[name], "Reading the file"
    option = typer.Option(_flag(name), metavar=metavar, help=text, rich_help_panel=panel)
    value = bool if metavar is None else list[str] | None if name in _REPEATED else str | None
    keyword, default = inspect.Parameter.KEYWORD_ONLY, None if metavar else False
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[value, option])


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
