import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import fusionerr as fe


def lines(subject, **options):
    ax = fe.plot.tradeoff(subject, ax=Figure().subplots(), **options)
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_each_family_is_drawn_at_its_mean_votes():
    drawn = lines(fe.Voters(0.6, 3), log=True)
    assert drawn["vote"] == pytest.approx(np.array([[1, 0.4], [3, 0.352]]))
    assert drawn["FirstTo: 1, 2"] == pytest.approx(np.array([[1, 0.4], [2.48, 0.352]]))
    assert drawn["UntilSettled"] == pytest.approx(np.array([[2.48, 0.352]]))


def test_a_family_without_a_formula_is_simulated_and_says_so():
    drawn = lines(fe.OpenAnswers(0.6, 1, 3), seed=0)
    assert drawn["UntilSettled (simulated)"] == pytest.approx(np.array([[2.48, 0.352]]), abs=0.02)


def test_a_report_is_replayed():
    drawn = lines(fe.analyze([["a", "a", "a"], ["b", "b", "b"]], ["a", "a"]))
    assert drawn["vote"].tolist() == [[1, 0.5], [3, 0.5]]
    assert drawn["UntilSettled"].tolist() == [[2, 0.5]]


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        (fe.Voters(0.6), "L was left out"),
        (fe.Voters([0.6, 0.7], 3), "one number for each"),
        (fe.Voters(0.6, math.inf), "must be finite"),
        (fe.Voters(0.6, 10**5), "at most 10,001"),
        ("vote", "takes a model"),
    ],
)
def test_what_cannot_be_drawn_is_refused(subject, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lines(subject)
