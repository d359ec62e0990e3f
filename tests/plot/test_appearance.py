"""The user's style, subplots, names as text, and errors that a logarithmic scale cannot show."""

import itertools
import pickle
from functools import partial

import matplotlib
import numpy as np
import pytest
from cycler import cycler
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from scipy import stats

import fusionerr as fe
from fusionerr.plot._text import plain
from fusionerr.plot.files import user_style

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "default::DeprecationWarning")

FEW = [0.6, 0.7, 0.9]
KINDS = {
    "curves": lambda model, *rules, **options: fe.plot.curves(
        model.replace(p=0.6), *rules, **options
    ),
    "3d": partial(fe.plot.surface, p=FEW),
    "heatmap": partial(fe.plot.surface, kind="heatmap", p=FEW),
    "best_rule": partial(fe.plot.best_rule, p=FEW),
}


def words(ax):
    return "\n".join(text.get_text() for text in ax.findobj(Text))


@pytest.mark.parametrize("kind", KINDS)
def test_a_plot_follows_the_style(kind):
    sizes = {"font.size": 14, "axes.titlesize": 17, "figure.figsize": (9, 5)}
    with pyplot.style.context(["dark_background", sizes]):
        ax = KINDS[kind](fe.Voters(), "single")
    assert {to_hex(text.get_color()) for text in ax.findobj(Text) if text.get_text()} == {"#ffffff"}
    assert (ax.title.get_size(), ax.xaxis.label.get_size()) == (17, 14)
    assert ax.figure.get_size_inches().tolist() == [9, 5]
    assert all(to_hex(line.get_color()) == "#8dd3c7" for line in ax.lines)


def test_sheets_and_panes_fade_into_a_dark_background():
    with pyplot.style.context("dark_background"):
        ax = fe.plot.surface(fe.Voters(), "vote", p=FEW)
    assert to_hex(ax.xaxis.pane.get_facecolor()) == "#000000"
    assert ax.collections[0].get_facecolor()[:, :3].max() < 0.4


def test_a_rules_dark_colour_is_lightened_on_a_dark_axes():
    ax = fe.plot.curves(fe.Voters(p=0.6), "single", ax=Figure().add_subplot(facecolor="black"))
    assert min(to_rgb(ax.lines[0].get_color())) > 0.8


def test_the_cycle_of_the_axes_or_of_the_style_is_followed():
    ax = Figure().add_subplot()
    ax.set_prop_cycle(color=["red", "green", "blue"])
    fe.plot.curves(fe.Voters(p=0.6), ["single", "vote"], ax=ax)
    ax.plot([1, 2])
    assert [line.get_color() for line in ax.lines] == ["red", "green", "blue"]
    with matplotlib.rc_context({"axes.prop_cycle": cycler(color="kk", linestyle=[":", "-"])}):
        ax = fe.plot.curves(fe.Voters(p=[0.6, 0.7]), "vote")
    assert [(line.get_color(), line.get_ls()) for line in ax.lines] == [("k", ":"), ("k", "-")]


@pytest.mark.parametrize(("own", "grid"), [({}, True), ({"font.size": 20}, False)])
def test_the_command_has_our_style_only_where_the_user_has_none(own, grid):
    with pyplot.style.context(["default", own]), user_style():
        assert matplotlib.rcParams["axes.grid"] == grid


@pytest.mark.parametrize("layout", [None, "tight", "constrained"])
def test_legends_and_colour_bars_stay_within_their_subplots(layout):
    figure = Figure(figsize=(8, 6), layout=layout)
    firsts = []
    for place, kind in enumerate(["3d", "best_rule", "heatmap", "heatmap"], 1):
        ax = figure.add_subplot(2, 2, place, projection="3d" if kind == "3d" else None)
        firsts.append(KINDS[kind](fe.Voters(), ["single", "vote"] if place < 4 else "vote", ax=ax))
    figure.draw_without_rendering()
    for ax in firsts:
        key = (ax.get_legend() or ax.child_axes[0]).get_tightbbox()
        subplot = ax.get_position(original=True).transformed(figure.transFigure)
        assert ax.bbox.x1 < key.x0 < key.x1 <= subplot.x1
    if layout:
        boxes = [ax.get_tightbbox() for ax in firsts]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        assert Bbox.union([figure.bbox, *boxes]).bounds == figure.bbox.bounds


def test_a_plot_takes_back_the_room_of_a_legend_that_is_removed():
    ax = KINDS["best_rule"](fe.Voters(), ax=Figure().add_subplot())
    ax.get_legend().remove()
    ax.figure.draw_without_rendering()
    assert ax.bbox.x1 == pytest.approx(0.9 * ax.figure.bbox.x1)


@pytest.mark.parametrize("kind", ["3d", "heatmap"])
def test_tight_layout_can_follow_a_plot_and_a_pickle(kind):
    figure = pickle.loads(pickle.dumps(KINDS[kind](fe.Voters(), ["single", "vote"]).figure))
    figure.tight_layout()
    assert all(0 < ax.get_position().x0 < ax.get_position().x1 < 1 for ax in figure.axes)


class Awkward(type(stats.logistic)):
    pass


@pytest.mark.parametrize("kind", ["curves", "heatmap", "best_rule"])
def test_a_distributions_name_is_text(kind):
    ax = KINDS[kind](fe.Noise(Awkward(name=r"$\frac{$")(scale=0.2)), "single")
    ax.figure.draw_without_rendering()
    assert r"\$\frac{\$" in ax.get_title()


@pytest.mark.parametrize("name", [r"$\frac{$", "_$^$", "x" * 37 + "$$$$"])
def test_a_functions_name_is_text(name):
    def rule(supports):
        return supports.mean(axis=-1)

    rule.__name__ = name
    ax = fe.plot.curves(fe.Normal(0.6, 0.3), rule, L=(1, 3), trials=10, seed=0)
    (text,) = ax.get_legend().get_texts()
    assert text.get_text().replace(r"\$", "$")[:39] == name.lstrip("_")[:39]
    assert text.get_text().count("$") == text.get_text().count(r"\$")


@pytest.mark.parametrize(
    ("setting", "expected"),
    [({"text.usetex": True}, r"a\_b \$, $\rho$"), ({"text.parse_math": False}, "a_b $, ρ")],
)
def test_text_is_escaped_for_whatever_sets_it(setting, expected):
    with matplotlib.rc_context(setting):
        assert plain("a_b $, ρ") == expected


def test_a_curve_of_zeros_has_its_axis_and_says_so_until_another_comes():
    ax = fe.plot.curves(fe.Voters(p=1), "vote", log=True)
    assert ax.get_xlim() == pytest.approx((1 - 1.2, 25 + 1.2))
    assert (ax.get_ylim()[1], "the error is 0 throughout" in words(ax)) == (1, True)
    fe.plot.curves(fe.Voters(p=0.9), "oracle", ax=ax)
    assert ("throughout" in words(ax), "vote, p = 1 (error 0)" in words(ax)) == (False, True)
    assert ax.get_ylim()[0] < 1e-25


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        (fe.Uniform(p=0.8, L=3), {}, "not drawn: error 0"),
        (fe.Voters(p=0.99), {"L": (1, 999)}, "not drawn: error under 1e-323"),
        (fe.Voters(p=1), {"trials": 10}, "the error is 0 throughout"),
        (fe.Voters(p=0.99), {"trials": 10, "seed": 0}, "not drawn: error unseen in trials"),
        (fe.Voters(p=0.6), {}, ""),
    ],
)
def test_a_gap_in_a_logarithmic_curve_is_explained(model, options, said):
    ax = fe.plot.curves(model, "vote", log=True, **options)
    assert "".join(text.get_text() for text in [*ax.texts, ax.get_legend().get_title()]) == said


@pytest.mark.parametrize(
    ("b", "said"), [((0.01, 0.05), "the error is 0 throughout"), ((0.01, 1), "not drawn: error 0")]
)
def test_a_logarithmic_surface_spans_its_zeros_and_says_so(b, said):
    ax = fe.plot.surface(fe.Uniform(L=3), "vote", log=True, p=FEW, b=b)
    assert said in words(ax)
    assert [*ax.get_xlim(), *ax.get_ylim()] == pytest.approx([0.6, 0.9, *b], abs=0.1 * b[1] + 0.02)
    assert ax.get_zlim()[1] < 0.1


def test_zero_has_its_own_colour_in_a_logarithmic_heatmap():
    ax = fe.plot.surface(
        fe.Voters(), "oracle", kind="heatmap", log=True, p=[0.5, 0.9, 1], L=(1, 99)
    )
    mesh = ax.collections[0]
    grey = np.ptp(mesh.to_rgba(mesh.get_array())[..., :3], axis=-1) == 0
    assert (grey == [False, False, True]).all()
    assert "0 in grey" in mesh.colorbar.ax.get_ylabel()
