"""A check that the proposal covers all the ways in which a user's rule errs.

The cross-entropy search follows the rule's margin, and supposes that a lower output never helps.
So it can miss a second region of errors. Two searches look for errors that the proposal would
seldom draw. One raises random members' outputs. The other estimates the probability of such errors
by sequential Monte Carlo, from widely spread normal scores that are narrowed step by step.
"""

import math

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from fusionerr.exceptions import BadValue, spelled
from fusionerr.rules.outputs import TwoClasses
from fusionerr.simulation.importance.sampler import BELOW_ONE, TINY, ImportanceSampler

_MOST_PARTICLES, _MOST_NUMBERS = 2048, 2**17
_STEPS, _MOVES = 40, 3
# The first draw is this many times as large as the later ones.
_FIRST = 16
# An error is not covered if its weight is this many times the whole estimate.
_HEAVY = 2000
# The greatest share of the errors that may be uncovered.
_MOST_MISSED = 0.01
# The greatest normal score whose uniform number is a float below 1.
_HIGHEST = 8.0


def check_coverage(sampler: ImportanceSampler, bounded: bool, rng: np.random.Generator) -> None:
    """Refuse a rule with errors that the sampler would miss."""
    n = min(_MOST_PARTICLES, _MOST_NUMBERS // sampler.width)
    most = sampler.log_unit + math.log(_MOST_MISSED)
    if _not_monotone(sampler, _FIRST * n, bounded, rng) or _log_missed(sampler, n, rng) > most:
        raise BadValue(
            f"{spelled('rare=True')} would miss some errors of {sampler.rule}, which is not "
            "monotone or errs in several different ways; use more trials instead, or simulate each "
            "way by itself"
        )


def _log_missed(sampler: ImportanceSampler, n: int, rng: np.random.Generator) -> float:
    """The logarithm of the probability of the uncovered errors, estimated with n particles."""
    rows, depth = sampler.width, _depth(sampler)
    # The standard deviations of the scores along their common direction, and across it.
    widest = np.array([depth * math.sqrt(rows), min(depth, 1 + 3 * depth / math.sqrt(rows))])

    def split(z: np.ndarray) -> np.ndarray:
        common = np.broadcast_to(z.mean(axis=0), z.shape)
        return np.array([common, z - common])

    def draw(scales: np.ndarray, trials: int) -> np.ndarray:
        return np.einsum("i,i...->...", scales, split(rng.standard_normal((rows, trials))))

    def missed(z: np.ndarray) -> np.ndarray:
        uniforms = _uniforms(z)
        wrong = sampler.fuse(uniforms)[1] > 0
        wrong[wrong] = _is_uncovered(sampler, uniforms[:, wrong])
        return wrong

    scales, z = widest, draw(widest, _FIRST * n)
    z = z[:, missed(z)]
    if not z.size:
        return -math.inf
    log_total = math.log(z.shape[1] / (_FIRST * n)) + np.log(widest) @ [1, rows - 1]
    for power in np.linspace(1, 0, _STEPS + 1)[1:]:
        before, scales = scales, widest**power
        logs = (before**-2 - scales**-2) @ np.square(split(z)).sum(axis=1) / 2
        log_total += logsumexp(logs) - math.log(len(logs))
        z = z[:, rng.choice(len(logs), n, p=softmax(logs))]
        for _ in range(_MOVES):
            # A preconditioned Crank–Nicolson move keeps the normal distribution as it is.
            step = 0.03 ** rng.random(n)
            moved = np.sqrt(1 - step**2) * z + step * draw(scales, n)
            z = np.where(missed(moved), moved, z)
    return float(log_total)


def _not_monotone(
    sampler: ImportanceSampler, n: int, bounded: bool, rng: np.random.Generator
) -> bool:
    """Whether raising some members, no further than is plausible, leads to an uncovered error."""
    shape = sampler.width, n
    usual = rng.standard_normal(shape) * rng.uniform(0.2, 1, n)
    chosen = rng.random(shape) < rng.uniform(0, 1.5, n)
    signs = chosen * np.where(rng.random(shape) < rng.uniform(-1, 1, n), -1, 1)
    push = signs * rng.uniform(0, _depth(sampler) + 1, n) / np.sqrt(chosen.sum(axis=0).clip(1))

    def loss(z: np.ndarray) -> np.ndarray:
        supports = sampler.source.supports(_uniforms(z))
        if not bounded:
            # Past the last uniform float, the lower tail stands in for the upper one.
            start, end = (_uniforms(-np.maximum(each, _HIGHEST)) for each in (0 * z, z))
            supports = supports + (sampler.source.supports(start) - sampler.source.supports(end))
        return sampler.rule.loss(TwoClasses(supports), 0, sampler.ties)

    raised = usual + push
    harmed = loss(raised) - 1.0 * loss(usual + push.clip(max=0)) > 0.5
    return bool(_is_uncovered(sampler, _uniforms(raised[:, harmed])).any())


def _depth(sampler: ImportanceSampler) -> float:
    """About how many standard deviations out the errors that matter may lie."""
    return math.sqrt(4 - 2 * sampler.log_unit)


def _uniforms(z: np.ndarray) -> np.ndarray:
    return np.clip(ndtr(z), TINY, BELOW_ONE)


def _is_uncovered(sampler: ImportanceSampler, uniforms: np.ndarray) -> np.ndarray:
    return -sampler.proposal.log_density(uniforms) > sampler.log_unit + math.log(_HEAVY)
