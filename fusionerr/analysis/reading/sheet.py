"""A table of named columns, and how its header is told from titles and data."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.names import TRUTH, Options, among, key
from fusionerr.analysis.reading.notes import Notes, counted, listed, quoted
from fusionerr.exceptions import BadValue

Place = Callable[[int], str]
Row = Sequence[str]

SAMPLE = 200
"""The number of rows, empty ones aside, in which the header is sought."""


@dataclass(frozen=True)
class Sheet:
    """`place` says where a row is in the input, as in "line 12".

    `guessed` tells that the names are a file's first row, which was taken for a header.
    """

    columns: dict[str, Column]
    place: Place
    index: Column | None = None
    guessed: bool = False

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def take(self, rows: NDArray[np.intp]) -> "Sheet":
        if len(rows) == len(self):
            return self
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        index = self.index and self.index.take(rows)
        return Sheet(columns, lambda row: self.place(int(rows[row])), index, self.guessed)


def is_total(cell: object, notes: Notes) -> bool:
    """Whether a last row with this id sums up the others. If so, the notes have it as dropped."""
    found = key(cell) in ("total", "totals", "grandtotal", "sum", "mean", "average", "accuracy")
    if found:
        notes.dropped.append(f"the last row, {quoted(cell)}, which sums up the others")
    return found


def extent(row: Row) -> int:
    """The number of cells up to the last that is not empty."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1] != ""), 0)


def find_header(rows: Sequence[Row], options: Options) -> tuple[int, bool]:
    """The row at which the table starts, and whether that row is a header."""
    filled = [sum(cell != "" for cell in row) for row in rows]
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1])[0]
    full = [i for i, count in enumerate(filled) if count >= usual]
    # A header may leave its index column unnamed, and a title may hold as many commas as a row.
    near = [i for i, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2))]
    marked = [
        i
        for i in near
        if i <= full[:10][-1]
        and _is_marked(rows, i, options)
        and (i <= full[0] or _stand_apart(rows, i))
    ]
    if marked:
        return max(marked, key=lambda i: (sum(map(options.marks_header, rows[i])), filled[i])), True
    start = full[0]
    if start - 1 in near and _lacks_only_a_corner(rows[start - 1], rows[start]):
        return start - 1, True
    return start, not _is_data(rows[start], rows[start + 1 :])


def _is_marked(rows: Sequence[Row], i: int, options: Options) -> bool:
    """Whether row i holds a name that a header would, and that its column does not repeat."""
    others = [row for row in rows if row != rows[i]]
    return any(
        cell and options.marks_header(cell) and all(row[j : j + 1] != [cell] for row in others)
        for j, cell in enumerate(rows[i])
    )


def _stand_apart(rows: Sequence[Row], i: int) -> bool:
    """Whether no cell down to row i is seen below, as a label such as "target" would be."""
    below = {cell for row in rows[i + 1 :] if row != rows[i] for cell in row if cell}
    return bool(below) and all(below.isdisjoint(row) for row in rows[: i + 1])


def _lacks_only_a_corner(row: Row, below: Row) -> bool:
    return row[0] == "" and extent(row) == extent(below)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    cells = [cell for cell in row if cell]
    counting = ([str(i + first) for i in range(len(cells))] for first in (0, 1))
    if len(cells) > 1 and cells in counting:
        return False
    seen = {cell for other in below if other != row for cell in other}
    if len(row) == 1:
        return row in below
    return all(cell in seen or cell.isdecimal() for cell in cells) and any(
        cell in seen for cell in cells
    )


def tidy(header: Row | None, columns: Sequence[Column], place: Place, notes: Notes) -> Sheet:
    """The table under a header, less its empty rows and columns and any repeats of the header."""
    if header is None:
        notes.warnings.append("the first row looks like data, so columns are named 1, 2, ...")
    titles = [*(header or ()), *[""] * len(columns)][: len(columns)]
    pairs = list(zip(titles, columns, strict=True))
    empty = _in_all(column.equals("") for column in columns)
    repeats = _in_all(column.equals(title) for title, column in pairs) & ~empty
    # Under a header of numbers, a row of votes can equal it by chance.
    if all(title.isdecimal() for title in titles if title):
        repeats[:] = False
    for rows, what in ((empty, "empty row"), (repeats, "repeated header")):
        if rows.any():
            notes.dropped.append(counted(int(rows.sum()), what))
    kept = np.flatnonzero(~(empty | repeats))
    if not len(kept):
        raise BadValue("there are no rows under the header")
    pairs = [(title, column) for title, column in pairs if title or column.used]
    # An unnamed first column is the index that pandas and R write.
    corner = "Unnamed: 0" if header is not None else "1"
    names = [title or (str(j + 1) if j else corner) for j, (title, _) in enumerate(pairs)]
    table = dict(zip(distinct_names(names, notes), (column for _, column in pairs), strict=True))
    return Sheet(table, place, guessed=header is not None).take(kept)


def _in_all(masks: Iterator[NDArray[np.bool_]]) -> NDArray[np.bool_]:
    first = next(masks)
    while first.any() and (mask := next(masks, None)) is not None:
        first &= mask
    return first


def distinct_names(names: Sequence[str], notes: Notes) -> list[str]:
    """The names, with a number added to each repeat."""
    repeated = [name for name, times in Counter(names).items() if times > 1]
    for name in repeated:
        if among(name, TRUTH):
            raise BadValue(f"more than one column is named {quoted(name)}; rename all but one")
    if repeated:
        notes.warnings.append(f"columns that share a name were numbered: {listed(repeated)}")
    taken, result = set(names), []
    times: Counter[str] = Counter()
    for name in names:
        times[name] += 1
        new = name
        while times[name] > 1 and new in taken:
            new = f"{name} ({times[name]})" if new == name else new + "'"
        taken.add(new)
        result.append(new)
    return result


def note_titles(rows: Sequence[Row], notes: Notes) -> None:
    if rows:
        first = quoted(" ".join(cell for cell in rows[0] if key(cell)))
        notes.dropped.append(f"{counted(len(rows), 'line')} above the header, from {first}")
