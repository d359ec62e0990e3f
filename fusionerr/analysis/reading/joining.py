"""Several files as one table of votes. Each is a member, a run of one model, or a batch."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusionerr.analysis.reading.column import Column, concatenate
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.votes import Votes, with_points
from fusionerr.exceptions import BadValue

# What tells one run of a model from another: a seed's number, or the time.
_RUN = re.compile(
    r"(?i)(?<![a-z])(rs|seed|run|sample|epoch|trial|rep|repeat|chunk)[\W_]?\d+|\d{4}-\d\d-\d\dT[\d.:-]+"
)
# The task, in the name that lm-evaluation-harness or Inspect gives a log.
_TASK = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT.+|\d{4}-\d\d-\d\dT[^_]+_(.+)_\w{22}\..+")


class Part(NamedTuple):
    """One of the files. `contents` tells its items apart where their truths may not."""

    path: Path
    votes: Votes
    plan: Plan
    is_text: bool
    contents: Column | None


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


def joined(parts: list[Part], by_task: bool, notes: Notes) -> Votes:
    """The files' rows, one after another. `by_task` keeps the items of different tasks apart."""
    options = parts[0].plan.options
    files = names = member_names([part.path for part in parts])
    if any(getattr(part.votes.answer, "ndim", 1) > 1 for part in parts):
        raise BadValue("files of profiles cannot be joined; stack them, and save one .npz")
    # Each file has a decimal mark of its own.
    votes = [with_points(part.votes, notes) if part.is_text else part.votes for part in parts]
    if by_order := [name for name, each in zip(files, votes, strict=True) if each.ids is None]:
        if len(by_order) < len(parts) or len({len(each.sizes) for each in votes}) > 1:
            raise BadValue(
                f"{listed(by_order)} cannot be joined by id or row by row, since the files differ "
                f"in their ids or lengths; name the ids with {option('item')}"
            )
        notes.warnings.append("the files have no ids, so their rows were matched by order")
    ids = [each.ids or Column.of(np.arange(len(each.sizes))) for each in votes]
    for name, own in zip(files, ids, strict=True):
        if own.filled < len(own):
            raise BadValue(f"a row of {quoted(name)} has no id, so it cannot be joined")
    tasks = _tasks(parts, ids) if by_task else []
    if len({*tasks}) > 1:
        # Every task numbers its items from the start, and a model's logs share a folder.
        ids = [own.map(str).map(f"{task} ".__add__) for own, task in zip(ids, tasks, strict=True)]
        names = [part.path.absolute().parent.name for part in parts]
        notes.read.append(f"the items of {len({*tasks})} tasks, side by side")
    # Inspect's input changes with the prompt, so it does not show that the questions differ.
    contents = [part.contents for part in parts if part.contents and part.plan.tool != "Inspect"]
    if not tasks and len(contents) == len(parts) and "item" not in options.roles:
        _check_contents(files, ids, contents)
    authors = [part.plan.author for part in parts]
    are_runs = len({*authors} if all(authors) else {_RUN.sub("", name) for name in names}) == 1
    if all(authors) and len({*zip_longest(authors, tasks)}) == len(parts):
        names = [*map(str, authors)]

    # A file with one vote on each item is a member, unless the files are runs of one model.
    members, named, has_any = [], True, False
    for name, each, own in zip(names, votes, ids, strict=True):
        has_members = each.named and len(each.member.used) > 1
        is_lone = each.named or np.bincount(own.codes, each.sizes).max() < 2
        named &= bool(has_members or (is_lone and not are_runs))
        has_any |= has_members
        members.append(each.member if has_members else Column(each.member.codes * 0, [name]))
    kind = "members" if named else "repeated samples"
    notes.read.append(f"{counted(len(parts), 'file')} joined as {kind}")
    files_on = Counter(chain.from_iterable(own.used for own in ids))
    if not has_any and (lacking := sum(count < len({*names}) for count in files_on.values())):
        notes.warnings.append(f"{counted(lacking, 'item')} with no vote in some of the files")
    shared = [role for role in votes[0].measures if all(role in each.measures for each in votes)]
    for role in {role for each in votes for role in each.measures} - {*shared}:
        if role == "correct" and any(each.truth.filled < len(each.truth) for each in votes):
            raise BadValue("some of the files have verdicts, and others have none")
        notes.dropped.append(f"the {role.replace('correct', 'verdicts')}, which some files lack")
    ends = np.cumsum([len(each.sizes) for each in votes])
    return Votes(
        "files",
        np.concatenate([each.sizes for each in votes]),
        concatenate(ids),
        concatenate(
            [each.truth.as_whole_numbers() if options.normalize else each.truth for each in votes]
        ),
        lambda row: f"in {quoted(files[ends.searchsorted(row, side='right')])}",
        concatenate(members),
        concatenate([Column.of(each.answer) for each in votes]),
        {role: np.concatenate([each.measures[role] for each in votes]) for role in shared},
        named,
        all(each.is_numeric for each in votes),
    )


def _check_contents(files: list[str], ids: list[Column], contents: list[Column]) -> None:
    """Refuse files that number different questions alike, which joining by id would mix up."""
    first = dict(zip(ids[0].tolist(), contents[0].tolist(), strict=True))
    for name, own, texts in zip(files, ids, contents, strict=True):
        pairs = zip(own.tolist(), texts.tolist(), strict=True)
        if {first[item] == text for item, text in pairs if item in first} == {False}:
            raise BadValue(
                f"{listed([files[0], name])} hold different questions under the same ids; "
                f"analyze one task at a time, or name the ids with {option('item')}"
            )


def _tasks(parts: list[Part], ids: list[Column]) -> list[str]:
    """Each log's task. Tasks with the same items differ only in their prompts, and are one."""
    found = [match for part in parts if (match := _TASK.fullmatch(part.path.name))]
    if len(found) < len(parts):
        return []
    tasks: dict[str, str] = {}
    by_items: dict[object, str] = {}
    for part, own, match in zip(parts, ids, found, strict=True):
        task, marks = match[1] or match[2], [c for c in (part.votes.truth, part.contents) if c]
        items = frozenset(zip(own.tolist(), *(mark.tolist() for mark in marks), strict=True))
        is_marked = any(mark.used for mark in marks)
        tasks.setdefault(task, by_items.setdefault(items if is_marked else task, task))
    return [tasks[match[1] or match[2]] for match in found]
