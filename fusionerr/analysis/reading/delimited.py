"""CSV and its kin. The `csv` module reads them; pyarrow takes over a large, regular file."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from typing import NamedTuple

import numpy as np

from fusionerr._extras import require
from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Coder, Column, spell
from fusionerr.analysis.reading.names import TRUTH, Options, among
from fusionerr.analysis.reading.notes import Notes, counted, listed
from fusionerr.analysis.reading.sheet import SAMPLE, Sheet, extent, find_header, note_titles, tidy
from fusionerr.analysis.reading.storage import line_at

# In the order of preference: a comma is the likeliest of them to stand inside a cell.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_NO_SEPARATOR = "\x1f"
_HEAD = 2**22
# Below this many bytes, importing pyarrow takes longer than it saves.
_LARGE = 2**20
# Mechanical Turk ends its header with these, for the requester to fill in.
_FOR_REVIEW = ["Approve", "Reject"]


class Record(NamedTuple):
    """A row, with the lines on which it starts and ends."""

    cells: list[str]
    line: int
    last_line: int

    def fitted(self, needed: int, least: int) -> list[str]:
        short = len(self.cells) < least
        if "".join(self.cells if short else self.cells[needed:]).strip():
            cause = "it is cut off" if short else "quote a label that holds the separator"
            raise ValueError(
                f"line {self.line} has {counted(len(self.cells), 'cell')} where the header has "
                f"{needed}: {'a quote may be left open' if self.last_line > self.line else cause}"
            )
        return (self.cells + [""] * needed)[:needed]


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

    def columns(self, needed: int, least: int) -> list[Column]:
        """Each row must have `least` cells, and nothing in any beyond the `needed` ones."""
        coders = [Coder() for _ in range(needed)]
        # No text holds a zero byte, so this last line is lost only inside an open quote.
        records = Body(self.data + b"\0", self.separator, self.first_line).records()
        while batch := list(islice(records, 1 + 2**16 // needed)):
            if batch[-1].cells == ["\0"]:
                batch.pop()
            elif batch[-1].cells and batch[-1].cells[-1].endswith("\0"):
                raise ValueError(f"line {batch[-1].line} opens a quote that is never closed")
            rows = (r.cells if len(r.cells) == needed else r.fitted(needed, least) for r in batch)
            for coder, cells in zip(coders, zip(*rows, strict=True), strict=False):
                coder.extend(cells)
        return [coder.column() for coder in coders]


def read_delimited(data: bytes, options: Options, notes: Notes) -> Sheet:
    """The table in UTF-8 text."""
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
        limits.COLUMNS.check(needed, "the table")
        limits.CELLS.check(lines * needed, "the table")
        width = max(map(len, below))
        least = _least(header[:needed], below)
        columns = _regular(body, width, needed, least) or body.columns(needed, least)
    while len(columns) > least and not columns[-1].used:
        columns.pop()
    if absent := header[len(columns) : needed]:
        told = notes.dropped if absent == _FOR_REVIEW else notes.warnings
        told.append(f"the header ends in columns that no row has: {listed(absent)}")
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
    return data[start : end + 1] if data.startswith(b"\n", end) else data[start:end] + b"\n"


def _least(header: list[str], below: list[list[str]]) -> int:
    """The cells that a row must have. Rows that all end early, and alike, were not cut off."""
    if header[-2:] == _FOR_REVIEW and len(header) > 2:
        return len(header) - 2
    alike = len(below) > 1 and len({*map(len, below)}) == 1 and len(below[0]) > 1
    return min(len(header), len(below[0])) if alike else len(header)


def _regular(body: Body, width: int, needed: int, least: int) -> list[Column] | None:
    """The columns of a large table, or None if anything in it calls for a closer look."""
    if len(body.data) < _LARGE or body.separator == " " or not least <= width <= needed + 100:
        return None
    data = body.data
    columns = _characters(data, body.separator, width) or _by_arrow(data, body.separator, width)
    return None if not columns or any(c.used for c in columns[needed:]) else columns[:needed]


def _characters(data: bytes, separator: str, width: int) -> list[Column] | None:
    """Cells of one digit or letter are their own codes, which is four times as fast as parsing."""
    ends = (separator * (width - 1) + "\n").encode()
    if data[1 : 2 * width : 2] != ends or data[1::2] != ends * math.ceil(len(data) / (2 * width)):
        return None
    table = np.frombuffer(data, np.int8)[::2].reshape(-1, width).T.copy()
    low, high = int(table.min()), int(table.max())
    if low < ord("0") or high > ord("z") or low <= ord(separator) <= high:
        return None
    return [Column(codes - low, [*map(chr, range(low, high + 1))]) for codes in table]


def _by_arrow(data: bytes, separator: str, width: int) -> list[Column] | None:
    # pyarrow takes a quote after a space for part of the cell.
    if not find_spec("pyarrow") or (b' "' in data and re.search(rb'(?:^|[\n\t;|,]) +"', data)):
        return None
    arrow, parser = (require(name, "reading a table") for name in ("pyarrow", "pyarrow.csv"))
    names, coded = [*map(str, range(width))], arrow.dictionary(arrow.int32(), arrow.string())
    try:
        table = parser.read_csv(
            arrow.BufferReader(data),
            parser.ReadOptions(column_names=names, block_size=_HEAD, use_threads=False),
            parser.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            parser.ConvertOptions(column_types=dict.fromkeys(names, coded), check_utf8=False),
        )
    except arrow.ArrowInvalid:
        return None
    in_open_quote = table.columns[-1][-1].as_py().endswith("\n")
    return None if in_open_quote else [Column.of(cells) for cells in table.columns]
