import numpy as np
import pytest
import sympy
from scipy import stats

import fusionerr as fe


def curves(ax):
    return {line.get_label(): line.get_data() for line in ax.lines[:-1]}


def area(shading):
    x, y = shading.get_paths()[0].vertices.T
    return abs(np.trapezoid(y, x))


@pytest.mark.parametrize(
    "model",
    [
        fe.Uniform(0.6, 0.4, 5),
        fe.Normal(0.6, 0.3, 8),
        fe.Normal(0.7, 0.3, 1001),
        fe.Normal(0.5001, 1e-4, 3),
        fe.Cauchy(0.65, 0.2, 9),
        fe.Laplace(0.4, 0.2, 4),
        fe.UnequalNormal(0.6, [0.2, 0.3, 0.5], biases=[0, 0.1, -0.2]),
        fe.Mixture([fe.Normal(0.7, 0.2), fe.Uniform(0.45, 0.4)], [0.7, 0.3], 3),
    ],
    ids=repr,
)
def test_the_shaded_area_is_the_error_and_the_whole_is_1(model):
    ax = fe.plot.densities(model)
    assert [*curves(ax)] == ["single", "minimum", "average", "median"]
    for (rule, (t, density)), shading in zip(curves(ax).items(), ax.collections, strict=True):
        assert area(shading) == pytest.approx(fe.error(rule, model), rel=1e-3, abs=0)
        assert np.trapezoid(density, t) == pytest.approx(1, rel=1e-3)


def test_the_curves_are_the_known_densities():
    drawn = curves(fe.plot.densities(fe.Uniform(0.6, 0.4, 5), ["median", "minimum", "oracle"]))
    known = {
        "median": stats.beta(3, 3, 0.2, 0.8).pdf,
        "minimum": lambda t: 5 / 0.8 * (1 - abs(t - 0.6) / 0.4) ** 4,
        "oracle": stats.beta(5, 1, 0.2, 0.8).pdf,
    }
    t = np.linspace(0.25, 0.95, 14)
    for rule, pdf in known.items():
        assert np.interp(t, *drawn[rule]) == pytest.approx(pdf(t), abs=2e-3)


def test_a_skewed_noise_is_not_drawn_as_its_mirror_image():
    drawn = curves(fe.plot.densities(fe.Noise(stats.expon(-0.3, 0.3), 0.6, 1), "single"))
    t = np.array([0.1, 0.35, 0.6, 1.5])
    expected = stats.expon(0.3, 0.3).pdf(t)
    assert np.interp(t, *drawn["single"]) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("model", "rules", "message"),
    [
        (fe.Voters(0.6, 3), None, "report p plus noise, got Voters"),
        (fe.Clipped(fe.Normal(0.6, 0.3, 3)), None, r"got Clipped\(Normal\)"),
        (fe.Normal(0.6, sympy.Symbol("s"), 3), None, "sigma must be a number"),
        (fe.Normal(0.6, L=3), None, "sigma was left out"),
        (fe.Normal([0.6, 0.7], 0.3, 3), None, "one number for each"),
        (fe.Uniform(0.6, 0.3, 3), "product", "product does not decide by one support"),
        (fe.Normal(0.6, 0.3, 3, rho=-0.5), "average", "too narrow"),
    ],
)
def test_what_has_no_density_is_refused(model, rules, message):
    with pytest.raises(ValueError, match=message):
        fe.plot.densities(model, rules)


def test_the_words_hold_for_a_tiny_error_and_for_a_p_below_one_half():
    def errors(model):
        legend = fe.plot.densities(model, "single").get_legend()
        return [text.get_text() for text in legend.get_texts()]

    assert errors(fe.Normal(0.99, 0.01, 5)) == ["single\nerror under 1e-323"]
    assert errors(fe.Uniform(0.99, 0.01, 5)) == ["single\nerror 0"]
    assert "likelier" not in fe.plot.densities(fe.Normal(0.4, 0.2, 5), "single").get_xlabel()
