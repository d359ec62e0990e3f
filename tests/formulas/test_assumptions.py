"""Formulas under assumptions, and as they are shown."""

import re

import pytest
import sympy
from sympy import Eq, Max, Min, Q, Rational, S, binomial, sqrt

import fusionerr as fe
from fusionerr.symbolic.distributions import NormalCDF
from fusionerr.symbols import L, b, p, rho, sigma

HALF, j = S.Half, sympy.Symbol("j")
PHI, UNIFORM = NormalCDF((HALF - p) / sigma), (HALF - p + b) / (2 * b)


def majority(q):
    return sympy.Sum(binomial(L, j) * q**j * (1 - q) ** (L - j), (j, (L + 1) / 2, L))


@pytest.mark.parametrize(
    ("rule", "model", "of", "printed"),
    [
        ("single", fe.Normal(), "error", PHI),
        ("average", fe.Normal(), "error", NormalCDF(sqrt(L) * (HALF - p) / sigma)),
        ("median", fe.Normal(), "error", majority(PHI)),
        ("oracle", fe.Normal(), "error", PHI**L),
        ("single", fe.Uniform(), "error", UNIFORM),
        ("minimum", fe.Uniform(), "error", ((1 - 2 * p) / (2 * b) + 1) ** L / 2),
        ("average_clt", fe.Uniform(), "error", NormalCDF(sqrt(3 * L) * (HALF - p) / b)),
        ("vote", fe.Uniform(), "error", majority(UNIFORM)),
        ("oracle", fe.Uniform(), "error", UNIFORM**L),
        ("vote", fe.Voters(), "accuracy", majority(p)),
        ("vote", fe.PatternOfSuccess(), "accuracy", Min(1, 2 * p * L / (L + 1))),
        ("vote", fe.PatternOfFailure(), "accuracy", ((2 * p - 1) * L + 1) / (L + 1)),
        ("average", fe.Normal(L=1), "misclassification", 1 - p + (2 * p - 1) * PHI),
        ("average", fe.Normal(L=1), "added_error", (2 * p - 1) * PHI),
        ("vote", fe.Voters(), "expected_size", L),
    ],
)
def test_under_the_books_assumptions_a_formula_is_the_books(rule, model, of, printed):
    expr = fe.formula(rule, model, assume="book", of=of)
    assert not re.search(r"cases|clip|\\max|\\frac\{L\}\{2\}", sympy.latex(expr))
    for point in ((0.55, 0.3, 0.2, 7), (0.9, 1, 0.45, 3)):
        at = dict(zip((p, sigma, b, L), map(Rational, map(str, point)), strict=True))
        assert float(expr.subs(at)) == pytest.approx(float(printed.subs(at).doit()), rel=1e-13)


@pytest.mark.parametrize(
    ("rule", "model", "assume", "expected"),
    [
        ("minimum", fe.Uniform(), b < p - HALF, 0),
        ("minimum", fe.Uniform(), Q.positive(p - 0.5) & (b >= HALF), ((b - p + HALF) / b) ** L / 2),
        ("vote", fe.Voters(L=sympy.oo), p > HALF, 0),
        ("vote", fe.Voters(L=sympy.oo), (p < 0.2) | Eq(p, 0.3), 1),
        ("oracle", fe.Normal(rho=None), Eq(rho, 0), PHI**L),
        (
            "average",
            fe.Normal(L=sympy.oo, rho=None),
            rho > 0,
            NormalCDF((HALF - p) / sigma / sqrt(rho)),
        ),
        ("vote", fe.PatternOfSuccess(), p > Rational(2, 3), Max(0, (L + 1 - 2 * L * p) / (L + 1))),
        ("vote", fe.PatternOfSuccess(0.7), L > 1, 0),
    ],
)
def test_the_cases_that_an_assumption_rules_out_are_gone(rule, model, assume, expected):
    assert fe.formula(rule, model, assume=assume) == expected


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fe.Voters(L=4), {"assume": "book"}, "cannot hold under Voters"),
        (fe.Uniform(0.9, 0.2), {"assume": "book"}, "cannot hold"),
        (fe.Normal(), {"assume": sigma < 0}, "cannot hold"),
        (fe.Voters(0.4), {"assume": p > HALF}, "cannot hold"),
        (fe.Voters(), {"assume": Q.odd(L) & Q.even(L)}, "cannot hold"),
        (fe.Voters(), {"assume": "p > 0.5"}, "must be 'book', or a sympy condition"),
        (fe.Voters(), {"assume": sympy.Symbol("p", real=True) > HALF}, "is not the model's"),
        (fe.Normal(rho=None), {"assume": rho < 0}, "no formula for vote .* where rho < 0"),
        (fe.Voters(), {"of": "limit"}, "of must be one of error, accuracy"),
    ],
)
def test_a_bad_option_is_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        fe.formula("vote", model, **options)


@pytest.mark.parametrize("rule", ["minimum", "average", "median", "vote", fe.ThresholdVote(0.7)])
@pytest.mark.parametrize("model", [fe.Uniform(), fe.Laplace(), fe.Voters(rho=None)], ids=repr)
def test_no_formula_or_derivative_shows_a_device_for_floats(rule, model):
    if model.outputs == "labels" and rule in ("minimum", "average", "median"):
        rule = "oracle"
    expr = fe.formula(rule, model)
    for text in map(sympy.latex, (expr, expr.diff(p), expr.diff(p, 2))):
        assert not re.search(r"0\^\{L|\\max\\left\(0, L|\\leq -1|\{1\}\{20\}|(?<!\{)scale|\*", text)
        assert text.count(r"\text{for}") <= 2


def test_sums_read_as_in_a_book():
    assert r"\Phi\left(2 z - x\right)" in sympy.latex(fe.formula("minimum", fe.Normal()))
    assert r"\sum_{j=\frac{L + 1}{2}}^{L}" in sympy.latex(fe.formula("vote", fe.Voters()))


def test_a_quorum_that_is_a_whole_number_is_not_tipped_by_rounding():
    expr = fe.formula(fe.ThresholdVote(0.7), fe.Voters(0.5))
    for library in ("numpy", "mpmath"):
        assert sympy.lambdify(L, expr, library)(10) == pytest.approx(848 / 1024)


def test_the_books_form_needs_an_odd_size_only_for_the_vote_and_the_median():
    form = fe.formula("minimum", fe.Uniform(L=4), assume="book")
    assert form.subs({p: Rational(3, 5), b: Rational(2, 5)}) == Rational(3, 4) ** 4 / 2
    average = fe.formula("average", fe.Normal(L=4), assume="book")
    assert average.subs({p: 1, sigma: 1}) == NormalCDF(-1)
    with pytest.raises(ValueError, match="cannot hold"):
        fe.formula("median", fe.Uniform(L=4), assume="book")
