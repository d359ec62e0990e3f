"""`Noise` with skewed, bounded and heavy-tailed distributions of scipy.stats."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from scipy import stats

import fusionerr as fe
from benchmarks.accuracy.case import CONVOLUTION, FROZEN, Case, Cases, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.independent import Members, sized
from benchmarks.accuracy.references import laws
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.lattice import sum_below
from benchmarks.accuracy.references.precision import Reading, as_binary, real, right_to

DISTRIBUTIONS = (
    (laws.STUDENT_3, stats.t(3)),
    (laws.EXPONENTIAL, stats.expon()),
    (laws.GAMMA_HALF, stats.gamma(0.5)),
    (laws.GAMMA_3, stats.gamma(3)),
    (laws.LOGNORMAL, stats.lognorm(1)),
    (laws.GUMBEL, stats.gumbel_r()),
    (laws.PARETO, stats.pareto(1.5)),
    (laws.LEVY, stats.levy()),
    (laws.BETA_2_5, stats.beta(2, 5)),
    (laws.ARCSINE, stats.arcsine()),
    (laws.TRIANGULAR, stats.triang(0.5)),
    (laws.NORMAL, stats.norm()),
)

# A lattice cannot follow a pole of the density, or a long tail over many members.
_LATTICE_SIZES = {laws.ARCSINE: 2, laws.LOGNORMAL: 25, laws.PARETO: 25, laws.GUMBEL: 1001}

_POINTS = {
    "single": 12,
    "minimum": 24,
    "maximum": 12,
    "average": 48,
    "average_clt": 12,
    "median": 36,
    "vote": 24,
    "majority": 12,
    "oracle": 12,
    "at_least": 12,
    "order_statistic": 12,
}


def cases(draws: Draws) -> Cases:
    for kind, points in _POINTS.items():
        for law, twin in islice(cycle(DISTRIBUTIONS), points):
            if kind == "average_clt" and law.moments is None:
                continue
            rule, L = sized(draws, kind)
            on_lattice = rule == "average" and law.total is None
            if on_lattice:
                L = min(L, _LATTICE_SIZES.get(law, L))
            members = next(
                members
                for members in placings(draws, law, twin, L)
                if _is_sound(members) and not (on_lattice and members.z(as_binary) > 10)
            )
            yield Case(
                ("Noise", rule_name(rule)),
                rule,
                model(members),
                partial(_average, members) if rule == "average" else partial(members.truth, rule),
                CONVOLUTION if rule == "average" else FROZEN,
                members.obvious(rule),
            )


def model(members: Members) -> Any:
    twin = members.twin
    distribution = twin.dist(*twin.args, loc=members.shift, scale=members.scale)
    return fe.Noise(distribution, members.p, members.L)


def placings(draws: Draws, law: laws.Law, twin: Any, L: int) -> Iterator[Members]:
    """The noise as it is, or moved so that its median or its mean is near 0."""
    while True:
        p, scale = draws.place(L)
        centre = draws.choice((0, twin.median(), twin.mean() if law.moments else twin.median()))
        yield Members(law, twin, p, scale, L, shift=-float(f"{centre * scale:.6g}") + 0.0)


def _is_sound(members: Members) -> bool:
    """`Noise` is as accurate as its distribution's own functions, so those must be right here."""
    distribution, x = model(members).distribution, 0.5 - members.p
    with right_to(15), np.errstate(all="ignore"):
        z = real(members.z(as_binary))
        truths = members.law.below(z), members.law.above(z)
        return all(
            abs(value - truth) <= 1e-13 * truth or (truth < 1e-300 and value == 0)
            for value, truth in zip((distribution.cdf(x), distribution.sf(x)), truths, strict=True)
        )


def _average(members: Members, read: Reading) -> Chances:
    if members.law.total or members.L <= 2:
        return members.truth("average", read)
    twin, L = members.twin, members.L
    level, low = L * float(members.z(read)), twin.ppf(1e-30)
    # One draw above this takes the sum past the level.
    high = min(twin.isf(1e-17), level - (L - 1) * low)
    wrong = min(max(sum_below(twin.cdf, (low, high), L, level), 0), 1) if low < high else 0
    return Chances(wrong, 0, 1 - wrong)
