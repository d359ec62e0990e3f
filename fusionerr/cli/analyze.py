"""`fusionerr analyze`: from a file of predictions to a decision."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import fusionerr as fe
from fusionerr.cli.output import Format, FormatOption, printable, say, show_csv, show_json
from fusionerr.cli.reading import Reading, check_output, error_rate, with_reading
from fusionerr.cli.rules import Tie, TiesOption
from fusionerr.cli.values import numbers
from fusionerr.display.files import write_whole
from fusionerr.exceptions import BadValue

_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "fg": "cyan"},
    "advice": {"bold": True},
    "header": {"dim": True},
    "note": {"dim": True},
}


@with_reading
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
    *,
    reading: Reading,
) -> None:
    """Say how a real ensemble does, and what to do about it."""
    asked: dict[str, Any] = {
        "L": None if L is None else numbers("L", L),
        "target": None if target is None else error_rate("target", target),
        "combiners": combiners,
    }
    if html is not None:
        check_output("--html", html, [*(files or ()), reading.keywords["truth"]])
    if example:
        report = _example(files, reading, ties)
    elif not files:
        raise BadValue("name a FILE of predictions, or try --example")
    else:
        report = fe.analyze(
            files if len(files) > 1 else files[0], ties=ties.value, **reading.keywords
        )

    detailed = details or lost is not None or form is not Format.table
    record = report._summary(
        lost=lost or (3 if form is Format.table else 10), detailed=detailed, **asked
    )
    command = _command(files, reading, record) if files else None
    if html is not None:
        from fusionerr.cli.analysis_page import page

        write_whole(html, page(report, lost or 25, asked, command))
        say(f"wrote {html}")
    if form is Format.table:
        _show_screen(record | {"command": command}, detailed)
    else:
        {Format.json: show_json, Format.csv: _show_rows}[form](record)


def _command(files: list[Path], reading: Reading, record: dict[str, Any]) -> str:
    """What applies the advice: to the items that have no truth, or else to a file of new ones."""
    inputs = [*map(str, files)]
    if record["errors"] and not record["items_without_truth"]:
        inputs = ["NEW", *(word for name in inputs for word in ("--pilot", name))]
    words = ["fusionerr", "fuse", *inputs, *reading.flags, "--rule", record["advised"]["rule"]]
    return printable(shlex.join(words))


def _example(files: list[Path] | None, reading: Reading, ties: Tie) -> "fe.Report":
    from fusionerr.analysis.example import digits_ensemble

    if given := ["FILE"] * bool(files) + reading.flags:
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
