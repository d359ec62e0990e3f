"""Soft outputs on many classes, and members of unequal noise.

The routes are not the formulas'. An error among many classes is the sum of the rivals' chances to
win, and that of the minimum is taken over the greatest output.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import comb, factorial
from typing import Any

import numpy as np
from mpmath import inf, mp, mpf
from scipy import stats

import fusionerr as fe
from benchmarks.accuracy.case import EXTENDED, FROZEN, Case, Cases, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.noises import NOISES
from benchmarks.accuracy.families.votes import counted, least_votes, needed
from benchmarks.accuracy.references import laws
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import binomial
from benchmarks.accuracy.references.labels import plurality
from benchmarks.accuracy.references.precision import Reading, as_decimal, real
from benchmarks.accuracy.references.quadrature import integral

_RULES = ("single", "minimum", "maximum", "median", "vote", "oracle")
_LONG = [0.31, 0.18, 0.1, 0.09, 0.07, 0.06, 0.05, 0.04, 0.03, 0.025, 0.02, 0.012, 0.008, 0.005, 0]


def classes(draws: Draws) -> Cases:
    for rule, posteriors, name, scale, L in _points(draws):
        law, noise = NOISES[name].law, NOISES[name].model(None, scale, L)
        truth = partial(_raced, rule, posteriors, law, scale, L)
        model = fe.SoftMulticlass(posteriors, noise)
        digits = (rule, name, len(posteriors), L) == ("maximum", "uniform", 3, 9)
        row = "SoftMulticlass", rule_name(rule, two_classes=False)
        yield Case(row, rule, model, truth, EXTENDED, digits=digits)
    for rule in _RULES[:5]:
        scale, posteriors = draws.magnitude(1e-3, 1), draws.shares(3)
        model = fe.SoftMulticlass(posteriors, fe.Noise(stats.t(3, scale=scale), L=5))
        truth = partial(_raced, rule, posteriors, laws.STUDENT_3, scale, 5)
        yield Case(("SoftMulticlass(Noise)", rule), rule, model, truth, FROZEN)


def _points(draws: Draws) -> Iterator[tuple[Any, list[float], str, float, int]]:
    for name in NOISES:
        for rule in _RULES:
            sizes = (1, 2, 100, 10_000) if rule in ("minimum", "maximum") else (3, 5, 15)
            scale = draws.magnitude(*draws.choice([(0.003, 0.05), (0.05, 1), (1e-6, 1e3)]))
            scale = draws.magnitude(0.1, 1) if name == "uniform" else scale
            yield rule, draws.shares(draws.randint(2, 4)), name, scale, draws.choice(sizes)
    for name, L in (
        ("normal", 1000),
        ("cauchy", 7),
        ("uniform", 2),
        ("uniform", 6),
        ("laplace", 2),
    ):
        yield "average", [0.5, 0.3, 0.2], name, 0.11 if name == "uniform" else 0.02, L
    for rule in (*_RULES, "average"):
        # The two ranges barely overlap, with class 0 ahead and with it behind.
        yield rule, [0.6, 0.3, 0.1], "uniform", 0.150000000001, 9
        yield rule, [0.3, 0.6, 0.1], "uniform", 0.150000000001, 3
    others = ("majority", "average_clt", fe.AtLeast(2), fe.ThresholdVote(0.3), fe.WeightedAverage())
    for rule in (*others, fe.WeightedAverage(draws.weights(8))):
        yield rule, [0.45, 0.3, 0.15, 0.1], "normal", draws.magnitude(0.01, 0.3), 8
    yield "vote", [0.5, 0.3, 0.2], "normal", 0.002, 5
    yield "maximum", [0.3] + [0.0007] * 500 + [0.001] * 350 + [0] * 149, "normal", 0.02, 9
    yield "median", _LONG, "normal", 0.01, 3
    yield "vote", _LONG, "cauchy", 1e-6, 3
    yield "vote", _LONG, "uniform", 0.1, 3


def _raced(rule: Any, given: Any, law: laws.Law, scale: float, L: int, read: Reading) -> Chances:
    posteriors, fused = [read(p) for p in given], _fused(rule, law, L)

    def wins(own: Fraction) -> mpf:
        others = Counter(posteriors) - Counter([own])
        leads = [(real((own - p) / read(scale)), n) for p, n in others.items()]
        low, high = fused.marks[0], fused.marks[-1]
        # Under normal noise the integrand has one peak and no kink.
        marked = [min(leads)] if law is laws.NORMAL else leads
        cuts = [*fused.marks, *(mark - lead for lead, _ in marked for mark in fused.marks)]
        return integral(
            lambda x: fused.density(x) * mp.fprod(fused.below(x + d) ** n for d, n in leads),
            [cut for cut in cuts if low <= cut <= high],
        )

    chances = {own: wins(own) for own in {*posteriors}}
    right, *rivals = (chances[own] for own in posteriors)
    wrong = mp.fsum(rivals)
    if rule == "vote" or isinstance(rule, fe.ThresholdVote):
        shares = [_fraction(share) for share in (right, *rivals)]
        if rule == "vote":
            return plurality(shares, L)
        lost, tie, won, _ = plurality(shares, L, least_votes(rule, L))
        return Chances(lost + tie, 0, won)
    if rule in ("oracle", "majority") or isinstance(rule, fe.AtLeast):
        return counted("", rule, binomial(L, right, wrong), L)
    return Chances(wrong, 0, right)


def _fraction(share: mpf) -> Fraction:
    """Smaller shares than these are not seen in a float."""
    return Fraction(mp.nstr(share, 35)) if share > mpf("1e-4000") else Fraction(0)


def _fused(rule: Any, law: laws.Law, L: int) -> laws.Law:
    """The density and the lower tail of a class's fused noise."""
    f, F, S = law.density, law.below, law.above
    if isinstance(rule, fe.WeightedAverage):
        weights = [real(as_decimal(weight)) for weight in rule.weights or [1] * L]
        return _mean(law, mp.fsum(weights) ** 2 / mp.fdot(weights, weights))
    if rule in ("average", "average_clt"):
        return _mean(law, L)
    if rule == "maximum":
        return replace(law, density=lambda x: L * f(x) * F(x) ** (L - 1), lower=lambda x: F(x) ** L)
    if rule == "minimum":
        return replace(
            law,
            density=lambda x: L * f(x) * S(x) ** (L - 1),
            lower=lambda x: -mp.expm1(L * mp.log1p(-F(x))),
        )
    if rule != "median":
        return law
    m = L // 2

    def lower(x: mpf) -> mpf:
        p, q = F(x), S(x)
        return mp.fsum(comb(L, k) * p**k * q ** (L - k) for k in range(m + 1, L + 1))

    return replace(
        law, density=lambda x: L * comb(L - 1, m) * f(x) * (F(x) * S(x)) ** m, lower=lower
    )


def _mean(law: laws.Law, L: Any) -> laws.Law:
    def even(density: Callable[[mpf], mpf], tail: Callable[[mpf], mpf], marks: Any) -> laws.Law:
        return replace(
            law,
            density=lambda x: density(abs(x)),
            lower=lambda x: tail(-x) if x < 0 else 1 - tail(x),
            marks=marks,
        )

    def spline(power: int, x: mpf) -> mpf:
        t = L * (1 - x) / 2
        terms = ((-1) ** k * comb(L, k) * (t - k) ** power for k in range(int(t) + 1))
        return mp.fsum(terms) / factorial(power)

    if law is laws.UNIFORM:
        knots = tuple(mpf(2 * k) / L - 1 for k in range(L + 1))
        return even(lambda x: L * spline(L - 1, x) / 2, partial(spline, L), knots)
    if law is laws.NORMAL:
        root = mp.sqrt(L)
        return even(lambda x: root * mp.npdf(root * x), lambda x: mp.ncdf(-root * x), law.marks)
    if law is laws.LAPLACE:
        assert L == 2
        return even(
            lambda x: (0.5 + x) * mp.exp(-2 * x), lambda x: (1 + x) * mp.exp(-2 * x) / 2, law.marks
        )
    return law


def members(draws: Draws) -> Cases:
    least = fe.WeightedAverage()
    for point in range(24):
        L, scale = draws.choice((2, 3, 4, 5, 14, 25)), draws.magnitude(0.002, 1)
        sigmas = [scale * draws.magnitude(0.3, 3) for _ in range(L)]
        biases = [draws.sign() * scale * draws.magnitude(0.01, 1) for _ in range(L)]
        model = partial(fe.UnequalNormal, draws.inner_probability(), sigmas, biases=biases)
        rho = draws.choice((0, draws.inner_probability(), 1 - 1e-9, -0.99 / (L - 1)))
        chain = draws.magnitude(0.1, 0.999) ** abs(np.subtract.outer(range(L), range(L)))
        mean = "average" if point else "average_clt"
        for rule in ("single", mean, fe.WeightedAverage(draws.weights(L)), least):
            yield _case(rule, model(rho=chain if point % 2 else rho), _linear)
        if point < 10 and L < 25:
            rho = (0, 1, 1e-6, draws.inner_probability(), 0.999)[point % 5]
            other = (draws.at_least(L), draws.threshold(), "oracle", "majority")[point % 4]
            for rule in ("median" if L % 2 else "vote", other):
                yield _case(rule, model(rho=rho), _counted)
        if point < 8 and L < 15:
            yield _case(("minimum", "maximum")[point % 2], model(), _extremes)
    for p, rho in ((0.6, 0), (0.9, 0), (0.97, 0)):
        many = fe.UnequalNormal(p, np.resize([0.01, 0.3, 0.05], 161), rho=rho)
        yield _case("vote", many, _counted)
    yield _case("median", fe.UnequalNormal(0.99, [0.01, 0.02, 0.03], rho=0.5), _counted)
    yield _case("minimum", fe.UnequalNormal(0.6, [1e-4, 0.02, 1], biases=[-0.3, 0, 0.1]), _extremes)


def _case(rule: Any, model: Any, truth: Callable[..., Chances]) -> Case:
    name = "WeightedAverage()" if rule == fe.WeightedAverage() else rule_name(rule)
    return Case(("UnequalNormal", name), rule, model, partial(truth, rule, model), EXTENDED)


def _numbers(model: Any, read: Reading) -> tuple[mpf, list[mpf], list[mpf]]:
    sigmas, biases = ([real(read(x)) for x in xs.tolist()] for xs in (model.sigmas, model.biases))
    return real(Fraction(1, 2) - read(model.p)), sigmas, biases


def _linear(rule: Any, model: Any, read: Reading) -> Chances:
    z, sigmas, biases = _numbers(model, read)
    if rule == "single":
        scores = [(z - b) / sigma for sigma, b in zip(sigmas, biases, strict=True)]
        wrong, right = (mp.fsum(mp.ncdf(side * t) for t in scores) / model.L for side in (1, -1))
        return Chances(wrong, 0, right)
    given = np.where(np.eye(model.L), 1, model.rho).tolist()
    correlations = mp.matrix([[real(read(rho)) for rho in row] for row in given])
    covariance, b = mp.diag(sigmas) * correlations * mp.diag(sigmas), mp.matrix(biases)
    weights = mp.ones(model.L, 1)
    if rule == fe.WeightedAverage():
        weights = mp.lu_solve(covariance + b * b.T, weights)
    elif isinstance(rule, fe.WeightedAverage):
        weights = mp.matrix([real(read(weight)) for weight in rule.weights])
    weights /= mp.fsum(weights)
    score = (z - mp.fdot(weights, b)) / mp.sqrt(mp.fdot(weights, covariance * weights))
    return Chances(mp.ncdf(score), 0, mp.ncdf(-score))


def _counted(rule: Any, model: Any, read: Reading) -> Chances:
    z, sigmas, biases = _numbers(model, read)
    L, rho = model.L, real(read(model.rho))
    edges = sorted((z - b) / sigma for sigma, b in zip(sigmas, biases, strict=True))
    k = None if rule == "median" else needed(rule, L)
    to_tie, to_win = ((L + 1) // 2, L // 2 + 1) if k is None else (k, k)
    parts = (range(to_tie), range(to_tie, to_win), range(to_win, L + 1))

    def given(counts: range, u: mpf) -> mpf:
        masses = np.array([mpf(1)])
        for edge, n in Counter(edges).items():
            score = (edge - mp.sqrt(rho) * u) / mp.sqrt(1 - rho)
            q, p = mp.ncdf(score), mp.ncdf(-score)
            masses = np.convolve(masses, [comb(n, k) * p**k * q ** (n - k) for k in range(n + 1)])
        return mp.fsum(masses[k] for k in counts)

    def chance(counts: range) -> mpf:
        if not counts or rho == 0:
            return given(counts, mpf(0)) if counts else mpf(0)
        low, high = ([-inf, *edges, inf][k] for k in (counts.start, counts.stop))
        if rho == 1:
            return mp.ncdf(high) - mp.ncdf(low) if low < 0 else mp.ncdf(-low) - mp.ncdf(-high)
        cuts = [-inf, 0, inf, *([low, high] if rho > 0.5 else [])]
        return integral(lambda u: mp.npdf(u) * given(counts, u), cuts)

    return Chances(*map(chance, parts))


def _extremes(rule: Any, model: Any, read: Reading) -> Chances:
    """The greatest error is some y. The rule errs if another is below both y and 2z - y."""
    z, sigmas, biases = _numbers(model, read)

    def greatest(z: mpf, biases: list[mpf], y: mpf) -> mpf:
        # The chances that all so far are between, or not; and their densities with one at y.
        between, outside, at_between, at_outside = mpf(1), mpf(0), mpf(0), mpf(0)
        for sigma, b in zip(sigmas, biases, strict=True):
            below, density = mp.ncdf(y, b, sigma), mp.npdf(y, b, sigma)
            low = mp.ncdf(min(y, 2 * z - y), b, sigma)
            at_outside = at_outside * below + at_between * low + outside * density
            at_between = at_between * (below - low) + between * density
            outside, between = outside * below + between * low, between * (below - low)
        return at_outside + at_between * (y < z)

    def wrong(z: mpf, biases: list[mpf]) -> mpf:
        narrowest = biases[sigmas.index(min(sigmas))]
        cuts = [-inf, z, inf, narrowest, 2 * z - narrowest]
        return integral(partial(greatest, z, biases), cuts)

    return Chances(wrong(z, biases), 0, wrong(-z, [-b for b in biases]))
