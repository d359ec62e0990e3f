"""Section 5.3.4 and the 2002 paper: simple rules under normal and uniform noise."""

import numpy as np
from matplotlib.figure import Figure

import fusionerr as fe
from fusionerr.display.style import GREY, SERIES
from fusionerr.experiments.panels import one_legend, row_of
from fusionerr.experiments.results import Listing, Picture, Results
from fusionerr.models.base import Model
from fusionerr.rules.catalog import as_rule

_TRIALS = 1_000_000
_RULES = ["single", "minimum", "maximum", "average", "median", "vote", "oracle"]
# For two classes the maximum is the minimum, and at odd L the vote is the median.
_CURVES = {
    "single": "single member",
    "minimum": "minimum = maximum",
    "average": "average",
    "median": "median = vote",
    "oracle": "oracle",
}


def table_5_3() -> Results:
    note = "The book leaves minimum and maximum blank."
    yield from _table("Table 5.3", fe.Normal(L=5), {"p": 0.6, "sigma": 0.3}, _RULES, note)


def table_5_4() -> Results:
    note = "The book's row for the average is the approximation average_clt."
    rules = [*_RULES[:4], "average_clt", *_RULES[4:]]
    yield from _table("Table 5.4", fe.Uniform(L=5), {"p": 0.6, "b": 0.5}, rules, note)


def _table(
    name: str, model: Model, point: dict[str, float], rules: list[str], note: str
) -> Results:
    """The book gives the table as formulas. Their values stand beside a simulation."""
    sharing: dict[str, list[str]] = {}
    for rule in rules:
        sharing.setdefault(str(fe.formula(rule, model)), []).append(rule)
    formulas = [[", ".join(names), formula] for formula, names in sharing.items()]
    title = f"{name}. The error under {model.name} noise, for L = {model.L}"
    yield Listing(title, ["rule", "formula"], formulas, note)

    rows = []
    checks = fe.verify(rules, model.replace(**point), trials=_TRIALS, seed=0)
    for rule, (exact, estimate, status) in checks.items():
        verdict = "approximation" if as_rule(rule).approximate else status
        rows.append([rule, exact, estimate.error, estimate.low, estimate.high, verdict])
    place = ", ".join(f"{parameter} = {value}" for parameter, value in point.items())
    yield Listing(
        f"{name} at {place}: each formula beside {_TRIALS:,} simulated ensembles",
        ["rule", "exact", "simulated", "low", "high", "status"],
        rows,
        "The simulation's 95% interval runs from low to high.",
    )


def figures_5_9_and_5_10() -> Results:
    yield Picture("figure_5_9", _surfaces(fe.Normal(L=5), "Normal noise, L = 5"))
    yield Picture("figure_5_10", _surfaces(fe.Uniform(L=5), "Uniform noise, L = 5"))


def _surfaces(model: Model, title: str) -> Figure:
    figure = Figure(figsize=(10.4, 7.2))
    figure.suptitle(title)
    panels = figure.subplots(2, 3, subplot_kw={"projection": "3d"}).flat
    contents = {name: [rule] for rule, name in _CURVES.items()} | {"all five": [*_CURVES]}
    for ax, (name, rules) in zip(panels, contents.items(), strict=True):
        fe.plot.surface(model, rules, ax=ax)
        ax.get_legend().remove()
        ax.set_zlim(0, 0.5)
        ax.set_zlabel("error", labelpad=-3)
        ax.set_title(name, y=0.96)
    return figure


def figure_5_11() -> Results:
    figure, panels = row_of(2, "More members lower the error, and set the rules apart", sharey=True)
    for ax, model in zip(panels, (fe.Normal(0.55, 0.9), fe.Uniform(0.55, 0.9)), strict=True):
        fe.plot.curves(model, [*_CURVES], ax=ax, L=(1, 51)).label_outer()
    one_legend(figure, _CURVES)
    yield Picture("figure_5_11", figure)


def nine_members() -> Results:
    """The two figures of the 2002 paper. Their p is our choice."""
    for model in (fe.Normal(p=0.6, L=9), fe.Uniform(p=0.6, L=9)):
        figure = Figure(figsize=(7.6, 4.6))
        fe.plot.curves(model, [*_CURVES], ax=figure.add_subplot(), trials=10_000, seed=0)
        one_legend(figure, _CURVES)
        yield Picture(f"nine_members_{model.name}", figure)


def size_surface() -> Results:
    figure = Figure(figsize=(7.6, 5.8))
    ax = figure.add_subplot(projection="3d")
    fe.plot.surface(fe.Normal(sigma=0.6), ["minimum", "average", "median"], ax=ax, L=(1, 31))
    one_legend(figure, _CURVES)
    yield Picture("size_surface", figure)


def central_limit() -> Results:
    title = "The normal approximation overstates the average's small errors"
    figure, (left, right) = row_of(2, title)
    rules = ["average", "average_clt"]
    fe.plot.curves(fe.Uniform(p=0.8, b=0.35), rules, ax=left, log=True, L=range(1, 16))

    p = np.linspace(0.5, 0.8, 121)
    for L, look in zip((3, 5, 9, 25), SERIES, strict=False):
        exact, approximate = (fe.error(rule, fe.Uniform(p, 0.35, L)) for rule in rules)
        right.plot(p, approximate / exact, **look._asdict(), markevery=20, label=f"L = {L}")
    right.axhline(1, color=GREY, lw=0.8)
    right.set(yscale="log", title="Uniform: b = 0.35")
    right.set(xlabel="true posterior p", ylabel="approximate error / exact error")
    right.legend()
    yield Picture("central_limit", figure)
