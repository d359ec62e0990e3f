"""The one way in: whatever holds an ensemble's outputs becomes an `Ensemble`."""

import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.reading import arrays, crowds, json_text, limits, npz, records, storage
from fusionerr.analysis.reading.ballots import Reading, assemble
from fusionerr.analysis.reading.column import is_run
from fusionerr.analysis.reading.delimited import read_delimited
from fusionerr.analysis.reading.joining import joined, member_names
from fusionerr.analysis.reading.logs import is_whole_log, log_tool
from fusionerr.analysis.reading.long import long_roles, read_long
from fusionerr.analysis.reading.names import (
    LABEL,
    TRUTH,
    Options,
    among,
    find,
    kept_members,
    key,
    named,
)
from fusionerr.analysis.reading.notes import Notes, option, quoted
from fusionerr.analysis.reading.profiles import with_supports
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import NO_TRUTHS, Truths, truth_name, truths_in
from fusionerr.analysis.reading.wide import read_wide
from fusionerr.analysis.reading.workbook import read_workbook
from fusionerr.exceptions import BadType, BadValue

_JSON = {".json", ".jsonl", ".ndjson"}
_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".npy", ".npz", ".gz", ".parquet", ".eval", *_JSON}


def read(source: Any, truth: Any = None, **given: Any) -> Ensemble:
    """Read a file or several, an array, a ragged list, a DataFrame or decision profiles.

    `truth` is the truths themselves, the name of their column, field or array, a file, or False.
    The keywords are those of `Options`.

    >>> ensemble = read([["b", "a", None], [1, 1.0, "1"]], ["a", 1])
    >>> ensemble.labels, ensemble.table.tolist(), ensemble.truth.tolist()
    (('1', 'a', 'b'), [[2, 1, -1], [0, 0, 0]], [1, 0])
    """
    options, notes = Options.checked(**given), Notes()
    if isinstance(source, Iterator):
        if hasattr(source, "read"):
            raise BadType("predictions must be a file's path, not the open file")
        source = list(source)

    truths = None
    if truth is False or options.correct is not None:
        if truth is not False and truth is not None:
            raise BadValue("correct takes the place of a truth; give one of the two")
        truths = NO_TRUTHS
    elif _is_file(truth):
        truths = _truth_file(_path(truth), options, notes)
    elif isinstance(truth, str) or (isinstance(truth, int) and arrays.is_frame(source)):
        options = replace(options, truth=str(truth))
    elif truth is not None:
        truths = arrays.given_truths(truth, options, notes)
    finish = partial(assemble, notes=notes, judged=truth is not False)

    files = source if isinstance(source, list | tuple) else [source]
    names = len(files) and all(isinstance(name, str | os.PathLike) for name in files)
    if not names or (files is source and not any(map(_is_file, files))):
        return finish(*_from_memory(source, truths, options, notes), "arrays")
    paths = [*map(_path, files)]
    shown = _shown(paths[0])
    if more := len(paths) - 1:
        return finish(*_from_files(paths, truths, options, notes), f"{shown} and {more:,} more")
    with _naming(paths[0]):
        kind, value = _contents(paths[0], options, notes)
        return finish(*_READERS[kind](value, truths, options, notes), shown, is_text=kind == "text")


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
    except ValueError as fault:
        raise BadValue(f"{_shown(path)}: {fault}") from None


def _contents(path: Path, options: Options, notes: Notes) -> tuple[str, Any]:
    """What a file holds: its kind among the `_READERS`, and what that reader takes.

    The contents decide how a file is read; its name is often wrong.
    """
    data = storage.load(path, notes)
    if data.startswith(b"\x93NUMPY"):
        return "arrays", npz.load_npy(data)
    if data.startswith(b"PAR1"):
        return "frame", storage.parquet_table(data)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with storage.unzipped(data) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names:
                return "workbook", read_workbook(data, archive, options, notes)
            if names and all(name.endswith(".npy") for name in names):
                return "arrays", npz.load_npz(archive)
            if {"header.json", "_journal/start.json"} & {*names} or path.suffix == ".eval":
                return "samples", _eval_samples(archive, data)
        raise BadValue("the archive is neither .xlsx, .npz nor .eval; unpack it first")
    data = storage.as_utf8(data, notes)
    if json_text.is_json(data) or _JSON & set(path.suffixes[-2:]):
        return "records", json_text.records(data)
    return "text", read_delimited(data, options, notes)


def _eval_samples(archive: zipfile.ZipFile, data: bytes) -> Iterator[tuple[int, Any]]:
    """The samples in Inspect's archive, less their transcripts. Of two by one name, the last."""
    samples = []
    for name in dict.fromkeys(archive.namelist()):
        if name.startswith("samples/") and name.endswith(".json"):
            with _naming(Path(name)):
                found = json_text.records(storage.unpacked(archive, name, data), limits.BYTES)
                samples += [sample | {"events": None, "attachments": None} for _, sample in found]
    return enumerate(samples, 1)


def _truth_file(path: Path, options: Options, notes: Notes) -> Truths:
    own = Notes()
    with _naming(path):
        kind, value = _contents(path, options, own)
        if kind == "arrays":
            truths = arrays.given_truths(npz.truth_array(value, options)[1], options, own)
        else:
            if kind == "frame":
                value = arrays.frame_sheet(value, Options(), own)
            elif not isinstance(value, Sheet):
                value = records.as_sheet(_by_id([*value]), "line", Options(ignore=options.ignore))
            truths = truths_in(value, options)
    notes.read.append(f"truth from {_shown(path)}")
    notes.dropped += [f"{note} in {_shown(path)}" for note in own.dropped]
    return truths


def _by_id(numbered: list[tuple[int, Any]]) -> records.Numbered:
    """A lone object that maps ids to truths, as a record for each."""
    if len(numbered) != 1 or any(among(name, TRUTH) for name in numbered[0][1]):
        return numbered
    line, truths = numbered[0]
    return [(line, {"id": item, "truth": truth}) for item, truth in truths.items()]


def _from_files(
    paths: list[Path], truths: Truths | None, options: Options, notes: Notes
) -> Reading:
    for role in options.measure_arrays:
        raise BadValue(f"with several files, {role} must be the name of a column or a field")
    names, in_order = member_names(paths), truths is not None and truths.items is None
    parts: list[Reading] = []
    lone = {}
    for path, name in zip(paths, names, strict=True):
        own = Notes()
        with _naming(path):
            kind, value = _contents(path, options, own)
            if kind == "arrays" and len(value) == 1:
                lone[name] = npz.only_array(value)
                continue
            # Truths without ids are in the order of the first file.
            given = truths if truths is None or (in_order and not parts) else NO_TRUTHS
            parts.append(_READERS[kind](value, given, replace(options, several=True), own))
        notes.read += [note for note in own.read if note not in notes.read]
        notes.dropped += [
            f"{note} in {_shown(path)}"
            for note in own.dropped
            if len(parts) == 1 or "column" not in note
        ]
        notes.warnings += [note for note in own.warnings if note not in notes.warnings]
    if lone and parts:
        raise BadValue("files of bare arrays have no ids, so they cannot be joined to tables")
    if lone:
        return _from_memory(lone, truths, options, notes)
    options = parts[0][1]
    by_id = None if in_order and truths is not NO_TRUTHS else truths
    ballots = joined([part for part, _ in parts], paths, by_id, options, notes)
    if {*names} == {*ballots.names}:
        options = replace(options, keep=tuple(kept_members(names, options.keep)))
    unwanted = tuple(
        n for n in options.ignore if n in names or all(n in p.unwanted for p, _ in parts)
    )
    return with_supports(replace(ballots, unwanted=unwanted), options, notes), options


def _from_memory(source: Any, truths: Truths | None, options: Options, notes: Notes) -> Reading:
    arrays.check_index(source, options.measure_arrays)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):
        source = source.collect()
    members = None
    if not options.answers and (stacked := arrays.by_member(source, truths)):
        source, members, classes = stacked
        options = replace(options, classes=classes) if options.classes is None else options
        notes.read.append("an array for each member")
    elif is_whole_log(source):
        source = [source]
    elif arrays.is_frame(source):
        if not (rows := arrays.as_records(source, options)):
            return _from_sheet(arrays.frame_sheet(source, options, notes), truths, options, notes)
        source = rows
    if isinstance(source, list | tuple) and source and all(isinstance(r, Mapping) for r in source):
        return _from_records(enumerate(source), truths, options, notes, unit="row")
    for name in ("layout", "item", "member", "label", "answers"):
        if getattr(options, name):
            raise BadValue(f"{name} applies to files and frames; an array has no named columns")
    for role in options.measure_names:
        raise BadValue(f"{role} must be an array here, since an array has no named columns")
    ballots = arrays.read_array(source, truths, options, notes)
    return replace(ballots, members=members, unwanted=options.ignore), options


def _from_records(
    numbered: Iterator[Any],
    truths: Truths | None,
    options: Options,
    notes: Notes,
    unit: str = "line",
) -> Reading:
    first = next(numbered, None)
    if first is None:
        raise BadValue("there are no votes")
    record, numbered, author = first[1], chain([first], numbered), None
    if is_whole_log(record) and options.answers is None:
        samples = record.get("samples")
        if not isinstance(samples, list) or not all(isinstance(each, dict) for each in samples):
            raise BadValue("this log of Inspect has no samples; run it with log_samples on")
        return _from_records(enumerate(samples, 1), truths, options, notes, "sample")
    if crowds.is_task(record) and options.answers is None:
        find_truth = truths is None and options.is_truth("ground_truth")
        sheet = records.as_sheet(
            crowds.annotations(numbered, unit, find_truth), unit, options, True
        )
        return _from_sheet(sheet, truths, options, notes)
    # Inspect's scores go by scorer. A list of them goes with a list of answers.
    if (found := log_tool(record)) and not ("epoch" in record and is_run(record.get("scores"))):
        log, settings = found[1](dict(numbered), options, notes)
        author = settings.pop("author", None)
        if truths is not None:
            settings |= {"correct": None, "truth": None}
        options, numbered = options.under(found[0], settings, notes), iter(log.items())
    is_export = crowds.platform_of(list(record)) is not None and options.answers is None
    if not is_export and records.holds_samples(record, options):
        return records.read_samples(numbered, unit, truths, options, notes), options
    sheet = records.as_sheet(numbered, unit, options, as_text=is_export)
    ballots, options = _from_sheet(sheet, truths, options, notes)
    return replace(ballots, author=author), options


def _from_sheet(sheet: Sheet, truths: Truths | None, options: Options, notes: Notes) -> Reading:
    if options.answers is not None:
        raise BadValue("answers names a list in JSON Lines or an array in .npz, not a column")
    if not (options.tool or options.layout) and (log_tool(sheet.names) or [""])[0] == "NeMo-Skills":
        rows = (
            {name: cells[j] for name, cells in sheet.columns.items()} for j in range(len(sheet))
        )
        return _from_records(enumerate(rows, 1), truths, options, notes, "row")
    platform = None if options.layout == "wide" or options.tool else crowds.platform_of(sheet.names)
    keys = {*map(key, sheet.names)}
    unwanted = tuple(name for name in options.ignore if key(name) not in keys)
    if ignored := [named(sheet.names, n, "ignore") for n in options.ignore if n not in unwanted]:
        kept = {name: column for name, column in sheet.columns.items() if name not in ignored}
        if not kept:
            raise BadValue("ignore leaves no columns")
        sheet = replace(sheet, columns=kept)
        notes.dropped.append(f"columns to ignore: {', '.join(map(quoted, ignored))}")
    if platform is not None:
        sheet, options = crowds.as_long(platform, sheet, truths, options, notes)
    elif options.several and options.label is None and options.layout is None:
        # A column named "label" holds the truth, unless that is elsewhere.
        taken = truth_name(sheet.names, options, "column") if truths is None else None
        options = replace(
            options, label=find([n for n in sheet.names if n != taken], LABEL, "label")
        )
    measures = {role: named(sheet.names, n, role) for role, n in options.measure_names.items()}
    others = {name: cells for name, cells in sheet.columns.items() if name not in measures.values()}
    if others and (roles := long_roles(replace(sheet, columns=others), options)):
        ballots = read_long(sheet, roles, measures, truths, options, notes)
    else:
        for role in measures:
            raise BadValue(
                f"{role} names a column, which needs a row for each vote; if the table has that, "
                f"name its columns with {option('item')} and {option('label')}"
            )
        ballots = read_wide(sheet, truths, options, notes)
    ballots = replace(ballots, unwanted=unwanted)
    return ballots if options.several else with_supports(ballots, options, notes), options


_READERS: dict[str, Callable[[Any, Truths | None, Options, Notes], Reading]] = {
    "arrays": npz.read_arrays,
    "frame": _from_memory,
    "records": _from_records,
    "samples": partial(_from_records, unit="sample"),
    "text": _from_sheet,
    "workbook": _from_sheet,
}
