import re

import pytest

from fusionerr.analysis.reading.source import read

RECORD = {
    "gold": 7.0,
    "pairs": [[7.0, 9], [None, 10], ["8", 100]],
    "runs": [{"a": 7.0, "n": 9}, {"a": None, "n": 10}, {"a": "8", "n": 100}],
}


@pytest.mark.parametrize(
    ("answers", "costs"),
    [("pairs[*][0]", "pairs[*][1]"), ("runs[].a", "runs[].n"), ("runs.a", "pairs[:3][1]")],
)
def test_a_null_in_a_list_stays_as_a_blank(answers, costs, lines, decoded):
    ensemble = read(lines([RECORD]), answers=answers, costs=costs)
    assert decoded(ensemble) == [("7.0", ["7.0", None, "8"])]
    assert ensemble.costs.tolist() == [9, 10, 100]


@pytest.mark.parametrize("path", ["runs[?n < `10`].a", "[min_by(runs, &n).a]"])
def test_numbers_are_compared_as_numbers_and_keep_their_spelling(path, lines, decoded):
    assert decoded(read(lines([RECORD]), answers=path)) == [("7.0", ["7.0"])]


def test_a_star_names_the_members():
    record = {"gold": "x", "b": {"t": None}, "a": {"t": "x"}, "meta": {"n": 1}}
    ensemble = read([record], answers="*.t")
    assert (ensemble.members, ensemble.votes.tolist()) == (("a", "b"), [0, -1])


def test_paths_name_the_columns_of_a_row_for_each_vote(decoded):
    rows = [{"q": {"id": 1, "key": ["x"]}, "out": [vote]} for vote in "xy"]
    assert decoded(read(rows, "q.key[0]", item="q.id", label="out[0]")) == [("x", ["x", "y"])]


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"pairs": [["x", 5], ["y", 6]]}, "pairs[*][0]"),
        ({"m1": {"ok": True, "text": "x"}, "m2": {"ok": False, "text": "y"}}, "*.text"),
    ],
)
def test_the_refusal_names_paths_that_work(fields, path, lines):
    file = lines([{"gold": "x", **fields}])
    with pytest.raises(ValueError, match=f"--answers.*{re.escape(path)}"):
        read(file)
    assert read(file, answers=path).right.tolist() == [True, False]


@pytest.mark.parametrize(
    ("path", "message"),
    [("runs[*", "fails as JMESPath"), ("abs(runs)", "fails as"), ("runs[*].b", "only nulls")],
)
def test_a_path_that_leads_nowhere_is_refused(path, message):
    with pytest.raises(ValueError, match=message):
        read([RECORD], answers=path)
