"""Counting votes. Labels come as codes (N, L) from 0 to c - 1, and -1 abstains."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import as_floats
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.winners import count_true, winners
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.core.fractions import as_ratio
from fusionerr.special.whole_scores import whole_weights

# Up to this many classes, a pass over the votes for each beats one scattered count.
_FEW_CLASSES = 16


def tally(codes: np.ndarray, classes: int, weights: Any = None) -> np.ndarray:
    """The votes for each class, (N, c): their number, or with `weights` their total weight."""
    by_member = np.ascontiguousarray(codes.T)
    n = len(codes)
    if weights is None and 0 < classes <= _FEW_CLASSES:
        counts = [count_true(by_member == label, 0) for label in range(classes)]
        return np.array(counts, dtype=np.int32).T
    cells = (by_member.astype(np.intp) - ABSTAIN) * n + np.arange(n)
    each = None if weights is None else np.repeat(as_floats("weights", weights), n)
    totals = np.bincount(cells.ravel(), each, minlength=(classes + 1) * n)
    return totals.reshape(classes + 1, n)[1:].T


def weighted_winners(
    codes: np.ndarray, classes: int, weights: Any, exact: Callable[[], tuple[list[int], int]]
) -> np.ndarray:
    """A mask (N, c) of the classes whose voters weigh most, whatever the order of the members.

    Floats rank the classes. Where they are close, `exact` is asked for the weights in whole units
    and the greatest margin that is a tie.
    """
    values = as_floats("weights", weights)
    values = values / (np.abs(values).max() or 1)
    totals = tally(codes, classes, values)
    first = winners(totals, terms=4 * (len(values) + 3), scale=float(np.abs(values).sum()))
    if not len(close := np.flatnonzero(count_true(first, -1) > 1)):
        return first
    whole, slack = exact()
    # Unequal integers this small differ by far more than the tolerance of the floats.
    if not slack and sum(map(abs, whole)) * (len(whole) + 4) < 2**46:
        return first
    totals = np.zeros((len(close), classes + 1), object)
    np.add.at(totals, (np.arange(len(close))[:, None], codes[close]), objects(whole))
    # Abstentions have gone to the last column.
    first[close] = totals[:, :-1] >= totals[:, :-1].max(axis=1, keepdims=True) - slack
    return first


@lru_cache(maxsize=16, typed=True)
def whole_units(*weights: Any) -> tuple[list[int], int]:
    """`whole_weights` of any numbers, kept for the next block of votes."""
    return whole_weights(map(as_ratio, weights))


def shortlist(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recode each row by itself, so that an open set of labels needs only L columns.

    Returns the votes as slots from 0 to L - 1, and the code that each slot of a row stands for.
    Abstentions stay -1, and so do the candidates of unused slots.
    """
    order = np.argsort(codes, axis=1)
    ranked = np.take_along_axis(codes, order, axis=1)
    opens = ranked != ABSTAIN
    opens[:, 1:] &= ranked[:, 1:] != ranked[:, :-1]
    places = np.cumsum(opens, axis=1, dtype=np.int32) - 1
    slots = np.empty_like(places)
    np.put_along_axis(slots, order, places, axis=1)
    candidates = np.full(codes.shape, ABSTAIN, codes.dtype)
    candidates[np.nonzero(opens)[0], places[opens]] = ranked[opens]
    return slots, candidates


def weigh(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weighted sum over members. Unlike a matrix product, it starts no threads of its own."""
    return np.einsum("i,i...->...", weights, values)
