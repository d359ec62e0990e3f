import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from fusionerr.analysis.reading.column import Column, coded
from fusionerr.analysis.reading.matching.equivalence import match_answers
from fusionerr.analysis.reading.source import read

FOLDER = os.environ.get("FUSIONERR_DATA")

pytestmark = pytest.mark.usefixtures("shared_parser")


def pairs(name):
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    return [tuple(line.split(" | ")) for line in lines]


def matched(rows, truths, normalize="auto", **options):
    """The result for a list of answers on each item. A truth of None is absent."""
    answer = Column.of([text for row in rows for text in row])
    truth = Column(*coded(each or "" for each in truths))
    return match_answers(answer, np.array([*map(len, rows)]), truth, normalize, **options)


def right(rows, truths, normalize="auto", **options):
    found = matched(rows, truths, normalize, **options)
    return (found.votes == found.truth.repeat([len(row) for row in rows])).tolist()


def said(found):
    return [found.labels[code] if code >= 0 else None for code in found.votes]


def verdicts(a, b, normalize, others=()):
    """Whether they are one with either as the truth, and with no truth."""
    votes = matched([[a, b, *others]], [None], normalize).votes
    return {
        right([[b, *others]], [a], normalize)[0],
        right([[a, *others]], [b], normalize)[0],
        votes[0] == votes[1],
    }


@pytest.mark.parametrize("normalize", ["auto", "math"])
def test_the_same_answer_is_one(normalize):
    assert [pair for pair in pairs("same.txt") if verdicts(*pair, normalize) != {True}] == []


@pytest.mark.parametrize("normalize", ["auto", "math"])
def test_different_answers_are_two_even_beside_a_formula(normalize):
    different = pairs("different.txt")
    assert [pair for pair in different if True in verdicts(*pair, normalize, [r"\sqrt{77}"])] == []


def test_exact_merges_nothing():
    found = matched([["(B)", "b", r"\frac12", "0.5"]], ["B"], False)
    assert (len(found.labels), found.notes.read) == (5, [])


def test_true_merges_punctuation_and_decimals_but_no_mathematics():
    rows = [["Cat!", '"cat"', "cat,"], ["(C).", "(c)"], ["–5", "-5,0", "5"], ["1/2", r"\frac12"]]
    assert right(rows, ["cat", "(C)", "-5", "0.5"], True) == [True] * 7 + [False] * 3


@pytest.mark.parametrize(
    ("truth", "answer"), [(r"90^\circ", "90"), ("3", r"3\text{ m}"), (r"\$5", "5"), ("25", r"25\%")]
)
def test_a_unit_on_one_side_counts_unless_mathematics_is_asked_for(truth, answer):
    assert (right([[answer]], [truth]), right([[answer]], [truth], "math")) == ([False], [True])


def test_equality_does_not_chain_through_a_third_answer():
    assert said(matched([["x = 2", "y = 2"]], [None])) == ["x = 2", "y = 2"]
    assert right([[r"25\%", "0.25"]], ["25"], "math") == [True, False]


def test_mathematics_is_merged_only_on_items_that_hold_some():
    assert right([["2,1", "1+1"], ["2,1"]], ["1,2", "1,2"]) == [True, False, False]


def test_a_completion_is_compared_by_its_box():
    assert right([["First $2^3$, so it is\n$\\boxed{2^3}$."]], ["8"], "math") == [True]


@pytest.mark.parametrize(("one", "other"), [("a", "A"), ("1.1", "1.10"), ("7", "07")])
def test_spellings_that_the_truths_tell_apart_stay_apart(one, other):
    row = [one, other, f"({one})", f"{other}.", rf"\boxed{{{one}}}", rf"\boxed{{{other}}}"]
    assert right([row, row], [one, other]) == [True, False] * 3 + [False, True] * 3
    assert "the truths have both" in matched([row, row], [one, other]).notes.warnings[0]
    assert right([[other], [one]], [one, other], True) == [True, True]


def test_aliases_of_one_item_tell_nothing_apart_and_hold_on_that_item_only():
    rows = [["bern", "Berne", "BERN"], ["Berne", "bern"]]
    assert right(rows, [("Bern", "bern", "Berne"), "Bern"]) == [True, True, True, False, True]


def test_new_items_keep_the_labels_and_distinctions_of_a_pilot():
    pilot = matched([["a", "A", "Cat"], ["A", "a", "cat."]], ["a", "A"])
    new = matched([["A", "(a)", "CAT", "dog"]], [None], apart=pilot.apart, labels=pilot.labels)
    assert said(new) == ["A", "a", "Cat", "dog"]
    assert new.labels == (*pilot.labels, "dog")


def test_the_report_counts_the_merged_spellings():
    found = matched([["b", "b", "B."], ["1+1", "2"]], ["b", "2"])
    assert found.notes.read == ["merged 2 spellings, such as 'B.' with 'b' and '1+1' with '2'"]
    assert found.labels == ("2", "b")


def test_blanks_and_missing_texts_get_no_label():
    found = matched([["", "NA", "x"], ["x"]], ["x", "NA"], missing=["NA"])
    assert (said(found), found.truth.tolist()) == ([None, None, "x", "x"], [0, -1])


def test_a_function_replaces_votes_and_truths_and_may_return_a_blank():
    found = matched([["1.0", "1", "nan"]], ["01"], float)
    assert (said(found), found.truth.tolist()) == (["1", "1", None], [0])


@pytest.mark.parametrize("truths", [["1", "0"], ["True", "False"], ["true", "false"]])
@pytest.mark.parametrize("normalize", ["auto", False])
def test_booleans_equal_the_truths_that_stand_for_them(truths, normalize):
    assert right([[True, False], [False]], truths, normalize) == [True, False, True]


def test_decimal_commas_are_read_only_where_the_file_may_have_them(save):
    assert read(save("a;b;truth\n0,5;1,500;1.5")).right.tolist() == [False, True]
    assert right([["1,5"]], ["1.5"]) == [False]


@pytest.mark.parametrize("count", [127, 128, 129, 256])
def test_codes_do_not_overflow_at_the_edge_of_their_type(count):
    texts = [*map(str, range(count))]
    assert said(matched([[text] for text in texts], texts)) == texts


@pytest.mark.parametrize("normalize", ["Auto", None, ["math"]])
def test_an_unknown_way_to_normalize_is_refused(normalize):
    with pytest.raises(TypeError, match="normalize must be 'auto'"):
        read([["a"]], ["a"], normalize=normalize)


def test_only_mathematics_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    plain = ["(1/2)", "**B**.", "C++", "n/a", "<=50K", "2024-01-05", "5!", "1e+3", "$$$", "$5-$10"]
    assert right([plain], ["0.5"]) == [True] + [False] * 9
    with pytest.raises(ModuleNotFoundError, match=r'"\.\[data\]".*--exact'):
        matched([["x+1"]], ["1+x"])
    assert right([["x+1"]], ["1+x"], False) == [False]


def test_any_text_is_matched_and_equals_itself():
    pieces = [r"\frac", r"\sqrt", r"\pm", r"\text{", r"\{", r"\}", r"\\", r"\overline{", " or "]
    pieces += [r"\begin{pmatrix}", r"\end{pmatrix}", "**", "e9", *"{}()[]$%^_=<,.&/-+! x120€°"]
    draw = random.Random(0)
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 8))) + "1" for _ in range(150)]
    texts += [piece * (300 // len(piece)) + "1" for piece in pieces if piece != "!"]
    assert all(right([[text, r"\pi"]], [text])[0] for text in texts)


@pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files")
def test_the_vote_errs_on_ten_questions_of_math_500():
    lines = Path(FOLDER, "math500_gpt-oss-20b.jsonl").read_text("utf-8").splitlines()
    log = [*map(json.loads, lines)]
    rows = [[answer for answer in each["answers"] if answer] for each in log]
    found = matched(rows, [each["gold"] for each in log])
    votes = np.split(found.votes, np.cumsum([len(row) for row in rows])[:-1])
    winners = [Counter(row.tolist()).most_common(1)[0][0] for row in votes]
    assert np.count_nonzero(winners != found.truth) == 10
