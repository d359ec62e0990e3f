"""Nodes that sum over every pattern of votes, for members with confusion matrices."""

from typing import Any

import numpy as np

from fusionerr.special.core.arithmetic import Arithmetic, objects
from fusionerr.special.enumeration import enumerated_masses
from fusionerr.special.plurality_sums import PluralityMasses
from fusionerr.special.whole_scores import whole_logs, whole_weights
from fusionerr.symbolic.core.outcomes import OutcomeSum


class Enumerated(OutcomeSum):
    """An error summed over all patterns of votes. The last arguments: matrices, priors, ties."""

    def masses(self, arithmetic: Arithmetic) -> PluralityMasses:
        raise NotImplementedError

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        return self.masses(arithmetic).lost_and_won(self.args[-1].payload, arithmetic)

    def work(self) -> float:
        L, classes, _ = self.args[-3].payload.shape
        return 2.0 * classes ** min(L + 1, 50)


class WeightedPluralityError(Enumerated):
    """The class whose voters weigh most is wrong, or is short of a quorum (0 for none).

    The first arguments are the weights and the quorum.
    """

    sign = r"P_\text{weighted}"

    def masses(self, arithmetic: Arithmetic) -> PluralityMasses:
        weights, quorum, matrices, priors, _ = self.args
        return weighted_plurality(
            weights.fractions, int(quorum), matrices.fractions, priors.fractions, arithmetic
        )


class NaiveBayesError(Enumerated):
    """The likeliest class is wrong. The first arguments: the matrices and priors it assumes."""

    sign = r"P_\text{Bayes}"

    def masses(self, arithmetic: Arithmetic) -> PluralityMasses:
        assumed, expected, matrices, priors = (numbers.fractions for numbers in self.args[:4])
        terms, classes = len(matrices) + 1, len(priors)
        logs = whole_logs(np.append(expected, assumed), terms)
        scores, offsets = logs[classes:].reshape(assumed.shape), logs[:classes]
        return enumerated_masses(scores, offsets, 2 * terms, 0, matrices, priors, arithmetic)


def weighted_plurality(
    weights: np.ndarray, quorum: int, matrices: Any, priors: Any, arithmetic: Arithmetic
) -> PluralityMasses:
    """The outcomes of a vote in which each member gives its weight to the class that it says."""
    whole, slack = whole_weights(weights)
    scores = np.multiply.outer(objects(whole), np.eye(len(priors), dtype=int).astype(object))
    offsets = np.zeros(len(priors), object)
    return enumerated_masses(scores, offsets, slack, quorum, matrices, priors, arithmetic)
