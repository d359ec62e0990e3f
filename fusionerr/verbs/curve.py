"""The error as a function of L, and a search along it that assumes no shape.

The error may zigzag, and may fall and rise any number of times. So the search looks at windows of
consecutive sizes, each a whole period of the zigzag long, and takes the least error in each. Those
minima lie on a smooth curve. Windows start at sizes that grow geometrically, and the gap between
two is halved for as long as the curvature beside it leaves room for a dip to the level sought.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from mpmath.libmp import to_rational

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import Refusal
from fusionerr.formulas.resolve import size_limit
from fusionerr.models.base import Model
from fusionerr.models.detectors import Detectors
from fusionerr.models.items import FEW
from fusionerr.models.mixture import Mixture
from fusionerr.models.parametric import Parametric
from fusionerr.models.population import Population
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import LabelRule, NaiveBayes
from fusionerr.rules.stopping import StoppingRule
from fusionerr.special.core.fractions import as_fraction
from fusionerr.verbs.engine import evaluate, resolution_of, where_known
from fusionerr.verbs.zigzag import Zigzag, zigzag

#: Errors that differ by less than this share may be equal, for all that floats promise.
TOLERANCE = 1e-9
# The first sizes are all tried, in these batches.
_BATCHES = (0, 16, 32, 64)
# A window is at most this share of its first size, and the next starts by this multiple of it.
_WIDEST, _GROWTH = 1 / 8, 2**0.5
# Where nothing is known of the zigzag every size is tried, and a search gives up after so many.
_MOST_TRIED, _MOST_CORRELATED = 2**17, 2**11


def sizes_of(rule: Rule, model: Model) -> range:
    """Every L that the rule's formula and the model can take."""
    sizes = model.sizes
    return sizes[bisect_left(sizes, rule.fewest) : bisect_left(sizes, size_limit(rule, model) + 1)]


def first_where(holds: Callable[[int], Any], sizes: range) -> int:
    """The first size that passes, given that the last does and that those between do too."""
    return sizes[bisect_left(sizes[:-1], True, key=holds)]


class Curve:
    """The error at `sizes`, under a model with one number for each parameter but L."""

    def __init__(self, rule: Rule, model: Model, ties: Ties, sizes: range) -> None:
        self.rule, self.model, self.ties = rule, model, ties
        self._zigzag = zigzag(rule.simplest(), model.classes)
        rho = model.parameters.get("rho")
        # A trained rule's quorum is an irrational share of L, but the Bayes error never rises.
        is_bayes = (type(model), rho, rule, ties) == (Detectors, 0, NaiveBayes(), "split")
        if rule.trained and model.has_priors and not is_bayes:
            self._zigzag = Zigzag()
        if self._zigzag.period < math.inf:
            self.sizes = sizes
        else:
            self.sizes = sizes[: _MOST_CORRELATED if _is_correlated(model) else _MOST_TRIED]
        #: Whether sizes were left out because each would have had to be tried.
        self.is_cut = len(self.sizes) < len(sizes)
        self._logs: dict[int, float] = {}
        #: The places in `sizes` at which the windows tried so far start, in order.
        self._starts: list[int] = []
        self._minima: dict[range, int] = {}

    # The error at one size

    def log(self, L: int) -> float:
        """The logarithm of the error, or nan where that is below a convolution's resolution."""
        self._evaluate([L])
        return self._logs[L]

    def error(self, L: int, digits: int | None = None) -> Any:
        """The error itself. It is refused where `log` is nan."""
        return evaluate("error", self.rule, self.model.replace(L=L), self.ties, digits=digits)

    def _evaluate(self, sizes: Sequence[int]) -> None:
        if new := [L for L in sizes if L not in self._logs]:
            logs = where_known("error", self.rule, self.model.replace(L=new), self.ties, log=True)
            self._logs.update(zip(new, logs.tolist(), strict=True))

    def _bound(self, L: int) -> float:
        """`log`, or the logarithm of the resolution, which the error is then known to be below."""
        if not math.isnan(log := self.log(L)):
            return log
        if not self.resolution:
            self.error(L)
        return math.log(self.resolution)

    def meets(self, L: int, target: Any) -> bool:
        """Whether the error is at most the target, also where the two are equal."""
        if math.isnan(self.log(L)):
            return 0 < self.resolution <= target or self.error(L) <= target
        if target == 0:
            return self.log(L) == -math.inf
        if abs(gap := self._gap(L, target)) > TOLERANCE:
            return gap < 0
        # An error that tends to the target comes too near to it to tell, and stays there.
        earlier = L - 2 * self.sizes.step
        tends = earlier in self.sizes and abs(self.limit - target) <= TOLERANCE * target
        if tends and abs(self._gap(earlier, target)) <= TOLERANCE:
            return False
        # The target may be a float that `error` gave, or be met exactly.
        if 0 < self.error(L) <= target:
            return True
        with suppress(Refusal):  # Not every formula has more digits.
            if abs(gap) < TOLERANCE / 100:
                found = Fraction(*to_rational(self.error(L, 30)._mpf_))
                return found <= as_fraction(target) * (1 + Fraction(1, 10**28))
        return False

    def _gap(self, L: int, target: Any) -> float:
        """The logarithm of the error over the target, as a share of the size of that logarithm."""
        return (self.log(L) - _log_of(target)) / max(1, min(abs(self.log(L)), 1e6))

    def rests(self, L: int) -> bool:
        """Whether the error has stopped moving at this size, and not only in floats."""
        later = L + 4 * self.sizes.step
        if later not in sizes_of(self.rule, self.model):
            return False
        try:
            here, there = (self.error(size, 40) for size in (L, later))
        except Refusal:  # Not every formula has more digits.
            return self.rule.fewest >= L and self.log(L) == self.log(later)
        return bool(here == there or abs(here - there) < 1e-38 * here)

    @cached_property
    def resolution(self) -> float:
        """The absolute accuracy of a convolution, and 0 for any other formula."""
        return resolution_of(self.rule, self.model.replace(L=self.sizes[0]))

    # The error as L grows

    @cached_property
    def limit(self) -> float:
        """The error as L grows without bound, or nan where that is not known."""
        with suppress(Refusal):
            return evaluate("limit", self.rule, self.model, self.ties)
        return 0.0 if self.exponent > 0 else math.nan

    @cached_property
    def exponent(self) -> float:
        """The rate at which the error falls, or nan where that is not known."""
        with suppress(Refusal):
            return where_known("exponent", self.rule, self.model)
        return math.nan

    def may_fall_below(self, level: Any) -> bool:
        """Whether the error may be below the level past the last size, once all are searched."""
        if self.limit < level * (1 - TOLERANCE):
            return True
        if self._has_converged(level):
            return False
        last = self._least(len(self.sizes) - 1)
        half = self._least(bisect_left(self.sizes, last // 2))
        error, falls = math.exp(self.log(last)), self.log(last) < self.log(half) - TOLERANCE
        if level == 0 or not falls:
            return False
        if not math.isnan(self.limit):
            # It may pass below its limit, but hardly by more than it still differs from it.
            return error < self.limit or (self._turns and 2 * self.limit - error < level)
        if isinstance(self.rule, StoppingRule):
            # Only the sequences of votes that reach the last one can still end otherwise.
            sizes = evaluate("expected_size", self.rule, self.model.replace(L=[last - 1, last]))
            return bool(error - (sizes[1] - sizes[0]) < level)
        return True

    def _has_converged(self, level: Any) -> bool:
        """Whether larger sizes cannot matter: the error is far nearer its limit than the level is.

        That is known only of our own rules that count votes, on items that are all alike, or on
        each component of a small mixture.
        """
        if not isinstance(self.rule, LabelRule) or self._starts[-1] <= _BATCHES[-1]:
            return False
        for part in self._parts:
            if part._turns or not all(map(is_ours, (type(self.rule), *part.model.lineage))):
                return False
        if not level <= self.limit * (1 + TOLERANCE):
            return False
        near = max(abs(level - self.limit) / 100, self.limit * TOLERANCE / 100)
        sizes = [self._least(start) for start in self._starts[-2:]]
        return all(
            abs(math.exp(part.log(L)) - part.limit) < near for part in self._parts for L in sizes
        )

    @cached_property
    def _parts(self) -> list["Curve"]:
        """The curve of each component of a small mixture, or else this one."""
        model = self.model
        if not isinstance(model, Mixture) or self.rule.trained or len(model.models) > FEW:
            return [self]
        return [Curve(self.rule, each, self.ties, self.sizes) for each in model.models]

    @property
    def _turns(self) -> bool:
        """Whether the error may turn at any L: where items differ, or the members change with L."""
        latent = self.model.latent
        return bool(latent and latent.over_items) or isinstance(self.model, Parametric)

    # Searching

    def first(self, target: Any) -> int | None:
        """The smallest size that meets the target, if any does."""

        def passes(start: int) -> bool:
            return self.meets(self._least(start), target)

        for start in self._grid():
            if passes(start) or self._has_converged(target):
                break
        while True:
            found = next(filter(passes, self._starts), None)
            starts = (
                self._starts if found is None else self._starts[: self._starts.index(found) + 1]
            )
            # The gap before a window that meets the target is always closed.
            gaps = self._gaps(starts, _log_of(target), last_is_open=found is not None)
            if not gaps:
                return None if found is None else self._first_in(self._window(found), target)
            self._least(gaps[0])

    def best(self) -> int:
        """The smallest size whose error differs from the least by rounding alone."""
        for start in self._grid():
            if not self.log(self._least(start)) > -math.inf:
                # An error of 0 is the least, and one that is too small to be known is refused.
                return self.first(0) or self.sizes[-1]
            if self._has_converged(math.exp(min(self._logs.values()))):
                break
        while gaps := self._gaps(self._starts, min(map(self._bound, self._logs))):
            for start in gaps:
                self._least(start)
        least = min(map(self._bound, self._logs))
        return min(L for L, log in self._logs.items() if log <= least + 1e-12 * max(1, -least))

    def _grid(self) -> Iterator[int]:
        """The places at which the first windows start. The last window ends with the sizes."""
        start = 0
        while start < len(self.sizes):
            yield start
            after = start + len(window := self._window(start))
            spaced = start >= _BATCHES[-1] and len(window) >= self._zigzag.period
            start = max(after, min(int(start * _GROWTH), len(self.sizes) - 1)) if spaced else after

    def _window(self, start: int) -> range:
        """The window at this place in the sizes. Near their end it reaches back."""
        if start < _BATCHES[-1]:
            return self.sizes[start : _BATCHES[bisect_left(_BATCHES, start + 1)]]
        length = int(min(self._zigzag.period, start * _WIDEST))
        return self.sizes[: start + length][-length:]

    def _least(self, start: int) -> int:
        """The size with the least error in the window at this place."""
        if start not in self._starts:
            insort(self._starts, start)
        return self._least_in(self._window(start))

    def _least_in(self, window: range) -> int:
        if window not in self._minima:
            self._evaluate(sizes := self._zigzag.troughs(window))
            self._minima[window] = min(sizes, key=self._bound)
        return self._minima[window]

    def _first_in(self, window: range, target: Any) -> int:
        def meets_by(L: int) -> bool:
            sizes = self._zigzag.troughs(window[: window.index(L) + 1])
            self._evaluate(sizes)
            return any(self.meets(size, target) for size in sizes)

        found = first_where(meets_by, window)
        # Among many classes, and under a stopping rule, the error has a faint ripple of its own.
        ripple = 24 if isinstance(self.rule, StoppingRule) else min(24, self.model.classes)
        while True:
            self._evaluate(before := self.sizes[: self.sizes.index(found)][-ripple:])
            if not (earlier := next((L for L in before if self.meets(L, target)), None)):
                return found
            found = earlier

    def _gaps(self, starts: list[int], level: float, last_is_open: bool = False) -> list[int]:
        """The middles of the gaps between windows in which the log error may dip to the level."""
        sizes = [self._least(start) for start in starts]
        x, y = np.array(sizes, dtype=float), np.array([*map(self._bound, sizes)])
        with np.errstate(all="ignore"):
            slopes = np.diff(y) / np.diff(x)
            curvatures = np.nan_to_num(abs(np.diff(slopes)) / (x[2:] - x[:-2]), posinf=0)
            # A parabola sags below its chord by a quarter of this, so it is safe by a factor of 4.
            sag = np.maximum(np.r_[0, curvatures], np.r_[curvatures, 0]) * np.diff(x) ** 2
            lowest = np.minimum(y[1:], y[:-1]) - (4 * sag - abs(np.diff(y))).clip(0) ** 2 / (
                16 * sag
            )
            noise = np.maximum(1e-12 * np.maximum(1, -y[1:]), self.resolution / np.exp(y[1:]) / 100)
        middles = []
        for place in range(len(starts) - 1):
            after, until = starts[place] + len(self._window(starts[place])), starts[place + 1]
            dips = lowest[place] < level - noise[place] and sag[place] > 100 * noise[place]
            if after < until and (dips or (last_is_open and until == starts[-1])):
                middles.append(max(after, (starts[place] + until) // 2))
        return middles


def _is_correlated(model: Model) -> bool:
    """Whether the members share a continuous variable, so that each size takes an integral."""
    if Population in model.lineage or np.any(model.parameters.get("rho")):
        return True
    return bool(model.latent and model.latent.over_items) and any(
        map(_is_correlated, model.latent.models)
    )


def _log_of(target: Any) -> float:
    """The logarithm of a number that may be a fraction too small for a float."""
    goal = as_fraction(target)
    return math.log(goal.numerator) - math.log(goal.denominator) if goal else -math.inf
