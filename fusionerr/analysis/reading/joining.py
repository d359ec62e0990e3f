"""Several files, joined by the items' ids."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Column, concatenate
from fusionerr.analysis.reading.long import Roles, read_long
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import NO_TRUTHS, Truths
from fusionerr.exceptions import BadValue

# What tells one run of a model from another: a seed's number, or the time.
_RUN = re.compile(
    r"(?i)(?<![a-z])(rs|seed|run|sample|epoch|trial|rep|repeat)[\W_]?\d+|\d{4}-\d\d-\d\dT[\d.:-]+"
)
# The task, in the name that lm-evaluation-harness or Inspect gives a log.
_TASK = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT.+|\d{4}-\d\d-\d\dT[^_]+_(.+)_\w{22}\..+")


def member_names(paths: Sequence[Path]) -> list[str]:
    """The shortest part of the paths that tells them all apart."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    if twice := [path.name for path in whole if whole.count(path) > 1]:
        raise BadValue(f"the file {quoted(twice[0])} is given twice")
    stems = [Path(path.name.removesuffix(".gz")).stem for path in whole]
    within = [str(path.relative_to(os.path.commonpath(whole))) for path in whole]
    for names in (stems, [path.parent.name for path in whole]):
        if len({_RUN.sub("", name) for name in names}) == len(names):
            return names
    in_one_folder = len({path.parent for path in whole}) == 1
    return stems if in_one_folder and len({*stems}) == len(stems) else within


def _tasks(parts: list[Ballots], paths: list[Path]) -> list[str]:
    """Each log's task. Tasks with the same truths on the same ids differ only in their prompts."""
    found = [match for path in paths if (match := _TASK.fullmatch(path.name))]
    if len(found) < len(paths):
        return []
    tasks: dict[str, str] = {}
    by_truths: dict[object, str] = {}
    for part, match in zip(parts, found, strict=True):
        task = match[1] or match[2]
        truths = frozenset(zip(_ids(part).names(), part.truth.names(), strict=True))
        tasks.setdefault(task, by_truths.setdefault(truths if part.truth.used else task, task))
    return [tasks[match[1] or match[2]] for match in found]


def joined(
    parts: list[Ballots], paths: list[Path], truths: Truths | None, options: Options, notes: Notes
) -> Ballots:
    """A file with one vote on each item is a member, unless the files are runs of one model."""
    files = names = member_names(paths)
    tasks = _tasks(parts, paths) if truths is None or truths is NO_TRUTHS else []
    if len({*tasks}) > 1:
        # Every task numbers its items from the start, and a model's logs share a folder.
        parts = [replace(p, items=_ids(p, task)) for p, task in zip(parts, tasks, strict=True)]
        names = [path.absolute().parent.name for path in paths]
        notes.read.append(f"the items of {len({*tasks})} tasks, side by side")
    authors = [part.author for part in parts]
    runs = len({_RUN.sub("", name) for name in names}) == 1
    if all(authors):
        runs = len({*authors}) == 1
        if len({*zip_longest(authors, tasks)}) == len(parts):
            names = [*map(str, authors)]
    own = [part.named and len(part.members or ()) > 1 for part in parts]
    lone = [not runs and part.sizes.max() < 2 for part in parts]
    named = all(map(any, zip(own, lone, strict=True)))
    if any(part.profiles is not None for part in parts):
        raise BadValue("files of profiles cannot be joined; stack them, and save one .npz")
    if by_order := [name for name, part in zip(files, parts, strict=True) if part.items is None]:
        if len(by_order) < len(parts) or len({len(part.sizes) for part in parts}) > 1:
            raise BadValue(
                f"{listed(by_order)} cannot be joined by id or row by row, since the files differ "
                f"in their ids or lengths; name the ids with {option('item')}"
            )
        notes.warnings.append("the files have no ids, so their rows were matched by order")

    ids, voters, stated = [], [], []
    for part, name, has_own in zip(parts, names, own, strict=True):
        rows = part.rows
        ids.append(_ids(part).take(rows))
        stated.append(part.truth.take(rows))
        voters.append(part.who() if has_own else Column(np.zeros(len(rows), np.int8), [name]))
    columns = {"item": ids, "member": voters, "label": [p.votes for p in parts], "truth": stated}
    ends = np.cumsum([len(part.votes) for part in parts])
    sheet = Sheet(
        {name: concatenate(cells) for name, cells in columns.items()},
        lambda row: f"in {quoted(files[ends.searchsorted(row, side='right')])}",
    )
    shared = [role for role in parts[0].measures if all(role in part.measures for part in parts)]
    measures: Any = {role: np.concatenate([p.measures[role] for p in parts]) for role in shared}
    quiet = Notes()
    roles = Roles("item", "member" if named else None, "label")
    plain = Options(missing=options.missing, **measures)
    ballots = read_long(sheet, roles, {}, truths, plain, quiet)
    notes.dropped += [note for note in quiet.dropped if not note.startswith("the other columns")]
    notes.warnings += quiet.warnings
    kind = "members" if named else "repeated samples"
    notes.read.append(f"{counted(len(parts), 'file')} joined as {kind}")
    if not any(own) and (lacking := int((ballots.sizes < len({*names})).sum())):
        notes.warnings.append(f"{counted(lacking, 'item')} with no vote in some of the files")
    return replace(ballots, layout="files")


def _ids(part: Ballots, task: str | None = None) -> Column:
    ids = part.items or Column.of(np.arange(len(part.sizes)))
    return ids if task is None else Column(ids.codes, [f"{task} {text}" for text in ids.texts])
