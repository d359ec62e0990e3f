"""From a path to a table. A file's contents decide how it is read, as its name may be wrong."""

import codecs
import gzip
import io
import math
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.loading import json_text
from fusionerr.analysis.reading.loading.delimited import line_at, read_delimited
from fusionerr.analysis.reading.loading.grid import IsName
from fusionerr.analysis.reading.loading.memory import frame_table
from fusionerr.analysis.reading.loading.workbook import read_workbook
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.analysis.reading.table import Table
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK = 2**22
# The number of zstd among the methods of a zip archive.
_ZSTD = 93
# Gzipped data larger than this is measured before it is kept.
_KEPT_UNMEASURED = 2**27
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_UNREADABLE: dict[Any, str] = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as plain .xlsx or CSV",
    b"\x89HDF": "an HDF5 file; save its arrays with numpy.savez",
    b"%PDF-": "a PDF, not a table",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\x1f\x8b": "compressed twice; unpack it once",
    (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"): "a pickle, which is never loaded; save it as CSV",
}


def load(path: Path, is_name: IsName, notes: Notes, entry: str | None = None) -> Table:
    """The table in a file or a pipe. Of a plain zip archive, that in the `entry` of this name."""
    limits.BYTES.check(path.stat().st_size, "the file")
    with path.open("rb") as file:
        data = file.read() if path.is_file() else b"".join(_chunks(file))
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
        notes.read.append("compressed with gzip")
    for magic, kind in _UNREADABLE.items():
        if data.startswith(magic):
            raise BadValue(f"the file is {kind}")
    if data.startswith(b"\x93NUMPY"):
        return _arrays([("array", io.BytesIO(data), len(data))])
    if data.startswith(b"PAR1"):
        return frame_table(_parquet(data), notes)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with _unzipped(data) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names:
                return read_workbook(data, archive, is_name, notes)
            if names and all(name.endswith(".npy") for name in names):
                limits.COLUMNS.check(len(names), "the number of arrays")
                entries = archive.infolist()
                return _arrays([(e.filename[:-4], archive.open(e), e.file_size) for e in entries])
            if {"header.json", "_journal/start.json"} & {*names} or path.suffix == ".eval":
                return _eval(archive)
            if not (found := [name for name in names if Path(name).name == entry]):
                raise BadValue("the archive is neither .xlsx, .npz nor .eval; unpack it first")
            data = archive.read(found[0])
    data = _as_utf8(data, notes)
    has_lines = not {".jsonl", ".ndjson"}.isdisjoint(path.suffixes[-2:])
    if json_text.is_json(data) or has_lines or ".json" in path.suffixes[-2:]:
        table = Table.of_records(json_text.records(data), "line")
        is_lone = len(table) == 1 and data[:1000].lstrip()[:1] != b"["
        return replace(table, lone="jsonl" if has_lines else "json") if is_lone else table
    return read_delimited(data, is_name, notes)


def _chunks(stream: Any) -> Iterator[bytes]:
    total = 0
    for chunk in iter(partial(stream.read, _CHUNK), b""):
        limits.BYTES.check(total := total + len(chunk), "the file")
        yield chunk


def _gunzip(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            head = file.read(_KEPT_UNMEASURED)
            limits.BYTES.check(len(head), "the file")
            if len(head) < _KEPT_UNMEASURED:
                return head
            # The size that gzip states refuses most large files at once, but it can be too low.
            limits.BYTES.check(int.from_bytes(data[-4:], "little"), "the size that gzip states")
            file.seek(0)
            size = sum(map(len, _chunks(file)))
            file.seek(0)
            return file.read(size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as fault:
        raise BadValue(f"the gzip data is cut off or damaged ({fault})") from None


@contextmanager
def _unzipped(data: bytes) -> Iterator[Any]:
    """An archive within the limit. `zipfile` reads no more of an entry than its stated size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            limits.BYTES.check(sum(entry.file_size for entry in entries), "the file")
            for entry in entries:
                if entry.header_offset < 0:
                    raise zipfile.BadZipFile("an entry starts before the file does")
                # Other methods unpack without bound before the stated size is applied.
                plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                plain |= entry.compress_type == _ZSTD and entry.filename.endswith(".json")
                if entry.flag_bits & 1 or not plain:
                    raise BadValue("the archive is encrypted, or packed by an unusual method")
            yield archive
    except (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, NotImplementedError) as fault:
        raise BadValue(f"the archive is cut off or damaged ({fault})") from None


def _entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Inspect packs a large entry as several frames of zstd, of which `zipfile` reads only one."""
    if entry.compress_type != _ZSTD:
        return archive.read(entry)
    raw: Any = copy(entry)
    raw.compress_type, raw.file_size, raw.CRC = zipfile.ZIP_STORED, entry.compress_size, None
    with archive.open(raw) as packed, zstd.open(packed) as file:
        data = file.read(entry.file_size)
    if zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile(f"in {quoted(entry.filename)}")
    return data


def _eval(archive: Any) -> Table:
    """Inspect's archive as the one record that its JSON log is, less the transcripts."""

    def record(name: str) -> dict[str, Any]:
        data = _as_utf8(_entry(archive, archive.getinfo(name)), Notes())
        fields = next(json_text.records(data, limits.BYTES), (0, {}))[1]
        return fields | {"events": None, "attachments": None}

    names = dict.fromkeys(name for name in archive.namelist() if name.endswith(".json"))
    header = record("header.json") if "header.json" in names else {}
    samples = [record(name) for name in names if name.startswith("samples/")]
    log = {"version": 2, "status": "", "eval": {}, **header, "samples": samples}
    return Table.of_records([(1, log)], "log")


def _parquet(data: bytes) -> Any:
    arrow, parquet = (require(name, "reading Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        file = parquet.ParquetFile(arrow.BufferReader(data))
        groups = [file.metadata.row_group(j) for j in range(file.num_row_groups)]
        limits.ROWS.check(file.metadata.num_rows, "the table")
        limits.BYTES.check(sum(group.total_byte_size for group in groups), "the file")
        cells = (group.column(j).num_values for group in groups for j in range(group.num_columns))
        limits.CELLS.check(sum(cells), "the table")
        return file.read()
    except (arrow.ArrowException, OSError) as fault:
        raise BadValue(f"the Parquet file is cut off or damaged ({quoted(fault)})") from None


def _arrays(files: list[tuple[str, IO[bytes], int]]) -> Table:
    """The arrays in these files, each with its name and its size. Single values are passed over."""
    arrays = {name: _array(file, size, f"array {quoted(name)}") for name, file, size in files}
    if not (cells := {name: each for name, each in arrays.items() if each is None or each.ndim}):
        raise BadValue("every array is a single value")
    return Table(cells, noun="array")


def _array(file: IO[bytes], size: int, subject: str) -> NDArray[Any] | None:
    """None for an array that only unpickling could read."""
    try:
        first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise BadValue(f"{subject} has a damaged header") from None
    if dtype.hasobject:
        return None
    # NumPy allocates whatever shape the header states, before it reads.
    limits.CELLS.check(max(math.prod(shape), *shape, 0), subject)
    file.seek(0)
    with suppress(ValueError):
        if math.prod(shape) * dtype.itemsize <= size:
            return npy.read_array(file, allow_pickle=False)
    raise BadValue(f"{subject} is cut off: its shape {shape} needs more data than it has")


def _as_utf8(data: bytes, notes: Notes) -> bytes:
    """Text in UTF-8 with no byte-order mark, whose lines end in LF or CRLF."""
    if b"\0" in data[:400] or not data.isascii():
        data = _decoded(data, notes).removeprefix(codecs.BOM_UTF8)
    data = data.removesuffix(b"\x1a")
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (zero := data.find(b"\0")) >= 0:
        raise BadValue(f"{line_at(data, zero)} holds a zero byte, so the file is not text")
    if data.startswith(b"```") and data.rstrip().endswith(b"\n```"):
        # The line break stays, so that lines keep their numbers.
        data = data.rstrip()[data.index(b"\n") : -3]
    if not data or data.isspace():
        raise BadValue("the file is empty")
    return data


def _decoded(data: bytes, notes: Notes) -> bytes:
    # Any table in UTF-16 or UTF-32 has zero bytes, in its separators and line ends.
    is_wide = data.count(b"\0", 0, 4000) > data.count(b"\n", 0, 4000) / 2 and b"\0" in data
    try:
        if not is_wide and data.decode():
            return data
    except UnicodeDecodeError as fault:
        # Read as Windows-1252, the sound part of such a file would turn into other labels.
        if not data[: fault.start].isascii():
            cause = "is not UTF-8, though the text before it is; save the file as UTF-8"
            raise BadValue(f"{line_at(data, fault.start)} {cause}") from None
    from charset_normalizer import from_bytes

    encodings = _ENCODINGS if is_wide else ["cp1252"]
    found = from_bytes(data, cp_isolation=encodings, threshold=math.inf).best()
    if found is None:
        raise BadValue("the file is not text in UTF-8, UTF-16, UTF-32 or Windows-1252")
    name = found.encoding.upper().replace("_", "-").replace("CP", "Windows-")
    notes.read.append(f"encoded in {name}")
    return str(found).encode()
