"""Soft outputs on many classes, members of unequal noise, and the weights of least squares."""

import csv
import itertools
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import fusionerr as fe
from fusionerr.symbols import sigma

with Path(__file__).with_name("soft_models.csv").open(encoding="utf-8") as file:
    REFERENCE = [(row["call"], float(row["value"])) for row in csv.DictReader(file)]

THREE = fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Normal(sigma=0.3, L=5))
LONG = np.arange(20, 0, -1) / 210
LEAST = fe.WeightedAverage()


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


def shares(posteriors, law):
    """Each class's chance to be greatest, by scipy."""

    def density(y, own):
        return law.pdf(y - posteriors[own]) * law.cdf(y - np.delete(posteriors, own)).prod()

    y = np.linspace(-3, 4, 141)
    return np.array([sum(density(at, k) for at in y) / 20 for k in range(len(posteriors))])


@pytest.mark.parametrize(("call", "value"), REFERENCE)
def test_the_reference_values(call, value):
    names = {name: getattr(fe, name) for name in fe.__all__ if f"{name}(" in call}
    assert eval(call, names) == near(value)


# Many classes


@pytest.mark.parametrize("scale", [0.3, 0.01, 1e-6])
def test_on_two_classes_the_average_is_a_normal_difference(scale):
    model = fe.SoftMulticlass([0.6, 0.4], fe.Normal(sigma=scale, L=4, rho=0.2))
    log = special.log_ndtr(-0.2 / (scale * math.sqrt(2 * 1.6 / 4)))
    assert fe.log_error("average", model) == near(log)
    behind = model.replace(posteriors=[0.4, 0.6])
    assert fe.accuracy("average", behind) == near(math.exp(log))


def test_the_vote_keeps_its_logarithm_where_the_shares_underflow():
    """Two of three members go to the nearest rival, and the other classes are out of sight."""
    share = special.log_ndtr(-0.2 / (0.002 * math.sqrt(2)))
    assert fe.log_error("vote", THREE.replace(sigma=0.002, L=3)) == near(math.log(3) + 2 * share)


def test_many_different_posteriors_agree_with_scipy():
    model = fe.SoftMulticlass(LONG, fe.Normal(sigma=0.25, L=3))
    chances = shares(LONG, stats.norm(scale=0.25))
    assert fe.error("single", model) == near(1 - chances[0])
    assert fe.error("vote", model) == near(fe.error("vote", fe.Multiclass(chances, 3)))
    assert fe.misclassification("single", model) == near(1 - chances @ LONG)
    frozen = fe.SoftMulticlass(LONG, fe.Noise(stats.norm(scale=0.25), L=3))
    assert fe.error("vote", frozen) == near(fe.error("vote", model))
    with pytest.raises(ValueError, match="more than 12 different"):
        fe.error("single", model, digits=20)


def test_a_heavy_tail_too_narrow_for_floats_is_refused():
    with pytest.raises(ValueError, match="promised accuracy"):
        fe.added_error("single", fe.SoftMulticlass(LONG[::-1], fe.Cauchy(scale=1e-9, L=3)))


def test_the_expression_does_not_grow_with_the_classes():
    weights = [np.arange(classes, 0, -1) for classes in (20, 1000)]
    models = [fe.SoftMulticlass(w / w.sum(), fe.Normal()) for w in weights]
    few, many = (len([*sympy.preorder_traversal(fe.formula("vote", m))]) for m in models)
    assert few == many


def test_a_grid_of_sigmas_agrees_with_single_points():
    sigmas = np.linspace(0.02, 1, 400)
    grid = fe.error("maximum", THREE.replace(sigma=sigmas))
    assert grid[::133] == near([fe.error("maximum", THREE.replace(sigma=s)) for s in sigmas[::133]])


def test_uniform_ranges_that_only_touch_never_err():
    model = fe.SoftMulticlass([0.6, 0.3, 0.1], fe.Uniform(b=0.15, L=3))
    assert {fe.error(rule, model) for rule in ("minimum", "average", "vote")} == {0}
    # Two ranges of width 1 that overlap by z cross with the chance z² / 2.
    z = Fraction(2, 10**12) / Fraction("0.300000000002")
    assert fe.error("single", model.replace(b=0.150000000001)) == near(float(z**2 / 2))


def test_symbols_for_posteriors_and_derivatives():
    a, b = sympy.symbols("a b")
    model = fe.SoftMulticlass([a, b, 1 - a - b], fe.Normal(L=3))
    value = sympy.lambdify([a, b, sigma], fe.formula("single", model))(0.2, 0.5, 0.25)
    assert value == near(1 - shares(np.array([0.2, 0.5, 0.3]), stats.norm(scale=0.25))[0])
    slope = sympy.lambdify(sigma, fe.formula("maximum", THREE.replace(sigma=None)).diff(sigma))
    low, high = fe.error("maximum", THREE.replace(sigma=[0.29999, 0.30001]))
    assert slope(0.3) == near((high - low) / 2e-5, 1e-7)


def test_limits():
    endless = THREE.replace(L=math.inf)
    assert fe.error("vote", endless) == 0
    assert fe.error("median", endless.replace(posteriors=[0.4, 0.4, 0.2])) == 0.5
    assert fe.error("majority", endless.replace(sigma=1)) == 1
    assert fe.error(fe.ThresholdVote(1), endless.replace(sigma=1e-3)) == 1
    shared = shares(THREE.posteriors, stats.norm(scale=0.15))
    assert fe.error("average", endless.replace(rho=0.25)) == near(1 - shared[0])
    laplace = fe.SoftMulticlass(THREE.posteriors, fe.Laplace(scale=0.2, L=math.inf))
    assert fe.error("maximum", laplace) == near(1 - special.softmax(THREE.posteriors / 0.2)[0])


def test_noises_that_cancel_leave_the_posteriors_to_tie():
    model = fe.SoftMulticlass([0.4, 0.4, 0.2], fe.Normal(sigma=0.3, L=5, rho=-0.25))
    assert [fe.error("average", model, ties=t) for t in ("split", "error", "correct")] == [
        0.5,
        1,
        0,
    ]


def test_the_misclassification_of_a_vote_weighs_each_class_by_its_posterior():
    chances, right = shares(THREE.posteriors, stats.norm(scale=0.3)), 0
    for votes in itertools.product(range(3), repeat=3):
        totals = np.bincount(votes, minlength=3)
        right += chances[[*votes]].prod() * THREE.posteriors[totals == totals.max()].mean()
    assert fe.misclassification("vote", THREE.replace(L=3)) == near(1 - right)
    either = fe.Mixture([THREE.replace(L=3), THREE.replace(L=3, posteriors=[0.2, 0.3, 0.5])])
    assert fe.added_error("vote", either) == near(0.5 - right)


@pytest.mark.parametrize(
    ("verb", "rule", "model", "ending"),
    [
        (fe.error, "median", THREE.replace(L=4), "an even L; fe.simulate estimates it"),
        (fe.error, "vote", THREE.replace(rho=0.1), "rho other than 0; fe.simulate estimates it"),
        (fe.error, "minimum", THREE.replace(L=10**7), "simulation takes at most 3,333,333 members"),
        (fe.misclassification, "oracle", THREE, r"of oracle under SoftMulticlass\(Normal\)"),
        (fe.error, "vote", fe.UnequalNormal(0.6, [1, 2, 3], rho=-0.1), "a negative rho; .*"),
        (fe.error, "minimum", fe.UnequalNormal(0.6, [1] * 202), "at most 201 .*"),
        (fe.error, LEAST, fe.Clipped(fe.UnequalNormal(0.6, [1, 2])), "or give the weights"),
    ],
)
def test_what_has_no_formula_is_refused_by_name(verb, rule, model, ending):
    with pytest.raises(ValueError, match=f"{ending}$"):
        verb(rule, model)


def test_clipping_lets_two_independent_supports_tie():
    model = fe.SoftMulticlass([0.6, 0.4], fe.Clipped(fe.Normal(sigma=1, L=3)))
    assert model == fe.Clipped(fe.SoftMulticlass([0.6, 0.4], fe.Normal(sigma=1, L=3)))
    with pytest.raises(fe.NoFormula):
        fe.error("vote", model)


# Unequal members


@pytest.mark.parametrize("rho", [0, 0.3, 1])
def test_equal_members_are_normal(rho):
    for L, rule in itertools.product((4, 161), ("vote", "oracle", LEAST)):
        model, alike = fe.UnequalNormal(0.8, [0.1] * L, rho=rho), fe.Normal(0.8, 0.1, L, rho)
        assert fe.log_error(rule, model) == near(fe.log_error(rule, alike)), (L, rule)


def test_many_different_members_agree_with_scipy():
    sigmas, biases = np.linspace(0.2, 0.5, 15), np.linspace(0.1, -0.1, 15)
    model, members = fe.UnequalNormal(0.6, sigmas, biases=biases), stats.norm(0.6 + biases, sigmas)
    masses = np.poly(-members.cdf(0.5) / members.sf(0.5)) * members.sf(0.5).prod()
    assert fe.error("vote", model) == near(masses[8:].sum())

    def least(y):
        between = members.cdf(1 - y) - members.cdf(y)
        return between.prod() * (members.pdf(y) / between).sum()

    assert fe.error("minimum", model) == near(
        integrate.fixed_quad(np.vectorize(least), -4, 0.5, n=99)[0]
    )


@pytest.mark.parametrize(("L", "matrix"), [(4, False), (4, True), (25, False), (25, True)])
def test_the_weights_of_least_squares_are_those_of_numpy(L, matrix):
    rng = np.random.default_rng(L)
    sigmas, biases = rng.uniform(0.1, 0.5, L), rng.normal(0, 0.1, L)
    rho = np.corrcoef(rng.normal(size=(L, 2 * L))) if matrix else 0.8
    covariance = np.where(np.eye(L), 1, rho) * np.outer(sigmas, sigmas)
    weights = np.linalg.solve(covariance + np.outer(biases, biases), np.ones(L))
    weights /= weights.sum()
    assert weights.min() < 0
    error = stats.norm(0.53 + weights @ biases, math.sqrt(weights @ covariance @ weights)).cdf(0.5)
    model = fe.UnequalNormal(0.53, sigmas, biases=biases, rho=rho)
    assert fe.error(LEAST, model) == near(error)
    estimate = fe.simulate(LEAST, model, trials=20_000, seed=0, confidence=1 - 1e-6)
    assert estimate.low < error < estimate.high


def test_eq_5_49_weighs_independent_members_by_their_inverse_variances():
    a, b, p = sympy.symbols("a b p")
    score = fe.formula(LEAST, fe.UnequalNormal(sigmas=[a, b])).args[0]
    assert sympy.simplify(score**2 - (p - sympy.S.Half) ** 2 * (a**-2 + b**-2)) == 0


def test_the_weights_may_cancel_all_noise():
    assert fe.error(LEAST, fe.UnequalNormal(0.6, [0.2, 0.4], rho=[-1, 1])).tolist() == [0, 0]
    twins = fe.UnequalNormal(0.6, [0.2] * 3, rho=[[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert fe.error(LEAST, twins) == near(special.ndtr(-0.5 * math.sqrt(2)))


def test_rare_errors_under_negative_weights():
    model = fe.UnequalNormal(0.9, [0.05, 0.08, 0.1], rho=0.7)
    estimate = fe.simulate(LEAST, model, trials=10_000, seed=0, rare=True, confidence=1 - 1e-6)
    assert estimate.low < fe.error(LEAST, model) < estimate.high < 1e-16


def test_fusing_needs_weights():
    with pytest.raises(ValueError, match=r"WeightedAverage\(\) must be trained"):
        fe.fuse(LEAST, [[[0.5, 0.5]]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fe.SoftMulticlass([0.5, 0.4], fe.Normal()), "posteriors must sum to 1"),
        (lambda: fe.SoftMulticlass([0.5, 0.5], fe.Normal(0.6)), "noise must leave out p"),
        (lambda: fe.SoftMulticlass([0.5, 0.5], fe.Voters()), "noise must be a noise"),
        (lambda: fe.SoftMulticlass([1] + [0] * 1000, fe.Normal()), "from 2 to 1,000 classes"),
        (lambda: THREE.replace(p=0.6), "has no p"),
        (lambda: fe.UnequalNormal(0.6), "sigmas must be a list"),
        (lambda: fe.UnequalNormal(0.6, [1, 0]), "sigmas must be positive, got 0.0 at index 1"),
        (lambda: fe.UnequalNormal(0.6, np.ma.array([1, 2], mask=[0, 1])), "masked"),
        (lambda: fe.UnequalNormal(0.6, [1, 2], biases=[0]), "each of the 2 members, got 1"),
        (lambda: fe.UnequalNormal(0.6, [1, 2, 3], rho=-0.6), r"at least -1/\(L - 1\)"),
        (lambda: fe.UnequalNormal(0.6, [1, 2], rho=np.eye(3)), "a 2 x 2 matrix"),
        (lambda: fe.UnequalNormal(0.6, [1, 2], rho=[[1, 0.2], [0.3, 1]]), "symmetric"),
        (lambda: fe.UnequalNormal(0.6, [1, 2], rho=np.eye(2) / 2), "1 on its diagonal"),
        (lambda: fe.UnequalNormal(0.6, [1] * 3, rho=2 * np.eye(3) - 1), "positive semidefinite"),
    ],
)
def test_a_bad_model_gets_one_line(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


def test_counting_rules_on_many_soft_classes_have_condorcets_limit_and_chernoffs_rate():
    model = fe.SoftMulticlass([0.6, 0.4], fe.Normal(sigma=0.3, L=np.inf))
    wrong = stats.norm.cdf(-0.2 / 0.3 / 2**0.5)
    rules = "oracle", fe.ThresholdVote(0.6), fe.ThresholdVote(0.7), fe.ThresholdVote(1)
    assert [fe.error(rule, model) for rule in rules] == [0, 0, 1, 1]
    rates = [-np.log(wrong), -np.log(4 * wrong * (1 - wrong)) / 2]
    assert [fe.exponent(rule, model) for rule in ("oracle", "vote")] == pytest.approx(rates)
    assert fe.exponent("vote", fe.SoftMulticlass([0.6, 0.4], fe.Uniform(b=0.05))) == np.inf


@pytest.mark.parametrize("name", ["p", "q"])
def test_a_name_that_cannot_be_replaced_is_refused_with_the_models_own_parameters(name):
    for model in (THREE, fe.Clipped(THREE), fe.Population(fe.Normal(), p=[0.6, 0.7])):
        with pytest.raises(TypeError, match=f"has no {name}; its parameters: sigma, L, rho$"):
            model.replace(**{name: 0.6})


def test_components_with_different_numbers_of_classes_are_simulated_together():
    noise = fe.Normal(sigma=0.3, L=3)
    tables = [0.6, 0.4], [0.5, 0.3, 0.2], [0.3, 0.7], [0.2, 0.5, 0.3]
    inner = fe.Mixture([fe.SoftMulticlass(posteriors, noise) for posteriors in tables])
    model = fe.Mixture([inner, noise.replace(p=0.8), fe.SoftMulticlass(tables[1], noise)])
    assert fe.verify("average", model, trials=50_000, seed=0).status == "agrees"
