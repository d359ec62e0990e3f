import shlex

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
    "fields",
    [
        {"counts": {"x": 1, "y": 1}, "all": [["x", 5], ["y", 6]]},
        {"m1": {"ok": True, "text": "x"}, "m2": {"ok": False, "text": "y"}},
        {"the run": {"out": [{"n": 1, "text": "x"}, {"n": 2, "text": "y"}]}},
    ],
)
def test_the_refusal_names_options_that_work(fields, lines):
    path = lines([{"gold": "x", **fields}])
    with pytest.raises(ValueError, match="such as --answers") as refusal:
        read(path)
    words = shlex.split(str(refusal.value).partition("such as")[2])
    options = {name[2:]: value for name, value in zip(words[::2], words[1::2], strict=True)}
    assert read(path, **options).right.tolist() == [True, False]


@pytest.mark.parametrize(
    ("path", "message"),
    [("runs[*", "fails as JMESPath"), ("abs(runs)", "fails as"), ("runs[*].b", "only nulls")],
)
def test_a_path_that_leads_nowhere_is_refused(path, message):
    with pytest.raises(ValueError, match=message):
        read([RECORD], answers=path)
