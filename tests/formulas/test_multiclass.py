import math
import pickle

import numpy as np
import pytest
import sympy

import fusionerr as fe
from fusionerr.symbols import L, p

SHARES = [0.5, 0.3, 0.2]


def test_L_broadcasts():
    # One vote, or two with a fair draw, err as a member does. Three win with 2 or 3, or 1 in 3.
    third = 1 - (0.5**3 + 3 * 0.5**3 + 6 * 0.5 * 0.3 * 0.2 / 3)
    errors = fe.error("vote", fe.Multiclass(SHARES, [[1, 2], [3, 1]]))
    assert errors == pytest.approx(np.array([[0.5, 0.5], [third, 0.5]]), rel=1e-14)


@pytest.mark.parametrize(
    ("rule", "ties"),
    [("vote", "split"), ("vote", "error"), ("vote", "correct"), (fe.ThresholdVote(0.5), "split")],
    ids=str,
)
def test_the_stock_sums_for_any_L_have_the_value_of_the_node(rule, ties):
    node, plain = (
        fe.formula(rule, fe.Multiclass(SHARES), ties=ties, plain=plain) for plain in (False, True)
    )
    assert plain.subs(L, 2).doit() == node.subs(L, 2).doit()


def test_symbols_for_shares_give_the_polynomial():
    formula = fe.formula("vote", fe.Multiclass([p, (1 - p) / 2, (1 - p) / 2], 3))
    assert sympy.expand(1 - formula - p**3 - 3 * p**2 * (1 - p) - p * (1 - p) ** 2 / 2) == 0


def test_against_one_rival_the_plurality_takes_a_billion_votes():
    expected = fe.log_error("vote", fe.Voters(0.75, 10**9))
    assert fe.log_error("vote", fe.Multiclass([0.75, 0, 0.25], 10**9)) == pytest.approx(expected)


def test_a_plurality_past_its_limit_is_refused():
    with pytest.raises(ValueError, match=r"at most 100,001 .* fe\.simulate"):
        fe.error("vote", fe.Multiclass(SHARES, 10**6))


@pytest.mark.parametrize("rule", ["vote", fe.ThresholdVote(0.4)], ids=str)
def test_a_formula_in_both_the_shares_and_L_evaluates_differentiates_and_compiles(rule):
    # Three votes: class 0 has two or more, or the fair draw gives it a third of a full split.
    draw = p * (1 - p) ** 2 / 2 if rule == "vote" else 0
    expected = 1 - p**3 - 3 * p**2 * (1 - p) - draw
    formula = fe.formula(rule, fe.Multiclass([p, (1 - p) / 2, (1 - p) / 2]))
    point = {p: sympy.Rational(7, 10), L: 3}
    value = expected.subs(point)
    assert abs(formula.subs(point).evalf(40) - value) < 1e-40
    assert formula.subs({p: 0.7, L: 3}).evalf() == pytest.approx(value, rel=1e-14)
    assert formula.subs(L, 3).doit().expand() == expected.expand()
    assert formula.diff(p).subs(point).doit() == expected.diff(p).subs(point)
    found = sympy.lambdify((p, L), formula)(np.array([0, 0.7, 1]), 3)
    assert found == pytest.approx([1, float(value), 0], rel=1e-14, abs=0)
    assert pickle.loads(pickle.dumps(formula)) == formula


def test_symbols_for_shares_take_an_L_too_large_for_the_polynomial():
    formula = fe.formula("vote", fe.Multiclass([p, (1 - p) / 2, (1 - p) / 2], 1001))
    assert sympy.lambdify(p, formula)(1 / 3) == pytest.approx(2 / 3, rel=1e-11)


def test_the_limit_and_the_exponent_need_numbers_for_shares():
    a = sympy.Symbol("a")
    model = fe.Multiclass([a, 0.2, 0.8 - a], math.inf)
    for verb in (fe.formula, fe.exponent):
        with pytest.raises(fe.NoFormula, match="the shares have symbols"):
            verb("vote", model)


@pytest.mark.filterwarnings("error")
def test_an_infinite_size_among_others_raises_no_warning():
    model = fe.Multiclass([0.6, 0.2, 0.2], [1, np.inf])
    assert fe.error(fe.ThresholdVote(0.5), model).tolist() == [pytest.approx(0.4), 0]
