"""Tables with a row for each item and a column for each member."""

import re
from collections import Counter
from collections.abc import Set
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Column, each_of, interleave
from fusionerr.analysis.reading.labels import PLACEHOLDER, canonical
from fusionerr.analysis.reading.measures import by_item
from fusionerr.analysis.reading.names import (
    ITEM,
    LIKELY_ITEM,
    REMARKS,
    SURE_TRUTH,
    TRUTH,
    Options,
    among,
    key,
    named,
)
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.profiles import BINARY, probabilities
from fusionerr.analysis.reading.sheet import Sheet, is_total
from fusionerr.analysis.reading.truths import NO_TRUTHS, Truths, check_repeats, truth_name
from fusionerr.exceptions import BadValue

_ID_SUFFIX = re.compile(r"[\W_](?i:id)$|[a-z]I[Dd]$")
_CONFIDENCE = re.compile(r"(?i)conf|prob|score|agree|weight|time|sec")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")


def read_wide(sheet: Sheet, truths: Truths | None, options: Options, notes: Notes) -> Ballots:
    """Every column is a member but the truth, ids, and remarks that hold no labels."""
    columns = dict(sheet.columns)
    kept = {*map(key, options.keep)}
    if truths is None and (name := truth_name(sheet.names, options, "column")):
        stated = columns.pop(name)
        notes.found("column", {"truth": name})
    else:
        truths = truths or NO_TRUTHS
        stated = truths.values
        for name in sheet.names:
            doubtful = among(name, TRUTH) and (truths is NO_TRUTHS or name == truths.name)
            if (among(name, SURE_TRUTH) or doubtful) and key(name) not in kept:
                del columns[name]
                why = "is not wanted" if truths is NO_TRUTHS else "is given apart"
                notes.dropped.append(f"column {quoted(name)}, since the truth {why}")

    classes = {canonical(text) for cell in stated.used for text in each_of(cell)}
    if truths is NO_TRUTHS:
        found = [*map(_labels, columns.values())]
        agreed = {text for text, times in Counter(chain(*found)).items() if times > 1}
        # Open answers are seldom agreed on, so a column that is ever agreed with has labels.
        classes = agreed.union(*(own for own in found if 10 * len(own & agreed) > len(own) > 20))
    item = None if options.item is None else named(list(columns), options.item, "item")
    shared = key(truths.item_name) if truths and truths.item_name else None
    others = [
        name
        for position, (name, column) in enumerate(columns.items())
        if name == item
        or key(name) == shared
        or (key(name) not in kept and _is_no_member(name, column, classes, position, options))
    ]
    item = item or _id_column({name: columns[name] for name in others}, shared)
    items = sheet.index if item is None else columns[item]
    if item is not None:
        notes.found("column", {"ids": item})
    if unused := [name for name in others if name != item]:
        notes.dropped.append(f"columns that hold ids or remarks, not votes: {listed(unused)}")
    members = {name: column for name, column in columns.items() if name not in others}
    if not members:
        raise BadValue(
            f"none of the columns {listed(sheet.names)} holds a member's votes; name the members "
            f"with {option('keep')}, and use {option('extract')} if they hold completions"
        )

    if truths is not None:
        stated = truths.of(_ids_for(truths, sheet, items), len(sheet), notes)
    if item is not None and items is not None:
        if options.layout is None and 2 * len(items.used) <= items.filled > 3:
            raise BadValue(
                f"the ids in column {quoted(item)} repeat, as in a long table; name its columns "
                f"with {option('member')} and {option('label')}, or set {option('layout')} to wide"
            )
        check_repeats(items, stated, sheet.place, options.missing, notes)
        if is_total(items[-1], notes):
            members = {name: column.take(slice(-1)) for name, column in members.items()}
            items, stated = items.take(slice(-1)), stated.take(slice(-1))
        if unnamed := len(items) - items.filled:
            first = sheet.place(int(items.equals("").argmax()))
            notes.warnings.append(f"{counted(unnamed, 'item')} without an id, first on {first}")
    if not options.takes_raw_text and kept.isdisjoint(map(key, members)):
        members = _less_remarks(members, classes, options, notes)
    votes, sizes = interleave(list(members.values())), np.full(len(stated), len(members))
    measures = by_item(options.measure_arrays, votes, sizes, options, list(members))
    return Ballots("wide", votes, sizes, stated, items, list(members), measures=measures)


def _labels(column: Column) -> set[Any]:
    return {*map(canonical, column.used[:1000])}


def _ids_for(truths: Truths, sheet: Sheet, items: Column | None) -> Column | None:
    """A Series goes with the frame's index, unless its own index holds a column's ids."""
    own = truths.items
    if not truths.loose or (sheet.index is None and own and items and {*own.used} == {*items.used}):
        return items
    return sheet.index


def _is_no_member(
    name: str, column: Column, classes: Set[object], position: int, options: Options
) -> bool:
    if among(name, ITEM):
        return True
    some = column.used[:: max(1, len(column.used) // 1000)]
    strange = sum(canonical(text) not in classes for text in some)
    if among(name, LIKELY_ITEM, REMARKS) or _ID_SUFFIX.search(name):
        return 2 * strange >= len(some)
    rows = len(column)
    # Completions, notation and probabilities differ from row to row, and are votes all the same.
    raw = options.takes_raw_text or (classes <= BINARY and probabilities(some) is not None)
    if not raw and rows >= 4 and len(column.used) > 0.9 * rows and rows >= 2 * len(classes):
        # With few classes, no member gives nearly every item a label of its own.
        return strange == len(some) or (rows > 2 * len(classes) + 4 and 2 * strange > len(some))
    first_and_distinct = position == 0 and len(column.used) == rows >= 3
    return first_and_distinct and strange > 0 and _counts_up(column)


def _counts_up(column: Column) -> bool:
    """Whether the cells run as 1, 2, 3 or q7, q8, q9 do, in any order."""
    parts = [re.fullmatch(r"(\D*)(\d{1,18})(\D*)", str(t)) for t in islice(column.used, 10**5)]
    found = [part for part in parts if part]
    if len(found) < len(parts) or len({(part[1], part[3]) for part in found}) > 1:
        return False
    return all(b == a + 1 for a, b in pairwise(sorted(int(part[2]) for part in found)))


def _id_column(others: dict[str, Column], shared: str | None) -> str | None:
    def rank(name: str) -> tuple[bool, bool, bool, bool]:
        distinct = len(others[name].used) == len(others[name])
        return key(name) == shared, distinct, key(name) != "unnamed0", among(name, ITEM)

    best = max(others, key=rank, default=None)
    if best is None or key(best) == shared or rank(best)[1]:
        return best
    # A column named "task" that repeats is more often a category than an id.
    return best if among(best, ITEM) and key(best) != "task" else None


def _less_remarks(
    members: dict[str, Column], classes: Set[object], options: Options, notes: Notes
) -> dict[str, Column]:
    """Less the dates and remarks: columns with none of the labels that the others have."""
    labels = {name: _labels(column) for name, column in members.items()}
    seen = Counter(text for column in members.values() for text in column.used)
    sure = [name for name in members if not labels[name].isdisjoint(classes)]
    stems, kinds = {*map(_stem, sure)}, {*map(_kind, classes)}
    has_labels = any(labels[name] <= classes for name in sure)
    remarks, apart, recoded = [], [], []
    for name, column in members.items():
        texts = [*map(str, column.without(options.missing))]
        if classes <= BINARY and probabilities(texts):
            remarks += [name] * bool(has_labels and _CONFIDENCE.search(name))
            continue
        if name in sure:
            continue
        own, alone = {*map(_kind, labels[name])}, all(seen[text] == 1 for text in column.used)
        # A member that is always wrong is named like the others, or gives numbers as they do.
        unlike = _stem(name) not in stems and ("word" in own or own.isdisjoint(kinds))
        closed = len(column) >= 2 * min(len(classes), len(texts)) and len(column) > 2
        dates = own == {"date"} and "date" not in kinds
        if (
            sure
            and (dates or (alone and unlike and closed))
            and not all(map(PLACEHOLDER.fullmatch, texts))
        ):
            remarks.append(name)
            recoded += [name] * (
                len(texts) == len(classes) > 1 and not dates and texts[0] not in members
            )
        elif alone:
            apart.append(name)
    if remarks:
        # With a label for each class, it may be a member that names the classes in its own way.
        (notes.warnings if recoded else notes.dropped).append(
            f"columns left out since they hold none of the truth's labels: {listed(remarks)}; "
            f"{option('keep')} names the members"
        )
    doubts = {
        "share no label with any other column": apart if len(apart) < len(members) else [],
        "are named like a truth": [name for name in members if among(name, TRUTH[:-1])],
    }
    for doubt, names in doubts.items():
        if names:
            notes.warnings.append(
                f"columns that count as members but {doubt}: {listed(names)}; "
                f"{option('ignore')} leaves a column out"
            )
    return {name: column for name, column in members.items() if name not in remarks}


def _kind(label: object) -> str:
    if isinstance(label, str):
        return "date" if _DATE.match(label) else "word"
    return "fraction" if re.search(r"\.0*[1-9]", str(label)) else "whole"


def _stem(name: str) -> str:
    """What rater1 and rater2 have in common, or model_a and model_b, or a and b."""
    return re.sub(r"\d+|(?<![A-Za-z])[A-Za-z]$|(?<=[a-z])[A-Z]$", "", name)
