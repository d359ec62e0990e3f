"""One objective, the sum of the losses plus l1 |w|₁ + l2 |w|₂², translated for each solver."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from fusionerr.combiners.hinge import SparseHinge
from fusionerr.combiners.inputs import Floats
from fusionerr.exceptions import BadValue

_ITERATIONS = 10_000


class Objective(NamedTuple):
    """A regression on targets that say whether an item is in a class."""

    loss: str
    l1: float
    l2: float
    fit_intercept: bool

    def minimise(self, X: Floats, targets: np.ndarray, weight: Floats) -> tuple[Floats, Floats]:
        """The weights (T, features) and the intercepts (T,) for boolean targets (N, T)."""
        if self.loss == "square":
            # One factorisation serves every target.
            fitted = _square(self, X, weight).fit(X, targets.astype(float), sample_weight=weight)
            T = targets.shape[1]
            return fitted.coef_.reshape(T, -1), fitted.intercept_ + np.zeros(T)
        weights, intercepts = zip(*(self._separate(X, t, weight) for t in targets.T), strict=True)
        return np.array(weights), np.array(intercepts)

    def _separate(self, X: Floats, target: np.ndarray, weight: Floats) -> tuple[Floats, float]:
        if target.all() or not target.any():
            return np.zeros(X.shape[1]), np.inf if target[0] else -np.inf
        fitted = LOSSES[self.loss](self, X, weight).fit(X, target, sample_weight=weight)
        return fitted.coef_[0], float(np.ravel(fitted.intercept_)[0])


def _square(goal: Objective, X: Floats, weight: Floats) -> Any:
    if goal.l1:
        strength = goal.l1 + 2 * goal.l2
        return ElasticNet(
            alpha=strength / (2 * weight.sum()),
            l1_ratio=goal.l1 / strength,
            fit_intercept=goal.fit_intercept,
            precompute=X.shape[0] > X.shape[1],
            max_iter=_ITERATIONS,
        )
    if goal.l2:
        return Ridge(alpha=goal.l2, fit_intercept=goal.fit_intercept)
    # Supports that sum to 1 are collinear, which Ridge's factorisation cannot take unpenalised.
    return LinearRegression(fit_intercept=goal.fit_intercept)


def _logistic(goal: Objective, X: Floats, weight: Floats) -> Any:
    strength = goal.l1 + 2 * goal.l2
    # The book's loss is in bits, and the solver's in nats.
    alpha = strength * np.log(2)
    solver = LogisticRegression(fit_intercept=goal.fit_intercept, max_iter=_ITERATIONS)
    # Before version 1.10, scikit-learn takes the inverse of the strength.
    if hasattr(solver, "alpha"):
        solver.set_params(alpha=alpha)
    else:
        solver.set_params(C=1 / alpha if alpha else np.inf)
    if not goal.l1:
        return solver.set_params(tol=1e-6)
    # Before version 1.8, scikit-learn reads l1_ratio only under this penalty.
    if getattr(solver, "penalty", None) == "l2":
        solver.set_params(penalty="elasticnet")
    return solver.set_params(solver="saga", l1_ratio=goal.l1 / strength, tol=1e-5, random_state=0)


def _hinge(goal: Objective, X: Floats, weight: Floats) -> Any:
    strength = goal.l1 + 2 * goal.l2
    if not strength:
        raise BadValue("alpha must be positive for the hinge loss, got 0")
    if goal.l1:
        return SparseHinge(goal.l1, goal.l2, goal.fit_intercept)
    return LinearSVC(
        loss="hinge",
        C=1 / strength,
        fit_intercept=goal.fit_intercept,
        tol=1e-3,
        max_iter=100 * _ITERATIONS,
        random_state=0,
    )


LOSSES: dict[str, Callable[[Objective, Floats, Floats], Any]] = {
    "square": _square,
    "hinge": _hinge,
    "logistic": _logistic,
}
