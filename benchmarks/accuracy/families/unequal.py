"""`UnequalVoters`, from one member to a million."""

from fractions import Fraction
from functools import cache, partial
from typing import Any

from scipy import stats

import fusionerr as fe
from benchmarks.accuracy import obvious
from benchmarks.accuracy.case import CALCULATOR, OUTCOME, Case, Cases, Obvious, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.votes import counted, drawn_rule, needed
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import poisson_binomial
from benchmarks.accuracy.references.labels import optimal_vote, weighted_vote
from benchmarks.accuracy.references.precision import Reading, as_decimal

_POINTS = {
    "single": 10,
    "vote": 40,
    "majority": 5,
    "oracle": 15,
    "at_least": 25,
    "threshold": 10,
    "outcome": 10,
}


def cases(draws: Draws) -> Cases:
    for kind, points in _POINTS.items():
        sizes = [draws.size(10_001) for _ in range(points)] + [10**6] * (kind == "vote")
        for point, L in enumerate(sizes):
            rule, accuracies = drawn_rule(draws, kind, L), _accuracies(draws, L)
            yield Case(
                ("UnequalVoters", OUTCOME if kind == "outcome" else rule_name(rule)),
                rule,
                fe.UnequalVoters(accuracies),
                partial(_counting, kind, rule, accuracies),
                CALCULATOR,
                None if kind in ("single", "outcome") else _obvious(rule, accuracies),
                digits=point % 5 == 0 and L <= 1001,
            )
    yield from _weighted(draws)


def _accuracies(draws: Draws, L: int) -> list[float]:
    """Up to 400 members all differ. Of more, all but some are equal, which the reference needs."""
    centre, width = draws.accuracy(L), draws.magnitude(1e-3, 0.3)
    makers = (
        draws.probability,
        draws.inner_probability,
        lambda: min(max(draws.gauss(centre, width), 1e-9), 1 - 1e-9),
    )
    make = draws.choice(makers)
    accuracies = [make() for _ in range(L if L <= 400 else 200)]
    accuracies += [centre] * (L - len(accuracies))
    draws.shuffle(accuracies)
    return accuracies


def _counting(kind: str, rule: Any, accuracies: list[float], read: Reading) -> Chances:
    exact = list(map(cache(read), accuracies))
    if kind == "single":
        mean = sum(exact, Fraction(0)) / len(exact)
        return Chances(1 - mean, 0, mean)
    return counted(kind, rule, poisson_binomial(exact), len(exact))


def _obvious(rule: Any, accuracies: list[float]) -> Obvious | None:
    """Its time grows as the square of L."""
    L = len(accuracies)
    if L > 1001:
        return None
    right_votes = partial(stats.poisson_binom, accuracies)
    return obvious.counted("poisson_binom.cdf", right_votes, L, needed(rule, L))


def _weighted(draws: Draws) -> Cases:
    sizes = [draws.size(20) for _ in range(30)]
    for point, L in enumerate([*sizes, 31, 40, 101, 1000]):
        accuracies, weights = _accuracies(draws, L), draws.weights(L, signed=True)
        if L >= 40:
            # Whole weights, or pairs of equal ones, keep the reference's list of sums short.
            pairs = [draws.random() for _ in range(20)] * 2
            weights = pairs if L == 40 else [draws.randint(1, 5) / 10 for _ in range(L)]
        yield Case(
            ("UnequalVoters", "WeightedVote(weights)"),
            fe.WeightedVote(weights),
            fe.UnequalVoters(accuracies),
            partial(_given, accuracies, weights),
            CALCULATOR,
            digits=point % 5 == 0,
        )
    for point, L in enumerate([*sizes, 31, 40]):
        accuracies = _accuracies(draws, L)
        if point % 3 == 0:
            # Odds of 2, 3, 4, 6 and 9 tie in products, as 2 × 3 = 6 and 3 × 3 = 9.
            accuracies = [draws.choice((0.75, 0.8, 0.9, 0.6, 0.4, 0.5, 0.25)) for _ in range(L)]
        elif L == 40:
            accuracies = [draws.uniform(0.3, 0.95) for _ in range(20)] * 2
        yield Case(
            ("UnequalVoters", "WeightedVote(), naive_bayes"),
            "naive_bayes" if point % 2 else fe.WeightedVote(),
            fe.UnequalVoters(accuracies),
            lambda read, accuracies=accuracies: optimal_vote(list(map(read, accuracies))),
            CALCULATOR,
            digits=point % 5 == 0,
        )


def _given(accuracies: list[float], weights: list[float], read: Reading) -> Chances:
    return weighted_vote(list(map(read, accuracies)), list(map(as_decimal, weights)))
