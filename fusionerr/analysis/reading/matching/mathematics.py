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
from fractions import Fraction
from functools import cache
from importlib.util import find_spec

from fusionerr.analysis.reading.matching.extraction import extractor, looks_like_completion
from fusionerr.analysis.reading.matching.numbers import AS_ASCII, number
from fusionerr.analysis.reading.matching.phrases import counted, quoted
from fusionerr.analysis.reading.matching.spelling import auto_key
from fusionerr.analysis.reading.matching.worker import Worker, rational_fingerprint
from fusionerr.exceptions import BadValue, MissingExtra, spelled

# A longer or deeper text is compared by its spelling: the parser would take seconds over it.
_LONGEST, _DEEPEST = 1000, 12
# The run is refused once this many expressions have used up their time.
_MOST_TIMEOUTS = 8

_FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp"
_LATEX = re.compile(r"\\[A-Za-z{(\[%$,]|\$.+\$|\w_\{|[√π∞±×÷≤≥²³]|\bsqrt ?\(")
_OPERATOR = re.compile(r"[\w)!] ?(?:[+*^=<>·]|[<>]=|\*\*) ?[-\w({.]")
# A hyphen or a slash also joins words, dates and names, as in "n/a", "3-4" and "B-52".
_HYPHENATED = re.compile(r"(?=.*[0-9])(?=.*[a-z(])[-a-z0-9/()\[\], .]*[\w)] ?[-/][^A-Z]*")
_FONT = r"\\(?:text(?:bf|it|rm|normal)?|math(?:bf|it|rm)|mbox|operatorname) ?\{([^{}]*+)\}"
_SYMBOLS = AS_ASCII | str.maketrans(
    {"π": r"\pi ", "∞": r"\infty ", "±": r"\pm ", "×": r"\times ", "·": r"\cdot ", "÷": "/"}
    | {"≤": r"\le ", "≥": r"\ge ", "∪": r"\cup ", "∈": r"\in ", "²": "^2", "³": "^3", "√": "sqrt"}
)
# Each pattern and what replaces it, in order, so that one notation is left for each thing.
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        # Outside a matrix, a doubled backslash is one that was escaped twice.
        (r"\A(?!.*\\begin)(.*)", lambda found: re.sub(r"\\\\(?=[A-Za-z])", r"\\", found[1])),
        (r"\\\\(?:\[[0-9.]+[a-z]{2}\])?", "\n"),
        (r"\A\$(.*[^\\])\$\.?\Z", r"\1"),
        (r"\\[()\[\]!]|\\(?:left|right|[bB]igg?[lr]?|(?:display|text)style)(?![A-Za-z])", ""),
        (r"(?<!\\)\$(?![0-9][0-9.,]*\Z)", ""),
        (r"(?:[ ~]|\\[,;: ]|\\q?quad(?![A-Za-z]))++", " "),
        (r"\A | ?(?<!\.)\.? ?\Z", ""),
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\\frac ?(\w|\{[^{}]*+\}) ?(\w)", r"\\frac\1{\2}"),
        (r"\\frac ?(\w) ?\{", r"\\frac{\1}{"),
        (r"(?<![A-Za-z])\\?sqrt ?(?:\(([^()]*+)\)|([0-9]++|[a-z]\b))", r"\\sqrt{\1\2}"),
        (rf"(?<![A-Za-z\\])({_FUNCTIONS}|pi)(?![A-Za-z])", r"\\\1"),
        (r"\\(?:le|leq|leqslant)(?![A-Za-z])|<=", "≤"),
        (r"\\(?:ge|geq|geqslant)(?![A-Za-z])|>=", "≥"),
        (r"\\in(?![A-Za-z])", "∈"),
        (r"\\cup(?![A-Za-z])", "∪"),
        (r"\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree| ?\bdegrees?\b", "°"),
        (r"\\([%$])", r"\1"),
        (r"(?<=[\w)])\*\*(?=[-\w(])", "^"),
        (r"\^ ?(?:\(([^()]*+)\)|(-?[0-9]++(?:\.[0-9]++)?))", r"^{\1\2}"),
        (r"_ ?([0-9]++|[A-Za-z])", r"_{\1}"),
        (r"(?<=[0-9])\{,\}(?=[0-9]{3})", ""),
        (r",? ?(?:\\text ?\{ ?(?:and|or) ?\}|\b(?:and|or)\b) ?(?=.)", ","),
        (r"\A\(?([A-Za-z])\)\Z", r"\1"),
    )
]
_WRAPPED = re.compile(rf"(?s)\\(?:boxed|fbox) ?\{{(.*)\}}|\*\*([^*]*)\*\*|{_FONT}")
# A space between digits matters: 2 1/2 is not 21/2.
_IDLE_SPACE = re.compile(r"(?<![0-9]) | (?![0-9])")
_BRACKET = re.compile(r"\\begin|\\end|[(\[{]|[)\]}]")
_BRACKETED = re.compile(r"(?s)(\(|\[|\\\{|\\langle)(.*)(\)|\]|\\\}|\\rangle)")
_MATRIX = re.compile(r"(?s)\\begin\{([pb]matrix)\}((?:(?!\\begin).)*)\\end\{\1\}")
_NAME = re.compile(
    r"(?:\\angle ?)?(?:[A-Za-z]++|\\(?!pi|infty)[A-Za-z]++(?: ?\{?[A-Za-z]\}?)?)(?:_\{[^{}]*+\})?"
    r"(?:\([\w, ]*+\))?|\([A-Za-z](?:, ?[A-Za-z])++\)"
)
_UNIT = re.compile(
    rf"""(?P<currency>[$€£¥₹])? (?P<value>.*?[0-9}})]|.*?\\pi)
    (?P<unit> [ ]? (?: [°%] [ ]?[CF]? | {_FONT.replace(" ", "[ ]")} | (?<=[ ])[A-Za-z]{{2,}}+
                     | (?<=[0-9}}])[A-Za-z]{{4,}}+ )
        (?: [A-Za-z /] | \^\{{-?[0-9]\}} | {_FONT.replace(" ", "[ ]")} )*+ )?""",
    re.VERBOSE,
)
_RATIONAL = re.compile(
    r"(?P<sign>[-+]?) ?(?:(?P<whole>[0-9]++) ?(?=\\frac| [0-9]+/))?"
    r"(?:\\frac\{(?P<above>-?[0-9.]++)\}\{(?P<below>-?[0-9.]++)\}"
    r"| ?(?P<top>[0-9.]++) ?/ ?(?P<bottom>[0-9.]++))"
)
_LETTERS = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{3,}+")
# What is no arithmetic, though the parser would find a value for it: times and ratios, dates and
# ranges, bases, digits side by side, repeating decimals, primes and sizes such as 2x4.
_NOT_ARITHMETIC = re.compile(
    r"""[^-+*/^_!|.\\(){}\[\] A-Za-z0-9] | \A[0-9. ]+(?:-[0-9. ]+)+\Z | \A[0-9]+(?:/[0-9]+){2}\Z
    | [0-9)]_ | (?<![0-9A-Za-z.])[0-9][0-9A-Z]*_ | [0-9][ ][0-9] | (?<![0-9.])0[0-9] | \.[0-9]*\.
    | (?<![\\A-Za-z])[A-Za-z]++[0-9] | !! | [-+]\Z
    | \\(?:text|math|mbox|over|bar|dot(?!s)|vec|hat|approx|pm|mp)""",
    re.VERBOSE,
)
_CONVERSE = {">": "<", "≥": "≤"}


def is_formula(text: str) -> bool:
    r"""Whether the text holds LaTeX, or an operator between two operands.

    >>> [is_formula(text) for text in (r"\frac12", "x + 1", "C++", "n/a", "<=50K", "2024-01-05")]
    [True, True, False, False, False, False]
    """
    if text.isalnum() and text.isascii():
        return False
    if _LATEX.search(text[-_LONGEST:]):
        return True
    if len(text) > _LONGEST or not (_OPERATOR.search(text) or _HYPHENATED.fullmatch(text)):
        return False
    return number(text) is None and not _has_words(re.sub(_FUNCTIONS, " ", text))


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
        self._near_misses: list[tuple[str, str]] = []
        self._keys = cache(self._read)
        self._fingerprint = cache(self._ask)
        self._installed = cache(_require_parser)

    def group(self, truths: Sequence[str], answers: Sequence[str]) -> dict[str, str]:
        r"""Map each answer to the first truth if it equals any, or else to the first like it.

        "x = 2" and "y = 2" both equal "2" but not each other, so an answer is compared only with
        the truths and with those firsts.

        >>> Mathematics(lenient=False).group([r"\frac{1}{2}"], ["0.5", "3", "x = 3"])
        {'0.5': '\\frac{1}{2}', '3': '3', 'x = 3': '3'}
        """
        if len({*truths, *answers}) < 2:
            return {answer: answer for answer in answers}
        self._installed()
        firsts: dict[Hashable, str] = {}
        stands_for = {}
        for answer in sorted(answers, key=lambda each: self._keys(each)[1] is not None):
            whole, value, _ = self._keys(answer)
            if any(self._is_right(truth, answer) for truth in truths):
                stands_for[answer] = truths[0]
                continue
            first = firsts.get(value) or firsts.setdefault(whole, answer)
            stands_for[answer] = answer if self._told_apart(first, answer) else first
        return stands_for

    def warnings(self) -> list[str]:
        """What the comparisons so far left in doubt."""
        found = []
        if self._timeouts:
            found.append(
                f"{counted(len(self._timeouts), 'expression')} took too long to evaluate and "
                f"counted by spelling alone, such as {quoted(self._timeouts[0])}"
            )
        if self._near_misses:
            answer, truth = map(quoted, self._near_misses[0])
            option = spelled('normalize="math"')
            found.append(
                f"{counted(len(self._near_misses), 'answer')} counted as wrong for a unit that "
                f"only the answer or only the truth has, such as {answer} for {truth}; "
                f"{option} counts them as right"
            )
        return found

    def close(self) -> None:
        self._worker.close()

    def _told_apart(self, first: str, second: str) -> bool:
        return first != second and auto_key(first) == auto_key(second) in self._apart

    def _is_right(self, truth: str, answer: str) -> bool:
        if self._told_apart(truth, answer):
            return False
        (whole, value, bare), (other, other_value, other_bare) = map(self._keys, (truth, answer))
        if whole in (other, other_value) or value == other:
            return True
        if bare in (other, other_value or other) or other_bare in (whole, value or whole):
            self._near_misses += [(answer, truth)] * (not self._lenient)
            return self._lenient
        return False

    def _read(self, text: str) -> tuple[Hashable, Hashable, Hashable]:
        """The keys of the whole, of the value that it names, and of that without its unit.

        The last two are None where the text names nothing, or has no unit.
        """
        if looks_like_completion(text):
            text = extractor("boxed")(text) or text
        if len(text) > _LONGEST or _depth(text) > _DEEPEST:
            return text, None, None
        plain = _plain(text)
        value = _named_value(plain)
        bare, unit = _with_unit(value or plain)
        return self._key(plain), value and self._key(value), self._key(bare) if unit else None

    def _key(self, text: str) -> Hashable:
        """What two texts have in common exactly where they are equal."""
        text = text.strip()
        if (value := _rational(text)) is not None:
            return rational_fingerprint(value)
        if len(entries := _entries(text)) > 1:
            return frozenset(Counter(map(self._key, entries)).items())
        if len(parts := _split(text, "=<>≤≥∈")) > 1:
            return self._relation(parts[::2], parts[1::2])
        if len(parts := _split(text, "∪")) > 1:
            return "∪", frozenset(map(self._key, parts[::2]))
        if matrix := _MATRIX.fullmatch(text):
            rows = [(*map(self._key, row.split("&")),) for row in matrix[2].strip().split("\n")]
            return ("(", *(row[0] for row in rows), ")") if len(rows[0]) == 1 else (*rows,)
        if (found := _BRACKETED.fullmatch(text)) and _depth(found[2]) < _LONGEST:
            if found[1] + found[3] == r"\{\}":
                return frozenset((self._key(entry), 1) for entry in _entries(found[2]))
            if len(parts := _split(found[2], ",")) > 1:
                return found[1], *map(self._key, parts[::2]), found[3]
        bare, unit = _with_unit(text)
        if len(unit) == 1 and unit.isalpha():
            return self._expression(f"({bare}){unit}")
        if unit == "%":
            return self._expression(f"({bare})/100")
        return (self._key(bare), unit) if unit else self._expression(text)

    def _relation(self, sides: list[str], signs: list[str]) -> Hashable:
        if all(sign in _CONVERSE for sign in signs):
            sides, signs = sides[::-1], [_CONVERSE[sign] for sign in signs[::-1]]
        if len(signs) == 1 and signs != ["∈"] and all(map(_is_arithmetic, sides)):
            # y = 2x + 1 is 4x - 2y + 2 = 0: the differences of the sides are in proportion.
            if found := self._fingerprint(signs[0], *map(str.strip, sides)):
                return signs[0], found
        return *signs, *map(self._key, sides)

    def _expression(self, text: str) -> Hashable:
        found = _is_arithmetic(text) and self._fingerprint("", text)
        return found or ("text", auto_key(_IDLE_SPACE.sub("", re.sub(_FONT, r"\1", text))))

    def _ask(self, sign: str, *sides: str) -> str | None:
        try:
            return self._worker.fingerprint(sign, *sides)
        except TimeoutError:
            self._timeouts.append(sign.join(sides))
        if len(self._timeouts) < _MOST_TIMEOUTS:
            return None
        raise BadValue(
            f"{len(self._timeouts)} answers took too long to evaluate, such as "
            f"{quoted(self._timeouts[0])}; {spelled('normalize=False')} compares them as text"
        )


def _require_parser() -> None:
    # Only the worker imports it, which takes as long as all the rest of a small analysis.
    with suppress(ImportError):
        if find_spec("math_verify"):
            return
    raise MissingExtra(
        "the answers hold mathematics, and comparing it needs math-verify, which comes with the "
        'data extra: run pip install ".[data]" in a clone of fusionerr, or compare the answers '
        "as text with normalize=False (--exact)",
        name="math_verify",
    )


def _plain(text: str) -> str:
    """The text in one notation, without its layout and any box round the whole."""
    text = " ".join(text.translate(_SYMBOLS).split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    wrapped = _WRAPPED.fullmatch(text)
    if wrapped and (inner := wrapped[wrapped.lastindex or 0]) and _depth(inner) < _LONGEST:
        return _plain(inner.replace("\n", r"\\ "))
    return text


def _depth(text: str) -> int:
    """How deep the brackets nest, or `_LONGEST` if one closes that never opened."""
    depth = deepest = 0
    for bracket in _BRACKET.findall(text):
        depth += 1 if bracket in ("(", "[", "{", r"\begin") else -1
        deepest = max(deepest, depth if depth >= 0 else _LONGEST)
    return deepest


def _split(text: str, separators: str) -> list[str]:
    """The parts between the separators that no bracket encloses, with those separators."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(f"[{separators}]|{_BRACKET.pattern}", text):
        if found[0] not in separators:
            depth += 1 if found[0] in ("(", "[", "{", r"\begin") else -1
        elif depth == 0:
            parts += text[start : found.start()].strip(), found[0]
            start = found.end()
    return [*parts, text[start:].strip()]


def _entries(text: str) -> list[str]:
    r"""The entries of a list. One with a \pm is two."""
    if _with_unit(text)[1] and _rational(_with_unit(text)[0]) is not None:
        return [text]
    return [
        re.sub(r"\\pm(?![a-z])", sign, entry)
        for entry in _split(text, ",")[::2]
        for sign in ("+-" if len(re.findall(r"\\pm(?![a-z])", entry)) == 1 else [r"\\pm"])
    ]


def _named_value(text: str) -> str | None:
    """What the text says of one unknown: 5 for "x = 2 + 3 = 5", and (3,4] for "3 < x ≤ 4"."""
    entries = [_split(entry, "=<>≤≥∈") for entry in _split(text, ",")[::2]]
    if len(entries) > 1:
        same = all(entry[:2] == [entries[0][0], "="] and len(entry) == 3 for entry in entries)
        return ",".join(entry[2] for entry in entries) if same else None
    sides, signs = entries[0][::2], "".join(entries[0][1::2])
    if signs and not signs.strip("="):
        worked = len(signs) > 1 or not re.search(r"(?<![\\A-Za-z])[A-Za-z]", sides[0])
        return sides[-1] or None if worked or _NAME.fullmatch(sides[0]) else None
    if signs == "∈":
        return sides[1] or None if _NAME.fullmatch(sides[0]) else None
    if signs and not signs.strip(">≥"):
        sides, signs = sides[::-1], "".join(_CONVERSE[sign] for sign in signs[::-1])
    if signs in ("<", "≤"):
        if _NAME.fullmatch(sides[0]):
            sides, signs = [r"-\infty", *sides], "<" + signs
        else:
            sides, signs = [*sides, r"\infty"], signs + "<"
    if len(signs) == 2 and not signs.strip("<≤") and _NAME.fullmatch(sides[1]):
        return f"{'(['[signs[0] == '≤']}{sides[0]},{sides[2]}{')]'[signs[1] == '≤']}"
    return None


def _with_unit(text: str) -> tuple[str, str]:
    """The quantity and its unit, which is "" where there is none."""
    if not (found := _UNIT.fullmatch(text)):
        return text, ""
    unit = re.sub(_FONT, r"\1", found["unit"] or "").replace(" ", "")
    return found["value"], (found["currency"] or "") + unit


def _rational(text: str) -> Fraction | None:
    """The value of a numeral, a fraction or a mixed number."""
    parts = _RATIONAL.fullmatch(text)
    numerals = [text, "1"]
    if parts:
        numerals = [parts["above"] or parts["top"], parts["below"] or parts["bottom"]]
    above, below = map(number, numerals)
    if above is None or not below or abs(above.adjusted()) > _LONGEST:
        return None
    value = Fraction(above) / Fraction(below)
    if parts and parts["whole"]:
        if not 0 < value < 1:
            return None
        value += int(parts["whole"])
    return -value if parts and parts["sign"] == "-" else value


def _is_arithmetic(text: str) -> bool:
    return bool(text) and not (
        _NOT_ARITHMETIC.search(text) or _has_words(text) or re.fullmatch(r"[A-Za-z ]+", text)
    )


def _has_words(text: str) -> bool:
    """Three letters or more are a word, unless they are in order or have no vowel: abc, mgh."""
    return any(
        re.search("[aeiouAEIOU]", letters) and [*letters] != sorted(letters)
        for letters in _LETTERS.findall(text)
    )
