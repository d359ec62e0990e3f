"""The one test of whether two answers are the same.

Spellings are merged once for each distinct text. Only the items that have several truths or hold
mathematics are then looked at one by one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import closing
from functools import partial
from heapq import nsmallest
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.cells import Boolean, aliases_of, spell_result
from fusionerr.analysis.reading.column import Codes, Column, natural, recode, without_unused
from fusionerr.analysis.reading.matching import spelling
from fusionerr.analysis.reading.matching.mathematics import Mathematics
from fusionerr.analysis.reading.matching.notation import is_formula
from fusionerr.analysis.reading.matching.spelling import BINARY, auto_key, bare, class_key
from fusionerr.analysis.reading.notes import Notes, counted, quoted
from fusionerr.display.progress import track
from fusionerr.exceptions import spelled
from fusionerr.rules.coding import code_type

Normalize = str | bool | Callable[[str], Any]

_KEYS: dict[Any, Callable[[str], Hashable]] = {
    "auto": auto_key,
    True: spelling.punctuation_key,
    "math": lambda text: auto_key(spelling.unpunctuated(text)),
    False: str,
}


class Matched(NamedTuple):
    """Votes and truths as codes into `labels`, in which the same answer has the same code."""

    #: The `labels` that were given, then the new ones with 2 before 10 and numbers before words.
    labels: tuple[str, ...]
    #: A code for each vote and for each item. A blank and an absent truth are -1.
    votes: Codes
    truth: Codes
    #: The spellings that the truths tell apart. Pass them on when new items are read.
    apart: frozenset[str]
    notes: Notes


def match_answers(
    answer: Column,
    sizes: NDArray[np.int64],
    truth: Column,
    normalize: Normalize = "auto",
    missing: Collection[str] = (),
    apart: Collection[str] = (),
    labels: Sequence[str] = (),
) -> Matched:
    """Give the same answer one code, and different answers different codes.

    The answers come item after item, `sizes[i]` of them on item i. A truth is a text, or a tuple
    of aliases. "" and any text in `missing` are a blank vote or an absent truth. To read new items
    as a pilot was read, pass its `apart` and `labels`. A label is spelled as some vote spells it.

    >>> answer = Column.of(["(B)", "(B)", "b.", "C", ""])
    >>> found = match_answers(answer, np.array([3, 2]), Column.of(["B", ""]))
    >>> found.labels, found.votes.tolist(), found.truth.tolist()
    (('(B)', 'C'), [0, 0, 0, 1, -1], [0, -1])
    >>> found.notes.read
    ["merged 2 spellings, such as 'B' with '(B)' and 'b.' with '(B)'"]
    """
    notes = Notes(read=["labels normalized by a function"] * callable(normalize))
    counts = answer.counts.tolist()
    said = [text if count else "" for text, count in zip(answer.texts, counts, strict=True)]
    stated = [aliases_of(t) if n else () for t, n in zip(truth.texts, truth.counts, strict=True)]
    name = _names([*chain(said, *stated)], labels, {"", *missing}, normalize)
    aliases = [[name[text] for text in each if text in name] for each in stated]
    uses: Counter[str] = Counter()
    for text, count in zip(said, counts, strict=True):
        if text in name:
            uses[name[text]] += count

    merged, apart = _merged_spellings(uses, aliases, labels, apart, normalize)
    if apart and normalize == "auto":
        example = " and ".join(map(quoted, min(_groups(sorted(apart), class_key), default=apart)))
        ways = " or ".join(map(spelled, ["normalize=True", 'normalize="math"']))
        notes.warnings.append(
            f"the truths have both {example}, so these count as different answers; "
            f"{ways} merges spellings of the truths too"
        )
    new = {merged.get(each, each) for each in name.values()}.difference(labels)
    names = [*labels, *sorted(new, key=natural)]
    code = {each: place for place, each in enumerate(names)}
    code |= {each: code[first] for each, first in merged.items()}
    votes = recode(answer.codes, [code[name[text]] if text in name else -1 for text in said])
    # The codes that each truth accepts.
    right = [tuple(dict.fromkeys(code[each] for each in some)) for some in aliases]
    coded = recode(truth.codes, [each[0] if each else -1 for each in right])

    has_aliases = np.array([len(each) > 1 for each in right])[truth.codes]
    if several := int(has_aliases.sum()):
        notes.read.append(f"{counted(several, 'item')} with several truths, which count as one")
    has_formula = np.full(len(truth), normalize == "math")
    if normalize == "auto" and any(formulas := [*map(is_formula, names), False]):
        has_formula = np.array([any(formulas[c] for c in each) for each in right])[truth.codes]
        has_formula[np.arange(len(sizes)).repeat(sizes)[np.array(formulas)[votes]]] = True
    votes, coded = (each.astype(code_type(len(names))) for each in (votes, coded))
    if chosen := np.flatnonzero(has_aliases | has_formula).tolist():
        starts = np.append(0, np.cumsum(sizes)).tolist()
        with closing(Mathematics(lenient=normalize == "math", apart=apart)) as mathematics:
            for item in track(chosen, "comparing answers"):
                accepted, row = right[truth.codes[item]], votes[starts[item] : starts[item + 1]]
                # The commonest answer comes first, and so names its group.
                same = {c: c for c, _ in Counter(sorted(row.tolist())).most_common() if c >= 0}
                if has_formula[item]:
                    equal = mathematics.group(
                        [names[c] for c in accepted], [names[c] for c in same]
                    )
                    merged.update(pair for pair in equal.items() if pair[0] != pair[1])
                    same = {c: code[equal[names[c]]] for c in same}
                same = {c: accepted[0] if new in accepted else new for c, new in same.items()}
                row[:] = [same.get(c, c) for c in row.tolist()]
        notes.warnings += mathematics.warnings()
        names, votes, coded = without_unused(names, votes, coded, kept=len(labels))
    if shortest := nsmallest(2, merged.items(), key=lambda pair: (len(pair[0] + pair[1]), pair)):
        examples = " and ".join(f"{quoted(a)} with {quoted(b)}" for a, b in shortest)
        notes.read.append(f"merged {counted(len(merged), 'spelling')}, such as {examples}")
    return Matched(tuple(names), votes, coded, apart, notes)


def _merged_spellings(
    uses: Counter[str],
    aliases: list[list[str]],
    labels: Sequence[str],
    apart: Collection[str],
    normalize: Normalize,
) -> tuple[dict[str, str], frozenset[str]]:
    """The spelling that each merged one becomes, and those that stay apart."""
    known, true = set(labels), dict.fromkeys(chain(*aliases))
    spellings = [*labels, *uses, *true]
    key = str if callable(normalize) else _KEYS[normalize]
    if key is not str and all(class_key(each) in BINARY for each in true or spellings):
        # A file has True and 1 as text, where its frame had one value.
        key = partial(class_key, key=key)
    groups = _groups(spellings, key)
    if normalize == "auto":
        apart = {*apart, *_told_apart(aliases, groups)}
        groups = [part for group in groups for part in _split(group, apart)]
        # Only mathematics can see that \boxed{a} and \boxed{A} hold spellings that are apart.
        groups = [group for group in groups if not (apart and is_formula(group[0]))]
    merged: dict[str, str] = {}
    for group in groups:
        # The pilot's spelling comes first, then a truth that was voted, then the commonest vote.
        first = min(group, key=lambda n: (n not in known, not uses[n], n not in true, -uses[n], n))
        merged |= {each: first for each in group if each != first and each not in known}
    return merged, frozenset(apart)


def _names(texts: list[str], labels: Sequence[str], blanks: set[str], how: Any) -> dict[str, str]:
    """The label that each text stands for before any merging. Blanks are left out."""
    # Where a boolean and a string are spelled alike, the string stands for both.
    texts = sorted(texts, key=lambda text: type(text) is not Boolean)
    name = {t: t.replace("\xa0", " ") if "\xa0" in t else t for t in texts if t not in blanks}
    if callable(how):
        name = {t: new for t, old in name.items() if (new := spell_result(how(old))) not in blanks}
    if booleans := [text for text, each in name.items() if type(each) is Boolean]:
        others = sorted(each for each in chain(labels, name.values()) if type(each) is not Boolean)
        words = {each.lower(): each for each in others if each.lower() in ("true", "false")}
        if not words and ("0" in others or "1" in others):
            words = {"true": "1", "false": "0"}
        name |= {text: words.get(name[text].lower(), name[text].lower()) for text in booleans}
    return name


def _groups(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """The groups of two or more names that share a key."""
    first: dict[Hashable, str] = {}
    others = defaultdict(list)
    for name in dict.fromkeys(names):
        if (head := first.setdefault(key(name), name)) is not name:
            others[head].append(name)
    return [[head, *rest] for head, rest in others.items()]


def _told_apart(aliases: list[list[str]], groups: list[list[str]]) -> set[str]:
    """The truths that share a group, unless one spelling is right wherever any of them is."""
    place = {name: index for index, group in enumerate(groups) for name in group}
    spellings = defaultdict(list)
    for names in aliases:
        for index in {place[name] for name in names if name in place}:
            spellings[index].append({name for name in names if place.get(name) == index})
    return {*chain(*(chain(*sets) for sets in spellings.values() if not set.intersection(*sets)))}


def _split(group: list[str], apart: Collection[str]) -> list[list[str]]:
    """The group in parts. Where "a" and "A" are apart, "(a)" goes with "a" and "A." with "A"."""
    anchors = defaultdict(list)
    for name in group:
        if name in apart:
            anchors[bare(name)].append(name)
    if not anchors:
        return [group]
    return _groups(group, lambda n: n if len(anchors[bare(n)]) > 1 else bare(n))
