"""Figures of the vote: between its two patterns, under correlation, and among many classes."""

import numpy as np

import fusionerr as fe
from fusionerr._style import BLUE, GREY, SERIES, VERMILION
from fusionerr.experiments.panels import floor, logarithmic_sizes, one_legend, row_of, sizes_up_to
from fusionerr.experiments.results import Picture, Results
from fusionerr.rules.catalog import as_rule

_ERROR = "probability of error"


def patterns() -> Results:
    figure, panels = row_of(2, "Dependence can move the vote anywhere in the band", sharey=True)
    p = np.linspace(0, 1, 181)
    for ax, L in zip(panels, (3, 9), strict=True):
        best, independent, worst = (
            fe.accuracy("vote", model(p=p, L=L))
            for model in (fe.PatternOfSuccess, fe.Voters, fe.PatternOfFailure)
        )
        ax.fill_between(p, worst, best, color=GREY, alpha=0.13, lw=0)
        ax.plot(p, best, color=BLUE, marker="^", markevery=18, label="pattern of success")
        ax.plot(p, independent, **as_rule("vote").look._asdict(), markevery=18, label="independent")
        ax.plot(p, p, color=as_rule("single").look.color, lw=0.9, label="single member")
        ax.plot(p, worst, color=VERMILION, marker="v", markevery=18, label="pattern of failure")
        ax.set(title=f"L = {L}", xlabel="members' accuracy p", ylabel="accuracy of the vote")
        ax.label_outer()
        ax.legend()
    one_legend(figure)
    yield Picture("patterns", figure)


def correlated_voters() -> Results:
    figure, ax = row_of(1, "A little correlation puts a floor under the vote's error")
    figure.set_size_inches(6.8, 4.4)
    sizes = sizes_up_to(10_000)
    for rho, style in zip((0, 0.02, 0.05, 0.1, 0.3), SERIES, strict=False):
        errors = fe.error("vote", fe.Voters(p=0.7, L=sizes, rho=rho))
        ax.plot(sizes, errors, **style._asdict(), markevery=3, label=f"ρ = {rho}")
        if lowest := floor("vote", fe.Voters(p=0.7, rho=rho)):
            ax.axhline(lowest, color=style.color, ls=":", lw=1)
    logarithmic_sizes(ax)
    ax.set(yscale="log", ylim=(1e-3, 0.5), title="Voters: p = 0.7", xlabel="members L")
    ax.set_ylabel(_ERROR)
    ax.legend()
    one_legend(figure)
    yield Picture("correlated_voters", figure)


def plurality() -> Results:
    title = "The right class needs to be the likeliest, not likelier than all others together"
    figure, (left, right) = row_of(2, title, sharey=True)
    rules = ["single", "majority", "vote"]
    fe.plot.curves(fe.Multiclass([0.4, *[0.15] * 4]), rules, ax=left, L=(1, 61))
    left.set_title("Five classes, the right one's share 0.4")

    shares = np.arange(1, 41) / 50
    for rule in rules:
        errors = [fe.error(rule, fe.Multiclass([s, *[(1 - s) / 4] * 4], L=25)) for s in shares]
        right.plot(shares, errors, **as_rule(rule).look._asdict(), markevery=4)
    right.set(title="Five classes, L = 25", xlabel="the right class's share of the votes")
    one_legend(figure, {"single": "single member", "vote": "vote (plurality)"})
    yield Picture("plurality", figure)
