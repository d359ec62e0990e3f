"""A user's own function as a rule."""

import inspect
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.rules.soft import Pool
from fusionerr.rules.winners import Scores

_ROWS_TRIED = 8


class Function(Pool):
    """A function from the members' supports for one class to the ensemble's support for it."""

    function: Callable[..., Any]

    # Nothing is known of the function, so importance sampling assumes the worst.
    by_extremes, symmetric = True, False

    @property
    def key(self) -> Any:
        return self.function if isinstance(self.function, Hashable) else self

    def __hash__(self) -> int:
        return hash(self.function if isinstance(self.function, Hashable) else type(self.function))

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)

    def pool(self, supports: np.ndarray) -> Scores:
        L = len(supports)
        columns = [self._reduce(own.reshape(L, -1).T) for own in np.moveaxis(supports, -1, 0)]
        return Scores(np.transpose(columns).reshape(supports.shape[1:]), terms=L)

    def _reduce(self, rows: np.ndarray) -> np.ndarray:
        """One number for each row of L supports."""
        if len(rows) == rows.shape[1]:
            # On a square array, a reduction down the wrong axis would pass for the right one.
            return self._reduce(np.vstack([rows, rows[:1]]))[:-1]
        fused = self._at_once(rows)
        if fused is None:
            fused = np.array([self.function(row) for row in rows.copy()])
        if fused.shape != (len(rows),) or fused.dtype.kind not in "biuf":
            raise BadValue(
                f"rule {self} must return one real number for each row of {rows.shape[1]} "
                f"supports, got {fused.dtype} of shape {fused.shape} for {len(rows)} rows"
            )
        if np.isnan(fused).any():
            row = np.array2string(rows[np.isnan(fused)][0], threshold=10, max_line_width=200)
            raise BadValue(f"rule {self} must return a number, got nan for the supports {row}")
        return fused.astype(float)

    def _at_once(self, rows: np.ndarray) -> np.ndarray | None:
        """The result of one call on all the rows, or None if the function wants them singly."""
        axis = {}
        # Some built-in functions have no signature.
        with suppress(ValueError):
            axis = {"axis": -1} if "axis" in inspect.signature(self.function).parameters else {}
        # A fault of the function's own is raised again by the call on a single row.
        with suppress(TypeError, ValueError, IndexError, AttributeError):
            fused = np.asarray(self.function(rows.copy(order="K"), **axis))
            if fused.shape == (len(rows),) and (axis or not self._mixes_items(rows, fused)):
                return fused
        return None

    def _mixes_items(self, rows: np.ndarray, fused: np.ndarray) -> bool:
        """Whether an item alone gets another number than in the array, as by `d @ w / d.sum()`."""
        tried = np.arange(0, len(rows), len(rows) // _ROWS_TRIED + 1)
        # A function that takes only whole arrays may refuse one row in any way.
        with suppress(Exception):
            alone = [float(self.function(row)) for row in rows[tried]]
            return not np.allclose(alone, fused[tried], rtol=1e-9, atol=0)
        return False
