import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fusionerr as fe


@pytest.mark.parametrize("log", [False, True])
def test_a_sheet_lies_at_the_height_of_the_error(log):
    ax = fe.plot.surface(fe.Normal(L=4), "average", log=log)
    p, sigma, height = np.hstack([line.get_data_3d() for line in ax.lines])
    error = stats.norm.cdf(2 * (0.5 - p) / sigma)
    assert height == pytest.approx(np.log10(error) if log else error, rel=1e-10, abs=0)
    assert (p.min(), p.max(), sigma.min(), sigma.max()) == (0.5, 1, 0.1, 1)


@pytest.mark.parametrize("kind", ["3d", "heatmap"])
@pytest.mark.parametrize("b", [(0.01, 0.05), (0.1, 1)])
def test_errors_of_zero_can_be_drawn_on_a_log_scale(kind, b):
    ax = fe.plot.surface(fe.Uniform(L=5), "vote", kind=kind, log=True, p=(0.6, 1), b=b)
    ax.figure.draw_without_rendering()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("true posterior p", "noise half-width b")


def test_simulated_points_lie_near_the_sheet():
    ax = fe.plot.surface(fe.Voters(), "oracle", trials=2_000, seed=0)
    (points,) = (line for line in ax.lines if line.get_linestyle() == "None")
    p, L, estimate = points.get_data_3d()
    assert estimate == pytest.approx((1 - p) ** L, abs=0.04)


def test_a_heatmap_has_a_row_for_each_size():
    ax = fe.plot.surface(fe.Voters(), "oracle", kind="heatmap", p=[0.5, 0.6, 0.9], L=(1, 3))
    expected = [[0.5, 0.4, 0.1], [0.125, 0.064, 0.001]]
    np.testing.assert_allclose(ax.collections[0].get_array(), expected, rtol=1e-10)


def test_several_heatmaps_share_the_room_and_the_colour_scale():
    left, right = Figure().subplots(1, 2)
    assert fe.plot.surface(fe.Voters(), kind="heatmap", ax=right) is right
    panels = [ax for ax in right.figure.axes if ax.get_title()]
    assert [ax.get_title().split()[0] for ax in panels] == ["single", "vote", "oracle"]
    assert len({id(ax.collections[0].norm) for ax in panels}) == 1
    assert all(ax.get_position().x0 > left.get_position().x1 for ax in panels)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fe.Normal(), {}, "two parameters left out, got p, sigma, L"),
        (fe.Voters(L=3), {}, "plot.curves takes one"),
        (fe.Voters(), {"kind": "contour"}, "kind must be"),
        (fe.Voters(), {"kind": "heatmap", "trials": 10}, "trials needs"),
        (fe.Voters(), {"ax": Figure().add_subplot()}, "projection='3d'"),
    ],
)
def test_bad_input_names_its_cause(model, options, message):
    with pytest.raises(ValueError, match=message):
        fe.plot.surface(model, **options)


@pytest.mark.parametrize("model", [fe.Normal(L=5), fe.Uniform(L=5)])
def test_every_sheet_shows_in_its_own_colour(model):
    rules, colors = ["single", "minimum", "average", "median"], ["black", "red", "lime", "blue"]
    ax = fe.plot.surface(model, rules, color=colors)
    for artist in (*ax.lines, ax.get_legend()):
        artist.set_visible(False)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3].astype(int)
    ranked = np.sort(pixels, axis=-1)
    tinted = pixels[ranked[..., 2] - ranked[..., 1] > 25]
    assert np.bincount(tinted.argmax(axis=-1), minlength=3).min() > 0.08 * len(tinted)


def test_a_sheet_and_a_heatmap_show_another_quantity():
    options = {"of": "accuracy", "p": [0.5, 0.6, 0.9], "L": (1, 3)}
    assert fe.plot.surface(fe.Voters(), "oracle", **options).get_zlabel() == "accuracy"
    mesh = fe.plot.surface(fe.Voters(), "oracle", kind="heatmap", **options).collections[0]
    np.testing.assert_allclose(mesh.get_array(), [[0.5, 0.6, 0.9], [0.875, 0.936, 0.999]])
    assert mesh.colorbar.ax.get_ylabel() == "accuracy"
