"""Taking the answer out of a language model's completion."""

import re
from collections import deque
from collections.abc import Callable
from functools import partial
from numbers import Number
from typing import Any

from fusionerr.analysis.reading.matching.numbers import AS_ASCII, number
from fusionerr.analysis.reading.notes import quoted
from fusionerr.exceptions import BadType, BadValue

Extractor = Callable[[str], str | None]

_BOX = r"\\(?:boxed|fbox|framebox)(?![A-Za-z])"
_FIRST_BOX = re.compile(_BOX)
_BOX_TOKEN = re.compile(
    rf"""
    {_BOX} \s*+ (?:
        (?P<braced> \{{ (?!\s*+\}}) )
      | (?P<bare> -?\d++(?:[.,/]\d++)*+ | [A-Za-z]\b | (?!{_BOX})\\[A-Za-z]++(?:\{{[^{{}}]*+\}})*+ )
    )
    | \\. | [{{}}]
    """,
    re.VERBOSE,
)

_NUMBER = re.compile(
    r"""
    (?P<minus> (?<![A-Za-z0-9)\]}%°-]) [-−–‐‑‒] (?:\\?[$€£¥₹])? )?
    (?:
        (?: (?P<units>[0-9]{1,9}) [ ]? )?
        \\[dt]?frac (?: \{(?P<over>-?[0-9]++)\} | (?P<top>[0-9]) ) \{?(?P<under>[0-9]++)
      | [0-9]++/[0-9]++/(?P<year>[0-9]++)
      | (?: (?P<ones>[0-9]{1,9}) [ ] )? (?P<above>[0-9]{1,9})/(?P<below>[0-9]{1,9})
        (?![.,]?[0-9]|/[0-9])
      | (?P<whole>
            [1-9][0-9]{0,2} (?: (?:,[0-9]{2}){1,6} (?=,[0-9]{3}(?![0-9])) )?  # as in 12,34,567
            (?: (?: ,\\! | \{,\} | \\[,; ] | [,'’~] | [^\S \t] ) [0-9]{3} (?![0-9]) )++
            # An ordinary space may part two numbers, unless the second starts with 0.
          | [1-9][0-9]{0,2} (?= (?:[ ][0-9]{3})?[ ]0[0-9]{2} ) (?: [ ][0-9]{3} (?![0-9]) )++
          | (?<![0-9]\.) [1-9][0-9]{0,2} (?: \.[0-9]{3} (?![0-9]) ){2,}+ (?!\.[0-9])
          | [0-9]++
          | (?<![A-Za-z0-9.)]) (?=\.[0-9])
        )
        (?: (?: \. | (?<=\s[0-9]{3}), ) (?P<decimals>[0-9]++) )?
        (?: (?: [eE] | [ ]?(?:\\times|\\cdot|[×x*])[ ]?10\^\{? ) (?P<power>[-+]?[0-9]++) )?
    )
    # Digits in a name, a power or an index are passed over: CO2, m^2, x_1.
    | (?P<other>
        \\[A-Za-z]++ | [A-Za-z][A-Za-z0-9]*+ | (?:\^|(?<=[A-Za-z0-9}])_) \{?-?[0-9]++
    )
    """,
    re.VERBOSE,
)
# A lone comma between digits is a decimal mark, unless it groups thousands or parts a pair.
_DECIMAL_COMMA = re.compile(
    r"""
      (?: [(\[] | \\\{ ) [-0-9.,]++ (?: [)\]] | \\\} | \\right )
    | (?<![A-Za-z0-9_^.]) (?<![0-9],) (?! [1-9][0-9]{0,2} (?:,|\{,\}) [0-9]{3} (?![0-9]) )
      (?P<whole> [1-9][0-9]{0,2} (?:\.[0-9]{3})++ | [0-9]++ ) (?:,|\{,\}) (?=[0-9]++(?![.,][0-9]))
    """,
    re.VERBOSE,
)

# What may stand between the word "answer" and its letter.
_BETWEEN = (
    r"""(?: [\s*_:=$`"'(\[{>-] | \\[(\[] | \\(?:text|math)[a-z]*+ | (?i:option|choice|letter) )"""
)
# "A" and "I" before a word are English, unless it is one that cannot follow them there.
_LETTER = r"""
    (?<![A-Za-z0-9]) (
        [B-HJ] (?![A-Za-z0-9]|['’-][A-Za-z])
      | [AI] (?![A-Za-z0-9]|['’-][A-Za-z]|[ ](?!(?:because|since|as|is|and|but|which)\b)[A-Za-z])
      | [a-j] (?=[)\]}*"<]|\.?[ ]*+$|\.[ ])
    )
"""
# A letter after one of these words is an option. After any other it may be a name: "vitamin C".
_CUE = r"""\b (?i:
    so | thus | therefore | hence | then | but | and | while | that | only | clearly
  | think | believe | say | guess | pick | choose | select | prefer | go(?:ing)?[ ]with | leaves
  | leaving | be | it['’]s | (?:it|that|one)[ ]is | option | choice
) [,:]?[ ]"""
_IS_CORRECT = r"[ ]is[ ](?:correct|the[ ](?:(?:correct|right|best)[ ])?answer)\b"
_ENDS_SENTENCE = r"(?=[.!](?![A-Za-z]) | [ ]*+$)"
_OPTION = r"(?: (?i:option|choice)[ ] )? [(*]{0,3} \b[A-J]\b [)*]{0,3}+"
_IS_WRONG = r"""[ ] (?:is|was|seems|looks|(?:would|must)[ ]be) (?:[ ](?:also|\w+ly))?
    (?: n['’]t | [ ](?:not|wrong|incorrect|false|invalid|ruled[ ]out|a[ ]distractor) ) \b"""
_DECLARED = re.compile(
    rf"""
    (?: (?i: answer (?![ ] (?-i:{_OPTION}{_IS_WRONG}) )
          | (?:correct|best|right|final|my)[ ](?:option|choice) )
        (?: [ ](?:is|was|(?:would|should|must|will|seems[ ]to)[ ]be) )?
        (?: ,?[ ](?:therefore|thus|clearly|likely|probably),? )?
      | 答案[是为：]? | {_BOX}
    ) {_BETWEEN}{{0,24}}+ {_LETTER}
    | (?: (?<!\w)(?<!\w[ ]) | {_CUE} ) ([A-J]) [)*]{{0,3}} {_IS_CORRECT}
    """,
    re.VERBOSE | re.MULTILINE,
)
_MARKED = re.compile(
    rf"""
      (?<![A-Za-z0-9]) [(\[] ([A-J]) [)\]]
    | \*\* ([A-J]) (?=\*\*|[.):])
    | \b(?i:option|choice)[ ] ([A-J]) \b
    | ^[ ]*+ ([A-J]) (?=[.)](?![A-Za-z]) | (?<!A): | [ ][-–—][ ] | [ ]*+$)
    | {_CUE} ([A-H]) {_ENDS_SENTENCE}
    | \A[\s(*$]*+ ([A-Ja-j]) (?: \) | [\s*$.]*+\Z )
    """,
    re.VERBOSE | re.MULTILINE,
)
# After a number, a letter is a unit.
_UNMARKED = re.compile(
    rf"(?<=[^0-9][ ]) ([A-H]) (?: {_ENDS_SENTENCE} | {_IS_CORRECT} )", re.VERBOSE | re.MULTILINE
)
_NOT_CHOSEN = re.compile(
    rf"""
    (?<![A-Za-z]) (?=[(*A-Za-z]) (?:
    # Letters that are named together: "both (A) and (B)".
      \(?\b[A-H]\)? (?:,[ ]\(?[A-H]\)?){{0,6}} ,?[ ](?:and|n?or)[ ] \(?[A-H]\b\)?+ (?![ ]is)
    # A letter in the text of another option: "A) Only option C", "B. Statement (D)".
    | (?P<label> ^[(*]{{0,3}} [A-J] [.):*]{{1,4}} [ ] ) (?=[A-Z])
      [^.,;:\n]{{0,60}} (?: (?i:option|choice)[ ]\(?[A-J]\b | \([A-J]\) )
    # A letter that is turned down: "option C is wrong", "unlike (C)".
    | {_OPTION} {_IS_WRONG}
    | (?i: not|unlike|than|instead[ ]of|rules?[ ]out|eliminates?|rejects?|(?<=n['’])t )
      (?:[ ]be)? [ ] {_OPTION} )
    """,
    re.VERBOSE | re.MULTILINE,
)

_ANNOUNCEMENT = re.compile(r"(?i)\banswer(?: is\b|\**:)|^#### |</think>|<answer>", re.MULTILINE)
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}+[.,:]?(?!\S)")
# So many words are prose, and no name of a class. They are sought in so much of a text's end.
_PROSE, _TAIL = 12, 600


def extractor(how: str | re.Pattern[str] | Callable[[str], Any]) -> Extractor:
    r"""The function that finds a completion's answer. The last match counts, and none is None.

    `how` is "boxed", "number", "choice", a regular expression or a function. Of an expression
    with groups, the first that took part is the answer.

    >>> extractor("boxed")(r"Not \boxed{1}, but $\boxed{\frac{1}{2}}$.")
    '\\frac{1}{2}'
    >>> extractor("number")("Over 3-4 days she makes $1,250.00.")
    '1250'
    >>> extractor("choice")("I think the answer is **(C)**. A cat is no dog.")
    'C'
    >>> extractor(r"#### (.*)")("no mark") is None
    True
    """
    if isinstance(how, str):
        return _NAMED.get(how) or partial(_last_match, _compiled(how))
    if isinstance(how, re.Pattern) and isinstance(how.pattern, str):
        return partial(_last_match, how)
    if callable(how):
        return partial(_call, how)
    raise BadType(f"extract must be {_CHOICES}, got {how!r}")


def truth_extractor(how: str | re.Pattern[str] | Callable[[str], Any]) -> Callable[[str], str]:
    r"""`extractor` for truths. A worked solution gives its answer, and a bare answer stays whole.

    >>> [*map(truth_extractor("number"), ["Add 3 and 4.\n#### 7", "$1,200", r"\sqrt{2}"])]
    ['7', '1200', '\\sqrt{2}']
    """
    extract = extractor(how)

    def of_truth(text: str) -> str:
        if callable(how):
            return (looks_like_completion(text) and extract(text)) or text
        found = extract(text) or text
        bare = re.sub(r"\W", "", found) == re.sub(r"\W", "", text) and "/" not in text
        return found if bare or re.search(r"\\boxed|\n|#### |[A-Za-z:]{2} ", text) else text

    return of_truth


def looks_like_completion(text: str) -> bool:
    """Whether the text is prose round an answer, and not an answer or the name of a class.

    >>> looks_like_completion("So the answer is 5."), looks_like_completion("great white shark")
    (True, False)
    """
    tail = text[-_TAIL:]
    if _ANNOUNCEMENT.search(tail):
        return True
    box = _FIRST_BOX.search(tail)
    before = tail[: box.start()] if box else ""
    return bool(_WORD.search(before)) or len(_WORD.findall(tail)) >= _PROSE


def _boxed(text: str) -> str | None:
    """What is in the last box. One that is empty, or cut off before it closes, is none."""
    if not (first := _FIRST_BOX.search(text)):
        return None
    last = 0, 0
    # For each brace that is open, where its box's content starts, or 0 if it is no box's.
    opened: list[int] = []
    for token in _BOX_TOKEN.finditer(text, first.start()):
        if token["bare"]:
            last = token.span("bare")
        elif token["braced"] or token[0] == "{":
            opened.append(token.end() if token["braced"] else 0)
        elif token[0] == "}" and opened and (start := opened.pop()) > last[0]:
            last = start, token.start()
    return text[slice(*last)].strip() or None


def _number(text: str) -> str | None:
    """The last number, without separators, currency or idle zeros, so that equal ones agree."""
    if number(text) is not None:
        text = text.translate(AS_ASCII).replace(" ", "")
    for line in reversed(text.splitlines()):
        line = _DECIMAL_COMMA.sub(lambda m: f"{m[1].replace('.', '')}." if m[1] else m[0], line)
        if found := deque((each for each in _NUMBER.finditer(line) if not each["other"]), 1):
            size = _magnitude(found[0])
            negative = bool(found[0]["minus"]) != size.startswith("-") and size != "0"
            return "-" * negative + size.removeprefix("-")
    return None


def _magnitude(match: re.Match[str]) -> str:
    if below := match["under"] or match["below"]:
        above = match["over"] or match["top"] or match["above"]
        whole = match["units"] or match["ones"]
        if whole and len(above + below) < 9 and 0 < int(above) < int(below):
            above = str(int(whole) * int(below) + int(above))
        return f"{above}/{below}"
    whole = re.sub(r"\D", "", match["year"] or match["whole"]).lstrip("0") or "0"
    decimals = f".{match['decimals'] or ''}".rstrip("0").rstrip(".")
    return whole + decimals + (f"e{match['power'].lstrip('+')}" if match["power"] else "")


def _choice(text: str) -> str | None:
    """The last letter, A to J, that is called the answer, or failing that is set off as an option.

    Models often give their answer and then go through the options that they turned down. A letter
    that merely ends a sentence counts only where there is no other.
    """
    if not (letter := _last_match(_DECLARED, text)):
        text = _NOT_CHOSEN.sub(r"\g<label>...", text)
        letter = _last_match(_MARKED, text) or _last_match(_UNMARKED, text)
    return letter and letter.upper()


_NAMED: dict[str, Extractor] = {"boxed": _boxed, "number": _number, "choice": _choice}
_CHOICES = f"{', '.join(map(repr, _NAMED))}, a regular expression or a function"


def _compiled(pattern: str) -> re.Pattern[str]:
    # A mere word could only ever find itself, so it was meant as a name.
    if re.fullmatch(r"[\w -]*", pattern) or pattern in (r"\boxed", r"\boxed{}"):
        raise BadValue(f"extract must be {_CHOICES}, got {quoted(pattern)}")
    if re.search(r"(?<!\\)\\boxed|\x08oxed", pattern):
        raise BadValue(
            f"extract is {quoted(pattern)}, but in a regular expression \\b is no backslash and b; "
            "double the backslash, or use 'boxed'"
        )
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as fault:
        raise BadValue(f"extract {quoted(pattern)} is no regular expression: {fault}") from None


def _last_match(pattern: re.Pattern[str], text: str) -> str | None:
    # A pattern such as (\d*) also matches nothing, at the very end.
    for match in deque((each for each in pattern.finditer(text) if each[0]), 1):
        parts = match.groups() or (match[0],)
        return next(filter(None, parts), "").strip() or None
    return None


def _call(function: Callable[[str], Any], text: str) -> str | None:
    try:
        answer = function(text)
    except Exception as fault:
        fault.add_note(f"extract was given {quoted(text)}")
        raise
    if not (answer is None or isinstance(answer, str | Number)):
        raise BadType(f"extract must return text, a number or None, got {answer!r}")
    return None if answer is None or answer != answer else str(answer).strip() or None
