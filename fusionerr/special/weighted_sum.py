"""The probability that a weighted sum of Bernoulli trials is below, in or above an interval.

Weights are integers of any size, so ties are exact. Small ones are convolved on the lattice of
possible sums. Large ones take the meet-in-the-middle method: each half of the trials lists its
sums.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.arithmetic import Arithmetic, objects
from fusionerr.special.plurality_sums import PluralityMasses

#: The sums that one half may list. It is what 40 unrelated weights need.
MOST_SUMS = 2**20
#: The lattice's length, and its length times the number of trials.
LONGEST_LATTICE = 2 * 10**7
MOST_STEPS = 2 * 10**10
#: The same product, where the numbers are Python objects.
MOST_PRECISE_STEPS = 10**9
#: Listing a sum costs about as much as this many steps on the lattice.
_STEPS_PER_SUM = 100

Trial = tuple[int, Any, Any]
Masses = tuple[Any, Any, Any]


def two_class_masses(
    weights: Sequence[int], probabilities: Iterable[Any], slack: int, arithmetic: Arithmetic
) -> PluralityMasses:
    """The outcomes of a weighted vote on two classes. A margin of `slack` or less is a tie."""
    total = sum(weights)
    low, high = (total - slack + 1) // 2, (total + slack) // 2
    below, level, above = weighted_sum_masses(weights, probabilities, low, high, arithmetic)
    return PluralityMasses(objects([above, level]), objects([below]), 0)


def weighted_sum_masses(
    weights: Sequence[int],
    probabilities: Iterable[Any],
    low: int,
    high: int,
    arithmetic: Arithmetic,
) -> Masses:
    """The masses of S < low, low <= S <= high and S > high; S sums the weights of successes."""
    sizes, ups = [], []
    for weight, probability in zip(weights, probabilities, strict=True):
        if weight < 0:
            low, high, weight, probability = low - weight, high - weight, -weight, 1 - probability
        if probability == 1:
            low, high = low - weight, high - weight
        elif probability != 0 and weight:
            sizes.append(weight)
            ups.append(probability)
    total = sum(sizes)
    if high < 0 or low > total or not sizes:
        return int(low > total), int(low <= total and high >= 0), int(high < 0)

    unit = math.gcd(*sizes)
    low, high, total = max(-(-low // unit), 0), min(high, total) // unit, total // unit
    numbers = arithmetic([*ups, *(1 - probability for probability in ups)])
    n = len(sizes)
    trials = [(size // unit, numbers[i], numbers[n + i]) for i, size in enumerate(sizes)]

    halves, sums = _halves(trials)
    most = MOST_PRECISE_STEPS if numbers.dtype == object else MOST_STEPS
    can_meet = sums <= MOST_SUMS and n * n <= most
    can_convolve = total <= LONGEST_LATTICE and n * total <= most
    if can_convolve and not (can_meet and _STEPS_PER_SUM * sums < n * total):
        return _convolve(trials, low, high, numbers.dtype)
    if can_meet:
        return _meet(halves, low, high, numbers.dtype, np.int64 if total < 2**62 else object)
    raise OutOfReach(
        f"an exact weighted vote takes up to 40 members with any weights, or more if the weights "
        f"are whole numbers or short decimals (in whole units, a sum of at most "
        f"{min(LONGEST_LATTICE, most // n):,} for these {n:,} members)"
    )


def _convolve(trials: list[Trial], low: int, high: int, dtype: np.dtype[Any]) -> Masses:
    """Keep only the partial sums that can still end on either side; light trials go first."""
    masses = np.zeros(high + 1, dtype)
    masses[0] = 1
    below = above = masses[0] * 0
    start, stop, remaining = 0, 1, sum(trial[0] for trial in trials)
    for weight, p, q in sorted(trials, key=lambda trial: trial[0]):
        moved = masses[start:stop] * p
        masses[start:stop] *= q
        staying = max(min(stop, high + 1 - weight) - start, 0)
        masses[start + weight : start + weight + staying] += moved[:staying]
        remaining -= weight
        hopeful = max(start, low - remaining)
        above = above * (p + q) + moved[staying:].sum()
        below = below * (p + q) + masses[start:hopeful].sum()
        start, stop = hopeful, min(stop + weight, high + 1)
    return below, masses[low:].sum(), above


def _halves(trials: list[Trial]) -> tuple[list[list[list[Trial]]], int]:
    """Groups of equal weight, dealt into two halves, and the number of sums in the longer one."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial[0]].append(trial)
    halves: list[list[list[Trial]]] = [[], []]
    sums = [1, 1]
    for group in sorted(groups.values(), key=len, reverse=True):
        shorter = sums.index(min(sums))
        halves[shorter].append(group)
        sums[shorter] = min(sums[shorter] * (len(group) + 1), MOST_SUMS + 1)
    return halves, max(sums)


def _meet(
    halves: list[list[list[Trial]]], low: int, high: int, dtype: np.dtype[Any], whole: type
) -> Masses:
    (sums, masses), (others, other_masses) = (_listed(half, dtype, whole) for half in halves)
    first = np.searchsorted(others, low - sums)
    last = np.searchsorted(others, high - sums, side="right")
    padded = np.concatenate([np.zeros(1, dtype), other_masses, np.zeros(1, dtype)])
    before, after = np.cumsum(padded), np.cumsum(padded[::-1])[::-1]
    # A difference of running sums would cancel, so each run of tied sums is added up apart.
    tied = np.flatnonzero(first < last)[::-1]
    edges = np.column_stack([first[tied], last[tied]]).ravel()
    runs = np.add.reduceat(padded[1:], edges)[::2]
    return (
        (masses * before[first]).sum(),
        (masses[tied] * runs).sum(),
        (masses * after[last + 1]).sum(),
    )


def _listed(
    groups: list[list[Trial]], dtype: np.dtype[Any], whole: type
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every distinct sum of these trials, ascending, and its mass."""
    sums: NDArray[Any] = np.zeros(1, whole)
    masses = np.ones(1, dtype)
    for group in groups:
        by_count = np.ones(1, dtype)
        for _, p, q in group:
            by_count = np.append(by_count * q, 0) + np.append(0, by_count * p)
        steps: NDArray[Any] = np.arange(len(by_count)).astype(whole) * group[0][0]
        sums = np.add.outer(steps, sums).ravel()
        # A stable sort merges the runs that are in order already.
        order = np.argsort(sums, kind="stable")
        sums, masses = sums[order], np.multiply.outer(by_count, masses).ravel()[order]
        starts = np.flatnonzero(np.append(True, sums[1:] != sums[:-1]))
        sums, masses = sums[starts], np.add.reduceat(masses, starts)
    return sums, masses
