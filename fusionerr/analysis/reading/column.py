"""A column of labels, held as codes into its distinct texts so that work is done once per text."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.cells import NestedCell, aliases_of, as_truth, spell
from fusionerr.rules.coding import code_type

Codes = NDArray[np.signedinteger]


@dataclass(frozen=True, eq=False)
class Column:
    """Cell i holds `texts[codes[i]]`. The texts are distinct, and "" is an empty cell.

    A text is a string, or among truths also a tuple of aliases.
    """

    codes: Codes
    texts: list[Any]
    #: Whether the cells were numbers or booleans before they were spelled.
    is_numeric: bool = False

    @classmethod
    def of(cls, values: Any) -> "Column":
        """The column of a list, a Series, a pyarrow column or an array, which is flattened."""
        if isinstance(values, cls):
            return values
        try:
            return cls.spelled(*_factorized(values))
        except (TypeError, NotImplementedError):  # Lists and objects cannot be hashed.
            raise NestedCell from None

    @classmethod
    def spelled(cls, codes: Codes, distinct: Sequence[Any]) -> "Column":
        """The column of `distinct[codes]`, in which values that are spelled alike become one."""
        column = cls(codes.astype(code_type(len(distinct)), copy=False), list(distinct))
        # A million ids are checked at once, rather than spelled one by one.
        types = {*map(type, distinct)}
        joined = "".join(distinct) if types == {str} else " "
        is_plain = joined.isascii() and np.frombuffer(joined.encode(), np.int8).min(initial=99) > 32
        is_numeric = types.isdisjoint({str, bytes, np.str_, np.bytes_})
        return column if is_plain else replace(column.map(spell), is_numeric=is_numeric)

    @classmethod
    def blank(cls, length: int) -> "Column":
        return cls(np.zeros(length, np.int8), [""])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Column":
        return replace(self, codes=self.codes[rows])

    def at(self, row: Any) -> Any:
        return self.texts[self.codes[row]]

    def tolist(self) -> list[Any]:
        return [*map(self.texts.__getitem__, self.codes.tolist())]

    def map(self, function: Callable[[Any], Any]) -> "Column":
        """The column of what the function returns for each text."""
        codes, texts = coded(map(function, self.texts))
        return Column(recode(self.codes, codes), texts, self.is_numeric)

    def map_aliases(self, function: Callable[[Any], Any]) -> "Column":
        """The same for truths, where the function is given each alias of each that is in use."""
        used = {*self.used}
        return self.map(lambda t: as_truth(map(function, aliases_of(t))) if t in used else "")

    def among(self, texts: Collection[Any]) -> NDArray[np.bool_]:
        """Whether each cell holds one of these texts."""
        if {*texts}.isdisjoint(self.texts):
            return np.zeros(len(self), bool)
        return np.fromiter(map(texts.__contains__, self.texts), bool, len(self.texts))[self.codes]

    def where(self, kept: NDArray[np.bool_]) -> "Column":
        """The same column with the other cells emptied."""
        emptied = concatenate([self, Column.blank(1)])
        return emptied[np.where(kept, np.arange(len(self)), -1)]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The number of cells that hold each text."""
        size = len(self.texts)
        if size <= 20:  # A pass over narrow codes for each text is faster than widening them.
            return np.array([np.count_nonzero(self.codes == code) for code in range(size)], int)
        return np.bincount(self.codes, minlength=size)

    @cached_property
    def used(self) -> list[Any]:
        """The texts that some cell holds, except the empty one."""
        is_whole = self.counts.all()
        texts = [*(self.texts if is_whole else compress(self.texts, self.counts.tolist()))]
        if "" in texts:
            texts.remove("")
        return texts

    @cached_property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return len(self) - (int(self.counts[self.texts.index("")]) if "" in self.texts else 0)

    def as_whole_numbers(self) -> "Column":
        """Without the ".0" that pandas writes after all the whole numbers of a float column."""
        are_whole = all(re.fullmatch(r"(-?\d+\.0)?", str(text)) for text in self.texts)
        return self.map(lambda text: text.removesuffix(".0")) if are_whole else self

    def sorted(self) -> "Column":
        """The same cells with no text unused, coded in their natural order."""
        used = np.flatnonzero(self.counts).tolist()
        order = sorted(used, key=lambda code: natural(str(self.texts[code])))
        ranks = np.zeros(len(self.texts), dtype=np.int64)
        ranks[order] = np.arange(len(order))
        return replace(self, codes=recode(self.codes, ranks), texts=[self.texts[c] for c in order])


def natural(text: str) -> tuple[float, str]:
    """A key that sorts 2 before 10, and numbers before words."""
    return len(text) if text.isdecimal() else math.inf, text


def coded(values: Iterable[Any]) -> tuple[Codes, list[Any]]:
    """Each value's place among the distinct values, and those."""
    index: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, values), np.int32), list(index)


def recode(codes: Codes, new: Any) -> Codes:
    """`new[codes]`, in the smallest type."""
    new = np.asarray(new, code_type(int(np.max(new, initial=0)) + 1))
    if np.array_equal(new, np.arange(len(new))):
        return codes.astype(new.dtype, copy=False)
    if codes.dtype == new.dtype == np.int8:  # Bytes are looked up without being widened.
        table = new.take(np.arange(256).astype(np.int8), mode="wrap").tobytes()
        return np.frombuffer(bytearray(codes.tobytes()).translate(table), np.int8)
    return new[codes]


def without_unused(texts: Sequence[str], *codes: Codes, kept: int = 0) -> tuple[Any, ...]:
    """The first `kept` texts and those in use, then each array's new codes. -2 and -1 stay."""
    used = np.arange(len(texts) + 2) < kept
    for each in codes:
        used[each] = True
    new = np.append(np.cumsum(used[:-2]) - 1, [-2, -1])
    return tuple(compress(texts, used)), *(recode(each, new) for each in codes)


def concatenate(columns: Sequence[Column]) -> Column:
    """The cells of one column after those of another."""
    new, texts = coded(text for column in columns for text in column.texts)
    parts = np.split(new, np.cumsum([len(column.texts) for column in columns[:-1]]))
    codes = [recode(column.codes, part) for column, part in zip(columns, parts, strict=True)]
    return Column(np.concatenate(codes), texts, all(column.is_numeric for column in columns))


def combine(columns: Sequence[Column], join: Callable[[list[str]], Any] = " | ".join) -> Column:
    """One column with a text for each combination of the cells of several."""
    if len(columns) == 1:
        return columns[0]
    codes, rows = coded(zip(*(column.tolist() for column in columns), strict=True))
    return Column(codes, rows).map(lambda row: join([*map(str, row)]))


def as_list(cells: Any) -> Any:
    """The cells of a column of pandas, polars or pyarrow as Python's values."""
    if hasattr(cells, "to_pylist"):
        is_map = hasattr(cells.type, "key_type")  # pyarrow gives a map as a list of pairs.
        return [dict(cell or ()) if is_map else cell for cell in cells.to_pylist()]
    return cells.to_list() if hasattr(cells, "to_list") else cells


def _factorized(values: Any) -> tuple[Codes, Sequence[Any]]:
    """Floats stay NumPy's, since 1.1 in single precision is 1.100000023841858 as Python's."""
    if hasattr(values, "factorize"):
        codes, distinct = values.factorize(use_na_sentinel=False)
        return codes, [*distinct.to_numpy()] if values.dtype.kind == "f" else distinct.tolist()
    if hasattr(values, "combine_chunks") and not values.type.num_fields:
        cells = values.dictionary_encode().combine_chunks()
        found = cells.dictionary
        distinct = [*found.to_numpy()] if found.type == "float32" else found.to_pylist()
        if not cells.null_count:
            return cells.indices.to_numpy(), distinct
        return cells.indices.cast("int32").fill_null(len(distinct)).to_numpy(), [*distinct, None]
    if isinstance(values, np.ma.MaskedArray):
        codes, distinct = _factorized(values.data)
        gap = np.int32(len(distinct))
        return np.where(np.ma.getmaskarray(values).ravel(), gap, codes), [*distinct, None]
    if not isinstance(values, np.ndarray):
        return coded(as_list(values))
    values = np.asarray(values).ravel()
    if values.dtype.kind not in "biuf" or not values.size:
        return coded(values)
    if values.dtype.kind in "iu" and (high := int(values.max())) - (low := int(values.min())) < 127:
        return (values - low).astype(np.int8), range(low, high + 1)
    distinct = np.unique(values)
    return distinct.searchsorted(values), [*distinct]
