"""The one test of whether two answers are the same.

Spellings are merged once for each distinct text. Only the items that have several truths or hold
mathematics are then looked at one by one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from heapq import nsmallest
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.column import (
    Codes,
    Column,
    aliases_of,
    natural,
    recode,
    spell_result,
    without_unused,
)
from fusionerr.analysis.reading.matching.mathematics import Mathematics
from fusionerr.analysis.reading.matching.notation import is_formula
from fusionerr.analysis.reading.matching.spelling import (
    BINARY,
    auto_key,
    bare,
    class_key,
    punctuation_key,
    unpunctuated,
)
from fusionerr.analysis.reading.notes import counted, quoted
from fusionerr.display.progress import track
from fusionerr.exceptions import spelled
from fusionerr.rules.coding import code_type

Text = str | bool
Normalize = str | bool | Callable[[str], Any]

_KEYS: dict[Any, Callable[[str], Hashable]] = {
    "auto": auto_key,
    True: punctuation_key,
    "math": lambda text: auto_key(unpunctuated(text)),
    False: str,
}


@dataclass(frozen=True, eq=False)
class Matched:
    """Votes and truths as codes into `labels`, in which the same answer has the same code."""

    #: The `labels` that were given, then the new ones with 2 before 10 and numbers before words.
    labels: tuple[str, ...]
    #: A code for each vote, in the order given; -1 for a blank.
    votes: Codes
    #: A code for each item; -1 where it has no truth.
    truth: Codes
    #: The spellings that the truths tell apart. Pass them on when new items are read.
    apart: frozenset[str]
    #: Sentences for the report: what was merged, and what looks wrong.
    read: tuple[str, ...]
    warnings: tuple[str, ...]


def match_answers(
    answer: Column,
    sizes: NDArray[np.int64],
    truth: Column,
    normalize: Normalize = "auto",
    *,
    missing: Collection[Text] = (),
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
    >>> found.read
    ("merged 2 spellings, such as 'B' with '(B)' and 'b.' with '(B)'",)
    """
    read: list[str] = []
    counts = answer.counts.tolist()
    said = [text if count else "" for text, count in zip(answer.texts, counts, strict=True)]
    stated = [aliases_of(t) if n else () for t, n in zip(truth.texts, truth.counts, strict=True)]
    name = _names(said, [*chain(*stated)], labels, {"", *missing}, normalize, read)
    aliases = [[name[text] for text in each if text in name] for each in stated]
    uses: Counter[str] = Counter()
    for text, count in zip(said, counts, strict=True):
        if text in name:
            uses[name[text]] += count

    merged, apart, warnings = _merged_spellings(uses, aliases, labels, apart, normalize)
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
        read.append(f"{counted(several, 'item')} with several truths, which count as one")
    has_formula = np.full(len(truth), normalize == "math")
    if normalize == "auto" and any(formulas := [*map(is_formula, names), False]):
        has_formula = np.array([any(formulas[c] for c in each) for each in right])[truth.codes]
        has_formula[np.arange(len(sizes)).repeat(sizes)[np.array(formulas)[votes]]] = True
    if (chosen := has_aliases | has_formula).any():
        with closing(Mathematics(lenient=normalize == "math", apart=apart)) as mathematics:

            def merge(item: int, answers: list[int]) -> list[int]:
                accepted = right[truth.codes[item]]
                if has_formula[item]:
                    equal = mathematics.group(
                        [names[each] for each in accepted], [names[each] for each in answers]
                    )
                    merged.update(pair for pair in equal.items() if pair[0] != pair[1])
                    answers = [code[equal[names[each]]] for each in answers]
                return [accepted[0] if each in accepted else each for each in answers]

            votes = _merged_by_item(votes, sizes, chosen, len(names), merge)
        warnings += mathematics.warnings()
        names, votes, coded = without_unused(names, len(labels), votes, coded)
    if merged:
        read.append(_sentence_on_merged(merged))
    votes, coded = (each.astype(code_type(len(names)), copy=False) for each in (votes, coded))
    return Matched(tuple(names), votes, coded, apart, tuple(read), tuple(warnings))


def _merged_spellings(
    uses: Counter[str],
    aliases: list[list[str]],
    labels: Sequence[str],
    apart: Collection[str],
    normalize: Normalize,
) -> tuple[dict[str, str], frozenset[str], list[str]]:
    """The spelling that each merged one becomes, those that stay apart, and any warnings."""
    known, true = set(labels), dict.fromkeys(chain(*aliases))
    spellings = [*labels, *uses, *true]
    key = str if callable(normalize) else _KEYS[normalize]
    if key is not str and all(class_key(each) in BINARY for each in true or spellings):
        # A file has True and 1 as text, where its frame had one value.
        key = partial(class_key, key=key)
    groups = _groups(spellings, key)
    warnings = []
    if normalize == "auto":
        apart = {*apart, *_told_apart(aliases, groups)}
        groups = [part for group in groups for part in _split(group, apart)]
        if apart:
            # Only mathematics can see that \boxed{a} and \boxed{A} hold spellings that are apart.
            groups = [group for group in groups if not is_formula(group[0])]
            warnings.append(_sentence_on_apart(apart))
    merged: dict[str, str] = {}
    for group in groups:
        # The pilot's spelling comes first, then a truth that was voted, then the commonest vote.
        first = min(group, key=lambda n: (n not in known, not uses[n], n not in true, -uses[n], n))
        merged |= {each: first for each in group if each != first and each not in known}
    return merged, frozenset(apart), warnings


def _names(
    said: list[Text],
    stated: list[Text],
    labels: Sequence[str],
    blanks: set[Text],
    normalize: Normalize,
    read: list[str],
) -> dict[Text, str]:
    """The string that each text stands for before any merging. Blanks are left out."""
    name: dict[Text, Any] = {
        text: text.replace("\xa0", " ") if isinstance(text, str) else text
        for text in chain(said, stated)
        if text not in blanks
    }
    if callable(normalize):
        name = {text: spell_result(normalize(str(each))) for text, each in name.items()}
        name = {text: result for text, result in name.items() if result not in blanks}
        read.append("labels normalized by a function")
    if booleans := [text for text, each in name.items() if isinstance(each, bool)]:
        others = sorted(each for each in chain(labels, name.values()) if isinstance(each, str))
        words = {each.lower(): each for each in others if each.lower() in ("true", "false")}
        if not words and ("0" in others or "1" in others):
            words = {"true": "1", "false": "0"}
        for text in booleans:
            word = str(name[text]).lower()
            name[text] = words.get(word, word)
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


def _merged_by_item(
    votes: Codes,
    sizes: NDArray[np.int64],
    chosen: NDArray[np.bool_],
    size: int,
    merge: Callable[[int, list[int]], list[int]],
) -> Codes:
    """The votes after `merge` has renamed each chosen item's answers, given commonest first."""
    items = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    where = np.flatnonzero(chosen[items] & (votes >= 0))
    keys = items[where].astype(np.int64) * size + votes[where]
    distinct, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    owners, answers = np.divmod(distinct, size)
    order = np.lexsort((-counts, owners))
    bounds = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
    ordered, renamed = answers[order].tolist(), []
    for start, stop in track([*pairwise(bounds)], "comparing answers"):
        renamed += merge(int(owners[start]), ordered[start:stop])
    answers[order] = renamed
    votes = votes.astype(code_type(size))
    votes[where] = answers[places]
    return votes


def _sentence_on_merged(merged: dict[str, str]) -> str:
    shortest = nsmallest(2, merged.items(), key=lambda pair: (len(pair[0] + pair[1]), pair))
    examples = " and ".join(f"{quoted(a)} with {quoted(b)}" for a, b in shortest)
    return f"merged {counted(len(merged), 'spelling')}, such as {examples}"


def _sentence_on_apart(apart: Collection[str]) -> str:
    example = " and ".join(map(quoted, min(_groups(sorted(apart), class_key), default=apart)))
    option = spelled('normalize="math"')
    return (
        f"the truths have both {example}, so these count as different answers; "
        f"{spelled('normalize=True')} or {option} merges spellings of the truths too"
    )
