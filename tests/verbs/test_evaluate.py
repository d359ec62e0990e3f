import tracemalloc

import numpy as np
import pytest
import sympy
from mpmath import mp, mpf
from scipy import stats

import fusionerr as fe

MODEL = fe.Normal(0.6, 0.3, 9)


def test_numbers_give_a_float_and_arrays_broadcast():
    assert type(fe.error("minimum", MODEL)) is float
    model = fe.Normal(np.full((2, 1, 1), 0.6), np.full((3, 1), 0.3), [1, 2, 3, 4])
    for rule in ("single", "median"):
        assert fe.error(rule, model).shape == (2, 3, 4)
    assert fe.error("minimum", fe.Normal([], 0.3, 3)).shape == (0,)


def test_digits_are_right_and_leave_the_precision_alone():
    found = fe.error("average", MODEL, digits=60)
    assert mp.dps == 15
    with mp.workdps(80):
        assert abs(found / mp.ncdf(-1) - 1) < mpf(10) ** -60
    assert [str(each) for each in fe.error("vote", fe.Voters([0.6, 0.7], 3), digits=20)] == [
        "0.352",
        "0.216",
    ]


def test_misclassification_adds_the_bayes_error():
    expected = 0.4 + 0.2 * stats.norm.cdf(-1)
    for digits in (None, 20):
        found = fe.misclassification("average", MODEL, digits=digits)
        assert float(found) == pytest.approx(expected, rel=1e-14)
    tiny = fe.misclassification("single", fe.Normal(0, 0.05, 1))
    assert tiny == pytest.approx(stats.norm.cdf(-10), rel=1e-12, abs=0)
    with pytest.raises(TypeError, match="soft outputs"):
        fe.misclassification("vote", fe.Voters(0.6, 3))


def test_compare_lists_the_best_first_also_below_underflow():
    assert list(fe.compare(fe.Uniform(0.6, 0.4, 5))) == [
        *("oracle", "minimum", "average", "median", "vote", "single")
    ]
    table = fe.compare(fe.Normal(0.9, 0.01, 1001), ["single", "vote", "average"])
    assert list(table) == ["average", "vote", "single"]
    assert "3.65589e-350" in repr(table)
    assert "<td>vote</td>" in table._repr_html_()
    assert list(fe.compare(fe.Voters(0.6, 3))) == ["oracle", "vote", "single"]


def test_a_large_grid_needs_little_more_memory_than_its_result():
    p, sigma = np.linspace(0, 1, 1500)[:, None], np.linspace(0.1, 1, 1500)
    fe.error("vote", MODEL)
    tracemalloc.start()
    result = fe.error("vote", fe.Normal(p, sigma, 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * result.nbytes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fe.error("vote", fe.Normal(0.6, L=3)), "sigma was left out"),
        (lambda: fe.error("vote", fe.Voters(0.6), digits=20), "L was left out"),
        (lambda: fe.error("vote", fe.Voters(sympy.Symbol("x"), 3)), "p must be a number"),
        (lambda: fe.error("avarage", MODEL), "did you mean 'average'"),
        (lambda: fe.error("vote", MODEL, ties="fair"), "ties must be"),
        (lambda: fe.error("vote", MODEL, digits=0), "digits must be"),
        (lambda: fe.error("vote", MODEL, digits=10**6), "digits must be at most"),
        (lambda: fe.error("vote", fe.Voters(0.6, 10**9 + 1)), "at most 1,000,000,000"),
        (lambda: fe.error("minimum", fe.Normal(0.6, 1, [3, 10**5 + 1])), "at most 100,000"),
        (lambda: fe.error("average", fe.Voters(0.6, 3)), "give only labels"),
        (lambda: fe.error(fe.AtLeast(4), fe.Voters(0.6, 3)), "k"),
        (lambda: fe.error("vote", fe.Voters), "model must be"),
        (lambda: fe.formula("vote", fe.Voters([0.6, 0.7], 3)), "array"),
    ],
)
def test_a_bad_call_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_compare_leaves_out_a_default_rule_whose_error_cannot_be_had_and_says_so():
    model = fe.Clipped(fe.Normal(0.9, 0.1, 25))
    table = fe.compare(model)
    assert list(table) == ["oracle", "median", "vote", "minimum", "single"]
    assert "average is left out" in repr(table)
    assert "average is left out" in table._repr_html_()
    with pytest.raises(KeyError, match="too near 0"):
        table["average"]
    with pytest.raises(ValueError, match="too near 0"):
        fe.compare(model, ["vote", "average"])


def test_compare_does_not_hide_bad_arguments_in_a_note():
    with pytest.raises(ValueError, match="L was left out"):
        fe.compare(fe.Voters(0.6))
    with pytest.raises(ValueError, match="ties must be"):
        fe.compare(fe.Voters(0.6, 3), ties="fair")


def test_misclassification_does_not_need_an_error_that_is_lost_beside_the_bayes_error():
    model = fe.Clipped(fe.Normal([0.9, 0.1], 0.1, 25))
    assert fe.misclassification("average", model) == pytest.approx([0.1, 0.1], rel=1e-8)
    with pytest.raises(ValueError, match="too near 0"):
        fe.misclassification("average", model.replace(p=1))


def test_compare_notes_a_usual_rule_that_has_no_formula():
    table = fe.compare(fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Noise(stats.norm(0, 0.2), L=5)))
    assert "average" not in table
    assert "average is left out: no formula" in repr(table)
    assert "left out" not in repr(fe.compare(fe.Voters(0.6, 5)))


def test_a_trimmed_mean_is_the_average_at_one_size_and_the_median_at_the_next():
    found = fe.error(fe.TrimmedMean(0.5), fe.Uniform(0.6, 0.4, [3, 4]))
    parts = (
        fe.error("average", fe.Uniform(0.6, 0.4, 3)),
        fe.error("median", fe.Uniform(0.6, 0.4, 4)),
    )
    assert found == pytest.approx(parts, rel=1e-14, abs=0)


def test_a_refusal_does_not_depend_on_the_formulas_that_were_built_before():
    fe.error("vote", fe.Voters(0.6, 5))
    with pytest.raises(fe.NoFormula, match="only labels"):
        fe.error("borda", fe.Voters(0.6, 5))
