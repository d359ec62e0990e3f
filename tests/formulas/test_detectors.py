"""Detectors and `given=`, against plain sums in exact fractions and against simulation."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import special, stats

import fusionerr as fe
from fusionerr.formulas.resolve import has_formula
from fusionerr.rules.catalog import as_rule
from fusionerr.symbols import L
from tests.model_examples import examples_of

TIES = {"split": Fraction(1, 2), "error": 1, "correct": 0}
RULES = [fe.KOutOfN(2), "vote", "naive_bayes", fe.WeightedVote(), fe.WeightedVote([3, 1, 1, 2])]


def near(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def as_confusions(s, t, size, prevalence):
    s, t, prevalence = map(Fraction, map(str, (s, t, prevalence)))
    return fe.Confusions([[[t, 1 - t], [1 - s, s]]] * size, [1 - prevalence, prevalence])


@pytest.mark.parametrize(
    ("rule", "parameters", "given", "expected"),
    [
        (fe.KOutOfN(1), (0.69, 0.92, 3, 0.13), 1, 0.029791),
        (fe.KOutOfN(1), (0.69, 0.92, 3, 0.13), 0, 0.221312),
        (fe.KOutOfN(103), (0.79, 0.98, 301, 0.18), 0, 9.07098474472142e-95),
        (fe.KOutOfN(103), (0.79, 0.98, 301, 0.18), None, 2.41866038353787e-64),
        ("vote", (0.79, 0.98, 301, 0.18), None, 9.0673510388722e-30),
        ("naive_bayes", (0.79, 0.98, 301, 0.18), None, 4.1930772054816e-76),
        (fe.KOutOfN(12), (0.57, 0.97, 40, 0.3, 0.05), 1, 0.0192187276010247),
        (fe.KOutOfN(12), (0.57, 0.97, 40, 0.3, 0.05), 0, 0.00193523329341251),
        ("vote", (0.57, 0.97, 40, 0.3, 0.05), None, 0.0907993102439253),
    ],
)
def test_errors_are_those_of_plain_sums(rule, parameters, given, expected):
    model = fe.Detectors(*parameters)
    assert fe.error(rule, model, given=given) == near(expected)
    assert fe.log_error(rule, model, given=given) == near(math.log(expected))
    assert fe.accuracy(rule, model, given=given) == near(1 - expected)
    assert float(fe.error(rule, model, given=given, digits=15)) == near(expected)


def bayes_by_counts(s, t, size, prevalence, ties):
    """Naive Bayes's false alarms and misses."""
    s, t, prevalence = map(Fraction, map(str, (s, t, prevalence)))
    rates = [0, 0]
    for n in range(size + 1):
        masses = [math.comb(size, n) * p**n * (1 - p) ** (size - n) for p in (1 - t, s)]
        lead = prevalence * masses[1] - (1 - prevalence) * masses[0]
        rates[0] += masses[0] * (TIES[ties] if lead == 0 else lead > 0)
        rates[1] += masses[1] * (TIES[ties] if lead == 0 else lead < 0)
    return [*map(float, rates)]


@pytest.mark.parametrize("ties", TIES)
def test_naive_bayes_finds_every_tie_and_opposes_members_worse_than_a_coin(ties):
    values = [0, 0.1, 0.2, 0.5, 0.8, 0.9, 1]
    points = list(itertools.product(values, values, [1, 2, 5], [0.1, 0.2, 0.5]))
    model = fe.Detectors(*map(list, zip(*points, strict=True)))
    found = [fe.error("naive_bayes", model, given=c, ties=ties) for c in (0, 1)]
    assert np.transpose(found) == near(np.array([bayes_by_counts(*x, ties) for x in points]))


def test_naive_bayes_is_the_best_k_for_a_billion_members():
    s, t, size = 0.50004, 0.50001, 10**9
    ks = np.arange(500_000_000, 500_030_000)
    # In scipy 1.16, `binom.cdf` is off by 1e-8 at this size.
    rest = size - ks + 1
    errors = 0.3 * special.betaincc(ks, rest, s) + 0.7 * special.betaincc(rest, ks, t)
    assert 0 < errors.argmin() < len(ks) - 1
    assert fe.error("naive_bayes", fe.Detectors(s, t, size, 0.3)) == near(errors.min())


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_alike_confusions_are_detectors_and_a_trained_rule_keeps_the_priors(rule):
    model, table = fe.Detectors(0.7, 0.9, 4, 0.1), as_confusions(0.7, 0.9, 4, 0.1)
    rates = [fe.error(rule, table, given=c) for c in (0, 1)]
    assert [fe.error(rule, model, given=c) for c in (0, 1)] == near(rates)
    assert fe.error(rule, table) == near(0.9 * rates[0] + 0.1 * rates[1])


@pytest.mark.parametrize(
    "model",
    [
        fe.Detectors(0.6, 0.7, 4, 0.3, rho=0.2),
        examples_of(fe.Confusions, 4)[0],
        examples_of(fe.Confusions, 4)[1],
        fe.Mixture([fe.Detectors(0.7, 0.9, 4, 0.1), fe.Detectors(0.4, 0.6, 4, 0.8)]),
        fe.Population(fe.Detectors(0.6, L=4), specificity=[0.5, 0.9], prevalence=[0.1, 0.7]),
        fe.Scored(fe.Detectors(0.6, 0.7, 4), right=stats.norm(1), wrong=stats.norm()),
    ],
    ids=repr,
)
def test_simulation_agrees_on_each_class(model):
    others = ["single", "best_score", fe.ThresholdVote(0.5), fe.FirstToLead(2)]
    rules = [
        rule for rule in RULES[model.classes - 2 :] + others if has_formula(as_rule(rule), model)
    ]
    for given in range(model.classes):
        checks = fe.verify(rules, model, given=given, trials=40_000, seed=0)
        assert {check.status for check in checks.values()} == {"agrees"}, checks


def test_items_of_a_mixture_count_by_their_prevalence():
    model = fe.Mixture([fe.Detectors(0.9, 0.9, 1, 0.1), fe.Detectors(0.5, 0.9, 1, 0.7)])
    assert fe.error("vote", model, given=1) == near((0.1 * 0.1 + 0.7 * 0.5) / 0.8)
    with pytest.raises(fe.NoFormula):
        fe.error("naive_bayes", model)


def test_k_out_of_thousands_of_unequal_members():
    hits = np.repeat([0.6, 0.7], 1500)
    model = fe.Confusions([[[0.5, 0.5], [1 - s, s]] for s in hits], [0.5, 0.5])
    counts = np.convolve(*(stats.binom.pmf(range(1501), 1500, s) for s in (0.6, 0.7)))
    assert fe.error(fe.KOutOfN(1700), model, given=1) == near(counts[:1700].sum())


def test_formulas_keep_their_symbols():
    k, s, t = sympy.symbols("k sensitivity specificity")
    miss = fe.formula(fe.KOutOfN(k), fe.Detectors(), given=1)
    assert miss.subs({k: 1, L: 3}).doit().expand() == ((1 - s) ** 3).expand()
    for plain in (False, True):
        bayes = fe.formula("naive_bayes", fe.Detectors(prevalence=0.2), given=1, plain=plain)
        found = bayes.subs({s: sympy.S(7) / 10, t: sympy.S(9) / 10, L: 6}).doit()
        assert float(found) == near(bayes_by_counts(0.7, 0.9, 6, 0.2, "split")[1])
    bayes = fe.formula(
        "naive_bayes", fe.Confusions([[[t, 1 - t], [1 - t, t]]] * 2, [0.5] * 2), given=0
    )
    assert float(bayes.subs(t, sympy.S(4) / 5)) == near(0.2)


def test_limits_as_L_grows():
    model = fe.Detectors(0.9, 0.8, math.inf, 0.1, rho=[0, 0.2, 1])
    assert fe.error(fe.KOutOfN(2), model, given=0) == near([1, 1, 0.2])
    assert fe.error(fe.KOutOfN(2), model, given=1) == near([0, 0, 0.1])
    large = fe.error("naive_bayes", model.replace(L=10**9))
    assert fe.error("naive_bayes", model) == pytest.approx(large, rel=1e-6, abs=0)


@pytest.mark.parametrize("given", [None, 0, 1])
@pytest.mark.parametrize("rule", [fe.KOutOfN(3), "naive_bayes"], ids=str)
def test_a_search_over_L_agrees_with_a_scan_from_k(rule, given):
    model, sizes = fe.Detectors(0.55, 0.52), np.arange(getattr(rule, "k", 1), 3000)
    scan = fe.error(rule, model.replace(L=sizes), given=given)
    target = scan[:500].min() * 1.001
    assert fe.required_size(rule, model, error=target, given=given) == sizes[scan <= target][0]


def test_a_sensitivity_is_solved_for():
    model = fe.Detectors(specificity=0.9, L=2)
    assert fe.solve_for(fe.KOutOfN(1), model, error=0.01, given=1) == near(0.9)


def test_fusing_takes_the_second_label_for_the_positive_one():
    votes = [["no", "yes", "no", "no", "yes"], ["no", "no", None, "no", "yes"]]
    assert fe.fuse(fe.KOutOfN(2), votes).tolist() == ["yes", "no"]
    assert [fe.fuse(fe.KOutOfN(2), [[x] * 3]).item() for x in (0, 1)] == [0, 1]


@pytest.mark.parametrize("verb", [fe.error, fe.formula, fe.simulate])
@pytest.mark.parametrize(
    ("rule", "model", "given", "cause"),
    [
        (fe.KOutOfN(4), fe.Detectors(0.9, 0.8, 3), None, "k must be at most the number of members"),
        (fe.KOutOfN(2), fe.Voters(0.9, 3), None, "one class is always the true one"),
        (fe.KOutOfN(2), examples_of(fe.Confusions, 3)[0], None, "needs two classes"),
        ("vote", fe.Voters(0.9, 3), 0, "one class is always the true one"),
        ("vote", fe.Detectors(0.9, 0.8, 3), 2, "given must be a class from 0 to 1, got 2"),
        ("vote", fe.Detectors(0.9, 0.8, 3), -1, "given must be a class"),
        ("vote", fe.Population(fe.Detectors(0.9, 0.8, 3), prevalence=[0, 0]), 1, "class 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(verb, rule, model, given, cause):
    with pytest.raises(fe.Refusal, match=cause):
        verb(rule, model, given=given)


@pytest.mark.parametrize("rates", [(0.8, None), (None, 0.8)])
def test_the_limit_of_naive_bayes_takes_one_rate_as_a_symbol(rates):
    limit = fe.formula("naive_bayes", fe.Detectors(*rates, math.inf))
    # Members tell nothing only where the two rates add up to 1.
    at = [limit.subs(dict.fromkeys(limit.free_symbols, sympy.Rational(n, 5))) for n in (1, 3, 5)]
    assert [*map(float, at)] == [0.5, 0, 0]
