"""Probabilities that keep their digits near 0 and near 1, and arrays of them."""

import math
from collections.abc import Callable
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

LOG_HALF = -np.log(2)


class Probability:
    """A probability and its complement, plain and in logarithms. Each is found when first read."""

    def __init__(self, parts: tuple[Callable[[Any], Any], ...], point: Any) -> None:
        self._parts, self._point = parts, point

    @classmethod
    def known(cls, *parts: Any) -> "Probability":
        """From the value, the complement and, if they will be read, the logarithms of the two."""
        return cls(tuple(map(itemgetter, range(4))), parts)

    @property
    def value(self) -> Any:
        return self._parts[0](self._point)

    @property
    def complement(self) -> Any:
        return self._parts[1](self._point)

    @cached_property
    def log(self) -> Any:
        return self._parts[2](self._point)

    @cached_property
    def log_complement(self) -> Any:
        return self._parts[3](self._point)


def anywhere(holds: Any) -> Any:
    """`np.any`, which takes longer over one number than most formulas do."""
    return np.count_nonzero(holds) if isinstance(holds, np.ndarray) else holds


def log1mexp(x: Any) -> Any:
    """log(1 - exp(x)) for x <= 0."""
    x = np.asarray(x)
    result, near = np.empty(x.shape), x > LOG_HALF
    result[near], result[~near] = np.log(-np.expm1(x[near])), np.log1p(-np.exp(x[~near]))
    return result


def with_complement(log_probability: float) -> tuple[float, float]:
    """log P and log(1 - P), for a P that is not close to 1."""
    return log_probability, math.log1p(-math.exp(log_probability)) + 0.0


def log_gap(high: Any, low: Any) -> Any:
    """log(exp(high) - exp(low)), and -inf where rounding has put the two out of order."""
    return high + log1mexp(np.fmin(low - high, 0))


def log_sum(logs: np.ndarray, signs: Any = 1) -> tuple[Any, Any]:
    """The sign and the log of sums along the last axis. Scipy's is slow on short arrays."""
    largest = logs.max(axis=-1, initial=-1e308)
    total = (signs * np.exp(logs - largest[..., None])).sum(axis=-1)
    return np.copysign(1, total), largest + np.log(abs(total))


def log_difference(larger: Probability, smaller: Probability) -> Any:
    """log(larger - smaller), from the complements where both are near 1."""
    high, low = larger.value, smaller.value
    if anywhere(upper := low > 0.5):
        high = np.where(upper, smaller.complement, high)
        low = np.where(upper, larger.complement, low)
    log = np.log(np.maximum(high - low, 0))
    if anywhere(underflows := high < 1e-280):
        deep = log_gap(larger.log, smaller.log)
        if anywhere(underflows & upper):
            deep = np.where(upper, log_gap(smaller.log_complement, larger.log_complement), deep)
        return np.where(underflows, deep, log)
    return log


def pick(where: np.ndarray, *arrays: Any) -> list[np.ndarray]:
    """The elements at `where` of arrays that broadcast to its shape."""
    return [np.broadcast_to(array, where.shape)[where] for array in arrays]


def in_batches(function: Callable[..., Any], most: int, *arrays: Any) -> np.ndarray:
    """A function of flat arrays, on `most` elements at a time. It may give several results."""
    shape, columns = np.broadcast(*arrays).shape, [*map(np.ravel, np.broadcast_arrays(*arrays))]
    starts = range(0, columns[0].size, most)
    parts = [function(*(column[start : start + most] for column in columns)) for start in starts]
    found = np.concatenate(parts or [[]], axis=-1)
    return found.reshape(found.shape[:-1] + shape)
