"""Normal noise over items: of several kinds, or with a parameter that varies."""

from functools import partial
from itertools import product
from typing import Any

from mpmath import mp, mpf
from scipy import stats

import fusionerr as fe
from benchmarks.accuracy.case import EXTENDED, FROZEN, Case, Cases
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.independent import Members, sized
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.laws import NORMAL
from benchmarks.accuracy.references.precision import Reading, real
from benchmarks.accuracy.references.quadrature import integral

_NAMES = ("single", "minimum", "maximum", "average", "average_clt", "median", "vote", "majority")
#: Each kind of rule, and the rule whose reference it has.
_RULES = {name: name for name in (*_NAMES, "oracle", "at_least")}
_RULES |= {"unanimity": "oracle", "weighted": "average"}


def cases(draws: Draws) -> Cases:
    for kind, point in product(_RULES, range(4)):
        rule, L = sized(draws, _RULES[kind], 30 if kind == "weighted" else 1000)
        places = [draws.place(L) for _ in range(12 if point == 3 else 2)]
        weights = draws.shares(len(places)) if point % 2 else [1] * len(places)
        if point % 2:
            model = fe.Mixture([fe.Normal(*place) for place in places], weights, L)
        else:
            model = fe.Population(
                fe.Normal(L=L), **dict(zip(("p", "sigma"), zip(*places, strict=True), strict=True))
            )
        truth = partial(_kinds, fe.AtLeast(L) if kind == "unanimity" else rule, places, weights, L)
        rule = {
            "unanimity": fe.ThresholdVote(1),
            "weighted": fe.WeightedAverage([2] * min(L, 30)),
        }.get(kind, rule)
        row = (type(model).__name__, "kinds or items, any rule")
        yield Case(row, rule, model, truth, EXTENDED, digits=point == 1 and rule == "vote")
    for _ in range(12):
        L, sigma = draws.size(10**5), draws.magnitude(1e-3, 10)
        shapes = draws.magnitude(0.3, 300), draws.magnitude(1, 10)
        model = fe.Population(fe.Normal(sigma=sigma, L=L), p=stats.beta(*shapes))
        truth = partial(_beta_posteriors, shapes, sigma, L)
        yield Case(("Population", "average, beta p"), "average", model, truth, EXTENDED)
    for _ in range(8):
        L, p = draws.size(10**5), draws.inner_probability()
        shape, scale = draws.magnitude(1, 30), draws.magnitude(1e-3, 0.1)
        model = fe.Population(fe.Normal(p, L=L), sigma=stats.gamma(shape, scale=scale))
        truth = partial(_gamma_spreads, shape, scale, p, L)
        yield Case(("Population", "average, gamma σ"), "average", model, truth, FROZEN)


def _sides(p: mpf, sigma: mpf, L: int) -> tuple[mpf, mpf]:
    z = mp.sqrt(L) * (0.5 - p) / sigma
    return NORMAL.below(z), NORMAL.above(z)


def _kinds(rule: Any, places: list[Any], weights: list[float], L: int, read: Reading) -> Chances:
    parts = [Members(NORMAL, stats.norm, *place, L).truth(rule, read)[:3] for place in places]
    shares = [real(read(weight) / sum(map(read, weights))) for weight in weights]
    return Chances(*(mp.fdot(shares, map(real, side)) for side in zip(*parts, strict=True)))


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
