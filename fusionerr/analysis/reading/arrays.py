"""Outputs and truths that are already in memory: arrays, lists, mappings and frames."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import (
    Aliases,
    Coder,
    Column,
    column_names,
    is_label,
    is_run,
    spell,
)
from fusionerr.analysis.reading.logs import log_tool
from fusionerr.analysis.reading.measures import by_item
from fusionerr.analysis.reading.names import ANSWERS, Options, among
from fusionerr.analysis.reading.notes import TRUTH_OR_NONE, Notes, quoted
from fusionerr.analysis.reading.profiles import (
    of_class_one,
    probabilities,
    read_profiles,
    with_supports,
)
from fusionerr.analysis.reading.sheet import Sheet, distinct_names
from fusionerr.analysis.reading.truths import NO_TRUTHS, Truths, truths_in
from fusionerr.exceptions import BadType, BadValue

_SHAPES = "labels (N, L), a list of votes for each item, or profiles (N, L, c)"


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") or isinstance(value, Mapping)


def _columns(frame: Any) -> list[tuple[Any, Any]]:
    if hasattr(frame, "items"):
        return list(frame.items())
    if hasattr(frame, "column_names"):
        return list(zip(frame.column_names, frame.columns, strict=True))
    return [(name, frame[name]) for name in frame.columns]


def _listed(cells: Any) -> Any:
    if not hasattr(cells, "to_pylist"):
        return cells.to_list() if hasattr(cells, "to_list") else cells
    # pyarrow gives a map as a list of pairs.
    is_map = hasattr(cells.type, "key_type")
    return [dict(cell or ()) if is_map else cell for cell in cells.to_pylist()]


def as_records(frame: Any, options: Options) -> list[dict[Any, Any]] | None:
    """The rows of a frame whose cells hold lists or objects, or None if it is a plain table."""
    pairs = _columns(frame)
    if not all(is_run(cells) or hasattr(cells, "__array__") for _, cells in pairs):
        return None
    heads = ((name, _listed(getattr(cells, "iloc", cells)[:20])) for name, cells in pairs)
    nested = any(
        not options.is_truth(name) and not all(map(is_label, head)) for name, head in heads
    )
    names = [name for name, _ in pairs]
    if not (nested or options.answers or log_tool(names)) or len({len(c) for _, c in pairs}) != 1:
        return None
    rows = zip(*(_listed(cells) for _, cells in pairs), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


class Stack(NamedTuple):
    """Outputs with items first, and the names that they came with."""

    outputs: np.ndarray
    members: list[str] | None
    classes: list[str] | None


def by_member(source: Any, truths: Truths | None) -> Stack | None:
    """None unless there is an array for each member."""
    named = isinstance(source, Mapping)
    parts = list(source.values()) if named else source
    if not isinstance(parts, list | tuple) or not parts or not all(map(is_run, parts)):
        return None
    if named and any(among(name, ANSWERS) for name in source):
        return None
    # A Series has an index that stacking would pass over.
    if hasattr(parts[0], "iloc") and parts[0].ndim == 1:
        return None
    if not hasattr(parts[0], "shape") and not (len(parts[0]) and _nests_twice(parts)):
        return None
    if not named:
        count = len(parts[0]) if truths is None or truths is NO_TRUTHS else len(truths.values)
        few = truths is not NO_TRUTHS or (len(parts) < count and np.ndim(parts[0]) == 2)
        if len(parts) == count or len(parts[0]) != count or not few:
            return None
    limits.CELLS.check(len(parts) * len(parts[0]) * np.size(next(iter(parts[0]), 0)))
    shapes = sorted({np.shape(part) for part in parts if hasattr(part, "shape")})
    if not named and len(shapes) > 1:
        raise BadValue(f"the members' arrays must have one shape, got {shapes[0]} and {shapes[1]}")
    classes = column_names(parts[0])
    parts = _aligned(parts) if classes else parts
    with suppress(ValueError):
        stacked = np.stack([np.asarray(part) for part in parts], axis=1)
        if (stacked.ndim == 3 and stacked.dtype.kind == "f") or (stacked.ndim == 2 and not named):
            true = {*map(str, truths.values.used)} if truths else set()
            members = [*map(str, source)] if named else None
            return Stack(stacked, members, classes if classes and true <= {*classes} else None)
    return None


def _aligned(frames: Any) -> list[Any]:
    """Frames of probabilities name their classes, and need not have them in one order."""
    check_index(frames[0], {f"member {j}": frame for j, frame in enumerate(frames)})
    classes = column_names(frames[0])
    if any(sorted(column_names(frame)) != sorted(classes) for frame in frames):
        return [*map(np.asarray, frames)]
    return [np.asarray(f)[:, [*map(column_names(f).index, classes)]] for f in frames]


def frame_sheet(frame: Any, options: Options, notes: Notes) -> Sheet:
    """A table of pandas, polars or pyarrow, or a mapping from each column's name to its cells."""
    pairs = _columns(frame)
    if not pairs:
        raise BadValue("there are no columns")
    limits.COLUMNS.check(len(pairs))
    names = distinct_names([str(spell(str(name))) for name, _ in pairs], notes)
    columns = {}
    for name, (_, cells) in zip(names, pairs, strict=True):
        if isinstance(cells, str | bytes | Mapping) or not hasattr(cells, "__len__"):
            raise BadType(f"column {quoted(name)} must be a list of labels, got {quoted(cells)}")
        limits.CELLS.check(len(cells) * len(pairs))
        if len(cells) != len(pairs[0][1]) or not len(cells):
            raise BadValue(
                f"columns must be equally long and not empty, but {quoted(name)} has {len(cells)}"
            )
        columns[name] = labels_in(cells, f"column {quoted(name)}", options.is_truth(name))
    return Sheet(columns, lambda row: f"row {row}", _index(frame))


def check_index(source: Any, others: dict[str, Any]) -> None:
    """Arrays go by position, which would not be what is meant where two indices differ."""
    for name, other in others.items():
        indexed = hasattr(source, "iloc") and hasattr(other, "iloc")
        if indexed and not source.index.equals(other.index):
            raise BadValue(f"{name} must have the index of the predictions; reindex them by it")


def _index(values: Any) -> Column | None:
    if not hasattr(values, "iloc"):
        return None
    index = values.index
    if index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index))):
        return None
    return Column.of(index.map(str) if index.nlevels > 1 else index)


def labels_in(values: Any, subject: str, is_truth: bool = False) -> Column:
    try:
        column = Column.of(values)
    except TypeError:
        with suppress(TypeError):
            if is_truth:
                return Column.of([*map(Aliases.of, _listed(values))])
        row = next((i for i, value in enumerate(values) if not is_label(value)), 0)
        raise BadValue(f"{subject} has nested values at position {row}, not a label") from None
    if len(column) != len(values):
        raise BadValue(f"{subject} must be one label for each item, got shape {np.shape(values)}")
    return column


def given_truths(truth: Any, options: Options, notes: Notes) -> Truths:
    """Truths in order, by id in a mapping or a Series, or as rows with a single 1."""
    if isinstance(truth, Mapping):
        return Truths(labels_in([*truth.values()], "truth", True), labels_in(list(truth), "truth"))
    if is_frame(truth):
        return truths_in(frame_sheet(truth, Options(), notes), options)
    if hasattr(truth, "iloc"):
        return Truths(labels_in(truth, "truth", True), _index(truth), str(truth.name), loose=True)
    if hasattr(truth, "null_count"):
        truth = _listed(truth)
    elif hasattr(truth, "__array__"):
        truth = np.asanyarray(truth)
    if not is_run(truth):
        raise BadType(f"truth must be a label for each item, a name or a path, got {quoted(truth)}")
    with suppress(ValueError):
        rows = np.asarray(truth if len(truth) and is_run(truth[0]) else [])
        if rows.ndim == 2 and rows.shape[1] > 1:
            ones = rows == 1
            if (ones | (rows == 0)).all() and (ones.sum(axis=1) == 1).all():
                truth = ones.argmax(axis=1)
                notes.read.append("truths are one-hot rows")
            elif rows.dtype.kind in "OUS":
                truth = list(truth)
    return Truths(labels_in(truth, "truth", True))


def read_array(
    outputs: Any, truths: Truths | None, options: Options, notes: Notes, items: Column | None = None
) -> Ballots:
    """Rows of equal length are members' votes; rows of unequal length are repeated samples."""
    items = items or _index(outputs)
    if hasattr(outputs, "__array__"):
        outputs = np.asanyarray(outputs)
        limits.CELLS.check(outputs.size)
    if not is_run(outputs):
        raise BadType(f"predictions must be a path, a frame, {_SHAPES}, got {quoted(outputs)}")
    if truths is None and options.needs_truth:
        raise BadValue(f"no truth found: give a label for each item, or a file, as {TRUTH_OR_NONE}")
    truths = truths or NO_TRUTHS
    if not len(outputs):
        raise BadValue("there are no votes")
    shape: tuple[int, ...] = getattr(outputs, "shape", ())
    if len(shape) > 1 and shape[0] != len(truths.values) == shape[1] and truths.items is None:
        raise BadValue(
            f"predictions have shape {shape} but there are {shape[1]:,} truths; "
            "items come first, so swap the first two axes"
        )
    truth = truths.of(items, len(outputs), notes)
    if len(shape) < 2 and _nests_twice(outputs):
        outputs = _stacked(outputs)
        shape = outputs.shape
    if len(shape) > 3 or 0 in shape:
        raise BadValue(f"predictions must be {_SHAPES}, got shape {shape}")
    if len(shape) == 3:
        ballots = replace(read_profiles(outputs, truth, options, notes), items=items)
    elif len(shape) == 2 and outputs.dtype != object:
        ballots = Ballots("wide", NO_TRUTHS.values, np.full(shape[0], shape[1]), truth, items)
        if outputs.dtype.kind == "f" and not options.missing:
            ballots = of_class_one(ballots, np.ma.filled(outputs, np.nan), options, notes)
        if ballots.profiles is None:
            ballots = replace(ballots, votes=Column.of(outputs))
    else:
        votes, sizes = _ragged(outputs)
        even = bool(sizes.min() == sizes.max())
        ballots = Ballots("wide" if even else "samples", votes, sizes, truth, items, named=even)
        texts = (isinstance(vote, str) for row in outputs for vote in row)
        if even and probabilities(votes.used) and not any(texts):
            ballots = with_supports(ballots, options, notes)
    measures = by_item(options.measure_arrays, ballots.votes, ballots.sizes, options)
    return replace(ballots, measures=measures)


def _nests_twice(rows: Any) -> bool:
    first = next(iter(rows))
    return is_run(first) and len(first) > 0 and is_run(next(iter(first)))


def _stacked(rows: Any) -> np.ndarray:
    inner = rows
    for _ in range(3):
        inner = next(iter(inner), None) if is_run(inner) else None
    first = next(iter(rows))
    limits.CELLS.check(len(rows) * len(first) * len(next(iter(first))))
    if not is_run(inner):
        with suppress(TypeError, ValueError):
            return np.array(list(rows), dtype=float)
    raise BadValue(f"predictions have nested answers in row 0; they must be {_SHAPES}")


def _ragged(rows: Any) -> tuple[Column, np.ndarray]:
    for i, row in enumerate(rows):
        if type(row) is not list and not is_run(row):
            raise BadValue(f"predictions must be {_SHAPES}, but row {i} is {quoted(row)}")
    sizes = np.array([len(row) for row in rows])
    limits.CELLS.check(int(sizes.sum()))
    votes = Coder()
    try:
        for row in rows:
            votes.extend(row.tolist() if isinstance(row, np.ma.MaskedArray) else row)
        return votes.column(), sizes
    except TypeError:
        i = next((i for i, row in enumerate(rows) if not all(map(is_label, row))), 0)
        raise BadValue(f"predictions have nested answers in row {i}") from None
