"""`plot.roc`, and `given=` and simulated `of=` in the other plots."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fusionerr as fe


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.mark.parametrize(
    "model", [fe.Detectors(0.8, 0.7, 5), fe.Confusions([[[0.7, 0.3], [0.2, 0.8]]] * 5, [0.9, 0.1])]
)
def test_a_point_for_each_k_beside_one_member(model, ax):
    curve, member = fe.plot.roc(model, ax=ax, log=True).lines
    expected = stats.binom.sf(np.arange(5)[:, None], 5, [0.3, 0.8])
    assert curve.get_xydata() == pytest.approx(expected, rel=1e-9)
    assert member.get_xydata() == pytest.approx(np.array([[0.3, 0.8]]))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (fe.Voters(0.7, 5), "one class is always the true one"),
        (fe.Detectors(0.8, 0.7), "L was left out"),
        (fe.Detectors(0.8, 0.7, 10**6), "up to 10,001 members"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, cause):
    with pytest.raises(fe.Refusal, match=cause):
        fe.plot.roc(model)


def test_an_axis_starts_at_k_and_markers_are_of_the_quantity_on_the_class(ax):
    options = {"given": 0, "of": "accuracy", "trials": 4000, "seed": 0, "ax": ax}
    line, markers = fe.plot.curves(fe.Detectors(0.8, 0.7), fe.KOutOfN(4), **options).lines[:2]
    assert line.get_xdata()[0] == 4
    assert line.get_ydata() == pytest.approx(stats.binom.cdf(3, line.get_xdata(), 0.3))
    expected = stats.binom.cdf(3, markers.get_xdata().astype(int), 0.3)
    assert markers.get_ydata().astype(float) == pytest.approx(expected, abs=0.03)
