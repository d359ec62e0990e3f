"""The two Fourier routes against the sum of positive terms, which a listing of votes checks."""

from fractions import Fraction
from functools import partial

import mpmath
import numpy as np
import pytest

from fusionerr.special.core.arithmetic import in_digits, in_logs
from fusionerr.special.plurality import PrecisePlurality, log_plurality
from fusionerr.special.plurality_sums import multinomial_masses, plurality_at_sizes

PARTS = [
    [4, 3, 2, 1],
    [1, 1, 1, 1, 1],
    [1, 6, 3],
    [10**12, 1, 1, 0, 3],
    [1, 10**9, 10**9, 10**9],
    [10**6, 10**6, 1],
    [3] + [1] * 11,
]
ties = pytest.mark.parametrize("ties", ["split", "error", "correct"])


def plurality_masses(shares, L, ties, arithmetic):
    return multinomial_masses(shares, L, 0, ties, arithmetic).lost_and_won(ties, arithmetic)


def shares_of(parts):
    return [Fraction(part, sum(parts)) for part in parts]


@ties
@pytest.mark.parametrize("parts", PARTS, ids=str)
def test_floats_are_right_in_both_tails(parts, ties):
    shares = shares_of(parts)
    for L in (1, 2, 5, 24, 41):
        expected = in_logs(partial(plurality_masses, shares, L, ties))
        found = log_plurality(np.array(shares, float), L, ties)
        assert found == pytest.approx(expected, rel=1e-11, abs=0)


@ties
@pytest.mark.parametrize("parts", PARTS[:4], ids=str)
def test_forty_digits_are_right_in_both_tails(parts, ties):
    shares = shares_of(parts)
    with mpmath.workdps(40):
        expected = in_digits(partial(plurality_masses, shares, 20, ties))
        for found, chance in zip(
            PrecisePlurality(shares, 20, ties).lost_and_won(), expected, strict=True
        ):
            assert abs(found / chance - 1) < 1e-38


@pytest.mark.parametrize(("classes", "L"), [(20, 1001), (1000, 101)])
def test_a_fair_draw_gives_each_of_many_equal_classes_the_same_chance(classes, L):
    _, won = log_plurality(np.full(classes, 1 / classes), L, "split")
    assert np.exp(won) == pytest.approx(1 / classes, rel=1e-11, abs=0)


def test_many_equal_classes_have_the_same_chance_to_forty_digits():
    with mpmath.workdps(40):
        _, won = PrecisePlurality(shares_of([1] * 12), 301, "split").lost_and_won()
        assert abs(12 * won - 1) < 1e-38


def test_the_frequencies_that_are_left_out_change_no_digit():
    with mpmath.workdps(25):
        vote = PrecisePlurality(shares_of([9, 4, 3, 3, 2, 2, 2]), 400, "error")
        found, whole = vote.lost_and_won(), vote.points // 2 + 1
        assert min(vote.bands.values()) < whole / 2
        vote.bands, vote.widest = dict.fromkeys(vote.bands, whole), whole
        for chance, expected in zip(found, vote.lost_and_won(), strict=True):
            assert abs(chance / expected - 1) < 1e-24


@ties
@pytest.mark.parametrize("alpha", [0, 0.4, 0.7])
@pytest.mark.parametrize("parts", [PARTS[0], PARTS[2], PARTS[-1]], ids=str)
def test_one_sum_for_many_sizes_agrees_with_the_fourier_sum_at_each(parts, alpha, ties):
    shares, sizes = np.array(shares_of(parts), float), np.arange(2, 40, 3)
    quorums = np.ceil(alpha * sizes).astype(int)
    pairs = zip(sizes.tolist(), quorums.tolist(), strict=True)
    expected = np.exp([log_plurality(shares, L, ties, quorum) for L, quorum in pairs]).T
    found = plurality_at_sizes(shares, sizes, ties, quorums)
    assert found == pytest.approx(expected, rel=1e-11, abs=0)
