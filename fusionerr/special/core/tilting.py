"""Exponential tilting, which moves a far tail to the middle of a distribution."""

import math
from collections.abc import Callable

from fusionerr.exceptions import BadValue

_MOST_STEPS = 200


def find_tilt(
    moments: Callable[[float], tuple[float, float]], target: float, start: float = 0.0
) -> float:
    """A tilt under which a count's mean is near `target`.

    `moments(tilt)` gives the mean and variance once each count j is weighted by exp(tilt * j).
    Its last call is with the tilt returned. Any tilt gives the same answer in exact arithmetic,
    so a mean within half a standard deviation is near enough.
    """
    tilt, low, high, stride = start, -math.inf, math.inf, 2.0
    for _ in range(_MOST_STEPS):
        mean, variance = moments(tilt)
        gap = target - mean
        if gap * gap <= max(variance / 4, 0.1):
            return tilt
        low, high = (tilt, high) if gap > 0 else (low, tilt)
        if abs(gap) < stride * variance:
            tilt += gap / variance
        else:
            tilt += math.copysign(stride, gap)
            stride *= 1.5
        if not low < tilt < high:
            tilt = (low + high) / 2
    raise BadValue(f"no tilt moves the mean count to {target}")
