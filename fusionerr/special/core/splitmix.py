"""SplitMix64's output function, for draws and folds that follow from the data alone."""

import numpy as np
from numpy.typing import NDArray


def scramble(values: np.ndarray) -> NDArray[np.uint64]:
    """A word for each whole number. Every bit of it depends on every bit given."""
    words = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words ^ (words >> np.uint64(31))
