"""Dependent voters on two classes: the two extreme patterns, and any table of patterns."""

import numpy as np
from sympy import Add, Eq, Expr, Max, Min, Piecewise, S, oo, sympify

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import NoFormula
from fusionerr.formulas.counting import has_share, law
from fusionerr.formulas.table import ASYMPTOTIC, TIE, VAST, Quantity, register
from fusionerr.formulas.weighted import given_weights
from fusionerr.models.dependent import Joint, Pattern, PatternOfFailure, PatternOfSuccess
from fusionerr.models.evidence import evidence
from fusionerr.models.probabilities import has_symbols
from fusionerr.rules import labels
from fusionerr.rules.base import Rule
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.whole_scores import optimal_weights, whole_weights
from fusionerr.symbolic.cases import cases


@register(labels.Single, under=Pattern)
def single(model: Pattern) -> Expr:
    return 1 - model.p


@register(labels.Vote, labels.Majority, labels.Oracle, under=PatternOfSuccess)
def success(model: PatternOfSuccess) -> Expr:
    """Eq. 4.22. Where this vote is wrong, every member is."""
    p, L = model.p, model.L
    return Max(0, (L + 1 - 2 * p * L) / (L + 1))


@register(labels.Vote, labels.Majority, under=PatternOfFailure)
def failure(model: PatternOfFailure) -> Expr:
    """Eq. 4.25, with the floor that it lacks."""
    p, L = model.p, model.L
    return Min(1, 2 * L * (1 - p) / (L + 1))


@law(under=Pattern)
def pattern(model: Pattern, k: Expr) -> Expr:
    """The usual number of right votes is mixed with none, or with all, to a mean of p L."""
    p, L, usual = model.p, model.L, model.usual
    return cases(
        (lambda: Max(0, (usual - p * L) / usual), usual >= k),
        (lambda: Min(1, L * (1 - p) / (L - usual)), True),
    )


@register(labels.CountingRule, under=Pattern, of=ASYMPTOTIC, when=has_share)
def large_pattern(model: Pattern, rule: labels.CountingRule, of: Quantity) -> Expr:
    """The usual count is about L/2. The error is 0 from some L on, or falls no faster than 1/L."""
    q, vast = 1 - model.p, model.substitute(L=S(VAST + 1))
    if vast.usual < rule.needed(vast.L):
        found = Piecewise((2 * q, q < S.Half), (1, True)), Eq(q, 0)
    else:
        sure = q < S.Half if 2 * vast.usual > vast.L else q <= S.Half
        found = Piecewise((2 * q - 1, q > S.Half), (0, True)), sure
    return found[0] if of == "limit" else Piecewise((oo, found[1]), (0, True))


@law(under=Joint)
def table(model: Joint, k: Expr) -> Expr:
    return _total(model, model.table.patterns.sum(axis=1) < int(k))


@register(labels.Single, under=Joint)
def mean_error(model: Joint) -> Expr:
    """One pass over the table, where the distribution of right votes would take L passes."""
    wrong = (~model.table.patterns).sum(axis=1).astype(object)
    return sympify(model.table.exact @ wrong) / model.L


@register(labels.WeightedVote, labels.NaiveBayes, under=Joint)
def weighted_vote(model: Joint, rule: Rule, ties: Ties) -> Expr:
    """Left out, the weights are those of Theorem 4.2, which suppose independent members."""
    if not rule.trained:
        weights, slack = whole_weights(given_weights(rule))
    elif has_symbols(accuracies := evidence(model).accuracies):
        raise NoFormula("the optimal weights under Joint need numbers, not symbols")
    else:
        weights, slack = optimal_weights(accuracies)
    margins = np.where(model.table.patterns, 1, -1) @ objects(weights)
    return _total(model, margins < -slack) + TIE[ties] * _total(model, abs(margins) <= slack)


def _total(model: Joint, patterns: np.ndarray) -> Expr:
    masses = model.table.exact[patterns]
    return Add(*masses) if has_symbols(masses) else sympify(masses.sum())
