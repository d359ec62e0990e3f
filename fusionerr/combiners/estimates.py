"""Supports from scores, from counts and from distances (the book's section 5.2)."""

import numpy as np
import scipy.special
from numpy.typing import ArrayLike

from fusionerr.combiners.inputs import (
    Floats,
    amount,
    class_codes,
    non_negative,
    numbers,
    prior_shares,
)
from fusionerr.exceptions import BadValue


def softmax(scores: ArrayLike) -> Floats:
    """Supports that sum to 1 from discriminant scores, classes on the last axis (eq. 5.2).

    Scores of any size are safe. Infinite ones give the limit, so a score of -inf is a veto.

    >>> import numpy as np
    >>> from fusionerr.combiners import softmax
    >>> softmax([[0, np.log(3)], [1000, 1000]])
    array([[0.25, 0.75],
           [0.5 , 0.5 ]])
    """
    values = _per_class("scores", numbers("scores", scores))
    best = values.max(axis=-1, keepdims=True)
    limit = np.where(values == best, 0.0, -np.inf)
    # A gap too wide for a float is rightly -inf.
    with np.errstate(over="ignore"):
        return scipy.special.softmax(np.where(np.isinf(best), limit, values), axis=-1)


def laplace_estimate(counts: ArrayLike) -> Floats:
    """Class probabilities from counts, with one more for each class (eq. 5.12).

    >>> from fusionerr.combiners import laplace_estimate
    >>> laplace_estimate([4, 2, 1])
    array([0.5, 0.3, 0.2])
    """
    counts = _per_class("counts", non_negative("counts", counts))
    return m_estimate(counts, counts.shape[-1])


def m_estimate(counts: ArrayLike, m: float, *, priors: ArrayLike | None = None) -> Floats:
    """Class probabilities from counts, with `m` more shared out by the priors (eq. 5.13).

    Priors left out are equal. `m=0` gives the plain proportions (eq. 5.11), and the priors where
    nothing was counted.

    >>> from fusionerr.combiners import m_estimate
    >>> m_estimate([4, 2, 1], m=12).round(3)
    array([0.421, 0.316, 0.263])
    """
    counts = _per_class("counts", non_negative("counts", counts))
    c = counts.shape[-1]
    shares = np.full(c, 1 / c) if priors is None else prior_shares(priors, c)
    smoothed = counts + amount("m", m) * shares
    total = smoothed.sum(axis=-1, keepdims=True)
    return np.divide(smoothed, total, out=np.zeros_like(counts) + shares, where=total > 0)


def ting_witten_estimate(counts: ArrayLike) -> Floats:
    """Laplace's estimate for the majority class; the others share the rest by count (eq. 5.14).

    Where the others have no counts they share it equally. Where classes tie for the majority, the
    result is the mean over the choices, so it does not depend on their order.

    >>> from fusionerr.combiners import ting_witten_estimate
    >>> ting_witten_estimate([4, 2, 1]) * 27
    array([15.,  8.,  4.])
    """
    counts = _per_class("counts", non_negative("counts", counts))
    c = counts.shape[-1]
    if c == 1:
        return np.ones_like(counts)
    total = counts.sum(axis=-1, keepdims=True)
    most = counts.max(axis=-1, keepdims=True)
    others = total - most
    share = np.divide(counts, others, out=np.full_like(counts, 1 / (c - 1)), where=others > 0)
    leads = counts == most
    chosen = leads / leads.sum(axis=-1, keepdims=True)
    return (chosen * (most + 1) + (1 - chosen) * (others + 1) * share) / (total + 2)


def distance_weighted_estimate(
    distances: ArrayLike, labels: ArrayLike, *, classes: ArrayLike | None = None
) -> Floats:
    """Class probabilities from nearest neighbours, each weighted by 1/distance (eq. 5.15).

    `distances` and `labels` have the neighbours on their last axis. The result has `classes` there,
    by default the sorted labels. Neighbours at distance 0 share all the weight.

    >>> from fusionerr.combiners import distance_weighted_estimate
    >>> distance_weighted_estimate([1, 2, 2, 0.5], ["a", "b", "b", "a"])
    array([0.75, 0.25])
    """
    distances = non_negative("distances", distances)
    classes, codes = class_codes("labels", labels, classes)
    if distances.shape != codes.shape or distances.ndim == 0 or distances.shape[-1] == 0:
        raise BadValue(
            "distances and labels must have one shape, with one or more neighbours on the last "
            f"axis, got {distances.shape} and {codes.shape}"
        )
    # Relative to the nearest, so that no reciprocal overflows.
    nearest = distances.min(axis=-1, keepdims=True)
    weights = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
    totals = np.stack([(weights * (codes == j)).sum(axis=-1) for j in range(len(classes))], -1)
    return totals / totals.sum(axis=-1, keepdims=True)


def _per_class(name: str, values: Floats) -> Floats:
    if values.ndim == 0 or values.shape[-1] == 0:
        raise BadValue(f"{name} must have the classes on the last axis, got shape {values.shape}")
    return values
