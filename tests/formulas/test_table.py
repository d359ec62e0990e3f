"""The table's mechanisms: rules that are others, wrappers, latent variables and laws."""

import math

import numpy as np
import pytest
import sympy
from scipy import integrate, stats

import fusionerr as fe
from docs.recipes.model import Herd
from tests.strangers import FirstMember, Shifted, ThreeSoftClasses, UnequalNoise


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize(
    ("rule", "usual"),
    [
        (fe.GeneralizedMean(1), "average"),
        (fe.GeneralizedMean(math.inf), "maximum"),
        (fe.GeneralizedMean(-sympy.oo), "minimum"),
        (fe.GeneralizedMean(0), "product"),
        (fe.TrimmedMean(0), "average"),
        (fe.WeightedAverage([2] * 4), "average"),
        (fe.WeightedProduct(), "product"),
        (fe.WeightedVote([0.1] * 4), "vote"),
    ],
    ids=str,
)
def test_a_rule_that_decides_as_another_has_its_formula(rule, usual):
    model = fe.Uniform(0.6, 0.3, 4)
    assert fe.formula(rule, model) == fe.formula(usual, model)


def test_weights_fix_the_size_in_a_formula():
    assert fe.formula(fe.WeightedAverage([1] * 3), fe.Laplace()).free_symbols == {
        *sympy.symbols("p scale")
    }


@pytest.mark.parametrize("wrap", [lambda model: model, fe.Clipped])
def test_a_threshold_under_normal_noise_is_a_binomial_tail(wrap):
    model, right = wrap(fe.Normal(0.6, 0.3, 5)), stats.norm.cdf(1 / 3)
    assert fe.error(fe.ThresholdVote(0.8), model) == near(stats.binom.cdf(3, 5, right))
    assert fe.threshold_vote(model, 0.8).wrong == near(stats.binom.cdf(1, 5, right))


def test_the_one_tie_among_correlated_normal_members_is_its_integral():
    def tie(u):
        return stats.norm.pdf(u) * stats.binom.pmf(
            500, 1000, stats.norm.cdf((0.5 + u / 2) / 0.75**0.5)
        )

    expected = integrate.quad(tie, -2, 0, points=[-1], epsabs=0, epsrel=1e-12)[0]
    outcome = fe.threshold_vote(fe.Normal(0.6, 0.2, 1000, rho=0.25), 0.5)
    assert outcome.rejected == near(expected, 1e-9)


def test_a_formula_that_says_nothing_of_rho_is_averaged_over_what_members_share():
    expr = fe.formula(FirstMember(), fe.Normal(0.6, 0.3, 4, rho=0.5))
    assert "Integral" in str(expr)
    assert float(expr) == near(stats.norm.cdf(-1 / 3), 1e-9)


def test_a_formula_without_a_closed_mean_over_a_shared_accuracy_is_refused():
    class Odd(fe.extend.LabelRule):
        def winners(self, outputs):
            return outputs.totals % 2 == 1

    fe.extend.register(Odd, under=fe.Voters)(lambda model: (1 + (1 - 2 * model.p) ** model.L) / 2)
    assert fe.verify(Odd(), fe.Voters(0.9, 3), seed=0, trials=10**5).status == "agrees"
    with pytest.raises(fe.NoFormula, match=r"rho other than 0; fe\.simulate estimates it"):
        fe.error(Odd(), fe.Voters(0.9, 3, rho=0.2))


def test_a_rule_with_a_name_of_its_own_inherits_no_formula():
    class Tilted(fe.WeightedAverage):
        name = "tilted"

    with pytest.raises(fe.NoFormula):
        fe.error(Tilted([1, 2]), fe.Normal(0.6, 0.3, 2))
    del Tilted.name


def test_a_law_gives_one_member_by_its_sum():
    assert fe.error("single", Herd(0.7, 0.3, [1, 4, 1001])) == near([0.3] * 3)
    assert fe.formula("single", Herd(L=3)).doit().expand() == 1 - fe.symbols.p


def test_members_that_are_not_alike_are_not_taken_to_be():
    model = UnequalNoise(0.7, 0.1, 3)
    wrong = stats.norm.cdf(-2 / np.array([1, 2, 3]))
    found = fe.simulate(["single", "oracle"], model, trials=400_000, seed=0, confidence=0.9999)
    assert found["single"].low < wrong.mean() < found["single"].high
    assert found["oracle"].low < wrong.prod() < found["oracle"].high


def test_three_soft_classes_are_simulated_as_three():
    def others_are_lower(x):
        return stats.norm.pdf(x, 0.5, 0.15) * stats.norm.cdf(x, [0.3, 0.2], 0.15).prod()

    found = fe.simulate(
        "average", ThreeSoftClasses(0.3, 4), trials=10**5, seed=0, confidence=0.9999
    )
    assert found.low < 1 - integrate.quad(others_are_lower, -2, 3)[0] < found.high


def test_a_wrapper_has_the_traits_of_what_it_wraps_but_none_of_its_formulas():
    model = Shifted(fe.Normal(0.7, 0.3, 9))
    found = fe.simulate("average", model, trials=10**5, seed=0, confidence=0.9999)
    assert found.low < stats.norm.cdf(-1) < found.high
    for rule in ("average", "vote"):
        with pytest.raises(fe.NoFormula, match=r"under Shifted\(Normal\)"):
            fe.error(rule, model)


def test_a_model_must_say_what_it_is():
    class Silent(fe.Model):
        def sample(self, rng, trials):
            return fe.extend.Sample(np.zeros((1, trials)))

    with pytest.raises(TypeError, match=r"alike.*classes.*outputs"):
        Silent()


def test_a_sample_that_is_not_what_the_model_says_is_refused():
    class Mistaken(UnequalNoise):
        classes = 3

    with pytest.raises(ValueError, match="give supports on 3 classes, but"):
        fe.simulate("vote", Mistaken(0.7, 0.1, 3), trials=10)


@pytest.mark.parametrize("rule", [fe.TrimmedMean(0.4), "median"], ids=str)
def test_simulation_is_not_advised_past_its_own_limit(rule):
    with pytest.raises(ValueError, match="and simulation takes at most 10,000,000 members"):
        fe.error(rule, fe.Normal(0.6, 0.3, 10**8))


def test_digits_for_too_many_different_accuracies_are_refused():
    model = fe.UnequalVoters(np.linspace(0.4, 0.7, 2**19))
    with pytest.raises(ValueError, match="up to 113,636 different accuracies, got 524,288"):
        fe.error("vote", model, digits=20)


def test_importance_sampling_is_refused_where_members_depend_on_each_other():
    model = fe.Joint({"110": 0.3, "101": 0.3, "011": 0.3, "000": 0.1})
    with pytest.raises(ValueError, match="got Joint"):
        fe.simulate("vote", model, rare=True)
