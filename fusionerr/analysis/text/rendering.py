"""A report's sections as text and as HTML. Whatever a user's file holds stays text in both."""

import html
import shlex
import textwrap
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import NamedTuple

from rich.cells import cell_len

from fusionerr.display.table import Table

WIDTH = 100
INDENT = "  "

#: Styles a text whose role is "title", "header", "note" or its section's key.
Style = Callable[[str, str], str]


class Note(str):
    """A line of small print."""


class Command(str):
    """A line to be copied into a shell."""


class Section(NamedTuple):
    """Paragraphs, notes and tables under a title, which may be empty."""

    key: str
    title: str
    blocks: list[str | Table]


def as_text(
    sections: list[Section],
    width: int = WIDTH,
    height: int | None = None,
    style: Style = lambda text, _: text,
) -> str:
    """Empty lines part the sections, unless they would push the text past `height`."""
    parts = ["\n".join(_lines(section, width, style)) for section in sections]
    spaced = "\n\n".join(parts)
    return spaced if height is None or spaced.count("\n") + 1 < height else "\n".join(parts)


def _lines(section: Section, width: int, style: Style) -> Iterator[str]:
    """The title takes no line of its own: it opens the first paragraph, or heads the table."""
    title, indent = section.title, INDENT if section.title else ""
    for block in section.blocks:
        if isinstance(block, Table):
            rows = [[f"{indent}{name}", *cells] for name, *cells in block.rows]
            table = Table([title or f"{indent}{block.header[0]}", *block.header[1:]], rows)
            roles = cycle(["header", *[section.key] * len(rows)])
            lines = [*zip(_folded(table, width), roles, strict=False)]
        elif isinstance(block, Command):
            lines = [(line, section.key) for line in _continued(block, width)]
        else:
            opening = f"{title}. " if title else indent
            role = "note" if isinstance(block, Note) else section.key
            wrapper = textwrap.TextWrapper(width, opening, indent, break_on_hyphens=False)
            lines = [(line, role) for line in wrapper.wrap(block)]
        for line, role in lines:
            yield (title and style(title, "title")) + style(line.removeprefix(title), role)
            title = ""


def _continued(command: str, width: int) -> list[str]:
    """The command on as many lines as it needs, each but the last ending in a backslash."""
    lines = [INDENT[1:]]
    for word in map(shlex.quote, shlex.split(command)):
        if cell_len(f"{lines[-1]} {word} \\") > width:
            lines[-1:] = [f"{lines[-1]} \\", INDENT]
        lines[-1] += f" {word}"
    return lines


def _folded(table: Table, width: int) -> list[str]:
    """The table's lines. Columns that do not fit follow below, with the first one repeated."""
    names, *columns = table.columns()
    parts = [names]
    for column in columns:
        if parts[-1] is not names and cell_len(f"{parts[-1][0]}  {column[0]}") > width:
            parts.append(names)
        parts[-1] = [f"{line}  {cell}" for line, cell in zip(parts[-1], column, strict=True)]
    return [line.rstrip() for part in parts for line in part]


def as_html(sections: list[Section], level: int) -> str:
    """Titles become headings of the given level."""
    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<h{level}>{html.escape(section.title)}</h{level}>")
        for block in section.blocks:
            if isinstance(block, Table):
                table = block._repr_html_()
                parts.append(f'<div class="{section.key}" style="overflow-x: auto">{table}</div>')
            elif isinstance(block, Command):
                parts.append(f"<pre>{html.escape(block)}</pre>")
            elif isinstance(block, Note):
                parts.append(f"<p><small>{html.escape(block)}</small></p>")
            else:
                parts.append(f'<p class="{section.key}">{html.escape(block)}</p>')
    # These classes keep a notebook from typesetting what stands between two dollar signs.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"
