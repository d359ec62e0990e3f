"""The fewest members that meet a target."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from mpmath.libmp import to_rational

from fusionerr._errors import NoFormula, Unreachable
from fusionerr._parameters import is_symbolic, probability
from fusionerr._ties import Ties
from fusionerr.formulas.lookup import size_limit
from fusionerr.models.base import Model, broadcast_shape, check_model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.special.core.fractions import as_fraction
from fusionerr.symbolic.convolution import Convolution
from fusionerr.verbs.engine import checked, evaluate, rough_log_error, where_known
from fusionerr.verbs.evaluate import growing

# The first sizes are tried one by one. After them, each chain is taken to turn at most once.
_FIRST = 24


def required_size(rule: RuleLike, model: Model, *, error: Any, ties: Ties = "split") -> Any:
    """The smallest L whose error is at most `error`: an int, or an array for array arguments.

    Leave L out of the model. Raises `Unreachable`, with the floor, where no L meets the target,
    and `ValueError` where one past the rule's limit on L may.

    >>> import fusionerr as fe
    >>> fe.required_size("vote", fe.Voters(p=0.6), error=0.01)
    133
    """
    check_model(model)
    if model.parameters.get("L") is not None:
        raise ValueError(f"L is the unknown here, so leave it out of {model}")
    rule = as_rule(rule)
    checked(rule, growing(rule, model), ties)
    target = probability("error", error)
    if target is None or is_symbolic(target):
        raise TypeError(f"error must be a number between 0 and 1, got {error}")
    model.require_numbers(name for name in model.parameters if name != "L")

    shape = broadcast_shape({"the model": model.shape, "error": np.shape(target)})
    if not shape:
        return _smallest(_Curve(rule, model, ties), target)
    curves = np.empty(model.shape, dtype=object)
    for index in np.ndindex(model.shape):
        curves[index] = _Curve(rule, model.at(index), ties)
    curves, targets = np.broadcast_arrays(curves, target)
    sizes = map(_smallest, curves.flat, targets.ravel().tolist())
    return np.fromiter(sizes, dtype=int).reshape(shape)


def size_between(rule: Rule, model: Model, target: Any, ends: tuple[int, int], ties: Ties) -> int:
    """The smallest L from one end to the other whose error is at most the target."""
    checked(rule, growing(rule, model).replace(L=list(ends)), ties)
    sizes = sizes_of(rule, model)
    sizes = sizes[bisect_left(sizes, ends[0]) : bisect_left(sizes, ends[1] + 1)]
    if found := _first_in(sizes, _Curve(rule, model, ties), target):
        return found
    raise ValueError(
        f"no L from {ends[0]} to {ends[1]} gives an error of {float(target):g} "
        f"for {rule} under {model}"
    )


def sizes_of(rule: Rule, model: Model) -> range:
    """Every L that the rule's formula and the model can take."""
    sizes = model.sizes
    return sizes[bisect_left(sizes, rule.fewest) : bisect_left(sizes, size_limit(rule, model) + 1)]


def first_where(holds: Callable[[int], Any], sizes: range) -> int:
    """The first size that passes, given that the last does and that those between do too."""
    return sizes[bisect_left(sizes[:-1], True, key=holds)]


@dataclass
class _Curve:
    """The error as a function of L, under a model with one number for each other parameter."""

    rule: Rule
    model: Model
    ties: Ties
    _logs: dict[int, float] = field(default_factory=dict)

    def log(self, L: int) -> float:
        if L not in self._logs:
            self._logs[L] = float(rough_log_error(self.rule, self.model.replace(L=L), self.ties))
        return self._logs[L]

    def prepare(self, sizes: Sequence[int]) -> None:
        """Find the errors at many sizes in one call."""
        if new := [L for L in sizes if L not in self._logs]:
            logs = rough_log_error(self.rule, self.model.replace(L=new), self.ties)
            self._logs.update(zip(new, logs.tolist(), strict=True))

    def rises(self, smaller: int, larger: int) -> bool:
        return self.log(larger) > self.log(smaller) * (1 - 1e-9)

    def meets(self, L: int, target: Any) -> bool:
        """Whether the error is at most the target, also where the two are equal."""
        log = self.log(L)
        if target < Convolution.resolution and log <= math.log(Convolution.resolution):
            # A stand-in cannot be held against such a target, and this raises for one.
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
        with suppress(NoFormula):
            return 0.0 if where_known("exponent", self.rule, self.model) > 0 else math.nan
        return math.nan

    def may_fall_below(self, target: Any) -> bool:
        """Without a known limit, the last doubling of L decides."""
        if not math.isnan(self.limit):
            return bool(self.limit < target)
        last = max(self._logs)
        half = last // 4 * 2 + last % 2
        return bool(target > 0) and self.log(last) < self.log(half) - 1e-3

    def best(self) -> int:
        """The size with the least error, among those tried so far."""
        return min(self._logs, key=self.log)

    def floor(self) -> float:
        """The least error at the sizes tried so far, or the limit if that is lower."""
        least = where_known("error", self.rule, self.model.replace(L=self.best()), self.ties)
        return self.limit if self.limit <= least * (1 + 1e-11) or math.isnan(least) else least

    def _error(self, L: int, digits: int | None = None) -> Any:
        return evaluate("error", self.rule, self.model.replace(L=L), self.ties, digits=digits)


def _smallest(curve: _Curve, target: Any) -> int:
    sizes = sizes_of(curve.rule, curve.model)
    if found := _first_in(sizes, curve, target):
        return found
    raise _refusal(curve, target, sizes)


def _first_in(sizes: range, curve: _Curve, target: Any) -> int | None:
    if found := _first_of(sizes[:_FIRST], curve, target):
        return found
    # Ties make the error zigzag, so odd and even sizes are searched apart.
    smooth = sizes.step > 1 or curve.rule.simplest().smooth
    for chain in [sizes] if smooth else [sizes[::2], sizes[1::2]]:
        below = range(chain.start, found or chain.stop, chain.step)
        found = _search(below, curve, target) or found
    found = found or _in_a_tooth(sizes, curve, target)
    if not found:
        return None
    # A longer zigzag than that of odd and even may dip below the target sooner.
    while earlier := _first_nearby(sizes[: sizes.index(found)][::-1], curve, target):
        found = earlier
    return found


def _first_of(sizes: range, curve: _Curve, target: Any) -> int | None:
    return next((L for L in sizes if curve.meets(L, target)), None)


def _period(curve: _Curve) -> int:
    """A bound on the zigzag's period: from the rule's own, or from the number of classes."""
    return max(2 * curve.rule.period, min(_FIRST, curve.model.classes))


def _first_nearby(sizes: range, curve: _Curve, target: Any) -> int | None:
    """The first of these sizes that meets the target, within a period of the zigzag.

    Once the error has stepped both ways, no tooth is deeper than twice its largest step. So where
    it has gone further than that above the target, the rest of the period need not be tried.
    """
    goal = math.log(target) if target > 1e-300 else -math.inf
    for seen in _doubling(sizes[: _period(curve)]):
        curve.prepare(seen)
        if found := _first_of(seen, curve, target):
            return found
        logs = np.array([*map(curve.log, seen)])
        steps = np.diff(logs[np.isfinite(logs)], prepend=logs[0])
        if steps.min() < 0 < steps.max() and logs[-_FIRST:].min() > goal + 2 * abs(steps).max():
            break
    return None


def _doubling(sizes: range) -> Iterator[range]:
    """Ever longer beginnings of the sizes, and last all of them."""
    length = _FIRST
    while length < len(sizes):
        yield sizes[:length]
        length *= 2
    if sizes:
        yield sizes


def _in_a_tooth(sizes: range, curve: _Curve, target: Any) -> int | None:
    """Where no chain meets the target, a saw-tooth may still: near the start, or near the least."""
    if curve.rule.period == 1:
        return None
    period, best = _period(curve), None
    while best != (best := curve.best()):
        place = sizes.index(best)
        for near in (sizes[:period], sizes[max(0, place - period) : place + period]):
            if found := _first_nearby(near, curve, target):
                return found
    return None


def _search(chain: range, curve: _Curve, target: Any) -> int | None:
    """The first size of a chain that meets the target, by doubling and then bisecting."""
    if len(chain) <= _FIRST:
        return _first_of(chain, curve, target)
    # A saw-tooth can rise from one probe to the next while it falls on the whole.
    may_give_up = not curve.limit < target and curve.rule.period == 1
    probes = sorted({*(chain[2**power - 1] for power in range(len(chain).bit_length())), chain[-1]})
    for place, L in enumerate(probes):
        before = probes[max(0, place - 1)]
        if curve.meets(L, target):
            return _descend(range(before, L + 1, chain.step), curve, target)
        if not may_give_up or chain.index(L) < _FIRST:
            continue
        if curve.rises(before, L):
            bottom = _bottom(curve, probes[: place + 1], chain.step)
            slope = range(chain.start, bottom + 1, chain.step)
            return _descend(slope, curve, target) if curve.meets(bottom, target) else None
        if math.exp(curve.log(L)) >= curve.limit * (1 - 1e-9):
            # It falls to a limit that is no lower than the target.
            break
    return None


def _descend(slope: range, curve: _Curve, target: Any) -> int:
    return first_where(lambda L: curve.meets(L, target), slope)


def _bottom(curve: _Curve, probes: list[int], step: int) -> int:
    """The size with the least error. It lies between the neighbours of the best probe."""
    best = probes.index(min(probes[:-1], key=curve.log))
    around = range(probes[max(0, best - 1)], probes[best + 1], step)
    return first_where(lambda L: curve.log(L + step) >= curve.log(L), around)


def _refusal(curve: _Curve, target: Any, sizes: range) -> ValueError:
    asked = f"an error of {float(target):g} for {curve.rule} under {curve.model}"
    # A negative rho, unlike the formula's limit, leaves no larger size to hope for.
    more = sizes.stop > size_limit(curve.rule, curve.model)
    if more and curve.may_fall_below(target):
        return ValueError(f"{asked} takes more than {sizes[-1]:,} members, the limit on L")
    floor = curve.floor()
    return Unreachable(f"no number of members reaches {asked}: the floor is {floor:.6g}", floor)
