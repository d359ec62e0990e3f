import csv
import dataclasses
import json
import math
from decimal import Decimal
from fractions import Fraction

import pytest
from scipy import stats

from fusionerr.cli.models import named_models, nested_fields


def test_a_record_has_the_rule_the_parameters_and_the_error(records):
    assert records("error normal --p 0.6 --sigma 0.3 --L 9 --rule average") == [
        {
            "rule": "average",
            **{"p": 0.6, "sigma": 0.3, "L": 9, "rho": 0},
            "error": pytest.approx(stats.norm.cdf(-1), rel=1e-12),
            "log_error": pytest.approx(stats.norm.logcdf(-1), rel=1e-12),
        }
    ]


def test_lists_and_ranges_give_every_combination(records):
    found = records("error voters --p 0.6:0.8:0.1 --L 1,3 --rule oracle")
    assert [(r["p"], r["L"]) for r in found] == [(p, L) for p in (0.6, 0.7, 0.8) for L in (1, 3)]
    assert [r["error"] for r in found] == pytest.approx([0.4, 0.064, 0.3, 0.027, 0.2, 0.008])


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("voters --p 2/3 --L 3 --rule vote", 7 / 27),
        ("voters --p 0.6 --L 2 --rule vote --ties error", 0.64),
        ("voters --p 0.6 --L 9 --rho 1 --rule vote", 0.4),
        ("success --p 0.6 --L 3 --rule vote", 0.1),
        ("failure --p 0.6 --L 3 --rule vote", 0.6),
        ("unequal --accuracies 0.6,0.6,0.7 --rule vote", 0.304),
        ("unequal --accuracies 0.6,0.6,0.7 --rule weighted_vote:0,0,1", 0.3),
        ("unequal --accuracies 0.6,0.6,0.7 --rule 'WeightedVote([0, 0, 1])'", 0.3),
        ("unequal --accuracies 0.9,0.9,0.6,0.6,0.6 --rule weighted_vote", 0.07336),
        ("unequal --accuracies [0.5,0.8] --rule at_least:2", 0.6),
        ("multiclass --shares 0.5,0.3,0.2 --L 3 --rule vote", 0.44),
        ("""joint --table '{"110": 0.7, "000": 0.3}' --rule vote""", 0.3),
        ("cauchy --p 0.7 --scale 0.2 --L 9 --rule average", 0.25),
        ("noise --distribution t:1,scale=0.2 --p 0.7 --L 2 --rule oracle", 1 / 16),
        ("noise --distribution 'uniform(-0.5, 1)' --p 0.7 --L 1 --rule single", 0.3),
        ("uniform --clipped --p 0.7 --b 1 --L 2 --rule oracle", 0.16),
        ("normal --p 0.7 --sigma 0.2 --L 2 --rule weighted_average:1,0", stats.norm.cdf(-1)),
    ],
)
def test_every_model_and_rule_can_be_typed(records, line, error):
    assert records(f"error {line}")[0]["error"] == pytest.approx(error, rel=1e-9, abs=0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_matrices_come_from_a_json_file(records, tmp_path, encoding):
    content = {"matrices": [[[1, 0], [0.2, 0.8]], [[0.7, 0.3], [0, 1]]], "priors": [0.5, 0.5]}
    path = tmp_path / "model, saved.json"
    path.write_text(json.dumps(content), encoding=encoding)
    (record,) = records(
        f"error confusions --matrices '{path}' --priors '{path}' --rule naive_bayes"
    )
    assert (record["L"], record["error"]) == (2, pytest.approx(0.1))


def test_every_model_is_offered_with_all_of_its_options(run):
    text = run("error --help").stdout
    for name, model in named_models().items():
        assert name in text
        options = () if nested_fields(model) else dataclasses.fields(model)
        assert all(f"--{field.name} " in text for field in options)


def test_an_error_below_the_floats_keeps_its_digits(records, run):
    line = "error voters --p 0.9 --L 1000 --rule oracle"
    (record,) = records(line, parse_float=Decimal)
    assert abs(record["error"] / Decimal("1e-1000") - 1) < 1e-7
    assert float(record["log_error"]) == pytest.approx(-1000 * math.log(10), rel=1e-11)
    assert "e-1000" in run(line).stdout


def test_an_error_with_no_sure_digit_is_shown_by_its_logarithm(run):
    printed = run("error normal --p 0.6 --sigma 1e-100 --L 2 --rule average").stdout
    assert printed.split()[-1] == "exp(-1e+198)"


def test_an_error_of_zero_has_no_logarithm(records):
    (record,) = records("error uniform --p 0.7 --b 0.2 --L 3 --rule vote")
    assert (record["error"], record["log_error"]) == (0, None)


def test_digits_are_text_and_use_all_that_was_typed(records):
    p = "0.6000000000000000000000001"
    (record,) = records(f"error voters --p {p} --L 1 --rule vote --digits 30")
    assert Fraction(record["error"]) == 1 - Fraction(p)


def test_a_table_rounds_neither_what_was_typed_nor_an_error_to_1(run):
    row = run("error voters --p 0.00000001234567 --L 1 --rule vote").stdout.splitlines()[-1].split()
    assert float(row[1]) == 0.00000001234567
    assert row[-1].startswith("0.99999998")


def test_a_vote_that_may_refuse_says_how_often_it_does(records):
    (record,) = records("error voters --p 0.6 --L 3 --rule threshold_vote:1")
    parts = [record[key] for key in ("error", "wrong", "rejected")]
    assert parts == pytest.approx([1 - 0.6**3, 0.4**3, 1 - 0.6**3 - 0.4**3])


def test_csv_has_every_digit(run):
    result = run("error voters --p 2/3 --L 3 --rule vote,oracle --format csv")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [float(row["error"]) for row in rows] == pytest.approx([7 / 27, 1 / 27], rel=1e-14)
    assert float(rows[0]["p"]) == 2 / 3


def test_a_usual_rule_that_refuses_is_left_out_with_a_note(run):
    result = run("error normal --clipped --p 0.99 --sigma 0.1 --L 9")
    assert (result.exit_code, "median" in result.stdout) == (0, True)
    assert "average" not in result.stdout
    assert result.stderr.startswith("note: average is left out")


def test_a_stopping_rule_has_its_size_beside_its_error(records):
    model = "voters --p 0.6 --L 3 --rule vote --rule first_to:2 --rule UntilSettled()"
    vote, *stopping = records(f"error {model}")
    assert "size" not in vote
    assert [(r["error"], r["size"]) for r in stopping] == [pytest.approx((0.352, 2.48))] * 2
    checked = records(f"verify {model} --trials 1e4 --seed 0")[1]
    assert (checked["size"], checked["simulated_size"]) == pytest.approx((2.48, 2.48), abs=0.03)


def test_a_decimal_next_to_1_is_taken_as_typed(records, run):
    line = "error voters --p 0.9999999999999 --L 3 --rule vote"
    assert records(line)[0]["error"] == pytest.approx(3e-26, rel=1e-9, abs=0)
    assert " 0.9999999999999 " in run(line).stdout


def test_every_probability_below_the_floats_is_printed_from_its_logarithm(records):
    line = "error voters --p 0.1 --L 1000 --rule threshold_vote:1 --of accuracy"
    assert records(line, parse_float=Decimal)[0]["accuracy"] == Decimal("1e-1000")
    line = "error voters --p 0.9 --L 1000 --rule threshold_vote:1"
    assert records(line, parse_float=Decimal)[0]["wrong"] == Decimal("1e-1000")


def test_a_threshold_vote_has_its_limit_although_its_parts_have_none(records):
    (record,) = records("error voters --p 0.7 --L inf --rule threshold_vote:0.75")
    assert (record["error"], record["wrong"]) == (1, None)


def test_a_comma_between_thousands_is_not_read_as_a_list(run):
    result = run("error voters --p 0.7 --L 10,001")
    assert (result.exit_code, "not 10,001" in result.stderr) == (2, True)
