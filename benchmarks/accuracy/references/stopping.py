"""Stopping rules, by carrying each tally's chance forward one vote at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from benchmarks.accuracy.references.chances import Chances, tallied

#: Whether to stop, given the two leading counts and the votes that remain.
Stop = Callable[[int, int, int], bool]
#: Each class's chance of the next vote, given the tally so far.
Vote = Callable[[tuple[int, ...]], Sequence[Decimal]]


class Stopped(NamedTuple):
    chances: Chances
    size: Any


def stopped(stop: Stop, vote: Vote, classes: int, L: int) -> Stopped:
    going, outcomes, size = {(0,) * classes: Decimal(1)}, [], Decimal(0)
    for taken in range(1, L + 1):
        after: Any = defaultdict(Decimal)
        for tally, mass in going.items():
            for k, chance in enumerate(vote(tally)):
                after[(*tally[:k], tally[k] + 1, *tally[k + 1 :])] += mass * chance
        going = {}
        for tally, mass in after.items():
            *_, b, a = sorted(tally)
            if taken == L or stop(a, b, L - taken):
                outcomes.append((mass, tally.count(a) * (tally[0] == a)))
                size += taken * mass
            elif mass:
                going[tally] = mass
    return Stopped(tallied(outcomes), size)


def confident(level: Fraction) -> Stop:
    """P(Beta(a + 1, b + 1) < 1/2) is the chance of at most b heads in a + b + 1 tosses."""
    # The least a for each b so far, with the ways to toss b heads and to toss no more than b.
    least: list[int] = []
    a, exactly, at_most = 0, 1, 1

    @cache
    def needed(b: int) -> int:
        nonlocal a, exactly, at_most
        while len(least) <= b:
            heads, tosses = len(least), a + len(least) + 1
            if (1 - level).denominator * at_most <= (1 - level).numerator << tosses:
                least.append(a)
                more = exactly * (tosses - heads) // (heads + 1)
                exactly, at_most = exactly + more, 2 * at_most + more
            else:
                a, at_most = a + 1, 2 * at_most - exactly
                exactly = exactly * (tosses + 1) // (tosses + 1 - heads)
        return least[b]

    return lambda a, b, remaining: a >= needed(b)
