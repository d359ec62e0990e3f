"""From a path to bytes, and from bytes to UTF-8: compression, archives and encodings."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

_CHUNK = 2**22
_ZSTD = 93
_KEPT_UNCOUNTED = 2**27

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as plain .xlsx or CSV",
    b"\x89HDF": "an HDF5 file; save its arrays with numpy.savez",
    b"%PDF-": "a PDF, not a table",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\x1f\x8b": "compressed twice; unpack it once",
    **{
        bytes([0x80, protocol]): "a pickle, which is never loaded; save it as CSV or .npz"
        for protocol in range(2, 6)
    },
}


def load(path: Path, notes: Notes) -> bytes:
    """The contents of a file or a pipe, unpacked if they are gzipped."""
    limits.BYTES.check(path.stat().st_size, "the file")
    with path.open("rb") as file:
        data = file.read() if path.is_file() else _drain(file)
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
        notes.read.append("compressed with gzip")
    for magic, kind in _FOREIGN.items():
        if data.startswith(magic):
            raise BadValue(f"the file is {kind}")
    return data


def _drain(pipe: io.BufferedIOBase) -> bytes:
    kept = io.BytesIO()
    while chunk := pipe.read(_CHUNK):
        kept.write(chunk)
        limits.BYTES.check(kept.tell())
    return kept.getvalue()


def _gunzip(data: bytes) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            head = file.read(_KEPT_UNCOUNTED)
            # The size that gzip records can be wrong, so the rest is counted before it is kept.
            size = len(head)
            if size == _KEPT_UNCOUNTED:
                limits.BYTES.check(int.from_bytes(data[-4:], "little"), "the size that gzip states")
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                limits.BYTES.check(size, "the file")
            limits.BYTES.check(size, "the file")
            if size == len(head):
                return head
            file.seek(0)
            return file.read(size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as fault:
        raise BadValue(f"the gzip data is cut off or damaged ({fault})") from None


@contextmanager
def unzipped(data: bytes) -> Iterator[zipfile.ZipFile]:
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
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as fault:
        raise BadValue(f"the archive is cut off or damaged ({fault})") from None


def unpacked(archive: zipfile.ZipFile, name: str, data: bytes) -> bytes:
    """An entry of the archive in `data`. `zipfile` knows zstd only from Python 3.14."""
    entry = archive.getinfo(name)
    if entry.compress_type != _ZSTD:
        return archive.read(entry)
    arrow = require("pyarrow", "reading an archive packed by zstd")
    # The entry's own header has 30 bytes, which end in the lengths of two more fields.
    start = entry.header_offset + 30
    start += sum(int.from_bytes(data[at : at + 2], "little") for at in (start - 4, start - 2))
    with suppress(OSError, ValueError):
        packed = data[start : start + entry.compress_size]
        found = arrow.decompress(packed, entry.file_size, "zstd", asbytes=True)
        if zlib.crc32(found) == entry.CRC:
            return bytes(found)
    raise zipfile.BadZipFile(f"in {quoted(name)}")


def parquet_table(data: bytes) -> Any:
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


def as_utf8(data: bytes, notes: Notes) -> bytes:
    """Text in UTF-8 with no byte-order mark, whose lines end in LF or CRLF."""
    encoding = _wide_encoding(data)
    if encoding is None and not data.isascii() and not _is_utf8(data):
        encoding = "Windows-1252"
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except UnicodeDecodeError as fault:
            raise BadValue(
                f"byte {fault.start:,} is neither UTF-8 nor {encoding}; save the file as UTF-8"
            ) from None
        notes.read.append(f"encoded in {encoding}")
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (zero := data.find(b"\0")) >= 0:
        raise BadValue(f"line {line_at(data, zero)} holds a zero byte, so the file is not text")
    if data.startswith(b"```") and data.rstrip().endswith(b"\n```"):
        # The line break stays, so that lines keep their numbers.
        data = data.rstrip()[data.index(b"\n") : -3]
    if not data or data.isspace():
        raise BadValue("the file is empty")
    return data


def line_at(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if max(even, odd) > min(len(data), 400) / 4 + min(even, odd):
        return "UTF-16-LE" if odd > even else "UTF-16-BE"
    return None


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError as fault:
        # Read as Windows-1252, the sound part of such a file would turn into other labels.
        if not data[: fault.start].isascii():
            line = line_at(data, fault.start)
            raise BadValue(
                f"line {line} is not UTF-8, though the text before it is; save the file as UTF-8"
            ) from None
        return False
    return True
