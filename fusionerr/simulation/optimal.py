"""The rules that take their parameters from the model: naive Bayes and the optimal weights.

Their scores are logarithms. Floats rank the classes, and where they find a tie the fixed-point
logarithms that the formulas use decide whether it is one.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.models.base import Model
from fusionerr.models.evidence import Evidence, evidence
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import LabelRule, NaiveBayes, Vote, WeightedVote
from fusionerr.rules.outputs import Outputs
from fusionerr.rules.soft import Average, WeightedAverage
from fusionerr.rules.winners import count_true, winners
from fusionerr.special.core.fractions import log_of
from fusionerr.special.whole_scores import optimal_weights, whole_logs


class Likeliest(LabelRule):
    """Naive Bayes. The exact `probabilities` and their float `logs` are [member, said, class].

    The priors come first, as a member that gives the same scores whatever it says.
    """

    probabilities: np.ndarray
    logs: np.ndarray

    @cached_property
    def whole(self) -> np.ndarray:
        return whole_logs(self.probabilities, len(self.probabilities))

    def winners(self, outputs: Outputs) -> np.ndarray:
        terms = outputs.L + 1
        first = winners(_summed(self.logs, outputs.codes), terms=terms, scale=1)
        if len(close := np.flatnonzero(count_true(first, -1) > 1)):
            scores = _summed(self.whole, outputs.codes[close])
            first[close] &= scores >= scores.max(axis=1, keepdims=True) - 2 * terms
        return first


def _summed(tables: np.ndarray, codes: np.ndarray) -> np.ndarray:
    scores = np.tile(tables[0, 0], (len(codes), 1))
    for said, table in zip(codes.T, tables[1:], strict=True):
        scores += table.take(said, axis=0)
    return np.asfortranarray(scores)


class OptimalVote(WeightedVote):
    """A vote whose `weights` are the rounded log odds of the accuracies that are `known`."""

    known: Any = None

    @cached_property
    def whole(self) -> tuple[list[int], int]:
        return optimal_weights(self.known.accuracies, len(self.known.priors))


class SignedAverage(WeightedAverage):
    """A weighted average that takes negative weights too, so long as their sum is positive."""

    checks = {}


def optimal(rule: Rule, model: Model) -> Rule:
    """The fixed rule that a trained rule becomes under a model."""
    if isinstance(rule, WeightedAverage):
        return Average() if model.alike else SignedAverage(tuple(model.least_squares().tolist()))
    model = model.voters
    if model.alike and "L" in model.parameters and not model.has_priors:
        sign = int(np.sign(_log_odds(evidence(model.substitute(L=1)))[0]))
        return Vote() if sign > 0 else WeightedVote([sign] * model.L)
    known = evidence(model)
    if known.matrices is None:
        return OptimalVote(_log_odds(known), known)
    matrices = known.matrices if isinstance(rule, NaiveBayes) else known.even_matrices()
    priors = np.broadcast_to(known.priors, matrices[:1].shape)
    probabilities = np.concatenate([priors, matrices.transpose(0, 2, 1)])
    return Likeliest(probabilities, np.vectorize(log_of)(probabilities))


def _log_odds(known: Evidence) -> np.ndarray:
    """log(p (c - 1) / (1 - p)). A member with p of 0 or 1 outweighs all the others together."""
    others = len(known.priors) - 1
    odds = (log_of(p * others / (1 - p)) if p < 1 else math.inf for p in known.accuracies)
    weights = np.fromiter(odds, float)
    decisive = 2 * np.abs(weights[np.isfinite(weights)]).sum() + 1
    return np.clip(weights, -decisive, decisive)
