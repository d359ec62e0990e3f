"""The five named noises, independent and unclipped."""

from functools import partial
from typing import Any, NamedTuple

from scipy import stats

import fusionerr as fe
from benchmarks.accuracy import obvious
from benchmarks.accuracy.case import CALCULATOR, Case, Cases, Obvious, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families.independent import Members, sized
from benchmarks.accuracy.references import laws
from benchmarks.accuracy.references.precision import as_binary


class Named(NamedTuple):
    model: Any
    law: laws.Law
    twin: Any

    def members(self, draws: Draws, L: int, clipped: bool = False) -> Members:
        place = draws.uniform_place if self.model is fe.Uniform else draws.place
        return Members(self.law, self.twin, *place(L), L, clipped=clipped)


NOISES = {
    "normal": Named(fe.Normal, laws.NORMAL, stats.norm),
    "uniform": Named(fe.Uniform, laws.UNIFORM, stats.uniform(-1, 2)),
    "laplace": Named(fe.Laplace, laws.LAPLACE, stats.laplace),
    "logistic": Named(fe.Logistic, laws.LOGISTIC, stats.logistic),
    "cauchy": Named(fe.Cauchy, laws.CAUCHY, stats.cauchy),
}

_POINTS = {
    "single": 30,
    "minimum": 10,
    "maximum": 10,
    "average": 30,
    "average_clt": 30,
    "median": 20,
    "vote": 40,
    "majority": 10,
    "oracle": 30,
    "at_least": 15,
    "order_statistic": 10,
}


def cases(name: str, draws: Draws) -> Cases:
    noise = NOISES[name]
    for kind, points in _POINTS.items():
        for point in range(points if noise.law.moments or kind != "average_clt" else 0):
            rule, L = sized(draws, kind)
            members = noise.members(draws, L)
            yield Case(
                (noise.model.__name__, rule_name(rule)),
                rule,
                noise.model(members.p, members.scale, L),
                partial(members.truth, rule),
                CALCULATOR,
                _obvious_average(name, members) if rule == "average" else members.obvious(rule),
                digits=point % (20 if kind == "median" else 10) == 0 and kind != "maximum",
                grid=2000 * (point % 5 == 1),
            )


def _obvious_average(name: str, members: Members) -> Obvious | None:
    z, L = float(members.z(as_binary)), members.L
    return {
        "normal": obvious.normal_sum(z, L),
        "uniform": obvious.uniform_sum(z, L),
        "cauchy": obvious.binomial(stats.cauchy, z, 1, 1),
    }.get(name)
