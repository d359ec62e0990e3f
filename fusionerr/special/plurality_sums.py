"""The outcomes of a plurality vote on multinomial counts, as sums of positive terms.

For each value of the highest count, the rivals' Poisson masses are convolved, and sorted by how
many rivals reach that count. Nothing cancels, so this works in floats, decimals, integers and
polynomials, and one pass serves every L up to the largest. Its cost grows as L³ times the classes;
`plurality` is faster for one large L.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.arithmetic import Arithmetic, Floats, floats

#: The most multiplications, in machine floats and in wider numbers.
MOST_STEPS = 10**11
MOST_PRECISE_STEPS = 4 * 10**8
# Over many sizes the masses reach exp(L / e), and floats must also hold an error far below that.
_MOST_AT_ONCE = 1000


class PluralityMasses(NamedTuple):
    """The unnormalised probabilities of the ways in which a vote ends.

    `level[t]`: class 0 leads together with t others. `beaten[t]`: t + 1 others lead without it.
    `short`: no class reaches the quorum.
    """

    level: NDArray[Any]
    beaten: NDArray[Any]
    short: Any = 0

    def lost_and_won(self, ties: Ties, arithmetic: Arithmetic) -> tuple[Any, Any]:
        """The masses of a wrong and of a right decision."""
        wins = [1 - tie_loss(tied, ties) for tied in range(1, len(self.level) + 1)]
        shares = arithmetic([*wins, *(1 - win for win in wins)])
        won, lost = shares.reshape(2, -1) @ self.level
        return lost + (self.beaten.sum(axis=0) + self.short) * shares[0], won

    def endings(self) -> tuple[Any, Any, Any]:
        """The masses of a win, a loss and a refusal. A tie or a missed quorum is a refusal."""
        tied = self.level[1:].sum() + self.beaten[1:].sum()
        return self.level[0], self.beaten[0], tied + self.short


def multinomial_masses(
    shares: Iterable[Any], L: int, quorum: int, ties: Ties, arithmetic: Arithmetic
) -> PluralityMasses:
    """The masses at one L. Unless ties are split, a tie of several classes is taken as of two."""
    first, *others = shares
    numbers = arithmetic([first, *(share for share in others if share != 0)])
    most = {"d": MOST_STEPS, "g": MOST_STEPS // 20}.get(numbers.dtype.char, MOST_PRECISE_STEPS)
    check_steps(steps_of_sums(len(numbers), L, quorum, ties), most, len(numbers), L)
    masses = _masses([*_poisson(numbers, L)], np.array([L]), np.array([quorum]), ties)
    return PluralityMasses(masses.level[:, 0], masses.beaten[:, 0], masses.short[0])


def plurality_at_sizes(shares: Floats, sizes: Floats, ties: Ties, quorums: Any) -> Floats:
    """The probabilities that class 0 loses, or misses the quorum, and that it wins, as two rows.

    They are nan where they might underflow, and at sizes that are quicker to take one by one.
    """
    taken = (sizes >= 1) & (sizes <= _MOST_AT_ONCE) & (sizes % 1 == 0)
    L, quorums = (np.broadcast_to(x, sizes.shape)[taken].astype(int) for x in (sizes, quorums))
    most, rivals = int(L.max(initial=0)), shares[1:][shares[1:] > 0]
    found = np.full((2, sizes.size), np.nan)
    # The sum up to a size costs as much as this many sizes do, taken one by one.
    if not rivals.size or len(np.unique(L)) < 4 + most * math.sqrt(rivals.size) / 100:
        return found
    rate = most / math.e
    terms = powers_over_factorials(rate * np.append(shares[0], rivals), most)
    masses = np.array(_masses([*terms], L, quorums, ties).lost_and_won(ties, floats))
    safe = masses.min(axis=0) > 1e-280 * math.exp(rate)
    found[:, taken] = np.where(safe, masses / masses.sum(axis=0), np.nan)
    return found


def powers_over_factorials(bases: NDArray[Any], most: int) -> NDArray[Any]:
    """For each base, a row of base**k / k!, for k from 0 to `most`."""
    ratios = bases[:, None] / np.arange(1, most + 1).astype(bases.dtype)
    return np.cumprod(np.column_stack([np.ones_like(bases), ratios]), axis=1)


def _poisson(shares: NDArray[Any], L: int) -> Iterator[NDArray[Any]]:
    """For each class, numbers in proportion to share**k / k!, for k from 0 to L."""
    counts = np.arange(1, L + 1).astype(shares.dtype)
    for share in shares:
        if shares.dtype == object:
            up, down = np.full(L, share, object), counts * (share * 0 + 1)
        else:
            # Working outward from the likeliest count keeps floats from overflowing.
            up, down = np.minimum(L * share / counts, 1), counts / np.maximum(L * share, counts)
        terms = np.append(1, np.cumprod(up)) * np.append(np.cumprod(down[::-1])[::-1], 1)
        yield terms if shares.dtype == object else terms / terms.sum()


def _masses(
    terms: list[NDArray[Any]], sizes: np.ndarray, quorums: np.ndarray, ties: Ties
) -> PluralityMasses:
    """A column of masses for each size and its quorum, from a row of terms for each class."""
    (own, *rivals), L = terms, int(sizes.max())
    most_tied = min(len(terms), L + 1) if ties == "split" else 2
    quorums = np.maximum(quorums, -(-sizes // len(terms)))
    level, beaten = np.zeros((2, most_tied + 1, len(sizes)), own.dtype)
    short = np.zeros(len(sizes), own.dtype)
    # Past half of the votes only one class can lead, so all those counts go together.
    last = max(quorums.max(), L // 2 + 1)
    for start in range(quorums.min(), last + 1):
        stop = start + 1 if start < last else L + 1
        rows = np.flatnonzero(quorums <= start)
        for tied, rest in enumerate(_rivals(rivals, start, stop, L, most_tied)):
            left = sizes - tied * start
            leads = _coefficients(own[start:stop], rest, left[rows] - start)
            level[min(tied, most_tied - 1), rows] += leads
            if tied:
                beaten[tied - 1, rows] += _coefficients(own[:start], rest, left[rows])
            elif (first := quorums == start).any():
                short[first] = _coefficients(own[:start], rest, left[first])
    return PluralityMasses(level[:-1], beaten[:-1], short)


def _rivals(
    rivals: list[NDArray[Any]], start: int, stop: int, L: int, most_tied: int
) -> list[NDArray[Any]]:
    """For each t, the masses with which t rivals have counts in [start, stop), and the rest fewer.

    They are listed by the rivals' total of votes, from t * start on. The last t takes in more.
    """
    states = [np.ones(1, rivals[0].dtype if rivals else object)]
    for terms in rivals:
        kept, raised = [], [terms[:0]]
        for tied, masses in enumerate(states):
            room = L + 1 - tied * start
            kept.append(_product(masses, terms[: start if tied < most_tied else stop], room))
            if tied < most_tied and room > start:
                raised.append(_product(masses, terms[start:stop], room - start))
        states = [_plus(*pair) for pair in zip_longest(kept, raised, fillvalue=terms[:0])]
    return states


def _product(a: NDArray[Any], b: NDArray[Any], length: int) -> NDArray[Any]:
    """The first coefficients of a product of polynomials."""
    return np.convolve(a[:length], b[:length])[:length]


def _plus(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """The sum of two polynomials, in place of the longer."""
    short, long = (a, b) if len(a) < len(b) else (b, a)
    long[: len(short)] += short
    return long


def _coefficients(a: NDArray[Any], b: NDArray[Any], powers: np.ndarray) -> Any:
    """The coefficients of these powers in a product of polynomials."""
    if len(powers) == 1:
        counts = np.arange(max(powers[0] - len(b) + 1, 0), min(powers[0] + 1, len(a)))
        return (a[counts] * b[powers[0] - counts]).sum()
    return np.concatenate([[0], np.convolve(a, b), [0]]).take(powers + 1, mode="clip")


def steps_of_sums(classes: int, L: int, quorum: int, ties: Ties) -> int:
    """About how many multiplications `multinomial_masses` takes."""
    levels = max(L // 2 + 1 - max(quorum, L // classes), 0)
    each = L * L // 2 if ties == "split" else L * L // 3
    return levels * (each * (classes - 2) + 10 * L) + 100 * L * classes


def check_steps(steps: float, most: int, classes: int, L: int) -> None:
    """Refuse a sum that would take too long."""
    if steps > most:
        raise OutOfReach(
            f"L = {L:,} with {classes:,} classes takes about {steps:.0e} steps at this precision, "
            f"and the limit is {most:.0e}"
        )
