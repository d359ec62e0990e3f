"""Joining rows by their ids: those of a long table, and those of several files.

Each of several files is a member, a run of one model, or a batch.
"""

import os
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.reading.column import Column, combine, concatenate
from fusionerr.analysis.reading.matching.spelling import auto_key
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.truths import one_for_each
from fusionerr.analysis.reading.votes import Votes, positions
from fusionerr.exceptions import BadValue, spelled

# What tells one run of a model from another: a seed's number, or the time.
_RUN = re.compile(
    r"(?i)(?<![a-z])(rs|seed|run|sample|epoch|trial|rep|repeat|chunk)[\W_]?\d+|\d{4}-\d\d-\d\dT[\d.:-]+"
)
# The task, in the name that lm-evaluation-harness or Inspect gives a log.
_TASK = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT.+|\d{4}-\d\d-\d\dT[^_]+_(.+)_\w{22}\..+")


def grouped(votes: Votes, plan: Plan) -> Votes:
    """Rows that share an id as one item, sorted so that the order of the rows does not matter."""
    ids = (votes.ids or Column.of(np.arange(len(votes.sizes)))).sorted()
    truth = one_for_each(ids, votes.truth, votes.place)
    items, member = ids.codes[votes.item], votes.member
    if votes.named and plan.normalize:
        _check_spellings(member, items)
    keys = items.astype(np.int64) * len(member.texts) + member.codes * votes.named
    order = np.argsort(keys, kind="stable")
    again = np.flatnonzero(np.diff(keys[order]) == 0) if votes.named else order[:0]
    parts = (votes.answer.codes, *votes.measures.values())
    differ = np.any([part[order[again]] != part[order[again + 1]] for part in parts], axis=0)
    for clash in again[differ][:1]:
        pair = order[clash : clash + 2]
        said = [f"{quoted(votes.answer.at(v))} ({votes.place(votes.item[v])})" for v in pair]
        raise BadValue(
            f"member {quoted(member.at(pair[0]))} votes twice on item "
            f"{quoted(ids.texts[items[pair[0]]])}: {' and '.join(said)}; for repeated "
            f"samples, leave the members' column out with {option('ignore')}"
        )
    if len(again):
        plan.notes.dropped.append(f"{counted(len(again), 'row')} that repeated a member's vote")
    order = np.delete(order, again + 1)
    sizes = np.bincount(items[order], minlength=len(ids.texts))
    votes = votes.take(order, sizes=sizes, truth=truth)
    votes.ids = votes.ids and replace(ids, codes=np.arange(len(sizes)))
    votes.member = member[order] if votes.named else positions(sizes)
    votes.place = lambda item: f"item {quoted(ids.texts[item])}"
    return votes


def _check_spellings(member: Column, items: Any) -> None:
    """Refuse two members who are spelled alike and never meet, since they may be one."""
    seen: dict[Hashable, int] = {}
    for code, name in enumerate(member.texts):
        if (other := seen.setdefault(auto_key(name), code)) == code or name[:1].isdecimal():
            continue
        if not np.isin(items[member.codes == code], items[member.codes == other]).any():
            raise BadValue(
                f"the members {listed([member.texts[other], name])} may be one; spell them alike, "
                f"or keep them apart with {spelled('normalize=False')}"
            )


def check_ids(votes: Votes, notes: Notes) -> None:
    """Where each row is an item, refuse an id with two truths, and warn of repeats and gaps."""
    if (ids := votes.ids) is None or len(ids.used) == len(ids):
        return
    unnamed = ids.among({""})
    one_for_each(ids, votes.truth.where(~unnamed), votes.place)
    if repeated := [t for t, n in zip(ids.texts, ids.counts, strict=True) if n > 1 and t != ""]:
        some = f"{counted(len(repeated), 'id')} on more than one row ({listed(repeated, 3)})"
        notes.warnings.append(f"{some}; each row counts as an item")
    if unnamed.any():
        first = votes.place(int(unnamed.argmax()))
        notes.warnings.append(f"{counted(unnamed.sum(), 'item')} without an id, first on {first}")


class Part(NamedTuple):
    """One of several files. `contents` tells its items apart where their truths may not."""

    path: Path
    votes: Votes
    plan: Plan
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


def joined(parts: list[Part], files: list[str], plan: Plan) -> Votes:
    """The rows of the files, which have these names, one after another."""
    votes, notes, names = [part.votes for part in parts], plan.notes, files
    if any(getattr(each.answer, "ndim", 1) > 1 for each in votes):
        raise BadValue("files of profiles cannot be joined; stack them, and save one .npz")
    ids = _ids(votes, files, notes)
    tasks = [] if plan.truths else _tasks(parts, ids)
    if len({*tasks}) > 1:
        # Every task numbers its items from the start, and a model's logs share a folder.
        pairs = zip(tasks, ids, strict=True)
        ids = [combine([Column(own.codes * 0, [task]), own], " ".join) for task, own in pairs]
        names = [part.path.absolute().parent.name for part in parts]
        notes.read.append(f"the items of {len({*tasks})} tasks, side by side")
    # Inspect's input changes with the prompt, so it does not show that the questions differ.
    contents = [part.contents for part in parts if part.contents and part.plan.tool != "Inspect"]
    if not tasks and len(contents) == len(parts) and "item" not in plan.named:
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
    joined_as = "members" if named else "repeated samples"
    notes.read.append(f"{counted(len(parts), 'file')} joined as {joined_as}")
    files_on = Counter(chain.from_iterable(own.used for own in ids))
    if not has_any and (lacking := sum(count < len({*names}) for count in files_on.values())):
        notes.warnings.append(f"{counted(lacking, 'item')} with no vote in some of the files")
    shared = [role for role in votes[0].measures if all(role in each.measures for each in votes)]
    for role in sorted({role for each in votes for role in each.measures} - {*shared}):
        if role == "correct" and any(each.truth.filled < len(each.truth) for each in votes):
            raise BadValue("some of the files have verdicts, and others have none")
        notes.dropped.append(f"the {role.replace('correct', 'verdicts')}, which some files lack")
    ends, items = np.cumsum([len(each.sizes) for each in votes]), concatenate(ids)
    truths = [each.truth.as_whole_numbers() if plan.normalize else each.truth for each in votes]
    if plan.truths:
        # Truths that do not go by id are in the order of the first file.
        given = plan.truths.for_rows(votes[0].ids and items, None, int(ends[0]), notes)
        truths = [given, Column.blank(len(items) - len(given))]
    return Votes(
        "files",
        np.concatenate([each.sizes for each in votes]),
        lambda row: f"in {quoted(files[ends.searchsorted(row, side='right')])}",
        concatenate(members).sorted() if has_any else concatenate(members),
        concatenate([Column.of(each.answer) for each in votes]),
        named,
        {role: np.concatenate([each.measures[role] for each in votes]) for role in shared},
        all(each.is_numeric for each in votes),
        ids=items,
        truth=concatenate(truths),
    )


def _ids(votes: list[Votes], files: list[str], notes: Notes) -> list[Column]:
    """Each file's ids, or where no file has any, the numbers of its rows."""
    if by_order := [name for name, each in zip(files, votes, strict=True) if each.ids is None]:
        if len(by_order) < len(files) or len({len(each.sizes) for each in votes}) > 1:
            raise BadValue(
                f"{listed(by_order)} cannot be joined by id or row by row, since the files differ "
                f"in their ids or lengths; name the ids with {option('item')}"
            )
        notes.warnings.append("the files have no ids, so their rows were matched by order")
    for name, each in zip(files, votes, strict=True):
        if each.ids and each.ids.filled < len(each.ids):
            raise BadValue(f"a row of {quoted(name)} has no id, so it cannot be joined")
    return [each.ids or Column.of(np.arange(len(each.sizes))) for each in votes]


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
    found = [match[1] or match[2] for part in parts if (match := _TASK.fullmatch(part.path.name))]
    if len(found) < len(parts):
        return []
    tasks: dict[str, str] = {}
    by_items: dict[object, str] = {}
    for part, own, task in zip(parts, ids, found, strict=True):
        marks = [column for column in (part.votes.truth, part.contents) if column]
        items = frozenset(zip(own.tolist(), *(mark.tolist() for mark in marks), strict=True))
        is_marked = any(mark.used for mark in marks)
        tasks.setdefault(task, by_items.setdefault(items if is_marked else task, task))
    return [tasks[task] for task in found]
