"""NumPy's .npy and .npz files, read without unpickling."""

import io
import math
import zipfile
from dataclasses import replace
from tokenize import TokenError
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.arrays import given_truths, labels_in, read_array
from fusionerr.analysis.reading.ballots import Reading
from fusionerr.analysis.reading.names import ITEM, PROFILES, TRUTH, Options, find, key, named
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.sheet import distinct_names
from fusionerr.analysis.reading.truths import Truths, no_truth, truth_name
from fusionerr.exceptions import BadValue

Arrays = dict[str, NDArray[Any] | None]
"""The arrays of a file by name, with None for one that only unpickling could read."""


def load_npy(data: bytes) -> Arrays:
    return {"array": _array(io.BytesIO(data), len(data), "array")}


def load_npz(archive: zipfile.ZipFile) -> Arrays:
    arrays = {}
    limits.COLUMNS.check(len(archive.infolist()), "the number of arrays")
    for entry in archive.infolist():
        name = entry.filename.removesuffix(".npy")
        with archive.open(entry) as file:
            arrays[name] = _array(file, entry.file_size, name)
    return arrays


def _array(file: IO[bytes], size: int, name: str) -> NDArray[Any] | None:
    subject = f"array {quoted(name)}"
    try:
        first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise BadValue(f"{subject} has a damaged header") from None
    if dtype.hasobject:
        return None
    # NumPy allocates whatever shape the header claims, before it reads.
    limits.CELLS.check(max(math.prod(shape), *shape, 0), subject)
    if math.prod(shape) * dtype.itemsize > size - file.tell():
        raise BadValue(f"{subject} is cut off: its shape {shape} needs more data than it has")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _get(arrays: Arrays, name: str) -> NDArray[Any]:
    array = arrays[name]
    if array is None:
        raise BadValue(
            f"array {quoted(name)} holds pickled objects, which are never loaded; "
            "save it as numbers or text, with astype(float) or astype(str)"
        )
    if array.ndim == 0:
        raise BadValue(f"array {quoted(name)} is a single value")
    return array


def only_array(arrays: Arrays) -> NDArray[Any]:
    return _get(arrays, next(iter(arrays)))


def truth_array(arrays: Arrays, options: Options) -> tuple[str, NDArray[Any]]:
    """The array that is named as the truth, or else the only one that could be."""
    name = find(list(arrays), TRUTH, "truth", options.truth)
    unnamed = [
        n for n, a in arrays.items() if key(n).startswith("arr") and (a is None or a.ndim < 2)
    ]
    if name is None and len(unnamed) != 1:
        raise no_truth(list(arrays), "array")
    name = name or unnamed[0]
    return name, _get(arrays, name)


def read_arrays(arrays: Arrays, truths: Truths | None, options: Options, notes: Notes) -> Reading:
    """Profiles or labels, the truth, and perhaps the names of classes, members and items."""
    rest, told = dict(arrays), {}
    if truths is None and (options.needs_truth or truth_name(list(arrays), options, "array")):
        name, truth = truth_array(arrays, options)
        truths = given_truths(truth, options, notes)
        del rest[name]
        told["truth"] = name
    measures = {role: named(list(rest), name, role) for role, name in options.measure_names.items()}
    loaded: dict[str, Any] = {role: _get(rest, name) for role, name in measures.items()}
    options = replace(options, **loaded)
    rest = {name: array for name, array in rest.items() if name not in measures.values()}
    tables = [name for name, array in rest.items() if array is None or array.ndim > 1]
    outputs = find(list(rest), PROFILES, "answers", options.answers)
    if outputs is None and len(tables) != 1:
        raise BadValue(
            f"none of the arrays {listed(list(arrays))} is named 'profiles' or 'predictions'; "
            f"name the members' outputs with {option('answers')}"
        )
    outputs = outputs or tables[0]
    extras = {}
    for role, tiers in (
        ("item", (*ITEM, frozenset({"ids", "items"}))),
        ("member", (frozenset({"members", "membernames", "models"}),)),
        ("classes", (frozenset({"classes", "classnames"}),)),
    ):
        given = None if role == "classes" else getattr(options, role)
        if found := find([name for name in rest if name != outputs], tiers, role, given):
            extras[role] = _get(rest, found)
            del rest[found]
    notes.found("array", {"outputs": outputs} | told | measures)
    if others := [name for name in rest if name != outputs]:
        notes.dropped.append(f"the other arrays: {listed(others)}")

    table = _get(arrays, outputs)
    for role, axis in (("item", 0), ("member", 1)):
        if role in extras and extras[role].shape != table.shape[axis : axis + 1]:
            raise BadValue(
                f"the {role}s have shape {extras[role].shape}, but the outputs {table.shape}"
            )
    if options.classes is None:
        options = replace(options, classes=extras.get("classes"))
    items = labels_in(extras["item"], "the ids") if "item" in extras else None
    ballots = read_array(table, truths, options, notes, items)
    if "member" in extras:
        names = distinct_names(labels_in(extras["member"], "the members").names(), notes)
        unwanted = tuple(name for name in options.ignore if name in names)
        ballots = replace(ballots, members=names, unwanted=unwanted)
    return ballots, options
