import dataclasses
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fe.Voters(1.2, 3), "p must be between 0 and 1, got 1.2"),
        (lambda: fe.Voters([0.5, np.nan], 3), "got nan at index 1"),
        (lambda: fe.Voters([sympy.S.Half, np.nan, 0.7], 3), "got nan at index 1"),
        (lambda: fe.Voters("0.6", 3), "p must be a real number"),
        (lambda: fe.Voters([[0.5], [0.6, 0.7]], 3), "regular array"),
        (lambda: fe.Voters([np.eye(2), np.ones((2, 3))], 3), "rows of different lengths"),
        (lambda: fe.Voters(0.6, 0), "L must be a whole number"),
        (lambda: fe.Voters(0.6, 2.5), "L must be a whole number"),
        (lambda: fe.Voters(0.6, [1, 2.5, 3]), "got 2.5 at index 1"),
        (lambda: fe.Voters(0.6, True), "L must be .*True"),
        (lambda: fe.Voters(0.6, [3, True]), "L must be .*True"),
        (lambda: fe.Voters(0.6, 3, -0.1), "moment_bounds"),
        (lambda: fe.Normal(0.6, -0.3, 3), "sigma must be positive, got -0.3"),
        (lambda: fe.Normal(0.6, np.inf, 3), "sigma must be finite"),
        (lambda: fe.Normal(0.6, 1, 5, -0.3), r"at least -1/\(L - 1\)"),
        (lambda: fe.Normal([0.6, 0.7], [1, 2, 3], 3), r"p \(2,\), sigma \(3,\)"),
        (lambda: fe.Uniform(0.6, sympy.S.Zero, 3), "b must be positive"),
        (lambda: fe.Laplace(0.6, sympy.I, 3), "scale must be a finite real"),
        (lambda: fe.PatternOfSuccess(0.6, 4), "L must be odd"),
        (lambda: fe.Clipped(fe.Voters(0.6, 3)), "soft outputs"),
        (lambda: fe.Noise(stats.poisson(3), 0.6, 3), "frozen continuous"),
        (lambda: fe.Noise(stats.norm(scale=-1), 0.6, 3), "does not allow"),
        (lambda: fe.Noise(stats.norm(scale=[1, 2]), 0.6, 3), "one value"),
    ],
)
def test_a_bad_parameter_is_named_with_its_value(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(
    "p",
    [0.6, np.float64(0.6), Fraction(3, 5), Decimal("0.6"), sympy.Rational(3, 5), sympy.Float(0.6)],
)
def test_every_spelling_of_a_number_enters_a_formula_exactly(p):
    assert fe.formula("vote", fe.Voters(p, np.int32(3))).doit() == sympy.Rational(44, 125)


def test_a_model_cannot_change():
    p = np.array([0.6, 0.7])
    model = fe.Voters(p, 3)
    p[0] = 5
    assert model == fe.Voters([0.6, 0.7], 3.0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.L = 5
    with pytest.raises(ValueError, match="read-only"):
        model.p[0] = 5


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (fe.Normal(0.6, L=[3, 5]), "Normal(p=0.6, L=[3, 5])"),
        (fe.Voters(0.6, 3, None), "Voters(p=0.6, L=3, rho=None)"),
        (fe.Clipped(fe.Uniform(b=1)), "Clipped(Uniform(b=1))"),
        (fe.Noise(stats.t(3, scale=0.2), 0.6), "Noise(t(3, scale=0.2), p=0.6)"),
    ],
)
def test_a_model_prints_as_it_was_typed_and_pickles(model, text):
    copy = pickle.loads(pickle.dumps(model))
    assert (repr(model), copy, hash(copy)) == (text, model, hash(model))


def test_two_histograms_do_not_share_a_formula():
    left, right = (
        stats.rv_histogram((counts, [-1, 0, 1]), density=False) for counts in ([3, 1], [1, 3])
    )
    assert fe.error("single", fe.Noise(left, 0.5, 1)) == 0.75
    assert fe.error("single", fe.Noise(right, 0.5, 1)) == 0.25


MASKED = np.ma.array([0.5, 0.5, 0.0], mask=[0, 0, 1])


@pytest.mark.parametrize(
    "build",
    [
        lambda: fe.UnequalVoters(MASKED),
        lambda: fe.Multiclass(MASKED),
        lambda: fe.Voters(MASKED),
        lambda: fe.Voters([MASKED, MASKED]),
        lambda: fe.Normal(0.6, np.ma.masked),
        lambda: fe.Confusions([np.ma.array(np.eye(2), mask=np.eye(2))], [0.5, 0.5]),
        lambda: fe.WeightedVote(MASKED),
        lambda: fe.Joint({"1": np.ma.masked, "0": 1}),
        lambda: fe.Population(fe.Voters(), p=MASKED),
        lambda: fe.required_size("vote", fe.Voters(0.6), error=MASKED),
    ],
)
def test_a_masked_value_is_refused(build):
    with pytest.raises(ValueError, match="has a masked value"):
        build()


@pytest.mark.parametrize(
    "ask",
    [
        lambda: fe.error("vote", fe.Normal(0.6, 10**400, 3)),
        lambda: fe.error("vote", fe.Uniform(0.6, [1, 10**400], 3)),
        lambda: fe.error("vote", fe.Voters(0.6, 10**400)),
        lambda: fe.UnequalVoters([0.6, 10**400]),
        lambda: fe.fuse(fe.WeightedVote([1, 10**400]), [[0, 1]]),
        lambda: fe.GeneralizedMean(10**400),
    ],
)
def test_a_number_too_large_for_a_float_is_a_value_error(ask):
    with pytest.raises(ValueError, match=r"range of floats|at most"):
        ask()


@pytest.mark.parametrize("model", [fe.Uniform(0.5, 1e-17, 3), fe.Clipped(fe.Normal(0.5, 1e-17, 3))])
def test_a_noise_that_floats_cannot_resolve_is_not_convolved(model):
    with pytest.raises(ValueError, match="the noise is too narrow"):
        fe.error("product", model)
