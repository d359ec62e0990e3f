"""The one way in: whatever holds an ensemble's outputs becomes an `Ensemble`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.reading.assembly import assemble
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.joining import Part, check_ids, grouped, joined, member_names
from fusionerr.analysis.reading.loading import memory
from fusionerr.analysis.reading.loading.files import load
from fusionerr.analysis.reading.names import TRUTH, among, any_among, key
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.planning import make_plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.truths import Truths, given_truths, truths_in
from fusionerr.analysis.reading.votes import gather
from fusionerr.exceptions import BadType, BadValue

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".npy", ".npz", ".gz", ".parquet", ".eval", ".json"}
_SUFFIXES |= {".jsonl", ".ndjson"}
_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average", "accuracy", "all"}


def read(source: Any, truth: Any = None, **given: Any) -> Ensemble:
    """Read a file or several, an array, a ragged list, a DataFrame or decision profiles.

    `truth` is the truths themselves, the name of their column, field or array, a file, or False.
    The keywords are those of `analyze`.

    >>> ensemble = read([["b", "a", None], [1, 1.0, "1"]], ["a", 1])
    >>> ensemble.labels, ensemble.table.tolist(), ensemble.truth.tolist()
    (('1', 'a', 'b'), [[2, 1, -1], [0, 0, 0]], [1, 0])
    """
    is_name = isinstance(truth, str) and not _is_file(truth)
    is_name |= type(truth) is int and memory.is_frame(source)
    plan = Plan.checked(truth=truth if is_name else None, is_judged=truth is not False, **given)
    if truth is not None and truth is not False:
        if plan.is_graded:
            raise BadValue("correct takes the place of a truth; give one of the two")
        if not is_name:
            plan.truths = _truth_file(truth, plan) if _is_file(truth) else given_truths(truth, plan)
    return _read(source, plan)


def read_new(source: Any, plan: Plan, **arrays: Any) -> Ensemble:
    """Read new items by the plan of an earlier ensemble. No truth is needed, and none is read.

    The labels begin with that ensemble's, and spellings that its truths told apart stay apart.
    `arrays` may give the new votes' `scores` or `costs`.

    >>> pilot = read({"svm": ["a", "A"], "tree": ["a", "a"], "truth": ["a", "A"]})
    >>> new = read_new({"id": ["q"], "svm": ["A."], "tree": ["b"]}, pilot.plan)
    >>> new.labels, new.table.tolist(), new.items.tolist(), new.spellings[new.spelled[0]]
    (('A', 'a', 'b'), [[0, 2]], ['q'], 'A.')
    """
    named = {role: name for role, name in plan.named.items() if role != "correct"}
    new = replace(plan, named=named, is_judged=False, several=False, pilot=plan, notes=Notes())
    new.arrays = Plan.checked(**arrays).arrays
    return _read(source, new)


def _read(source: Any, plan: Plan) -> Ensemble:
    if isinstance(source, Iterator):
        if hasattr(source, "read"):
            raise BadType("predictions must be a file's path, not the open file")
        source = list(source)
    files = source if isinstance(source, list | tuple) else [source]
    are_names = len(files) and all(isinstance(name, str | os.PathLike) for name in files)
    if not are_names or (files is source and not any(map(_is_file, files))):
        return _from_table(memory.as_table(source, plan), plan)
    first, *others = map(_path, files)
    plan.notes.source = _shown(first) + f" and {len(others):,} more" * bool(others)
    if others:
        return _from_files([first, *others], plan)
    with _naming(first):
        return _from_table(_loaded(first, plan), plan)


def _from_table(table: Table, plan: Plan) -> Ensemble:
    notes = plan.notes
    table = make_plan(_without_total(table, notes), plan)
    votes = gather(table, plan)
    if truths := plan.truths:
        rows, members = len(votes.sizes), len(votes.member.texts)
        if votes.is_array and not truths.ids and 1 < rows != len(truths.values) == members > 1:
            raise BadValue(
                f"predictions have {rows:,} rows of {members:,} but there are {members:,} truths; "
                "items come first, so swap the first two axes"
            )
        # Truths after `set_index("id")` go by the column of ids, whatever numbers the rows have.
        is_named = truths.id_name and "item" in plan.roles and not table.levels
        index = None if is_named and truths.knows_any(votes.ids) else table.index
        votes.truth = truths.for_rows(votes.ids, index, rows, notes)
    if plan.layout == "long":
        votes = grouped(votes, plan)
    elif "item" in plan.roles:
        check_ids(votes, notes)
    votes.ids = votes.ids or table.numbers
    return assemble(votes, plan)


def _from_files(paths: list[Path], options: Plan) -> Ensemble:
    for role in options.arrays:
        raise BadValue(f"with several files, {role} must be the name of a column or a field")
    names, notes, arrays, parts = member_names(paths), options.notes, {}, []
    for path, name in zip(paths, names, strict=True):
        with _naming(path, notes):
            table = _loaded(path, plan := replace(options, several=True))
            if table.is_arrays and len(table.cells) == 1:
                arrays[name] = table.values(table.names[0])
                continue
            table = make_plan(_without_total(table, notes), plan)
            votes = gather(table, plan)
        votes.ids = votes.ids or table.numbers
        if table.is_text:  # Each file has a decimal mark of its own.
            votes.read_decimal_commas(notes)
        field = plan.roles.get("contents")
        contents = Column.of([*map(repr, table.values(field))]) if field else None
        parts.append(Part(path, votes, plan, contents))
    if arrays and parts:
        raise BadValue("files of bare arrays have no ids, so they cannot be joined to tables")
    if arrays:
        return _from_table(memory.as_table(arrays, options), options)
    plan, plans = parts[0].plan, [part.plan for part in parts]
    votes = grouped(joined(parts, names, plan), plan)
    # A name to ignore may be any file's column.
    plan.unwanted = [n for n in plan.ignore if n in names or all(n in p.unwanted for p in plans)]
    plan.members = [*dict.fromkeys(name for each in plans for name in each.members)]
    plan.is_text = all(each.is_text for each in plans)
    return assemble(votes, plan)


def _loaded(path: Path, plan: Plan) -> Table:
    return memory.as_columns(load(path, plan.is_name, plan.notes), plan)


def _truth_file(name: Any, plan: Plan) -> Truths:
    path, notes = _path(name), Notes(dropped=plan.notes.dropped)
    plan.notes.read.append(f"truth from {_shown(path)}")
    with _naming(path, notes):
        table = load(path, plan.is_name, notes)
        if table.noun == "field" and len(table) == 1 and not any_among(table.names, TRUTH):
            return given_truths(table.records[0], plan)
        return truths_in(_without_total(memory.as_columns(table, plan), notes), plan)


def _without_total(table: Table, notes: Notes) -> Table:
    """The table less a last row that starts with a word such as "Total", and has only numbers."""
    columns = [cells for cells in table.cells.values() if isinstance(cells, Column)]
    if len(columns) < max(2, len(table.cells)) or len(table) < 2:
        return table
    first, *rest = [column for column in columns if column.at(-1) != ""] or columns
    if key(first.at(-1)) not in _TOTALS or first.counts[first.codes[-1]] > 1:
        return table
    if not all(re.fullmatch(r"[-+\d.,% ]*", column.at(-1)) for column in rest):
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
def _naming(path: Path, notes: Notes | None = None) -> Iterator[None]:
    """Add a file's name to a refusal, and to the notes on the rows that are left out of it."""
    dropped = notes.dropped if notes else []
    start = len(dropped)
    try:
        yield
    except BadValue as fault:
        raise BadValue(f"{_shown(path)}: {fault}") from None
    for j, note in enumerate(dropped[start:], start):
        dropped[j] += "" if note.startswith(("the other", "columns")) else f" in {_shown(path)}"
