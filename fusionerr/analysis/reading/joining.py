"""Several files, joined by the items' ids."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Column, concatenate
from fusionerr.analysis.reading.long import Roles, read_long
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import Truths

# What tells one run of a model from another: a seed's number, or the time.
_RUN = re.compile(
    r"(?i)(?<![a-z])(rs|seed|run|sample|epoch|trial|rep|repeat)[\W_]?\d+|\d{4}-\d\d-\d\dT[\d.:-]+"
)


def member_names(paths: Sequence[Path]) -> list[str]:
    """The shortest part of the paths that tells them all apart."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    if twice := [path.name for path in whole if whole.count(path) > 1]:
        raise ValueError(f"the file {quoted(twice[0])} is given twice")
    stems = [Path(path.name.removesuffix(".gz")).stem for path in whole]
    within = [str(path.relative_to(os.path.commonpath(whole))) for path in whole]
    for names in (stems, [path.parent.name for path in whole]):
        if len({_RUN.sub("", name) for name in names}) == len(names):
            return names
    return (
        stems if len({path.parent for path in whole}) == 1 < len({*stems}) == len(stems) else within
    )


def joined(
    parts: list[Ballots], names: list[str], truths: Truths | None, options: Options, notes: Notes
) -> Ballots:
    """A file with one vote on each item is a member, unless the files are runs of one model."""
    files, authors = names, [part.author for part in parts]
    runs = len({_RUN.sub("", name) for name in names}) == 1
    if all(authors):
        runs = len({*authors}) == 1
        names = [*map(str, authors)] if len({*authors}) == len(parts) else names
    own = [part.named and len(part.members or ()) > 1 for part in parts]
    named = all(
        o or (part.sizes.max() < 2 and not runs) for o, part in zip(own, parts, strict=True)
    )
    if any(part.profiles is not None for part in parts):
        raise ValueError("files of profiles cannot be joined; stack them, and save one .npz")
    if by_order := [name for name, part in zip(files, parts, strict=True) if part.items is None]:
        if len(by_order) < len(parts) or len({len(part.sizes) for part in parts}) > 1:
            raise ValueError(
                f"{listed(by_order)} cannot be joined by id or row by row, since the files differ "
                f"in their ids or lengths; name the ids with {option('item')}"
            )
        notes.warnings.append("the files have no ids, so their rows were matched by order")

    ids, voters, stated = [], [], []
    for part, name, has_own in zip(parts, names, own, strict=True):
        rows = part.rows
        ids.append((part.items or Column.of(np.arange(len(part.sizes)))).take(rows))
        stated.append(part.truth.take(rows))
        voters.append(part.who() if has_own else Column(np.zeros(len(rows), np.int8), [name]))
    columns = {"item": ids, "member": voters, "label": [p.votes for p in parts], "truth": stated}
    ends = np.cumsum([len(part.votes) for part in parts])
    sheet = Sheet(
        {name: concatenate(cells) for name, cells in columns.items()},
        lambda row: f"in {quoted(files[ends.searchsorted(row, side='right')])}",
    )
    shared = [role for role in parts[0].measures if all(role in part.measures for part in parts)]
    measures: dict[str, Any] = {
        role: np.concatenate([p.measures[role] for p in parts]) for role in shared
    }
    quiet = Notes()
    roles = Roles("item", "member" if named else None, "label")
    plain = Options(missing=options.missing, **measures)
    ballots = read_long(sheet, roles, {}, truths, plain, quiet)
    notes.dropped += [note for note in quiet.dropped if not note.startswith("the other columns")]
    notes.warnings += quiet.warnings
    kind = "members" if named else "repeated samples"
    notes.read.append(f"{counted(len(parts), 'file')} joined as {kind}")
    if not any(own) and (lacking := int((ballots.sizes < len(parts)).sum())):
        notes.warnings.append(f"{counted(lacking, 'item')} with no vote in some of the files")
    return replace(ballots, layout="files")
