"""The members' outputs on a block of items, as the rules take them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import as_floats
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadType, BadValue
from fusionerr.rules.coding import ABSTAIN, as_array
from fusionerr.rules.winners import Scores, count_true, loss, pick, winners

#: Each item's right class, or the one class that is right on all.
Truth = np.ndarray | int

#: A sum of larger supports or scores could overflow.
LARGEST = 1e300
# Items are taken about this many numbers at a time, which keeps the work in the cache.
_BLOCK = 2**17
# Up to this many classes, a pass over the votes for each beats one scattered count.
_FEW_CLASSES = 16


class Outputs:
    """What `L` members said of some items, each of which belongs to one of the `classes`."""

    L: int
    classes: int
    #: Each member's vote, (items, L), from 0 to `classes` - 1. A code of -1 abstains.
    codes: np.ndarray

    def tally(self, weights: Any = None) -> Scores:
        """The votes for each class: their number, or with `weights` their total weight."""
        weights = None if weights is None else as_floats("weights", weights)
        scale = 0.0 if weights is None else float(np.abs(weights).sum())
        return Scores(tally(self.codes, self.classes, weights), terms=self.L, scale=scale)

    @cached_property
    def totals(self) -> np.ndarray:
        """The number of votes for each class, (items, classes)."""
        return self.tally().values

    def draw_member(self, uniforms: np.ndarray) -> np.ndarray:
        """On each item, the class of the member that a draw on [0, 1) names."""
        member = pick(self.codes != ABSTAIN, uniforms)
        return self.codes[np.arange(len(member)), member].astype(np.intp)

    def mean_loss(self, truth: Truth, ties: Ties) -> np.ndarray:
        """On each item, the share of the members that are wrong."""
        return (self.L - of_truth(self.totals, truth)) / self.L

    def unless_blank(self, chosen: np.ndarray) -> np.ndarray:
        """The classes chosen, but none for an item on which no member voted."""
        if self.codes.min(initial=0) == ABSTAIN:
            chosen[self.codes.max(axis=1) == ABSTAIN] = ABSTAIN
        return chosen


class Labels(Outputs):
    """Votes without supports."""

    def __init__(self, codes: np.ndarray, classes: int) -> None:
        self.codes = codes.view(np.int8) if codes.dtype == bool else codes
        self.L, self.classes = codes.shape[1], classes


class Profiles(Outputs):
    """Supports (L, items, classes). A member's vote is shared among its highest supports."""

    def __init__(self, supports: np.ndarray) -> None:
        self.supports = supports
        self.L, _, self.classes = supports.shape

    @classmethod
    def by_item(cls, profiles: np.ndarray) -> "Profiles":
        """From decision profiles (items, L, classes)."""
        return cls(np.moveaxis(profiles, 1, 0))

    @cached_property
    def codes(self) -> np.ndarray:  # type: ignore[override]
        return harden(self.supports).T

    def tally(self, weights: Any = None) -> Scores:
        weights = np.ones(self.L) if weights is None else as_floats("weights", weights)
        favourites = winners(self.supports)
        shares = favourites / count_true(favourites, -1)[..., None]
        return Scores(weigh(weights, shares), terms=self.L, scale=float(np.abs(weights).sum()))

    def draw_member(self, uniforms: np.ndarray) -> np.ndarray:
        # The whole part of the draw names the member, and what is left of it breaks a tie.
        rest, member = np.modf(uniforms * self.L)
        return pick(winners(self.supports[member.astype(np.intp), np.arange(len(rest))]), rest)

    def mean_loss(self, truth: Truth, ties: Ties) -> np.ndarray:
        return self.losses(truth, ties).mean(axis=0)

    def unless_blank(self, chosen: np.ndarray) -> np.ndarray:
        return chosen

    def losses(self, truth: Truth, ties: Ties) -> np.ndarray:
        """Each member's probability of an error on each item, (L, items)."""
        favourites = winners(self.supports)
        return loss(of_truth(favourites, truth), count_true(favourites, -1), ties)


class TwoClasses(Outputs):
    """Supports `first` (L, items) for class 0, where class 1 has 1 minus each.

    A member that reports exactly one half abstains.
    """

    def __init__(self, first: np.ndarray) -> None:
        self.first = first
        self.L, self.classes = len(first), 2

    @cached_property
    def codes(self) -> np.ndarray:  # type: ignore[override]
        labels = (self.first < 0.5).view(np.int8)
        labels -= (self.first == 0.5).view(np.int8)
        return labels.T

    @property
    def supports(self) -> np.ndarray:
        """Both classes' supports, (L, items, 2)."""
        return np.moveaxis(np.array([self.first, 1 - self.first]), 0, -1)


def tally(codes: np.ndarray, classes: int, weights: Any = None) -> np.ndarray:
    """The votes for each class, (N, c): their number, or the sum of `weights` (L,) or (N, L)."""
    by_member = np.ascontiguousarray(codes.T)
    n = len(codes)
    if weights is None and 0 < classes <= _FEW_CLASSES:
        counts = [count_true(by_member == label, 0) for label in range(classes)]
        return np.array(counts, dtype=np.int32).T
    cells = (by_member.astype(np.intp) - ABSTAIN) * n + np.arange(n)
    each = None if weights is None else np.broadcast_to(weights, codes.shape).T.ravel()
    totals = np.bincount(cells.ravel(), each, minlength=(classes + 1) * n)
    return totals.reshape(classes + 1, n)[1:].T


def weigh(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weighted sum over members. Unlike a matrix product, it starts no threads of its own."""
    return np.einsum("i,i...->...", weights, values)


def harden(supports: np.ndarray) -> np.ndarray:
    """The class with the highest support, along the last axis, or -1 where several have it."""
    favourites = winners(supports)
    return np.where(count_true(favourites, -1) == 1, favourites.argmax(axis=-1), ABSTAIN)


def of_truth(by_class: np.ndarray, truth: Truth) -> np.ndarray:
    """The right class's entry for each item, where items and classes are the last two axes."""
    items = np.arange(by_class.shape[-2]) if np.ndim(truth) else slice(None)
    return by_class[..., items, np.asarray(truth, dtype=np.intp)]


def blocks(items: int, width: int) -> Iterator[slice]:
    """Slices that cover the items. There is always one, so that an empty result has its shape."""
    step = max(_BLOCK // width, 1)
    return (slice(start, start + step) for start in range(0, max(items, 1), step))


def check_labels(outputs: np.ndarray, name: str) -> None:
    """Refuse outputs that are not decision profiles, unless they are labels (N, L)."""
    if outputs.ndim != 2 or outputs.shape[1] == 0:
        raise BadValue(
            f"{name} must be labels of shape (items, members) or decision profiles of shape "
            f"(items, members, classes), with at least one member, got shape {outputs.shape}"
        )


def as_profiles(profiles: Any, name: str = "profiles") -> np.ndarray:
    """Decision profiles as floats (N, L, c), all finite and none negative."""
    array = as_array(profiles, name)
    if array.ndim != 3 or 0 in array.shape[1:]:
        raise BadValue(
            f"{name} must have the shape (items, members, classes), with at least one member "
            f"and one class, got {array.shape}"
        )
    array = as_reals(name, array)
    if array.size and not 0 <= array.min() <= array.max() <= LARGEST:
        item, member, label = np.argwhere(~((array >= 0) & (array <= LARGEST)))[0]
        value = array[item, member, label]
        allowed = f"at most {LARGEST}" if LARGEST < value < np.inf else "finite and not negative"
        raise BadValue(
            f"{name} must be {allowed}, got {value} for item {item}, member {member}, class {label}"
        )
    return array


def as_reals(name: str, array: np.ndarray) -> np.ndarray:
    """The array as floats. Text, dates and complex numbers are refused."""
    try:
        if array.dtype.kind not in "biufO":
            raise BadType(array.dtype)
        return array.astype(float, copy=False)
    except (TypeError, ValueError):
        raise BadType(f"{name} must hold real numbers, got {array.dtype.name}") from None
