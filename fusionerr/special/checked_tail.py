"""The lower half of a scipy distribution, whose cdf is checked against the integral of its pdf.

The pdf is integrated over the cells of a grid that widens from the median outward. Scipy's cdf is
used in a cell if it agrees with the integral at both edges, and the integral is used elsewhere.
Past the `cutoff` the pdf underflows too, and only a bound on the cdf is known. Probabilities and
their error bounds are logarithms, and NumPy's warnings must be off.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np

from fusionerr.special.core.chebyshev import interpolate
from fusionerr.special.core.probability import in_batches, log_gap
from fusionerr.special.core.quadrature import Integrals
from fusionerr.special.core.sensitivity import HARMLESS
from fusionerr.special.scipy_adapter import Adapter

# The grid's distances from the median in spreads, and its shares of the way from a finite end.
_OUTWARD = 2.0 ** np.array([*np.arange(-1, 6.1, 0.5), 7, 8, 10, 13, 17, 24, 40, 80, 200, 450, 990])
_INWARD = 2.0 ** -np.array([1, 2, 4, 7, 10, 14, 20, 28, 36, 44, 64, 100, 200, 400, 800])
_TOLERANCE, _MOST_PANELS, _ROWS, _MANY = 1e-11, 400, 2048, 500
# A logarithm below this may be that of a subnormal float, which has few digits.
_SUBNORMAL = -715.0


class Tail:
    """The lower half of `sign` times X. It is `checked` once `compare` has been called."""

    def __init__(self, adapter: Adapter, sign: int, median: float, spread: float) -> None:
        self.call, self.log_pdf = partial(adapter.call, sign), partial(adapter.call, sign, "logpdf")
        self.median, self.spread, self.costly = sign * median, spread, adapter.costly
        self.end, self.checked = min(sign * end for end in adapter.ends), False
        breaks = np.append(sign * adapter.breaks, [self.end, self.median])
        breaks = np.unique(breaks[np.isfinite(breaks)].clip(self.end, self.median))
        steps = np.maximum(1e-11 * spread, 4 * np.spacing(abs(breaks))) * [[1], [-1]]
        near, nearer = self.log_pdf(breaks + np.array([1e4 * steps, steps]))
        self.poles = breaks[((nearer > near + 0.01) & (near > -np.inf)).any(axis=0)]
        end = max(self.end, -1e300)
        points = [self.median - spread * _OUTWARD, breaks, [end]]
        if np.isfinite(self.end) and end not in self.poles:
            steps = (self.median - end) * _INWARD
            points.append(end + steps[steps > 64 * np.spacing(abs(end))])
        self.points = np.unique(np.concatenate(points).clip(end, self.median))

    def integrate(self) -> float:
        """Integrate the pdf from the cutoff up to the median, and return the total."""
        start, unseen = self.last_visible
        grid = np.append(start, self.points[self.points > start])
        plain = ~np.isin(grid[:-1], self.poles) & ~np.isin(grid[1:], self.poles)
        masses = np.full(plain.size, np.nan)
        masses[plain] = in_batches(self._masses, _ROWS, grid[:-1][plain], grid[1:][plain])
        # Far out a pdf may turn to noise, and then neither function is trusted past that cell.
        bounds = self._bound(grid[1:])
        if (noisy := np.flatnonzero(plain & ~(masses < 0.1) & (bounds < -20))).size:
            unseen, grid, masses = bounds[noisy[-1]], grid[noisy[-1] + 1 :], masses[noisy[-1] + 1 :]
        self._reported = reported = self.reported(grid)[1]
        # The first cell is all that lies past the cutoff.
        self.grid, self.unseen = np.append(-np.inf, grid), unseen
        self._integrable = np.append(False, masses < 0.1)
        masses = np.where(masses < 0.1, masses, log_gap(reported[1:], reported[:-1]))
        self.logs = np.logaddexp.accumulate([-np.inf, min(reported[0], unseen), *masses])
        self._errors = np.where(noisy.size and np.isinf(self.end), unseen, -np.inf)
        return np.exp(self.logs[-1])

    def compare(self, excess: float) -> float:
        """Note the cdf's error in each cell, where the pdf's total misses 1 by `excess`.

        Returns the greatest error near the median.
        """
        grid, logs, reported = self.grid[1:], self.logs[1:], self._reported
        gaps = log_gap(np.maximum(reported, logs), np.minimum(reported, logs))
        agreed = abs(reported - logs) <= _TOLERANCE + 10 * excess + 1e-14 * abs(logs.clip(-1e308))
        # The rounding of x moves the cdf by so much.
        steepest = np.fmax(*self.log_pdf(np.nextafter(grid, [[-np.inf], [np.inf]])))
        rounding = np.fmax.accumulate(steepest + np.log(8 * np.spacing(abs(grid))))
        errors = np.where(~agreed & (gaps > np.fmax(rounding, self.unseen)), gaps, -np.inf)
        errors = np.append(-np.inf, np.maximum(errors[:-1], errors[1:]))
        self._errors, self.checked = np.where(self._integrable, errors, self._errors), True
        return np.exp(gaps[grid > self.median - 2 * self.spread].max())

    def reported(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Scipy's cdf, its logarithm, and the error that the value itself shows."""
        log = np.log(value := self.call("cdf", x))
        tiny = (value >= 0) & (value < 1e-300)
        log[tiny] = self.call("logcdf", x[tiny])
        # A value that was subtracted from 1 has no bits below those of 1.
        coarse = (np.ldexp(value, 53) % 1 == 0) & ((value > 0) | (log == -np.inf))
        subnormal, invalid = (log > -746) & (log < _SUBNORMAL), ~(log <= 0)
        error = np.where(coarse, np.log(2.0**-53), np.where(subnormal, -744.0, -np.inf))
        error[invalid] = np.fmin(np.log(2 * abs(value[invalid])), 0)
        value[invalid], log[invalid] = 0, -np.inf
        return value, log, error

    def cdf(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cdf, its logarithm and its error bound. Below `floor` it may be rough."""
        if not self.checked:
            return self._unchecked(x)
        cell = np.searchsorted(self.grid, x).clip(1, self.grid.size - 1) - 1
        integrable, known, least = self._integrable[cell], self._errors[cell], self.logs[cell]
        most = np.where(cell, self.logs[cell + 1], self.unseen)
        # Scipy's cdf can be slow, so it is not called where it cannot matter or is not trusted.
        useful = (most > floor + 2 * HARMLESS) & (known < np.maximum(most, floor) + HARMLESS)
        asked, (value, log, error) = useful | ~integrable, np.full((3, x.size), np.nan)
        value[asked], log[asked], error[asked] = self.reported(x[asked])
        slack = 1e-3 + 1e-12 * abs(np.maximum([least, most], -1e308))
        stray = ~((log >= least - slack[0]) & (log <= most + slack[1])) & (integrable | (cell == 0))
        error = np.where(stray, most, np.minimum(np.maximum(error, known), most))
        log[stray] = least[stray]
        # A power of the value multiplies its error, so there is a margin.
        redo = integrable & (error >= np.maximum(log - 5, floor) + HARMLESS) & (error > -np.inf)
        if redo.any():
            found = self._integrated(x[redo])
            redo[redo] = converged = found <= (most + slack[1])[redo]
            log[redo], error[redo] = found[converged], self.unseen
        value[stray | redo] = np.exp(log[stray | redo])
        return value, log, error

    def _unchecked(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        """`cdf` where the pdf cannot be integrated, so that each value is only held to the sf."""
        value, log, error = self.reported(x)
        # A cdf may give 0 for a tail that the pdf still has.
        zero = log == -np.inf
        error[zero] = np.fmax(error[zero], self.log_pdf(x[zero]) + np.log(self.median - x[zero]))
        if self.costly:
            # It is held to a relative 1e-6, and not to 1e-9.
            return value, log, np.fmin(error - np.log(1e3), 0)
        gap = abs(value + self.call("sf", x) - 1)
        return value, log, np.fmin(np.where(gap < 1e-13, error, np.log(gap)), 0)

    @cached_property
    def cutoff(self) -> tuple[float, float]:
        """Where an integral over x starts, and a bound on the mass below there."""
        if self.checked:
            _, log, error = self.cdf(self.grid[1:2], np.full(1, -np.inf))
            return self.grid[1], np.logaddexp(log, error)[0]
        if np.isfinite(self.end) or self.costly:
            return self.end, -np.inf
        # Farther out, a square overflows.
        far = np.array([self.median - 1e150 * min(self.spread, 1)])
        return far[0], self.reported(far)[1][0]

    @cached_property
    def last_visible(self) -> tuple[float, float]:
        """The least x at which the pdf has all its digits, and a bound on the mass below it."""
        points, unit = self.points, np.log(self.spread)
        middles = np.append(points[:-1] / 2 + points[1:] / 2, np.nextafter(points[-1], -np.inf))
        logs = self.log_pdf(middles) + unit
        # A logpdf that goes far below the range of floats has a formula of its own.
        least = -np.inf if (np.isfinite(logs) & (logs < _SUBNORMAL - 100)).any() else _SUBNORMAL
        if not (logs > least).any():
            return self.median, 0.0
        if (first := np.argmax(logs > least)) == 0 and np.isfinite(self.end):
            return self.end, -np.inf
        outer, inner = middles[first - 1] if first else points[0], middles[first]
        for _ in range(10):
            x = np.linspace(outer, inner, 65)
            if far := self.median - inner > 1e6 * self.spread:
                x = self.median - np.geomspace(self.median - outer, self.median - inner, 65)
            logs = self.log_pdf(x) + unit
            step = 1 + np.argmax(np.append(logs[1:-1] > least, True))
            outer, inner = x[step - 1 : step + 1]
            if _SUBNORMAL < logs[step] < _SUBNORMAL + 2 or far:
                break
        # A pdf that drops to 0 marks an end that was not declared, unless it drops from a low, flat
        # step, which is the last digit of a difference.
        flat = abs(self.log_pdf(inner + 1e-6 * self.spread) + unit - logs[step]) < 1e-9
        drops = logs[step - 1] == -np.inf and logs[step] > (-25 if flat else -700) and not far
        return inner, -np.inf if drops else self._bound(np.array([inner]))[0]

    def _integrated(self, x: np.ndarray) -> np.ndarray:
        """The cdf as the integral of the pdf. Over many points it is interpolated."""

        def direct(x: np.ndarray) -> np.ndarray:
            cell = np.searchsorted(self.grid, x).clip(2, self.grid.size - 1) - 1
            masses = in_batches(self._masses, _ROWS, self.grid[cell], x)
            return np.where(self._integrable[cell], np.logaddexp(self.logs[cell], masses), np.nan)

        # The change of variable rounds x, which would be felt next to an end.
        many = (x - self.end > 1e-3 * self.spread) & (x.size >= _MANY)
        found, reach = np.empty(x.size), (self.median - x[many]) / self.spread
        found[many] = interpolate(lambda y: direct(self.median - self.spread * y), reach)
        found[~many] = direct(x[~many])
        return found

    def _bound(self, x: np.ndarray) -> np.ndarray:
        """A generous estimate of the mass below x, from the rate at which the pdf falls there."""
        length = np.minimum(self._decay_length(x, np.inf, side=1), x - self.end)
        return np.fmin(self.log_pdf(x) + np.log(length) + 5, 0)

    def _decay_length(self, x: np.ndarray, width: Any, side: int) -> np.ndarray:
        """The distance over which the pdf changes by a factor of e, on one side of x."""
        ulp, reach = np.spacing(abs(x)), self.median - x + self.spread
        step = np.maximum(1e-6 * np.minimum(np.minimum(width, reach), x - self.end), 2 * ulp)
        here, there = self.log_pdf(x + side * np.array([ulp, ulp + step]))
        length = np.where(np.isfinite(here - there), step / abs(here - there), reach)
        return np.maximum(np.minimum(length, reach), ulp)

    def _masses(self, far: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The integral of the pdf over each range, or nan where it does not converge."""
        length = np.minimum(self._decay_length(near, near - far, side=-1), near - self.end)
        # A pdf may jump at a cell's edge, so it is never read there.
        first, last = np.nextafter(far, np.inf), np.nextafter(near, -np.inf)

        def integrand(rows: np.ndarray, u: np.ndarray) -> tuple[int, np.ndarray]:
            log = self.log_pdf(np.clip(near[rows] - length[rows] * u, first[rows], last[rows]))
            return 1, np.where(np.isnan(log), np.inf, log)

        tolerance = np.maximum(4 * np.spacing(abs(near)) / length, _TOLERANCE / 10)
        integrals = Integrals(integrand, 0 * near, (near - far) / length)
        return integrals.adapt(tolerance, _MOST_PANELS)[1] + np.log(length)
