"""Finding the classes with the highest score up to rounding, and drawing one of them."""

from typing import NamedTuple

import numpy as np

from fusionerr.arguments.ties import Ties, tie_loss

_EPSILON = float(np.finfo(float).eps)


class Scores(NamedTuple):
    """The ensemble's support for each class, or its logarithm where that could underflow.

    `terms` and `scale` say how much rounding the values carry, as `winners` reads them.

    >>> import numpy as np
    >>> import fusionerr as fe
    >>> fe.extend.Scores(np.array([[0.1 + 0.2, 0.3, 0.2]]), terms=2).winners()
    array([[ True,  True, False]])
    """

    values: np.ndarray
    log: bool = False
    terms: int = 1
    scale: float = 0.0

    def winners(self) -> np.ndarray:
        """A mask of the classes that share first place."""
        return winners(self.values, terms=self.terms, scale=self.scale)

    def supports(self) -> np.ndarray:
        """The supports themselves."""
        return np.exp(self.values) if self.log else self.values

    def logs(self) -> np.ndarray:
        """The logarithms of the supports."""
        return self.values if self.log else safe_log(self.values)


def safe_log(supports: np.ndarray) -> np.ndarray:
    """The logarithm, with no warning for a support of 0."""
    with np.errstate(divide="ignore"):
        return np.log(supports)


def slack(magnitude: np.ndarray | float, terms: int) -> np.ndarray | float:
    """How far apart rounding can leave two sums of `terms` numbers that are equal in decimals."""
    return magnitude * ((terms + 3) * _EPSILON)


def winners(scores: np.ndarray, *, terms: int = 1, scale: float = 0.0) -> np.ndarray:
    """A mask of the classes, along the last axis, that share the highest score.

    Float scores tie if they differ by no more than the rounding of `terms` additions. Where those
    can cancel, `scale` is their size before they did.
    """
    best = scores.max(axis=-1, keepdims=True)
    if scores.dtype.kind != "f":
        return scores == best
    magnitude = np.where(np.isfinite(best), np.abs(best), 0.0)
    return scores >= best - slack(magnitude + scale, terms)


def count_true(mask: np.ndarray, axis: int) -> np.ndarray:
    """How many entries are true along an axis, added in the narrowest type that holds them all."""
    narrow = np.int8 if mask.shape[axis] < 2**7 else np.int32
    return np.add.reduce(mask.view(np.int8), axis=axis, dtype=narrow)


def pick(mask: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """The column of one true entry in each row, each as likely as the next for a draw on [0, 1)."""
    chosen = mask.argmax(axis=-1)
    sizes = count_true(mask, -1)
    tied = np.flatnonzero(sizes > 1)
    ranks = (uniforms[tied] * sizes[tied]).astype(sizes.dtype)
    chosen[tied] = count_true(mask[tied].cumsum(axis=-1, dtype=sizes.dtype) <= ranks[:, None], -1)
    return chosen


def loss(right_leads: np.ndarray, tied: np.ndarray, ties: Ties) -> np.ndarray:
    """Each item's probability of an error. Where no item has a tie, these are bools."""
    if tied.max(initial=0) <= 1:
        return ~right_leads
    return np.where(right_leads, tie_loss(np.maximum(tied, 1), ties), 1.0)
