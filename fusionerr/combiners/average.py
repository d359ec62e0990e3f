"""The weighted average, with weights from the members' errors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusionerr.combiners.base import ProfileCombiner
from fusionerr.combiners.inputs import Floats
from fusionerr.rules.outputs import Profiles, blocks
from fusionerr.rules.soft import WeightedAverage
from fusionerr.rules.winners import Scores


class WeightedAverageCombiner(ProfileCombiner):
    """The average of the supports, each member weighted by 1 / its error (eq. 5.49).

    A member's tie counts by its expected error. Members that were never wrong share all the
    weight, which is the formula's limit.

    `classes` names the profiles' columns, by default the sorted labels of `y`. Fitting sets
    `weights_` and `classes_`.

    >>> from fusionerr.combiners import WeightedAverageCombiner
    >>> no, yes = [0.8, 0.2], [0.3, 0.7]
    >>> profiles = [[no, yes], [no, yes], [yes, no], [no, yes]]
    >>> WeightedAverageCombiner().fit(profiles, [0, 0, 1, 1]).weights_
    array([0.75, 0.25])
    """

    def __init__(self, *, classes: ArrayLike | None = None, random_state: Any = None) -> None:
        self.classes = classes
        self.random_state = random_state

    def predict_proba(self, outputs: ArrayLike) -> Floats:
        """The supports scaled to sum to 1, (N, c). The greatest is that of the predicted label."""
        return self._probabilities(*self._ranking(outputs))

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        errors = np.zeros(outputs.shape[1])
        for block in blocks(len(outputs), outputs[0].size):
            errors += Profiles.by_item(outputs[block]).losses(truth[block], "split") @ weight[block]
        merits = np.divide(errors.min(), errors, out=np.ones_like(errors), where=errors > 0)
        self.weights_ = merits / merits.sum()
        self._rule = WeightedAverage(self.weights_)

    def _score_block(self, outputs: np.ndarray) -> Scores:
        return self._rule.scores(Profiles.by_item(outputs))
