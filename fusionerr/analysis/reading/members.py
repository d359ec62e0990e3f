"""Which columns of a wide table are members, and which hold ids, dates or remarks.

A name decides where it can. Otherwise a column's answers are compared with the truths and with
the other columns' by Cohen's kappa, and a column that could be either is refused.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import replace
from functools import cache, partial
from itertools import chain, starmap
from operator import eq, itemgetter
from typing import Any

import numpy as np

from fusionerr.analysis.reading import names
from fusionerr.analysis.reading.cells import aliases_of, spell_result
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.extraction import extractor, truth_extractor
from fusionerr.analysis.reading.matching.notation import is_formula
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.matching.spelling import BINARY, class_key
from fusionerr.analysis.reading.names import BOOKKEEPING, ITEM, TRUTH, among, has_other_use, key
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.profiles import are_probabilities
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.truths import truth_column
from fusionerr.exceptions import BadValue

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
# A column is judged by about this many of its rows, and of its distinct texts.
_SAMPLE = 1000
_WARNINGS = {
    "recoded": "columns left out, which may be members that name the classes in another way",
    "unmatched": "columns that count as members but agree with the others only by accident",
    "truth": "columns that count as members but are named like a truth",
}


def plan_members(table: Table, plan: Plan) -> None:
    """Give the plan of a wide table its members and its ids."""
    roles, truths, pilot = plan.roles, plan.truths, plan.pilot
    rest = [name for name in table.free(roles) if not table.is_nested(name)]
    # An index that the truths share needs no role, and may repeat.
    keyed = truths and not (truths.is_indexed and table.levels) and truths.id_name
    ids = [name for name in rest if keyed and key(name) == key(keyed)]
    free = {name: table.column(name) for name in rest if name not in (*ids, *table.levels)}
    if pilot and (members := [name for name in free if name in pilot.members]):
        ids = [name for name in free if name == pilot.roles.get("item")]
        # A further column of votes is read as a member, so that it can be refused by name.
        extra = [n for n in free if not (plan.several or n in pilot.columns or among(n, TRUTH))]
        columns, known = {n: free[n] for n in members + extra}, replace(plan, keep=(*members,))
        members = _choose(columns, free[members[0]], known) if extra else members
    else:
        truth = truths.values if truths else Column.blank(0)
        if "truth" in roles:
            truth = truth_column(table, roles["truth"], replace(plan, notes=Notes()))
        else:
            # A column that would have held the truth is no member.
            for name in [name for name in free if key(name) not in map(key, plan.keep)]:
                if among(name, TRUTH if not truths or name == truths.name else TRUTH[:1]):
                    del free[name]
        members = _choose(free, truth, plan)
    if not members:
        raise BadValue(
            f"none of the columns {listed(table.names)} holds a member's votes; name the members "
            f"with {option('keep')}, and use {option('extract')} if they hold completions"
        )
    plan.members = members
    others = {name: column for name, column in free.items() if name not in members}
    if item := roles.get("item") or next(iter(ids), None) or _id_column(others):
        roles["item"], cells = item, table.column(item)
        if plan.stated_layout is None and 2 * len(cells.used) <= cells.filled > 3:
            raise BadValue(
                f"the ids in column {quoted(item)} repeat, as in a long table; name its columns "
                f"with {option('member')} and {option('label')}, or set {option('layout')} to wide"
            )


def _choose(columns: dict[str, Column], truth: Column, plan: Plan) -> list[str]:
    """The members among the columns that have no other role."""
    kept = [name for name in columns if key(name) in map(key, plan.keep)]
    columns = {n: c for n, c in columns.items() if n in kept or not among(n, ITEM, BOOKKEEPING)}
    evidence = _Evidence(columns, truth, plan)
    roles = {name: "member" if name in kept else evidence.role(name) for name in columns}
    members = [name for name in columns if roles[name] in ("member", "unmatched")]
    if kept:
        return members
    for name in (name for name in columns if roles[name] == "doubt"):
        raise BadValue(
            f"column {quoted(name)} could be a member or a remark; leave it out with "
            f"{option('ignore')}, or name all the members with {option('keep')}"
        )
    roles |= {name: "truth" for name in members if among(name, TRUTH[:-1])}
    for role, warning in _WARNINGS.items():
        if found := listed([name for name in columns if roles[name] == role]):
            plan.notes.warnings.append(f"{warning}: {found}; {option('keep')} names the members")
    return members


class _Evidence:
    """What the columns answer, with spelling set aside. The truth's column has the name None."""

    def __init__(self, columns: dict[str, Column], truth: Column, plan: Plan) -> None:
        said, true = (cache(partial(_answer, plan, how)) for how in (extractor, truth_extractor))
        answers = {name: {*map(said, c.used[:_SAMPLE])} - {None} for name, c in columns.items()}
        classes = {*map(true, chain(*map(aliases_of, truth.used)))} - {None}
        self.supports = {name for name in columns if are_probabilities(columns[name], plan.missing)}
        if not classes:
            # Without a truth, the classes are what two columns both say. Open answers are seldom
            # shared, so all those of a column that often shares one are classes too.
            labels = [answers[name] for name in columns if name not in self.supports]
            shared = {each for each, times in Counter(chain(*labels)).items() if times > 1}
            classes = shared.union(*(o for o in labels if 10 * len(o & shared) > len(o) > 20))
        self.columns, self.answers, self.classes = columns, answers, classes
        #: The columns that may well be members, and the same by the stems of their names.
        self.likely = [n for n in columns if answers[n] & classes and not has_other_use(n)]
        self.families = defaultdict(list)
        for name in self.likely:
            self.families[names.stem(name)].append(name)
        self.peers = [*[None] * bool(truth.used), *self.likely[:4]]

        @cache
        def sample(name: str | None) -> list[Hashable]:
            column, read = (truth, true) if name is None else (columns[name], said)
            return [read(aliases_of(t)[0]) for t in column[:: 1 + len(column) // _SAMPLE].tolist()]

        self.kappa = cache(lambda name, peer: _kappa(sample(name), sample(peer)))

    def role(self, name: str) -> str:
        """One of "member", "remark", "doubt" and those in `_WARNINGS`."""
        column, own, classes = self.columns[name], self.answers[name], self.classes
        family = self.families[names.stem(name)]
        are_labels, is_alone = 2 * len(own & classes) > len(own), family in ([], [name])
        if classes <= BINARY and name in self.supports:
            has_labels = any(self.answers[other] <= classes for other in self.likely)
            return "remark" if has_labels and names.CONFIDENCE.search(name) else "member"
        if has_other_use(name) and is_alone and not all(map(has_other_use, self.columns)):
            doubt = "doubt" if are_labels and not _counts_up(column) else "remark"
            return "member" if self.follows(name, least=0.3) else doubt
        if among(name, names.LIKELY_ITEM, names.REMARKS, names.SCORES):
            return "member" if are_labels else "remark"
        if _holds_ids(column, own, classes, is_first=name == next(iter(self.columns))):
            return "remark"
        if not self.likely:
            return "member"
        if own & classes:
            # A count, a flag or a rating may hold the classes by accident, but follows nothing.
            is_testable = column.filled >= 20 and any(map(self.follows, self.likely[:4]))
            if not is_testable or any(map(self.follows, family or [name])):
                return "member"
            are_classes = len(own) == 1 or (classes <= own and len(own - classes) < 2)
            # People's names tell nothing, so among them a column that guesses is a member.
            are_models = all(map(self.is_named_as_member, filter(self.follows, self.likely[:6])))
            is_flag = are_models and not names.MODEL.search(name) and self.lags(name)
            return "doubt" if is_flag or (is_alone and not are_classes) else "unmatched"
        if _holds_dates(column) and not _holds_dates(self.columns[self.likely[0]]):
            return "remark"
        if is_alone and _is_unlike(column, own, classes):
            return "recoded" if len(own) == len(classes) > 1 else "remark"
        return "unmatched"

    def is_named_as_member(self, name: str) -> bool:
        return bool(names.MODEL.search(name)) or len(self.families[names.stem(name)]) > 1

    def follows(self, name: str, least: float = 0) -> bool:
        """Whether a column agrees with the truth or a likely member more than by accident."""
        found = (self.kappa(name, peer) for peer in self.peers if peer != name)
        return any(kappa > max(margin, least) for kappa, margin in found)

    def lags(self, name: str) -> bool:
        """Whether a column is at chance and clearly behind the rest, which few rows cannot show."""
        peer = next(peer for peer in self.peers if peer != name)
        others = [self.kappa(other, peer) for other in self.likely[:6] if other not in (name, peer)]
        usual, usual_margin = np.median(others or [(0, 0)], axis=0)
        kappa, margin = self.kappa(name, peer)
        return bool(-margin <= kappa < usual - math.hypot(margin, usual_margin))


def _kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> tuple[float, float]:
    """Cohen's kappa, and the margin that accident explains, from Fleiss's variance."""
    pairs = [pair for pair in zip(first, second, strict=False) if None not in pair]
    left, right = (Counter(map(itemgetter(side), pairs)) for side in (0, 1))
    rows, counts = max(len(pairs), 1), [(count, right[label]) for label, count in left.items()]
    expected = sum(a * b for a, b in counts) / rows
    variance = expected + expected**2 / rows - sum(a * b * (a + b) for a, b in counts) / rows**2
    margin, room = 2 * math.sqrt(max(min(expected, 2 * variance), 0.25)), max(rows - expected, 1)
    return (sum(starmap(eq, pairs)) - expected) / room, margin / room


def _id_column(others: dict[str, Column]) -> str | None:
    """The column of ids among those that are no members."""

    def rank(name: str) -> tuple[bool, ...]:
        is_distinct = len(others[name].used) == len(others[name])
        # A column named "task" that repeats is more often a category than an id.
        is_named = among(name, ITEM) and (is_distinct or key(name) != "task")
        could_be = is_named or (is_distinct and not among(name, BOOKKEEPING[:1], names.SCORES))
        return could_be, is_distinct, key(name) != "unnamed0", is_named

    best = max(others, key=rank, default=None)
    return best if best is not None and rank(best)[0] else None


def _answer(plan: Plan, how: Any, text: str) -> Hashable:
    """What a text answers, with its spelling set aside. None for a blank."""
    steps = [how(plan.extract)] if plan.extract else []
    text = "" if text in plan.missing else text
    for step in steps + [plan.normalize] * callable(plan.normalize):
        text = text and spell_result(step(text))
    return class_key(text.replace(",", ".")) if text else None


def _holds_ids(column: Column, own: Set[Hashable], classes: Set[Hashable], is_first: bool) -> bool:
    """Whether nearly every row has a text of its own, as no member's has with few classes."""
    rows, strange = len(column), len(own - classes)
    is_distinct = len(column.used) > 0.9 * rows and len(own) > 0.9 * min(rows, _SAMPLE)
    is_latex = any(re.fullmatch(r"\S*[\\^]\S*", text) for text in column.used[:20])
    if is_distinct and not is_latex and rows >= max(4, 2 * len(classes)):
        return strange == len(own) or (rows > 2 * len(classes) + 4 and 2 * strange > len(own))
    return is_first and strange > 0 and _counts_up(column)


def _holds_dates(column: Column) -> bool:
    return any(_DATE.match(text) for text in column.used[:1])


def _counts_up(column: Column) -> bool:
    """Whether the cells run as 1, 2, 3 or q7, q8, q9 do, in any order."""
    numbers = floats([re.sub(r"^\D+", "", text) for text in column.used[: 10**5]])
    return len(column.used) == len(column) >= 3 and bool((np.diff(np.sort(numbers)) == 1).all())


def _is_unlike(column: Column, own: Set[Hashable], classes: Set[Hashable]) -> bool:
    """Whether answers that are never right are of another kind than a weak member's would be."""
    texts = column.used[:20]
    is_small = len(column) < max(3, 2 * min(len(classes), len(own)))
    if is_small or all(map(names.PLACEHOLDER.fullmatch, texts)):
        return False
    are_values = all(is_formula(text) or not isinstance(class_key(text), str) for text in texts)
    has_values = not all(isinstance(each, str) and each.isalpha() for each in classes)
    return not (len(column) < 4 * len(classes) and are_values and has_values)
