"""From a table and its plan to the table of votes. Each layout has one function."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import (
    ABSENT,
    NESTS,
    Column,
    NestedCell,
    concatenate,
    is_label,
    is_sequence,
)
from fusionerr.analysis.reading.loading.grid import distinct_names
from fusionerr.analysis.reading.loading.memory import SHAPES
from fusionerr.analysis.reading.matching.numbers import has_decimal_commas
from fusionerr.analysis.reading.measures import flattened, measured
from fusionerr.analysis.reading.names import LABEL, among
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.options import MEASURED
from fusionerr.analysis.reading.paths import NAME_THE_ANSWERS, follow
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools.exports import one_label
from fusionerr.analysis.reading.truths import truth_column
from fusionerr.analysis.reading.votes import Votes, positions
from fusionerr.exceptions import BadValue

#: The votes without their ids, truths and measures, and the cells of each measure in a column.
Gathered = tuple[Votes, dict[str, Any]]


def gather(table: Table, plan: Plan, notes: Notes) -> Votes:
    """The votes in a table, with an item for each row."""
    votes, cells = _LAYOUTS[plan.layout](table, plan, notes)
    rows, roles, options = len(votes.sizes), plan.roles, plan.options
    ids = table.column(roles["item"]).as_whole_numbers() if "item" in roles else table.index
    truth = truth_column(table, roles["truth"], notes) if "truth" in roles else Column.blank(rows)
    for role, column in (("id", ids), ("truth", truth)):
        if column is not None and len(column) != rows:
            raise BadValue(f"found {counted(len(column), role)} for {counted(rows, 'item')}")
    if plan.layout == "long" and "item" not in roles:
        ids = None
    votes = replace(votes, ids=ids, truth=truth)

    is_long, measures = plan.layout == "long", {}
    place = table.place if is_long else votes.place_of_vote
    commas = bool(cells) and any(
        isinstance(each, Column) and has_decimal_commas(each.used[:1000])
        for name, each in table.cells.items()
        if name not in (roles.get("item"), roles.get("member"))
    )
    for role, given in (cells | options.arrays).items():
        is_text = isinstance(votes.answer, Column)
        blank = votes.answer.among(options.blanks) if is_text else np.zeros(len(votes.answer), bool)
        if not is_text and votes.answer.ndim == 1:
            blank = np.isnan(votes.answer)
        is_tools = plan.tool is not None and role not in {*options.roles, *options.arrays}
        try:
            members = votes.member.texts if plan.layout == "wide" else []
            flat = given if is_long else flattened(role, given, votes.sizes, members, table.place)
            measures[role] = measured(role, flat, blank, place, commas)
        except BadValue as refusal:
            # Tools write placeholders for what they did not measure.
            if not is_tools or role == "correct":
                raise
            notes.dropped.append(f"the {role}, since {str(refusal).partition(';')[0]}")
        if is_tools and role == "correct" and (blank & (measures[role] == 1)).any():
            raise BadValue(
                f"{plan.tool} counts {place((blank & (measures[role] == 1)).argmax())} as right, "
                f"but {quoted(roles['label'])} has no answer there; name the answers with "
                f"{option('label')} and the verdicts with {option('correct')}"
            )
    votes = replace(votes, measures=measures)
    if plan.layout != "lists" or not votes.named or table.noun in ("array", ""):
        return votes
    # Objects may list their members in any order.
    return votes.take(np.lexsort((votes.member.codes, votes.item)))


def _votes(table: Table, layout: str, sizes: Any, answer: Any, member: Column | None) -> Votes:
    if not len(sizes) or not sizes.any():
        raise BadValue("there are no votes")
    voters = positions(sizes) if member is None else member
    truth = Column.blank(len(sizes))
    return Votes(layout, sizes, None, truth, table.place, voters, answer, named=member is not None)


def _wide(table: Table, plan: Plan, notes: Notes) -> Gathered:
    whole = concatenate([table.column(name) for name in plan.members])
    answer = replace(whole, codes=whole.codes.reshape(len(plan.members), -1).T.ravel())
    sizes = np.full(len(table), len(plan.members))
    member = Column(positions(sizes).codes, [*plan.members])
    return _votes(table, "wide", sizes, answer, member), {}


def _long(table: Table, plan: Plan, notes: Notes) -> Gathered:
    roles = plan.roles
    for name in (roles[role] for role in ("item", "member") if role in roles):
        for row in np.flatnonzero(table.column(name).among({""}))[:1]:
            raise BadValue(f"{table.place(row)} has nothing in {table.noun} {quoted(name)}")
    paths = {role: roles[role] for role in ("label", *MEASURED) if role in roles}
    paths = {role: table.find(path, role) for role, path in paths.items()}
    label = paths.pop("label")
    if label in table.cells and table.is_nested(label) and among(label, LABEL[-1:]):
        table = table.assign({label: [*map(one_label, table.values(label))]})
    member = table.column(roles["member"]) if "member" in roles else None
    votes = _votes(table, "long", np.ones(len(table), np.int64), table.column(label), member)
    return votes, {role: table.column(path) for role, path in paths.items()}


def _lists(table: Table, plan: Plan, notes: Notes) -> Gathered:
    if table.noun in ("array", ""):
        return _arrays(table, plan, notes)
    path, label = plan.roles["answers"], plan.roles.get("label")
    rows, names = [], []
    for row, cell in enumerate(table.values(path)):
        if cell is ABSENT:
            raise BadValue(
                f"{table.place(row)} has no field {quoted(path)}, "
                f"only {listed([*table.records[row]], 12)}; {NAME_THE_ANSWERS}"
            )
        if not isinstance(cell, NESTS) and Column.of([cell]).used:
            raise BadValue(f"{table.place(row)} has {quoted(cell)} where a list should be")
        cell = cell if isinstance(cell, NESTS) else []
        rows.append([*cell.values()] if isinstance(cell, dict) else cell)
        names.append([*cell] if isinstance(cell, dict) else [])
    sizes = np.array([*map(len, rows)])
    said = (
        [[follow(a, label) if isinstance(a, dict) else a for a in row] for row in rows]
        if label
        else rows
    )
    answer = _answers(said, table, path)
    if label or "." in path:
        for row in (row for row, cells in enumerate(said) if any(a is ABSENT for a in cells)):
            raise BadValue(
                f"{table.place(row)} has an answer without the field {quoted(label or path)}"
            )
    if "[" in path and len(answer) and not answer.used and not plan.tool:
        raise BadValue(f"{quoted(path)} finds only nulls; {NAME_THE_ANSWERS}")
    member = None
    if any(names):
        for row in np.flatnonzero(sizes != [*map(len, names)])[:1]:
            raise BadValue(f"{table.place(row)} has a list, where other answers name their members")
        member = Column.of([*chain(*names)]).sorted().map(str)
        if len(member.texts) < len({*map(str, chain(*names))}):
            raise BadValue("two members' names differ only in the spaces around them")
    votes = replace(_votes(table, "samples", sizes, answer, member), is_numeric=False)
    roles = [role for role in MEASURED if role in plan.roles]
    return votes, {role: _listed_measure(table, plan, role, rows, names) for role in roles}


def _answers(rows: Any, table: Table, path: str) -> Column:
    """The answers in a list for each row, none of which may be nested."""
    limits.CELLS.check(sum(map(len, rows)))
    with suppress(NestedCell):
        unmasked = (row.tolist() if isinstance(row, np.ma.MaskedArray) else row for row in rows)
        return Column.of(chain.from_iterable(unmasked))
    nested = (
        (i, j, a) for i, row in enumerate(rows) for j, a in enumerate(row, 1) if not is_label(a)
    )
    row, position, answer = next(nested)
    way = f"; a path such as {quoted(path + '[*][0]')} reaches into it" * bool(table.noun)
    if isinstance(answer, Mapping):
        way = f", or its field named with {option('label')}"
    raise BadValue(
        f"{table.place(row)} has nested answers: answer {position} must be one value{way}"
    )


def _listed_measure(table: Table, plan: Plan, role: str, rows: Any, names: Any) -> list[Any]:
    """Each record's scores, costs or verdicts: in a field of its own, or of each of its answers."""
    path, found = plan.roles[role], []
    for row, cell in enumerate(table.values(path)):
        if not isinstance(cell, NESTS) and (inner := follow([*rows[row]], path)) is not ABSENT:
            cell = inner
        if cell is ABSENT and role in plan.options.roles:
            raise BadValue(
                f"{role} is {quoted(path)}, but {table.place(row)} has no such field, "
                f"only {listed([*table.records[row]])}"
            )
        if names[row] and isinstance(cell, dict):
            cell = [cell.get(name) for name in names[row]]
        found.append(cell if len(rows[row]) else ())
    return found


def _arrays(table: Table, plan: Plan, notes: Notes) -> Gathered:
    """Rows of equal length are members' votes; rows of unequal length are repeated samples."""
    roles = plan.roles
    outputs = _as_array(table.values(roles["answers"]))
    shape: tuple[int, ...] = getattr(outputs, "shape", ())
    limits.CELLS.check(getattr(outputs, "size", 0))
    if len(shape) > 3 or (len(shape) > 1 and 0 in shape):
        raise BadValue(f"predictions must be {SHAPES}, got shape {shape}")
    if len(shape) == 3 or (len(shape) == 2 and outputs.dtype != object):
        sizes, answer = np.full(shape[0], shape[1]), outputs.reshape(-1, *shape[2:])
        is_numeric = outputs.dtype.kind == "f"
        if len(shape) == 2:
            keeps_floats = is_numeric and not plan.options.missing
            answer = np.ravel(np.ma.filled(answer, np.nan)) if keeps_floats else Column.of(answer)
    else:
        for row, cells in enumerate(outputs):
            if not is_sequence(cells):
                raise BadValue(f"predictions must be {SHAPES}, but row {row} is {quoted(cells)}")
        sizes = np.array([*map(len, outputs)], np.int64)
        answer = _answers(outputs, table, roles["answers"])
        is_numeric = not any(isinstance(cell, str) for row in outputs[:100] for cell in row)
    votes = replace(_votes(table, "samples", sizes, answer, None), is_numeric=is_numeric)
    if sizes.min() == sizes.max():
        votes = replace(votes, layout="wide", named=True)
    if "member" in roles:
        members = distinct_names([*map(str, table.column(roles["member"]).tolist())], notes)
        if len(members) != sizes.max():
            raise BadValue(f"found {counted(len(members), 'member')} for outputs of shape {shape}")
        votes = replace(votes, member=Column(votes.member.codes, members))
    if "classes" in roles:
        votes = replace(votes, classes=[*map(str, table.column(roles["classes"]).tolist())])
    return votes, {role: table.values(roles[role]) for role in MEASURED if role in roles}


def _as_array(rows: Any) -> Any:
    """Lists of lists of numbers as profiles. Anything else stays as it is."""
    first: Any = rows[0] if len(rows) and getattr(rows, "ndim", 1) == 1 else None
    if not (is_sequence(first) and len(first) and is_sequence(first[0])):
        return rows
    limits.CELLS.check(len(rows) * len(first) * len(first[0]))
    if len(first[0]) and is_label(first[0][0]):
        with suppress(TypeError, ValueError):
            return np.array(list(rows), dtype=float)
    raise BadValue(f"row 0 has nested answers; predictions must be {SHAPES}")


_LAYOUTS = {"wide": _wide, "long": _long, "lists": _lists}
