"""Scores, costs and verdicts: a number that goes with each vote."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.cells import NestedCell, is_label, is_sequence
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.loading.memory import column_names
from fusionerr.analysis.reading.matching.numbers import floats, has_decimal_commas
from fusionerr.analysis.reading.names import key
from fusionerr.analysis.reading.notes import counted, option, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.table import Place, Table
from fusionerr.exceptions import BadValue
from fusionerr.rules.outputs import LARGEST

if TYPE_CHECKING:
    from fusionerr.analysis.reading.votes import Votes

_CREDIT = {
    **dict.fromkeys(["true", "t", "c", "correct", "yes", "y", "right", "pass", "passed"], 1.0),
    **dict.fromkeys(["false", "f", "i", "incorrect", "no", "n", "wrong", "fail", "failed"], 0.0),
    **dict.fromkeys(["p", "partial"], 0.5),
}
# Each role's least and greatest value, and what a refusal says that it must be.
_RANGES = {
    "scores": (-LARGEST, LARGEST, "finite numbers"),
    "costs": (0, LARGEST, "finite numbers, 0 or more"),
    "correct": (0, 1, "verdicts such as true and false, 1 and 0, or C and I"),
}


def credit(cells: Column) -> NDArray[np.float64]:
    """Each verdict as a number from 0 to 1, or nan for a cell that is none."""
    pairs = zip(cells.texts, floats(cells.texts).tolist(), strict=True)
    return np.array([_CREDIT.get(key(text), number) for text, number in pairs])[cells.codes]


def read_measures(votes: "Votes", table: Table, plan: Plan) -> dict[str, NDArray[np.float64]]:
    """The numbers in the measures' cells, which the votes hold by row, and in the given arrays."""
    answer, is_long, measures = votes.answer, plan.layout == "long", {}
    if isinstance(answer, Column):
        blank = answer.among({""})
    else:
        blank = np.isnan(answer) if answer.ndim == 1 else np.zeros(len(answer), bool)
    place = table.place if is_long else votes.place_of_vote
    commas = bool(votes.measures) and any(
        isinstance(cells, Column) and has_decimal_commas(cells.used[:1000])
        for name, cells in table.cells.items()
        if name not in (plan.roles.get("item"), plan.roles.get("member"))
    )
    for role, rows in (votes.measures | plan.arrays).items():
        is_tools = plan.tool is not None and role not in {*plan.named, *plan.arrays}
        try:
            cells = rows if is_long else _flattened(role, rows, votes, plan.members)
            measures[role] = _numbers(role, cells, blank, place, commas)
        except BadValue as refusal:
            # Tools write placeholders for what they did not measure.
            if not is_tools or role == "correct":
                raise
            plan.notes.dropped.append(f"the {role}, since {str(refusal).partition(';')[0]}")
        if is_tools and role == "correct" and (right := blank & (measures[role] == 1)).any():
            raise BadValue(
                f"{plan.tool} counts {place(right.argmax())} as right, but "
                f"{quoted(plan.roles['label'])} has no answer there; name the answers with "
                f"{option('label')} and the verdicts with {option('correct')}"
            )
    return measures


def _flattened(role: str, rows: Any, votes: "Votes", members: list[str]) -> Any:
    """A cell for each vote, from a row for each item. A table's columns go by their names."""
    names, sizes = column_names(rows), votes.sizes
    rows = rows if isinstance(rows, list | tuple) else np.asanyarray(rows)
    if members and {*members} <= {*names}:
        rows = rows[:, [names.index(name) for name in members]]
    if len(rows) != (items := len(sizes)):
        raise BadValue(f"{role} must have a row for each of the {items:,} items, got {len(rows):,}")
    is_array = isinstance(rows, np.ndarray) and rows.ndim > 1
    lengths = rows.shape[1] if is_array else [len(row) if is_sequence(row) else -1 for row in rows]
    for item in np.flatnonzero(lengths != sizes)[:1].tolist():
        found = f"{len(rows[item]):,}" if is_sequence(rows[item]) else "no list of them"
        raise BadValue(
            f"{role} must have a number for each vote, but {votes.place(item)} has "
            f"{counted(int(sizes[item]), 'vote')} and {found}"
        )
    return rows.reshape(-1, *rows.shape[2:]) if is_array else [x for row in rows for x in row]


def _numbers(role: str, cells: Any, is_blank: Any, place: Place, decimal_comma: bool) -> Any:
    """The number in each vote's cell. A blank needs no score and no verdict.

    `decimal_comma` says that another column has decimal commas, so a point may mark thousands.
    """
    if (found := len(cells)) != (rows := len(is_blank)):
        raise BadValue(f"{role} must have a number for each of the {rows:,} rows, got {found:,}")
    cells = cells if isinstance(cells, Column | list | tuple) else np.asanyarray(cells)
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf":
        values = np.ma.filled(cells.astype(float), np.nan)
    else:
        try:
            cells = cells if isinstance(cells, Column) else Column.of(list(cells))
        except NestedCell:
            vote = next(j for j, cell in enumerate(cells) if not is_label(cell))
            raise BadValue(
                f"{role} must be single numbers, but {place(vote)} has several"
            ) from None
        numbers = floats(cells.texts, decimal_comma=decimal_comma)
        values = credit(cells) if role == "correct" else numbers[cells.codes]
    low, high, wanted = _RANGES[role]
    unfit = ~((values >= low) & (values <= high))
    if role != "costs":
        values[is_blank & unfit if role == "correct" else is_blank] = 0
        unfit &= ~is_blank
    for vote in np.flatnonzero(unfit)[:1].tolist():
        text = str(cells.at(vote) if isinstance(cells, Column) else cells[vote])
        way = f"; mend it, or leave the column out with {option('ignore')}"
        if "," in text or (decimal_comma and "." in text):
            way = "; write all numbers with one decimal mark, and none for thousands"
        held = "nothing or NaN" if text in ("", "nan") else quoted(text)
        raise BadValue(f"{role} must be {wanted}, but {place(vote)} has {held}{way}")
    # Adding 0 makes one number of 0 and -0.
    return values + 0.0
