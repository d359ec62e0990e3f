"""`--given`, `--of`, and the plan under `size`."""

import pytest

DETECTORS = "detectors --sensitivity 0.9 --specificity 0.8"


@pytest.mark.parametrize("rule", ["k_out_of_n:1", "'KOutOfN(1)'"])
def test_a_miss_and_a_false_alarm(records, rule):
    for given, expected in ((1, 0.01), (0, 0.36)):
        (record,) = records(f"error {DETECTORS} --L 2 --rule {rule} --given {given}")
        assert (record["given"], record["error"]) == (given, pytest.approx(expected))


def test_other_commands_take_a_class(records):
    options = "--rule k_out_of_n:1 --given 1"
    assert records(f"size {DETECTORS} {options} --error 0.002")[0]["L"] == 3
    (solved,) = records(f"solve detectors --specificity 0.8 --L 2 {options} --error 0.04")
    assert solved["sensitivity"] == pytest.approx(0.8)
    assert "specificity" not in records(f"formula detectors {options}")[0]["formula"]


def test_another_quantity(records):
    line = f"{DETECTORS} --L 2 --rule k_out_of_n:1 --given 0 --of accuracy"
    assert records(f"error {line}")[0]["accuracy"] == pytest.approx(0.64)
    (check,) = records(f"verify {line} --trials 1e4 --seed 0")
    assert (check["exact"], check["status"]) == (pytest.approx(0.64), "agrees")


def test_the_plan(records):
    line = "size detectors --sensitivity 0.78 --specificity 0.84 --miss 0.01 --false-alarm 0.01"
    assert [(record["L"], record["k"]) for record in records(line)] == [(12, 6)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"size {DETECTORS} --miss 0.1", "--miss and --false-alarm"),
        (f"size {DETECTORS} --miss 0.1 --false-alarm 0.1 --error 0.1", "--miss and --false-alarm"),
        (f"size {DETECTORS} --miss 0.01 --false-alarm 0.01 --rho 0.2", "floor"),
        ("size voters --p 0.9 --miss 0.1 --false-alarm 0.1", "needs detectors"),
        ("error voters --p 0.9 --L 3 --given 1", "--given needs"),
        (f"error {DETECTORS} --L 3 --given 2", "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_line(run, line, cause):
    result = run(line)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr


def test_a_symbol_may_stand_in_a_matrix_and_under_any_small_power(records):
    matrix = """--matrices '[[["a", "1-a"], [0.2, 0.8]]]' --priors 0.5,0.5"""
    (found,) = records(f"solve confusions {matrix} --error 0.3 --rule vote --given 0")
    assert found["a"] == pytest.approx(0.7)
    # The error is Phi(-L**(1/4)), and Phi(-2.3263) is 0.01.
    (found,) = records("size normal --p 0.6 --sigma L**0.25/10 --error 0.01 --rule average")
    assert found["L"] == 30
