"""Breaking ties at random, but in the same way for equal rows.

A row's draw is a hash (SplitMix64) of its content and of a salt, which is one random number that
`fit` draws. So a prediction does not depend on the other rows, or on their order.
"""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing, check_random_state

from fusionerr.combiners.estimates import softmax
from fusionerr.combiners.inputs import Floats
from fusionerr.rules.winners import Scores, count_true, pick
from fusionerr.special.core.splitmix import scramble

Words = NDArray[np.uint64]


def draw_salt(random_state: Any) -> int:
    """The random number that `fit` draws once, and that is hashed with each row."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


def draw_uniforms(content: Any, rows: NDArray[np.intp], salt: int) -> Floats:
    """A draw on [0, 1) for each of these rows. Equal rows of `content` draw alike."""
    if not rows.size:
        return np.empty(0)
    return (scramble(_fingerprints(content, rows) ^ np.uint64(salt)) >> np.uint64(11)) * 2.0**-53


class Ranking(NamedTuple):
    """The `scores` of the classes on some rows, whose `content` and the `salt` settle the ties."""

    scores: Scores
    content: Any
    salt: int

    def winners(self) -> NDArray[np.intp]:
        """The winning class of each row, drawn where several share first place."""
        best = self.scores.winners()
        tied = np.flatnonzero(count_true(best, -1) > 1)
        uniforms = np.zeros(len(best))
        uniforms[tied] = draw_uniforms(self.content, tied, self.salt)
        return pick(best, uniforms)

    def probabilities(self) -> Floats:
        """The supports scaled to sum to 1. Negative ones are first shifted up to 0."""
        values = self.scores.values
        if self.scores.log:
            return self.lifted(softmax(values))
        shares = values - values.min(axis=1, keepdims=True, initial=0)
        shares = np.where(shares.any(axis=1, keepdims=True), shares, 1.0)
        return self.lifted(shares / shares.sum(axis=1, keepdims=True))

    def decisions(self) -> Floats:
        """The supports as scikit-learn's decision function: for two classes, their difference."""
        values = self.lifted(self.scores.values.copy())
        return values[:, 1] - values[:, 0] if values.shape[1] == 2 else values

    def lifted(self, values: Floats) -> Floats:
        """Put each winner one float above its equals, in place, so that `argmax` finds it."""
        winners = np.arange(len(values)), self.winners()
        own, values[winners] = values[winners], -np.inf
        rival = values.max(axis=1)
        values[winners] = np.where(own > rival, own, np.nextafter(rival, np.inf))
        return values


def _fingerprints(content: Any, rows: NDArray[np.intp]) -> Words:
    """A hash of each of these rows, the same in a list, an array, a frame or a sparse matrix."""
    if scipy.sparse.issparse(content):
        return _sum_cells(scipy.sparse.csr_array(content)[rows].astype(np.float64))
    if isinstance(content, Mapping):
        return np.sum([_fingerprints(part, rows) for part in content.values()], axis=0)
    if not (isinstance(content, list) or hasattr(content, "shape")):
        content = list(content) if isinstance(content, Sequence) else np.asarray(content)
    picked = _safe_indexing(content, rows)
    if not isinstance(picked, list):
        picked = np.asarray(picked).reshape(len(rows), -1)
        if picked.dtype.kind in "biuf":
            return _sum_cells(scipy.sparse.csr_array(picked.astype(np.float64)))
    cells = [np.asarray(row, dtype=object).ravel() for row in picked]
    values = np.array([_as_number(cell) for row in cells for cell in row], dtype=np.float64)
    columns = np.concatenate([np.arange(len(row)) for row in cells])
    starts = np.cumsum([0, *map(len, cells)])
    shape = len(rows), columns.max(initial=0) + 1
    return _sum_cells(scipy.sparse.csr_array((values, columns, starts), shape=shape))


def _as_number(cell: Any) -> float:
    if isinstance(cell, Real | np.bool_):
        return float(cell)
    # Not hash(), which changes from one process to the next.
    text = str(cell).encode(errors="backslashreplace")
    return float(int.from_bytes(blake2b(text, digest_size=8).digest()))


def _sum_cells(table: Any) -> Words:
    table.sum_duplicates()
    table.eliminate_zeros()
    bits = np.where(np.isnan(table.data), np.nan, table.data).view(np.uint64)
    cells = scramble(bits ^ scramble(table.indices.astype(np.uint64)))
    running = np.concatenate([np.zeros(1, np.uint64), cells.cumsum()])
    return np.diff(running[table.indptr])
