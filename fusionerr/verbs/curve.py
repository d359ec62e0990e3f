"""The error as a function of L, and a search along it that assumes no shape.

The error may zigzag, and may fall and rise any number of times. So the search looks at windows of
consecutive sizes, each a whole period of the zigzag long, and takes the least error in each. Those
minima lie on a smooth curve. Windows start at sizes that grow geometrically, and the gap between
two is halved for as long as the curvature beside it leaves room for a dip to the level sought.

The zigzag comes from ties and rounding. A rule that needs ceil(alpha L) right votes asks for up to
one vote more than its share. The error is smooth in L and in that excess, with which it rises.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from sympy import Symbol, Tuple, ceiling, floor

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, Refusal
from fusionerr.formulas.resolve import size_limit
from fusionerr.models.base import Model
from fusionerr.models.detectors import Detectors
from fusionerr.models.items import FEW
from fusionerr.models.mixture import Mixture
from fusionerr.models.parametric import Parametric
from fusionerr.models.population import Population
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, LabelRule, NaiveBayes, ThresholdVote
from fusionerr.rules.stopping import StoppingRule
from fusionerr.special.core.fractions import as_fraction, from_mpf, log_of
from fusionerr.verbs.engine import evaluate, resolution_of, where_known

#: Errors that differ by less than this share may be equal, for all that floats promise.
TOLERANCE = 1e-9
# The first sizes are all tried, in these batches.
_BATCHES = (0, 16, 32, 64)
# A window is at most this share of its first size, and the next starts by this multiple of it.
_WIDEST, _GROWTH = 1 / 8, 2**0.5
# Where nothing is known of the zigzag every size is tried, and a search gives up after so many.
_MOST_TRIED, _MOST_CORRELATED = 2**17, 2**11
# In a range of sizes no longer than this, every one is tried.
_SHORT = 32


def first_where(holds: Callable[[int], Any], sizes: range) -> int:
    """The first size that passes, given that the last does and that those between do too."""
    return sizes[bisect_left(sizes[:-1], True, key=holds)]


def sizes_between(sizes: range, low: float, high: float) -> range:
    return sizes[bisect_left(sizes, low) : bisect_left(sizes, high + 1)]


class Curve:
    """The error at each L from `low` to `high`, under a model with one number for all else."""

    def __init__(
        self, rule: Rule, model: Model, ties: Ties, low: float = 1, high: float = math.inf
    ) -> None:
        self.rule, self.model, self.ties = rule, model, ties
        self._period = period_of(rule.simplest(), model, ties)
        self._possible = sizes_between(model.sizes, rule.fewest, size_limit(rule, model))
        self.sizes = sizes_between(self._possible, low, high)
        if not self.sizes:
            raise BadValue(f"{rule} under {model} has a formula for no L from {low} to {high}")
        if self._period == math.inf:
            self.sizes = self.sizes[: _MOST_CORRELATED if _is_correlated(model) else _MOST_TRIED]
        #: Whether sizes are asked for past those searched. With a negative rho there may be none.
        self.is_cut = bool(sizes_between(model.sizes, self.sizes[-1] + 1, high))
        #: Whether those have no end, neither in the question nor in the model.
        self.goes_on = self.is_cut and high == math.inf and model.sizes.stop >= Model.sizes.stop
        self._logs: dict[int, float] = {}
        #: For the place in `sizes` at which a window starts, its size with the least error.
        self._minima: dict[int, int] = {}

    @property
    def last_size(self) -> str:
        """For a message, the size at which the search is cut, and why."""
        at_limit = self.sizes[-1] == self._possible[-1]
        reason = "the limit on L" if at_limit else "the most that are tried one by one"
        return f"{self.sizes[-1]:,} members, {reason}"

    # The error at one size

    def log(self, L: int) -> float:
        """The logarithm of the error, or nan where that is below a convolution's resolution."""
        self._evaluated([L])
        return self._logs[L]

    def error(self, L: int, digits: int | None = None) -> Any:
        """The error itself. It is refused where `log` is nan."""
        return evaluate("error", self.rule, self.model.replace(L=L), self.ties, digits=digits)

    def _evaluated(self, sizes: Sequence[int]) -> Sequence[int]:
        if new := [L for L in sizes if L not in self._logs]:
            logs = where_known("error", self.rule, self.model.replace(L=new), self.ties, log=True)
            self._logs.update(zip(new, logs.tolist(), strict=True))
        return sizes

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
                return from_mpf(self.error(L, 30)) / as_fraction(target) - 1 <= 1e-28
        return False

    def _gap(self, L: int, target: Any) -> float:
        """The logarithm of the error over the target, as a share of the size of that logarithm."""
        return (self.log(L) - log_of(target)) / max(1, min(abs(self.log(L)), 1e6))

    def rests(self, L: int) -> bool:
        """Whether the error has stopped moving at this size, and not only in floats."""
        later = L + 4 * self.sizes.step
        if later not in self._possible:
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
        if not self.goes_on:
            return self.is_cut
        if self.limit < level * (1 - TOLERANCE):
            return True
        if self._has_converged(level):
            return False
        if self.drift is not None:
            return self.error(self.sizes[-1]) - self.drift < level
        last = self._least(len(self.sizes) - 1)
        half = self._least(bisect_left(self.sizes, last // 2))
        error, falls = math.exp(self.log(last)), self.log(last) < self.log(half) - TOLERANCE
        if level == 0 or not falls:
            return False
        if math.isnan(self.limit):
            return True
        # It may pass below its limit, but hardly by more than it still differs from it.
        return error < self.limit or (self._turns and 2 * self.limit - error < level)

    @cached_property
    def drift(self) -> float | None:
        """How far a stopping rule's error may still fall, where its limit is not known.

        Only the sequences of votes that reach the last size can still end otherwise.
        """
        if not (self.goes_on and isinstance(self.rule, StoppingRule) and math.isnan(self.limit)):
            return None
        fall = self.log(self.sizes[len(self.sizes) // 2]) - self.log(self.sizes[-1])
        if not (fall if self.is_steady else abs(fall)) > TOLERANCE:
            return 0.0
        sizes = evaluate("expected_size", self.rule, self.model.replace(L=[*self.sizes[-2:]]))
        return max(float(sizes[1] - sizes[0]), 0.0)

    @property
    def is_steady(self) -> bool:
        """Whether a stopping rule's error goes one way, as on two classes and items all alike."""
        return self.model.classes == 2 and not self._turns

    def _has_converged(self, level: Any) -> bool:
        """Whether no larger size can have an error below a level that is at most the limit.

        That is known only of our own rules on labels, on items that are all alike or on each
        component of a small mixture. The error must be far nearer its limit than the level is.
        """
        if max(self._minima) <= _BATCHES[-1] or not all(part._is_plain for part in self._parts):
            return False
        if not level <= self.limit * (1 + TOLERANCE):
            return False
        sizes = sorted(self._minima.values())
        near = max(abs(level - self.limit) / 100, self.limit * TOLERANCE / 100)
        gaps = (math.exp(part.log(L)) - part.limit for part in self._parts for L in sizes[-2:])
        return all(abs(gap) < near for gap in gaps)

    @cached_property
    def _parts(self) -> list["Curve"]:
        """The curve of each component of a small mixture, or else this one."""
        model = self.model
        if not isinstance(model, Mixture) or self.rule.trained or len(model.models) > FEW:
            return [self]
        return [Curve(self.rule, each, self.ties) for each in model.models]

    @property
    def _turns(self) -> bool:
        """Whether the error may turn at any L: where items differ, or the members change with L."""
        latent = self.model.latent
        return bool(latent and latent.over_items) or isinstance(self.model, Parametric)

    @property
    def _is_plain(self) -> bool:
        ours = all(map(is_ours, (type(self.rule), *self.model.lineage)))
        return ours and isinstance(self.rule, LabelRule) and not self._turns

    # Searching

    def first(self, target: Any) -> int | None:
        """The smallest size that meets the target, if any does."""

        def passes(start: int) -> bool:
            return self.meets(self._least(start), target)

        for start in self._grid():
            if passes(start) or self._has_converged(target):
                break
        while True:
            found = next(filter(passes, sorted(self._minima)), None)
            if not (gaps := self._gaps(log_of(target), until=found)):
                return None if found is None else self._first_in(self._window(found), target)
            self._least(gaps[0])

    def best(self) -> int:
        """The smallest size whose error differs from the least that is found by rounding alone."""
        for start in self._grid():
            if not self.log(self._least(start)) > -math.inf:
                # An error of 0 is the least, and one that is too small to be known is refused.
                return self.first(0) or self.sizes[-1]
            least = math.exp(min(self._logs.values()))
            if self._has_converged(min(least, self.limit) if self.goes_on else least):
                break
        while gaps := self._gaps(least := min(map(self._bound, self._logs))):
            for start in gaps:
                self._least(start)
        return min(L for L, log in self._logs.items() if log <= least + 1e-12 * max(1, -least))

    def _grid(self) -> Iterator[int]:
        """The places at which the first windows start. The last window ends with the sizes."""
        start = 0
        while start < len(self.sizes):
            yield start
            after = start + len(window := self._window(start))
            spaced = start >= _BATCHES[-1] and len(window) >= self._period
            start = max(after, min(int(start * _GROWTH), len(self.sizes) - 1)) if spaced else after

    def _window(self, start: int) -> range:
        """The window at this place in the sizes. Near their end it reaches back."""
        if start < _BATCHES[-1]:
            return self.sizes[start : _BATCHES[bisect_left(_BATCHES, start + 1)]]
        length = int(min(self._period, start * _WIDEST))
        return self.sizes[: start + length][-length:]

    def _least(self, start: int) -> int:
        """The size with the least error in the window at this place."""
        if start not in self._minima:
            sizes = self._evaluated(troughs(self.rule, self._window(start)))
            self._minima[start] = min(sizes, key=self._bound)
        return self._minima[start]

    def _first_in(self, window: range, target: Any) -> int:
        def first_of(sizes: Sequence[int]) -> int | None:
            return next((L for L in self._evaluated(sizes) if self.meets(L, target)), None)

        def meets_by(L: int) -> bool:
            return bool(first_of(troughs(self.rule, sizes_between(window, 1, L))))

        found = first_where(meets_by, window)
        # Among many classes, and under a stopping rule, the error has a faint ripple of its own.
        ripple = 24 if isinstance(self.rule, StoppingRule) else min(24, self.model.classes)
        while earlier := first_of(sizes_between(self.sizes, 1, found - 1)[-ripple:]):
            found = earlier
        return found

    def _gaps(self, level: float, until: int | None = None) -> list[int]:
        """The middles of the gaps between windows in which the log error may dip to the level.

        The gap before the window at `until` always counts, and none after it does.
        """
        starts = sorted(start for start in self._minima if until is None or start <= until)
        sizes = [*map(self._least, starts)]
        x, y = np.array(sizes, dtype=float), np.array([*map(self._bound, sizes)])
        with np.errstate(all="ignore"):
            curvatures = abs(np.diff(np.diff(y) / np.diff(x))) / (x[2:] - x[:-2])
            curvatures = np.r_[0, np.nan_to_num(curvatures, posinf=0), 0]
            # A parabola sags below its chord by a quarter of this, so it is safe by a factor of 4.
            sag = np.maximum(curvatures[1:], curvatures[:-1]) * np.diff(x) ** 2
            depth = (4 * sag - abs(np.diff(y))).clip(0) ** 2 / (16 * sag)
            noise = np.maximum(1e-12 * np.maximum(1, -y[1:]), self.resolution / np.exp(y[1:]) / 100)
            dips = (np.minimum(y[1:], y[:-1]) - depth < level - noise) & (sag > 100 * noise)
        return [
            max(after, (start + stop) // 2)
            for (start, stop), may_dip in zip(pairwise(starts), dips, strict=True)
            if (may_dip or stop == until) and (after := start + len(self._window(start))) < stop
        ]


def _is_correlated(model: Model) -> bool:
    """Whether the members share a continuous variable, so that each size takes an integral."""
    if Population in model.lineage or np.any(model.parameters.get("rho")):
        return True
    return bool((latent := model.latent) and any(map(_is_correlated, latent.models)))


def period_of(rule: Rule, model: Model, ties: Ties) -> float:
    """How far apart sizes lie on one smooth curve. It is infinite where that is not known."""
    if rule.trained and model.has_priors:
        # The quorum is an irrational share of L, but the Bayes error never rises.
        is_independent = type(model) is Detectors and model.rho == 0
        return 2 if is_independent and (rule, ties) == (NaiveBayes(), "split") else math.inf
    if isinstance(rule, ThresholdVote):
        # Between two classes, a quorum of up to half is met by any winner.
        return 2 if model.classes == 2 and 2 * rule.ratio <= 1 else math.lcm(2, rule.ratio.q)
    if not isinstance(rule, CountingRule):
        return (1 if rule.smooth else 2) if is_ours(type(rule)) else math.inf
    needed = Tuple(*rule.thresholds(L := Symbol("L", integer=True, positive=True)))
    slopes = [step.args[0].diff(L) for step in needed.atoms(floor, ceiling)]
    period = math.lcm(*(slope.q for slope in slopes if slope.is_Rational))
    repeats = all((each.subs(L, L + period) - each).expand().is_number for each in needed)
    return period if repeats else math.inf


def troughs(rule: Rule, sizes: range) -> Sequence[int]:
    """The sizes among which the error is least, in a range that is short beside L itself.

    They are those whose excess is below that of every earlier size, or of every later one.
    Odd and even sizes are taken apart, since ties tell them apart too.
    """
    if len(sizes) <= _SHORT or not isinstance(rule, ThresholdVote):
        return sizes
    runs = (run for start in (0, 1) for run in (sizes[start::2], sizes[start::2][::-1]))
    return sorted({L for run in runs for L in _record_lows(rule.ratio.p, rule.ratio.q, run)})


def _record_lows(top: int, bottom: int, sizes: range) -> Iterator[int]:
    """The sizes at which -top L mod bottom sets a new low, by the subtractive Euclidean algorithm.

    The lows come in O(log bottom) arithmetic progressions, and a few of each stand for the rest.
    """
    place, excess = 0, -top * sizes[0] % bottom
    # To go `down` places further lowers the excess by `fall`, and `up` places raises it by `rise`.
    down, fall = 1, top * sizes.step % bottom
    up, rise = 1, bottom - fall
    yield sizes[0]
    while fall and excess and place + down < len(sizes):
        if fall <= excess:
            count = min(excess // fall, (len(sizes) - 1 - place) // down)
            yield from (sizes[place + count * quarter // 4 * down] for quarter in range(1, 5))
            place, excess = place + count * down, excess - count * fall
        elif fall >= rise:
            count = min(fall // rise, -((excess - fall) // rise))
            down, fall = down + count * up, fall - count * rise
        else:
            count = (rise - 1) // fall
            up, rise = up + count * down, rise - count * fall
