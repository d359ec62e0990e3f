"""Scores, costs and verdicts: a number that goes with each vote."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.column import Column, Text, is_run
from fusionerr.analysis.reading.labels import canonical, has_decimal_commas
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import counted, quoted
from fusionerr.rules.outputs import LARGEST

#: "scores", "costs" or "correct", with a float for each vote.
Measures = dict[str, NDArray[np.float64]]
Place = Callable[[int], str]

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


def measure(
    role: str, cells: Any, votes: Column, options: Options, place: Place, commas: bool = False
) -> np.ndarray:
    """The numbers in a `Column` or a flat array. A blank needs no score and no verdict.

    `commas` says that another column has decimal commas, so that a point may mark thousands.
    """
    values = _numbers(cells, commas, role) if isinstance(cells, Column) else cells.astype(float)
    low, high = -LARGEST * (role == "scores"), 1 if role == "correct" else LARGEST
    unfit = ~((values >= low) & (values <= high))
    for blank in {"", *options.missing} if role != "costs" else ():
        blanks = votes.equals(blank)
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
        raise ValueError(f"{role} must be {wanted}, but {place(vote)} has {found}{way}")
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


def by_item(sizes: Any, name: Callable[[int], str]) -> Place:
    """The place of a vote, from that of its item."""

    def place(vote: int) -> str:
        item = int(np.searchsorted(np.cumsum(sizes), vote, side="right"))
        return f"vote {vote - sum(sizes[:item]) + 1} of {name(item)}"

    return place


def given_by_item(
    votes: Column, sizes: np.ndarray, options: Options, members: list[str] | None = None
) -> Measures:
    """Those that were given as arrays, with a row for each item in the order of the source."""
    found = {}
    for role, given in options.measure_arrays.items():
        rows: Any = given if isinstance(given, list | tuple) else np.asanyarray(given)
        names = [*map(str, getattr(given, "column_names", getattr(given, "columns", ())))]
        if members and {*members} <= {*names}:
            rows = rows[:, [names.index(name) for name in members]]
        if len(rows) != len(sizes):
            raise ValueError(
                f"{role} must have a row for each of the {len(sizes):,} items, got {len(rows):,}"
            )
        is_table = isinstance(rows, np.ndarray) and rows.ndim > 1
        lengths = rows.shape[1] if is_table else [len(r) if is_run(r) else -1 for r in rows]
        for item in np.flatnonzero(lengths != sizes)[:1].tolist():
            check_count(role, rows[item], int(sizes[item]), f"row {item}")
        cells = rows.reshape(-1, *rows.shape[2:]) if is_table else [x for r in rows for x in r]
        place = by_item(sizes, lambda item: f"row {item}")
        found[role] = measure(role, _cells(role, cells, place), votes, options, place)
    return found


def given_by_row(votes: Column, options: Options, place: Place) -> Measures:
    """Those that were given as arrays beside a long table."""
    found = {}
    for role, cells in options.measure_arrays.items():
        if len(cells) != len(votes):
            raise ValueError(
                f"{role} must have a number for each of the {len(votes):,} rows, got {len(cells):,}"
            )
        found[role] = measure(role, _cells(role, cells, place), votes, options, place)
    return found


def check_count(role: str, row: Any, votes: int, place: str) -> None:
    """Refuse an item's scores or costs, unless they are a list with one for each vote."""
    if not is_run(row) or len(row) != votes:
        found = f"{len(row):,}" if is_run(row) else "no list of them"
        raise ValueError(
            f"{role} must have a number for each vote, but {place} has "
            f"{counted(votes, 'vote')} and {found}"
        )


def check_index(source: Any, options: Options) -> None:
    """Arrays go by position, which would not be what is meant where two indices differ."""
    for role, given in options.measure_arrays.items():
        if _is_pandas(source) and _is_pandas(given) and not source.index.equals(given.index):
            raise ValueError(f"{role} must have the index of the predictions; reindex them by it")


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _cells(role: str, cells: Any, place: Place) -> Column | np.ndarray:
    if not isinstance(cells, list | tuple):
        cells = np.asanyarray(cells)
        if cells.ndim == 1 and cells.dtype.kind in "biuf":
            return np.ma.filled(cells.astype(float), np.nan)
    return as_column(role, cells, place)


def as_column(role: str, cells: Any, place: Place) -> Column:
    """The cells, none of which may be a list."""
    with suppress(TypeError):
        return Column.of(list(cells))
    vote = next((j for j, cell in enumerate(cells) if is_run(cell) or not cell.__hash__), 0)
    raise ValueError(f"{role} must be one number for each vote, but {place(vote)} has several")
