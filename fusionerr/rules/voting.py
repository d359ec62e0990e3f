"""Counting votes. Labels come as codes (N, L) from 0 to c - 1, and -1 abstains."""

import math
from functools import lru_cache
from numbers import Rational
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import as_floats
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.winners import count_true, winners
from fusionerr.special.core.fractions import as_fraction

# Up to this many classes, a pass over the votes for each beats one scattered count.
_FEW_CLASSES = 16

# A float with more digits than this was computed, not typed, and carries rounding of its own.
_TYPED_DIGITS = 12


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


def vote_winners(codes: np.ndarray, classes: int, weights: Any = None) -> np.ndarray:
    """A mask (N, c) of the classes with the most votes, or the greatest weight of them.

    Whole numbers, fractions and short decimals are added exactly. Other weights tie where their
    totals differ by rounding alone. Neither depends on the order of the members.
    """
    if weights is None:
        return winners(tally(codes, classes))
    values = as_floats("weights", weights)
    limbs = _limbs(tuple(weights))
    if limbs is None:
        values = values / np.abs(values).max()
        totals = tally(codes, classes, values)
        return winners(totals, terms=len(values), scale=float(np.abs(values).sum()))
    return _greatest([tally(codes, classes, limb) for limb in limbs], _limb_bits(len(values)))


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


def _limb_bits(L: int) -> int:
    """The size of whole numbers of which L add up in floats without rounding."""
    return 52 - L.bit_length()


@lru_cache(maxsize=16)
def _limbs(weights: tuple[Any, ...]) -> list[np.ndarray] | None:
    """Typed weights as whole numbers, cut into digits of a large base, the lowest first."""
    if not all(map(_is_typed, weights)):
        return None
    exact = [as_fraction(weight) for weight in weights]
    unit = math.lcm(*(weight.denominator for weight in exact))
    whole = [int(weight * unit) for weight in exact]
    bits = _limb_bits(len(whole))
    limbs = []
    while max(map(abs, whole)) >> bits:
        limbs.append(np.array([value % 2**bits for value in whole], dtype=float))
        whole = [value >> bits for value in whole]
    return [*limbs, np.array(whole, dtype=float)]


def _is_typed(weight: Any) -> bool:
    if isinstance(weight, Rational):
        return True
    return float(f"{float(weight):.{_TYPED_DIGITS}g}") == float(weight)


def _greatest(limbs: list[np.ndarray], bits: int) -> np.ndarray:
    """A mask of the greatest of numbers that are given digit by digit, before carrying."""
    for place in range(len(limbs) - 1):
        carry, limbs[place] = np.divmod(limbs[place], 2.0**bits)
        limbs[place + 1] = limbs[place + 1] + carry
    first = np.True_
    for limb in reversed(limbs):
        running = np.where(first, limb, -np.inf)
        first = running == running.max(axis=-1, keepdims=True)
    return np.asarray(first)
