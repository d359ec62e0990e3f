"""Tables with a row for each vote."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.labels import has_decimal_commas
from fusionerr.analysis.reading.measures import Measures, by_vote
from fusionerr.analysis.reading.names import (
    ITEM,
    LABEL,
    LIKELY_ITEM,
    MEASURES,
    MEMBER,
    REMARKS,
    SCORES,
    TRUTH,
    Options,
    among,
    find,
    named,
)
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.sheet import Sheet, is_total
from fusionerr.analysis.reading.truths import NO_TRUTHS, Truths, one_each, truth_name
from fusionerr.exceptions import BadValue

_NUMBER = re.compile(r"(?i)[+-]?[0-9.,]+(e[+-]?[0-9]+)?|true|false|nan")
_FRACTION = re.compile(r"[.,]0*[1-9]")


class Roles(NamedTuple):
    """The columns of a long table. Without a member, its votes are repeated samples.

    Only a file that is joined to others, or a tool's, may lack ids; each row is then an item.
    """

    item: str | None
    member: str | None
    label: str


def long_roles(sheet: Sheet, options: Options) -> Roles | None:
    """The columns' roles, or None if the table is wide."""
    if options.layout == "wide":
        return None
    insisted = options.layout == "long" or options.member or options.label
    free = sheet.names
    if not insisted and not any(among(name, LABEL) for name in free):
        return None
    if options.truth is not None and (truth := truth_name(free, options, "column")):
        free.remove(truth)
    by_row = options.several or options.tool
    given = {"item": options.item, "member": options.member, "label": options.label}
    found = {role: named(free, name, role) for role, name in given.items() if name is not None}
    for role, tiers in (("item", LIKELY_ITEM), ("member", MEMBER), ("label", LABEL)):
        rest = [name for name in free if name not in found.values()]
        if role == "item":
            # An id that never repeats numbers the rows, if another names the items.
            ids = [name for name in rest if among(name, tiers)]
            repeat = not by_row or any(among(name, MEMBER[:2]) for name in free)
            rest = [name for name in ids if _repeats(sheet.columns[name]) == repeat] or ids
        try:
            if role not in found and (name := find(rest, tiers, role)):
                found[role] = name
        except ValueError:
            if insisted or _has_repeated_ids(sheet):
                raise
            return None
    if insisted and by_row and "label" in found:
        return Roles(found.get("item"), found.get("member"), found["label"])
    if insisted:
        rest = [name for name in _spare(sheet, found, free) if not among(name, TRUTH)]
        if len(rest) == len(lacking := [role for role in given if role not in found]):
            found.update(zip(lacking, rest, strict=True))
        for role in ("item", "label"):
            if role not in found:
                raise BadValue(
                    f"a long table needs a column for the {role}; "
                    f"name one of {listed(free, 8)} with {option(role)}"
                )
    elif "item" not in found or "label" not in found or not _looks_long(sheet, found, free):
        return None
    return Roles(found["item"], found.get("member"), found["label"])


def _has_repeated_ids(sheet: Sheet) -> bool:
    ids = [column for name, column in sheet.columns.items() if among(name, LIKELY_ITEM)]
    return bool(ids) and all(map(_repeats, ids))


def _repeats(column: Column) -> bool:
    return len(column.used) < column.filled


def _looks_long(sheet: Sheet, found: dict[str, str], free: list[str]) -> bool:
    """A wide table can have an id, a truth named "label" and a member named "model", too."""
    items, labels = sheet.columns[found["item"]], sheet.columns[found["label"]]
    if "member" in found:
        members = sheet.columns[found["member"]]
        voted = set(labels.used)
        are_ids = among(found["item"], ITEM) or not voted.issuperset(items.used)
        many_votes = 4 * len(items.used) <= 3 * items.filled
        return (are_ids and many_votes) or voted.isdisjoint(members.used)
    rest = _spare(sheet, found, free)
    return _repeats(items) and all(among(name, TRUTH, LIKELY_ITEM, REMARKS) for name in rest)


def _spare(sheet: Sheet, found: dict[str, str], free: list[str]) -> list[str]:
    """The columns without a role, less those that measure each vote and so name nobody."""

    def measures(name: str) -> bool:
        column = sheet.columns[name]
        texts = [*map(str, column.used[:100])]
        if not all(map(_NUMBER.fullmatch, texts)):
            return False
        # Members' numbers are whole, and come again.
        unlike = any(map(_FRACTION.search, texts)) or len(column.used) > 0.9 * len(column) > 9
        voted = sheet.columns[found["label"]].used if "label" in found else texts
        return among(name, MEASURES) or (unlike and {*texts}.isdisjoint(voted))

    return [name for name in free if name not in found.values() and not measures(name)]


def read_long(
    sheet: Sheet,
    roles: Roles,
    measured: dict[str, str],
    truths: Truths | None,
    options: Options,
    notes: Notes,
) -> Ballots:
    """Sorted by item and member, so that the order of the rows does not matter.

    `measured` names the columns of scores, costs and verdicts.
    """
    # A real item could be the word "total", but its row would be that of a known member.
    marks = [sheet.columns[name] for name in (roles.item, roles.member, sheet.names[0]) if name]
    alone = [c[-1] for c in marks if c[-1] == "" or c.counts[c.codes[-1]] == 1]
    if len(sheet) > 1 and len(alone) == len(marks) and any(is_total(cell, notes) for cell in alone):
        sheet = sheet.take(np.arange(len(sheet) - 1))
    items = Column.of(np.arange(len(sheet))) if roles.item is None else _ids(sheet, roles.item)
    members = None if roles.member is None else _ids(sheet, roles.member)
    labels = sheet.columns[roles.label]
    ids = Column(np.arange(len(items.texts)), items.texts)
    rest = [name for name in sheet.names if name not in (*roles, *measured.values())]
    commas = bool(measured) and any(
        has_decimal_commas(sheet.columns[name].used) for name in (*rest, *measured.values())
    )
    scores = [name for name in rest if among(name, SCORES)]
    if members is None and len(scores) == 1 and options.scores is None and not options.tool:
        measured = measured | {"scores": scores[0]}
        options = replace(options, guessed=frozenset({"scores"}))
    cells = options.measure_arrays | {role: sheet.columns[n] for role, n in measured.items()}
    measures = by_vote(cells, labels, options, sheet.place, commas)
    measured = {role: name for role, name in measured.items() if role in measures}
    rest = [name for name in rest if name not in measured.values()]
    told = {f"{role}s": name for role, name in roles._asdict().items() if name} | measured
    if truths is None and (name := truth_name(rest, options, "column", sheet.names)):
        rest.remove(name)
        told["truth"] = name
        truth = one_each(items, sheet.columns[name], sheet.place, options.missing)
    elif truths is None or truths is NO_TRUTHS:
        truth = NO_TRUTHS.of(ids, len(ids), notes)
    elif truths.items is not None and not (truths.loose and len(truths.values) == len(sheet)):
        truth = Truths(truths.values, truths.items).of(ids, len(ids), notes)
    elif len(truths.values) == len(sheet):
        by_row = truths.of(sheet.index, len(sheet), notes)
        truth = one_each(items, by_row, sheet.place, options.missing)
    else:
        raise BadValue("truths for a long table need the items' ids, or a truth for each row")
    notes.found("column", told)
    if rest and not options.tool:
        notes.dropped.append(f"the other columns: {listed(rest)}")

    shown = None if roles.item is None else ids
    ballots = Ballots("long", labels, items.counts, truth, shown, measures=measures)
    if members is None:
        return ballots.take(np.argsort(items.codes, kind="stable"), named=False)
    order = _one_vote_each(sheet, items, members, labels, measures, notes)
    sizes = np.bincount(items.codes[order], minlength=len(ids))
    names = [*map(str, members.texts)]
    return ballots.take(order, sizes=sizes, members=names, voters=members.codes[order])


def _ids(sheet: Sheet, name: str) -> Column:
    column = sheet.columns[name]
    if (empty := np.flatnonzero(column.equals(""))).size:
        raise BadValue(f"{sheet.place(int(empty[0]))} has nothing in column {quoted(name)}")
    return column.sorted()


def _one_vote_each(
    sheet: Sheet, items: Column, members: Column, labels: Column, measures: Measures, notes: Notes
) -> np.ndarray:
    """The rows by item and member, less those that repeat a vote."""
    pairs = items.codes.astype(np.int64) * len(members.texts) + members.codes
    order = np.argsort(pairs, kind="stable")
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    parts = (labels.codes, *measures.values())
    clashes = again[np.any([part[order[again]] != part[order[again + 1]] for part in parts], 0)]
    if len(clashes):
        first, second = order[clashes[0] : clashes[0] + 2].tolist()
        raise BadValue(
            f"member {quoted(members[first])} votes twice on item {quoted(items[first])}: "
            f"{quoted(labels[first])} ({sheet.place(first)}) and {quoted(labels[second])} "
            f"({sheet.place(second)}); for repeated samples, leave the members' column out "
            f"with {option('ignore')} and set {option('layout')} to long"
        )
    if len(again):
        notes.dropped.append(f"{counted(len(again), 'row')} that repeated a member's vote")
    return np.delete(order, again + 1)
