"""The one way in for a distribution of scipy.stats."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fusionerr.special.core.chance import log1mexp, log_gap
from fusionerr.special.core.chebyshev import interpolate
from fusionerr.special.core.quadrature import attempt
from fusionerr.special.foreign import doubt
from fusionerr.special.foreign.claims import Claims, claims_of
from fusionerr.special.foreign.survey import Survey

#: The sign and the log of the weight of each of `rows` at the matching x, given also the
#: logarithm of the cdf there (None where x tells it well enough) and the floor for `log_cdf`.
Weight = Callable[[np.ndarray, np.ndarray, Any, np.ndarray], tuple[Any, np.ndarray]]

# The logarithms of the chances at which scipy's quantile is tried before it is used on many.
_TRIED = -np.geomspace(700, 1e-9, 48)
# The tails inside an integral are wanted to this share of the mass between its limits.
_LOG_FLOOR = np.log(1e-4)
_COARSEST = 1e-6


class _Integral(NamedTuple):
    weight: Callable[[np.ndarray, np.ndarray, Any], tuple[Any, np.ndarray]]
    corners: np.ndarray
    tolerance: Any

    @property
    def panels(self) -> int:
        return 3000 + 100 * len(self.corners)


class Foreign:
    """A continuous distribution of scipy.stats, of either interface, with its answers checked.

    What it claims is believed where the integral of its density bears it out, and replaced by
    that integral elsewhere. A value that neither gives is left to `doubt.beyond_doubt` to refuse.

    >>> from scipy import stats
    >>> round(float(Foreign(stats.dgamma(1)).log_cdf(-1000)), 6)
    -1000.693147
    """

    def __init__(self, distribution: Any, side: int = 1) -> None:
        known = isinstance(distribution, Survey)
        self._survey = distribution if known else Survey(claims_of(distribution))
        self._claims: Claims = self._survey.claims
        self.side = side
        self.low, self.high = sorted(side * end for end in self._claims.ends)

    def __reduce__(self) -> tuple[Any, ...]:
        return Foreign, (self._claims.given, self.side)

    def mirrored(self) -> "Foreign":
        """The distribution of -X."""
        return Foreign(self._survey, -self.side)

    @property
    def identity(self) -> str:
        """A key for caches. Whoever keeps it must keep the distribution too."""
        return f"{self.side} {self._claims.identity}"

    @property
    def description(self) -> str:
        """The name of the distribution as it was given, whatever the side."""
        return self._claims.description

    @property
    def breaks(self) -> np.ndarray:
        """The finite ends, and the other points where the density is known not to be smooth."""
        breaks = np.append(self.side * self._claims.breaks, [self.low, self.high])
        return np.unique(breaks[np.isfinite(breaks)].clip(self.low, self.high))

    @property
    def mean(self) -> float | None:
        mean = self._survey.moment("mean", 1)
        return None if mean is None else self.side * mean

    @property
    def variance(self) -> float | None:
        variance = self._survey.moment("var", 2)
        return variance if variance and variance > 0 else None

    def log_pdf(self, x: Any) -> Any:
        log = self._claims.ask("logpdf", self.side, x)
        return np.where((x < self.low) | (x > self.high), -np.inf, log)[()]

    def cdf(self, x: Any, floor: Any = -np.inf) -> Any:
        """The chance of a value below x. Where its logarithm is below `floor`, it may be rough."""
        return self._below(x, floor)[0]

    def log_cdf(self, x: Any, floor: Any = -np.inf) -> Any:
        return self._below(x, floor)[1]

    def quantile(self, u: np.ndarray) -> np.ndarray:
        """The inverse of the cdf, on as many chances as a simulation draws."""
        with np.errstate(all="ignore"):
            logs = np.log(u)
            sound = self._sound_quantiles[np.searchsorted(_TRIED, logs)] | (u == 0) | (u == 1)
            x = np.full(u.shape, np.nan)
            x[sound] = self._claims.ask("ppf", self.side, u[sound])
            if (rest := ~((x >= self.low) & (x <= self.high))).any():
                # The division loosens the interpolation to what a simulation can feel.
                unit, median = self._survey.spread, self.side * self._survey.median
                found = interpolate(
                    lambda at: np.arcsinh((self._inverse(-np.exp(at)) - median) / unit) / 1000,
                    np.log(-logs[rest]),
                )
                x[rest] = median + unit * np.sinh(1000 * found)
        return x.clip(self.low, self.high)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        if self._claims.draws_by_search:
            return self.quantile(np.maximum(rng.random(shape), 2**-54))
        return self.side * np.asarray(self._claims.draw(rng, shape), dtype=float)

    @cached_property
    def marks(self) -> np.ndarray:
        """Where an integral should be cut: around each break, and at points along the bulk."""
        survey, breaks = self._survey, self.breaks
        bulk = self.side * survey.median + survey.spread * np.array([-8, -3, -1, 0, 1, 3, 8])
        # A panel includes its ends, so a jump is shut into a sliver of its own.
        slivers = np.outer(breaks, [1 - 2**-49, 1 + 2**-49]) if breaks.size > 3 else breaks
        return np.unique(np.append(bulk, slivers).clip(self.low, self.high))

    def integral(
        self, weight: Weight, low: np.ndarray, high: np.ndarray, corners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sign and the log of each integral of a weight against the density.

        `corners` has a row for each point at which the weights may not be smooth. A weight that is
        a chance must be greatest far out, if the tail up to `high` underflows.
        """
        with np.errstate(all="ignore"):
            step = np.where(high < self.high, np.spacing(abs(high)), 0)
            points = np.array([low, high, high - step, high + step])
            _, (start, stop, before, after), (_, error, *_) = self._checked(points, -np.inf)
            # The spacing of floats limits what can be known of an integral up to `high`.
            grain = np.where((low < high) & (stop > -np.inf), np.fmax(after - before, 0), 0)
            grain[error > stop + doubt.HARMLESS] = 0
            if (grain > _COARSEST + 1e-10 * abs(stop)).any():
                raise self._refusal("its cdf jumps from one float to the next at this p")
            floor = np.minimum(stop, log1mexp(start)) + _LOG_FLOOR
            job = _Integral(
                lambda rows, x, log: weight(rows, x, log, floor[rows]),
                np.vstack([corners, np.repeat(self.marks[:, None], low.size, axis=1)]),
                np.clip(grain, self._claims.accuracy, _COARSEST),
            )
            if self._density_will_do:
                sign, log = self._over_x(job, low, high)
            else:
                sign, log = self._over_chances(job, start, stop, floor)
            if np.isnan(sign).any():
                raise self._refusal("it does not settle")
            missed = np.where(low < high, self._missed(job, low, high, stop, error), -np.inf)
            doubt.shift(stop, np.where(low < high, error, -np.inf))
            return np.where(sign == 0, 1, sign), np.logaddexp(log, doubt.shift(log, missed))

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(
            f"an integral over {self.description} cannot be had to the promised accuracy: "
            f"{reason}; fe.simulate may estimate it"
        )

    def _missed(self, job: _Integral, low: Any, high: Any, stop: Any, error: Any) -> np.ndarray:
        """The logarithm of what each integral may lack, for the mass that cannot be placed."""
        horizon, unseen = self._survey.horizons[self.side]
        rows, farthest = np.arange(low.size), np.maximum(low, -1e300)
        missed = np.full(low.size, -np.inf)
        if unseen > -np.inf and (past := rows[low < horizon]).size:
            edge = np.minimum(horizon, high[past])
            if self._density_will_do:
                missed[past] = unseen + job.weight(past, edge, None)[1]
            else:
                # That mass was counted, but as if it lay on the horizon.
                log = np.minimum(unseen, stop[past])
                one, other = (job.weight(past, x, log)[1] for x in (edge, farthest[past]))
                missed[past] = unseen + log_gap(np.maximum(one, other), np.minimum(one, other))
        if (dark := rows[error > stop + doubt.HARMLESS]).size:
            missed[dark] = error[dark] + job.weight(dark, farthest[dark], None)[1]
        return np.fmax(missed, -np.inf)

    def _below(self, x: Any, floor: Any) -> tuple[Any, Any]:
        with np.errstate(all="ignore"):
            value, log, error = self._checked(np.asarray(x, dtype=float), floor)
            more = doubt.shift(log, error, floor)
            if np.ndim(more) or more > -np.inf:
                value = np.minimum(value + np.exp(more), 1)
                log = np.minimum(np.logaddexp(log, more), 0)
        return value[()], log[()]

    def _checked(self, x: np.ndarray, floor: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cdf, its logarithm, and the logarithm of its possible error."""
        x, floor = np.broadcast_arrays(x, floor)
        value = np.where(x >= self.high, 1.0, np.where(x <= self.low, 0.0, np.nan))
        log, error = np.array(np.log(value)), np.full(x.shape, -np.inf)
        inside = (x > self.low) & (x < self.high)
        if not inside.any():
            return value, log, error
        own, other = (self._survey.tails[side * self.side] for side in (1, -1))
        if (lower := inside & (x <= own.median)).any():
            value[lower], log[lower], error[lower] = own.at(x[lower], floor[lower])
        if (upper := inside & ~lower).any():
            # Next to 1, a chance needs the other tail only to within its own rounding.
            rest, log_rest, error[upper] = other.at(-x[upper], np.maximum(floor[upper], -10))
            value[upper], log[upper] = 1 - rest, log1mexp(log_rest)
        return value, log, error

    @cached_property
    def _density_will_do(self) -> bool:
        """Whether an integral over x finds all the mass, which a pole or a spike may hide."""
        if self._claims.costly:
            return True
        if any(tail.poles.size or tail.ladder is None for tail in self._survey.tails.values()):
            return False
        job = _Integral(lambda _, x, log: (1, 0 * x), self.marks[:, None], 1e-12)
        return bool(abs(self._over_x(job, np.array([self.low]), np.array([self.high]))[1]) < 1e-10)

    def _over_x(self, job: _Integral, low: Any, high: Any) -> tuple[np.ndarray, np.ndarray]:
        # A power of two rounds nothing.
        unit = 2.0 ** np.round(np.log2(self._survey.spread))
        first, last = (side * self._survey.horizons[side * self.side][0] for side in (1, -1))
        inside = np.nextafter(first, np.inf), np.nextafter(last, -np.inf)

        def integrand(rows: np.ndarray, y: np.ndarray) -> tuple[Any, np.ndarray]:
            sign, log = job.weight(rows, y * unit, None)
            return sign, log + self.log_pdf(np.clip(y * unit, *inside))

        low, high = (np.clip(limit, first, last) / unit for limit in (low, high))
        sign, log = attempt(integrand, low, high, job.corners / unit, job.tolerance, job.panels)
        return sign, log + np.log(unit)

    def _over_chances(
        self, job: _Integral, start: np.ndarray, stop: np.ndarray, floor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The variable is the cdf, as a share of that at the upper limit. No mass is missed."""

        def integrand(rows: np.ndarray, share: np.ndarray) -> tuple[Any, np.ndarray]:
            log = stop[rows] + np.log(np.maximum(share, 1e-300))
            return job.weight(rows, self._inverse(log, floor[rows]), log)

        marks = np.exp(np.fmin(self._checked(job.corners, floor)[1] - stop, 0))
        if self.breaks.size > 3:
            # The quantile jumps over a gap in the density.
            marks = np.vstack([marks * (1 - 2**-46), marks * (1 + 2**-46)])
        first = np.exp(np.fmin(start - stop, 0))
        sign, log = attempt(integrand, first, np.ones(first.size), marks, job.tolerance, job.panels)
        return sign, log + stop

    @cached_property
    def _sound_quantiles(self) -> np.ndarray:
        """For each range between the chances tried, whether scipy's quantile holds at its ends."""
        if self._claims.quantiles_by_search:
            return np.zeros(_TRIED.size + 1, dtype=bool)
        said = self._claims.ask("ppf", self.side, np.exp(_TRIED))
        holds = self._inverts(said, _TRIED, -np.inf, 1e-7)
        return np.append(holds, True) & np.append(False, holds)

    def _inverts(self, x: np.ndarray, log: np.ndarray, floor: Any, within: float) -> np.ndarray:
        """Whether the logarithm of the cdf passes `log` within a few floats of x."""
        step = np.nan_to_num(4 * np.spacing(abs(x)))
        before, after = self._checked(x + np.array([-step, step]), floor)[1]
        slack = within * np.maximum(1, np.exp(np.fmin(floor - log, 700))) + 1e-15 * abs(log)
        return (before - slack <= log) & (log <= after + slack)

    def _inverse(self, log: np.ndarray, floor: Any = -np.inf) -> np.ndarray:
        """The x at which the cdf has each logarithm: scipy's where that holds, or else sought."""
        floor = np.broadcast_to(floor, log.shape)
        x, left = np.full(log.shape, np.nan), np.arange(log.size)
        if not self._claims.quantiles_by_search:
            x = self._claims.ask("ppf", self.side, np.exp(log))
            left = np.flatnonzero(~self._inverts(x, log, floor, 1e-12))
        if left.size:
            x[left] = self._sought(log[left], floor[left])
        return x.clip(max(self.low, -1e300), min(self.high, 1e300))

    def _sought(self, log: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Newton's method between two rungs, which halves the floats between them if it strays."""
        rungs, logs = self._rungs
        piece = np.clip(np.searchsorted(logs, log), 1, rungs.size - 1)
        below, above = rungs[piece - 1], rungs[piece]
        x, rows = _halfway(below, above), np.flatnonzero(log > logs[0])
        x[log <= logs[0]] = rungs[0]
        for turn in range(100):
            here = x[rows]
            found = self._checked(here, floor[rows])[1]
            miss = found - log[rows]
            below[rows] = low = np.where(miss < 0, here, below[rows])
            above[rows] = high = np.where(miss < 0, above[rows], here)
            newton, middle = here - miss * np.exp(found - self.log_pdf(here)), _halfway(low, high)
            useful = (newton >= low) & (newton <= high) & (turn < 30) & np.isfinite(miss)
            close = useful & (abs(miss) < 1e-8 * np.minimum(1, 1e3 * abs(log[rows])))
            x[rows] = np.where(close | (useful & (newton != here)), newton, middle)
            if not (rows := rows[~(close | (middle == low) | (middle == high))]).size:
                break
        return x

    @cached_property
    def _rungs(self) -> tuple[np.ndarray, np.ndarray]:
        own, other = (self._survey.tails[side * self.side].rungs() for side in (1, -1))
        first, last = (side * self._survey.horizons[side * self.side][0] for side in (1, -1))
        rungs = np.unique(np.append(own, -other).clip(first, last))
        return rungs, np.maximum.accumulate(self._checked(rungs, -np.inf)[1])


def _halfway(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The float with as many floats below it as above, between two."""
    first, last = (np.sign(x).astype(np.int64) * abs(x).view(np.int64) for x in (low, high))
    middle = (first >> 1) + (last >> 1) + (first & last & 1)
    return np.sign(middle) * abs(middle).view(float)
