"""Paths into a record: a name, names joined by dots, or JMESPath."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jmespath
import numpy as np
from jmespath.visitor import TreeInterpreter

from fusionerr.analysis.reading.cells import ABSENT, LISTS
from fusionerr.analysis.reading.loading.json_text import Number
from fusionerr.analysis.reading.names import key
from fusionerr.analysis.reading.notes import option, quoted
from fusionerr.exceptions import BadValue

#: How a refusal tells the user to say where the answers are.
NAME_THE_ANSWERS = (
    f"name the list of answers with {option('answers')}, which may be a path such as "
    "'samples[*].text', 'pairs[*][0]' or '*.text'"
)
_SYNTAX = re.compile(r'[\[*|{"]|\w\(')


def follow(record: Any, path: str | None) -> Any:
    """What the path leads to, or `ABSENT`.

    >>> follow({"all": [["7", 120], [None, 80]]}, "all[*][0]")
    ['7', None]
    >>> follow({"a": {"text": "7"}, "b": {"text": "8"}, "gold": "7"}, "*.text")
    {'a': '7', 'b': '8'}
    """
    if path is None or (isinstance(record, Mapping) and path in record) or not _SYNTAX.search(path):
        return _by_names(record, path)
    try:
        found = _Search(path).found(record)
    except (ValueError, TypeError, OverflowError, RecursionError) as fault:
        reason = quoted(str(fault).partition("\n")[0].rstrip(":"))
        raise BadValue(f"{quoted(path)} is no field, and fails as JMESPath: {reason}") from None
    return ABSENT if found is None else found


def _by_names(record: Any, name: str | None) -> Any:
    """A name may be in another case. Of a list, it gives the field of each entry."""
    if isinstance(record, LISTS):
        found = [_by_names(entry, name) for entry in record]
        return ABSENT if found and all(each is ABSENT for each in found) else found
    if name is None or not isinstance(record, Mapping):
        return ABSENT
    if name in record:
        return record[name]
    for other in record:
        if key(other) == key(name):
            return record[other]
    outer, dot, inner = name.partition(".")
    return _by_names(_by_names(record, outer), inner) if dot else ABSENT


class _Search(TreeInterpreter):
    """JMESPath, but that a list keeps its nulls, which are blank votes, and `*` keeps the names."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path, self.computes = path, "?" in path or "(" in path
        self.spellings: dict[int, tuple[float, str]] = {}

    def found(self, record: Any) -> Any:
        tree = _parsed(self.path)
        if tree["type"] != "value_projection":
            return self._spelled(self.visit(tree, record))
        holder, inner = self.visit(tree["children"][0], record), tree["children"][1]
        field = self.path.partition("*.")[2]
        return {
            name: self._spelled(found)
            for name, entry in (holder.items() if isinstance(holder, dict) else ())
            if (found := self.visit(inner, entry)) is not None or _by_names(entry, field) is None
        } or None

    def visit(self, node: Any, value: Any) -> Any:
        found = super().visit(node, value)
        found = list(found) if isinstance(found, tuple | np.ndarray) else found
        if not self.computes:
            return found
        return [*map(self._number, found)] if isinstance(found, list) else self._number(found)

    def visit_projection(self, node: Any, value: Any) -> Any:
        outer, inner, *tests = node["children"]
        if not isinstance(entries := self.visit(outer, value), list):
            return None
        if tests:
            # The library's own filter, but of the entries themselves.
            whole: Any = {"children": [_parsed("@"), _parsed("@"), *tests]}
            entries = super().visit_filter_projection(whole, entries)
        return [self.visit(inner, entry) for entry in entries]

    visit_filter_projection = visit_projection

    def _number(self, value: Any) -> Any:
        """A file's number is a float while it is compared, and gets its spelling back after."""
        if type(value) is not Number:
            return value
        number = float(value)
        self.spellings[id(number)] = number, value
        return number

    def _spelled(self, value: Any) -> Any:
        if not self.spellings:
            return value
        if isinstance(value, dict):
            return {name: self._spelled(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return [*map(self._spelled, value)]
        return self.spellings.get(id(value), (0, value))[1]


@lru_cache(maxsize=64)
def _parsed(path: str) -> Any:
    return jmespath.compile(path).parsed
