import pytest
from scipy import stats

import fusionerr as fe


def test_clipping_turns_the_minimum_from_best_to_worst_at_0_747():
    model = fe.Clipped(fe.Uniform(p=0.7, L=8))
    # At the lower end both rules have error 0.
    assert fe.crossover("minimum", "average", model, between=(0.1, 1)) == pytest.approx(
        0.747, abs=5e-6
    )


def test_without_clipping_there_is_no_threshold():
    with pytest.raises(ValueError, match="minimum is ahead of average at both ends"):
        fe.crossover("minimum", "average", fe.Uniform(p=0.7, L=8), between=(0.3, 1))


def test_the_vote_overtakes_one_member_at_one_half():
    found = fe.crossover("vote", "single", fe.Voters(L=5), between=(0.2, 0.9))
    assert found == pytest.approx(0.5, rel=1e-12)


@pytest.mark.parametrize("between", [(3, 21), (1, 1001)])
def test_for_L_it_is_the_first_size_at_which_the_order_turns(between):
    # The two are the same rule at L = 1, 2 and 4, and the median is ahead from 6.
    assert fe.crossover("minimum", "median", fe.Normal(0.6, 0.3), between=between) == 6


@pytest.mark.parametrize(
    ("model", "between", "message"),
    [
        (fe.Normal(0.6, L=5), (0.1, 1), "the same error"),
        (fe.Normal(0.6), (0.1, 1), "exactly one parameter"),
        (fe.Normal(0.6, L=5), (1, 0.1), "the lower first"),
        (fe.Normal(0.6, L=5), (0, 1), "sigma must be positive"),
    ],
)
def test_a_question_without_an_answer_is_refused(model, between, message):
    with pytest.raises(ValueError, match=message):
        fe.crossover("median", "vote", model, between=between)


def test_a_crossing_next_to_an_equal_end_is_found_in_a_wide_range():
    model = fe.Clipped(fe.Uniform(p=0.7, L=8))
    found = fe.crossover("minimum", "average", model, between=(0.01, 100))
    assert found == pytest.approx(0.747, abs=5e-6)


def test_a_convolutions_rounding_is_no_crossing():
    # Of two members, the midrange is the average.
    with pytest.raises(ValueError, match="the same error"):
        fe.crossover("average", "minimum", fe.Noise(stats.logistic(), L=2), between=(0.1, 0.9))


def test_a_crossing_is_found_in_a_range_of_many_orders_of_magnitude():
    model = fe.Clipped(fe.Uniform(p=0.7, L=8))
    b = fe.crossover("minimum", "average", model, between=(0.01, 1e6))
    errors = [fe.error(rule, model.replace(b=b)) for rule in ("minimum", "average")]
    assert errors[0] == pytest.approx(errors[1], rel=1e-9)
    assert 0.7 < b < 0.8
