"""From the rows of a text file or a workbook to a table: titles, the header, and uneven rows."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count, islice, tee
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.cells import spell
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.names import TRUTH, among, key, numbered
from fusionerr.analysis.reading.notes import Notes, counted, listed, quoted
from fusionerr.analysis.reading.table import Place, Table
from fusionerr.exceptions import BadValue

#: Whether a cell is a name that a header is expected to hold.
IsName = Callable[[str], bool]
#: Rows of cells, each with its number in the file.
Rows = Iterable[tuple[int, list[Any]]]

# The number of rows, empty ones aside, in which the header is sought.
_SAMPLE = 200
# Markdown draws this under the header.
_RULE = re.compile(r"(?::?-{3,}+:?)++")
_UNIT = re.compile(r"[^\d\\]{1,12}")


class Head(NamedTuple):
    """The first rows that are not empty, split at the header, which has the number `line`."""

    titles: list[list[str]]
    header: list[str] | None
    below: list[list[str]]
    line: int
    #: The number of the first row below the header.
    start: int

    @property
    def width(self) -> int:
        return extent(self.header) if self.header else len(self.below[0])


def find_head(rows: Rows, is_name: IsName) -> Head | None:
    """Tell the header from titles and from data. None if all the rows are empty."""
    rows, again = tee(rows)
    filled = ((number, row) for number, row in rows if any(str(cell).strip() for cell in row))
    sample = list(islice(filled, _SAMPLE))
    if not sample:
        return None
    cells = [[spell(c) for c in row[: limits.COLUMNS.most + 1]] for _, row in sample]
    at, has_header = _header_row(cells, is_name)
    header, below = cells[at] if has_header else None, cells[at + has_header :]
    # R's write.table starts each row with its name, and gives that column no header.
    longer = header and all(extent(row) == len(row) == len(header) + 1 for row in below)
    if header and longer and len({row[0] for row in below}) == len(below) > 2:
        header = ["", *header]
    start = (
        next(number for number, _ in again if number >= sample[at][0] + has_header) if below else 0
    )
    return Head(cells[:at], header, below, sample[at][0], start)


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1] != ""), 0)


def _header_row(rows: list[list[str]], is_name: IsName) -> tuple[int, bool]:
    """The row at which the table starts, and whether that row is a header."""
    filled = [sum(cell != "" for cell in row) for row in rows]
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1])[0]
    full = [i for i, cells in enumerate(filled) if cells >= usual]
    # A header may leave its index column unnamed, and a title may hold as many commas as a row.
    near = [i for i, cells in enumerate(filled) if cells >= max(usual - 1, min(usual, 2))]

    def is_header(i: int) -> bool:
        # A label may be a usual name too, but then it is seen again further down.
        others = [row for row in rows if row != rows[i]]
        names = ((j, cell) for j, cell in enumerate(rows[i]) if cell and is_name(cell))
        if not any(all(row[j : j + 1] != [cell] for row in others) for j, cell in names):
            return False
        below = {cell for row in rows[i + 1 :] if row != rows[i] for cell in row if cell}
        return i <= full[0] or (bool(below) and all(map(below.isdisjoint, rows[: i + 1])))

    if marked := [i for i in near if i <= full[:10][-1] and is_header(i)]:
        return max(marked, key=lambda i: (sum(map(is_name, rows[i])), filled[i])), True
    at = full[0]
    if at - 1 in near and rows[at - 1][0] == "" and extent(rows[at - 1]) == extent(rows[at]):
        return at - 1, True
    return at, not _is_data(rows[at], rows[at + 1 :])


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    cells = [cell for cell in row if cell]
    if len(row) == 1:
        return row in below
    if len(cells) > 1 and cells in ([str(i + n) for i in range(len(cells))] for n in (0, 1)):
        return False
    seen = {cell for other in below if other != row for cell in other}
    return all(cell in seen or cell.isdecimal() for cell in cells) and not seen.isdisjoint(cells)


def code_rows(rows: Rows, width: int, least: int, unit: str = "line") -> tuple[list[Column], Place]:
    """The columns of rows that have at least `least` cells, and nothing beyond `width`."""
    indices: list[dict[Any, int]] = [defaultdict(count().__next__) for _ in range(width)]
    codes, numbers = [array("i") for _ in range(width)], array("i")

    def fitted(number: int, cells: list[Any]) -> list[Any]:
        short = len(cells) < least
        if text := "".join(map(str, cells if short else cells[width:])).strip():
            cause = "it is cut off" if short else "a cell has no header, or holds the separator"
            raise BadValue(
                f"{unit} {number} has {counted(len(cells), 'cell')} where the header has {width}: "
                + ("a quote may be left open" if "\n" in text else cause)
            )
        return (cells + [""] * width)[:width]

    rows = iter(rows)
    while batch := list(islice(rows, 1 + 2**11 // width)):
        numbers.extend(number for number, _ in batch)
        limits.CELLS.check(len(numbers) * width, "the table")
        even = [row if len(row) == width else fitted(number, row) for number, row in batch]
        for index, column, cells in zip(indices, codes, zip(*even, strict=True), strict=True):
            column.extend(map(index.__getitem__, cells))
    columns = [Column.spelled(np.asarray(c), [*i]) for c, i in zip(codes, indices, strict=True)]
    return columns, lambda row: f"{unit} {numbers[row]}"


def tidy(head: Head, columns: Sequence[Column], place: Place, notes: Notes) -> Table:
    """The table under a header, less its empty rows and columns and any repeats of the header."""
    if head.titles:
        first = quoted(" ".join(cell for cell in head.titles[0] if key(cell)))
        notes.dropped.append(f"{counted(len(head.titles), 'line')} above the header, from {first}")
    if head.header is None:
        notes.warnings.append("the first row looks like data, so columns are named 1, 2, ...")
    titles = [*(head.header or ()), *[""] * len(columns)][: len(columns)]
    # Under a header of numbers, a row of votes can equal it by accident.
    patterns = {"empty row": [""] * len(titles)}
    if not all(title.isdecimal() for title in titles if title):
        patterns["repeated header"] = titles
    # A row of "-" and "--" is votes, unless bars enclose it.
    top = [column.at(0) for column in columns if len(column)]
    if _RULE.fullmatch("".join(top)) and (titles[0] == top[0] == "" or max(map(len, top)) > 2):
        patterns["ruled line"] = top
    kept, gaps = np.ones(len(columns[0]), bool), np.arange(0)
    for what, cells in patterns.items():
        rows = np.flatnonzero(kept)
        for column, cell in sorted(zip(columns, cells, strict=True), key=lambda p: len(p[0].texts)):
            rows = rows[column[rows].among({cell})] if len(rows) else rows
        kept[rows] = False
        if len(rows) and (what != "empty row" or rows[0] < len(kept) - len(rows)):
            notes.dropped.append(counted(len(rows), what))
            gaps = rows if what == "empty row" else gaps
    if not kept.any():
        raise BadValue("there are no rows under the header")
    pairs = [(title, c) for title, c in zip(titles, columns, strict=True) if title or c.used]
    # An unnamed first column is the index that pandas and R write.
    corner = "Unnamed: 0" if head.header else "1"
    names = [title or (str(j + 1) if j else corner) for j, (title, _) in enumerate(pairs)]
    named = zip(distinct_names(names, notes), pairs, strict=True)
    table = Table({name: column for name, (_, column) in named}, place)
    table = table if kept.all() else table.take(np.flatnonzero(kept))
    if gaps.size:
        numbers = np.arange(len(table)) + gaps.searchsorted(np.flatnonzero(kept))
        table = replace(table, numbers=Column.of(numbers))
    if head.header and _has_units(table):
        raise BadValue(f"{table.place(0)} looks like a row of units, and not of votes; delete it")
    return table


def _has_units(table: Table) -> bool:
    """Whether the first row has a word or a sign above every column of numbers."""
    columns = [column for column in table.cells.values() if len(table) > 5]
    numeric = [c for c in columns if not np.isnan(floats(c[1:20].tolist())).any()]
    is_unit = (c.counts[c.codes[0]] == 1 and _UNIT.fullmatch(c.at(0)) for c in numeric)
    return len(numeric) > 1 and all(is_unit)


def distinct_names(names: Sequence[str], notes: Notes) -> list[str]:
    """The names, with a number added to each repeat."""
    repeated = [name for name, times in Counter(names).items() if times > 1]
    for name in repeated:
        if among(name, TRUTH):
            raise BadValue(f"more than one column is named {quoted(name)}; rename all but one")
    if repeated:
        notes.warnings.append(f"columns that share a name were numbered: {listed(repeated)}")
    return numbered(names)
