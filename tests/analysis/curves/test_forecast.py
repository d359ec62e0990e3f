from math import comb

import numpy as np
import pytest
from scipy.stats import betabinom, binom

import fusionerr as fe
from fusionerr.analysis.curves import forecast, stopping, subsets
from fusionerr.analysis.curves.sizes import first_size
from fusionerr.analysis.fits import difficulty
from fusionerr.analysis.fits.difficulty import Difficulty, fit_beta


def two_classes(chances, L, seed=0):
    wrong = np.random.default_rng(seed).random((len(chances), L)) >= np.c_[chances]
    return wrong.astype(int), np.zeros(len(chances), int)


@pytest.fixture(scope="module")
def correlated():
    return fe.analyze(*two_classes(np.random.default_rng(1).beta(4, 2, 4000), 7))


def test_independent_members_are_forecast_to_follow_the_binomial():
    ahead = fe.analyze(*two_classes([0.7] * 5000, 7)).forecast(21)
    assert ahead.error == pytest.approx(binom.cdf(10, 21, 0.7), abs=0.008)


def test_correlated_members_are_forecast_to_level_off_with_the_beta_binomial(correlated):
    for L in (21, 1001):
        expected = betabinom.cdf(L // 2, L, 4, 2)
        assert correlated.forecast(L).error == pytest.approx(expected, abs=0.015)
        assert correlated.forecast(L).low < expected < correlated.forecast(L).high


def test_a_minority_is_forecast_to_win_where_wrong_answers_scatter():
    rng = np.random.default_rng(2)
    votes = np.where(rng.random((300, 6)) < 0.3, 0, rng.integers(1, 10**6, (300, 6)))
    report = fe.analyze(votes, [0] * 300)
    assert report.errors["majority"] > 0.8
    assert report.forecast(60).error < 0.08


def test_blanks_slow_the_forecast_gain():
    votes, truth = two_classes([0.7] * 4000, 12)
    silent = np.random.default_rng(3).random(votes.shape) < 2 / 3
    cast = np.arange(1, 31)
    errors = (binom.cdf((cast - 1) // 2, cast, 0.7) + binom.cdf(cast // 2, cast, 0.7)) / 2
    ahead = fe.analyze(np.where(silent, np.nan, votes), truth).forecast(30)
    assert ahead.error == pytest.approx(binom.pmf(cast, 30, 1 / 3) @ errors, abs=0.02)


def test_the_range_holds_what_the_other_votes_then_give_and_narrows_with_the_votes_in_hand(
    monkeypatch,
):
    monkeypatch.setattr(forecast, "POSTERIOR_DRAWS", 2000)
    for seed in range(10):
        votes, truth = two_classes(np.random.default_rng([seed, 1]).beta(1, 0.5, 300), 41, seed)
        few, many = (fe.analyze(votes[:, :n], truth).forecast(41) for n in (5, 31))
        assert few.low <= np.mean(votes.sum(axis=1) > 20) <= few.high
        assert many.high - many.low < min(0.1, (few.high - few.low) / 3)


@pytest.mark.parametrize(
    ("hard", "easy", "share"), [(0.4, 0.9, 0.3), (0.47, 0.8, 0.2), (0.56, 0.97, 0.5)]
)
def test_the_range_allows_for_items_near_a_tie_that_five_votes_cannot_place(hard, easy, share):
    report = fe.analyze(*two_classes(np.where(np.arange(5000) < 5000 * share, hard, easy), 5))
    for L in (15, 61, 1001):
        ahead = report.forecast(L)
        assert ahead.low < [share, 1 - share] @ binom.cdf(L // 2, L, [hard, easy]) < ahead.high


def test_the_range_is_narrow_where_the_votes_rule_out_hard_items():
    ahead = fe.analyze(*two_classes([0.8] * 5000, 9)).forecast(41)
    assert ahead.low <= binom.cdf(20, 41, 0.8) < ahead.high < 0.02


@pytest.mark.parametrize(("hard", "easy", "share"), [(0.1, 0.7, 0.1), (0.4, 0.9, 0.3)])
def test_the_range_allows_for_what_two_votes_cannot_tell_of_an_item(hard, easy, share):
    counts = [share, 1 - share] @ binom.pmf([2, 1, 0], 2, [[hard], [easy]])
    votes = np.repeat([[0, 0], [0, 1], [1, 1]], np.round(20_000 * counts).astype(int), axis=0)
    report = fe.analyze(np.random.default_rng(0).permuted(votes, axis=1), [0] * 20_000)
    # In the end the vote loses the hard items, and no others.
    assert report.forecast(1001).low < share < report.forecast(1001).high


def test_the_range_of_a_large_gain_allows_for_hopeless_items_that_look_like_the_rest():
    rng = np.random.default_rng(2)
    right = rng.random((3000, 6)) < np.where(np.arange(3000) < 240, 0, 0.1)[:, None]
    ahead = fe.analyze(np.where(right, 0, rng.integers(1, 10**6, (3000, 6))), [0] * 3000)
    assert ahead.forecast(500).low < 240 / 3000 < ahead.forecast(500).high


def test_on_few_items_the_range_is_the_luck_of_the_missing_votes():
    votes, truth = two_classes([0.5] * 30, 21)
    # Each item is lost or not by two more tosses of a coin.
    lost = binom.sf(11 - votes.sum(axis=1), 2, 0.5)
    ahead = fe.analyze(votes, truth).forecast(23)
    margin = (1.96 * np.sqrt(lost @ (1 - lost)) + 0.5) / 30
    assert (ahead.high - ahead.low) / 2 == pytest.approx(margin, rel=0.25)


def test_a_forecast_is_no_surer_than_the_sampled_curve_that_it_starts_from(monkeypatch):
    monkeypatch.setattr(subsets, "EXACT_WORK", 0)
    monkeypatch.setattr(stopping, "SAMPLED_WORK", 300)
    report = fe.analyze([*np.random.default_rng(1).integers(3, size=(40, 12)), [0, 1]], [0] * 41)
    measured, ahead = report.curve(5), report.forecast(5)
    assert ahead.high - ahead.low > measured.high - measured.low > 0


def test_unequal_members_widen_the_range():
    rng = np.random.default_rng(4)
    votes = (rng.random((3000, 5)) > [0.55, 0.6, 0.7, 0.85, 0.95]).astype(int)
    distinct = fe.analyze(votes, [0] * 3000).forecast(9)
    alike = fe.analyze(rng.permuted(votes, axis=1), [0] * 3000).forecast(9)
    assert distinct.error == alike.error
    assert distinct.high - distinct.error > 2 * (alike.high - alike.error)


def test_a_sample_of_the_patterns_forecasts_what_all_of_them_do(monkeypatch):
    rng = np.random.default_rng(5)
    shares = rng.dirichlet([2, 0.7, 0.7, 0.7], 3000).cumsum(axis=1)
    votes = (rng.random((3000, 20, 1)) > shares[:, None, :-1]).sum(axis=2)
    whole = fe.analyze(votes, [0] * 3000).forecast(60)
    for kept in (15, 20, 25, 150):
        monkeypatch.setattr(difficulty, "PATTERNS", kept)
        thinned = fe.analyze(votes, [0] * 3000).forecast(60)
        assert thinned.low < whole.error < thinned.high
    assert thinned.error == pytest.approx(whole.error, abs=0.02)


def test_a_change_is_kept_only_as_far_as_the_fit_can_tell_it_from_none():
    tally = fe.analyze(*two_classes([0.7] * 2000, 7))._analysis.tally
    forecaster = forecast.Forecaster(tally, Difficulty(tally))
    clear = forecaster.change(21)[0]
    # Bootstrapped fits that disagree widely: each puts all its weight on another component.
    forecaster.fit.mixtures = np.eye(forecaster.fit.mixtures.shape[1]) * 20
    assert clear < -0.05
    assert 0.1 * clear < forecaster.change(21)[0] < 0


def test_within_the_votes_in_hand_the_forecast_is_the_curve(correlated):
    assert correlated.forecast(5) == correlated.curve(5)


def test_the_beta_fit_finds_the_shapes_that_made_the_counts():
    hits = np.arange(11)
    shapes = fit_beta(hits, 10 - hits, 1e6 * betabinom.pmf(hits, 10, 0.6, 0.25))
    assert shapes == pytest.approx((0.6, 0.25), rel=0.02)


def test_a_target_that_is_met_exactly_is_met():
    report = fe.analyze([list("aaabbc")], ["a"])
    assert [report.required_size(error=error) for error in (0.5, 0.4, 0.3, 0)] == [1, 3, 4, 6]


def test_a_target_that_is_missed_by_rounding_alone_is_met():
    report = fe.analyze([[0] * 14 + [1] * 7], [0])
    for L in range(1, 15, 2):
        lost = sum(comb(14, k) * comb(7, L - k) for k in range(L // 2 + 1))
        assert report.required_size(error=lost / comb(21, L)) == L


def test_what_the_votes_leave_open_is_fitted_as_1():
    assert sum(fit_beta(np.array([1, 0]), np.array([0, 1]), np.array([70, 30]))) == pytest.approx(
        1, abs=0.05
    )
    one_wrong_vote = fe.analyze([[0, 0, 1], [0, 0, 2], [0, 0, 0]], [0] * 3)._analysis.tally
    fit = Difficulty(one_wrong_vote)
    assert fit.components.concentration[-1] == pytest.approx(1)


def test_the_mixture_is_not_believed_for_what_it_gains_by_its_freedom_alone():
    trust = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        shares = rng.dirichlet([2, 0.5, 0.5, 0.5], 200).cumsum(axis=1)
        votes = (rng.random((200, 30, 1)) > shares[:, None, :-1]).sum(axis=2)
        trust.append(Difficulty(fe.analyze(votes, [0] * 200)._analysis.tally).trust)
    assert np.mean(trust) > 0.85


def test_a_target_beyond_the_votes_in_hand_is_forecast(correlated):
    target = correlated.forecast(15).error
    assert 11 <= correlated.required_size(error=target) <= 15


def test_a_target_below_the_floor_is_unreachable(correlated):
    with pytest.raises(fe.Unreachable, match="no number of members") as refusal:
        correlated.required_size(error=0.05)
    assert refusal.value.floor == pytest.approx(3 / 16, abs=0.02)


@pytest.mark.parametrize(
    ("votes", "truth", "reason"),
    [
        ([[0, 1, 1]], [1], "one item"),
        ([[1, 1], [1, 1]], [1, 1], "one class"),
        ([[0], [1]], [1, 1], "one vote"),
    ],
)
def test_a_forecast_that_cannot_be_made_says_why(votes, truth, reason):
    with pytest.raises(ValueError, match=f"no forecast: .*{reason}"):
        fe.analyze(votes, truth).forecast(9)


def test_an_absurd_size_is_refused(correlated):
    with pytest.raises(ValueError, match="L must be at most 1,000,000"):
        correlated.forecast(10**12)


def test_the_search_for_a_size_does_not_pass_over_an_odd_one_that_beats_the_next():
    def curve(L):
        return (1 / L + 0.01 * (L % 2 == 0),)

    assert [first_size(curve, [7, 14, 28], 1 / L) for L in (15, 17, 19)] == [15, 17, 19]
