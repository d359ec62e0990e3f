"""The form in which every input is loaded: named columns, whose cells may be lists or objects."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.cells import ABSENT, NESTS, NestedCell, is_label, one_label
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.names import key, named
from fusionerr.analysis.reading.notes import listed, option, quoted
from fusionerr.analysis.reading.paths import follow
from fusionerr.exceptions import BadValue

#: Says where a row is in the input, as in "line 12".
Place = Callable[[int], str]


@dataclass(frozen=True, eq=False)
class Table:
    """Each of the `cells` is a `Column`, a list or an array. None is a pickled array."""

    cells: dict[str, Any]
    place: Place = "row {}".format
    #: What messages call a column: "column", "field", "array", or "" where none has a name.
    noun: str = "column"
    #: A frame's index, and those of its levels that have names and so are among the `cells`.
    index: Column | None = None
    levels: tuple[str, ...] = ()
    #: The rows' numbers, where empty rows were left out. They stand in for ids, as in pandas.
    numbers: Column | None = None
    #: Whether this is delimited text, which may have decimal commas or lack a header.
    is_text: bool = False
    #: Where a file's only object may hold columns and not a record: "json" or "jsonl".
    lone: str = ""
    _coded: dict[str, Column] = field(default_factory=dict, init=False)

    @classmethod
    def of_records(cls, records: Iterable[tuple[int, Mapping[Any, Any]]], unit: str) -> "Table":
        """From records with their numbers. A field that a record lacks is `ABSENT`."""
        # Each field's first row, and its cells from there on.
        fields: dict[str, tuple[int, list[Any]]] = {}
        numbers: list[int] = []
        for row, (number, record) in enumerate(records):
            for name, value in record.items():
                first, column = fields.get(name) or fields.setdefault(name, (row, []))
                if first + len(column) < row:
                    column += [ABSENT] * (row - first - len(column))
                column.append(_shared(value))
            numbers.append(number)
            limits.COLUMNS.check(len(fields))
            limits.CELLS.check(len(fields) * row)
        if not fields:
            raise BadValue("there are no votes")
        cells = {
            str(name): [ABSENT] * first + column + [ABSENT] * (len(numbers) - first - len(column))
            for name, (first, column) in fields.items()
        }
        return cls(cells, lambda row: f"{unit} {numbers[row]}", "field")

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def is_arrays(self) -> bool:
        """Whether the cells are whole arrays, which need not be equally long."""
        return self.noun in ("array", "")

    @cached_property
    def has_paths(self) -> bool:
        """Whether there are cells that a path can lead into."""
        return not self.is_arrays and any(map(self.is_nested, self.cells))

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The rows, for paths to be followed into."""
        rows = zip(*map(self.values, self.cells), strict=False)
        pairs = (zip(self.cells, row, strict=True) for row in rows)
        return [{name: cell for name, cell in row if cell is not ABSENT} for row in pairs]

    def values(self, path: str) -> Any:
        """The cells of a column, or what a path leads to in each row."""
        if path not in self.cells:
            return [follow(record, path) for record in self.records]
        if (cells := self.cells[path]) is None:
            raise BadValue(
                f"array {quoted(path)} holds pickled objects, which are never loaded; "
                "save it as numbers or text, with astype(float) or astype(str)"
            )
        return cells.tolist() if isinstance(cells, Column) else cells

    def column(self, path: str) -> Column:
        """The same as labels. A cell that holds several values is refused."""
        if isinstance(cells := self.cells.get(path), Column):
            return cells
        if path not in self._coded:
            values = self.values(path)
            try:
                self._coded[path] = Column.of(values)
            except NestedCell:
                row = next(row for row, value in enumerate(values) if not is_label(value))
                raise self.nested(row, path, "one") from None
        return self._coded[path]

    def labels(self, path: str) -> Column:
        """The same, but a cell that holds several values becomes `one_label`."""
        is_nested = path not in self.cells or self.is_nested(path)
        return Column.of([*map(one_label, self.values(path))]) if is_nested else self.column(path)

    def is_nested(self, name: str) -> bool:
        """Whether a column has lists or objects in its cells."""
        cells = self.cells[name]
        if isinstance(cells, list):
            return any(issubclass(kind, NESTS) for kind in {*map(type, cells)})
        return cells is None or getattr(cells, "ndim", 1) > 1

    def has(self, path: str) -> bool:
        """Whether this names a column, in any case, or is a path that leads somewhere."""
        if path in self.cells or key(path) in map(key, self.cells):
            return True
        return self.has_paths and any(follow(record, path) is not ABSENT for record in self.records)

    def find(self, path: str, role: str) -> str:
        """The column or path that an option means."""
        is_name = key(path) in map(key, self.cells) and not {*path} & {*"[*"}
        return path if not is_name and self.has(path) else named(self.names, path, role)

    def free(self, roles: Mapping[str, str]) -> list[str]:
        """The columns that have none of these roles."""
        return [name for name in self.cells if name not in roles.values()]

    def take(self, rows: Any) -> "Table":
        """Some of the rows, which keep their places."""
        cells = {
            name: [each[row] for row in rows] if isinstance(each, list) else each[rows]
            for name, each in self.cells.items()
        }
        index, numbers = (each and each[rows] for each in (self.index, self.numbers))
        taken = replace(self, cells=cells, index=index, numbers=numbers)
        return replace(taken, place=lambda row: self.place(int(rows[row])))

    def assign(self, cells: Mapping[str, Any]) -> "Table":
        """With these columns added or replaced."""
        return replace(self, cells={**self.cells, **cells})

    def without(self, names: Collection[str]) -> "Table":
        return replace(self, cells={n: cells for n, cells in self.cells.items() if n not in names})

    def lacks(self, row: int, path: str, way: str) -> BadValue:
        """The refusal of a record that lacks a field."""
        fields = listed([*self.records[row]], 12)
        return BadValue(f"{self.place(row)} has no field {quoted(path)}, only {fields}; {way}")

    def nested(self, row: int, path: str, wanted: str) -> BadValue:
        """The refusal of a cell that holds more than is wanted."""
        return BadValue(
            f"{self.place(row)} has nested values in {quoted(path)}, which takes {wanted}; "
            f"a path reaches into them, and {option('ignore')} leaves a field out"
        )


def _shared(value: Any) -> Any:
    """The value with one copy of each string, so that a long log takes little memory."""
    if type(value) is list:
        return [sys.intern(entry) if type(entry) is str else entry for entry in value]
    return sys.intern(value) if type(value) is str else value
