"""One notation for the mathematics that models write, in LaTeX or in plain text."""

import re
from fractions import Fraction
from unicodedata import normalize

from fusionerr.analysis.reading.matching.numbers import AS_ASCII, number
from fusionerr.analysis.reading.matching.spelling import bare

#: A longer text is compared by its spelling, because the parser would take seconds over it.
LONGEST = 1000

_FUNCTIONS = r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp"
_GREEK = "alpha|beta|delta|theta|lambda|mu|rho|sigma|tau|phi|varphi|psi|omega|Delta|Omega"
_FONT = r"\\(?:text(?:bf|it|rm|normal)?|math(?:bf|it|rm)|mbox|operatorname)[ ]?\{([^{}]*+)\}"
# What braces or parentheses hold, with two further levels of them.
_IN_BRACES = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+"
_IN_PARENTHESES = r"(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+"

_LATEX = re.compile(
    r"\\[A-Za-z{(\[%$,; ]|\A\$(?=.*\w).*\$\Z|[\w,]_\{|\{,\}|[√π∞±×÷≤≥≠¹²³⁴-⁹]|\bsqrt ?\("
)
_OPERATOR = re.compile(r"[\w)!] ?(?:[+*^=<>·]|[<>]=|\*\*) ?[-\w({.]")
# A hyphen or a slash also joins words, dates and names, as in "n/a", "3-4" and "B-52".
_MINUS_OR_SLASH = re.compile(r"(?=.*[0-9])(?=.*[a-z(])(?=.*[\w)] ?[-/])[-a-z0-9/()\[\]|!, .]*+")


def _improper(mixed: re.Match[str]) -> str:
    """A mixed number as one fraction."""
    whole, above, below = map(int, mixed.groups())
    return rf"\frac{{{whole * below + above}}}{{{below}}}" if 0 < above < below else mixed[0]


_SYMBOLS = AS_ASCII | str.maketrans(
    {"π": r"\pi ", "θ": r"\theta ", "∞": r"\infty ", "±": r"\pm ", "∅": r"\emptyset", "√": " sqrt"}
    | {"×": r"\times ", "·": r"\cdot ", "÷": "/"}
)
# Each pattern and what replaces it, in order.
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        # A doubled backslash ends a matrix's row. Elsewhere it is one that was escaped twice.
        (r"\A(?!.*\\begin).*", lambda found: re.sub(r"\\\\(?=[A-Za-z])", r"\\", found[0])),
        (r"\\\\(?:\[[0-9.]+[a-z]{2}\])?", "\n"),
        # Delimiters, sizes and spaces. A dollar sign before a lone number is a currency.
        (r"\A\$(.*[^\\])\$\.?\Z", r"\1"),
        (r"\\[()\[\]!]|\\(?:left|right|[bB]igg?[lr]?|(?:display|text)style)(?![A-Za-z])", ""),
        (r"(?<!\\)\$(?![0-9][0-9.,]*\Z)", ""),
        (r"(?:[ ~]|\\[,;: ]|\\q?quad(?![A-Za-z])|\\(?=[-0-9]|\Z))++", " "),
        (r"(?<=[-+{(,]) (?![0-9]{3})| (?=[-+}),])", ""),
        (r"\A | ?(?<!\.)\.? ?\Z", ""),
        # A rounded value after the exact one.
        (r"(?<=[0-9})]) ?(?:\\approx|≈) ?-?[0-9.]++\Z", ""),
        # Arguments in braces, and functions with a backslash.
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\\frac ?(\\[a-z]++|\w)", r"\\frac{\1}"),
        (rf"\\frac ?(\{{{_IN_BRACES}\}}) ?(\\[a-z]++|\w)", r"\\frac\1{\2}"),
        (r"(?<![A-Za-z\\])sqrt", r"\\sqrt"),
        (rf"\\sqrt ?(?:\(({_IN_PARENTHESES})\)|([0-9.]++|[a-z]\b))", r"\\sqrt{\1\2}"),
        (rf"(?<![A-Za-z\\])({_FUNCTIONS}|pi)(?![A-Za-z])", r"\\\1"),
        (r"(?<=[\w)]) ?\*\* ?(?=[-\w(])", "^"),
        (rf"\^ ?(?:\(({_IN_PARENTHESES})\)|(-?[0-9]++(?:\.[0-9]++)?))", r"^{\1\2}"),
        (r"_ ?([0-9]++|[A-Za-z])", r"_{\1}"),
        ("[⁻⁰¹²³⁴-⁹]+", lambda found: f"^{{{normalize('NFKC', found[0]).replace('−', '-')}}}"),
        (r"(?<![0-9.])([0-9]+) ?\\frac\{([0-9]+)\}\{([0-9]+)\}", _improper),
        (r"(?<![0-9.])([0-9]+) ([0-9]+)/([0-9]+)(?![0-9.])", _improper),
        # One spelling for each sign.
        (r"\\le(?:q|qslant)?(?![A-Za-z])|<=", "≤"),
        (r"\\ge(?:q|qslant)?(?![A-Za-z])|>=", "≥"),
        (r"\\neq?(?![A-Za-z])", "≠"),
        (r"\\in(?![A-Za-z])", "∈"),
        (r"\\[lr]?vert(?![A-Za-z])", "|"),
        (r"\\cup(?![A-Za-z])", "∪"),
        (r"\\varnothing|\\\{ ?\\\}", r"\\emptyset"),
        (r"\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree|\\text\{ ?degrees?\}| ?\bdegrees?\b", "°"),
        (r"\\([%$])|\\mathrm\{([ei])\}", r"\1\2"),
        (r"(?<=[0-9])\{,\}(?=[0-9]{3})", ""),
        # "Or" separates solutions. So does "and", except between inequalities.
        (r",? ?(?:\\text ?\{ ?or ?\}|\bor\b) ?(?=.)", ","),
        (r",? ?(?:\\text ?\{ ?and ?\}|\band\b) ?(?=[^<>≤≥]++\Z)", ","),
    )
]
_WRAPPED = re.compile(rf"(?s)\\(?:boxed|fbox) ?\{{(.*)\}}|\*\*([^*]*)\*\*|{_FONT}")
_BRACKET = re.compile(r"(\\begin|[(\[{])|\\end|[)\]}]")
# A unit is a sign, a word, or letters that a font or a space sets apart from the variables.
_UNIT = re.compile(
    rf"""(?P<currency>[$€£¥₹]*+) (?P<value>.*?[0-9}})]|.*?\\pi)
    (?P<unit> [ ]?
        (?: [°%] [ ]?[CF]? | {_FONT} | (?<=[ ])[A-Za-z]{{2,}}+ | m/s | [kcm][mg]\b
          | (?<=[0-9}}])[A-Za-z]{{4,}}+ )
        (?: [A-Za-z /] | \^\{{-?[0-9]\}} | {_FONT} )*+
    )?""",
    re.VERBOSE,
)
_FRACTION = re.compile(
    r"([-+]?)\\frac\{(-?[0-9.]++)\}\{(-?[0-9.]++)\}|([-+]?)([0-9.]++) ?/ ?([0-9.]++)"
)
_RECURRING = re.compile(r"(-?)([0-9]*+\.([0-9]*+))\\(?:overline|bar)\{([0-9]++)\}")
# The commands that the parser reads as a mathematician would. It takes I for i, and \gamma and
# \Gamma for one constant, so those are left out.
_ARITHMETIC = re.compile(
    rf"""(?: [-+*/^_!|.(){{}}\[\] 0-9A-HJ-Za-z] | \\
        (?: frac|sqrt|binom|cdot|times|div|pi|infty|[lr](?:floor|ceil)|{_FUNCTIONS}|{_GREEK} )
        (?![A-Za-z])
    )++""",
    re.VERBOSE,
)
_NOT_ARITHMETIC = re.compile(
    r"""
      \A[0-9. ]+(?:-[0-9. ]+)+\Z | \A[0-9]+(?:/[0-9]+){2}\Z     # a range or a date
    | (?<![0-9.])0[0-9] | \.[0-9]*\. | [0-9][ ][0-9]            # a code, a version, two numbers
    | [0-9)]_ | (?<![0-9A-Za-z.])[0-9][0-9A-Z]*_                # a base
    | (?<![\\A-Za-z])[A-Za-z]++[0-9]                            # a name or a size: H2O, 2x4
    | [A-Z]\(?[A-Z]                                             # a molecule or a segment: CC(C)O
    | \^(?:\{[^{}]*\}|\w)\^ | \^\{?T | !! | [-+]\Z              # what can be read in two ways
    """,
    re.VERBOSE,
)
_LETTERS = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{3,}+")


def is_formula(text: str) -> bool:
    r"""Whether the text holds LaTeX, or an operator between two operands.

    >>> [is_formula(text) for text in (r"\frac12", "x + 1", "C++", "n/a", "<=50K", "2024-01-05")]
    [True, True, False, False, False, False]
    """
    if text.isalnum() and text.isascii():
        return False
    text = bare(text[-LONGEST:])
    if _LATEX.search(text):
        return True
    if not (_OPERATOR.search(text) or _MINUS_OR_SLASH.fullmatch(text)):
        return False
    return number(text) is None and not _has_words(re.sub(_FUNCTIONS, " ", text))


def is_arithmetic(text: str) -> bool:
    """Whether a text in the one notation is an expression that the parser may be given."""
    is_doubtful = _NOT_ARITHMETIC.search(text) or _has_words(text)
    return bool(_ARITHMETIC.fullmatch(text)) and not is_doubtful


def rewritten(text: str) -> str:
    r"""The text in the one notation, without its layout and any box round the whole.

    >>> rewritten(r"$\boxed{\dfrac12 \leq x^2}$.")
    '\\frac{1}{2} ≤ x^{2}'
    """
    text = " ".join(text.translate(_SYMBOLS).split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    wrapped = _WRAPPED.fullmatch(text)
    if wrapped and (inner := wrapped[wrapped.lastindex or 0]) and depth(inner) < LONGEST:
        return rewritten(inner.replace("\n", r"\\ "))
    return text


def without_layout(text: str) -> str:
    """The text without fonts, and without spaces except between digits: 2 1/2 is not 21/2."""
    text = re.sub(r"\\mathbb ?\{?(\w)\}?", r"\\mathbb{\1}", re.sub(_FONT, r"\1", text))
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", text)


def depth(text: str) -> int:
    """How deep the brackets nest, or `LONGEST` if one is closed that was not opened."""
    level = deepest = 0
    for opening in _BRACKET.findall(text):
        level += 1 if opening else -1
        deepest = max(deepest, level if level >= 0 else LONGEST)
    return deepest


def split(text: str, separators: str) -> list[str]:
    """The parts between the separators that no bracket encloses, alternating with those."""
    parts: list[str] = []
    level = start = 0
    for found in re.finditer(f"{_BRACKET.pattern}|[{separators}]", text):
        if found[0] not in separators:
            level += 1 if found[1] else -1
        elif level == 0:
            parts += text[start : found.start()].strip(), found[0]
            start = found.end()
    return [*parts, text[start:].strip()]


def quantity(text: str) -> tuple[str, str]:
    """The value and its unit, which is "" where there is none."""
    if not (found := _UNIT.fullmatch(text)):
        return text, ""
    return found["value"], found["currency"] + without_layout(found["unit"] or "")


def rational(text: str) -> Fraction | None:
    """The value of a numeral, a recurring decimal or a fraction."""
    if parts := _RECURRING.fullmatch(text):
        rest = Fraction(int(parts[4]), int("9" * len(parts[4]) + "0" * len(parts[3])))
        return (Fraction("0" + parts[2]) + rest) * (-1 if parts[1] else 1)
    parts = _FRACTION.fullmatch(text)
    sign, *numerals = [x for x in parts.groups() if x is not None] if parts else ("", text, "1")
    above, below = map(number, numerals)
    if above is None or not below or abs(above.adjusted()) > LONGEST:
        return None
    return Fraction(above) / Fraction(below) * (-1 if sign == "-" else 1)


def _has_words(text: str) -> bool:
    """Three letters or more are a word, unless they are in order or have no vowel: abc, mgh."""
    return any(
        re.search("[aeiouAEIOU]", letters) and [*letters] != sorted(letters)
        for letters in _LETTERS.findall(text)
    )
