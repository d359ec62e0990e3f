"""Rules against the vote, item by item."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fusionerr.analysis.interval import steady_mean

#: The chance of calling any rule better than the vote where none is.
FALSE_ALARMS = 0.04
#: Under cross-validation each fold helps to train for the others, which adds variance. This factor
#: is an allowance, which `benchmarks.advice` checks on members that guess.
CROSS_VALIDATION = 1.5
#: The JSON keys of what `Tried.against` gives.
DIFFERENCE = ("difference", "difference_low", "difference_high")
# A rule that is so many standard errors behind the vote is out of the running.
_HOPELESS = -2.5
_DRAWS = 5000


class Tried(NamedTuple):
    """A rule's expected error on each item. Their mean varies by `inflation` times the usual."""

    losses: np.ndarray
    inflation: float = 1.0

    @property
    def error(self) -> float:
        return steady_mean(self.losses)

    def against(self, vote: np.ndarray) -> tuple[float, float, float]:
        """The error less the vote's, and the ends of that difference's 95% interval."""
        differences, N = self.losses - vote, len(vote)
        mean = steady_mean(differences)
        # Half an item won and half an item lost (Agresti and Min) keep the interval open where the
        # two never differ.
        squares = max(steady_mean(differences**2) - mean**2, 0) * N + 1
        margin = float(stdtrit(max(N - 1, 1), 0.975) * np.sqrt(self.inflation * squares) / N)
        return mean, max(mean - margin, -1.0), min(mean + margin, 1.0)


def clearly_better(rivals: dict[str, Tried], vote: np.ndarray) -> set[str]:
    """The rules that beat the vote by more than the luckiest of so many would by chance.

    Rules that win on the same items count as fewer tries, as in Dunnett's test. Those that clearly
    lose count as none, as in Hansen's test for superior predictive ability.
    """
    if not rivals:
        return set()
    gains = np.array([vote - rival.losses for rival in rivals.values()])
    products = gains @ gains.T + np.eye(len(gains))
    # Scaled by the gains' own squares, so that a handful of items can never be enough.
    scale = np.sqrt(np.diag(products))
    scores = gains.sum(axis=1) / scale / np.sqrt([rival.inflation for rival in rivals.values()])
    hopeful = scores > min(_HOPELESS, scores.max() - 1)
    values, vectors = np.linalg.eigh((products / np.outer(scale, scale))[np.ix_(hopeful, hopeful)])
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    luck = root @ np.random.default_rng(0).standard_normal((len(root), _DRAWS))
    bar = np.quantile(luck.max(axis=0), 1 - FALSE_ALARMS)
    return {name for name, score in zip(rivals, scores, strict=True) if score > bar}
