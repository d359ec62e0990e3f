"""`Foreign`, the only interface through which a distribution of scipy.stats is used."""

from typing import Any

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.special.core.chance import log_gap
from fusionerr.special.foreign import doubt
from fusionerr.special.foreign.claims import claims_of
from fusionerr.special.foreign.integrator import Integrator, Weight
from fusionerr.special.foreign.inverse import Inverse
from fusionerr.special.foreign.side import Side
from fusionerr.special.foreign.survey import Survey


class Foreign:
    """A continuous distribution of scipy.stats, of either interface, with its answers checked.

    What it claims is believed where the integral of its density bears it out, and replaced by
    that integral elsewhere. A value that neither gives is a best guess, and `doubt.beyond_doubt`
    finds out whether a result rests on one. Under the `sign` -1 it is the distribution of -X.

    >>> from scipy import stats
    >>> round(float(Foreign(stats.dgamma(1)).log_cdf(-1000)), 6)
    -1000.693147
    """

    def __init__(self, distribution: Any, sign: int = 1) -> None:
        known = isinstance(distribution, Survey)
        try:
            self._survey: Survey = distribution if known else Survey(claims_of(distribution))
        except OverflowError:
            raise BadValue(
                "a distribution's parameters must be within the range of floats"
            ) from None
        self._side = Side(self._survey, sign)
        self._inverse = Inverse(self._side)
        self._integrator = Integrator(self._inverse)
        self.sign, self.low, self.high = sign, self._side.low, self._side.high
        #: The name of the distribution as it was given, whatever the sign.
        self.description = self._survey.claims.description

    def __reduce__(self) -> tuple[Any, ...]:
        return Foreign, (self._survey.claims.given, self.sign)

    def mirrored(self) -> "Foreign":
        return Foreign(self._survey, -self.sign)

    @property
    def identity(self) -> str:
        """A key for caches. Whoever keeps it must keep the distribution too."""
        return f"{self.sign} {self._survey.claims.identity}"

    @property
    def breaks(self) -> np.ndarray:
        """The finite ends, and the other points where the density may not be smooth."""
        return self._side.breaks

    @property
    def jumps(self) -> np.ndarray:
        """The breaks of a distribution that is made of pieces, as a histogram is; else none."""
        return self._side.jumps

    @property
    def marks(self) -> np.ndarray:
        """Where an integral should be cut: around each break, and at points along the bulk."""
        return self._integrator.marks

    @property
    def tame(self) -> bool:
        """Whether a plain integral of the density finds all of its mass."""
        with np.errstate(all="ignore"):
            return all(side._integrator.density_will_do for side in (self, self.mirrored()))

    @property
    def mean(self) -> float | None:
        mean = self._survey.moment("mean", 1)
        return None if mean is None else self.sign * mean

    @property
    def variance(self) -> float | None:
        variance = self._survey.moment("var", 2)
        return variance if variance and variance > 0 else None

    @np.errstate(all="ignore")
    def log_pdf(self, x: Any) -> Any:
        return self._side.log_pdf(np.asarray(x, dtype=float))

    def cdf(self, x: Any, floor: Any = -np.inf) -> Any:
        """The chance of a value below x. Where its logarithm is below `floor`, it may be rough."""
        return self._below(x, floor)[0]

    def log_cdf(self, x: Any, floor: Any = -np.inf) -> Any:
        return self._below(x, floor)[1]

    @np.errstate(all="ignore")
    def quantile(self, u: np.ndarray) -> np.ndarray:
        """The inverse of the cdf, as accurately as a simulation needs it."""
        return self._inverse.of_many(u)

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        claims = self._survey.claims
        if claims.draws_by_quantile and not self._inverse.serves_draws:
            return self.quantile(np.maximum(rng.random(shape), 2**-54))
        return self.sign * np.asarray(claims.draw(rng, shape), dtype=float)

    @np.errstate(all="ignore")
    def integral(
        self, weight: Weight, low: np.ndarray, high: np.ndarray, corners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sign and the log of each integral of a weight against the density.

        `corners` has a row for each point at which the weights may not be smooth. Where the whole
        tail up to `high` underflows, the weight is taken to be greatest far out.
        """
        return self._integrator.integrate(weight, low, high, corners)

    @np.errstate(all="ignore")
    def _below(self, x: Any, floor: Any) -> tuple[Any, Any]:
        value, log, error = self._side.below(np.asarray(x, dtype=float), floor)
        more = doubt.shift(log, error, floor)
        if np.ndim(more) or more > -np.inf:
            # It is the nearer tail that grows.
            upper = value > 0.5
            value = np.clip(value + np.where(upper, -1, 1) * np.exp(more), 0, 1)
            log = np.where(upper, log_gap(log, more), np.minimum(np.logaddexp(log, more), 0))
        return value[()], log[()]
