"""Making the plan: one role for each column or path, from the options, a tool or its name."""

from dataclasses import replace

import numpy as np

from fusionerr.analysis.reading import names
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.members import choose_members, has_other_use, id_column
from fusionerr.analysis.reading.names import ITEM, LABEL, MEMBER, SCORES, TRUTH, among, key, usual
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.options import MEASURED, Options
from fusionerr.analysis.reading.paths import NAME_THE_ANSWERS
from fusionerr.analysis.reading.plan import Context, Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools import apply_tool, known_tool
from fusionerr.analysis.reading.truths import no_truth, truth_column
from fusionerr.exceptions import BadValue

# How the report names the roles.
_SHOWN = {"item": "ids", "member": "members", "label": "labels"}


def make_plan(table: Table, options: Options, context: Context, notes: Notes) -> tuple[Table, Plan]:
    """The plan, and the table that it applies to, with a known tool's derived columns."""
    tool, keys = known_tool(table, options), {*map(key, table.names)}
    if ignored := [table.find(name, "ignore") for name in options.ignore if key(name) in keys]:
        table = replace(table, cells={n: c for n, c in table.cells.items() if n not in ignored})
        if not table.cells:
            raise BadValue("ignore leaves no columns")
        notes.dropped.append(f"columns to ignore: {listed(ignored)}")
    unwanted = tuple(name for name in options.ignore if key(name) not in keys)
    plan = Plan(options, "", dict(options.roles), keep=options.keep, unwanted=unwanted)
    if tool:
        table, plan = apply_tool(tool, table, plan, context, notes)
    plan = replace(plan, roles=_named_roles(table, plan, context))
    plan = _as_lists(table, plan) or _as_long(table, plan, context) or _as_wide(table, plan)
    plan = _with_truth(table, plan, context)
    if plan.layout == "wide":
        plan = _with_members(table, plan, context, notes)
    if not context.is_judged:
        plan = replace(plan, roles={role: n for role, n in plan.roles.items() if role != "truth"})
    _tell(table, plan, notes)
    return table, plan


def _named_roles(table: Table, plan: Plan, context: Context) -> dict[str, str]:
    """The roles that the options or a tool name, under the table's own spelling of the names."""
    if plan.options.layout and not (table.noun or context.pilot):
        raise BadValue("layout applies to files and frames; an array has no named columns")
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


def _found(roles: dict[str, str], free: list[str], **wanted: names.Tiers) -> dict[str, str]:
    """The roles, and each that is wanted and still open with its usual name, if that is free."""
    for role, tiers in wanted.items():
        rest = [name for name in free if name not in roles.values()]
        if role not in roles and (name := usual(rest, tiers, role)):
            roles = roles | {role: name}
    return roles


def _as_lists(table: Table, plan: Plan) -> Plan | None:
    """The plan of a table with a list of answers in each row, or None for any other."""
    roles, nested = plan.roles, [*filter(table.is_nested, _free(table, plan.roles))]
    if table.noun in ("array", ""):
        roles = _found(roles, table.names, answers=names.OUTPUTS, item=names.ITEM_NAMES)
        roles = _found(roles, table.names, member=names.MEMBER_NAMES, classes=names.CLASS_NAMES)
        tables = [name for name in nested if not among(name, TRUTH)] or nested
        if "answers" not in roles and len(tables) != 1:
            raise BadValue(
                f"none of the arrays {listed(table.names)} is named 'profiles' or 'predictions'; "
                f"name the members' outputs with {option('answers')}"
            )
        roles = roles if "answers" in roles else roles | {"answers": tables[0]}
    elif "answers" in roles and table.is_text:
        raise BadValue("answers names a list in JSON Lines or an array in .npz, not a column")
    elif not (plan.tool and "label" in roles):
        roles = _found(roles, nested, answers=names.ANSWERS)
    if "answers" not in roles:
        return None
    return replace(plan, layout="lists", roles=_found(roles, table.names, item=ITEM))


def _as_long(table: Table, plan: Plan, context: Context) -> Plan | None:
    """The plan of a table with a row for each vote, or None if it is wide."""
    options, roles, pilot = plan.options, plan.roles, context.pilot
    if options.layout == "wide":
        return None
    # A list in a column named "label" is a set of classes. Other lists have no role here.
    free = [n for n in _free(table, roles) if not table.is_nested(n) or among(n, LABEL[-1:])]
    if pilot and pilot.layout == "long" and pilot.roles["label"] in free:
        roles = {
            role: n for role, n in pilot.roles.items() if n in free and role != "truth"
        } | roles
    if context.several and not options.layout:
        # A column named "label" holds the truth, unless that is elsewhere.
        seeks_truth = context.is_judged and not context.truths and "truth" not in options.roles
        truth = usual(free, TRUTH, "truth") if seeks_truth else None
        roles = _found(roles, [name for name in free if name != truth], label=LABEL)
    is_stated = options.layout == "long" or "member" in roles or "label" in roles
    if not is_stated and not any(among(name, LABEL) for name in free):
        return None
    # Only a file that is joined to others, or a tool's, may lack ids; each row is then an item.
    may_lack_ids = bool(context.several or plan.tool)
    ids = [name for name in free if among(name, names.LIKELY_ITEM)]
    # An id that never repeats numbers the rows, if another names the items.
    repeat = not may_lack_ids or any(among(name, MEMBER[:2]) for name in free)
    likely = [name for name in ids if _repeats(table.column(name)) == repeat]
    try:
        roles = _found(roles, likely or ids, item=names.LIKELY_ITEM)
        roles = _found(roles, free, member=() if plan.tool else MEMBER, label=LABEL)
    except BadValue:
        # Where no id repeats, several columns named as models or predictions are members.
        if is_stated or (ids and likely == ids):
            raise
        return None
    rest = [name for name in free if name not in roles.values()]
    rest = [n for n in rest if not among(n, TRUTH, SCORES, names.BOOKKEEPING, names.REMARKS)]
    unknown = [name for name in rest if _may_have_role(table, name, roles)]
    if not is_stated and not _looks_long(table, roles, unknown):
        return None
    if is_stated and not (may_lack_ids and "label" in roles):
        lacking = [role for role in ("item", "member", "label") if role not in roles]
        if len(unknown) == len(lacking):
            roles = roles | dict(zip(lacking, unknown, strict=True))
        for role in (role for role in ("item", "label") if role not in roles):
            raise BadValue(
                f"a long table needs a column for the {role}; "
                f"name one of {listed(free, 8)} with {option(role)}"
            )
    if not (plan.tool or "scores" in options.arrays or "member" in roles):
        scores = [name for name in free if among(name, SCORES)]
        numeric = [n for n in scores if not np.isnan(floats(table.column(n).used[:100])).all()]
        roles = _found(roles, numeric, scores=SCORES)
    return replace(plan, layout="long", roles=roles)


def _repeats(column: Column) -> bool:
    return len(column.used) < column.filled


def _may_have_role(table: Table, name: str, roles: dict[str, str]) -> bool:
    """Whether a column holds votes, or could name the members: neither a measure nor the item's."""
    known = [roles.get("item", ""), roles.get("label", ""), name]
    if not all(each in table.cells and not table.is_nested(each) for each in known):
        return True
    items, answers, column = map(table.column, known)
    if not {*column.used[:100]}.isdisjoint(answers.used):
        return not has_other_use(name)
    pairs = np.unique(items.codes.astype(np.int64) * len(column.texts) + column.codes)
    numbers = floats(column.used[:100])
    is_measure = (np.floor(numbers) < numbers).any() or len(column.used) > 0.9 * len(column) > 9
    return not (has_other_use(name) or is_measure or len(pairs) == len(items.used) < len(items))


def _looks_long(table: Table, roles: dict[str, str], unknown: list[str]) -> bool:
    """A wide table can have an id, a truth named "label" and a member named "model", too."""
    if "item" not in roles or "label" not in roles:
        return False
    items = table.column(roles["item"])
    if "member" not in roles:
        return _repeats(items) and all(among(name, names.LIKELY_ITEM) for name in unknown)
    voted = set() if table.is_nested(roles["label"]) else {*table.column(roles["label"]).used}
    are_ids = among(roles["item"], ITEM) or not voted.issuperset(items.used)
    many_votes = 4 * len(items.used) <= 3 * items.filled
    return (are_ids and many_votes) or voted.isdisjoint(table.column(roles["member"]).used)


def _as_wide(table: Table, plan: Plan) -> Plan:
    """What is neither lists nor long is wide, if it is flat."""
    free = _free(table, plan.roles)
    if any(table.is_nested(name) and not among(name, TRUTH) for name in free):
        raise BadValue(
            f"{table.place(0)} has no field 'answers', only {listed(table.names, 12)}; "
            + NAME_THE_ANSWERS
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
    # Among lists, the label is a field of each answer and takes no column.
    free = _free(table, plan.roles | ({"label": ""} if plan.layout == "lists" else {}))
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
        # A further column of votes is read as a member, so that it can be refused by name.
        known = {*members, *context.pilot.others, *context.pilot.roles.values()}
        extra = [n for n in free if not (n in known or among(n, TRUTH) or table.is_nested(n))]
        if extra and not context.several:
            columns = {name: table.column(name) for name in members + extra}
            found = choose_members(columns, columns[members[0]], options, Notes())
            members += [name for name in extra if name in found]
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
    return replace(plan, roles=roles, members=tuple(members), others=tuple(others))


def _tell(table: Table, plan: Plan, notes: Notes) -> None:
    """Print the plan: the role of each column, and the columns that have none."""
    if not table.noun:
        return
    told = [f"{_SHOWN.get(r, r)} from {table.noun} {quoted(n)}" for r, n in plan.roles.items()]
    told += [f"members from {listed(plan.members, 3)}"] * bool(plan.members)
    notes.read.append(", ".join(told))
    taken = {*plan.roles.values(), *plan.members, *table.levels}
    rest = [name for name in table.names if name not in taken]
    # A field that a path leads into has a role.
    if any(path not in table.cells for path in plan.roles.values()):
        rest = [name for name in rest if not table.is_nested(name)]
    if rest and not plan.tool:
        notes.dropped.append(f"the other {table.noun}s: {listed(rest)}")
