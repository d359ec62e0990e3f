import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from fusionerr.analysis.reading.source import read
from fusionerr.cli import app

VOTES, TRUTH = [["a", "b"], ["b", "a"], ["a", None]], ["a", None, "a"]
SCORES = [[0.5, -1.25], [7, 7], [2, None]]
LONG = "item,worker,label,r,truth\n3,y,,,a\n1,y,b,-1.25,a\n2,x,b,7,\n3,x,a,2,a\n1,x,a,0.5,a\n"


def records(shape):
    rows = zip(VOTES, SCORES, TRUTH, strict=True)
    return [{"gold": truth, **shape(votes, scores)} for votes, scores, truth in rows]


def objects(votes, scores):
    return {"samples": [{"text": v, "rm": {"r": s}} for v, s in zip(votes, scores, strict=True)]}


def members(votes, scores):
    return {"answers": {"y": votes[1], "x": votes[0]}, "r": {"x": scores[0], "y": scores[1]}}


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (VOTES, {"truth": TRUTH, "scores": SCORES}),
        (np.array(VOTES), {"truth": TRUTH, "scores": np.array(SCORES, float)}),
        (
            pd.DataFrame(VOTES, columns=["x", "y"]),
            {"truth": TRUTH, "scores": pd.DataFrame(SCORES, columns=["x", "y"])[["y", "x"]]},
        ),
        (
            pl.DataFrame(VOTES, ["x", "y"], orient="row"),
            {"truth": TRUTH, "scores": pl.DataFrame({"y": [-1.25, 7, None], "x": [0.5, 7, 2]})},
        ),
        (records(lambda v, s: {"answers": v, "r": s}), {"scores": "r"}),
        (pd.DataFrame(records(lambda v, s: {"answers": v, "r": s})), {"scores": "r"}),
        (records(lambda v, s: {"answers": v}), {"scores": SCORES}),
        (records(objects), {"answers": "samples.text", "scores": "samples.rm.r"}),
        (records(objects), {"label": "text", "scores": "rm.r"}),
        (records(members), {"scores": "r"}),
        (LONG, {"scores": "r"}),
        (LONG.replace(",", ";").replace(".", ","), {"scores": "R"}),
        (LONG, {"scores": [None, -1.25, 7, 2, 0.5]}),
    ],
)
def test_scores_stay_with_their_votes(source, options, tmp_path):
    if isinstance(source, str):
        (tmp_path / "votes.csv").write_text(source)
        source = tmp_path / "votes.csv"
    ensemble = read(source, **options)
    assert (ensemble.votes.tolist(), ensemble.scores.tolist()) == (
        [0, 1, 0, -1],
        [0.5, -1.25, 2, 0],
    )


def test_an_array_named_scores_is_not_taken_for_the_outputs(tmp_path):
    np.savez(tmp_path / "log.npz", votes=[[1, 2]], truth=[1], scores=[[0.1, 0.2]])
    ensemble = read(tmp_path / "log.npz", scores="scores")
    assert (ensemble.labels, ensemble.scores.tolist()) == (("1", "2"), [0.1, 0.2])


def long(*cells):
    return {"item": [1, 1], "label": ["a", "b"], "truth": ["a", "a"], "r": list(cells)}


def test_commas_mark_thousands_beside_a_decimal_point():
    assert read(long("1,250", "0.5"), costs="r").costs.tolist() == [1250, 0.5]


def record(cells):
    return [{"gold": "a", "answers": ["a", "b"], "r": cells}]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (VOTES, {"scores": [[1, 2], [3, np.nan], [5, 6]]}, "vote 2 of row 1 has nothing or NaN"),
        (VOTES, {"scores": [[1, 2], [3], [5, 6]]}, "row 1 has 2 votes and 1$"),
        (VOTES, {"scores": np.ones((2, 3))}, "each of the 3 items, got 2"),
        (VOTES, {"scores": np.ones(3)}, "row 0 has 2 votes and no list"),
        (VOTES, {"scores": np.ones((3, 2, 2))}, "vote 1 of row 0 has nested values"),
        (VOTES, {"costs": [[1, 2], [3, 4], [5, None]]}, "vote 2 of row 2 has nothing"),
        (VOTES, {"scores": "r"}, "must be an array here"),
        (VOTES, {"scores": 1.0}, "must be an array with a number for each vote"),
        (long(1, "high"), {"scores": "r"}, "row 1 has 'high'"),
        (long(1, -2), {"costs": "r"}, "0 or more, but row 1 has '-2'"),
        (long(1, "1,234"), {"costs": "r"}, "none for thousands"),
        (long("1,5", "1.250"), {"costs": "r"}, "row 0 has '1,5'; write all"),
        (long(8, "1.250") | {"s": ["0,5", 1]}, {"scores": "s", "costs": "r"}, "'1.250'; write all"),
        (long(1, 1), {"costs": [1], "ignore": "r"}, "each of the 2 rows, got 1"),
        (long(1, 2) | {"label": ["a"] * 2, "worker": ["x"] * 2}, {"costs": "r"}, "votes twice"),
        (pd.DataFrame(long(1, 2)), {"scores": pd.Series([1, 2], [1, 0])}, "the index of"),
        ({"x": [1], "y": [1], "truth": [1]}, {"scores": "y"}, "a row for each vote"),
        (record([1]), {"scores": "r"}, "row 0 has 2 votes and 1$"),
        (record([[1], [2]]), {"scores": "r"}, "vote 1 of row 0 has nested values"),
        (record([1, np.inf]), {"scores": "r"}, "vote 2 of row 0 has 'inf'"),
        (record([1, 2]), {"scores": "s"}, "row 0 has no field 's'"),
    ],
)
def test_numbers_that_do_not_fit_are_refused_by_place(source, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(source, TRUTH if source is VOTES else None, **options)


def test_the_command_line_names_them(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text('{"gold": 1, "answers": [1, 2, 2], "r": [0.9, 0.5, 0.5], "n": [10, 20, 60]}')
    options = ["--scores", "r", "--costs", "n", "--L", "2", "--format", "json"]
    found = json.loads(CliRunner().invoke(app, ["analyze", str(path), *options]).stdout)
    assert (found["errors"]["best_score"], found["errors"]["score_vote"]) == (0, 1)
    assert found["curve"][0]["cost"] == pytest.approx(60)


@pytest.mark.parametrize(
    "source",
    [
        {"x": [0], "y": [1]},
        [{"answers": {"y": 1, "x": 0}}],
        {"x": np.array([[0.9, 0.1]]), "y": np.array([[0.1, 0.9]])},
    ],
)
@pytest.mark.parametrize("names", ["yx", "YX", "xy"])
def test_a_table_of_scores_goes_by_the_members_names(source, names):
    scores = pd.DataFrame({name: [{"x": 1, "y": 2}[name.lower()]] for name in names})
    ensemble = read(source, [0], scores=scores)
    assert (ensemble.members, ensemble.scores.tolist()) == (("x", "y"), [1, 2])
