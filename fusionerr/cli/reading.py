"""The options that say how to read a file of votes, which `analyze` and `fuse` share."""

import inspect
import os
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from fusionerr.cli.values import number
from fusionerr.exceptions import BadValue


class Reading(NamedTuple):
    """The `keywords` for `fe.analyze`, and the `flags` that were typed for them."""

    keywords: dict[str, Any]
    flags: list[str]


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_keywords`, in place of its last parameter, `reading`."""
    *own, _ = inspect.signature(command).parameters.values()
    shared = inspect.signature(_keywords).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        typed, flags = {name: given.pop(name) for name in shared}, []
        for name, value in typed.items():
            for each in (
                value if isinstance(value, list) else [value] * (value not in (None, False))
            ):
                flags += [f"--{name.replace('_', '-')}", *[each] * (each is not True)]
        command(**given, reading=Reading(_keywords(**typed), flags))

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return run


def _reading(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def _keywords(
    truth: Annotated[
        str | None, _reading("--truth", "COLUMN_OR_FILE", "Where the true labels are.")
    ] = None,
    no_truth: Annotated[
        bool, _reading("--no-truth", None, "There is none: report agreement, and no error.")
    ] = False,
    correct: Annotated[
        str | None, _reading("--correct", "PATH", "A grader's verdicts, in place of a truth.")
    ] = None,
    extract: Annotated[
        str | None,
        _reading("--extract", "HOW", "Find answers in text: boxed, number, choice, or a regex."),
    ] = None,
    missing: Annotated[
        list[str] | None, _reading("--missing", "TEXT", "A label that abstains. Repeats.")
    ] = None,
    exact: Annotated[
        bool, _reading("--exact", None, "Compare answers as text, and merge no spellings.")
    ] = False,
    normalize: Annotated[
        bool, _reading("--normalize", None, "Ignore case and punctuation, in the truths too.")
    ] = False,
    math: Annotated[
        bool, _reading("--math", None, "Compare the answers of every item as mathematics.")
    ] = False,
    layout: Annotated[
        str | None, _reading("--layout", "wide|long", "A column for each member, or a row a vote.")
    ] = None,
    item: Annotated[str | None, _reading("--item", "NAME", "The items' ids.")] = None,
    member: Annotated[str | None, _reading("--member", "NAME", "A long file's members.")] = None,
    label: Annotated[
        str | None, _reading("--label", "NAME", "The votes of a long file, or of several files.")
    ] = None,
    answers: Annotated[
        str | None, _reading("--answers", "PATH", "The list in JSON, or the array in npz.")
    ] = None,
    ignore: Annotated[
        list[str] | None, _reading("--ignore", "NAME", "A column or member to leave out. Repeats.")
    ] = None,
    keep: Annotated[
        list[str] | None, _reading("--keep", "NAME", "A member to keep. Repeats.")
    ] = None,
    scores: Annotated[
        str | None, _reading("--scores", "PATH", "Each vote's score, as from a reward model.")
    ] = None,
    costs: Annotated[
        str | None, _reading("--costs", "PATH", "Each vote's cost, in tokens or money.")
    ] = None,
) -> dict[str, Any]:
    if no_truth and truth is not None:
        raise BadValue("give --truth or --no-truth, not both")
    if exact and (normalize or math):
        raise BadValue("--exact merges no answers, so it cannot go with --normalize or --math")
    return {
        "truth": False if no_truth else truth,
        "correct": correct,
        "extract": extract,
        "missing": missing or (),
        "normalize": "math" if math else normalize or (not exact and "auto"),
        "layout": layout,
        "item": item,
        "member": member,
        "label": label,
        "answers": answers,
        "ignore": ignore or (),
        "keep": keep or None,
        "scores": scores,
        "costs": costs,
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
