"""The exports of labelling platforms: long tables, whose columns are found by patterns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fusionerr.analysis.reading.cells import one_label
from fusionerr.analysis.reading.column import Column, combine
from fusionerr.analysis.reading.matching.spelling import class_key
from fusionerr.analysis.reading.names import ITEM, TRUTH, among, any_among, key
from fusionerr.analysis.reading.notes import counted, listed, option
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools.logs import derive
from fusionerr.exceptions import BadValue

_STUDIO_COLUMNS = "id|annotator|annotation_id|created_at|updated_at|lead_time|agreement"


def like(pattern: str, names: Iterable[Any]) -> list[Any]:
    """The names that match a pattern, in any case, and with any gap or none for its "_"."""
    loose = re.compile(pattern.replace("_", "[ _-]?"), re.IGNORECASE)
    return [name for name in names if loose.fullmatch(str(name))]


def _export(table: Table, plan: Plan, *, item: str, member: str, label: str) -> Table:
    """Keep the rows that are votes, and find the item, the truth and the one question voted on."""
    table = _submitted(table, plan, member)
    for name in like(label, table.names):
        table = _unwrapped(table, name)
    table = _with_buttons_joined(table, like(label, table.free(plan.named)))
    # Mechanical Turk writes this for a box that was left empty.
    plan.missing |= {"{}"}
    named = plan.named = dict(plan.named)
    # A column may be named without its prefix: "gold" for "Input.gold".
    for role in named.keys() & {"truth", "label"}:
        short = [name for name in table.names if _stem(name) == key(named[role])]
        voted = like(label, short)
        short = voted if role == "label" else [n for n in short if n not in voted] or short
        is_short = len(short) == 1 and named[role] not in table.cells
        named[role] = short[0] if is_short else table.find(named[role], role)
    if "item" not in named and (ids := like(item, table.names)):
        keyed = plan.truths and plan.truths.id_name and key(plan.truths.id_name)
        shared = [name for name in table.names if keyed in (key(name), _stem(name))]
        ids = shared[:1] or [name for name in ids if table.labels(name).used] or ids
        table = derive(table, plan, "item", " + ".join(ids), combine([*map(table.labels, ids)]))
    golden = [n for n in like(r"GOLDEN:.+|ground_truth\..+", table.names) if table.labels(n).used]
    truths = golden or [name for name in table.names if among(name, TRUTH[:1])]
    truths = [named["truth"]] if "truth" in named else truths
    taken = {*truths, *plan.roles.values(), *(n for role, n in named.items() if role != "label")}
    names = [name for name in like(label, table.names) if name not in taken]
    if voted_on := named.get("label") or (names and _question(table, plan, names, truths)):
        plan.roles["label"] = voted_on
        truths = [name for name in truths if _stem(name) == _stem(voted_on)] or truths
    if len(truths) > 1 and plan.seeks_truth:
        raise BadValue(f"any of {listed(truths)} could be the truth; use {option('truth')}")
    if truths:
        plan.roles["truth"] = truths[0]
    return table


toloka = partial(
    _export,
    item="INPUT:.+|ASSIGNMENT:task_id",
    member="ASSIGNMENT:(worker|user)_id",
    label="OUTPUT:.+",
)
mechanical_turk = partial(_export, item="HIT_Id", member="Worker_Id", label=r"Answer\..+")
short_studio = partial(_export, item="id", member="annotator", label=f"(?!({_STUDIO_COLUMNS})$).+")


def _submitted(table: Table, plan: Plan, member: str) -> Table:
    void = np.zeros(len(table), bool)
    for name in like(member, table.names)[:1]:
        table = derive(table, plan, "member", name, members := table.labels(name))
        # Label Studio also lists the tasks that nobody has labelled.
        if (void := members.among({"", "{}"})).any():
            plan.notes.dropped.append(f"{counted(void.sum(), 'row')} without a member")
    for name in like("Assignment:?_status", table.names):
        status = table.column(name)
        if (refused := status.among(like("rejected|skipped|expired|active", status.used))).any():
            plan.notes.dropped.append(
                f"{counted(refused.sum(), 'row')} rejected or never submitted; "
                f"to count them, name {name!r} with {option('ignore')}"
            )
        void |= refused
    if void.all():
        raise BadValue("there are no votes: every row was rejected, or has no member")
    return table.take(np.flatnonzero(~void))


def _unwrapped(table: Table, name: str) -> Table:
    """An answer may be written as JSON. Mechanical Turk's whole form gives a column a field."""
    if table.is_nested(name):
        values = table.values(name)
    elif any(text.startswith(("[{", '{"')) for text in table.column(name).used):
        values = [*map(_parsed, table.values(name))]
    else:
        return table
    forms = [v[0] if isinstance(v, list) and len(v) == 1 else v for v in values]
    cells = {name: values}
    if name.endswith("taskAnswers") and all(isinstance(f, dict) or not f for f in forms):
        fields = dict.fromkeys(each for form in forms for each in form or ())
        cells = {f"Answer.{each}": [(form or {}).get(each) for form in forms] for each in fields}
    labels = {each: Column.of([*map(one_label, column)]) for each, column in cells.items()}
    return table.without([name]).assign(labels)


def _parsed(text: Any) -> Any:
    if text.startswith(("[{", '{"')):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _with_buttons_joined(table: Table, names: list[str]) -> Table:
    """A form's buttons have a column each, "Answer.pet.cat" or "Answer.cat.on". Make them one."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in (name for name in names if name.count(".") > 1):
        if {text.lower() for text in table.column(name).used} <= {"true", "false"}:
            group, _, button = name.removesuffix(".on").rpartition(".")
            groups[group if "." in group else f"{group}.on"][button] = name
    for group, buttons in groups.items():
        if len(buttons) > 1:
            ticked = combine([*map(table.column, buttons.values())], partial(_ticked, [*buttons]))
            table = table.without(buttons.values()).assign({group: ticked})
    return table


def _ticked(buttons: list[str], cells: list[str]) -> str:
    ticks = zip(buttons, cells, strict=True)
    return ", ".join(sorted(button for button, cell in ticks if cell.lower() == "true"))


def _question(table: Table, plan: Plan, names: list[str], truths: list[str]) -> str:
    """The column that is named or filled like the truth, or on which an item's rows differ."""
    stated = [plan.truths.values] if plan.truths else map(table.labels, truths)
    classes = {class_key(text) for column in stated for text in column.used}
    items = table.labels((plan.roles | plan.named).get("item", names[0]))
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
        raise BadValue(f"any of {listed(names)} could hold the votes; use {option('label')}")
    return names[0]


def _stem(name: str) -> str:
    return key(re.split("[:.]", name, maxsplit=1)[-1])


def is_short_studio(table: Table) -> bool:
    """Any long table may number its rows "id" and its annotations too, and name its items apart."""
    return bool(like("lead_time", table.names)) or not any_among(table.names, ITEM[:2])


def is_full_studio(table: Table) -> bool:
    data, entries = (table.values(name)[0] for name in ("data", "annotations"))
    is_task = isinstance(data, dict) and isinstance(entries, list)
    return is_task and all(isinstance(entry, dict) and "result" in entry for entry in entries)


def full_studio(table: Table, plan: Plan) -> Table:
    """Label Studio's JSON has a list of annotations for each task."""
    rows = Table.of_records(_annotations(table, plan), "task")
    return _export(rows, plan, item="id", member="annotator", label=r"result\..+")


def _annotations(table: Table, plan: Plan) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row for each annotation. One that is marked as the ground truth is that, and no vote."""
    seeks_truth = plan.seeks_truth and "truth" not in plan.named

    def answers(entry: dict[str, Any], prefix: str) -> dict[str, Any]:
        regions = defaultdict(list)
        for part in (part for part in entry["result"] if "value" in part):
            regions[f"{prefix}.{part.get('from_name')}"].append(part["value"])
        return {control: one_label(values) for control, values in regions.items()}

    for number, task in enumerate(table.records, 1):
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
