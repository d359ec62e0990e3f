"""Minimising the sum of the losses plus l1 |w|₁ + l2 |w|₂², over the weights w and an intercept.

Scikit-learn solves the square loss, and the hinge loss under a ridge. The hinge loss under a lasso
is a linear program. In the other cases w is written as the difference of two vectors that are not
negative, and L-BFGS-B finds the minimum.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, linprog, minimize
from scipy.special import expit, log_expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from sklearn.svm import LinearSVC

from fusionerr.combiners.inputs import Floats
from fusionerr.exceptions import BadValue

_ITERATIONS, _ROUNDS = 10_000, 100
# The hinge loss has converged once smoothing lowers the objective by no more than this share.
_GAP = 1e-6
_UNCONVERGED = "the regression did not converge; raise alpha or lower l1_ratio"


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
            fitted = self._least_squares(X, weight).fit(X, 1.0 * targets, sample_weight=weight)
            T = targets.shape[1]
            return fitted.coef_.reshape(T, -1), fitted.intercept_ + np.zeros(T)
        weights, intercepts = zip(*(self._separate(X, t, weight) for t in targets.T), strict=True)
        return np.array(weights), np.array(intercepts)

    def _least_squares(self, X: Floats, weight: Floats) -> Any:
        if not self.l1:
            # Supports that sum to 1 are collinear, which Ridge cannot take unpenalised.
            solver = Ridge(alpha=self.l2) if self.l2 else LinearRegression()
            return solver.set_params(fit_intercept=self.fit_intercept)
        strength = self.l1 + 2 * self.l2
        return ElasticNet(
            alpha=strength / (2 * weight.sum()),
            l1_ratio=self.l1 / strength,
            fit_intercept=self.fit_intercept,
            precompute=X.shape[0] > X.shape[1],
            max_iter=_ITERATIONS,
        )

    def _separate(self, X: Floats, target: np.ndarray, weight: Floats) -> tuple[Floats, float]:
        """The weights and the intercept that tell one class from the rest."""
        if target.all() or not target.any():
            return np.zeros(X.shape[1]), np.inf if target[0] else -np.inf
        if self.loss == "hinge" and not self.l1:
            if not self.l2:
                raise BadValue("alpha must be positive for the hinge loss, got 0")
            svm = LinearSVC(loss="hinge", C=1 / (2 * self.l2), fit_intercept=self.fit_intercept)
            svm.set_params(tol=1e-3, max_iter=100 * _ITERATIONS, random_state=0)
            return svm.fit(X, target, weight).coef_[0], float(np.ravel(svm.intercept_)[0])
        # Centring decouples the intercept from the weights. A margin is `signed` @ both of them.
        centre = X.mean(axis=0) * self.fit_intercept
        signed = np.column_stack([X - centre, np.full(len(X), self.fit_intercept)])
        signed[~target] *= -1
        hinge = self._hinge_by_smoothing if self.l2 else self._hinge_by_simplex
        found = (hinge if self.loss == "hinge" else self._logistic)(signed, weight)
        return found[:-1], found[-1] - centre @ found[:-1]

    def _logistic(self, signed: Floats, weight: Floats) -> Floats:
        bits, start = weight / np.log(2), np.zeros(signed.shape[1])
        return self._descend(lambda m: (-bits @ log_expit(m), -bits * expit(-m)), signed, start)[0]

    def _hinge_by_simplex(self, signed: Floats, weight: Floats) -> Floats:
        """The multipliers of the dual program. They lie at a vertex, and so are sparse."""
        rows, limits = np.hstack([signed, -signed]).T, [*[self.l1] * (signed.shape[1] - 1), 0] * 2
        box, options = np.outer(weight, [0, 1]), {"presolve": False}
        found = linprog(-np.ones(len(weight)), rows, limits, bounds=box, options=options)
        if not found.success:
            raise BadValue(f"the hinge loss cannot be minimised here: {found.message}")
        above, below = found.ineqlin.marginals.reshape(2, -1)
        return below - above

    def _hinge_by_smoothing(self, signed: Floats, weight: Floats) -> Floats:
        """The method of multipliers: each round smooths the kinks about the last one's slopes."""

        def smoothed(margins: Floats) -> tuple[Any, Floats]:
            new = np.clip(slopes + steepness * (1 - margins), 0, 1)
            losses = new * (1 - margins) - (new - slopes) ** 2 / (2 * steepness)
            return weight @ losses, -weight * new

        found, slopes, steepness = np.zeros(signed.shape[1]), np.zeros_like(weight), 1.0
        for _ in range(_ROUNDS):
            found, objective = self._descend(smoothed, signed, found)
            loss, gradient = smoothed(margins := signed @ found)
            if weight @ np.maximum(1 - margins, 0) - loss <= _GAP * objective:
                return found
            slopes, steepness = -gradient / weight, min(2 * steepness, 1000)
        warnings.warn(_UNCONVERGED, ConvergenceWarning, stacklevel=2)
        return found

    def _descend(self, loss: Callable, signed: Floats, start: Floats) -> tuple[Floats, float]:
        """The best coefficients and their objective. `loss` is smooth, and gives its gradient."""
        # The last coefficient is the intercept, which has no penalty.
        l1, l2 = np.outer([self.l1, self.l2], np.append(np.ones(len(start) - 1), 0))

        def objective(parts: Floats) -> tuple[float, Floats]:
            plus, minus = parts.reshape(2, -1)
            value, gradient = loss(signed @ (w := plus - minus))
            gradient = gradient @ signed + 2 * l2 * w
            return value + l1 @ (plus + minus) + l2 @ w**2, np.append(l1 + gradient, l1 - gradient)

        parts, options = np.append(start, -start).clip(0), {"ftol": 1e-13, "gtol": 1e-7}
        found = minimize(objective, parts, jac=True, bounds=Bounds(0), options=options)
        if found.status == 1:
            warnings.warn(_UNCONVERGED, ConvergenceWarning, stacklevel=2)
        return np.subtract(*found.x.reshape(2, -1)), found.fun
