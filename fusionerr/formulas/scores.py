"""The best score among L votes. A right vote's score has the distribution F, and a wrong one's G.

Scores are continuous, so there are no ties.
"""

from collections.abc import Callable
from typing import Any

from sympy import Eq, Expr, Lambda, S

from fusionerr.formulas.counting import fewer_right, summed
from fusionerr.formulas.table import LARGE, SIDES, Quantity, register
from fusionerr.models.base import IID
from fusionerr.models.dependent import Joint, Pattern
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.open_answers import OpenAnswers
from fusionerr.models.scored import Scored
from fusionerr.models.unequal import Confusions, UnequalVoters
from fusionerr.models.variation import FromScipy
from fusionerr.models.voters import Voters
from fusionerr.rules.scores import BestScore
from fusionerr.symbolic.beta_binomial import beta_shapes
from fusionerr.symbolic.binomial import Power, every, some
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import x
from fusionerr.symbolic.frozen import FrozenCDF, FrozenPDF
from fusionerr.symbolic.scores import BetaBlendPower, TopQuadrature, blend

# The distribution of right votes is written out for each k. Where L is a symbol, `Series`
# skips no term of so few.
_MOST_EACH, _MOST_SUMMED = 200, 63

_ALIKE = (Scored, Voters | Multiclass | OpenAnswers)


@register(BestScore, under=_ALIKE, marginal=True, of=SIDES, most=LARGE)
def best_of_alike(model: Scored, of: Quantity) -> Expr:
    """One of L votes is wrong and has some score x, and each of the others is blank or below x.

    Without blanks that is L (1 - p) ∫ g (p F + (1 - p) G)^(L - 1) dx. Under `rho` the last factor
    is a mean over the item's accuracy, whose beta distribution that one vote has shifted.
    """
    (p, rho, blank), L, won = _parameters(model), model.L, int(of == "accuracy")
    F, G = (blend(blank, 1, FrozenCDF(x, each.frozen)) for each in model.distributions)
    all_blank = 0 if won else every(blank, L)

    def top(others: Expr) -> Expr:
        first = (1 - blank) * (p if won else 1 - p)
        return all_blank + L * first * _integral(model.distributions[1 - won], others)

    def shared() -> Expr:
        a, b = beta_shapes(p, rho)
        return top(BetaBlendPower(L - 1, F, G, a + won, b + (1 - won)))

    return cases(
        (lambda: p * some(1 - blank, L) if won else 1 - p + p * all_blank, _uninformative(model)),
        (lambda: top(Power(blend(p, F, G), L - 1)), Eq(rho, 0)),
        (shared, True),
    )


def _unranked(model: Scored) -> str:
    right, wrong = model.distributions
    known = right.key == wrong.key or _wrong_on_top(model) is not None
    return "" if known else "scores whose upper tails cannot be ranked"


@register(BestScore, under=_ALIKE, marginal=True, of="limit", obstacle=_unranked)
def best_limit(model: Scored) -> Expr:
    """For large L the top score comes from the distribution with the heavier upper tail."""
    p, _, blank = _parameters(model)
    return cases(
        (lambda: S.One, Eq(blank, 1)),
        (lambda: 1 - p, _uninformative(model)),
        (lambda: S(int(bool(_wrong_on_top(model)))), True),
    )


@register(BestScore, under=(Scored, UnequalVoters | Confusions | Joint), of=SIDES, most=_MOST_EACH)
@register(BestScore, under=(Scored, Pattern), of=SIDES, most=_MOST_SUMMED)
def best_by_counts(model: Scored, of: Quantity) -> Expr:
    """Without blanks, the sum over k of P(fewer than k are right), times what a kth one gains.

    The best of the other L - 1 votes has some score x. The gain is that a wrong vote would have
    beaten it if it is right, and that a right vote does if it is wrong.
    """
    (right, wrong), L = model.distributions, S(model.L)
    F, G = FrozenCDF(x, right.frozen), FrozenCDF(x, wrong.frozen)

    def below(k: Expr) -> Expr:
        fewer = fewer_right(model.model, k)
        return fewer if of == "error" else complement(fewer)

    def total(term: Callable[[Expr], Expr]) -> Expr:
        """The sum over the right votes among the L - 2 that are below x."""
        return summed(lambda j: Power(F, j) * Power(G, L - 2 - j) * term(j), L - 2)

    def gains() -> Expr:
        spared = _integral(right, complement(G) * total(lambda j: (j + 1) * below(j + 2)))
        lost = _integral(wrong, complement(F) * total(lambda j: (L - 1 - j) * below(j + 1)))
        return spared + lost

    return cases((lambda: below(S.One), Eq(L, 1)), (gains, True))


def _integral(scores: FromScipy, weight: Expr) -> Expr:
    return TopQuadrature(Lambda(x, FrozenPDF(x, scores.frozen) * weight), *scores.ends)


def _parameters(model: Scored) -> tuple[Expr, Expr, Expr]:
    """The accuracy of a vote that is cast, the correlation, and the probability of a blank."""
    given = {"rho": S.Zero, "blank": S.Zero} | model.parameters
    assert isinstance(model.model, IID)
    return given.get("p", 1 - model.model.wrong), given["rho"], given["blank"]


def _uninformative(model: Scored) -> Any:
    """The condition under which scores cannot matter: they tell nothing, or all votes agree."""
    (p, rho, blank), (right, wrong) = _parameters(model), model.distributions
    return right.key == wrong.key or Eq(rho, 1) | Eq(p, 0) | Eq(p, 1) | Eq(blank, 1)


def _wrong_on_top(model: Scored) -> bool | None:
    """Whether the upper tail of wrong scores dwarfs that of right ones, where one is known to."""
    right, wrong = model.distributions
    if right.ends[1] != wrong.ends[1]:
        return bool(wrong.ends[1] > right.ends[1])
    if right.shapes and wrong.shapes and right.shapes[1] != wrong.shapes[1]:
        return bool(wrong.shapes[1] < right.shapes[1])
    if right.normal and wrong.normal and right.normal != wrong.normal:
        return wrong.normal[::-1] > right.normal[::-1]
    return None
