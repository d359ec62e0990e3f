import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

import fusionerr as fe


def drawn(ax):
    return {line.get_label(): line for line in ax.lines}


def test_a_line_holds_the_error_at_each_size():
    ax = fe.plot.curves(fe.Voters(p=0.6), "vote", L=(3, 9))
    sizes, errors = drawn(ax)["vote"].get_data()
    assert sizes.tolist() == [3, 5, 7, 9]
    assert 1 - errors == pytest.approx([0.6480, 0.6826, 0.7102, 0.7334], abs=5e-5)


def test_a_line_over_sigma_is_the_normal_tail():
    ax = fe.plot.curves(fe.Normal(p=0.6, L=9), ["average"], log=True)
    sigma, errors = drawn(ax)["average"].get_data()
    assert (sigma[0], sigma[-1], ax.get_yscale()) == (0.1, 1, "log")
    assert errors == pytest.approx(stats.norm.cdf(-0.3 / sigma), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("given", "sizes"),
    [((2, 5), [2, 3, 4, 5]), (range(1, 5), [1, 2, 3, 4]), (np.array([1, 10, 100]), [1, 10, 100])],
)
def test_even_sizes_are_drawn_when_asked_for(given, sizes):
    assert fe.plot.curves(fe.Voters(p=0.6), L=given).lines[0].get_xdata().tolist() == sizes


def test_a_long_range_of_sizes_is_thinned_and_stays_odd():
    sizes = fe.plot.curves(fe.PatternOfFailure(p=0.6), L=(1, 10**9 - 1)).lines[0].get_xdata()
    assert (sizes[0], sizes[-1], len(sizes) < 200, (sizes % 2).all()) == (1, 10**9 - 1, True, True)


def test_ties_reach_the_formula():
    ax = fe.plot.curves(fe.Voters(L=2), "vote", ties="error")
    p, errors = ax.lines[0].get_data()
    assert errors == pytest.approx(1 - p**2, rel=1e-10, abs=0)


def test_a_rule_looks_the_same_in_every_plot():
    first = drawn(fe.plot.curves(fe.Uniform(p=0.6, L=5)))
    second = drawn(fe.plot.curves(fe.Voters(L=5), ["oracle", "vote"]))
    assert [*first] == ["single", "minimum", "average", "median", "vote", "oracle"]
    for rule, line in second.items():
        assert line.get_color() == first[rule].get_color()
        assert line.get_marker() == first[rule].get_marker()


def test_rules_of_one_kind_differ_in_colour_and_start_at_a_size_that_suits_them():
    ax = fe.plot.curves(fe.Voters(p=0.6), [fe.AtLeast(k) for k in (2, 3, 4)])
    assert len({line.get_color() for line in ax.lines}) == 3
    assert ax.lines[0].get_xdata()[0] == 4


def test_simulated_points_carry_intervals_around_the_formula():
    ax = fe.plot.curves(fe.Voters(L=3), "vote", trials=4_000, seed=0, p=(0.5, 0.9))
    marks, _, (bars,) = ax.containers[0]
    p, estimates = marks.get_data()
    low, high = np.array(bars.get_segments())[:, :, 1].T
    exact = stats.binom.cdf(1, 3, p.astype(float))
    assert ((low < estimates) & (estimates < high)).all()
    assert ((low < exact) & (exact < high)).sum() >= len(p) - 2
    assert (estimates != exact).any()


def test_a_rule_without_a_formula_needs_trials():
    model, rule = fe.Normal(p=0.6, L=5), fe.TrimmedMean(0.4)
    with pytest.raises(fe.NoFormula):
        fe.plot.curves(model, rule)
    ax = fe.plot.curves(model, rule, trials=200, seed=0)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["TrimmedMean(0.4)"]


def test_points_that_a_convolution_refuses_are_a_gap():
    ax = fe.plot.curves(fe.Clipped(fe.Normal(sigma=0.1, L=9)), "average", p=[0.01, 0.5, 0.99])
    errors = ax.lines[0].get_ydata()
    assert errors[:2] == pytest.approx([1, 0.5], abs=1e-6)
    assert np.isnan(errors).tolist() == [False, False, True]


def test_a_plot_neither_shows_nor_saves_nor_changes_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("the plot was shown"))
    before = pyplot.rcParams["axes.grid"], pyplot.rcParams["font.size"]
    fe.plot.curves(fe.Voters(p=0.6))
    assert (pyplot.rcParams["axes.grid"], pyplot.rcParams["font.size"]) == before
    assert not list(tmp_path.iterdir())


def test_a_given_axes_is_used_and_no_figure_is_opened():
    ax, before = Figure().add_subplot(), pyplot.get_fignums()
    assert fe.plot.curves(fe.Voters(p=0.6), ax=ax) is ax
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fe.Voters(), {}, "one parameter left out, got p, L; plot.surface"),
        (fe.Voters(p=0.6, L=3), {}, "got none"),
        (fe.Voters(p=[]), {}, "p must be one number or a list of 1 to 200"),
        (fe.Voters(p=np.linspace(0, 1, 10**5)), {}, "got 100,000 values; for an axis"),
        (fe.Voters(p=[0.6, 0.7]), {"color": ["r", "g", "b"]}, "colour or a list of 2"),
        (fe.Voters(p=0.6), {"color": "rgb"}, "color must be"),
        (fe.Voters(p=0.6), {"cmap": "virdis"}, "cmap must be"),
        (fe.Voters(p=0.6), {"color": "red", "cmap": "magma"}, "give one of them"),
        (fe.Voters(p=0.6), {"label": ["a", "b"]}, "label must be one text or a list of 3"),
        (fe.Voters(p=0.6), {"p": (0.5, 1)}, "p cannot be an axis"),
        (fe.Voters(p=0.6), {"colour": "red"}, "colour is neither"),
        (fe.Voters(p=0.6), {"L": 5}, "two ends"),
        (fe.Voters(p=0.6), {"L": (9, 3)}, "must rise"),
        (fe.Voters(p=0.6), {"L": (0, 3)}, "L must"),
        (fe.Voters(L=3), {"p": (0.5, 2)}, "p must"),
        (fe.Voters(L=3), {"rules": "voet"}, "did you mean 'vote'"),
        (fe.Voters(L=3), {"rules": []}, "at least one rule"),
        (fe.Voters(L=3), {"ax": "left"}, "ax must be"),
        (fe.Voters(L=3), {"of": "limit"}, "of must be one of"),
        (fe.Voters(L=3), {"of": "added_error"}, "must have soft outputs"),
        ("vote", {}, "model must be"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_figure(model, options, message):
    before = pyplot.get_fignums()
    with pytest.raises((ValueError, TypeError), match=message):
        fe.plot.curves(model, **options)
    assert pyplot.get_fignums() == before


def test_a_long_logarithmic_axis_has_no_tick_past_an_error_of_1():
    ax = fe.plot.curves(fe.Voters(p=0.9), "vote", L=(1, 1001), log=True)
    assert ax.get_yticks() == pytest.approx([1e-200, 1e-150, 1e-100, 1e-50, 1], rel=1e-12, abs=0)
    assert 1 < ax.get_ylim()[1] < 1e3
    ax.set_ylim(5e-4, 0.5)
    assert ax.get_yticks() == pytest.approx([1e-3, 1e-2, 0.1, 1], rel=1e-12, abs=0)


def test_the_title_gives_the_shares():
    ax = fe.plot.curves(fe.Multiclass([0.4, 0.3, 0.3]), "single")
    assert ax.get_title() == "Multiclass(0.4, 0.3, 0.3)"


@pytest.mark.parametrize("rule", ["single", "vote"])
def test_the_highest_marker_is_clear_of_the_frame_where_the_error_hardly_moves(rule):
    bottom, top = fe.plot.curves(fe.Voters(p=0.7, rho=0.5), rule).get_ylim()
    assert (top - 0.3) / (top - bottom) > 0.04


@pytest.mark.parametrize(
    ("of", "label", "from_error"),
    [
        ("accuracy", "accuracy", lambda error: 1 - error),
        ("added_error", "added error", lambda error: 0.2 * error),
        ("misclassification", "probability of misclassification", lambda error: 0.4 + 0.2 * error),
    ],
)
def test_another_quantity_is_drawn_under_its_own_name(of, label, from_error):
    ax = fe.plot.curves(fe.Normal(p=0.6, L=9), "average", of=of)
    sigma, heights = ax.lines[0].get_data()
    assert heights == pytest.approx(from_error(stats.norm.cdf(-0.3 / sigma)), rel=1e-10, abs=0)
    assert (ax.get_ylabel(), ax.get_title()) == (label, "Normal: p = 0.6, L = 9")


def test_the_mean_votes_have_a_logarithmic_axis_past_1():
    ax = fe.plot.curves(fe.Voters(L=3), fe.FirstTo(2), of="expected_size", log=True)
    p, votes = ax.lines[0].get_data()
    assert votes == pytest.approx(2 + 2 * p * (1 - p), rel=1e-10)
    assert (ax.get_ylabel(), ax.get_ylim()[1] > 2.5) == ("mean votes taken", True)


def test_two_quantities_on_one_axes_are_told_apart():
    ax = fe.plot.curves(fe.Voters(p=0.7), "vote")
    fe.plot.curves(fe.Voters(p=0.7), "vote", of="accuracy", ax=ax)
    assert [*drawn(ax)] == ["vote, error", "vote, accuracy"]
    assert ax.get_ylabel() == "probability of error or accuracy"
