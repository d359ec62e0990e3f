"""Which answers are mathematically equal, and which are mere spellings of each other."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from functools import cache

from fusionerr.analysis.reading.extraction import extractor, looks_like_completion
from fusionerr.analysis.reading.math_worker import Worker
from fusionerr.analysis.reading.notes import Notes, counted, quoted
from fusionerr.display.progress import track
from fusionerr.extras import require

# A longer text is no formula, and the parser would take seconds to find that out.
_LONGEST = 1000

# Marks that open or close mathematics, and commands that only set a size or a space.
_LAYOUT = re.compile(
    r"(\\\\)|\\?\$|\\[()\[\]!]|\\(?:left|right|[bB]igg?[lr]?|(?:display|text)style)(?![A-Za-z])"
)
_SPACE = re.compile(r"(\\\\)|(?:\s|~|\\[,;: ]|\\q?quad(?![A-Za-z]))++")
_FONT = re.compile(r"\\(?:text(?:bf|it|rm|normal)?|math(?:bf|it|rm)|mbox) ?\{([^{}]*+)\}")
_WRAPPED = re.compile(r"\\(?:boxed|fbox) ?\{(.*)\}|\*\*(.*)\*\*")
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\frac ?(\d) ?(\d)", r"\\frac{\1}{\2}"),
        (r"\\frac ?(\d) ?\{", r"\\frac{\1}{"),
        (r"\\sqrt ?(\d)(?!\d)", r"\\sqrt{\1}"),
        (r"\\([lg]e)q(?![A-Za-z])", r"\\\1"),
        (r"([_^]) ?\{(\w|\\[A-Za-z]++)\}(?!\w)", r"\1\2"),
        (r"\{,\}", ","),
        ("−", "-"),
        # A space between digits matters: 2 1/2 is not 21/2, and 1, 234 is not 1,234.
        (r"(?<!\d)(?<!\d,) | (?!\d)|(?<=\d,) (?!\d{3})", ""),
        (r"^\(?([A-Za-z])\)$", r"\1"),
    )
]
_DIGITS = r"(?:[1-9][0-9]{0,2}(?:[, ][0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?)(?:\\frac\{{(?P<above>-?[0-9]+)\}}\{{(?P<below>[0-9]+)\}}"
    rf"|(?P<digits>{_DIGITS})(?:/(?P<divisor>[0-9]+)"
    r"|(?:[eE]|(?:\\times|\\cdot)10\^\{?)(?P<power>[-+]?[0-9]{1,3})\}?)?)"
)
_EXACT = re.compile(r"-?[0-9]+(/[0-9]+)?")
# Sympy reads a word as a product of letters, under which "east" is "seat". Two letters may be one.
_WORD = re.compile(r"[^\W\d_]|[^\W\d_]{3,}")


def equal_answers(
    items: Iterable[tuple[Sequence[str], Sequence[str]]],
    notes: Notes | None = None,
    *,
    seconds: float = 5,
) -> list[dict[str, str]]:
    r"""For each item's truths and answers, a map from each answer to the one that stands for it.

    That is the first truth for an answer equal to any truth, and otherwise the first of its group
    in sorted order. math-verify's equality is not transitive, so an answer is compared only with
    the truths and with those firsts. Decimals and fractions are compared exactly, and words by
    their letters. A pair that takes more than `seconds` is unequal, and `notes` get a warning.

    >>> equal_answers([([r"\frac{1}{2}"], ["0.5", "3", "$3$."])])
    [{'$3$.': '$3$.', '0.5': '\\frac{1}{2}', '3': '$3$.'}]
    """
    require("math_verify", 'normalize="math"')
    with closing(Worker(seconds)) as worker:
        judge = _Judge(worker)
        groups = [judge.group(*item) for item in track(list(items), "comparing answers")]
    if judge.unsettled and notes is not None:
        first, second = map(quoted, judge.unsettled[0])
        notes.warnings.append(
            f"{counted(len(judge.unsettled), 'pair')} of answers took too long or too much memory "
            f"to compare and counted as unequal, such as {first} and {second}"
        )
    return groups


def plain_spelling(text: str) -> str:
    r"""A key that is the same for texts that differ only in notation. It needs no math-verify.

    >>> {plain_spelling(text) for text in (r"$\dfrac12$", "1/2", r"\boxed{0.50}.")}
    {'1/2'}
    >>> {plain_spelling(text) for text in ("(B)", "B.", r"\text{B}")}
    {'B'}
    """
    plain = _FONT.sub(r"\1", _formula(text)).strip().removesuffix(".")
    for pattern, replacement in _RESPELLINGS:
        plain = pattern.sub(replacement, plain)
    return _exact_number(plain) or plain or text


class _Judge:
    """Compares each pair once, and asks the worker only what spelling cannot settle."""

    def __init__(self, worker: Worker) -> None:
        self.unsettled: list[tuple[str, str]] = []
        self._worker = worker
        self._intractable: set[str] = set()
        self._equal = cache(self._compare)
        self._forms = cache(_forms)
        self._try = cache(lambda question, formula: worker.ask(question, formula) is not None)

    def group(self, truths: Sequence[str], answers: Sequence[str]) -> dict[str, str]:
        firsts: list[str] = []
        stands_for = {}
        for answer in sorted(set(answers)):
            if answer in truths or any(self._equal(truth, answer) for truth in truths):
                stands_for[answer] = truths[0]
                continue
            stands_for[answer] = next((one for one in firsts if self._equal(one, answer)), answer)
            if stands_for[answer] == answer:
                firsts.append(answer)
        return stands_for

    def _compare(self, first: str, second: str) -> bool:
        formulas, keys = zip(self._forms(first), self._forms(second), strict=True)
        if keys[0] == keys[1]:
            return True
        if all(map(_WORD.fullmatch, keys)):
            return keys[0].casefold() == keys[1].casefold()
        if all(map(_EXACT.fullmatch, keys)) or not all(0 < len(f) <= _LONGEST for f in formulas):
            return False
        # Each is tried alone, so that one hopeless answer does not use up the time of every pair.
        if all(self._try("evaluate", each) and each not in self._intractable for each in formulas):
            if (verdict := self._worker.ask("equal", *formulas)) is not None:
                return verdict
            self._intractable.update(each for each in formulas if not self._try("simplify", each))
        self.unsettled.append((first, second))
        return False


def _forms(text: str) -> tuple[str, str]:
    """What math-verify is given, and the plain spelling. Of a completion, its box counts."""
    if looks_like_completion(text):
        text = extractor("boxed")(text) or text
    return _formula(text), plain_spelling(text)


def _formula(text: str) -> str:
    """The text on one line, without its layout, its full stop and a box round the whole."""
    # A row's end in a matrix is matched first, so that its second backslash starts no command.
    text = _SPACE.sub(lambda found: found[1] or " ", _LAYOUT.sub(r"\1", text))
    text = text.strip().removesuffix(".").rstrip()
    if (wrapped := _WRAPPED.fullmatch(text)) and _is_whole(inner := wrapped[1] or wrapped[2] or ""):
        return inner.strip().removesuffix(".")
    return text


def _is_whole(inner: str) -> bool:
    """Whether one wrapper holds all this, where it might be two: \\boxed{1}, \\boxed{2}."""
    return "**" not in inner and extractor("boxed")(rf"\boxed{{{inner}}}") == inner.strip()


def _exact_number(plain: str) -> str | None:
    """A decimal or a fraction in lowest terms."""
    if len(plain) > _LONGEST or not (parts := _NUMBER.fullmatch(plain)):
        return None
    if not (divisor := int(parts["below"] or parts["divisor"] or 1)):
        return None
    value = Fraction(re.sub("[, ]", "", parts["above"] or parts["digits"])) / divisor
    value *= Fraction(10) ** int(parts["power"] or 0)
    return str(-value if parts["sign"] == "-" else value)
