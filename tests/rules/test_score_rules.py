import numpy as np
import pytest

import fusionerr as fe


def test_a_blank_and_an_answer_without_votes_cannot_win():
    votes = [["a", "b", "b", None], ["c", "c", "a", None], [None] * 4]
    scores = [[5, 3, 3, 9], [-1, -2, -2.5, None], [1] * 4]
    assert fe.fuse("best_score", votes, scores=scores).tolist() == ["a", "c", None]
    assert fe.fuse("score_vote", votes, scores=scores).tolist() == ["b", "a", None]
    assert fe.fuse("vote", votes, scores=scores).tolist() == ["b", "c", None]


@pytest.mark.parametrize(
    ("rule", "scores", "share"),
    [("best_score", [1, 1, 1], 2 / 3), ("score_vote", [0.1, 0.2, 0.3], 0.5)],
)
def test_ties_are_drawn_fairly(rule, scores, share):
    said = fe.fuse(rule, [["a", "a", "b"]] * 4000, scores=[scores] * 4000, seed=0)
    assert abs(np.mean(said == "a") - share) < 0.03


def test_an_open_set_of_answers():
    votes, scores = np.arange(600).reshape(200, 3), np.random.default_rng(0).normal(size=(200, 3))
    for rule in ("best_score", "score_vote"):
        assert (fe.fuse(rule, votes, scores=scores) == votes[:, 0] + scores.argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("outputs", "scores", "message"),
    [
        ([[1, 2]], None, "give fe.fuse scores="),
        ([[1, 2]], [[0, np.nan]], "got nan for item 0, member 1"),
        ([[1, 2]], [0, 1], r"the shape \(1, 2\), got \(2,\)"),
        ([[[0.5, 0.5]]], [[1]], "scores go with labels"),
    ],
)
def test_scores_that_do_not_fit_are_refused(outputs, scores, message):
    with pytest.raises(ValueError, match=message):
        fe.fuse("best_score", outputs, scores=scores)
