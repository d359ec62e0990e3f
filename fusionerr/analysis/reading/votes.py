"""The one table of votes with their scores, costs and verdicts, gathered from each layout."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.cells import ABSENT, NESTS, NestedCell, is_label, is_sequence
from fusionerr.analysis.reading.column import Column, concatenate
from fusionerr.analysis.reading.loading.grid import distinct_names
from fusionerr.analysis.reading.loading.memory import SHAPES, column_names
from fusionerr.analysis.reading.matching.numbers import credit, floats, has_decimal_commas, number
from fusionerr.analysis.reading.names import LABEL, among, key, named
from fusionerr.analysis.reading.notes import Notes, counted, option, quoted
from fusionerr.analysis.reading.paths import NAME_THE_ANSWERS, follow
from fusionerr.analysis.reading.plan import MEASURED, Plan
from fusionerr.analysis.reading.table import Place, Table
from fusionerr.analysis.reading.truths import truth_column
from fusionerr.exceptions import BadValue
from fusionerr.rules.coding import code_type
from fusionerr.rules.outputs import LARGEST

# Each measure's least and greatest value, and what a refusal says that it must be.
_RANGES = {
    "scores": (-LARGEST, LARGEST, "finite numbers"),
    "costs": (0, LARGEST, "finite numbers, 0 or more"),
    "correct": (0, 1, "verdicts such as true and false, 1 and 0, or C and I"),
}


@dataclass(eq=False)
class Votes:
    """Votes, stored item after item. Until a long table is `grouped`, each row is an item."""

    layout: str
    #: For each item: its number of votes, and its place in the input.
    sizes: NDArray[np.int64]
    place: Place
    #: For each vote: its member, and its answer. An array holds floats, or a profile in each row.
    member: Column
    answer: Any
    #: False where the members are only positions in a list of repeated samples.
    named: bool = True
    #: For each vote: any of "scores", "costs", "correct" and "profiles".
    measures: dict[str, Any] = field(default_factory=dict)
    #: Whether numbers among the answers may be probabilities.
    is_numeric: bool = True
    #: The names of the profiles' columns, where the input or the profiles have given them.
    classes: list[str] | None = None
    #: For each item: its id, and its truth.
    ids: Column | None = None
    truth: Column = field(default_factory=lambda: Column.blank(0))

    @cached_property
    def item(self) -> NDArray[np.int32]:
        """The item of each vote."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @property
    def is_array(self) -> bool:
        """Whether the members are the numbered columns of an array."""
        names = self.member.texts
        return self.layout == "wide" and names == [*map(str, range(len(names)))]

    @property
    def is_blank(self) -> NDArray[np.bool_]:
        """Whether each vote abstains, which a profile is not yet known to."""
        if isinstance(self.answer, Column):
            return self.answer.among({""})
        return np.isnan(self.answer) if self.answer.ndim == 1 else np.zeros(len(self.answer), bool)

    def take(self, votes: NDArray[Any], **changes: Any) -> "Votes":
        """Some of the votes, or all in another order."""
        measures = {role: values[votes] for role, values in self.measures.items()}
        taken = {"member": self.member[votes], "answer": self.answer[votes], "measures": measures}
        return replace(self, **taken | changes)

    def place_of_vote(self, vote: int) -> str:
        item = int(self.item[vote])
        which = f"vote {vote - self.sizes[:item].sum() + 1} of " if self.sizes.max() > 1 else ""
        return which + self.place(item)

    def read_decimal_commas(self, notes: Notes) -> None:
        """In the votes of a text file, put points in place of any decimal commas."""

        def pointed(text: Any) -> Any:
            is_number = isinstance(text, str) and number(text, decimal_comma=True) is not None
            return text.replace(",", ".") if is_number else text

        if has_decimal_commas(self.answer.used, self.truth.used):
            notes.read.append("commas in numbers are decimal commas")
            self.answer, self.truth = self.answer.map(pointed), self.truth.map(pointed)


def positions(sizes: NDArray[np.int64], names: list[str] | None = None) -> Column:
    """Each vote's position on its item, as its member. Without `names`, members are numbered."""
    if not sizes.any():
        raise BadValue("there are no votes")
    limits.CELLS.check(int(sizes.sum()))
    if sizes.min() == (most := int(sizes.max())):
        codes = np.tile(np.arange(most, dtype=code_type(most)), len(sizes))
    else:
        codes = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    return Column(codes.astype(code_type(most), copy=False), names or [*map(str, range(most))])


def gather(table: Table, plan: Plan) -> Votes:
    """The votes in a table, with an item for each row. From here on a blank is always ""."""
    layouts = {"wide": _wide, "long": _long, "lists": _arrays if table.is_arrays else _lists}
    votes, roles = layouts[plan.layout](table, plan), plan.roles
    rows, index = len(votes.sizes), None if plan.layout == "long" else table.index
    votes.ids = table.column(roles["item"]).as_whole_numbers() if "item" in roles else index
    path = roles.get("truth")
    votes.truth = Column.blank(rows) if path is None else truth_column(table, path, plan)
    for role, column in (("id", votes.ids), ("truth", votes.truth)):
        if column is not None and len(column) != rows:
            raise BadValue(f"found {counted(len(column), role)} for {counted(rows, 'item')}")
    if plan.layout == "lists" and path is not None and not table.is_arrays:
        _check_not_batches(table, path, votes.sizes)
    if isinstance(votes.answer, Column):
        votes.answer = plan.blanked(votes.answer)
    votes.measures = _measures(votes, table, plan) if votes.measures or plan.arrays else {}
    # Objects may list their members in any order.
    has_objects = votes.layout == "samples" and votes.named
    return votes.take(np.lexsort((votes.member.codes, votes.item))) if has_objects else votes


def _check_not_batches(table: Table, path: str, sizes: NDArray[np.int64]) -> None:
    """Truths that are as many as the answers, and repeat, are no aliases but several items'."""
    rows = table.values(path)
    if all(is_sequence(row) and len(row) == size for row, size in zip(rows, sizes, strict=True)):
        for row in (j for j, cells in enumerate(rows) if len({*cells}) < len(cells)):
            raise BadValue(
                f"{table.place(row)} has a truth in {quoted(path)} for each answer, so it holds "
                "columns and not one item; give each item a record of its own"
            )


def _wide(table: Table, plan: Plan) -> Votes:
    whole = concatenate([table.column(name) for name in plan.members])
    answer = replace(whole, codes=whole.codes.reshape(len(plan.members), -1).T.ravel())
    sizes = np.full(len(table), len(plan.members))
    return Votes("wide", sizes, table.place, positions(sizes, plan.members), answer)


def _long(table: Table, plan: Plan) -> Votes:
    roles, sizes = plan.roles, np.ones(len(table), np.int64)
    for name in (roles[role] for role in ("item", "member") if role in roles):
        for row in np.flatnonzero(table.column(name).among({""}))[:1]:
            raise BadValue(f"{table.place(row)} has nothing in {table.noun} {quoted(name)}")
    label = table.find(roles["label"], "label")
    answer = table.labels(label) if among(label, LABEL[-1:]) else table.column(label)
    member = table.column(roles["member"]) if "member" in roles else positions(sizes)
    member = member.as_whole_numbers().sorted()
    cells = {r: table.column(table.find(roles[r], r)) for r in MEASURED if r in roles}
    return Votes("long", sizes, table.place, member, answer, "member" in roles, cells)


def _lists(table: Table, plan: Plan) -> Votes:
    path, label = plan.roles["answers"], plan.roles.get("label")
    rows, names = [], []
    for row, cell in enumerate(table.values(path)):
        if cell is ABSENT:
            raise table.lacks(row, path, NAME_THE_ANSWERS)
        if not isinstance(cell, NESTS) and Column.of([cell]).used:
            raise BadValue(f"{table.place(row)} has {quoted(cell)} where a list should be")
        cell = cell if isinstance(cell, NESTS) else []
        rows.append([*cell.values()] if isinstance(cell, dict) else cell)
        names.append([*cell] if isinstance(cell, dict) else [])
    said, sizes = rows, np.array([*map(len, rows)])
    if label:
        said = [[follow(a, label) if isinstance(a, dict) else a for a in row] for row in rows]
    answer, field = _answers(said, table, path), quoted(label or path)
    for row, cells in enumerate(said if label or "." in path else ()):
        if any(cell is ABSENT for cell in cells):
            raise BadValue(f"{table.place(row)} has an answer without the field {field}")
    if "[" in path and len(answer) and not answer.used and not plan.tool:
        raise BadValue(f"{quoted(path)} finds only nulls; {NAME_THE_ANSWERS}")
    votes = Votes("samples", sizes, table.place, positions(sizes), answer, any(names), {}, False)
    if votes.named:
        for row in np.flatnonzero(sizes != [*map(len, names)])[:1]:
            raise BadValue(f"{table.place(row)} has a list, where other answers name their members")
        votes.member = Column.of([*chain(*names)]).sorted()
        if len(votes.member.texts) < len({*map(str, chain(*names))}):
            raise BadValue("two members' names differ only in the spaces around them")
    # A record's scores, costs or verdicts are a field of its own, or of each of its answers.
    for role in (role for role in MEASURED if role in plan.roles):
        votes.measures[role], path = [], plan.roles[role]
        for row, cell in enumerate(table.values(path)):
            if not isinstance(cell, NESTS) and (inner := follow([*rows[row]], path)) is not ABSENT:
                cell = inner
            if cell is ABSENT and role in plan.named:
                raise table.lacks(row, path, f"{option(role)} names the {role}")
            if names[row] and isinstance(cell, dict):
                cell = [cell.get(name) for name in names[row]]
            votes.measures[role].append(cell if sizes[row] else ())
    return votes


def _answers(rows: Any, table: Table, path: str) -> Column:
    """The answers in a list for each row, none of which may be nested."""
    limits.CELLS.check(sum(map(len, rows)))
    with suppress(NestedCell):
        unmasked = (row.tolist() if isinstance(row, np.ma.MaskedArray) else row for row in rows)
        return Column.of(chain.from_iterable(unmasked))
    cells = ((row, j, cell) for row, cells in enumerate(rows) for j, cell in enumerate(cells, 1))
    row, j, answer = next(each for each in cells if not is_label(each[2]))
    way = f"; a path such as {quoted(path + '[*][0]')} reaches into it" * bool(table.noun)
    if isinstance(answer, Mapping):
        way = f", or its field named with {option('label')}"
    raise BadValue(f"{table.place(row)} has nested answers: answer {j} must be one value{way}")


def _arrays(table: Table, plan: Plan) -> Votes:
    """Rows of equal length are members' votes; rows of unequal length are repeated samples."""
    roles, outputs = plan.roles, _as_array(table.values(plan.roles["answers"]))
    shape: tuple[int, ...] = getattr(outputs, "shape", ())
    limits.CELLS.check(getattr(outputs, "size", 0))
    if len(shape) > 3 or (len(shape) > 1 and 0 in shape):
        raise BadValue(f"predictions must be {SHAPES}, got shape {shape}")
    if len(shape) == 3 or (len(shape) == 2 and outputs.dtype != object):
        sizes, answer = np.full(shape[0], shape[1]), outputs.reshape(-1, *shape[2:])
        if len(shape) == 2:
            keeps_floats = outputs.dtype.kind == "f" and not plan.missing
            answer = np.ravel(np.ma.filled(answer, np.nan)) if keeps_floats else Column.of(answer)
    else:
        for row, cells in enumerate(outputs):
            if not is_sequence(cells):
                raise BadValue(f"predictions must be {SHAPES}, but row {row} is {quoted(cells)}")
        sizes = np.array([*map(len, outputs)], np.int64)
        answer = _answers(outputs, table, roles["answers"])
    members, classes = (
        table.column(roles[role]).map(str).tolist() if role in roles else None
        for role in ("member", "classes")
    )
    member = positions(sizes, distinct_names(members or [], plan.notes))
    if len(member.texts) != sizes.max():
        raise BadValue(f"found {counted(len(member.texts), 'member')} for outputs of shape {shape}")
    is_even = bool(sizes.min() == sizes.max())
    cells = {role: table.values(roles[role]) for role in MEASURED if role in roles}
    layout, is_numeric = "wide" if is_even else "samples", getattr(answer, "is_numeric", True)
    return Votes(layout, sizes, table.place, member, answer, is_even, cells, is_numeric, classes)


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


def _measures(votes: Votes, table: Table, plan: Plan) -> dict[str, NDArray[np.float64]]:
    """The numbers in the measures' cells, which the votes hold by row, and in the given arrays."""
    commas = bool(votes.measures) and any(
        isinstance(cells, Column) and has_decimal_commas(cells.used[:1000])
        for name, cells in table.cells.items()
        if name not in (plan.roles.get("item"), plan.roles.get("member"))
    )
    measures = {}
    for role, rows in (votes.measures | plan.arrays).items():
        is_tools = plan.tool is not None and role not in {*plan.named, *plan.arrays}
        try:
            measures[role] = _numbers(role, _by_vote(role, rows, votes, plan), votes, commas)
        except BadValue as refusal:
            # Tools write placeholders for what they did not measure.
            if not is_tools or role == "correct":
                raise
            plan.notes.dropped.append(f"the {role}, since {str(refusal).partition(';')[0]}")
        if is_tools and role == "correct" and (odd := votes.is_blank & (measures[role] == 1)).any():
            raise BadValue(
                f"{plan.tool} counts {votes.place_of_vote(odd.argmax())} as right, but "
                f"{quoted(plan.roles['label'])} has no answer there; name the answers with "
                f"{option('label')} and the verdicts with {option('correct')}"
            )
    return measures


def _by_vote(role: str, rows: Any, votes: Votes, plan: Plan) -> Any:
    """A cell for each vote, from an entry for each row. A table's columns go by their names."""
    names, sizes = column_names(rows), votes.sizes
    rows = rows if isinstance(rows, Column | list | tuple) else np.asanyarray(rows)
    if len(rows) != len(sizes):
        each = f"each of the {len(sizes):,} {'rows' if plan.layout == 'long' else 'items'}"
        raise BadValue(f"{role} must have an entry for {each}, got {len(rows):,}")
    if plan.layout == "long":
        return rows
    if names and votes.named and {*map(key, votes.member.texts)} <= {*map(key, names)}:
        rows = rows[:, [names.index(named(names, n, "a member")) for n in votes.member.texts]]
        return rows.ravel() if votes.layout == "wide" else rows[votes.item, votes.member.codes]
    for member, own in zip(votes.member.texts, names if votes.named else (), strict=False):
        naming = re.compile(rf"(?i)(?<![a-z0-9]){re.escape(member)}(?![a-z0-9])")
        if not (member.isdecimal() or naming.search(own)) and any(map(naming.search, names)):
            raise BadValue(f"the columns of {role} must have the members' names, or their order")
    is_array = isinstance(rows, np.ndarray) and rows.ndim > 1
    lengths = rows.shape[1] if is_array else [len(row) if is_sequence(row) else -1 for row in rows]
    for item in np.flatnonzero(lengths != sizes)[:1].tolist():
        found = f"{len(rows[item]):,}" if is_sequence(rows[item]) else "no list of them"
        raise BadValue(
            f"{role} must have a number for each vote, but {votes.place(item)} has "
            f"{counted(int(sizes[item]), 'vote')} and {found}"
        )
    return rows.reshape(-1, *rows.shape[2:]) if is_array else [*chain.from_iterable(rows)]


def _numbers(role: str, cells: Any, votes: Votes, decimal_comma: bool) -> NDArray[np.float64]:
    """The number in each vote's cell. A blank needs no score and no verdict.

    `decimal_comma` says that another column has decimal commas, so a point may mark thousands.
    """
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf":
        values = np.ma.filled(cells.astype(float), np.nan)
    else:
        cells = [*cells] if isinstance(cells, np.ndarray) else cells
        cells = Table({role: cells}, votes.place_of_vote).column(role)
        read = credit if role == "correct" else partial(floats, decimal_comma=decimal_comma)
        values = read(cells.texts)[cells.codes]
    low, high, wanted = _RANGES[role]
    unfit, is_blank = ~((values >= low) & (values <= high)), votes.is_blank
    if role != "costs":
        values[is_blank & unfit if role == "correct" else is_blank] = 0
        unfit &= ~is_blank
    for vote in np.flatnonzero(unfit)[:1].tolist():
        text = str(cells.at(vote) if isinstance(cells, Column) else cells[vote])
        way = f"; mend it, or leave the column out with {option('ignore')}"
        if "," in text or (decimal_comma and "." in text):
            way = "; write all numbers with one decimal mark, and none for thousands"
        held = "nothing or NaN" if text in ("", "nan") else quoted(text)
        raise BadValue(f"{role} must be {wanted}, but {votes.place_of_vote(vote)} has {held}{way}")
    # Adding 0 makes one number of 0 and -0.
    return values + 0.0
