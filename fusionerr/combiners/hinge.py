"""A linear support vector machine with a lasso or elastic-net penalty, solved through its dual.

Scikit-learn has only stochastic descent for this, which can end at twice the least objective. The
dual has a multiplier for each item, from 0 to the item's weight. With an intercept, the multipliers
of the two classes must have equal sums. The lasso's dual is a linear program. The elastic net's is
solved by L-BFGS-B within an augmented Lagrangian, until the duality gap is small.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import Bounds, linprog, minimize
from sklearn.exceptions import ConvergenceWarning

from fusionerr.combiners.inputs import Floats
from fusionerr.exceptions import BadValue

#: The relative duality gap at which the elastic net has converged.
_GAP = 1e-5
_ROUNDS = 30


@dataclass
class SparseHinge:
    """Minimises the sum of the hinge losses, plus l1 |w|₁ + l2 |w|₂², where l1 is positive."""

    l1: float
    l2: float
    fit_intercept: bool

    def fit(self, X: Floats, target: np.ndarray, sample_weight: Floats) -> Self:
        """Set `coef_` and `intercept_` as a linear classifier of scikit-learn would."""
        signs = np.where(target, 1.0, -1.0)
        # Centring decouples the intercept from the weights, and keeps the dual well scaled.
        centre = X.mean(axis=0) * self.fit_intercept
        solve = self._elastic_net if self.l2 else self._lasso
        weights, intercept = solve(
            (X - centre).T * signs, signs * self.fit_intercept, sample_weight
        )
        self.coef_, self.intercept_ = weights[None], intercept - centre @ weights
        return self

    def _lasso(self, signed: Floats, signs: Floats, upper: Floats) -> tuple[Floats, float]:
        """A linear program, whose multipliers are the weights and the intercept."""
        found = linprog(
            -np.ones(len(upper)),
            np.vstack([signed, -signed]),
            np.full(2 * len(signed), self.l1),
            signs[None],
            [0],
            np.column_stack([np.zeros_like(upper), upper]),
            options={"presolve": False},
        )
        if not found.success:
            raise BadValue(f"the hinge loss cannot be minimised here: {found.message}")
        above, below = found.ineqlin.marginals.reshape(2, -1)
        return below - above, -found.eqlin.marginals[0]

    def _elastic_net(self, signed: Floats, signs: Floats, upper: Floats) -> tuple[Floats, float]:
        """The intercept is the Lagrange multiplier of the constraint that the sums are equal."""

        def primal(duals: Floats) -> tuple[Floats, float]:
            sums = signed @ duals
            weights = (sums - sums.clip(-self.l1, self.l1)) / (2 * self.l2)
            return weights, intercept + float(signs @ duals) / (2 * self.l2)

        def dual(duals: Floats) -> tuple[float, Floats]:
            weights, shifted = primal(duals)
            value = self.l2 * (weights @ weights + shifted**2 - intercept**2) - duals.sum()
            return value, weights @ signed + shifted * signs - 1

        duals, intercept = np.zeros_like(upper), 0.0
        box, options = Bounds(0, upper), {"ftol": 1e-14, "gtol": 1e-8, "maxiter": 1000}
        for _ in range(_ROUNDS):
            found = minimize(dual, duals, jac=True, method="L-BFGS-B", bounds=box, options=options)
            duals, before = found.x, intercept
            weights, intercept = primal(duals)
            losses = upper @ np.maximum(1 - weights @ signed - intercept * signs, 0)
            reached = losses + self.l1 * np.abs(weights).sum() + self.l2 * weights @ weights
            if abs(reached + found.fun) <= _GAP * reached and abs(intercept - before) < 1e-4:
                break
        else:
            warnings.warn(
                "the hinge loss did not converge; raise alpha or lower l1_ratio",
                ConvergenceWarning,
                stacklevel=2,
            )
        return weights, intercept
