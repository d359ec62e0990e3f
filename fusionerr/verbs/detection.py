"""The fewest detectors, and the k out of them, that keep misses and false alarms within bounds.

That one L meets both bounds does not mean that the next does. But a test that tosses a coin at the
threshold is at least as good, and by the Neyman-Pearson lemma it never gets worse as L grows. So
bisection finds the first L that such a test allows, and the search goes on from there.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from sympy import Symbol

from fusionerr.arguments.parameters import as_floats, is_numeric, probability
from fusionerr.exceptions import BadType, BadValue, Unreachable, spelled
from fusionerr.formulas.compiled import compiled, split
from fusionerr.formulas.table import VAST
from fusionerr.models.base import Model, broadcast_shape
from fusionerr.models.detectors import Detectors
from fusionerr.models.given import Given
from fusionerr.models.parametric import parametric
from fusionerr.rules.labels import KOutOfN
from fusionerr.special.core.lock import lock
from fusionerr.verbs.evaluate import error
from fusionerr.verbs.unknown import with_size_named

_K = Symbol("k")
# A rate that passes its bound by less than this share meets it, but for rounding.
_ROUNDING = 1e-12
# The most consecutive sizes that are tried at once, and the most times that this is done.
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
    if not isinstance(free := with_size_named(model), Detectors):
        raise BadType(f"a detection plan needs {spelled('fe.Detectors')}, got {model}")
    if free.L is not None:
        raise BadValue(f"L is the unknown here, so leave it out of {model}")
    free = parametric(free.replace(prevalence=np.full(np.shape(free.prevalence), 0.5)))
    free.require_numbers(name for name in free.parameters if name != "L")
    given = {"miss": miss, "false_alarm": false_alarm}
    bounds = {name: probability(name, bound) for name, bound in given.items()}
    if not all(map(is_numeric, bounds.values())):
        raise BadType("miss and false_alarm must be numbers between 0 and 1")
    shape = broadcast_shape({"the model": free.shape} | {n: np.shape(b) for n, b in bounds.items()})
    places = np.arange(math.prod(free.shape)).reshape(free.shape)
    plans = [
        _plan(free.at(np.unravel_index(place, free.shape)), *targets)
        for place, *targets in np.broadcast(places, *map(as_floats, bounds, bounds.values()))
    ]
    columns = (np.reshape([plan[i] for plan in plans], shape) for i in range(4))
    return DetectionPlan(*columns) if shape else plans[0]


def _plan(model: Any, miss: float, false_alarm: float) -> DetectionPlan:
    """Where the members change with their number, no size can be skipped."""
    if isinstance(model, Detectors):
        return _Search(model, miss, false_alarm).plan()
    for L in (sizes := model.sizes[:_MOST_TRIED]):
        if plan := _Search(model.replace(L=L), miss, false_alarm).among(np.array([L]))[0]:
            return plan
    raise BadValue(f"no L up to {sizes[-1]:,} meets both bounds under {model}")


def log_rates(model: Model, k: Any, given: int) -> Any:
    """The log error of `KOutOfN` on one class, for an array of k that broadcasts with L."""
    question: Any = "error", KOutOfN(_K), Given(model, given), "split"
    with lock:
        formula, point = compiled(*question), split(*question)[1]
        return formula.at(point | {_K: np.asarray(k, float)}, log=True)


class _Search:
    """The search under a model of single numbers. Index 0 is a false alarm, and 1 a miss."""

    def __init__(self, model: Detectors, miss: float, false_alarm: float) -> None:
        self.model, self.bounds = model, (false_alarm, miss)
        self.logs = [math.log(bound) if bound else -math.inf for bound in self.bounds]
        self.is_informed = model.sensitivity + model.specificity > 1
        #: The last least k as a share of its L, from which the search for the next starts.
        self.share = 0.0

    def log(self, given: int, k: Any, L: Any) -> Any:
        return log_rates(self.model.substitute(L=L), k, given)

    def meets(self, given: int, k: Any, L: Any) -> Any:
        return self.log(given, k, L) <= self.logs[given] + _ROUNDING

    def least_k(self, L: int) -> int:
        """The least k with few enough false alarms, which may be L + 1."""
        k = _first(lambda k: self.meets(0, k, L), max(int(self.share * L), 1), L)
        k -= _first(lambda fewer: not self.meets(0, k - fewer, L), 1, k - 1) - 1
        self.share = k / (L + 1)
        return k

    def least_ks(self, sizes: np.ndarray) -> np.ndarray:
        """`least_k` at consecutive sizes, along which it is nearly a straight line."""
        first, last = (self.least_k(int(L)) for L in sizes[[0, -1]])
        ks = np.linspace(first, last, len(sizes)).round().astype(int)
        while (short := ~self.meets(0, ks, sizes)).any():
            ks += short
        while (spare := self.meets(0, ks - 1, sizes) & (ks > 1)).any():
            ks -= spare
        return ks

    def may_do(self, L: int) -> bool:
        """Whether misses are few enough if k - 1 alarms count as often as false alarms allow."""
        both = self.least_k(L) - np.arange(2)
        alarms, misses = self.log(0, both, L), np.exp(self.log(1, both, L))
        with np.errstate(all="ignore"):
            below, allowed = np.exp(np.array([alarms[0], self.logs[0]]) - alarms[1])
            coin = np.clip((allowed - below) / (1 - below), 0, 1)
        return not (1 - coin) * misses[0] + coin * misses[1] > self.bounds[1] * (1 + 1e-10)

    def among(self, sizes: np.ndarray) -> tuple[DetectionPlan | None, int]:
        """The first plan among consecutive sizes, if there is one, and the last size's least k."""
        ks = self.least_ks(sizes)
        for place in np.flatnonzero(self.meets(1, ks, sizes) & (ks <= sizes)):
            L, k = int(sizes[place]), int(ks[place])
            rates = (error(KOutOfN(k), self.model.replace(L=L), given=c) for c in (1, 0))
            return DetectionPlan(L, k, *rates), k
        return None, int(ks[-1])

    def plan(self) -> DetectionPlan:
        L, floor = 1, self.floor()
        if floor > self.bounds[1] * (1 + 1e-9):
            L = VAST + 1
        elif self.is_informed:
            L = _first(self.may_do, 1, VAST)
        for turn in range(_MOST_ROUNDS if self.is_informed else 12):
            if L > VAST:
                break
            sizes = np.arange(L, min(L + min(2**turn, _MOST_AT_ONCE), VAST + 1))
            plan, k = self.among(sizes)
            if plan:
                return plan
            L = self.next_size(int(sizes[-1]), k)
        asked = "misses of {1:g} and false alarms of {0:g}".format(*self.bounds)
        if floor < self.bounds[1] or L <= VAST:
            raise BadValue(f"{asked} take more than {L - 1:,} members under {self.model}")
        raise Unreachable(
            f"no number of members reaches {asked} under {self.model}: "
            f"the floor of the misses is {floor:.6g}",
            floor,
        )

    def next_size(self, L: int, k: int) -> int:
        """Skip sizes that must fail, since neither answer ever needs fewer votes as L grows."""
        against = _first(lambda j: self.meets(1, L - j + 1, L), L - k + 2, L)
        by_misses = _first(lambda size: self.meets(1, k, size), L + 1, VAST)
        return _first(lambda size: self.meets(0, size - against + 1, size), by_misses, VAST)

    def floor(self) -> float:
        """The rate of misses below which no L and k go, within the bound on false alarms."""
        s, t, rho = (float(self.model.parameters[n]) for n in ("sensitivity", "specificity", "rho"))
        if rho == 1 or (t < 1 and not self.bounds[0]):
            return float(np.exp(self.log(1, 1, 1))) if self.meets(0, 1, 1) else 1.0
        if not self.is_informed:
            return 1 - float(self.bounds[0])
        if rho == 0 or 1 in (s, t):
            return 0.0
        # As L grows, the share of alarms on an item tends to a beta variable.
        total = (1 - rho) / rho
        share = special.betainccinv((1 - t) * total, t * total, self.bounds[0])
        if share < 0.5:
            return float(special.betainc(s * total, (1 - s) * total, share))
        rest = special.betaincinv(t * total, (1 - t) * total, self.bounds[0])
        return float(special.betaincc((1 - s) * total, s * total, rest))


def _first(holds: Callable[[int], Any], low: int, high: int) -> int:
    """The first number from low to high that passes, as all later ones do; or else high + 1."""
    step = 1
    while low + step - 1 <= high and not holds(low + step - 1):
        low, step = low + step, 4 * step
    return low + bisect_left(range(low, min(low + step - 1, high + 1)), True, key=holds)
