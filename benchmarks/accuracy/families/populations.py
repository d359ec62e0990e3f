"""The average of normal noise over items: of several kinds, or with a parameter that varies."""

from functools import partial
from typing import Any

from mpmath import mp, mpf
from scipy import stats

import fusionerr as fe
from benchmarks.accuracy.case import FROZEN, OTHER_NOISES, Case, Cases
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.laws import NORMAL
from benchmarks.accuracy.references.precision import Reading, real
from benchmarks.accuracy.references.quadrature import integral


def cases(draws: Draws) -> Cases:
    for point in range(12):
        L = draws.size(10**5)
        places = [draws.place(L) for _ in range(draws.choice((2, 3, 40)))]
        weights = draws.shares(len(places))
        model = fe.Mixture([fe.Normal(*place) for place in places], weights, L)
        truth = partial(_kinds, places, weights, L)
        yield Case(("Mixture", "average"), "average", model, truth, OTHER_NOISES, digits=point < 2)
    for _ in range(12):
        L, sigma = draws.size(10**5), draws.magnitude(1e-3, 10)
        shapes = draws.magnitude(0.3, 300), draws.magnitude(1, 10)
        model = fe.Population(fe.Normal(sigma=sigma, L=L), p=stats.beta(*shapes))
        truth = partial(_beta_posteriors, shapes, sigma, L)
        yield Case(("Population", "average, beta p"), "average", model, truth, OTHER_NOISES)
    for _ in range(8):
        L, p = draws.size(10**5), draws.inner_probability()
        shape, scale = draws.magnitude(1, 30), draws.magnitude(1e-3, 0.1)
        model = fe.Population(fe.Normal(p, L=L), sigma=stats.gamma(shape, scale=scale))
        truth = partial(_gamma_spreads, shape, scale, p, L)
        yield Case(("Population", "average, gamma σ"), "average", model, truth, FROZEN)


def _sides(p: mpf, sigma: mpf, L: int) -> tuple[mpf, mpf]:
    z = mp.sqrt(L) * (0.5 - p) / sigma
    return NORMAL.below(z), NORMAL.above(z)


def _kinds(places: list[Any], weights: list[float], L: int, read: Reading) -> Chances:
    sides = [_sides(real(read(p)), real(read(sigma)), L) for p, sigma in places]
    shares = [real(read(weight) / sum(map(read, weights))) for weight in weights]
    wrong, right = (mp.fdot(shares, side) for side in zip(*sides, strict=True))
    return Chances(wrong, 0, right)


def _beta_posteriors(shapes: Any, sigma: float, L: int, read: Reading) -> Chances:
    a, b, spread = (real(read(number)) for number in (*shapes, sigma))

    def weighed(side: int, p: mpf) -> mpf:
        return p ** (a - 1) * (1 - p) ** (b - 1) * _sides(p, spread, L)[side]

    cuts = [mpf(0), mpf(0.5), mpf(1)]
    wrong, right = (integral(partial(weighed, side), cuts) / mp.beta(a, b) for side in (0, 1))
    return Chances(wrong, 0, right)


def _gamma_spreads(shape: float, scale: float, p: float, L: int, read: Reading) -> Chances:
    k, unit, posterior = (real(read(number)) for number in (shape, scale, p))

    def weighed(side: int, x: mpf) -> mpf:
        return x ** (k - 1) * mp.exp(-x) * _sides(posterior, unit * x, L)[side]

    cuts = [mpf(0), mp.inf]
    wrong, right = (integral(partial(weighed, side), cuts) / mp.gamma(k) for side in (0, 1))
    return Chances(wrong, 0, right)
