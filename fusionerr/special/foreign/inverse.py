"""A distribution's quantile: scipy's where the checked cdf bears it out, and else a search."""

from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.special.core.chebyshev import interpolate
from fusionerr.special.foreign.side import Side

# The logarithms of the chances at which scipy's quantile is tried before it is used on many.
_TRIED = -np.geomspace(700, 1e-9, 48)


class Inverse:
    """The quantile of one side. Its methods need NumPy's warnings off."""

    def __init__(self, side: Side) -> None:
        self.side = side

    def of_many(self, u: np.ndarray) -> np.ndarray:
        """The quantiles of more chances than can be checked one by one."""
        side, logs = self.side, np.log(u)
        sound = self._sound[np.searchsorted(_TRIED, logs)]
        x = np.where(u == 0, side.low, np.where(u == 1, side.high, np.nan))
        x[sound] = side.claims.ask("ppf", side.sign, u[sound])
        if (rest := ~((x >= side.low) & (x <= side.high)) & (u > 0) & (u < 1)).any():

            def scaled(at: np.ndarray) -> np.ndarray:
                # The division loosens the interpolation to what a simulation can feel.
                found = self.of_logs(-np.exp(at))
                return np.arcsinh((found - side.median) / side.survey.spread) / 1000

            found = np.sinh(1000 * interpolate(scaled, np.log(-logs[rest])))
            x[rest] = side.median + side.survey.spread * found
        return x.clip(side.low, side.high)

    @property
    def serves_draws(self) -> bool:
        """Whether scipy's quantile holds as far out as plain draws go."""
        return bool(self._sound[1:][_TRIED > -20].all())

    def of_logs(self, log: np.ndarray, floor: Any = -np.inf) -> np.ndarray:
        """The x at which the cdf has each logarithm: scipy's where that holds, or else sought."""
        floor = np.broadcast_to(floor, log.shape)
        x, left = np.full(log.shape, np.nan), np.arange(log.size)
        if not self.side.claims.quantiles_by_search:
            x = self.side.claims.ask("ppf", self.side.sign, np.exp(log))
            left = np.flatnonzero(~self._inverts(x, log, floor, 1e-12))
        if left.size:
            x[left] = self._search(log[left], floor[left])
        return x.clip(max(self.side.low, -1e300), min(self.side.high, 1e300))

    def _search(self, log: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Newton's method between two rungs, which halves the floats between them if it strays."""
        rungs, logs = self._rungs
        piece = np.clip(np.searchsorted(logs, log), 1, rungs.size - 1)
        below, above = rungs[piece - 1], rungs[piece]
        x, rows = _halfway(below, above), np.flatnonzero(log > logs[0])
        x[log <= logs[0]] = rungs[0]
        for step in range(100):
            here = x[rows]
            found = self.side.below(here, floor[rows])[1]
            miss = found - log[rows]
            below[rows] = low = np.where(miss < 0, here, below[rows])
            above[rows] = high = np.where(miss < 0, above[rows], here)
            newton = here - miss * np.exp(found - self.side.log_pdf(here))
            middle = _halfway(low, high)
            useful = (newton >= low) & (newton <= high) & (step < 30) & np.isfinite(miss)
            close = useful & (abs(miss) < 1e-8 * np.minimum(1, 1e3 * abs(log[rows])))
            x[rows] = np.where(close | (useful & (newton != here)), newton, middle)
            if not (rows := rows[~(close | (middle == low) | (middle == high))]).size:
                break
        return x

    @cached_property
    def _sound(self) -> np.ndarray:
        """For each range between the chances tried, whether scipy's quantile holds at its ends."""
        if self.side.claims.quantiles_by_search:
            return np.zeros(_TRIED.size + 1, dtype=bool)
        claimed = self.side.claims.ask("ppf", self.side.sign, np.exp(_TRIED))
        holds = self._inverts(claimed, _TRIED, -np.inf, 1e-7)
        return np.append(holds, True) & np.append(False, holds)

    def _inverts(self, x: np.ndarray, log: np.ndarray, floor: Any, within: float) -> np.ndarray:
        """Whether the logarithm of the cdf passes `log` within a few floats of x."""
        step = np.nan_to_num(4 * np.spacing(abs(x)))
        before, after = self.side.below(x + np.array([-step, step]), floor)[1]
        slack = within * np.maximum(1, np.exp(np.fmin(floor - log, 700))) + 1e-15 * abs(log)
        return (before - slack <= log) & (log <= after + slack)

    @cached_property
    def _rungs(self) -> tuple[np.ndarray, np.ndarray]:
        own, other = (self.side.survey.tails[sign * self.side.sign].rungs() for sign in (1, -1))
        first, last = self.side.horizons
        rungs = np.unique(np.append(own, -other).clip(first, last))
        return rungs, np.maximum.accumulate(self.side.below(rungs)[1])


def _halfway(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The float with as many floats below it as above, between two."""
    first, last = (np.sign(x).astype(np.int64) * abs(x).view(np.int64) for x in (low, high))
    middle = (first >> 1) + (last >> 1) + (first & last & 1)
    return np.sign(middle) * abs(middle).view(float)
