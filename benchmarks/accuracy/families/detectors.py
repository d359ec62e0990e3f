"""`Detectors`: on each class the number of right votes is binomial or beta-binomial."""

from bisect import bisect_left
from fractions import Fraction
from functools import partial
from typing import Any

from mpmath import mp

import fusionerr as fe
from benchmarks.accuracy.case import EXTENDED, Case, Cases, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.independent import VAST
from benchmarks.accuracy.families.votes import counted, drawn_rule
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import beta_binomial, decided
from benchmarks.accuracy.references.precision import Reading, as_decimal, real

_COUNTING = ("vote", "majority", "oracle", "at_least", "threshold")


def cases(draws: Draws) -> Cases:
    for point in range(20):
        rho = draws.correlation() if point % 2 else 0
        L = draws.size(2000 if rho else VAST)
        s, t, prevalence = (draws.inner_probability() for _ in range(3))
        # Members that are as good on one class as on the other make naive Bayes tie.
        model = fe.Detectors(*((s, t, L, prevalence) if point % 5 else (s, s, L, 0.5)), rho)
        own = [fe.KOutOfN(draws.randint(1, L)), "naive_bayes", fe.WeightedVote(), "single"]
        counting = (drawn_rule(draws, name, L) for name in _COUNTING)
        for rule in (*own, "until_settled", *counting):
            row = "Detectors", rule_name(rule)
            yield Case(row, rule, model, partial(_truth, rule, model), EXTENDED, digits=point < 2)


def _truth(rule: Any, model: Any, read: Reading) -> Chances:
    negative, positive = (_on_class(rule, model, read, truth)[:3] for truth in (0, 1))
    share, rest = real(read(model.prevalence)), real(1 - read(model.prevalence))
    pairs = zip(negative, positive, strict=True)
    return Chances(*(rest * real(a) + share * real(b) for a, b in pairs))


def _on_class(rule: Any, model: Any, read: Reading, truth: int) -> Chances:
    L, p = model.L, read(model.sensitivity if truth else model.specificity)
    if rule == "single":
        return Chances(1 - p, 0, p)
    if rule not in ("naive_bayes", fe.WeightedVote()):
        split = beta_binomial(L, p, read(model.rho))
        if isinstance(rule, fe.KOutOfN):
            return decided(split, L, rule.k if truth else L - rule.k + 1)
        return counted("", "vote" if rule == "until_settled" else rule, split, L)
    s, t, prior = map(as_decimal, (model.sensitivity, model.specificity, model.prevalence))
    s, t, prior = (s, t, prior) if truth else (t, s, 1 - prior)
    if rule != "naive_bayes":
        s = t = prior * s + (1 - prior) * t
    if s + t < 1:
        s, t, p = 1 - s, 1 - t, 1 - p
    split = beta_binomial(L, p, read(model.rho))
    (wrong, not_wrong), (not_right, right) = (map(real, split(k)) for k in _votes(L, s, t, prior))
    return Chances(wrong, not_right - wrong if wrong < right else not_wrong - right, right)


def _votes(L: int, s: Fraction, t: Fraction, prior: Fraction) -> list[int]:
    """The fewest right votes with which the true class is level, and with which it is ahead."""
    ratios = prior / (1 - prior), s / (1 - t), (1 - s) / t
    start, gain, loss = (mp.log(real(ratio)) for ratio in ratios)
    return [
        bisect_left(range(L + 1), margin, key=lambda n: start + n * gain + (L - n) * loss)
        for margin in (-1e-20, 1e-20)
    ]
