"""The objects in JSON Lines, or in one JSON list."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.notes import quoted
from fusionerr.exceptions import BadValue

Record = dict[str, Any]

_START = re.compile(rb'\s*(?:(?:#|//)[^\n]*\n\s*)*(?:\{\s*["}\']|\[\s*[\[{])')
_GAP = re.compile(r"(?:[\s,\ufeff]|(?:#|//)[^\n]*)*+")
# An Inspect log is one object that holds all its samples.
_WHOLE_LOG = re.compile(r'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":')


class Number(str):
    """A number as the file spells it."""

    __slots__ = ()


def is_json(data: bytes) -> bool:
    return _START.match(data[:100_000]) is not None


def records(data: bytes, limit: limits.Limit | None = None) -> Iterator[tuple[int, Record]]:
    """Each object, with the line on which it starts. Numbers are kept as they are spelled."""
    limits.CELLS.check(data.count(b","))
    number = lru_cache(maxsize=2**12)(Number)
    decoder = json.JSONDecoder(
        parse_int=number,
        parse_float=number,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=_without_repeats,
    )
    text = data.decode()
    limit = limit or (limits.BYTES if _WHOLE_LOG.match(text) else limits.RECORD)
    position = _skip(text, 0)
    in_list = text.startswith("[", position) and text.startswith("{", _skip(text, position + 1))
    position = _skip(text, position + in_list)
    line, counted = 1, 0
    # The decoder sees only a window, so that it cannot build a record far past the limit.
    base, window = 0, text[: 2 * limit.most]
    while position < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if in_list and text[position] == "]":
            in_list, position = False, _skip(text, position + 1)
            continue
        if position - base > limit.most:
            base, window = position, text[position : position + 2 * limit.most]
        value, end = _decode(decoder, window, position - base, line, limit)
        end += base
        if not isinstance(value, dict):
            raise BadValue(f'line {line} is not an object such as {{"gold": 1, "answers": [1, 2]}}')
        yield line, value
        position = _skip(text, end)
    if in_list:
        raise BadValue(f"the file is cut off after line {line}: its list is never closed")


def _decode(
    decoder: json.JSONDecoder, text: str, start: int, line: int, limit: limits.Limit
) -> tuple[Any, int]:
    try:
        value, end = decoder.raw_decode(text, start)
    except json.JSONDecodeError as fault:
        reached = len(text) if fault.msg.startswith("Unterminated") else fault.pos
        limit.check(reached - start, f"line {line}")
        last = line + text.count("\n", start, fault.pos)
        raise BadValue(
            f"line {line} is cut off or is not JSON: {fault.msg.removesuffix(' at').lower()} "
            f"at line {last}, column {fault.colno}"
        ) from None
    except RecursionError:
        raise limits.DEPTH.refusal(f"line {line}") from None
    except KeyError as repeat:
        raise BadValue(f"line {line} has the field {quoted(repeat.args[0])} twice") from None
    limit.check(end - start, f"line {line}")
    if text.count("[", start, end) + text.count("{", start, end) > limits.DEPTH.most:
        limits.DEPTH.check(_depth(value), f"line {line}")
    return value, end


def _skip(text: str, position: int) -> int:
    return gap.end() if (gap := _GAP.match(text, position)) else position


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise KeyError(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return record


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [inner for inner in level if isinstance(inner, list | dict)]:
        depth += 1
        level = [v for inner in level for v in (inner.values() if type(inner) is dict else inner)]
    return depth
