"""Truths that come apart from the votes, or more than once for an item."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fusionerr.analysis.reading.column import Column, Text
from fusionerr.analysis.reading.names import LIKELY_ITEM, TRUTH, Options, among, find, key
from fusionerr.analysis.reading.notes import TRUTH_OR_NONE, Notes, counted, listed, quoted
from fusionerr.analysis.reading.sheet import Place, Sheet
from fusionerr.exceptions import BadValue


@dataclass(frozen=True)
class Truths:
    """One truth for each of `items`, or without those, for each item in turn.

    With `loose`, the items are an index that may mean nothing, as that of a Series may.
    `heading` stood above a lone column, and may be the first truth rather than a name.
    """

    values: Column
    items: Column | None = None
    name: str | None = None
    item_name: str | None = None
    loose: bool = False
    heading: str | None = None

    def of(self, items: Column | None, count: int, notes: Notes) -> Column:
        """The truths of `count` items, by their ids where both sides have them."""
        own = self.items
        if self is NO_TRUTHS:
            return Column(np.zeros(count, np.int8), [""])
        if own is None and self.loose and items is not None:
            own = Column.of(np.arange(len(self.values)))
        if own is not None and items is not None:
            distinct = len(own.used) == len(own)
            if not self.loose or (distinct and set(items.used) <= set(own.used)):
                return self._joined(own, items, notes)
        elif own is not None:
            places = Column.of(np.arange(count))
            numbered = set(own.used) == set(places.used)
            if numbered and not self.loose:
                return self._joined(own, places, notes)
            if numbered or not self.loose:
                notes.warnings.append("the votes have no ids, so truths were matched by order")
        if self.heading is not None and len(self.values) == count - 1:
            notes.warnings.append(f"the truths have no header: {quoted(self.heading)} is the first")
            codes = np.append(len(self.values.texts), self.values.codes)
            return Column.spelled(codes, [*self.values.texts, self.heading])
        if len(self.values) != count:
            raise BadValue(
                f"found {counted(len(self.values), 'truth')} for {counted(count, 'item')}; "
                "give a row of votes and a truth for each item, or ids on both sides"
            )
        return self.values

    def _joined(self, own: Column, items: Column, notes: Notes) -> Column:
        by_id = np.full(len(own.texts), -1)
        by_id[own.codes] = self.values.codes
        code = dict(zip(own.texts, by_id.tolist(), strict=True))
        found = np.array([code.get(text, -1) for text in items.texts])[items.codes]
        if (found < 0).all():
            raise BadValue(
                f"no item has a truth: the votes are on {listed(items.used, 3)}, "
                f"and the truths on {listed(own.used, 3)}"
            )
        voted = set(items.used)
        if spare := [text for text in own.used if text not in voted]:
            notes.dropped.append(
                f"{counted(len(spare), 'truth')} without votes: {listed(spare, 3)}"
            )
        return Column(found, self.values.texts).emptied(found < 0)


#: Stands for the truths where none are wanted, so that none are sought.
NO_TRUTHS = Truths(Column(np.zeros(0, np.int8), []))


def truth_name(
    names: list[str], options: Options, kind: str, shown: list[str] | None = None
) -> str | None:
    """The column or array of truths, or None if there is none and none is needed."""
    if options.several and options.truth and key(options.truth) not in map(key, names):
        return None
    name = find(names, TRUTH, "truth", options.truth)
    if name is None and options.needs_truth:
        raise no_truth(shown or names, kind)
    return name


def one_each(items: Column, truth: Column, place: Place, missing: Collection[Text]) -> Column:
    """The truth for each of `items.texts`. Some of an item's rows may leave it empty."""
    rows = np.flatnonzero(~truth.among({"", *missing}))
    first = np.full(len(items.texts), len(truth))
    np.minimum.at(first, items.codes[rows], rows)
    codes = np.append(truth.codes.astype(np.int64), len(truth.texts))[first]
    clashes = rows[codes[items.codes[rows]] != truth.codes[rows]]
    if len(clashes):
        row = int(clashes[0])
        earlier = int(first[items.codes[row]])
        raise BadValue(
            f"item {quoted(items[row])} has conflicting truths: {quoted(truth[earlier])} "
            f"({place(earlier)}) and {quoted(truth[row])} ({place(row)})"
        )
    return Column.spelled(codes, [*truth.texts, ""])


def check_repeats(
    items: Column, truth: Column, place: Place, missing: Collection[Text], notes: Notes
) -> None:
    """Where each row is meant to be an item, refuse an id with two truths, and warn of repeats."""
    if items.counts.max() == 1:
        return
    repeated = [t for t, n in zip(items.texts, items.counts, strict=True) if n > 1 and t != ""]
    if repeated:
        one_each(items, truth.emptied(items.equals("")), place, missing)
        notes.warnings.append(
            f"{counted(len(repeated), 'id')} on more than one row ({listed(repeated, 3)}); "
            "each row counts as an item"
        )


def truths_in(sheet: Sheet, options: Options) -> Truths:
    """The truths in a table of their own: one column, or ids and truths."""
    names = sheet.names
    if len(names) == 1:
        (name,), indexed = names, sheet.index is not None
        heading = name if sheet.guessed and not among(name, TRUTH[:-1]) else None
        return Truths(sheet.columns[name], sheet.index, name, loose=indexed, heading=heading)
    truth = find(names, TRUTH, "truth")
    rest = [name for name in names if name != truth]
    same = [name for name in rest if options.item and key(name) == key(options.item)]
    item = same[0] if same else find(rest, LIKELY_ITEM, "item")
    if len(names) == 2:
        item = item or rest[0]
        truth = truth or next(name for name in names if name != item)
    if truth is None:
        raise BadValue(f"none of the columns {listed(names)} is named 'truth'; rename one")
    if item is None:
        return Truths(sheet.columns[truth])
    items = sheet.columns[item]
    if (lost := np.flatnonzero(items.equals("") & ~sheet.columns[truth].equals(""))).size:
        raise BadValue(f"{sheet.place(int(lost[0]))} has a truth but no {quoted(item)}")
    values = one_each(items, sheet.columns[truth], sheet.place, options.missing)
    used = items.codes[np.sort(np.unique(items.codes, return_index=True)[1])]
    return Truths(values.take(used), Column(used, items.texts), item_name=item)


def no_truth(names: list[str], kind: str) -> ValueError:
    return BadValue(
        f"no truth found: none of the {kind}s {listed(names, 8)} has a usual name such as 'truth' "
        f"or 'gold'; name the {kind} or a file of truths with {TRUTH_OR_NONE}"
    )
