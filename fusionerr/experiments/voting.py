"""The vote: the numbers that chapter 4 prints, each beside ours, and figures of its behaviour."""

from fractions import Fraction
from typing import Any

import numpy as np

import fusionerr as fe
from fusionerr.display.style import BLUE, GREY, SERIES, VERMILION
from fusionerr.experiments.panels import logarithmic_sizes, one_legend, row_of, sizes_up_to
from fusionerr.experiments.results import Beside, Listing, Picture, Results
from fusionerr.rules.catalog import as_rule

_LEGEND = "Here and below, the number in brackets is the one that the book prints."


def table_4_1() -> Results:
    sizes = (3, 5, 7, 9)
    printed = {
        0.6: "0.6480 0.6826 0.7102 0.7334",
        0.7: "0.7840 0.8369 0.8740 0.9012",
        0.8: "0.8960 0.9421 0.9667 0.9804",
        0.9: "0.9720 0.9914 0.9973 0.9991",
    }
    rows = [
        [p, *map(Beside, fe.accuracy("vote", fe.Voters(p=p, L=sizes)).tolist(), book.split())]
        for p, book in printed.items()
    ]
    title = "Table 4.1. Accuracy of the majority vote of L independent members of accuracy p"
    yield Listing(title, ["p", *(f"L = {L}" for L in sizes)], rows, _LEGEND)


def example_4_1() -> Results:
    printed: dict[Any, tuple[str, str]] = {
        "unanimity": ("0.8574", "1.0000"),
        "majority": ("0.9928", "0.9997"),
    }
    rows = []
    for scheme, book in printed.items():
        tests = fe.repeated_tests(0.95, 0.99, L=3, scheme=scheme)
        rows.append([scheme, *map(Beside, (tests.sensitivity, tests.specificity), book)])
    title = "Example 4.1. Three diagnostic tests of sensitivity 0.95 and specificity 0.99"
    yield Listing(title, ["scheme", "sensitivity", "specificity"], rows)


def example_4_2() -> Results:
    accuracies = [0.56, 0.58, 0.60, 0.60, 0.62]
    lower, upper = fe.matan_bounds(accuracies)
    rows = [
        ["worst dependence", Beside(lower, "0.32")],
        ["independent", Beside(fe.accuracy("vote", fe.UnequalVoters(accuracies)), "0.67")],
        ["best dependence", Beside(upper, "0.99")],
    ]
    title = "Example 4.2. Matan's bounds for accuracies 0.56, 0.58, 0.60, 0.60, 0.62"
    yield Listing(title, ["members", "accuracy of the vote"], rows)


def example_4_3() -> Results:
    members = fe.UnequalVoters([0.6, 0.6, 0.7])
    rows = [
        ["equal", Beside(fe.accuracy("vote", members), "0.6960")],
        ["0, 0, 1", Beside(fe.accuracy(fe.WeightedVote([0, 0, 1]), members), "0.7")],
        ["optimal", fe.accuracy(fe.WeightedVote(), members)],
    ]
    title = "Example 4.3. Weights for members of accuracy 0.6, 0.6, 0.7"
    yield Listing(title, ["weights", "accuracy of the vote"], rows)


def example_4_4() -> Results:
    members = fe.UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6])
    printed = fe.WeightedVote([Fraction(1, 3)] * 2 + [Fraction(1, 9)] * 3)
    rows = [
        ["equal", Beside(fe.accuracy("vote", members), "0.877")],
        ["1/3, 1/3, 1/9, 1/9, 1/9", Beside(fe.accuracy(printed, members), "0.927")],
        ["optimal", fe.accuracy(fe.WeightedVote(), members)],
        ["6, 2, 1, 1, 1", fe.accuracy(fe.WeightedVote([6, 2, 1, 1, 1]), members)],
    ]
    title = "Example 4.4. Weights for members of accuracy 0.9, 0.9, 0.6, 0.6, 0.6"
    note = (
        "The book says that any weights under which the first two members prevail when they agree "
        "give the same accuracy. Those of the last row do not."
    )
    yield Listing(title, ["weights", "accuracy of the vote"], rows, note)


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
        if lowest := fe.error("vote", fe.Voters(0.7, np.inf, rho)):
            ax.axhline(lowest, color=style.color, ls=":", lw=1)
    logarithmic_sizes(ax)
    ax.set(yscale="log", ylim=(1e-3, 0.5), title="Voters: p = 0.7", xlabel="members L")
    ax.set_ylabel("probability of error")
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
