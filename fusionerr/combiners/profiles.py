"""The trained combiners of decision profiles that need no solver (the book's chapter 5)."""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from fusionerr.combiners.base import Combiner, with_init
from fusionerr.combiners.inputs import Floats, one_of
from fusionerr.exceptions import BadValue
from fusionerr.rules.outputs import Profiles, blocks
from fusionerr.rules.soft import WeightedAverage
from fusionerr.rules.winners import Scores


class WeightedAverageCombiner(Combiner):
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

    def predict_proba(self, outputs: ArrayLike) -> Floats:
        """The supports scaled to sum to 1, (N, c). The greatest is that of the predicted label."""
        return self._probabilities(self._ranking(outputs))

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        errors = np.zeros(outputs.shape[1])
        for block in blocks(len(outputs), outputs[0].size):
            errors += Profiles.by_item(outputs[block]).losses(truth[block], "split") @ weight[block]
        merits = np.divide(errors.min(), errors, out=np.ones_like(errors), where=errors > 0)
        self.weights_ = merits / merits.sum()
        self._rule = WeightedAverage(self.weights_)

    def _score_block(self, outputs: np.ndarray) -> Scores:
        return self._rule.scores(Profiles.by_item(outputs))


def _euclidean(profiles: Floats, templates: Floats) -> Floats:
    return cdist(profiles, templates, "sqeuclidean")


def _symmetric_difference(profiles: Floats, templates: Floats) -> Floats:
    if (highest := max(profiles.max(initial=0), templates.max())) > 1 + 1e-6:
        raise BadValue(f"the symmetric difference needs supports from 0 to 1, got {highest}")
    absent = 1 - profiles
    return np.column_stack(
        [np.maximum(np.minimum(t, absent), np.minimum(1 - t, profiles)).sum(1) for t in templates]
    )


_METRICS = {"euclidean": _euclidean, "symmetric_difference": _symmetric_difference}


@with_init
class DecisionTemplatesCombiner(Combiner):
    """The class whose mean decision profile is most like the item's (section 5.5.2).

    `metric` is "euclidean" (eq. 5.58) or "symmetric_difference" (eq. 5.60). A class without
    training items has no template, and its support is -inf.

    `classes` names the profiles' columns, by default the sorted labels of `y`. Fitting sets
    `templates_`, of shape (c, L, c), and `classes_`.

    >>> from fusionerr.combiners import DecisionTemplatesCombiner
    >>> profiles = [[[0.6, 0.4], [0.8, 0.2], [0.5, 0.5]], [[0.3, 0.7], [0.4, 0.6], [0.1, 0.9]]]
    >>> combiner = DecisionTemplatesCombiner().fit(profiles, [1, 2])
    >>> combiner.support([[[0.3, 0.7], [0.6, 0.4], [0.5, 0.5]]]).round(4)
    array([[0.9567, 0.9333]])
    """

    metric: str = "euclidean"

    def decision_function(self, outputs: ArrayLike) -> Floats:
        """The supports, (N, c). For two classes, the second's less the first's, (N,)."""
        return self._ranking(outputs).decisions()

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        self._distance = _METRICS[one_of("metric", self.metric, _METRICS)]
        n, L, c = outputs.shape
        sizes = np.bincount(truth, weight, minlength=c)
        members = scipy.sparse.csr_array((weight, (truth, np.arange(n))), shape=(c, n))
        self._seen = sizes > 0
        means = members @ outputs.reshape(n, L * c) / np.where(self._seen, sizes, np.nan)[:, None]
        self.templates_ = means.reshape(c, L, c)

    def _score_block(self, outputs: np.ndarray) -> Scores:
        n, L, c = outputs.shape
        templates = self.templates_[self._seen].reshape(-1, L * c)
        supports = np.full((n, c), -np.inf)
        supports[:, self._seen] = 1 - self._distance(outputs.reshape(n, L * c), templates) / (L * c)
        return Scores(supports, terms=L * c, scale=1)
