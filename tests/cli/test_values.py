"""Whatever is typed gives a result or a refusal of our own."""

import math
from fractions import Fraction

import pytest
from hypothesis import example, given, strategies as st

from fusionerr.cli import values
from fusionerr.cli.reading import error_rate
from fusionerr.cli.rules import read_rules
from fusionerr.rules.catalog import rule_classes
from tests.texts import NUMBERS, pieces, result_or_refusal, texts

MARKS = [*",:()[]=.-+e/"]
NUMBER = st.sampled_from(NUMBERS)
RANGE = st.lists(NUMBER, min_size=1, max_size=3).map(":".join)
LISTS = st.lists(RANGE, min_size=1, max_size=3).map(",".join) | texts(*MARKS)


def calls(names, keywords):
    value = NUMBER | LISTS.map("[{}]".format)
    argument = value | st.builds("{}={}".format, st.sampled_from(keywords), value)
    arguments = st.lists(argument, max_size=3).map(",".join) | texts(*MARKS, *keywords)
    forms = st.sampled_from(["{}:{}", "{}({})", "{}{}"])
    return st.builds(str.format, forms, st.sampled_from(names) | pieces(*names), arguments)


RULES = calls([*rule_classes(), "fe.AtLeast"], ["k", "alpha", "weights", "priors", "reject"])
LAWS = calls(["t", "norm", "beta", "scipy.stats.gamma", "kstwo"], ["loc", "scale", "df", "self"])


@given(st.sampled_from(["L", "p"]), LISTS)
@example("L", "0:1e9999")
@example("p", "+-inf")
@example("p", "1e-9999:3:3")
def test_any_list_gives_numbers_or_is_refused(name, text):
    with result_or_refusal():
        assert 1 <= len(values.numbers(name, text)) <= 100_000


@given(texts("%", *MARKS))
@example("1e999")
@example("x\ny")
def test_any_target_is_an_error_rate_or_is_refused(text):
    with result_or_refusal():
        assert 0 <= error_rate("target", text) <= 1


@given(RULES)
def test_any_rule_is_read_and_can_be_shown_or_is_refused(text):
    with result_or_refusal():
        assert all(map(str, read_rules([text])))


@given(LAWS)
@example("kstwo:0")
@example("beta(1e999)")
def test_any_distribution_is_frozen_or_refused(text):
    with result_or_refusal():
        assert values.distribution("distribution", text).dist


@given(LISTS | texts("[", "]", "{", "}", '"', ":", ",", "null", "a", ".json"))
@example("~no such user/a.json")
@example("a\0")
@example("a\ud800")
def test_any_data_is_read_or_refused(text):
    with result_or_refusal():
        values.data("table", text)


@given(st.lists(st.fractions() | st.integers() | st.floats(allow_nan=False), min_size=1))
def test_numbers_come_back_as_python_prints_them(given):
    found = values.numbers("p", ", ".join(map(str, given)))
    exact = [[x if abs(x) == math.inf else Fraction(str(x)) for x in xs] for xs in (found, given)]
    assert exact[0] == exact[1]


@given(st.integers(-50, 50), st.integers(0, 100), st.integers(1, 9))
def test_a_range_in_tenths_is_pythons_range_without_rounding(low, length, step):
    found = values.numbers("p", f"{low / 10}:{(low + length) / 10}:{step / 10}")
    assert found == [tenths / 10 for tenths in range(low, low + length + 1, step)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("weighted_vote:[" + "1:99999:1," * 9999 + "1]", "may hold 100,000 values"),
        ("weighted_vote:" + "[1:99999:1]," * 9999, "more than 4 lists"),
        ("weighted_vote:" + "[" * 99_999, "lists within lists"),
        ("weighted_vote:[1e-4000:1:1/99999]", "may have 400 digits"),
        ("at_least:1e4300", "may have 4,300 digits"),
        ("at_least" + " " * 999_999 + "!:", "expected NAME"),
        ("weighted_vote:3,,1", "missing before a comma"),
    ],
    ids=lambda text: text[:30],
)
def test_what_would_take_minutes_or_lose_a_value_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_rules([text])


@pytest.mark.parametrize("text", ["inf", " Inf", "+infinity"])
def test_a_size_may_be_infinite(text):
    assert values.number("L", text) == math.inf
    assert values.numbers("L", f"1:3,{text}") == [1, 2, 3, math.inf]
    assert values.data("L", text) == [math.inf]
