"""`fusionerr reproduce`."""

import textwrap
from pathlib import Path
from typing import Literal

import typer

from fusionerr.cli.commands import DISAGREES
from fusionerr.cli.options import FORMAT, flag, option
from fusionerr.cli.output import Format, say, show_csv, show_json, show_table
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue
from fusionerr.experiments.results import Beside, Listing, Picture


def reproduce(
    out: Path = option("--out DIR", "The folder for the figures.", "figures"),
    ending: Literal["png", "svg", "pdf"] = option("--figure-format", "Their format.", "png"),
    everything: bool = flag("--all", "Add the book's experiments with trained classifiers."),
    letter: Path | None = option("--letter FILE", "Add Table 5.5, from the UCI letter data."),
    form: Format = FORMAT,
) -> None:
    """Print the book's tables, our numbers beside its own, and draw the figures.

    The book is Kuncheva's Combining Pattern Classifiers, 2nd edition.
    """
    import matplotlib

    from fusionerr.experiments.program import program
    from fusionerr.plot.files import house_style, save

    # What is sure to fail should fail before the minutes of work, not after them.
    experiments = program(everything, letter)
    if out.exists() and not out.is_dir():
        raise BadValue(f"--out must be a folder, got the file {str(out)!r}")
    out.mkdir(parents=True, exist_ok=True)

    listings, drawn = [], 0
    # No window is wanted, and the usual backend may need a display.
    matplotlib.use("agg")
    with house_style():
        for result in (each for some in track(experiments, "Reproducing") for each in some):
            if isinstance(result, Picture):
                save(result.figure, out / f"{result.name}.{ending}")
                drawn += 1
            elif isinstance(result, Listing):
                listings.append(result)
            else:
                say(result)
    # Printed last, so that no table is broken by a progress bar or left half written.
    _show(listings, form)
    say(f"wrote {drawn} figures to {out}")
    if any("disagrees" in row for listing in listings for row in listing.rows):
        raise typer.Exit(DISAGREES)


def _show(listings: list[Listing], form: Format) -> None:
    if form == "json":
        show_json([{"title": one.title, "rows": one.records, "note": one.note} for one in listings])
    elif form == "csv":
        # The tables differ in their columns, so each cell takes a line.
        cells = (
            (listing.title, row, column, *(cell if isinstance(cell, Beside) else (cell, None)))
            for listing in listings
            for row, record in enumerate(listing.records, 1)
            for column, cell in record.items()
        )
        show_csv(["table", "row", "column", "value", "book"], cells)
    else:
        for title, header, rows, note in listings:
            typer.secho(f"{title}\n", bold=True)
            show_table(header, rows)
            typer.echo(f"\n{textwrap.fill(note, 80)}\n\n" if note else "\n")
