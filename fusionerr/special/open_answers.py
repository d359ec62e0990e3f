"""The plurality vote on open answers, where the wrong votes group by Ewens's sampling formula.

With agreement a, a group of j wrong votes has the weight (1 - a) a^(j-1) / j. A recursion over the
group size j sorts the partitions of m wrong votes by their largest group, and by how many groups
are that large. That gives a table of the probability of a loss with k right and m wrong votes,
which is then averaged over the number of right votes and of blanks.

All terms are positive, and the same code runs in logarithms, in decimals and in fractions.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.ties import tie_loss
from fusionerr.special.core.arithmetic import Arithmetic
from fusionerr.special.core.probability import Probability

#: The largest L. A table takes L² log L steps.
MOST_VOTES = 2000
# The most numbers that are held at a time in tables, and in rows of masses.
_TABLES, _ROWS = 2**21, 2**17
# A table is built from this many rows of L numbers at a time, which keeps its memory linear in L.
_BLOCK = 32

#: A column of probabilities and a column of their complements.
Pair = tuple[np.ndarray, np.ndarray] | np.ndarray


class Event(NamedTuple):
    """A way for a vote to end, or with `side` 1 any other. A winner needs `quorum` votes.

    The `word` is a treatment of ties, for the error. For a vote that refuses on a tie, it may also
    be "wrong" or "rejected".
    """

    word: Any
    quorum: int
    side: int

    def probability(self, right_leads: bool, rivals: int, quorate: bool) -> Fraction:
        """Its probability, given whether the right answer leads, and how many wrong ones do."""
        if self.word in ("wrong", "rejected"):
            decided = quorate and right_leads + rivals == 1
            found = Fraction(decided and not right_leads if self.word == "wrong" else not decided)
        else:
            found = tie_loss(1 + rivals, self.word) if right_leads and quorate else Fraction(1)
        return 1 - found if self.side else found


class Algebra(NamedTuple):
    """A type of numbers, and its operations. `total` sums over the second axis."""

    numbers: Arithmetic
    times: Any = np.multiply
    over: Any = np.divide
    plus: Any = np.add
    total: Callable[[np.ndarray], np.ndarray] = lambda terms: terms.sum(axis=1)

    def urn(self, first: Any, start: Any, step: Any, counts: np.ndarray) -> np.ndarray:
        """Rows of first (start + step) ... (start + (k - 1) step) / k!, for k in `counts`."""
        factors = self.plus(start, self.times(step, counts[:-1]))
        factors[:, :1] = first
        products = self.times.accumulate(self.over(factors, counts[1:]), axis=1)
        return np.hstack([np.broadcast_to(counts[1], (len(products), 1)), products])


def _log_total(logs: np.ndarray) -> np.ndarray:
    if logs.shape[1] == 1:
        return logs[:, 0]
    peak = logs.max(axis=1, keepdims=True, initial=-1e308)
    # Exponentials that underflow are many times slower, and so are sums of them.
    logs = logs - peak
    total = np.log(np.exp(np.maximum(logs, -100, out=logs), out=logs).sum(axis=1)) + peak[:, 0]
    return np.where(peak[:, 0] > -1e308, total, -np.inf)


_LOGS = Algebra(
    lambda values: np.log(np.array(values, float)), np.add, np.subtract, np.logaddexp, _log_total
)


def table(algebra: Algebra, agreement: Pair, sizes: range, event: Event) -> np.ndarray:
    """For each agreement, the event's probability with k of n votes right, for n in `sizes`.

    A row lists k from 0 to n, for one n after another.
    """
    n = np.repeat(sizes, np.add(sizes, 1))
    k = np.concatenate([np.arange(size + 1) for size in sizes])
    zero, height = algebra.numbers([0])[0], min(max(len(sizes), _BLOCK), sizes.stop)
    found = np.full((len(agreement[0]), len(n)), zero)
    # The values of j are gathered in blocks. Row 0 of `level` stands for every k before the block.
    level, behind = np.full((2, len(found), height + 1, sizes.stop), zero)
    for j, masses in enumerate(_by_largest_group(algebra, agreement, sizes, event)):
        row = j % height
        level[:, row + 1], behind[:, row], every = masses
        if row + 1 == height or j == sizes[-1]:
            behind[:, row + 1] = zero
            above = algebra.plus.accumulate(behind[:, row + 1 :: -1], axis=1)[:, ::-1]
            at = np.flatnonzero(k <= j)
            place = np.s_[:, np.maximum(k[at] - (j - row) + 1, 0), n[at] - k[at]]
            found[:, at] = algebra.plus(found[:, at], algebra.plus(level[place], above[place]))
    return algebra.over(found, every[:, n - k])


def _by_largest_group(
    algebra: Algebra, agreement: Pair, sizes: range, event: Event
) -> Iterator[np.ndarray]:
    """For j from 0 up, three masses for each agreement and each number m of wrong votes.

    They are that of the event with j right votes and no larger wrong group, that of the event with
    a largest group of j and fewer right votes, and that of all partitions without a larger group.
    """
    (numbers, times, over, plus, total), size = algebra, sizes[-1]
    (same, differ), counts, m = agreement, numbers(range(size + 1)), np.arange(size + 1)
    zero, one = counts[:2]
    weights = {
        (leads, quorate): numbers([event.probability(leads, t, quorate) for t in range(size + 1)])
        for leads in (False, True)
        for quorate in (False, True)
    }
    masses, power = np.full((3, len(same), size + 1), zero), np.full(same.shape, one)
    level, behind, smaller = masses
    level[:, 0], smaller[:, 0] = weights[True, False][0], one
    yield masses
    for j in range(1, size + 1):
        # Each partition's first factor 1 - a is left out, which would make 0/0 at a = 1.
        most, first = size // j, over(power, counts[j])
        groups = algebra.urn(first, times(first, differ), zero, counts[: most + 1])
        others = np.hstack(
            [smaller[:, :1], times(smaller[:, 1:], differ), np.full(same.shape, zero)]
        )
        tied, lost = (weights[leads, j >= event.quorum] for leads in (True, False))
        level[:], behind[:] = times(smaller, tied[0]), zero
        # There are t groups of j votes, and the other votes form smaller ones.
        for start in range(1, most + 1, _BLOCK):
            t, used = m[start : most + 1][:_BLOCK, None], j * start
            terms = times(groups[:, t], others[:, np.maximum(m[used:] - j * t, -1)])
            new, alike = total(terms), (lost[t] == lost[start]).all()
            losing = times(new, lost[start]) if alike else total(times(terms, lost[t]))
            smaller[:, used:] = plus(smaller[:, used:], new)
            behind[:, used:] = losing if start == 1 else plus(behind[:, used:], losing)
            # A tie has j right votes, so only a few numbers of wrong ones are asked for.
            tie = slice(max(sizes.start - j - used, 0), max(sizes.stop - j - used, 0))
            tying = level[:, used:][:, tie]
            tying[:] = plus(tying, total(times(terms[:, :, tie], tied[t])))
        power = times(power, same)
        yield masses


def given_cast(
    algebra: Algebra, tables: np.ndarray, least: int, which: Any, p: Pair, rho: Pair, sizes: Any
) -> np.ndarray:
    """For each p, rho and `which` table, the probability with n votes cast, for n in `sizes`.

    The tables start at n = `least`. The right votes come from Pólya's urn, less a factor 1 - rho
    that would make 0/0 at rho = 1.
    """
    numbers, times, over, _, total = algebra
    (shared, own), counts = rho, numbers(range(max(sizes) + 1))
    right, wrong, either = (algebra.urn(x, times(x, own), shared, counts) for x in (*p, counts[1]))
    found = np.full(either.shape, counts[0])
    for n in sizes:
        masses = times(right[:, : n + 1], wrong[:, n::-1])
        masses[:, 1:n] = times(masses[:, 1:n], own)
        start = (n * (n + 1) - least * (least + 1)) // 2
        found[:, n] = total(times(masses, tables[which, start : start + n + 1]))
    return over(found, either)


def over_blanks(algebra: Algebra, given: np.ndarray, blank: Pair, L: int) -> np.ndarray:
    """The mean of each row of `given_cast` over the number of votes that L members cast."""
    counts, times = algebra.numbers(range(L + 1)), algebra.times
    blanks, cast = (algebra.urn(x, x, counts[0], counts) for x in blank)
    masses = times(cast, blanks[:, ::-1])
    return algebra.over(algebra.total(times(masses, given[:, : L + 1])), algebra.total(masses))


def log_probability(word: str, side: int, L: Any, quorum: Any, *probabilities: Probability) -> Any:
    """The log of an `Event`'s probability, for arrays of p, agreement, rho and blank."""
    logs = (log for each in probabilities for log in (each.log, each.log_complement))
    columns = np.broadcast_arrays(L, quorum, *logs)
    points = np.column_stack([column.ravel() for column in columns])
    found = np.full(len(points), np.nan)
    known = np.flatnonzero((points[:, 0] >= 1) & ~np.isnan(points).any(axis=1))
    for quorums, _, rows in _batches(points[:, 1:2], known, 1):
        # Nearby sizes share a cached table. With blanks, any number of votes may be cast.
        least, most = int(points[rows, 0].min()), int(points[rows, 0].max())
        step = min(2 ** max(most.bit_length() - 3, 0), _BLOCK // 2)
        least = 0 if np.isfinite(points[rows, 8]).any() else least - (least - 1) % step
        sizes, event = range(least, most + -most % step + 1), Event(word, int(quorums[0, 0]), side)
        at_once = _TABLES // (most * min(max(len(sizes), _BLOCK), most))
        for agreements, which, some in _batches(points[:, 4:6], rows, at_once):
            tables = _log_table(tuple(agreements.flat), sizes, event)
            found[some] = _from_tables(tables, least, which, points[some])
    return np.minimum(found, 0).reshape(columns[0].shape)[()]


@lru_cache(16)
def _log_table(agreements: tuple[float, ...], sizes: range, event: Event) -> np.ndarray:
    return table(_LOGS, np.reshape(agreements, (-1, 2)).T[..., None], sizes, event)


def _from_tables(
    tables: np.ndarray, least: int, which: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Points that differ only in L and in their blanks share the sums over the right votes."""
    L, blank, found = points[:, 0].astype(int), points[:, 8:], np.empty(len(points))
    keys, step = np.column_stack([points[:, [2, 3, 6, 7]], which]), _ROWS // L.max()
    for distinct, place, rows in _batches(keys, np.arange(len(L)), step):
        thinned = blank[rows, 0] > -np.inf
        sizes = {*L[rows].tolist(), *range(L[rows][thinned].max(initial=0))}
        p, rho = distinct.T[:2, :, None], distinct.T[2:4, :, None]
        given = given_cast(_LOGS, tables, least, distinct[:, 4].astype(int), p, rho, sizes)
        found[rows] = given[place, L[rows]]
        for size in np.unique(L[rows][thinned]).tolist():
            same = np.flatnonzero(thinned & (L[rows] == size))
            for some in np.split(same, range(step, len(same), step)):
                pair = blank[rows[some]].T[..., None]
                found[rows[some]] = over_blanks(_LOGS, given[place[some]], pair, size)
    return found


def _batches(keys: np.ndarray, rows: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Up to `most` distinct keys at a time: those, each row's place among them, and the rows."""
    distinct, place = np.unique(keys[rows], axis=0, return_inverse=True)
    place, most = place.ravel(), max(most, 1)
    for start in range(0, len(distinct), most):
        inside = place // most == start // most
        yield distinct[start : start + most], place[inside] - start, rows[inside]
