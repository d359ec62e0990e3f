from decimal import Decimal
from math import inf, nan

import numpy as np
import pytest

from fusionerr.analysis.reading.cells import spell
from fusionerr.analysis.reading.matching.numbers import floats, has_decimal_commas, number


@pytest.mark.parametrize(
    "text", ["1200.0", "+1200", "1.2E3", "1,200", "1 200", "1\xa0200", "１２００", "01200", "1200."]
)
def test_a_number_has_one_value_however_it_is_spelled(text):
    assert number(text) == 1200


@pytest.mark.parametrize(
    "text", ["", ".", "-", "1_0", "nan", "inf", "1/2", "1,2", "1,200 300", "0x10", "2²", "1e", "5%"]
)
def test_what_is_no_numeral_has_no_value(text):
    assert number(text) is None


def test_long_numbers_keep_every_digit():
    assert number("9007199254740993") == 2**53 + 1
    assert number("−1e-999999999") == Decimal("-1e-999999999")


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["0.5", "1,234", "NA", "-inf", "1e999", spell(True)], [0.5, 1234, nan, -inf, inf, 1]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1,234", "7"], [nan, 7]),
        (["1,234", "1,234,567"], [1234, 1234567]),
    ],
)
def test_a_column_shows_what_its_commas_mean(texts, values):
    np.testing.assert_array_equal(floats(texts), values)


def test_a_point_may_group_thousands_in_a_file_with_decimal_commas():
    np.testing.assert_array_equal(floats(["1.234", "1.5"], decimal_comma=True), [nan, 1.5])


@pytest.mark.parametrize("texts", [["1,000"], ["1,2", "1.2"], ["1,2", "(1,2)"], ["1", "a"]])
def test_commas_that_could_be_something_else_are_not_decimal(texts):
    assert not has_decimal_commas(texts)
