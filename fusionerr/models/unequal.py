"""Independent voters that differ: in their accuracy on two classes, or in confusion matrices."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sympy import Expr, S

from fusionerr.arguments.parameters import refuse_unless_each
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model, Sample, Source
from fusionerr.models.evidence import Evidence
from fusionerr.models.probabilities import (
    distributions,
    draw,
    normalized,
    probabilities,
    upper_edges,
)
from fusionerr.models.voters import soft_votes
from fusionerr.special.core.fractions import as_fraction


class UnequalVoters(Model):
    """Independent members on two classes; member i is right with probability `accuracies[i]`.

    >>> import fusionerr as fe
    >>> model = fe.UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6])
    >>> round(fe.accuracy("vote", model), 3), round(fe.accuracy(fe.WeightedVote(), model), 3)
    (0.877, 0.927)
    """

    accuracies: Any

    name = "unequal"
    outputs = "labels"
    classes = 2
    alike = False
    lists: ClassVar = {"accuracies": probabilities}

    @property
    def L(self) -> int:
        return len(self.accuracies)

    def evidence(self) -> Evidence:
        return Evidence.even(2, self.accuracies)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        return Sample(rng.random((self.L, trials)) >= self.accuracies[:, None])

    def source(self, stretchable: bool) -> Source:
        # Next to 1, a float and its shortest decimal leave different probabilities of being wrong.
        wrong = [float(1 - as_fraction(p)) for p in self.accuracies]
        return Source(partial(soft_votes, wrong=np.array(wrong)[:, None]), wrong)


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
