"""The threshold vote under the soft models, whose members vote for the class they support more."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from mpmath import mp

import fusionerr as fe
from benchmarks.accuracy.case import CALCULATOR, FROZEN, OUTCOME, Case, Cases, rule_name
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families import frozen
from benchmarks.accuracy.families.independent import VAST, Members
from benchmarks.accuracy.families.noises import NOISES
from benchmarks.accuracy.families.votes import counted
from benchmarks.accuracy.references import shared
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.counts import Split, binomial
from benchmarks.accuracy.references.precision import Reading, real


def cases(draws: Draws) -> Cases:
    for kind in ("threshold", "outcome"):
        for name, model, split in _models(draws):
            rule = draws.threshold()
            yield Case(
                (name, OUTCOME if kind == "outcome" else rule_name(rule)),
                rule,
                model,
                partial(_truth, kind, rule, model.L, split),
                FROZEN if name == "Noise" else CALCULATOR,
            )


def _models(draws: Draws) -> Iterator[tuple[str, Any, Any]]:
    for noise in NOISES.values():
        for point in range(8):
            members = noise.members(draws, draws.size(VAST))
            model = noise.model(members.p, members.scale, members.L)
            model = fe.Clipped(model) if point == 0 else model
            yield "named noises", model, partial(_independent, members)
    for law, twin in frozen.DISTRIBUTIONS[:2]:
        members = Members(law, twin, draws.inner_probability(), 0.3, draws.size(100))
        yield "Noise", frozen.model(members), partial(_independent, members)
    for _ in range(5):
        model = fe.Normal(*draws.place(1), draws.size(10**5), draws.magnitude(0.01, 0.9))
        yield "Normal, rho", model, partial(_correlated, model)


def _truth(kind: str, rule: Any, L: int, split: Any, read: Reading) -> Chances:
    return counted(kind, rule, split(read), L)


def _independent(members: Members, read: Reading) -> Split:
    z = real(members.z(read))
    return binomial(members.L, members.law.above(z), members.law.below(z))


def _correlated(model: Any, read: Reading) -> Split:
    z, rho = real((Fraction(1, 2) - read(model.p)) / read(model.sigma)), read(model.rho)
    return shared.right_votes(z, model.L, mp.sqrt(real(rho)), mp.sqrt(real(1 - rho)))
