r"""Which answers are equal mathematics.

An answer is taken apart here: lists, sets, tuples, intervals, matrices, relations, units and
words. Only the expressions that are left, other than rational numbers, go to math-verify's parser,
each of them once. Its own comparison is not used, since it drops units and bases, reads a word as
a product of letters, and takes (1,2) for \{1,2\}.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from fusionerr.analysis.reading.matching import notation, spelling
from fusionerr.analysis.reading.matching.extraction import extractor, looks_like_completion
from fusionerr.analysis.reading.matching.notation import is_arithmetic, quantity, rational, split
from fusionerr.analysis.reading.matching.spelling import auto_key
from fusionerr.analysis.reading.matching.worker import Worker, rational_fingerprint
from fusionerr.analysis.reading.notes import counted, quoted
from fusionerr.exceptions import BadValue, MissingExtra, spelled
from fusionerr.extras import missing_extra

# A text with more levels of brackets is compared by its spelling.
_DEEPEST = 12
# The run is refused once this many expressions have used up their time.
_MOST_TIMEOUTS = 8

_RELATIONS = "=≠<>≤≥∈"
_CONVERSE = {">": "<", "≥": "≤"}
_SET = re.compile(r"(?s)\\\{(.*)\\\}|\{([^{}]*,[^{}]*)\}")
_TUPLE = re.compile(r"(?s)(\(|\[|\\langle)(.*)(\)|\]|\\rangle)")
_MATRIX = re.compile(r"(?s)\\begin\{([pb]matrix)\}((?:(?!\\begin).)*)\\end\{\1\}")
_PLUS_MINUS = re.compile(r"\\pm(?![a-z])")
# What may stand before "=" as the name of the answer: x, a_{1}, f(2), \angle BAC, (p, q).
_NAME = re.compile(
    r"(?:\\angle ?)?(?:[A-Za-z]++|\\(?!pi|infty)[A-Za-z]++(?: ?\{?[A-Za-z]\}?)?)(?:_\{[^{}]*+\})?"
    r"(?:\([\w, ]*+\))?|\([A-Za-z](?:, ?[A-Za-z])++\)"
)
# Capitals that are only joined by "=" may be a molecule, in which it is a double bond: C=O.
_MOLECULE = re.compile(r"(?:[A-Z][lr]?|H[0-9]|[=()])++")
_VARIABLE = re.compile(r"(?<![\\A-Za-z])[A-Za-z]")
# These words after a number change its value, so they are never ignored as a unit may be.
_MULTIPLE = re.compile("illion|thousand|hundred|dozen|more|less|fewer")


class _Forms(NamedTuple):
    """An answer in the one notation: "x = 5 cm", then "5 cm", then "5". Either may be ""."""

    whole: str
    #: The value that the answer gives to an unknown.
    value: str
    #: The value, or else the whole, without its unit.
    bare: str


class Mathematics:
    """Groups the answers to one item after another. Close it to end the parser's process.

    Where it is `lenient`, a unit that only one of an answer and its truth has is ignored. Two
    spellings of one word or number stay apart if either is among `apart`.
    """

    def __init__(self, *, lenient: bool, apart: Collection[str] = (), seconds: float = 5) -> None:
        self._lenient = lenient
        self._apart = {*map(auto_key, apart)}
        self._worker = Worker(seconds)
        self._timeouts: list[str] = []
        self._forms = cache(_forms)
        self._key = cache(self._find_key)
        self._fingerprint = cache(self._ask)
        # Only the worker imports the parser, which takes as long as the rest of a small analysis.
        self._is_installed = False
        with suppress(ImportError):
            self._is_installed = find_spec("math_verify") is not None

    def group(self, truths: Sequence[str], answers: Sequence[str]) -> dict[str, str]:
        r"""Map each answer to the first truth if it equals any, or else to the first like it.

        "x = 2" and "y = 2" both equal "2" but not each other, so an answer is compared only with
        the truths and with those firsts.

        >>> Mathematics(lenient=False).group([r"\frac{1}{2}"], ["0.5", "3", "x = 3"])
        {'0.5': '\\frac{1}{2}', '3': '3', 'x = 3': '3'}
        """
        if len({*truths, *answers}) < 2:
            return {answer: answer for answer in answers}
        if not self._is_installed:
            raise _missing()
        firsts: dict[Hashable, str] = {}
        stands_for = {}
        for answer in sorted(answers, key=lambda each: bool(self._forms(each).value)):
            if any(self._is_right(truth, answer) for truth in truths):
                stands_for[answer] = truths[0]
                continue
            whole, value, _ = self._forms(answer)
            first = value and firsts.get(self._key(value))
            first = first or firsts.setdefault(self._key(whole), answer)
            stands_for[answer] = answer if self._told_apart(first, answer) else first
        return stands_for

    def warnings(self) -> list[str]:
        """A sentence on the comparisons that ran out of time, if any did."""
        return [
            f"{counted(len(self._timeouts), 'expression')} took too long to evaluate and "
            f"counted by spelling alone, such as {quoted(first)}"
            for first in self._timeouts[:1]
        ]

    def close(self) -> None:
        self._worker.close()

    def _told_apart(self, first: str, second: str) -> bool:
        if not self._apart:
            return False
        inner = [spelling.bare(self._forms(each).whole) for each in (first, second)]
        pairs = (first, second), inner
        return any(a != b and auto_key(a) == auto_key(b) in self._apart for a, b in pairs)

    def _is_right(self, truth: str, answer: str) -> bool:
        if self._told_apart(truth, answer):
            return False
        true, said = self._forms(truth), self._forms(answer)
        pairs = [(true.whole, said.value), (true.value, said.whole), (true.whole, said.whole)]
        if self._lenient:
            pairs += [(true.bare, said.value or said.whole), (true.value or true.whole, said.bare)]
        return any(a == b or self._key(a) == self._key(b) for a, b in pairs if a and b)

    def _find_key(self, text: str) -> Hashable:
        """What two texts have in common exactly where they are equal."""
        text = text.strip()
        if _is_too_large(text):
            return text
        bare, unit = quantity(text)
        if (value := rational(bare)) is not None and unit in ("", "%"):
            return rational_fingerprint(value / 100 if unit else value)
        if value is None and (structure := self._structure(text)):
            return structure
        if len(unit) == 1 and unit.isalpha() and is_arithmetic(bare):
            # In plain text, a unit of one letter cannot be told from a variable.
            return self._expression(f"({bare}){unit}")
        return (self._key(bare), unit) if unit else self._expression(text)

    def _structure(self, text: str) -> Hashable:
        """The key of a set, a list, a relation, a union, a matrix or a tuple; otherwise None."""
        if (found := _SET.fullmatch(text)) and not _is_too_large(found[1] or ""):
            entries = _entries(found[1] or found[2] or "")
            return frozenset((self._key(entry), 1) for entry in entries)
        if len(entries := _entries(text)) > 1:
            return frozenset(Counter(map(self._key, entries)).items())
        if len(parts := split(text, _RELATIONS)) > 1:
            return self._relation(parts[::2], parts[1::2])
        if len(parts := split(text, "∪")) > 1:
            return "∪", frozenset(map(self._key, parts[::2]))
        if found := _MATRIX.fullmatch(text):
            rows = [(*map(self._key, row.split("&")),) for row in found[2].strip().split("\n")]
            is_column = all(len(row) == 1 for row in rows)
            return ("(", *(row[0] for row in rows), ")") if is_column else (*rows,)
        found = _TUPLE.fullmatch(text)
        if found and not _is_too_large(found[2]) and split(found[2], ",")[1:]:
            return found[1], *map(self._key, split(found[2], ",")[::2]), found[3]
        return None

    def _relation(self, sides: list[str], signs: list[str]) -> Hashable:
        if all(sign in _CONVERSE for sign in signs):
            sides, signs = sides[::-1], [_CONVERSE[sign] for sign in signs[::-1]]
        # y = 2x + 1 is 4x - 2y + 2 = 0, because the differences of the sides are in proportion.
        simple = len(signs) == 1 and signs != ["∈"] and all(map(is_arithmetic, sides))
        if simple and (found := self._fingerprint(signs[0], *sides)):
            return signs[0], found
        return *signs, *map(self._key, sides)

    def _expression(self, text: str) -> Hashable:
        # Letters alone are a word or a choice, and no product: "on" is not "no".
        if is_arithmetic(text) and not re.fullmatch(r"\(?[A-Za-z ]+\)?", text):
            found = self._fingerprint("", text)
            if found and not found.isalpha():
                return found
            text = found or text
        return "text", auto_key(notation.without_layout(text))

    def _ask(self, sign: str, *sides: str) -> str | None:
        try:
            return self._worker.fingerprint(sign, *sides)
        except ImportError as broken:
            raise _missing(f"; the installed one could not start: {broken}") from None
        except TimeoutError:
            self._timeouts.append(sign.join(sides))
        if len(self._timeouts) < _MOST_TIMEOUTS:
            return None
        raise BadValue(
            f"{len(self._timeouts)} answers took too long to evaluate, such as "
            f"{quoted(self._timeouts[0])}; {spelled('normalize=False')} compares them as text"
        )


def _missing(cause: str = "") -> MissingExtra:
    exact = f", or compare the answers as text with normalize=False (--exact){cause}"
    return missing_extra("math_verify", "comparing answers that hold mathematics", exact)


def _forms(text: str) -> _Forms:
    if looks_like_completion(text):
        text = extractor("boxed")(text) or text
    if _is_too_large(text):
        return _Forms(text, "", "")
    whole = notation.rewritten(spelling.bare(text)) or text
    value = _named_value(whole) or ""
    bare, unit = quantity(value or whole)
    return _Forms(whole, value, bare if unit and not _MULTIPLE.search(unit) else "")


def _is_too_large(text: str) -> bool:
    """Whether the text is too long or too deep to take apart, or its brackets do not pair."""
    return len(text) > notation.LONGEST or notation.depth(text) > _DEEPEST


def _entries(text: str) -> list[str]:
    r"""The entries of a list. One that has a single \pm is two."""
    entries = []
    for entry in split(text, ",")[::2]:
        twofold = len(_PLUS_MINUS.findall(entry)) == 1
        entries += [_PLUS_MINUS.sub(sign, entry) for sign in "+-"] if twofold else [entry]
    return entries


def _is_name(text: str) -> bool:
    """Small letters that are no word are a product, so "xy = 4" gives the value of no unknown."""
    is_product = re.fullmatch("[a-z]{2,}", text) and is_arithmetic(text)
    return bool(_NAME.fullmatch(text)) and not is_product


def _named_value(text: str) -> str | None:
    """What the text says of one unknown: 5 for "x = 2 + 3 = 5", and (3,4] for "3 < x ≤ 4"."""
    if _MOLECULE.fullmatch(text):
        return None
    entries = [split(entry, _RELATIONS) for entry in split(text, ",")[::2]]
    if len(entries) > 1:
        same = all(entry[:2] == [entries[0][0], "="] and len(entry) == 3 for entry in entries)
        return ",".join(entry[2] for entry in entries) if same else None
    sides, signs = entries[0][::2], "".join(entries[0][1::2])
    if signs and not signs.strip("="):
        if _is_name(sides[-1]) and not _VARIABLE.search(sides[0]):
            return sides[0] or None
        worked = len(signs) > 1 or not _VARIABLE.search(text)
        return sides[-1] or None if worked or _is_name(sides[0]) else None
    if signs == "∈":
        return sides[1] or None if _is_name(sides[0]) else None
    if signs and not signs.strip(">≥"):
        sides, signs = sides[::-1], "".join(_CONVERSE[sign] for sign in signs[::-1])
    if signs in ("<", "≤"):
        if _is_name(sides[0]):
            sides, signs = [r"-\infty", *sides], "<" + signs
        else:
            sides, signs = [*sides, r"\infty"], signs + "<"
    if len(signs) == 2 and not signs.strip("<≤") and _is_name(sides[1]):
        return f"{'(['[signs[0] == '≤']}{sides[0]},{sides[2]}{')]'[signs[1] == '≤']}"
    return None
