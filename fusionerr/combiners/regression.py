"""The linear combiner whose weights come from a penalised regression."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit
from sklearn.utils.metaestimators import available_if

from fusionerr.combiners.base import Combiner, with_init
from fusionerr.combiners.estimates import softmax
from fusionerr.combiners.inputs import Floats, amount, one_of
from fusionerr.combiners.solvers import Objective
from fusionerr.combiners.ties import Ranking
from fusionerr.rules.winners import Scores

_LAYOUTS = "member", "class", "full"
# Eqs. 5.44, 5.45 and 5.46, by the number of the weights' axes.
_SUMS = {1: "nij,i->nj", 2: "nij,ji->nj", 3: "nik,jki->nj"}


@with_init
class RegressionCombiner(Combiner):
    """Supports that are linear in the decision profile, fitted by regression (section 5.4.3).

    `weights` is "member" (L of them), "class" (c × L) or "full" (c × c × L). They minimise the sum
    of the `loss` ("square", "hinge" or "logistic") over items and classes, plus `alpha` times the
    `penalty`: "ridge", "lasso", or "elastic_net", which is `l1_ratio` parts lasso. The square loss
    aims at 0 and 1, so its supports estimate probabilities; the others aim at -1 and 1.

    The logistic loss is in bits (eq. 5.53). For the mean loss of eq. 5.50, take `alpha` = N λ. The
    ridge is `Σ w²` and the lasso `Σ |w|`; `alpha=0` is no penalty, which the hinge loss refuses.
    The hinge loss with a ridge is scikit-learn's `LinearSVC`, which penalises the intercept too.

    `classes` names the profiles' columns, by default the sorted labels of `y`. Fitting sets
    `weights_` (members on the last axis), `intercept_` and `classes_`. In full, `weights_[j, k, i]`
    weighs member i's support for class k towards class j.

    >>> from fusionerr.combiners import RegressionCombiner
    >>> profiles = [[[1, 0], [1, 0]], [[0, 1], [1, 0]], [[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    >>> combiner = RegressionCombiner(weights="member", penalty="lasso", alpha=0.4)
    >>> combiner.fit(profiles, [0, 1, 0, 1]).weights_
    array([0.9, 0. ])
    """

    weights: str = "full"
    loss: str = "square"
    penalty: str = "ridge"
    alpha: float = 1.0
    l1_ratio: float = 0.5
    fit_intercept: bool = True

    def decision_function(self, outputs: ArrayLike) -> Floats:
        """The supports, (N, c). For two classes, the second's less the first's, (N,)."""
        return self._ranking(outputs).decisions()

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, outputs: ArrayLike) -> Floats:
        """Each class's probability against the rest, scaled to sum to 1 (logistic loss only)."""
        return self._probabilities(self._ranking(outputs))

    def _probabilities(self, ranking: Ranking) -> Floats:
        return ranking.lifted(softmax(log_expit(ranking.scores.values)))

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        layout, (_, L, c) = one_of("weights", self.weights, _LAYOUTS), outputs.shape
        if not weight.all():
            outputs, truth, weight = (values[weight > 0] for values in (outputs, truth, weight))
        # The solvers' tolerances suit weights of about 1.
        minimise, weight = self._objective(unit=weight.mean()).minimise, weight / weight.mean()
        targets = truth[:, None] == np.arange(c)
        if layout == "member":
            # One regression, in which each item has a row for each class.
            rows = outputs.transpose(0, 2, 1).reshape(-1, L)
            weights, intercept = minimise(rows, targets.reshape(-1, 1), weight.repeat(c))
            self.weights_, self.intercept_ = weights[0], intercept.repeat(c)
        elif layout == "class":
            fits = [minimise(outputs[:, :, j], targets[:, [j]], weight) for j in range(c)]
            self.weights_, self.intercept_ = map(np.concatenate, zip(*fits, strict=True))
        else:
            weights, self.intercept_ = minimise(outputs.reshape(-1, L * c), targets, weight)
            self.weights_ = weights.reshape(c, L, c).transpose(0, 2, 1)

    def _objective(self, unit: float) -> Objective:
        alpha = amount("alpha", self.alpha) / unit
        ratios = {"ridge": 0, "lasso": 1, "elastic_net": amount("l1_ratio", self.l1_ratio, most=1)}
        ratio = ratios[one_of("penalty", self.penalty, ratios)]
        loss = one_of("loss", self.loss, ("square", "hinge", "logistic"))
        return Objective(loss, alpha * ratio, alpha * (1 - ratio), self.fit_intercept)

    def _score_block(self, outputs: np.ndarray) -> Scores:
        sums = np.einsum(_SUMS[self.weights_.ndim], outputs, self.weights_, optimize=True)
        scale = np.abs(self.weights_).sum()
        return Scores(sums + self.intercept_, terms=outputs.shape[1], scale=scale)
