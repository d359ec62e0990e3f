"""Scores, costs and verdicts: a number that goes with each vote."""

import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.column import Column, Text, column_names, is_label, is_run
from fusionerr.analysis.reading.labels import canonical, has_decimal_commas
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import counted, quoted
from fusionerr.analysis.reading.sheet import Place
from fusionerr.exceptions import BadValue
from fusionerr.rules.outputs import LARGEST

#: "scores", "costs" or "correct", with a float for each vote.
Measures = dict[str, NDArray[np.float64]]

_THOUSANDS = {
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+"),
}
_CREDIT = {
    **dict.fromkeys(["true", "t", "c", "correct", "yes", "y", "right", "pass", "passed"], 1.0),
    **dict.fromkeys(["false", "f", "i", "incorrect", "no", "n", "wrong", "fail", "failed"], 0.0),
    **dict.fromkeys(["p", "partial"], 0.5),
}
_JUDGEMENT = re.compile(r"(?is)^.*judge?ment\W*(yes|no)\b.*")


def by_vote(
    given: dict[str, Any], votes: Column, options: Options, place: Place, commas: bool = False
) -> Measures:
    """From a `Column`, a list or an array for each role, with a cell for each vote.

    `commas` says that another column has decimal commas, so that a point may mark thousands.
    """
    found = {}
    for role, cells in given.items():
        if len(cells) != len(votes):
            raise BadValue(
                f"{role} must have a number for each of the {len(votes):,} rows, got {len(cells):,}"
            )
        with options.leniently(role):
            found[role] = _checked(role, _cells(role, cells, place), votes, options, place, commas)
    return found


def by_item(
    given: dict[str, Any],
    votes: Column,
    sizes: np.ndarray,
    options: Options,
    members: list[str] | None = None,
    item_place: Place = "row {}".format,
) -> Measures:
    """From a table for each role, with a row for each item in the order of the source."""

    def place(vote: int) -> str:
        item = int(sizes.cumsum().searchsorted(vote, side="right"))
        return f"vote {vote - sizes[:item].sum() + 1} of {item_place(item)}"

    flat = {}
    for role, rows in given.items():
        with options.leniently(role):
            flat[role] = _flattened(role, rows, sizes, members, item_place)
    return by_vote(flat, votes, options, place)


def _flattened(
    role: str, table: Any, sizes: np.ndarray, members: list[str] | None, place: Place
) -> Any:
    rows: Any = table if isinstance(table, list | tuple) else np.asanyarray(table)
    names = column_names(table)
    if members and {*members} <= {*names}:
        rows = rows[:, [names.index(name) for name in members]]
    if len(rows) != len(sizes):
        raise BadValue(
            f"{role} must have a row for each of the {len(sizes):,} items, got {len(rows):,}"
        )
    is_array = isinstance(rows, np.ndarray) and rows.ndim > 1
    lengths = rows.shape[1] if is_array else [len(row) if is_run(row) else -1 for row in rows]
    for item in np.flatnonzero(lengths != sizes)[:1].tolist():
        found = f"{len(rows[item]):,}" if is_run(rows[item]) else "no list of them"
        raise BadValue(
            f"{role} must have a number for each vote, but {place(item)} has "
            f"{counted(int(sizes[item]), 'vote')} and {found}"
        )
    return rows.reshape(-1, *rows.shape[2:]) if is_array else [x for row in rows for x in row]


def _cells(role: str, cells: Any, place: Place) -> Column | np.ndarray:
    """Floats where the cells are plain numbers, and otherwise their texts."""
    if isinstance(cells, Column):
        return cells
    if not isinstance(cells, list | tuple):
        cells = np.asanyarray(cells)
        if cells.ndim == 1 and cells.dtype.kind in "biuf":
            return np.ma.filled(cells.astype(float), np.nan)
    with suppress(TypeError):
        return Column.of(list(cells))
    vote = next((j for j, cell in enumerate(cells) if not is_label(cell)), 0)
    raise BadValue(f"{role} must be one number for each vote, but {place(vote)} has several")


def _checked(
    role: str, cells: Any, votes: Column, options: Options, place: Place, commas: bool
) -> np.ndarray:
    """A blank needs no score and no verdict."""
    values = _numbers(cells, commas, role) if isinstance(cells, Column) else cells
    low, high = -LARGEST * (role == "scores"), 1 if role == "correct" else LARGEST
    unfit = ~((values >= low) & (values <= high))
    if role != "costs":
        blanks = votes.among(options.blanks)
        values[blanks & unfit if role == "correct" else blanks] = 0
        unfit &= ~blanks
    if unfit.any():
        vote = int(unfit.argmax())
        text = str(cells[vote])
        wanted = "finite numbers" + ", 0 or more" * (role == "costs")
        if role == "correct":
            wanted = "verdicts such as true and false, 1 and 0, or C and I"
        unsure = "," in text or bool(commas and _THOUSANDS["."].fullmatch(text))
        way = "; write all numbers with one decimal mark, and none for thousands" * unsure
        found = "nothing or NaN" if text in ("", "nan") else quoted(text)
        raise BadValue(f"{role} must be {wanted}, but {place(vote)} has {found}{way}")
    # Adding 0 makes one number of 0 and -0.
    return values + 0.0


def _numbers(column: Column, commas_beside: bool, role: str) -> np.ndarray:
    """The column's numbers, with nan for a text that is none, or could be either of two."""
    texts = [*map(str, column.used)]
    decimal_comma = has_decimal_commas(column.used)
    grouped = any("." in text or text.count(",") > 1 for text in texts)

    def number(text: Text) -> float:
        if role == "correct" and (word := canonical(_JUDGEMENT.sub(r"\1", str(text)))) in _CREDIT:
            return _CREDIT[str(word)]
        if _THOUSANDS[","].fullmatch(str(text)) and grouped:
            text = str(text).replace(",", "")
        elif "," in str(text):
            text = str(text).replace(",", ".") if decimal_comma else ""
        elif commas_beside and _THOUSANDS["."].fullmatch(str(text)):
            return math.nan
        with suppress(ValueError):
            return float(text)
        return float(found) if isinstance(found := canonical(text), Decimal) else math.nan

    return np.array([*map(number, column.texts)])[column.codes]
