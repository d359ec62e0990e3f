"""Whether a result depends on a probability that is known only within an error bound.

A tail that underflows is harmless in most sums and fatal in some logarithms. A calculation that
met one is therefore run again with that tail moved by its bound, and the two results are compared.
"""

from collections.abc import Callable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import numpy as np

#: The logarithm of the relative error that needs no second run.
HARMLESS = np.log(1e-10)

_run: ContextVar[Any] = ContextVar("run", default=None)


def perturbation(log: Any, log_bound: Any) -> Any:
    """The logarithm of how far to move a value: by its error bound, but only in a second run."""
    if (run := _run.get()) is None:
        return -np.inf
    run.inexact |= bool(np.any(log_bound > np.maximum(log + HARMLESS, run.negligible)))
    return log_bound if run.second else -np.inf


def unless_sensitive(work: Callable[[], Any], resolution: float = 0.0) -> Any:
    """What `work` gives, with nan where a second run differs by more than the `resolution`."""
    negligible = np.log(1e-6 * resolution) if resolution else -np.inf
    token = _run.set(run := SimpleNamespace(negligible=negligible, inexact=False, second=False))
    try:
        first = work()
        if not run.inexact:
            return first
        run.second = True
        agreed = np.isclose(work(), first, rtol=1e-9, atol=max(resolution / 2, 1e-300))
    finally:
        _run.reset(token)
    return np.where(agreed, first, np.nan)[()]
