"""Keys that are equal for two spellings of one word or number, whatever item they answer."""

import re
from collections.abc import Hashable
from fractions import Fraction

from fusionerr.analysis.reading.matching.numbers import AS_ASCII, number

_PAIRS = ("()", "[]", "{}", '""', "''", "``", "“”", "‘’", "„“", "«»", "「」", "**")
# One word or number. With a comma, brackets may hold a pair: (1,234) is not 1,234.
_ONE = re.compile(r"(?=.*\w)[^\s,;()\[\]{}]++")
_FULL_STOP = re.compile(r"(?<=[^.\s])[.。]\Z")
_FRACTION = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99})) ?/ ?([1-9][0-9]{0,99})")
# After one letter or a number, "!" is a factorial; and a quote that none opened is a prime.
_PUNCTUATED = re.compile(
    r"""(?s)(["'“‘`]|\*\*)?(?P<bare>[+-]?\w(?:.*\w)?)"""
    r"""(?:[.。,;]|(?<=[^\W\d]{2})[!?:])?(?(1)(?:["'”’`]|\*\*)\.?)"""
)
# Where case carries the meaning: milli and mega, bits and bytes, \delta and \Delta, R - r.
_CASED = re.compile(
    r"""
      (?<=[0-9]) [ ]? ( [mM] (?= (?i: [mglswvajnΩ] | hz | pa | ev | wh )? \b ) )
    | (?<=[0-9]) [ ]? (?i: [kmgt]i? ) ( [bB] ) (?: ps )? \b
    | \\ ( [A-Za-z] )
    """,
    re.VERBOSE,
)
_VARIABLE = re.compile(r"(?<![A-Za-z\\])[A-Za-z](?![A-Za-z])")
_SIGN = re.compile(r"[0-9\\+*/^=<>-]")


def auto_key(text: str) -> Hashable:
    """Without case, a final full stop, quotes or brackets round one word, and a number's spelling.

    >>> auto_key("(B).") == auto_key("b"), auto_key("1/2") == auto_key(".5")
    (True, True)
    """
    if text.isalpha() and text.isascii():
        return text.lower()
    text = undressed(text)
    if (value := number(text)) is not None:
        return value
    if parts := _FRACTION.fullmatch(text):
        return Fraction(int(parts[1]), int(parts[2]))
    return caseless(text)


def punctuation_key(text: str) -> Hashable:
    """Without case, outer punctuation and a decimal number's spelling, as `normalize=True` has it.

    >>> punctuation_key("Cat!") == punctuation_key("cat"), punctuation_key("1200,0") == 1200
    (True, True)
    """
    text = _FULL_STOP.sub("", text.translate(AS_ASCII))
    if not text[-1:].isalnum() and (bare := _PUNCTUATED.fullmatch(text)):
        text = bare["bare"]
    value = number(text)
    if value is None:
        value = number(text, decimal_comma=True)
    return caseless(text) if value is None else value


def undressed(text: str) -> str:
    """The text without its final full stop, and without quotes or brackets round one word."""
    if not text.isascii():
        text = text.translate(AS_ASCII)
    if text[-1:].isalnum():
        return text
    text = inner = _FULL_STOP.sub("", text)
    for _ in range(4):
        if len(inner) < 3 or inner[0] + inner[-1] not in _PAIRS:
            break
        quoted_number = inner[0] not in "([{" and number(inner[1:-1]) is not None
        inner = _FULL_STOP.sub("", inner[1:-1].strip())
        if quoted_number or _ONE.fullmatch(inner):
            text = inner
    return text


def caseless(text: str) -> Hashable:
    """The text in lower case, with the letters whose case is part of a unit or a formula."""
    folded = text.casefold()
    if not _SIGN.search(text):
        return folded
    cased = ["".join(letters) for letters in _CASED.findall(text)]
    variables = _VARIABLE.findall(text)
    if len(set(variables)) > len({*map(str.lower, variables)}) and len(text) < 40:
        cased += variables
    return (folded, *cased) if any(map(str.isupper, cased)) else folded
