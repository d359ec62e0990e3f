"""The behaviour knowledge space: a table from each pattern of votes to the classes seen with it."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from fusionerr.combiners.base import LabelCombiner
from fusionerr.combiners.inputs import Floats
from fusionerr.rules.voting import tally
from fusionerr.rules.winners import Scores, count_true, winners

# Sums of fractional weights that differ by no more than this many roundings are tied.
_ROUNDINGS = 1000


class BKSCombiner(LabelCombiner):
    """The class seen most often in training with the very same votes (section 4.6).

    Only the patterns seen are stored. Where the pattern is new, or its best classes are tied, the
    plurality vote decides, and the supports are the shares of the votes.

    `classes` default to the sorted labels of `y`. Fitting sets `n_cells_` and `classes_`.

    >>> from fusionerr.combiners import BKSCombiner
    >>> combiner = BKSCombiner().fit([[2, 1, 2]] * 100, [1] * 60 + [2] * 40)
    >>> combiner.predict([[2, 1, 2], [2, 2, 1]])
    array([1, 2])
    """

    def __init__(self, *, classes: ArrayLike | None = None, random_state: Any = None) -> None:
        self.classes = classes
        self.random_state = random_state

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        self._patterns, cells = np.unique(self._keys(outputs), return_inverse=True)
        self.n_cells_ = len(self._patterns)
        shape = self.n_cells_, len(self.classes_)
        self._counts = scipy.sparse.csr_array((weight, (cells, truth)), shape=shape)

    def _score_block(self, outputs: np.ndarray) -> Scores:
        keys = self._keys(outputs)
        cells = np.minimum(np.searchsorted(self._patterns, keys), self.n_cells_ - 1)
        counts = self._counts[cells].toarray()
        alone = count_true(winners(counts, terms=_ROUNDINGS), -1) == 1
        undecided = ~(alone & (self._patterns[cells] == keys))
        counts[undecided] = tally(outputs[undecided], len(self.classes_))
        return Scores(counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny))

    def _keys(self, outputs: np.ndarray) -> np.ndarray:
        """Each pattern as one value that sorts: a whole number where it fits, else its bytes."""
        base, L = len(self.classes_) + 1, outputs.shape[1]
        if base**L < 2**63:
            return np.einsum("ij,j->i", outputs, base ** np.arange(L, dtype=np.int64))
        return np.ascontiguousarray(outputs).view(f"V{L * outputs.itemsize}")[:, 0]
