"""Normal noise with rho, as it is and clipped."""

from fractions import Fraction
from functools import partial
from typing import Any

from mpmath import mp

import fusionerr as fe
from benchmarks.accuracy import obvious
from benchmarks.accuracy.case import EXTENDED, Case, Cases, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.independent import counts_votes, quorum, sized
from benchmarks.accuracy.references import shared
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import decided
from benchmarks.accuracy.references.laws import NORMAL
from benchmarks.accuracy.references.precision import Reading, real

_POINTS = {
    "single": 10,
    "minimum": 5,
    "maximum": 3,
    "median": 8,
    "vote": 10,
    "majority": 2,
    "oracle": 8,
    "at_least": 5,
}
_CLIPPED_POINTS = {
    "single": 1,
    "minimum": 2,
    "maximum": 1,
    "median": 3,
    "vote": 1,
    "majority": 1,
    "oracle": 1,
    "at_least": 1,
}


def cases(draws: Draws) -> Cases:
    yield from _mixtures(draws, _POINTS, clipped=False)
    yield from _pools(draws)
    yield from _mixtures(draws, _CLIPPED_POINTS, clipped=True)


def _mixtures(draws: Draws, kinds: dict[str, int], clipped: bool) -> Cases:
    for kind, points in kinds.items():
        for point in range(points):
            rule, L = sized(draws, kind)
            (p, sigma), rho = draws.place(1), draws.correlation()
            model = fe.Normal(p, sigma, L, rho)
            counting = counts_votes(rule, L)
            name = rule_name(rule)
            if clipped:
                yield Case(
                    ("Clipped(Normal), rho", "those that count votes" if counting else name),
                    rule,
                    fe.Clipped(model),
                    partial(_mixture, rule, model, clipped),
                    EXTENDED,
                )
                continue
            plain = obvious.shared_noise((0.5 - p) / sigma, rho, *quorum(rule, L))
            yield Case(
                ("Normal, rho", name),
                rule,
                model,
                partial(_mixture, rule, model, clipped),
                EXTENDED,
                plain if kind in ("vote", "majority", "oracle", "at_least") else None,
                digits=kind in ("single", "vote", "oracle") and point == 2,
                grid=20 * (point == 1),
            )


def _mixture(rule: Any, model: Any, clipped: bool, read: Reading) -> Chances:
    rho, sigma, L = read(model.rho), read(model.sigma), model.L
    z = real((Fraction(1, 2) - read(model.p)) / sigma)
    if rho == 1 or L == 1 or rule == "single":
        return Chances(NORMAL.below(z), 0, NORMAL.above(z))
    parts = mp.sqrt(real(rho)), mp.sqrt(real(1 - rho))
    if counts_votes(rule, L):
        return decided(shared.right_votes(z, L, *parts), *quorum(rule, L))
    pair = shared.middle_pair if rule == "median" else shared.midrange
    return pair(z, L, *parts, real(1 / (2 * sigma)) if clipped else mp.inf)


def _pools(draws: Draws) -> Cases:
    """Linear rules, whose rho may be 0, or negative down to -1/(L - 1)."""
    for point in range(60):
        kind = ("average", "average_clt", "weighted")[point % 3]
        L = draws.size(30 if kind == "weighted" else 10**5)
        rho = draws.choice((draws.correlation(), -draws.inner_probability() / max(L - 1, 1), 0))
        if point % 4 == 0:
            L = draws.choice((2, 3, 5, 6, 11, 21))
            rho = -1 / (L - 1) + draws.choice((0, draws.magnitude(1e-12, 1e-3)))
        weights = draws.weights(L) if kind == "weighted" else None
        rule = kind if weights is None else fe.WeightedAverage(weights)
        model = fe.Normal(*draws.place(L), L, rho)
        z = (0.5 - model.p) / model.sigma
        yield Case(
            ("Normal, rho", rule_name(rule)),
            rule,
            model,
            partial(_pool, weights, model),
            EXTENDED,
            None if weights else obvious.normal_sum(z, L, max(1 + (L - 1) * rho, 1e-300)),
            digits=point % 5 == 0,
        )


def _pool(weights: list[float] | None, model: Any, read: Reading) -> Chances:
    total = squares = model.L
    if weights is not None:
        total, squares = sum(map(read, weights)), sum(read(weight) ** 2 for weight in weights)
    rho, edge = read(model.rho), read(model.p) - Fraction(1, 2)
    variance = read(model.sigma) ** 2 * ((1 - rho) * squares + rho * total**2)
    if variance <= 0:
        return Chances(int(edge < 0), int(edge == 0), int(edge > 0))
    z = -real(total * edge) / mp.sqrt(real(variance))
    return Chances(NORMAL.below(z), 0, NORMAL.above(z))
