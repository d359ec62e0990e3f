"""What one cell holds: a label, nothing, several values, or a truth with its aliases."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from fusionerr.rules.coding import is_missing

#: The value of a field that a record lacks. As a label it is a blank.
ABSENT: Any = object()
LISTS = (list, tuple, set, frozenset, np.ndarray)
NESTS = (*LISTS, dict)

# Characters that come along with pasted text, and that nobody could see a difference in.
_UNSEEN = str.maketrans("\u202f", "\xa0", "\ufeff\u200b")
# Between digits, a no-break space groups thousands, which extraction needs to see.
_NO_BREAK = re.compile(r"(?<![0-9])\xa0|\xa0(?![0-9])")


class Boolean(str):
    """True or False, which gets its label once the others show whether it stands beside 1."""


class NestedCell(TypeError):
    """A cell holds a list or an object, where one label is needed."""


def aliases_of(truth: Any) -> tuple[Any, ...]:
    return truth if isinstance(truth, tuple) else (truth,)


def as_truth(aliases: Iterable[Any]) -> Any:
    """The tuple of the distinct aliases that are not blank, or the only one, or ""."""
    texts = [text for text in dict.fromkeys(aliases) if text != ""]
    return tuple(texts) if len(texts) > 1 else texts[0] if texts else ""


def is_sequence(value: Any) -> bool:
    """Whether a value is several values in an order, as text and sets are not."""
    if isinstance(value, str | bytes):
        return False
    return isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0


def is_label(value: Any) -> bool:
    """Whether a value is a single one, as text is."""
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def spell(value: Any) -> str:
    """The label that a value stands for: 1, 1.0 and "1" are "1", and a missing value is ""."""
    if isinstance(value, bool | np.bool_ | Boolean):
        return Boolean(value)
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        if value.isascii():
            return str(value).strip()
        # JSON can hold half of a surrogate pair, which no terminal or file would take.
        whole = value.encode(errors="backslashreplace").decode()
        return _NO_BREAK.sub(" ", unicodedata.normalize("NFC", whole).translate(_UNSEEN)).strip()
    if isinstance(value, float | np.floating | Decimal):
        if math.isnan(value):
            return ""
        return str(int(value)) if math.isfinite(value) and value == int(value) else str(value)
    if not is_label(value):
        raise NestedCell
    return "" if value is ABSENT or is_missing(value) else str(value).strip()


def spell_result(value: Any) -> str:
    """The label for what a user's function returned, which may be several values."""
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return spell(value) if is_label(value) else str(value)


def one_label(value: Any) -> Any:
    """A nested answer as one label: its only value, the boxes that are ticked, or its choices."""
    if isinstance(value, dict):
        inner = {name: one_label(entry) for name, entry in value.items()}
        if len(inner) > 1 and all(isinstance(entry, bool) for entry in inner.values()):
            return ", ".join(sorted(name for name, ticked in inner.items() if ticked))
        value = [*inner.values()] if len(inner) < 2 else [f"{n}: {v}" for n, v in inner.items()]
    if not isinstance(value, LISTS):
        return None if value is ABSENT else value
    parts = [*map(one_label, value)]
    return parts[0] if len(parts) == 1 else ", ".join(sorted(map(str, parts)))
