import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, strategies as st
from mpmath import mp

import fusionerr as fe


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def by_counting(p, L, tie):
    cost = [1 if 2 * k < L else tie if 2 * k == L else 0 for k in range(L + 1)]
    return sum(cost[k] * math.comb(L, k) * p**k * (1 - p) ** (L - k) for k in range(L + 1))


@given(st.integers(0, 1000), st.integers(1, 120), st.sampled_from(["split", "error", "correct"]))
def test_the_vote_is_the_sum_over_the_number_of_right_members(mille, L, ties):
    tie = {"split": Fraction(1, 2), "error": 1, "correct": 0}[ties]
    expected = by_counting(Fraction(mille, 1000), L, tie)
    model = fe.Voters(mille / 1000, L)
    assert fe.formula("vote", model, ties=ties).doit() == expected
    assert fe.error("vote", model, ties=ties) == near(float(expected))
    assert fe.accuracy("vote", model, ties=ties) == near(float(1 - expected))


@pytest.mark.parametrize("L", [1, 2, 5, 24, 101, 399])
def test_the_route_for_large_arrays_keeps_its_digits_down_to_underflow(L):
    wrong = np.geomspace(2.0**-50, 1, 600)
    found = fe.error("vote", fe.Voters(1 - wrong, L))
    for place in range(0, 600, 37 if L < 200 else 290):
        expected = float(by_counting(Fraction(1 - wrong[place]), L, Fraction(1, 2)))
        assert found[place] == pytest.approx(expected, rel=1e-11, abs=1e-310)


def test_a_tiny_probability_is_not_lost_beside_one():
    assert fe.log_error("vote", fe.Voters(p=1e-6, L=7)) == near(-3.499991600007e-23)
    assert fe.accuracy("oracle", fe.Voters(p=1e-18, L=1000)) == near(9.999999999999995e-16)


def test_certain_members_raise_no_warning():
    assert fe.error("vote", fe.Voters(p=np.array([0, 1]), L=4)).tolist() == [1, 0]
    assert fe.log_error("oracle", fe.Voters(p=np.array([0, 1]), L=4)).tolist() == [0, -np.inf]


def test_a_long_sum_is_evaluated_in_full():
    found = fe.formula("vote", fe.Voters(p=0.8, L=201)).evalf(30)
    assert str(found) == "1.23031570788748805606149792761e-21"
    expr = fe.formula("vote", fe.Voters())
    assert sympy.lambdify(sympy.symbols("p L"), expr)(0.7, 1001) == near(3.63e-40, 2e-3)


def test_a_billion_members_are_answered():
    model = fe.Voters(p=0.50001, L=10**9 - 1)
    assert fe.error("vote", model) == near(float(mp.ncdf(-2e-5 * mp.sqrt(10**9))), 1e-8)
    for digits in (None, 30):
        found = fe.log_error("oracle", fe.Voters(0.6, 10**9), digits=digits)
        assert float(found) == near(10**9 * math.log(0.4))
    deep = fe.Voters(0.501, 10**9)
    assert fe.log_error("vote", deep) == near(float(fe.log_error("vote", deep, digits=20)))


def test_condorcets_theorem():
    accuracy = fe.accuracy("vote", fe.Voters(np.array([[0.45], [0.5], [0.55]]), range(1, 2000, 2)))
    worse, chance, better = accuracy
    assert (np.diff(worse) < 0).all()
    assert chance == near(np.full(1000, 0.5))
    assert (np.diff(better) > 0).all()
    assert worse[-1] < 1e-5 < 1 - 1e-5 < better[-1]


@pytest.mark.parametrize("pattern", [fe.PatternOfSuccess, fe.PatternOfFailure])
@pytest.mark.parametrize("p", [0, 0.1, 0.6, 0.95, 1])
@pytest.mark.parametrize("L", [1, 5])
def test_a_patterns_members_have_accuracy_p_and_its_formulas_hold(pattern, p, L):
    model = pattern(p, L)
    wrong = model.floats().sample(np.random.default_rng(0), 40_000).outputs
    assert 1 - wrong.mean(axis=1) == pytest.approx([p] * L, abs=0.01)
    assert fe.error("vote", model) == pytest.approx((wrong.mean(axis=0) > 0.5).mean(), abs=0.01)
    assert fe.error("oracle", model) == pytest.approx(wrong.all(axis=0).mean(), abs=0.01)


def test_the_patterns_reach_their_caps_exactly():
    assert fe.error("vote", fe.PatternOfSuccess(0.6, 5)) == 0
    assert fe.accuracy("vote", fe.PatternOfFailure(0.4, 5)) == 0
    assert fe.error("vote", fe.PatternOfSuccess(0.599999999999, 5)) == near(1e-12 * 10 / 6)
