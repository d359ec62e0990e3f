"""The fewest detectors, and the k out of them, that keep misses and false alarms within bounds.

That one L meets both bounds does not mean that the next does. But a test that tosses a coin at the
threshold is at least as good, and by the Neyman-Pearson lemma it never gets worse as L grows. So
bisection finds the first L that such a test allows, and the search goes on from there. Each k has
a least L with few enough misses, and the first k whose false alarms pass at that L is the plan.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from sympy import Symbol

from fusionerr.exceptions import BadType, BadValue, Unreachable, spelled
from fusionerr.formulas.compiled import compiled, split
from fusionerr.formulas.table import VAST
from fusionerr.models.base import Model
from fusionerr.models.detectors import Detectors
from fusionerr.models.given import Given
from fusionerr.rules.labels import KOutOfN
from fusionerr.special.core.fractions import log_of
from fusionerr.special.core.lock import lock
from fusionerr.verbs.evaluate import error
from fusionerr.verbs.unknown import at_each_point, without_size

_K = Symbol("k")
# A rate that passes its bound by less than this share meets it, but for rounding.
_ROUNDING = 1e-12
# The most values of k that are tried at once, and the most times that this is done.
_MOST_AT_ONCE, _MOST_ROUNDS = 4096, 200
# The most sizes that are tried where a parameter depends on L.
_MOST_TRIED = 500


class DetectionPlan(NamedTuple):
    """Say positive when `k` of `L` members do. `miss` and `false_alarm` are the rates reached.

    >>> import fusionerr as fe
    >>> fe.detection_plan(fe.Detectors(0.75, 0.875), miss=0.1, false_alarm=0.3)
    DetectionPlan(L=2, k=1, miss=0.0625, false_alarm=0.234375)
    """

    L: Any
    k: Any
    miss: Any
    false_alarm: Any


def detection_plan(model: Detectors, *, miss: Any, false_alarm: Any) -> DetectionPlan:
    """The least L, and its least k, at which `KOutOfN(k)` keeps both errors within these bounds.

    Leave L out of the model. The fields are arrays for array arguments. Where no L will do it
    raises `Unreachable`, whose floor is the rate of misses that this `false_alarm` leaves.

    >>> import fusionerr as fe
    >>> plan = fe.detection_plan(fe.Detectors(0.78, 0.84), miss=0.01, false_alarm=0.01)
    >>> plan.L, plan.k
    (12, 6)
    """
    if not isinstance(model, Detectors):
        raise BadType(f"a detection plan needs {spelled('fe.Detectors')}, got {model}")
    free = without_size(model.replace(prevalence=np.full(np.shape(model.prevalence), 0.5)))
    plans = at_each_point(_plan, free, "i8, i8, f8, f8", miss=miss, false_alarm=false_alarm)
    is_one = isinstance(plans, DetectionPlan)
    return plans if is_one else DetectionPlan(*(plans[field] for field in plans.dtype.names))


def _plan(model: Any, miss: Any, false_alarm: Any) -> DetectionPlan:
    bounds = float(false_alarm), float(miss)
    if isinstance(model, Detectors):
        L = _Search(model, bounds).least_size()
    else:
        # Where the members change with their number, no size can be skipped.
        sizes = model.sizes[:_MOST_TRIED]
        if not (L := next((L for L in sizes if _Search(model.replace(L=L), bounds).does(L)), 0)):
            raise BadValue(f"no L up to {sizes[-1]:,} meets both bounds under {model}")
    k = _Search(model := model.replace(L=L), bounds).least_k(L)
    return DetectionPlan(L, k, *(error(KOutOfN(k), model, given=truth) for truth in (1, 0)))


def log_rates(model: Model, k: Any, given: int) -> Any:
    """The log error of `KOutOfN` on one class, for an array of k that broadcasts with L."""
    question: Any = "error", KOutOfN(_K), Given(model, given), "split"
    with lock:
        formula, point = compiled(*question), split(*question)[1]
        return formula.at(point | {_K: np.asarray(k, float)}, log=True)


@dataclass
class _Search:
    """The search under a model of single numbers. Class 0 has false alarms, and class 1 misses."""

    model: Any
    bounds: tuple[float, float]

    s = property(lambda self: self.model.sensitivity)
    t = property(lambda self: self.model.specificity)

    def log(self, truth: int, k: Any, L: Any) -> Any:
        return log_rates(self.model.substitute(L=L), k, truth)

    def meets(self, truth: int, k: Any, L: Any) -> Any:
        return self.log(truth, k, L) <= log_of(self.bounds[truth]) + _ROUNDING

    def least_k(self, L: int) -> int:
        """The least k with few enough false alarms, which may be L + 1."""
        return bisect_left(range(1, L + 1), True, key=lambda k: self.meets(0, k, L)) + 1

    def does(self, L: int) -> bool:
        return (k := self.least_k(L)) <= L and self.meets(1, k, L)

    def may_do(self, L: Any) -> bool:
        """Whether misses are few enough if k - 1 alarms count as often as false alarms allow."""
        both = self.least_k(L := int(L)) - np.arange(2)
        alarms, misses = self.log(0, both, L), np.exp(self.log(1, both, L))
        with np.errstate(all="ignore"):
            below, allowed = np.exp(np.array([alarms[0], log_of(self.bounds[0])]) - alarms[1])
            coin = np.clip((allowed - below) / (1 - below), 0, 1)
        return not (1 - coin) * misses[0] + coin * misses[1] > self.bounds[1] * (1 + 1e-10)

    def scan(self) -> tuple[int, bool]:
        """The least L that has a plan; or else False, and an L below which none has."""
        if (s := self.s) > (t := self.t):
            # Of the two answers, the rarer has the fewer counts to try.
            mirrored = self.model.replace(sensitivity=t, specificity=s)
            return _Search(mirrored, self.bounds[::-1]).scan()
        L = int(_first(self.may_do, 1)) if s + t > 1 else 1
        k = self.least_k(L)
        for turn in range(_MOST_ROUNDS if s + t > 1 else 12):
            # For members that are worse than a coin, the test with a coin never gets better.
            if L > VAST or (s + t < 1 and not self.may_do(L)):
                return VAST + 1, False
            ks = k + np.arange(min(2**turn, _MOST_AT_ONCE))
            sizes = _first(partial(self.meets, 1, ks), np.maximum(L, ks))
            if (found := self.meets(0, ks, sizes) & (sizes <= VAST)).any():
                return int(sizes[found][0]), True
            k, L = int(ks[-1]) + 1, int(sizes[-1])
        return min(L, VAST + 1), False

    def least_size(self) -> int:
        (false_alarm, miss), floor = self.bounds, self.floor()
        # A bound of 0 takes members that never make that error.
        may_be = (miss or self.s == 1) and (false_alarm or self.t == 1)
        L, is_found = self.scan() if may_be and floor <= miss * (1 + 1e-9) else (VAST + 1, False)
        if is_found:
            return L
        asked = f"misses of {miss:g} and false alarms of {false_alarm:g}"
        if floor < miss or L <= VAST:
            raise BadValue(f"{asked} take more than {L - 1:,} members under {self.model}")
        raise Unreachable(
            f"no number of members reaches {asked} under {self.model}: "
            f"the floor of the misses is {floor:.6g}",
            floor,
        )

    def floor(self) -> float:
        """The rate of misses below which no L and k go, within the bound on false alarms."""
        s, t, rho = map(float, (self.s, self.t, self.model.rho))
        if rho == 1 or (t < 1 and not self.bounds[0]):
            return float(np.exp(self.log(1, 1, 1))) if self.meets(0, 1, 1) else 1.0
        if self.s + self.t <= 1:
            return 1 - self.bounds[0]
        if rho == 0 or 1 in (s, t):
            return 0.0
        # As L grows, the share of alarms on an item tends to a beta variable.
        total = (1 - rho) / rho
        share = special.betainccinv((1 - t) * total, t * total, self.bounds[0])
        if share < 0.5:
            return float(special.betainc(s * total, (1 - s) * total, share))
        rest = special.betaincinv(t * total, (1 - t) * total, self.bounds[0])
        return float(special.betaincc((1 - s) * total, s * total, rest))


def _first(holds: Callable[[Any], Any], low: Any) -> Any:
    """The first L from each `low` on that passes, as all later ones do; or else `VAST` + 1."""
    high, step = np.full(np.shape(low), VAST + 1), 1
    while np.any(low < high):
        passes = holds(probe := np.minimum(low + min(step, VAST) - 1, (low + high) // 2))
        low, high, step = np.where(passes, low, probe + 1), np.where(passes, probe, high), 4 * step
    return high
