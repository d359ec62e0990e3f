"""Dawid and Skene's model: a confusion matrix for each member, fitted by EM."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from fusionerr.exceptions import BadValue
from fusionerr.rules.winners import safe_log
from fusionerr.special.core.arithmetic import Floats

#: The most steps of EM.
STEPS = 40
# EM has converged once no posterior moves by more than this.
_TOLERANCE = 1e-9
# A step holds a few arrays as large as the matrices, at 8 bytes a cell.
_CELLS = 10**8


class Fit(NamedTuple):
    """`priors[class]`, `matrices[member][true][said]` and `posteriors[item][class]`."""

    priors: Floats
    matrices: Floats
    posteriors: Floats


def fit(
    item: np.ndarray,
    member: np.ndarray,
    label: np.ndarray,
    truth: np.ndarray,
    *,
    members: int,
    classes: int,
    weight: np.ndarray | None = None,
    smoothing: float = 0.1,
    steps: int = STEPS,
) -> Fit:
    """Learn the members' confusions and the items' classes together, starting from the vote.

    `item`, `member` and `label` have an entry for each vote that was cast. `truth` has each item's
    class, or a negative number where that is unknown, and `weight` how many times the item counts.
    `smoothing` is added to every count of the matrices.

    Known truths are held while fitting. The posteriors that come back are from the votes alone,
    by the fitted priors and matrices, so they may contradict a known truth.

    >>> item, member = np.divmod(np.arange(12), 3)
    >>> label = np.array([0, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1, 1])
    >>> found = fit(item, member, label, np.full(4, -1), members=3, classes=2)
    >>> found.posteriors.argmax(axis=1)
    array([0, 0, 1, 1])
    """
    if (cells := members * classes**2) > _CELLS:
        raise BadValue(
            f"Dawid–Skene needs a few classes that all items share, got {classes:,}: the "
            f"confusion matrices of {members:,} members would have {cells:,} cells"
        )
    items = len(truth)
    item, said = item.astype(np.intp), label.astype(np.intp) * members + member.astype(np.intp)
    votes = scipy.sparse.csr_array((np.ones(len(item)), (item, said)), (items, classes * members))
    # An item with neither a vote nor a truth would only hand the priors back to themselves.
    weight = ((np.diff(votes.indptr) > 0) | (truth >= 0)) * (1.0 if weight is None else weight)
    known, unknown = np.flatnonzero(truth >= 0), np.flatnonzero(truth < 0)

    # Classes come first in every array, since NumPy is slow to sum along a short last axis.
    certain = (np.arange(classes)[:, None] == truth[known]) * weight[known]
    # What the known truths tell is the same in every step, so the steps go through the rest.
    sure_classes, sure_counts = certain.sum(axis=1), votes[known].T @ certain.T + smoothing
    open_votes, weight = votes[unknown], weight[unknown]
    by_label = open_votes.T
    tally = np.bincount(label.astype(np.intp) * items + item, minlength=classes * items)
    posteriors = _shares(tally.reshape(classes, items)[:, unknown])
    for _ in range(steps):
        weighted = posteriors * weight
        priors = _shares(sure_classes + weighted.sum(axis=1))
        matrices = _shares((sure_counts + by_label @ weighted.T).reshape(classes, members, classes))
        before, posteriors = posteriors, _posteriors(open_votes, priors, matrices)
        if np.abs(posteriors - before).max(initial=0) <= _TOLERANCE:
            break
    if len(known):
        posteriors = _posteriors(votes, priors, matrices)
    return Fit(priors, matrices.transpose(1, 2, 0).copy(), posteriors.T.copy())


def _posteriors(votes: scipy.sparse.csr_array, priors: Floats, matrices: Floats) -> Floats:
    """By class and item, from `matrices[said][member][true]`. If all are vetoed, they tie."""
    evidence = safe_log(matrices).reshape(-1, len(priors))
    logs = np.add((votes @ evidence).T, safe_log(priors)[:, None], order="C")
    top = logs.max(axis=0)
    return _shares(np.exp(logs - np.where(np.isinf(top), 0, top)))


def _shares(counts: np.ndarray) -> Floats:
    """Scaled to sum to 1 along the first axis, and even where there is nothing to scale."""
    totals = counts.sum(axis=0)
    if not totals.all():
        return _shares(counts + (totals == 0))
    return counts / totals
