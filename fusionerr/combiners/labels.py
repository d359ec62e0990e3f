"""The trained combiners of labels (the book's chapter 4)."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils import InputTags

from fusionerr.combiners.base import Combiner, with_init
from fusionerr.combiners.estimates import m_estimate
from fusionerr.combiners.inputs import Floats, amount, check_discrete, prior_shares, vote_codes
from fusionerr.exceptions import BadValue
from fusionerr.rules.coding import ABSTAIN, code_type
from fusionerr.rules.outputs import blocks, check_labels, harden, tally
from fusionerr.rules.winners import Scores, count_true, safe_log, winners

# Sums of fractional weights that differ by no more than this many roundings are tied.
_ROUNDINGS = 1000


class LabelCombiner(Combiner):
    """A combiner of labels (N, L). Given profiles, each member votes or, if tied, abstains."""

    _takes = InputTags(three_d_array=True, string=True, categorical=True, allow_nan=True)

    def predict_proba(self, outputs: ArrayLike) -> Floats:
        """The probability of each class, (N, c). The greatest is that of the predicted label."""
        return self._probabilities(self._ranking(outputs))

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        if outputs.ndim == 3:
            codes = harden(super()._read(outputs))
            return codes.astype(code_type(len(self.classes_)))
        check_labels(outputs, "outputs")
        codes, unknown = vote_codes(outputs, self.classes_)
        check_discrete("outputs", np.array([vote for vote in unknown if isinstance(vote, float)]))
        if unknown and not self.__sklearn_is_fitted__() and (codes == ABSTAIN).all():
            raise BadValue(
                f"outputs must hold labels of the classes, such as {self.classes_.tolist()[0]!r}, "
                f"got only others, such as {unknown[0]!r}"
            )
        if unknown and self.classes is None:
            warnings.warn(
                f"votes for labels that y did not hold, such as {unknown[0]!r}, count as "
                "abstentions; list the classes in classes= to silence this",
                stacklevel=4 if self.__sklearn_is_fitted__() else 3,
            )
        return codes

    def _learn_priors(self, priors: Any, truth: np.ndarray, weight: Floats) -> None:
        c = len(self.classes_)
        seen = np.bincount(truth, weight, minlength=c) / weight.sum()
        self.priors_ = seen if priors is None else prior_shares(priors, c)


@with_init
class WeightedVoteCombiner(LabelCombiner):
    """A vote weighted by log(p (c - 1) / (1 - p)), plus each class's log prior (Theorem 4.2).

    A member's accuracy p is taken over the items that it voted on. One that was never wrong, or
    never right, is given half an item the other way, which keeps its weight finite.

    `priors` default to the classes' shares of `y`, and `classes` to its sorted labels. Fitting
    sets `weights_`, `priors_` and `classes_`.

    >>> from fusionerr.combiners import WeightedVoteCombiner
    >>> votes = [[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 1, 1]]
    >>> combiner = WeightedVoteCombiner().fit(votes, [0, 0, 1, 1])
    >>> combiner.weights_.round(2)
    array([ 2.08,  1.1 , -1.1 ])
    >>> combiner.predict([[0, 1, 1]])
    array([0])
    """

    priors: ArrayLike | None = None

    def support(self, outputs: ArrayLike) -> Floats:
        """Each class's log prior plus the weights of its voters (eq. 4.52), (N, c)."""
        return self._ranking(outputs).scores.logs()

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        self._learn_priors(self.priors, truth, weight)
        right, wrong = np.zeros((2, outputs.shape[1]))
        for block in blocks(*outputs.shape):
            hits = outputs[block] == truth[block, None]
            right += weight[block] @ hits
            wrong += weight[block] @ (~hits & (outputs[block] != ABSTAIN))
        # Half the least item weight, so that a perfect member outweighs one that errs on that item.
        half = min(weight[weight > 0].min(), 1) / 2
        rivals = max(len(self.classes_) - 1, 1)
        self.weights_ = np.log(np.maximum(right * rivals, half)) - np.log(np.maximum(wrong, half))

    def _score_block(self, outputs: np.ndarray) -> Scores:
        totals = tally(outputs, len(self.classes_), self.weights_) + safe_log(self.priors_)
        L = len(self.weights_)
        return Scores(totals, log=True, terms=L + 1, scale=np.abs(self.weights_).sum() + L)


class ByConfusions(LabelCombiner):
    """A combiner that scores by `priors_` and by confusion `matrices_[member][true][said]`."""

    def _score_block(self, outputs: np.ndarray) -> Scores:
        c = len(self.classes_)
        totals = np.tile(safe_log(self.priors_), (len(outputs), 1))
        # P(vote | class). An abstention has the code -1, and so picks the last row, of ones.
        likelihoods = np.ones((c + 1, c))
        for matrix, votes in zip(self.matrices_, outputs.T, strict=True):
            likelihoods[:c] = matrix.T
            totals += (
                safe_log(likelihoods[votes])
                if len(votes) < c
                else safe_log(likelihoods).take(votes, axis=0)
            )
        terms = outputs.shape[1] + 1
        return Scores(totals, log=True, terms=terms, scale=terms)


@with_init
class NaiveBayesCombiner(ByConfusions):
    """The prior times the probability of each member's vote, from its confusion matrix (eq. 4.54).

    `smoothing` items are spread evenly over each row of a matrix: 1 is eq. 4.58, and 0 leaves the
    plain proportions, where one zero vetoes a class, and if all are vetoed they tie. An abstention
    tells nothing about the class.

    `priors` default to the classes' shares of `y`, and `classes` to its sorted labels. Fitting
    sets `matrices_[member][true][said]`, `priors_` and `classes_`.

    >>> from fusionerr.combiners import NaiveBayesCombiner
    >>> votes = [["a", "b"], ["a", "b"], ["b", "a"], ["a", "a"]]
    >>> combiner = NaiveBayesCombiner().fit(votes, ["a", "a", "b", "b"])
    >>> combiner.predict_proba([["a", "a"]])
    array([[0.25, 0.75]])
    """

    smoothing: float = 1.0
    priors: ArrayLike | None = None

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        smoothing, c = amount("smoothing", self.smoothing), len(self.classes_)
        self._learn_priors(self.priors, truth, weight)
        rows = truth * (c + 1) - ABSTAIN
        # Filled one member at a time, because with many classes a second copy may not fit.
        self.matrices_ = np.empty((outputs.shape[1], c, c))
        for matrix, votes in zip(self.matrices_, outputs.T, strict=True):
            cells = np.bincount(rows + votes, weight, minlength=c * (c + 1)).reshape(c, c + 1)
            matrix[:] = m_estimate(cells[:, 1:], smoothing)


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
