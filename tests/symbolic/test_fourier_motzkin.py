import itertools

import sympy
from hypothesis import given, strategies as st
from sympy import Q, Rational, S

from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbols import L, b, p, rho

small = st.integers(-2, 2)
lines = st.builds(lambda *c: c[0] + c[1] * p + c[2] * L + c[3] * p * L, small, small, small, small)
relations = st.builds(sympy.Rel, lines, st.just(0), st.sampled_from(["<", "<=", "==", "!=", ">"]))
POINTS = [{p: Rational(n, 2), L: S(m)} for n, m in itertools.product(range(-4, 5), range(-3, 4))]


@given(st.lists(relations, max_size=3), lines, lines)
def test_no_sign_is_ruled_out_that_some_point_has(assumed, top, bottom):
    condition = sympy.And(*assumed)
    told = Assumptions().given(condition & Q.integer(L)).signs(top * bottom)
    seen = {sympy.sign((top * bottom).xreplace(at)) for at in POINTS if condition.xreplace(at)}
    assert seen <= told


def test_it_follows_bounds_through_quotients_products_and_parity():
    facts = Assumptions().given((b > p - S.Half) & (p > S.Half) & (rho >= 0) & (L > 1) & Q.odd(L))
    assert facts.signs((b - p + S.Half) / b) == facts.signs(1 + rho * (L - 1)) == {1}
    assert facts.signs(L - 3) == {0, 1}
    assert facts.resolve(sympy.floor(L / 2)) == (L - 1) / 2
    assert not facts.given(b < 0).are_possible
