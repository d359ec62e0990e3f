"""Labels of any type as small whole numbers, equal where Python finds the labels equal."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from fusionerr.exceptions import BadType, BadValue

#: The code of a missing vote.
ABSTAIN = -1

# Whole-number labels within this span are coded by subtraction, with no sort.
_SPAN = 2**15
# Floats hold every whole number below this.
_EXACT = 2.0**53
# The usual names of the columns that hold items, truths, a long table's members or its votes.
_NO_MEMBER = re.compile(
    r"""
      (item|task|question|problem|example|instance|image|object|doc|sample|row|unique|u|uu|q)? id
    | item | task | question | problem | index | idx | unnamed0 | fold | split | seed | difficulty
    | (ground)?truth | gold(label|answer)? | ytrue | (true|correct)(label|class|answer) | target
    | (member|worker|annotator|rater|voter|labell?er)(id)?
    | label | class | answer | vote | prediction | response | annotation | rating
    """,
    re.VERBOSE,
)


def as_array(outputs: Any, name: str = "outputs") -> np.ndarray:
    """The outputs as an array in which no label has changed its type or its value."""
    if isinstance(outputs, list | tuple) and np.ma.MaskedArray in map(type, outputs):
        outputs = [as_array(row, name) for row in outputs]
    if np.ma.is_masked(outputs):
        return np.where(outputs.mask, np.array(None), outputs.data.astype(object))
    if hasattr(outputs, "iloc") and outputs.ndim == 2 and len(set(outputs.dtypes)) > 1:
        # A frame would cast its columns to one type, and round long whole numbers to floats.
        return np.asarray(outputs.astype(object))
    try:
        array = np.asarray(outputs)
    except ValueError:
        raise BadValue(
            f"{name} must have the same length in every row, got ragged rows; "
            "write None for a missing vote"
        ) from None
    # Among strings NumPy spells 1 as "1" and nan as "nan"; among floats it rounds 10**18 + 1.
    if isinstance(outputs, list | tuple) and array.dtype.kind in "USf" and array.ndim < 3:
        return np.array(outputs, dtype=object)
    # Beside a gap or a float, other tables and series round long whole numbers too.
    is_foreign = not isinstance(outputs, np.ndarray | list | tuple) and array.dtype.kind == "f"
    if is_foreign and array.ndim in (1, 2) and (np.abs(array) >= _EXACT).any():
        return _exactly(outputs, array)
    return array


def _exactly(outputs: Any, rounded: np.ndarray) -> np.ndarray:
    if hasattr(outputs, "iloc"):
        return np.asarray(outputs.astype(object))
    if hasattr(outputs, "to_pydict"):
        return np.array([*outputs.to_pydict().values()], dtype=object).T
    lister = next((name for name in ("rows", "to_list", "to_pylist") if hasattr(outputs, name)), "")
    return np.array(getattr(outputs, lister)(), dtype=object) if lister else rounded


def check_wide(table: Any, name: str) -> None:
    """Refuse a table whose column names show that it holds more than the members' votes."""
    for column in getattr(table, "column_names", getattr(table, "columns", ())):
        if _NO_MEMBER.fullmatch(re.sub(r"[\W_]", "", str(column).lower())):
            raise BadValue(
                f"{name} must have a row for each item and a column for each member, but "
                f"{column!r} is no member's name; pivot a long table, which has a row for each "
                "vote, and drop ids and truths. If it is a member, rename it"
            )


def code_labels(labels: Any, *, keep_blank: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each label's place among the distinct labels, and those, sorted. A missing label gets -1.

    So does a text that is empty or all spaces, unless `keep_blank`. The codes have the narrowest
    signed type that holds them.
    """
    array = as_array(labels, "labels")
    if array.dtype.kind in "iu" and array.size:
        low, high = int(array.min()), int(array.max())
        if high - low < _SPAN:
            return _code_range(array, low, high)
    if array.dtype.kind in "OT":
        return _code_objects(array, keep_blank)
    present = array == array
    if array.dtype.kind in "US" and not keep_blank:
        present = (np.strings.str_len(array) > 0) & ~np.strings.isspace(array)
    classes = np.unique(array[present])
    codes = np.where(present, np.searchsorted(classes, array), ABSTAIN)
    return codes.astype(code_type(len(classes))), classes


def decoded(classes: np.ndarray, codes: np.ndarray, missing: Any = None) -> np.ndarray:
    """The codes' labels, with `missing` for -1: in the classes' type if that holds it unchanged."""
    if not (codes == ABSTAIN).any():
        return classes[codes]
    listed = classes.tolist()
    if listed and type(listed[0]) is type(_native(missing)) and classes.dtype.kind in "biufUS":
        joined = np.append(classes, missing)
        if joined.dtype.kind == classes.dtype.kind or joined.dtype.kind == "i":
            return joined[codes]
    labels = [*(classes if classes.dtype.kind in "mM" else listed), missing]
    return np.fromiter(labels, dtype=object)[codes]


def code_type(classes: int) -> np.dtype:
    """The narrowest signed type that holds the codes of so many classes."""
    return np.min_scalar_type(-max(classes, 1))


def _code_range(array: np.ndarray, low: int, high: int) -> tuple[np.ndarray, np.ndarray]:
    size = high - low + 1
    codes = array.astype(code_type(size))
    # Both casts wrap round in the same way, so the difference is right.
    codes -= np.array(low, array.dtype).astype(codes.dtype)
    flat = codes.ravel(order="K")
    seen = np.bincount(flat[: 4 * _SPAN], minlength=size) > 0
    if not seen.all():
        seen[flat] = True
        codes = (np.cumsum(seen) - 1).astype(codes.dtype)[codes]
    return codes, np.array([low + int(step) for step in np.flatnonzero(seen)], array.dtype)


def _code_objects(array: np.ndarray, keep_blank: bool) -> tuple[np.ndarray, np.ndarray]:
    cells = array.ravel().tolist()
    try:
        places = dict.fromkeys(cells, ABSTAIN)
    except TypeError as unhashable:
        raise BadType(f"labels must be numbers, text or the like, got {unhashable}") from None
    classes = [_native(label) for label in places if not is_missing(label, keep_blank)]
    try:
        classes = sorted(classes)
    except TypeError:
        classes.sort(key=lambda label: (type(label).__name__, repr(label)))
    places.update((label, place) for place, label in enumerate(classes))
    codes = np.fromiter(map(places.__getitem__, cells), code_type(len(classes)), len(cells))
    return codes.reshape(array.shape), _typed(classes)


def _native(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.character) else label


def is_missing(label: Any, keep_blank: bool = False) -> bool:
    """Whether the label is None, nan or the like, or a text that is empty or all spaces."""
    if isinstance(label, str | bytes):
        return not (keep_blank or label.strip())
    try:
        return label is None or bool(label != label)
    except TypeError:
        # pandas.NA is neither equal nor unequal to itself.
        return True


def _typed(classes: list[Any]) -> np.ndarray:
    """An array of the classes: of a plain type where that keeps every one, else of objects."""
    types = set(map(type, classes))
    if types <= {int, float} or types in ({str}, {bool}):
        with suppress(OverflowError):
            plain = np.array(classes)
            if plain.tolist() == classes:
                return plain
    return np.fromiter(classes, dtype=object, count=len(classes))


def shortlist(codes: np.ndarray) -> np.ndarray:
    """Number each row's answers from 0, so that open answers need L classes. Blanks stay -1."""
    order = np.argsort(codes, axis=1)
    ranked = np.take_along_axis(codes, order, axis=1)
    is_new = ranked != ABSTAIN
    is_new[:, 1:] &= ranked[:, 1:] != ranked[:, :-1]
    slots = np.empty(codes.shape, np.int32)
    np.put_along_axis(slots, order, np.cumsum(is_new, axis=1, dtype=np.int32) - 1, axis=1)
    return slots
