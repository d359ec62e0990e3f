"""The plan: one role for each column or path, from the options, a tool's fields or usual names."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fusionerr.analysis.reading import names as usual_names
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.members import choose_members, id_column
from fusionerr.analysis.reading.names import (
    ANSWERS,
    BOOKKEEPING,
    ITEM,
    LABEL,
    LIKELY_ITEM,
    MEMBER,
    REMARKS,
    SCORES,
    TRUTH,
    among,
    key,
    usual,
)
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.options import MEASURED, Options
from fusionerr.analysis.reading.paths import suggestion
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools import apply_tool, known_tool
from fusionerr.analysis.reading.truths import Truths, no_truth, truth_column
from fusionerr.exceptions import BadValue

# How the report names the roles.
_SHOWN = {"item": "ids", "member": "members", "label": "labels"}


@dataclass(frozen=True)
class Plan:
    """How a table is read. It can be pickled, and `source.read_new` reads new items by it."""

    #: What the user said, with the extraction and the blanks that a known tool adds.
    options: Options
    #: "wide" has a column for each member, "long" a row for each vote, "lists" a list in each row.
    layout: str
    #: The column or path of each role: "item", "member", "label", "answers", "truth", "scores",
    #: "costs" and "correct"; among arrays, also "classes".
    roles: dict[str, str] = field(default_factory=dict)
    #: The members' columns of a wide table.
    members: tuple[str, ...] = ()
    #: The names in `keep` and `ignore` that are left to be found among the members.
    keep: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()
    tool: str | None = None
    #: The model that gave all the votes, where a log says so.
    author: str | None = None
    #: What reading the votes has settled: the labels, the spellings that the truths tell apart,
    #: and whether the votes were supports, of which the labels are then the classes.
    labels: tuple[str, ...] = ()
    apart: frozenset[str] = frozenset()
    has_profiles: bool = False


class Context(NamedTuple):
    """What a plan depends on, beside the table and the options."""

    #: The truths, if they are given apart.
    truths: Truths | None = None
    #: Whether the table's own truths and verdicts are to be read.
    is_judged: bool = True
    #: Whether the table is one of several files.
    several: bool = False
    #: The plan that new items are to be read by.
    pilot: Plan | None = None


def make_plan(table: Table, options: Options, context: Context, notes: Notes) -> tuple[Table, Plan]:
    """The plan, and the table that it applies to, with a known tool's derived columns."""
    tool = known_tool(table, options)
    ignored = {
        n: table.find(n, "ignore") for n in options.ignore if key(n) in map(key, table.names)
    }
    if ignored:
        cells = {name: cells for name, cells in table.cells.items() if name not in ignored.values()}
        if not cells:
            raise BadValue("ignore leaves no columns")
        table = replace(table, cells=cells)
        notes.dropped.append(f"columns to ignore: {listed([*ignored.values()])}")
    unwanted = tuple(name for name in options.ignore if name not in ignored)
    plan = Plan(options, "", dict(options.roles), keep=options.keep, unwanted=unwanted)
    if tool:
        table, found = apply_tool(tool, table, options, context.truths, context.is_judged, notes)
        plan = replace(plan, tool=tool.name, **found)
    plan = replace(plan, roles=_named_roles(table, plan, context))
    plan = _as_lists(table, plan) or _as_long(table, plan, context) or _as_wide(table, plan)
    plan = _with_truth(table, plan, context)
    if plan.layout == "wide":
        plan = _with_members(table, plan, context, notes)
    _tell(table, plan, notes)
    return table, plan


def _named_roles(table: Table, plan: Plan, context: Context) -> dict[str, str]:
    """The roles that the options or a tool name, under the table's own spelling of the names."""
    roles = {}
    for role, path in plan.roles.items():
        is_optional = context.pilot or (context.several and role == "truth")
        if is_optional and not table.has(path):
            continue
        if not table.noun:
            raise BadValue(
                f"{role} is {quoted(path)}, but an array has no named columns"
                + f"; {role} must be an array here" * (role in (*MEASURED, "truth"))
            )
        # These may also be fields of each answer, and are refused by place if they are not.
        is_inner = role in ("answers", "label", *MEASURED) and not table.has(path)
        has_lists = table.noun != "array" and any(map(table.is_nested, table.names))
        roles[role] = path if is_inner and has_lists else table.find(path, role)
    return roles


def _free(table: Table, roles: dict[str, str]) -> list[str]:
    """The columns that have no role yet."""
    return [name for name in table.names if name not in roles.values()]


def _as_lists(table: Table, plan: Plan) -> Plan | None:
    """The plan of a table with a list of answers in each row, or None for any other."""
    roles = dict(plan.roles)
    nested = [name for name in _free(table, roles) if table.is_nested(name)]
    if table.noun in ("array", ""):
        if plan.options.layout and not table.noun:
            raise BadValue("layout applies to files and frames; an array has no named columns")
        tables = [name for name in nested if not among(name, TRUTH)] or nested
        if "answers" not in roles:
            roles["answers"] = usual(_free(table, roles), usual_names.OUTPUTS, "answers") or ""
            if not roles["answers"] and len(tables) != 1:
                raise BadValue(
                    f"none of the arrays {listed(table.names)} is named 'profiles' or "
                    f"'predictions'; name the members' outputs with {option('answers')}"
                )
            roles["answers"] = roles["answers"] or tables[0]
        ids = (*ITEM, frozenset({"items"}))
        wanted = {
            "item": ids,
            "member": usual_names.MEMBER_NAMES,
            "classes": usual_names.CLASS_NAMES,
        }
    else:
        wanted = {"item": ITEM}
        if "answers" not in roles:
            is_flat = "label" in roles and table.has(roles["label"])
            if is_flat or not (answers := usual(nested, ANSWERS, "answers")):
                return None
            roles["answers"] = answers
        elif table.is_text:
            raise BadValue("answers names a list in JSON Lines or an array in .npz, not a column")
    for role, tiers in wanted.items():
        if role not in roles and (name := usual(_free(table, roles), tiers, role)):
            roles[role] = name
    return replace(plan, layout="lists", roles=roles)


def _as_long(table: Table, plan: Plan, context: Context) -> Plan | None:
    """The plan of a table with a row for each vote, or None if it is wide."""
    options, roles = plan.options, dict(plan.roles)
    if options.layout == "wide":
        return None
    # A list in a column named "label" is a set of classes. Other lists have no role here.
    free = [n for n in _free(table, roles) if not table.is_nested(n) or among(n, LABEL[-1:])]
    if context.several and "label" not in roles and not options.layout:
        # A column named "label" holds the truth, unless that is elsewhere.
        seeks_truth = context.is_judged and not context.truths and "truth" not in options.roles
        truth = usual(free, TRUTH, "truth") if seeks_truth else None
        if label := usual([name for name in free if name != truth], LABEL, "label"):
            roles["label"] = label
    was_long = context.pilot and context.pilot.layout == "long"
    if context.pilot and was_long and context.pilot.roles["label"] in free:
        roles = {r: n for r, n in context.pilot.roles.items() if n in free and r != "truth"} | roles
    is_stated = options.layout == "long" or "member" in roles or "label" in roles
    if not is_stated and not any(among(name, LABEL) for name in free):
        return None
    # Only a file that is joined to others, or a tool's, may lack ids; each row is then an item.
    may_lack_ids = bool(context.several or plan.tool)
    ids = [name for name in free if among(name, LIKELY_ITEM) and name not in roles.values()]
    repeat = not may_lack_ids or any(among(name, MEMBER[:2]) for name in free)
    # An id that never repeats numbers the rows, if another names the items.
    likely = [name for name in ids if _repeats(table.column(name)) == repeat]
    if not (is_stated or likely or any(among(name, MEMBER) for name in free)):
        return None
    for role, tiers in (("item", LIKELY_ITEM), ("member", MEMBER), ("label", LABEL)):
        names = likely or ids if role == "item" else free
        names = [name for name in names if name not in roles.values()]
        if role in roles or (plan.tool and role == "member"):
            continue
        if not (is_stated or likely) and sum(among(name, tiers) for name in names) > 1:
            return None  # Several models or predictions, on rows that are distinct items.
        if name := usual(names, tiers, role):
            roles[role] = name
    rest = [name for name in free if name not in roles.values()]
    unknown = [n for n in rest if not among(n, TRUTH) and not _is_measure(table, n, roles)]
    if not is_stated:
        if not _looks_long(table, roles, unknown):
            return None
    elif not (may_lack_ids and "label" in roles):
        lacking = [role for role in ("item", "member", "label") if role not in roles]
        unknown = [name for name in unknown if not among(name, BOOKKEEPING, REMARKS)]
        if len(unknown) == len(lacking):
            roles.update(zip(lacking, unknown, strict=True))
        for role in (role for role in ("item", "label") if role not in roles):
            raise BadValue(
                f"a long table needs a column for the {role}; "
                f"name one of {listed(free, 8)} with {option(role)}"
            )
    seeks_scores = not (plan.tool or "scores" in options.arrays or {"member", "scores"} & {*roles})
    numeric = [n for n in _free(table, roles) if among(n, SCORES) and _has_numbers(table, n)]
    if seeks_scores and (scores := usual(numeric, SCORES, "scores")):
        roles["scores"] = scores
    return replace(plan, layout="long", roles=roles)


def _repeats(column: Column) -> bool:
    return len(column.used) < column.filled


def _has_numbers(table: Table, name: str) -> bool:
    return not table.is_nested(name) and not np.isnan(floats(table.column(name).used[:100])).all()


def _is_measure(table: Table, name: str, roles: dict[str, str]) -> bool:
    """Whether a column measures each vote, so that it names no members and holds no votes."""
    if table.is_nested(name) or among(name, SCORES, usual_names.MEASURES):
        return True
    column = table.column(name)
    numbers = floats(column.used[:100])
    # Members' numbers are whole, and come again.
    is_distinct = len(column.used) > 0.9 * len(column) > 9 and 2 * np.isfinite(numbers).sum() > 9
    has_fractions = 2 * np.count_nonzero(np.isfinite(numbers) & (np.round(numbers) != numbers))
    label = roles.get("label")
    is_apart = label in table.cells and not table.is_nested(str(label))
    is_apart = is_apart and {*column.used[:100]}.isdisjoint(table.column(str(label)).used)
    return (is_distinct or has_fractions >= len(numbers) > 0) and is_apart


def _looks_long(table: Table, roles: dict[str, str], unknown: list[str]) -> bool:
    """A wide table can have an id, a truth named "label" and a member named "model", too."""
    if "item" not in roles or "label" not in roles:
        return False
    items = table.column(roles["item"])
    if "member" not in roles:
        return _repeats(items) and all(among(n, LIKELY_ITEM, BOOKKEEPING, REMARKS) for n in unknown)
    voted = set() if table.is_nested(roles["label"]) else {*table.column(roles["label"]).used}
    are_ids = among(roles["item"], ITEM) or not voted.issuperset(items.used)
    many_votes = 4 * len(items.used) <= 3 * items.filled
    return (are_ids and many_votes) or voted.isdisjoint(table.column(roles["member"]).used)


def _as_wide(table: Table, plan: Plan) -> Plan:
    """What is neither lists nor long is wide, if it is flat."""
    free = _free(table, plan.roles)
    if any(table.is_nested(name) and not among(name, TRUTH) for name in free):
        raise BadValue(
            f"{table.place(0)} has no field 'answers', only {listed(table.names)}; name the list "
            f"of answers with {option('answers')}{suggestion(table.records[0])}"
        )
    for role in plan.roles.keys() & MEASURED:
        raise BadValue(
            f"{role} names a column, which needs a row for each vote; if the table has that, "
            f"name its columns with {option('item')} and {option('label')}"
        )
    return replace(plan, layout="wide")


def _with_truth(table: Table, plan: Plan, context: Context) -> Plan:
    """The truths are the column that is named as such, unless they are elsewhere or not wanted."""
    is_graded = "correct" in plan.options.roles or "correct" in plan.options.arrays
    if context.truths or not context.is_judged or is_graded or "truth" in plan.roles:
        return plan
    free = _free(table, plan.roles)
    truth = None if "truth" in plan.options.roles else usual(free, TRUTH, "truth")
    unnamed = [name for name in free if key(name).startswith("arr")]
    if truth is None and table.noun == "array" and len(unnamed) == 1:
        truth = unnamed[0]
    if truth:
        return replace(plan, roles=plan.roles | {"truth": truth})
    if context.several or "correct" in plan.roles:
        return plan
    raise no_truth(table)


def _with_members(table: Table, plan: Plan, context: Context, notes: Notes) -> Plan:
    """The members and the ids of a wide table."""
    options, roles, truths = plan.options, dict(plan.roles), context.truths
    free = [name for name in _free(table, roles) if name not in table.levels]
    id_name = truths and truths.id_name
    shared = [name for name in _free(table, roles) if id_name and key(name) == key(id_name)]
    if context.pilot and (members := [name for name in free if name in context.pilot.members]):
        shared = [name for name in free if name == context.pilot.roles.get("item")]
    else:
        stated = truths.values if truths else Column.blank(0)
        if "truth" in roles:
            stated = truth_column(table, roles["truth"], Notes())
        else:
            # A column that would have held the truth is no member.
            free = [
                name
                for name in free
                if not among(name, TRUTH if not truths or name == truths.name else TRUTH[:1])
                or key(name) in map(key, options.keep)
            ]
        flat = [name for name in free if name not in shared and not table.is_nested(name)]
        members = choose_members(
            {name: table.column(name) for name in flat}, stated, options, notes
        )
    if not members:
        raise BadValue(
            f"none of the columns {listed(table.names)} holds a member's votes; name the members "
            f"with {option('keep')}, and use {option('extract')} if they hold completions"
        )
    others = {n: table.column(n) for n in free if n not in members and not table.is_nested(n)}
    if item := roles.get("item") or next(iter(shared), None) or id_column(others):
        roles["item"], ids = item, table.column(item)
        if options.layout is None and 2 * len(ids.used) <= ids.filled > 3:
            raise BadValue(
                f"the ids in column {quoted(item)} repeat, as in a long table; name its columns "
                f"with {option('member')} and {option('label')}, or set {option('layout')} to wide"
            )
    return replace(plan, roles=roles, members=tuple(members))


def _tell(table: Table, plan: Plan, notes: Notes) -> None:
    """Print the plan: the role of each column, and the columns that have none."""
    if not table.noun:
        return
    told = [f"{_SHOWN.get(r, r)} from {table.noun} {quoted(n)}" for r, n in plan.roles.items()]
    if plan.members:
        told.append(f"members from {listed(plan.members, 3)}")
    notes.read.append(", ".join(told))
    paths = [*plan.roles.values()]
    rest = [name for name in table.names if name not in (*paths, *plan.members, *table.levels)]
    # A field that a path leads into has a role.
    inner = [path for path in paths if path not in table.cells]
    rest = [
        n for n in rest if not any(n in p or (p[0] == "*" and table.is_nested(n)) for p in inner)
    ]
    if rest and not plan.tool:
        notes.dropped.append(f"the other {table.noun}s: {listed(rest)}")
