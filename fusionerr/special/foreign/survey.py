"""What is found out about a distribution once, and shared by its two sides."""

from functools import cached_property

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.special.foreign.claims import Claims
from fusionerr.special.foreign.tail import Tail

_LEEWAY = 1e-7


class Survey:
    """A distribution's place, its two halves, and whether its density or its cdf is believed."""

    def __init__(self, claims: Claims) -> None:
        self.claims = claims

    @cached_property
    def _quartiles(self) -> np.ndarray:
        quartiles = self.claims.ask("ppf", 1, np.array([0.25, 0.5, 0.75]))
        if not np.isfinite(quartiles).all():
            raise self._unsound("its quartiles are not finite")
        return np.sort(quartiles).clip(*self.claims.ends)

    @property
    def median(self) -> float:
        return self._quartiles[1]

    @property
    def spread(self) -> float:
        """Half the distance between the quartiles, as far as floats tell them apart."""
        low, median, high = self._quartiles
        return max(high / 2 - low / 2, 4 * np.spacing(abs(median)), 1e-300)

    @cached_property
    def tails(self) -> dict[int, Tail]:
        """The lower half of X under 1, and that of -X under -1."""
        with np.errstate(all="ignore"):
            tails = {sign: Tail(self.claims, sign, self.median, self.spread) for sign in (1, -1)}
            if self.claims.costly:
                return tails
            ladders = [tail.climb() for tail in tails.values()]
            excess = abs(sum(np.exp(ladder.logs[-1]) for ladder in ladders) - 1)
            rounding = sum(np.exp(ladder.rounding[-1]) for ladder in ladders)
            if excess < 1e-9 and rounding < 1e-9 and all(each.sound.size for each in ladders):
                for tail, ladder in zip(tails.values(), ladders, strict=True):
                    if tail.adopt(ladder, excess) > 1e-3:
                        raise self._unsound("its cdf is not the integral of its density")
            else:
                self._check_cdf(tails)
        return tails

    @cached_property
    def horizons(self) -> dict[int, tuple[float, float]]:
        """How far down each side is seen, and the logarithm of a bound on the mass past there."""
        with np.errstate(all="ignore"):
            return {sign: self._horizon(tail) for sign, tail in self.tails.items()}

    def _horizon(self, tail: Tail) -> tuple[float, float]:
        if tail.ladder is not None:
            horizon = tail.ladder.rungs[:1]
            _, log, error = tail.at(horizon, np.full(1, -np.inf))
            return horizon[0], np.logaddexp(log, error)[0]
        if np.isfinite(tail.end) or self.claims.costly:
            return tail.end, -np.inf
        # Farther out, a square overflows.
        far = np.array([tail.median - 1e150 * min(self.spread, 1)])
        return far[0], tail.claim(far)[1][0]

    def moment(self, name: str, order: int) -> float | None:
        """The claimed `mean` or `var`, unless a tail is too heavy for there to be one."""
        for tail in self.tails.values():
            if tail.ladder is not None and np.isinf(tail.end):
                rungs, logs = tail.ladder.rungs[2:4], tail.ladder.logs[2:4]
                # With a moment, the distance to that power times the tail's mass must fall.
                reach = (tail.median - rungs) / self.spread
                if rungs.size == 2 and reach[1] > 1e3:
                    outer, inner = logs + order * np.log(reach)
                    if outer > inner - 1e-2:
                        return None
        moment = self.claims.moment(name)
        return moment if np.isfinite(moment) else None

    def _check_cdf(self, tails: dict[int, Tail]) -> None:
        """Refuse a cdf that the density does not bear out, unless it holds together."""
        lower, upper = (tails[sign].rungs() for sign in (1, -1))
        x = np.append(lower, -upper[::-1])
        x = x[(abs(x - self.median) < 100 * self.spread) & ~np.isin(x, self.claims.ends)]
        below, above = (self.claims.ask(name, 1, x) for name in ("cdf", "sf"))
        if not ((below > -_LEEWAY) & (below < 1 + _LEEWAY)).all():
            raise self._unsound("its cdf leaves [0, 1]")
        if not (abs(below + above - 1) < _LEEWAY).all():
            raise self._unsound("its cdf and its sf do not sum to 1")
        if (np.diff(below) < -_LEEWAY).any():
            raise self._unsound("its cdf falls")
        for tail in tails.values():
            # A tail that has stopped falling short of 0 never gets there.
            outer, inner = tail.claim(np.resize(tail.rungs()[1:], 2))[0]
            if tail.end not in tail.poles and _LEEWAY < 0.999 * inner < outer < 0.4:
                raise self._unsound("its total mass is not 1")

    def _unsound(self, reason: str) -> ValueError:
        return BadValue(
            f"{self.claims.description} cannot be trusted: {reason}; "
            "check its parameters, or its definition"
        )
