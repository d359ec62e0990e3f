"""A run of labels, held as codes into its distinct texts so that work is done once per text."""

import math
import re
import sys
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.notes import quoted
from fusionerr.exceptions import BadType
from fusionerr.rules.coding import code_type

Codes = NDArray[np.signedinteger]

# A boolean is spelled only once the other labels show whether it stands beside 1 or "true".
Text = str | bool

# NumPy widens indices to 64 bits, so long runs of small codes are taken a block at a time.
_BLOCK = 2**16

# Characters that ride along with pasted text, and that nobody could see a difference in.
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\ufeff\u200b")
_PLAIN = re.compile("[!-~]*")


class Aliases(tuple[Text, ...]):
    """An item's truths, of which any is right."""

    @classmethod
    def of(cls, value: Any) -> Any:
        """One cell for a list of labels. Anything else stays as it is."""
        if not (is_run(value) or isinstance(value, set | frozenset)):
            return value
        entries = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        texts = [text for text in dict.fromkeys(map(spell, dict.fromkeys(entries))) if text != ""]
        return cls(texts) if len(texts) > 1 else texts[0] if texts else ""


def each_of(text: Any) -> tuple[Text, ...]:
    return text if type(text) is Aliases else (text,)


@dataclass(frozen=True, eq=False)
class Column:
    """Cell i holds `texts[codes[i]]`. The texts are distinct, and "" is an empty cell."""

    codes: Codes
    texts: list[Any]

    @classmethod
    def spelled(cls, codes: Codes, values: Iterable[Any]) -> "Column":
        """The column of `values[codes]`, in which values that are spelled alike become one."""
        texts = [v.strip() if type(v) is str and v.isascii() else spell(v) for v in values]
        if len(set(texts)) == len(texts):
            return cls(codes, texts)
        coder = Coder()
        coder.extend(texts)
        return cls(recode(codes, coder.codes), list(coder.index))

    @classmethod
    def of(cls, values: Any) -> "Column":
        """The column of a list, a Series, a pyarrow column or an array, which is flattened."""
        if hasattr(values, "factorize"):
            codes, distinct = values.factorize(use_na_sentinel=False)
            # Beside a gap, NumPy would round long whole numbers to floats.
            return cls.spelled(codes, distinct.to_numpy() if values.dtype.kind == "f" else distinct)
        if hasattr(values, "combine_chunks") and not values.type.num_fields:
            coded = values.dictionary_encode().combine_chunks()
            # As a Python float, 1.1 in single precision would be spelled 1.100000023841858.
            found = coded.dictionary
            distinct = [*found.to_numpy()] if found.type == "float32" else found.to_pylist()
            distinct += [None] * bool(coded.null_count)
            codes = coded.indices.cast("int32").fill_null(len(distinct) - 1).to_numpy()
            # A million ids are checked at once, rather than spelled one by one.
            plain = {*map(type, distinct)} == {str} and _PLAIN.fullmatch("".join(distinct))
            return (cls if plain else cls.spelled)(codes.astype(code_type(len(distinct))), distinct)
        if hasattr(values, "to_pylist"):
            values = values.to_pylist()
        if isinstance(values, np.ma.MaskedArray):
            return cls.of(values.data).emptied(np.ma.getmaskarray(values).ravel())
        if isinstance(values, np.ndarray):
            values = np.asarray(values).ravel()
            if values.dtype.kind in "biuf" and values.size:
                return cls.spelled(*_code_numbers(values))
        coder = Coder()
        coder.extend(values)
        return coder.column()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.texts[self.codes[row]]

    def names(self) -> list[str]:
        """Every cell as text."""
        return [str(self.texts[code]) for code in self.codes]

    def take(self, rows: NDArray[Any] | slice) -> "Column":
        return Column(self.codes[rows], self.texts)

    def emptied(self, rows: NDArray[np.bool_]) -> "Column":
        """The same column with nothing in those rows."""
        codes = self.codes.astype(np.int32)
        codes[rows] = len(self.texts)
        return Column.spelled(codes, [*self.texts, ""])

    def equals(self, text: Text) -> NDArray[np.bool_]:
        if text not in self.texts:
            return np.zeros(len(self), dtype=bool)
        return self.codes == self.texts.index(text)

    def among(self, texts: Collection[Text]) -> NDArray[np.bool_]:
        return np.array([text in texts for text in self.texts], dtype=bool)[self.codes]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The number of cells that hold each text."""
        counts = np.zeros(len(self.texts), dtype=np.int64)
        # Comparing bytes is so fast that a pass for each of a few texts beats widening them.
        few = len(counts) <= 20 and self.codes.itemsize == 1
        step = max(_BLOCK, len(self.texts))
        for start in range(0, len(self), step):
            block = self.codes[start : start + step]
            if few:
                counts += [np.count_nonzero(block == code) for code in range(len(counts))]
            else:
                counts += np.bincount(block, minlength=len(counts))
        return counts

    @cached_property
    def used(self) -> list[Any]:
        """The texts that some cell holds, but for the empty one."""
        texts = list(compress(self.texts, self.counts.tolist()))
        if "" in texts:
            texts.remove("")
        return texts

    def without(self, missing: Collection[Text]) -> list[Any]:
        """The texts in use, less those that stand for a blank."""
        return [text for text in self.used if text not in missing]

    @property
    def filled(self) -> int:
        return len(self) - int(np.count_nonzero(self.equals("")))

    def sorted(self) -> "Column":
        """The same cells, coded in the order of their texts and with no text left unused."""
        order = sorted(np.flatnonzero(self.counts).tolist(), key=lambda i: natural(self.texts[i]))
        ranks = np.zeros(len(self.texts), dtype=np.int64)
        ranks[order] = np.arange(len(order))
        return Column(recode(self.codes, ranks), [self.texts[i] for i in order])


class Coder:
    """Codes values as they come, so that a long file is never held as Python objects."""

    def __init__(self) -> None:
        self.index: dict[Any, int] = defaultdict(count().__next__)
        self._codes = array("i")

    def extend(self, values: Iterable[Any]) -> None:
        """Raises TypeError for a value that cannot be hashed, as a list cannot."""
        self._codes.extend(map(self.index.__getitem__, values))

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def codes(self) -> Codes:
        return np.asarray(self._codes)

    def column(self) -> Column:
        return Column.spelled(self.codes, self.index)


def is_run(value: Any) -> bool:
    """Whether a value is several values in an order, as text and sets are not."""
    if isinstance(value, str | bytes):
        return False
    return isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0


def is_label(value: Any) -> bool:
    """Whether a value is a single one, as text is."""
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def column_names(table: Any) -> list[str]:
    """Those of a table of pandas, polars or pyarrow. Anything else has none."""
    return [*map(str, getattr(table, "column_names", getattr(table, "columns", ())))]


def spell(value: Any) -> Any:
    """The label that a value stands for: 1, 1.0 and "1" are "1", and a missing value is ""."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        # JSON can hold half of a surrogate pair, which no terminal or file would take.
        whole = value.encode(errors="backslashreplace").decode()
        return unicodedata.normalize("NFC", whole).translate(_UNSEEN).strip()
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, float | np.floating | Decimal):
        if math.isnan(value):
            return ""
        return str(int(value)) if math.isfinite(value) and value == int(value) else str(value)
    if isinstance(value, tuple | frozenset):
        if type(value) is Aliases:
            return value
        raise BadType(f"{quoted(value)} is a collection")
    pandas = sys.modules.get("pandas")
    return "" if value is None or (pandas and pandas.isna(value)) else str(value).strip()


def natural(text: Text) -> tuple[float, str]:
    """A sort key that puts 2 before 10, and whole numbers before words."""
    text = str(text)
    return (len(text) if text.isdecimal() else math.inf, text)


def recode(codes: Codes, new: NDArray[Any]) -> Codes:
    """`new[codes]`, in the smallest type."""
    new = new.astype(code_type(int(new.max(initial=0)) + 1))
    if len(new) and (np.diff(new) == 1).all():
        return codes.astype(new.dtype, copy=False) + new[0]
    result = np.empty(len(codes), dtype=new.dtype)
    for start in range(0, len(codes), _BLOCK):
        new.take(codes[start : start + _BLOCK], out=result[start : start + _BLOCK], mode="clip")
    return result


def concatenate(columns: Sequence[Column]) -> Column:
    """The cells of one column after those of another."""
    index = Coder().index
    renamed = [np.array([index[text] for text in column.texts], int) for column in columns]
    codes = np.empty(sum(map(len, columns)), dtype=code_type(len(index)))
    parts = np.split(codes, np.cumsum([*map(len, columns)]))
    for part, column, new in zip(parts, columns, renamed, strict=False):
        part[:] = recode(column.codes, new)
    return Column(codes, list(index))


def interleave(columns: Sequence[Column]) -> Column:
    """The cells of equally long columns, row after row."""
    whole = concatenate(columns)
    return Column(whole.codes.reshape(len(columns), -1).T.ravel(), whole.texts)


def _code_numbers(values: NDArray[Any]) -> tuple[Codes, Iterable[Any]]:
    if values.dtype.kind in "iu":
        low, high = int(values.min()), int(values.max())
        if high - low < 127:
            return (values - low).astype(np.int8), range(low, high + 1)
    blocks = [values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK)]
    distinct = np.unique(np.concatenate([np.unique(block) for block in blocks]))
    dtype = code_type(len(distinct))
    return np.concatenate([distinct.searchsorted(b).astype(dtype) for b in blocks]), distinct
