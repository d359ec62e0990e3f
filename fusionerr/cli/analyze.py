"""`fusionerr analyze`: from a file of predictions to a decision."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import fusionerr as fe
from fusionerr.cli.output import Format, FormatOption, say, show_csv, show_json
from fusionerr.cli.rules import Tie, TiesOption
from fusionerr.cli.values import number, numbers
from fusionerr.display.files import write_whole
from fusionerr.exceptions import BadValue

_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "fg": "cyan"},
    "advice": {"bold": True},
    "header": {"dim": True},
    "note": {"dim": True},
}


def _reading(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def analyze(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...",
            help="CSV, TSV, xlsx, Parquet, JSON, JSON Lines, .eval or npz; gzip too. "
            "Several are joined by id, each as one member or sample.",
        ),
    ] = None,
    example: Annotated[
        bool, typer.Option("--example", help="Analyze an ensemble trained on handwritten digits.")
    ] = False,
    details: Annotated[
        bool, typer.Option("--details", help="Also show the theory, diversity and lost items.")
    ] = False,
    target: Annotated[
        str | None,
        typer.Option(metavar="ERROR", help="Say what it takes to reach this error: 0.02, or 2%."),
    ] = None,
    L: Annotated[
        str | None, typer.Option("--L", metavar="SIZES", help="The curve's sizes: 1,8,64 or 1:20.")
    ] = None,
    lost: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="COUNT", help="How many lost items to list; implies --details."
        ),
    ] = None,
    combiners: Annotated[
        bool | None,
        typer.Option(help="Train combiners and choose members. Done unless the file is large."),
    ] = None,
    ties: TiesOption = Tie.split,
    form: FormatOption = Format.table,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with plots.")
    ] = None,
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
) -> None:
    """Say how a real ensemble does, and what to do about it."""
    if no_truth and truth is not None:
        raise BadValue("give --truth or --no-truth, not both")
    if exact and (normalize or math):
        raise BadValue("--exact merges no answers, so it cannot go with --normalize or --math")
    reading: dict[str, Any] = {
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
    asked: dict[str, Any] = {
        "L": None if L is None else numbers("L", L),
        "target": None if target is None else _target(target),
        "combiners": combiners,
    }
    if html is not None:
        _check_page(html, [*(files or ()), truth])
    if example:
        report = _example(files, reading, ties)
    elif not files:
        raise BadValue("name a FILE of predictions, or try --example")
    else:
        report = fe.analyze(files if len(files) > 1 else files[0], ties=ties.value, **reading)

    detailed = details or lost is not None or form is not Format.table
    record = report._summary(
        lost=lost or (3 if form is Format.table else 10), detailed=detailed, **asked
    )
    if html is not None:
        from fusionerr.cli.analysis_page import page

        write_whole(html, page(report, lost or 25, asked))
        say(f"wrote {html}")
    if form is Format.table:
        _show_screen(record, detailed)
    else:
        {Format.json: show_json, Format.csv: _show_rows}[form](record)


def _target(text: str) -> float:
    text = text.strip()
    value, whole = number("target", text.removesuffix("%")), 100 if text.endswith("%") else 1
    if not 0 <= value < whole:
        raise BadValue(f"target must be an error below 1, such as 0.02 or 2%, got {text!r}")
    return float(value / whole)


def _check_page(html: Path, inputs: list[Any]) -> None:
    """Refuse before the work, and never write over what is being read."""
    if not html.parent.is_dir():
        raise BadValue(f"--html names a file in {html.parent}, which is not a folder")
    sources = [Path(os.path.expanduser(name)) for name in inputs if name is not None]
    if html.exists() and any(source.exists() and html.samefile(source) for source in sources):
        raise BadValue(f"--html would overwrite the input {html}; name another file")


def _example(files: list[Path] | None, reading: dict[str, Any], ties: Tie) -> "fe.Report":
    from fusionerr.analysis.example import digits_ensemble

    named = [name for name, value in reading.items() if value and value != "auto"]
    given = ["FILE"] * bool(files) + [f"--{name}" for name in named]
    if given:
        raise BadValue(f"--example reads no file, so it takes no {given[0]}")
    return fe.Report(digits_ensemble(), ties.value)


def _show_screen(record: dict[str, Any], detailed: bool) -> None:
    from fusionerr.analysis.report import screen

    size, encoding = shutil.get_terminal_size((100, 24)), sys.stdout.encoding or "utf-8"
    height = size.lines if sys.stdout.isatty() else None
    text = screen(record, detailed, size.columns, height, _styled, encoding)
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _styled(line: str, role: str) -> str:
    return typer.style(line, **_STYLES[role]) if role in _STYLES else line


def _show_rows(record: dict[str, Any]) -> None:
    rows = (row for key, part in record.items() for row in _rows(key, part))
    show_csv(["section", "name", "quantity", "value"], rows)


def _rows(section: str, part: Any) -> Iterator[list[Any]]:
    """A value to a row. In a list of records, each goes by its first value."""
    if isinstance(part, list):
        for entry in part:
            (_, name), *others = entry.items()
            for quantity, value in others:
                yield from ([section, name, quantity, each] for each in _each(value))
    elif isinstance(part, dict):
        for name, entry in part.items():
            for quantity, value in entry.items() if isinstance(entry, dict) else [(None, entry)]:
                yield from ([section, name, quantity, each] for each in _each(value))
    elif part is not None:
        yield [section, None, None, part]


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
