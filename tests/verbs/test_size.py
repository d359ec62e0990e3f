import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings, strategies as st
from scipy import stats

import fusionerr as fe


def by_scanning(rule, model, target, ties="split", sizes=range(1, 700)):
    errors = fe.error(rule, model.replace(L=sizes), ties=ties)
    return sizes[int(np.flatnonzero(errors <= target)[0])]


@given(st.floats(0.55, 0.95), st.floats(0.01, 0.45), st.sampled_from(["split", "error", "correct"]))
def test_the_search_finds_what_trying_every_size_finds(p, target, ties):
    found = fe.required_size("vote", fe.Voters(p), error=target, ties=ties)
    assert found == by_scanning("vote", fe.Voters(p), target, ties)


@pytest.mark.parametrize(
    ("rule", "model", "target"),
    [
        ("median", fe.Normal(0.6, 0.3), 0.01),
        ("minimum", fe.Clipped(fe.Normal(0.6, 0.15)), 0.01071),
        ("vote", fe.Voters(0.7, rho=0.1), 0.11),
        (fe.ThresholdVote(0.6), fe.Voters(0.7), 0.05),
        (fe.WeightedVote(), fe.Voters(0.4), 0.05),
    ],
    ids=["odd and even differ", "falls, then rises", "floor", "saw-tooth", "below chance"],
)
def test_sizes_are_right_where_the_error_is_not_monotone(rule, model, target):
    assert fe.required_size(rule, model, error=target) == by_scanning(rule, model, target)


@pytest.mark.parametrize("ties", ["split", "error", "correct"])
def test_sizes_are_right_among_many_classes(ties):
    model = fe.Multiclass([0.4, 0.2, 0.2, 0.2])
    expected = by_scanning("vote", model, 0.03, ties, range(1, 90))
    assert fe.required_size("vote", model, error=0.03, ties=ties) == expected


def test_a_target_met_exactly_is_met():
    assert fe.required_size("vote", fe.Voters(p=0.7), error=0.216) == 3
    assert fe.required_size("vote", fe.Voters(p=0.7), error=0.2159999999999) == 5
    assert fe.required_size("vote", fe.PatternOfSuccess(p=0.51), error=0) == 51
    for L in range(1, 40, 2):
        own = fe.error("vote", fe.Voters(0.63, L))
        assert fe.required_size("vote", fe.Voters(0.63), error=own) == L


def test_the_normal_average_needs_the_textbook_sample_size():
    found = fe.required_size("average", fe.Normal([0.501, 0.6], 0.3), error=1e-6)
    assert (
        found.tolist()
        == np.ceil((stats.norm.isf(1e-6) * 0.3 / np.array([0.001, 0.1])) ** 2).tolist()
    )


@pytest.mark.parametrize(
    ("rule", "model", "floor"),
    [
        ("vote", fe.Voters(0.5), 0.5),
        ("vote", fe.Voters(0.4), 0.6),
        ("single", fe.Voters(0.7), 0.3),
        ("vote", fe.Voters(0.7, rho=0.1), stats.beta.cdf(0.5, 6.3, 2.7)),
        ("vote", fe.PatternOfFailure(0.7), 0.3),
        ("vote", fe.Multiclass([0.4, 0.4, 0.2]), 0.5),
        ("average", fe.Normal(0.6, 0.3, rho=0.25), stats.norm.cdf(-2 / 3)),
        ("average", fe.Cauchy(0.7, 0.2), 0.25),
    ],
)
def test_a_target_below_the_floor_is_unreachable(rule, model, floor):
    with pytest.raises(fe.Unreachable, match="floor") as refusal:
        fe.required_size(rule, model, error=0.01)
    assert refusal.value.floor == pytest.approx(floor, rel=1e-9)


@pytest.mark.parametrize(
    ("rule", "model"), [("vote", fe.Voters(0.500001)), ("minimum", fe.Normal(0.6, 0.3))]
)
def test_a_size_past_the_limit_is_a_plain_refusal(rule, model):
    with pytest.raises(ValueError, match="limit on L") as refusal:
        fe.required_size(rule, model, error=1e-6)
    assert not isinstance(refusal.value, fe.Unreachable)


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (fe.Voters(0.6, 3), 0.1, "leave it out"),
        (fe.Voters(), 0.1, "p was left out"),
        (fe.Voters(0.6), 5, "error must be between 0 and 1"),
        (fe.UnequalVoters([0.6, 0.7]), 0.1, "fixed set of members"),
    ],
)
def test_a_bad_question_names_its_cause(model, target, message):
    with pytest.raises(ValueError, match=message):
        fe.required_size("vote", model, error=target)


def test_weights_of_0_never_beat_a_tie():
    with pytest.raises(fe.Unreachable, match="the floor is 1"):
        fe.required_size(fe.WeightedVote(), fe.Voters(0.5), error=0.7, ties="error")


def test_targets_broadcast_against_the_model():
    found = fe.required_size("oracle", fe.Voters([0.5, 0.75]), error=[[1 / 16], [1 / 256]])
    assert found.tolist() == [[4, 2], [8, 4]]
    with pytest.raises(ValueError, match=r"do not broadcast: the model \(2,\), error \(3,\)"):
        fe.required_size("vote", fe.Voters([0.6, 0.7]), error=[0.1, 0.2, 0.3])


def test_a_tooth_of_a_threshold_may_dip_below_its_limit():
    rule, model = fe.ThresholdVote(0.51), fe.Voters(0.6, rho=0.1)
    least = stats.betabinom.cdf(24, 49, 5.4, 3.6)
    assert least < 0.28 < stats.beta.cdf(0.51, 5.4, 3.6)
    assert fe.required_size(rule, model, error=0.28) == 49
    with pytest.raises(fe.Unreachable) as refusal:
        fe.required_size(rule, model, error=0.27)
    assert refusal.value.floor == pytest.approx(least, rel=1e-9)


@given(st.integers(450, 900), st.integers(0, 120), st.sampled_from([0, 0.01, 0.1]), st.data())
def test_a_threshold_is_searched_as_if_every_size_were_tried(alpha, lead, rho, data):
    alpha, p, sizes = alpha / 1000, min(alpha + lead + 10, 990) / 1000, np.arange(1, 500)
    needed = np.maximum(-(-round(1000 * alpha) * sizes // 1000), sizes // 2 + 1)
    shapes = np.array([p, 1 - p]) * (1 / rho - 1) if rho else [p]
    law = stats.betabinom if rho else stats.binom
    row, right = np.nonzero(np.arange(needed.max()) < needed[:, None])
    errors = np.bincount(row, law.pmf(right, sizes[row], *shapes))
    target = errors[data.draw(st.integers(0, len(sizes) - 1))] * (1 + 1e-7)
    found = fe.required_size(fe.ThresholdVote(alpha), fe.Voters(p, rho=rho), error=min(target, 1))
    assert found == sizes[np.argmax(errors <= target)]


def test_the_search_stays_within_the_sizes_of_the_plurality(monkeypatch):
    monkeypatch.setattr("fusionerr.special.plurality.MOST_VOTES", 400)
    model = fe.Multiclass([0.36, 0.32, 0.32])
    assert fe.required_size("vote", model, error=fe.error("vote", model.replace(L=390))) == 390
    with pytest.raises(ValueError, match="more than 400 members"):
        fe.required_size("vote", model, error=0.01)


def test_a_quorum_among_many_weak_rivals_needs_the_size_of_its_binomial():
    sizes = np.arange(1, 4000)
    errors = stats.binom.cdf(-(-3 * sizes // 10) - 1, sizes, 0.31)
    model = fe.Multiclass([0.31] + [0.069] * 10)
    assert fe.required_size(fe.ThresholdVote(0.3), model, error=0.1) == np.argmax(errors <= 0.1) + 1


class Share(fe.extend.CountingRule):
    """Right when a share of the members are, and `more` times the root of their number."""

    share_needed: object
    more: object = 0

    def winners(self, outputs):
        return outputs.totals >= int(self.needed(sympy.S(outputs.L)))

    def needed(self, L):
        return sympy.ceiling(self.share_needed * L + self.more * sympy.sqrt(L))


@pytest.mark.parametrize("target", [0.01, 1e-4, 1e-9, 1e-30])
@pytest.mark.parametrize(("top", "bottom", "more"), [(2, 3, 0), (5, 7, 0), (37, 53, 0), (1, 2, 1)])
def test_a_counting_rule_of_ones_own_is_searched_by_its_own_teeth(top, bottom, more, target):
    sizes = np.arange(1, 9000)
    needed = np.ceil(top * sizes / bottom + more * np.sqrt(sizes))
    expected = sizes[np.argmax(stats.binom.cdf(needed - 1, sizes, 0.8) <= target)]
    rule = Share(sympy.Rational(top, bottom), more)
    assert fe.required_size(rule, fe.Voters(0.8), error=target) == expected


def test_teeth_without_a_period_are_not_searched_past_the_sizes_that_are_tried():
    with pytest.raises(ValueError, match="tried one by one"):
        fe.required_size(Share(sympy.S.Half, 1), fe.Voters(0.501), error=1e-6)


@pytest.mark.parametrize("alpha", [0.6123, 0.5001, 0.61803398875, 0.500003, 0.9001])
@pytest.mark.parametrize("target", [0.4, 0.01, 1e-5])
def test_a_threshold_with_many_decimals_is_searched_as_if_every_size_were_tried(alpha, target):
    sizes, share = np.arange(1, 300_000), Fraction(str(alpha))
    needed = -(-share.numerator * sizes // share.denominator)
    expected = sizes[np.argmax(stats.binom.cdf(needed - 1, sizes, alpha + 0.004) <= target)]
    found = fe.required_size(fe.ThresholdVote(alpha), fe.Voters(alpha + 0.004), error=target)
    assert found == expected > 0


def mixed_errors(accuracies, weights, sizes):
    """The vote's error at odd sizes, which is also that at the next even one."""
    return weights @ stats.binom.cdf(sizes // 2, sizes, np.array(accuracies)[:, None])


@settings(max_examples=15)
@given(st.lists(st.floats(-3, -0.6), min_size=3, max_size=5), st.integers(0, 2**32))
def test_every_dip_of_a_mixture_is_found(leads, seed):
    accuracies = [0.5 + (-1) ** i * 10**lead for i, lead in enumerate(sorted(leads)[::-1])]
    weights = np.random.default_rng(seed).dirichlet(np.full(len(leads), 4))
    model = fe.Mixture([*map(fe.Voters, accuracies)], weights)
    sizes = np.arange(1, 20_000, 2)
    errors = mixed_errors(accuracies, weights, sizes)
    best = fe.best_size("vote", model, up_to=20_000)
    assert errors[best // 2] == pytest.approx(errors.min(), rel=1e-9, abs=0)
    dips = np.flatnonzero((np.diff(errors)[:-1] < -1e-13) & (np.diff(errors)[1:] > 0)) + 1
    for target in errors[dips] * (1 + 1e-8):
        assert fe.required_size("vote", model, error=target) == sizes[np.argmax(errors <= target)]


def test_a_shallow_first_dip_is_not_passed_over():
    model = fe.Mixture([fe.Voters(0.69), fe.Voters(0.44), fe.Voters(0.53)], [0.45, 0.25, 0.3])
    assert fe.required_size("vote", model, error=0.3025) == 43


def test_a_dip_is_found_that_comes_after_the_error_has_been_at_its_limit():
    accuracies, weights = [0.9, 0.5002, 0.49998], np.array([0.5, 0.25, 0.25])
    model = fe.Mixture([*map(fe.Voters, accuracies)], weights)
    found = fe.required_size("vote", model, error=0.2)
    before, at = mixed_errors(accuracies, weights, np.array([found - 2, found]))
    assert before > 0.2 >= at


def test_an_error_that_only_tends_to_the_target_never_meets_it():
    with pytest.raises(fe.Unreachable):
        fe.required_size("vote", fe.Mixture([fe.Voters(0.9), fe.Voters(0)], [0.7, 0.3]), error=0.3)


def test_more_members_always_help_also_where_the_error_underflows():
    model = fe.Population(fe.Voters(), p=stats.uniform(0.7, 0.2))
    assert fe.best_size("vote", model) == math.inf
    assert fe.best_size("vote", model, up_to=50_000) == 49_999


def test_errors_below_the_resolution_of_a_convolution_are_not_ranked():
    model = fe.Noise(stats.norm(0, 0.2), p=0.7)
    assert fe.best_size("average", model, up_to=12) == 12
    with pytest.raises(ValueError, match="too near 0"):
        fe.best_size("average", model, up_to=100)


@pytest.mark.parametrize("more", [0, sympy.S.Half])
def test_no_size_is_best_for_a_rule_of_ones_own_whose_error_underflows(more):
    assert fe.best_size(Share(sympy.S(3) / 5, more), fe.Voters(0.75)) == math.inf


def test_no_size_is_best_where_the_error_only_tends_to_a_limit_that_has_no_formula():
    # The easy items' error falls more slowly than the hard items' accuracy, so the sum falls.
    model = fe.Mixture([fe.Voters(0.6), fe.Voters(0.3)], [0.9, 0.1])
    assert fe.best_size(Share(sympy.S.Half, sympy.S.Half), model) == math.inf


def test_a_rule_of_ones_own_has_the_limit_of_the_share_that_it_needs():
    model = fe.Voters(0.8, math.inf, rho=0.1)
    limit = stats.beta.cdf(0.6, 7.2, 1.8)
    assert fe.error(Share(sympy.S(3) / 5), model) == pytest.approx(limit, rel=1e-9)


def test_a_rule_that_needs_more_votes_than_there_are_always_errs():
    greedy = Share(1, 1)
    assert fe.error(greedy, fe.PatternOfSuccess(0.7, [1, 3])).tolist() == [1, 1]
    assert fe.error(greedy, fe.PatternOfSuccess(0.3, 1), digits=20) == 1


def test_a_search_ends_once_every_component_of_a_mixture_is_at_its_limit():
    components = [fe.Multiclass([0.6, 0.3, 0.1]), fe.Multiclass([0.3, 0.4, 0.3])]
    model = fe.Mixture(components, [0.7, 0.3])
    scan = fe.error("vote", model.replace(L=np.arange(1, 200)))
    assert fe.best_size("vote", model) == np.argmin(scan) + 1


def test_open_answers_may_dip_below_their_limit():
    model = fe.OpenAnswers(0.285, 0.35)
    scan = fe.error("vote", model.replace(L=np.arange(1, 300)))
    assert scan.min() < min(scan[0], scan[-1], fe.error("vote", model.replace(L=math.inf)))
    target = scan.min() * (1 + 1e-7)
    assert fe.required_size("vote", model, error=target) == np.argmax(scan <= target) + 1
    with pytest.raises(fe.Unreachable) as refusal:
        fe.required_size("vote", model, error=0.01)
    assert refusal.value.floor == pytest.approx(scan.min(), rel=1e-9)


def test_the_floor_of_open_answers_is_their_limit_where_they_fall_to_it():
    with pytest.raises(fe.Unreachable) as refusal:
        fe.required_size("vote", fe.OpenAnswers(0.4, 0.5), error=0.001)
    # The largest weight of a Poisson-Dirichlet(1) variable is above x with probability -log(x).
    assert refusal.value.floor == pytest.approx(-math.log(0.4 / 0.6), rel=1e-9)


def test_an_error_that_falls_as_one_over_L_may_still_reach_0():
    assert fe.required_size("vote", fe.PatternOfSuccess(0.5001), error=0) == 5001


def test_a_model_that_has_none_of_the_sizes_is_refused():
    with pytest.raises(fe.Refusal, match="no L from 1 to 4"):
        fe.best_size("vote", fe.Voters(0.5 + 5 / fe.symbols.L), up_to=4)
    with pytest.raises(fe.Refusal, match="no L from 1"):
        fe.required_size(fe.AtLeast(5), fe.Voters(0.4 - fe.symbols.L / 10), error=0.1)


def test_more_members_do_not_always_help_where_the_model_has_a_last_size():
    # The noises cancel at L = 10**10 + 1, and no larger ensemble has this correlation.
    with pytest.raises(fe.Refusal, match="may be least past 1,000,000,000 members"):
        fe.best_size("average", fe.Normal(0.6, 0.3, rho=-1e-10))
