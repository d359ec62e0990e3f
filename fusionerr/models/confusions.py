"""Independent members, each with its own confusion matrix."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sympy import Expr, S

from fusionerr.arguments.parameters import refuse_unless_each
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model, Sample
from fusionerr.models.evidence import Evidence
from fusionerr.models.probabilities import distributions, draw, normalized, upper_edges


class Confusions(Model):
    """Member i says class `said` with probability `matrices[i][true][said]`.

    The true class is drawn from `priors`, and the members are independent once it is given.

    >>> import fusionerr as fe
    >>> model = fe.Confusions([[[1, 0], [0.2, 0.8]], [[0.7, 0.3], [0, 1]]], [0.5, 0.5])
    >>> round(fe.error("vote", model), 12), round(fe.error("naive_bayes", model), 12)
    (0.125, 0.1)
    """

    matrices: Any
    priors: Any

    name = "confusions"
    outputs = "labels"
    alike, has_priors = False, True
    lists: ClassVar = {"matrices": partial(distributions, ndim=3), "priors": distributions}

    def check(self) -> None:
        _, rows, columns = self.matrices.shape
        if rows != columns or rows < 2:
            raise BadValue(
                f"matrices must be square, with 2 classes or more, got {rows} by {columns}"
            )
        refuse_unless_each("priors", self.priors, rows, "classes")

    @property
    def L(self) -> int:
        return len(self.matrices)

    @property
    def classes(self) -> int:
        return len(self.priors)

    def prior(self, truth: int) -> Expr:
        return S(normalized(self.priors)[truth])

    def of_class(self, truth: int) -> Self:
        return self.substitute(priors=1.0 * (np.arange(self.classes) == truth))

    def evidence(self) -> Evidence:
        priors, matrices = normalized(self.priors), normalized(self.matrices)
        return Evidence(priors, matrices.diagonal(axis1=1, axis2=2) @ priors, matrices)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        truth = draw(rng, self.priors, trials)
        uniforms = rng.random((self.L, trials))
        labels = np.zeros((self.L, trials), np.min_scalar_type(-self.classes))
        for edges in np.moveaxis(upper_edges(self.matrices), -1, 0):
            labels += uniforms >= edges.take(truth, axis=1)
        return Sample(labels, truth)
