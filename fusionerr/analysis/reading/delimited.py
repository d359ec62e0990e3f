"""CSV and its kin. pandas parses; the `csv` module finds the header, and the place of a fault."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fusionerr._extras import require
from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Column, spell
from fusionerr.analysis.reading.names import TRUTH, Options, among
from fusionerr.analysis.reading.notes import Notes, counted
from fusionerr.analysis.reading.sheet import SAMPLE, Sheet, extent, find_header, note_titles, tidy
from fusionerr.analysis.reading.short_cells import split_short_cells
from fusionerr.analysis.reading.storage import line_at

# In the order of preference: a comma is the likeliest of them to stand inside a cell.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NO_SEPARATOR = "\x1f"
_HEAD = 2**22


class Record(NamedTuple):
    """A row, with the lines on which it starts and ends."""

    cells: list[str]
    line: int
    last_line: int


@dataclass(frozen=True)
class Body:
    """The rows under the header, which start at `first_line` of the file."""

    data: bytes
    separator: str
    first_line: int = 1

    def records(self) -> Iterator[Record]:
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", "replace", newline="")
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = self.first_line
        for cells in reader:
            yield Record(cells, line, self.first_line + reader.line_num - 1)
            line = self.first_line + reader.line_num

    def sample(self) -> list[Record]:
        """The first rows that are not empty, with their cells trimmed."""
        end = self.data.find(b"\n", _HEAD)
        head = Body(self.data[:end] if end > 0 else self.data, self.separator)
        rows = (r for r in head.records() if "".join(r.cells).strip())
        return [
            r._replace(cells=[str(spell(c)) for c in r.cells[: limits.COLUMNS.most + 1]])
            for r in islice(rows, SAMPLE)
        ]

    def place(self, row: int) -> str:
        with _long_cells():
            return f"line {next(islice(self.records(), row, None)).line}"

    def width(self, needed: int) -> int:
        """The most cells in a row. Each must have `needed`, and nothing in any beyond those."""
        widest = needed
        for cells, line, last_line in self.records():
            if len(cells) == needed:
                continue
            short = len(cells) < needed
            if "".join(cells if short else cells[needed:]).strip():
                cause = "it is cut off" if short else "quote a label that holds the separator"
                raise ValueError(
                    f"line {line} has {counted(len(cells), 'cell')} where the header has {needed}: "
                    + ("a quote may be left open" if last_line > line else cause)
                )
            widest = max(widest, len(cells))
        return widest


def read_delimited(data: bytes, options: Options, notes: Notes) -> Sheet:
    """The table in UTF-8 text."""
    require("pandas", "reading a table")
    lines = data.count(b"\n")
    limits.ROWS.check(lines, "the table")
    _check_line_lengths(data)
    with _long_cells():
        separator, sample = _dialect(data, options)
        rows = [record.cells for record in sample]
        start, has_header = find_header(rows, options)
        header, below = rows[start], rows[start + has_header :]
        if has_header and _has_row_names(header, below):
            header = ["", *header]
        needed = extent(header) if has_header else len(header)
        first_line = sample[start].last_line + 1 if has_header else sample[start].line
        body = Body(_from_line(data, first_line), separator, first_line)
        if not below:
            raise ValueError(f"there are no rows under the header on line {sample[start].line}")
        columns = _columns(body, needed, below, lines)
    if separator not in (",", _NO_SEPARATOR):
        notes.read.append(f"cells separated by {_SEPARATORS[separator]}")
    note_titles(rows[:start], notes)
    return tidy(header if has_header else None, columns, body.place, notes)


def _check_line_lengths(data: bytes) -> None:
    start = 0
    while len(data) - start > limits.LINE.most:
        end = data.rfind(b"\n", start, start + limits.LINE.most + 1)
        if end < 0:
            raise limits.LINE.refusal(f"line {line_at(data, start)}")
        start = end + 1


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.BYTES.most)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _dialect(data: bytes, options: Options) -> tuple[str, list[Record]]:
    """The separator under which the first rows look most like a table, and those rows."""
    head = data[:_HEAD]
    if among(head.lstrip().partition(b"\n")[0].decode(errors="replace"), TRUTH) and not re.match(
        rb"\s*[^\n]*[\t;|,]", head
    ):
        return _NO_SEPARATOR, Body(data, _NO_SEPARATOR).sample()
    best: tuple[tuple[bool, float], str, list[Record]] | None = None
    for separator in (s for s in _SEPARATORS if s.encode() in head):
        sample = Body(data, separator).sample()
        rows = [record.cells for record in sample]
        if not rows:
            raise ValueError("the file starts with nothing but empty cells")
        header = rows[find_header(rows, options)[0]]
        marked = any(map(options.marks_header, header[:100] + header[-100:]))
        even = Counter(map(len, rows))[len(header)] / len(rows)
        if len(header) < 2 or (separator == " " and (best or not marked or even < 0.5)):
            continue
        if best is None or (marked, even) > best[0]:
            best = (marked, even), separator, sample
    if best:
        return best[1:]
    if sample := Body(data, _NO_SEPARATOR).sample():
        return _NO_SEPARATOR, sample
    raise ValueError("the file starts with nothing but empty cells")


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """R's write.table starts each row with its name, and gives that column no header."""
    return (
        all(extent(row) == len(row) == len(header) + 1 for row in below)
        and len({row[0] for row in below}) == len(below) > 2
    )


def _from_line(data: bytes, line: int) -> bytes:
    start = 0
    for _ in range(line - 1):
        start = data.find(b"\n", start) + 1 or len(data)
    end = len(data)
    while end > start and data[end - 1] in b"\r\n" and len(data) - end < _HEAD:
        end -= 1
    return data[start:end]


def _columns(body: Body, needed: int, sample: list[list[str]], lines: int) -> list[Column]:
    width = max(needed, *map(len, sample))
    limits.COLUMNS.check(width, "the table")
    limits.CELLS.check(lines * width, "the table")
    if any("".join(row[needed:]) for row in sample):
        # Now, since pandas takes seconds over one row of thousands of cells.
        body.width(needed)
    columns = split_short_cells(body.data, body.separator, _varied(sample, width))
    columns = columns or _any_cells(body, needed, width, sample)
    if any(column.used for column in columns[needed:]):
        body.width(needed)
    return columns[:needed]


def _varied(sample: list[list[str]], width: int) -> list[bool]:
    """Whether each column has a new text on nearly every row, as ids do."""
    return [len({row[j] for row in sample if j < len(row)}) > 0.9 * SAMPLE for j in range(width)]


def _any_cells(body: Body, needed: int, width: int, sample: list[list[str]]) -> list[Column]:
    pd = require("pandas", "reading a table")
    try:
        raw = _parse(pd, body, needed, width, sample)
    except pd.errors.ParserError:
        width = body.width(needed)
        limits.COLUMNS.check(width, "the table")
        limits.CELLS.check((body.data.count(b"\n") + 1) * width, "the table")
        try:
            raw = _parse(pd, body, needed, width, sample)
        except pd.errors.ParserError as fault:
            if "EOF inside string" not in str(fault):
                raise ValueError(" ".join(str(fault).split())) from None
            line = max(record.line for record in body.records())
            raise ValueError(f"line {line} opens a quote that is never closed") from None
    # pandas pads a short row without a word. Counting separators shows whether there was one.
    separators = body.data.count(body.separator.encode())
    if b'"' in body.data:
        for column in raw:
            separators -= int(column.counts @ [text.count(body.separator) for text in column.texts])
    if separators != len(raw[0]) * (width - 1):
        body.width(needed)
    return [Column.spelled(column.codes, column.texts) for column in raw]


def _parse(pd: Any, body: Body, needed: int, width: int, sample: list[list[str]]) -> list[Column]:
    # Categories are the fastest type for labels, and the slowest for ids and for empty padding.
    varied = _varied(sample, needed) + [True] * (width - needed)
    # Some versions of pandas turn categories into numbers, "07" into 7, unless one is a word.
    words = body.separator.join("x" * width).encode() + b"\n"
    frame = pd.read_csv(
        io.BytesIO(words + body.data),
        sep=body.separator,
        header=None,
        names=range(width),
        index_col=False,
        dtype={j: object if varied[j] else "category" for j in range(width)},
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    coded = (
        pd.factorize(cells.to_numpy()) if many else (cells.cat.codes, cells.cat.categories)
        for many, (_, cells) in zip(varied, frame.items(), strict=True)
    )
    return [Column(np.asarray(codes)[1:], texts.tolist()) for codes, texts in coded]
