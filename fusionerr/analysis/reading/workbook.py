"""Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Coder, spell
from fusionerr.analysis.reading.names import TRUTH, Options, among
from fusionerr.analysis.reading.notes import Notes, listed, quoted
from fusionerr.analysis.reading.sheet import SAMPLE, Sheet, find_header, note_titles, tidy
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

_EXCEL_ROWS = limits.Limit(2**20, "rows")
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^<>]*><f[^<>]*>[^<]*</f><v>([^<]*)</v>')


def read_workbook(data: bytes, archive: zipfile.ZipFile, options: Options, notes: Notes) -> Sheet:
    """The table on the first visible sheet whose header has a usual name, or else on the first."""
    limits.WORKBOOK_BYTES.check(sum(entry.file_size for entry in archive.infolist()), "the file")
    for entry in archive.infolist():
        with archive.open(entry) as part:
            if b"<!DOCTYPE" in part.read(4096).replace(b"\0", b"") and ".xml" in entry.filename:
                raise BadValue("the workbook declares XML entities, which can grow without limit")
    openpyxl = require("openpyxl", "reading a workbook")
    with warnings.catch_warnings():
        # They concern styles and extensions, which are not read.
        warnings.simplefilter("ignore", UserWarning)
        try:
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        except Exception as fault:  # openpyxl has no error of its own for a damaged file.
            raise BadValue(f"the workbook is damaged ({quoted(fault)})") from None
        visible = [page for page in book.worksheets if page.sheet_state == "visible"]
        page = max(visible or book.worksheets, key=lambda p: _promise(p, options), default=None)
        if page is None or not any(_promise(page, options)):
            raise BadValue("the workbook is empty")
        if cell := _uncomputed(archive, page._worksheet_path):
            raise BadValue(
                f"cell {cell.decode()} holds a formula that was never computed; "
                "open the workbook in a spreadsheet and save it"
            )
        notes.read.append(f"sheet {quoted(page.title)}")
        if others := [name for name in book.sheetnames if name != page.title]:
            notes.dropped.append(f"the other sheets: {listed(others)}")
        return _table(page, options, notes)


def _uncomputed(archive: zipfile.ZipFile, sheet: str) -> bytes | None:
    """openpyxl saves no value with a formula. XlsxWriter saves 0, and asks for a calculation."""
    cells = archive.read(sheet)
    if found := _UNCOMPUTED.search(cells):
        return found[1]
    book = "xl/workbook.xml"
    if book not in archive.namelist() or b'fullCalcOnLoad="1"' not in archive.read(book):
        return None
    formulas = _FORMULA.findall(cells)
    computed = {column for column, _, value in formulas if value != b"0"}
    return next((column + row for column, row, _ in formulas if column not in computed), None)


def _rows(page: Any) -> Iterator[tuple[int, list[Any]]]:
    """The rows that are not empty, with their numbers."""
    # The size that a sheet states is often wrong, and would cut rows off or pad them.
    page.reset_dimensions()
    cells = 0
    rows = enumerate(page.iter_rows(values_only=True), 1)
    while True:
        try:
            number, row = next(rows)
        except StopIteration:
            return
        except Exception as fault:
            raise BadValue(f"sheet {quoted(page.title)} is damaged ({quoted(fault)})") from None
        _EXCEL_ROWS.check(number, "the sheet")
        limits.CELLS.check(cells := cells + len(row), "the sheet")
        values = ["" if value is None else _shown(value) for value in row]
        while values and values[-1] == "":
            values.pop()
        if values:
            yield number, values


def _shown(value: Any) -> Any:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return spell(value)


def _sample(page: Any) -> list[list[str]]:
    return [[str(value) for value in row] for _, row in islice(_rows(page), SAMPLE)]


def _promise(page: Any, options: Options) -> tuple[bool, bool, bool, bool]:
    rows = _sample(page)
    header = rows[find_header(rows, options)[0]] if rows else []
    marked = any(map(options.marks_header, header))
    truth = any(among(name, TRUTH) for name in header)
    return marked and len(header) > 2, truth, len(header) > 1 and len(rows) > 1, bool(rows)


def _table(page: Any, options: Options, notes: Notes) -> Sheet:
    sample = _sample(page)
    start, has_header = find_header(sample, options)
    note_titles(sample[:start], notes)
    width = len(sample[start]) if has_header else max(map(len, sample))
    coders = [Coder() for _ in range(width)]
    numbers = []
    for number, row in islice(_rows(page), start + has_header, None):
        if len(row) > width:
            raise BadValue(f"row {number} has a cell in column {len(row)}, which has no header")
        numbers.append(number)
        limits.CELLS.check(len(numbers) * width, "the sheet")
        for coder, value in zip(coders, chain(row, [""] * width), strict=False):
            coder.extend((value,))
    columns = [coder.column() for coder in coders]
    header = sample[start] if has_header else None
    return tidy(header, columns, lambda row: f"row {numbers[row]}", notes)
