"""The counts of a simulation, and the estimate and confidence interval that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import special

from fusionerr.models.base import Model

#: With fewer errors than this, a formula could be off by a factor of two and go unnoticed.
ENOUGH = 25


class _Fields(NamedTuple):
    error: Any
    low: Any
    high: Any
    trials: int


class Estimate(_Fields):
    """A simulated error, the ends of its confidence interval, and the number of trials.

    `size`, the mean number of votes taken, is an attribute and not one of the four that unpack.
    With `of`, `error` holds that quantity, and the interval is for it.
    Where the model's parameters are arrays, so are `error`, `low`, `high` and `size`.

    >>> import fusionerr as fe
    >>> estimate = fe.simulate("vote", fe.Voters(p=0.6, L=3), trials=100_000, seed=0)
    >>> estimate.low < 0.352 < estimate.high, estimate.size
    (True, 3.0)
    """

    size: Any = None


def added(counts: list[Any], more: list[Any]) -> list[Any]:
    """Each rule's count so far, if there are any, plus its count in more trials."""
    return list(map(add, counts, more)) if counts else more


def measured(count: Any, of: str, L: int, risk: float) -> tuple[float, float, float]:
    """A quantity's estimate from a count, and its interval at a confidence of 1 - `risk`."""
    if of == "expected_size":
        return count.size(L, risk)
    value, low, high = count.estimate(risk)
    return (1 - value, 1 - high, 1 - low) if of == "accuracy" else (value, low, high)


def stacked(counts: Sequence[Any], of: str, risk: float, model: Model, trials: int) -> Estimate:
    """The estimate from the counts at a model's points, with fields of the model's shape."""
    points = zip(counts, np.broadcast_to(model.L, model.shape).ravel().tolist(), strict=True)
    rows = [(*measured(count, of, L, risk), L - count.spared / trials) for count, L in points]
    columns = np.reshape(rows, (*model.shape, 4))
    error, low, high, size = np.moveaxis(columns, -1, 0) if model.shape else columns.tolist()
    estimate = Estimate(error, low, high, trials)
    estimate.size = size
    return estimate


def clopper_pearson(hits: float, misses: float, risk: float) -> tuple[float, float]:
    """The exact interval for the probability of a hit, at a confidence of 1 - `risk`."""
    low = special.betaincinv(hits, misses + 1, risk / 2) if hits > 0 else 0
    high = special.betainccinv(hits + 1, misses, risk / 2) if misses > 0 else 1
    return float(low), float(high)


@dataclass(frozen=True)
class Count:
    """The errors among trials drawn from the model itself."""

    trials: int
    errors: int
    #: The trials whose outcome was decided by rounding.
    rounded: int = 0
    #: The votes that a stopping rule did not take, and the sum of their squares over the trials.
    spared: int = 0
    spared_squares: int = 0

    #: Whether the interval keeps its confidence however few the errors.
    exact: ClassVar[bool] = True

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))

    def estimate(self, risk: float) -> Sequence[float]:
        """The error, and the ends of its interval at a confidence of 1 - `risk`."""
        error = self.errors / self.trials
        return error, *clopper_pearson(self.errors, self.trials - self.errors, risk)

    def evidence(self, error: float) -> float:
        """How many errors were to be expected, if `error` is the truth."""
        return error * self.trials

    def size(self, L: int, risk: float) -> tuple[float, float, float]:
        """The mean number of votes, and its interval at a confidence of 1 - `risk`.

        The empirical Bernstein bound holds even where long sequences are too rare to have been
        drawn.
        """
        n, log, mean = self.trials, math.log(4 / risk), L - self.spared / self.trials
        if n == 1:
            return mean, 1, L
        variance = (n * self.spared_squares - self.spared**2) / (n * (n - 1))
        reach = math.sqrt(2 * variance * log / n) + 7 * L * log / (3 * (n - 1))
        return mean, max(mean - reach, 1), min(mean + reach, L)


@dataclass(frozen=True)
class WeightedCount:
    """The importance weights of the errors among trials drawn from a proposal.

    Weights are in multiples of `unit`, so that their squares do not underflow.
    """

    trials: int
    total: float
    squares: float
    heaviest: float
    unit: float

    exact: ClassVar[bool] = False
    rounded: ClassVar[int] = 0
    spared: ClassVar[int] = 0

    def __add__(self, other: Self) -> Self:
        sums = self.trials + other.trials, self.total + other.total, self.squares + other.squares
        return type(self)(*sums, max(self.heaviest, other.heaviest), self.unit)

    def estimate(self, risk: float) -> Sequence[float]:
        """The error, with Fay and Feuer's gamma interval for a weighted count.

        It follows the skew of the sum, and its upper end allows for one more of the heaviest
        weight. With many errors it is the normal interval.
        """
        if not self.total:
            return 0.0, 0.0, 1.0
        mean, variance = self.total, self.squares
        low = special.gammaincinv(mean**2 / variance, risk / 2) * variance / mean
        mean, variance = mean + self.heaviest, variance + self.heaviest**2
        high = special.gammainccinv(mean**2 / variance, risk / 2) * variance / mean
        return [min(float(x) * self.unit / self.trials, 1.0) for x in (self.total, low, high)]

    def evidence(self, error: float) -> float:
        """The effective sample size of the errors that were seen."""
        return self.total**2 / self.squares if self.squares else 0.0
