"""The search for where a rule's errors lie, by the cross-entropy method.

Each round draws trials, keeps those that came nearest to an error, and fits the proposal to them.
Its trials count towards no estimate.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, spelled
from fusionerr.models.base import Model, Source
from fusionerr.rules.base import Rule
from fusionerr.rules.outputs import TwoClasses
from fusionerr.rules.soft import Pool
from fusionerr.simulation.importance.coverage import check_coverage
from fusionerr.simulation.importance.sampler import (
    FLAT,
    ImportanceSampler,
    Marginals,
    Proposal,
    Steps,
    fit,
)
from fusionerr.simulation.rounding import by_rounding

#: The most members, and the most that differ in weight or accuracy.
MOST_MEMBERS = 1001
MOST_GROUPS = 128

_LOG_SMALLEST = math.log(1e-280)
_MOST_ROUNDS = 600
_LAST_ROUNDS = 3
_MOST_NUMBERS = 2**22
# The shares of a round's trials to keep. The least that leaves enough to fit is taken.
_KEPT = (0.02, 0.05, 0.12, 0.25, 0.5)
_DEFENSIVE = 0.15
# The defensive draws reach this far below the logarithm of the error. Rarer ones add nothing.
_PAST_THE_ERROR = 8
# The greatest share of the error that may be decided by rounding.
_MOST_ROUNDED = 0.002
# How many rows of a trial are drawn, on average, from the floor under the marginals.
_FLOOR = 0.1
# How many rows are drawn from the density that was fitted to all the members together.
_BORROWED = 1.0
# The quantiles of the link that separate the strata.
_STRATA = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95)
# The blurs, in standard deviations of a normal score, and each one's share beside the sharp fit.
_BLURS = (0.2, 0.8)
_BLURRED = 0.25


def check_reach(rule: Rule, model: Model) -> None:
    """Refuse a pair that importance sampling does not cover."""
    if model.L > MOST_MEMBERS:
        raise BadValue(
            f"L must be at most {MOST_MEMBERS:,} with {spelled('rare=True')}, got {model.L:,}"
        )
    if _source(rule, model) is None:
        raise BadValue(
            f"{spelled('rare=True')} needs a model with an importance sampler, got {model.family}; "
            "use more trials instead"
        )
    rule.margin(TwoClasses(np.full((model.L, 1), 0.5)), "split")


def search(
    rule: Rule, model: Model, ties: Ties, rng: np.random.Generator
) -> ImportanceSampler | None:
    """A sampler under which the rule often errs, or None if no error could be found."""
    source = _source(rule, model)
    groups = _groups(rule, source, rng)
    flat = Proposal(groups, (Marginals([FLAT]),) * len(groups), np.ones(1))
    reached = _descend(ImportanceSampler(rule, source, ties, flat), rng)
    sampler = reached and _finish(reached, rng)
    if sampler and isinstance(rule, Pool) and not rule.monotone:
        check_coverage(sampler, model.bounded, rng)
    return sampler


def _source(rule: Rule, model: Model) -> Any:
    return model.source(stretchable=not isinstance(rule, Pool) or rule.affine)


def _descend(sampler: ImportanceSampler, rng: np.random.Generator) -> ImportanceSampler | None:
    """Lower the level that margins must reach, round by round, until errors are what is kept.

    None if it stalls: an unfinished proposal would give a poor estimate with a narrow interval.
    """
    groups = sampler.proposal.groups
    needed = (120.0 + 30 * len(groups)) * (2 if link(sampler) else 1)
    n = min(int(20 * needed), _MOST_NUMBERS // sampler.width)
    needed = min(needed, n / 10)
    level, last_rounds = math.inf, 0
    for _ in range(_MOST_ROUNDS):
        uniforms, log_weights = sampler.proposal.draw(rng, n)
        trials, wrong = sampler.fuse(uniforms)
        margins = sampler.rule.margin(trials, sampler.ties)
        nearer = margins[margins < level]
        levels = np.quantile(nearer, _KEPT, method="lower") if len(nearer) else [-math.inf]
        for level in levels:
            reached = last_rounds or not (margins[wrong == 0] <= level).any()
            kept = wrong if reached else (margins <= level) * 1.0
            if not kept.any():
                return None
            log_share, weights = _normalised(log_weights, kept)
            if effective_size(weights) >= needed:
                break
        if log_share < _LOG_SMALLEST:
            return None
        proposal = refit(sampler, uniforms, weights, rng if reached else None)
        sampler = replace(sampler, proposal=proposal, log_unit=log_share)
        last_rounds += bool(reached)
        if last_rounds == _LAST_ROUNDS:
            return sampler
        if reached or effective_size(weights) < needed / 2:
            n = min(2 * n, _MOST_NUMBERS // sampler.width)
    return None


def _finish(sampler: ImportanceSampler, rng: np.random.Generator) -> ImportanceSampler | None:
    """Add the defensive share and try it. None if it meets no error, or rounding decides them."""
    depth = _PAST_THE_ERROR - sampler.log_unit
    proposal = replace(sampler.proposal, defensive=_DEFENSIVE, depth=depth)
    uniforms, log_weights = proposal.draw(rng, min(2**14, _MOST_NUMBERS // sampler.width))
    trials, wrong = sampler.fuse(uniforms)
    if not wrong.any():
        return None
    log_error, _ = _normalised(log_weights, wrong)
    rounded = by_rounding(sampler.rule, trials, 0, sampler.ties, wrong)
    log_rounded = _normalised(log_weights, 1.0 * rounded)[0] if rounded.any() else -math.inf
    if log_rounded - log_error > math.log(_MOST_ROUNDED) or log_error < _LOG_SMALLEST:
        return None
    return replace(sampler, proposal=proposal, log_unit=log_error)


def _normalised(log_weights: np.ndarray, kept: np.ndarray) -> tuple[float, np.ndarray]:
    """The logarithm of the probability that the kept trials stand for, and their shares of it."""
    logs = np.where(kept > 0, log_weights, -np.inf)
    log_total = float(logsumexp(logs, b=kept))
    return log_total - math.log(len(kept)), kept * np.exp(logs - log_total)


def _groups(rule: Rule, source: Source, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The rows that both the model and the rule treat alike, which can share a marginal."""
    parts = source.marks + ["shared"] * source.shared
    roles: Sequence[Any] = rule.member_weights or ()
    if isinstance(rule, Pool) and not rule.symmetric:
        supports = source.supports(rng.uniform(1e-9, 1, (len(parts), 200)))
        shuffled = rng.permuted(supports, axis=0)
        before, after = (rule.margin(TwoClasses(x), "split") for x in (supports, shuffled))
        roles = () if np.allclose(before, after, rtol=1e-9, atol=0) else range(len(supports))
    groups = defaultdict(list)
    for row, part in enumerate(parts):
        groups[part, roles[row] if row < len(roles) else None].append(row)
    if len(groups) > MOST_GROUPS:
        raise BadValue(
            f"{spelled('rare=True')} takes at most {MOST_GROUPS} members that differ in weight or "
            f"accuracy, got {len(groups)}"
        )
    return tuple(map(np.array, groups.values()))


def effective_size(weights: np.ndarray) -> float:
    """The effective sample size: how many trials of equal weight would tell as much."""
    return float(1 / np.square(weights / weights.sum()).sum())


def link(sampler: ImportanceSampler) -> Callable[[np.ndarray], np.ndarray] | None:
    """A statistic to stratify by, given which the rows of an error are nearly independent."""
    if sampler.source.shared:
        return lambda uniforms: uniforms[-1]
    if isinstance(sampler.rule, Pool) and sampler.rule.by_extremes:
        # An order statistic turns on the jth greatest support, as the minimum does on the first.
        k = sampler.rule.fewest
        return lambda uniforms: np.sort(uniforms, axis=0)[-min(k, len(uniforms) + 1 - k)]
    return None


def refit(
    sampler: ImportanceSampler,
    uniforms: np.ndarray,
    shares: np.ndarray,
    rng: np.random.Generator | None,
) -> Proposal:
    """A component for each stratum of the trials that have a share, and with `rng` blurred ones.

    Where one member's rise must be made up by another's fall, independent rows reach the far ends
    of that ridge too seldom, and the variance is infinite. The blurred components go there.
    """
    uniforms, shares = uniforms[:, shares > 0], shares[shares > 0]
    strata = [np.arange(len(shares))]
    if given := link(sampler):
        order = np.argsort(given(uniforms))
        cuts = np.searchsorted(np.cumsum(shares[order]), _STRATA)
        strata = [stratum for stratum in np.split(order, cuts) if len(stratum)]
    components = [_component(sampler, uniforms[:, one], shares[one]) for one in strata]
    # A stratum of little weight may be poorly explored, so it gets more than its share.
    totals = np.array([shares[one].sum() for one in strata]) + 1 / len(strata)
    if rng is not None:
        for blur in _BLURS:
            blurred = ndtr(ndtri(uniforms) + rng.normal(0, blur, uniforms.shape))
            components.append(_component(sampler, blurred, shares))
        totals = np.append(totals, np.full(len(_BLURS), _BLURRED * totals.sum()))
    marginals = tuple(map(Marginals, zip(*components, strict=True)))
    return Proposal(sampler.proposal.groups, marginals, totals / totals.sum())


def _component(sampler: ImportanceSampler, uniforms: np.ndarray, shares: np.ndarray) -> list[Any]:
    """A density for each group of rows."""
    size, floor = effective_size(shares), _FLOOR / len(uniforms)

    def fitted(rows: np.ndarray) -> list[Steps]:
        return fit(uniforms[rows].ravel(), np.tile(shares, len(rows)), size * len(rows), floor)

    groups = sampler.proposal.groups
    densities = [fitted(group) for group in groups]
    of_members = len(groups) - sampler.source.shared
    if of_members > 1:
        # A member that seldom takes part in an error may have taken part in none of these.
        members = np.concatenate(groups[:of_members])
        share = _BORROWED / max(len(members), 10)
        borrowed = [(ends, share * heights) for ends, heights in fitted(members)]
        densities[:of_members] = [parts + borrowed for parts in densities[:of_members]]
    return densities
