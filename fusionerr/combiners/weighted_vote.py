"""The weighted vote, with the weights that are optimal for independent members."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusionerr.combiners.base import LabelCombiner
from fusionerr.combiners.inputs import Floats
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import blocks
from fusionerr.rules.voting import tally
from fusionerr.rules.winners import Scores, safe_log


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

    def __init__(
        self,
        *,
        priors: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        random_state: Any = None,
    ) -> None:
        self.priors = priors
        self.classes = classes
        self.random_state = random_state

    def support(self, outputs: ArrayLike) -> Floats:
        """Each class's log prior plus the weights of its voters (eq. 4.52), (N, c)."""
        return self._ranking(outputs)[0].logs()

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
