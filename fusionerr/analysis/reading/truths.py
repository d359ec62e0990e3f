"""Truths in a column, and truths that are given apart from the votes."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fusionerr.analysis.reading.cells import LISTS, NestedCell, as_truth, is_sequence, spell
from fusionerr.analysis.reading.column import Column, as_list, coded, concatenate
from fusionerr.analysis.reading.loading.memory import frame_table, index_of, is_frame
from fusionerr.analysis.reading.names import LABEL, LIKELY_ITEM, TRUTH, among, key, usual
from fusionerr.analysis.reading.notes import Notes, counted, listed, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.table import Place, Table
from fusionerr.exceptions import BadType, BadValue


@dataclass(frozen=True)
class Truths:
    """One truth for each of `ids`, or without those, for each row in turn."""

    values: Column
    ids: Column | None = None
    #: The names of the truths' column, and of the ids' column or index.
    name: str | None = None
    id_name: str | None = None
    #: Whether the ids are an index of pandas, which may mean nothing.
    is_indexed: bool = False
    #: Whether they come from delimited text, which may have decimal commas or lack a header.
    is_text: bool = False

    def for_rows(self, ids: Column | None, index: Column | None, rows: int, notes: Notes) -> Column:
        """The truths by the votes' ids or index where both sides have one, or of so many rows."""
        own, keys = self.ids, ids if self.is_indexed else ids or index
        if self.is_indexed and index:
            labels = own or Column.of(np.arange(len(self.values)))
            if labels.tolist() == index.tolist():
                return self.values
            shared = len({*index.used} & {*labels.used})
            is_covered = len(labels.used) == len(labels) and shared == len(index.used)
            # Frames that were concatenated or cut apart keep numbers that may mean nothing.
            is_partial = own and ids is index and rows < 2 * shared and not _are_ids(own, index)
            if len(labels) == rows > shared and (is_covered or is_partial):
                raise BadValue(
                    "the indices of the truths and the votes agree only in part; reindex the "
                    "truths by the votes' index, or give them as an array to match them in order"
                )
            if is_covered:
                return self._joined(labels, index, notes)
        if own and keys and (not self.is_indexed or len(own) != rows or _are_ids(own, keys)):
            return self._joined(own, keys, notes)
        if own and not (ids or index):
            is_numbered = {*own.used} == {*map(str, range(rows))}
            if is_numbered and not self.is_indexed:
                return self._joined(own, Column.of(np.arange(rows)), notes)
            if is_numbered or not self.is_indexed:
                notes.warnings.append("the votes have no ids, so truths were matched by order")
        lacks_header = self.is_text and self.name and not among(self.name, TRUTH, LABEL)
        if lacks_header and len(self.values) == rows - 1:
            notes.warnings.append(f"the truths have no header: {quoted(self.name)} is the first")
            return concatenate([Column.of([self.name]), self.values])
        if len(self.values) != rows:
            raise BadValue(
                f"found {counted(len(self.values), 'truth')} for {counted(rows, 'item')}; "
                "give a truth for each row of votes, or the items' ids on both sides"
            )
        return self.values

    def knows_any(self, ids: Column | None) -> bool:
        return bool(self.ids and ids and not {*self.ids.used}.isdisjoint(ids.used))

    def _joined(self, own: Column, ids: Column, notes: Notes) -> Column:
        if (voted := {*ids.used}).isdisjoint(own.used):
            raise BadValue(
                f"no item has a truth: the votes are on {listed(ids.used, 3)}, "
                f"and the truths on {listed(own.used, 3)}"
            )
        if spare := [text for text in own.used if text not in voted]:
            some = listed(spare, 3)
            notes.dropped.append(f"{counted(len(spare), 'truth')} without votes: {some}")
        place = {text: code for code, text in enumerate(own.texts)}
        rows = np.array([place.get(text, -1) for text in ids.texts])[ids.codes]
        return one_for_each(own, self.values, "row {}".format)[rows].where(rows >= 0)


def _are_ids(index: Column, ids: Column) -> bool:
    """Whether an index holds these ids. One of numbers may overlap them by accident."""
    own, voted = {*index.used}, {*ids.used}
    are_numbers = index.is_numeric or all(map(str.isdecimal, own))
    return own == voted or len(own & voted) >= (len(index) if are_numbers else 1)


def given_truths(truth: Any, plan: Plan) -> Truths:
    """Truths in order, or by id in a mapping, a Series or a frame."""
    if isinstance(truth, Mapping):
        table = Table({"id": [*truth], "truth": [*truth.values()]})
        return _by_id(table, "id", truth_column(table, "truth", plan))
    if is_frame(truth):
        found = truths_in(frame_table(truth, plan.notes), plan)
        # An index that only numbers the rows is an index all the same.
        return (
            replace(found, is_indexed=True) if hasattr(truth, "iloc") and not found.ids else found
        )
    # Beside a gap, NumPy would round long whole numbers to floats.
    is_plain = isinstance(getattr(truth, "dtype", None), np.dtype)
    values = truth if is_plain else as_list(truth)
    values = np.asanyarray(values) if hasattr(values, "__array__") else values
    if not is_sequence(values):
        raise BadType(f"truth must be a label for each item, a name or a path, got {quoted(truth)}")
    column = truth_column(Table({"truth": values}, noun=""), "truth", plan)
    if not hasattr(truth, "iloc"):
        return Truths(column)
    return Truths(column, index_of(truth), str(truth.name), truth.index.name, is_indexed=True)


def truths_in(table: Table, plan: Plan) -> Truths:
    """The truths in a table of their own: one column, or ids and truths."""
    names = [n for n in table.names if n not in table.levels and n not in plan.ignore]
    truth = names[0] if len(names) == 1 else usual(names, TRUTH, "truth")
    rest = [name for name in table.names if name != truth and len(names) > 1]
    same = [n for n in rest if "item" in plan.named and key(n) == key(plan.named["item"])]
    item = same[0] if same else usual(rest, LIKELY_ITEM, "item")
    if len(names) == 2 and table.noun != "array":
        item = item or rest[0]
        truth = truth or next(name for name in names if name != item)
    if truth is None:
        raise BadValue(f"none of the columns {listed(names)} is named 'truth'; rename one")
    values = truth_column(table, truth, plan)
    if item is None:
        name, level = None if rest else truth, table.levels[0] if len(table.levels) == 1 else None
        return Truths(values, table.index, name, level, table.index is not None, table.is_text)
    return replace(_by_id(table, item, values), id_name=item, is_text=table.is_text)


def _by_id(table: Table, item: str, values: Column) -> Truths:
    """One truth for each id, in the order in which the ids first come."""
    ids = table.column(item).as_whole_numbers()
    if len(ids) != len(values):
        raise BadValue(f"found {counted(len(values), 'truth')} for {counted(len(ids), 'id')}")
    for row in np.flatnonzero(ids.among({""}) & ~values.among({""}))[:1]:
        raise BadValue(f"{table.place(row)} has a truth but no {quoted(item)}")
    distinct = ids[np.sort(np.unique(ids.codes, return_index=True)[1])]
    return Truths(one_for_each(ids, values, table.place)[distinct.codes], distinct)


def truth_column(table: Table, path: str, plan: Plan) -> Column:
    """A column of truths, each of which may be a list of aliases, or a row with a single 1."""
    values = table.cells[path] if isinstance(table.cells.get(path), Column) else table.values(path)
    if table.is_arrays and len(values) and is_sequence(values[0]):
        with suppress(ValueError):
            rows = np.asarray(values)
            ones = rows == 1
            is_one_hot = rows.ndim == 2 and (ones | (rows == 0)).all() and (ones.sum(1) == 1).all()
            if is_one_hot and rows.shape[1] > 1:
                plan.notes.read.append("truths are one-hot rows")
                values = ones.argmax(axis=1)
    if getattr(values, "ndim", 1) > 1:
        if values.dtype.kind not in "OUS" and values.size != len(values):
            raise BadValue(f"truth must be one label for each item, got shape {values.shape}")
        values = values.tolist()
    with suppress(NestedCell):
        return plan.blanked(Column.of(values))
    cells = []
    try:
        for value in values:
            cells.append(_aliases(value))
    except NestedCell:
        raise table.nested(len(cells), path, "a label or a list of aliases") from None
    return plan.blanked(Column(*coded(cells)))


def with_printed_aliases(truth: Column, answers: Column) -> Column:
    """pandas and lm-evaluation-harness write a list of truths as Python prints it.

    Where a vote is the same text, the list is one label.
    """
    lists = {text for text in truth.used if type(text) is str and text.startswith(("['", '["'))}
    if not lists or not lists.isdisjoint(answers.used):
        return truth
    parsed = {}
    for text in lists:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            parsed[text] = _aliases(ast.literal_eval(text))
    return truth.map(lambda text: parsed.get(text, text))


def _aliases(value: Any) -> Any:
    if not isinstance(value, LISTS):
        return spell(value)
    entries = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    return as_truth(map(spell, entries))


def one_for_each(ids: Column, truth: Column, place: Place) -> Column:
    """The truth for each of `ids.texts`. Some of an item's rows may leave it empty."""
    rows = np.flatnonzero(~truth.among({""}))
    first = np.full(len(ids.texts), -1)
    first[ids.codes[rows[::-1]]] = rows[::-1]
    for row in rows[truth.codes[first[ids.codes[rows]]] != truth.codes[rows]][:1]:
        earlier = first[ids.codes[row]]
        raise BadValue(
            f"item {quoted(ids.at(row))} has conflicting truths: {quoted(truth.at(earlier))} "
            f"({place(earlier)}) and {quoted(truth.at(row))} ({place(row)})"
        )
    return truth[first].where(first >= 0)
