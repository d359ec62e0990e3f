import math

import numpy as np
import pytest
from scipy import stats

import fusionerr as fe


@pytest.mark.parametrize(
    ("rule", "model", "error", "expected"),
    [
        ("vote", fe.Voters(L=9), 0.01, stats.beta.isf(0.01, 5, 5)),
        ("vote", fe.Voters(L=9), 0.999999999999, stats.beta.ppf(1e-12, 5, 5)),
        ("vote", fe.Voters(L=9), 0, 1),
        ("vote", fe.Voters(L=9), 0.5, 0.5),
        ("vote", fe.Voters(0.6), 0.01, 133),
        ("average", fe.Normal(0.6, L=9), [0.05, 1e-200], 0.3 / stats.norm.isf([0.05, 1e-200])),
        (
            "average",
            fe.Normal([0.6, 0.7], L=9),
            0.4999,
            np.array([0.3, 0.6]) / stats.norm.isf(0.4999),
        ),
        ("average", fe.Normal(0.6, 0.3, 9, None), 0.01, (stats.norm.isf(0.01) ** -2 - 1) / 8),
        ("average", fe.Normal(0.6, 0.3, math.inf, None), 0.1, (3 * stats.norm.isf(0.1)) ** -2),
        ("minimum", fe.Uniform(0.7, L=3), 1 / 16, 0.4),
        ("minimum", fe.Uniform(0.7, L=3), 0, 0.2),
    ],
)
def test_the_value_found_has_that_error(rule, model, error, expected):
    assert fe.solve_for(rule, model, error=error) == pytest.approx(expected, rel=1e-10, abs=0)


def test_between_chooses_among_several_values():
    with pytest.raises(ValueError, match=r"several values of p .* choose one with between"):
        fe.solve_for("naive_bayes", fe.Voters(L=3), error=0.216)
    found = fe.solve_for("naive_bayes", fe.Voters(L=3), error=0.216, between=(0, 0.5))
    assert found == pytest.approx(0.3)
    assert fe.solve_for("vote", fe.Voters(0.6), error=0.3, between=(10, 99)) == 10


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (fe.Normal(0.6, L=9), 0.7, "no sigma gives .* the error stays between 0 and 0.5"),
        (fe.Normal(0.6, L=9), 0.5, "no sigma gives"),
        (fe.Normal(0.5, L=9), 0.5, "every sigma gives"),
        (fe.Voters(L=math.inf), 0.2, "jumps past that at p = 0.5"),
        (fe.Normal(L=9), 0.1, "leave exactly one parameter out .*: p, sigma"),
        (fe.Voters(L=9), 2, "error must be between 0 and 1"),
    ],
)
def test_an_equation_without_one_solution_is_refused(model, error, message):
    with pytest.raises(ValueError, match=message):
        fe.solve_for("vote", model, error=error)


def test_a_dip_between_two_values_of_the_scan_is_found():
    model = fe.Mixture([fe.Normal(0.9), fe.Normal(0.45)], [0.8, 0.2], L=5)
    with pytest.raises(ValueError, match="several values of sigma"):
        fe.solve_for("vote", model, error=0.1295)


@pytest.mark.parametrize("between", [None, (0, 5), (0.01, math.inf)])
def test_a_range_may_be_open_and_far_values_do_not_spoil_the_search(between):
    model = fe.Clipped(fe.Normal(0.7, L=9))
    rule = "minimum" if between is None else "vote"
    sigma = fe.solve_for(rule, model, error=0.2, between=between)
    assert fe.error(rule, model.replace(sigma=sigma)) == pytest.approx(0.2)


def test_an_error_that_only_touches_the_target_is_solved_at_its_peak():
    assert fe.solve_for("naive_bayes", fe.Voters(L=9), error=0.5) == 0.5


def test_a_jump_at_0_is_refused():
    with pytest.raises(fe.Refusal, match=r"jumps past that at p = 0$"):
        fe.solve_for("oracle", fe.Voters(L=math.inf), error=0.2)


def test_a_range_of_sizes_may_reach_past_those_that_the_model_has():
    # The error is (L + 1 - 2 p L) / (L + 1), which first falls below 0.1 at L = 7.
    for between in (2, 40), (3, math.inf):
        assert fe.solve_for("vote", fe.PatternOfSuccess(0.52), error=0.1, between=between) == 7


@pytest.mark.parametrize(
    ("rule", "between", "message"),
    [
        (fe.OrderStatistic(5), (1, 3), "a formula for no L from 1 to 3"),
        ("minimum", (200_000, 300_000), "a formula for no L from 200000"),
        ("minimum", (2, math.inf), "no L from 2 to 100,000 members, the limit on L"),
    ],
)
def test_nothing_is_said_of_sizes_that_have_no_formula(rule, between, message):
    with pytest.raises(fe.Refusal, match=message):
        fe.solve_for(rule, fe.Normal(0.6, 0.3), error=1e-9, between=between)
