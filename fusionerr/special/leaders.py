"""Which cells of a multinomial hold the most, by sums of positive terms in any arithmetic."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.arithmetic import Arithmetic

#: The most multiplications, in machine floats and in wider numbers.
MOST_STEPS = 10**11
MOST_PRECISE_STEPS = 4 * 10**8


class Leaders(NamedTuple):
    """The masses of the ways in which a vote ends.

    `level[t]`: class 0 leads together with t others. `beaten[t]`: t + 1 others lead without it.
    `short`: no class reaches the quorum.
    """

    level: NDArray[Any]
    beaten: NDArray[Any]
    short: Any

    def lost_and_won(self, ties: Ties, arithmetic: Arithmetic) -> tuple[Any, Any]:
        """The masses of a wrong and of a right decision."""
        wins = [1 - tie_loss(leaders, ties) for leaders in range(1, len(self.level) + 1)]
        shares = arithmetic([*wins, *(1 - win for win in wins)])
        won, lost = shares.reshape(2, -1) @ self.level
        return lost + (self.beaten.sum() + self.short) * shares[0], won

    def endings(self) -> tuple[Any, Any, Any]:
        """The masses of a win, a loss and a refusal, where a tie, like a missed quorum, refuses."""
        tied = self.level[1:].sum() + self.beaten[1:].sum()
        return self.level[0], self.beaten[0], tied + self.short


def multinomial_leaders(
    shares: Iterable[Any], L: int, quorum: int, most_tied: int, arithmetic: Arithmetic
) -> Leaders:
    """Sum over the highest count. Ties of more than `most_tied` classes count as of that many."""
    first, *others = shares
    shares = [first, *(share for share in others if share != 0)]
    quorum = max(quorum, -(-L // len(shares)))
    numbers = arithmetic(shares)
    most = {"d": MOST_STEPS, "g": MOST_STEPS // 20}.get(numbers.dtype.char, MOST_PRECISE_STEPS)
    check_steps(steps_of_leaders(len(shares), L, quorum, most_tied), most, len(shares), L)
    # Past half of the votes only one class can stand, so all those counts go together.
    levels = [(m, m + 1) for m in range(quorum, L // 2 + 1)] + [(max(quorum, L // 2 + 1), L + 1)]

    own, *rivals = _terms(numbers, L)
    level, beaten = np.zeros((2, most_tied + 1), numbers.dtype)
    short = 0
    for start, stop in levels:
        for tied, rest in _rivals(rivals, start, stop, L, most_tied):
            level[min(tied, most_tied - 1)] += _coefficient(own[start:stop], rest, L - start)
            if tied:
                beaten[tied - 1] += _coefficient(own[:start], rest, L)
            elif start == quorum:
                short = _coefficient(own[:start], rest, L)
    return Leaders(level[:-1], beaten[:-1], short)


def _terms(shares: NDArray[Any], L: int) -> Iterator[NDArray[Any]]:
    """For each class, numbers in proportion to share ** i / i!, for i from 0 to L."""
    counts = np.arange(1, L + 1).astype(shares.dtype)
    for share in shares:
        if shares.dtype == object:
            up, down = np.full(L, share, object), counts * (share * 0 + 1)
        else:
            # Working outward from the likeliest count keeps floats from overflowing.
            up, down = np.minimum(L * share / counts, 1), counts / np.maximum(L * share, counts)
        terms = np.append(1, np.cumprod(up)) * np.append(np.cumprod(down[::-1])[::-1], 1)
        yield terms if shares.dtype == object else terms / terms.sum()


class _Series(NamedTuple):
    """Masses by the number of votes used, from `start` on."""

    start: int
    masses: NDArray[Any]


def _rivals(
    rivals: list[NDArray[Any]], start: int, stop: int, L: int, most_tied: int
) -> list[tuple[int, _Series]]:
    """For each number of rivals with counts in [start, stop), the others being below that."""
    states = {0: _Series(0, np.ones(1, rivals[0].dtype if rivals else object))}
    for terms in rivals:
        before, states = states, {}
        for tied, (used, masses) in before.items():
            for step, first, last in ((0, 0, start), (1, start, stop)):
                if (room := L + 1 - used - first) > 0:
                    product = np.convolve(masses[:room], terms[first:last][:room])[:room]
                    _add(states, min(tied + step, most_tied), _Series(used + first, product))
    return list(states.items())


def _add(states: dict[int, _Series], key: int, series: _Series) -> None:
    if key in states:
        both = (states[key], series)
        start = min(part.start for part in both)
        masses = np.zeros(max(at + len(part) for at, part in both) - start, series.masses.dtype)
        for at, part in both:
            masses[at - start : at - start + len(part)] += part
        series = _Series(start, masses)
    states[key] = series


def _coefficient(own: NDArray[Any], rest: _Series, total: int) -> Any:
    """The mass with which an index into `own` and the rivals' votes add up to `total`."""
    total -= rest.start
    counts = np.arange(max(total - len(rest.masses) + 1, 0), min(total + 1, len(own)))
    return (own[counts] * rest.masses[total - counts]).sum()


def steps_of_leaders(classes: int, L: int, quorum: int, most_tied: int) -> int:
    """About how many multiplications `multinomial_leaders` takes."""
    levels = max(L // 2 + 1 - max(quorum, L // classes), 0)
    each = L * L // 2 if most_tied > 2 else L * L // 3
    return levels * (each * (classes - 2) + 10 * L) + 100 * L * classes


def check_steps(steps: float, most: int, classes: int, L: int) -> None:
    if steps > most:
        raise OutOfReach(
            f"L = {L:,} with {classes:,} classes takes about {steps:.0e} steps at this precision, "
            f"and the limit is {most:.0e}"
        )
