"""Labels of any type as small whole numbers."""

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


def as_array(outputs: Any, name: str = "outputs") -> np.ndarray:
    """The outputs as an array in which no label has changed its type or its value."""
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


def code_labels(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each label's place among the distinct labels, and those, sorted. A missing label gets -1.

    The codes have the narrowest signed type that holds them.
    """
    array = as_array(labels, "labels")
    if array.dtype.kind in "iu" and array.size:
        low, high = int(array.min()), int(array.max())
        if high - low < _SPAN:
            return _code_range(array, low, high)
    if array.dtype.kind in "OT":
        return _code_objects(array)
    present = array == array
    classes = np.unique(array[present])
    codes = np.where(present, np.searchsorted(classes, array), ABSTAIN)
    return codes.astype(code_type(len(classes))), classes


def with_label(classes: np.ndarray, label: Any) -> np.ndarray:
    """The classes and one more, in their own type if that can hold it unchanged."""
    listed = classes.tolist()
    if listed and type(listed[0]) is type(_native(label)) and classes.dtype.kind in "biufUS":
        joined = np.append(classes, label)
        if joined.dtype.kind == classes.dtype.kind or joined.dtype.kind == "i":
            return joined
    return np.fromiter([*(classes if classes.dtype.kind in "mM" else listed), label], dtype=object)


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


def _code_objects(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells = array.ravel().tolist()
    try:
        places = dict.fromkeys(cells, ABSTAIN)
    except TypeError as unhashable:
        raise BadType(f"labels must be numbers, text or the like, got {unhashable}") from None
    classes = _sorted([_native(label) for label in places if not is_missing(label)])
    places.update((label, place) for place, label in enumerate(classes))
    codes = np.fromiter(map(places.__getitem__, cells), code_type(len(classes)), len(cells))
    return codes.reshape(array.shape), _typed(classes)


def _native(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.character) else label


def is_missing(label: Any) -> bool:
    """Whether the label is None, nan or the like."""
    try:
        return label is None or bool(label != label)
    except TypeError:
        # pandas.NA is neither equal nor unequal to itself.
        return True


def _sorted(labels: list[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (type(label).__name__, repr(label)))


def _typed(classes: list[Any]) -> np.ndarray:
    """An array of the classes: of a plain type where that keeps every one, else of objects."""
    kinds = set(map(type, classes))
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        with suppress(OverflowError):
            plain = np.array(classes)
            if plain.tolist() == classes:
                return plain
    return np.fromiter(classes, dtype=object, count=len(classes))
