"""From what was written to what was answered: extraction, functions, aliases and mathematics."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from fusionerr.analysis.reading.column import Aliases, Column, Text, each_of
from fusionerr.analysis.reading.extraction import extractor, looks_like_completion
from fusionerr.analysis.reading.labels import canonical
from fusionerr.analysis.reading.mathematics import equal_answers, plain_spelling
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, option, quoted

# A warning needs only an example, so it looks no further than this many labels and items.
_LOOKED_AT = 20_000


def answered(
    votes: Column, truth: Column, sizes: np.ndarray, options: Options, notes: Notes
) -> tuple[Column, Column]:
    """The votes and one truth for each item, in which the same answer is the same text."""
    truth = _with_aliases(truth, votes)
    if options.extract is not None:
        votes, truth = _extracted(votes, truth, options, notes)
    else:
        _warn_of_completions(votes, notes)
    if callable(function := options.normalize):
        votes, truth = (_through(function, column, options) for column in (votes, truth))
        notes.read.append("labels normalized by a function")
    if options.normalize == "math" or any(type(text) is Aliases for text in truth.texts):
        votes, truth = _grouped(votes, truth, sizes, options, notes)
    if options.normalize in (True, False):
        _warn_of_notation(votes, truth, sizes, options, notes)
    return votes, truth


def _with_aliases(truth: Column, votes: Column) -> Column:
    """pandas and lm-evaluation-harness write a list of truths as Python prints it.

    Where a vote is the same text, the list is one label.
    """
    lists = {text for text in truth.used if type(text) is str and text.startswith(("['", '["'))}
    if not lists or not lists.isdisjoint(votes.used):
        return truth
    parsed = {}
    for text in lists:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            parsed[text] = Aliases.of(ast.literal_eval(text))
    return Column.spelled(truth.codes, [parsed.get(text, text) for text in truth.texts])


def _through(function: Callable[[str], Any], column: Column, options: Options) -> Column:
    """Blanks stay blank, and the function sees only texts that some cell holds."""
    used = {*column.without(options.missing)}

    def applied(text: Text) -> Any:
        found = function(str(text))
        return str(found) if isinstance(found, tuple | list | frozenset | set) else found

    found = ([*map(applied, each_of(text))] if text in used else [] for text in column.texts)
    return Column.spelled(column.codes, map(Aliases.of, found))


def _extracted(
    votes: Column, truth: Column, options: Options, notes: Notes
) -> tuple[Column, Column]:
    how, extract = options.extract, extractor(options.extract)

    def of_truth(text: str) -> str:
        """A truth may be a worked solution too. A bare answer loses at most its decoration."""
        if callable(how):
            return (looks_like_completion(text) and extract(text)) or text
        found = extract(text) or text
        bare = re.sub(r"\W", "", found) == re.sub(r"\W", "", text) and "/" not in text
        return found if bare or re.search(r"\\boxed|\n|#### |[A-Za-z:]{2} ", text) else text

    found, stated = _through(extract, votes, options), _through(of_truth, truth, options)
    way = "a function" if callable(how) else quoted(getattr(how, "pattern", how))
    lost = votes.filled - found.filled
    unmatched = f", with no match in {counted(lost, 'vote')}" * bool(lost)
    notes.read.append(f"answers extracted by {way}{unmatched}")
    if lost and 2 * lost > votes.filled:
        notes.warnings.append(f"{option('extract')} finds no answer in most votes, which are blank")
    if changed := len(set(truth.used) - set(stated.used) - options.missing):
        notes.read.append(f"{counted(changed, 'truth')} extracted likewise")
    return found, stated


def _pairs(votes: Column, sizes: np.ndarray) -> tuple[list[tuple[int, Any]], np.ndarray]:
    """The distinct pairs of an item and an answer, and each vote's place among them."""
    keys = np.repeat(np.arange(len(sizes)) * len(votes.texts), sizes) + votes.codes
    distinct, places = np.unique(keys, return_inverse=True)
    items, codes = (part.tolist() for part in np.divmod(distinct, len(votes.texts)))
    return [(item, votes.texts[code]) for item, code in zip(items, codes, strict=True)], places


def _grouped(
    votes: Column, truth: Column, sizes: np.ndarray, options: Options, notes: Notes
) -> tuple[Column, Column]:
    """Within an item, an answer that equals any truth becomes the first."""
    blanks = options.blanks
    names = [[t for t in each_of(text) if t not in blanks] for text in truth.texts]
    said, places = _pairs(votes, sizes)
    truths = [names[code] for code in truth.codes.tolist()]
    alike: Callable[[Text], Any] = canonical if options.normalize in (True, "math") else str
    right = [{*map(alike, texts)} for texts in names]
    new = [truths[i][0] if alike(text) in right[truth.codes[i]] else text for i, text in said]
    if several := sum(len(texts) > 1 for texts in truths):
        notes.read.append(f"{counted(several, 'item')} with several truths, which count as one")
    if options.normalize == "math":
        answers: list[dict[str, None]] = [{} for _ in sizes]
        for (item, _), text in zip(said, new, strict=True):
            if text not in blanks:
                answers[item][str(text)] = None
        groups = equal_answers(
            zip(([*map(str, t)] for t in truths), map(list, answers), strict=True), notes
        )
        new = [groups[i].get(text, text) for (i, _), text in zip(said, new, strict=True)]
        changed = np.array([text != old for text, (_, old) in zip(new, said, strict=True)])[places]
        notes.read.append(
            f"merged equal mathematics, which changed {counted(int(changed.sum()), 'vote')}"
        )
    first = (texts[0] if texts else "" for texts in names)
    return Column.spelled(places, new), Column.spelled(truth.codes, first)


def _warn_of_completions(votes: Column, notes: Notes) -> None:
    some = [*map(str, votes.used[:200])]
    if 2 * len(long := [*filter(looks_like_completion, some)]) > len(some):
        notes.warnings.append(
            f"the answers look like completions, such as {quoted(long[0])}; {option('extract')} "
            "takes the answer out: boxed, number, choice or a regular expression"
        )


def _warn_of_notation(
    votes: Column, truth: Column, sizes: np.ndarray, options: Options, notes: Notes
) -> None:
    forms: dict[str, dict[Any, Text]] = {}
    for text in truth.used[:_LOOKED_AT] + votes.used[:_LOOKED_AT]:
        if isinstance(text, str) and len(text) < 200 and text not in options.missing:
            forms.setdefault(plain_spelling(text), {}).setdefault(canonical(text), text)
    form = {
        t: name for name, texts in forms.items() if name and len(texts) > 1 for t in texts.values()
    }
    if not form:
        return
    # Spellings matter only where they meet on one item.
    sizes = sizes[:_LOOKED_AT]
    said, _ = _pairs(votes.take(slice(sizes.sum())), sizes)
    seen: dict[tuple[int, str], Text] = {}
    for item, text in chain(((item, truth[item]) for item in range(len(sizes))), said):
        if text in form and (other := seen.setdefault((item, form[text]), text)) != text:
            notes.warnings.append(
                f"some answers look like spellings of each other, such as {quoted(other)} and "
                f'{quoted(text)}; normalize="math" (--math) merges those that are equal'
            )
            return
