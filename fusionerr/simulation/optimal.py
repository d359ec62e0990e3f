"""The rules that take their parameters from the model: naive Bayes and the optimal weights."""

import numpy as np

from fusionerr.models.base import Model
from fusionerr.models.evidence import evidence
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import LabelRule, NaiveBayes, Vote, WeightedVote
from fusionerr.rules.outputs import Labels, Outputs
from fusionerr.rules.soft import Average, WeightedAverage
from fusionerr.rules.winners import winners


class Likeliest(LabelRule):
    """A class's score is its log prior plus each member's entry [member, said, class]."""

    log_priors: np.ndarray
    log_likelihoods: np.ndarray

    def winners(self, outputs: Outputs) -> np.ndarray:
        assert isinstance(outputs, Labels)
        scores = np.tile(self.log_priors, (len(outputs.codes), 1))
        for said, table in zip(outputs.codes.T, self.log_likelihoods, strict=True):
            scores += table.take(said, axis=0)
        return winners(np.asfortranarray(scores), terms=outputs.L + 1, scale=1)


class SignedAverage(WeightedAverage):
    """A weighted average that takes negative weights too, so long as their sum is positive."""

    def __post_init__(self) -> None:
        pass


def optimal(rule: Rule, model: Model) -> Rule:
    """The fixed rule that a trained one comes to under a model."""
    if isinstance(rule, WeightedAverage):
        return Average() if model.alike else SignedAverage(tuple(model.least_squares().tolist()))
    model = model.voters
    if model.alike and "L" in model.parameters:
        sign = int(np.sign(evidence(model.substitute(L=1)).weights()[0]))
        return Vote() if sign > 0 else WeightedVote([sign] * model.L)
    known = evidence(model)
    if known.matrices is None:
        return WeightedVote(_finite(known.weights()))
    if not isinstance(rule, NaiveBayes):
        known = known._replace(matrices=None)
    return Likeliest(known.log_priors(), known.log_likelihoods().transpose(0, 2, 1).copy())


def _finite(weights: np.ndarray) -> np.ndarray:
    """A member that is always right, or always wrong, outweighs all the uncertain ones together."""
    decisive = 2 * np.abs(weights[np.isfinite(weights)]).sum() + 1
    return np.clip(weights, -decisive, decisive)
