"""Outputs cut to [0, 1], under the named noises and some of scipy's."""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from scipy.special import expit, logit

import fusionerr as fe
from benchmarks.accuracy.case import (
    CONVOLUTION,
    EXTENDED,
    FROZEN,
    Case,
    Cases,
    Promise,
    rule_name,
)
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families import frozen
from benchmarks.accuracy.families.independent import Members, sized
from benchmarks.accuracy.families.noises import NOISES, Named
from benchmarks.accuracy.references import laws, order
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.lattice import sum_below
from benchmarks.accuracy.references.precision import Reading, real
from benchmarks.accuracy.references.sums import clipped_uniform

_POINTS = {
    "single": 10,
    "minimum": 25,
    "maximum": 15,
    "median": 40,
    "vote": 10,
    "majority": 5,
    "oracle": 10,
    "at_least": 10,
    "order_statistic": 20,
}
_SKEWED = [pair for pair in frozen.DISTRIBUTIONS if pair[0] in (laws.GAMMA_3, laws.BETA_2_5)]
_MOST_UNIFORM = 10_001


def cases(draws: Draws) -> Cases:
    for kind, points in _POINTS.items():
        for point, noise in enumerate(islice(cycle(NOISES.values()), points)):
            rule, L = sized(draws, kind)
            members = noise.members(draws, L, clipped=True)
            case = _case(rule, members, _named(noise, members), EXTENDED)
            yield replace(
                case, digits=point % 21 == 0 and kind != "maximum", grid=200 * (point % 6 == 1)
            )
    for kind in ("minimum", "median"):
        for law, twin in _SKEWED * 3:
            rule, L = sized(draws, kind)
            members = _skewed(draws, law, twin, L)
            yield _case(rule, members, frozen.model(members), FROZEN)
    yield from _uniform_averages(draws)
    for rule in ("average", "product"):
        yield from _convolutions(draws, rule)


def _case(rule: Any, members: Members, model: Any, promise: Promise) -> Case:
    name = rule_name(rule)
    return Case(("Clipped", name), rule, fe.Clipped(model), partial(members.truth, rule), promise)


def _named(noise: Named, members: Members) -> Any:
    return noise.model(members.p, members.scale, members.L)


def _skewed(draws: Draws, law: laws.Law, twin: Any, L: int) -> Members:
    scale = draws.magnitude(0.1, 10)
    shift = -float(f"{twin.mean() * scale:.4g}")
    return Members(law, twin, draws.inner_probability(), scale, L, shift, clipped=True)


def _uniform_averages(draws: Draws) -> Cases:
    for point in range(30):
        L = draws.size(40)
        p, b = draws.uniform_place(L)
        if point >= 26:
            L = (400, 1001, _MOST_UNIFORM - 1, _MOST_UNIFORM)[point - 26]
            p, b = draws.inner_probability(), draws.typed(draws.uniform(0.55, 1.5))
        yield Case(
            ("Clipped(Uniform)", "average"),
            "average",
            fe.Clipped(fe.Uniform(p, b, L)),
            lambda read, p=p, b=b, L=L: clipped_uniform(read(p), read(b), L),
            EXTENDED,
            digits=point % 6 == 0,
        )


def _convolutions(draws: Draws, rule: str) -> Cases:
    """Two members anywhere, and more of them where a lattice can follow the noise."""
    noises = [noise for name, noise in NOISES.items() if (name, rule) != ("uniform", "average")]
    for noise in noises:
        for L in (1, 2, 2, 2):
            members = noise.members(draws, L, clipped=True)
            yield _case(rule, members, _named(noise, members), CONVOLUTION)
        narrowest = 1e-3 if noise.law is laws.CAUCHY else 1e-6
        # The kink in Laplace's density spoils the lattice's extrapolation past this size.
        largest = 10_001 if noise.law is laws.LAPLACE else 10**5
        for L, scales in (
            (3, (narrowest, 0.03)),
            (3, (0.03, 1e3)),
            (4, (0.03, 1e3)),
            (draws.size(100), (0.03, 3)),
            (draws.size(largest), (0.03, 1)),
            (draws.size(1001), (0.01, 0.1) if noise.law is laws.CAUCHY else (1e-6, 1e-3)),
        ):
            scale = draws.magnitude(*scales)
            edge = min(draws.magnitude(0.1, 3) * min(scale, 1) / np.sqrt(L), 0.5)
            members = Members(noise.law, noise.twin, 0.5 + draws.sign() * edge, scale, L)
            case = _case(rule, members, _named(noise, members), CONVOLUTION)
            yield replace(case, truth=partial(_SUMS[rule], members))
    for law, twin in _SKEWED:
        members = _skewed(draws, law, twin, draws.randint(3, 9))
        case = _case(rule, members, frozen.model(members), CONVOLUTION)
        yield replace(case, truth=partial(_SUMS[rule], members))
    for L in (3, 8, 101) * (rule == "product"):
        p, b = draws.choice(((0.6, 0.4), (0.5, 0.5), (0.51, 0.3), (0.45, 0.45)))
        members = Members(laws.UNIFORM, NOISES["uniform"].twin, p, b, L)
        truth = partial(_product, members)
        yield Case(("Uniform, within [0, 1]", rule), rule, fe.Uniform(p, b, L), truth, CONVOLUTION)


def _average(members: Members, read: Reading) -> Chances:
    cdf, L = _output_cdf(members), members.L
    low, high = _reach(members)
    atoms = (cdf(0.0) * (low == 0), (1 - cdf(1.0)) * (high == 1))
    tie = float(order.half_and_half(members.law, *_cuts(members, read)))
    return _with_rest(sum_below(cdf, (low, high), L, L / 2, atoms) - tie / 2, tie)


def _product(members: Members, read: Reading) -> Chances:
    """A 0 without a 1 is an error, both are a tie, and otherwise the log-odds are summed."""
    cdf, L = _output_cdf(members), members.L
    vetoed = cdf(1.0) ** L - (cdf(1.0) - cdf(0.0)) ** L
    tie = float(order.both_ends(members.law, *_cuts(members, read)))
    ends = np.clip(logit(_reach(members)), -32, 32)
    return _with_rest(vetoed + sum_below(lambda odds: cdf(expit(odds)), tuple(ends), L, 0), tie)


def _reach(members: Members) -> np.ndarray:
    """The least and the greatest output that has any chance to speak of."""
    noise = np.array([members.twin.ppf(1e-18), members.twin.isf(1e-18)])
    return np.clip(members.p + members.shift + members.scale * noise, 0, 1)


def _output_cdf(members: Members) -> Any:
    return lambda x: members.twin.cdf((x - members.p - members.shift) / members.scale)


def _cuts(members: Members, read: Reading) -> tuple[Any, int, Any]:
    return real(members.z(read)), members.L, real(1 / (2 * read(members.scale)))


def _with_rest(wrong: float, tie: float) -> Chances:
    wrong = min(max(float(wrong), 0), 1 - tie)
    return Chances(wrong, tie, 1 - tie - wrong)


_SUMS = {"average": _average, "product": _product}
