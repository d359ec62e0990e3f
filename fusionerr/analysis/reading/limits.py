"""The limits on input. Each is checked before the work that it guards."""

from typing import NamedTuple

from fusionerr.exceptions import BadValue


class Limit(NamedTuple):
    """The largest amount allowed, and what it counts."""

    most: int
    unit: str

    def check(self, amount: int, subject: str = "the input") -> None:
        if amount > self.most:
            raise self.refusal(subject)

    def refusal(self, subject: str = "the input") -> BadValue:
        return BadValue(f"{subject} is past the limit of {self.most:,} {self.unit}")


BYTES = Limit(2**30, "bytes, once unpacked")
# A workbook is parsed in Python, a hundred times as slowly as text.
WORKBOOK_BYTES = Limit(2**28, "bytes for a workbook, once unpacked")
CELLS = Limit(200_000_000, "cells")
ROWS = Limit(50_000_000, "rows")
COLUMNS = Limit(20_000, "columns")
LINE = Limit(2**24, "bytes in a line")
RECORD = Limit(2**24, "characters in a record")
LABEL = Limit(100_000, "characters")
DEPTH = Limit(64, "levels of nesting")
