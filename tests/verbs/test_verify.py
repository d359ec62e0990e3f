import pytest

import fusionerr as fe
from fusionerr.verbs import evaluate

NORMAL = fe.Normal(p=0.6, sigma=0.3, L=9)
POOR_CLT = fe.Uniform(p=0.9, b=0.5, L=3)
DEEP = fe.Normal(p=0.8, sigma=0.07, L=5)


@pytest.fixture
def spoil(monkeypatch):
    """Multiply every formula by a factor."""
    error = evaluate.error
    return lambda by: monkeypatch.setattr(evaluate, "error", lambda *a, **k: by * error(*a, **k))


def test_a_right_formula_agrees():
    check = fe.verify("average", NORMAL, trials=100_000, seed=0)
    assert check.status == "agrees"
    assert check.exact == pytest.approx(0.15865525393145707, rel=1e-12, abs=0)
    assert check.estimate == fe.simulate("average", NORMAL, trials=100_000, seed=0)


@pytest.mark.parametrize("factor", [0.98, 1.02])
@pytest.mark.parametrize(("model", "rare"), [(NORMAL, False), (DEEP, True)])
def test_a_formula_that_is_off_by_two_percent_disagrees(spoil, factor, model, rare):
    spoil(factor)
    checks = fe.verify(["vote"], model, trials=500_000, seed=0, rare=rare)
    assert checks["vote"].status == "disagrees"
    assert not checks.passed


def test_a_poor_approximation_disagrees_but_fails_no_table():
    checks = fe.verify(["average", "average_clt"], POOR_CLT, trials=100_000, seed=0)
    assert [check.status for check in checks.values()] == ["agrees", "disagrees"]
    assert checks.passed
    assert str(checks).splitlines()[2].endswith("disagrees (approximation)")
    assert not fe.verify(["average_clt"], POOR_CLT, trials=100_000, seed=0).passed


def test_too_few_expected_errors_are_inconclusive_until_they_are_made_common():
    assert fe.verify("average", DEEP, trials=20_000, seed=0).status == "inconclusive"
    assert fe.verify("average", DEEP, trials=20_000, seed=0, rare=True).status == "agrees"


@pytest.mark.parametrize("model", [fe.Voters(1 - 1e-16, 3), fe.UnequalVoters([1 - 1e-16] * 3)])
def test_formula_and_simulation_read_the_last_digit_of_an_accuracy_alike(model):
    assert fe.verify("vote", model, trials=20_000, seed=0, rare=True).status == "agrees"


@pytest.mark.parametrize("rare", [False, True])
def test_no_number_of_trials_confirms_an_error_of_zero(rare):
    check = fe.verify("vote", fe.Uniform(p=0.7, b=0.2, L=3), trials=20_000, seed=0, rare=rare)
    assert (check.exact, check.estimate.error, check.status) == (0, 0, "inconclusive")


@pytest.mark.parametrize(("model", "rare"), [(NORMAL, False), (DEEP, True)])
def test_one_error_refutes_a_formula_of_zero(spoil, model, rare):
    spoil(0)
    assert fe.verify("average", model, trials=50, seed=0, rare=rare).status == "disagrees"


def test_the_false_alarm_rate_holds_over_a_whole_table():
    rules, model = ["single", "vote", "oracle", fe.AtLeast(3)], fe.Voters(p=[0.5, 0.6], L=3)
    tables = [fe.verify(rules, model, trials=2000, seed=k, false_alarm=0.2) for k in range(100)]
    # Without a share of the rate for each row, more than half of the tables would fail.
    assert 3 <= sum(not table.passed for table in tables) <= 28


def test_array_parameters_give_a_status_for_each_point():
    check = fe.verify("vote", fe.Voters(p=0.9, L=[3, 99]), trials=10_000, seed=0)
    assert check.status.tolist() == ["agrees", "inconclusive"]


def test_a_missing_formula_is_refused_before_any_trial():
    with pytest.raises(fe.NoFormula):
        fe.verify(fe.TrimmedMean(0.4), NORMAL, trials=10**14)


def test_importance_sampling_of_errors_says_nothing_of_a_small_accuracy():
    with pytest.raises(fe.Refusal, match="estimates the error, and not the accuracy"):
        fe.verify("average", fe.Normal(0.2, 0.1, 9), rare=True, of="accuracy")
