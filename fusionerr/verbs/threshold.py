"""The vote that may refuse to decide (eq. 4.5)."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

from fusionerr.formulas.counting import decisive
from fusionerr.models.base import Model, check_model
from fusionerr.models.chances import as_floats, normalized
from fusionerr.models.confusions import Confusions
from fusionerr.models.evidence import evidence
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.soft import SoftModel
from fusionerr.models.unequal import UnequalVoters
from fusionerr.models.voters import Voters
from fusionerr.rules.labels import AtLeast, ThresholdVote
from fusionerr.special import beta_binomial, poisson_binomial
from fusionerr.special.core.arithmetic import Arithmetic, in_floats
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.enumeration import check_size
from fusionerr.special.leaders import Leaders, multinomial_leaders
from fusionerr.symbolic.enumerated import weighted_plurality
from fusionerr.verbs.evaluate import accuracy, error

#: A difference that is a smaller share of its terms than this is not left to floats.
_LEAST_GAP = 0.05
#: Each number of digits, and how small a difference it leaves good to a float's last places.
_PRECISIONS = ((None, _LEAST_GAP), (40, 1e-24), (340, 0.0))


class Outcome(NamedTuple):
    """The chances that a vote decides rightly, decides wrongly, and refuses. They sum to 1.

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

    Unanimity is alpha = 1. Each chance is a float, or an array where parameters are arrays.

    >>> import fusionerr as fe
    >>> outcome = fe.threshold_vote(fe.Voters(p=0.7, L=5), alpha=0.8)
    >>> [round(chance, 5) for chance in outcome]
    [0.52822, 0.03078, 0.441]
    """
    rule = ThresholdVote(alpha)
    check_model(model)
    model.require_numbers()
    outcome = _MANY_CLASSES.get(type(model), _two_classes)
    if not model.shape:
        return outcome(model, rule)
    chances = np.empty((3, *model.shape))
    for index in np.ndindex(model.shape):
        chances[:, *index] = outcome(model.at(index), rule)
    return Outcome(*chances)


def _two_classes(model: Model, rule: ThresholdVote) -> Outcome:
    """The class with enough votes is the right one, or the only other."""
    needed = decisive(rule, model.L)
    carried, held = AtLeast(needed), AtLeast(model.L - needed + 1)
    correct, wrong = accuracy(carried, model), error(held, model)
    if carried == held:
        return Outcome(correct, wrong, 0.0)
    # The refusals lie between two tails. The smaller pair of those cancels least.
    verb, wider, narrower = (error, carried, held) if correct > wrong else (accuracy, held, carried)
    thin = min(correct, wrong) > (1 - _LEAST_GAP) * verb(wider, model)
    if thin and (band := _thin_band(model, held.k, carried.k - 1)) is not None:
        return Outcome(correct, wrong, band)
    tails = partial(verb, wider, model), partial(verb, narrower, model)
    return Outcome(correct, wrong, _gap(*tails))


def _thin_band(model: Any, first: int, last: int) -> float | None:
    """The chance of so many right votes, where it can be summed without `digits`, which is slow."""
    if isinstance(model, UnequalVoters):
        accuracies = model.floats().accuracies
        return poisson_binomial.thin_band(first, last, accuracies, 1 - accuracies)
    rho = float(model.parameters.get("rho", 0))
    if isinstance(model, Voters) or (isinstance(model, SoftModel) and not rho):
        right, wrong = accuracy("single", model), error("single", model)
        return beta_binomial.thin_band(first, last, model.L, right, wrong, rho)
    return None


def _gap(larger: Any, smaller: Any) -> float:
    """The difference of two chances, with as many digits as it takes."""
    for digits, least in _PRECISIONS:
        with mp.workdps(digits or 15):
            whole = larger(digits=digits)
            gap = whole - smaller(digits=digits)
        if gap >= least * whole:
            break
    return max(float(gap), 0.0) + 0.0


def _multiclass(model: Any, rule: ThresholdVote) -> Outcome:
    as_floats("shares", model.shares)
    shares, L = normalized(model.shares), model.L
    quorum = rule.quorum(L)
    if 2 * quorum <= L and np.count_nonzero(shares) > 2:
        return _counted(partial(multinomial_leaders, shares, L, quorum, 2))
    # No two classes can both have more than half of the votes.
    carried = AtLeast(decisive(rule, L))
    alone = {share: Voters(share, L) for share in shares}
    correct, *others = (accuracy(carried, alone[share]) for share in shares)
    if np.count_nonzero(shares) <= 2 and 2 * carried.k == L + 1:
        return Outcome(correct, math.fsum(others), 0.0)
    top, *rest = sorted(shares, reverse=True)

    def rest_carry(digits: int | None) -> Any:
        return sum(accuracy(carried, alone[share], digits=digits) for share in rest)

    return Outcome(
        correct, math.fsum(others), _gap(partial(error, carried, alone[top]), rest_carry)
    )


def _confusions(model: Any, rule: ThresholdVote) -> Outcome:
    if len(model.priors) == 2:
        return _two_classes(model, rule)
    model.floats()
    check_size(model.L, len(model.priors))
    priors, _, matrices = evidence(model)
    weights = as_fractions(np.ones(model.L))
    return _counted(partial(weighted_plurality, weights, rule.quorum(model.L), matrices, priors))


def _counted(leaders: Callable[[Arithmetic], Leaders]) -> Outcome:
    return Outcome(*in_floats(lambda arithmetic: leaders(arithmetic).won_lost_and_refused()))


_MANY_CLASSES: dict[type, Callable[[Any, ThresholdVote], Outcome]] = {
    Multiclass: _multiclass,
    Confusions: _confusions,
}
