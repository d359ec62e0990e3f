"""`fusionerr reproduce`."""

import textwrap
from functools import partial
from pathlib import Path
from typing import Literal

import typer

from fusionerr.cli.commands import DISAGREES
from fusionerr.cli.options import FORMAT, flag, option
from fusionerr.cli.output import Format, say, show_csv, show_json, show_table
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue
from fusionerr.experiments.tables import Beside, Listing
from fusionerr.extras import require

_NO_LETTERS = (
    "Table 5.5 is skipped: get letter-recognition.data from the UCI Machine Learning Repository "
    "(https://archive.ics.uci.edu/dataset/59/letter+recognition) and add --letter FILE"
)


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
    from matplotlib import pyplot

    from fusionerr.experiments import program
    from fusionerr.plot.files import house_style, save

    # What is sure to fail should fail before the minutes of work, not after them.
    if everything or letter:
        require("sklearn", "an experiment with trained classifiers")
    experiments = program.THEORY + (program.trained() if everything else [])
    if letter:
        from fusionerr.experiments.letter import read_letters, table_5_5

        experiments.append(partial(table_5_5, *read_letters(letter)))
    if out.exists() and not out.is_dir():
        raise BadValue(f"--out must be a folder, got the file {str(out)!r}")
    out.mkdir(parents=True, exist_ok=True)

    listings, drawn = list[Listing](), 0
    # No window is wanted, and the usual backend may need a display.
    pyplot.switch_backend("agg")
    for experiment in track(experiments, "Reproducing"):
        pyplot.close("all")
        with house_style():
            listings += experiment() or ()
            if pyplot.get_fignums():
                save(pyplot.gcf(), out / f"{experiment.__name__}.{ending}")
                drawn += 1
    if everything and not letter:
        say(_NO_LETTERS)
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
