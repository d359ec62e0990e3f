"""Tables from what is already in memory: frames, mappings, records, arrays and lists."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.cells import NestedCell, is_label, is_sequence, spell
from fusionerr.analysis.reading.column import Column, as_list, combine
from fusionerr.analysis.reading.loading.grid import distinct_names
from fusionerr.analysis.reading.names import ANSWERS, ITEM, TRUTH, among, any_among
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.exceptions import BadType, BadValue
from fusionerr.rules.coding import as_array

SHAPES = "labels (N, L), a list of votes for each item, or profiles (N, L, c)"


def as_table(source: Any, plan: Plan) -> Table:
    """The table of anything but a file."""
    for part in source.values() if isinstance(source, Mapping) else [source]:
        _check_index(part, plan.arrays)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):
        source = source.collect()
    if stacked := _by_member(source, plan):
        plan.notes.read.append("an array for each member")
        plan.is_stacked = True
        return stacked
    if isinstance(source, Mapping) and isinstance(source.get("eval"), Mapping):
        source = [source]  # A whole log of Inspect is one record.
    if is_frame(source):
        return frame_table(source, plan.notes)
    if isinstance(source, list | tuple) and source and all(isinstance(r, Mapping) for r in source):
        return Table.of_records(enumerate(source), "row")
    outputs = np.asanyarray(source) if hasattr(source, "__array__") else source
    if not is_sequence(outputs):
        raise BadType(f"predictions must be a path, a frame, {SHAPES}, got {quoted(source)}")
    return Table({"predictions": outputs}, noun="", index=index_of(source))


def as_columns(table: Table, plan: Plan) -> Table:
    """A file's only object as the columns that it holds, unless it is one item."""
    if not table.lone:
        return table
    (record,) = table.records
    is_line = table.lone == "jsonl" or (plan.pilot and plan.pilot.layout == "lists")
    # pandas writes each column as an object, by the rows' ids.
    ids, *others = [[*cells] if isinstance(cells, dict) else [] for cells in record.values()]
    are_rows = all(map(str.isdecimal, ids)) or any_among(record, TRUTH[:1])
    if ids and are_rows and all(other == ids for other in others):
        columns = {name: [*cells.values()] for name, cells in record.items()}
        return replace(frame_table(columns, plan.notes), index=Column.of(ids))
    fields = [*chain(*(v.items() if isinstance(v, dict) else [(n, v)] for n, v in record.items()))]
    lists = {name: cells for name, cells in fields if isinstance(cells, list)}
    has_answers = any_among(record, ANSWERS) or "answers" in plan.named
    is_item = has_answers and (len(fields) == 1 or (is_line and not any_among(lists, ITEM)))
    if len(lists) == len(fields) > 0 and not is_item:
        return frame_table(lists, plan.notes)
    lengths = [len(cells) for cells in lists.values() if len(cells) > 1]
    truths = [name for name in lists if among(name, TRUTH) and lengths.count(len(lists[name])) > 1]
    if truths and not (is_line and any_among(record.keys() - lists.keys(), ITEM)):
        raise BadValue(
            f"the one object could be an item with several truths in {quoted(truths[0])}, or "
            "columns; for an item put it in a list, and for columns save only those, as .json"
        )
    return table


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") or isinstance(value, Mapping)


def column_names(table: Any) -> list[str]:
    """Those of a table of pandas, polars or pyarrow. Anything else has none."""
    return [*map(str, getattr(table, "column_names", getattr(table, "columns", ())))]


def frame_table(frame: Any, notes: Notes) -> Table:
    """A table of pandas, polars or pyarrow, or a mapping from each column's name to its cells."""
    if isinstance(frame, Mapping):
        frame, pairs = _aligned(frame)
    elif hasattr(frame, "items"):
        pairs = list(frame.items())
    else:
        columns = frame.get_columns() if hasattr(frame, "get_columns") else frame.columns
        pairs = list(zip(column_names(frame), columns, strict=True))
    if not pairs:
        raise BadValue("there are no columns")
    limits.COLUMNS.check(len(pairs))
    cells: dict[str, Any] = {}
    names = distinct_names([spell(str(name)) for name, _ in pairs], notes)
    for name, (_, values) in zip(names, pairs, strict=True):
        if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
            raise BadType(f"column {quoted(name)} must be a list of labels, got {quoted(values)}")
        limits.CELLS.check(len(values) * len(pairs))
        if len(values) != len(pairs[0][1]) or not len(values):
            found = f"{quoted(name)} has {len(values)}"
            raise BadValue(f"columns must be equally long and not empty, but {found}")
        try:
            is_flat = getattr(values, "ndim", 1) == 1
            cells[name] = Column.of(values) if is_flat else [*np.asarray(values)]
        except NestedCell:
            cells[name] = [*as_list(values)]
    levels = _levels(frame, cells)
    named = {name: level for name, level in levels.items() if isinstance(name, str)}
    index = combine([*levels.values()]) if levels else None
    return Table(named | cells, index=index, levels=tuple(n for n in named if n not in cells))


def _aligned(columns: Mapping[Any, Any]) -> tuple[Any, list[tuple[Any, Any]]]:
    """A Series with the index that all share, if any does, and the columns in its order.

    An index that only numbers the rows goes by position, unless another holds the same numbers.
    """
    series = {name: values for name, values in columns.items() if hasattr(values, "iloc")}
    first: Any = next(filter(index_of, series.values()), None)

    def differs(each: Any) -> bool:
        return first is not None and not each.index.equals(first.index)

    for name, each in [pair for pair in series.items() if differs(pair[1])]:
        is_alike, is_own = {*each.index} == {*first.index}, index_of(each)
        if is_alike and is_own and each.index.is_unique:
            series[name] = each.loc[first.index]
        if is_alike or is_own:
            _check_index(first, {f"column {quoted(name)}": series[name]})
    return None if any(map(differs, series.values())) else first, [*{**columns, **series}.items()]


def index_of(values: Any) -> Column | None:
    """The index of a Series, unless it only numbers the rows from 0."""
    return combine([*levels.values()]) if (levels := _levels(values, {})) else None


def _levels(frame: Any, cells: dict[str, Any]) -> dict[Any, Column]:
    """The levels of pandas's index, by name or else by number. Stored ones leave the `cells`."""
    levels = {}
    if hasattr(frame, "iloc"):
        index = frame.index
        if index.dtype.kind != "i" or index.name or (index != np.arange(len(index))).any():
            for j, name in enumerate(index.names):
                level = index.get_level_values(j)
                levels[name or j] = Column.of(level if is_label(level[0]) else level.map(str))
    # Parquet and pyarrow hold the index as columns, or as a range in the metadata.
    stored = getattr(getattr(frame, "schema", None), "pandas_metadata", None) or {}
    for j, level in enumerate(stored.get("index_columns", ())):
        if isinstance(level, dict):
            numbers = range(level["start"], level["stop"], level["step"])
            if len(numbers) == len(frame) and (level["name"] or numbers != range(len(frame))):
                levels[level["name"] or j] = Column.of(np.array(numbers))
        elif isinstance(cells.get(level), Column) and len(cells) > 1:
            levels[j if level.startswith("__index_level") else level] = cells.pop(level)
    return levels


def _check_index(source: Any, others: Mapping[str, Any]) -> None:
    """Arrays go by position, which would not be what is meant where two indices differ."""
    for name, other in others.items():
        indexed = hasattr(source, "iloc") and hasattr(other, "iloc")
        if indexed and not source.index.equals(other.index):
            raise BadValue(f"{name} must have the index of the predictions; reindex them by it")


def _by_member(source: Any, plan: Plan) -> Table | None:
    """The table of a dict or a list with an array for each member, or None for anything else.

    The number of the pilot's members, or of the truths, tells a list of members from one of items.
    """
    is_named = isinstance(source, Mapping)
    parts = list(source.values()) if is_named else source
    if not isinstance(parts, list | tuple) or not parts or not all(map(is_sequence, parts)):
        return None
    first = parts[0]
    if hasattr(first, "shape"):
        # A Series has an index that stacking would pass over.
        dimensions = 0 if hasattr(first, "iloc") and first.ndim == 1 else len(first.shape)
    else:
        dimensions = 2 * (len(first) > 0 and is_sequence(first[0]))
    if is_named:
        fits = dimensions == 2 and not any_among(source, ANSWERS)
    elif plan.pilot and (L := len(plan.pilot.voters)) in (len(parts), len(first)):
        is_clear = plan.pilot.is_stacked or (dimensions == 2 and len(first) != L)
        fits = dimensions in (1, 2) and len(parts) == L and is_clear
    elif plan.truths:
        fits = dimensions in (1, 2) and len(parts) != len(plan.truths.values) == len(first)
    else:
        fits = dimensions == 2 and len(parts) < len(first)
    if not fits or not len(first):
        return None
    shapes = sorted({np.shape(part) for part in parts if hasattr(part, "shape")})
    if len(shapes) > 1 and not is_named:
        raise BadValue(f"the members' arrays must have one shape, got {shapes[0]} and {shapes[1]}")
    cells: dict[str, Any] = {"members": [*map(str, source)]} if is_named else {}
    _check_index(first, {f"member {j}": part for j, part in enumerate(parts)})
    # Frames of probabilities name their classes, and need not have them in one order.
    if classes := column_names(first):
        if any(sorted(column_names(part)) != sorted(classes) for part in parts):
            raise BadValue("the members' frames must name the same classes; or pass them as arrays")
        parts = [np.asarray(f)[:, [*map(column_names(f).index, classes)]] for f in parts]
        cells["classes"] = classes
    limits.CELLS.check(len(parts) * len(first) * (len(parts[0][0]) if dimensions == 2 else 1))
    with suppress(TypeError, ValueError):
        arrays = [as_array(p) if dimensions == 1 else np.ma.filled(p, np.nan) for p in parts]
        # A common type would spell NaN as "nan", and round long whole numbers.
        are_mixed = dimensions == 1 and len({each.dtype.kind for each in arrays}) > 1
        stacked = np.stack(arrays, axis=1, dtype=object if are_mixed else None)
        if stacked.ndim == 2 or stacked.dtype.kind == "f":
            return Table(cells | {"predictions": stacked}, noun="", index=index_of(first))
    return None
