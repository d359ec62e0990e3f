"""CSV and its kin. The `csv` module reads them; pyarrow takes over a large, regular file."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Coder, Column, spell
from fusionerr.analysis.reading.names import TRUTH, Options, among
from fusionerr.analysis.reading.notes import Notes, counted, listed
from fusionerr.analysis.reading.sheet import SAMPLE, Sheet, extent, find_header, note_titles, tidy
from fusionerr.analysis.reading.storage import line_at
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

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

    def misfit(self, needed: int, short: bool) -> ValueError:
        cause = "it is cut off" if short else "quote a label that holds the separator"
        return BadValue(
            f"line {self.line} has {counted(len(self.cells), 'cell')} where the header has "
            f"{needed}: {'a quote may be left open' if self.last_line > self.line else cause}"
        )


@dataclass(frozen=True)
class Body:
    """The rows under the header, which start at `first_line` of the file."""

    data: bytes
    separator: str
    first_line: int = 1
    #: Whether spaces may pad a cell. If not, two spaces that separate have a blank between them.
    padded: bool = True

    def _reader(self, end: bytes = b"") -> Any:
        lines = io.TextIOWrapper(io.BytesIO(self.data + end), "utf-8", "replace", newline="")
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded)

    def records(self) -> Iterator[Record]:
        reader = self._reader()
        line = self.first_line
        for cells in reader:
            yield Record(cells, line, self.first_line + reader.line_num - 1)
            line = self.first_line + reader.line_num

    def sample(self) -> list[Record]:
        """The first rows that are not empty, with their cells trimmed."""
        end = self.data.find(b"\n", _HEAD)
        head = replace(self, data=self.data[:end]) if end > 0 else self
        rows = (r for r in head.records() if "".join(r.cells).strip())
        return [
            r._replace(cells=[str(spell(c)) for c in r.cells[: limits.COLUMNS.most + 1]])
            for r in islice(rows, SAMPLE)
        ]

    def record(self, row: int) -> Record:
        with _long_cells():
            return next(islice(self.records(), row, None))

    def place(self, row: int) -> str:
        return f"line {self.record(row).line}"

    def columns(self, needed: int, least: int) -> list[Column]:
        """Each row must have `least` cells, and nothing in any beyond the `needed` ones."""
        coders = [Coder() for _ in range(needed)]
        # No text holds a zero byte, so this last line is lost only inside an open quote.
        reader = self._reader(b"\0")
        while rows := list(islice(reader, 1 + 2**11 // needed)):
            done = len(coders[0])
            if rows[-1] == ["\0"]:
                rows.pop()
            elif rows[-1] and rows[-1][-1].endswith("\0"):
                place = self.place(done + len(rows) - 1)
                raise BadValue(f"{place} opens a quote that is never closed")
            for j, cells in ((j, row) for j, row in enumerate(rows) if len(row) != needed):
                short = len(cells) < least
                if "".join(cells if short else cells[needed:]).strip():
                    raise self.record(done + j).misfit(needed, short)
                rows[j] = (cells + [""] * needed)[:needed]
            for coder, column in zip(coders, zip(*rows, strict=True), strict=False):
                coder.extend(column)
        return [coder.column() for coder in coders]


def read_delimited(data: bytes, options: Options, notes: Notes) -> Sheet:
    """The table in UTF-8 text."""
    lines = data.count(b"\n")
    limits.ROWS.check(lines, "the table")
    _check_line_lengths(data)
    with _long_cells():
        whole = _dialect(data, options)
        separator, sample = whole.separator, whole.sample()
        if not sample:
            raise BadValue("the file starts with nothing but empty cells")
        rows = [record.cells for record in sample]
        start, has_header = find_header(rows, options)
        header, below = rows[start], rows[start + has_header :]
        if has_header and _has_row_names(header, below):
            header = ["", *header]
        needed = extent(header) if has_header else len(header)
        first_line = sample[start].last_line + 1 if has_header else sample[start].line
        body = replace(whole, data=_from_line(data, first_line), first_line=first_line)
        if not below:
            raise BadValue(f"there are no rows under the header on line {sample[start].line}")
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


def _dialect(data: bytes, options: Options) -> Body:
    """The whole file, with the separator under which its first rows look most like a table."""
    head, best, top = data[:_HEAD], Body(data, _NO_SEPARATOR), None
    first = head.lstrip().partition(b"\n")[0].decode(errors="replace")
    if among(first, TRUTH) and not re.search(r"[\t;|,]", first):
        return best
    for separator in (s for s in _SEPARATORS if s.encode() in head):
        body = _spaced(data) if separator == " " else Body(data, separator)
        if not (rows := [record.cells for record in body.sample()]):
            return body
        header = rows[find_header(rows, options)[0]]
        marked = any(map(options.marks_header, header[:100] + header[-100:]))
        even = Counter(map(len, rows))[len(header)] / len(rows)
        fit = sum(extent(row) <= len(header) <= len(row) for row in rows) / len(rows)
        if len(header) < 2 or (separator == " " and (top or not marked or fit < 0.5)):
            continue
        if top is None or (marked, even) > top:
            best, top = body, (marked, even)
    return best


def _spaced(data: bytes) -> Body:
    """Spaces align the columns, unless single ones give every row the first one's cells."""
    single = Body(data, " ", padded=False)
    rows = [record.cells for record in single.sample()] or [[]]
    width = extent(rows[0])
    even = all(rows[0][1:width]) and all(extent(row) <= width <= len(row) for row in rows)
    return single if even else Body(data, " ")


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
