"""A distribution's lower half, with what it claims checked against the integral of its density.

The half is cut at rungs, from the median outward, and the density is integrated between them.
Where the claimed cdf agrees at two rungs, it is believed between them. Elsewhere the integral
stands in for it. Past the horizon the density underflows too, and there is only a bound.
"""

from typing import Any, NamedTuple

import numpy as np

from fusionerr.special.core.chance import log_gap
from fusionerr.special.core.chebyshev import interpolate
from fusionerr.special.core.quadrature import adapt
from fusionerr.special.foreign.claims import Claims
from fusionerr.special.foreign.doubt import HARMLESS

# The rungs' distances from the median in spreads, and their shares of the way from an end.
_OUTWARD = 2.0 ** np.array([*np.arange(-1, 6.1, 0.5), 7, 8, 10, 13, 17, 24, 40, 80, 200, 450, 990])
_INWARD = 2.0 ** -np.array([1, 2, 4, 7, 10, 14, 20, 28, 36, 44, 64, 100, 200, 400, 800])
_TOLERANCE = 1e-11
# Enough to close in on a few jumps of the density.
_MOST_PANELS = 400
_ROWS, _MANY = 2048, 500
# The logarithm of a density below this may be that of a float with few digits left.
_FAINT = -715.0
# A costly distribution is held to a relative 1e-6, and not to 1e-9.
_ROUGHER = np.log(1e3)
_LOG_ROUNDING = np.log(2.0**-53)


class Ladder(NamedTuple):
    """The rungs, rising to the median, and the logarithm of the mass below each.

    For each piece between two, `sound` says that the density could be integrated. `unseen` is the
    logarithm of a bound on the mass below the first rung, and `rounding` that of the error that
    the spacing of floats may have put into each mass. `noisy` says that an endless tail's density
    turns to noise at the first rung, so that its cdf is likely to as well.
    """

    rungs: np.ndarray
    logs: np.ndarray
    sound: np.ndarray
    unseen: float
    rounding: np.ndarray
    noisy: bool


class Tail:
    """The lower half of X or of -X, as `sign` says. Its methods need NumPy's warnings off."""

    def __init__(self, claims: Claims, sign: int, median: float, spread: float) -> None:
        self.claims, self.sign, self.spread = claims, sign, spread
        self.median, self.end = sign * median, min(sign * end for end in claims.ends)
        breaks = np.append(sign * claims.breaks, [self.end, self.median])
        self.breaks = np.unique(breaks[np.isfinite(breaks)].clip(self.end, self.median))
        self.poles = self.breaks[:0] if claims.costly else self._poles()
        #: The ladder, if it is adopted, and the logarithm of the claims' error on each piece.
        self.ladder: Ladder | None = None
        self._errors = np.empty(0)

    def log_pdf(self, x: np.ndarray) -> np.ndarray:
        return self.claims.ask("logpdf", self.sign, x)

    def claim(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The claimed cdf, its logarithm, and the logarithm of the error that it shows."""
        value = self.claims.ask("cdf", self.sign, x)
        log = np.log(value)
        if (tiny := (value >= 0) & (value < 1e-300)).any():
            log[tiny] = self.claims.ask("logcdf", self.sign, x[tiny])
        # What was subtracted from 1 has no bits below those of 1.
        coarse = (np.ldexp(value, 53) % 1 == 0) & ((value > 0) | (log == -np.inf))
        # A logarithm may be that of one of the few floats next to 0.
        denormal = (log > -746) & (log < _FAINT)
        error = np.where(coarse, _LOG_ROUNDING, np.where(denormal, -744.0, -np.inf))
        invalid = ~(log <= 0)
        error[invalid] = np.fmin(np.log(2 * abs(value[invalid])), 0)
        value[invalid], log[invalid] = 0, -np.inf
        return value, log, error

    def climb(self) -> Ladder:
        """Integrate the density from the horizon up to the median."""
        rungs, unseen = self._within_horizon(self.rungs())
        plain = ~np.isin(rungs[:-1], self.poles) & ~np.isin(rungs[1:], self.poles)
        masses, noise = np.full((2, plain.size), np.nan)
        masses[plain], noise[plain] = self._masses(rungs[:-1][plain], rungs[1:][plain])
        # A mass well above 1 is as much a failure as nan is.
        sound = masses < 0.1
        bounds = self._bound(rungs[1:])
        # Far out a density may turn to noise, and then nothing past it is believed.
        lost = np.flatnonzero(plain & ~sound & (bounds < -20))
        if lost.size:
            unseen, cut = bounds[lost[-1]], lost[-1] + 1
            rungs, masses, noise, sound = rungs[cut:], masses[cut:], noise[cut:], sound[cut:]
        claimed = self.claim(rungs)[1]
        claimed[0] = min(claimed[0], unseen)
        masses = np.where(sound, masses, log_gap(claimed[1:], claimed[:-1]))
        logs = np.logaddexp.accumulate(np.append(claimed[0], masses))
        rounding = np.where(sound, masses + np.log(noise), -np.inf)
        rounding = np.logaddexp.accumulate([-np.inf, *rounding])
        return Ladder(rungs, logs, sound, unseen, rounding, lost.size > 0 and np.isinf(self.end))

    def adopt(self, ladder: Ladder, excess: float) -> float:
        """Judge the claims by a ladder whose masses, with the other half's, miss 1 by `excess`.

        Returns the greatest gap between the two near the median.
        """
        claimed, logs = self.claim(ladder.rungs)[1], ladder.logs
        gaps = log_gap(np.maximum(claimed, logs), np.minimum(claimed, logs))
        off = ~(abs(claimed - logs) <= _TOLERANCE + 10 * excess + 1e-14 * np.fmin(abs(logs), 1e308))
        off &= gaps > np.logaddexp(ladder.rounding, ladder.unseen)
        self._errors = np.where(off[:-1] | off[1:], np.maximum(gaps[:-1], gaps[1:]), -np.inf)
        self.ladder = ladder
        return np.exp(gaps[ladder.rungs > self.median - 2 * self.spread].max())

    def at(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cdf, its logarithm, and the logarithm of its possible error.

        A value whose logarithm is below `floor` is only as accurate as one of that size.
        """
        if self.ladder is None:
            return self._by_itself(x)
        rungs, logs, sound, unseen, _, noisy = self.ladder
        piece = np.clip(np.searchsorted(rungs, x) - 1, 0, sound.size - 1)
        beyond = x <= rungs[0]
        sound = sound[piece] & ~beyond
        least, most = np.where(beyond, [[-np.inf], [unseen]], [logs[piece], logs[piece + 1]])
        known = np.where(sound, self._errors[piece], unseen if noisy else -np.inf)
        # Some claims are slow, so those that cannot matter or cannot be believed are not asked for.
        useful = (most > floor + 2 * HARMLESS) & (known < np.maximum(most, floor) + HARMLESS)
        asked = useful | ~sound
        value, log, error = np.full((3, x.size), np.nan)
        value[asked], log[asked], error[asked] = self.claim(x[asked])
        stray = ~((log >= least - _slack(least)) & (log <= most + _slack(most))) & (sound | beyond)
        error = np.where(stray, most, np.minimum(np.maximum(error, known), most))
        log[stray] = least[stray]
        # A power of the value multiplies its error, so there is a margin.
        redo = sound & (error >= np.maximum(log - 5, floor) + HARMLESS) & (error > -np.inf)
        if redo.any():
            found = self._integrated(x[redo])
            settled = found <= most[redo] + _slack(most[redo])
            redo[redo] = settled
            log[redo], error[redo] = found[settled], unseen
        value[stray | redo] = np.exp(log[stray | redo])
        return value, log, error

    def _by_itself(self, x: np.ndarray) -> tuple[Any, Any, Any]:
        """`at` where the density's integral is no guide, so that each claim is checked alone."""
        value, log, error = self.claim(x)
        # A cdf may give up on a tail that the density still has.
        none = log == -np.inf
        error[none] = np.fmax(error[none], self.log_pdf(x[none]) + np.log(self.median - x[none]))
        if not self.claims.costly:
            gap = abs(value + self.claims.ask("sf", self.sign, x) - 1)
            return value, log, np.fmin(np.where(gap < 1e-13, error, np.log(gap)), 0)
        return value, log, np.fmin(error - _ROUGHER, 0)

    def _integrated(self, x: np.ndarray) -> np.ndarray:
        """The logarithm of the cdf by the density alone. Over many points it is interpolated."""
        assert self.ladder is not None
        rungs, logs, sound, *_ = self.ladder

        def direct(x: np.ndarray) -> np.ndarray:
            piece = np.clip(np.searchsorted(rungs, x) - 1, 0, sound.size - 1)
            found = np.logaddexp(logs[piece], self._masses(rungs[piece], x)[0])
            return np.where(sound[piece], found, np.nan)

        # The change of variable rounds x, which would be felt next to an end.
        many = (x - self.end > 1e-3 * self.spread) & (x.size >= _MANY)
        found, reach = np.empty(x.size), (self.median - x[many]) / self.spread
        found[many] = interpolate(lambda y: direct(self.median - self.spread * y), reach)
        found[~many] = direct(x[~many])
        return found

    def rungs(self) -> np.ndarray:
        """Points from the end, or from as far as floats go, up to the median."""
        end = max(self.end, -1e300)
        marks = [self.median - self.spread * _OUTWARD, self.breaks, [end]]
        if np.isfinite(self.end) and self.end not in self.poles:
            steps = (self.median - end) * _INWARD
            marks.append(end + steps[steps > 64 * np.spacing(abs(end))])
        return np.unique(np.concatenate(marks).clip(end, self.median))

    def _poles(self) -> np.ndarray:
        """The breaks toward which the density grows without bound."""
        steps = np.maximum(1e-11 * self.spread, 4 * np.spacing(abs(self.breaks))) * [[1], [-1]]
        near, nearer = self.log_pdf(self.breaks + np.array([1e4 * steps, steps]))
        return self.breaks[((nearer > near + 0.01) & (near > -np.inf)).any(axis=0)]

    def _within_horizon(self, rungs: np.ndarray) -> tuple[np.ndarray, float]:
        """The rungs out to where the density is last seen, and a bound on the mass past there."""

        def heights(x: np.ndarray) -> np.ndarray:
            return self.log_pdf(x) + np.log(self.spread)

        middles = np.append(rungs[:-1] / 2 + rungs[1:] / 2, np.nextafter(rungs[-1], -np.inf))
        seen = heights(middles)
        faint = -np.inf if (np.isfinite(seen) & (seen < _FAINT - 100)).any() else _FAINT
        if not (seen > faint).any():
            return rungs[-1:], 0.0
        first = np.argmax(seen > faint)
        if first == 0 and np.isfinite(self.end):
            return rungs, -np.inf
        outer, inner = middles[first - 1] if first else rungs[0], middles[first]
        for _ in range(10):
            grid = np.linspace(outer, inner, 65)
            if far := self.median - inner > 1e6 * self.spread:
                grid = self.median - np.geomspace(self.median - outer, self.median - inner, 65)
            step = 1 + np.argmax(np.append(heights(grid[1:-1]) > faint, True))
            outer, inner = grid[step - 1 : step + 1]
            last = heights(np.array([outer, inner]))
            if _FAINT < last[1] < _FAINT + 2 or far:
                break
        rungs = np.append(inner, rungs[rungs > inner])
        # A density that stops, rather than fades, marks an end that was not declared.
        stops = last[0] == -np.inf and last[1] > -700 and not far
        return rungs, -np.inf if stops else self._bound(rungs[:1])[0]

    def _bound(self, x: np.ndarray) -> np.ndarray:
        """A generous guess at the mass below x, from how the density falls on the way there."""
        length = self._length(x, self.median - x + self.spread, inward=True)
        return np.fmin(self.log_pdf(x) + np.log(np.minimum(length, x - self.end)) + 5, 0)

    def _length(self, x: np.ndarray, width: np.ndarray, inward: bool = False) -> np.ndarray:
        """The distance over which the density changes by a factor of e, next to x."""
        grain, reach = np.spacing(abs(x)), self.median - x + self.spread
        step = np.maximum(1e-6 * np.minimum(np.minimum(width, reach), x - self.end), 2 * grain)
        way = 1 if inward else -1
        here, there = self.log_pdf(x + way * np.array([grain, grain + step]))
        length = np.where(np.isfinite(here - there), step / abs(here - there), reach)
        return np.maximum(np.minimum(length, reach), grain)

    def _masses(self, far: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logarithm of the density's integral over each range, and its relative rounding."""
        if not far.size:
            return far, far
        if far.size > _ROWS:
            cuts = range(_ROWS, far.size, _ROWS)
            parts = map(self._masses, np.split(far, cuts), np.split(near, cuts))
            return tuple(np.hstack(list(parts)))
        room = near - self.end
        length = np.minimum(self._length(near, near - far), room)
        # A density may jump at a rung, so it is never read there.
        first, last = np.nextafter(far, np.inf), np.nextafter(near, -np.inf)

        def integrand(rows: np.ndarray, u: np.ndarray) -> tuple[int, np.ndarray]:
            x, fall = near[rows] - length[rows] * u, 0.0
            if np.isfinite(self.end):
                # An end is approached geometrically, as suits a density that is a power there.
                fall = u * (length / room)[rows]
                x = near[rows] + room[rows] * np.expm1(-fall)
                x = np.where(fall < 1, x, self.end + room[rows] * np.exp(-fall))
            log = self.log_pdf(np.clip(x, first[rows], last[rows]))
            return 1, np.where(np.isnan(log), np.inf, log) - fall

        span = near - far
        if np.isfinite(self.end):
            span = room * np.minimum(-np.log1p(-span / room), 50)
        noise = 4 * np.spacing(abs(near)) / length
        tolerance = np.maximum(noise, _TOLERANCE / 10)
        logs = adapt(integrand, 0 * near, span / length, (), tolerance, _MOST_PANELS)[1]
        return logs + np.log(length), noise


def _slack(log: np.ndarray) -> np.ndarray:
    """How far past the logarithm at a rung a sane one next to it may lie."""
    return 1e-3 + 1e-12 * np.minimum(abs(log), 1e308)
