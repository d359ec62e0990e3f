"""An error with the range that it may lie in."""

from typing import NamedTuple

import numpy as np

from fusionerr.simulation.estimate import clopper_pearson

#: The normal quantile of a two-sided 95% interval.
Z = 1.959963984540054


class Interval(NamedTuple):
    """An `error` between `low` and `high`. All three are equal where it is exact."""

    error: float
    low: float
    high: float

    @classmethod
    def around(cls, error: float, margin: float) -> "Interval":
        """So far to either side, within [0, 1]."""
        return cls(*np.clip([error, error - margin, error + margin], 0, 1).tolist())

    @classmethod
    def of_share(cls, error: float, items: float) -> "Interval":
        """The Clopper-Pearson 95% interval for a share of so many items."""
        return cls(error, *clopper_pearson(error * items, (1 - error) * items, 0.05))


def steady_mean(values: np.ndarray) -> float:
    """The mean, added in sorted order so that its rounding does not depend on the rows' order."""
    return float(np.sort(values).mean())
