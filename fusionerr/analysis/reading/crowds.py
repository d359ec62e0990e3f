"""The exports of labelling platforms: long tables, each known by two or three of its columns."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.labels import canonical
from fusionerr.analysis.reading.names import ITEM, TRUTH, Options, among, key, named
from fusionerr.analysis.reading.notes import Notes, counted, listed, option
from fusionerr.analysis.reading.records import Numbered
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import Truths
from fusionerr.exceptions import BadValue


class Platform(NamedTuple):
    """Patterns for the names of its columns, in any case, where "_" is a gap or none.

    All the `signs` must be there.
    """

    name: str
    signs: tuple[str, ...]
    item: str
    member: str
    label: str
    status: str = "(?!)"
    truth: str = "(?!)"


_PLATFORMS = (
    Platform(
        "Toloka",
        ("OUTPUT:.+", "ASSIGNMENT:(worker|user)_id"),
        "INPUT:.+|ASSIGNMENT:task_id",
        "ASSIGNMENT:(worker|user)_id",
        "OUTPUT:.+",
        status="ASSIGNMENT:status",
        truth="GOLDEN:.+",
    ),
    Platform(
        "Mechanical Turk",
        ("HIT_Id", "Worker_Id"),
        "HIT_Id",
        "Worker_Id",
        r"Answer\..+",
        status="Assignment_Status",
    ),
    Platform("Label Studio", ("annotation_id", r"result\..+"), "id", "annotator", r"result\..+"),
    Platform(
        "Label Studio",
        ("id", "annotator", "annotation_id|lead_time"),
        "id",
        "annotator",
        "(?!(id|annotator|annotation_id|created_at|updated_at|lead_time|agreement)$).+",
    ),
)


def platform_of(names: Sequence[str]) -> Platform | None:
    found = next((p for p in _PLATFORMS if all(_like(sign, names) for sign in p.signs)), None)
    # Any long table may number its rows "id" and its annotations too, and name its items apart.
    is_plain = not _like("lead_time", names) and any(among(name, ITEM[:2]) for name in names)
    return None if found is _PLATFORMS[-1] and is_plain else found


def _like(pattern: str, names: Iterable[str]) -> list[str]:
    loose = re.compile(pattern.replace("_", "[ _-]?"), re.IGNORECASE)
    return [name for name in names if loose.fullmatch(str(name))]


def as_long(
    platform: Platform, sheet: Sheet, truths: Truths | None, options: Options, notes: Notes
) -> tuple[Sheet, Options]:
    """The rows that are votes, and the options that read them."""
    member = next(iter(_like(platform.member, sheet.names)), None)
    # Label Studio also lists the tasks that nobody has labelled.
    void = sheet.columns[member].among({"", "{}"}) if member else np.zeros(len(sheet), bool)
    if void.any():
        notes.dropped.append(f"{counted(int(void.sum()), 'row')} without a member")
    for name in _like(platform.status, sheet.names):
        status = sheet.columns[name]
        refused = status.among(_like("rejected|skipped|expired|active", status.used))
        if refused.any():
            notes.dropped.append(
                f"{counted(int(refused.sum()), 'row')} rejected or never submitted; "
                f"to count them, name {name!r} with {option('ignore')}"
            )
        void |= refused
    if void.all():
        raise BadValue("there are no votes: every row was rejected, or has no member")
    sheet = sheet.take(np.flatnonzero(~void))
    columns = dict(sheet.columns)

    item = options.item and named(sheet.names, options.item, "item")
    if not item and (ids := _like(platform.item, columns)):
        keyed = truths and truths.item_name and key(truths.item_name)
        shared = [n for n in columns if key(n) == keyed] + [n for n in columns if _stem(n) == keyed]
        ids = shared[:1] or [name for name in ids if columns[name].used] or ids
        item = " + ".join(ids)
        columns[item] = _combined([columns[name] for name in ids], " | ".join)
    golden = [name for name in _like(platform.truth, columns) if columns[name].used]
    golden = [name for name in golden if _stem(name) == _stem(options.label or "")] or golden
    truth = options.truth and _named(sheet.names, sheet.names, options.truth, "truth")
    if not truth and truths is None and len(golden) > 1:
        raise BadValue(f"any of {listed(golden)} could be the truth; use {option('truth')}")
    truth = truth or next(iter(golden + [n for n in columns if among(n, TRUTH[:1])]), None)

    taken = (item, truth, *options.measure_names.values())
    names = [name for name in _like(platform.label, columns) if name not in taken]
    if label := options.label:
        names = [label := _named(sheet.names, names, label, "label")]
    for name in names:
        columns[name] = Column.spelled(columns[name].codes, map(_unwrapped, columns[name].texts))
    if buttons := _radio_buttons({name: columns[name] for name in names}):
        label = buttons[0]
        columns[label] = buttons[1]
    sheet = replace(sheet, columns=columns)
    stated = columns[truth] if truth else truths and truths.values
    if names and not label:
        label = _votes_among(names, sheet, item, truth, stated)
    settings = {"item": item, "member": member, "label": label, "truth": truth}
    options = replace(options, label=None, truth=options.truth and truth)
    return sheet, options.under(platform.name, settings, notes)


def _named(names: list[str], likely: list[str], given: str, role: str) -> str:
    """A likely column may be named without its prefix: "gold" for "Input.gold"."""
    short = [name for name in likely if _stem(name) == key(given)]
    return short[0] if len(short) == 1 and given not in names else named(names, given, role)


def _stem(name: str) -> str:
    return key(re.split("[:.]", name, maxsplit=1)[-1])


def _radio_buttons(columns: dict[str, Column]) -> tuple[str, Column] | None:
    """A form's buttons have a column each, "Answer.pet.cat" or "Answer.cat.on". This is one."""
    paths = [name.removesuffix(".on").rpartition(".") for name in columns]
    if len(paths) < 2 or len({group for group, _, _ in paths}) > 1:
        return None
    for name, column in columns.items():
        if name.count(".") < 2 or not {*map(canonical, column.used)} <= {"true", "false"}:
            return None

    def ticked(row: Iterable[str]) -> Any:
        return _plain({p[2]: cell.lower() == "true" for p, cell in zip(paths, row, strict=True)})

    return paths[0][0], _combined([*columns.values()], ticked)


def _combined(columns: list[Column], join: Any) -> Column:
    if len(columns) == 1:
        return columns[0]
    rows, codes = np.unique([c.codes for c in columns], axis=1, return_inverse=True)
    cells = ([str(c.texts[j]) for c, j in zip(columns, row, strict=True)] for row in rows.T)
    return Column.spelled(codes.ravel(), map(join, cells))


def _votes_among(names: list[str], sheet: Sheet, item: Any, truth: Any, stated: Any) -> str:
    """The column that is named or filled like the truth, or on which an item's rows differ."""
    classes = {*map(canonical, stated.used)} if stated else set()
    clues = (
        lambda name, _: truth and _stem(name) == _stem(truth),
        lambda _, cells: not classes.isdisjoint(map(canonical, cells.used)),
        lambda _, cells: (
            item
            and len(_combined([sheet.columns[item], cells], repr).used)
            > len(sheet.columns[item].used)
        ),
        lambda name, _: not (among(name, TRUTH[:1]) or re.search("(?i)comment|feedback", name)),
    )
    for clue in clues:
        names = [name for name in names if clue(name, sheet.columns[name])] or names
    if len(names) > 1:
        raise BadValue(
            f"any of {listed(names)} could hold the votes; name one with {option('label')}"
        )
    return names[0]


def _unwrapped(text: Any) -> Any:
    """A form's answer, which may be written as JSON."""
    if isinstance(text, str) and text.startswith(("[{", '{"')):
        with suppress(ValueError, RecursionError):
            return _plain(json.loads(text))
    return text


def _plain(value: Any) -> Any:
    """A nested answer as one label: its only value, the boxes that are ticked, or its choices."""
    if isinstance(value, dict):
        inner = {name: _plain(entry) for name, entry in value.items()}
        if len(inner) > 1 and all(isinstance(entry, bool) for entry in inner.values()):
            return ", ".join(sorted(name for name, ticked in inner.items() if ticked))
        value = [*inner.values()] if len(inner) < 2 else [f"{n}: {v}" for n, v in inner.items()]
    if not isinstance(value, list):
        return value
    parts = [*map(_plain, value)]
    return parts[0] if len(parts) == 1 else ", ".join(sorted(map(str, parts)))


def is_task(record: Any) -> bool:
    """Whether a record is from Label Studio's full export."""
    entries = record.get("annotations")
    return (
        isinstance(entries, list)
        and isinstance(record.get("data"), dict)
        and all(isinstance(entry, dict) and "result" in entry for entry in entries)
    )


def annotations(tasks: Numbered, unit: str, find_truth: bool) -> Numbered:
    """Label Studio's full export, as the rows of its short one.

    With `find_truth`, an annotation that is marked as the ground truth is that, and no vote.
    """
    for number, task in tasks:
        try:
            data, entries = task["data"], task["annotations"]
            shared = data | {"data": data, "id": task.get("id", number), "annotation_id": None}
            marked = [entry for entry in entries if find_truth and entry.get("ground_truth")]
            for entry in marked[:1]:
                shared["ground_truth"] = _plain([part["value"] for part in entry["result"][:1]])
            for entry in (e for e in entries if not e.get("was_cancelled") and e not in marked):
                who = entry.get("completed_by")
                who = who.get("email", who.get("id")) if isinstance(who, dict) else who
                row = shared | {"annotator": who}
                for part in (part for part in entry["result"] if "value" in part):
                    row[f"result.{part.get('from_name')}"] = _plain(part["value"])
                yield number, row
        except (AttributeError, KeyError, TypeError):
            raise BadValue(f"{unit} {number} is not a task as Label Studio writes them") from None
