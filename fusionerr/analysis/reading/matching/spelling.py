"""Keys that are equal for two spellings of one word or number, whatever item they answer."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from fractions import Fraction

from fusionerr.analysis.reading.matching.numbers import AS_ASCII, number

#: The labels, as `class_key` has them, of a question that is answered by true or false.
BINARY = {0, 1}

_FULL_STOP = re.compile(r"(?<=[^.\s])[.。]\Z")
# Brackets go only round one word or number, because with a comma they may hold a pair: (1,234).
_ENCLOSED = re.compile(
    r"""(?=.*\w) (?:
        (?P<quote> ["'`] | \*\* ) (?P<quoted> (?:(?!(?P=quote)).)++ ) (?P=quote)
      | (?: \( (?=.*\)\Z) | \[ (?=.*\]\Z) | \{ (?=.*\}\Z) ) [ ]*+ ( [^\s,;()\[\]{}]++ ) [ ]*+ .
      | ( [A-Za-z] ) \)
    )""",
    re.VERBOSE,
)
_FRACTION = re.compile(r"([+-]?)(?:([0-9]{1,99}) )?(0|[1-9][0-9]{0,99}) ?/ ?([1-9][0-9]{0,99})")
_QUANTITY = re.compile(r"([$€£¥₹]?)([-+0-9.,]++)( ?%| ?°[CF]?| [A-Za-z/]++)?")
_TUPLE = re.compile(r"[(\[{][^()\[\]{},]++,[^()\[\]{}]++[)\]}]")
# After one letter or a number, "!" is a factorial; and a quote that was not opened is a prime.
_PUNCTUATED = re.compile(
    r"""(?s)(["'`]|\*\*)?(?P<bare>[+-]?\w(?:.*\w)?)"""
    r"""(?:[.。,;]|(?<=[^\W\d]{2})[!?:])?(?(1)(?:["'`]|\*\*))"""
)
# Where case carries the meaning: milli and mega, bits and bytes, \delta and \Delta.
_CASED = re.compile(
    r"""
      (?<=[0-9]) (?: [ ~{] | \\[,;] | \\text | \\mathrm ){0,4}+
      (?: ([mM]) (?i: [mglswvajnΩ] | hz | pa | ev | wh )? | (?i: [kmgt]i? ) ([bB]) (?:ps)? ) \b
    | \\ ( [A-Za-z] )
    """,
    re.VERBOSE,
)
_VARIABLE = re.compile(r"(?<![A-Za-z\\])[A-Za-z](?![A-Za-z])")
_SIGN = re.compile(r"[0-9\\+*/^=<>-]")


def auto_key(text: str) -> Hashable:
    """The text without case, a final full stop, quotes or brackets, and a number's spelling.

    >>> auto_key("(B).") == auto_key("b"), auto_key("1/2") == auto_key(".5")
    (True, True)
    """
    if text.isalpha() and text.isascii():
        return text.lower()
    text = bare(text)
    if (value := number(text)) is not None:
        return value
    if parts := _FRACTION.fullmatch(text):
        fraction = Fraction(int(parts[3]), int(parts[4]))
        if not parts[2] or 0 < fraction < 1:
            return (int(parts[2] or 0) + fraction) * (-1 if parts[1] == "-" else 1)
    if (parts := _QUANTITY.fullmatch(text)) and (value := number(parts[2])) is not None:
        return parts[1], value, _caseless("1" + (parts[3] or "").strip())
    if _TUPLE.fullmatch(text):
        return text[0], *(auto_key(part.strip()) for part in text[1:-1].split(",")), text[-1]
    return _caseless(text)


def class_key(label: object, key: Callable[[str], Hashable] = auto_key) -> Hashable:
    """A label without its spelling, with true as 1 and false as 0."""
    found = key(str(label))
    return 1 if found == "true" else 0 if found == "false" else found


def punctuation_key(text: str) -> Hashable:
    """The text without case, outer punctuation and a decimal's spelling, for `normalize=True`.

    >>> punctuation_key("Cat!") == punctuation_key("cat"), punctuation_key("1200,0") == 1200
    (True, True)
    """
    text = unpunctuated(text)
    value = number(text)
    if value is None:
        value = number(text, decimal_comma=True)
    return _caseless(text) if value is None else value


def bare(text: str) -> str:
    """The text without its final full stop, its quotes, and brackets round one word or number."""
    text = _plain(text)
    for _ in range(4):
        if text[-1:].isalnum() or not (found := _ENCLOSED.fullmatch(text)):
            break
        text = _plain(found[found.lastindex or 0].strip())
    return text


def unpunctuated(text: str) -> str:
    """The text without its quotes and its final punctuation."""
    text = _plain(text)
    found = not text[-1:].isalnum() and _PUNCTUATED.fullmatch(text)
    return found["bare"] if found else text


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(AS_ASCII)
    return text if text[-1:].isalnum() else _FULL_STOP.sub("", text)


def _caseless(text: str) -> Hashable:
    """The text in lower case, with the letters whose case is part of a unit or a formula."""
    folded = text.casefold()
    if not _SIGN.search(text):
        return folded
    cased = ["".join(letters) for letters in _CASED.findall(text)]
    # A short text that has one letter in both cases, such as R - r, has two variables.
    variables = _VARIABLE.findall(text) if len(text) < 40 else []
    if len(set(variables)) > len({*map(str.lower, variables)}):
        cased += variables
    return (folded, *cased) if any(map(str.isupper, cased)) else folded
