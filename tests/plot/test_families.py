"""Lists in the model, the caller's labels and colours, and second calls on one Axes."""

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import stats
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.cli import app
from fusionerr.plot import files


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def colors(ax):
    return [to_hex(line.get_color()) for line in ax.lines]


def test_each_value_has_its_own_curve_colour_and_label():
    ax = fe.plot.curves(fe.Voters(p=0.7, rho=[0, 0.1, 0.3]), "vote", L=[3, 5, 9])
    L = np.array([3, 5, 9])
    laws = [stats.binom(L, 0.7), stats.betabinom(L, 6.3, 2.7), stats.betabinom(L, 4.9 / 3, 0.7)]
    for line, law in zip(ax.lines, laws, strict=True):
        assert line.get_ydata() == pytest.approx(law.cdf(L // 2), rel=1e-9, abs=0)
    assert legend(ax) == ["vote, ρ = 0", "vote, ρ = 0.1", "vote, ρ = 0.3"]
    assert (len({*colors(ax)}), ax.get_title()) == (3, "Voters: p = 0.7")


def test_with_several_rules_the_colour_tells_the_value_and_the_marker_the_rule():
    ax = fe.plot.curves(fe.Voters(L=[3, 5]), ["vote", "oracle"])
    assert legend(ax) == ["vote, L = 3", "vote, L = 5", "oracle, L = 3", "oracle, L = 5"]
    a, b, c, d = colors(ax)
    assert a == c != b == d
    a, b, c, d = (line.get_marker() for line in ax.lines)
    assert a == b != c == d


@pytest.mark.parametrize(
    ("p", "sigma", "expected"),
    [
        ([0.6], 0.2, ["p = 0.6"]),
        ([2 / 3, 0.712345], 0.2, ["p = 0.6667", "p = 0.712345"]),
        ([2 / 3, 2 / 3 + 1e-6], 0.2, ["p = 0.6666666667", "p = 0.6666676667"]),
        ([0.6, 0.7], [0.2, 0.4], ["p = 0.6, σ = 0.2", "p = 0.7, σ = 0.4"]),
        ([[0.6], [0.7]], [0.2, 0.4], [f"p = {p}, σ = {s}" for p in (0.6, 0.7) for s in (0.2, 0.4)]),
    ],
)
def test_lists_broadcast(p, sigma, expected):
    ax = fe.plot.curves(fe.Normal(p, sigma), "average")
    assert legend(ax) == [f"average, {text}" for text in expected]
    at_one_member = stats.norm.cdf((0.5 - np.array(p)) / sigma).ravel()
    assert [line.get_ydata()[0] for line in ax.lines] == pytest.approx(at_one_member, rel=1e-12)


def test_a_large_family_has_a_key_in_place_of_an_entry_for_each_line():
    ax = fe.plot.curves(fe.Voters(p=np.arange(50, 91) / 100), ["vote", "oracle"])
    assert legend(ax) == [*(f"p = {p / 100}" for p in range(50, 91, 5)), "vote", "oracle"]
    assert (len(ax.lines), len({*colors(ax)})) == (82, 41)


def test_simulated_points_belong_to_their_curve():
    ax = fe.plot.curves(fe.Voters(p=[0.6, 0.9]), "single", L=(1, 5), trials=2_000, seed=0)
    for line, (marks, *_), error in zip(ax.lines, ax.containers, (0.4, 0.1), strict=False):
        assert marks.get_color() == line.get_color()
        assert marks.get_ydata().astype(float) == pytest.approx([error] * 3, abs=0.04)
    assert legend(ax) == ["single, p = 0.6", "single, p = 0.9"]


def test_a_surface_has_a_sheet_or_a_panel_for_each_value_and_a_map_refuses_them():
    model = fe.Normal(L=[3, 9])
    assert legend(fe.plot.surface(model, "average")) == ["average, L = 3", "average, L = 9"]
    panels = fe.plot.surface(model, "average", kind="heatmap").figure.axes
    assert [panel.get_title() for panel in panels] == ["average, L = 3", "average, L = 9"]
    corners = [panel.collections[0].get_array()[-1, -1] for panel in panels]
    assert corners == pytest.approx(stats.norm.cdf(-0.5 * np.sqrt([3, 9])), rel=1e-12)
    with pytest.raises(ValueError, match="L must be one number"):
        fe.plot.best_rule(model)


@pytest.mark.parametrize(
    ("p", "label", "expected"),
    [
        (0.6, "$x_1$", ["$x_1$"]),
        ([0.6, 0.7], "ours", ["ours, p = 0.6", "ours, p = 0.7"]),
        ([0.6, 0.7], ["weak", "strong"], ["weak", "strong"]),
    ],
)
def test_a_label_names_the_lines(p, label, expected):
    assert legend(fe.plot.curves(fe.Voters(p=p), "vote", label=label)) == expected


def test_a_label_with_an_underscore_stays_out_of_the_legend():
    assert fe.plot.curves(fe.Voters(p=0.6), label="_nolegend_").get_legend() is None


@pytest.mark.parametrize("draw", [fe.plot.curves, fe.plot.surface])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"color": ["red", (0, 0, 1)]}, ["#ff0000", "#0000ff"]),
        ({"color": "k"}, ["#000000", "#000000"]),
        ({"cmap": "tab10"}, ["#1f77b4", "#ff7f0e"]),
        ({"cmap": colormaps["cool"]}, ["#00ffff", "#ff00ff"]),
    ],
)
def test_the_callers_colours_are_used(draw, options, expected):
    model = fe.Normal(p=0.6 if draw is fe.plot.curves else None, L=[3, 5])
    ax = draw(model, "average", **options)
    assert colors(ax) == expected
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 2


def test_maps_take_labels_and_colours():
    ax = fe.plot.surface(fe.Voters(), "vote", kind="heatmap", cmap="magma", label="ours")
    assert (ax.collections[0].cmap.name, ax.get_title()) == ("magma", "ours\nVoters")
    rules, looks = ["single", "vote"], {"color": ["red", "blue"], "label": ["one", "all"]}
    ax = fe.plot.best_rule(fe.Voters(), rules, p=(0.3, 0.8), L=(3, 5), **looks)
    assert (colors(ax), legend(ax)[:2]) == (["#ff0000", "#0000ff"], ["one", "all"])


@pytest.mark.parametrize(
    ("second", "options", "title", "apart"),
    [
        (fe.Normal(0.7, 0.3), {}, "Normal: σ = 0.3", [", p = 0.6", ", p = 0.7"]),
        (fe.Normal(0.6, 0.3, rho=0.2), {}, "Normal: p = 0.6, σ = 0.3", [", ρ = 0", ", ρ = 0.2"]),
        (fe.Voters(0.6), {}, "p = 0.6", [", Normal, σ = 0.3", ", Voters"]),
        (fe.Normal(0.6, 0.3), {}, "Normal: p = 0.6, σ = 0.3", ["", " (2)"]),
        (
            fe.Normal(0.6, 0.3),
            {"ties": "error"},
            "Normal: p = 0.6, σ = 0.3",
            [", ties = split", ", ties = error"],
        ),
    ],
)
def test_a_second_call_can_be_told_from_the_first(second, options, title, apart):
    ax = fe.plot.curves(fe.Normal(0.6, 0.3), "vote")
    fe.plot.curves(second, "vote", ax=ax, **options)
    assert (ax.get_title(), legend(ax)) == (title, [f"vote{text}" for text in apart])
    assert len({*colors(ax)}) == 2


def test_a_second_call_keeps_what_the_user_wrote():
    ax = fe.plot.curves(fe.Voters(0.6), "vote", label="first")
    ax.set(title="Mine", ylim=(0.1, 0.2))
    ax.axhline(0.15, label="target")
    fe.plot.curves(fe.Voters(0.7), "vote", ax=ax)
    assert (ax.get_title(), ax.get_ylim()) == ("Mine", (0.1, 0.2))
    assert legend(ax) == ["first", "target", "vote, p = 0.7"]


def test_a_cleared_axes_starts_afresh():
    ax = fe.plot.surface(fe.Voters(), ["single", "vote"], kind="heatmap")
    ax.clear()
    fe.plot.surface(fe.Voters(), "vote", kind="heatmap", ax=ax)
    fe.plot.surface(fe.Voters(), "oracle", kind="heatmap", ax=ax)
    assert (ax.figure.axes, len(ax.child_axes), ax.get_title()) == ([ax], 1, "oracle\nVoters")
    assert ax.xaxis.label.get_visible()


def test_a_second_surface_joins_the_first_on_its_scale():
    ax = Figure().add_subplot(projection="3d")
    for L in (9, 1):
        fe.plot.surface(fe.Normal(L=L), "average", ax=ax, p=(0.8, 1))
    assert (legend(ax), len(ax.collections)) == (["average, L = 9", "average, L = 1"], 1)
    assert ax.get_zlim()[1] > stats.norm.cdf(-0.3)
    with pytest.raises(ValueError, match="log=False"):
        fe.plot.surface(fe.Normal(L=3), ax=ax, log=True)


@pytest.mark.parametrize(
    ("line", "projection", "expected"),
    [
        ("voters --p 0.7 --rho 0,0.1", "3d", ["vote"]),
        (
            "voters --p 0.7 --rho 0,0.1 --kind curves",
            "rectilinear",
            ["vote, ρ = 0", "vote, ρ = 0.1"],
        ),
        ("voters --p 0.6:0.9 --L 3,5 --kind curves", "rectilinear", ["vote, L = 3", "vote, L = 5"]),
        ("normal --L 3,5", "3d", ["vote, L = 3", "vote, L = 5"]),
        (
            "normal --p 0.6,0.7 --sigma 1,2",
            "rectilinear",
            [f"vote, p = {p}, σ = {sigma}" for p in (0.6, 0.7) for sigma in (1, 2)],
        ),
    ],
)
def test_a_typed_list_is_a_family_where_no_axis_is_left(monkeypatch, line, projection, expected):
    saved = []
    monkeypatch.setattr(files, "save", lambda figure, path: saved.extend(figure.axes))
    CliRunner().invoke(app, f"plot {line} --rule vote --out a.png", catch_exceptions=False)
    assert [(ax.name, legend(ax)) for ax in saved] == [(projection, expected)]
