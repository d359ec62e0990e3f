"""The fast route through the usual large file: rows of equal length, and short cells.

A cell's bytes are loaded as whole words, so a block of cells is coded without making a string of
any but the distinct ones. Whatever is irregular is left to a full parser.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusionerr._extras import require
from fusionerr.analysis.reading.column import Codes, Column
from fusionerr.rules.coding import code_type

_BLOCK = 2**17
_LONGEST = 48
_MASKS = np.array([2 ** (8 * length) - 1 for length in range(9)], dtype="<u8")
_PLAIN = bytes([ord("\n"), *range(ord("#"), ord("~") + 1)])
_QUOTED = re.compile(r' *"([^"]*)"\s*')


class Cells(NamedTuple):
    """A block's bytes, with zeros after them, and where its cells lie: (rows, columns)."""

    padded: bytes
    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]

    def coded(self, columns: list[int] | slice) -> tuple[Codes, NDArray[np.uint64]]:
        """A code for each cell of those columns, (columns, rows), and the words of each code."""
        starts, lengths = self.starts[:, columns], self.lengths[:, columns]
        longest = max(int(lengths.max()), 1)
        size = min(1 << (longest - 1).bit_length(), 8)
        # A word starts at every byte.
        places = len(self.padded) - size + 1
        everywhere = np.ndarray(places, f"<u{size}", self.padded, strides=(1,)).copy()
        masks = _MASKS[: size + 1].astype(everywhere.dtype)
        words = [everywhere[offset:].take(starts) for offset in range(0, longest, size)]
        if lengths.min() < size * len(words):
            for j, word in enumerate(words):
                word &= masks.take(lengths - j * size if j else lengths, mode="clip")
        codes, distinct = _code([word.ravel() for word in words])
        return codes.reshape(starts.shape).T, distinct.astype(np.uint64)


class Characters(NamedTuple):
    """A block whose every cell is one byte, as digits and letters are: (rows, columns)."""

    table: NDArray[np.uint8]

    def coded(self, columns: list[int] | slice) -> tuple[Codes, NDArray[np.uint64]]:
        chosen = self.table[:, columns].T.copy()
        lowest = chosen.min()
        chosen -= lowest
        # A byte between those that occur is a text that no cell holds.
        distinct = np.arange(int(chosen.max()) + 1, dtype=np.uint64) + lowest
        return chosen.view(np.int8), distinct[:, None]


def split_short_cells(data: bytes, separator: str, varied: list[bool]) -> list[Column] | None:
    """The columns, or None if a row has another width, a cell is long or a quote is at work.

    `varied` marks the columns of ids. They are coded apart, which keeps the labels' codes small.
    """
    groups = [[j for j, many in enumerate(varied) if many == kind] for kind in set(varied)]
    # A run of columns is taken without a copy.
    picks = [slice(g[0], g[-1] + 1) if g[-1] - g[0] < len(g) else g for g in groups]
    blocks = []
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK)
        end = len(data) if end < 0 else end
        block = data[start:end], ord(separator), len(varied)
        cells = _characters(*block) or _cells(*block)
        if cells is None:
            return None
        blocks.append([cells.coded(pick) for pick in picks])
        start = end + 1

    columns: dict[int, Column] = {}
    for group, coded in zip(groups, zip(*blocks, strict=True), strict=True):
        joined = _joined(coded)
        if joined is None:
            return None
        columns.update(zip(group, joined, strict=True))
    return [columns[j] for j in range(len(varied))]


def _joined(blocks: Sequence[tuple[Codes, NDArray[np.uint64]]]) -> list[Column] | None:
    """Whole columns, from blocks that each have codes of their own."""
    longest = max(distinct.shape[1] for _, distinct in blocks)
    found = np.concatenate([np.pad(d, [(0, 0), (0, longest - d.shape[1])]) for _, d in blocks])
    cells = _texts(*_code(list(found.T)))
    if cells is None:
        return None
    known = np.split(cells.codes, np.cumsum([len(distinct) for _, distinct in blocks])[:-1])
    table = np.hstack([new.take(codes) for new, (codes, _) in zip(known, blocks, strict=True)])
    if len(table) == 1 or len(cells.texts) < 128:
        return [Column(codes, cells.texts) for codes in table]
    return [_compact(codes, cells.texts) for codes in table]


def _texts(codes: Codes, distinct: NDArray[np.uint64]) -> Column | None:
    cells = distinct.astype("<u8").view(f"S{8 * distinct.shape[1]}").ravel()
    joined = b"\n".join(cells.tolist())
    texts = joined.decode().split("\n")
    if not joined.translate(None, _PLAIN):
        return Column(codes, texts)
    for i, text in enumerate(texts):
        if '"' in text:
            if not (match := _QUOTED.fullmatch(text)):
                return None
            texts[i] = match[1]
    return Column.spelled(codes, texts)


def _characters(block: bytes, separator: int, width: int) -> Characters | None:
    if (len(block) + 1) % (2 * width):
        return None
    rows = np.frombuffer(block + b"\n", dtype=np.uint8).reshape(-1, 2 * width)
    table, ends = rows[:, ::2].copy(), np.array([separator] * (width - 1) + [ord("\n")], np.uint8)
    lowest, highest = table.min(), table.max()
    plain = ord("0") <= lowest and highest <= ord("z") and not lowest <= separator <= highest
    return Characters(table) if plain and (rows[:, 1::2] == ends).all() else None


def _cells(block: bytes, separator: int, width: int) -> Cells | None:
    padded = block + b"\n" + bytes(_LONGEST + 8)
    chars = np.frombuffer(padded, dtype=np.uint8)
    breaks = chars == ord("\n")
    ends = np.flatnonzero(breaks | (chars == separator))
    if len(ends) != width * np.count_nonzero(breaks) or not breaks[ends[width - 1 :: width]].all():
        return None
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    lengths = ends - starts
    lengths[width - 1 :: width] -= chars[ends[width - 1 :: width] - 1] == ord("\r")
    if lengths.max() > _LONGEST:
        return None
    return Cells(padded, starts.reshape(-1, width), lengths.reshape(-1, width))


def _code(words: list[NDArray[Any]]) -> tuple[Codes, NDArray[Any]]:
    """A code for each cell, and the words of each code, from the first words, the second, ..."""
    codes, distinct = _factorize(words[0])
    cells = distinct[:, None]
    for word in words[1:]:
        more, distinct = _factorize(word)
        codes, pairs = _factorize(codes.astype(np.intp) * len(distinct) + more)
        cells = np.column_stack([cells[pairs // len(distinct)], distinct[pairs % len(distinct)]])
    return codes, cells


def _factorize(values: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """Codes into the distinct values. Small values index a table, which is faster than hashing."""
    if values.max() >= len(values):
        codes, distinct = require("pandas", "reading a table").factorize(values)
        return codes.astype(code_type(len(distinct))), distinct
    places = values.astype(np.intp)
    seen = np.bincount(places) > 0
    distinct = np.flatnonzero(seen).astype(values.dtype)
    return (np.cumsum(seen) - 1).astype(code_type(len(distinct))).take(places), distinct


def _compact(codes: Codes, texts: list[Any]) -> Column:
    """A column need not carry the million texts of another."""
    own, used = _factorize(codes)
    return Column(own, [texts[code] for code in used.tolist()])
