import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import fusionerr as fe
from fusionerr.extend import Sample

TIES = ("split", "error", "correct")


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def polls(p, agreement, L, rho, blank):
    """The chance of each number of right votes and list of wrong groups, a vote at a time."""
    states = {(0, ()): Fraction(1)}
    for _ in range(L):
        after = Counter()
        for (k, groups), mass in states.items():
            m = sum(groups)
            right = (p * (1 - rho) + k * rho) / (1 - rho + (k + m) * rho) if k + m else p
            after[k, groups] += mass * blank
            after[k + 1, groups] += mass * (1 - blank) * right
            wrong = mass * (1 - blank) * (1 - right)
            joins = [size * agreement / (1 - agreement + m * agreement) for size in groups]
            after[k, (*groups, 1)] += wrong * (1 - sum(joins))
            for i, chance in enumerate(joins):
                after[k, (*groups[:i], groups[i] + 1, *groups[i + 1 :])] += wrong * chance
        states = after
    return states


def lost(k, groups, ties):
    if k == 0 or k < max(groups, default=0):
        return 1
    rivals = groups.count(k)
    return {"split": Fraction(rivals, rivals + 1), "error": min(rivals, 1), "correct": 0}[ties]


def exactly(text):
    p, agreement, L, rho, blank = map(Fraction, text.split())
    return p, agreement, int(L), rho, blank


SMALL = [
    exactly(text)
    for text in (".4 .3 7 0 0", ".3 .6 6 .2 .25", ".5 0 6 .5 .1", ".6 1 6 0 .3", ".7 .5 4 1 .5")
]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0.48, 0.40, 2), 0.52),
        ((0.67, 0.50, 9), 0.064930640370052),
        ((0.66, 0.80, 24), 0.0348701994310215),
        ((0.41, 0.85, 6, 0.3), 0.591649513133507),
        ((0.66, 0.44, 15, 0.5, 0.1), 0.253291335511877),
        ((0.65, 0.23, 10, 0, 0.25), 0.0560829847063207),
        ((0.25, 0, 7), 0.40045166015625),
        ((0.57, 1, 8), 0.3498411200086),
        ((0.999, 0.27, 25), 4.38313810759848e-35),
    ],
)
def test_the_vote_has_its_reference_values(arguments, expected):
    model = fe.OpenAnswers(*arguments)
    assert fe.error("vote", model) == near(expected)
    assert float(fe.error("vote", model, digits=20)) == near(expected, 1e-14)


@pytest.mark.parametrize("ties", TIES)
def test_the_vote_is_the_sum_over_all_polls(ties):
    errors = [sum(m * lost(*poll, ties) for poll, m in polls(*each).items()) for each in SMALL]
    together = fe.OpenAnswers(*np.array(SMALL, float).T)
    assert fe.error("vote", together, ties=ties) == near(np.array(errors, float))
    assert fe.accuracy("vote", together, ties=ties) == near(1 - np.array(errors, float))
    assert [fe.formula("vote", fe.OpenAnswers(*each), ties=ties).doit() for each in SMALL] == errors


@pytest.mark.parametrize("given", SMALL[1:4], ids=str)
def test_a_blank_is_not_right_and_counts_towards_a_quorum(given):
    model, masses = fe.OpenAnswers(*map(float, given)), polls(*given)
    fewer = [float(sum(m for (k, _), m in masses.items() if k < least)) for least in range(7)]
    assert fe.error("single", model) == near(sum(fewer) / 6)
    assert fe.error("oracle", model) == near(fewer[1])
    assert fe.error("majority", model) == near((fewer[3] + fewer[4]) / 2)
    for quorum in (2, 4):
        endings = [0, 0, 0]
        for (k, groups), mass in masses.items():
            first, second, *_ = sorted([k, 0, *groups], reverse=True)
            endings[2 if first == second or first < quorum else int(k < first)] += float(mass)
        assert list(fe.threshold_vote(model, quorum / 6)) == near(endings)


@pytest.mark.parametrize("rule", ["vote", "majority"])
def test_a_small_vote_is_a_closed_form_in_all_its_symbols(rule):
    written = fe.formula(rule, fe.OpenAnswers(L=3, rho=None, blank=None)).doit()
    p, agreement, _, rho, blank = SMALL[1]
    masses = polls(p, agreement, 3, rho, blank).items()
    losses = (m * (lost(*poll, "split") if rule == "vote" else poll[0] < 2) for poll, m in masses)
    point = {"p": p, "agreement": agreement, "rho": rho, "blank": blank}
    assert written.subs(point) == sum(losses)


def test_three_votes_have_a_short_polynomial():
    p, a = sympy.symbols("p agreement")
    expected = (1 - p) ** 3 + p * (1 - p) ** 2 * (2 + a)
    assert (fe.formula("vote", fe.OpenAnswers(L=3)).doit() - expected).expand() == 0


def test_both_ends_of_agreement_keep_their_tails_with_many_votes():
    L, p = 300, np.array([0.02, 0.55, 0.99])
    assert fe.log_error("vote", fe.OpenAnswers(p, 1.0, L)) == near(
        fe.log_error("vote", fe.Voters(p, L)), 1e-9
    )
    # Where all wrong votes differ, two right ones win, and one ties with all the rest.
    apart = (L - 1) * np.log1p(-p) + np.log(1 - p + p * (L - 1))
    assert fe.log_error("vote", fe.OpenAnswers(p, 0, L)) == near(apart)


def test_arrays_of_every_parameter_agree_with_single_numbers():
    model = fe.OpenAnswers(*np.ix_([0, 0.4, 1], [0.2, 1], [1, 8, 21], [0, 0.3], [0, 0.2, 1]))
    singly = [fe.error("vote", model.at(index)) for index in np.ndindex(model.shape)]
    assert fe.error("vote", model).ravel() == near(np.array(singly))


def test_many_blanks_and_a_shared_accuracy_are_a_double_sum():
    cast = np.arange(101)
    fewer = stats.betabinom.cdf(29, cast, 0.6 * 4, 0.4 * 4)
    model, expected = (
        fe.OpenAnswers(0.6, 0.5, 100, 0.2, 0.3),
        stats.binom.pmf(cast, 100, 0.7) @ fewer,
    )
    assert fe.error(fe.AtLeast(30), model) == near(expected, 1e-10)


def test_the_limit_at_an_agreement_of_one_half_is_dickmans_function():
    model = fe.OpenAnswers([1 / 3, 1 / 4, 1 / 11], 0.5, math.inf, blank=0.3)
    dickman = [1 - math.log(2), 0.04860838829113157, 2.770171837725959e-11]
    assert fe.accuracy("vote", model) == near(np.array(dickman), 1e-10)
    assert fe.error("vote", model) == near(1 - np.array(dickman))


def test_the_limit_under_rho_is_that_of_a_gamma_process():
    # With an accuracy from Beta(2, 3) and α = 3, the right share is a gamma variable of shape 2.
    won = integrate.quad(lambda x: x * np.exp(-x - 3 * special.exp1(x)), 0, 60, epsabs=0)[0]
    assert fe.accuracy("vote", fe.OpenAnswers(0.4, 0.25, math.inf, 1 / 6)) == near(won, 1e-9)


def test_the_limits_at_the_edges():
    def limit(rule, *arguments):
        p, agreement, *rest = arguments
        return fe.error(rule, fe.OpenAnswers(p, agreement, math.inf, *rest))

    assert limit("vote", [0, 0.1, 0.5, 0.5], [0, 0, 0.9, 1]).tolist() == [1, 0, 0, 0.5]
    assert limit("vote", 0.75, 0.5, 1, [0.5, 1]).tolist() == [0.25, 1]
    assert limit("majority", 0.75, 0.5, 1, [0.4, 0.5, 0.6]).tolist() == [0.25, 0.625, 1]
    assert limit("majority", 0.6, 0.5, 0.2, 0.2) == near(stats.beta.cdf(0.5 / 0.8, 2.4, 1.6))


def test_required_size_finds_the_first_and_knows_the_floor():
    # Where all wrong votes differ, the error at p = 1/2 is L / 2^L.
    first = next(L for L in range(1, 99) if L / 2**L <= 1e-9)
    assert fe.required_size("vote", fe.OpenAnswers(0.5, 0), error=1e-9) == first
    with pytest.raises(fe.Unreachable) as refusal:
        fe.required_size("vote", fe.OpenAnswers(0.25, 0.5), error=0.1)
    assert refusal.value.floor <= 0.75


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fe.OpenAnswers(0.5, 1.5, 3), "agreement must be between 0 and 1"),
        (lambda: fe.OpenAnswers(0.5, 0.5, 3, blank=-0.1), "blank must be between 0 and 1"),
        (lambda: fe.error("vote", fe.OpenAnswers(0.5, 0.5, 2001)), "at most 2,000"),
        (lambda: fe.error("vote", fe.OpenAnswers(0.5, 0.5, 1001), digits=20), "at most 1,000"),
        (lambda: fe.error("vote", fe.OpenAnswers(0.3, 1e-5, math.inf)), "give a finite L"),
        (lambda: fe.error("vote", fe.OpenAnswers(0.3, 0.5, math.inf, 1e-6)), "give a finite L"),
        (lambda: fe.formula("vote", fe.OpenAnswers(L=17), plain=True), "16 with a symbol"),
    ],
)
def test_what_is_out_of_reach_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_wrong_draws_agree_as_often_as_the_model_says():
    drawn = fe.OpenAnswers(0, 0.3, 40).sample(np.random.default_rng(0), 20_000).outputs
    for first, second in ((0, 1), (0, 39), (20, 30)):
        assert abs(np.mean(drawn[first] == drawn[second]) - 0.3) < 0.015


@pytest.mark.parametrize(("size", "rival"), [(2, 1), (fe.OpenAnswers.classes, 10**9)])
@pytest.mark.parametrize(
    ("rule", "votes", "error"),
    [
        ("vote", "r--", 0),
        ("vote", "---", 1),
        ("vote", "ww-r", 1),
        ("majority", "r--", 1),
        ("majority", "rr-", 0),
        (fe.WeightedVote([1, 2, 3]), "---", 1),
    ],
)
def test_any_models_blank_cannot_win_and_is_not_right(size, rival, rule, votes, error):
    class Fixed(fe.Model):
        outputs, classes, alike, L = "labels", size, False, len(votes)

        def sample(self, rng, trials):
            codes = [{"r": 0, "w": rival, "-": -1}[vote] for vote in votes]
            return Sample(np.repeat(np.array(codes)[:, None], trials, axis=1))

    assert fe.simulate(rule, Fixed(), trials=50, ties="correct").error == error


@pytest.mark.parametrize("L", [31, 32, 33, 64, 150])
def test_wrong_answers_that_all_agree_or_all_differ_at_sizes_past_a_block(L):
    # If all differ, the vote is lost without a right vote, and drawn among L with one.
    expected = 0.9**L + (L - 1) * 0.1 * 0.9 ** (L - 1)
    assert fe.error("vote", fe.OpenAnswers(0.1, 0, L)) == pytest.approx(expected, rel=1e-11, abs=0)
    masses, leads = stats.binom.pmf(range(L + 1), L, 0.8), 2 * np.arange(L + 1) - L
    found = fe.error("vote", fe.OpenAnswers(0.8, [1, 0.5], L))[0]
    assert found == pytest.approx(masses @ np.heaviside(-leads, 0.5), rel=1e-11, abs=0)
