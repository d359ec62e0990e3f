"""The tables that an experiment yields."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Beside(NamedTuple):
    """Our number and the book's. The book's is text, so that ours can show as many decimals."""

    ours: float
    book: str

    def __str__(self) -> str:
        decimals = len(self.book.partition(".")[2])
        # Through 12 digits first, so that 0.99275 rounds up whichever way its last bit fell.
        return f"{self.ours * (1 + 1e-12):.{decimals}f} ({self.book})"


class Listing(NamedTuple):
    """A table. A cell is text, a number, a `Beside`, or None where there is nothing to say."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @property
    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]


Tables = Iterator[Listing]
