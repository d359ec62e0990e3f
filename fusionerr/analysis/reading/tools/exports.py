"""The exports of labelling platforms: long tables, whose columns are found by patterns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fusionerr.analysis.reading.column import ABSENT, LISTS, Column, combine
from fusionerr.analysis.reading.matching.spelling import class_key
from fusionerr.analysis.reading.names import ITEM, TRUTH, among, key
from fusionerr.analysis.reading.notes import counted, listed, option
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools.logs import Log
from fusionerr.exceptions import BadValue


def like(pattern: str | None, names: Iterable[Any]) -> list[Any]:
    """The names that match a pattern, in any case, and with any gap or none for its "_"."""
    loose = re.compile((pattern or "(?!)").replace("_", "[ _-]?"), re.IGNORECASE)
    return [name for name in names if loose.fullmatch(str(name))]


def export(log: Log) -> None:
    """Keep the rows that are votes, and find the item, the truth and the one question voted on."""
    _keep_submitted(log)
    for name in like(log.fields["label"], log.table.names):
        _unwrap(log, name)
    _join_buttons(log)
    table, named = log.table, log.named
    # Mechanical Turk writes this for a box that was left empty.
    log.options = replace(log.options, missing=log.options.missing | {"{}"})
    # A column may be named without its prefix: "gold" for "Input.gold".
    for role in named.keys() & {"truth", "label"}:
        short = [name for name in table.names if _stem(name) == key(named[role])]
        voted = like(log.fields["label"], short)
        short = voted if role == "label" else [n for n in short if n not in voted] or short
        if len(short) == 1 and named[role] not in table.cells:
            named[role] = short[0]
        named[role] = table.find(named[role], role)

    if "item" not in named and (ids := like(log.fields["item"], table.names)):
        keyed = (
            log.context.truths and log.context.truths.id_name and key(log.context.truths.id_name)
        )
        shared = [name for name in table.names if keyed in (key(name), _stem(name))]
        ids = shared[:1] or [name for name in ids if _labels(table, name).used] or ids
        log.derive("item", " + ".join(ids), combine([_labels(table, name) for name in ids]))
    golden = [n for n in like(log.fields.get("truth"), table.names) if _labels(table, n).used]
    truths = golden or [name for name in table.names if among(name, TRUTH[:1])]
    truths = [named["truth"]] if "truth" in named else truths
    taken = {*truths, *log.roles.values(), *(n for role, n in named.items() if role != "label")}
    names = [name for name in like(log.fields["label"], table.names) if name not in taken]
    if label := named.get("label") or (names and _question(log, names, truths)):
        log.roles["label"] = label
        truths = [name for name in truths if _stem(name) == _stem(label)] or truths
    if len(truths) > 1 and log.seeks_truth:
        raise BadValue(f"any of {listed(truths)} could be the truth; use {option('truth')}")
    if truths:
        log.roles["truth"] = truths[0]


def _keep_submitted(log: Log) -> None:
    table, void = log.table, np.zeros(len(log.table), bool)
    for name in like(log.fields["member"], table.names)[:1]:
        log.derive("member", name, members := _labels(table, name))
        # Label Studio also lists the tasks that nobody has labelled.
        if (void := members.among({"", "{}"})).any():
            log.notes.dropped.append(f"{counted(void.sum(), 'row')} without a member")
    for name in like(log.fields.get("status"), table.names):
        status = table.column(name)
        if (refused := status.among(like("rejected|skipped|expired|active", status.used))).any():
            log.notes.dropped.append(
                f"{counted(refused.sum(), 'row')} rejected or never submitted; "
                f"to count them, name {name!r} with {option('ignore')}"
            )
        void |= refused
    if void.all():
        raise BadValue("there are no votes: every row was rejected, or has no member")
    log.table = log.table.take(np.flatnonzero(~void))


def _labels(table: Table, name: str) -> Column:
    is_nested = name not in table.cells or table.is_nested(name)
    return Column.of([*map(one_label, table.values(name))]) if is_nested else table.column(name)


def _unwrap(log: Log, name: str) -> None:
    """An answer may be written as JSON. Mechanical Turk's whole form gives a column a field."""
    if log.table.is_nested(name):
        values = log.table.values(name)
    elif any(str(text).startswith(("[{", '{"')) for text in log.table.column(name).used):
        values = [*map(_parsed, log.table.values(name))]
    else:
        return
    forms = [v[0] if isinstance(v, list) and len(v) == 1 else v for v in values]
    cells = {name: values}
    if name.endswith("taskAnswers") and all(isinstance(f, dict) or not f for f in forms):
        fields = dict.fromkeys(each for form in forms for each in form or ())
        cells = {f"Answer.{each}": [(form or {}).get(each) for form in forms] for each in fields}
    kept = {each: column for each, column in log.table.cells.items() if each != name}
    labels = {each: Column.of([*map(one_label, column)]) for each, column in cells.items()}
    log.table = replace(log.table, cells=kept | labels)


def _parsed(text: Any) -> Any:
    if isinstance(text, str) and text.startswith(("[{", '{"')):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def one_label(value: Any) -> Any:
    """A nested answer as one label: its only value, the boxes that are ticked, or its choices."""
    if isinstance(value, dict):
        inner = {name: one_label(entry) for name, entry in value.items()}
        if len(inner) > 1 and all(isinstance(entry, bool) for entry in inner.values()):
            return ", ".join(sorted(name for name, ticked in inner.items() if ticked))
        value = [*inner.values()] if len(inner) < 2 else [f"{n}: {v}" for n, v in inner.items()]
    if not isinstance(value, LISTS):
        return None if value is ABSENT else value
    parts = [*map(one_label, value)]
    return parts[0] if len(parts) == 1 else ", ".join(sorted(map(str, parts)))


def _join_buttons(log: Log) -> None:
    """A form's buttons have a column each, "Answer.pet.cat" or "Answer.cat.on". Make them one."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in like(log.fields["label"], log.table.names):
        ticks = {str(text).lower() for text in log.table.column(name).used}
        if name.count(".") > 1 and ticks <= {"true", "false"} and name not in log.named.values():
            group, _, button = name.removesuffix(".on").rpartition(".")
            groups[group if "." in group else f"{group}.on"][button] = name
    for group, buttons in groups.items():
        if len(buttons) > 1:
            cells = dict(log.table.cells)
            columns = [Column.of(cells.pop(name)) for name in buttons.values()]
            cells[group] = combine(columns, partial(_ticked, [*buttons]))
            log.table = replace(log.table, cells=cells)


def _ticked(buttons: list[str], cells: list[str]) -> str:
    ticks = zip(buttons, cells, strict=True)
    return ", ".join(sorted(button for button, cell in ticks if cell.lower() == "true"))


def _question(log: Log, names: list[str], truths: list[str]) -> str:
    """The column that is named or filled like the truth, or on which an item's rows differ."""
    table = log.table
    stated = (
        [log.context.truths.values]
        if log.context.truths
        else [_labels(table, name) for name in truths]
    )
    classes = {class_key(text) for column in stated for text in column.used}
    items = _labels(table, log.named.get("item") or log.roles.get("item") or names[0])
    clues = (
        lambda name: _stem(name) in map(_stem, truths),
        lambda name: not classes.isdisjoint(map(class_key, table.column(name).used)),
        lambda name: not re.search("(?i)comment|feedback|note|reason|remark|explan|why", name),
        lambda name: len(table.column(name).used) > 1,
        # Where answers have no prefix, they stand among the task's own data.
        lambda name: (
            _stem(name) != key(name)
            or len(combine([items, table.column(name)], repr).used) > len(items.used)
        ),
    )
    for clue in clues:
        names = [*filter(clue, names)] or names
    if len(names) > 1:
        raise BadValue(
            f"any of {listed(names)} could hold the votes; name one with {option('label')}"
        )
    return names[0]


def _stem(name: str) -> str:
    return key(re.split("[:.]", name, maxsplit=1)[-1])


def is_short_export(table: Table) -> bool:
    """Any long table may number its rows "id" and its annotations too, and name its items apart."""
    return bool(like("lead_time", table.names)) or not any(among(n, ITEM[:2]) for n in table.names)


def is_full_export(table: Table) -> bool:
    data, entries = (table.values(name)[0] for name in ("data", "annotations"))
    is_task = isinstance(data, dict) and isinstance(entries, list)
    return is_task and all(isinstance(entry, dict) and "result" in entry for entry in entries)


def full_export(log: Log) -> None:
    """Label Studio's JSON has a list of annotations for each task."""
    log.table = Table.of_records(_annotations(log), "task")
    export(log)


def _annotations(log: Log) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row for each annotation. One that is marked as the ground truth is that, and no vote."""
    seeks_truth = log.seeks_truth and "truth" not in log.named

    def answers(entry: dict[str, Any], prefix: str) -> dict[str, Any]:
        regions = defaultdict(list)
        for part in (part for part in entry["result"] if "value" in part):
            regions[f"{prefix}.{part.get('from_name')}"].append(part["value"])
        return {control: one_label(values) for control, values in regions.items()}

    for number, task in enumerate(log.table.records, 1):
        try:
            entries = [entry for entry in task["annotations"] if not entry.get("was_cancelled")]
            shared = task["data"] | {"data": task["data"], "id": task.get("id", number)}
            marked = [entry for entry in entries if seeks_truth and entry.get("ground_truth")]
            for entry in marked[:1]:
                shared |= answers(entry, "ground_truth")
            for entry in (entry for entry in entries if entry not in marked):
                who = entry.get("completed_by")
                who = who.get("email", who.get("id")) if isinstance(who, dict) else who
                yield number, shared | {"annotator": who} | answers(entry, "result")
        except (AttributeError, KeyError, TypeError):
            raise BadValue(f"task {number} is not a task as Label Studio writes them") from None
