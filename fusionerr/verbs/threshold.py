"""The vote that may refuse to decide (eq. 4.5)."""

from typing import Any, NamedTuple

from fusionerr.models.base import Model, check_model
from fusionerr.rules.labels import ThresholdVote
from fusionerr.verbs.engine import evaluate


class Outcome(NamedTuple):
    """The probabilities that a vote decides rightly, decides wrongly, and refuses. They sum to 1.

    >>> import fusionerr as fe
    >>> correct, wrong, rejected = fe.threshold_vote(fe.Voters(p=0.9, L=3), alpha=1)
    >>> round(wrong / (correct + wrong), 5)
    0.00137
    """

    correct: Any
    wrong: Any
    rejected: Any


def threshold_vote(model: Model, alpha: float) -> Outcome:
    """How a vote ends if the leading class must stand alone and have `alpha` * L votes or more.

    Unanimity is alpha = 1. Each probability is a float, or an array where parameters are arrays.

    >>> import fusionerr as fe
    >>> outcome = fe.threshold_vote(fe.Voters(p=0.7, L=5), alpha=0.8)
    >>> [round(probability, 5) for probability in outcome]
    [0.52822, 0.03078, 0.441]
    """
    rule = ThresholdVote(alpha)
    check_model(model)
    model.require_numbers()
    return Outcome(
        evaluate("accuracy", rule, model),
        evaluate("wrong", rule, model),
        evaluate("rejected", rule, model),
    )
