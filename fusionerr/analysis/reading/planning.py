"""Making the plan: one role for each column or path, from the options, a tool or its name."""

import numpy as np

from fusionerr.analysis.reading import names
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.members import plan_members
from fusionerr.analysis.reading.names import ITEM, LABEL, MEMBER, SCORES, TRUTH, among, key, usual
from fusionerr.analysis.reading.notes import TRUTH_OR_NONE, listed, option, quoted
from fusionerr.analysis.reading.paths import NAME_THE_ANSWERS
from fusionerr.analysis.reading.plan import MEASURED, Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools import apply_tool, known_tool
from fusionerr.exceptions import BadValue

# How the report names the roles.
_SHOWN = {"item": "ids", "member": "members", "label": "labels"}


def make_plan(table: Table, plan: Plan) -> Table:
    """Fill in the plan, and give the table that it applies to, with a tool's derived columns."""
    tool, keys = known_tool(table, plan), {*map(key, table.names)}
    plan.columns, plan.is_text = table.names, table.is_text
    plan.unwanted = [name for name in plan.ignore if key(name) not in keys]
    if ignored := [table.find(name, "ignore") for name in plan.ignore if key(name) in keys]:
        if not (table := table.without(ignored)).cells:
            raise BadValue("ignore leaves no columns")
        plan.notes.dropped.append(f"columns to ignore: {listed(ignored)}")
    table = apply_tool(tool, table, plan) if tool else table
    plan.roles = _stated_roles(table, plan)
    if roles := _as_lists(table, plan):
        plan.layout, plan.roles = "lists", roles
    elif plan.stated_layout != "wide" and (roles := _as_long(table, plan)):
        plan.layout, plan.roles = "long", roles
    else:
        plan.layout = "wide"
        _check_flat(table, plan)
    if plan.seeks_truth and "truth" not in plan.roles:
        _find_truth(table, plan)
    if plan.layout == "wide":
        plan_members(table, plan)
    if not plan.is_judged:
        plan.roles.pop("truth", None)
    if table.noun:
        _tell(table, plan)
    return table


def _stated_roles(table: Table, plan: Plan) -> dict[str, str]:
    """The roles that the options or a tool name, under the table's own spelling of the names."""
    if plan.stated_layout and not (table.noun or plan.pilot):
        raise BadValue("layout applies to files and frames; an array has no named columns")
    roles = {}
    for role, path in (plan.roles | plan.named).items():
        is_absent = not table.has(path)
        if is_absent and (plan.pilot or (plan.several and role == "truth")):
            continue
        if not table.noun:
            way = f"; {role} must be an array here" * (role in (*MEASURED, "truth"))
            raise BadValue(f"{role} is {quoted(path)}, but an array has no named columns{way}")
        # These may also be fields of each answer, and are refused by place if they are not.
        is_inner = is_absent and role in ("answers", "label", *MEASURED) and table.has_paths
        roles[role] = path if is_inner else table.find(path, role)
    return roles


def _found(roles: dict[str, str], free: list[str], **wanted: names.Tiers) -> dict[str, str]:
    """The roles, and each that is wanted and still open with its usual name, if that is free."""
    for role, tiers in wanted.items():
        rest = [name for name in free if name not in roles.values()]
        if role not in roles and (name := usual(rest, tiers, role)):
            roles = roles | {role: name}
    return roles


def _as_lists(table: Table, plan: Plan) -> dict[str, str]:
    """The roles in a table with a list of answers in each row, or none for any other table."""
    roles, nested = plan.roles, [*filter(table.is_nested, table.free(plan.roles))]
    if table.is_arrays:
        roles = _found(roles, table.names, answers=names.OUTPUTS, item=names.ITEM_NAMES)
        roles = _found(roles, table.names, member=names.MEMBER_NAMES, classes=names.CLASS_NAMES)
        tables = [name for name in nested if not among(name, TRUTH)] or nested
        if "answers" not in roles and len(tables) != 1:
            raise BadValue(
                f"none of the arrays {listed(table.names)} is named 'profiles' or 'predictions'; "
                f"name the members' outputs with {option('answers')}"
            )
        return roles if "answers" in roles else roles | {"answers": tables[0]}
    if "answers" in roles and table.is_text:
        raise BadValue("answers names a list in JSON Lines or an array in .npz, not a column")
    if not (plan.tool and "label" in roles):
        roles = _found(roles, nested, answers=names.ANSWERS)
    return _found(roles, table.names, item=ITEM) if "answers" in roles else {}


def _as_long(table: Table, plan: Plan) -> dict[str, str]:
    """The roles in a table with a row for each vote, or none if it is wide."""
    roles, pilot = plan.roles, plan.pilot
    # A list in a column named "label" is a set of classes. Other lists have no role here.
    free = [n for n in table.free(roles) if not table.is_nested(n) or among(n, LABEL[-1:])]
    if pilot and pilot.members and (any if plan.several else all)(map(table.has, pilot.members)):
        return {}
    if pilot and len({*pilot.voters} & {*free}) > 1:
        return {}
    if pilot and pilot.layout == "long" and pilot.roles["label"] in free:
        roles = {role: n for role, n in pilot.roles.items() if n in free} | roles
    if plan.several and not plan.stated_layout:
        # A column named "label" holds the truth, unless that is elsewhere.
        truth = plan.seeks_truth and "truth" not in plan.named and usual(free, TRUTH, "truth")
        roles = _found(roles, [name for name in free if name != truth], label=LABEL)
    is_stated = plan.stated_layout == "long" or "member" in roles or "label" in roles
    if not is_stated and not names.any_among(free, LABEL):
        return {}
    # Only a file that is joined to others, or a tool's, may lack ids; each row is then an item.
    may_lack_ids = bool(plan.several or plan.tool)
    ids = [name for name in free if among(name, names.LIKELY_ITEM)]
    # An id that never repeats numbers the rows, if another names the items.
    repeat = not may_lack_ids or names.any_among(free, MEMBER[:2])
    likely = [name for name in ids if _repeats(table.column(name)) == repeat]
    try:
        roles = _found(roles, likely or ids, item=names.LIKELY_ITEM)
        roles = _found(roles, free, member=() if plan.tool else MEMBER, label=LABEL)
    except BadValue:
        # Where no id repeats, several columns named as models or predictions are members.
        if is_stated or (ids and likely == ids):
            raise
        return {}
    rest = [name for name in free if name not in roles.values()]
    rest = [n for n in rest if not among(n, TRUTH, SCORES, names.BOOKKEEPING, names.REMARKS)]
    unknown = [name for name in rest if _may_have_role(table, name, roles)]
    if not is_stated and not _looks_long(table, roles, unknown):
        return {}
    if is_stated and not (may_lack_ids and "label" in roles):
        lacking = [role for role in ("item", "member", "label") if role not in roles]
        if len(unknown) == len(lacking):
            roles = roles | dict(zip(lacking, unknown, strict=True))
        for role in (role for role in ("item", "label") if role not in roles):
            way = f"name one of {listed(free, 8)} with {option(role)}"
            raise BadValue(f"a long table needs a column for the {role}; {way}")
    if plan.tool or "scores" in plan.arrays or "member" in roles:
        return roles
    scores = [name for name in free if among(name, SCORES)]
    numeric = [n for n in scores if not np.isnan(floats(table.column(n).used[:100])).all()]
    return _found(roles, numeric, scores=SCORES)


def _repeats(column: Column) -> bool:
    return len(column.used) < column.filled


def _may_have_role(table: Table, name: str, roles: dict[str, str]) -> bool:
    """Whether a column holds votes, or could name the members: neither a measure nor the item's."""
    known = [roles.get("item", ""), roles.get("label", ""), name]
    if not all(each in table.cells and not table.is_nested(each) for each in known):
        return True
    items, answers, column = map(table.column, known)
    if not {*column.used[:100]}.isdisjoint(answers.used):
        return not names.has_other_use(name)
    pairs = np.unique(items.codes.astype(np.int64) * len(column.texts) + column.codes)
    numbers = floats(column.used[:100])
    is_measure = (np.floor(numbers) < numbers).any() or len(column.used) > 0.9 * len(column) > 9
    describes_item = len(pairs) == len(items.used) < len(items)
    return not (names.has_other_use(name) or is_measure or describes_item)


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


def _check_flat(table: Table, plan: Plan) -> None:
    """What is neither lists nor long is wide, and has neither lists nor a column of measures."""
    if any(table.is_nested(name) and not among(name, TRUTH) for name in table.free(plan.roles)):
        raise table.lacks(0, "answers", NAME_THE_ANSWERS)
    for role in plan.roles.keys() & MEASURED:
        raise BadValue(
            f"{role} names a column, which needs a row for each vote; if the table has that, "
            f"name its columns with {option('item')} and {option('label')}"
        )


def _find_truth(table: Table, plan: Plan) -> None:
    """One of several files, and a log with verdicts, may do without a truth."""
    # Among lists, the label is a field of each answer and takes no column.
    free = table.free(plan.roles | ({"label": ""} if plan.layout == "lists" else {}))
    truth = None if "truth" in plan.named else usual(free, TRUTH, "truth")
    unnamed = [name for name in free if table.is_arrays and key(name).startswith("arr")]
    if truth or len(unnamed) == 1:
        plan.roles["truth"] = truth or unnamed[0]
    elif not table.noun:
        raise BadValue(f"no truth found: give the truths, or a file of them, as {TRUTH_OR_NONE}")
    elif not plan.several and "correct" not in plan.roles:
        raise BadValue(
            f"no truth found: none of the {table.noun}s {listed(table.names, 8)} has a usual name "
            f"such as 'truth' or 'gold'; name the {table.noun} or a file of truths with "
            + TRUTH_OR_NONE
        )


def _tell(table: Table, plan: Plan) -> None:
    """Print the plan: the role of each column, and the columns that have none."""
    told = [f"{_SHOWN.get(r, r)} from {table.noun} {quoted(n)}" for r, n in plan.roles.items()]
    told += [f"members from {listed(plan.members, 3)}"] * bool(plan.members)
    plan.notes.read.append(", ".join(told))
    taken = {*plan.members, *table.levels}
    # A field that a path leads into has a role.
    if any(path not in table.cells for path in plan.roles.values()):
        taken.update(filter(table.is_nested, table.names))
    if not plan.tool and (rest := [name for name in table.free(plan.roles) if name not in taken]):
        plan.notes.dropped.append(f"the other {table.noun}s: {listed(rest)}")
