"""A user's `needed` gives the right error, or is refused with the way out."""

import math

import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe
from docs.recipes.noise import Secant


class Quorum(fe.extend.CountingRule):
    votes: object

    def winners(self, outputs):
        return outputs.totals >= float(self.votes(sympy.S(outputs.L)))

    def needed(self, L):
        return self.votes(L)


@pytest.mark.parametrize(
    "votes",
    [
        lambda L: math.ceil(2 * L / 3),
        lambda L: np.ceil(2 * L / 3),
        lambda L: int(L / 2) + 2,
        lambda L: round(0.7 * L),
        lambda L: max(2, L - 3),
        lambda L: L if L < 4 else L - 3,
        lambda L: 6 if L % 2 == 1 else L,
        lambda L: {9: 6}[L],
    ],
)
def test_what_a_symbol_cannot_go_through_is_refused_but_serves_one_size(votes):
    rule = Quorum(votes)
    for call in (
        lambda: fe.error(rule, fe.Voters(0.8, [4, 9])),
        lambda: fe.error(rule, fe.Voters(0.8, math.inf)),
        lambda: fe.formula(rule, fe.Voters()),
        lambda: fe.required_size(rule, fe.Voters(0.9), error=1e-3),
    ):
        with pytest.raises(fe.Refusal, match=r"`needed` of rule Quorum.*write sympy's ceiling"):
            call()
    assert float(fe.formula(rule, fe.Voters(0.8, 9))) == pytest.approx(stats.binom.cdf(5, 9, 0.8))


@pytest.mark.parametrize("votes", [lambda L: 0.6 * L, lambda L: (L + 2) / 2])
def test_a_fraction_of_a_vote_takes_a_whole_one(votes):
    error, model = stats.binom.cdf(5, 9, 0.8), fe.Voters(0.8, 9)
    assert fe.error(Quorum(votes), model) == pytest.approx(error)
    assert fe.verify(Quorum(votes), model, trials=5000, seed=0, rare=True).status == "agrees"


def test_no_number_at_all_is_refused():
    with pytest.raises(fe.Refusal, match="give a sympy expression"):
        fe.error(Quorum(lambda L: None), fe.Voters(0.8, 9))


def test_a_law_that_takes_no_symbol_is_refused_likewise():
    class Listed(fe.Voters):
        pass

    @fe.extend.law(under=Listed)
    def fewer_right(model, k):
        return sum(math.comb(model.L, j) for j in range(k)) / 2**model.L

    with pytest.raises(fe.Refusal, match=r"under Listed must take symbols.*not math"):
        fe.error(fe.AtLeast(2), Listed(0.5, 3))


def test_so_is_a_noise():
    class Floating(Secant):
        def F(self, x):
            return 2 * math.atan(math.exp(x)) / math.pi

    with pytest.raises(fe.Refusal, match=r"`F` of Floating.*must take symbols"):
        Floating(0.6, 0.2, 3)
