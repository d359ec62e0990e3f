"""A plurality vote in which the wrong votes group by Ewens's formula.

With agreement a, a group of j wrong votes weighs (1 - a) a^(j-1) / j. Groups are let in by size,
which sorts the partitions of m votes by their largest group and by how many are that large. That
gives the chance of a loss for k right and m wrong votes, whatever p, rho, the blanks and L are.

All terms are positive, and one statement of the sums serves logarithms, decimals and fractions.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.ties import tie_loss
from fusionerr.special.core.arithmetic import Arithmetic
from fusionerr.special.core.chance import Chance

#: The largest L. A table takes L² log L steps, and holds L²/2 numbers.
MOST_VOTES = 2000
# So many numbers are held at a time: in tables, and in rows of masses.
_TABLES, _ROWS = 2**21, 2**17

#: Columns of chances, and of their complements.
Pair = tuple[np.ndarray, np.ndarray]


class Event(NamedTuple):
    """A way for a vote to end, or with `side` 1 any other. A winner needs `quorum` votes.

    The `word` is a treatment of ties, for the error. For a vote that refuses on a tie, it may also
    be "wrong" or "rejected".
    """

    word: Any
    quorum: int
    side: int

    def chance(self, right_leads: bool, rivals: int, quorate: bool) -> Fraction:
        """Its chance, given who has the most votes: the right answer, and how many wrong ones."""
        if self.word in ("wrong", "rejected"):
            decided = quorate and right_leads + rivals == 1
            found = Fraction(decided and not right_leads if self.word == "wrong" else not decided)
        else:
            found = tie_loss(1 + rivals, self.word) if right_leads and quorate else Fraction(1)
        return 1 - found if self.side else found


class Algebra(NamedTuple):
    """Numbers of some type, and how to work with them. `total` sums over the second axis."""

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
    peak = logs.max(axis=1, keepdims=True, initial=-1e308)
    # Exponentials that underflow are many times slower, and so are sums of them.
    total = np.log(np.exp(np.maximum(logs - peak, -100)).sum(axis=1)) + peak[:, 0]
    return np.where(peak[:, 0] > -1e308, total, -np.inf)


_LOGS = Algebra(
    lambda values: np.log(np.array(values, float)), np.add, np.subtract, np.logaddexp, _log_total
)


def table(algebra: Algebra, agreement: Pair, size: int, event: Event) -> np.ndarray:
    """For each agreement, the event's chance with k of n votes right, at n (n + 1)/2 + k."""
    numbers, times, over, plus, total = algebra
    (same, differ), counts, m = agreement, numbers(range(size + 1)), np.arange(size + 1)
    zero, one = counts[:2]
    weights = {
        (leads, quorate): numbers([event.chance(leads, t, quorate) for t in range(size + 1)])
        for leads in (False, True)
        for quorate in (False, True)
    }
    # Rows are for a largest group of j wrong votes: against as many right ones, and against fewer.
    level, behind = np.full((2, len(same), size + 1, size + 1), zero)
    level[:, 0, 0] = weights[True, False][0]
    smaller, power = np.full((len(same), size + 1), zero), np.full(same.shape, one)
    smaller[:, 0] = one
    for j in range(1, size + 1):
        # Each partition's first factor 1 - a is left out, which would make 0/0 at a = 1.
        most, first = size // j, over(power, counts[j])
        groups = algebra.urn(first, times(first, differ), zero, counts[: most + 1])
        others = np.hstack([smaller[:, :1], times(smaller[:, 1:], differ), level[:, 0, 1:2]])
        terms = times(groups[:, :, None], others[:, np.maximum(m - j * m[: most + 1, None], -1)])
        terms[:, 0] = smaller
        tied, lost = (
            weights[leads, j >= event.quorum][: most + 1, None] for leads in (True, False)
        )
        level[:, j, : size + 1 - j] = total(times(terms[:, :, : size + 1 - j], tied))
        behind[:, j - 1, j:] = total(times(terms[:, 1:, j:], lost[1:]))
        smaller[:, j:], power = total(terms[:, :, j:]), times(power, same)
    behind = plus.accumulate(behind[:, ::-1], axis=1)[:, ::-1]
    n, k = np.tril_indices(size + 1)
    return over(plus(level[:, k, n - k], behind[:, k, n - k]), smaller[:, n - k])


def given_cast(
    algebra: Algebra, tables: np.ndarray, which: Any, p: Pair, rho: Pair, sizes: Any
) -> np.ndarray:
    """For each p and rho, with `which` table, the chance when n votes are cast, for n in `sizes`.

    The right votes come from Pólya's urn, less a factor 1 - rho that would make 0/0 at rho = 1.
    """
    numbers, times, over, _, total = algebra
    (shared, own), counts = rho, numbers(range(max(sizes) + 1))
    right, wrong, either = (algebra.urn(x, times(x, own), shared, counts) for x in (*p, counts[1]))
    found = np.full(either.shape, counts[0])
    for n in sizes:
        masses = times(right[:, : n + 1], wrong[:, n::-1])
        masses[:, 1:n] = times(masses[:, 1:n], own)
        start = n * (n + 1) // 2
        found[:, n] = total(times(masses, tables[which, start : start + n + 1]))
    return over(found, either)


def over_blanks(algebra: Algebra, given: np.ndarray, blank: Pair, L: int) -> np.ndarray:
    """The mean of each row of `given_cast` over the number of votes that L members cast."""
    counts, times = algebra.numbers(range(L + 1)), algebra.times
    blanks, cast = (algebra.urn(x, x, counts[0], counts) for x in blank)
    masses = times(cast, blanks[:, ::-1])
    return algebra.over(algebra.total(times(masses, given[:, : L + 1])), algebra.total(masses))


def log_chance(word: str, side: int, L: Any, quorum: Any, *chances: Chance) -> Any:
    """The log of an `Event`'s chance, on arrays. The chances are p, agreement, rho and blank."""
    logs = [log for chance in chances for log in (chance.log, chance.log_complement)]
    columns = np.broadcast_arrays(L, quorum, *logs)
    points = np.column_stack([column.ravel() for column in columns])
    found = np.full(len(points), np.nan)
    known = np.flatnonzero((points[:, 0] >= 1) & ~np.isnan(points).any(axis=1))
    for quorums, _, rows in _batches(points[:, 1:2], known, 1):
        # One table serves every smaller L, so nearby sizes share it.
        size = int(points[rows, 0].max())
        size = min(size + -size % 2 ** max(size.bit_length() - 3, 0), MOST_VOTES)
        event = Event(word, int(quorums[0, 0]), side)
        for agreements, which, some in _batches(points[:, 4:6], rows, _TABLES // size**2):
            tables = _log_table(tuple(agreements.flat), size, event)
            found[some] = _from_tables(tables, which, points[some])
    return np.minimum(found, 0).reshape(columns[0].shape)[()]


@lru_cache(16)
def _log_table(agreements: tuple[float, ...], size: int, event: Event) -> np.ndarray:
    return table(_LOGS, _pair(np.reshape(agreements, (-1, 2))), size, event)


def _from_tables(tables: np.ndarray, which: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points that differ only in L and in their blanks share the sums over the right votes."""
    L, blank, found = points[:, 0].astype(int), points[:, 8:], np.empty(len(points))
    keys, step = np.column_stack([points[:, [2, 3, 6, 7]], which]), _ROWS // L.max()
    for kinds, kind, rows in _batches(keys, np.arange(len(L)), step):
        thinned = blank[rows, 0] > -np.inf
        sizes = {*L[rows].tolist(), *range(L[rows][thinned].max(initial=0))}
        p, rho = _pair(kinds[:, :2]), _pair(kinds[:, 2:4])
        given = given_cast(_LOGS, tables, kinds[:, 4].astype(int), p, rho, sizes)
        found[rows] = given[kind, L[rows]]
        for size in np.unique(L[rows][thinned]).tolist():
            same = np.flatnonzero(thinned & (L[rows] == size))
            for some in np.split(same, range(step, len(same), step)):
                pair = _pair(blank[rows[some]])
                found[rows[some]] = over_blanks(_LOGS, given[kind[some]], pair, size)
    return found


def _batches(keys: np.ndarray, rows: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Up to `most` distinct keys at a time: those, each row's place among them, and the rows."""
    distinct, place = np.unique(keys[rows], axis=0, return_inverse=True)
    place, most = place.ravel(), max(most, 1)
    for start in range(0, len(distinct), most):
        inside = place // most == start // most
        yield distinct[start : start + most], place[inside] - start, rows[inside]


def _pair(columns: np.ndarray) -> Pair:
    return columns[:, :1], columns[:, 1:]
