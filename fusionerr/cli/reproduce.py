"""`fusionerr reproduce`."""

import textwrap
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from fusionerr.cli.failure import DISAGREES
from fusionerr.cli.output import Format, FormatOption, say, show, show_json, show_table
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue
from fusionerr.experiments.results import Beside, Listing, Picture, Remark


class FigureFormat(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


def reproduce(
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The folder for the figures.")
    ] = Path("figures"),
    figure_format: Annotated[
        FigureFormat, typer.Option(help="The format of the figures.")
    ] = FigureFormat.png,
    everything: Annotated[
        bool, typer.Option("--all", help="Add the book's experiments with trained classifiers.")
    ] = False,
    letter: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add Table 5.5, from the UCI Letter Recognition data."),
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Print the book's tables, our numbers beside its own, and draw the figures.

    The book is Kuncheva's Combining Pattern Classifiers, 2nd edition.
    """
    from matplotlib import pyplot

    from fusionerr.experiments.program import program
    from fusionerr.plot.files import house_style, save

    # What is sure to fail should fail before the minutes of work, not after them.
    experiments = program(everything, letter, track)
    if out.exists() and not out.is_dir():
        raise BadValue(f"--out must be a folder, got the file {str(out)!r}")
    out.mkdir(parents=True, exist_ok=True)

    listings, drawn = [], 0
    # No window is wanted, and the usual backend may need a display.
    pyplot.switch_backend("agg")
    with house_style():
        for experiment in track(experiments, "Reproducing"):
            for result in experiment:
                match result:
                    case Picture(name, figure):
                        save(figure, out / f"{name}.{figure_format}")
                        drawn += 1
                    case Remark(text):
                        say(text)
                    case Listing():
                        listings.append(result)
    # Printed last, so that no table is broken by a progress bar or left half written.
    _PRINTERS[form](listings)
    say(f"wrote {drawn} figures to {out}")
    if any("disagrees" in row for listing in listings for row in listing.rows):
        raise typer.Exit(DISAGREES)


def _print_tables(listings: list[Listing]) -> None:
    for title, header, rows, note in listings:
        typer.secho(f"{title}\n", bold=True)
        show_table(header, rows)
        typer.echo(f"\n{textwrap.fill(note, 80)}\n\n" if note else "\n")


def _print_json(listings: list[Listing]) -> None:
    show_json(
        [
            {
                "title": title,
                "rows": [dict(zip(header, row, strict=True)) for row in rows],
                "note": note,
            }
            for title, header, rows, note in listings
        ]
    )


def _print_csv(listings: list[Listing]) -> None:
    """The tables differ in their columns, so each cell takes a line."""
    show([cell for listing in listings for cell in _cells(listing)], Format.csv)


def _cells(listing: Listing) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(listing.rows, 1):
        for column, cell in zip(listing.header, row, strict=True):
            value, book = cell if isinstance(cell, Beside) else (cell, None)
            yield {
                "table": listing.title,
                "row": number,
                "column": column,
                "value": value,
                "book": book,
            }


_PRINTERS = {Format.table: _print_tables, Format.csv: _print_csv, Format.json: _print_json}
