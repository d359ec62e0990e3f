"""The one test of whether a text is a number, for labels, profiles, scores, costs and verdicts."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.cells import Boolean
from fusionerr.analysis.reading.names import key

#: For `str.translate`: the dashes that serve as a minus, the spaces that group digits, curled
#: quotes, and the full-width forms that East Asian keyboards give.
AS_ASCII = {
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212\ufe63"), "-"),
    **dict.fromkeys(map(ord, "\xa0\u2007\u2009\u200a\u202f"), " "),
    **dict.fromkeys(map(ord, "“”„«»「」"), '"'),
    **dict.fromkeys(map(ord, "‘’"), "'"),
    **{code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)},
}

# Decimal holds an exponent of this length as it is written, and never works out the power.
_PLAIN = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,15})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([, ])[0-9]{3}(?:\1[0-9]{3})*+(?:\.[0-9]*+)?")
_ONE_GROUP = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_COMMA = re.compile(r"[+-]?[0-9]++,[0-9]++(?:[eE][+-]?[0-9]++)?")
_POINT = re.compile(r"[+-]?[0-9]*+\.[0-9]++")
_INFINITY = re.compile(r"(?i)[+-]?inf(?:inity)?")
_CREDIT = {
    **dict.fromkeys(["true", "t", "c", "correct", "yes", "y", "right", "pass", "passed"], 1.0),
    **dict.fromkeys(["false", "f", "i", "incorrect", "no", "n", "wrong", "fail", "failed"], 0.0),
    **dict.fromkeys(["p", "partial"], 0.5),
}


def number(text: str, *, decimal_comma: bool = False) -> Decimal | None:
    """The exact value of a decimal numeral, or None. "nan", "inf" and "1/2" are not numerals.

    Commas or spaces may group thousands. Under `decimal_comma`, a lone comma is a decimal mark.

    >>> number("1,200.50"), number("–5"), number("1e999999999"), number("1_0")
    (Decimal('1200.50'), Decimal('-5'), Decimal('1E+999999999'), None)
    >>> number("1,5"), number("1,5", decimal_comma=True)
    (None, Decimal('1.5'))
    """
    numeral = _numeral(text, decimal_comma)
    return None if numeral is None else Decimal(numeral)


def floats(texts: Sequence[str], *, decimal_comma: bool = False) -> NDArray[np.float64]:
    """A column's distinct texts as floats: nan for one that is no number, or could be two.

    "inf" and numerals beyond a float's range are infinite, and booleans are 0 and 1. The column
    itself shows what its commas mean. "1,234" is ambiguous unless it does; so is "1.234" under
    `decimal_comma`, which says that other columns of the file have decimal commas.

    >>> floats(["0,5", "1,234", "NA"]).tolist(), floats(["1,234", "7"]).tolist()
    ([0.5, 1.234, nan], [nan, 7.0])
    """
    words = [str(int(text == "True")) if type(text) is Boolean else text for text in texts]
    commas = has_decimal_commas(words)
    thousands = any("." in word or word.count(",") > 1 for word in words)
    ambiguous = "." * decimal_comma + "," * (not commas and not thousands)

    def value(word: str) -> float:
        if len(word) > 4 and word[-4] in ambiguous and _ONE_GROUP.fullmatch(word):
            return math.nan
        if numeral := _numeral(word, commas):
            return float(numeral)
        return float(word) if _INFINITY.fullmatch(word) else math.nan

    return np.fromiter(map(value, words), float, len(words))


def credit(texts: Sequence[str]) -> NDArray[np.float64]:
    """Each verdict as a number from 0 to 1, or nan for a text that is none."""
    pairs = zip(texts, floats(texts).tolist(), strict=True)
    return np.array([_CREDIT.get(key(text), value) for text, value in pairs])


def has_decimal_commas(*columns: Iterable[Any]) -> bool:
    """Whether the commas in these columns of texts can only be decimal marks.

    They are not where "1,000" could be a thousand, nor where "1,2" stands beside "1.2" or "(1,2)".

    >>> has_decimal_commas(["0,5", "1,000"]), has_decimal_commas(["1,000"])
    (True, False)
    """
    sure = False
    for column in columns:
        texts = [text for text in column if isinstance(text, str)]
        commas = [text for text in texts if "," in text]
        if commas and (not all(map(_COMMA.fullmatch, commas)) or any(map(_POINT.fullmatch, texts))):
            return False
        sure |= not all(map(_GROUPED.fullmatch, commas))
    return sure


def _numeral(text: str, decimal_comma: bool) -> str | None:
    """The text as `float` and `Decimal` read it."""
    if not text.isascii():
        text = text.translate(AS_ASCII)
    if decimal_comma and _COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if _PLAIN.fullmatch(text):
        return text
    return text.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(text)) else None
