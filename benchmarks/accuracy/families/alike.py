"""Members that are alike: `Voters`, with and without rho, and the two patterns."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import product
from math import comb
from typing import Any

from scipy import stats

import fusionerr as fe
from benchmarks.accuracy import obvious
from benchmarks.accuracy.case import CALCULATOR, OUTCOME, Case, Cases, Obvious, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.independent import VAST
from benchmarks.accuracy.families.votes import counted, drawn_rule, needed
from benchmarks.accuracy.references.chances import Chances, tallied
from benchmarks.accuracy.references.counts import Split, beta_binomial, decided, listed
from benchmarks.accuracy.references.precision import Reading, as_decimal, real

Splitter = Callable[[Any, Reading], Split]

_POINTS = {
    "single": 10,
    "vote": 60,
    "majority": 10,
    "oracle": 30,
    "at_least": 20,
    "threshold": 15,
    "outcome": 15,
    "optimal": 20,
    "weighted": 10,
}


def voters(draws: Draws) -> Cases:
    def make(most: int) -> Any:
        L = draws.size(most)
        return fe.Voters(draws.accuracy(L), L)

    yield from _cases(draws, "Voters", make, _beta_binomial)


def correlated_voters(draws: Draws) -> Cases:
    def make(most: int) -> Any:
        L = draws.size(most)
        if L > 20_000:
            # Past a direct sum the reference integrates, which needs moderate shapes.
            L = max(L, 200_001)
            return fe.Voters(draws.inner_probability(), L, draws.magnitude(0.005, 0.9))
        return fe.Voters(draws.accuracy(L), L, draws.correlation())

    yield from _cases(draws, "Voters, rho", make, _beta_binomial)


def wrapped_voters(draws: Draws) -> Cases:
    """The same correlated voters in other words: with scores, as a population, and as a mixture."""

    def make(most: int) -> Any:
        a, b = draws.randint(1, 30), draws.randint(1, 30)
        return fe.Voters(Fraction(a, a + b), draws.size(min(most, 1001)), Fraction(1, a + b + 1))

    for case in list(_cases(draws, "", make, _beta_binomial))[::4]:
        p, L, rho = case.model.parameters.values()
        shapes = float(p * (1 / rho - 1)), float((1 - p) * (1 / rho - 1))
        items = fe.Population(fe.Voters(L=L), p=stats.beta(*shapes))
        scored = fe.Scored(case.model, right=stats.norm(1), wrong=stats.norm())
        for model in (scored, items, fe.Mixture([items, case.model], [0.3, 0.7])):
            row = type(model).__name__, OUTCOME if case.is_outcome else "rules on labels, of voters"
            yield Case(row, case.rule, model, case.truth, CALCULATOR)


def patterns(draws: Draws) -> Cases:
    def make(pattern: Any, most: int) -> Any:
        L = draws.size(most - 1) | 1
        if draws.random() < 0.7:
            return pattern(draws.probability(), L)
        # Where the vote's accuracy reaches 0 or 1, typed in decimals, or a hair to either side.
        L = draws.choice([L for L in (5, 25, 125) if most >= L])
        edge = Fraction(L + draws.sign(), 2 * L)
        hair = Fraction(draws.randint(-1, 1), 10 ** draws.randint(3, 15))
        return pattern(float(edge + hair), L)

    for pattern, step in ((fe.PatternOfSuccess, 1), (fe.PatternOfFailure, -1)):
        yield from _cases(draws, pattern.__name__, partial(make, pattern), partial(_pattern, step))


def _cases(draws: Draws, name: str, make: Callable[[int], Any], splitter: Splitter) -> Cases:
    for kind, points in _POINTS.items():
        for point in range(points):
            model = make(10 if kind == "weighted" else VAST)
            rule = drawn_rule(draws, kind, model.L)
            if kind in ("optimal", "weighted"):
                rule = fe.WeightedVote(draws.weights(model.L) if kind == "weighted" else None)
            if kind == "optimal" and point % 3 == 1:
                rule = "naive_bayes"
            truth = _TRUTHS.get(kind, partial(_counting, kind))
            yield Case(
                (name, OUTCOME if kind == "outcome" else rule_name(rule)),
                rule,
                model,
                partial(truth, rule, model, splitter),
                CALCULATOR,
                _obvious(kind, rule, model),
                digits=point % 10 == 0,
                grid=(50 if model.parameters.get("rho") else 2000) * (point % 10 == 1),
            )


def _beta_binomial(model: Any, read: Reading) -> Split:
    return beta_binomial(model.L, read(model.p), read(model.rho))


def _pattern(step: int, model: Any, read: Reading) -> Split:
    """The right votes number (L + step)/2, or else none or all, and p L on average."""
    L, usual, mean = model.L, (model.L + step) // 2, read(model.p) * model.L
    other = 0 if mean < usual else L
    share = (mean - usual) / (other - usual) if other != usual else Fraction(0)
    return listed({other: share} | {usual: 1 - share})


def _counting(kind: str, rule: Any, model: Any, splitter: Splitter, read: Reading) -> Chances:
    if kind == "single":
        return Chances(1 - read(model.p), 0, read(model.p))
    return counted(kind, rule, splitter(model, read), model.L)


def _optimal(_: Any, model: Any, splitter: Splitter, read: Reading) -> Chances:
    """Equal weights, with the sign of p - 1/2."""
    if model.p == 0.5:
        return Chances(0, 1, 0)
    wrong, tie, right, _ = decided(splitter(model, read), model.L, None)
    return Chances(wrong, tie, right) if model.p > 0.5 else Chances(right, tie, wrong)


def _weighted(rule: Any, model: Any, splitter: Splitter, read: Reading) -> Chances:
    """Given the number of right votes, each set of that many members is as likely as another."""
    split, L = splitter(model, read), model.L
    tails = [tuple(map(real, split(k))) for k in range(L + 2)]
    masses = [
        (tails[k + 1][0] - below if tails[k + 1][0] < above else above - tails[k + 1][1])
        / comb(L, k)
        for k, (below, above) in enumerate(tails[:-1])
    ]
    weights, outcomes = list(map(as_decimal, rule.weights)), []
    for signs in product((1, -1), repeat=L):
        margin = sum(sign * weight for sign, weight in zip(signs, weights, strict=True))
        outcomes.append((masses[signs.count(1)], 2 if margin == 0 else int(margin > 0)))
    return tallied(outcomes)


def _obvious(kind: str, rule: Any, model: Any) -> Obvious | None:
    if not isinstance(model, fe.Voters) or kind in ("single", "outcome", *_TRUTHS):
        return None
    p, L, rho, k = model.p, model.L, model.rho, needed(rule, model.L)
    if rho == 0:
        return obvious.counted("binom.cdf", lambda: stats.binom(L, p), L, k)
    if L > 20_000 or rho == 1 or p in (0, 1):
        return None
    strength = (1 - rho) / rho
    shapes = p * strength, (1 - p) * strength
    return obvious.counted("betabinom.cdf", lambda: stats.betabinom(L, *shapes), L, k)


_TRUTHS = {"optimal": _optimal, "weighted": _weighted}
