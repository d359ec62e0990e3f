"""The outcomes of a weighted vote of independent members. Weights are integers, so ties are exact.

On two classes, small weights are convolved on the lattice of possible sums. Large ones take the
meet-in-the-middle method: each half of the members lists its sums. On c classes, and for naive
Bayes, every pattern of votes is enumerated, at a cost of c**(L + 1).
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.arguments.ties import Ties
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
#: The most that c ** (L + 1) may be: the patterns, times the classes.
MOST_CELLS = 2**26
_BLOCK = 2**16

#: A weight, and an array of the masses of a failure and of a success.
Trial = tuple[int, NDArray[Any]]
Masses = tuple[Any, Any, Any]


def weighted_vote_masses(
    weights: Sequence[int], slack: int, accuracies: Any, ties: Ties, arithmetic: Arithmetic
) -> tuple[Any, Any]:
    """The masses of a wrong and of a right vote on two classes. A margin up to `slack` is a tie."""
    total = sum(weights)
    low, high = (total - slack + 1) // 2, (total + slack) // 2
    below, tie, above = weighted_sum_masses(weights, accuracies, low, high, arithmetic)
    return PluralityMasses(objects([above, tie]), objects([below])).lost_and_won(ties, arithmetic)


def weighted_sum_masses(
    weights: Sequence[int], accuracies: Iterable[Any], low: int, high: int, arithmetic: Arithmetic
) -> Masses:
    """The masses of S < low, low <= S <= high and S > high; S sums the weights of successes."""
    sizes, ups = [], []
    for weight, probability in zip(weights, accuracies, strict=True):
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
    numbers, n = arithmetic([*(1 - probability for probability in ups), *ups]), len(sizes)
    trials = [(size // unit, numbers[i::n]) for i, size in enumerate(sizes)]

    halves, sums = _halves(trials)
    most = MOST_PRECISE_STEPS if numbers.dtype == object else MOST_STEPS
    can_meet = sums <= MOST_SUMS and n * n <= most
    can_convolve = total <= LONGEST_LATTICE and n * total <= most
    if can_convolve and not (can_meet and _STEPS_PER_SUM * sums < n * total):
        return _convolve(trials, low, high, numbers.dtype)
    if can_meet:
        return _meet(halves, low, high, np.int64 if total < 2**62 else object)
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
    for weight, (q, p) in sorted(trials, key=lambda trial: trial[0]):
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


def _meet(halves: list[list[list[Trial]]], low: int, high: int, whole: type) -> Masses:
    (sums, masses), (others, other_masses) = (_listed(half, whole) for half in halves)
    first = np.searchsorted(others, low - sums)
    last = np.searchsorted(others, high - sums, side="right")
    padded = np.concatenate([[0], other_masses, [0]])
    before, after = np.cumsum(padded), np.cumsum(padded[::-1])[::-1]
    # A difference of running sums would cancel, so each run of tied sums is added up apart.
    tied = np.flatnonzero(first < last)[::-1]
    edges = np.column_stack([first[tied], last[tied]]).ravel()
    runs = np.add.reduceat(padded[1:], edges)[::2]
    below, above = masses * before[first], masses * after[last + 1]
    return below.sum(), (masses[tied] * runs).sum(), above.sum()


def _listed(groups: list[list[Trial]], whole: type) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every distinct sum of these trials, ascending, and its mass."""
    sums: NDArray[Any] = np.zeros(1, whole)
    masses = np.ones(1, int)
    for group in groups:
        by_count = reduce(np.convolve, (pair for _, pair in group))
        steps: NDArray[Any] = np.arange(len(by_count)).astype(whole) * group[0][0]
        sums = np.add.outer(steps, sums).ravel()
        # A stable sort merges the runs that are in order already.
        order = np.argsort(sums, kind="stable")
        sums, masses = sums[order], np.multiply.outer(by_count, masses).ravel()[order]
        starts = np.flatnonzero(np.append(True, sums[1:] != sums[:-1]))
        sums, masses = sums[starts], np.add.reduceat(masses, starts)
    return sums, masses


def enumerated_masses(
    scores: NDArray[np.object_],
    offsets: NDArray[np.object_],
    slack: int,
    quorum: int,
    matrices: NDArray[np.object_],
    priors: NDArray[np.object_],
    arithmetic: Arithmetic,
) -> PluralityMasses:
    """How the true class fares when a vote adds `scores[member, class, said]` to `offsets`.

    Scores are whole numbers of any size, and those within `slack` of the highest tie with it.
    A `quorum` other than 0 is the least score that decides.
    """
    L, c, _ = matrices.shape
    numbers = arithmetic([*priors, *matrices.flat])
    priors, matrices = numbers[:c], numbers[c:].reshape(matrices.shape)
    # The last members are listed once, and each pattern of the first ones is joined to that list.
    inner = max([1, *(n for n in range(1, L + 1) if c ** (n + 1) <= _BLOCK)])
    heads = _patterns(np.add, offsets, scores[:-inner])
    head_masses = _patterns(np.multiply, priors, matrices[:-inner])
    tails = _patterns(np.add, np.zeros(c, object), scores[-inner:])
    tail_masses = _patterns(np.multiply, np.ones(c, numbers.dtype), matrices[-inner:])

    shift = max(int(max(abs(heads).max(), abs(tails).max())).bit_length() - 60, 0)
    rough_tails = (tails >> shift).astype(np.int64)
    masses = np.zeros(2 * c + 1, numbers.dtype)
    for head, head_mass in zip(heads.T, head_masses.T, strict=True):
        rough = rough_tails + (head >> shift).astype(np.int64)[:, None]
        leading = _leading(rough, (slack >> shift) + 3 * bool(shift))
        if shift:
            close = np.flatnonzero(leading.sum(axis=0) > 1)
            leading[:, close] = _leading(tails[:, close] + head[:, None], slack)
        endings = leading.sum(axis=0) - 1 + np.where(leading, 0, c)
        if quorum:
            endings[:, rough.max(axis=0) < quorum] = 2 * c
        for truth in np.flatnonzero(head_mass):
            block = np.zeros_like(masses)
            np.add.at(block, endings[truth], tail_masses[truth])
            masses += block * head_mass[truth : truth + 1]
    return PluralityMasses(masses[:c], masses[c:-1], masses[-1])


def check_size(L: int, classes: int) -> None:
    """Refuse more patterns than can be listed."""
    if classes ** min(L + 1, 64) > MOST_CELLS:
        most = max(n for n in range(27) if classes ** (n + 1) <= MOST_CELLS)
        raise OutOfReach(
            f"with {classes} classes the votes of at most {most} members can be enumerated, got {L}"
        )


def _patterns(join: np.ufunc, start: NDArray[Any], members: NDArray[Any]) -> NDArray[Any]:
    """For each class and each pattern of these members' votes, their entries joined to `start`."""
    listed = start[:, None]
    for member in members:
        listed = join(listed[:, :, None], member[:, None, :]).reshape(len(start), -1)
    return listed


def _leading(scores: NDArray[Any], slack: int) -> NDArray[np.bool_]:
    return scores >= scores.max(axis=0) - slack
