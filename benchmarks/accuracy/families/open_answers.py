"""Answers from an open set, with blanks."""

import math
from collections import Counter
from fractions import Fraction
from functools import partial
from typing import Any

import fusionerr as fe
from benchmarks.accuracy.case import EXTENDED, OUTCOME, Case, Cases, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.votes import counted, drawn_rule, least_votes
from benchmarks.accuracy.references import ewens
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import listed
from benchmarks.accuracy.references.precision import Reading

_COUNTED = ("single", "majority", "oracle", "at_least")


def cases(draws: Draws) -> Cases:
    sizes = [*(draws.size(200) for _ in range(60)), 500, 1000]
    for point, L in enumerate(sizes):
        model = _model(draws, L)
        truth = partial(_vote, model)
        options: Any = {"digits": point % 6 == 0 and L < 200, "grid": 20 * (point % 6 == 1)}
        yield Case(("OpenAnswers", "vote"), "vote", model, truth, EXTENDED, **options)
    for point, kind in enumerate(_COUNTED * 12):
        model = _model(draws, draws.size(300))
        rule = drawn_rule(draws, kind, model.L)
        row, truth = ("OpenAnswers", rule_name(rule, False)), partial(_counted, kind, rule, model)
        yield Case(row, rule, model, truth, EXTENDED, digits=point < 8)
    for point in range(20):
        L, rule = draws.size(16), draws.threshold()
        model = _model(draws, L).replace(agreement=draws.inner_probability())
        row = ("OpenAnswers", OUTCOME if point % 2 else rule_name(rule))
        truth = partial(_endings, rule, model)
        yield Case(row, rule, model, truth, EXTENDED, ties=("error",))
    yield from _limits(draws)


def _model(draws: Draws, L: int) -> Any:
    if L >= 500:
        p, agreement, blank = (draws.inner_probability() for _ in range(3))
        return fe.OpenAnswers(p, agreement, L, draws.choice((0, 0.1)), blank)
    rho, blank = draws.choice((0, draws.correlation())), draws.choice((0, draws.probability()))
    return fe.OpenAnswers(draws.probability(), draws.probability(), L, rho, blank)


def _vote(model: Any, read: Reading) -> Chances:
    masses = ewens.outcomes(model.L, *map(read, (model.p, model.rho, model.blank)))
    return ewens.vote(masses, read(model.agreement))


def _endings(rule: Any, model: Any, read: Reading) -> Chances:
    masses = ewens.outcomes(model.L, *map(read, (model.p, model.rho, model.blank)))
    return ewens.endings(masses, read(model.agreement), least_votes(rule, model.L))


def _counted(kind: str, rule: Any, model: Any, read: Reading) -> Chances:
    L = 1 if kind == "single" else model.L
    right: Any = Counter()
    for (k, _), mass in ewens.outcomes(L, *map(read, (model.p, model.rho, model.blank))).items():
        right[k] += mass
    return counted(kind, "vote" if kind == "single" else rule, listed(right), L)


def _limits(draws: Draws) -> Cases:
    row = ("OpenAnswers", "vote, L = ∞")
    for _ in range(14):
        p = draws.choice((0.25, 0.5 - draws.magnitude(1e-12, 0.1), draws.uniform(0.17, 0.5)))
        agreement = draws.choice((0.999, draws.inner_probability(), draws.magnitude(0.02, 1)))
        model = fe.OpenAnswers(p, min(max(agreement, 0.02), 0.999), math.inf)
        yield Case(row, "vote", model, partial(_limit, model), EXTENDED)
    for _ in range(10):
        a, alpha = (Fraction(str(draws.magnitude(0.2, most))) for most in (30, 100))
        model = fe.OpenAnswers(a / (a + alpha), 1 / (1 + alpha), math.inf, 1 / (1 + a + alpha))
        truth = partial(_gamma_limit, a, alpha)
        yield Case(row, "vote", model, truth, EXTENDED)


def _limit(model: Any, read: Reading) -> Chances:
    return ewens.limit(read(model.p), read(model.agreement))


def _gamma_limit(a: Fraction, alpha: Fraction, read: Reading) -> Chances:
    return ewens.gamma_limit(a, alpha)
