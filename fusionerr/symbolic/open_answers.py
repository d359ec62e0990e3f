"""Nodes for a plurality vote on an open set of answers."""

import math
from typing import Any, ClassVar

import numpy as np
from mpmath import mpf
from sympy import QQ, Add, Dummy, Eq, Expr, Mul, S, binomial, factor, symbols

from fusionerr.special import open_answers, poisson_dirichlet
from fusionerr.special.core.arithmetic import decimal_precision, decimals, objects
from fusionerr.special.core.fractions import from_mpf
from fusionerr.special.core.probability import Probability
from fusionerr.special.open_answers import Algebra, Event, Pair
from fusionerr.symbolic.beta_binomial import beta_shapes, urn_mass
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import precise, values
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.core.outcomes import OutcomeSum, within_reach

#: The largest L for `digits`, and for `doit`: with a rational agreement, and with any other.
_MOST_PRECISE, _MOST_EXACT, _MOST_SYMBOLIC = 1000, 60, 16


class OpenAnswersError(OutcomeSum):
    """The probability that a vote among open answers ends in the way that an `Event` names.

    Arguments: L, p, agreement, rho, blank, the quorum, and the event's word.
    """

    latex_name = r"P_\text{open}"
    whole = {0: 1, 5: 1}
    probabilities = (1, 2, 3, 4)
    sharp_near_one = False
    block = 2**17
    too_long = (
        f"the vote on open answers is written out for a given L up to {_MOST_EXACT}, or "
        f"{_MOST_SYMBOLIC} with a symbol for agreement, got {{0}}"
    )

    def value_at(self, bindings: Bindings, side: int = 0) -> Any:
        return np.exp(self.log_at(bindings, side)[1])

    def log_at(self, bindings: Bindings, side: int = 0) -> tuple[Any, Any]:
        L, *probabilities, quorum, word = self.arguments(bindings)
        within_reach(L, open_answers.MOST_VOTES, "a vote on open answers")
        return 1, open_answers.log_probability(word.payload, side, L, quorum, *probabilities)

    def precise_at(self, bindings: Bindings, side: int = 0) -> mpf:
        L, *probabilities, quorum, word = self.arguments(bindings, precise)
        within_reach(L, _MOST_PRECISE, "the digits of a vote on open answers")
        algebra, sizes = Algebra(decimals), range(int(L) + 1)
        event = Event(word.payload, int(quorum), side)
        with decimal_precision():
            p, agreement, rho, blank = map(_in_decimals, probabilities)
            table = open_answers.table(algebra, agreement, sizes, event)
            given = open_answers.given_cast(algebra, table, 0, [0], p, rho, sizes)
            return mpf(str(open_answers.over_blanks(algebra, given, blank, int(L))[0]))

    def work(self) -> float:
        return 100 * float(self.args[0]) ** 2 if self.args[0].is_Integer else math.inf

    def exact(self) -> Expr | None:
        L, p, agreement, rho, blank, quorum, word = self.args
        most = _MOST_EXACT if agreement.is_Rational else _MOST_SYMBOLIC
        if not (L.is_Integer and quorum.is_Integer and most >= L):
            return None
        # In sympy's own fractions of polynomials, the table's entries stay in their lowest terms.
        stand_in = Dummy()
        field = QQ if agreement.is_Rational else QQ.frac_field(stand_in)
        inner = Algebra(lambda values: objects([field.from_sympy(S(x)) for x in values]))
        a = inner.numbers([agreement if agreement.is_Rational else stand_in])[:, None]
        event = Event(word.payload, int(quorum), 0)
        table = open_answers.table(inner, (a, 1 - a), range(L + 1), event)
        losses = (factor(field.to_sympy(entry)).subs(stand_in, agreement) for entry in table[0])
        outcomes = ((S(n), k) for n in range(L + 1) for k in range(n + 1))
        terms = (
            Mul(binomial(L, n), (1 - blank) ** n, blank ** (L - n), urn_mass(k, n, p, rho), loss)
            for (n, k), loss in zip(outcomes, losses, strict=True)
        )
        return Add(*terms)

    def listed(self) -> tuple[Expr, ...]:
        """The later arguments are named, and left out where they make no difference."""
        L, p, agreement, *rest, word = self.args
        options = zip(symbols("rho blank quorum"), rest, (0, 0, 1), strict=True)
        named = (x if x == s else Eq(s, x, evaluate=False) for s, x, usual in options if x != usual)
        return (L, p, agreement, *named, word)


def _in_decimals(probability: Probability) -> Pair:
    both = decimals([from_mpf(mpf(x)) for x in (probability.value, probability.complement)])
    return both[None, :1], both[None, 1:]


class OpenAnswersLimit(Inexact):
    """The probability that the largest wrong share as L grows is above the right share.

    Arguments: p, agreement and rho, of which only rho may be 0, and none 1.
    """

    probabilities = (0, 1)
    limitation = "the Poisson–Dirichlet distribution, which is integrated in floats"
    latex_name = r"P_\text{upset}"
    side: ClassVar[int] = 0

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        gap = values(1 - 2 * self.args[0])(bindings)
        return 1, poisson_dirichlet.log_upset(self.side, gap, *self.arguments(bindings))

    def opposite(self) -> Expr:
        return (OpenAnswersLimit if self.side else OpenAnswersLimitWon)(*self.args)

    def typeset(self, printer: Any) -> str:
        p, agreement, rho = self.args
        given = rf"V_1 \sim \mathrm{{PD}}\left({printer._print(1 / agreement - 1)}\right)"
        odds = printer._print(p / (1 - p))
        if rho != 0:
            a, b = map(printer._print, beta_shapes(p, rho))
            given += rf",\ \theta \sim \mathrm{{Beta}}\left({a}, {b}\right)"
            odds = r"\frac{\theta}{1 - \theta}"
        return rf"\Pr\left[V_1 {'><'[self.side]} {odds};\ {given}\right]"


class OpenAnswersLimitWon(OpenAnswersLimit):
    """The probability that it is below."""

    side, latex_name = 1, r"P_\text{no upset}"
