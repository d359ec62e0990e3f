"""`detection_plan`, against a scan of every L and k with scipy's distributions."""

import numpy as np
import pytest
from scipy import stats

import fusionerr as fe


def alarms(L, p, rho):
    """The probability of each number of alarms."""
    if rho == 0 or p in (0, 1):
        return stats.binom.pmf(np.arange(L + 1), L, p)
    return stats.betabinom.pmf(np.arange(L + 1), L, *np.array([p, 1 - p]) * (1 - rho) / rho)


def scanned(s, t, rho, miss, false_alarm, most):
    for L in range(1, most + 1):
        misses, false = (
            alarms(L, s, rho).cumsum()[:-1],
            alarms(L, 1 - t, rho)[::-1].cumsum()[-2::-1],
        )
        if (fine := (misses <= miss) & (false <= false_alarm)).any():
            return L, fine.argmax() + 1, misses[fine][0], false[fine][0]
    return None


@pytest.mark.parametrize("seed", range(24))
def test_the_plan_is_the_first_of_a_scan(seed):
    rng = np.random.default_rng(seed)
    (s, t), rho = rng.uniform(0.45, 0.99, 2), [0, 0, 0.02][seed % 3]
    miss, false_alarm = 10 ** rng.uniform(-3, -0.2, 2)
    expected = scanned(s, t, rho, miss, false_alarm, 200)
    try:
        plan = fe.detection_plan(fe.Detectors(s, t, rho=rho), miss=miss, false_alarm=false_alarm)
    except fe.Unreachable:
        assert expected is None
    else:
        assert plan == pytest.approx(expected, rel=1e-9) if expected else plan.L > 200


def test_a_large_plan_has_no_smaller_one_before_it():
    plan = fe.detection_plan(fe.Detectors(0.502, 0.5), miss=0.01, false_alarm=0.01)
    sizes = np.arange(plan.L - 5000, plan.L + 1)
    ks = stats.binom.isf(0.01, sizes, 0.5) + 1
    assert sizes[stats.binom.cdf(ks - 1, sizes, 0.502) <= 0.01].tolist() == [plan.L]
    assert plan.k == ks[-1]


def test_rare_alarms_and_their_mirror_image_take_the_same_size():
    rare, common = (
        fe.detection_plan(fe.Detectors(*rates), miss=0.001, false_alarm=0.001)
        for rates in ((1e-5, 0.999999), (0.999999, 1e-5))
    )
    assert (rare.L, rare.k) == (common.L, common.L - common.k + 1)
    assert stats.binom.cdf(rare.k - 1, [rare.L, rare.L - 1], 1e-5).searchsorted(0.001) == 1


def test_a_bound_that_is_met_exactly_is_met_and_arrays_broadcast():
    plan = fe.detection_plan(fe.Detectors([0.9, 1], 0.9), miss=[[0.01], [0.1]], false_alarm=0.19)
    assert plan.L.tolist() == [[2, 1], [1, 1]]


@pytest.mark.parametrize(
    ("model", "floor"),
    [
        (fe.Detectors(0.9, 0.8, rho=0.2), stats.beta(3.6, 0.4).cdf(stats.beta(0.8, 3.2).isf(0.01))),
        (fe.Detectors(0.9, 0.995, rho=1), 0.1),
        (fe.Detectors(0.9, 0.8, rho=1), 1),
        (fe.Detectors(0.3, 0.7), 0.99),
    ],
)
def test_a_floor_is_unreachable(model, floor):
    with pytest.raises(fe.Unreachable) as refusal:
        fe.detection_plan(model, miss=0.01, false_alarm=0.01)
    assert refusal.value.floor == pytest.approx(floor, rel=1e-9)


@pytest.mark.parametrize(
    ("model", "miss", "cause"),
    [
        (fe.Voters(0.9), 0.1, "needs fe.Detectors"),
        (fe.Detectors(0.9, 0.9, 3), 0.1, "L is the unknown"),
        (fe.Detectors(0.9), 0.1, "specificity was left out"),
        (fe.Detectors(0.9, 0.9), 5, "miss must be between 0 and 1"),
        (fe.Detectors(0.9, 0.9), None, "miss must be a number"),
        (fe.Detectors(0.500001, 0.5), 0.1, "more than 1,000,000,000 members"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, miss, cause):
    with pytest.raises(fe.Refusal, match=cause):
        fe.detection_plan(model, miss=miss, false_alarm=0.1)


def test_members_that_change_with_their_number_are_tried_at_every_size():
    model = fe.Detectors(0.9 - 0.3 / fe.symbols.L, 0.8)
    plans = (scanned(0.9 - 0.3 / L, 0.8, 0, 0.01, 0.01, L) for L in range(1, 40))
    expected = next(plan for L, plan in enumerate(plans, 1) if plan and plan[0] == L)
    assert fe.detection_plan(model, miss=0.01, false_alarm=0.01) == pytest.approx(expected)


def test_a_bound_of_0_takes_members_that_never_make_that_error():
    assert fe.detection_plan(fe.Detectors(1, 0.5), miss=0, false_alarm=0.1)[:2] == (4, 4)
    with pytest.raises(fe.Unreachable):
        fe.detection_plan(fe.Detectors(0.9, 0.8, rho=0.2), miss=0, false_alarm=1)


def test_members_that_are_worse_than_a_coin_never_reach_a_coins_rates():
    with pytest.raises(fe.Unreachable, match=r"the floor of the misses is 0\.5"):
        fe.detection_plan(fe.Detectors(0.79, 0.04, rho=0.3), miss=0.5, false_alarm=0.5)
