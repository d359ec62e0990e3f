"""The naive Bayes combiner."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusionerr.combiners.base import LabelCombiner
from fusionerr.combiners.estimates import m_estimate
from fusionerr.combiners.inputs import Floats, amount
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.winners import Scores, safe_log

# The most cells of confusion matrices that `best_classes_in_parts` holds at a time.
_CELLS = 2**22


class NaiveBayesCombiner(LabelCombiner):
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

    def __init__(
        self,
        *,
        smoothing: float = 1.0,
        priors: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        random_state: Any = None,
    ) -> None:
        self.smoothing = smoothing
        self.priors = priors
        self.classes = classes
        self.random_state = random_state

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        smoothing, c = amount("smoothing", self.smoothing), len(self.classes_)
        self._learn_priors(self.priors, truth, weight)
        rows = truth * (c + 1) - ABSTAIN
        # Filled one member at a time, because with many classes a second copy may not fit.
        self.matrices_ = np.empty((outputs.shape[1], c, c))
        for matrix, votes in zip(self.matrices_, outputs.T, strict=True):
            cells = np.bincount(rows + votes, weight, minlength=c * (c + 1)).reshape(c, c + 1)
            matrix[:] = m_estimate(cells[:, 1:], smoothing)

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


def best_classes_in_parts(
    outputs: np.ndarray, truth: np.ndarray, others: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """A mask of the classes that naive Bayes, fitted to `outputs`, puts first for `others`.

    The members' log-likelihoods add up, so the members are fitted in groups to bound the memory.
    """
    L, c = outputs.shape[1], len(classes)
    totals, step = np.zeros((len(others), c)), max(_CELLS // c**2, 1)
    for first in range(0, L, step):
        part, priors = np.s_[:, first : first + step], np.full(c, 1 / c) if first else None
        combiner = NaiveBayesCombiner(priors=priors, classes=classes, random_state=0)
        totals += combiner.fit(outputs[part], truth)._ranking(others[part])[0].values
    return Scores(totals, log=True, terms=L + 1, scale=L + 1).winners()
