"""Integrals against a distribution: over x where its density will do, and else over its cdf."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.special.core.chance import log1mexp, log_gap
from fusionerr.special.core.quadrature import attempt
from fusionerr.special.foreign import doubt
from fusionerr.special.foreign.inverse import Inverse

#: The sign and the log of the weight of each of `rows` at the matching x, given also the
#: logarithm of the cdf there (None where x tells it well enough) and the floor for `log_cdf`.
Weight = Callable[[np.ndarray, np.ndarray, Any, np.ndarray], tuple[Any, np.ndarray]]

# The tails inside an integral are wanted to this share of the mass between its limits.
_LOG_FLOOR = np.log(1e-4)
# The most, relatively, that the cdf may rise over the floats next to an upper limit.
_COARSEST = 3e-8


class _Integral(NamedTuple):
    """Rows of integrals, but for their limits."""

    weight: Callable[[np.ndarray, np.ndarray, Any], tuple[Any, np.ndarray]]
    corners: np.ndarray
    tolerance: Any

    @property
    def panels(self) -> int:
        return 3000 + 100 * len(self.corners)


class Integrator:
    """The integrals against one side. Its methods need NumPy's warnings off."""

    def __init__(self, inverse: Inverse) -> None:
        self.side, self.inverse = inverse.side, inverse

    @cached_property
    def marks(self) -> np.ndarray:
        side = self.side
        bulk = side.median + side.survey.spread * np.array([-8, -3, -1, 0, 1, 3, 8])
        # A panel includes its ends, so a jump is shut into a sliver of its own.
        slivers = np.outer(side.jumps, [1 - 2**-49, 1 + 2**-49]) if side.jumps.size else side.breaks
        return np.unique(np.append(bulk, slivers).clip(side.low, side.high))

    def integrate(
        self, weight: Weight, low: np.ndarray, high: np.ndarray, corners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        step = np.where(high < self.side.high, np.spacing(abs(high)), 0)
        _, (start, stop, before), (_, error, _) = self.side.below(
            np.array([low, high, high - step])
        )
        # The spacing of floats limits what can be known of an integral up to `high`.
        grain = np.where((low < high) & (stop > -np.inf), 2 * np.fmax(stop - before, 0), 0)
        grain[error > stop + doubt.HARMLESS] = 0
        if (grain > _COARSEST + 1e-10 * abs(stop)).any():
            raise self._refusal(
                "its cdf jumps from one float to the next at this p; widen it, or move p"
            )
        floor = np.minimum(stop, log1mexp(start)) + _LOG_FLOOR
        job = _Integral(
            lambda rows, x, log: weight(rows, x, log, floor[rows]),
            np.vstack([corners, np.repeat(self.marks[:, None], low.size, axis=1)]),
            np.clip(grain, self.side.claims.accuracy, _COARSEST),
        )
        if self.density_will_do:
            sign, log = self._over_x(job, low, high)
        else:
            sign, log = self._over_chances(job, start, stop, floor)
        if np.isnan(sign).any():
            raise self._refusal("it does not settle; fe.simulate may estimate it")
        missed = np.where(low < high, self._missed(job, low, high, stop, error), -np.inf)
        doubt.shift(stop, np.where(low < high, error, -np.inf))
        return np.where(sign == 0, 1, sign), np.logaddexp(log, doubt.shift(log, missed))

    def _refusal(self, why: str) -> ValueError:
        name = self.side.claims.description
        reason = f"cannot be computed to the promised accuracy: {why}"
        return BadValue(f"an integral over {name} {reason}")

    def _missed(self, job: _Integral, low: Any, high: Any, stop: Any, error: Any) -> np.ndarray:
        """The logarithm of what each integral may lack, for the mass that cannot be placed."""
        horizon, unseen = self.side.survey.horizons[self.side.sign]
        rows, farthest = np.arange(low.size), np.maximum(low, -1e300)
        missed = np.full(low.size, -np.inf)
        if unseen > -np.inf and (past := rows[low < horizon]).size:
            edge = np.minimum(horizon, high[past])
            if self.density_will_do:
                missed[past] = unseen + job.weight(past, edge, None)[1]
            else:
                # That mass was counted, but as if it lay on the horizon.
                log = np.minimum(unseen, stop[past])
                one, other = (job.weight(past, x, log)[1] for x in (edge, farthest[past]))
                missed[past] = unseen + log_gap(np.maximum(one, other), np.minimum(one, other))
        if (dark := rows[error > stop + doubt.HARMLESS]).size:
            missed[dark] = error[dark] + job.weight(dark, farthest[dark], None)[1]
        return np.fmax(missed, -np.inf)

    @cached_property
    def density_will_do(self) -> bool:
        """Whether an integral over x finds the mass that a pole, a spike or a tail may hide."""
        costly, survey = self.side.claims.costly, self.side.survey
        hidden = any(tail.poles.size or tail.ladder is None for tail in survey.tails.values())
        if not costly and (hidden or survey.horizons[self.side.sign][1] > np.log(1e-15)):
            return False
        tolerance = 1e-7 if costly else 1e-12
        job = _Integral(lambda _, x, log: (1, 0 * x), self.marks[:, None], tolerance)
        log_mass = self._over_x(job, np.array([self.side.low]), np.array([self.side.high]))[1][0]
        if costly and not abs(log_mass) < 1e-6:
            raise self._refusal("its density's total is not 1; fe.simulate may estimate it")
        return costly or abs(log_mass) < 1e-10

    def _over_x(self, job: _Integral, low: Any, high: Any) -> tuple[np.ndarray, np.ndarray]:
        # A power of two rounds nothing.
        unit = 2.0 ** np.round(np.log2(self.side.survey.spread))
        first, last = self.side.horizons
        inside = np.nextafter(first, np.inf), np.nextafter(last, -np.inf)

        def integrand(rows: np.ndarray, y: np.ndarray) -> tuple[Any, np.ndarray]:
            sign, log = job.weight(rows, y * unit, None)
            return sign, log + self.side.log_pdf(np.clip(y * unit, *inside))

        low, high = (np.clip(limit, first, last) / unit for limit in (low, high))
        sign, log = attempt(integrand, low, high, job.corners / unit, job.tolerance, job.panels)
        return sign, log + np.log(unit)

    def _over_chances(
        self, job: _Integral, start: np.ndarray, stop: np.ndarray, floor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The variable is the cdf, as a share of that at the upper limit. No mass is missed."""

        def integrand(rows: np.ndarray, share: np.ndarray) -> tuple[Any, np.ndarray]:
            log = stop[rows] + np.log(np.maximum(share, 1e-300))
            return job.weight(rows, self.inverse.of_logs(log, floor[rows]), log)

        marks = np.exp(np.fmin(self.side.below(job.corners, floor)[1] - stop, 0))
        if self.side.jumps.size:
            # The quantile jumps over a gap in the density.
            marks = np.vstack([marks * (1 - 2**-46), marks * (1 + 2**-46)])
        first = np.exp(np.fmin(start - stop, 0))
        sign, log = attempt(integrand, first, np.ones(first.size), marks, job.tolerance, job.panels)
        return sign, log + stop
