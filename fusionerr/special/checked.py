"""A continuous distribution of scipy.stats, checked before it is trusted.

The cdf is checked against the integral of the pdf (see `checked_tail`), and the quantile against
that cdf, with Newton's method where it fails. An integral against the distribution is taken over
x, or over the cdf where a pole, a spike or a very heavy tail would hide mass from the quadrature.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.exceptions import BadValue, spelled
from fusionerr.special.checked_tail import Tail
from fusionerr.special.core.chebyshev import interpolate
from fusionerr.special.core.probability import log1mexp, log_gap
from fusionerr.special.core.quadrature import Integrals
from fusionerr.special.core.sensitivity import HARMLESS, perturbation
from fusionerr.special.scipy_adapter import adapt, as_typed, quietly

#: The sign and the log of the weight of each of `rows` at the matching x, given also the
#: logarithm of the cdf there (None where x tells it well enough) and the floor for `cdf`.
Weight = Callable[[np.ndarray, np.ndarray, Any, np.ndarray], tuple[Any, np.ndarray]]

# The logarithms of the probabilities at which scipy's quantile is tested before it is used on many.
_PROBES = -np.geomspace(700, 1e-9, 48)
# The most, relatively, that the cdf may rise over the floats next to an integral's upper limit.
_COARSEST = 3e-8


class CheckedDistribution:
    """The distribution of `sign` times X, whose values below a `floor` (a logarithm) may be rough.

    A value that is known only within a bound is reported to `sensitivity`.

    >>> from scipy import stats
    >>> round(float(CheckedDistribution(stats.dgamma(1)).cdf(-1000)[1]), 6)
    -1000.693147
    """

    def __init__(self, distribution: Any, sign: int = 1) -> None:
        try:
            self.adapter = adapt(distribution)
        except OverflowError:
            raise BadValue("a distribution's parameters must fit the range of floats") from None
        self.sign, self.description = sign, self.adapter.description

    def __reduce__(self) -> tuple[Any, ...]:
        return CheckedDistribution, (self.adapter.given, self.sign)

    @cached_property
    def mirror(self) -> "CheckedDistribution":
        """The distribution of the negative. Its lower half is this one's upper half."""
        other = CheckedDistribution(self.adapter, -self.sign)
        other.mirror = self
        return other

    @cached_property
    @np.errstate(all="ignore")
    def ends(self) -> list[float]:
        """The least and the greatest value. A user's own class may declare too wide a range."""
        ends = np.sort(self.sign * np.array(self.adapter.ends))
        for index, tail in enumerate(self._tails if self.adapter.custom else ()):
            bounded = tail.checked and tail.unseen == -np.inf
            if bounded and tail.grid[1] > tail.end + 1e-6 * tail.spread:
                ends[index] = (-1) ** index * np.nextafter(tail.grid[1], -np.inf)
        return as_typed(ends, 0.0)

    @cached_property
    def breaks(self) -> np.ndarray:
        """The finite ends, and the other points where the pdf may not be smooth."""
        breaks = np.append(self.sign * self.adapter.breaks, self.ends)
        return np.unique(breaks[np.isfinite(breaks)].clip(*self.ends))

    @property
    def jumps(self) -> np.ndarray:
        """The breaks of a distribution that is made of pieces, as a histogram is; else none."""
        return self.breaks if self.breaks.size > 3 else np.empty(0)

    @cached_property
    def corners(self) -> np.ndarray:
        """Where an integral should be cut: around each break, and at points along the bulk."""
        bulk = self._tails[0].median + self._tails[0].spread * np.array([-8, -3, -1, 0, 1, 3, 8])
        # A panel includes its ends, so a jump is given a sliver of its own.
        slivers = np.outer(self.jumps, [1 - 2**-49, 1 + 2**-49]) if self.jumps.size else self.breaks
        return np.unique(np.append(bulk, slivers).clip(self.ends[0], self.ends[1]))

    def moment(self, order: int) -> float | None:
        """The mean (1) or the variance (2), unless a tail is too heavy for there to be one."""
        for tail in self._tails:
            if tail.checked and np.isinf(tail.end) and tail.grid.size > 4:
                # With a moment, the distance to that power times the tail's mass must fall.
                reach = (tail.median - tail.grid[3:5]) / tail.spread
                if reach[1] > 1e3 and np.diff(tail.logs[3:5] + order * np.log(reach)) < 1e-2:
                    return None
        moment = self.sign**order * float(quietly(self.adapter.method(("mean", "var")[order - 1])))
        return moment if np.isfinite(moment) and (order == 1 or moment > 0) else None

    def log_pdf(self, x: Any) -> Any:
        log = self.adapter.call(self.sign, "logpdf", x := np.asarray(x, dtype=float))
        return np.where((x < self.ends[0]) | (x > self.ends[1]), -np.inf, log)[()]

    @np.errstate(all="ignore")
    def cdf(self, x: Any, floor: Any = -np.inf) -> tuple[Any, Any]:
        """The cdf and its logarithm. In a second run, the nearer tail grows by its error bound."""
        value, log, error = self._cdf(np.asarray(x, dtype=float), floor)
        more = perturbation(np.maximum(log, floor), error)
        if np.ndim(more) or more > -np.inf:
            upper = value > 0.5
            value = np.clip(value + np.where(upper, -1, 1) * np.exp(more), 0, 1)
            log = np.where(upper, log_gap(log, more), np.minimum(np.logaddexp(log, more), 0))
        return value[()], log[()]

    @np.errstate(all="ignore")
    def quantile(self, u: np.ndarray) -> np.ndarray:
        """The inverse of the cdf, as accurately as a simulation needs it."""
        (low, high), logs, tail = self.ends, np.log(u), self._tails[0]
        trusted = self._ppf_holds[np.searchsorted(_PROBES, logs)]
        x = np.where(u == 0, low, np.where(u == 1, high, np.nan))
        x[trusted] = self.adapter.call(self.sign, "ppf", u[trusted])

        def scaled(at: np.ndarray) -> np.ndarray:
            # The division loosens the interpolation's tolerance to what a simulation can feel.
            found = self._invert(-np.exp(at), -np.inf)
            return np.arcsinh((found - tail.median) / tail.spread) / 1000

        if (rest := ~((x >= low) & (x <= high)) & (u > 0) & (u < 1)).any():
            found = np.sinh(1000 * interpolate(scaled, np.log(-logs[rest])))
            x[rest] = tail.median + tail.spread * found
        return x.clip(low, high)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        # Scipy's generic sampler goes through its quantile, which must hold as far as draws go.
        if self.adapter.is_generic("rvs") and not self._ppf_holds[1:][_PROBES > -20].all():
            return self.quantile(np.maximum(rng.random(shape), 2**-54))
        return self.sign * np.asarray(self.adapter.draw(rng, shape), dtype=float)

    @np.errstate(all="ignore")
    def integral(self, weight: Weight, low: Any, high: Any, corners: Any) -> tuple[Any, Any]:
        """The sign and the log of each integral of a weight against the pdf.

        `corners` has a row for each point at which the weights may not be smooth. Where the whole
        tail up to `high` underflows, the weight is taken to be greatest far out.
        """
        ulp = np.where(high < self.ends[1], np.spacing(abs(high)), 0)
        _, (start, stop, before), (_, error, _) = self._cdf(np.array([low, high, high - ulp]))
        # The spacing of floats limits what can be known of an integral up to `high`.
        exact = (low < high) & (stop > -np.inf) & ~(error > stop + HARMLESS)
        rounding = np.where(exact, 2 * np.fmax(stop - before, 0), 0)
        if (rounding > _COARSEST + 1e-10 * abs(stop)).any():
            raise self._inexact(
                "its cdf jumps from one float to the next at this p; widen it, or move p"
            )
        # The tails inside the integral are wanted to a share of the mass between its limits.
        floor = np.minimum(stop, log1mexp(start)) + np.log(1e-4)
        corners = np.vstack([corners, np.repeat(self.corners[:, None], low.size, axis=1)])
        tolerance = np.clip(rounding, 1e-9 if self.adapter.costly else 1e-12, _COARSEST)

        def weigh(rows: np.ndarray, x: np.ndarray, log: Any = None) -> tuple[Any, np.ndarray]:
            return weight(rows, x, log, floor[rows])

        if self.is_plain:
            sign, log = self._over_x(weigh, low, high, corners, tolerance)
        else:
            sign, log = self._over_cdf(weigh, start, stop, corners, tolerance, floor)
        if np.isnan(sign).any():
            raise self._inexact(f"it does not converge; {spelled('fe.simulate')} may estimate it")
        missed = np.where(low < high, self._missed(weigh, low, high, stop, error), -np.inf)
        perturbation(stop, np.where(low < high, error, -np.inf))
        return np.where(sign == 0, 1, sign), np.logaddexp(log, perturbation(log, missed))

    @cached_property
    @np.errstate(all="ignore")
    def is_plain(self) -> bool:
        """Whether an integral over x finds all of the mass."""
        costly = self.adapter.costly
        hidden = any(tail.poles.size or not tail.checked for tail in self._tails)
        if not costly and (hidden or self._tails[0].cutoff[1] > np.log(1e-15)):
            return False
        (low, high), within = np.array(self.ends)[:, None], 1e-7 if costly else 1e-12
        _, (log,) = self._over_x(lambda _, x: (1, 0 * x), low, high, self.corners[:, None], within)
        if costly and not abs(log) < 1e-6:
            raise self._inexact(
                f"its density's total is not 1; {spelled('fe.simulate')} may estimate it"
            )
        return costly or abs(log) < 1e-10

    @cached_property
    @np.errstate(all="ignore")
    def _tails(self) -> list[Tail]:
        """The lower half and the mirrored upper half, checked if the pdf integrates to 1."""
        if self.sign < 0:
            return self.mirror._tails[::-1]
        quartiles = self.adapter.call(1, "ppf", [0.25, 0.5, 0.75])
        self._require({"its quartiles are not finite": np.isfinite(quartiles)})
        first, median, third = np.sort(quartiles).clip(*self.adapter.ends)
        spread = max(third / 2 - first / 2, 4 * (ulp := np.spacing(abs(median))), 1e-300)
        tails = [Tail(self.adapter, sign, median, spread) for sign in (1, -1)]
        if self.adapter.costly:
            return tails
        excess = abs(sum(tail.integrate() for tail in tails) - 1)
        if excess < 1e-9 and ulp < 1e-9 * spread and all(tail.grid.size > 2 for tail in tails):
            errors = [tail.compare(excess) < 1e-3 for tail in tails]
            self._require({"its cdf is not the integral of its density": errors})
            return tails
        x = np.append(tails[0].points, -tails[1].points[::-1])
        x = x[(abs(x - median) < 100 * spread) & ~np.isin(x, self.adapter.ends)]
        cdf, sf = (self.adapter.call(1, name, x) for name in ("cdf", "sf"))
        # A tail that has stopped falling short of 0 never gets there.
        far = (t.reported(np.resize(t.points[1:], 2))[0] for t in tails if t.end not in t.poles)
        checks = {
            "its cdf leaves [0, 1]": abs(cdf - 0.5) < 0.5 + 1e-7,
            "its cdf and its sf do not sum to 1": abs(cdf + sf - 1) < 1e-7,
            "its cdf falls": np.diff(cdf) >= -1e-7,
            "its total mass is not 1": [not 1e-7 < 0.999 * b < a < 0.4 for a, b in far],
        }
        self._require(checks)
        return tails

    def _require(self, checks: dict[str, Any]) -> None:
        for reason, passed in checks.items():
            if not np.all(passed):
                advice = "check its parameters, or its definition"
                raise BadValue(f"{self.description} cannot be trusted: {reason}; {advice}")

    def _inexact(self, reason: str) -> BadValue:
        what = f"an integral over {self.description}"
        return BadValue(f"{what} cannot be computed to the promised accuracy: {reason}")

    def _cdf(self, x: Any, floor: Any = -np.inf) -> tuple[Any, Any, Any]:
        """The cdf, its logarithm, and the logarithm of its error bound."""
        (x, floor), (low, high) = np.broadcast_arrays(x, floor), self.ends
        value = np.where(x >= high, 1.0, np.where(x <= low, 0.0, np.nan))
        log, error = np.array(np.log(value)), np.full(x.shape, -np.inf)
        if not (inside := (x > low) & (x < high)).any():
            return value, log, error
        own, other = self._tails
        if (lower := inside & (x <= own.median)).any():
            value[lower], log[lower], error[lower] = own.cdf(x[lower], floor[lower])
        if (upper := inside & ~lower).any():
            # Next to 1, a probability needs the other tail only to within its own rounding.
            rest, log_rest, error[upper] = other.cdf(-x[upper], np.maximum(floor[upper], -10))
            value[upper], log[upper] = 1 - rest, log1mexp(log_rest)
        return value, log, error

    def _ppf(self, log: np.ndarray, floor: Any, within: float) -> np.ndarray:
        """Scipy's quantile where the cdf passes `log` within a few floats of it, and else nan."""
        if self.adapter.is_generic("ppf"):
            return np.full(log.shape, np.nan)
        x = self.adapter.call(self.sign, "ppf", np.exp(log))
        step = np.nan_to_num(4 * np.spacing(abs(x)))
        before, after = self._cdf(x + np.array([-step, step]), floor)[1]
        slack = within * np.maximum(1, np.exp(np.fmin(floor - log, 700))) + 1e-15 * abs(log)
        return np.where((before - slack <= log) & (log <= after + slack), x, np.nan)

    @cached_property
    def _ppf_holds(self) -> np.ndarray:
        """For each range between the probes, whether scipy's quantile holds at both its ends."""
        holds = ~np.isnan(self._ppf(_PROBES, -np.inf, 1e-7))
        return np.append(holds, True) & np.append(False, holds)

    def _invert(self, log: np.ndarray, floor: Any) -> np.ndarray:
        """The x at which the cdf has each logarithm. Newton's method is guarded by bisection."""
        x, floor = self._ppf(log, floor, 1e-12), np.broadcast_to(floor, log.shape)
        if (rows := np.flatnonzero(np.isnan(x))).size:
            grid, logs = self._brackets
            x[rows], rows = grid[0], rows[log[rows] > logs[0]]
            cell = np.searchsorted(logs, log[rows]).clip(1, grid.size - 1)
            low, high = grid[cell - 1], grid[cell]
            x[rows] = _halfway(low, high)
        for step in range(100):
            if not rows.size:
                break
            found = self._cdf(here := x[rows], floor[rows])[1]
            miss = found - log[rows]
            low, high = np.where(miss < 0, [here, high], [low, here])
            newton, middle = here - miss * np.exp(found - self.log_pdf(here)), _halfway(low, high)
            useful = (newton >= low) & (newton <= high) & (step < 30) & np.isfinite(miss)
            close = useful & (abs(miss) < 1e-8 * np.minimum(1, 1e3 * abs(log[rows])))
            x[rows] = np.where(close | (useful & (newton != here)), newton, middle)
            going = ~(close | (middle == low) | (middle == high))
            rows, low, high = rows[going], low[going], high[going]
        return x.clip(*np.clip(self.ends, -1e300, 1e300))

    @cached_property
    def _brackets(self) -> tuple[np.ndarray, np.ndarray]:
        own, other = self._tails
        grid = np.unique(np.append(own.points, -other.points).clip(own.cutoff[0], -other.cutoff[0]))
        return grid, np.maximum.accumulate(self._cdf(grid)[1])

    def _over_x(self, weight: Any, low: Any, high: Any, corners: Any, tolerance: Any) -> Any:
        # The unit is a power of two, which rounds nothing.
        unit = 2.0 ** np.round(np.log2(self._tails[0].spread))
        first, last = self._tails[0].cutoff[0], -self._tails[1].cutoff[0]
        inside = np.nextafter(first, np.inf), np.nextafter(last, -np.inf)

        def integrand(rows: np.ndarray, y: np.ndarray) -> tuple[Any, np.ndarray]:
            sign, log = weight(rows, y * unit)
            return sign, log + self.log_pdf(np.clip(y * unit, *inside))

        low, high = np.clip([low, high], first, last) / unit
        sign, log = Integrals(integrand, low, high, corners / unit).attempt(tolerance)
        return sign, log + np.log(unit)

    def _over_cdf(
        self, weight: Any, start: Any, stop: Any, corners: Any, tolerance: Any, floor: Any
    ) -> Any:
        """The variable is the cdf, as a share of that at the upper limit. No mass is missed."""

        def integrand(rows: np.ndarray, share: np.ndarray) -> tuple[Any, np.ndarray]:
            log = stop[rows] + np.log(np.maximum(share, 1e-300))
            return weight(rows, self._invert(log, floor[rows]), log)

        corners = np.exp(np.fmin(self._cdf(corners, floor)[1] - stop, 0))
        if self.jumps.size:
            # The quantile jumps over a gap in the support.
            corners = np.vstack([corners * (1 - 2**-46), corners * (1 + 2**-46)])
        first = np.exp(np.fmin(start - stop, 0))
        sign, log = Integrals(integrand, first, np.ones(first.size), corners).attempt(tolerance)
        return sign, log + stop

    def _missed(self, weight: Any, low: Any, high: Any, stop: Any, error: Any) -> np.ndarray:
        """The logarithm of what each integral may lack, for the mass that cannot be placed."""
        (cutoff, unseen), farthest = self._tails[0].cutoff, np.maximum(low, -1e300)
        missed = np.full(low.size, -np.inf)
        if unseen > -np.inf and (rows := np.flatnonzero(low < cutoff)).size:
            edge, log = np.minimum(cutoff, high[rows]), np.minimum(unseen, stop[rows])
            if self.is_plain:
                missed[rows] = unseen + weight(rows, edge)[1]
            else:
                # That mass was counted, but as if it lay at the cutoff.
                one, other = (weight(rows, x, log)[1] for x in (edge, farthest[rows]))
                missed[rows] = unseen + log_gap(np.maximum(one, other), np.minimum(one, other))
        if (rows := np.flatnonzero(error > stop + HARMLESS)).size:
            missed[rows] = error[rows] + weight(rows, farthest[rows])[1]
        return np.fmax(missed, -np.inf)


def _halfway(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The float between two that has as many floats below it as above."""
    first, last = (np.sign(x).astype(np.int64) * abs(x).view(np.int64) for x in (low, high))
    middle = (first >> 1) + (last >> 1) + (first & last & 1)
    return np.sign(middle) * abs(middle).view(float)
