"""Weights and quorums among members that are alike: `Voters` and the two patterns."""

import math
from fractions import Fraction
from functools import partial
from types import SimpleNamespace
from typing import Any

from sympy import Add, Eq, Expr, Max, Min, Rational, S, ceiling, floor, sympify

from fusionerr._errors import NoFormula
from fusionerr._ties import OPPOSITE, Ties
from fusionerr.formulas.counting import given_weights
from fusionerr.formulas.pieces import TIE, cases
from fusionerr.formulas.table import find, states
from fusionerr.models.patterns import Pattern
from fusionerr.models.voters import Voters
from fusionerr.special.core.arithmetic import whole_numbers
from fusionerr.special.core.fractions import as_fraction
from fusionerr.special.weighted_sum import weighted_leaders
from fusionerr.special.whole_scores import whole_weights
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.data import Numbers, Word
from fusionerr.symbolic.votes import WeightedVoteError

#: The most members whose coalitions are counted by size. Independent ones can do without that.
_MOST_COUNTED, _FEW = 201, 24


@states("at_least", under=Pattern)
def at_least(model: Pattern, rule: Any) -> Expr:
    """The usual number of right votes is mixed with none, or with all, to a mean of p L."""
    p, L, usual = model.p, model.L, model.usual
    return cases(
        (lambda: Max(0, (usual - p * L) / usual), usual >= rule.k),
        (lambda: Min(1, L * (1 - p) / (L - usual)), True),
    )


@states("threshold_vote", under=Voters)
@states("threshold_vote", under=Pattern)
def threshold_vote(model: Voters | Pattern, rule: Any) -> Expr:
    """Eq. 4.5. A refusal is an error."""
    needed = quorum(rule, model.L) if 2 * rule.alpha > 1 else 0
    return _fewer_right(model, Max(needed, floor(model.L / 2) + 1))


@states("weighted_vote", under=Voters)
@states("weighted_vote", under=Pattern)
def weighted_vote(model: Voters | Pattern, rule: Any, ties: Ties) -> Expr:
    """Given how many members are right, every coalition of that size is as likely as the next."""
    if rule.weights is None:
        return optimal_vote(model, ties)
    weights = given_weights(rule)
    L = len(weights)
    model = model.substitute(L=sympify(L))
    if weights.min() == weights.max() > 0:
        return _stated("vote", model, ties)
    independent = model.parameters.get("rho") == 0
    if independent and (L > _FEW or weights.min() < 0):
        return WeightedVoteError(Numbers(weights), model.p, Word(ties))
    if L > _MOST_COUNTED or weights.min() < 0:
        raise NoFormula(
            f"among dependent members WeightedVote has a formula for up to {_MOST_COUNTED} "
            "weights, none of them negative; fe.simulate estimates it"
        )
    lost = _losing_shares(*whole_weights(weights), ties)
    steps = ((k, lost[k - 1] - lost[k]) for k in range(1, L + 1))
    return lost[L] + Add(*(step * _fewer_right(model, k) for k, step in steps if step))


def quorum(rule: Any, L: Expr) -> Expr:
    """`rule.quorum` for a symbol L, kept clear of the whole numbers where rounding would tip it."""
    if L.is_Integer:
        return sympify(rule.quorum(int(L)))
    alpha = as_fraction(rule.alpha)
    simple = alpha.limit_denominator(10**6)
    if rule.quorum(simple.denominator) == simple.numerator and abs(simple - alpha) < 2**-52:
        alpha = simple
    return ceiling(Rational(alpha) * L - Rational(1, 2 * alpha.denominator))


@states("naive_bayes", under=Voters)
@states("naive_bayes", under=Pattern)
def optimal_vote(model: Voters | Pattern, ties: Ties) -> Expr:
    """The weights are equal, and have the sign of p - 1/2."""
    return cases(
        (partial(_stated, "vote", model, ties), model.p > S.Half),
        (lambda: TIE[ties], Eq(model.p, S.Half)),
        (lambda: complement(_stated("vote", model, OPPOSITE[ties])), True),
    )


def _losing_shares(weights: list[int], slack: int, ties: Ties) -> list[Expr]:
    """For each size, the share of the coalitions that lose."""
    # At odds of `base` to 1, a mass in whole numbers has the counts by size for its digits.
    heavy = [weight for weight in weights if weight]
    L, base = len(weights), 2 ** (len(weights) + 1)
    leaders = weighted_leaders(heavy, [Fraction(base, base + 1)] * len(heavy), slack, whole_numbers)
    scale = (base + 1) ** L // (sum(leaders.level) + leaders.beaten[0])

    def share(mass: int, size: int) -> Expr:
        return Rational(mass * scale // base**size % base, math.comb(L, size))

    beaten, tied = leaders.beaten[0], leaders.level[1]
    return [share(beaten, size) + TIE[ties] * share(tied, size) for size in range(L + 1)]


def _fewer_right(model: Voters | Pattern, k: Any) -> Expr:
    return _stated("at_least", model, "split", SimpleNamespace(k=k))


def _stated(name: str, model: Voters | Pattern, ties: Ties, rule: Any = None) -> Expr:
    statement = find(name, type(model))
    assert statement is not None
    return statement(rule, model, ties)
