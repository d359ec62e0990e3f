"""Which texts are one label: abstentions, booleans, decimal commas, case and spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Column, Text, natural
from fusionerr.analysis.reading.extraction import looks_like_completion
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,6})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([, ][0-9]{3})+(\.[0-9]*)?")
_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?")
_POINT = re.compile(r"[+-]?[0-9]*\.[0-9]+")
PLACEHOLDER = re.compile(r"(?i)#?n/?a|nan|null|none|<na>|-|\?|#(div/0|value|ref|num|name)[!?]")
# After one letter or a number, "!" is a factorial; and a quote that none opened is a prime.
_PUNCTUATED = re.compile(
    r"""(?s)(["'“‘`]|\*\*)?(?P<bare>[+-]?\w(?:.*\w)?)"""
    r"""(?:[.。,;]|(?<=[^\W\d]{2})[!?:])?(?(1)(?:["'”’`]|\*\*)\.?)"""
)
# The minus sign, and the full-width forms that East Asian keyboards give.
_AS_ASCII = {0x2212: ord("-"), **{code + 0xFEE0: code for code in range(0x21, 0x7F)}}


def code_labels(
    votes: Column, truth: Column, options: Options, notes: Notes, decimal_comma: bool
) -> tuple[tuple[str, ...], dict[Text, int]]:
    """The sorted labels, and the place among them of each text that does not abstain."""
    missing = options.missing
    voted, true = votes.without(missing), truth.without(missing)
    label = {text: text for text in voted + true if isinstance(text, str)}
    longest = max(label, key=len, default="")
    limits.LABEL.check(len(longest), f"the label {quoted(longest)}")
    if decimal_comma and has_decimal_commas(voted, true):
        label |= {text: text.replace(",", ".") for text in label if _COMMA.fullmatch(text)}
        notes.read.append("commas in numbers are decimal commas")
    spelling: dict[Text, str] = _booleans(label)
    spelling.update(label.items())
    uses: Counter[str] = Counter()
    for column in (votes, truth):
        for text, count in zip(column.texts, column.counts.tolist(), strict=True):
            if count and text in spelling and text not in missing:
                uses[spelling[text]] += count
    truths = {spelling[text] for text in true}
    merged = (
        {} if callable(options.normalize) else _look_alikes(uses, truths, options.normalize, notes)
    )
    labels = sorted({merged.get(name, name) for name in uses}, key=natural)
    _warn({merged.get(spelling[t], spelling[t]) for t in voted}, truths, notes)
    index = {name: code for code, name in enumerate(labels)}
    return tuple(labels), {t: index[merged.get(spelling[t], spelling[t])] for t in voted + true}


def canonical(label: Text) -> str | Decimal:
    """What is left of a label without its case, outer punctuation and a number's spelling."""
    text = str(label).casefold()
    if not text.isascii():
        text = text.translate(_AS_ASCII)
    if not text[-1:].isalnum() and (bare := _PUNCTUATED.fullmatch(text)):
        text = bare["bare"]
    if "," in text or " " in text:
        if _GROUPED.fullmatch(text):
            text = text.replace(",", "").replace(" ", "")
        elif _COMMA.fullmatch(text):
            text = text.replace(",", ".")
    try:
        return Decimal(text) if _NUMBER.fullmatch(text) else text
    except InvalidOperation:
        return text


def _booleans(texts: Iterable[str]) -> dict[Text, str]:
    """True and False, spelled as the other labels would have them."""
    others = sorted(text for text in texts if text.lower() in ("true", "false", "0", "1"))
    words = {text.lower() == "true": text for text in others if text.isalpha()}
    if others and not words:
        return {True: "1", False: "0"}
    return {True: words.get(True, "true"), False: words.get(False, "false")}


def has_decimal_commas(*sides: list[Text]) -> bool:
    """Not where "1,000" could be a thousand, nor where "1,2" stands beside "1.2" or "(1,2)"."""
    sure = False
    for side in sides:
        texts = [text for text in side if isinstance(text, str)]
        commas = [text for text in texts if "," in text]
        if commas and (not all(map(_COMMA.fullmatch, commas)) or any(map(_POINT.fullmatch, texts))):
            return False
        sure |= not all(map(_GROUPED.fullmatch, commas))
    return sure


def _look_alikes(
    uses: Counter[str], truths: set[str], normalize: bool, notes: Notes
) -> dict[str, str]:
    """Under `normalize`, the label that each is merged into: a truth, or else the commonest."""
    by_canonical = defaultdict(list)
    for name in uses:
        by_canonical[canonical(name)].append(name)
    groups = sorted(
        sorted(group, key=lambda name: (name not in truths, -uses[name], name))
        for group in by_canonical.values()
        if len(group) > 1
    )
    if not groups:
        return {}
    cells = sum(uses[name] for group in groups for name in group[1:])
    finding = (
        f"{counted(sum(map(len, groups)), 'label')} that differ only in case, in punctuation or "
        f"in a number's spelling, such as {quoted(groups[0][0])} and {quoted(groups[0][1])}"
    )
    if normalize:
        notes.read.append(f"merged {finding}, which changed {counted(cells, 'cell')}")
        return {name: group[0] for group in groups for name in group}
    notes.warnings.append(
        f"there are {finding}; normalize=True (--normalize) merges them, "
        f"which changes {counted(cells, 'cell')}"
    )
    return {}


def _warn(voted: set[str], truths: set[str], notes: Notes) -> None:
    if odd := sorted(name for name in voted - truths if PLACEHOLDER.fullmatch(name)):
        notes.warnings.append(
            f"votes for {listed(odd)} count as wrong labels; to let them abstain, "
            f"name them with {option('missing')}"
        )
    if odd := sorted(name for name in truths - voted if PLACEHOLDER.fullmatch(name)):
        notes.warnings.append(
            f"truths of {listed(odd)} count as labels that no member gives; to drop their items, "
            f"name them with {option('missing')}"
        )
    broken = sorted(name for name in voted | truths if "\n" in name)
    if broken and not any(map(looks_like_completion, broken[:20])):
        notes.warnings.append(
            f"{counted(len(broken), 'label')} with a line break, such as {quoted(broken[0])}; "
            "a stray quote can join rows in this way"
        )
