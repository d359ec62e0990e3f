"""The hinge loss with a lasso part, for which scikit-learn has only stochastic descent.

That can end at twice the least objective, so SciPy solves the dual instead. The dual gives each
item a pull from 0 to its weight. With an intercept, the two classes must pull equally.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import Bounds, linprog, minimize
from sklearn.exceptions import ConvergenceWarning

from fusionerr.combiners.inputs import Floats
from fusionerr.exceptions import BadValue

#: How far the objective may stay above the dual's bound, as a share of it.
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
        # Centred features leave the intercept apart from the weights, and the dual well scaled.
        centre = X.mean(axis=0) * self.fit_intercept
        solve = self._elastic_net if self.l2 else self._lasso
        weights, intercept = solve(
            (X - centre).T * signs, signs * self.fit_intercept, sample_weight
        )
        self.coef_, self.intercept_ = weights[None], intercept - centre @ weights
        return self

    def _lasso(self, signed: Floats, balance: Floats, most: Floats) -> tuple[Floats, float]:
        """A linear program, whose multipliers are the weights and the intercept."""
        found = linprog(
            -np.ones(len(most)),
            np.vstack([signed, -signed]),
            np.full(2 * len(signed), self.l1),
            balance[None],
            [0],
            np.column_stack([np.zeros_like(most), most]),
            options={"presolve": False},
        )
        if not found.success:
            raise BadValue(f"the hinge loss cannot be minimised here: {found.message}")
        above, below = found.ineqlin.marginals.reshape(2, -1)
        return below - above, -found.eqlin.marginals[0]

    def _elastic_net(self, signed: Floats, balance: Floats, most: Floats) -> tuple[Floats, float]:
        """A smooth problem in a box. The intercept is the multiplier of the classes' balance."""

        def primal(pulls: Floats) -> tuple[Floats, float]:
            forces = signed @ pulls
            weights = (forces - forces.clip(-self.l1, self.l1)) / (2 * self.l2)
            return weights, intercept + float(balance @ pulls) / (2 * self.l2)

        def dual(pulls: Floats) -> tuple[float, Floats]:
            weights, moved = primal(pulls)
            value = self.l2 * (weights @ weights + moved**2 - intercept**2) - pulls.sum()
            return value, weights @ signed + moved * balance - 1

        pulls, intercept = np.zeros_like(most), 0.0
        box, options = Bounds(0, most), {"ftol": 1e-14, "gtol": 1e-8, "maxiter": 1000}
        for _ in range(_ROUNDS):
            found = minimize(dual, pulls, jac=True, method="L-BFGS-B", bounds=box, options=options)
            pulls, before = found.x, intercept
            weights, intercept = primal(pulls)
            losses = most @ np.maximum(1 - weights @ signed - intercept * balance, 0)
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
