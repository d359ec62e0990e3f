"""Warnings turned off for one thread. `warnings.catch_warnings` acts on all, and races."""

import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np


class _Pattern(threading.local):
    """Stands for a filter's pattern, and matches only on the threads that ask for silence.

    `match` is a built-in function, so no thread yields to another half way down the filters.
    """

    match: Any = frozenset().__contains__
    pattern = "(?!)"

    def __reduce__(self) -> tuple[Any, ...]:
        return re.compile, (self.pattern,)


_PATTERN = _Pattern()
_FILTER = ("ignore", _PATTERN, Warning, None, 0)


@contextmanager
def silence() -> Iterator[None]:
    """Neither Python's warnings nor NumPy's, on this thread."""
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
        return
    filters: Any = warnings.filters
    before, _PATTERN.match = _PATTERN.match, id
    filters.insert(0, _FILTER)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _PATTERN.match = before
        with suppress(ValueError):
            filters.remove(_FILTER)
