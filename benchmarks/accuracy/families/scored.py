"""The best score among L votes.

Where F = G^c, the top one of k right and m wrong votes is wrong with chance m / (m + c k), so the
error is a sum with no integral. Other scores are integrated in mpmath.
"""

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from mpmath import mp, mpf
from scipy import stats

import fusionerr as fe
from benchmarks.accuracy.case import FROZEN, Case, Cases
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.references import ewens
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.precision import Reading, quick, real
from benchmarks.accuracy.references.quadrature import integral

Masses = dict[tuple[int, int], Decimal]


def cases(draws: Draws) -> Cases:
    def case(family: str, model: Any, truth: Callable[..., Chances]) -> Case:
        row = (f"Scored({family})", "best_score")
        return Case(row, "best_score", model, truth, FROZEN, ties=("split",))

    for point in range(100):
        p, rho = draws.probability(), draws.correlation() * (point % 2)
        if point < 60:
            inner, masses = fe.Voters(p, draws.size(10**5), rho), _urn
        elif point < 85:
            inner, masses = fe.OpenAnswers(p, 0.5, draws.size(60), rho, draws.probability()), _open
        else:
            accuracies = [draws.probability() for _ in range(draws.size(200))]
            inner, masses = fe.UnequalVoters(accuracies), _unequal
        c, right, wrong = _powers(draws)
        model = fe.Scored(inner, right=right, wrong=wrong)
        yield case(inner.family, model, partial(_by_counts, partial(masses, inner), c))
    for _ in range(30):
        inner = fe.Voters(draws.inner_probability(), draws.size(10**5))
        shift, scale = draws.choice((1, 1, -1)) * draws.magnitude(0.1, 30), draws.magnitude(0.3, 3)
        model = fe.Scored(inner, right=stats.norm(shift, scale), wrong=stats.norm())
        yield case("Voters", model, partial(_normal, inner, shift, scale))


def _powers(draws: Draws) -> tuple[Callable[[], mpf], Any, Any]:
    """c, and two distributions with F = G^c: bounded, or with a light or a heavy upper tail.

    With a larger c, the top of 100,000 bounded scores is refused as too near to the end.
    """
    c, shift = draws.magnitude(0.2, 8), draws.sign() * draws.magnitude(0.01, 30)
    return draws.choice(
        (
            (lambda: mpf(c), stats.powerlaw(c), stats.uniform()),
            (lambda: mp.exp(shift), stats.gumbel_r(shift), stats.gumbel_r()),
            (lambda: mpf(c) ** 2, stats.invweibull(2, scale=c), stats.invweibull(2)),
        )
    )


def _by_counts(masses: Callable[[Reading], Masses], c: Any, read: Reading) -> Chances:
    weight, wrong, right = Decimal(str(c())), Decimal(0), Decimal(0)
    for (k, m), mass in masses(read).items():
        wrong += mass * m / (m + weight * k) if k else mass
        right += mass * weight * k / (m + weight * k) if k else 0
    return Chances(wrong, 0, right)


def _urn(model: Any, read: Reading) -> Masses:
    L, p, rho = model.L, read(model.p), read(model.rho)
    if rho == 1 or p in (0, 1):
        return {(L, 0): quick(p), (0, L): quick(1 - p)}
    a, b, step = (quick(Fraction(each)) for each in (p * (1 - rho), (1 - p) * (1 - rho), rho))
    terms = [Decimal(1)]
    for k in range(L):
        terms.append(terms[-1] * (a + k * step) * (L - k) / ((b + (L - k - 1) * step) * (k + 1)))
    total = sum(terms)
    return {(k, L - k): term / total for k, term in enumerate(terms)}


def _open(model: Any, read: Reading) -> Masses:
    return ewens.outcomes(model.L, *map(read, (model.p, model.rho, model.blank)))


def _unequal(model: Any, read: Reading) -> Masses:
    masses = [Decimal(1)]
    for p in map(read, model.accuracies.tolist()):
        pairs = zip([*masses, 0], [0, *masses], strict=True)
        masses = [same * quick(1 - p) + fewer * quick(p) for same, fewer in pairs]
    return {(k, model.L - k): mass for k, mass in enumerate(masses)}


def _normal(model: Any, shift: float, scale: float, read: Reading) -> Chances:
    p, L = real(read(model.p)), model.L

    def side(share: mpf, mean: float, deviation: float) -> mpf:
        def density(x: mpf) -> mpf:
            if abs(x) > 1e4:
                return mpf(0)
            below = p * mp.ncdf(x, shift, scale) + (1 - p) * mp.ncdf(x)
            return mp.npdf(x, mean, deviation) * below ** (L - 1)

        return L * share * integral(density, [-mp.inf, 0, shift / 2, shift, mp.inf], mpf(1e-14))

    return Chances(side(1 - p, 0, 1), 0, side(p, shift, scale))
