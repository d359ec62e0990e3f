"""Weights for the kinds of a mixture, such that its curve follows the observed one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

import fusionerr as fe

#: The standard errors by which the curve is left off, for each unit of tilt in the log weights.
SLACK = 0.05
#: The lightest kinds are dropped, up to this many standard errors of weight.
DROPPED = 0.03
#: A mixture of fewer kinds would print each of them in full.
FEWEST = 5


def calibrated(
    kinds: Sequence[fe.Model], weights: np.ndarray, misses: np.ndarray, error: float, N: int, L: int
) -> fe.Mixture:
    """The mixture whose weights are nearest to these, in relative entropy, and miss least.

    `misses` has a row for each kind: its error less the observed one, at several sizes. The
    standard error is that of N items with this `error`.
    """
    standard = np.sqrt(max(error * (1 - error), 0.1 / N) / N)
    logs, ridge = np.log(weights), SLACK * standard

    def dual(tilt: np.ndarray) -> float:
        return logsumexp(logs + misses @ tilt) + ridge * (tilt @ tilt) / 2

    tilt = np.zeros(misses.shape[1])
    for _ in range(40):
        weights = np.exp(logs + misses @ tilt - logsumexp(logs + misses @ tilt))
        miss = weights @ misses
        slope = miss + ridge * tilt
        if abs(slope).max() < 1e-6 * standard:
            break
        curvature = (weights * (misses - miss).T) @ (misses - miss) + ridge * np.eye(len(tilt))
        step = np.linalg.solve(curvature, slope)
        tilt = min((tilt - step / 3**power for power in range(6)), key=dual)

    order = np.argsort(weights, kind="stable")
    dropped = np.searchsorted(np.cumsum(weights[order[:-FEWEST]]), DROPPED * standard)
    kept = np.sort(order[dropped:])
    return fe.Mixture([kinds[i] for i in kept], weights[kept] / weights[kept].sum(), L)
