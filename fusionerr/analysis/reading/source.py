"""The one way in: whatever holds an ensemble's outputs becomes an `Ensemble`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.reading import arrays, json_text, npz, records, storage
from fusionerr.analysis.reading.ballots import Ballots, assemble
from fusionerr.analysis.reading.column import is_run
from fusionerr.analysis.reading.delimited import read_delimited
from fusionerr.analysis.reading.long import long_roles, read_long
from fusionerr.analysis.reading.measures import check_index, given_by_item
from fusionerr.analysis.reading.names import ANSWERS, TRUTH, Options, among, named
from fusionerr.analysis.reading.notes import Notes, option, quoted
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import Truths, truths_in
from fusionerr.analysis.reading.wide import read_wide
from fusionerr.analysis.reading.workbook import read_workbook

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".npy", ".npz", ".gz"}


def read(source: Any, truth: Any = None, **given: Any) -> Ensemble:
    """Read a file, an array, a ragged list, a DataFrame or decision profiles.

    `truth` is the truths themselves, the name of their column, field or array, or a file.
    The keywords are those of `Options`.

    >>> ensemble = read([["b", "a", None], [1, 1.0, "1"]], ["a", 1])
    >>> ensemble.labels, ensemble.table.tolist(), ensemble.truth.tolist()
    (('1', 'a', 'b'), [[2, 1, -1], [0, 0, 0]], [1, 0])
    """
    for name in ("correct", "extract", "keep"):
        if given.pop(name, None) is not None:
            raise ValueError(f"{name} is not read yet")
    options, notes = Options.checked(**given), Notes()

    truths = None
    if _is_truth_file(truth):
        truths = _truth_file(_path(truth), options, notes)
    elif isinstance(truth, str) or (isinstance(truth, int) and arrays.is_frame(source)):
        options = replace(options, truth=str(truth))
    elif truth is not None:
        truths = arrays.given_truths(truth, options, notes)

    if not isinstance(source, str | os.PathLike):
        ballots = _from_memory(source, truths, options, notes)
        return assemble(ballots, "arrays", options, notes, decimal_comma=False)
    path = _path(source)
    with _naming(path):
        kind, value = _contents(path, options, notes)
        if kind == "arrays":
            ballots = npz.read_arrays(value, truths, options, notes)
        elif kind == "records":
            ballots = _from_records(value, "line", truths, options, notes)
        else:
            ballots = _from_sheet(value, truths, options, notes)
        return assemble(ballots, _shown(path), options, notes, decimal_comma=kind == "text")


def _is_truth_file(truth: Any) -> bool:
    """A column named "truth" is not mistaken for a stray file of that name."""
    if not isinstance(truth, str):
        return isinstance(truth, os.PathLike)
    if truth.isalnum() and among(truth, TRUTH):
        return False
    found = os.path.exists(truth) and not os.path.isdir(truth)
    return found or Path(truth).suffix.lower() in _SUFFIXES


def _path(name: str | os.PathLike[str]) -> Path:
    """Unlike pathlib, this leaves a leading ~ that names no user, as in Excel's ~$votes.xlsx."""
    with suppress(UnicodeError):
        if b"\0" not in os.fsencode(name):
            return Path(os.path.expanduser(name))
    raise ValueError(f"no file can have the name {quoted(os.fspath(name))}")


def _shown(path: Path) -> str:
    return path.name if path.name.isprintable() else quoted(path.name)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as fault:
        raise ValueError(f"{_shown(path)}: {fault}") from None


def _contents(path: Path, options: Options, notes: Notes) -> tuple[str, Any]:
    """What a file holds: a `Sheet` as "text" or a "workbook", or "records" or "arrays".

    The contents decide how a file is read; its name is often wrong.
    """
    data = storage.load(path, notes)
    if data.startswith(b"\x93NUMPY"):
        return "arrays", npz.load_npy(data)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with storage.unzipped(data) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names:
                return "workbook", read_workbook(data, archive, options, notes)
            if names and all(name.endswith(".npy") for name in names):
                return "arrays", npz.load_npz(archive)
        raise ValueError("the archive is neither .xlsx nor .npz; unpack it, or save it as CSV")
    data = storage.as_utf8(data, notes)
    if json_text.is_json(data) or {".json", ".jsonl", ".ndjson"} & set(path.suffixes[-2:]):
        return "records", json_text.records(data)
    return "text", read_delimited(data, options, notes)


def _truth_file(path: Path, options: Options, notes: Notes) -> Truths:
    own = Notes()
    with _naming(path):
        kind, value = _contents(path, options, own)
        if kind == "arrays":
            truths = arrays.given_truths(npz.truth_array(value, options)[1], options, own)
        else:
            sheet = records.as_sheet(value, "line", options) if kind == "records" else value
            truths = truths_in(sheet, options)
    notes.read.append(f"truth from {_shown(path)}")
    notes.dropped += [f"{note} in {_shown(path)}" for note in own.dropped]
    return truths


def _from_memory(source: Any, truths: Truths | None, options: Options, notes: Notes) -> Ballots:
    check_index(source, options)
    if isinstance(source, Iterator):
        if hasattr(source, "read"):
            raise TypeError("predictions must be a file's path, not the open file")
        source = list(source)
    if hasattr(source, "iloc") and source.ndim == 2 and len(source):
        first = source.iloc[0].to_dict()
        if options.answers or any(among(n, ANSWERS) and is_run(v) for n, v in first.items()):
            source = source.to_dict("records")
    if arrays.is_frame(source):
        return _from_sheet(arrays.frame_sheet(source, notes), truths, options, notes)
    if isinstance(source, list | tuple) and source and all(isinstance(r, Mapping) for r in source):
        return _from_records(enumerate(source), "row", truths, options, notes)
    for name in ("layout", "item", "member", "label", "answers", "ignore"):
        if getattr(options, name):
            raise ValueError(f"{name} applies to files and frames; an array has no named columns")
    for role in options.measure_names:
        raise ValueError(f"{role} must be an array here, since an array has no named columns")
    return arrays.read_array(source, truths, options, notes)


def _from_records(
    numbered: Iterator[Any], unit: str, truths: Truths | None, options: Options, notes: Notes
) -> Ballots:
    first = next(numbered, None)
    if first is None:
        raise ValueError("there are no votes")
    if records.holds_samples(first[1], options):
        return records.read_samples(chain([first], numbered), unit, truths, options, notes)
    sheet = records.as_sheet(chain([first], numbered), unit, options)
    return _from_sheet(sheet, truths, options, notes)


def _from_sheet(sheet: Sheet, truths: Truths | None, options: Options, notes: Notes) -> Ballots:
    if options.answers is not None:
        raise ValueError("answers names a list in JSON Lines or an array in .npz, not a column")
    if ignored := [named(sheet.names, name, "ignore") for name in options.ignore]:
        kept = {name: column for name, column in sheet.columns.items() if name not in ignored}
        if not kept:
            raise ValueError("ignore leaves no columns")
        sheet = replace(sheet, columns=kept)
        notes.dropped.append(f"columns to ignore: {', '.join(map(quoted, ignored))}")
    measures = {role: named(sheet.names, n, role) for role, n in options.measure_names.items()}
    others = {name: cells for name, cells in sheet.columns.items() if name not in measures.values()}
    if others and (roles := long_roles(replace(sheet, columns=others), options)):
        return read_long(sheet, roles, measures, truths, options, notes)
    for role in measures:
        raise ValueError(
            f"a column of {role} needs a table with a row for each vote; if this is one, "
            f"name its columns with {option('item')} and {option('label')}"
        )
    ballots = read_wide(sheet, truths, options, notes)
    return ballots.measured(given_by_item(ballots.votes, ballots.sizes, options, ballots.members))
