"""The one way in: whatever holds an ensemble's outputs becomes an `Ensemble`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.reading.assembly import assemble
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.gathering import gather
from fusionerr.analysis.reading.joining import Part, joined, member_names
from fusionerr.analysis.reading.loading.files import load
from fusionerr.analysis.reading.loading.memory import (
    check_index,
    frame_table,
    is_frame,
    memory_table,
)
from fusionerr.analysis.reading.names import TRUTH, among, kept_members, key
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.plan import Context, Plan
from fusionerr.analysis.reading.planning import make_plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.truths import Truths, given_truths, truths_in
from fusionerr.analysis.reading.votes import Votes, check_ids, grouped
from fusionerr.exceptions import BadType, BadValue

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".npy", ".npz", ".gz", ".parquet", ".eval", ".json"}
_SUFFIXES |= {".jsonl", ".ndjson"}
_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average", "accuracy"}


def read(source: Any, truth: Any = None, **given: Any) -> Ensemble:
    """Read a file or several, an array, a ragged list, a DataFrame or decision profiles.

    `truth` is the truths themselves, the name of their column, field or array, a file, or False.
    The keywords are those of `analyze`.

    >>> ensemble = read([["b", "a", None], [1, 1.0, "1"]], ["a", 1])
    >>> ensemble.labels, ensemble.table.tolist(), ensemble.truth.tolist()
    (('1', 'a', 'b'), [[2, 1, -1], [0, 0, 0]], [1, 0])
    """
    is_name = isinstance(truth, str) and not _is_file(truth)
    is_name |= type(truth) is int and is_frame(source)
    options, notes = Options.checked(truth=truth if is_name else None, **given), Notes()
    is_graded = given.get("correct") is not None
    if is_graded and truth is not None and truth is not False:
        raise BadValue("correct takes the place of a truth; give one of the two")
    truths = None
    if _is_file(truth):
        truths = _truth_file(_path(truth), options, notes)
    elif not (is_name or truth is None or truth is False):
        truths = given_truths(truth, options, notes)
    return _read(source, options, Context(truths, truth is not False), notes)


def read_new(source: Any, plan: Plan, **arrays: Any) -> Ensemble:
    """Read new items by the plan of an earlier ensemble. No truth is needed, and none is read.

    The labels begin with that ensemble's, and spellings that its truths told apart stay apart.
    `arrays` may give the new votes' `scores` or `costs`.

    >>> pilot = read({"svm": ["a", "A"], "tree": ["a", "a"], "truth": ["a", "A"]})
    >>> new = read_new({"id": ["q"], "svm": ["A."], "tree": ["b"]}, pilot.plan)
    >>> new.labels, new.table.tolist(), new.items.tolist(), new.spelling(0)
    (('A', 'a', 'b'), [[0, 2]], ['q'], 'A.')
    """
    roles = {role: n for role, n in plan.options.roles.items() if role != "correct"}
    arrays = Options.checked(**arrays).arrays
    options = replace(plan.options, roles=roles, arrays=arrays)
    return _read(source, options, Context(is_judged=False, pilot=plan), Notes())


def _read(source: Any, options: Options, context: Context, notes: Notes) -> Ensemble:
    if isinstance(source, Iterator):
        if hasattr(source, "read"):
            raise BadType("predictions must be a file's path, not the open file")
        source = list(source)
    files = source if isinstance(source, list | tuple) else [source]
    are_names = len(files) and all(isinstance(name, str | os.PathLike) for name in files)
    if not are_names or (files is source and not any(map(_is_file, files))):
        check_index(source, options.arrays)
        items = len(context.truths.values) if context.truths else None
        return _from_table(memory_table(source, items, notes), "arrays", options, context, notes)
    paths = [*map(_path, files)]
    if len(paths) > 1:
        return _from_files(paths, options, context._replace(several=True), notes)
    with _naming(paths[0]):
        table = _loaded(paths[0], options, notes)
        return _from_table(table, _shown(paths[0]), options, context, notes)


def _from_table(
    table: Table, source: str, options: Options, context: Context, notes: Notes
) -> Ensemble:
    table, plan = make_plan(_without_total(table, notes), options, context, notes)
    votes = _with_truths(gather(table, plan, notes), table.index, context.truths, notes)
    if plan.layout == "long":
        votes = grouped(votes, plan.options, notes)
    elif "item" in plan.roles:
        check_ids(votes, plan.options, notes)
    return assemble(votes, plan, context, source, table.is_text, notes)


def _from_files(paths: list[Path], options: Options, context: Context, notes: Notes) -> Ensemble:
    for role in options.arrays:
        raise BadValue(f"with several files, {role} must be the name of a column or a field")
    names, source = member_names(paths), f"{_shown(paths[0])} and {len(paths) - 1:,} more"
    truths, arrays = context.truths, {}
    parts: list[Part] = []
    # Truths without ids are in the order of the first file.
    in_order = truths if truths and truths.ids is None else None
    for path, name in zip(paths, names, strict=True):
        own = Notes()
        with _naming(path):
            table = _loaded(path, options, own)
            if table.noun == "array" and len(table.cells) == 1:
                arrays[name] = table.values(table.names[0])
                continue
            table, plan = make_plan(_without_total(table, own), options, context, own)
            votes = _with_truths(gather(table, plan, own), None, None if parts else in_order, own)
        field = plan.roles.get("contents")
        contents = Column.of([*map(repr, table.values(field))]) if field else None
        parts.append(Part(path, votes, plan, table.is_text, contents))
        notes.read += own.read
        notes.warnings += own.warnings
        notes.dropped += [
            note if note.startswith(("the other", "columns")) else f"{note} in {_shown(path)}"
            for note in own.dropped
        ]
    if arrays and parts:
        raise BadValue("files of bare arrays have no ids, so they cannot be joined to tables")
    if arrays:
        table = memory_table(arrays, None, notes)
        return _from_table(table, source, options, context._replace(several=False), notes)
    plan = parts[0].plan
    votes = grouped(joined(parts, truths is None, notes), plan.options, notes)
    if truths and not in_order:
        votes = _with_truths(votes, None, replace(truths, is_indexed=False), notes)
    # Positions count the files as they were given, and a name to ignore may be any file's column.
    keep = kept_members(names, plan.keep) if {*names} == {*votes.member.texts} else plan.keep
    unwanted = [n for n in options.ignore if n in names or all(n in p.plan.unwanted for p in parts)]
    members = tuple(dict.fromkeys(name for part in parts for name in part.plan.members))
    plan = replace(plan, keep=tuple(keep), unwanted=tuple(unwanted), members=members)
    is_text = all(part.is_text for part in parts)
    return assemble(votes, plan, context, source, is_text, notes)


def _with_truths(votes: Votes, index: Column | None, truths: Truths | None, notes: Notes) -> Votes:
    if truths is None:
        return votes
    rows, members = len(votes.sizes), len(votes.member.texts)
    is_array = votes.layout == "wide" and votes.member.texts == [*map(str, range(members))]
    if is_array and truths.ids is None and 1 < rows != len(truths.values) == members > 1:
        raise BadValue(
            f"predictions have {rows:,} rows of {members:,} but there are {members:,} truths; "
            "items come first, so swap the first two axes"
        )
    return replace(votes, truth=truths.for_rows(votes.ids, index, rows, notes))


def _loaded(path: Path, options: Options, notes: Notes) -> Table:
    """A file's table. A lone JSON object of lists, or of objects of lists, holds columns."""
    table = load(path, options.is_name, notes)
    if not table.is_lone:
        return table
    (record,) = table.records
    objects = [[*cells] for cells in record.values() if isinstance(cells, dict)]
    # pandas writes each column as an object, by the rows' ids.
    if objects == objects[:1] * len(record) != [] and (
        all(map(str.isdecimal, objects[0])) or any(among(name, TRUTH[:1]) for name in record)
    ):
        columns = {name: [*cells.values()] for name, cells in record.items()}
        return replace(frame_table(columns, notes), index=Column.of(objects[0]))
    fields = [*chain(*(v.items() if isinstance(v, dict) else [(n, v)] for n, v in record.items()))]
    lists = {name: cells for name, cells in fields if isinstance(cells, list)}
    if len(lists) == len(fields) > 1:
        return frame_table(lists, notes)
    for name in (name for name in lists if among(name, TRUTH) and len(lists[name]) > 1):
        if sum(len(cells) == len(lists[name]) for cells in lists.values()) > 1:
            raise BadValue(
                f"the one object could be an item with several truths in {quoted(name)}, or "
                "columns; for columns remove its other fields, and for an item name the file .jsonl"
            )
    return table


def _truth_file(path: Path, options: Options, notes: Notes) -> Truths:
    own = Notes()
    with _naming(path):
        table = load(path, options.is_name, own)
        if table.noun == "field" and len(table) == 1:
            (record,) = table.records
            if not any(among(name, TRUTH) for name in record):
                table = Table({"id": [*record], "truth": [*record.values()]})
            elif all(isinstance(cells, list) for cells in record.values()):
                table = frame_table(record, own)
        truths = truths_in(_without_total(table, own), options, notes)
    notes.read.append(f"truth from {_shown(path)}")
    notes.dropped += [f"{note} in {_shown(path)}" for note in own.dropped]
    return replace(truths, is_text=table.is_text)


def _without_total(table: Table, notes: Notes) -> Table:
    """The table less a last row that starts with a word such as "Total", and has only numbers."""
    columns = [cells for cells in table.cells.values() if isinstance(cells, Column)]
    if len(columns) < max(2, len(table.cells)) or len(table) < 2:
        return table
    first, *rest = [column for column in columns if column.at(-1) != ""] or columns
    if key(first.at(-1)) not in _TOTALS or first.counts[first.codes[-1]] > 1:
        return table
    if not all(re.fullmatch(r"[-+\d.,% ]*", str(column.at(-1))) for column in rest):
        return table
    notes.dropped.append(f"the last row, {quoted(first.at(-1))}, which sums up the others")
    return table.take(np.arange(len(table) - 1))


def _is_file(name: Any) -> bool:
    """A column named "truth" is not mistaken for a stray file of that name."""
    if not isinstance(name, str):
        return isinstance(name, os.PathLike)
    if name.isalnum() and among(name, TRUTH):
        return False
    found = os.path.exists(name) and not os.path.isdir(name)
    return found or Path(name).suffix.lower() in _SUFFIXES


def _path(name: str | os.PathLike[str]) -> Path:
    """Unlike pathlib, this leaves a leading ~ that names no user, as in Excel's ~$votes.xlsx."""
    with suppress(UnicodeError):
        if b"\0" not in os.fsencode(name):
            return Path(os.path.expanduser(name))
    raise BadValue(f"no file can have the name {quoted(os.fspath(name))}")


def _shown(path: Path) -> str:
    return path.name if path.name.isprintable() else quoted(path.name)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadValue as fault:
        raise BadValue(f"{_shown(path)}: {fault}") from None
