"""A distribution's checked functions, for X or for -X."""

from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.special.core.chance import log1mexp
from fusionerr.special.foreign.survey import Survey


class Side:
    """X under the sign 1, and -X under -1. Its methods need NumPy's warnings off."""

    def __init__(self, survey: Survey, sign: int) -> None:
        self.survey, self.claims, self.sign = survey, survey.claims, sign
        self.low, self.high = sorted(sign * end for end in self.claims.ends)

    @property
    def median(self) -> float:
        return self.sign * self.survey.median

    @property
    def horizons(self) -> tuple[float, float]:
        """The least and the greatest x at which the density is seen."""
        return self.survey.horizons[self.sign][0], -self.survey.horizons[-self.sign][0]

    @cached_property
    def breaks(self) -> np.ndarray:
        breaks = np.append(self.sign * self.claims.breaks, [self.low, self.high])
        return np.unique(breaks[np.isfinite(breaks)].clip(self.low, self.high))

    @property
    def jumps(self) -> np.ndarray:
        return self.breaks if self.breaks.size > 3 else np.empty(0)

    def log_pdf(self, x: Any) -> Any:
        log = self.claims.ask("logpdf", self.sign, x)
        return np.where((x < self.low) | (x > self.high), -np.inf, log)[()]

    def below(self, x: np.ndarray, floor: Any = -np.inf) -> tuple[Any, Any, Any]:
        """The cdf, its logarithm, and the logarithm of its possible error."""
        x, floor = np.broadcast_arrays(x, floor)
        value = np.where(x >= self.high, 1.0, np.where(x <= self.low, 0.0, np.nan))
        log, error = np.array(np.log(value)), np.full(x.shape, -np.inf)
        inside = (x > self.low) & (x < self.high)
        if not inside.any():
            return value, log, error
        own, other = self.survey.tails[self.sign], self.survey.tails[-self.sign]
        if (lower := inside & (x <= own.median)).any():
            value[lower], log[lower], error[lower] = own.at(x[lower], floor[lower])
        if (upper := inside & ~lower).any():
            # Next to 1, a chance needs the other tail only to within its own rounding.
            rest, log_rest, error[upper] = other.at(-x[upper], np.maximum(floor[upper], -10))
            value[upper], log[upper] = 1 - rest, log1mexp(log_rest)
        return value, log, error
