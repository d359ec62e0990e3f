"""Results on stdout as a table, CSV or JSON, and messages on stderr. Users' text stays text."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Number, Real
from typing import Any, Literal

import typer

from fusionerr.cli.values import simplest
from fusionerr.display.table import Table

Record = dict[str, Any]
Format = Literal["table", "csv", "json"]


class Formatted(float):
    """A number that a table shows as the given text."""

    text: str

    def __new__(cls, value: Any, text: str) -> "Formatted":
        number = super().__new__(cls, value)
        number.text = text
        return number

    def __format__(self, _: str) -> str:
        return self.text


def as_given(**values: Any) -> Record:
    """The values that are not None, as cells that a table will not round."""
    return {name: _as_given(value) for name, value in values.items() if value is not None}


def _as_given(value: Any) -> Any:
    if getattr(value, "free_symbols", None):
        return str(value)
    value = simplest(value) if isinstance(value, Fraction) else value
    return value if isinstance(value, int) else Formatted(value, str(value))


def show(records: Sequence[Record], form: Format) -> None:
    """Print records. One that lacks a key has an empty cell there."""
    if form == "json":
        show_json(records)
        return
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = [[record.get(key) for key in header] for record in records]
    (show_csv if form == "csv" else show_table)(header, rows)


def show_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Print aligned columns. No cell is cut or folded, however narrow the terminal."""
    from rich.cells import cell_len

    numeric = [all(isinstance(row[at], Number | None) for row in rows) for at in range(len(header))]
    table = Table([*map(printable, header)], [[*map(_for_people, row)] for row in rows])
    columns = [[name, "-" * cell_len(name), *cells] for name, *cells in table.columns(numeric)]
    head, rule, *body = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    typer.secho(head, bold=True)
    typer.secho(rule[: max(len(head), 80)], dim=True)
    typer.echo("\n".join(body))


def show_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print CSV with every digit, in which no cell can start a spreadsheet's formula."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([_for_spreadsheets(cell) for cell in row] for row in (header, *rows))


def show_json(value: Any) -> None:
    """Print strict JSON: an infinite or nan result is null, and a Decimal is a number in full."""
    typer.echo(_json(value, "\n"))


def say(message: str) -> None:
    """Tell the user something that is not a result, in one line."""
    typer.echo(printable(re.sub(r"\s*\n\s*", " ", message.strip())), err=True)


def printable(text: str) -> str:
    """The text with control codes and other unprintable characters escaped."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_inert(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it. Numbers and signs stay."""
    starts_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    is_run = starts_formula and not re.fullmatch(r"[-+]+|[-+][0-9.]+([eE][-+]?[0-9]+)?", text)
    return f"'{text}" if is_run else text


def _for_people(cell: Any) -> str:
    if isinstance(cell, float | Decimal):
        # An error of 0.9999999 is not certain failure, so it must not read as 1.
        return repr(float(cell)) if 0.9999995 <= cell < 1 else f"{cell:.6g}"
    return _text(cell)


def _for_spreadsheets(cell: Any) -> str:
    return str(cell).lower() if isinstance(cell, Number) else as_inert(_text(cell))


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        return printable(f"[{', '.join(map(str, cell))}]")
    return "" if cell is None else printable(str(cell))


def _json(value: Any, newline: str) -> str:
    inner = newline + "  "
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping) and value:
        pairs = (f"{json.dumps(str(key))}: {_json(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(pairs) + newline + "}"
    if isinstance(value, list | tuple):
        items = [_json(item, inner) for item in value]
        if any("\n" in item for item in items):
            return "[" + inner + f",{inner}".join(items) + newline + "]"
        return f"[{', '.join(items)}]"
    if isinstance(value, Decimal):
        return str(value).lower() if value.is_finite() else "null"
    if isinstance(value, Formatted) and value == math.inf:
        return json.dumps(value.text)
    if isinstance(value, Real) and not isinstance(value, Integral):
        return repr(float(value)) if math.isfinite(value) else "null"
    return json.dumps(value, default=str)
