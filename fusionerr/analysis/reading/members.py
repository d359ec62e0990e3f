"""Which columns of a wide table are members, and which hold ids, dates or remarks.

A name decides where it can. Otherwise a column's answers are compared with the truths, and a
column that could be either is refused.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Set
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np

from fusionerr.analysis.reading.column import Column, aliases_of, spell_result
from fusionerr.analysis.reading.matching.extraction import extractor, truth_extractor
from fusionerr.analysis.reading.matching.notation import is_formula
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.matching.spelling import BINARY, class_key
from fusionerr.analysis.reading.names import (
    BOOKKEEPING,
    ITEM,
    LIKELY_ITEM,
    REMARKS,
    SCORES,
    TRUTH,
    among,
    key,
)
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.profiles import are_probabilities
from fusionerr.exceptions import BadValue

PLACEHOLDER = re.compile(
    r"(?i)#?n/?a|nan|null|none|<na>|-+|\?+|#(div/0|value|ref|num|name)[!?]"
    r"|abstain(ed)?|skip(ped)?|missing|no[ _]?(vote|answer)|\[?invalid\]?"
)
_LAST_WORD = re.compile(r"(?:(?<=[\W_])[A-Za-z]+|(?<=[a-z])[A-Z][A-Za-z]*)$")
_FLAG_OR_COUNT = re.compile(r"(?i)(is|has|n|num)_[a-z]")
_CONFIDENCE = re.compile(r"(?i)conf|prob|score|agree|weight|time|sec|entropy|margin")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
# A column is judged by about this many of its rows, and of its distinct texts.
_SAMPLE = 1000
_DOUBTS = {
    "recoded": "columns left out, which may be members that name the classes in another way",
    "unmatched": "columns that count as members but agree with the others only by accident",
    "truth": "columns that count as members but are named like a truth",
}


def choose_members(
    columns: dict[str, Column], truth: Column, options: Options, notes: Notes
) -> list[str]:
    """The members among the columns that have no other role."""
    kept = [name for name in columns if key(name) in map(key, options.keep)]
    names = [n for n in columns if n in kept or not among(n, ITEM, BOOKKEEPING)]
    answer, true = (cache(partial(_answer, options, each)) for each in (extractor, truth_extractor))
    answers = {name: {*map(answer, columns[name].used[:_SAMPLE])} - {None} for name in names}
    classes = {*map(true, chain(*map(aliases_of, truth.used)))} - {None}
    supports = {name for name in names if are_probabilities(columns[name], options)}
    if not classes:
        # Without a truth, the classes are what two columns both say. Open answers are seldom
        # shared, so all those of a column that often shares one are classes too.
        labels = [answers[name] for name in names if name not in supports]
        shared = {each for each, times in Counter(chain(*labels)).items() if times > 1}
        open_answers = (own for own in labels if 10 * len(own & shared) > len(own) > 20)
        classes = shared.union(*open_answers)
    sure = [name for name in names if answers[name] & classes and not has_other_use(name)]
    stems = Counter(map(_stem, sure))
    has_labels = any(answers[name] <= classes for name in sure)

    @cache
    def sample(name: str | None) -> list[Hashable]:
        column, read = (truth, true) if name is None else (columns[name], answer)
        return [
            read(aliases_of(text)[0]) for text in column[:: 1 + len(column) // _SAMPLE].tolist()
        ]

    def follows(name: str, kappa: float = 0) -> bool:
        peers = (peer for peer in (None, *sure[:4]) if peer != name)
        return any(_agree(sample(name), sample(peer), kappa) for peer in peers)

    def role(place: int, name: str) -> str:
        column, own = columns[name], answers[name]
        is_apart = bool(sure) and stems[_stem(name)] <= (name in sure)
        are_labels = 2 * len(own & classes) > len(own)
        if classes <= BINARY and name in supports:
            return "remark" if has_labels and _CONFIDENCE.search(name) else "member"
        if has_other_use(name) and not stems[_stem(name)] and not all(map(has_other_use, names)):
            doubt = "doubt" if are_labels and not _counts_up(column) else "remark"
            return "member" if follows(name, kappa=0.3) else doubt
        if among(name, LIKELY_ITEM, REMARKS, SCORES):
            return "member" if are_labels else "remark"
        if _holds_ids(column, own, classes, place):
            return "remark"
        if own & classes:
            # A count, a flag or a rating can overlap the classes by accident.
            is_testable = is_apart and column.filled >= 20
            if not is_testable or follows(name) or not any(map(follows, sure[:4])):
                return "member"
            return (
                "unmatched"
                if len(own) == 1 or (classes <= own and len(own - classes) < 2)
                else "doubt"
            )
        if sure and _holds_dates(column) and not _holds_dates(columns[sure[0]]):
            return "remark"
        if is_apart and _is_unlike(column, own, classes):
            return "recoded" if len(own) == len(classes) > 1 else "remark"
        return "unmatched" if sure else "member"

    roles = {n: "member" if n in kept else role(place, n) for place, n in enumerate(names)}
    members = [name for name in names if roles[name] in ("member", "unmatched")]
    if kept:
        return members
    for name in (name for name in names if roles[name] == "doubt"):
        raise BadValue(
            f"column {quoted(name)} could be a member or a remark; leave it out with "
            f"{option('ignore')}, or name all the members with {option('keep')}"
        )
    roles |= {name: "truth" for name in members if among(name, TRUTH[:-1])}
    for doubt, finding in _DOUBTS.items():
        if found := [name for name in names if roles[name] == doubt]:
            notes.warnings.append(f"{finding}: {listed(found)}; {option('keep')} names the members")
    return members


def id_column(others: dict[str, Column]) -> str | None:
    """The column of ids among those that are no members."""

    def rank(name: str) -> tuple[bool, ...]:
        is_distinct = len(others[name].used) == len(others[name])
        # A column named "task" that repeats is more often a category than an id.
        is_named = among(name, ITEM) and (is_distinct or key(name) != "task")
        could_be = is_named or (is_distinct and not among(name, BOOKKEEPING[:1], SCORES))
        return could_be, is_distinct, key(name) != "unnamed0", is_named

    best = max(others, key=rank, default=None)
    return best if best is not None and rank(best)[0] else None


def _answer(options: Options, how: Any, text: Any) -> Hashable:
    """What a text answers, with its spelling set aside. None for a blank."""
    if text in options.blanks:
        return None
    steps = [] if options.extract is None else [how(options.extract)]
    for step in steps + [options.normalize] * callable(options.normalize):
        text = text and spell_result(step(str(text)))
    return None if text == "" else class_key(str(text).replace(",", "."))


def has_other_use(name: str) -> bool:
    """Whether a name is like that of an id or of bookkeeping: "batch_id", "cvFold", "is_hard"."""
    last = _LAST_WORD.search(name)
    return bool(_FLAG_OR_COUNT.match(name) or (last and among(last[0], ITEM, BOOKKEEPING[:2])))


def _agree(first: list[Hashable], second: list[Hashable], kappa: float) -> bool:
    """Whether two columns agree on more rows than by accident, and by at least Cohen's `kappa`."""
    pairs = [pair for pair in zip(first, second, strict=False) if None not in pair]
    counts = Counter(answer for answer, _ in pairs)
    expected = sum(counts[answer] for _, answer in pairs) / max(len(pairs), 1)
    excess = sum(one == other for one, other in pairs) - expected
    return excess > max(kappa * (len(pairs) - expected), 2 * math.sqrt(expected), 1)


def _holds_ids(column: Column, own: Set[Hashable], classes: Set[Hashable], place: int) -> bool:
    """Whether nearly every row has a text of its own, as no member's has with few classes."""
    rows, strange = len(column), len(own - classes)
    is_distinct = len(column.used) > 0.9 * rows and len(own) > 0.9 * min(rows, _SAMPLE)
    is_latex = any(re.fullmatch(r"\S*[\\^]\S*", str(text)) for text in column.used[:20])
    if is_distinct and not is_latex and rows >= max(4, 2 * len(classes)):
        return strange == len(own) or (rows > 2 * len(classes) + 4 and 2 * strange > len(own))
    return place == 0 and strange > 0 and _counts_up(column)


def _holds_dates(column: Column) -> bool:
    return any(_DATE.match(str(text)) for text in column.used[:1])


def _counts_up(column: Column) -> bool:
    """Whether the cells run as 1, 2, 3 or q7, q8, q9 do, in any order."""
    numbers = floats([re.sub(r"^\D+", "", str(text)) for text in column.used[: 10**5]])
    return len(column.used) == len(column) >= 3 and bool((np.diff(np.sort(numbers)) == 1).all())


def _is_unlike(column: Column, own: Set[Hashable], classes: Set[Hashable]) -> bool:
    """Whether answers that are never right are of another kind than a weak member's would be."""
    texts = [*map(str, column.used[:20])]
    is_small = len(column) < max(3, 2 * min(len(classes), len(own)))
    if is_small or all(map(PLACEHOLDER.fullmatch, texts)):
        return False
    are_values = all(is_formula(text) or not isinstance(class_key(text), str) for text in texts)
    has_values = not all(isinstance(each, str) and each.isalpha() for each in classes)
    return not (len(column) < 4 * len(classes) and are_values and has_values)


def _stem(name: str) -> str:
    """What rater1 and rater2 have in common, or model_a and model_b, or a and b."""
    return re.sub(r"\d+|(?<![A-Za-z])[A-Za-z]$|(?<=[a-z])[A-Z]$", "", name)
