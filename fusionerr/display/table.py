"""A small table that reads well in a terminal and in a notebook."""

import html
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Table:
    """Cells are shown through `str`: the first column to the left, the others to the right."""

    header: Sequence[object]
    rows: Sequence[Sequence[object]]

    def __repr__(self) -> str:
        return "\n".join("  ".join(line).rstrip() for line in zip(*self.columns(), strict=True))

    def columns(self, to_right: Sequence[bool] = ()) -> list[list[str]]:
        """Each column's cells, header first, padded to one width on the screen.

        `to_right` says for each column whether it goes there, in place of the usual.
        """
        from rich.cells import cell_len

        columns: list[list[str]] = []
        for cells in zip(self.header, *self.rows, strict=True):
            texts = [str(cell) for cell in cells]
            width = max(map(cell_len, texts))
            gaps = {text: " " * (width - cell_len(text)) for text in texts}
            right = to_right[len(columns)] if to_right else bool(columns)
            columns.append([gaps[text] + text if right else text + gaps[text] for text in texts])
        return columns

    def _repr_html_(self) -> str:
        body = "".join(_row("td", row) for row in self.rows)
        return f"<table><thead>{_row('th', self.header)}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
