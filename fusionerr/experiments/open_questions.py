"""Figures of what the 2002 paper left open: clipping, correlation and other noises."""

import math

from matplotlib.figure import Figure

import fusionerr as fe
from fusionerr.display.style import INK
from fusionerr.experiments.panels import logarithmic_sizes, one_legend, row_of, sizes_up_to
from fusionerr.experiments.results import Picture, Results

_RULES = ["minimum", "average", "median"]
_NAMES = {"single": "single member", "minimum": "minimum = maximum"}


def clipping() -> Results:
    title = "Clipping turns minimum and product from the best rules into the worst"
    figure, (left, right) = row_of(2, title, sharey=True)
    fe.plot.curves(fe.Uniform(p=0.7, L=9), ["single", *_RULES], ax=left, b=(0.2, 1))
    left.set_title("Kuncheva: uniform noise, L = 9, p = 0.7")

    clipped = fe.Clipped(fe.Uniform(p=0.7, L=8))
    fe.plot.curves(clipped, ["single", *_RULES, "product"], ax=right, b=(0.2, 1)).label_outer()
    right.set_title("Alkoot and Kittler: cut to [0, 1], L = 8, p = 0.7")
    b = fe.crossover("minimum", "average", clipped, between=(0.7, 1))
    point = b, fe.error("average", clipped.replace(b=b))
    right.plot(*point, "o", ms=9, mfc="none", mec=INK)
    right.annotate(
        f"crossover at\nb = {b:.5f}",
        point,
        xytext=(12, -52),
        textcoords="offset points",
        arrowprops={"arrowstyle": "-", "color": INK, "lw": 0.8, "shrinkB": 5},
    )
    one_legend(figure, _NAMES)
    yield Picture("clipping", figure)


def floors() -> Results:
    title = "No fusion rule removes the noise that members share"
    figure, panels = row_of(2, title, sharey=True)
    for ax, rho in zip(panels, (0.1, 0.3), strict=True):
        model = fe.Normal(p=0.7, sigma=0.4, rho=rho)
        fe.plot.curves(
            model, ["single", *_RULES, "oracle"], ax=ax, L=sizes_up_to(10_000)
        ).label_outer()
        logarithmic_sizes(ax)
        lowest = fe.error("average", model.replace(L=math.inf))
        ax.axhline(lowest, color=INK, lw=0.8, ls=(0, (6, 3)))
        ax.annotate(
            f"floor {lowest:.4f}",
            (10_000, lowest),
            (0, -13),
            textcoords="offset points",
            ha="right",
        )
    one_legend(figure, _NAMES | {"median": "median = vote"})
    yield Picture("floors", figure)


def which_rule_wins() -> Results:
    figure = Figure(figsize=(11, 6.2))
    figure.suptitle("The noise's tails choose the rule")
    noises = {
        "uniform: the minimum wins": fe.Uniform(b=0.5),
        "normal: the average wins": fe.Normal(sigma=0.3),
        "Laplace: it depends": fe.Laplace(scale=0.2),
        "Cauchy: the median wins": fe.Cauchy(scale=0.2),
    }
    panels = figure.subplots(2, len(noises), sharey="row").T
    for (top, bottom), (finding, model) in zip(panels, noises.items(), strict=True):
        fe.plot.curves(model.replace(p=0.65), _RULES, ax=top, log=True, L=(1, 41))
        top.set_title(f"{finding}\n{top.get_title().partition(': ')[2]}")
        top.set_ylim(1e-5, 0.6)
        fe.plot.best_rule(model, _RULES, ax=bottom, p=(0.51, 0.95), L=(3, 41))
        bottom.get_legend().remove()
        bottom.set_title("least error")
    for ax in panels[1:].flat:
        ax.set_ylabel("")
    one_legend(figure, _NAMES | {"median": "median = vote"})
    yield Picture("which_rule_wins", figure)
