"""`fusionerr fuse`: from files of votes to answers, each with a confidence."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import typer

import fusionerr as fe
from fusionerr.cli.options import option
from fusionerr.cli.output import as_inert, printable, say, show_table
from fusionerr.cli.reading import Reading, check_output, error_rate, with_reading
from fusionerr.display.files import write_whole
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

_COLUMNS = ("item", "answer", "confidence")


@with_reading
def fuse(
    files: list[Path] = typer.Argument(metavar="FILE...", help="Votes, as analyze reads them."),
    pilot: list[Path] | None = option("--pilot FILE", "Labelled items to learn from. Repeats."),
    rule: str | None = option("--rule RULE", "A rule in place of the one that is advised."),
    max_error: str | None = option("--max-error ERROR", "Answer only where sure enough, as in 2%."),
    out: Path | None = option("--out FILE", "A .csv, .jsonl or .parquet file to write."),
    seed: int = option("--seed N", "The seed from which ties are drawn.", 0, min=0),
    *,
    reading: Reading,
) -> None:
    """Answer new items, each with the probability that its answer is right.

    Without --pilot, the items of FILE that have a truth are learned from, and the others answered.
    """
    from fusionerr.cli.rules import read_rule

    bound = None if max_error is None else error_rate("--max-error", max_error)
    if out is not None:
        check_output("--out", out, [*files, *(pilot or ()), reading.keywords["truth"]])
        if out.suffix.lower() not in _FORMATS:
            raise BadValue(f"--out must end in one of {', '.join(_FORMATS)}, got {out.name!r}")
    chosen = read_rule(rule) if rule and {*":("} & {*rule} else rule
    report = fe.analyze(pilot or files, **reading.keywords)
    found = report.predict(files if pilot else None, max_error=bound, rule=chosen, seed=seed)

    confidence = [None if math.isnan(each) else each for each in found.confidence.tolist()]
    columns = [found.item.tolist(), found.answer.tolist(), confidence]
    if out is not None:
        write_whole(out, _FORMATS[out.suffix.lower()](columns))
    elif sys.stdout.isatty():
        show_table(_COLUMNS, [*zip(*columns, strict=True)])
    else:
        sys.stdout.write(_csv(columns, printable))
    answered = f"answered {len(found) - columns[1].count(None):,} of {len(found):,} items"
    sure = f", where the confidence is {found.threshold:.3f} or more" * (0 < found.threshold <= 1)
    say(f"{answered} by {found.rule}{sure}" + f"; wrote {out}" * bool(out))


def _csv(columns: list[list[Any]], shown: Callable[[str], str] = str) -> str:
    """Written by hand, since the csv module takes several times as long."""

    def cell(text: str) -> str:
        text = as_inert(shown(text))
        return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text

    def cells(column: list[Any]) -> Iterable[str]:
        texts = ["" if value is None else str(value) for value in column]
        return texts if re.fullmatch(r"[\w. ]*", "".join(texts)) else map(cache(cell), texts)

    rows = zip(*map(cells, columns), strict=True)
    return "\n".join(chain([",".join(_COLUMNS)], map(",".join, rows), [""]))


def _json_lines(columns: list[list[Any]]) -> str:
    cells = (json.dumps(column, separators=("\n", ":"))[1:-1].split("\n") for column in columns)
    return "".join(map('{{"item": {}, "answer": {}, "confidence": {}}}\n'.format, *cells))


def _parquet(columns: list[list[Any]]) -> bytes:
    arrow, parquet = require("pyarrow", "Parquet"), require("pyarrow.parquet", "Parquet")

    def typed(column: list[Any]) -> Any:
        """As text, if no one type holds all the values."""
        with suppress(OverflowError, arrow.ArrowException):
            if not arrow.types.is_null((values := arrow.array(column)).type):
                return values
        return arrow.array([None if value is None else str(value) for value in column], "string")

    table = [*map(typed, columns[:2]), arrow.array(columns[2], "f8")]
    written = arrow.BufferOutputStream()
    parquet.write_table(arrow.table(table, _COLUMNS), written)
    return written.getvalue().to_pybytes()


_FORMATS: dict[str, Callable[[list[list[Any]]], str | bytes]] = {
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
}
