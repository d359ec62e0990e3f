"""CSV and other delimited text, as the `csv` module reads it."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.loading import grid
from fusionerr.analysis.reading.loading.grid import Head, IsName, extent, find_head
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.names import TRUTH, among
from fusionerr.analysis.reading.notes import Notes
from fusionerr.analysis.reading.table import Table
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

# In the order of preference: a comma is the likeliest of them to stand inside a cell.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_HEAD = 2**22
# Below this many bytes, importing pyarrow takes longer than it saves.
_LARGE = 2**20
# Mechanical Turk ends its header with these, for the requester to fill in, and no row has them.
_FOR_REVIEW = ["Approve", "Reject"]


class Dialect(NamedTuple):
    """Unless cells are `padded` by spaces, two spaces that separate have a blank between them."""

    separator: str = "\x1f"
    padded: bool = True

    def rows(self, data: bytes, start: int = 1, whole: bool = True) -> grid.Rows:
        """The rows from line `start` on, less blank lines. A `whole` file has no open quote."""
        # No text holds a zero byte, so this last line is lost only inside an open quote.
        end = b"\0" if data.endswith(b"\n") else b"\n\0"
        lines = io.TextIOWrapper(io.BytesIO(data + end), "utf-8", "replace", newline="")
        rest = islice(lines, start - 1, None)
        reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=self.padded)
        line = start
        for cells in reader:
            if cells and cells[-1].endswith("\0"):
                if whole and cells != ["\0"]:
                    raise BadValue(f"line {line} opens a quote that is never closed")
                return
            if cells:
                yield line, cells
            line = start + reader.line_num


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.BYTES.most)
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_long_cells()
def read_delimited(data: bytes, is_name: IsName, notes: Notes) -> Table:
    """The table in UTF-8 text."""
    # Counted in blocks that fit the processor's cache.
    blocks = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // 2**18)
    lines = sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
    limits.ROWS.check(lines, "the table")
    _check_line_lengths(data)
    dialect, head = _dialect(data, is_name)
    if head is None or not head.below:
        for _ in dialect.rows(data):  # An open quote may have swallowed the rows.
            pass
        under = f" under the header on line {head.line}" if head else ", only empty cells"
        raise BadValue(f"there are no rows{under}")
    limits.COLUMNS.check(head.width, "the table")
    limits.CELLS.check(lines * head.width, "the table")
    least = head.width - 2 * ((head.header or [])[: head.width][-2:] == _FOR_REVIEW)

    @_long_cells()
    def line_of(row: int) -> str:
        return f"line {next(islice(dialect.rows(data, head.start), row, None))[0]}"

    quick = _characters(data, dialect, head) or _by_arrow(data, dialect, head, least)
    # In a single column, "" is a row. Among several it is a line of spaces.
    rows = (row for row in dialect.rows(data, head.start) if head.width == 1 or row[1] != [""])
    columns, place = (quick, line_of) if quick else grid.code_rows(rows, head.width, least)
    while len(columns) > least and not columns[-1].used:
        columns.pop()
    if dialect.separator in "\t;| ":
        notes.read.append(f"cells separated by {_SEPARATORS[dialect.separator]}")
    return replace(grid.tidy(head, columns, place, notes), is_text=True)


def line_at(data: bytes, position: int) -> str:
    return "line " + str(data.count(b"\n", 0, position) + 1)


def _check_line_lengths(data: bytes) -> None:
    start = 0
    while len(data) - start > limits.LINE.most:
        end = data.rfind(b"\n", start, start + limits.LINE.most + 1)
        if end < 0:
            raise limits.LINE.refusal(line_at(data, start))
        start = end + 1


def _dialect(data: bytes, is_name: IsName) -> tuple[Dialect, Head | None]:
    """The dialect under which the first rows look most like a table, and those rows."""
    data = data[: data.find(b"\n", data.find(b"\n") + _HEAD) + 1 or None]
    first = data[:1000].lstrip().partition(b"\n")[0].decode(errors="replace")
    is_one_column = among(first, TRUTH) and not re.search(r"[\t;|,]", first)
    best, top = None, None
    for dialect in (*map(Dialect, "\t;|,"), Dialect(" ", padded=False), Dialect(" ")):
        is_spaced = dialect.separator == " "
        if is_one_column or dialect.separator.encode() not in data or (is_spaced and best):
            continue
        if not (head := find_head(dialect.rows(data, whole=False), is_name)):
            return dialect, None
        header = head.header or head.below[0]
        rows = [*head.titles, header, *head.below]
        marked = any(map(is_name, header[:100] + header[-100:]))
        even = Counter(map(len, rows))[len(header)] / len(rows)
        fit = sum(extent(row) <= extent(header) <= len(row) for row in rows) / len(rows)
        # Spaces align the columns, unless single ones give every row the header's cells.
        aligned = not dialect.padded and (fit < 1 or not all(header[1 : extent(header)]))
        is_table = marked or (is_spaced and not np.isnan(floats([*chain(*rows)][:1000])).any())
        if len(header) < 2 or (is_spaced and (aligned or not is_table or fit < 0.5)):
            continue
        if top is None or (marked, even) > top:
            best, top = (dialect, head), (marked, even)
    return best or (Dialect(), find_head(Dialect().rows(data, whole=False), is_name))


def _characters(data: bytes, dialect: Dialect, head: Head) -> list[Column] | None:
    """Where every cell is one digit or letter, the bytes are the codes. None for any other."""
    start, width = data.find(b"\n") + 1, head.width
    ends = (dialect.separator * (width - 1) + "\n").encode()
    rows, rest = divmod(len(data) - start, 2 * width)
    if head.start != 2 or rest or data[start + 1 : start + 2 * width : 2] != ends:
        return None
    # A cell and its separator are read as one number. Any other separator puts it out of range.
    pairs = np.frombuffer(data, "<i2", offset=start).reshape(rows, width)
    cells = pairs - (pairs[0] & -256)
    low, high = int(cells.min()), int(cells.max())
    if not ord("0") <= low <= high <= ord("z") or low <= ends[0] <= high:
        return None
    cells = cells.astype(np.int8)
    cells -= low
    return [Column(codes, [*map(chr, range(low, high + 1))]) for codes in cells.T.copy()]


def _by_arrow(data: bytes, dialect: Dialect, head: Head, least: int) -> list[Column] | None:
    """A large table with even rows is read three times as fast by pyarrow. None for any other."""
    width, has_quotes = len(head.below[0]), b'"' in data
    fits = least <= width <= head.width + 100 and dialect.separator != " "
    if len(data) < _LARGE or not fits or not find_spec("pyarrow"):
        return None
    # pyarrow passes over an open quote, and takes one after a space for part of the cell.
    is_padded = has_quotes and b' "' in data and re.search(rb'[\n\t;|,] +"', data)
    if is_padded or (has_quotes and data.count(b'"') % 2):
        return None
    arrow, parser = (require(name, "reading a table") for name in ("pyarrow", "pyarrow.csv"))
    # Labels are coded as they are parsed. Ids would be coded twice in that way.
    coded, sample = arrow.dictionary(arrow.int32(), arrow.string()), zip(*head.below, strict=False)
    types = dict.fromkeys(map(str, range(width)), coded)
    types |= {str(j): arrow.string() for j, cells in enumerate(sample) if len({*cells}) > 100}

    syntax = parser.ParseOptions(delimiter=dialect.separator, newlines_in_values=has_quotes)

    def parsed(start: int, end: int | None) -> Any:
        skipped = 0 if start else head.start - 1
        rows = parser.ReadOptions(use_threads=False, column_names=[*types], skip_rows=skipped)
        cells = parser.ConvertOptions(check_utf8=False, column_types=types)
        return parser.read_csv(arrow.BufferReader(memoryview(data)[start:end]), rows, syntax, cells)

    # Without quotes, every line break ends a row, so parts can be parsed side by side.
    marks = () if has_quotes else range(2 * _HEAD, len(data) - _HEAD, _HEAD)
    starts = sorted({0, *(data.find(b"\n", mark, len(data) - 3) + 1 for mark in marks)})
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            table = arrow.concat_tables(pool.map(parsed, starts, [*starts[1:], None]))
            columns = [*pool.map(Column.of, table.columns)]
    except arrow.ArrowInvalid:
        return None
    return None if any(column.used for column in columns[head.width :]) else columns[: head.width]
