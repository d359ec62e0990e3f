"""The stopping rules: their error, and the votes that they take."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal, getcontext
from functools import cache, partial
from typing import Any

from mpmath import mp, mpf
from scipy import stats

import fusionerr as fe
from benchmarks.accuracy.case import EXTENDED, FROZEN, Case, Cases
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families import frozen
from benchmarks.accuracy.families.independent import Members
from benchmarks.accuracy.families.noises import NOISES
from benchmarks.accuracy.references import stopping
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.laws import NORMAL
from benchmarks.accuracy.references.precision import Reading, as_decimal, quick, real

#: A model's `Vote`, under a reading of its floats.
Voting = Callable[[Reading], stopping.Vote]
# By this many votes a lead of up to 4 has been reached, but for a share of 1e-40.
_ENDLESS = 1200


def cases(draws: Draws) -> Cases:
    for point, (name, model, voting) in enumerate(_models(draws)):
        narrow = model.L > 1001
        for rule, stop in _rules(draws, model.L)[: 2 if narrow else 4]:
            digits = point % 5 == 0 and model.L <= 200 and name != "Noise"
            yield _case(name, rule, stop, model, voting, digits)
    rule, stop = _rules(draws, 10_001)[3]
    model = fe.Voters(0.52, 3000)
    yield _case("Voters", rule, stop, model, partial(_urn, model), False)
    for point in range(30):
        rho = max(draws.correlation(), 1e-4) if point % 3 else 0
        model, lead = fe.Voters(draws.probability(), math.inf, rho), draws.randint(2, 4)
        stop = partial(_leads, lead)
        yield _case("Voters, L = ∞", fe.FirstToLead(lead), stop, model, partial(_urn, model), False)


def _case(
    name: str, rule: Any, stop: stopping.Stop, model: Any, voting: Voting, digits: bool
) -> Case:
    @cache
    def stopped(read: Reading, precision: int) -> stopping.Stopped:
        L = _ENDLESS if math.isinf(model.L) else model.L
        return stopping.stopped(stop, voting(read), model.classes, L)

    def truth(read: Reading) -> Chances:
        return stopped(read, getcontext().prec).chances

    def size(read: Reading) -> mpf:
        return real(stopped(read, getcontext().prec).size)

    promise = FROZEN if name == "Noise" else EXTENDED
    return Case((name, "stopping rules"), rule, model, truth, promise, digits=digits, size=size)


def _leads(lead: int, a: int, b: int, remaining: int) -> bool:
    return a - b >= lead


def _rules(draws: Draws, L: int) -> list[tuple[Any, stopping.Stop]]:
    """The first two keep few tallies open."""
    lead, votes = round(draws.magnitude(1, min(L, 60))), draws.randint(1, L // 2 + 1)
    level = draws.choice((0.75, 0.9375, 0.95, 1 - draws.magnitude(1e-6, 0.4)))
    return [
        (fe.FirstToLead(lead), partial(_leads, lead)),
        (fe.UntilConfident(level), stopping.confident(as_decimal(level))),
        (fe.FirstTo(votes), lambda a, b, remaining: a >= votes),
        (fe.UntilSettled(), lambda a, b, remaining: a - b > remaining),
    ]


def _models(draws: Draws) -> Iterator[tuple[str, Any, Voting]]:
    model: Any
    for point, L in enumerate([*(draws.size(300) for _ in range(40)), 1001, 10_001, 10_000]):
        model = fe.Voters(draws.accuracy(L), L, draws.correlation() if point % 2 else 0)
        yield "Voters, rho" if model.rho else "Voters", model, partial(_urn, model)
    model = fe.Voters(draws.inner_probability(), draws.size(100))
    yield "Scored", fe.Scored(model, right=stats.norm(1), wrong=stats.norm()), partial(_urn, model)
    for noise in NOISES.values():
        for point in range(3):
            members = noise.members(draws, draws.size(200))
            model = noise.model(members.p, members.scale, members.L)
            yield "named noises", model if point else fe.Clipped(model), partial(_noisy, members)
    members = Members(*frozen.DISTRIBUTIONS[0], draws.inner_probability(), 0.3, draws.size(100))
    yield "Noise", frozen.model(members), partial(_noisy, members)
    for L in [*(draws.size(200) for _ in range(10)), 10_001]:
        chances = [draws.accuracy(L) if L < 1000 else draws.uniform(0.3, 0.75) for _ in range(L)]
        yield "UnequalVoters", fe.UnequalVoters(chances), partial(_in_turn, chances)
    for _ in range(5):
        L, p = draws.size(100), draws.inner_probability()
        sigmas = [draws.magnitude(0.01, 3) for _ in range(L)]
        yield "UnequalNormal", fe.UnequalNormal(p, sigmas), partial(_spread, p, sigmas)
    for classes, L in [*((c, draws.size(60 // c)) for c in (3, 4, 5, 8) * 3), (3, 200), (6, 20)]:
        shares = draws.shares(classes)
        yield "Multiclass", fe.Multiclass(shares, L), partial(_shared_out, shares)
    for _ in range(3):
        L, chances = draws.size(100), [draws.inner_probability() for _ in range(12)]
        yield "Mixture", fe.Mixture([*map(fe.Voters, chances)], L=L), partial(_kinds, chances)
        yield "Population", fe.Population(fe.Voters(L=L), p=chances), partial(_kinds, chances)


def _urn(model: Any, read: Reading) -> stopping.Vote:
    """Pólya's urn, in which each vote makes its like more likely."""
    chances, rho = (quick(read(model.p)), quick(1 - read(model.p))), quick(read(model.rho))

    def vote(tally: tuple[int, ...]) -> Any:
        if not (rho and any(tally)):
            return chances
        total = 1 - rho + sum(tally) * rho
        return [(p * (1 - rho) + n * rho) / total for p, n in zip(chances, tally, strict=True)]

    return vote


def _sides(law: Any, z: mpf) -> list[Decimal]:
    return [Decimal(mp.nstr(side(z), mp.dps)) for side in (law.above, law.below)]


def _noisy(members: Members, read: Reading) -> stopping.Vote:
    chances = _sides(members.law, real(members.z(read)))
    return lambda tally: chances


def _in_turn(accuracies: list[float], read: Reading) -> stopping.Vote:
    chances = [(quick(read(p)), quick(1 - read(p))) for p in accuracies]
    return lambda tally: chances[sum(tally)]


def _spread(p: float, sigmas: list[float], read: Reading) -> stopping.Vote:
    chances = [_sides(NORMAL, real((1 - 2 * read(p)) / (2 * read(sigma)))) for sigma in sigmas]
    return lambda tally: chances[sum(tally)]


def _shared_out(shares: list[float], read: Reading) -> stopping.Vote:
    chances = [quick(read(share) / sum(map(read, shares))) for share in shares]
    return lambda tally: chances


def _kinds(accuracies: list[float], read: Reading) -> stopping.Vote:
    """The next vote's chances, given what the tally tells of the item's kind."""
    kinds = [quick(read(p)) for p in accuracies]

    @cache
    def mass(right: int, wrong: int) -> Any:
        return sum(p**right * (1 - p) ** wrong for p in kinds)

    return lambda tally: [
        mass(tally[0] + right, tally[1] + 1 - right) / mass(*tally) for right in (1, 0)
    ]
