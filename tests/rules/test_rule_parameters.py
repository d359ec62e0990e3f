import math
import pickle
from dataclasses import FrozenInstanceError
from fractions import Fraction

import numpy as np
import pytest
import sympy

import fusionerr as fe
from fusionerr.rules.catalog import as_rule, named_rules


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("mediun", "'median'"),
        ("Vote", "'vote'"),
        ("min", "'minimum'"),
        ("mean", "'average'"),
        ("naive-bayes", "'naive_bayes'"),
        ("trimmed", r"fe.TrimmedMean\(fraction\)"),
    ],
)
def test_a_misspelt_rule_gets_the_nearest_name(typed, meant):
    with pytest.raises(ValueError, match=f"unknown rule '{typed}'; did you mean {meant}"):
        as_rule(typed)


def test_a_name_near_nothing_gets_the_list():
    with pytest.raises(ValueError, match="the names are single, minimum"):
        as_rule("zzz")


@pytest.mark.parametrize("rule", [None, 3, ["vote"], fe.WeightedVote])
def test_what_is_no_rule_is_refused(rule):
    with pytest.raises(TypeError, match="rule must be"):
        as_rule(rule)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fe.AtLeast(0), "k must be a whole number, 1 or more, got 0"),
        (lambda: fe.AtLeast(2.5), "k must be a whole number, 1 or more, got 2.5"),
        (lambda: fe.AtLeast(math.inf), "k must be finite"),
        (lambda: fe.AtLeast(True), "k must be a real number, got True"),
        (lambda: fe.ThresholdVote(0), "alpha must be above 0 and at most 1, got 0"),
        (lambda: fe.ThresholdVote(60), "alpha must be above 0 and at most 1, got 60"),
        (lambda: fe.ThresholdVote(1, reject=[]), "reject must be one label"),
        (lambda: fe.TrimmedMean(40), "fraction must be at least 0 and below 1, got 40"),
        (lambda: fe.GeneralizedMean(math.nan), "alpha must be a real number, got nan"),
        (lambda: fe.GeneralizedMean("2"), "alpha must be a real number, got '2'"),
        (lambda: fe.WeightedVote([]), "weights must hold at least one number"),
        (lambda: fe.WeightedVote(3), "weights must be a list of numbers, got 3"),
        (lambda: fe.WeightedVote({1, 2}), "weights must be a list of numbers"),
        (lambda: fe.WeightedVote(np.ones((2, 2))), "each of weights must be a real number"),
        (lambda: fe.WeightedVote([1, math.inf]), "weights must be finite, got inf"),
        (lambda: fe.WeightedAverage([1, -1]), "weights must not be negative, got -1"),
        (lambda: fe.WeightedAverage([0, 0]), "weights must include a positive one"),
        (lambda: fe.WeightedProduct(priors=[0.5, 0.6]), "priors must sum to 1, got a sum of 1.1"),
        (lambda: fe.WeightedProduct(priors=[0, 1]), "priors must be positive"),
    ],
)
def test_bad_parameters_are_refused_when_the_rule_is_made(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_weights_stay_exact_or_symbolic():
    weights = (Fraction(1, 3), sympy.Symbol("w"), -2, 0.1)
    kept = fe.WeightedVote(list(weights)).weights
    assert kept == weights
    assert list(map(type, kept)) == list(map(type, weights))


def test_rules_are_values():
    rule = fe.WeightedVote(np.array([0.1, 2], dtype=np.float32))
    assert {rule, pickle.loads(pickle.dumps(rule))} == {fe.WeightedVote([0.1, 2])}
    assert rule != fe.WeightedAverage([0.1, 2])
    with pytest.raises(FrozenInstanceError):
        rule.weights = None


def test_rules_print_as_they_are_written():
    assert [str(rule) for rule in named_rules().values()] == list(named_rules())
    assert str(fe.TrimmedMean(0.4)) == "TrimmedMean(0.4)"
    assert str(fe.WeightedVote()) == "WeightedVote()"
    assert str(fe.WeightedProduct(priors=[0.5, 0.5])) == "WeightedProduct(priors=[0.5, 0.5])"


@pytest.mark.parametrize(
    ("alpha", "L", "votes"),
    [(0.28, 25, 7), (0.07, 100, 7), (5 / 6, 6, 5), (0.51, 4, 3), (1, 9, 9), (1e-30, 9, 1)],
)
def test_rounding_adds_no_vote_to_a_quorum(alpha, L, votes):
    assert fe.ThresholdVote(alpha).quorum(L) == votes


@pytest.mark.parametrize(
    ("fraction", "L", "cut"), [(0.4, 5, 1), (0.58, 100, 29), (2 / 3, 3, 1), (1 - 2**-53, 4, 1)]
)
def test_a_trimmed_mean_drops_half_of_its_fraction_at_each_end(fraction, L, cut):
    assert fe.TrimmedMean(fraction).cut(L) == cut


def test_a_refusal_gives_the_length_of_a_long_list_of_weights():
    rule = fe.WeightedVote(range(1, 203))
    with pytest.raises(fe.NoFormula, match=r"^no formula for WeightedVote\(<202 numbers>\) under"):
        fe.error(rule, fe.Voters(p=0.6, L=202, rho=0.1))
    assert str(rule) == repr(rule) == f"WeightedVote({[*range(1, 203)]})"
