"""Which columns of a wide table are members, and which hold ids, dates or remarks.

A name decides where it can. Otherwise a column's answers are compared with the truths, and a
column that could be either is refused.
"""

import math
import operator
import re
from collections import Counter
from collections.abc import Hashable, Set
from itertools import chain, pairwise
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

PLACEHOLDER = re.compile(r"(?i)#?n/?a|nan|null|none|<na>|-|\?|#(div/0|value|ref|num|name)[!?]")
_LAST_WORD = re.compile(r"(?:(?<=[\W_])[A-Za-z]+|(?<=[a-z])[A-Z][A-Za-z]*)$")
_CONFIDENCE = re.compile(r"(?i)conf|prob|score|agree|weight|time|sec")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_LATEX = re.compile(r"(?!.{0,200}(?<![\\A-Za-z])[A-Za-z]{3,20} ).{0,99}[\\^=].{0,99}")
# A column is judged by at most this many of its distinct texts.
_SAMPLE = 1000
_DOUBTS = {
    "recoded": "columns left out, which may be members that name the classes in another way",
    "unmatched": "columns that count as members but share no label with the truths",
    "truth": "columns that count as members but are named like a truth",
}


def choose_members(
    columns: dict[str, Column], truth: Column, options: Options, notes: Notes
) -> list[str]:
    """The members among the columns that have no other role."""
    kept = [name for name in columns if key(name) in map(key, options.keep)]
    names = [n for n in columns if n in kept or not among(n, ITEM, BOOKKEEPING)]
    answers = {name: _answers(columns[name].used[:_SAMPLE], options) for name in names}
    classes = _answers([*chain(*map(aliases_of, truth.used))], options, are_truths=True)
    supports = {name for name in names if are_probabilities(columns[name], options)}
    if not classes:
        # Without a truth, the classes are what two columns both say. Open answers are seldom
        # shared, so all those of a column that often shares one are classes too.
        labels = [answers[name] for name in names if name not in supports]
        shared = {each for each, times in Counter(chain(*labels)).items() if times > 1}
        open_answers = (own for own in labels if 10 * len(own & shared) > len(own) > 20)
        classes = shared.union(*open_answers)
    sure = [name for name in names if answers[name] & classes and not _has_other_use(name)]
    stems = Counter(map(_stem, sure))
    has_labels = any(answers[name] <= classes for name in sure)

    def role(place: int, name: str) -> str:
        column, own = columns[name], answers[name]
        is_like_others = stems[_stem(name)] > (name in sure)
        are_labels = 2 * len(own & classes) > len(own)
        peers = [truth, *(columns[other] for other in sure[:4] if other != name)]
        if classes <= BINARY and name in supports:
            return "remark" if has_labels and _CONFIDENCE.search(name) else "member"
        if _has_other_use(name) and not is_like_others:
            if any(_agree(column, peer, kappa=0.3) for peer in peers):
                return "member"
            return "doubt" if are_labels and not _counts_up(column) else "remark"
        if among(name, LIKELY_ITEM, REMARKS, SCORES):
            return "member" if are_labels else "remark"
        if _holds_ids(column, own, classes, place):
            return "remark"
        is_apart = bool(sure) and not is_like_others
        if own & classes:
            # A count or a rating can overlap classes that are numbers, by accident.
            is_count = is_apart and len(column) >= 20 and _is_a_count(column, classes)
            return "doubt" if is_count and not any(_agree(column, p) for p in peers) else "member"
        if sure and _kinds(own) == {"date"} != _kinds(classes):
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


def _answers(texts: list[Any], options: Options, are_truths: bool = False) -> set[Hashable]:
    """What these texts answer, with spelling set aside."""
    found = [str(text) for text in texts if text not in options.missing]
    steps = [options.normalize] * callable(options.normalize)
    if options.extract is not None:
        steps.insert(0, (truth_extractor if are_truths else extractor)(options.extract))
    for step in steps:
        found = [str(spell_result(step(text))) for text in found if text]
    return {class_key(text.replace(",", ".")) for text in found if text}


def _has_other_use(name: str) -> bool:
    """Whether a name ends as that of an id or of bookkeeping does: "batch_id", "cvFold"."""
    last = _LAST_WORD.search(name)
    return bool(last) and among(last and last[0], ITEM, BOOKKEEPING)


def _agree(column: Column, other: Column, kappa: float = 0) -> bool:
    """Whether two columns agree on more rows than by accident, and by at least Cohen's `kappa`."""
    if len(other) != len(column):
        return False
    first, second = ([*map(class_key, each[:_SAMPLE].tolist())] for each in (column, other))
    counts = Counter(first)
    expected = sum(counts[answer] for answer in second) / len(first)
    excess = sum(map(operator.eq, first, second)) - expected
    return excess > max(kappa * (len(first) - expected), 2 * math.sqrt(expected), 2)


def _holds_ids(column: Column, own: Set[Hashable], classes: Set[Hashable], place: int) -> bool:
    """Whether nearly every row has a text of its own, as no member's has with few classes."""
    rows, strange = len(column), len(own - classes)
    is_distinct = len(column.used) > 0.9 * rows and len(own) > 0.9 * min(rows, _SAMPLE)
    is_notation = any(_LATEX.fullmatch(str(text)) for text in column.used[:20])
    if is_distinct and not is_notation and rows >= max(4, 2 * len(classes)):
        return strange == len(own) or (rows > 2 * len(classes) + 4 and 2 * strange > len(own))
    return place == 0 and strange > 0 and _counts_up(column)


def _counts_up(column: Column) -> bool:
    """Whether the cells run as 1, 2, 3 or q7, q8, q9 do, in any order."""
    if not len(column.used) == len(column) >= 3:
        return False
    parts = [re.fullmatch(r"(\D*)(\d{1,18})(\D*)", str(text)) for text in column.used[: 10**5]]
    found = [part for part in parts if part]
    if len(found) < len(parts) or len({(part[1], part[3]) for part in found}) > 1:
        return False
    return all(b == a + 1 for a, b in pairwise(sorted(int(part[2]) for part in found)))


def _is_a_count(column: Column, classes: Set[Hashable]) -> bool:
    """Whether most of the cells are numbers that are no class."""
    texts = column.texts[:_SAMPLE]
    is_other = np.isfinite(floats(texts)) & [class_key(t) not in classes for t in texts]
    is_other &= [text != "-1" for text in texts]
    return bool(2 * column.counts[:_SAMPLE][is_other].sum() > column.counts[:_SAMPLE].sum())


def _is_unlike(column: Column, own: Set[Hashable], classes: Set[Hashable]) -> bool:
    """Whether answers that are never right are of another kind than a weak member's would be."""
    if all(PLACEHOLDER.fullmatch(str(text)) for text in column.used[:20]):
        return False
    if len(column) < max(3, 2 * min(len(classes), len(own))):
        return False
    is_open = len(column) < 4 * len(classes)
    return not (own and is_open and _kinds(own) <= _kinds(classes) - {"word"})


def _kinds(answers: Set[Hashable]) -> set[str]:
    def kind(answer: Hashable) -> str:
        text = answer[0] if isinstance(answer, tuple) else answer
        if not isinstance(text, str):
            return "number"
        return "date" if _DATE.match(text) else "number" if is_formula(text) else "word"

    return {*map(kind, answers)}


def _stem(name: str) -> str:
    """What rater1 and rater2 have in common, or model_a and model_b, or a and b."""
    return re.sub(r"\d+|(?<![A-Za-z])[A-Za-z]$|(?<=[a-z])[A-Z]$", "", name)
