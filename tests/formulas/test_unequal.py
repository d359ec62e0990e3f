import math
import weakref
from fractions import Fraction

import numpy as np
import pytest
import sympy

import fusionerr as fe

a, b, c = sympy.symbols("a b c")


def exactly(value):
    return pytest.approx(value, rel=1e-11, abs=0)


def test_example_4_3():
    model = fe.UnequalVoters([0.6, 0.6, 0.7])
    assert fe.accuracy("vote", model) == 0.696
    assert fe.accuracy(fe.WeightedVote([0, 0, 1]), model) == 0.7


def test_example_4_4_needs_more_than_the_order_of_the_weights():
    model = fe.UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6])
    best = exactly(0.9**2 + 6 * 0.9 * 0.1 * 0.6**2 * 0.4 + 2 * 0.9 * 0.1 * 0.6**3)
    assert fe.accuracy(fe.WeightedVote([1 / 3, 1 / 3, 1 / 9, 1 / 9, 1 / 9]), model) == best
    assert fe.accuracy(fe.WeightedVote(), model) == best
    assert fe.accuracy(fe.WeightedVote([10, 4, 1, 1, 1]), model) == exactly(0.9)


def test_fourier_rounding_does_not_swamp_the_tail():
    assert fe.error("vote", fe.UnequalVoters([0.7] * 3001)) == exactly(4.0046191921133659e-116)


def test_accuracies_nearer_to_1_than_floats_can_say_are_kept():
    model = fe.UnequalVoters([1 - Fraction(1, 10**400)] * 31)
    expected = math.log(math.comb(31, 16)) - 16 * 400 * math.log(10)
    assert fe.log_error("vote", model) == exactly(expected)


def test_a_member_picked_from_many_keeps_a_tiny_accuracy():
    assert fe.accuracy("single", fe.UnequalVoters([1e-20, 3e-20] * 2000)) == exactly(2e-20)


@pytest.mark.parametrize(
    "weights",
    [[0.1, 0.2, 0.3], [1 / 3, 2 / 3, 1], [1e-30, 2e-30, 3e-30], [sympy.log(n) for n in (2, 3, 6)]],
    ids=["decimals", "thirds", "tiny", "logarithms"],
)
def test_weights_that_were_meant_to_tie_do(weights):
    rule, model = fe.WeightedVote(weights), fe.UnequalVoters([0.6, 0.7, 0.8])
    tie = fe.error(rule, model, ties="error") - fe.error(rule, model, ties="correct")
    assert tie == exactly(0.6 * 0.7 * 0.2 + 0.4 * 0.3 * 0.8)


def test_unrelated_weights_that_meet_in_the_middle_agree_with_the_convolution():
    # The sum of the whole weights is odd, so nothing ties and a nudge changes no decision.
    rng = np.random.default_rng(0)
    whole = np.append(2 * rng.integers(-3, 9, 25), 1)
    model = fe.UnequalVoters(rng.uniform(0.9, 1, 26))
    nudged = fe.WeightedVote(whole + rng.random(26) / 100)
    assert fe.error(nudged, model) == exactly(fe.error(fe.WeightedVote(whole), model))


@pytest.mark.parametrize("p", [0.7, 0.999, Fraction(10**12 - 1, 10**12)])
def test_a_thousand_short_weights_are_right_far_below_underflow(p):
    # The one light member matters only where the 998 heavy ones tie.
    rule = fe.WeightedVote([0.7] * 998 + [0.25])
    expected = fe.log_error("vote", fe.Voters(p, 999))
    assert fe.log_error(rule, fe.UnequalVoters([p] * 999)) == exactly(expected)


def test_optimal_weights_of_one_size_take_any_number_of_members():
    model = fe.UnequalVoters([0.6, 0.4, 0.5] * 10_001)
    expected = fe.log_error("vote", fe.Voters(0.6, 20_002))
    assert fe.log_error(fe.WeightedVote(), model) == exactly(expected)


@pytest.mark.parametrize("L", [41, 1000, 100_000])
def test_too_many_unrelated_weights_are_left_to_simulation(L):
    model = fe.UnequalVoters(np.random.default_rng(0).random(L))
    with pytest.raises(ValueError, match=r"fe\.simulate"):
        fe.error(fe.WeightedVote(), model)


def test_symbols_for_accuracies_give_the_polynomial():
    model = fe.UnequalVoters([a, b, c])
    assert fe.formula("vote", model) == 1 - a * b - a * c - b * c + 2 * a * b * c
    assert fe.formula("oracle", model) == sympy.expand((1 - a) * (1 - b) * (1 - c))
    assert fe.formula(fe.WeightedVote([3, 1, 1]), model) == 1 - a
    optimal = fe.formula(fe.WeightedVote(), model)
    assert float(optimal.subs({a: 0.6, b: 0.6, c: 0.7})) == exactly(0.3)


def test_accuracies_may_be_any_expressions():
    formula = fe.formula("oracle", fe.UnequalVoters([sympy.exp(-a), 0.5 * b, 0.2]))
    assert sympy.expand(formula - (1 - sympy.exp(-a)) * (1 - b / 2) * 4 / 5) == 0


def test_a_polynomial_too_long_to_read_is_refused():
    with pytest.raises(ValueError, match="30 members, 30 of them with symbols"):
        fe.formula("vote", fe.UnequalVoters(sympy.symbols("a:30")))


def test_weights_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="each of the 3 members, got 2"):
        fe.error(fe.WeightedVote([1, 2]), fe.UnequalVoters([0.6, 0.7, 0.8]))


@pytest.mark.parametrize("verb", [fe.error, fe.formula])
def test_a_loop_over_long_vectors_lets_go_of_the_early_ones(verb):
    vectors = []
    for p in np.linspace(0.6, 0.7, 8):
        model = fe.UnequalVoters(np.full(10**6, p))
        verb("single", model)
        vectors.append(weakref.ref(model.accuracies))
    assert [vector() is None for vector in vectors[:2]] == [True, True]


def test_the_optimal_vote_with_a_symbol_keeps_a_small_error():
    """The best member outweighs the two others together, and so decides alone."""
    formula = fe.formula(fe.WeightedVote(), fe.UnequalVoters([a, 0.7, 0.8]))
    assert sympy.lambdify(a, formula)(2.0**-80) == pytest.approx(2.0**-80, rel=1e-12, abs=0)
