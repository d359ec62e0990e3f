"""`fusionerr analyze`: from a file of predictions to a decision."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import fusionerr as fe
from fusionerr.arguments.ties import Ties
from fusionerr.cli.options import FORMAT, TIES, flag, option
from fusionerr.cli.output import Format, Record, printable, say, show_csv, show_json
from fusionerr.cli.reading import Reading, check_output, error_rate, with_reading
from fusionerr.cli.values import numbers
from fusionerr.display.files import write_whole
from fusionerr.exceptions import BadValue

_FILES = (
    "CSV, TSV, xlsx, Parquet, JSON, JSON Lines, .eval or npz; gzip too. "
    "Several are joined by id, each as one member or sample."
)
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "fg": "cyan"},
    "advice": {"bold": True},
    "header": {"dim": True},
    "note": {"dim": True},
}


@with_reading
def analyze(
    files: list[Path] | None = typer.Argument(None, metavar="FILE...", help=_FILES),
    example: bool = flag("--example", "Analyze an ensemble trained on handwritten digits."),
    details: bool = flag("--details", "Also show the theory, diversity and lost items."),
    target: str | None = option("--target ERROR", "Say what it takes to reach it: 0.02, or 2%."),
    L: str | None = option("--L SIZES", "The curve's sizes: 1,8,64 or 1:20."),
    lost: int | None = option("--lost N", "How many lost items to list; implies --details.", min=1),
    combiners: bool | None = option(
        "--combiners/--no-combiners", "Train combiners and choose members. Default: on small files."
    ),
    ties: Ties = TIES,
    form: Format = FORMAT,
    html: Path | None = option("--html FILE", "Also write a page with plots."),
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
        from fusionerr.analysis.example import digits_ensemble

        if given := ["FILE"] * bool(files) + reading.flags:
            raise BadValue(f"--example reads no file, so it takes no {given[0]}")
        report = fe.Report(digits_ensemble(), ties)
    elif files:
        report = fe.analyze(files if len(files) > 1 else files[0], ties=ties, **reading.keywords)
    else:
        raise BadValue("name a FILE of predictions, or try --example")

    detailed = details or lost is not None or form != "table"
    listed = lost or (3 if form == "table" else 10)
    record = report._summary(lost=listed, **asked).whole(detailed)
    command = _command(files, reading, record) if files else None
    if html is not None:
        from fusionerr.plot._report import page

        write_whole(html, page(report, lost or 25, asked, command))
        say(f"wrote {html}")
    if form == "table":
        _show_screen(record | {"command": command}, detailed)
    elif form == "json":
        show_json(record)
    else:
        show_csv(["section", "name", "quantity", "value"], _rows(record))


def _command(files: list[Path], reading: Reading, record: Record) -> str:
    """What applies the advice: to the items that have no truth, or else to a file of new ones."""
    inputs = [*map(str, files)]
    if record["errors"] and not record["items_without_truth"]:
        inputs = ["NEW", *(word for name in inputs for word in ("--pilot", name))]
    words = ["fusionerr", "fuse", *inputs, *reading.flags, "--rule", record["advised"]["rule"]]
    return printable(shlex.join(words))


def _show_screen(record: Record, detailed: bool) -> None:
    from fusionerr.analysis.text.sections import screen

    size, encoding = shutil.get_terminal_size((100, 24)), sys.stdout.encoding or "utf-8"
    height = size.lines if sys.stdout.isatty() else None
    text = screen(record, detailed, size.columns, height, _styled, encoding)
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _styled(line: str, role: str) -> str:
    return typer.style(line, **_STYLES[role]) if role in _STYLES else line


def _rows(record: Record) -> Iterator[tuple[Any, ...]]:
    """A value to a row. In a list of records, each goes by its first value."""
    for section, part in record.items():
        entries: Any = part.items() if isinstance(part, dict) else [(None, part)]
        if isinstance(part, list):
            entries = [(name, dict(others)) for (_, name), *others in map(dict.items, part)]
        for name, entry in () if part is None else entries:
            for quantity, value in entry.items() if isinstance(entry, dict) else [(None, entry)]:
                for each in value if isinstance(value, list) else [value]:
                    yield section, name, quantity, each
