"""The error as a function of L, at the sizes that a search asks for."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from mpmath.libmp import to_rational

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import NoFormula
from fusionerr.formulas.lookup import size_limit
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.stopping import StoppingRule
from fusionerr.special.core.fractions import as_fraction
from fusionerr.symbolic.convolution import Convolution
from fusionerr.verbs.engine import evaluate, rough_log_error, where_known


def sizes_of(rule: Rule, model: Model) -> range:
    """Every L that the rule's formula and the model can take."""
    sizes = model.sizes
    return sizes[bisect_left(sizes, rule.fewest) : bisect_left(sizes, size_limit(rule, model) + 1)]


def first_where(holds: Callable[[int], Any], sizes: range) -> int:
    """The first size that passes, given that the last does and that those between do too."""
    return sizes[bisect_left(sizes[:-1], True, key=holds)]


@dataclass
class Curve:
    """The error as a function of L, under a model with one number for each other parameter."""

    rule: Rule
    model: Model
    ties: Ties
    _logs: dict[int, float] = field(default_factory=dict)

    def log(self, L: int) -> float:
        """The logarithm of the error, which is found once for each size."""
        if L not in self._logs:
            self._logs[L] = float(rough_log_error(self.rule, self.model.replace(L=L), self.ties))
        return self._logs[L]

    def prepare(self, sizes: Sequence[int]) -> None:
        """Find the errors at many sizes in one call."""
        if new := [L for L in sizes if L not in self._logs]:
            logs = rough_log_error(self.rule, self.model.replace(L=new), self.ties)
            self._logs.update(zip(new, logs.tolist(), strict=True))

    def rises(self, smaller: int, larger: int) -> bool:
        """Whether the error is greater at the larger size, by more than rounding."""
        return self.log(larger) > self.log(smaller) * (1 - 1e-9)

    def meets(self, L: int, target: Any) -> bool:
        """Whether the error is at most the target, also where the two are equal."""
        log = self.log(L)
        if target < Convolution.resolution and log <= math.log(Convolution.resolution):
            # The logarithm may be a placeholder, too rough for such a target. This raises if so.
            self._error(L)
        if target == 0:
            return log == -math.inf
        goal = as_fraction(target)
        gap = (log - math.log(goal.numerator) + math.log(goal.denominator)) / max(
            1, min(abs(log), 1e6)
        )
        if abs(gap) > 1e-9:
            return gap < 0
        # Too close to call in logarithms. The target may be a float of ours, or be met exactly.
        if 0 < self._error(L) <= target:
            return True
        if abs(gap) >= 1e-11:
            return False
        try:
            found = Fraction(*to_rational(self._error(L, 30)._mpf_))
            return found <= goal * (1 + Fraction(1, 10**28))
        except ValueError:  # The formula has no more digits.
            return False

    @cached_property
    def limit(self) -> float:
        """The error as L grows without bound, or nan where that is not known."""
        with suppress(NoFormula):
            return evaluate("limit", self.rule, self.model, self.ties)
        return 0.0 if self.exponent > 0 else math.nan

    @cached_property
    def exponent(self) -> float:
        with suppress(NoFormula):
            return where_known("exponent", self.rule, self.model)
        return math.nan

    def may_fall_below(self, target: Any) -> bool:
        """Whether a size past those tried may meet the target.

        Without a known limit, the last doubling of L decides.
        """
        if target > 0 and self.may_dip_later:
            return True
        if not math.isnan(self.limit):
            return bool(self.limit < target)
        last = max(self._logs)
        half = last // 4 * 2 + last % 2
        if self.stops and abs(self.log(last) - self.log(half)) > 1e-9:
            # Only the polls that reach the last vote can still end otherwise.
            sizes = evaluate("expected_size", self.rule, self.model.replace(L=[last - 1, last]))
            return bool(math.exp(self.log(last)) - (sizes[1] - sizes[0]) < target)
        return bool(target > 0) and self.log(last) < self.log(half) - 1e-3

    @property
    def stops(self) -> bool:
        return isinstance(self.rule, StoppingRule)

    @property
    def may_dip_later(self) -> bool:
        """Whether an erratic error has no known limit, or is below it and still falling."""
        if not self.rule.erratic or math.isnan(self.limit):
            return self.rule.erratic
        late = 2 * self.earliest_best() > sizes_of(self.rule, self.model)[-1]
        return late and math.exp(self.log(self.best())) < self.limit * (1 - 1e-9)

    @property
    def may_turn_again(self) -> bool:
        """Each kind of item has its own pace, so their mean may fall and rise more than once."""
        return self.rule.erratic or bool((hidden := self.model.hidden) and hidden.over_items)

    def has_settled(self, sizes: Sequence[int], level: float) -> bool:
        """Whether at all these sizes the error is far nearer to its limit than the level is."""
        gap = max(abs(level - self.limit) / 100, 1e-7 * self.limit)
        return all(abs(math.exp(self.log(L)) - self.limit) <= gap for L in sizes)

    def rests(self, L: int, step: int) -> bool:
        """Whether the error has stopped moving at this size, and not only in floats."""
        if L + 4 * step not in sizes_of(self.rule, self.model):
            return False
        try:
            here, later = (self._error(size, 40) for size in (L, L + 4 * step))
        except ValueError:  # The formula has no more digits.
            return self.rule.fewest >= L and self.log(L) == self.log(L + 4 * step)
        return bool(here == later or abs(here - later) < 1e-38 * here)

    def best(self) -> int:
        """The size with the least error, among those tried so far."""
        return min(self._logs, key=self.log)

    def earliest_best(self) -> int:
        """The smallest size tried whose error differs from the least by rounding alone."""
        least = self.log(self.best())
        return min(L for L, log in self._logs.items() if log <= least + 1e-12 * max(1, -least))

    def floor(self) -> float:
        """The least error at the sizes tried so far, or the limit if that is lower."""
        least = where_known("error", self.rule, self.model.replace(L=self.best()), self.ties)
        return self.limit if self.limit <= least * (1 + 1e-11) or math.isnan(least) else least

    def _error(self, L: int, digits: int | None = None) -> Any:
        return evaluate("error", self.rule, self.model.replace(L=L), self.ties, digits=digits)
