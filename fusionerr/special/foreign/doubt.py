"""Values that are known only roughly, and whether a result depends on them.

A tail that underflows is harmless in most sums and fatal in some logarithms, and only the whole
calculation can tell. So one that met such a value is done again with that tail at its greatest.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

#: The logarithm of the relative error that raises no doubt.
HARMLESS = np.log(1e-10)
_AGREED, _SMALLEST = 1e-9, 1e-300


@dataclass
class _Run:
    negligible: float
    doubted: bool = False
    greatest: bool = False


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


def shift(log: Any, log_error: Any, floor: Any = -np.inf) -> Any:
    """The logarithm of how far to move a value: by its possible error, in a second run.

    The caller needs a value below `floor` only as accurately as one of that size.
    """
    if (run := _run.get()) is None:
        return -np.inf
    run.doubted |= bool(
        np.any(log_error > np.maximum(np.maximum(log, floor) + HARMLESS, run.negligible))
    )
    return log_error if run.greatest else -np.inf


def beyond_doubt(work: Callable[[], Any], resolution: float = 0.0) -> Any:
    """The numbers that `work` gives, with nan for those that depend on a doubtful value.

    `resolution` is the absolute error that they may have anyway.
    """
    run = _Run(math.log(1e-6 * resolution) if resolution else -np.inf)
    token = _run.set(run)
    try:
        first = work()
        if not run.doubted:
            return first
        run.greatest = True
        second = work()
    finally:
        _run.reset(token)
    agreed = np.isclose(second, first, rtol=_AGREED, atol=max(resolution / 2, _SMALLEST))
    return np.where(agreed, first, np.nan) if np.ndim(first) else first if agreed else np.nan
