"""Extraction, aliases, verdicts, the choice of members, and doing without a truth."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fusionerr.analysis.ensemble import UNKNOWN
from fusionerr.analysis.reading.source import read

LONG = "item,worker,label,truth\n1,u,x,x\n1,v,y,x\n2,v,y,y\n2,w,X,y\n3,t,X,\n3,u,z,\n"


def test_a_worked_truth_is_extracted_and_a_bare_one_is_left(decoded):
    votes = [["Thus 2 + 5 = 7.", "No idea"], ["I get 2", None]]
    found = read(votes, ["Add 3 and 4.\n#### 7", "\\sqrt{2}"], extract="number")
    assert decoded(found) == [("7", ["7", None]), ("\\sqrt{2}", ["2", None])]


def test_columns_of_completions_are_members(save):
    rows = "".join(f"Try {i}: \\boxed{{{i % 2}}},Not {i} but \\boxed{{1}},1\n" for i in range(12))
    path = save("a,b,truth\n" + rows)
    assert read(path, extract="boxed").right.sum() == 18
    with pytest.raises(ValueError, match="--extract"):
        read(path)


def test_completions_are_warned_of():
    text = "First we add the two numbers.\nThen we halve them, and so the answer is \\boxed{7}."
    assert "--extract" in read([[text]], ["7"]).notes.warnings[0]


def test_a_function_normalizes_votes_and_truths(decoded):
    found = read([["The cat", "a dog", None]], ["my cat"], normalize=lambda text: text.split()[-1])
    assert decoded(found) == [("cat", ["cat", "dog", None])]


@pytest.mark.parametrize("vote", ["cat.", "cat!", '"cat"', "**cat**", "Cat"])
def test_normalize_sets_punctuation_and_case_aside(vote):
    assert len(read([["cat", vote]], ["cat"], normalize=False).labels) == 2
    assert read([["cat", vote]], ["cat"], normalize=True).labels == ("cat",)


@pytest.mark.parametrize("pair", [("5!", "5"), ("f'", "f"), ("C++", "C"), ("0.3...", "0.3")])
def test_signs_that_mean_something_stay(pair):
    assert len(read([pair], [pair[1]], normalize=True).labels) == 2


ALIASES = [["a", "b"], ["b"]]


@pytest.mark.parametrize(
    "truth", [ALIASES, pd.Series(ALIASES), pl.Series(ALIASES), {0: ("a", "b"), 1: {"b"}}]
)
def test_an_alias_holds_on_its_own_item_only(truth, decoded):
    assert decoded(read([["b", "a"], ["b", "a"]], truth)) == [("a", ["a", "a"]), ("b", ["b", "a"])]


def test_a_frame_may_hold_aliases_which_are_normalized_too():
    frame = pd.DataFrame({"m": ["B", "a"], "gold": ALIASES})
    assert read(frame, normalize=True).right.tolist() == [True, False]


def test_rows_with_a_single_1_stay_one_hot():
    assert read([[1], [1]], [[0, 1], [1, 0]]).right.tolist() == [True, False]


@pytest.mark.parametrize(
    "verdicts",
    [(True, False), (1, 0), (1.0, 0.5), "CI", "CP", ("TRUE", "false"), ("correct", "Incorrect")],
)
def test_verdicts_take_the_place_of_the_truth(verdicts):
    marks = [verdicts[0], verdicts[0], verdicts[1], None]
    votes = ["a", "b", "a", None]
    for found in (
        read([{"gold": "z", "answers": votes, "ok": marks}], correct="ok"),
        read({"item": [1] * 4, "answer": votes, "ok": marks}, correct="ok"),
        read([votes], correct=[marks]),
    ):
        assert found.verdicts.tolist() == [True, True, False, False]
        assert (found.labels, found.truth.tolist()) == (("a", "b"), [UNKNOWN])
        assert any("partial" in w for w in found.notes.warnings) == (verdicts[1] in (0.5, "P"))


@pytest.mark.parametrize("verdict", ["maybe", 2, None])
def test_what_is_no_verdict_is_refused_by_place(verdict):
    with pytest.raises(ValueError, match=r"must be verdicts.*vote 2 of row 0"):
        read([["a", "b"]], correct=[[1, verdict]])


def test_verdicts_and_a_truth_are_not_both_taken():
    with pytest.raises(ValueError, match="one of the two"):
        read([["a"]], ["a"], correct=[[1]])


@pytest.mark.parametrize("name", ["truth", "label"])
def test_without_a_truth_its_column_is_no_member(name, save):
    found = read(save(f"id,a,b,{name}\n1,x,y,z\n2,y,y,\n"), False)
    assert (found.members, found.labels) == (("a", "b"), ("x", "y"))
    assert found.truth.tolist() == [UNKNOWN] * 2


def test_no_layout_needs_a_truth_if_told_so(save, tmp_path):
    np.savez(tmp_path / "p.npz", profiles=[[[0.2, 0.8]]])
    for source in (save(LONG), [{"answers": [1]}], [[1, 2]], tmp_path / "p.npz"):
        assert not read(source, False).has_truth


def test_items_without_a_truth_are_set_aside_under_the_same_spellings(save):
    found = read(save(LONG), normalize=True)
    aside = found.without_truth
    assert (found.labels, found.members) == (("x", "y"), ("u", "v", "w"))
    assert (aside.labels, aside.members, aside.items.tolist()) == (("x", "z"), ("t", "u"), ["3"])
    assert (aside.votes.tolist(), aside.has_truth) == ([0, 1], False)


@pytest.mark.parametrize("options", [{"keep": ["u", "w", "t"]}, {"ignore": "v"}])
def test_members_of_a_long_table_can_be_chosen(options, save, decoded):
    assert decoded(read(save(LONG), **options)) == [("x", ["x"]), ("y", ["x"])]


def test_kept_members_take_their_supports_and_scores_along():
    profiles = np.array([[[0.9, 0.1], [0.3, 0.7], [0.4, 0.6]]])
    found = read(profiles, [0], keep=[2, 0], scores=[[1, 2, 3]])
    assert (found.members, found.scores.tolist()) == (("0", "2"), [1, 3])
    assert found.profiles[0, :, 0].tolist() == [0.9, 0.4]


@pytest.mark.parametrize("role", ["keep", "ignore"])
def test_an_unknown_member_is_refused(role, save):
    with pytest.raises(ValueError, match=f"{role} is 'q', which is not one of .*'u'"):
        read(save(LONG), **{role: "q"})


def test_aliases_survive_being_saved_by_pandas(save):
    path = save("a,b,truth\nBerne,Basel,\"['Bern', 'Berne']\"\nOslo,Oslo,['Oslo']")
    assert read(path).right.tolist() == [True, False, True, True]


def test_a_list_stays_text_where_the_votes_are_lists_too(save):
    assert read(save("a,b,truth\n['x'],x,['x']"), normalize=False).right.tolist() == [True, False]


def test_a_file_of_truths_may_map_ids_to_them(save):
    votes = save("id,a,b\nq1,x,y\nq2,x,y\nq3,x,y")
    truths = save('{"q3": "x", "q2": ["x", "y"], "q1": "y"}', "truths.json")
    assert read(votes, truths).right.tolist() == [False, True, True, True, True, False]
