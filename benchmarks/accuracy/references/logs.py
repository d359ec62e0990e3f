"""What a report says of a log, from every subset and every order of each item's votes.

A vote is an answer, or None for a blank. All numbers are fractions.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from itertools import combinations, permutations
from statistics import mean, median
from typing import Any, NamedTuple

#: Whether to stop, from the counts of the two leading answers and the votes that remain.
Stops = Callable[[int, int, int], bool]

POOLS = {"minimum": min, "maximum": max, "average": mean, "median": median, "product": math.prod}


class Vote(NamedTuple):
    answer: Hashable
    score: Fraction
    cost: int


class Poll(NamedTuple):
    error: Fraction
    size: Fraction
    cost: Fraction
    disagreement: Fraction


def lost(winners: Sequence[Hashable], truth: Hashable, ties: str) -> Fraction:
    """The chance that the truth is not taken from among the winners. None may have won."""
    share = Fraction(winners.count(truth), len(winners) or 1)
    return Fraction({"split": 1 - share, "error": share < 1, "correct": share == 0}[ties])


def leaders(totals: dict[Hashable, Any]) -> list[Hashable]:
    return [answer for answer, total in totals.items() if total == max(totals.values())]


def counted(votes: Iterable[Vote]) -> Counter[Hashable]:
    return Counter(vote.answer for vote in votes if vote.answer is not None)


def label_loss(rule: str, truth: Hashable, ties: str, votes: Sequence[Vote]) -> Fraction:
    counts = counted(votes)
    cast = [vote for vote in votes if vote.answer is not None]
    top = max((vote.score for vote in cast), default=None)
    sums = {each: sum(vote.score for vote in cast if vote.answer == each) for each in counts}
    winners = {
        "vote": leaders(counts),
        "majority": leaders({truth: counts[truth], None: len(votes) - counts[truth]}),
        "oracle": [truth] if counts[truth] else [],
        "best_score": [vote.answer for vote in cast if vote.score == top],
        "score_vote": leaders(sums),
    }
    return lost(winners[rule], truth, ties)


def soft_loss(rule: str, truth: int, ties: str, profile: Sequence[Sequence[Fraction]]) -> Fraction:
    supports = map(POOLS[rule], zip(*profile, strict=True))
    return lost(leaders(dict(enumerate(supports))), truth, ties)


def over_subsets(loss: Callable[[Sequence[Any]], Fraction], votes: Sequence[Any], L: int) -> Any:
    return mean(map(loss, combinations(votes, min(L, len(votes)))))


def confidence(a: int, b: int) -> Fraction:
    """P(Beta(a + 1, b + 1) > 1/2): at most a of a + b + 1 uniform numbers are below 1/2."""
    return Fraction(sum(math.comb(a + b + 1, j) for j in range(a + 1)), 2 ** (a + b + 1))


def over_orders(stops: Stops, votes: Sequence[Vote], truth: Hashable, ties: str, L: int) -> Poll:
    in_full = leaders(counted(votes))

    def poll(order: Sequence[Vote]) -> Poll:
        for size in range(1, len(order) + 1):
            counts = counted(order[:size])
            a, b, *_ = sorted([*counts.values(), 0, 0], reverse=True)
            if stops(a, b, len(order) - size):
                break
        winners = leaders(counts)
        strays = [winner not in in_full for winner in winners] or [bool(in_full)]
        return Poll(
            lost(winners, truth, ties),
            Fraction(size),
            Fraction(sum(vote.cost for vote in order[:size])),
            Fraction(sum(strays), len(strays)),
        )

    return mean_poll(map(poll, permutations(votes, min(L, len(votes)))))


def mean_poll(polls: Iterable[Poll]) -> Poll:
    return Poll(*map(mean, zip(*polls, strict=True)))
