"""Equal voters on an open set of answers, some of which are blank."""

from functools import partial

import numpy as np
from sympy import Add, Eq, Expr, Lambda, S, sympify

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.counting import counts, has_share, more_than_counts, too_few
from fusionerr.formulas.table import ENDINGS, LARGE, SIDES, VAST, Quantity, register
from fusionerr.models.open_answers import OpenAnswers
from fusionerr.models.voters import Voters
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, ThresholdVote, Vote
from fusionerr.special.open_answers import MOST_VOTES
from fusionerr.symbolic.beta_binomial import BetaBinomialTail, BetaCDF, beta_shapes
from fusionerr.symbolic.binomial import BinomialMass
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core import node
from fusionerr.symbolic.core.atoms import Option
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import i
from fusionerr.symbolic.distributions import UniformCDF
from fusionerr.symbolic.finite_sums import FiniteSum
from fusionerr.symbolic.open_answers import OpenAnswersError, OpenAnswersLimit

#: Up to this L, a sum over the votes cast is written out, so that `doit` gives a polynomial.
_MOST_WRITTEN = 16

enter = partial(register, under=OpenAnswers, marginal=True)


@enter(Vote, most=MOST_VOTES)
def vote(model: OpenAnswers, ties: Ties) -> Expr:
    """Eq. 4.4. Where all wrong votes agree and none is blank, the plurality is the majority."""
    if model.agreement == 1 and model.blank == 0:
        return formula_of("error", Vote(), model.cast, ties)
    return _ending(model, 1, ties)


@enter(ThresholdVote, most=MOST_VOTES, when=more_than_counts)
@enter(ThresholdVote, most=MOST_VOTES, of=ENDINGS)
def threshold_vote(model: OpenAnswers, rule: ThresholdVote, of: Quantity) -> Expr:
    """Eq. 4.5. A refusal is an error, and blanks count among the L of the quorum."""
    return _ending(model, rule.quorum(model.L), of)


def _ending(model: OpenAnswers, quorum: Expr, word: str) -> Expr:
    probabilities = model.p, model.agreement, model.rho, model.blank
    return OpenAnswersError(model.L, *probabilities, sympify(quorum), Option(word))


def _most_counted(of: Quantity, rule: Rule, model: OpenAnswers) -> int:
    return LARGE if model.latent and np.any(model.blank != 0) else VAST


@enter(CountingRule, of=SIDES, most=_most_counted, when=counts)
def counted(model: OpenAnswers, rule: CountingRule, of: Quantity, ties: Ties) -> Expr:
    """A blank is not right. Where members share an accuracy, sum over the i votes that are cast."""
    p, L, rho, blank = model.p, model.L, model.rho, model.blank

    def thinned() -> Expr:
        error = too_few(lambda k: BetaBinomialTail(i - k + 1, i, 1 - p, rho), rule, L, ties)
        given = error if of == "error" else complement(error)
        mass = BinomialMass(i, L, 1 - blank)
        if L in range(_MOST_WRITTEN + 1):
            return Add(*((node.plain(mass) * given).subs(i, n) for n in range(L + 1)))
        return FiniteSum(Lambda(i, mass * given), L)

    return cases(
        (lambda: formula_of(of, rule, _independent(model, p), ties), Eq(rho, 0)),
        (lambda: formula_of(of, rule, model.cast, ties), Eq(blank, 0)),
        (thinned, True),
    )


def _independent(model: OpenAnswers, p: Expr) -> Voters:
    """Members whose cast votes are right with probability p, as right or not."""
    return model.cast.substitute(p=p * (1 - model.blank), rho=S.Zero)


@enter(Vote, of="limit")
def vote_limit(model: OpenAnswers) -> Expr:
    """The right answer's share of the votes cast must be above that of every wrong one."""
    p, agreement, rho = model.p, model.agreement, model.rho
    return cases(
        (lambda: S.One, Eq(model.blank, 1)),
        (lambda: 1 - p, _all_or_none(model)),
        (lambda: formula_of("limit", Vote(), model.cast), Eq(agreement, 1)),
        (lambda: S.Zero, Eq(agreement, 0) | (Eq(rho, 0) & (p >= S.Half))),
        (lambda: OpenAnswersLimit(p, agreement, rho), True),
    )


@enter(CountingRule, of="limit", when=has_share)
def counted_limit(model: OpenAnswers, rule: CountingRule) -> Expr:
    """The share of right votes tends to the item's accuracy, times the share that is cast."""
    p, rho, blank = model.p, model.rho, model.blank

    def given(accuracy: Expr) -> Expr:
        return formula_of("limit", rule, _independent(model, accuracy))

    return cases(
        (lambda: given(p), Eq(rho, 0)),
        (lambda: S.One, Eq(blank, 1)),
        (lambda: 1 - p + p * given(S.One), _all_or_none(model)),
        (lambda: BetaCDF(UniformCDF(rule.share / (1 - blank)), *beta_shapes(p, rho)), True),
    )


def _all_or_none(model: OpenAnswers) -> Expr:
    """The condition that on each item, all the votes cast are right or none is."""
    return Eq(model.rho, 1) | Eq(model.p, 0) | Eq(model.p, 1)
