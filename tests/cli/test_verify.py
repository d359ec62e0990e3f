import pytest

POOR_APPROXIMATION = "verify uniform --p 0.9 --b 0.5 --L 3 --trials 5e4 --seed 0"
SEEDED = "verify voters --p 0.6 --L 3,5 --rule vote --trials 2e5 --seed 1"


def test_a_formula_that_disagrees_exits_with_1(run):
    result = run(f"{POOR_APPROXIMATION} --rule average_clt")
    assert (result.exit_code, "disagrees" in result.stdout) == (1, True)


def test_among_all_rules_the_approximation_is_marked_and_fails_nothing(records, run):
    found = {record["rule"]: record for record in records(POOR_APPROXIMATION)}
    assert (found["average_clt"]["status"], found["average"]["status"]) == ("disagrees", "agrees")
    assert [rule for rule, record in found.items() if record["approximation"]] == ["average_clt"]
    assert found["average"]["exact"] == pytest.approx(0.0045)
    assert "disagrees (approximation)" in run(POOR_APPROXIMATION).stdout


def test_rare_turns_inconclusive_into_a_verdict(records, run):
    line = "verify normal --p 0.9 --sigma 0.2 --L 9 --rule average --trials 2e4 --seed 0"
    assert records(line)[0]["status"] == "inconclusive"
    assert "--rare" in run(line).stderr
    assert records(f"{line} --rare")[0]["status"] == "agrees"


def test_a_rule_without_a_formula_is_only_simulated(records):
    line = "verify normal --p 0.6 --sigma 0.3 --L 5 --trials 1e4 --seed 0"
    trimmed, average, median = records(f"{line} --rule trimmed_mean:0.4 --rule average,median")
    assert (trimmed["exact"], trimmed["status"]) == (None, "no formula")
    assert average["simulated"] < trimmed["simulated"] < median["simulated"]


def test_workers_change_no_count(records):
    assert records(f"{SEEDED} --workers 2") == records(SEEDED)


def test_a_scheduler_does_the_work_and_changes_no_count(records):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        assert records(f"{SEEDED} --scheduler {cluster.scheduler_address}") == records(SEEDED)
        assert cluster.scheduler.n_tasks > 0
