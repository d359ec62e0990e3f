"""Gauss's rule for sums: a smooth function at a few points stands for its sum over many.

A run of terms is cut into blocks that double in length from both ends. That suits a function
whose peaks and poles lie at the ends, or past them, on whatever scale.
"""

import math
from decimal import Decimal
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

from fusionerr.special.core.arithmetic import Floats, decimal_precision, objects


def blocks(terms: NDArray[np.int64], first: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each block's distance from its end, and its length as (run, end, block), which may be 0."""
    doublings = max(math.ceil(math.log2(terms.max() / first)), 1)
    stops = first << np.arange(doublings)
    starts = np.append(0, stops[:-1])
    near = np.where(terms <= first, terms, terms // 2)
    halves = np.stack([near, terms - near], axis=-1)[..., None]
    return starts, np.clip(halves, starts, stops) - starts


@lru_cache(maxsize=4096)
def rule(length: int, size: int) -> tuple[Floats, Floats]:
    """`size` nodes and weights for a sum over 0, ..., length - 1. A short sum is taken as it is."""
    if length <= size:
        nodes = np.arange(size, dtype=np.float64)
        return np.minimum(nodes, length - 1), (nodes < length).astype(np.float64)
    m = np.arange(1.0, size)
    nodes, vectors = np.linalg.eigh(np.diag(np.sqrt(_recurrence(m, float(length))), -1))
    return nodes + (length - 1) / 2, length * vectors[0] ** 2


@lru_cache(maxsize=256)
def precise_rule(length: int, size: int, bits: int) -> list[tuple[mpmath.mpf, mpmath.mpf]]:
    """The pairs of `rule` to so many bits, for an even `size`."""
    if length <= size:
        return [(mpmath.mpf(node), mpmath.mpf(1)) for node in range(length)]
    with mpmath.workprec(bits), decimal_precision():
        steps = [0, *(_recurrence(Decimal(m), length) for m in range(1, size))]
        middle, norm = Decimal(length - 1) / 2, length * math.prod(steps[1:])
        x = objects([Decimal(node) for node in rule(length, size)[0][: size // 2]]) - middle
        # Newton's method doubles the right digits, and one more round gives the weights.
        for _ in range(math.ceil(math.log2(bits / 35)) + 1):
            before = slope_before = slope = x * 0
            value = before + 1
            for step in steps:
                slope_before, slope = slope, value + x * slope - step * slope_before
                before, value = value, x * value - step * before
            x = x - value / slope
        pairs = zip([*(middle + x), *(middle - x)], [*(norm / (before * slope))] * 2, strict=True)
        return [(mpmath.mpf(str(node)), mpmath.mpf(str(weight))) for node, weight in pairs]


def _recurrence(m: Any, length: float) -> Any:
    """The three-term recurrence of the monic discrete Chebyshev polynomials."""
    return m * m * (length - m) * (length + m) / (4 * (4 * m * m - 1))
