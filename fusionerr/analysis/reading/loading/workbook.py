"""Excel workbooks, read row by row so that a sheet's stated size takes no memory."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.cells import spell
from fusionerr.analysis.reading.loading.grid import IsName, code_rows, extent, find_head, tidy
from fusionerr.analysis.reading.names import TRUTH, any_among
from fusionerr.analysis.reading.notes import Notes, listed, quoted
from fusionerr.analysis.reading.table import Table
from fusionerr.exceptions import BadValue
from fusionerr.extras import require

_EXCEL_ROWS = limits.Limit(2**20, "rows")
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^<>]*><f[^<>]*>[^<]*</f><v>([^<]*)</v>')


def read_workbook(data: bytes, archive: Any, is_name: IsName, notes: Notes) -> Table:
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
        page = max(visible or book.worksheets, key=lambda p: _rank(p, is_name), default=None)
        if page is None or not (head := find_head(_rows(page), is_name)):
            raise BadValue("the workbook is empty")
        if cell := _uncomputed(archive, page._worksheet_path):
            way = "open the workbook in a spreadsheet and save it"
            raise BadValue(f"cell {cell.decode()} holds a formula that was never computed; {way}")
        notes.read.append(f"sheet {quoted(page.title)}")
        if others := [name for name in book.sheetnames if name != page.title]:
            notes.dropped.append(f"the other sheets: {listed(others)}")
        width = head.width if head.header else max(map(len, head.below))
        rows = (row for row in _rows(page) if head.below and row[0] >= head.start)
        return tidy(head, *code_rows(rows, width, 0, "row"), notes)


def _uncomputed(archive: Any, sheet: str) -> bytes | None:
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
    """The rows up to the last that is not empty, with their numbers."""
    # The size that a sheet states is often wrong, and would cut rows off or pad them.
    page.reset_dimensions()
    cells = last = 0
    try:
        for number, row in enumerate(page.iter_rows(values_only=True), 1):
            _EXCEL_ROWS.check(number, "the sheet")
            limits.CELLS.check(cells := cells + len(row), "the sheet")
            values = [*map(_shown, row)]
            if length := extent(values):
                yield from ((empty, []) for empty in range(last + 1, number))
                yield (last := number), values[:length]
    except BadValue:
        raise
    except Exception as fault:
        raise BadValue(f"sheet {quoted(page.title)} is damaged ({quoted(fault)})") from None


def _shown(value: Any) -> Any:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else spell(value)


def _rank(page: Any, is_name: IsName) -> tuple[bool, ...]:
    """How likely a sheet is to hold the table."""
    if not (head := find_head(_rows(page), is_name)):
        return ()
    header = head.header or head.below[0]
    is_table = len(header) > 1 and bool(head.below)
    return any(map(is_name, header)) and len(header) > 2, any_among(header, TRUTH), is_table
